//! What a command leaves behind: its result, in each form that was asked for, and its summary.

mod file;
mod form;
mod provenance;
pub mod seal;
mod wall_clock;

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

pub use file::Output;
pub use form::Form;
use plimsoll_model::result::{AnyResult, CompareResult, SavedResult};
use plimsoll_model::{Invalid, secrets};
use serde::Serialize;
use serde::de::DeserializeOwned;
use wall_clock::WallClock;

use crate::console::{self, Console};
use crate::live::Endpoint;

static STDOUT_IS_TAKEN: AtomicBool = AtomicBool::new(false);

/// Whether a result goes to standard output, so that nothing else may.
pub fn stdout_is_taken() -> bool {
    STDOUT_IS_TAKEN.load(Ordering::Relaxed)
}

/// The places for a result, each found fit to take it.
pub struct Outputs {
    pub console: Console,
    pub endpoint: Option<Endpoint>,
    files: Vec<Output>,
    began: WallClock,
}

impl Outputs {
    pub fn new(quiet: bool) -> Self {
        Self {
            console: if quiet { Console::Quiet } else { Console::Stdout },
            endpoint: None,
            files: Vec::new(),
            began: WallClock::read(),
        }
    }

    pub fn add(&mut self, form: Form, option: &str, path: &Path) -> Result<(), Invalid> {
        let output = self.beside(form, option, path)?;
        self.files.push(output);
        Ok(())
    }

    /// Checks the place of an output that the command writes by itself.
    pub fn beside(&mut self, form: Form, option: &str, path: &Path) -> Result<Output, Invalid> {
        let output = Output::new(form, option, path)?;
        STDOUT_IS_TAKEN.fetch_or(output.is_stdout(), Ordering::Relaxed);
        if output.is_stdout() && self.console == Console::Stdout {
            self.console = Console::Stderr;
        }
        Ok(output)
    }

    pub fn has(&self, form: Form) -> bool {
        self.files.iter().any(|output| output.form == form)
    }

    /// Refuses to write over any of the command's [inputs](crate::inputs) so far.
    pub fn spare_inputs(&self) -> Result<(), Invalid> {
        self.files.iter().try_for_each(Output::spare_inputs)
    }

    /// For a comparison of saved results: `compare --json *.json` must not put it in place of the first of them.
    /// `is_replaceable` judges a saved comparison.
    pub fn spare_measurements(&self, is_replaceable: impl Fn(&CompareResult) -> bool) -> Result<(), Invalid> {
        let is_measured = |output: &&Output| {
            let bytes = output.path().and_then(|path| fs::read(path).ok()).unwrap_or_default();
            match plimsoll_formats::saved::read(&output.name, &bytes) {
                Ok(AnyResult::Compare(old)) => !is_replaceable(&old),
                // What cannot be read, such as a result in a newer format, may be a measurement too.
                _ => !bytes.is_empty(),
            }
        };
        let Some(output) = self.files.iter().filter(|output| output.form == Form::Json).find(is_measured)
        else {
            return Ok(());
        };
        let remedy = "put a new file's name straight after the option, or delete that file first";
        Err(Invalid::new("the file holds a measurement, and not an earlier comparison", remedy)
            .at(&output.name))
    }

    /// Saves the result without its secrets, first, since a terminal can block. Then prints the `summary` of what was
    /// saved. Returns whether it was saved.
    pub fn deliver<R>(&self, result: &R, summary: impl FnOnce(&R) -> String) -> bool
    where
        R: Clone + Serialize + DeserializeOwned,
        AnyResult: From<Box<R>>,
    {
        let shown = match secrets::masked(result) {
            Ok(shown) => shown,
            Err(error) => {
                self.console.print(&summary(result));
                let cause =
                    format!("the result is not saved, because its secrets could not be masked: {error}");
                console::error(&Invalid::new(cause, "please report this as a bug"));
                return false;
            }
        };
        let summary = summary(&shown);
        let saved = SavedResult {
            result: Box::new(shown.into_owned()).into(),
            provenance: Some(provenance::gather()),
        };
        let json = || serde_json::to_string_pretty(&saved).expect("a result has only text for keys") + "\n";
        self.deliver_saved(&saved, &json, &summary)
    }

    /// The same for a result that already has its saved form.
    pub fn deliver_saved(&self, saved: &SavedResult, json: &dyn Fn() -> String, summary: &str) -> bool {
        let contents = |form| match form {
            Form::Json => json(),
            Form::Html => plimsoll_report::html(saved),
            Form::Markdown => plimsoll_report::markdown(saved),
            Form::SeriesCsv => plimsoll_report::csv::series(saved),
            Form::StepsCsv => plimsoll_report::csv::steps(saved),
            Form::Junit => plimsoll_report::junit(saved),
            Form::HdrLog => plimsoll_report::hdr_log(saved),
            other => unreachable!("{other:?} is no form of a result"),
        };
        let (files, streams): (Vec<_>, Vec<_>) =
            self.files.iter().partition(|output| output.path().is_some());
        let written =
            files.into_iter().chain(streams).map(|output| output.write(contents(output.form).as_bytes()));
        let mut failures: Vec<Invalid> = written.filter_map(Result::err).collect();
        self.console.print(summary);
        failures.extend(console::stdout_fault().map(|error| self.lost_summary(error, json)));
        self.began.note_any_step();
        failures.iter().for_each(console::error);
        failures.is_empty()
    }

    /// The summary may have been all there was to show for the run, and can be made again from the JSON.
    fn lost_summary(&self, error: &std::io::Error, json: &dyn Fn() -> String) -> Invalid {
        let remedy = match (!self.has(Form::Json)).then(|| file::rescue(json().as_bytes())) {
            None => "`plimsoll report` prints it again from the JSON".to_owned(),
            Some(Some(path)) => format!("the result is saved as {} for `plimsoll report`", path.display()),
            Some(None) => "make room, and run it again".to_owned(),
        };
        Invalid::new(format!("the summary could not be written: {error}"), remedy).at("standard output")
    }
}
