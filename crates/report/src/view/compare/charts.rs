//! The charts of a comparison. A variant has the same colour wherever colour tells variants apart.

use plimsoll_model::result::{CompareResult, Comparison, Level, Outcome, Step, TrialMetrics, Variant};
use plimsoll_model::show;

use super::super::percentiles::{self, Curve};
use super::super::{Block, curve, distinct};
use crate::chart::{Bar, Bars, Chart, Ink, Key, Panel, Plot, Series, Shape, Spacing, Unit};
use crate::words;

/// The ratios that count as the same.
const SAME: (f64, f64) = (0.97, 1.03);

pub(super) fn throughput(result: &CompareResult) -> Option<Block> {
    let bar = |variant: &Variant| {
        let against = result.comparisons.iter().find(|each| each.variant == variant.name);
        let is_baseline =
            against.is_none() && result.comparisons.iter().any(|each| each.baseline == variant.name);
        let key =
            Key { name: "Successes".to_owned(), ink: if is_baseline { Ink::Reference } else { Ink::Main } };
        let remark = match against.and_then(|each| Some((each.throughput.outcome, each.throughput.ratio?))) {
            Some((Outcome::Faster | Outcome::Slower, ratio)) => super::by_how_much(ratio),
            Some((Outcome::Same, _)) => "the same".to_owned(),
            Some((Outcome::Unclear, _)) => "within the noise".to_owned(),
            None => if is_baseline { "baseline" } else { "" }.to_owned(),
        };
        Bar {
            name: variant.name.clone(),
            remark,
            parts: Vec::from_iter(variant.per_second.map(|rate| (key, rate))),
            figure: super::rate(variant).map_or("not measured".to_owned(), |rate| rate + "/s"),
            interval: variant.low.zip(variant.high),
            samples: variant
                .runs
                .iter()
                .map(|run| run.per_second)
                .filter(|_| variant.runs.len() > 1)
                .collect(),
        }
    };
    let title = match &distinct(result.variants.iter().map(super::measured_at))[..] {
        [load] => format!("Throughput at {load}"),
        _ => "Throughput".to_owned(),
    };
    let has_interval = result.variants.iter().any(|variant| variant.low.is_some());
    let note =
        if has_interval { "Each dot is one run, and each line the 95% interval of their mean." } else { "" };
    let bars =
        Bars::new("Successes a second", Unit::PerSecond, Spacing::Fitted, result.variants.iter().map(bar));
    Chart::bars(&title, note, bars).map(Block::Chart)
}

pub(super) fn ratios(result: &CompareResult) -> Option<Block> {
    let bar = |comparison: &Comparison| {
        let ratio = &comparison.throughput;
        let ink = if matches!(ratio.outcome, Outcome::Faster | Outcome::Slower) {
            Ink::Main
        } else {
            Ink::Reference
        };
        Some(Bar {
            name: comparison.variant.clone(),
            remark: against(ratio.outcome, &comparison.baseline),
            parts: vec![(Key { name: "Ratio".to_owned(), ink }, ratio.ratio?)],
            figure: Unit::Times.value(ratio.ratio?),
            interval: ratio.low.zip(ratio.high),
            samples: Vec::new(),
        })
    };
    let rows = result.comparisons.iter().filter_map(bar);
    let bars = Bars {
        zone: Some(SAME),
        ..Bars::new("Throughput ÷ the baseline’s", Unit::Times, Spacing::Log, rows)
    };
    let note = "Each line is a 95% interval. One that lies within the shaded 3% counts as the same.";
    Chart::bars("Throughput against the baseline", note, bars).map(Block::Chart)
}

fn against(outcome: Outcome, baseline: &str) -> String {
    match outcome {
        Outcome::Faster | Outcome::Slower => format!("{outcome} than {baseline}"),
        Outcome::Same => format!("the same as {baseline}"),
        Outcome::Unclear => format!("within the noise of {baseline}"),
    }
}

pub(super) fn cost(variants: &[Variant]) -> Option<Block> {
    let names = TrialMetrics::tier_names(variants.iter().map(|variant| &variant.figures));
    let keys: Vec<Key> = names
        .iter()
        .enumerate()
        .map(|(n, name)| Key { name: (*name).to_owned(), ink: Ink::Nth(n) })
        .collect();
    let bar = |variant: &Variant| {
        let ms = |key: &Key| Some(variant.figures.tier(&key.name)?.cpu_us_per_request? / 1e3);
        let parts: Vec<(Key, f64)> = keys.iter().filter_map(|key| Some((key.clone(), ms(key)?))).collect();
        let total = parts.iter().map(|(_, ms)| *ms).reduce(|a, b| a + b);
        let figure = total.map_or("not watched".to_owned(), show::millis);
        Bar { name: variant.name.clone(), parts, figure, ..Bar::default() }
    };
    let bars = Bars::new("CPU time a request", Unit::Millis, Spacing::Even, variants.iter().map(bar));
    Chart::bars("CPU for each request, along the tiers", "", Bars { keys, ..bars }).map(Block::Chart)
}

pub(super) fn percentiles(variants: &[Variant]) -> Option<Block> {
    let curves = variants.iter().enumerate().filter_map(|(index, variant)| {
        let run = &variant.typical.as_ref()?.measurement;
        let histograms = percentiles::judged_times(run);
        let with_waits = percentiles::with_waits(&histograms);
        let has_waits = with_waits.is_some();
        let name = if has_waits { format!("{} (at least)", variant.name) } else { variant.name.clone() };
        let times = with_waits.unwrap_or(histograms.latency);
        Some(Curve { name, ink: Ink::Nth(index), shape: Shape::Line, times, has_waits })
    });
    let note = "From each variant’s run with the middle throughput.";
    percentiles::chart("By percentile", note, &curves.collect::<Vec<_>>(), Vec::new())
}

/// The steps of the variant's sweep with the middle throughput.
fn middle_sweep(variant: &Variant) -> &[Step] {
    let mut runs: Vec<_> =
        variant.runs.iter().filter_map(|run| Some((run.per_second, run.sweep.as_ref()?))).collect();
    runs.sort_by(|a, b| a.0.total_cmp(&b.0));
    runs.get(runs.len() / 2).map_or(&[], |(_, sweep)| &sweep.steps)
}

pub(super) fn sweeps(variants: &[Variant]) -> Option<Block> {
    let mut loads: Vec<Level> = distinct(variants.iter().flat_map(middle_sweep).map(|step| step.load));
    // Users and rates cannot share an axis.
    let is_users = loads.first()?.connections().is_some();
    loads.retain(|load| load.connections().is_some() == is_users);
    loads.sort_by(|a, b| a.amount().total_cmp(&b.amount()));
    let judged = words::judged_names(variants.iter().map(|variant| &variant.figures)).remove(0);
    let latency_title = format!("{judged} latency");
    let panel = |title, unit, height, figure: &dyn Fn(&TrialMetrics) -> Option<f64>| {
        let series = variants.iter().enumerate().map(|(index, variant)| {
            let steps = middle_sweep(variant);
            let values =
                loads.iter().map(|load| figure(&steps.iter().find(|step| step.load == *load)?.figures));
            Series::new(&variant.name, Ink::Nth(index), Shape::Joined, values)
        });
        Panel::new(title, unit, height, series)
    };
    let any_failed = variants.iter().flat_map(middle_sweep).any(|step| step.figures.failed_share > Some(0.0));
    let panels = vec![
        panel("Successes a second", Unit::PerSecond, 140.0, &|figures| figures.ok_per_second),
        panel(&latency_title, Unit::Millis, 120.0, &|figures| {
            Some(words::latency_named(figures, &judged)?.0)
        }),
        panel("Failed", Unit::Share, 80.0, &|figures| figures.failed_share.filter(|_| any_failed)),
    ];
    let (axis, stops) = curve::axis(
        &loads,
        variants
            .iter()
            .find_map(|variant| variant.typical.as_ref())
            .map_or("request", |run| run.measurement.setup.unit()),
        true,
    );
    let note = "From each variant’s sweep with the middle throughput.";
    Chart::plot(curve::TITLE, note, Plot { axis, stops, panels, marks: Vec::new() }).map(Block::Chart)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outcome_reads_as_a_phrase() {
        let phrases =
            [Outcome::Faster, Outcome::Same, Outcome::Unclear].map(|outcome| against(outcome, "php"));
        assert_eq!(phrases, ["faster than php", "the same as php", "within the noise of php"]);
    }
}
