//! What is known of one thread group before throughput timers and other groups are considered.

use super::profile::Profile;
use super::{taurus, thread_groups};
use crate::jmeter::eval::Evaluator;
use crate::jmeter::log::Reason;
use crate::jmeter::tree::{Element, Kind, Phase, ThreadGroup, ThroughputTimer};

/// The number of rounds that stands for an endless loop.
pub(crate) const ENDLESS: u64 = 1_000_000_000;

/// What an iteration of a thread group does, as far as its load depends on that.
#[derive(Default)]
pub(crate) struct Iteration {
    /// How many HTTP samplers it runs.
    pub samplers: f64,
    /// Each throughput timer, with how many samplers it runs in that timer's scope.
    pub(super) timers: Vec<(Element, f64)>,
    /// These counts depend on conditions or loops.
    pub is_estimate: bool,
    /// Threads stop at the end of a data file.
    pub runs_out_of_data: bool,
    pub may_stop_test: bool,
}

impl Iteration {
    pub fn count_for_timer(&mut self, timer: &Element, samplers: f64) {
        match self.timers.iter_mut().find(|(known, _)| known.id() == timer.id()) {
            Some((_, count)) => *count += samplers,
            None => self.timers.push((timer.clone(), samplers)),
        }
    }
}

pub(crate) struct GroupLoad {
    pub phase: Phase,
    pub iteration: Iteration,
    pub(super) profile: Profile,
    /// It has only as many threads as its shaping timer needs.
    pub(super) has_feedback: bool,
}

impl GroupLoad {
    pub fn new(eval: &mut Evaluator, group: &ThreadGroup, iteration: Iteration) -> Result<Self, Reason> {
        let has_property = eval.inputs.property("load_profile").is_some();
        eval.thread.has_shaping_timer = iteration.timers.iter().any(|(timer, _)| {
            matches!(&*timer.kind, Kind::ThroughputTimer(ThroughputTimer::Shaping(rows)) if has_property || !rows.is_empty())
        });
        let mut profile = thread_groups::profile(eval, group)?;
        if let (Some(load), Phase::Main) = (eval.inputs.plan.taurus_load, group.phase) {
            profile = taurus::apply(eval, load, group, profile)?;
        }
        Ok(Self { phase: group.phase, iteration, profile, has_feedback: eval.thread.has_feedback })
    }

    pub fn is_idle(&self) -> bool {
        self.profile.is_idle()
    }
}
