//! Watches a server while an external load generator, such as ab or JMeter, sends the load.

mod destination;
mod process;

use std::ffi::OsString;
use std::time::{Instant, SystemTime};

use plimsoll_model::Invalid;
use plimsoll_model::requirement::{Condition, Metric, Requirement};
use plimsoll_model::result::{WatchResult, WatchedRun};
use plimsoll_watch::{Generator, Monitor};

pub use self::destination::Destination;
use self::process::ToolProcess;
use crate::context::Context;

pub struct ExternalRun<'a> {
    /// The program and its arguments. It is not empty.
    pub command: &'a [OsString],
    /// `None` if it is not known, and `watch` names processes or machines instead.
    pub target: Option<Destination>,
    pub watch: plimsoll_watch::Options,
    pub requirements: &'a [Requirement],
    /// Redirects the tool's standard output to standard error.
    pub stdout_to_stderr: bool,
}

impl ExternalRun<'_> {
    /// Also returns whether the run was interrupted.
    pub fn measure(self, context: &Context) -> Result<(WatchResult, bool), Invalid> {
        let addresses = self.target.as_ref().map(Destination::addresses).transpose()?.unwrap_or_default();
        let mut monitor = Monitor::new(&self.watch, &addresses, Generator::Command)?;
        context.files.check_outputs()?;

        let period = monitor.begin();
        let (started_at, began) = (SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(), Instant::now());
        let mut process = ToolProcess::start(self.command, self.stdout_to_stderr)?;
        let interrupted = process.wait_or(&context.interrupt);
        period.end();
        let (started_at, seconds) = (started_at.as_secs_f64(), began.elapsed().as_secs_f64());
        let tool = process.stop();
        tracing::debug!(tool = tool.name, exit_status = tool.exit_status, seconds, "external tool ended");
        let target = self.target.map(|target| target.to_string());
        let mut run = WatchedRun { tool, target, started_at, seconds, interrupted, ..WatchedRun::default() };
        period.complete_from_logs(&mut run);

        let verdict = plimsoll_diagnosis::diagnose_watched(&run);
        let judgements = plimsoll_study::judge_watched(self.requirements, &run, &verdict);
        Ok((WatchResult::new(run, judgements, verdict), interrupted))
    }
}

/// Refuses the requirements that cannot be measured from the server's side.
pub fn check_requirements(requirements: &[Requirement], has_log: bool) -> Result<(), Invalid> {
    for requirement in requirements {
        let (cause, remedy) = match requirement.condition {
            _ if requirement.timing.is_monitored() => {
                ("another tool's run is judged only at its end", "leave out the window and 'else stop'")
            }
            Condition::Bound { metric: Metric::Bytes | Metric::ByteRate | Metric::Users, .. } => {
                ("only the tool knows this", "leave it out, or send the load with plimsoll run")
            }
            Condition::Bound {
                metric: Metric::Latency(_) | Metric::Stdev | Metric::FirstByte | Metric::Connect,
                ..
            } => ("only the tool knows its latencies", "leave it out, or send the load with plimsoll run"),
            Condition::Bound { .. } if !has_log => ("nothing counts the requests", "add --access-log"),
            _ => continue,
        };
        return Err(Invalid::new(cause, remedy).at(format!("--require {requirement}")));
    }
    Ok(())
}
