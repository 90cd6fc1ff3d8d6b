//! Compares results that were measured earlier.

use std::collections::BTreeMap;

use plimsoll_model::Invalid;
use plimsoll_model::result::{
    Basis, CapacityResult, CompareResult, Failure, Level, Measured, RunResult, SweepResult, Variant,
    VariantRun,
};

use super::gate::Gate;
use super::samples::{Sample, Side};
use super::summary::{Design, summarize, warn};
use crate::trial::{metrics, verdict, violations};

/// The standard deviation between identical runs that is assumed when there is one run per side. On a shared
/// machine two such runs often differ by 30%.
pub const DEFAULT_NOISE: f64 = 0.15;

/// A result that can serve as one run of a variant.
#[derive(Debug, Clone)]
pub enum Saved {
    Run(Box<RunResult>),
    Capacity(Box<CapacityResult>),
    Sweep(Box<SweepResult>),
}

/// What one argument of `compare` contains.
#[derive(Debug, Clone)]
pub enum SavedSide {
    /// Runs of one variant, each with the name of its file.
    Runs(Vec<(String, Saved)>),
    Comparison(Box<CompareResult>),
}

impl Saved {
    fn measured(&self) -> Measured {
        match self {
            Self::Capacity(_) => Measured::Capacity,
            Self::Sweep(_) => Measured::Sweep,
            Self::Run(result) => {
                let load = &result.measurement.setup.load;
                Measured::Load(load.rate.map_or(Level::Connections(load.connections), Level::Rate))
            }
        }
    }

    fn is_incomplete(&self) -> bool {
        match self {
            Self::Run(result) => result.measurement.fleet.incomplete,
            Self::Capacity(result) => result.fleet.incomplete,
            Self::Sweep(result) => result.fleet.incomplete,
        }
    }

    fn interrupted(&self) -> bool {
        match self {
            Self::Run(result) => result.measurement.interrupted,
            Self::Capacity(result) => result.interrupted,
            Self::Sweep(result) => result.interrupted,
        }
    }

    /// The result as a sample, or why it has no throughput.
    pub(super) fn sample(self) -> Result<Sample, String> {
        let at_every_step = if let Self::Sweep(r) = &self { r.requirements.clone() } else { Vec::new() };
        let (per_second, result, verdict, capacity, sweep, trials) = match self {
            Self::Run(run) => (
                run.measurement.throughput(),
                Some(run.clone()),
                verdict::of_trial(&run),
                None,
                None,
                Vec::new(),
            ),
            Self::Capacity(r) => {
                (r.capacity.per_second, r.at_capacity, r.verdict, Some(r.capacity), None, r.trials)
            }
            Self::Sweep(r) => (r.sweep.peak_per_second, r.at_peak, r.verdict, None, Some(r.sweep), r.trials),
        };
        let (Some(per_second), Some(run)) = (per_second.filter(|rate| *rate > 0.0), &result) else {
            let last = trials.last().map(|trial| trial.breaches.clone());
            let seen = last.or(result.map(|result| violations::find(&result, &[]))).unwrap_or_default();
            let seen = seen.first().map_or("nothing was measured", |violation| &violation.observed);
            return Err(if capacity.is_some() {
                format!("no capacity was found: {seen}")
            } else {
                seen.to_owned()
            });
        };
        let metrics = metrics::of(run);
        Ok(Sample {
            run: VariantRun {
                round: 1,
                per_second,
                figures: metrics,
                capacity,
                sweep,
                trials,
                cooldown: None,
            },
            verdict,
            result,
            at_every_step,
        })
    }
}

/// Compares each side with the first. Two comparisons are matched variant by variant, and one alone is judged
/// again. `noise` is the standard deviation between runs to assume where there is one run per side.
pub fn of_saved(
    given: Vec<(String, SavedSide)>,
    noise: f64,
    gates: &[Gate],
) -> Result<CompareResult, Invalid> {
    let (mut sides, mut warnings, mut comparisons) = (Vec::new(), Vec::new(), Vec::new());
    let count = given.len();
    for (name, side) in given {
        match side {
            SavedSide::Runs(runs) => sides.push(side_of_runs(name, runs, &mut warnings)?),
            SavedSide::Comparison(result) => comparisons.push((name, *result)),
        }
    }
    let mut design = Design::Separate { noise };
    let mut pairs: Vec<_> = (1..sides.len()).map(|variant| (variant, 0)).collect();
    if !comparisons.is_empty() && !sides.is_empty() {
        let cause = "a saved comparison cannot be compared with single results";
        return Err(Invalid::new(cause, "give only comparisons, or none"));
    }
    if let [(_, only)] = &comparisons[..] {
        sides = sides_of_comparison(only, "");
        let index = |name: &str| sides.iter().position(|side| side.name == name);
        pairs = only.comparisons.iter().filter_map(|c| index(&c.variant).zip(index(&c.baseline))).collect();
        if only.comparisons.iter().all(|c| matches!(c.basis, Basis::Rounds(_))) {
            design = Design::Interleaved;
        }
    } else if let Some((_, first)) = comparisons.first() {
        for (index, (file, result)) in comparisons.iter().enumerate() {
            for (variant, side) in
                result.variants.iter().zip(sides_of_comparison(result, &format!("{file}: ")))
            {
                match first.variants.iter().position(|baseline| baseline.name == variant.name) {
                    Some(baseline) if index > 0 => pairs.push((sides.len(), baseline)),
                    Some(_) => {}
                    None => warnings
                        .push(format!("\"{}\" has no counterpart in the first comparison.", side.name)),
                }
                sides.push(side);
            }
            let missing =
                first.variants.iter().filter(|v| result.variants.iter().all(|own| own.name != v.name));
            warnings.extend(missing.map(|variant| format!("{file} has no variant \"{}\".", variant.name)));
        }
    }
    if pairs.is_empty() {
        let cause = if count == 1 { "there is only one result" } else { "the comparisons share no variant" };
        return Err(Invalid::new(cause, "give a baseline, then the results to compare with it"));
    }
    let mut result = summarize(&sides, &pairs, design, gates);
    warnings.into_iter().for_each(|warning| warn(&mut result, warning));
    Ok(result)
}

fn side_of_runs(
    name: String,
    runs: Vec<(String, Saved)>,
    warnings: &mut Vec<String>,
) -> Result<Side, Invalid> {
    let Some((first, measured)) = runs.first().map(|(file, saved)| (file.clone(), saved.measured())) else {
        return Err(Invalid::new(format!("{name} contains no result"), "save some there with --json"));
    };
    let mut side = Side { name, parameters: BTreeMap::new(), measured, samples: Vec::new(), failure: None };
    for (file, saved) in runs {
        if saved.measured() != measured {
            let cause = format!("{file} and {first} were not measured under the same load");
            return Err(Invalid::new(cause, "keep only repeats of the same test in one folder"));
        }
        if saved.is_incomplete() {
            warnings.push(format!("{file} is incomplete: a worker was lost."));
        }
        if saved.interrupted() {
            warnings.push(format!("{file} was interrupted before its end."));
        }
        match saved.sample() {
            Ok(mut sample) => {
                sample.run.round = side.samples.len() as u32 + 1;
                side.samples.push(sample);
            }
            Err(cause) => {
                let cause = if file == side.name { cause } else { format!("{file}: {cause}") };
                side.failure = Some(Failure { cause, output: String::new() });
            }
        }
    }
    Ok(side)
}

fn sides_of_comparison(result: &CompareResult, prefix: &str) -> Vec<Side> {
    let side = |variant: &Variant| Side {
        name: format!("{prefix}{}", variant.name),
        parameters: variant.parameters.clone(),
        measured: variant.measured,
        // Only the typical run was saved whole, so it is used for every sample.
        samples: (variant.runs.iter().filter(|run| run.per_second > 0.0))
            .map(|run| Sample {
                run: run.clone(),
                verdict: variant.verdict.clone(),
                result: variant.typical.clone(),
                at_every_step: Vec::new(),
            })
            .collect(),
        failure: variant.failure.clone(),
    };
    result.variants.iter().map(side).collect()
}
