//! A run's steps taken together.
//!
//! A user waits for a step: a request with its redirects, or a page with its assets. Metrics over single requests
//! hide a slow or failed step among the quick and successful requests that come with it.

use super::{Measurement, Part, PartKind};
use crate::requirement::{ALL_STEPS, STEPS_AND_GROUPS};

impl Part {
    /// Whether `name` is [`ALL_STEPS`] or [`STEPS_AND_GROUPS`], of the run or of its scenario, and it is one of them.
    pub fn is_among(&self, name: &str) -> bool {
        let within = name.strip_prefix(&self.scenario).and_then(|rest| rest.strip_prefix('/'));
        match within.unwrap_or(name) {
            ALL_STEPS => matches!(self.kind, PartKind::Request | PartKind::Page),
            STEPS_AND_GROUPS => self.kind != PartKind::Scenario,
            _ => false,
        }
    }
}

/// How many requests, steps or pages ended, and how many of those failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Outcomes {
    /// What was counted, in the singular.
    pub noun: &'static str,
    pub failed: u64,
    pub ended: u64,
}

impl Outcomes {
    pub fn new(noun: &'static str, ok: u64, failed: u64) -> Self {
        Self { noun, failed, ended: ok.saturating_add(failed) }
    }

    pub fn failed_share(&self) -> Option<f64> {
        (self.ended > 0).then(|| self.failed as f64 / self.ended as f64)
    }
}

impl Measurement {
    /// All steps that send requests, as one. `None` for a single fixed request.
    pub fn all_steps(&self) -> Option<Part> {
        let mut all = Part::total(ALL_STEPS, self.fetches(), self.seconds)?;
        // Iterations that were never begun belong to no step, so their waits are only among those of the requests.
        if self.requests.unsent > all.unfinished {
            all.waiting = self.histograms.waiting.clone();
            all.summarise(self.seconds);
        }
        Some(all)
    }

    /// The same, if redirects or assets make a step more than one request. The run's latency and rate are then these.
    pub fn whole_steps(&self) -> Option<Part> {
        let is_several = |step: &Part| step.kind == PartKind::Page || step.requests > step.begun;
        self.fetches().any(is_several).then(|| self.all_steps()).flatten()
    }

    /// The steps that a requirement on a [total](Part::is_among) is about, as one. `once` steps add to its counts, but
    /// must not shape its latency or its rate.
    pub(super) fn steps_named(&self, name: &str) -> Option<Part> {
        let named = || self.steps.iter().filter(|step| !step.once && step.is_among(name));
        let mut all = match name {
            ALL_STEPS => self.all_steps()?,
            _ => Part::total(
                name,
                named(),
                named().map(|step| self.seconds_of(&step.scenario)).fold(0.0, f64::max),
            )?,
        };
        for once in self.steps.iter().filter(|step| step.once && step.is_among(name)) {
            all.merge(&Part {
                begun: once.begun,
                ok: once.ok,
                failed: once.failed,
                statuses: once.statuses.clone(),
                ..Part::default()
            });
        }
        Some(all)
    }

    /// What all of its steps can be called.
    pub fn step_noun(&self) -> &'static str {
        if self.fetches().all(|step| step.kind == PartKind::Page) { "page" } else { "step" }
    }

    /// Of requests, pages and steps, those of which the largest share failed. Failures of `once` steps are counted
    /// apart everywhere else, but must not pass unnoticed here.
    pub fn worst_outcomes(&self) -> Outcomes {
        let requests = Outcomes::new("request", self.requests.ok, self.requests.failed + self.failed_once());
        let pages = self.pages.as_ref().map(|pages| Outcomes::new("page", pages.ok, pages.failed));
        let steps = self.iterations.as_ref().map(|iterations| {
            let (ok, failed) =
                self.fetches().fold((0, 0), |sum, step| (sum.0 + step.ok, sum.1 + step.failed));
            // An iteration can also fail in its `once` steps, or in a step that sends nothing.
            Outcomes::new("step", ok, failed.max(iterations.failed))
        });
        let worse = |a: Outcomes, b: Outcomes| if b.failed_share() > a.failed_share() { b } else { a };
        pages.into_iter().chain(steps).fold(requests, worse)
    }
}
