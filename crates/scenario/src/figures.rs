//! One thread's counts for each scenario, group and step.

use std::collections::BTreeMap;

use plimsoll_model::plan::Target;
use plimsoll_model::result::{Logins, Measurement, Part, PartKind, Skipped};
use plimsoll_model::secrets;
use serde::{Deserialize, Serialize};

use crate::Program;
use crate::monitored::MonitoredParts;
use crate::parts::Parts;

const MOST_SKIPPED_ORIGINS: usize = 100;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Figures {
    pub(crate) parts: Parts,
    pub(crate) logins: Logins,
    /// These are handed over once a second, and not with the rest.
    #[serde(skip)]
    pub(crate) monitored: MonitoredParts,
    skipped: BTreeMap<String, Skipped>,
}

impl Figures {
    /// With nothing counted yet.
    pub fn of(program: &Program) -> Self {
        let monitored = MonitoredParts::new(&program.parts.blank, &program.monitored_parts);
        Self { monitored, parts: Parts::new(program.parts.clone()), ..Self::default() }
    }

    pub(crate) fn skip(&mut self, target: &Target) {
        self.add_skipped(target.origin(), 1, || {
            secrets::mask_server_url(target.url().as_str()).chars().take(200).collect()
        });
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
        self.parts.merge(other.parts);
        self.logins.merge(&other.logins);
        for Skipped { origin, count, example } in other.skipped.into_values() {
            self.add_skipped(origin, count, || example);
        }
    }

    /// Completes a measurement whose time is known.
    pub fn write_into(self, run: &mut Measurement) {
        let scenarios = run.setup.script.as_ref().map_or(0, |script| script.scenarios.len());
        // Each scenario's groups and steps follow it.
        let mut seconds = run.seconds;
        let mut setups = run.setup.script.iter().flat_map(|script| &script.scenarios);
        run.scenarios.reserve_exact(scenarios);
        run.steps.reserve_exact(self.parts.count().saturating_sub(scenarios));
        for mut part in self.parts.into_all() {
            let is_scenario = part.kind == PartKind::Scenario;
            if is_scenario {
                seconds = setups.next().map_or(run.seconds, |setup| setup.seconds_in(run.seconds));
            }
            part.summarise(seconds);
            if is_scenario { &mut run.scenarios } else { &mut run.steps }.push(part);
        }
        run.logins = run.once.is_some().then_some(self.logins);
        run.iterations = Part::total("iterations", &run.scenarios, run.seconds);
        let pages = run.steps.iter().filter(|step| step.kind == PartKind::Page && !step.once);
        run.pages = Part::total("pages", pages, run.seconds);
        run.skipped = self.skipped.into_values().collect();
    }
}
