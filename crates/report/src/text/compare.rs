//! Variants side by side.

use plimsoll_model::result::{
    Basis, CompareResult, Comparison, FindingId, Measured, Outcome, Ratio, TrialMetrics, Trust, Variant,
    Verdict,
};
use plimsoll_model::show;

use super::page::{BAD, GOOD, PLAIN, Page, STRONG, WARNING};
use super::{table, verdict};
use crate::table::{Column, of_variants};
use crate::words::compare::{self as words, cache_only, unrest};
use crate::words::{join, sweep};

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

    for each in result.comparisons.iter().filter(|each| each.throughput.ratio.is_some()) {
        comparison(&mut page, result, each);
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

    super::workers::write(&mut page, &result.fleet);
    verdict::requirements(&mut page, &words::judgements(result));
    trust(&mut page, result);
    page.finish()
}

fn variants(page: &mut Page, variants: &[Variant]) {
    let names = || Column::words("Variant", variants, |variant| Some(variant.name.clone()));
    let at = |variant: &Variant| match variant.measured {
        Measured::Capacity => "capacity".to_owned(),
        Measured::Sweep => "peak".to_owned(),
        Measured::Load(level) => level.to_string(),
    };
    let first = [
        names(),
        Column::words("At", variants, |variant| Some(at(variant))),
        Column::figures("Runs", variants, |variant| Some(variant.runs.len().to_string())),
        Column::figures("Ok/s", variants, words::rate),
        Column::figures("95% interval", variants, words::interval),
    ];
    let bottlenecks =
        Column::words("Bottleneck", variants, |v| v.verdict.bottleneck.map(|id| id.to_string()));
    let rows: Vec<&TrialMetrics> = variants.iter().map(|variant| &variant.figures).collect();
    page.gap();
    table::table(page, first.into_iter().chain(of_variants(&rows, "Load avg")).chain([bottlenecks]));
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

fn failure(page: &mut Page, variant: &Variant) {
    let Some(failure) = &variant.failure else { return };
    page.gap();
    page.styled_row("Failed", BAD, &format!("{}: {}", variant.name, failure.cause));
    for line in failure.output.lines() {
        page.line(PLAIN, &format!("    | {}", line.replace('\t', "  ")));
    }
}

fn comparison(page: &mut Page, result: &CompareResult, comparison: &Comparison) {
    page.gap();
    page.line(STRONG, &format!("  {} against {}", comparison.variant, comparison.baseline));
    let mut row = |label: &str, ratio: &Ratio, note: &str| {
        let style = match ratio.outcome {
            Outcome::Faster => GOOD,
            Outcome::Slower => BAD,
            Outcome::Same | Outcome::Unclear => PLAIN,
        };
        if let Some(words) = words::ratio(ratio) {
            page.styled_row(label, style, &format!("{words}{note}"));
        }
    };
    let both_served = words::both_served(result, comparison);
    row(
        "  Throughput",
        &comparison.throughput,
        if both_served { "; the rate was given, so see the latency" } else { "" },
    );
    let own_load = words::is_under_own_loads(result, comparison);
    for name in words::percentiles(result) {
        let note = if own_load && name == "p50" { "; each under its own load" } else { "" };
        comparison.latency.get(name).into_iter().for_each(|ratio| row(&format!("  {name}"), ratio, note));
    }
    let mut label = "  Differs in";
    for difference in &comparison.differences {
        page.row(std::mem::take(&mut label), &difference.text);
    }
    if let Some(load) = comparison.common_step {
        page.row("  Note", &format!("latency and costs are compared at {load}, a step of both sweeps"));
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

/// Each variant has its own bottleneck, so only what casts doubt on the figures is spelt out, and each kind once.
fn trust(page: &mut Page, result: &CompareResult) {
    page.gap();
    verdict::trust(page, result.verdict.trust);
    let is_told = |verdict: &Verdict, id: FindingId| {
        id == FindingId::IgnoredOrGuessed || (verdict.trust != Trust::Good && id.casts_doubt())
    };
    let mut shown = Vec::new();
    for variant in &result.variants {
        for finding in variant.verdict.findings.iter().filter(|finding| is_told(&variant.verdict, finding.id))
        {
            if !shown.contains(&finding.id) {
                shown.push(finding.id);
                let alike = result.variants.iter().filter(|other| {
                    is_told(&other.verdict, finding.id)
                        && other.verdict.findings.iter().any(|f| f.id == finding.id)
                });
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
