//! A server that stalls at times, under a closed load that hides it: coordinated omission.
//!
//! A silence, in which no response arrives, is not always a stall. All users also wait together for a server that is
//! always slow, or when each of them has met one of a few slow requests.

use plimsoll_model::Histogram;
use plimsoll_model::result::{FindingId, Measurement, Silence, Silences};
use plimsoll_model::show;

use crate::alarm::Alarm;
use crate::signals::load;
use crate::signals::numbers::{range, share};
use crate::signals::observation::Observation;

/// Stalls that take a smaller share of the run would not reach p99 under any load.
const MIN_STALLED_SHARE: f64 = 0.01;
/// Any shared machine has pauses that add up to less.
const MIN_STALLED_MS: f64 = 300.0;
/// Stalls that show in this share of the samples are not hidden.
const MAX_SAMPLED_SHARE: f64 = 0.4;

pub fn server_stalls(run: &Measurement, observed: &Observation) -> Option<Alarm> {
    if load::is_open(run) {
        return None;
    }
    let Silences { lengths, longest } = &run.silences;
    let longest_ms = longest.first()?.ms;
    let shortest_ms = (4.0 * usual_ms(run)?).max(longest_ms / 4.0);
    let examples: Vec<&Silence> = longest.iter().filter(|silence| silence.ms >= shortest_ms).collect();
    let fast_ms = p90_below(&run.histograms.latency, examples.last()?.ms / 2.0)?;
    let silent_ms: f64 = examples.iter().map(|silence| silence.ms).sum();
    let stalls = examples.iter().filter(|silence| is_stall(run, silence, fast_ms));
    if stalls.map(|stall| stall.ms).sum::<f64>() < silent_ms / 2.0 {
        return None;
    }

    let long =
        || lengths.buckets().map(|(us, count)| (us as f64 / 1e3, count)).filter(|(ms, _)| *ms >= shortest_ms);
    let count: u64 = long().map(|(_, count)| count).sum();
    let total_ms: f64 = long().map(|(ms, count)| ms * count as f64).sum();
    let stalled_share = (total_ms / 1e3 / run.seconds).min(1.0);
    let sampled_share = share(run.histograms.latency.count_above(shortest_ms), run.latency_ms.count);
    (total_ms >= MIN_STALLED_MS && stalled_share >= MIN_STALLED_SHARE && sampled_share < MAX_SAMPLED_SHARE).then(|| {
        let length = show::millis(total_ms / count as f64);
        let when = match &examples[..] {
            [only] => format!("once for {length}, {} into the run", show::seconds(only.at)),
            _ => format!(
                "{} for about {length}, once every {}",
                show::counted(count, "time"),
                show::seconds(period(&examples, count).unwrap_or(run.seconds / count as f64)),
            ),
        };
        let evidence = format!(
            "The server stopped responding {when}: {} of the time. A user who waits sends no more requests, so \
             only {} of the samples show this, and the percentiles hide it (coordinated omission).",
            show::percent(stalled_share),
            show::percent(sampled_share),
        );
        let advice = format!(
            "Run it with -r {} instead of -c, so that requests also arrive during a stall. Then find what pauses \
             the server: garbage collection, a lock, a checkpoint or a CPU quota.",
            suggested_rate(run),
        );
        Alarm::doubt(FindingId::ServerStalls, evidence, advice).about(observed.server_name())
    })
}

/// The latency of the slowest step outside a stall.
fn usual_ms(run: &Measurement) -> Option<f64> {
    let steps = run.fetches().filter(|step| step.latency_ms.count > 1).map(|step| &step.latency);
    steps.chain([&run.histograms.latency]).filter_map(|times| times.percentile_ms(25.0)).reduce(f64::max)
}

/// The p90 of the requests that took less than `limit_ms`.
fn p90_below(latency: &Histogram, limit_ms: f64) -> Option<f64> {
    latency.percentile_ms(90.0 * (1.0 - share(latency.count_above(limit_ms), latency.count())))
}

/// A stall blocks all users at once. Slow requests block them one by one, while the others are still served.
fn is_stall(run: &Measurement, silence: &Silence, fast_ms: f64) -> bool {
    let latency = &run.histograms.latency;
    let slow_share = share(latency.count_above(silence.ms / 2.0).max(1), latency.count());
    let users = match load::is_staged(run) {
        true => load::level_at(run, silence.at) * f64::from(run.setup.streams.unwrap_or(1)),
        false => load::users(run) as f64,
    };
    if users < 1.5 {
        // With one user the two look the same. That matters only if p99 does not show them.
        return slow_share < 0.01;
    }
    // While most users are in think time and go on sending, the load is in effect open.
    let blocked = (silence.in_flight / u64::from(run.setup.pipeline.max(1))) as f64;
    // How long a user takes to meet a slow request, if they are spread at random.
    let until_slow_ms = fast_ms / slow_share;
    let at_once_ms = 1.5 * fast_ms + (0.05 * until_slow_ms).min(5.0 + 0.05 * silence.ms);
    blocked >= (users / 3.0).max(2.0) && silence.waited_before_ms <= at_once_ms
}

/// The mean time from one stall to the next, if all `count` of them are among the `examples`.
fn period(examples: &[&Silence], count: u64) -> Option<f64> {
    let (first, last) = range(examples.iter().map(|silence| silence.at))?;
    (examples.len() as u64 == count).then(|| (last - first) / (count - 1) as f64)
}

/// About half of the throughput, so that the server can catch up between stalls.
fn suggested_rate(run: &Measurement) -> f64 {
    let half = (run.throughput().unwrap_or(0.0) / 2.0).max(1.0);
    let unit = 10f64.powf(half.log10().floor());
    (half / unit).round() * unit
}
