//! Merges what threads report only at their end.

use plimsoll_model::result::{EndedBy, Measurement, Negotiated, Warmup};

use crate::clock::{Nanos, seconds};
use crate::report::{FinalReport, RequestStats, negotiated};

/// When threads end for different reasons, the first of these is the run's.
const MOST_SERIOUS_FIRST: [EndedBy; 5] =
    [EndedBy::Fault, EndedBy::Signal, EndedBy::Data, EndedBy::Rule, EndedBy::Time];

/// Each ending is merged on arrival, since a distributed run may have thousands.
#[derive(Default)]
pub(super) struct FinalReports {
    pub last_at: Nanos,
    /// The first that was reported.
    pub fault: Option<String>,
    reasons: Vec<EndedBy>,
    warmup: RequestStats,
    pub once: RequestStats,
    last_response: Nanos,
    unanswered_since: Option<Nanos>,
    most_stalled: Nanos,
    longest_stall: Nanos,
    negotiated: Negotiated,
}

impl FinalReports {
    pub fn add(&mut self, ending: FinalReport) {
        self.last_at = self.last_at.max(ending.at);
        self.fault = self.fault.take().or(ending.fault);
        self.reasons.push(ending.by);
        self.warmup.merge(&ending.warmup);
        self.once.merge(&ending.once);
        self.last_response = self.last_response.max(ending.last_response);
        self.unanswered_since = self.unanswered_since.into_iter().chain(ending.unanswered_since).min();
        self.most_stalled = self.most_stalled.max(ending.stalled);
        self.longest_stall = self.longest_stall.max(ending.longest_stall);
        self.negotiated = negotiated::merged(std::mem::take(&mut self.negotiated), ending.negotiated);
    }

    /// Completes a run that ended at `end`, and whose time and fault are filled in.
    pub fn write_into(self, run: &mut Measurement, warmup_ends: Nanos, end: Nanos) {
        let reason =
            MOST_SERIOUS_FIRST.into_iter().find(|by| self.reasons.contains(by)).unwrap_or(EndedBy::Count);
        run.ended_by = if run.generator.fault.is_some() { EndedBy::Fault } else { reason };
        run.generator.stalled_seconds = seconds(self.most_stalled);
        run.generator.longest_stall_ms = Some(self.longest_stall).filter(|stall| *stall > 0).map(millis);
        run.waiting.silent_ms =
            self.unanswered_since.map(|since| millis(end.saturating_sub(since.max(self.last_response))));
        run.negotiated = self.negotiated;
        run.warmup = (warmup_ends > 0).then(|| summary(self.warmup, warmup_ends.min(end)));
        run.once = Some(summary(self.once, end)).filter(|once| once.requests.sent > 0);
    }
}

fn millis(time: Nanos) -> f64 {
    time as f64 / 1e6
}

/// Of requests that are counted separately: those of the warm-up, or of `once` steps.
fn summary(stats: RequestStats, length: Nanos) -> Warmup {
    Warmup {
        seconds: seconds(length),
        requests: stats.requests_over(length),
        statuses: stats.statuses(),
        latency_ms: stats.histograms.latency.distribution(),
        connections: stats.connections,
        bytes: stats.bytes,
        errors: stats.errors,
        error_examples: stats.error_examples,
    }
}
