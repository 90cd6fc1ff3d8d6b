//! The load: who sent it, in what shape, and when it was highest.

use std::ops::Range;

use plimsoll_model::result::{Measurement, Model, Second};

use super::{mean, share, total_ms};

/// Whether another tool sent the load, so that only the stack and the logs are known.
pub fn is_foreign(run: &Measurement) -> bool {
    run.generator.io.is_empty() && run.stack.is_some()
}

pub fn generator_name(run: &Measurement) -> &'static str {
    if is_foreign(run) { "the load generator" } else { "plimsoll" }
}

pub fn is_open(run: &Measurement) -> bool {
    run.setup.load.model == Model::Open
}

pub fn is_staged(run: &Measurement) -> bool {
    !run.setup.load.stages.is_empty()
}

/// How many requests a closed model keeps under way.
pub fn users(run: &Measurement) -> u64 {
    u64::from(run.setup.load.connections) * u64::from(run.setup.streams.unwrap_or(1))
}

/// Requests that ended, well or badly.
pub fn ended(run: &Measurement) -> u64 {
    run.requests.ok + run.requests.failed
}

/// The share of an open model's requests that were due and never begun.
pub fn unsent_share(run: &Measurement) -> f64 {
    share(run.requests.unsent, run.requests.unsent + run.requests.sent)
}

/// The time that requests spent under way, added up.
pub fn request_ms(run: &Measurement) -> f64 {
    let histograms = &run.histograms;
    total_ms(&histograms.service) + total_ms(&histograms.failure) + total_ms(&histograms.waiting)
}

/// Whether the users spent less than half of their time waiting for responses.
pub fn mostly_think(run: &Measurement) -> bool {
    request_ms(run) / 1e3 / run.seconds < 0.5 * users(run) as f64
}

/// New connections for each request, leaving aside each user's first.
pub fn reconnects_per_request(run: &Measurement) -> f64 {
    if is_foreign(run) {
        return super::front(run).and_then(|tier| tier.accepted.as_ref()?.per_request).unwrap_or(0.0);
    }
    let most_open = run.series.iter().map(|second| second.connections).max().unwrap_or(0);
    share(run.connections.opened.saturating_sub(most_open), ended(run))
}

/// The seconds of the run, without a last one that is too short to give a rate.
pub fn whole_seconds(run: &Measurement) -> Vec<&Second> {
    run.series.iter().filter(|second| second.seconds >= 0.75).collect()
}

/// The seconds in which the load bore hardest: the top of a ramp, or else the second half of the run.
pub fn top_seconds(run: &Measurement) -> Vec<&Second> {
    let mut seconds = whole_seconds(run);
    if !is_staged(run) {
        return seconds.split_off(seconds.len().div_ceil(2));
    }
    let level = |second: &Second| level_at(run, second.at + second.seconds / 2.0);
    let peak = seconds.iter().map(|second| level(second)).fold(0.0, f64::max);
    seconds.retain(|second| level(second) >= 0.8 * peak);
    seconds
}

/// The level of a staged load, at a moment of the measured time.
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

/// When another tool's load ran, if the stack rested before or after it: a tool may take seconds to start.
fn foreign_load_time(run: &Measurement) -> Option<Range<f64>> {
    let (host, _) = run.stack.as_ref().filter(|_| is_foreign(run))?.front()?;
    let used = |index: usize| host.tiers.iter().filter_map(|tier| tier.series.get(index)?.cpu).sum::<f64>();
    let peak = (0..host.series.len()).map(used).fold(0.0, f64::max);
    // The moments in which the load began and ended are mostly partial, and fall short of the first bound.
    let within = |share: f64| {
        let mut busy = (0..host.series.len()).filter(|index| used(*index) >= share * peak);
        let first = busy.next()?;
        Some(first..=busy.next_back().unwrap_or(first))
    };
    let (full, any) = (within(0.8)?, within(0.2)?);
    let first = (*full.start()).min(any.start() + 1);
    let last = (*full.end()).max(any.end().saturating_sub(1));
    Some(host.series[first].at..host.series[last].at + host.series[last].seconds)
}

/// The share of the run in which load was sent.
pub fn share_under_load(run: &Measurement) -> f64 {
    foreign_load_time(run).map_or(1.0, |time| ((time.end - time.start) / run.seconds).min(1.0))
}

/// How many times its mean a figure was at the top of the load, from its readings and their times. A mean over
/// a whole ramp, or over a tool's start-up too, would hide what was full at the top. Under a steady load this is 1.
pub fn lift(run: &Measurement, readings: impl Iterator<Item = (f64, Option<f64>)>) -> f64 {
    let top: Vec<Range<f64>> = match is_staged(run) {
        true => top_seconds(run).iter().map(|second| second.at..second.at + second.seconds).collect(),
        false => Vec::from_iter(foreign_load_time(run)),
    };
    let readings: Vec<_> = readings.filter_map(|(at, value)| Some((at, value?))).collect();
    let is_top = |at: &f64| top.iter().any(|time| time.contains(at));
    let at_top = mean(readings.iter().filter(|(at, _)| is_top(at)).map(|(_, value)| *value));
    let overall = mean(readings.iter().map(|(_, value)| *value)).filter(|overall| *overall > 0.0);
    at_top.zip(overall).map_or(1.0, |(at_top, overall)| at_top / overall)
}

/// The mean of a count for each second.
pub fn per_second(seconds: &[&Second], count: impl Fn(&Second) -> u64) -> Option<f64> {
    mean(seconds.iter().map(|second| count(second) as f64 / second.seconds))
}
