//! A persistent POSIX shell, so that many short scripts cost one login.

use std::borrow::Cow;
use std::io::{self, Read as _, Write};
use std::process::{ChildStdin, ChildStdout, Command};
use std::time::Duration;

use crate::pipe::{TimedPipe, time_out_after};
use crate::process::Process;

const LOGIN_TIMEOUT: Duration = Duration::from_secs(20);
const SCRIPT_TIMEOUT: Duration = Duration::from_secs(10);
const STATUS_DIGITS: usize = 3;

/// Any text as one word of a shell command.
pub fn quote(word: &str) -> Cow<'_, str> {
    let quoted = shlex::Quoter::new().allow_nul(true).quote(word);
    quoted.expect("only NUL can be refused, and it is allowed")
}

/// Runs one script at a time.
pub struct Shell {
    process: Process,
    input: TimedPipe<ChildStdin>,
    output: TimedPipe<ChildStdout>,
    /// Follows each script's output, and precedes its exit status.
    marker: String,
    /// Why the connection was lost.
    lost: Option<String>,
    bytes_received: u64,
}

impl Shell {
    /// `command` must run a POSIX shell on its standard input and output.
    pub fn start(command: Command) -> io::Result<Self> {
        let (process, input, output) =
            Process::spawn(command, LOGIN_TIMEOUT, None).map_err(io::Error::other)?;
        let input = TimedPipe::for_writing(input, SCRIPT_TIMEOUT)?;
        let marker = format!("end-{:032x}-", fastrand::u128(..));
        let mut shell = Self { process, input, output, marker, lost: None, bytes_received: 0 };
        // This also discards whatever the login scripts print.
        shell.execute("LC_ALL=C; PATH=$PATH:/usr/sbin:/sbin; export LC_ALL PATH", &mut io::sink())?;
        shell.process.clear_stderr();
        shell.output.set_on_idle(time_out_after(SCRIPT_TIMEOUT, "no answer"));
        Ok(shell)
    }

    /// Runs a script, streams its output, and returns its exit status. Pass every variable word through [`quote`].
    ///
    /// The script's input is empty, and its standard error is discarded. A lost connection is a `BrokenPipe` error,
    /// for this call and all later ones. Any other error is from `output`.
    pub fn run(&mut self, script: &str, output: &mut dyn Write) -> io::Result<i32> {
        // The subshell and `eval` keep an `exit` or a syntax error from ending the shell.
        self.execute(&format!("(eval {}) </dev/null 2>/dev/null", quote(script)), output)
    }

    /// The size of all scripts' output so far.
    pub fn bytes_received(&self) -> u64 {
        self.bytes_received
    }

    fn execute(&mut self, line: &str, output: &mut dyn Write) -> io::Result<i32> {
        let reason = match self.lost.take() {
            Some(reason) => reason,
            None => {
                // Reading goes on after `output` fails, or half a response would be left in the pipe.
                let mut written = Ok(());
                let status = self.round_trip(line, |bytes| {
                    if written.is_ok() {
                        written = output.write_all(bytes);
                    }
                });
                match status {
                    Ok(status) => return written.map(|()| status),
                    Err(error) => self.process.explain(&error),
                }
            }
        };
        Err(io::Error::new(io::ErrorKind::BrokenPipe, self.lost.insert(reason).clone()))
    }

    fn round_trip(&mut self, line: &str, mut on_output: impl FnMut(&[u8])) -> io::Result<i32> {
        // A shell reads the whole line before it runs any of it, so writing first cannot deadlock.
        let request = format!("{line}; printf '%s%0{STATUS_DIGITS}d' {} $?\n", self.marker);
        self.input.write_all(request.as_bytes())?;
        let (mut pending, mut chunk) = (Vec::new(), [0; 16 * 1024]);
        loop {
            match self.output.read(&mut chunk)? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                length => pending.extend_from_slice(&chunk[..length]),
            }
            // The last bytes are held back, since they may be the marker and the status.
            let body = pending.len().saturating_sub(self.marker.len() + STATUS_DIGITS);
            on_output(&pending[..body]);
            self.bytes_received += body as u64;
            pending.drain(..body);
            let digits =
                pending.strip_prefix(self.marker.as_bytes()).filter(|rest| rest.len() == STATUS_DIGITS);
            if let Some(status) = digits.and_then(|digits| str::from_utf8(digits).ok()?.parse().ok()) {
                return Ok(status);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(login: &str) -> io::Result<Shell> {
        let mut command = Command::new("sh");
        command.args(["-c", login]);
        Shell::start(command)
    }

    fn output(shell: &mut Shell, script: &str) -> (i32, Vec<u8>) {
        let mut output = Vec::new();
        (shell.run(script, &mut output).unwrap(), output)
    }

    #[test]
    fn scripts_give_their_output_and_status() {
        let shell = &mut shell("exec sh").unwrap();
        assert_eq!(output(shell, "printf 'a\\0b'; cat; exit 3"), (3, b"a\0b".to_vec()));
        assert_ne!(output(shell, "if '").0, 0);
        // The last is larger than a pipe, in both directions.
        for text in ["it's $(x)\n", "^a\\\"!`é*", "", &"x'".repeat(100_000)] {
            assert_eq!(output(shell, &format!("printf %s {}", quote(text))), (0, text.into()));
        }
    }

    #[test]
    fn a_failed_login_is_explained_by_what_the_command_printed() {
        let error = shell("echo banner >&2; echo 'Permission denied (publickey).' >&2").err().unwrap();
        assert_eq!(error.to_string(), "banner Permission denied (publickey)");
    }

    #[test]
    fn a_login_message_is_not_taken_for_output() {
        assert_eq!(output(&mut shell("echo Welcome; exec sh").unwrap(), "echo hi").1, b"hi\n");
    }

    #[test]
    fn a_timeout_closes_the_connection_permanently() {
        let mut shell = shell("exec sh").unwrap();
        shell.output.set_on_idle(time_out_after(Duration::ZERO, "no answer"));
        assert!(shell.run("sleep 2", &mut io::sink()).unwrap_err().to_string().starts_with("no answer"));
        assert!(shell.run("true", &mut io::sink()).is_err());
    }
}
