//! A server that stands still at times, under a load that hides it: coordinated omission.
//!
//! Silence alone is no stall. Users also all wait together for a server that is always slow, or when each in turn has
//! met one of a few slow requests.

use plimsoll_model::Histogram;
use plimsoll_model::result::{FindingId, Measurement, Silence, Silences};
use plimsoll_model::show;

use crate::diagnosis::Alarm;
use crate::diagnosis::signs::{self, load, share};
use crate::trial::flow;

/// Stalls that take a smaller share of the run would not reach p99 under any load.
const LEAST_SHARE: f64 = 0.01;
/// Less in all is a hiccup of the kind that any shared machine has.
const LEAST_MS: f64 = 300.0;
/// What shows in this share of the samples is not hidden.
const MOST_FELT: f64 = 0.4;

pub fn server_stalls(run: &Measurement) -> Option<Alarm> {
    if load::is_open(run) {
        return None;
    }
    let Silences { lengths, longest } = &run.silences;
    let longest_ms = longest.first()?.ms;
    let shortest_ms = (4.0 * usual_ms(run)?).max(longest_ms / 4.0);
    let sampled: Vec<&Silence> = longest.iter().filter(|silence| silence.ms >= shortest_ms).collect();
    let quick_ms = quick_ms(&run.histograms.latency, sampled.last()?.ms / 2.0)?;
    let time =
        |silences: &mut dyn Iterator<Item = &&Silence>| silences.map(|silence| silence.ms).sum::<f64>();
    let stalled_ms = time(&mut sampled.iter().filter(|silence| is_stall(run, silence, quick_ms)));
    if stalled_ms < time(&mut sampled.iter()) / 2.0 {
        return None;
    }

    let long =
        || lengths.buckets().map(|(us, count)| (us as f64 / 1e3, count)).filter(|(ms, _)| *ms >= shortest_ms);
    let count: u64 = long().map(|(_, count)| count).sum();
    let total_ms: f64 = long().map(|(ms, count)| ms * count as f64).sum();
    let stalled_share = (total_ms / 1e3 / run.seconds).min(1.0);
    let felt = share(run.histograms.latency.count_above(shortest_ms), run.latency_ms.count);
    (total_ms >= LEAST_MS && stalled_share >= LEAST_SHARE && felt < MOST_FELT).then(|| {
        let (length, of_run) = (show::millis(total_ms / count as f64), show::percent(stalled_share));
        let when = match &sampled[..] {
            [only] => format!("once, for {length}, at {} into the run", show::seconds(only.at)),
            _ => format!(
                "{} for about {length}, once in {}",
                show::counted(count, "time"),
                show::seconds(period(&sampled, count).unwrap_or(run.seconds / count as f64)),
            ),
        };
        let evidence = format!(
            "The server answered nothing {when}: {of_run} of the time. Users who wait send nothing more, so only {} of the samples show it, and closed load hides it from the percentiles (coordinated omission).",
            show::percent(felt),
        );
        let advice = format!(
            "Run it with -r {} in place of -c, so that requests also arrive during a stall. Then look for what pauses the server: garbage collection, a lock, a checkpoint, a CPU quota.",
            open_rate(run),
        );
        Alarm::doubt(FindingId::ServerStalls, evidence, advice).about(signs::server_name(run))
    })
}

/// The time that the slowest step takes when nothing holds it up.
fn usual_ms(run: &Measurement) -> Option<f64> {
    let steps = run.fetches().filter(|step| step.latency_ms.count > 1).map(|step| &step.latency);
    steps.chain([&run.histograms.latency]).filter_map(|times| times.percentile_ms(25.0)).reduce(f64::max)
}

/// The p90 of the requests that took less than `limit_ms`.
fn quick_ms(latency: &Histogram, limit_ms: f64) -> Option<f64> {
    latency.percentile_ms(90.0 * (1.0 - share(latency.count_above(limit_ms), latency.count())))
}

/// A stall stops everyone at once. Slow requests catch users one by one, while the others are still served.
fn is_stall(run: &Measurement, silence: &Silence, quick_ms: f64) -> bool {
    let latency = &run.histograms.latency;
    let slow_share = share(latency.count_above(silence.ms / 2.0).max(1), latency.count());
    let users = match load::is_staged(run) {
        true => load::level_at(run, silence.at) * f64::from(run.setup.streams.unwrap_or(1)),
        false => load::users(run) as f64,
    };
    if users < 1.5 {
        // One user cannot tell the two apart. It matters only if p99 does not show them.
        return slow_share < 0.01;
    }
    // While most users think and go on sending, the load is as good as open.
    let held = (silence.in_flight / u64::from(run.setup.pipeline.max(1))) as f64;
    // The time in which a user meets a slow request, were they spread at random.
    let catching_ms = quick_ms / slow_share;
    let at_once_ms = 1.5 * quick_ms + (0.05 * catching_ms).min(5.0 + 0.05 * silence.ms);
    held >= (users / 3.0).max(2.0) && silence.waited_before_ms <= at_once_ms
}

/// The mean time from one stall to the next, if all `count` of them are among the `sampled`.
fn period(sampled: &[&Silence], count: u64) -> Option<f64> {
    let (first, last) = signs::range(sampled.iter().map(|silence| silence.at))?;
    (sampled.len() as u64 == count).then(|| (last - first) / (count - 1) as f64)
}

/// About half of the rate that the users got, so that the server can catch up between stalls.
fn open_rate(run: &Measurement) -> f64 {
    let half = (flow::throughput(run).unwrap_or(0.0) / 2.0).max(1.0);
    let unit = 10f64.powf(half.log10().floor());
    (half / unit).round() * unit
}
