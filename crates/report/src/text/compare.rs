//! Variants side by side.

use plimsoll_model::result::{
    Basis, CompareResult, Comparison, Figures, FindingId, Judgement, Level, Measured, Outcome, Ratio, Trust,
    Variant, Verdict,
};
use plimsoll_model::show;

use super::page::{BAD, GOOD, PLAIN, Page, STRONG, WARNING, join};
use super::table::{self, Column};
use super::{sweep, verdict};

pub fn compare(result: &CompareResult) -> String {
    let mut page = Page::default();
    if let Some(title) = &result.title {
        page.gap();
        page.line(STRONG, title);
    }
    variants(&mut page, &result.variants);
    super::workers::warn_if_incomplete(&mut page, &result.fleet);
    if result.interrupted {
        page.gap();
        page.styled_row("Ended early", WARNING, "interrupted");
    }
    for variant in &result.variants {
        curve(&mut page, variant);
        failure(&mut page, variant);
    }
    let measured =
        |name: &str| result.variants.iter().find(|v| v.name == name).map(|variant| variant.measured);
    for each in result.comparisons.iter().filter(|each| each.throughput.ratio.is_some()) {
        comparison(&mut page, each, [measured(&each.variant), measured(&each.baseline)]);
    }
    for warning in &result.warnings {
        page.gap();
        page.styled_row("Warning", WARNING, warning);
    }
    if let Some(words) = unrest(result) {
        page.gap();
        page.styled_row("Cool-down", WARNING, &words);
    }
    if let Some(words) = cache_only(result.variants.iter().map(|each| (each.name.as_str(), &each.verdict))) {
        page.gap();
        page.styled_row("Cache only", WARNING, &words);
    }
    let judgements = result.requirements.iter().map(|required| Judgement {
        requirement: format!("{} for {}", required.judgement.requirement, required.variant),
        ..required.judgement.clone()
    });
    super::workers::write(&mut page, &result.fleet);
    verdict::requirements(&mut page, &judgements.collect::<Vec<_>>());
    trust(&mut page, result);
    page.finish()
}

fn variants(page: &mut Page, variants: &[Variant]) {
    let each = |cell: &dyn Fn(&Variant) -> Option<String>| variants.iter().map(cell).collect::<Vec<_>>();
    let names = || Column::words("Variant", each(&|variant| Some(variant.name.clone())));
    let rate = |variant: &Variant| {
        Some(format!(
            "{}{}",
            if variant.is_lower_bound() { "≥" } else { "" },
            show::number(variant.per_second?)
        ))
    };
    let at = |variant: &Variant| match variant.measured {
        Measured::Capacity => "capacity".to_owned(),
        Measured::Sweep => "peak".to_owned(),
        Measured::Load(level) => level.to_string(),
    };
    let interval = |v: &Variant| Some(format!("{}–{}", show::number(v.low?), show::number(v.high?)));
    let first = [
        names(),
        Column::words("At", each(&|variant| Some(at(variant)))),
        Column::figures("Runs", each(&|variant| Some(variant.runs.len().to_string()))),
        Column::figures("Ok/s", each(&rate)),
        Column::figures("95% interval", each(&interval)),
    ];
    let bottlenecks = Column::words("Bottleneck", each(&|v| v.verdict.bottleneck.map(|id| id.to_string())));
    let rows: Vec<&Figures> = variants.iter().map(|variant| &variant.figures).collect();
    let [p50, p99, failed] = table::replies(&rows);
    let p95 = Column::figures("p95", each(&|v| table::latency(&v.figures, v.figures.latency_ms.p95)));
    let load = Column::figures("Load avg", each(&|v| v.figures.load_average.map(show::number)));
    page.gap();
    table::table(page, first.into_iter().chain([p50, p95, p99, failed, load, bottlenecks]));
    table::tiers(page, names(), &rows);
}

/// The landmarks of each of a variant's sweeps.
fn curve(page: &mut Page, variant: &Variant) {
    let sweeps: Vec<_> =
        variant.runs.iter().filter_map(|run| Some((run.round, run.sweep.as_ref()?))).collect();
    if !sweeps.is_empty() {
        page.gap();
        page.line(STRONG, &format!("  {}", variant.name));
    }
    for (round, found) in sweeps {
        let parts = [
            Some(found.knee.map_or("no knee".to_owned(), |knee| format!("knee at {knee}"))),
            found.latency_degrades.map(|load| format!("latency degrades from {load}")),
            found.failures.map(|failures| format!("failures {}", sweep::failures(failures))),
            found.collapse.map(sweep::collapse),
            found.broken_off_at.map(|load| format!("broken off at {load}")),
            found
                .overload
                .as_ref()
                .map(|overload| format!("after {}, {}", overload.load, sweep::recovery(overload))),
        ];
        page.row(&format!("  Round {round}"), &join(parts, "; "));
    }
}

/// The turns that could not wait for the machines to be idle and cool.
pub(crate) fn unrest(result: &CompareResult) -> Option<String> {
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
pub(crate) fn cache_only<'a>(variants: impl Iterator<Item = (&'a str, &'a Verdict)>) -> Option<String> {
    let names: Vec<&str> = variants
        .filter(|(_, verdict)| verdict.findings.iter().any(|finding| finding.id == FindingId::CacheOnly))
        .map(|(name, _)| name)
        .collect();
    let verb = if names.len() == 1 { "tests" } else { "test" };
    (!names.is_empty()).then(|| {
        format!(
            "{} {verb} only the cache: nearly every reply was a hit, so the origin was hardly tested.",
            names.join("; ")
        )
    })
}

fn failure(page: &mut Page, variant: &Variant) {
    let Some(failure) = &variant.failure else { return };
    page.gap();
    page.styled_row("Failed", BAD, &format!("{}: {}", variant.name, failure.cause));
    for line in failure.output.lines() {
        page.line(PLAIN, &format!("    | {}", line.replace('\t', "  ")));
    }
}

fn comparison(page: &mut Page, comparison: &Comparison, measured: [Option<Measured>; 2]) {
    page.gap();
    page.line(STRONG, &format!("  {} against {}", comparison.variant, comparison.baseline));
    let mut row = |label: &str, ratio: &Ratio, note: &str| {
        let style = match ratio.outcome {
            Outcome::Faster => GOOD,
            Outcome::Slower => BAD,
            Outcome::Same | Outcome::Unclear => PLAIN,
        };
        if let Some(words) = in_words(ratio) {
            page.styled_row(label, style, &format!("{words}{note}"));
        }
    };
    let given_rate =
        matches!(measured[0], Some(Measured::Load(Level::Rate(_)))) && measured[0] == measured[1];
    let both_served = given_rate && comparison.throughput.outcome == Outcome::Same;
    row(
        "  Throughput",
        &comparison.throughput,
        if both_served { "; the rate was given, so see the latency" } else { "" },
    );
    let own_load = measured.iter().any(|how| !matches!(how, Some(Measured::Load(_))));
    for name in ["p50", "p99"] {
        let note = if own_load && name == "p50" { "; each under its own load" } else { "" };
        comparison.latency.get(name).into_iter().for_each(|ratio| row(&format!("  {name}"), ratio, note));
    }
    let mut label = "  Differs in";
    for difference in &comparison.differences {
        page.row(std::mem::take(&mut label), &difference.text);
    }
    match comparison.basis {
        Basis::Rounds(_) => {}
        Basis::SeparateRuns => page.row("  Note", "the runs were not interleaved, so a change in the machine looks like one in the server"),
        Basis::AssumedNoise(noise) => page.row(
            "  Note",
            &format!(
                "one run a side shows no spread, so runs are assumed to vary by {} (--noise); give a folder of runs for each side to measure it",
                show::percent(noise)
            ),
        ),
    }
}

pub(crate) fn in_words(ratio: &Ratio) -> Option<String> {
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

/// Each variant has its own bottleneck, so only what casts doubt on the figures is spelt out, and each kind once.
fn trust(page: &mut Page, result: &CompareResult) {
    page.gap();
    verdict::trust(page, result.verdict.trust);
    let doubted = || result.variants.iter().filter(|variant| variant.verdict.trust != Trust::Good);
    let mut shown = Vec::new();
    for variant in doubted() {
        for finding in variant.verdict.findings.iter().filter(|finding| finding.id.casts_doubt()) {
            if !shown.contains(&finding.id) {
                shown.push(finding.id);
                let alike =
                    doubted().filter(|other| other.verdict.findings.iter().any(|f| f.id == finding.id));
                page.gap();
                page.line(
                    STRONG,
                    &format!("  {}, in {}", finding.id, join(alike.map(|v| Some(v.name.clone())), "; ")),
                );
                page.row("  Seen", &finding.evidence);
                page.row("  Next", &finding.advice);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use plimsoll_model::result::Finding;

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
        let ratio = Ratio {
            ratio: Some(1.1),
            low: Some(0.998),
            high: Some(1.22),
            outcome: Outcome::Unclear,
            repeats_needed: Some(8),
        };
        assert_eq!(
            in_words(&ratio).unwrap(),
            "unclear: 1.10× (95%: 0.998–1.22); about 8 repeats would settle it"
        );
        assert_eq!(in_words(&Ratio::default()), None);
    }
}
