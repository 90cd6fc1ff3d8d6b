//! One long-lived shell, given one script at a time.

use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, Stdio};
use std::time::Duration;

use plimsoll_model::show;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{OFlags, fcntl_setfl};

use super::quote;

/// Silence is counted in slices and not by the clock, so that a spell in which this process was stopped
/// costs one slice and not the link.
const SLICE: Timespec = Timespec { tv_sec: 0, tv_nsec: 250_000_000 };
const SLICES_TO_LOG_IN: u32 = 80;
const SLICES_TO_ANSWER: u32 = 40;
/// Starting a small program or two, and having the kernel write a byte of /proc.
const COST_OF_A_SCRIPT: Duration = Duration::from_micros(2500);
const COST_OF_A_BYTE: Duration = Duration::from_nanos(60);

pub(super) struct Shell {
    child: Child,
    input: ChildStdin,
    output: ChildStdout,
    errors: ChildStderr,
    /// The end of what the command wrote to its error output.
    complaint: Vec<u8>,
    /// Ends each script's output, followed by its status in three digits.
    marker: String,
    patience: u32,
    lost: Option<String>,
    /// An estimate of the CPU time that the scripts have taken at the far end.
    pub cost: Duration,
}

impl Shell {
    pub fn start(mut command: Command) -> io::Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
        let program = command.get_program().display().to_string();
        let mut child =
            command.spawn().map_err(|error| io::Error::other(format!("cannot run {program}: {error}")))?;
        let (Some(input), Some(output), Some(errors)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(io::Error::other("the shell has no pipes"));
        };
        fcntl_setfl(&input, OFlags::NONBLOCK)?;
        fcntl_setfl(&errors, OFlags::NONBLOCK)?;
        let marker = format!("end-{:032x}-", fastrand::u128(..));
        let (complaint, patience) = (Vec::new(), SLICES_TO_LOG_IN);
        let mut shell = Self {
            child,
            input,
            output,
            errors,
            complaint,
            marker,
            patience,
            lost: None,
            cost: Duration::ZERO,
        };
        // Whatever the login scripts print is dropped here.
        shell.exchange("LC_ALL=C; PATH=$PATH:/usr/sbin:/sbin; export LC_ALL PATH", &mut io::sink())?;
        shell.patience = SLICES_TO_ANSWER;
        Ok(shell)
    }

    pub fn run(&mut self, script: &str, output: &mut dyn Write) -> io::Result<i32> {
        // The subshell and `eval` keep an `exit` or a syntax error from ending the shell.
        self.exchange(&format!("(eval {}) </dev/null 2>/dev/null", quote(script)), output)
    }

    fn exchange(&mut self, line: &str, output: &mut dyn Write) -> io::Result<i32> {
        if let Some(reason) = &self.lost {
            return Err(io::Error::new(io::ErrorKind::BrokenPipe, reason.clone()));
        }
        // A failing `output` must not leave half a response in the pipe, so it is only noted.
        let mut delivered = Ok(());
        let request = format!("{line}; printf '%s%03d' {} $?\n", self.marker);
        let mut cost = COST_OF_A_SCRIPT;
        let status = self.converse(request.as_bytes(), |bytes| {
            cost += COST_OF_A_BYTE * bytes.len() as u32;
            if delivered.is_ok() {
                delivered = output.write_all(bytes);
            }
        });
        self.cost += cost;
        match status {
            Ok(status) => delivered.map(|()| status),
            Err(error) => Err(self.give_up(&error)),
        }
    }

    fn converse(&mut self, mut request: &[u8], mut deliver: impl FnMut(&[u8])) -> io::Result<i32> {
        let ending = self.marker.len() + 3;
        let mut held = Vec::new();
        let mut chunk = [0; 16 * 1024];
        let mut silent = 0;
        loop {
            if !request.is_empty() {
                match self.input.write(request) {
                    Ok(written) => request = &request[written..],
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                    Err(error) => return Err(error),
                }
            }
            let mut waited =
                [PollFd::new(&self.output, PollFlags::IN), PollFd::new(&self.input, PollFlags::OUT)];
            let wanted = if request.is_empty() { 1 } else { 2 };
            match poll(&mut waited[..wanted], Some(&SLICE)) {
                Ok(0) => silent += 1,
                Ok(_) | Err(rustix::io::Errno::INTR) => {}
                Err(error) => return Err(error.into()),
            }
            if waited[0].revents().is_empty() {
                self.collect_complaint();
                if silent >= self.patience {
                    let reason = format!("no answer for {} s", self.patience / 4);
                    return Err(io::Error::new(io::ErrorKind::TimedOut, reason));
                }
                continue;
            }
            silent = 0;
            match self.output.read(&mut chunk)? {
                0 => return Err(io::Error::other("the connection was closed")),
                length => held.extend_from_slice(&chunk[..length]),
            }
            let body = held.len().saturating_sub(ending);
            deliver(&held[..body]);
            held.drain(..body);
            let status = held.strip_prefix(self.marker.as_bytes()).filter(|digits| digits.len() == 3);
            if let Some(status) = status.and_then(|digits| str::from_utf8(digits).ok()?.parse().ok()) {
                return Ok(status);
            }
        }
    }

    fn collect_complaint(&mut self) {
        let _would_block = self.errors.read_to_end(&mut self.complaint);
        self.complaint.drain(..self.complaint.len().saturating_sub(2048));
    }

    /// Ends the command, and explains the failure in its own last words if it had any.
    fn give_up(&mut self, error: &io::Error) -> io::Error {
        let timed_out = error.kind() == io::ErrorKind::TimedOut;
        if !timed_out {
            // ssh closes its output before it says why.
            let _ = poll(&mut [PollFd::new(&self.errors, PollFlags::IN)], Some(&SLICE));
        }
        self.end();
        self.collect_complaint();
        let complaint = String::from_utf8_lossy(&self.complaint);
        let last_words =
            complaint.lines().map(str::trim).rfind(|line| !line.is_empty()).filter(|_| !timed_out);
        let reason =
            last_words.map_or_else(|| error.to_string(), |line| show::printable(line.trim_end_matches('.')));
        self.lost = Some(reason.clone());
        io::Error::new(io::ErrorKind::BrokenPipe, reason)
    }

    fn end(&mut self) {
        let _already_gone = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Drop for Shell {
    fn drop(&mut self) {
        self.end();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str) -> io::Result<Shell> {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        Shell::start(command)
    }

    #[test]
    fn a_failed_login_is_explained_in_the_commands_own_words() {
        let error = shell("echo banner >&2; echo 'Permission denied (publickey).' >&2").err().unwrap();
        assert_eq!(error.to_string(), "Permission denied (publickey)");
    }

    #[test]
    fn a_greeting_is_not_taken_for_output() {
        let mut output = Vec::new();
        shell("echo Welcome; exec sh").unwrap().run("echo hi", &mut output).unwrap();
        assert_eq!(output, b"hi\n");
    }

    #[test]
    fn silence_loses_the_link_for_good() {
        let mut shell = shell("exec sh").unwrap();
        shell.patience = 1;
        assert!(shell.run("sleep 2", &mut io::sink()).unwrap_err().to_string().starts_with("no answer"));
        assert!(shell.run("true", &mut io::sink()).is_err());
    }
}
