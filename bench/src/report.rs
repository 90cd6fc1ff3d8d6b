//! Results as tables, with each plimsoll contender judged against the row's target.

use plimsoll_model::show;

use crate::contender::Tool;
use crate::memory::MemoryResult;
use crate::pacing::PacingResult;
use crate::race::RaceResult;
use crate::rows::{MemoryTarget, NEAR_FLOOR, PaceTarget, Score, SpeedTarget};
use crate::statistics::{Ratio, percentiles};

/// A generator that used less of its core than this spent time waiting, and could have gone faster.
const BUSY: f64 = 0.9;
/// A server that used this much of its core had little or nothing to spare.
const SATURATED: f64 = 0.95;
/// Even gaps prove nothing if the rate is further than this from the one asked for.
const RATE_TOLERANCE: f64 = 0.01;
/// Thinking users who sent this share of their full rate were hardly kept waiting.
const KEPT_UP: f64 = 0.9;

pub fn race(target: &SpeedTarget, score: Score, results: &[RaceResult]) -> String {
    let peers = results.iter().filter(|result| result.contender.tool.is_peer());
    let best = peers.max_by(|a, b| a.score(score).total_cmp(&b.score(score)));
    let floor = results.iter().find(|result| result.contender.tool == Tool::Floor);
    let to_best = format!("÷ {}", best.map_or("best peer", |best| &best.contender.name));
    let unit = if score == Score::PerSecond { "req/s" } else { "req/CPU s" };
    let head = ["", unit, "CPU µs", "sleeps", "MiB", "busy", "server", &to_best, "÷ floor", "target"];

    let mut lines = vec![head.map(String::from)];
    for result in results {
        let [to_best, to_floor] =
            [best, floor].map(|other| Some(Ratio::paired(&result.scores(score), &other?.scores(score))));
        lines.push([
            result.contender.name.clone(),
            show::count(result.score(score).round() as u64),
            format!("{:.2}", result.busy() / result.per_second() * 1e6),
            format!("{:.2}", result.sleeps_per_request),
            format!("{:.1}", result.peak_mebibytes),
            format!("{:.0}%", result.busy() * 100.0),
            format!("{:.0}%", result.server_busy() * 100.0),
            with_interval(to_best),
            with_interval(to_floor),
            race_verdict(target, &result.contender.tool, to_best, to_floor, result.peak_mebibytes),
        ]);
    }
    if score == Score::PerCpuSecond {
        // Waiting for a saturated server costs a generator no CPU, so neither note applies.
        return table(&lines);
    }
    table(&lines)
        + &note(results, |result| result.busy() < BUSY, "held back by the server or by another process")
        + &note(
            results,
            |result| result.server_busy() >= SATURATED,
            "the server was saturated, so the rate is a lower bound",
        )
}

fn note(results: &[RaceResult], applies: fn(&RaceResult) -> bool, text: &str) -> String {
    let names: Vec<&str> =
        results.iter().filter(|result| applies(result)).map(|result| &*result.contender.name).collect();
    if names.is_empty() { String::new() } else { format!("  * {}: {text}\n", names.join(", ")) }
}

fn with_interval(ratio: Option<Ratio>) -> String {
    ratio.map_or("-".into(), |Ratio { value, low, high }| format!("{value:.2} ({low:.2}-{high:.2})"))
}

fn race_verdict(
    target: &SpeedTarget,
    tool: &Tool,
    to_best: Option<Ratio>,
    to_floor: Option<Ratio>,
    mebibytes: f64,
) -> String {
    let times = match tool {
        _ if tool.polls() => target.polling_times_best_peer,
        Tool::Plimsoll { .. } => Some(target.times_best_peer),
        _ => None,
    };
    let (Some(times), Some(to_best)) = (times, to_best) else { return String::new() };
    let fast_by = |bound: fn(Ratio) -> f64| {
        bound(to_best) >= times || to_floor.is_some_and(|ratio| bound(ratio) >= NEAR_FLOOR)
    };
    let mut verdict = format!("{times}×: {}", outcome(fast_by(|ratio| ratio.value)));
    if to_best.value < times && fast_by(|ratio| ratio.value) {
        verdict += &format!(" as {:.0}% of the floor", NEAR_FLOOR * 100.0);
    }
    if fast_by(|ratio| ratio.low) != fast_by(|ratio| ratio.high) {
        verdict += ", within noise";
    }
    if let Some(most) = target.max_mebibytes {
        verdict += &format!("; {most} MiB: {}", outcome(mebibytes <= most));
    }
    verdict
}

pub fn pacing(target: &PaceTarget, results: &[PacingResult]) -> String {
    let even = 1e6 / f64::from(target.per_second);
    let off_even =
        |gaps: &[f64]| percentiles(gaps.iter().map(|gap| (gap - even).abs()).collect(), [50.0, 99.0]);
    let head = ["", "req/s", "median µs off", "p99 µs off", "p99 by run", "target"];
    let mut lines = vec![head.map(String::from)];
    for paced in results {
        let gaps = paced.gaps.concat();
        let per_second = gaps.len() as f64 / gaps.iter().sum::<f64>() * 1e6;
        let [median, p99] = off_even(&gaps);
        let [least, most] =
            percentiles(paced.gaps.iter().map(|run| off_even(run)[1]).collect(), [0.0, 100.0]);
        let judged = matches!(paced.contender.tool, Tool::Plimsoll { .. });
        lines.push([
            paced.contender.name.clone(),
            show::count(per_second.round() as u64),
            format!("{median:.1}"),
            format!("{p99:.0}"),
            format!("{least:.0}-{most:.0}"),
            if judged { pacing_verdict(target, per_second, median, p99) } else { String::new() },
        ]);
    }
    table(&lines)
}

fn pacing_verdict(target: &PaceTarget, per_second: f64, median: f64, p99: f64) -> String {
    let on_rate = (per_second / f64::from(target.per_second) - 1.0).abs() <= RATE_TOLERANCE;
    let reached = on_rate && median <= target.median_micros && p99 <= target.p99_micros;
    format!("{} and {} µs: {}", target.median_micros, target.p99_micros, outcome(reached))
}

pub fn memory(target: &MemoryTarget, results: &[MemoryResult]) -> String {
    let mut lines = vec![["", "MiB", "req/s", "connections/s", "busy", "target"].map(String::from)];
    let mut notes = String::new();
    for result in results {
        let (name, most) = (&result.contender.name, target.max_mebibytes);
        lines.push([
            name.clone(),
            format!("{:.1}", result.peak_mebibytes),
            show::count(result.per_second.round() as u64),
            show::count(result.connections_per_second.round() as u64),
            format!("{:.0}%", result.busy * 100.0),
            format!("{most} MiB: {}", outcome(result.peak_mebibytes <= most)),
        ]);
        if result.per_second < KEPT_UP * target.full_rate {
            let full = show::count(target.full_rate as u64);
            notes += &format!("  * {name}: the users were kept waiting; they would send {full} req/s\n");
        }
    }
    table(&lines) + &notes
}

fn outcome(reached: bool) -> &'static str {
    if reached { "reached" } else { "MISSED" }
}

/// Names and verdicts, the first and last columns, are aligned left, and numbers right.
fn table<const N: usize>(lines: &[[String; N]]) -> String {
    let mut text = String::new();
    for line in lines {
        for (column, cell) in line.iter().enumerate() {
            let width = lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0);
            let is_number = column > 0 && column + 1 < N;
            text += &if is_number { format!("  {cell:>width$}") } else { format!("  {cell:width$}") };
        }
        text = format!("{}\n", text.trim_end());
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    const TARGET: SpeedTarget =
        SpeedTarget { times_best_peer: 1.2, polling_times_best_peer: Some(1.05), max_mebibytes: None };

    fn judged(target: &SpeedTarget, io: &str, to_best: f64, to_floor: f64) -> String {
        let around = |value| Some(Ratio { value, low: value - 0.02, high: value + 0.02 });
        let tool = Tool::Plimsoll { flags: vec!["--io".into(), io.into()] };
        race_verdict(target, &tool, around(to_best), around(to_floor), 30.0)
    }

    #[test]
    fn speed_is_reached_by_the_ratio_or_by_nearness_to_the_floor() {
        assert_eq!(judged(&TARGET, "uring", 1.3, 0.8), "1.2×: reached");
        assert_eq!(judged(&TARGET, "uring", 1.1, 0.96), "1.2×: reached as 92% of the floor");
        assert_eq!(judged(&TARGET, "uring", 1.1, 0.8), "1.2×: MISSED");
        assert_eq!(judged(&TARGET, "poll", 1.1, 0.8), "1.05×: reached");
    }

    #[test]
    fn a_close_call_says_so() {
        assert_eq!(judged(&TARGET, "uring", 1.21, 0.8), "1.2×: reached, within noise");
        assert_eq!(judged(&TARGET, "uring", 1.19, 0.8), "1.2×: MISSED, within noise");
    }

    #[test]
    fn memory_has_its_own_verdict() {
        let target = SpeedTarget { max_mebibytes: Some(24.0), ..TARGET };
        assert_eq!(judged(&target, "uring", 1.3, 0.8), "1.2×: reached; 24 MiB: MISSED");
    }

    #[test]
    fn pacing_needs_the_rate_the_median_and_the_tail() {
        let target = PaceTarget { per_second: 10_000, median_micros: 5.0, p99_micros: 150.0 };
        let reached = [(1e4, 1.0, 50.0), (9_700.0, 3.0, 50.0), (1e4, 6.0, 50.0), (1e4, 1.0, 151.0)]
            .map(|(rate, median, p99)| pacing_verdict(&target, rate, median, p99).ends_with("reached"));
        assert_eq!(reached, [true, false, false, false]);
    }
}
