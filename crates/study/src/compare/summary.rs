//! Turns the samples of each variant into the result of a comparison.

use plimsoll_model::result::{
    Basis, CompareResult, Comparison, FORMAT, Kind, Limit, Measured, Percentiles, Trust, Variant, VariantRun,
    Verdict,
};

use super::gate::{self, Gate};
use super::ratio::{self, Better};
use super::samples::Side;
use super::{common_step, differences, mismatch};
use crate::capacity::RESOLUTION;
use crate::statistics::{Summary, middle};
use crate::trial::iterations::Iterations;
use crate::trial::{metrics, verdict};

/// How the runs of different variants relate.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Design {
    Interleaved,
    /// `noise` is assumed if there is one run per side.
    Separate {
        noise: f64,
    },
}

/// `pairs` are (variant, baseline), as indexes in `sides`.
pub fn summarize(sides: &[Side], pairs: &[(usize, usize)], design: Design, gates: &[Gate]) -> CompareResult {
    let variants: Vec<Variant> = sides.iter().map(variant).collect();
    let comparisons: Vec<Comparison> = pairs
        .iter()
        .map(|&(variant, baseline)| compare(&variants[variant], &variants[baseline], design))
        .collect();
    // A saved baseline that violates a requirement must not fail the change that fixes it.
    let judged = |index: &usize| design == Design::Interleaved || pairs.iter().all(|pair| pair.1 != *index);
    let mut result = CompareResult {
        format: FORMAT,
        kind: Kind::Compare,
        version: env!("CARGO_PKG_VERSION").to_owned(),
        interrupted: false,
        fleet: Default::default(),
        title: None,
        requirements: Vec::new(),
        warnings: Vec::new(),
        verdict: overall(&variants),
        comparisons,
        variants,
    };
    for gate in gates {
        result.requirements.extend(gate::judge(
            gate,
            (0..sides.len()).filter(judged).map(|at| &sides[at]),
            &result,
        ));
    }
    // In an experiment, loads differ by design.
    for &(variant, baseline) in pairs.iter().filter(|_| design != Design::Interleaved) {
        if let Some(warning) = mismatch::warning(&result.variants[variant], &result.variants[baseline]) {
            warn(&mut result, warning);
        }
    }
    for side in sides {
        let mut capacities = side.samples.iter().filter_map(|sample| sample.run.capacity.as_ref());
        if let Some(capacity) = capacities.find(|capacity| capacity.at_least) {
            let by = if capacity.limit == Limit::Ceiling { "--max-rate" } else { "plimsoll itself" };
            warn(
                &mut result,
                format!("\"{}\" was limited by {by}, so its capacity is a lower bound.", side.name),
            );
        }
    }
    result
}

pub fn warn(result: &mut CompareResult, warning: String) {
    result.warnings.push(warning);
    result.verdict.trust = result.verdict.trust.max(Trust::Doubtful);
}

fn variant(side: &Side) -> Variant {
    let logs = Summary::of(side.samples.iter().map(|sample| sample.run.per_second.ln()));
    let bound = |sign: f64| logs.and_then(|logs| Some((logs.mean + sign * logs.margin()?).exp()));
    let typical = middle(&side.samples, |sample| sample.run.per_second);
    Variant {
        name: side.name.clone(),
        parameters: side.parameters.clone(),
        measured: side.measured,
        per_second: logs.map(|logs| logs.mean.exp()),
        low: bound(-1.0),
        high: bound(1.0),
        figures: metrics::median(&side.samples.iter().map(|sample| &sample.run.figures).collect::<Vec<_>>()),
        verdict: typical_verdict(side, typical.map(|sample| &sample.verdict)),
        failure: side.failure.clone(),
        runs: side.samples.iter().map(|sample| sample.run.clone()).collect(),
        typical: typical.and_then(|sample| sample.result.clone()),
    }
}

/// The verdict of a run with the most frequent bottleneck and, among those, the median trust. Its accounting is
/// that of the `typical` run, which the report shows, unless that run marks another bottleneck.
fn typical_verdict(side: &Side, typical: Option<&Verdict>) -> Verdict {
    let verdicts = || side.samples.iter().map(|sample| &sample.verdict);
    let with = |bottleneck| verdicts().filter(move |verdict| verdict.bottleneck == bottleneck);
    let most_frequent =
        verdicts().map(|verdict| verdict.bottleneck).max_by_key(|id| (with(*id).count(), id.is_some()));
    // Negated, so that of two the less trusted is taken.
    let usual = most_frequent.and_then(|id| middle(with(id), |verdict| -f64::from(verdict.trust as u8)));
    let Some(usual) = usual else { return verdict::invalid() };
    match typical.filter(|typical| typical.bottleneck == usual.bottleneck) {
        Some(typical) if typical.trust == usual.trust => typical.clone(),
        Some(typical) => Verdict { accounting: typical.accounting.clone(), ..usual.clone() },
        None => usual.clone(),
    }
}

fn overall(variants: &[Variant]) -> Verdict {
    let measured = || variants.iter().filter(|variant| !variant.runs.is_empty());
    let Some(first) = measured().next() else { return verdict::invalid() };
    let at_best = if variants.iter().any(|v| v.failure.is_some()) { Trust::Doubtful } else { Trust::Good };
    let findings = measured().flat_map(|variant| {
        variant.verdict.findings.iter().map(|finding| verdict::attributed(finding, &variant.name))
    });
    Verdict {
        accounting: None,
        trust: measured().map(|variant| variant.verdict.trust).fold(at_best, Trust::max),
        bottleneck: first
            .verdict
            .bottleneck
            .filter(|id| measured().all(|v| v.verdict.bottleneck == Some(*id))),
        findings: findings.collect(),
    }
}

fn compare(variant: &Variant, baseline: &Variant, design: Design) -> Comparison {
    let common_step = common_step::of([variant, baseline]);
    let at_one_load = common_step.map(|load| [variant, baseline].map(|side| common_step::at(side, load)));
    let [variant, baseline] = at_one_load.as_ref().map_or([variant, baseline], <[_; 2]>::each_ref);
    let rounds = || {
        let partner = |run: &VariantRun| baseline.runs.iter().find(|other| other.round == run.round);
        variant.runs.iter().filter_map(move |run| Some((run, partner(run)?)))
    };
    let ratio = |metric: &dyn Fn(&VariantRun) -> Option<f64>, min_variance, better| {
        let metric = |run: &VariantRun| metric(run).filter(|value| *value > 0.0);
        match design {
            Design::Interleaved => {
                let pairs: Vec<_> = rounds().filter_map(|(a, b)| metric(a).zip(metric(b))).collect();
                ratio::paired(&pairs, min_variance, better)
            }
            Design::Separate { noise } => {
                let [a, b] =
                    [variant, baseline].map(|v| v.runs.iter().filter_map(metric).collect::<Vec<_>>());
                ratio::unpaired(&a, &b, min_variance, noise, better)
            }
        }
    };
    let rounding = [variant, baseline].map(|side| granularity(side).powi(2) / 12.0).iter().sum();
    let latency = Percentiles::PERCENTS.iter().enumerate().map(|(index, percent)| {
        (format!("p{percent}"), ratio(&|run| run.figures.latency_ms.values()[index], 0.0, Better::Lower))
    });
    Comparison {
        variant: variant.name.clone(),
        baseline: baseline.name.clone(),
        throughput: ratio(&|run| Some(run.per_second), rounding, Better::Higher),
        latency: latency.collect(),
        common_step,
        basis: match design {
            Design::Interleaved => Basis::Rounds(rounds().count() as u32),
            Design::Separate { noise } if variant.runs.len().max(baseline.runs.len()) < 2 => {
                Basis::AssumedNoise(noise)
            }
            Design::Separate { .. } => Basis::SeparateRuns,
        },
        differences: differences::between(variant, baseline),
    }
}

/// The smallest step by which a variant's throughput can move, as a share of it. The true value lies anywhere within
/// that step, even if every repeat gives the same result.
fn granularity(variant: &Variant) -> f64 {
    match (variant.measured, &variant.typical) {
        (Measured::Capacity, _) => RESOLUTION.ln(),
        (_, Some(run)) => 1.0 / Iterations::of(&run.measurement).served.max(1) as f64,
        (_, None) => 0.0,
    }
}
