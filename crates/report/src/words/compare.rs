//! Variants against each other.

use plimsoll_model::result::{
    CompareResult, Comparison, FindingId, Judgement, Level, Measured, Outcome, Ratio, Variant, Verdict,
};
use plimsoll_model::show;

pub fn named<'a>(result: &'a CompareResult, name: &str) -> Option<&'a Variant> {
    result.variants.iter().find(|variant| variant.name == name)
}

/// When both sides were given the same rate and served it, only the latency can tell them apart.
pub fn both_served(result: &CompareResult, comparison: &Comparison) -> bool {
    let [ours, theirs] =
        [&comparison.variant, &comparison.baseline].map(|name| Some(named(result, name)?.measured));
    matches!(ours, Some(Measured::Load(Level::Rate(_))))
        && ours == theirs
        && comparison.throughput.outcome == Outcome::Same
}

/// The percentiles whose ratios are shown: p50, p99, and any other that a requirement names or failed on.
pub fn percentiles(result: &CompareResult) -> Vec<&'static str> {
    let is_judged = |name: &str| {
        let names = |text: &str| text.to_lowercase().trim_start_matches("slower, ").starts_with(name);
        result
            .requirements
            .iter()
            .any(|each| names(&each.judgement.requirement) || names(&each.judgement.observed))
    };
    ["p50", "p90", "p95", "p99"]
        .into_iter()
        .filter(|name| matches!(*name, "p50" | "p99") || is_judged(name))
        .collect()
}

/// Marked where a search ended before the server's limit.
pub fn rate(variant: &Variant) -> Option<String> {
    Some(super::marked(show::number(variant.per_second?), variant.is_lower_bound()))
}

pub fn interval(variant: &Variant) -> Option<String> {
    variant.low.zip(variant.high).map(super::range)
}

/// Each requirement with the name of the variant that it was judged for.
pub fn judgements(result: &CompareResult) -> Vec<Judgement> {
    let each = result.requirements.iter().map(|required| Judgement {
        requirement: format!("{} for {}", required.judgement.requirement, required.variant),
        ..required.judgement.clone()
    });
    each.collect()
}

/// Whether the latencies that it sets side by side were each measured under a load of their own.
pub fn is_under_own_loads(result: &CompareResult, comparison: &Comparison) -> bool {
    let is_given =
        |name: &str| named(result, name).is_some_and(|it| matches!(it.measured, Measured::Load(_)));
    comparison.common_step.is_none() && !(is_given(&comparison.variant) && is_given(&comparison.baseline))
}

/// The turns that could not wait for the machines to be idle and cool.
pub fn unrest(result: &CompareResult) -> Option<String> {
    let runs = || result.variants.iter().flat_map(|variant| &variant.runs);
    let hurried: Vec<_> = runs().filter_map(|run| run.cooldown.as_ref()?.unrest.as_ref()).collect();
    Some(format!(
        "ran out before {} of {} (once, {}); --cooldown allows longer",
        hurried.len(),
        show::counted(runs().count() as u64, "run"),
        hurried.first()?,
    ))
}

/// Names the variants whose origin was hardly tested. That leaves trust good, but changes what a ratio means.
pub fn cache_only<'a>(variants: impl Iterator<Item = (&'a str, &'a Verdict)>) -> Option<String> {
    let names: Vec<&str> = variants
        .filter(|(_, verdict)| verdict.findings.iter().any(|finding| finding.id == FindingId::CacheOnly))
        .map(|(name, _)| name)
        .collect();
    let verb = if names.len() == 1 { "tests" } else { "test" };
    (!names.is_empty()).then(|| {
        format!(
            "{} {verb} only the cache: nearly every response was a hit, so the origin was hardly tested.",
            names.join("; ")
        )
    })
}

pub fn ratio(ratio: &Ratio) -> Option<String> {
    // A third decimal where two would hide which side of 1 a figure is on.
    let times = |value: f64| match value {
        0.97..1.03 => format!("{value:.3}"),
        0.1..10.0 => format!("{value:.2}"),
        _ => show::number(value),
    };
    let interval = match ratio.low.zip(ratio.high) {
        Some((low, high)) => format!("95%: {}–{}", times(low), times(high)),
        None => "one round gives no interval".to_owned(),
    };
    let repeats = match ratio.repeats_needed {
        Some(101..) => "; it would take over 100 repeats to settle".to_owned(),
        Some(repeats) => format!("; about {repeats} repeats would settle it"),
        None => String::new(),
    };
    Some(format!("{}: {}× ({interval}){repeats}", ratio.outcome, times(ratio.ratio?)))
}

#[cfg(test)]
mod tests {
    use plimsoll_model::result::{Finding, Trust};

    use super::*;

    #[test]
    fn a_trusted_variant_that_tests_only_the_cache_is_named() {
        let (subject, confirmed, evidence, advice) = Default::default();
        let findings = vec![Finding { id: FindingId::CacheOnly, subject, confirmed, evidence, advice }];
        let cached = Verdict { trust: Trust::Good, bottleneck: None, findings };
        let plain = Verdict::default();
        let words = cache_only([("php", &plain), ("varnish", &cached)].into_iter()).unwrap();
        assert!(words.starts_with("varnish tests only the cache"), "{words}");
        assert_eq!(cache_only([("php", &plain)].into_iter()), None);
    }

    #[test]
    fn an_unclear_ratio_says_what_would_settle_it() {
        let unclear = Ratio {
            ratio: Some(1.1),
            low: Some(0.998),
            high: Some(1.22),
            outcome: Outcome::Unclear,
            repeats_needed: Some(8),
        };
        assert_eq!(
            ratio(&unclear).unwrap(),
            "unclear: 1.10× (95%: 0.998–1.22); about 8 repeats would settle it"
        );
        assert_eq!(ratio(&Ratio::default()), None);
    }
}
