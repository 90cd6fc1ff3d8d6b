//! The charts of a capacity search.

use plimsoll_model::result::{CapacityResult, TrialRecord};

use super::load_curve::{self, Point};
use super::percentiles;
use crate::chart::{Axis, Chart, Colour, Marker, Panel, Plot, Series, Shape, Spacing, Tick, Unit};
use crate::document::Block;
use crate::view::format::{load_unit, lower_bound_if};
use crate::view::sections::trials::outcome;

pub fn against_load(result: &CapacityResult) -> Option<Block> {
    // Of the trials at one rate, the last is the one that decided.
    let mut trials: Vec<&TrialRecord> = result.trials.iter().rev().collect();
    trials.sort_by(|a, b| a.load.amount().total_cmp(&b.load.amount()));
    trials.dedup_by_key(|trial| trial.load);
    let points = trials.iter().map(|trial| Point { load: trial.load, metrics: &trial.figures, range: None });
    load_curve::chart(
        &Vec::from_iter(points),
        load_unit(result.setup.as_ref()),
        false,
        Vec::from_iter(capacity_marker(result)),
        percentiles::limits(&result.requirements),
    )
}

fn capacity_marker(result: &CapacityResult) -> Option<Marker> {
    let at = result.capacity.per_second?;
    let rate = lower_bound_if(Unit::PerSecond.value(at), result.capacity.at_least);
    Some(Marker { at, label: format!("capacity {rate}"), is_bad: false })
}

pub fn by_trial(result: &CapacityResult) -> Option<Block> {
    let trials = &result.trials;
    trials.get(1)?;
    let series = |name, colour, shape, passed: &[bool]| {
        let rate =
            |trial: &TrialRecord| passed.contains(&trial.breaches.is_empty()).then(|| trial.load.amount());
        Series::new(name, colour, shape, trials.iter().map(rate))
    };
    let series = [
        series("Passed", Colour::Main, Shape::Dots, &[true]),
        series("Failed", Colour::Failure, Shape::Crosses, &[false]),
        series("", Colour::Reference, Shape::Connector, &[true, false]),
    ];
    let numbered = || (1u32..).zip(trials);
    let points = numbered().map(|(number, trial)| Tick {
        at: number.into(),
        label: format!("Trial {number} ({}): {}", trial.purpose, outcome(trial)),
    });
    let axis = Axis {
        includes: vec![0.5, trials.len() as f64 + 0.5],
        ticks: numbered().map(|(number, _)| Tick { at: number.into(), label: number.to_string() }).collect(),
        ..Axis::new("Trial", Unit::Count, Spacing::Exact)
    };
    let title = load_curve::load_title(load_unit(result.setup.as_ref()));
    let limits = Vec::from_iter(capacity_marker(result));
    let panel = Panel { limits, ..Panel::new(&title, Unit::PerSecond, 160.0, series) };
    let note =
        "The rate climbs until a trial fails, narrows in on the limit, and is confirmed by a longer run.";
    let plot = Plot { axis, points: points.collect(), panels: vec![panel], markers: Vec::new() };
    Chart::plot("Trial by trial", note, plot).map(Block::Chart)
}
