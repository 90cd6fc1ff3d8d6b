//! Turns the samples of each variant into the result of a comparison.

use plimsoll_model::result::{
    Basis, CompareResult, Comparison, FORMAT, Finding, Kind, Limit, Measured, Percentiles, Setup, Trust,
    Variant, VariantRun, Verdict,
};
use plimsoll_model::show;

use super::ratio::{self, Better};
use super::{Gate, Side, differences, gate};
use crate::capacity::RESOLUTION;
use crate::statistics::{Summary, middle};
use crate::trial::flow::Flow;
use crate::trial::verdict;

/// How the runs of different variants relate.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Design {
    Interleaved,
    /// `noise` is assumed where there is one run a side.
    Separate {
        noise: f64,
    },
}

/// `pairs` are (variant, baseline), as places in `sides`.
pub(super) fn summarise(
    sides: &[Side],
    pairs: &[(usize, usize)],
    design: Design,
    gates: &[Gate],
) -> CompareResult {
    let variants: Vec<Variant> = sides.iter().map(variant).collect();
    let comparisons: Vec<Comparison> = pairs
        .iter()
        .map(|&(variant, baseline)| compare(&variants[variant], &variants[baseline], design))
        .collect();
    // A saved baseline is history: that it broke a requirement must not fail the change that mends it.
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
    for &(variant, baseline) in pairs {
        if let Some(warning) = unlike(&result.variants[variant], &result.variants[baseline], design) {
            warn(&mut result, warning);
        }
    }
    for side in sides {
        let mut capacities = side.samples.iter().filter_map(|sample| sample.run.capacity.as_ref());
        if let Some(capacity) = capacities.find(|capacity| capacity.at_least) {
            let by = if capacity.limit == Limit::Ceiling { "--max-rate" } else { "plimsoll itself" };
            warn(&mut result, format!("{} was limited by {by}, so its figure is a lower bound.", side.name));
        }
    }
    result
}

pub(super) fn warn(result: &mut CompareResult, warning: String) {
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
        figures: side.figures(),
        verdict: usual_verdict(side),
        failure: side.failure.clone(),
        runs: side.samples.iter().map(|sample| sample.run.clone()).collect(),
        typical: typical.and_then(|sample| sample.result.clone()),
    }
}

/// The verdict of a run with the commonest bottleneck and, among those, the middle trust.
fn usual_verdict(side: &Side) -> Verdict {
    let verdicts = || side.samples.iter().map(|sample| &sample.verdict);
    let with = |bottleneck| verdicts().filter(move |verdict| verdict.bottleneck == bottleneck);
    let commonest =
        verdicts().map(|verdict| verdict.bottleneck).max_by_key(|id| (with(*id).count(), id.is_some()));
    // Negated, so that of two the less trusted is taken.
    let usual = commonest.and_then(|id| middle(with(id), |verdict| -f64::from(verdict.trust as u8)));
    usual.cloned().unwrap_or_else(verdict::of_nothing)
}

fn overall(variants: &[Variant]) -> Verdict {
    let measured = || variants.iter().filter(|variant| !variant.runs.is_empty());
    let Some(first) = measured().next() else { return verdict::of_nothing() };
    let at_best = if variants.iter().any(|v| v.failure.is_some()) { Trust::Doubtful } else { Trust::Good };
    let findings = measured().flat_map(|variant| {
        let named = |finding: &Finding| Finding {
            evidence: format!("{}: {}", variant.name, finding.evidence),
            ..finding.clone()
        };
        variant.verdict.findings.iter().map(named)
    });
    Verdict {
        trust: measured().map(|variant| variant.verdict.trust).fold(at_best, Trust::max),
        bottleneck: first
            .verdict
            .bottleneck
            .filter(|id| measured().all(|v| v.verdict.bottleneck == Some(*id))),
        findings: findings.collect(),
    }
}

fn compare(variant: &Variant, baseline: &Variant, design: Design) -> Comparison {
    let rounds = || {
        let partner = |run: &VariantRun| baseline.runs.iter().find(|other| other.round == run.round);
        variant.runs.iter().filter_map(move |run| Some((run, partner(run)?)))
    };
    let ratio = |figure: &dyn Fn(&VariantRun) -> Option<f64>, least_variance, better| {
        let figure = |run: &VariantRun| figure(run).filter(|value| *value > 0.0);
        match design {
            Design::Interleaved => {
                let pairs: Vec<_> = rounds().filter_map(|(a, b)| figure(a).zip(figure(b))).collect();
                ratio::paired(&pairs, least_variance, better)
            }
            Design::Separate { noise } => {
                let [a, b] =
                    [variant, baseline].map(|v| v.runs.iter().filter_map(figure).collect::<Vec<_>>());
                ratio::unpaired(&a, &b, least_variance, noise, better)
            }
        }
    };
    let rounding = [variant, baseline].map(|side| graininess(side).powi(2) / 12.0).iter().sum();
    let latency = Percentiles::PERCENTS.iter().enumerate().map(|(index, percent)| {
        (format!("p{percent}"), ratio(&|run| run.figures.latency_ms.values()[index], 0.0, Better::Lower))
    });
    Comparison {
        variant: variant.name.clone(),
        baseline: baseline.name.clone(),
        throughput: ratio(&|run| Some(run.per_second), rounding, Better::Higher),
        latency: latency.collect(),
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

/// The smallest step by which a variant's throughput can move, as a share of it. The truth lies anywhere within that
/// step, even if every repeat lands on the same spot.
fn graininess(variant: &Variant) -> f64 {
    match (variant.measured, &variant.typical) {
        (Measured::Capacity, _) => RESOLUTION.ln(),
        (_, Some(run)) => 1.0 / Flow::of(&run.measurement).done.max(1) as f64,
        (_, None) => 0.0,
    }
}

/// Names each way in which two saved variants were not under the same load. In an experiment that is by design.
fn unlike(variant: &Variant, baseline: &Variant, design: Design) -> Option<String> {
    if design == Design::Interleaved {
        return None;
    }
    let (ours, theirs) = (conditions(variant), conditions(baseline));
    let differing = ours.iter().zip(&theirs).filter(|(a, b)| a.0 == b.0 && a.1 != b.1);
    let named: Vec<String> =
        differing.map(|((what, a), (_, b))| format!("{what} ({a} against {b})")).collect();
    (!named.is_empty()).then(|| {
        let (variant, baseline) = (&variant.name, &baseline.name);
        format!("{variant} and {baseline} were measured under different loads: {}.", named.join(", "))
    })
}

/// What a variant was measured under, by name. Those that all kinds of measurement have come first.
fn conditions(variant: &Variant) -> Vec<(&'static str, String)> {
    let load = match variant.measured {
        Measured::Capacity => "its capacity".to_owned(),
        Measured::Sweep => "a sweep".to_owned(),
        Measured::Load(level) => match level.connections() {
            Some(connections) => show::counted(connections.into(), "connection"),
            None => format!("a rate of {level}"),
        },
    };
    let mut all = vec![("load", load)];
    let Some(typical) = &variant.typical else { return all };
    let Setup { steps, load, http, keep_alive, pipeline, timeout_seconds, .. } = &typical.measurement.setup;
    let or_none = |text: Option<String>| text.unwrap_or_else(|| "none".to_owned());
    let requests = steps
        .iter()
        .map(|step| format!("{} {}", step.method, or_none(step.body_bytes.map(|b| show::bytes(b as f64)))));
    let stages =
        load.stages.iter().map(|s| format!("{} to {} in {}", s.from, s.to, show::seconds(s.seconds)));
    all.extend([
        ("what is counted", format!("{}s", typical.measurement.setup.unit())),
        ("think time", show::seconds(typical.measurement.setup.think_seconds())),
        ("method and body", requests.collect::<Vec<_>>().join(", ")),
        ("protocol", http.clone()),
        ("keep-alive", if *keep_alive { "on" } else { "off" }.to_owned()),
        ("pipeline", pipeline.to_string()),
        ("timeout", show::seconds(*timeout_seconds)),
        ("arrivals", if load.poisson_seed.is_some() { "Poisson" } else { "even" }.to_owned()),
        ("stages", or_none(stages.reduce(|a, b| format!("{a}, {b}")))),
        ("warm-up", or_none((load.warmup_seconds > 0.0).then(|| show::seconds(load.warmup_seconds)))),
    ]);
    let listed = |items: Vec<String>| or_none(items.into_iter().reduce(|a, b| format!("{a} and {b}")));
    all.push(match variant.measured {
        Measured::Load(_) => {
            let count = load.iterations.map(|count| show::counted(count, "request"));
            ("duration", or_none(count.or(load.duration_seconds.map(show::seconds))))
        }
        Measured::Capacity => {
            let mut required: Vec<_> = typical.requirements.iter().map(|r| r.requirement.clone()).collect();
            required.sort();
            ("requirements", listed(required))
        }
        Measured::Sweep => {
            let steps = variant.runs.first().and_then(|run| run.sweep.as_ref()).map(|sweep| &sweep.steps);
            ("heaviest step", or_none(steps.and_then(|steps| Some(steps.last()?.load.to_string()))))
        }
    });
    all
}
