//! Measures the variants in interleaved rounds.

use std::collections::BTreeMap;

use plimsoll_model::result::{CompareResult, Failure, Level, Measured, Purpose, VariantRun};

use super::gate::Gate;
use super::samples::{Sample, Side};
use super::saved::Saved;
use super::summary::{Design, summarize};
use crate::statistics::median;
use crate::trial::log::TrialLog;
use crate::trial::spec::{StopReason, Trial, TrialSpec, Turn};
use crate::trial::{verdict, violations};
use crate::{capacity, sweep};

/// Runs trials against one variant at a time.
pub trait Testbed: Trial {
    /// The trials that follow are for this turn. Its server must be started and warmed up before the first.
    fn begin(&mut self, turn: &Turn);

    /// Ends a turn that was not interrupted, and stops what was started for it. It may add to the outcome.
    fn end(&mut self, outcome: Result<&mut VariantRun, &mut Failure>);
}

/// A variant to measure.
#[derive(Debug, Clone, PartialEq)]
pub struct VariantSpec {
    pub name: String,
    pub parameters: BTreeMap<String, String>,
    pub method: Method,
}

/// What to do in each of a variant's turns.
#[derive(Debug, Clone, PartialEq)]
pub enum Method {
    Capacity(capacity::Settings),
    Sweep(sweep::Settings),
    Load { load: Level, seconds: f64 },
}

impl Method {
    fn measured(&self) -> Measured {
        match self {
            Self::Capacity(_) => Measured::Capacity,
            Self::Sweep(_) => Measured::Sweep,
            Self::Load { load, .. } => Measured::Load(*load),
        }
    }

    fn estimated_seconds(&self) -> f64 {
        match self {
            Self::Capacity(settings) => settings.estimated_seconds(),
            Self::Sweep(settings) => settings.estimated_seconds(0),
            Self::Load { seconds, .. } => *seconds,
        }
    }
}

/// Measures each variant `repeats` times and compares it with the first. The number is fixed beforehand: stopping
/// when the answer looks clear would find differences in pure noise.
pub fn interleave(
    testbed: &mut dyn Testbed,
    specs: &[VariantSpec],
    repeats: u32,
    gates: &[Gate],
) -> CompareResult {
    let side = |spec: &VariantSpec| Side {
        name: spec.name.clone(),
        parameters: spec.parameters.clone(),
        measured: spec.method.measured(),
        samples: Vec::new(),
        failure: None,
    };
    let mut sides: Vec<Side> = specs.iter().map(side).collect();
    let turns = order(specs.len(), repeats);
    let (mut stop, mut given_up) = (None, vec![false; specs.len()]);
    for (index, &(round, variant)) in turns.iter().enumerate() {
        if given_up[variant] {
            continue;
        }
        let later = turns[index + 1..].iter().filter(|(_, variant)| !given_up[*variant]);
        let method = &specs[variant].method;
        let expected = expected_seconds(specs, &sides);
        let last = sides[variant].samples.last();
        testbed.begin(&Turn {
            subject: variant,
            round,
            warm_at: warm_at(method, last),
            seconds_after: later.map(|(_, variant)| expected[*variant]).sum(),
        });
        match measure(testbed, method, last) {
            Ok((mut sample, failure)) => {
                sample.run.round = round + 1;
                testbed.end(Ok(&mut sample.run));
                sides[variant].samples.push(sample);
                sides[variant].failure = failure.or(sides[variant].failure.take());
            }
            Err(StopReason::Failed(failure)) => {
                given_up[variant] = true;
                testbed.end(Err(sides[variant].failure.insert(failure)));
            }
            Err(other) => {
                stop = Some(other);
                break;
            }
        }
    }
    // If the baseline never ran, the others are also compared with the first that did.
    let fallback = sides.iter().position(|side| !side.samples.is_empty()).filter(|first| *first > 0);
    let against = |baseline| (baseline + 1..sides.len()).map(move |variant| (variant, baseline));
    let pairs: Vec<_> = [0].into_iter().chain(fallback).flat_map(against).collect();
    let mut result = summarize(&sides, &pairs, Design::Interleaved, gates);
    verdict::add_stop_reason(&mut result.verdict, stop.as_ref());
    CompareResult { interrupted: stop == Some(StopReason::Interrupted), ..result }
}

/// The expected seconds of load in a turn of each variant. A search can take several times as long on one server as on
/// another, so this uses the variant's own turns, or else those of all variants that are measured in the same way.
fn expected_seconds(specs: &[VariantSpec], sides: &[Side]) -> Vec<f64> {
    let seconds = |sample: &Sample| sample.run.trials.iter().map(|trial| trial.seconds).sum::<f64>();
    let expected = |(spec, side): (&VariantSpec, &Side)| {
        let similar =
            sides.iter().filter(|other| other.measured == side.measured).flat_map(|other| &other.samples);
        (median(side.samples.iter().map(seconds)).or_else(|| median(similar.map(seconds))))
            .unwrap_or_else(|| spec.method.estimated_seconds())
    };
    specs.iter().zip(sides).map(expected).collect()
}

/// (round, variant) for every turn. Every second round runs backwards, so that steady drift favours no variant.
/// Each pair of rounds starts one variant later, so that none always follows the same neighbour.
fn order(variants: usize, repeats: u32) -> Vec<(u32, usize)> {
    let round = |round: u32| {
        (0..variants).map(move |position| {
            let position = if round.is_multiple_of(2) { position } else { variants - 1 - position };
            (round, (position + round as usize / 2) % variants)
        })
    };
    (0..repeats).flat_map(round).collect()
}

fn warm_at(method: &Method, last: Option<&Sample>) -> Level {
    match (method, last) {
        (Method::Load { load, .. }, _) => *load,
        (Method::Capacity(_), Some(last)) => Level::Rate(last.run.per_second / 2.0),
        (Method::Capacity(settings), None) => Level::Rate(settings.from.min(settings.ceiling)),
        (Method::Sweep(settings), _) => settings.first_step().unwrap_or(Level::Connections(1)),
    }
}

/// A sweep may give both a sample and a failure: the load at which a server dies is one of its results.
fn measure(
    trial: &mut dyn Trial,
    method: &Method,
    last: Option<&Sample>,
) -> Result<(Sample, Option<Failure>), StopReason> {
    let (saved, stop) = match method {
        Method::Capacity(settings) => {
            // From a little above the last answer, one overloaded trial gives an estimate of the next.
            let from = last.map_or(settings.from, |last| 1.2 * last.run.per_second);
            let (result, stop) = capacity::search(trial, &capacity::Settings { from, ..settings.clone() });
            (Saved::Capacity(Box::new(result)), stop)
        }
        Method::Sweep(settings) => {
            // The same steps in every round, or the curves would not be comparable.
            let chosen =
                last.and_then(|last| last.run.sweep.as_ref()).filter(|whole| whole.broken_off_at.is_none());
            let steps = chosen.map_or(settings.steps.clone(), |chosen| {
                sweep::Steps::Given(chosen.steps.iter().map(|step| step.load).collect())
            });
            let (result, stop) = sweep::sweep(trial, &sweep::Settings { steps, ..settings.clone() });
            (Saved::Sweep(Box::new(result)), stop)
        }
        Method::Load { load, seconds } => {
            let spec =
                TrialSpec { purpose: Purpose::Measure, load: *load, seconds: *seconds, seconds_after: 0.0 };
            let (result, record) = TrialLog::new(trial).run(&spec, |result| violations::find(result, &[]))?;
            let mut sample = Saved::Run(Box::new(result)).sample().map_err(StopReason::failed)?;
            sample.run.trials.push(record);
            return Ok((sample, None));
        }
    };
    match (stop, method) {
        (None, _) => Ok((saved.sample().map_err(StopReason::failed)?, None)),
        (Some(StopReason::Failed(failure)), Method::Sweep(_)) => match saved.sample() {
            Ok(sample) => Ok((sample, Some(failure))),
            Err(_) => Err(StopReason::Failed(failure)),
        },
        (Some(stop), _) => Err(stop),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_variant_has_the_same_mean_position() {
        for variants in 2..6 {
            let turns = order(variants, 6);
            let positions = |variant| (0..turns.len()).filter(|at| turns[*at].1 == variant).sum::<usize>();
            assert!((1..variants).all(|variant| positions(variant) == positions(0)), "{turns:?}");
        }
    }
}
