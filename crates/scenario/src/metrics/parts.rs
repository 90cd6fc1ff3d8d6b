//! The list of a plan's scenarios, groups and steps.

use plimsoll_model::result::{Part, PartKind};

/// In the order of the plan: each scenario is followed by its groups and steps.
#[derive(Default)]
pub(crate) struct Parts(Vec<Entry>);

/// Far smaller than a [`Part`], since a plan may have 100,000 steps.
struct Entry {
    name: Box<str>,
    /// The index of its scenario's entry.
    scenario: u32,
    kind: PartKind,
    once: bool,
}

impl Parts {
    /// Returns its index.
    pub fn add(&mut self, kind: PartKind, name: &str, once: bool) -> usize {
        let index = self.0.len();
        let scenario =
            self.0.last().filter(|_| kind != PartKind::Scenario).map_or(index as u32, |last| last.scenario);
        self.0.push(Entry { name: name.into(), scenario, kind, once });
        index
    }

    pub fn is_once(&self, index: usize) -> bool {
        self.0[index].once
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|entry| &*entry.name)
    }

    /// The part as the result has it, with no counts.
    pub fn blank(&self, index: usize) -> Part {
        let Entry { ref name, scenario, kind, once } = self.0[index];
        let scenario = self.0[scenario as usize].name.to_string();
        Part { kind, name: name.to_string(), scenario, once, ..Part::default() }
    }

    pub fn blanks(&self) -> impl Iterator<Item = Part> {
        (0..self.0.len()).map(|index| self.blank(index))
    }

    /// The indices of the parts that a requirement with this name is about.
    pub fn named_by(&self, name: &str) -> Vec<usize> {
        // The first meaning that matches any part wins, as it does in the result.
        let meanings: [&dyn Fn(&Part) -> bool; 5] = [
            &|part| part.kind != PartKind::Scenario && part.has_name(name),
            &|part| part.has_name(name),
            &|part| name == "iterations" && part.kind == PartKind::Scenario,
            &|part| name == "pages" && part.kind == PartKind::Page && !part.once,
            &|part| part.is_in_total(name),
        ];
        let mut matches = meanings.map(|_| Vec::new());
        for (index, part) in self.blanks().enumerate() {
            if let Some(meaning) = meanings.iter().position(|is_meant| is_meant(&part)) {
                matches[meaning].push(index);
            }
        }
        matches.into_iter().find(|indices| !indices.is_empty()).unwrap_or_default()
    }
}
