//! Latency by percentile, on an axis that gives each additional nine the same width.

use plimsoll_model::Histogram;
use plimsoll_model::requirement::{ALL_STEPS, Condition, Metric, Requirement};
use plimsoll_model::result::{Histograms, Judgement, Measurement};

use crate::chart::{Axis, Chart, Colour, Marker, Panel, Plot, Series, Shape, Spacing, Tick, Unit};
use crate::document::{Block, Section};
use crate::view::sections::latency::{self, SERVICE_TIME, SINGLE_REQUESTS};

/// The shares of requests that are slower than each point, within one decade.
const TAILS: [f64; 11] = [1.0, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.25, 0.2, 0.15];
const MAX_NINES: i32 = 6;

pub struct Curve {
    pub name: String,
    pub colour: Colour,
    pub shape: Shape,
    pub times: Histogram,
    /// Whether some of the times are waits that had not ended.
    pub has_waits: bool,
}

/// The times that a requirement on latency is checked against.
pub fn step_histograms(run: &Measurement) -> Histograms {
    run.whole_steps().map_or_else(|| run.histograms.clone(), |steps| steps.histograms())
}

/// The latency with the wait of each unanswered request as a sample, if that changes it.
pub fn with_waits(histograms: &Histograms) -> Option<Histogram> {
    (!histograms.raised_by_waits().is_empty()).then(|| {
        let mut all = histograms.latency.clone();
        all.merge(&histograms.waiting);
        all
    })
}

pub fn section(title: &str, run: &Measurement, judgements: &[Judgement]) -> Section {
    Section::new(title, [of_run(run, judgements), latency::table(run)]).detail()
}

fn of_run(run: &Measurement, judgements: &[Judgement]) -> Option<Block> {
    let (histograms, steps) = (&run.histograms, step_histograms(run));
    let curve = |name: &str, colour, shape, times| Curve {
        name: name.to_owned(),
        colour,
        shape,
        times,
        has_waits: false,
    };
    let curves = [
        Some(curve("Latency", Colour::Percentile(0), Shape::Area, steps.latency.clone())),
        with_waits(&steps).map(|all| Curve {
            has_waits: true,
            ..curve("At least, with those still waiting", Colour::Percentile(1), Shape::Dashed, all)
        }),
        (steps.latency != histograms.latency)
            .then(|| curve(SINGLE_REQUESTS, Colour::Percentile(2), Shape::Line, histograms.latency.clone())),
        latency::includes_send_delay(run)
            .then(|| curve(SERVICE_TIME, Colour::Reference, Shape::Dashed, histograms.service.clone())),
        Some(curve("Failures", Colour::Failure, Shape::Line, histograms.failure.clone())),
    ];
    chart("", &Vec::from_iter(curves.into_iter().flatten()), limits(judgements))
}

/// The requirements on latency, as lines.
pub fn limits(judgements: &[Judgement]) -> Vec<Marker> {
    let limit = |judgement: &Judgement| match judgement
        .requirement
        .parse::<Requirement>()
        .ok()
        .filter(|required| required.part.as_ref().is_none_or(|name| name == ALL_STEPS))?
        .condition
    {
        Condition::Bound { metric: Metric::Latency(_), limit, .. } => {
            let is_bad = !judgement.passed || (judgement.warning && judgement.value.is_some());
            Some(Marker { at: limit, label: judgement.requirement.clone(), is_bad })
        }
        _ => None,
    };
    judgements.iter().filter_map(limit).take(3).collect()
}

pub fn chart(note: &str, curves: &[Curve], limits: Vec<Marker>) -> Option<Block> {
    let samples = curves.iter().map(|curve| curve.times.count()).max().filter(|count| *count >= 10)? as f64;
    let all_tails = (0..MAX_NINES).flat_map(|nines| TAILS.map(|tail| tail / 10f64.powi(nines)));
    // A percentile with less than one request beyond it would only repeat the maximum.
    let is_seen = |tail: f64, count: f64| tail * count > 0.999;
    let tails: Vec<f64> = all_tails.filter(|tail| is_seen(*tail, samples)).collect();
    let point = |tail: f64| Tick { at: -tail.log10(), label: name(tail) };
    let series = curves.iter().map(|curve| {
        let value = |tail: &f64| {
            // The waits are lower bounds, and the short ones would make the fastest requests seem faster.
            let is_shown = is_seen(*tail, curve.times.count() as f64) && (!curve.has_waits || *tail <= 0.5);
            curve.times.percentile_ms((1.0 - tail) * 100.0).filter(|_| is_shown)
        };
        Series::new(&curve.name, curve.colour, curve.shape, tails.iter().map(value))
    });
    let marked = [1.0, 0.5].into_iter().chain((1..MAX_NINES).map(|nines| 10f64.powi(-nines)));
    let ticks = marked.filter(|tail| is_seen(*tail, samples)).map(point).collect();
    // A limit far above every time would flatten the curves.
    let slowest = curves.iter().filter_map(|curve| curve.times.max_ms()).fold(0.0, f64::max);
    let limits = limits.into_iter().filter(|limit| limit.at <= 4.0 * slowest).collect();
    let plot = Plot {
        axis: Axis { ticks, ..Axis::new("Percentile", Unit::Count, Spacing::Exact) },
        points: tails.iter().copied().map(point).collect(),
        panels: vec![Panel { limits, ..Panel::new("Latency", Unit::Millis, 170.0, series) }],
        markers: Vec::new(),
    };
    Chart::plot("By percentile", note, plot).map(Block::Chart)
}

fn name(tail: f64) -> String {
    match format!("{:.6}", (1.0 - tail) * 100.0).trim_end_matches('0').trim_end_matches('.') {
        "0" => "min".to_owned(),
        percent => format!("p{percent}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_have_their_usual_names() {
        assert_eq!([1.0, 0.5, 0.1, 0.015, 0.001].map(name), ["min", "p50", "p90", "p98.5", "p99.9"]);
    }
}
