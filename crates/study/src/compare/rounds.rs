//! Measures the variants in turn, round after round.

use std::collections::BTreeMap;

use plimsoll_model::result::{CompareResult, Failure, Level, Measured, Purpose, VariantRun};

use super::saved::Saved;
use super::summary::{Design, summarise};
use super::{Gate, Sample, Side};
use crate::statistics::median;
use crate::trial::conditions::breaches;
use crate::trial::{Halt, Logbook, Order, Trial};
use crate::{capacity, sweep};

/// Runs trials against one variant at a time.
pub trait Bench: Trial {
    /// The trials that follow are for this turn. Its server is to be started and warmed before the first.
    fn begin(&mut self, turn: &Turn);

    /// Ends a turn that was not interrupted, and stops what was started for it. It may add to the outcome.
    fn end(&mut self, outcome: Result<&mut VariantRun, &mut Failure>);
}

/// One variant's place in one round. Both are counted from 0.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Turn {
    pub variant: usize,
    pub round: u32,
    /// A load that the variant can take.
    pub warm_at: Level,
    /// About how many seconds of load the later turns hold.
    pub seconds_after: f64,
}

/// A variant to measure.
#[derive(Debug, Clone, PartialEq)]
pub struct Contender {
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

    fn usual_seconds(&self) -> f64 {
        match self {
            // A search also has to reach the edge, and to try again each rate that fails.
            Self::Capacity(settings) => 2.0 * settings.usual_seconds(),
            Self::Sweep(settings) => settings.usual_seconds(0),
            Self::Load { seconds, .. } => *seconds,
        }
    }
}

/// Measures each contender `repeats` times and compares it with the first. The number is fixed beforehand: stopping
/// when the answer looks clear would find differences in pure noise.
pub fn interleave(
    bench: &mut dyn Bench,
    contenders: &[Contender],
    repeats: u32,
    gates: &[Gate],
) -> CompareResult {
    let side = |contender: &Contender| Side {
        name: contender.name.clone(),
        parameters: contender.parameters.clone(),
        measured: contender.method.measured(),
        samples: Vec::new(),
        failure: None,
    };
    let mut sides: Vec<Side> = contenders.iter().map(side).collect();
    let turns = order(contenders.len(), repeats);
    let (mut halt, mut given_up) = (None, vec![false; contenders.len()]);
    for (index, &(round, variant)) in turns.iter().enumerate() {
        if given_up[variant] {
            continue;
        }
        let later = turns[index + 1..].iter().filter(|(_, variant)| !given_up[*variant]);
        let method = &contenders[variant].method;
        let expected = expected_seconds(contenders, &sides);
        let last = sides[variant].samples.last();
        bench.begin(&Turn {
            variant,
            round,
            warm_at: warm_at(method, last),
            seconds_after: later.map(|(_, variant)| expected[*variant]).sum(),
        });
        match measure(bench, method, last) {
            Ok((mut sample, failure)) => {
                sample.run.round = round + 1;
                bench.end(Ok(&mut sample.run));
                sides[variant].samples.push(sample);
                sides[variant].failure = failure.or(sides[variant].failure.take());
            }
            Err(Halt::Failed(failure)) => {
                given_up[variant] = true;
                bench.end(Err(sides[variant].failure.insert(failure)));
            }
            Err(other) => {
                halt = Some(other);
                break;
            }
        }
    }
    // If the baseline never ran, the others are also set against the first that did.
    let stand_in = sides.iter().position(|side| !side.samples.is_empty()).filter(|first| *first > 0);
    let against = |baseline| (baseline + 1..sides.len()).map(move |variant| (variant, baseline));
    let pairs: Vec<_> = [0].into_iter().chain(stand_in).flat_map(against).collect();
    let mut result = summarise(&sides, &pairs, Design::Interleaved, gates);
    crate::trial::verdict::heed_halt(&mut result.verdict, halt.as_ref());
    CompareResult { interrupted: halt == Some(Halt::Interrupted), ..result }
}

/// The load that a turn of each variant is likely to hold. A search takes several times as long on one server as on
/// another, so it goes by the variant's own turns, or else by those of all that are measured in the same way.
fn expected_seconds(contenders: &[Contender], sides: &[Side]) -> Vec<f64> {
    let seconds = |sample: &Sample| sample.run.trials.iter().map(|trial| trial.seconds).sum::<f64>();
    let expected = |(contender, side): (&Contender, &Side)| {
        let alike =
            sides.iter().filter(|other| other.measured == side.measured).flat_map(|other| &other.samples);
        (median(side.samples.iter().map(seconds)).or_else(|| median(alike.map(seconds))))
            .unwrap_or_else(|| contender.method.usual_seconds())
    };
    contenders.iter().zip(sides).map(expected).collect()
}

/// (round, variant) for every turn. Every second round runs backwards, so that steady drift favours nobody, and
/// each pair of rounds begins one variant further on, so that nobody always follows the same neighbour.
fn order(variants: usize, repeats: u32) -> Vec<(u32, usize)> {
    let round = |round: u32| {
        (0..variants).map(move |place| {
            let place = if round.is_multiple_of(2) { place } else { variants - 1 - place };
            (round, (place + round as usize / 2) % variants)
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

/// A sweep may give both a sample and a failure: the load at which a server dies is what it set out to find.
fn measure(
    trial: &mut dyn Trial,
    method: &Method,
    last: Option<&Sample>,
) -> Result<(Sample, Option<Failure>), Halt> {
    let (saved, halt) = match method {
        Method::Capacity(settings) => {
            // A little above the last answer, one overloaded trial leads straight to the next.
            let from = last.map_or(settings.from, |last| 1.2 * last.run.per_second);
            let (result, halt) = capacity::search(trial, &capacity::Settings { from, ..settings.clone() });
            (Saved::Capacity(Box::new(result)), halt)
        }
        Method::Sweep(settings) => {
            // The same steps in every round, or the curves could not be laid over each other.
            let chosen =
                last.and_then(|last| last.run.sweep.as_ref()).filter(|whole| whole.broken_off_at.is_none());
            let steps = chosen.map_or(settings.steps.clone(), |chosen| {
                sweep::Steps::Given(chosen.steps.iter().map(|step| step.load).collect())
            });
            let (result, halt) = sweep::sweep(trial, &sweep::Settings { steps, ..settings.clone() });
            (Saved::Sweep(Box::new(result)), halt)
        }
        Method::Load { load, seconds } => {
            let order =
                Order { purpose: Purpose::Measure, load: *load, seconds: *seconds, seconds_after: 0.0 };
            let (result, record) = Logbook::new(trial).run(&order, |result| breaches(result, &[]))?;
            let mut sample = Saved::Run(Box::new(result)).sample().map_err(Halt::failed)?;
            sample.run.trials.push(record);
            return Ok((sample, None));
        }
    };
    match (halt, method) {
        (None, _) => Ok((saved.sample().map_err(Halt::failed)?, None)),
        (Some(Halt::Failed(failure)), Method::Sweep(_)) => match saved.sample() {
            Ok(sample) => Ok((sample, Some(failure))),
            Err(_) => Err(Halt::Failed(failure)),
        },
        (Some(halt), _) => Err(halt),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_variant_has_the_same_mean_place() {
        for variants in 2..6 {
            let turns = order(variants, 6);
            let places = |variant| (0..turns.len()).filter(|at| turns[*at].1 == variant).sum::<usize>();
            assert!((1..variants).all(|variant| places(variant) == places(0)), "{turns:?}");
        }
    }
}
