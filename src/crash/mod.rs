//! A crash test. During the load, [`command`] is run, the [`ledger`] keeps each acknowledged write, and [`outage`]
//! times the gaps between successes. Afterwards [`read_back`] looks for the writes.

mod command;
mod ledger;
mod outage;
mod read_back;

use std::sync::Arc;
use std::time::Instant;

use command::Command;
use ledger::Ledger;
use plimsoll_engine::{Both, Observer, Options};
use plimsoll_model::plan::Plan;
use plimsoll_model::plan::script::{Crash, Script};
use plimsoll_model::result::{self, Measurement, RunResult};
use plimsoll_model::{Invalid, show};

use crate::console;
use crate::live::Live;
use crate::measure::{self, Ready, Settings};

pub struct CrashTest<'a> {
    plan: &'a Plan,
    script: &'a Script,
    crash: &'a Crash,
    ledger: Arc<Ledger>,
    /// What the load must be prepared with, for the ledger to hear of it.
    pub settings: Settings,
}

impl<'a> CrashTest<'a> {
    /// `None` if the plan has no crash test.
    pub fn of(plan: &'a Plan, settings: &Settings) -> Result<Option<Self>, Invalid> {
        let Some((script, crash)) = plan.script().zip(plan.crash()) else { return Ok(None) };
        if settings.controller.is_some() {
            return Err(Invalid::new(
                "a crash test keeps its ledger of writes in one process",
                "leave --on out",
            )
            .at("--on"));
        }
        if let Some(duration) = plan.whole_load().duration.filter(|duration| crash.at >= *duration) {
            let [at, end] = [crash.at, duration].map(|time| show::seconds(time.as_secs_f64()));
            let cause = format!("the crash is at {at}, and the load ends at {end}");
            return Err(Invalid::new(cause, "lower `at`, or let the load last until the server is back"));
        }
        let names = crash.remembered.iter().map(|variable| script.variables[*variable].clone());
        let ledger = Arc::new(Ledger::new(names.collect()));
        let engine = Options { witness: Some(ledger.clone()), ..settings.engine.clone() };
        let test = Self { plan, script, crash, ledger, settings: Settings { engine, ..settings.clone() } };
        read_back::check(&test)?;
        Ok(Some(test))
    }

    pub fn measure(&self, ready: Ready, live: &mut Live) -> RunResult {
        let mut timing = Timing { test: self, command: None, ended: None };
        let (mut run, _) = ready.send(&mut Both(&mut timing, live));
        let Timing { command, ended, .. } = timing;
        live.close();

        let mut crash = result::Crash::default();
        let writes = self.ledger.close(ended.unwrap_or_else(Instant::now), &run, &mut crash);
        let interrupt = &self.settings.engine.interrupt;
        command.unwrap_or_default().finish(self.crash.patience, interrupt, &mut crash);
        if crash.at_seconds.is_some() {
            read_back::read(self, &writes, &mut crash);
        }
        crash.unverified = crash.acknowledged - crash.kept - crash.lost;
        if interrupt.load(std::sync::atomic::Ordering::Relaxed) && crash.unverified > 0 {
            crash.unverified_example = Some("the test was interrupted".to_owned());
            run.interrupted = true;
        }
        crash.command_failure.iter().for_each(|failure| console::warning(failure));
        measure::judge(Measurement { crash: Some(crash), ..run }, &self.settings.requirements)
    }
}

/// Ties the command to the measured time.
struct Timing<'a> {
    test: &'a CrashTest<'a>,
    command: Option<Command>,
    ended: Option<Instant>,
}

impl Observer for Timing<'_> {
    fn measuring(&mut self) {
        self.command = Some(Command::schedule(self.test.crash.clone(), self.test.ledger.clone()));
    }

    fn load_ended(&mut self) {
        self.ended = Some(Instant::now());
        self.command.iter_mut().for_each(Command::call_off);
    }
}
