//! The load at which two swept variants are compared. On a plateau, noise decides which step is the peak, and latency and
//! memory grow along it. So metrics from the peaks would compare the loads and not the servers.

use plimsoll_model::result::{Level, Step, TrialMetrics, Variant, VariantRun};

use crate::statistics::middle;
use crate::trial::metrics;

/// Of the steps that every run measured, the highest at which neither variant is past its usual peak, or else the
/// lowest. `None` unless both were swept.
pub fn of(both: [&Variant; 2]) -> Option<Level> {
    let usual_peak = |variant: &Variant| {
        let peaks = variant.runs.iter().filter_map(|run| run.sweep.as_ref()?.peak);
        middle(peaks.map(Level::amount), |amount| *amount)
    };
    let max = usual_peak(both[0])?.min(usual_peak(both[1])?);
    let runs = || both.iter().flat_map(|variant| &variant.runs);
    let loads = runs().next()?.sweep.as_ref()?.steps.iter().map(|step| step.load);
    let mut shared = loads.filter(|load| runs().all(|run| step(run, *load).is_some()));
    shared.clone().rfind(|load| load.amount() <= max).or_else(|| shared.next())
}

/// The variant with the metrics of one step in place of those of its peaks. Its throughput stays that of the peaks.
pub fn at(variant: &Variant, load: Level) -> Variant {
    let mut variant = variant.clone();
    for run in &mut variant.runs {
        run.figures = step(run, load).map(|step| step.figures.clone()).unwrap_or_default();
    }
    let all: Vec<&TrialMetrics> = variant.runs.iter().map(|run| &run.figures).collect();
    variant.figures = metrics::median(&all);
    variant
}

fn step(run: &VariantRun, load: Level) -> Option<&Step> {
    run.sweep.as_ref()?.steps.iter().find(|step| step.load == load)
}
