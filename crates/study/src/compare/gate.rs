//! Requirements of a comparison: those of a run, and those about a variant against its baseline.

use std::str::FromStr;

use plimsoll_model::requirement::{Condition, Metric, Relation, Requirement, Statistic};
use plimsoll_model::result::{CompareResult, Comparison, Judgement, Outcome, Percentiles, VariantJudgement};
use plimsoll_model::{Invalid, show};

use super::outcome::{Overall, Pair};
use super::samples::Side;
use crate::requirements::judge::{first_failed, judge_answer, judge_one};
use crate::trial::violations;

const EXAMPLES: &str = "write it like 'rate>-5%', 'p99<+10%', 'ratio>0.95' or 'not-slower'";

#[derive(Debug, Clone, PartialEq)]
pub struct Gate {
    text: String,
    test: Test,
    /// The one variant that it applies to, if it is from that variant's plan.
    variant: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
enum Test {
    /// An ordinary requirement, judged for each variant by itself.
    Each(Requirement),
    /// The [overall outcome](super::outcome) is one of these.
    Outcome(&'static [Outcome]),
    /// A bound on the ratio of a percentile, or of throughput.
    Ratio { percentile: Option<String>, relation: Relation, limit: f64 },
}

impl Gate {
    pub fn for_variant(name: &str, requirement: Requirement) -> Self {
        Self { text: requirement.to_string(), test: Test::Each(requirement), variant: Some(name.to_owned()) }
    }

    /// The requirement, if it is about this variant by itself.
    pub fn binding(&self, name: &str) -> Option<&Requirement> {
        match &self.test {
            Test::Each(requirement) if self.variant.as_ref().is_none_or(|only| only == name) => {
                Some(requirement)
            }
            _ => None,
        }
    }
}

impl FromStr for Gate {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let text = text.trim();
        let compact: String = text.split_whitespace().collect::<String>().to_lowercase();
        let test = match compact.as_str() {
            "not-slower" => Test::Outcome(&[Outcome::Faster, Outcome::Same, Outcome::Unclear]),
            "faster" => Test::Outcome(&[Outcome::Faster]),
            "same" => Test::Outcome(&[Outcome::Same]),
            other if !other.contains(':') && (other.starts_with("ratio") || other.contains(['+', '-'])) => {
                ratio(other)
                    .ok_or_else(|| Invalid::new(format!("{text:?} is not a limit on a change"), EXAMPLES))?
            }
            _ => Test::Each(text.parse().map_err(|invalid: Invalid| Invalid {
                remedy: format!("{}; for a change from the baseline, {EXAMPLES}", invalid.remedy),
                ..invalid
            })?),
        };
        Ok(Self { text: text.to_owned(), test, variant: None })
    }
}

fn ratio(text: &str) -> Option<Test> {
    let (left, limit) = text.split_at(text.rfind(['<', '>', '='])? + 1);
    let (left, limit) = match left.strip_prefix("ratio") {
        Some(sign) => (format!("rate{sign}"), limit.parse().ok()?),
        None => {
            let change = limit.strip_suffix('%').filter(|change| change.starts_with(['+', '-']))?;
            (left.to_owned(), 1.0 + change.parse::<f64>().ok()? / 100.0)
        }
    };
    // The metric and the relation are written as in any requirement.
    let whole = format!("{left}{}", if left.starts_with("rate") { "1" } else { "1s" });
    let Condition::Bound { metric, relation, .. } = whole.parse::<Requirement>().ok()?.condition else {
        return None;
    };
    let percentile = match metric {
        Metric::Rate => None,
        Metric::Latency(Statistic::Percentile(p)) if Percentiles::PERCENTS.contains(&p) => {
            Some(format!("p{p}"))
        }
        _ => return None,
    };
    let is_valid =
        !matches!(relation, Relation::Equal | Relation::NotEqual) && f64::is_finite(limit) && limit > 0.0;
    is_valid.then_some(Test::Ratio { percentile, relation, limit })
}

pub fn judge<'a>(
    gate: &Gate,
    sides: impl Iterator<Item = &'a Side>,
    result: &CompareResult,
) -> Vec<VariantJudgement> {
    let Test::Each(requirement) = &gate.test else {
        let judge = |comparison: &Comparison| VariantJudgement {
            variant: comparison.variant.clone(),
            judgement: against_baseline(gate, comparison, result),
        };
        return result.comparisons.iter().map(judge).collect();
    };
    let judge = |side: &Side| {
        let variant = result.variants.iter().find(|variant| variant.name == side.name)?;
        let in_each = side.samples.iter().filter_map(|sample| {
            let swept = sample.at_every_step.iter().find(|judged| judged.requirement == gate.text);
            let run = sample.result.as_ref()?;
            Some(swept.cloned().unwrap_or_else(|| judge_one(requirement, &run.measurement, &run.verdict)))
        });
        let judgement = (violations::kind_of(requirement).and_then(|_| first_failed(in_each)))
            .unwrap_or_else(|| {
                judge_answer(requirement, variant.per_second, variant.typical.as_deref(), &variant.verdict)
            });
        let passed = judgement.passed && !side.samples.is_empty();
        Some(VariantJudgement { variant: side.name.clone(), judgement: Judgement { passed, ..judgement } })
    };
    sides.filter(|side| gate.binding(&side.name).is_some()).filter_map(judge).collect()
}

fn against_baseline(gate: &Gate, comparison: &Comparison, result: &CompareResult) -> Judgement {
    let judgement = |passed, value, observed| Judgement {
        requirement: gate.text.clone(),
        passed,
        warning: false,
        value,
        observed,
    };
    let named = |name: &str| result.variants.iter().find(|variant| variant.name == name);
    let ratio = match &gate.test {
        Test::Ratio { percentile: Some(name), .. } => {
            comparison.latency.get(name).copied().unwrap_or_default()
        }
        _ => comparison.throughput,
    };
    let (Some(value), Some(variant), Some(baseline)) =
        (ratio.ratio, named(&comparison.variant), named(&comparison.baseline))
    else {
        return judgement(false, None, "not measured".to_owned());
    };
    let (pair, times) =
        (Pair { comparison, variant, baseline }, format!("{}× the baseline", show::number(value)));
    match (&gate.test, ratio.low.zip(ratio.high)) {
        (Test::Ratio { percentile, relation, limit }, interval) => {
            let is_clear = interval
                .is_some_and(|(low, high)| relation.holds(low, *limit) == relation.holds(high, *limit));
            let doubt = if is_clear { "" } else { "; noise could put it on either side of the limit" };
            let hides_latency =
                percentile.is_none() && pair.is_load_limited() && relation.holds(value, *limit);
            let remark = if hides_latency {
                "; the load set the rate, so this says nothing about latency"
            } else {
                ""
            };
            judgement(relation.holds(value, *limit), Some(value), format!("{times}{doubt}{remark}"))
        }
        (Test::Outcome(allowed), Some(_)) => {
            let Overall { outcome, value, text } = pair.overall();
            judgement(allowed.contains(&outcome), value, format!("{outcome}, {text}"))
        }
        // Without an interval nothing is ever slower, and the gate could not fail.
        _ => judgement(false, Some(value), format!("{times}, from too few runs for an interval")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_limits_on_a_change() {
        for (text, percentile, relation, limit) in [
            ("rate>-5%", None, Relation::Above, 0.95),
            ("ratio >= 0.9", None, Relation::AtLeast, 0.9),
            (" P99 < +25% ", Some("p99".to_owned()), Relation::Below, 1.25),
        ] {
            assert_eq!(text.parse::<Gate>().unwrap().test, Test::Ratio { percentile, relation, limit });
        }
        for text in ["p99<200ms", "log-in: p99<1s"] {
            assert!(text.parse::<Gate>().unwrap().binding("any").is_some(), "{text}");
        }
    }

    #[test]
    fn rejects_ambiguous_limits() {
        for text in
            ["rate>5%", "rate>-100%", "p75<+5%", "errors<+1%", "ratio=1", "ratio>nan", "ratio", "slower"]
        {
            assert!(text.parse::<Gate>().is_err(), "{text}");
        }
    }
}
