//! Each variant against its baseline.

use plimsoll_model::result::{Basis, CompareResult, Comparison, Level, Measured, Outcome, Ratio, Variant};
use plimsoll_model::show;

use crate::document::{Block, Fact, Tone};
use crate::view::format::{distinct, join, quoted};

pub fn variant_named<'a>(result: &'a CompareResult, name: &str) -> Option<&'a Variant> {
    result.variants.iter().find(|variant| variant.name == name)
}

fn sides<'a>(result: &'a CompareResult, comparison: &Comparison) -> Option<[&'a Variant; 2]> {
    Some([variant_named(result, &comparison.variant)?, variant_named(result, &comparison.baseline)?])
}

/// When both sides were given the same rate and kept up with it, only their latency can differ.
pub fn both_kept_up(result: &CompareResult, comparison: &Comparison) -> bool {
    sides(result, comparison).is_some_and(|[variant, baseline]| {
        matches!(variant.measured, Measured::Load(Level::Rate(_)))
            && variant.measured == baseline.measured
            && comparison.throughput.outcome == Outcome::Same
    })
}

/// A group of facts for each comparison, and then how they were made.
pub fn blocks(result: &CompareResult) -> Vec<Option<Block>> {
    let measured = || result.comparisons.iter().filter(|each| each.throughput.ratio.is_some());
    let notes = distinct(measured().flat_map(|comparison| notes(result, comparison)).flatten());
    measured().map(|each| group(result, each)).chain([Block::facts([Fact::lines("Note", notes)])]).collect()
}

fn group(result: &CompareResult, comparison: &Comparison) -> Option<Block> {
    let Comparison { variant, baseline, throughput, .. } = comparison;
    let mut facts = vec![fact("Throughput", throughput, &throughput.outcome.to_string())];
    facts.extend(percentiles(result).into_iter().filter_map(|name| {
        let ratio = comparison.latency.get(name)?;
        // "Faster: 0.14×" would read as a contradiction.
        let outcome = match ratio.outcome {
            Outcome::Faster => "lower",
            Outcome::Slower => "higher",
            other => &other.to_string(),
        };
        Some(fact(name, ratio, outcome))
    }));
    let parameters = sides(result, comparison).into_iter().flat_map(|[ours, theirs]| {
        ours.parameters.iter().filter_map(|(name, value)| {
            let other = theirs.parameters.get(name).filter(|other| *other != value)?;
            // A matrix names its variants by their parameters.
            let is_in_name = ours.name.contains(&format!("{name}={value}"));
            (!is_in_name).then(|| format!("{name} is {value}, against {other}"))
        })
    });
    let observed = comparison.differences.iter().map(|difference| difference.text.clone());
    facts.push(Fact::lines("Differs in", parameters.chain(observed)));
    Block::group(format!("{} against {}", quoted(variant), quoted(baseline)), facts)
}

/// p50, p99, and any other percentile that a requirement names or failed on.
fn percentiles(result: &CompareResult) -> Vec<&'static str> {
    let is_required = |name: &str| {
        let names = |text: &str| text.to_lowercase().trim_start_matches("slower, ").starts_with(name);
        let mut judgements = result.requirements.iter().map(|each| &each.judgement);
        judgements.any(|each| names(&each.requirement) || names(&each.observed))
    };
    let is_shown = |name: &&str| matches!(*name, "p50" | "p99") || is_required(name);
    ["p50", "p90", "p95", "p99"].into_iter().filter(is_shown).collect()
}

fn fact(label: &str, ratio: &Ratio, outcome: &str) -> Fact {
    // A third decimal where two would hide which side of 1 a value is on.
    let number = |value: f64| match value {
        0.97..1.03 => format!("{value:.3}"),
        0.1..10.0 => format!("{value:.2}"),
        _ => show::number(value),
    };
    let interval = match ratio.low.zip(ratio.high) {
        Some((low, high)) => format!("95% CI {}–{}", number(low), number(high)),
        None => "one round gives no interval".to_owned(),
    };
    let repeats = ratio.repeats_needed.map(|repeats| match repeats {
        101.. => "it would take over 100 repeats to decide".to_owned(),
        _ => format!("about {repeats} repeats would decide it"),
    });
    let text = |value| join([Some(format!("{outcome}: {}× ({interval})", number(value))), repeats], "; ");
    Fact::new(label, ratio.ratio.map(text)).tone(match ratio.outcome {
        Outcome::Faster => Tone::Good,
        Outcome::Slower => Tone::Bad,
        Outcome::Same | Outcome::Unclear => Tone::Plain,
    })
}

/// What is needed to read a comparison's ratios correctly.
fn notes(result: &CompareResult, comparison: &Comparison) -> [Option<String>; 2] {
    let has_fixed_load = |variant: &&Variant| matches!(variant.measured, Measured::Load(_));
    let load = match comparison.common_step {
        Some(load) => {
            let variant = quoted(&comparison.variant);
            Some(format!("for {variant}, latency and costs are compared at {load}, a level of both sweeps"))
        }
        None if both_kept_up(result, comparison) => {
            Some("the rate was fixed, so compare the latency".to_owned())
        }
        None if sides(result, comparison).is_some_and(|sides| sides.iter().all(has_fixed_load)) => None,
        None => Some("each variant's latency was measured under its own load".to_owned()),
    };
    let basis = match comparison.basis {
        Basis::Rounds(_) => None,
        Basis::SeparateRuns => Some(
            "the runs were not interleaved, so a change in the machine looks like one in the server"
                .to_owned(),
        ),
        Basis::AssumedNoise(noise) => Some(format!(
            "one run per side shows no variance, so runs are assumed to vary by {} (--noise); give a folder of runs \
             for each side to measure it",
            show::percent(noise)
        )),
    };
    [load, basis]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ratio_has_its_interval_and_the_repeats_that_would_decide_it() {
        let unclear = Ratio {
            ratio: Some(1.1),
            low: Some(0.998),
            high: Some(1.22),
            outcome: Outcome::Unclear,
            repeats_needed: Some(8),
        };
        assert_eq!(
            fact("p50", &unclear, "unclear").values,
            ["unclear: 1.10× (95% CI 0.998–1.22); about 8 repeats would decide it"]
        );
        assert!(fact("p50", &Ratio::default(), "unclear").values.is_empty());
    }
}
