//! The key points of a curve, such as its knee and its peak, and the loads that would locate them.

use plimsoll_model::result::{Failures, Growth, Level, Step, Sweep};

use crate::plateau::is_flat;
use crate::statistics::median;

/// The error rate from which a step counts as failing.
pub const MIN_ERROR_RATE: f64 = 0.001;

pub fn throughput(step: &Step) -> f64 {
    step.figures.ok_per_second.unwrap_or(0.0)
}

pub fn error_rate(step: &Step) -> f64 {
    step.figures.failed_share.unwrap_or(0.0)
}

/// The steps are in ascending order of load.
pub fn analyze(steps: Vec<Step>) -> Sweep {
    let (peak, knee, failures) = (peak(&steps), knee(&steps).map(|step| step.load), failures(&steps));
    Sweep {
        knee_connections: knee.and_then(Level::connections),
        failures_begin_connections: failures.and_then(|failures| failures.begin.connections()),
        knee,
        peak: peak.map(|step| step.load),
        peak_per_second: peak.map(throughput),
        latency_degrades: latency_degrades(&steps),
        failures,
        steps,
        ..Sweep::default()
    }
}

pub fn peak(steps: &[Step]) -> Option<&Step> {
    let served = steps.iter().rev().filter(|step| throughput(step) > 0.0);
    served.max_by(|a, b| throughput(a).total_cmp(&throughput(b)))
}

pub fn knee(steps: &[Step]) -> Option<&Step> {
    // The peak is only the luckiest step on the plateau, so the plateau's median is used.
    let max = throughput(peak(steps)?);
    let plateau = median(steps.iter().map(throughput).filter(|rate| *rate >= 0.75 * max))?;
    let knee = steps.iter().find(|step| throughput(step) >= 0.9 * plateau)?;
    let last = steps.last()?;
    // An arrival rate above the throughput shows the plateau without a second step on it.
    let served = |step: &Step| throughput(step) / step.load.amount();
    let falls_short = last.load.connections().is_none() && served(last) < 0.85 * served(&steps[0]).min(1.0);
    let has_flattened = is_flat(last.load.amount() / knee.load.amount(), throughput(last) / throughput(knee));
    (has_flattened || falls_short).then_some(knee)
}

fn latency_degrades(steps: &[Step]) -> Option<Level> {
    let latency = |step: &Step| step.figures.latency_ms.p50;
    let best = steps.iter().filter_map(latency).reduce(f64::min)?;
    let degraded = steps.iter().rev().take_while(|step| latency(step).is_none_or(|ms| ms >= 1.45 * best));
    degraded.last().map(|step| step.load)
}

fn failures(steps: &[Step]) -> Option<Failures> {
    // A step in which no request finished does not interrupt a series of failing steps.
    let steps: Vec<&Step> = steps.iter().filter(|step| step.figures.failed_share.is_some()).collect();
    let first =
        steps.len() - steps.iter().rev().take_while(|step| error_rate(step) >= MIN_ERROR_RATE).count();
    let worst = steps[first..].iter().rev().max_by(|a, b| error_rate(a).total_cmp(&error_rate(b)))?;
    // Rejecting only the excess gives an error rate of 1 − capacity / load, which never rises faster than ln(load).
    let steep = steps[first.saturating_sub(1)..].windows(2).any(|pair| {
        let rise = error_rate(pair[1]) - error_rate(pair[0]);
        rise > 0.05 && rise > 1.1 * (pair[1].load.amount() / pair[0].load.amount()).ln()
    });
    Some(Failures {
        begin: steps[first].load,
        growth: if steep { Some(Growth::Steep) } else { (steps.len() - first > 1).then_some(Growth::Gentle) },
        worst_share: error_rate(worst),
        worst_at: worst.load,
    })
}

/// Whether doubling the load again would show nothing new.
pub fn far_enough(steps: &[Step]) -> bool {
    let Some(last) = steps.last() else { return false };
    if throughput(last) == 0.0 || error_rate(last) >= 0.5 {
        return true;
    }
    // Extra users only wait, and errors often begin far past the knee. An excess rate builds a backlog.
    let far = if last.load.connections().is_some() { 8.0 } else { 2.0 };
    knee(steps).is_some_and(|knee| last.load.amount() >= far * knee.load.amount())
}

/// More loads that locate the knee better than doubling did.
pub fn around_knee(steps: &[Step]) -> Vec<Level> {
    let (Some(knee), Some(first)) = (knee(steps), steps.first()) else { return Vec::new() };
    // Where the straight line through the first step meets the plateau.
    let intersection = first.load.amount() * throughput(knee) / throughput(first);
    let mut added: Vec<Level> = Vec::new();
    for load in [0.75, 1.0, 1.5].map(|share| knee.load.with_amount((share * intersection).round().max(1.0))) {
        let near = |other: Level| (other.amount() / load.amount()).ln().abs() < 0.08;
        let within = load.amount() > first.load.amount() && load.amount() < 2.0 * knee.load.amount();
        if within && !steps.iter().map(|step| step.load).chain(added.iter().copied()).any(near) {
            added.push(load);
        }
    }
    added
}
