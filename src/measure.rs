//! From a plan to a judged result. Every command that sends load does it through here.

use std::net::SocketAddr;
use std::sync::Once;

use plimsoll_engine::{Both, Divided, DoneHook, Observer, Options, Outline, Prepared, Sessions};
use plimsoll_fleet::{Controller, DistributedRun};
use plimsoll_model::Invalid;
use plimsoll_model::plan::Plan;
use plimsoll_model::requirement::{Requirement, Totals};
use plimsoll_model::result::{Fleet, Measurement, RunResult};
use plimsoll_study::RequirementMonitor;
use plimsoll_watch::{Generator, Monitor, MonitoringPeriod};

use crate::{console, output};

/// What holds for all of a command's runs.
#[derive(Debug, Clone)]
pub struct Settings {
    pub engine: Options,
    pub watch: plimsoll_watch::Options,
    pub requirements: Vec<Requirement>,
    /// Has workers send the load.
    pub controller: Option<Controller>,
}

impl Settings {
    pub fn on(self, controller: Option<Controller>) -> Self {
        Self { controller, ..self }
    }

    fn monitor(&self, plan: &Plan) -> RequirementMonitor {
        RequirementMonitor::new(&self.requirements, plan.script().is_some())
    }

    /// The workers over all runs so far.
    pub fn fleet(&self) -> Fleet {
        self.controller.as_ref().map(Controller::totals).unwrap_or_default()
    }
}

/// What sends one run's load.
pub enum Sender {
    Here(Box<Prepared>),
    Workers(Box<DistributedRun>),
}

impl Sender {
    pub fn new(plan: &Plan, settings: &Settings) -> Result<Self, Invalid> {
        Self::with_sessions(plan, settings, None)
    }

    fn with_sessions(plan: &Plan, settings: &Settings, sessions: Option<Sessions>) -> Result<Self, Invalid> {
        plimsoll_model::secrets::keep_plan(plan);
        let monitored_parts = settings.monitor(plan).parts().to_vec();
        let options = Options {
            sessions,
            spare_stdout: output::stdout_is_taken(),
            monitored_parts,
            ..settings.engine.clone()
        };
        let check = |outline: Outline| {
            settings.requirements.iter().try_for_each(|requirement| check(requirement, plan, outline))
        };
        let sender = match &settings.controller {
            None => {
                let prepared = Prepared::new(plan, &options)?;
                check(prepared.outline())?;
                Self::Here(Box::new(prepared))
            }
            Some(controller) => {
                let divided = Divided::new(plan, &options)?;
                check(divided.outline())?;
                Self::Workers(Box::new(controller.prepare(divided, plan, &options)?))
            }
        };
        sender.tell_of_surprises();
        Ok(sender)
    }

    fn tell_of_surprises(&self) {
        static TOLD: [Once; 2] = [Once::new(), Once::new()];
        if self.outline().ignores_delay() {
            TOLD[0].call_once(|| {
                console::note("the script's delay() is not called, since a rate sets the pace")
            });
        }
        if matches!(self, Self::Workers(mission) if mission.goes_to_far_loopback()) {
            TOLD[1].call_once(|| {
                console::note("the target is a loopback address, so each worker sends to its own machine")
            });
        }
    }

    fn outline(&self) -> Outline<'_> {
        match self {
            Self::Here(prepared) => prepared.outline(),
            Self::Workers(mission) => mission.outline(),
        }
    }

    /// Where the load will go.
    pub fn addresses(&self) -> Vec<SocketAddr> {
        match self {
            Self::Here(prepared) => prepared.outline().addresses(),
            Self::Workers(mission) => mission.addresses(),
        }
    }

    fn run(self, observer: &mut dyn Observer) -> Measurement {
        match self {
            Self::Here(prepared) => prepared.run(observer),
            Self::Workers(mission) => mission.run(observer),
        }
    }
}

/// Refuses a requirement that this run cannot judge.
fn check(requirement: &Requirement, plan: &Plan, outline: Outline) -> Result<(), Invalid> {
    let refuse = |cause: String, remedy: String| Err(Invalid::new(cause, remedy).at(requirement));
    if requirement.needs_a_crash_test() && plan.crash().is_none() {
        return refuse("only a crash test measures this".into(), "run a plan that has `crash`".into());
    }
    let Some((name, Err(known))) = requirement.part.as_ref().map(|name| (name, outline.check_part(name)))
    else {
        return Ok(());
    };
    let remedy = if known.is_empty() {
        "only a plan has steps".into()
    } else {
        plimsoll_formats::nearest(name, &known)
    };
    refuse(format!("no step, group or scenario is named {name:?}"), remedy)
}

/// A run that can no longer be refused, and has sent nothing yet.
pub struct Ready<'a> {
    sender: Sender,
    lookout: Monitor,
    monitor: RequirementMonitor,
    epilogue: Option<DoneHook>,
    /// Time passes before the measured time: logins, a warm-up, or the workers' notice of the start.
    has_lead_in: bool,
    settings: &'a Settings,
}

pub fn prepare<'a>(plan: &Plan, settings: &'a Settings) -> Result<Ready<'a>, Invalid> {
    prepare_trial(plan, settings, None, None)
}

/// `kept` is the lookout of an earlier run against the same server. It knows the back ends before the load begins.
/// `sessions` are those of users who stay logged in from trial to trial.
pub fn prepare_trial<'a>(
    plan: &Plan,
    settings: &'a Settings,
    kept: Option<Monitor>,
    sessions: Option<Sessions>,
) -> Result<Ready<'a>, Invalid> {
    let sender = Sender::with_sessions(plan, settings, sessions)?;
    let lookout =
        kept.map_or_else(|| Monitor::new(&settings.watch, &sender.addresses(), Generator::Own), Ok)?;
    let has_lead_in =
        !plan.load.warmup.is_zero() || sender.outline().logs_in_first() || settings.controller.is_some();
    Ok(Ready {
        epilogue: sender.outline().epilogue(),
        sender,
        lookout,
        monitor: settings.monitor(plan),
        has_lead_in,
        settings,
    })
}

/// Calls a Lua script's `done`, and returns whether that went well.
pub fn end_script(epilogue: Option<DoneHook>, run: &Measurement) -> bool {
    epilogue.is_none_or(|epilogue| epilogue.run(run).inspect_err(console::error).is_ok())
}

impl Ready<'_> {
    /// For a caller that needs to know how a Lua script's `done` went, or has something to print before it.
    pub fn take_epilogue(&mut self) -> Option<DoneHook> {
        self.epilogue.take()
    }

    pub fn addresses(&self) -> Vec<SocketAddr> {
        self.sender.addresses()
    }

    pub fn into_lookout(self) -> Monitor {
        self.lookout
    }

    pub fn measure(self, observer: &mut dyn Observer) -> RunResult {
        let requirements = &self.settings.requirements;
        judge(self.send(observer).0, requirements)
    }

    /// For a trial of a study, which no requirement stops.
    pub fn measure_and_keep(self, observer: &mut dyn Observer) -> (RunResult, Monitor) {
        let requirements = &self.settings.requirements;
        let (measurement, lookout) = Self { monitor: self.monitor.of_a_trial(), ..self }.send(observer);
        (judge(measurement, requirements), lookout)
    }

    /// For a caller that has more to add before the run is judged.
    pub fn send(mut self, observer: &mut dyn Observer) -> (Measurement, Monitor) {
        observer.requirements(&self.settings.requirements);
        let shift = self.lookout.begin();
        let mut watched = Watched { shift: &shift, has_lead_in: self.has_lead_in };
        let mut monitoring = Monitoring { monitor: self.monitor, running: true };
        let mut measurement = self.sender.run(&mut Both(&mut Both(&mut watched, &mut monitoring), observer));
        measurement.monitored = monitoring.monitor.finish();
        shift.complete(&mut measurement);
        if let Some(fault) = measurement.generator.script_fault() {
            console::error(&Invalid::new(fault, "correct the script"));
        }
        end_script(self.epilogue.take(), &measurement);
        (measurement, self.lookout)
    }
}

pub fn judge(measurement: Measurement, requirements: &[Requirement]) -> RunResult {
    let verdict = plimsoll_study::diagnose_for(&measurement, requirements);
    let judgements = plimsoll_study::judge(requirements, &measurement, &verdict);
    RunResult::new(measurement, judgements, verdict)
}

/// Judges the requirements second by second, and stops the run when one of them says so.
struct Monitoring {
    monitor: RequirementMonitor,
    running: bool,
}

impl Observer for Monitoring {
    fn totals(&mut self, requests: &Totals, parts: &[Totals]) {
        self.monitor.second(requests, parts, self.running);
    }

    fn has_had_enough(&self) -> bool {
        self.monitor.stops_the_run()
    }

    fn load_ended(&mut self) {
        self.running = false;
    }
}

/// Keeps the watching to the measured time.
struct Watched<'a> {
    shift: &'a MonitoringPeriod<'a>,
    has_lead_in: bool,
}

impl Observer for Watched<'_> {
    fn measuring(&mut self) {
        if self.has_lead_in {
            self.shift.restart();
        }
    }

    fn so_far(&mut self, run: &mut Measurement) {
        run.stack = self.shift.so_far();
    }

    fn load_ended(&mut self) {
        self.shift.end();
    }
}
