//! The load that plimsoll sent: its model, its level over time, and whether it kept to its schedule.

use plimsoll_model::result::{Generator, Measurement, Model, Second};

use super::numbers::{mean, range, share, total_ms};

pub fn is_open(run: &Measurement) -> bool {
    run.setup.load.model == Model::Open
}

pub fn is_staged(run: &Measurement) -> bool {
    !run.setup.load.stages.is_empty()
}

/// How many requests a closed model keeps in flight.
pub fn users(run: &Measurement) -> u64 {
    u64::from(run.setup.load.connections) * u64::from(run.setup.streams.unwrap_or(1))
}

/// Requests that succeeded or failed.
pub fn finished(run: &Measurement) -> u64 {
    run.requests.ok + run.requests.failed
}

/// The share of an open model's scheduled requests that were never sent.
pub fn unsent_share(run: &Measurement) -> f64 {
    share(run.requests.unsent, run.requests.unsent + run.requests.sent)
}

/// The total time that requests were in flight.
pub fn request_ms(run: &Measurement) -> f64 {
    let histograms = &run.histograms;
    total_ms(&histograms.service) + total_ms(&histograms.failure) + total_ms(&histograms.waiting)
}

/// The mean number of requests that had been sent and had no response yet.
pub fn in_flight(run: &Measurement) -> f64 {
    let unsent_ms = total_ms(&run.histograms.waiting)
        * share(run.requests.unsent, run.requests.unsent + run.requests.unfinished);
    (request_ms(run) - unsent_ms) / 1e3 / run.seconds.max(f64::MIN_POSITIVE)
}

/// Whether the users spent less than half of their time waiting for responses.
pub fn is_mostly_think_time(run: &Measurement) -> bool {
    request_ms(run) / 1e3 / run.seconds < 0.5 * users(run) as f64
}

/// New connections per request, not counting each user's first.
pub fn reconnects_per_request(run: &Measurement) -> f64 {
    let max_open = run.series.iter().map(|second| second.connections).max().unwrap_or(0);
    share(run.connections.opened.saturating_sub(max_open), finished(run))
}

/// The seconds of the run, without a last one that is too short to give a rate.
pub fn whole_seconds(run: &Measurement) -> Vec<&Second> {
    run.series.iter().filter(|second| second.seconds >= 0.75).collect()
}

/// The seconds of the highest load: the top of a ramp, or else the second half of the run.
pub fn peak_seconds(run: &Measurement) -> Vec<&Second> {
    let mut seconds = whole_seconds(run);
    if !is_staged(run) {
        return seconds.split_off(seconds.len().div_ceil(2));
    }
    let level = |second: &Second| level_at(run, second.at + second.seconds / 2.0);
    let peak = seconds.iter().map(|second| level(second)).fold(0.0, f64::max);
    seconds.retain(|second| level(second) >= 0.8 * peak);
    seconds
}

/// The level of a staged load, `at` seconds into the measured time.
pub fn level_at(run: &Measurement, at: f64) -> f64 {
    let mut left = at + run.setup.load.warmup_seconds;
    for stage in &run.setup.load.stages {
        if left < stage.seconds {
            return stage.from + (stage.to - stage.from) * left / stage.seconds;
        }
        left -= stage.seconds;
    }
    run.setup.load.stages.last().map_or(0.0, |stage| stage.to)
}

/// The mean rate of successful requests in these seconds.
pub fn ok_per_second(seconds: &[&Second]) -> Option<f64> {
    mean(seconds.iter().map(|second| second.ok as f64 / second.seconds))
}

/// The lowest and the highest rate of `count`, if there are at least two seconds to compare. The first second is left
/// out, because it includes any limiter's burst.
pub fn rate_range(run: &Measurement, count: impl Fn(&Second) -> u64) -> Option<(f64, f64)> {
    let seconds = whole_seconds(run);
    range(seconds.iter().skip(1).map(|second| count(second) as f64 / second.seconds))
        .filter(|_| seconds.len() >= 3)
}

/// Whether the number of requests in flight or overdue grows during the run.
pub fn backlog_grows(run: &Measurement) -> bool {
    let outstanding: Vec<_> =
        run.series.iter().map(|second| (second.in_flight + second.backlog) as f64).collect();
    // A ramp may come down again, so its peak is what counts.
    let (earlier, later) = if is_staged(run) {
        (outstanding.first().copied(), outstanding.iter().copied().reduce(f64::max))
    } else {
        (outstanding.get(outstanding.len().saturating_sub(1) / 2).copied(), outstanding.last().copied())
    };
    let noise = (0.005 * (run.requests.sent + run.requests.unsent) as f64).max(3.0);
    earlier.zip(later).is_some_and(|(earlier, later)| later >= 1.3 * earlier + noise)
}

/// How late a load generator started its requests.
pub struct Lag<'a> {
    /// The worker that was latest, if workers sent the load.
    pub worker: Option<&'a str>,
    pub p50_ms: f64,
    pub p99_ms: f64,
}

/// `None` unless the lag is large enough to show in the latencies.
pub fn lag(run: &Measurement) -> Option<Lag<'_>> {
    let overall = &run.generator.lag_ms;
    let (worker, p50_ms, p99_ms) =
        match run.fleet.worker_with_max(|worker| worker.lag_p99_ms.filter(|_| worker.lags())) {
            Some(worker) => (Some(worker.name.as_str()), worker.lag_p50_ms?, worker.lag_p99_ms?),
            None => (None, overall.p50?, overall.p99?),
        };
    (overall.count >= 20 && Generator::is_late(p50_ms, p99_ms)).then_some(Lag { worker, p50_ms, p99_ms })
}
