//! Writing for people, with every secret masked. A closed pipe is no error here: whoever closed it has read enough.

use std::io::{self, Write};
use std::sync::OnceLock;

use clap::builder::styling::{AnsiColor, Style};
use clap::error::{ContextKind, ErrorKind};
use plimsoll_model::show::printable;
use plimsoll_model::{Invalid, secrets};

use crate::commands::Outcome;

const ERROR: Style = AnsiColor::Red.on_default().bold();
const NOTE: Style = AnsiColor::Yellow.on_default().bold();

static STDOUT_FAULT: OnceLock<io::Error> = OnceLock::new();

/// Why some of what was printed on standard output is lost, as when it leads to a full disk.
pub fn stdout_fault() -> Option<&'static io::Error> {
    STDOUT_FAULT.get()
}

/// Where a report goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Console {
    Stdout,
    /// Standard output is taken by another output.
    Stderr,
    Quiet,
}

impl Console {
    /// Prints a report, without its styles unless this is a terminal that wants them.
    pub fn print(self, report: &str) {
        if self != Self::Quiet && !crate::live::hold(self, report) {
            self.write(report);
        }
    }

    /// The same, whether or not the live view is up.
    pub fn write(self, report: &str) {
        let report = secrets::mask(report);
        let written = match self {
            // A report may end in the middle of a line, and a script's own output follow it.
            Self::Stdout => {
                anstream::stdout().write_all(report.as_bytes()).and_then(|()| io::stdout().flush())
            }
            Self::Stderr => anstream::stderr().write_all(report.as_bytes()),
            Self::Quiet => Ok(()),
        };
        if let (Self::Stdout, Err(error)) = (self, written)
            && error.kind() != io::ErrorKind::BrokenPipe
        {
            STDOUT_FAULT.get_or_init(|| error);
        }
    }
}

pub fn error(invalid: &Invalid) {
    labelled(ERROR, "error", &invalid.cause);
    labelled(Style::new().bold(), "  fix", &invalid.remedy);
}

/// Something that the user should know at once, and that does not stop the run.
pub fn note(text: &str) {
    labelled(NOTE, "note", text);
}

/// The same for something that makes the load differ from what a file asks for.
pub fn warning(text: &str) {
    labelled(NOTE, "warning", text);
}

fn labelled(style: Style, label: &str, text: &str) {
    Console::Stderr.print(&format!("{style}{label}:{style:#} {}\n", printable(&secrets::mask(text))));
}

/// Prints help, the version, or what is wrong with the command line.
pub fn usage(message: &clap::Error) -> Outcome {
    if !message.use_stderr() {
        let _ = message.print();
        return Outcome::Passed;
    }
    // The message quotes what was typed, which may hold anything: a header without its quotes is two words.
    if let (ErrorKind::UnknownArgument, Some(word)) = (message.kind(), message.get(ContextKind::InvalidArg))
        && !word.to_string().starts_with('-')
    {
        secrets::keep_possible(&word.to_string(), secrets::MASK);
    }
    let text = secrets::mask_fields(&message.to_string());
    Console::Stderr.print(&text.lines().map(|line| printable(line) + "\n").collect::<String>());
    Outcome::BadInput
}
