//! An overload and the recovery from it, second by second.

use plimsoll_model::result::{Overload, OverloadSecond};

use crate::chart::{Axis, Chart, Colour, Marker, Panel, Plot, Series, Shape, Spacing, Tick, Unit};
use crate::document::Block;

pub fn chart(overload: &Overload) -> Option<Block> {
    let seconds = &overload.series;
    // Nothing is measured between two runs, so the lines break there.
    let mut samples: Vec<(f64, Option<&OverloadSecond>)> = Vec::new();
    for second in seconds {
        if let Some((before, _)) = samples.last().filter(|(before, _)| second.at - before > 1.5) {
            samples.push((before + 1.0, None));
        }
        samples.push((second.at, Some(second)));
    }
    let series = |name, colour, shape, value: &dyn Fn(&OverloadSecond) -> Option<f64>| {
        Series::new(name, colour, shape, samples.iter().map(|(_, second)| value((*second)?)))
    };
    let any_failed = seconds.iter().any(|second| second.failed_per_second > 0.0);
    let rates = [
        series("Successful", Colour::Main, Shape::Area, &|second| Some(second.ok_per_second)),
        series("Failed", Colour::Failure, Shape::Line, &|second| {
            any_failed.then_some(second.failed_per_second)
        }),
    ];
    let latency = series("Median latency", Colour::Percentile(0), Shape::Line, &|second| second.p50_ms);
    let marker = |at, label| Marker { at, label, is_bad: false };
    let recovered =
        overload.recovery_seconds.filter(|at| *at > 0.0).map(|at| marker(at, "recovered".to_owned()));
    let point = |(at, _): &(f64, _)| Tick { at: at + 0.5, label: Unit::Elapsed.value(at.round()) };
    let includes = vec![seconds.first()?.at, seconds.last()?.at + 1.0];
    let plot = Plot {
        axis: Axis {
            includes,
            ..Axis::new("Time from the end of the overload", Unit::Elapsed, Spacing::Exact)
        },
        points: samples.iter().map(point).collect(),
        panels: vec![
            Panel::new("Throughput (req/s)", Unit::PerSecond, 110.0, rates),
            Panel::new("Median latency", Unit::Millis, 90.0, [latency]),
        ],
        markers: [marker(0.0, format!("back to {}", overload.back_to))]
            .into_iter()
            .chain(recovered)
            .collect(),
    };
    Chart::plot("During and after the overload", "", plot).map(Block::Chart)
}
