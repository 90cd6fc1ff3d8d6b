//! Where a command's result goes: the exports that were asked for, the summary, and the live view.

use std::cell::OnceCell;
use std::io;
use std::path::Path;

use plimsoll_files::{FileKind, Output};
use plimsoll_model::plan::Load;
use plimsoll_model::result::{AnyResult, RunResult, SavedResult};
use plimsoll_model::{Invalid, secrets};
use plimsoll_report::text;
use plimsoll_runner::{Context, WallClock, provenance};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::args::{self, LoadOutputArgs, OutputArgs};
use crate::console::{self, Console};
use crate::exports::{self, Export, Saved};
use crate::live::{Endpoint, Live};
use crate::terminal;

/// Each destination was checked when it was added, before any load.
pub struct Outputs<'a> {
    context: &'a Context,
    pub console: Console,
    endpoint: Option<Endpoint>,
    exports: Vec<(&'static Export, Output)>,
    started: WallClock,
    /// Why some of what was printed on standard output is lost, as on a full disk.
    stdout_error: OnceCell<io::Error>,
}

impl<'a> Outputs<'a> {
    pub fn open(context: &'a Context, args: &OutputArgs) -> Result<Self, Invalid> {
        let mut outputs = Self {
            context,
            console: if args.quiet { Console::Quiet } else { Console::Stdout },
            endpoint: None,
            exports: Vec::new(),
            started: WallClock::now(),
            stdout_error: OnceCell::new(),
        };
        args.exports.0.iter().try_for_each(|(export, path)| outputs.add_export(export, path))?;
        Ok(outputs)
    }

    /// Also starts the Prometheus endpoint, if it was asked for.
    pub fn open_for_load(context: &'a Context, args: &LoadOutputArgs) -> Result<Self, Invalid> {
        let mut outputs = Self::open(context, &args.result)?;
        outputs.endpoint = args.prometheus.map(Endpoint::open).transpose()?;
        if let Some(endpoint) = outputs.endpoint.as_ref().filter(|open| Some(open.address) != args.prometheus)
        {
            console::note(&format!("the metrics are at http://{}/metrics", endpoint.address));
        }
        Ok(outputs)
    }

    pub fn add_export(&mut self, export: &'static Export, path: &Path) -> Result<(), Invalid> {
        let output = self.add_file(export.kind, &format!("--{}", export.option), path)?;
        self.exports.push((export, output));
        Ok(())
    }

    /// For a file that the command fills itself, with [`write`].
    pub fn add_file(&mut self, kind: FileKind, option: &str, path: &Path) -> Result<Output, Invalid> {
        let output = self.context.files.add_output(kind, option, path)?;
        if output.is_stdout() && self.console == Console::Stdout {
            self.console = Console::Stderr;
        }
        Ok(output)
    }

    pub fn output_of(&self, wanted: &Export) -> Option<&Output> {
        self.exports.iter().find(|(export, _)| export.option == wanted.option).map(|(_, output)| output)
    }

    pub fn is_quiet(&self) -> bool {
        self.console == Console::Quiet
    }

    pub fn live_run(&self, load: &Load) -> Live {
        Live::of_run(load, self.is_quiet(), self.endpoint.clone())
    }

    pub fn live_study(&self) -> Live {
        Live::of_study(self.is_quiet(), self.endpoint.clone())
    }

    /// Prints a part of the report.
    pub fn print(&self, text: &str) {
        if let (Console::Stdout, Err(error)) = (self.console, self.console.try_print(text)) {
            self.stdout_error.get_or_init(|| error);
        }
    }

    /// Masks the result's secrets, saves it, and prints its summary. Returns whether everything was written.
    pub fn deliver<R>(&self, result: &R) -> bool
    where
        R: Clone + Serialize + DeserializeOwned,
        AnyResult: From<Box<R>>,
    {
        self.deliver_as(result, text::summary)
    }

    /// The same for a run whose summary is in another tool's format.
    pub fn deliver_classic(&self, result: &RunResult, summary: impl Fn(&RunResult) -> String) -> bool {
        self.deliver_as(result, |masked| match masked {
            AnyResult::Run(run) => summary(run),
            other => text::summary(other),
        })
    }

    fn deliver_as<R>(&self, result: &R, summary: impl FnOnce(&AnyResult) -> String) -> bool
    where
        R: Clone + Serialize + DeserializeOwned,
        AnyResult: From<Box<R>>,
    {
        let masked = match secrets::masked(result) {
            Ok(masked) => masked,
            Err(error) => {
                self.print(&summary(&Box::new(result.clone()).into()));
                let cause =
                    format!("the result is not saved, because its secrets could not be masked: {error}");
                console::error(&Invalid::new(cause, "please report this as a bug"));
                return false;
            }
        };
        let command =
            args::masked(args::command_line().into_iter().skip(1).filter(|word| word != "--resume"));
        let result = SavedResult {
            result: Box::new(masked.into_owned()).into(),
            provenance: Some(provenance::gather(&command)),
        };
        self.deliver_saved(&Saved { result: &result, original_json: None }, &summary(&result.result))
    }

    /// The same for a result that is already in its saved form. Files are written first, since a stream can block.
    pub fn deliver_saved(&self, saved: &Saved, summary: &str) -> bool {
        let (files, streams): (Vec<_>, Vec<_>) =
            self.exports.iter().partition(|(_, output)| output.path().is_some());
        let written =
            files.into_iter().chain(streams).map(|(export, output)| write(output, &(export.render)(saved)));
        let mut failures: Vec<Invalid> = written.filter_map(Result::err).collect();
        self.print(summary);
        failures.extend(self.stdout_error.get().map(|error| self.lost_summary(error, saved)));
        self.started.note_any_jump(self.context);
        failures.iter().for_each(console::error);
        failures.is_empty()
    }

    /// The summary may have been the run's only output, so the JSON is saved to make it from.
    fn lost_summary(&self, error: &io::Error, saved: &Saved) -> Invalid {
        let remedy = if self.output_of(&exports::JSON).is_some() {
            "`plimsoll report` prints it again from the JSON".to_owned()
        } else if let Some(path) = plimsoll_files::rescue(saved.json().as_bytes()) {
            format!("the result is saved as {} for `plimsoll report`", path.display())
        } else {
            "free some disk space, and run it again".to_owned()
        };
        Invalid::new(format!("the summary could not be written: {error}"), remedy).at("standard output")
    }
}

pub fn write(output: &Output, contents: &str) -> Result<(), Invalid> {
    if output.path().is_none() {
        // The stream may be the terminal that the live view is on.
        terminal::restore();
    }
    output.write(contents.as_bytes())
}
