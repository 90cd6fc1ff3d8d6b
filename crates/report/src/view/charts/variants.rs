//! The charts of a comparison. A variant has the same colour wherever colour distinguishes variants.

use plimsoll_model::result::{
    CompareResult, Comparison, Level, Measured, Outcome, Step, TrialMetrics, Variant,
};
use plimsoll_model::show;

use super::load_curve;
use super::percentiles::{self, Curve};
use crate::chart::{Bar, Bars, Chart, Colour, LegendEntry, Panel, Plot, Series, Shape, Spacing, Unit};
use crate::document::Block;
use crate::view::format::{self, distinct, quoted};
use crate::view::sections::trials;

/// The ratios that count as the same.
const SAME: (f64, f64) = (0.97, 1.03);

/// What the variants' rates count.
pub fn load_unit(variants: &[Variant]) -> &'static str {
    format::load_unit(variants.iter().find_map(|variant| Some(&variant.typical.as_ref()?.measurement.setup)))
}

/// It is a lower bound where a search ended before the server's limit.
pub fn rate(variant: &Variant) -> Option<String> {
    Some(format::lower_bound_if(show::number(variant.per_second?), variant.is_lower_bound()))
}

pub fn measured_at(variant: &Variant) -> String {
    match variant.measured {
        Measured::Capacity => "capacity".to_owned(),
        Measured::Sweep => "peak".to_owned(),
        Measured::Load(level) => level.to_string(),
    }
}

/// `12% faster`, `3.4× as fast`.
pub fn speed_change(ratio: f64) -> String {
    match ratio {
        2.0.. => format!("{}× as fast", show::number((ratio * 10.0).round() / 10.0)),
        1.0.. => format!("{} faster", show::percent(ratio - 1.0)),
        _ => format!("{} slower", show::percent(1.0 - ratio)),
    }
}

pub fn throughput(result: &CompareResult) -> Option<Block> {
    let bar = |variant: &Variant| {
        let against = result.comparisons.iter().find(|each| each.variant == variant.name);
        let is_baseline =
            against.is_none() && result.comparisons.iter().any(|each| each.baseline == variant.name);
        let key = LegendEntry {
            name: "Throughput".to_owned(),
            colour: if is_baseline { Colour::Reference } else { Colour::Main },
        };
        let remark = match against.and_then(|each| Some((each.throughput.outcome, each.throughput.ratio?))) {
            Some((Outcome::Faster | Outcome::Slower, ratio)) => speed_change(ratio),
            Some((Outcome::Same, _)) => "the same".to_owned(),
            Some((Outcome::Unclear, _)) => "within the noise".to_owned(),
            None => if is_baseline { "baseline" } else { "" }.to_owned(),
        };
        Bar {
            name: variant.name.clone(),
            remark,
            parts: Vec::from_iter(variant.per_second.map(|rate| (key, rate))),
            label: rate(variant).map_or("not measured".to_owned(), |rate| rate + "/s"),
            interval: variant.low.zip(variant.high),
            samples: variant
                .runs
                .iter()
                .map(|run| run.per_second)
                .filter(|_| variant.runs.len() > 1)
                .collect(),
        }
    };
    let title = match &distinct(result.variants.iter().map(measured_at))[..] {
        [load] => format!("Throughput at {load}"),
        _ => "Throughput".to_owned(),
    };
    let has_interval = result.variants.iter().any(|variant| variant.low.is_some());
    let note = if has_interval {
        "Each dot is one run, and each line the 95% confidence interval of their mean."
    } else {
        ""
    };
    let axis = load_curve::throughput_title(load_unit(&result.variants));
    let bars = Bars::new(&axis, Unit::PerSecond, Spacing::Fitted, result.variants.iter().map(bar));
    Chart::bars(&title, note, bars).map(Block::Chart)
}

pub fn ratios(result: &CompareResult) -> Option<Block> {
    let bar = |comparison: &Comparison| {
        let ratio = &comparison.throughput;
        let colour = if matches!(ratio.outcome, Outcome::Faster | Outcome::Slower) {
            Colour::Main
        } else {
            Colour::Reference
        };
        Some(Bar {
            name: comparison.variant.clone(),
            remark: against(ratio.outcome, &quoted(&comparison.baseline)),
            parts: vec![(LegendEntry { name: "Ratio".to_owned(), colour }, ratio.ratio?)],
            label: Unit::Ratio.value(ratio.ratio?),
            interval: ratio.low.zip(ratio.high),
            samples: Vec::new(),
        })
    };
    let rows = result.comparisons.iter().filter_map(bar);
    let bars = Bars {
        band: Some(SAME),
        ..Bars::new("Throughput ÷ the baseline's", Unit::Ratio, Spacing::Log, rows)
    };
    let note =
        "Each line is a 95% confidence interval. One that lies within the shaded 3% counts as the same.";
    Chart::bars("Throughput against the baseline", note, bars).map(Block::Chart)
}

fn against(outcome: Outcome, baseline: &str) -> String {
    match outcome {
        Outcome::Faster | Outcome::Slower => format!("{outcome} than {baseline}"),
        Outcome::Same => format!("the same as {baseline}"),
        Outcome::Unclear => format!("within the noise of {baseline}"),
    }
}

pub fn cost(variants: &[Variant]) -> Option<Block> {
    let names = TrialMetrics::tier_names(variants.iter().map(|variant| &variant.figures));
    let legend: Vec<LegendEntry> = names
        .iter()
        .enumerate()
        .map(|(n, name)| LegendEntry { name: (*name).to_owned(), colour: Colour::Nth(n) })
        .collect();
    let bar = |variant: &Variant| {
        let ms = |key: &LegendEntry| Some(variant.figures.tier(&key.name)?.cpu_us_per_request? / 1e3);
        let parts: Vec<(LegendEntry, f64)> =
            legend.iter().filter_map(|key| Some((key.clone(), ms(key)?))).collect();
        let total = parts.iter().map(|(_, ms)| *ms).reduce(|a, b| a + b);
        let label = total.map_or("not watched".to_owned(), show::millis);
        Bar { name: variant.name.clone(), parts, label, ..Bar::default() }
    };
    let bars = Bars::new("CPU/req", Unit::Millis, Spacing::Linear, variants.iter().map(bar));
    Chart::bars("CPU per request, by tier", "", Bars { legend, ..bars }).map(Block::Chart)
}

pub fn percentiles(variants: &[Variant]) -> Option<Block> {
    let curves = variants.iter().enumerate().filter_map(|(index, variant)| {
        let run = &variant.typical.as_ref()?.measurement;
        let histograms = percentiles::step_histograms(run);
        let with_waits = percentiles::with_waits(&histograms);
        let has_waits = with_waits.is_some();
        let name = if has_waits { format!("{} (at least)", variant.name) } else { variant.name.clone() };
        let times = with_waits.unwrap_or(histograms.latency);
        Some(Curve { name, colour: Colour::Nth(index), shape: Shape::Line, times, has_waits })
    });
    let note = "From each variant's run with the median throughput.";
    percentiles::chart(note, &curves.collect::<Vec<_>>(), Vec::new())
}

/// The steps of the variant's sweep with the median throughput.
fn median_sweep(variant: &Variant) -> &[Step] {
    let mut runs: Vec<_> =
        variant.runs.iter().filter_map(|run| Some((run.per_second, run.sweep.as_ref()?))).collect();
    runs.sort_by(|a, b| a.0.total_cmp(&b.0));
    runs.get(runs.len() / 2).map_or(&[], |(_, sweep)| &sweep.steps)
}

pub fn sweeps(variants: &[Variant]) -> Option<Block> {
    let mut loads: Vec<Level> = distinct(variants.iter().flat_map(median_sweep).map(|step| step.load));
    // Users and rates cannot share an axis.
    let is_users = loads.first()?.connections().is_some();
    loads.retain(|load| load.connections().is_some() == is_users);
    loads.sort_by(|a, b| a.amount().total_cmp(&b.amount()));
    let statistic = trials::required_statistics(variants.iter().map(|variant| &variant.figures)).remove(0);
    let latency_title = format!("{statistic} latency");
    let throughput_title = load_curve::throughput_title(load_unit(variants));
    let panel = |title, unit, height, value: &dyn Fn(&TrialMetrics) -> Option<f64>| {
        let series = variants.iter().enumerate().map(|(index, variant)| {
            let steps = median_sweep(variant);
            let values =
                loads.iter().map(|load| value(&steps.iter().find(|step| step.load == *load)?.figures));
            Series::new(&variant.name, Colour::Nth(index), Shape::JoinedDots, values)
        });
        Panel::new(title, unit, height, series)
    };
    let any_failed = variants.iter().flat_map(median_sweep).any(|step| trials::has_failures(&step.figures));
    let panels = vec![
        panel(&throughput_title, Unit::PerSecond, 140.0, &|metrics| metrics.ok_per_second),
        panel(&latency_title, Unit::Millis, 120.0, &|metrics| {
            Some(trials::latency_ms(metrics, &statistic)?.0)
        }),
        panel("Failed", Unit::Share, 80.0, &|metrics| metrics.failed_share.filter(|_| any_failed)),
    ];
    let (axis, points) = load_curve::axis(&loads, load_unit(variants), true);
    let note = "From each variant's sweep with the median throughput.";
    Chart::plot(load_curve::TITLE, note, Plot { axis, points, panels, markers: Vec::new() }).map(Block::Chart)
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
