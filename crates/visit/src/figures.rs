//! One thread's counts for each scenario, group and step.

use std::collections::BTreeMap;

use plimsoll_model::plan::Target;
use plimsoll_model::result::{Measurement, Part, PartKind, Skipped};
use serde::{Deserialize, Serialize};

use crate::monitored::MonitoredParts;

const MOST_SKIPPED_ORIGINS: usize = 100;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Figures {
    pub(crate) parts: Vec<Part>,
    /// These are handed over once a second, and not with the rest.
    #[serde(skip)]
    pub(crate) monitored: MonitoredParts,
    skipped: BTreeMap<String, Skipped>,
}

impl Figures {
    pub(crate) fn new(parts: Vec<Part>, monitored: &[String]) -> Self {
        Self { monitored: MonitoredParts::new(&parts, monitored), parts, skipped: BTreeMap::new() }
    }

    pub(crate) fn skip(&mut self, target: &Target) {
        self.add_skipped(target.origin(), 1, || target.to_string().chars().take(200).collect());
    }

    fn add_skipped(&mut self, mut origin: String, count: u64, example: impl FnOnce() -> String) {
        if self.skipped.len() >= MOST_SKIPPED_ORIGINS && !self.skipped.contains_key(&origin) {
            origin = "others".to_owned();
        }
        let new = |origin: &String| Skipped { origin: origin.clone(), count: 0, example: example() };
        self.skipped.entry(origin).or_insert_with_key(new).count += count;
    }

    /// Adds the figures of another thread of the same program.
    pub fn merge(&mut self, other: Self) {
        if self.parts.is_empty() {
            self.parts = other.parts;
        } else {
            self.parts.iter_mut().zip(&other.parts).for_each(|(ours, theirs)| ours.merge(theirs));
        }
        for Skipped { origin, count, example } in other.skipped.into_values() {
            self.add_skipped(origin, count, || example);
        }
    }

    /// Completes a measurement whose time is known.
    pub fn write_into(mut self, run: &mut Measurement) {
        self.parts.iter_mut().for_each(|part| part.summarise(run.seconds_of(&part.scenario)));
        (run.scenarios, run.steps) = self.parts.into_iter().partition(|part| part.kind == PartKind::Scenario);
        run.iterations = Part::total("iterations", &run.scenarios, run.seconds);
        let pages = run.steps.iter().filter(|step| step.kind == PartKind::Page && !step.once);
        run.pages = Part::total("pages", pages, run.seconds);
        run.skipped = self.skipped.into_values().collect();
    }
}
