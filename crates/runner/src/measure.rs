//! Sends a plan's load, watches the server meanwhile, and judges the result. Every run and trial goes through here.

use std::net::SocketAddr;

use plimsoll_engine::{DoneHook, Observer, Tee};
use plimsoll_model::Invalid;
use plimsoll_model::plan::Plan;
use plimsoll_model::requirement::{Requirement, Totals};
use plimsoll_model::result::{Measurement, RunResult};
use plimsoll_study::RequirementMonitor;
use plimsoll_watch::{Generator, Monitor, MonitoringPeriod};

use crate::context::Context;
use crate::generator::LoadGenerator;
use crate::settings::Settings;

/// A load that has passed every check, and has sent nothing yet.
pub(crate) struct PreparedLoad<'a> {
    context: &'a Context,
    requirements: &'a [Requirement],
    generator: LoadGenerator,
    windows: RequirementMonitor,
    /// Time passes before the measurement starts: logins, a warm-up, or the workers' common start.
    has_lead_in: bool,
}

impl<'a> PreparedLoad<'a> {
    /// `adjust` adds to the workload's options for this run alone.
    pub fn new(
        context: &'a Context,
        plan: &Plan,
        settings: &'a Settings,
        adjust: impl FnOnce(&mut plimsoll_workloads::Options),
    ) -> Result<Self, Invalid> {
        let Settings { engine, workload, requirements, controller, .. } = settings;
        let windows = RequirementMonitor::new(requirements, plan.script().is_some());
        let mut options =
            plimsoll_workloads::Options { monitored_parts: windows.parts().to_vec(), ..workload.clone() };
        adjust(&mut options);
        let generator =
            LoadGenerator::new(context, plan, engine, options, controller.as_ref(), requirements)?;
        tracing::debug!(addresses = ?generator.addresses(), workers = controller.is_some(), "load prepared");
        let has_lead_in = !plan.load.warmup.is_zero() || generator.starts_late();
        Ok(Self { context, requirements, generator, windows, has_lead_in })
    }

    /// In a study's trial, no requirement stops the load early.
    pub fn into_trial(self) -> Self {
        Self { windows: self.windows.for_trial(), ..self }
    }

    pub fn addresses(&self) -> Vec<SocketAddr> {
        self.generator.addresses()
    }

    /// A monitor of the server that this load goes to.
    pub fn new_monitor(&self, options: &plimsoll_watch::Options) -> Result<Monitor, Invalid> {
        Monitor::new(options, &self.addresses(), Generator::Own)
    }

    pub fn send(self, monitor: &mut Monitor, observer: &mut dyn Observer) -> Measured<'a> {
        let Self { context, requirements, generator, windows, has_lead_in } = self;
        let done_hook = generator.done_hook();
        observer.requirements(requirements);
        let period = monitor.begin();
        let mut watching = Watching { period: &period, has_lead_in };
        let mut judging = Judging { windows, running: true };
        let mut measurement = generator.run(&mut Tee(&mut Tee(&mut watching, &mut judging), observer));
        measurement.monitored = judging.windows.finish();
        period.complete(&mut measurement);
        let Measurement { seconds, ended_by, requests, .. } = &measurement;
        tracing::debug!(seconds, ?ended_by, sent = requests.sent, failed = requests.failed, "load ended");
        if let Some(fault) = measurement.generator.script_fault() {
            context.listener.error(&Invalid::new(fault, "correct the script"));
        }
        Measured { measurement, requirements, done_hook }
    }
}

/// A load that was sent, and is not judged yet.
pub(crate) struct Measured<'a> {
    pub measurement: Measurement,
    requirements: &'a [Requirement],
    done_hook: Option<DoneHook>,
}

impl Measured<'_> {
    pub fn judge(self) -> Finished {
        let Self { measurement, requirements, done_hook } = self;
        let verdict = plimsoll_diagnosis::diagnose_for(&measurement, requirements);
        let judgements = plimsoll_study::judge(requirements, &measurement, &verdict);
        Finished { result: RunResult::new(measurement, judgements, verdict), done_hook }
    }
}

/// A judged run.
pub struct Finished {
    pub result: RunResult,
    done_hook: Option<DoneHook>,
}

impl Finished {
    /// Calls a Lua script's `done`, if there is one. It may print, so the caller chooses the moment.
    pub fn call_done_hook(&mut self) -> Result<(), Invalid> {
        self.done_hook.take().map_or(Ok(()), |hook| hook(&self.result.measurement))
    }
}

/// Judges the requirements second by second, and stops the run when one of them says so.
struct Judging {
    windows: RequirementMonitor,
    running: bool,
}

impl Observer for Judging {
    fn totals(&mut self, requests: &Totals, parts: &[Totals]) {
        self.windows.second(requests, parts, self.running);
    }

    fn should_stop(&self) -> bool {
        self.windows.stops_the_run()
    }

    fn load_ended(&mut self) {
        self.running = false;
    }
}

/// Limits the server's metrics to the measured time.
struct Watching<'a> {
    period: &'a MonitoringPeriod<'a>,
    has_lead_in: bool,
}

impl Observer for Watching<'_> {
    fn measuring(&mut self) {
        if self.has_lead_in {
            self.period.restart();
        }
    }

    fn partial_result(&mut self, run: &mut Measurement) {
        run.stack = self.period.so_far();
    }

    fn load_ended(&mut self) {
        self.period.end();
    }
}
