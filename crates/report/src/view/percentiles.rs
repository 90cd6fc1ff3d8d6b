//! Latency by percentile, on an axis that gives each further nine the same room.

use plimsoll_model::Histogram;
use plimsoll_model::requirement::{ALL_STEPS, Condition, Metric, Requirement};
use plimsoll_model::result::{Distribution, Histograms, Judgement, Measurement};
use plimsoll_model::show;

use super::{Block, Column};
use crate::chart::{Axis, Chart, Ink, Mark, Panel, Plot, Series, Shape, Spacing, Stop, Unit};
use crate::words::marked;
use crate::words::run::{part_latency, waited_to_be_sent};

/// The shares of requests that are slower than each point, within one decade.
const TAILS: [f64; 11] = [1.0, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.25, 0.2, 0.15];
const MOST_NINES: i32 = 6;
/// Beside the latency of whole steps.
const SINGLE: &str = "Single requests";

pub(super) struct Curve {
    pub name: String,
    pub ink: Ink,
    pub shape: Shape,
    pub times: Histogram,
    /// Whether some of the times are waits that had not ended.
    pub has_waits: bool,
}

/// The times that a requirement on latency is held against.
pub(super) fn judged_times(run: &Measurement) -> Histograms {
    run.whole_steps().map_or_else(|| run.histograms.clone(), |steps| steps.histograms())
}

/// The latency with each wait taken as one, where that changes it.
pub(super) fn with_waits(histograms: &Histograms) -> Option<Histogram> {
    (!histograms.raised_by_waits().is_empty()).then(|| {
        let mut all = histograms.latency.clone();
        all.merge(&histograms.waiting);
        all
    })
}

pub(super) fn of_run(title: &str, run: &Measurement, judgements: &[Judgement]) -> Option<Block> {
    let (histograms, judged) = (&run.histograms, judged_times(run));
    let curve =
        |name: &str, ink, shape, times| Curve { name: name.to_owned(), ink, shape, times, has_waits: false };
    let curves = [
        Some(curve("Latency", Ink::Tail(0), Shape::Area, judged.latency.clone())),
        with_waits(&judged).map(|all| Curve {
            has_waits: true,
            ..curve("At least, with those still waiting", Ink::Tail(1), Shape::Dashed, all)
        }),
        (judged.latency != histograms.latency)
            .then(|| curve(SINGLE, Ink::Tail(2), Shape::Line, histograms.latency.clone())),
        waited_to_be_sent(run)
            .then(|| curve("Once sent", Ink::Reference, Shape::Dashed, histograms.service.clone())),
        Some(curve("Failures", Ink::Failure, Shape::Line, histograms.failure.clone())),
    ];
    chart(title, "", &Vec::from_iter(curves.into_iter().flatten()), limits(judgements))
}

/// The requirements on latency, as lines.
pub(super) fn limits(judgements: &[Judgement]) -> Vec<Mark> {
    let limit = |judgement: &Judgement| match judgement
        .requirement
        .parse::<Requirement>()
        .ok()
        .filter(|required| required.part.as_ref().is_none_or(|name| name == ALL_STEPS))?
        .condition
    {
        Condition::Bound { metric: Metric::Latency(_), limit, .. } => {
            let is_bad = !judgement.passed || (judgement.warning && judgement.value.is_some());
            Some(Mark { at: limit, label: judgement.requirement.clone(), is_bad })
        }
        _ => None,
    };
    judgements.iter().filter_map(limit).take(3).collect()
}

pub(super) fn chart(title: &str, note: &str, curves: &[Curve], limits: Vec<Mark>) -> Option<Block> {
    let most = curves.iter().map(|curve| curve.times.count()).max().filter(|count| *count >= 10)? as f64;
    let all_tails = (0..MOST_NINES).flat_map(|nines| TAILS.map(|tail| tail / 10f64.powi(nines)));
    // A percentile with less than one request beyond it would only repeat the maximum.
    let is_seen = |tail: f64, count: f64| tail * count > 0.999;
    let tails: Vec<f64> = all_tails.filter(|tail| is_seen(*tail, most)).collect();
    let stop = |tail: f64| Stop { at: -tail.log10(), label: name(tail) };
    let series = curves.iter().map(|curve| {
        let value = |tail: &f64| {
            // The waits are lower bounds, and the short ones would make the quickest requests seem quicker.
            let is_shown = is_seen(*tail, curve.times.count() as f64) && (!curve.has_waits || *tail <= 0.5);
            curve.times.percentile_ms((1.0 - tail) * 100.0).filter(|_| is_shown)
        };
        Series::new(&curve.name, curve.ink, curve.shape, tails.iter().map(value))
    });
    let marked = [1.0, 0.5].into_iter().chain((1..MOST_NINES).map(|nines| 10f64.powi(-nines)));
    let ticks = marked.filter(|tail| is_seen(*tail, most)).map(stop).collect();
    // A limit far above every time would flatten the curves.
    let slowest = curves.iter().filter_map(|curve| curve.times.max_ms()).fold(0.0, f64::max);
    let limits = limits.into_iter().filter(|limit| limit.at <= 4.0 * slowest).collect();
    let plot = Plot {
        axis: Axis { ticks, ..Axis::new("Percentile", Unit::Count, Spacing::Exact) },
        stops: tails.iter().copied().map(stop).collect(),
        panels: vec![Panel { limits, ..Panel::new("Latency", Unit::Millis, 170.0, series) }],
        marks: Vec::new(),
    };
    Chart::plot(title, note, plot).map(Block::Chart)
}

fn name(tail: f64) -> String {
    match format!("{:.6}", (1.0 - tail) * 100.0).trim_end_matches('0').trim_end_matches('.') {
        "0" => "min".to_owned(),
        percent => format!("p{percent}"),
    }
}

/// One figure of the latency, or its lower bound where requests that were still waiting raise it.
pub(super) fn figure(run: &Measurement, name: &str) -> Option<String> {
    match run.latency_at_least_ms.get(name) {
        Some(bound) => Some(marked(show::millis(*bound), true)),
        None => named(&run.latency_ms, name),
    }
}

fn named(times: &Distribution, name: &str) -> Option<String> {
    times.named().into_iter().find(|(known, _)| *known == name)?.1.map(show::millis)
}

/// The latency, and each part of it.
pub(super) fn table(run: &Measurement) -> Option<Block> {
    const WHOLE: &str = "Latency";
    let (phases, steps) = (&run.phases_ms, run.whole_steps());
    let rows = [
        (WHOLE, steps.as_ref().map(|steps| steps.latency_ms)),
        (if steps.is_some() { SINGLE } else { WHOLE }, Some(run.latency_ms)),
        ("Once sent", Some(run.service_ms).filter(|_| waited_to_be_sent(run))),
        ("Failures", Some(run.failure_ms)),
        ("Connect", Some(phases.connect)),
        ("TLS handshake", Some(phases.tls)),
        ("First byte", Some(phases.first_byte)),
        ("Transfer", Some(phases.transfer)),
    ];
    let rows: Vec<(&str, Distribution)> = rows
        .into_iter()
        .filter_map(|(name, times)| Some((name, times.filter(|times| times.count > 0)?)))
        .collect();
    let first = [
        Column::words("", &rows, |(name, _)| Some((*name).to_owned())),
        Column::figures("Samples", &rows, |(_, times)| Some(show::count(times.count))),
    ];
    let figures = ["mean", "p50", "p90", "p95", "p99", "p99.9", "max"].map(|name| {
        Column::figures(name, &rows, |(row, times)| match (*row, &steps) {
            (WHOLE, Some(steps)) => part_latency(steps, name),
            (WHOLE | SINGLE, _) => figure(run, name),
            _ => named(times, name),
        })
    });
    Block::table(first.into_iter().chain(figures))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_have_their_usual_names() {
        assert_eq!([1.0, 0.5, 0.1, 0.015, 0.001].map(name), ["min", "p50", "p90", "p98.5", "p99.9"]);
    }
}
