//! What makes a comparison less certain or less fair, and the variants' other findings.

use plimsoll_model::result::{CompareResult, Finding, FindingId, Trust, Variant, Verdict};
use plimsoll_model::show;

use crate::document::{Block, Fact, Tone};
use crate::view::format::{distinct, list, quoted};
use crate::view::sections::verdict::{self, TrustSummary};
use crate::view::sections::workers;

fn names<'a>(variants: impl IntoIterator<Item = &'a Variant>) -> Vec<String> {
    distinct(variants.into_iter().map(|variant| quoted(&variant.name)))
}

pub fn trust(result: &CompareResult) -> TrustSummary {
    let doubted =
        || result.variants.iter().filter(|each| each.verdict.trust != Trust::Good && !each.runs.is_empty());
    let doubts = verdict::doubts(doubted().flat_map(|variant| &variant.verdict.findings));
    let mut trust = TrustSummary::new(result.verdict.trust, doubts);
    if (1..result.variants.len()).contains(&doubted().count()) {
        trust.reason += &format!(" (in {})", list(&names(doubted())));
    }
    trust
}

pub fn alerts(result: &CompareResult) -> Vec<Fact> {
    let failed = names(result.variants.iter().filter(|variant| variant.failure.is_some()));
    let verdicts = result.variants.iter().map(|variant| (variant.name.as_str(), &variant.verdict));
    let first = [
        workers::incomplete(&result.fleet),
        verdict::interrupted(result.interrupted),
        Fact::new("Not finished", list(&failed)).tone(Tone::Bad),
        Fact::lines("Cool-down", short_cooldowns(result).into_iter().flatten()).tone(Tone::Warning),
        Fact::new("Cache only", cache_only(verdicts)).tone(Tone::Warning),
    ];
    let warnings = result.warnings.iter().map(|text| Fact::new("Warning", text.clone()).tone(Tone::Warning));
    Fact::known(first.into_iter().chain(warnings))
}

/// The runs that started before the machines were idle and cool.
fn short_cooldowns(result: &CompareResult) -> Option<[String; 2]> {
    let runs = || result.variants.iter().flat_map(|variant| &variant.runs);
    let causes: Vec<_> = runs().filter_map(|run| run.cooldown.as_ref()?.unrest.as_ref()).collect();
    let what = format!(
        "timed out before {} of {} (for example, {})",
        causes.len(),
        show::counted(runs().count() as u64, "run"),
        causes.first()?,
    );
    Some([what, "--cooldown allows longer".to_owned()])
}

/// Names the variants whose origin was hardly tested. That leaves trust good, but changes what a ratio means.
fn cache_only<'a>(variants: impl Iterator<Item = (&'a str, &'a Verdict)>) -> Option<String> {
    let cached =
        variants.filter(|(_, verdict)| verdict.findings.iter().any(|each| each.id == FindingId::CacheOnly));
    let names = &Vec::from_iter(cached.map(|(name, _)| quoted(name)));
    let verb = if names.len() == 1 { "tests" } else { "test" };
    let reason = "nearly every response was a hit, so the origin was hardly tested";
    (!names.is_empty()).then(|| format!("{} {verb} only the cache: {reason}", list(names)))
}

fn is_warning(variant: &Variant, finding: &Finding) -> bool {
    finding.id == FindingId::IgnoredOrGuessed
        || (variant.verdict.trust != Trust::Good && finding.id.is_about_trust())
}

/// The findings that cast doubt on the metrics.
pub fn warnings(variants: &[Variant]) -> Option<Block> {
    merged_findings(variants, is_warning)
}

pub fn other_findings(variants: &[Variant]) -> Option<Block> {
    merged_findings(variants, |variant, finding| !is_warning(variant, finding))
}

/// Variants usually share their findings, so each is shown once, with the evidence of the first variant that has it.
fn merged_findings(variants: &[Variant], keep: fn(&Variant, &Finding) -> bool) -> Option<Block> {
    let pairs =
        variants.iter().flat_map(|variant| variant.verdict.findings.iter().map(move |each| (variant, each)));
    let pairs: Vec<(&Variant, &Finding)> =
        pairs.filter(|(variant, finding)| keep(variant, finding)).collect();
    let key = |finding: &Finding| (finding.id, finding.subject.clone().filter(|_| finding.id.is_limit()));
    Block::findings(distinct(pairs.iter().map(|(_, finding)| key(finding))).into_iter().filter_map(
        |wanted| {
            let same = || pairs.iter().filter(|(_, finding)| key(finding) == wanted);
            let (first, finding) = same().next()?;
            let mut merged = verdict::finding(finding, &first.verdict);
            merged.evidence = format!("In {}: {}", quoted(&first.name), merged.evidence);
            if let [_, others @ ..] = &names(same().map(|(variant, _)| *variant))[..]
                && !others.is_empty()
            {
                merged.evidence += &format!(" Also in {}.", list(others));
            }
            Some(merged)
        },
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trusted_variant_that_tests_only_the_cache_is_named() {
        let (subject, confirmed, evidence, advice) = Default::default();
        let findings = vec![Finding { id: FindingId::CacheOnly, subject, confirmed, evidence, advice }];
        let cached = Verdict { trust: Trust::Good, findings, ..Verdict::default() };
        let plain = Verdict::default();
        let text = cache_only([("php", &plain), ("varnish", &cached)].into_iter()).unwrap();
        assert!(text.starts_with("\"varnish\" tests only the cache"), "{text}");
        assert_eq!(cache_only([("php", &plain)].into_iter()), None);
    }
}
