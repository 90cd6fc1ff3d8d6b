//! What a command leaves behind: its result, in each form that was asked for, and its summary.

mod file;
mod provenance;
mod wall_clock;

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

pub use file::Output;
use plimsoll_model::Invalid;
use plimsoll_model::result::{AnyResult, SavedResult};
use wall_clock::WallClock;

use crate::console::{self, Console};
use crate::live::Endpoint;

static STDOUT_IS_TAKEN: AtomicBool = AtomicBool::new(false);

/// Whether a result goes to standard output, so that nothing else may.
pub fn stdout_is_taken() -> bool {
    STDOUT_IS_TAKEN.load(Ordering::Relaxed)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Json,
    Html,
    Markdown,
    SeriesCsv,
    StepsCsv,
    Junit,
    HdrLog,
}

/// The places for a result, each found fit to take it.
pub struct Outputs {
    pub console: Console,
    pub endpoint: Option<Endpoint>,
    files: Vec<(Form, Output)>,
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
        let output = Output::check(option, path)?;
        self.leave_room_for(&output)?;
        STDOUT_IS_TAKEN.fetch_or(output.is_stdout(), Ordering::Relaxed);
        if output.is_stdout() && self.console == Console::Stdout {
            self.console = Console::Stderr;
        }
        self.files.push((form, output));
        Ok(())
    }

    /// Refuses an output that would go where another does.
    pub fn leave_room_for(&self, output: &Output) -> Result<(), Invalid> {
        let Some((_, other)) = self.files.iter().find(|(_, other)| other.is_same_place(output)) else {
            return Ok(());
        };
        let cause = format!("{} goes there too", other.name);
        Err(Invalid::new(cause, "give each output a file of its own").at(&output.name))
    }

    pub fn has(&self, form: Form) -> bool {
        self.files.iter().any(|(known, _)| *known == form)
    }

    /// Refuses to write over any of the command's [inputs](crate::inputs) so far.
    pub fn spare_inputs(&self) -> Result<(), Invalid> {
        self.files.iter().try_for_each(|(_, output)| output.spare_inputs())
    }

    /// Saves the result first, since a terminal can block, and then prints its summary. Returns whether it was saved.
    pub fn deliver<R: Clone>(&self, result: &R, summary: &str) -> bool
    where
        AnyResult: From<Box<R>>,
    {
        let saved =
            SavedResult { result: Box::new(result.clone()).into(), provenance: Some(provenance::gather()) };
        let json = || serde_json::to_string_pretty(&saved).expect("a result has only text for keys") + "\n";
        self.deliver_saved(&saved, &json, summary)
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
        };
        let (files, streams): (Vec<_>, Vec<_>) = self.files.iter().partition(|(_, output)| output.is_file());
        let written =
            files.into_iter().chain(streams).map(|(form, output)| output.write(contents(*form).as_bytes()));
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
