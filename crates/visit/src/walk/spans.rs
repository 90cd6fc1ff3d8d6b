//! Times the scenario, groups and step that a user is in the middle of.

use plimsoll_model::result::{ErrorKind, Part};

use crate::{Nanos, Problem};

struct Span {
    part: usize,
    /// Moved on by each think, so that the time since is time spent waiting for the server.
    began: Nanos,
    /// It began after the warm-up, or is counted whenever it begins.
    counted: bool,
    includes_think: bool,
    error: Option<ErrorKind>,
}

/// The outermost first.
#[derive(Default)]
pub(super) struct Spans(Vec<Span>);

impl Spans {
    pub fn open(&mut self, parts: &mut [Part], part: usize, began: Nanos, measuring: bool) {
        let counted = measuring || parts[part].once;
        parts[part].begun += u64::from(counted);
        self.0.push(Span { part, began, counted, includes_think: false, error: None });
    }

    /// Think time will count as part of the innermost.
    pub fn include_think(&mut self) {
        self.0.last_mut().into_iter().for_each(|span| span.includes_think = true);
    }

    pub fn leave_out(&mut self, time: Nanos) {
        self.0
            .iter_mut()
            .filter(|span| !span.includes_think)
            .for_each(|span| span.began = span.began.saturating_add(time));
    }

    /// Adds to the figures of every open span.
    pub fn count(&self, parts: &mut [Part], add: impl Fn(&mut Part)) {
        self.0.iter().filter(|span| span.counted).for_each(|span| add(&mut parts[span.part]));
    }

    /// Every open span will end as a failure.
    pub fn spoil(&mut self, parts: &mut [Part], problem: &Problem) {
        for span in self.0.iter_mut().filter(|span| span.error.is_none()) {
            span.error = Some(problem.kind);
            if span.counted {
                parts[span.part].error_example.get_or_insert_with(|| problem.words.clone());
            }
        }
    }

    /// Ends the innermost. Returns whether there was one.
    pub fn close(&mut self, parts: &mut [Part], now: Nanos, warmup_ends: Nanos) -> bool {
        let Some(Span { part, began, counted, error, .. }) = self.0.pop() else { return false };
        if counted {
            let part = &mut parts[part];
            *error.map_or(&mut part.ok, |_| &mut part.failed) += 1;
            error.into_iter().for_each(|kind| *part.errors.entry(kind).or_default() += 1);
            if matches!(error, None | Some(ErrorKind::Timeout)) {
                part.latency.record(now.saturating_sub(began), 1);
            }
        } else if error.is_none() && now >= warmup_ends {
            parts[part].late_ok += 1;
        }
        true
    }

    pub fn leave_unfinished(&mut self, parts: &mut [Part], end: Nanos) {
        for Span { part, began, counted, .. } in self.0.drain(..) {
            parts[part].unfinished += u64::from(counted);
            parts[part].waiting.record(end.saturating_sub(began), 1);
        }
    }
}
