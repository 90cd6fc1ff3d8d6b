//! Times the scenario, groups and step that a user is in the middle of.

use plimsoll_model::result::{ErrorKind, Part, Status};

use crate::monitored::Ended;
use crate::parts::Parts;
use crate::{Figures, Nanos, Problem};

struct Span {
    part: usize,
    /// Moved on by each think, so that the time since is time spent waiting for the server.
    began: Nanos,
    /// It began after the warm-up, or is counted whenever it begins.
    counted: bool,
    includes_think: bool,
    error: Option<ErrorKind>,
    /// Of its last step's last response; or of the first that was 400 or more.
    status: Option<Status>,
}

#[derive(Default)]
pub(super) struct Spans {
    /// The outermost first.
    open: Vec<Span>,
    /// All the time that has been left out so far.
    pub left_out: Nanos,
}

impl Spans {
    pub fn open(&mut self, figures: &mut Figures, part: usize, began: Nanos, measuring: bool) {
        let Figures { parts, monitored, .. } = figures;
        monitored.begin(part);
        let counted = measuring || parts[part].once;
        parts[part].begun += u64::from(counted);
        self.open.push(Span { part, began, counted, includes_think: false, error: None, status: None });
    }

    /// Think time will count as part of the innermost.
    pub fn include_think(&mut self) {
        self.open.last_mut().into_iter().for_each(|span| span.includes_think = true);
    }

    pub fn leave_out(&mut self, time: Nanos) {
        self.left_out = self.left_out.saturating_add(time);
        self.open
            .iter_mut()
            .filter(|span| !span.includes_think)
            .for_each(|span| span.began = span.began.saturating_add(time));
    }

    /// Adds to the figures of every open span.
    pub fn count(&self, parts: &mut Parts, add: impl Fn(&mut Part)) {
        self.open.iter().filter(|span| span.counted).for_each(|span| add(&mut parts[span.part]));
    }

    /// A step has had its last response, after any redirects.
    pub fn note_status(&mut self, status: u16) {
        let is_open = |span: &&mut Span| span.status.is_none_or(|Status(earlier)| earlier < 400);
        self.open.iter_mut().filter(is_open).for_each(|span| span.status = Some(Status(status)));
    }

    /// Every open span will end as a failure.
    pub fn spoil(&mut self, parts: &mut Parts, problem: &Problem) {
        for span in self.open.iter_mut().filter(|span| span.error.is_none()) {
            span.error = Some(problem.kind);
            if span.counted {
                parts[span.part].error_example.get_or_insert_with(|| problem.words.clone());
            }
        }
    }

    /// Ends the innermost. Returns whether there was one.
    pub fn close(&mut self, figures: &mut Figures, now: Nanos, warmup_ends: Nanos) -> bool {
        let Some(Span { part, began, counted, error, status, .. }) = self.open.pop() else { return false };
        let Figures { parts, monitored, .. } = figures;
        let (time, is_latency) =
            (now.saturating_sub(began), matches!(error, None | Some(ErrorKind::Timeout)));
        monitored.end(part, counted.then_some(&Ended { failed: error.is_some(), status, time, is_latency }));
        if counted {
            let part = &mut parts[part];
            *error.map_or(&mut part.ok, |_| &mut part.failed) += 1;
            error.into_iter().for_each(|kind| *part.errors.entry(kind).or_default() += 1);
            status.into_iter().for_each(|status| *part.statuses.entry(status).or_default() += 1);
            let times = if is_latency { &mut part.latency } else { &mut part.failure };
            times.record_sparse(time, 1);
        } else if error.is_none() && now >= warmup_ends {
            parts[part].late_ok += 1;
        }
        true
    }

    pub fn leave_unfinished(&mut self, figures: &mut Figures, end: Nanos) {
        let Figures { parts, monitored, .. } = figures;
        for Span { part, began, counted, .. } in self.open.drain(..) {
            monitored.end(part, None);
            parts[part].unfinished += u64::from(counted);
            parts[part].waiting.record_sparse(end.saturating_sub(began), 1);
        }
    }
}
