//! A comparison in one sentence.

use plimsoll_model::result::{CompareResult, Comparison, Outcome};

use super::ratios::{both_kept_up, variant_named};
use crate::chart::Unit;
use crate::view::charts::variants::speed_change;
use crate::view::format::quoted;

pub fn of(result: &CompareResult) -> String {
    let ratio = |comparison: &Comparison| comparison.throughput.ratio.unwrap_or(1.0);
    let measured: Vec<&Comparison> =
        result.comparisons.iter().filter(|each| each.throughput.ratio.is_some()).collect();
    let is_valid =
        |name: &String| variant_named(result, name).is_none_or(|variant| variant.verdict.is_valid());
    let valid: Vec<&Comparison> =
        measured.iter().copied().filter(|each| is_valid(&each.variant) && is_valid(&each.baseline)).collect();
    let with = |outcome| valid.iter().copied().filter(move |each| each.throughput.outcome == outcome);
    let fastest = with(Outcome::Faster).max_by(|a, b| ratio(a).total_cmp(&ratio(b)));
    let slowest = with(Outcome::Slower).min_by(|a, b| ratio(a).total_cmp(&ratio(b)));
    let change = |each: &Comparison| format!("{} is {}", quoted(&each.variant), speed_change(ratio(each)));
    let clause = |each: &Comparison| {
        format!(
            "{} {} {}",
            change(each),
            if ratio(each) >= 2.0 { "as" } else { "than" },
            quoted(&each.baseline)
        )
    };
    match (&valid[..], fastest, slowest) {
        ([], ..) if measured.is_empty() => {
            "Fewer than two variants were measured, so there is nothing to compare.".to_owned()
        }
        ([], ..) => "These variants cannot be compared: their results do not describe the server.".to_owned(),
        ([only], None, None) => no_clear_winner(result, only),
        ([_], Some(only), _) | ([_], _, Some(only)) => format!("{}.", clause(only)),
        (_, Some(fastest), Some(slowest)) if fastest.baseline == slowest.baseline => {
            format!("{}, and {}.", clause(fastest), change(slowest))
        }
        (_, Some(fastest), Some(slowest)) => format!("{}, and {}.", clause(fastest), clause(slowest)),
        (_, Some(furthest), None) | (_, None, Some(furthest)) => {
            let count = result.variants.iter().filter(|variant| variant.per_second.is_some()).count();
            format!("{}, the largest difference among {count} variants.", clause(furthest))
        }
        (all, None, None) if with(Outcome::Same).count() == all.len() => {
            "Every variant is within 3% of its baseline's throughput.".to_owned()
        }
        (_, None, None) => {
            "No variant's throughput differs from its baseline's by more than the noise.".to_owned()
        }
    }
}

/// Two variants of which neither has a higher throughput.
fn no_clear_winner(result: &CompareResult, comparison: &Comparison) -> String {
    let [variant, baseline] = [&comparison.variant, &comparison.baseline].map(|name| quoted(name));
    let median =
        comparison.latency.get("p50").filter(|p50| matches!(p50.outcome, Outcome::Faster | Outcome::Slower));
    match (comparison.throughput.outcome, median.and_then(|p50| p50.ratio)) {
        (_, Some(ratio)) if both_kept_up(result, comparison) => {
            let ratio = Unit::Ratio.value(ratio);
            format!(
                "Both kept up with the rate; the median latency of {variant} is {ratio} that of {baseline}."
            )
        }
        (_, None) if both_kept_up(result, comparison) => {
            format!(
                "{variant} and {baseline} both kept up with the rate, with no clear difference in median latency."
            )
        }
        (Outcome::Same, _) => format!("{variant} is as fast as {baseline}, to within 3%."),
        _ => format!("Any difference between {variant} and {baseline} is within the noise."),
    }
}
