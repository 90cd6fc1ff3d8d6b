//! One thread's totals, for the current second, of the parts that requirements judge during the run.

use std::collections::HashMap;

use plimsoll_client::Nanos;
use plimsoll_model::requirement::Totals;

use super::parts::Parts;
use super::span::Span;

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
    /// False for a `once` step in a total of all steps: it adds to the counts there, but not to the times.
    is_timed: bool,
}

impl MonitoredParts {
    pub fn new(parts: &Parts, names: &[String]) -> Self {
        let mut members = HashMap::<usize, Vec<Member>>::new();
        for (totals, name) in names.iter().enumerate() {
            for index in parts.named_by(name) {
                let is_timed = !parts.is_once(index) || parts.blank(index).has_name(name);
                members.entry(index).or_default().push(Member { totals, is_timed });
            }
        }
        Self { totals: vec![Totals::default(); names.len()], members }
    }

    pub(super) fn begin(&mut self, part: usize) {
        self.each(part, |totals, _| totals.in_flight += 1);
    }

    /// There is no `time` for a span that is left unfinished, or that began in the warm-up.
    pub(super) fn end(&mut self, span: &Span, time: Option<Nanos>) {
        self.each(span.part, |totals, is_timed| {
            totals.in_flight -= 1;
            let Some(time) = time else { return };
            *span.error.map_or(&mut totals.ok, |_| &mut totals.failed) += 1;
            span.status.iter().for_each(|status| *totals.statuses.entry(*status).or_default() += 1);
            if is_timed {
                if span.has_latency() { &mut totals.latency } else { &mut totals.failure }.record(time, 1);
            }
        });
    }

    fn each(&mut self, part: usize, mut add: impl FnMut(&mut Totals, bool)) {
        for member in self.members.get(&part).into_iter().flatten() {
            add(&mut self.totals[member.totals], member.is_timed);
        }
    }

    pub fn take_second(&mut self) -> Vec<Totals> {
        let take = |totals: &mut Totals| {
            std::mem::replace(totals, Totals { in_flight: totals.in_flight, ..Totals::default() })
        };
        self.totals.iter_mut().map(take).collect()
    }
}
