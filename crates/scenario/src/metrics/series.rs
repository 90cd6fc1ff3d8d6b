//! The metrics that a plan records. Each has a field of its own in the result.

use plimsoll_metrics::{Counter, Metric, Tag, Timing};

/// The plan bounds the number of these series, and each must reach the result.
const fn per_part<V>(name: &'static str) -> Metric<V> {
    Metric::new(name).max_series(usize::MAX)
}

/// The first tag of every metric of a part.
pub(super) fn part_tag(index: usize) -> Tag<'static> {
    Tag::number("part", index as u64)
}

/// Of successes and timeouts.
pub(super) static LATENCY: Timing = per_part("part_latency");
/// Of the other failures.
pub(super) static FAILURE: Timing = per_part("part_failure");
pub(super) static WAITING: Timing = per_part("part_waiting");
pub(super) static UNFINISHED: Counter = per_part("part_unfinished");
pub(super) static LATE_OK: Counter = per_part("part_late_ok");
/// Recorded for its example, as soon as something fails.
pub(super) static PROBLEMS: Counter = per_part("part_problems");
/// The second tag of these is the kind of error, the status, or the text of the note.
pub(super) static ERRORS: Counter = per_part("part_errors");
pub(super) static STATUSES: Counter = per_part("part_statuses");
pub(super) static NOTES: Counter = per_part("part_notes");

/// An index into [`REQUEST_COUNTS`].
#[derive(Clone, Copy)]
pub(crate) enum RequestCount {
    Sent,
    CacheHit,
    CacheMiss,
    ServedFromCache,
    NotModified,
}

pub(super) static REQUEST_COUNTS: [Counter; 5] = [
    per_part("part_requests"),
    per_part("part_cache_hits"),
    per_part("part_cache_misses"),
    per_part("part_assets_cached"),
    per_part("part_not_modified"),
];

/// Tagged with the origin.
pub(super) static SKIPPED: Counter = Counter::new("skipped").max_series(100);

pub(crate) static LOGINS_BEFORE: Counter = Counter::new("logins_before");
/// One sample for each process: how long its logins before the load took.
pub(crate) static LOGIN_PHASE: Timing = Timing::new("login_phase");
pub(crate) static LOGIN_RETRIES: Counter = Counter::new("login_repeated_requests");
pub(crate) static LOGINS_DURING: Counter = Counter::new("logins_during");
pub(crate) static LOGIN_WAIT_DURING: Counter = Counter::new("login_wait_during_ns");
