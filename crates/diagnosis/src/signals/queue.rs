//! Whether requests wait in a queue, judged from their latencies.

use plimsoll_model::result::{Measurement, Second};
use plimsoll_model::show;

use super::numbers::{mean, range, share};
use super::spacing::Spacing;
use super::{load, steps};
use crate::thresholds::FULL_WITH_HANDOVER;

/// Shorter waits are scheduling noise.
const MIN_WAIT_MS: f64 = 2.0;

/// A queue that never empties. The first requests of a run find it empty, so they give the unloaded latency.
#[derive(Debug, Clone, Copy)]
pub struct StandingQueue {
    pub unloaded_ms: f64,
    pub loaded_ms: f64,
    /// The rate of the requests that these times are of.
    pub per_second: f64,
}

impl StandingQueue {
    /// Little's law: how many requests this throughput keeps in service, at the unloaded latency.
    pub fn served_at_once(self) -> f64 {
        self.per_second * self.unloaded_ms / 1e3
    }
}

/// What the timing of the responses shows of a queue, wherever that is.
#[derive(Debug, Clone, Copy, Default)]
pub struct Queueing {
    pub standing: Option<StandingQueue>,
    pub spacing: Option<Spacing>,
}

impl Queueing {
    pub fn of(run: &Measurement) -> Self {
        Self { standing: standing(run), spacing: Spacing::of(run, is_falling_behind(run)) }
    }

    pub fn is_seen(&self) -> bool {
        self.standing.is_some() || self.is_one_at_a_time()
    }

    /// Whether the spacing alone shows that every request waits for the one before it.
    pub fn is_one_at_a_time(&self) -> bool {
        self.spacing.is_some_and(|spacing| spacing.closest >= FULL_WITH_HANDOVER)
    }

    pub fn served_at_once(&self) -> Option<f64> {
        self.standing.map(StandingQueue::served_at_once)
    }
}

impl std::fmt::Display for StandingQueue {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (unloaded, loaded) = (show::millis(self.unloaded_ms), show::millis(self.loaded_ms));
        write!(f, "a request that takes {unloaded} without load took {loaded} under this load")
    }
}

/// The queue of a run that is known to be on a plateau. `lightest_ms` is the mean latency at a lower load.
pub fn on_plateau(run: &Measurement, lightest_ms: Option<f64>) -> Option<StandingQueue> {
    let unloaded_ms = lightest_ms.into_iter().chain(unloaded_ms(run)).reduce(f64::min)?;
    let (loaded_ms, per_second) = (run.phases_ms.first_byte.mean?, run.requests.ok as f64 / run.seconds);
    (loaded_ms >= 1.3 * unloaded_ms + 0.5).then_some(StandingQueue { unloaded_ms, loaded_ms, per_second })
}

/// The shortest time to first byte of the run, warm-up included.
pub fn unloaded_ms(run: &Measurement) -> Option<f64> {
    if steps::are_mixed(run) {
        return steps::unloaded_ms(run);
    }
    let warmup = run.warmup.as_ref().and_then(|warmup| warmup.latency_ms.min);
    run.phases_ms.first_byte.min.map(|min| min.min(warmup.unwrap_or(min)))
}

/// Whether requests slow each other down. Threads that share a lock are served in no order, so this can be true while
/// some responses stay fast and there is no standing queue.
pub fn is_slowed_by_load(run: &Measurement) -> bool {
    let times = unloaded_ms(run).zip(run.service_ms.mean);
    times.is_some_and(|(unloaded, mean)| mean >= (2.0 * unloaded).max(unloaded + 1.0))
}

/// Slow responses are not enough: a server whose work varies still answers some requests fast, while a queue delays
/// all of them. Times to first byte are compared, since the rest of a response can be late for other reasons.
pub fn standing(run: &Measurement) -> Option<StandingQueue> {
    // Pipelined requests queue behind each other by design, and a single user has nobody to wait for.
    if run.setup.pipeline > 1 || load::users(run) < 2 {
        return None;
    }
    if steps::are_mixed(run) {
        let step = steps::queued(run)?;
        let (unloaded_ms, loaded_ms) = (step.latency_ms.min?, step.latency_ms.p50?);
        return Some(StandingQueue { unloaded_ms, loaded_ms, per_second: step.ok as f64 / run.seconds });
    }
    let first_byte = &run.phases_ms.first_byte;
    let has_constant_users = !load::is_open(run) && !load::is_staged(run);
    let queue = StandingQueue {
        unloaded_ms: unloaded_ms(run)?,
        loaded_ms: if has_constant_users { first_byte.p50? } else { first_byte.p90? },
        per_second: run.requests.ok as f64 / run.seconds,
    };
    if queue.loaded_ms < (1.5 * queue.unloaded_ms).max(queue.unloaded_ms + MIN_WAIT_MS) {
        return None;
    }
    let peak = load::peak_seconds(run);
    let is_standing = if load::is_open(run) {
        (minimum_rose(run, &peak, queue) && is_falling_behind(run)) || waits_grow(run, queue)
    } else if peak.is_empty() {
        only_the_first_were_fast(run, queue)
    } else {
        minimum_rose(run, &peak, queue) && !throughput_fell(run, &peak)
    };
    is_standing.then_some(queue)
}

/// Whether even the fastest responses at the peak of the load were far slower than without load.
fn minimum_rose(run: &Measurement, peak: &[&Second], queue: StandingQueue) -> bool {
    let transfer = run.phases_ms.transfer.p50.unwrap_or(0.0);
    let minimum = mean(peak.iter().filter_map(|second| second.min_ms));
    let median = mean(peak.iter().filter_map(|second| second.p50_ms));
    let (Some(minimum), Some(median)) = (minimum, median) else { return false };
    // The minimum of a few samples is high by chance.
    let needed = match load::ok_per_second(peak).unwrap_or(0.0) {
        30.0.. => 0.25,
        4.0.. => 0.5,
        _ => 0.7,
    };
    minimum - transfer - queue.unloaded_ms >= MIN_WAIT_MS.max(needed * (median - transfer))
}

/// In an open model the median latency grows with the backlog, in whatever order requests are served.
fn waits_grow(run: &Measurement, queue: StandingQueue) -> bool {
    let medians: Vec<f64> = load::whole_seconds(run).iter().filter_map(|second| second.p50_ms).collect();
    let grew = |first: f64, last: f64| last >= 2.0 * first && last >= 5.0 * queue.unloaded_ms + 20.0;
    load::backlog_grows(run) && matches!(medians[..], [first, .., last] if grew(first, last))
}

/// Stands in for `minimum_rose` in a run that is too short to have a second half.
fn only_the_first_were_fast(run: &Measurement, queue: StandingQueue) -> bool {
    let (first_byte, users) = (&run.histograms.first_byte, load::users(run));
    let fast = first_byte.count() - first_byte.count_above(0.6 * queue.loaded_ms);
    queue.loaded_ms >= 2.5 * queue.unloaded_ms && fast < users && first_byte.count() >= 3 * users
}

/// A queue raises the latency and leaves the throughput as it was. If that fell, the work itself became slower.
fn throughput_fell(run: &Measurement, peak: &[&Second]) -> bool {
    let rates = range(load::whole_seconds(run).iter().map(|second| second.ok as f64 / second.seconds));
    rates.zip(load::ok_per_second(peak)).is_some_and(|((_, best), late)| late + 1.0 < 0.65 * best)
}

/// Whether an open model's requests accumulate, or are lost.
fn is_falling_behind(run: &Measurement) -> bool {
    load::backlog_grows(run)
        || load::unsent_share(run) >= 0.01
        || share(run.requests.failed, load::finished(run)) >= 0.01
}

/// How many connections waited for a response far longer than responses took, and the longest wait in milliseconds.
pub fn starved(run: &Measurement) -> Option<(u64, f64)> {
    let histograms = &run.histograms;
    let long = |usual_ms: f64| (4.0 * usual_ms).max(500.0);
    let never_answered = histograms.unanswered.count_above(long(run.phases_ms.first_byte.p90?));
    if share(never_answered, run.connections.opened + run.waiting.connecting) >= 0.15 {
        return Some((never_answered, histograms.unanswered.max_ms()?));
    }
    // Users who alternate between long waits and many fast responses add too few slow samples to show in p99.
    let stuck = histograms.waiting.count_above(long(run.latency_ms.p99?));
    let are_many = !load::is_open(run) && share(stuck, load::users(run)) >= 0.15;
    are_many.then_some((stuck, histograms.waiting.max_ms()?))
}
