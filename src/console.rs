//! Text for people. Secrets are masked in all of it, and messages have their control characters escaped.

use std::io::{self, IsTerminal as _, Write as _};

use clap::builder::styling::{AnsiColor, Style};
use clap::error::{ContextKind, ErrorKind};
use plimsoll_model::show::printable;
use plimsoll_model::{Invalid, secrets};
use plimsoll_runner::Listener;

use crate::outcome::Outcome;
use crate::terminal::{self, Stream};

const ERROR: Style = AnsiColor::Red.on_default().bold();
const NOTE: Style = AnsiColor::Yellow.on_default().bold();

/// Where a report goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Console {
    Stdout,
    /// Standard output is taken by another output.
    Stderr,
    Quiet,
}

impl Console {
    pub fn print(self, report: &str) {
        let _ = self.try_print(report);
    }

    pub fn try_print(self, report: &str) -> io::Result<()> {
        let stream = match self {
            Self::Stdout => Stream::Stdout,
            Self::Stderr => Stream::Stderr,
            Self::Quiet => return Ok(()),
        };
        ignore_closed_pipe(terminal::write(stream, &secrets::mask(report)))
    }
}

/// Writes a generated file, such as a plan, to standard output exactly as it is.
pub fn write_raw(bytes: &[u8]) -> io::Result<()> {
    let mut stdout = io::stdout();
    ignore_closed_pipe(stdout.write_all(bytes).and_then(|()| stdout.flush()))
}

/// Whoever closed the pipe, such as `head`, has read enough.
fn ignore_closed_pipe(written: io::Result<()>) -> io::Result<()> {
    written.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

/// Shows the runner's messages.
pub struct Messages;

impl Listener for Messages {
    fn note(&self, text: &str) {
        note(text);
    }

    fn warning(&self, text: &str) {
        warning(text);
    }

    fn error(&self, invalid: &Invalid) {
        error(invalid);
    }

    fn ask(&self, question: &str) -> Option<String> {
        (io::stdin().is_terminal() && io::stderr().is_terminal()).then(|| {
            let mut answer = String::new();
            // An answer that cannot be read stays empty.
            let _ = Console::Stderr.try_print(question).and_then(|()| io::stdin().read_line(&mut answer));
            answer
        })
    }
}

/// One line of untrusted text, on standard error. It is masked first, since escaping could hide a secret.
pub fn line(text: &str) {
    Console::Stderr.print(&(printable(&secrets::mask(text)) + "\n"));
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
    // The message quotes what was typed, which may hold anything: a header without its quotes is two arguments.
    if let (ErrorKind::UnknownArgument, Some(word)) = (message.kind(), message.get(ContextKind::InvalidArg))
        && !word.to_string().starts_with('-')
    {
        secrets::register_possible(&word.to_string(), secrets::MASK);
    }
    let text = secrets::mask_fields(&message.to_string());
    Console::Stderr.print(&text.lines().map(|line| printable(line) + "\n").collect::<String>());
    Outcome::BadInput
}
