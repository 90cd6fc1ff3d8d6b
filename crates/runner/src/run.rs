//! One run of a plan.

use std::time::Duration;

use plimsoll_engine::Tee;
use plimsoll_model::Invalid;
use plimsoll_model::plan::{Load, Plan, Work};
use plimsoll_watch::Monitor;

use crate::context::Context;
use crate::crash::CrashTest;
use crate::measure::{Finished, PreparedLoad};
use crate::progress::{Event, Progress};
use crate::settings::Settings;

/// A run that has passed every check, and has sent nothing yet.
pub struct Run<'a> {
    plan: &'a Plan,
    load: PreparedLoad<'a>,
    monitor: Monitor,
    crash: Option<CrashTest<'a>>,
}

impl<'a> Run<'a> {
    pub fn prepare(context: &'a Context, plan: &'a Plan, settings: &'a Settings) -> Result<Self, Invalid> {
        context.files.check_outputs()?;
        let crash = CrashTest::of(context, plan, settings)?;
        let observer = crash.as_ref().map(CrashTest::step_observer);
        let load = PreparedLoad::new(context, plan, settings, |options| options.step_observer = observer)?;
        Ok(Self { plan, monitor: load.new_monitor(&settings.watch)?, load, crash })
    }

    pub fn measure(mut self, progress: &mut dyn Progress) -> Finished {
        progress.event(Event::RunStarted(self.plan));
        let Some(mut crash) = self.crash else {
            let measured = self.load.send(&mut self.monitor, progress);
            progress.event(Event::Finished);
            return measured.judge();
        };
        let mut measured = self.load.send(&mut self.monitor, &mut Tee(&mut crash, progress));
        progress.event(Event::Finished);
        crash.verify(&mut measured.measurement);
        measured.judge()
    }
}

/// Makes one virtual user run each scenario once, with no crash test.
pub fn reduce_for_debugging(context: &Context, plan: &mut Plan) {
    let mut scenarios = 1;
    if let Work::Script(script) = &mut plan.work {
        script.scenarios.iter_mut().for_each(|scenario| scenario.weight = 1.0);
        scenarios = script.scenarios.len() as u64;
        if script.crash.take().is_some() {
            context
                .listener
                .note("--debug leaves the crash test out: no command is run, and nothing is read back");
        }
    }
    *plan = plan.with_load(Load {
        iterations: Some(scenarios),
        duration: None,
        ..Load::users(1, Duration::ZERO)
    });
    plan.transport.streams = plan.transport.streams.map(|_| 1);
}
