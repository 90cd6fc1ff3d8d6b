//! What the server logged during a run.
//!
//! Each log's end is marked before the load and the rest is read after it, so that reading takes no CPU from
//! the measured time. Lines are counted as they stream past; none is kept.

mod access;
mod clocks;
mod count;
mod errors;
mod files;
mod follow;
#[cfg(test)]
mod tests;

use std::io::ErrorKind;
use std::time::{Duration, Instant};

use plimsoll_formats::access_log::{Format, Parser};
use plimsoll_formats::template::{self, Token};
use plimsoll_model::result::{Logs, Measurement};
use plimsoll_model::{Invalid, show};

use crate::machine::Machine;
use access::AccessTally;
use clocks::Clocks;
pub(crate) use count::count_from_logs;
use errors::ErrorTally;
use files::LogFiles;
use follow::Follower;

/// How long a log with missing lines may stay unchanged before it counts as complete. This is longer than nginx's `flush=1s`.
const IDLE_TIMEOUT: Duration = Duration::from_millis(1_200);
/// The longest wait for a log that keeps growing, as it does while an overloaded server drains its queue.
const MAX_WAIT: Duration = Duration::from_secs(5);
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// What the generator knows of its own requests. The default is for an external generator.
#[derive(Debug, Clone, Default)]
pub struct Expected {
    /// Complete responses, those of the warm-up and of `once` steps included.
    pub responses: Option<u64>,
    /// How the User-Agent headers that were sent begin.
    pub agents: Vec<String>,
}

impl From<&Measurement> for Expected {
    fn from(measurement: &Measurement) -> Self {
        let headers = measurement.setup.steps.iter().flat_map(|step| &step.headers);
        let given = headers
            .filter_map(|header| header.split_once(": "))
            .filter(|(name, value)| name.eq_ignore_ascii_case("user-agent") && !value.is_empty())
            .map(|(_, value)| match template::tokens(value).next() {
                Some((_, Token::Text(start))) => start.to_owned(),
                _ => String::new(),
            });
        Self {
            responses: Some(measurement.whole().statuses.values().sum()),
            agents: given.chain(["plimsoll".to_owned()]).collect(),
        }
    }
}

/// The logs to be read, on any of the watched machines.
#[derive(Default)]
pub struct LogWatch {
    access: Vec<(Follower, Clocks)>,
    errors: Vec<Follower>,
    format: Option<Format>,
}

impl LogWatch {
    /// Finds each log and marks its end. A path is looked for on the machines that the user named, and followed
    /// on each that has it; with no such machine it is local.
    pub fn open(machines: &[Machine], access: &[String], errors: &[String]) -> Result<Self, Invalid> {
        let mut watch = Self::default();
        for path in access {
            for follower in find(machines, path).map_err(|invalid| invalid.at("--access-log"))? {
                if !watch.access.iter().any(|(known, _)| known.is_same_log(&follower)) {
                    let clocks = Clocks::read(&follower.files.machine);
                    watch.access.push((follower, clocks));
                }
            }
        }
        for path in errors {
            let found = find(machines, path).map_err(|invalid| invalid.at("--error-log"))?;
            found.into_iter().for_each(|follower| watch.add_error_log(follower));
        }
        Ok(watch)
    }

    /// Reads the access logs in this format, instead of detecting it.
    pub fn with_format(self, format: Option<Format>) -> Self {
        Self { format, ..self }
    }

    /// Follows a log that a tier holds open, from the `size` that it had when it was found. It is skipped if it is
    /// an access log or cannot be read.
    pub fn add_found(&mut self, machine: &Machine, path: &str, size: u64) {
        let name = path.rsplit('/').next().unwrap_or(path);
        let is_known =
            |known: &Follower| known.files.log == path && known.files.machine.name() == machine.name();
        if name.contains("access") || self.errors.iter().any(is_known) {
            return;
        }
        let mut follower = Follower::new(LogFiles::new(machine, path));
        if follower.mark_within(size).is_ok() {
            self.add_error_log(follower);
        }
    }

    fn add_error_log(&mut self, follower: Follower) {
        if !self.errors.iter().any(|known| known.is_same_log(&follower)) {
            self.errors.push(follower);
        }
    }

    /// Marks the end of every log. Call it just before each load begins, warm-up included.
    pub fn mark(&mut self) {
        for (follower, clocks) in &mut self.access {
            *clocks = Clocks::read(&follower.files.machine);
        }
        for follower in self.access.iter_mut().map(|(follower, _)| follower).chain(&mut self.errors) {
            // A log that has become unreadable is returned with its `gap`, and must not fail the run.
            follower.mark().ok();
        }
    }

    /// Reads all that was written since the marks. It waits briefly if the access logs lack lines.
    pub fn finish(&mut self, expected: &Expected) -> Logs {
        let mut access: Vec<_> = (self.access.iter_mut())
            .map(|(follower, marked)| {
                let now = Clocks::read(&follower.files.machine);
                // The header that names a W3C log's columns was written before the mark.
                let mut parser = Parser::new(self.format.as_ref());
                follower
                    .first_lines()
                    .iter()
                    .filter(|line| line.starts_with('#'))
                    .for_each(|line| _ = parser.parse(line));
                (follower, AccessTally::new(parser, *marked, now, &expected.agents))
            })
            .collect();
        read_until_complete(&mut access, expected.responses);
        let errors = self.errors.iter_mut().map(|follower| {
            let mut tally = ErrorTally::default();
            follower.catch_up(&mut |line| tally.add(line));
            tally.finish(follower)
        });
        Logs {
            errors: errors.collect(),
            access: access.into_iter().map(|(follower, tally)| tally.finish(follower)).collect(),
        }
    }
}

fn find(machines: &[Machine], path: &str) -> Result<Vec<Follower>, Invalid> {
    let follow = |machine: &Machine| {
        let mut follower = Follower::new(LogFiles::new(machine, path));
        match follower.mark() {
            Ok(()) => Ok(Some(follower)),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => {
                let location =
                    if machine.is_local() { String::new() } else { format!(" on {}", machine.name()) };
                let cause = show::printable(&format!("cannot read {path}{location}: {error}"));
                Err(Invalid::new(cause, "give a regular file that this user may read"))
            }
        }
    };
    let remote = || machines.iter().filter(|machine| !machine.is_local());
    let mut found: Vec<_> =
        remote().filter_map(|machine| follow(machine).transpose()).collect::<Result<_, _>>()?;
    if found.is_empty() {
        found.extend(follow(&Machine::local())?);
    }
    if found.is_empty() {
        // The containers of a pod have one name.
        let mut elsewhere: Vec<_> = remote().map(|machine| format!(" or on {}", machine.name())).collect();
        elsewhere.dedup();
        let elsewhere = elsewhere.concat();
        let cause = show::printable(&format!("there is no file {path} on this machine{elsewhere}"));
        return Err(Invalid::new(
            cause,
            "check the path, or reach the server's machine with --watch ssh://HOST",
        ));
    }
    Ok(found)
}

/// Servers log a request after answering it, and some buffer lines, so a log with missing lines gets extra time.
fn read_until_complete(logs: &mut [(&mut Follower, AccessTally)], responses: Option<u64>) {
    let (mut logged, mut began, mut grew) = (0, None, Instant::now());
    loop {
        for (follower, tally) in logs.iter_mut() {
            follower.catch_up(&mut |line| tally.add(line));
        }
        let total = logs.iter().map(|(_, tally)| tally.requests()).sum();
        if total > logged {
            (logged, grew) = (total, Instant::now());
        }
        let complete = responses.is_some_and(|responses| logged >= responses);
        let lost = logs.iter().all(|(follower, _)| follower.gap.is_some());
        let waited = began.get_or_insert_with(Instant::now).elapsed();
        if complete || lost || grew.elapsed() > IDLE_TIMEOUT || waited > MAX_WAIT {
            return;
        }
        std::thread::sleep(POLL_INTERVAL);
    }
}
