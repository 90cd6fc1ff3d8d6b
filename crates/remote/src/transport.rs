//! The interface to a remote machine.

use std::fmt::Display;
use std::process::Command;

use plimsoll_model::Invalid;

/// A way to run a command on another machine. It displays as that place, for messages.
pub trait Transport: Display {
    /// A local command that runs `argv` there, with the standard streams connected.
    fn command(&self, argv: &[&str]) -> Command;

    /// What the user should check when the machine cannot be reached.
    fn remedy(&self) -> String;

    /// The same as [`command`](Self::command), for a POSIX shell script.
    fn script(&self, script: &str) -> Command {
        self.command(&["sh", "-c", script])
    }

    /// The error for a failed login. `action` is a verb, such as `watch`.
    fn login_error(&self, action: &str, cause: &str) -> Invalid {
        Invalid::new(format!("cannot {action} {self}: {cause}"), self.remedy())
    }
}
