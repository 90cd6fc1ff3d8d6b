//! One thread's totals, for the second under way, of the steps, groups and scenarios that are judged during the run.

use std::collections::HashMap;

use plimsoll_model::requirement::Totals;
use plimsoll_model::result::{Part, PartKind, Status};

use crate::Nanos;

#[derive(Debug, Clone, Default)]
pub(crate) struct MonitoredParts {
    /// One for each name.
    totals: Vec<Totals>,
    /// By the index of a part, the totals that it adds to.
    members: HashMap<usize, Vec<Member>>,
}

#[derive(Debug, Clone, Copy)]
struct Member {
    totals: usize,
    /// It is a `once` step among all steps, where its times do not count.
    is_apart: bool,
}

/// How one time of a part has ended.
pub(crate) struct Ended {
    pub failed: bool,
    pub status: Option<Status>,
    pub time: Nanos,
    /// It succeeded or timed out. The times of other failures are kept apart.
    pub is_latency: bool,
}

impl MonitoredParts {
    pub fn new(parts: &[Part], names: &[String]) -> Self {
        let mut members = HashMap::<usize, Vec<Member>>::new();
        for (totals, name) in names.iter().enumerate() {
            // A name means the first of these that any part answers to, as it does in the result.
            let meanings: [&dyn Fn(&Part) -> bool; 5] = [
                &|part| part.kind != PartKind::Scenario && part.answers_to(name),
                &|part| part.answers_to(name),
                &|part| name == "iterations" && part.kind == PartKind::Scenario,
                &|part| name == "pages" && part.kind == PartKind::Page && !part.once,
                &|part| part.is_among(name),
            ];
            let Some(is_meant) = meanings.into_iter().find(|is_meant| parts.iter().any(is_meant)) else {
                continue;
            };
            for (index, part) in parts.iter().enumerate().filter(|(_, part)| is_meant(part)) {
                members
                    .entry(index)
                    .or_default()
                    .push(Member { totals, is_apart: part.once && !part.answers_to(name) });
            }
        }
        Self { totals: vec![Totals::default(); names.len()], members }
    }

    pub fn begin(&mut self, part: usize) {
        self.each(part, |totals, _| totals.under_way += 1);
    }

    /// There is no `ending` for a time that is left unfinished, or that began in the warm-up.
    pub fn end(&mut self, part: usize, ending: Option<&Ended>) {
        self.each(part, |totals, is_apart| {
            totals.under_way -= 1;
            let Some(Ended { failed, status, time, is_latency }) = ending else { return };
            totals.failed += u64::from(*failed);
            status.iter().for_each(|status| *totals.statuses.entry(*status).or_default() += 1);
            totals.ok += u64::from(!failed);
            if !is_apart {
                let times = if *is_latency { &mut totals.latency } else { &mut totals.failure };
                times.record(*time, 1);
            }
        });
    }

    fn each(&mut self, part: usize, mut add: impl FnMut(&mut Totals, bool)) {
        for member in self.members.get(&part).into_iter().flatten() {
            add(&mut self.totals[member.totals], member.is_apart);
        }
    }

    pub fn take_second(&mut self) -> Vec<Totals> {
        let take = |totals: &mut Totals| {
            std::mem::replace(totals, Totals { under_way: totals.under_way, ..Totals::default() })
        };
        self.totals.iter_mut().map(take).collect()
    }
}
