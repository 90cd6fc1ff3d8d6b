//! Crash tests. During the load, [`command`] crashes the server, the [`ledger`] records each acknowledged write, and
//! [`outage`] times the gaps between successes. Afterwards [`read_back`] checks that the writes survived.

mod command;
mod ledger;
mod outage;
mod read_back;

use std::sync::Arc;
use std::time::Instant;

use plimsoll_engine::Observer;
use plimsoll_model::plan::Plan;
use plimsoll_model::plan::script::Crash;
use plimsoll_model::result::{self, Measurement};
use plimsoll_model::{Invalid, show};
use plimsoll_workloads::StepObserver;

use self::command::CrashCommand;
use self::ledger::Ledger;
use self::read_back::ReadBack;
use crate::context::Context;
use crate::settings::Settings;

/// It observes the load, to time its command from the start of the measurement.
pub(crate) struct CrashTest<'a> {
    context: &'a Context,
    crash: &'a Crash,
    ledger: Arc<Ledger>,
    read_back: ReadBack<'a>,
    command: CrashCommand,
    load_ended: Option<Instant>,
}

impl<'a> CrashTest<'a> {
    /// `None` if the plan has no crash test.
    pub fn of(context: &'a Context, plan: &'a Plan, settings: &'a Settings) -> Result<Option<Self>, Invalid> {
        let Some((script, crash)) = plan.script().zip(plan.crash()) else { return Ok(None) };
        if settings.controller.is_some() {
            let cause = "a crash test records its writes in one process, and cannot use workers";
            return Err(Invalid::new(cause, "leave --on out").at("--on"));
        }
        if let Some(duration) = plan.whole_load().duration.filter(|duration| crash.at >= *duration) {
            let [at, end] = [crash.at, duration].map(|time| show::seconds(time.as_secs_f64()));
            let cause = format!("the crash is at {at}, and the load ends at {end}");
            return Err(Invalid::new(cause, "lower `at`, or let the load last until the server is back"));
        }
        let names = crash.remembered.iter().map(|variable| script.variables[*variable].clone());
        let ledger = Arc::new(Ledger::new(names.collect()));
        let read_back = ReadBack { context, plan, script, crash, settings };
        read_back.check()?;
        Ok(Some(Self {
            context,
            crash,
            ledger,
            read_back,
            command: CrashCommand::default(),
            load_ended: None,
        }))
    }

    /// The load must report its steps to this.
    pub fn step_observer(&self) -> Arc<dyn StepObserver> {
        self.ledger.clone()
    }

    /// After the load: waits for the command, reads the writes back, and adds the outcome to `run`.
    pub fn verify(self, run: &mut Measurement) {
        let mut crash = result::Crash::default();
        let writes = self.ledger.close(self.load_ended.unwrap_or_else(Instant::now), run, &mut crash);
        self.command.finish(self.crash.patience, &self.context.interrupt, &mut crash);
        if crash.at_seconds.is_some() {
            self.read_back.run(&writes, &mut crash);
        }
        crash.unverified = crash.acknowledged - crash.kept - crash.lost;
        if self.context.is_interrupted() && crash.unverified > 0 {
            crash.unverified_example = Some("the test was interrupted".to_owned());
            run.interrupted = true;
        }
        crash.command_failure.iter().for_each(|failure| self.context.listener.warning(failure));
        run.crash = Some(crash);
    }
}

impl Observer for CrashTest<'_> {
    fn measuring(&mut self) {
        self.command = CrashCommand::schedule(self.crash.clone(), self.ledger.clone());
    }

    fn load_ended(&mut self) {
        self.load_ended = Some(Instant::now());
        self.command.cancel();
    }
}
