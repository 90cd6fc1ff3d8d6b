//! What a study tests, and the plan for each of its trials.

use std::time::Duration;

use plimsoll_formats::experiment::Commands;
use plimsoll_model::plan::{Arrivals, Load, LoadModel, MAX_CONNECTIONS, Plan};
use plimsoll_model::result::{Level, Purpose};
use plimsoll_study::TrialSpec;

use crate::servers::port;
use crate::settings::Settings;

/// The target of a study, one variant of a comparison, or one scenario of a plan.
pub struct Subject {
    /// Empty if it is the only one.
    pub name: String,
    /// Each trial replaces its load.
    pub plan: Plan,
    pub shape: Shape,
    pub settings: Settings,
    pub commands: Commands,
    /// The length of the warm-up that begins each of its turns in a comparison.
    pub turn_warmup: Duration,
    /// Whether the study chooses loads with no upper limit from the user.
    pub unbounded: bool,
}

/// What the loads of all trials of a subject have in common.
#[derive(Debug, Clone, Copy)]
pub struct Shape {
    /// The limit for an open model, if the user gave one.
    pub max_connections: Option<u32>,
    pub poisson: bool,
    /// Before each trial.
    pub warmup: Duration,
    /// Ends a trial of a sweep or a comparison.
    pub requests: Option<u64>,
    /// Whether such a trial also ends when its time is up.
    pub timed: bool,
}

impl Default for Shape {
    fn default() -> Self {
        Self { max_connections: None, poisson: false, warmup: Duration::ZERO, requests: None, timed: true }
    }
}

impl Subject {
    /// The only subject of a study, whose server is already running.
    pub fn single(plan: Plan, shape: Shape, settings: Settings, unbounded: bool) -> Self {
        let (name, commands, turn_warmup) = Default::default();
        Self { name, plan, shape, settings, commands, turn_warmup, unbounded }
    }

    /// The plan for a steady load, with no warm-up.
    pub(super) fn plan_at(&self, level: Level, duration: Duration) -> Plan {
        let Shape { max_connections, poisson, .. } = self.shape;
        let arrivals =
            if poisson { Arrivals::Poisson { seed: fastrand::u32(..).into() } } else { Arrivals::Even };
        let load = match level {
            Level::Connections(users) => Load::users(users, duration),
            Level::Rate(rate) => {
                // Users in think time count towards this limit, which must not become the bottleneck.
                let thinking = (rate * self.plan.settling_time().as_secs_f64()).ceil() as u64;
                let default = (u64::from(Load::DEFAULT_MAX_CONNECTIONS) + thinking).min(MAX_CONNECTIONS);
                let max_connections = max_connections.unwrap_or(default as u32);
                let model = LoadModel::Open { arrivals, max_connections };
                Load { model, ..Load::rate(rate, max_connections, duration) }
            }
        };
        self.plan.with_load(load)
    }

    pub(super) fn plan_for(&self, spec: &TrialSpec) -> Plan {
        let mut plan = self.plan_at(spec.load, Duration::from_secs_f64(spec.seconds));
        if !matches!(spec.purpose, Purpose::Overload | Purpose::Recover) {
            // Until the first virtual users reach their last steps, the server has only part of the load.
            // In a closed model all users start at once, and that first round is not typical either.
            let settling = match spec.load {
                _ if !self.shape.timed => Duration::ZERO,
                Level::Rate(_) => plan.settling_time(),
                Level::Connections(_) => plan.think_time(),
            };
            // A scenario's times are kept only if it both begins and ends in the measured time.
            let judges_parts = self.settings.requirements.iter().any(|required| required.part.is_some());
            let longer = if judges_parts { settling } else { Duration::ZERO };
            let load = &mut plan.load;
            (load.warmup, load.iterations) = (self.shape.warmup.max(settling), self.shape.requests);
            load.duration = load.duration.filter(|_| self.shape.timed).map(|duration| duration + longer);
        }
        plan
    }

    /// The port that its load goes to, if that is on this machine.
    pub(super) fn local_port(&self) -> Option<u16> {
        let target = self.plan.targets().first()?;
        let (host, port) = self.plan.transport.destination(&target.host(), target.port());
        port::local(&host, port)
    }
}
