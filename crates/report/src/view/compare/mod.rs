//! Variants side by side.

mod doubts;
mod headline;
mod names;
mod ratios;

use plimsoll_model::result::{CompareResult, Judgement, Provenance, TrialMetrics, Variant};
use plimsoll_model::show;

use super::charts::variants as charts;
use super::format::{self, quoted};
use super::sections::{reproduce, trials, verdict, workers};
use super::{accounting, sweep};
use crate::document::{Block, Column, Document, Fact, Section, Tone};

/// With more variants, their diagrams are detail.
const MAIN_DIAGRAMS: usize = 2;

pub fn document(original: &CompareResult, provenance: Option<&Provenance>) -> Document {
    let (result, origin) = &names::shortened(original);
    let (variants, judgements) = (&result.variants, judgements(result));
    let mut all_trials = variants.iter().flat_map(|variant| &variant.runs).flat_map(|run| &run.trials);
    let (title, trust) = (result.title.clone().or(origin.clone()), doubts::trust(result));
    let mut reproduce = reproduce::section(provenance, &result.version, Vec::new());
    reproduce.blocks.extend(variants.iter().filter_map(setup));
    let names = Column::text("Variant", variants, |variant| Some(variant.name.clone()));
    let costs = [charts::cost(variants), trials::tier_costs(names, &metrics(variants))];
    Document {
        kind: "Comparison",
        heading: Vec::from_iter(title.clone()),
        subject: title.unwrap_or_else(|| show::counted(variants.len() as u64, "variant")),
        version: result.version.clone(),
        started_at: all_trials.next().and_then(|trial| format::timestamp(trial.started_at)),
        headline: headline::of(result),
        badges: trust.badges(&judgements),
        alerts: doubts::alerts(result),
        tiles: Vec::new(),
        // The table is the one place with the full names.
        overview: Section::new("", [charts::throughput(result), table(&original.variants)]),
        verdict: vec![
            verdict::requirements(&judgements),
            Section::new("Verdict", [Block::facts([trust.fact()]), doubts::warnings(variants)]).supporting(),
        ],
        sections: vec![
            Section::new(
                "Against the baseline",
                [charts::ratios(result)].into_iter().chain(ratios::blocks(result)),
            ),
            Section::new("Server cost", costs),
            Section::new("Limits", variants.iter().flat_map(|variant| limits(variant, variants.len())))
                .supporting(),
            Section::new("Sweeps", [charts::sweeps(variants)].into_iter().chain(variants.iter().map(sweeps))),
            Section::new("Failures", variants.iter().flat_map(failure)),
            Section::new("Latency", [charts::percentiles(variants)]),
            Section::new("Findings", [doubts::other_findings(variants)]).detail(),
            workers::section(&result.fleet),
            reproduce,
        ],
    }
}

/// Each requirement with the name of the variant that it was judged for.
fn judgements(result: &CompareResult) -> Vec<Judgement> {
    let judgements = result.requirements.iter().map(|each| Judgement {
        requirement: format!("{} for {}", each.judgement.requirement, quoted(&each.variant)),
        ..each.judgement.clone()
    });
    judgements.collect()
}

fn metrics(variants: &[Variant]) -> Vec<&TrialMetrics> {
    variants.iter().map(|variant| &variant.figures).collect()
}

fn table(variants: &[Variant]) -> Option<Block> {
    let interval = |variant: &Variant| variant.low.zip(variant.high).map(format::range);
    let mut columns = vec![
        Column::text("Variant", variants, |variant| Some(variant.name.clone())),
        Column::text("At", variants, |variant| Some(charts::measured_at(variant))),
        Column::numeric("Runs", variants, |variant| Some(variant.runs.len().to_string())),
        Column::numeric(&format::rate_unit(charts::load_unit(variants)), variants, charts::rate),
        Column::numeric("95% CI", variants, interval),
    ];
    columns.extend(trials::latency_and_failures(&metrics(variants), &["p50", "p95", "p99"]));
    columns.extend([
        Column::numeric("Load avg", variants, |variant| variant.figures.load_average.map(show::number)),
        Column::text("Bottleneck", variants, |variant| variant.verdict.bottleneck.map(|id| id.to_string())),
    ]);
    Block::table(columns)
}

/// Where a variant's latency goes, and what would limit it next.
fn limits(variant: &Variant, variant_count: usize) -> [Option<Block>; 2] {
    let name = quoted(&variant.name);
    let diagram = accounting::block(&variant.verdict, Some(&name));
    let mut facts = Fact::known(verdict::outlook(&variant.verdict));
    if !facts.is_empty() {
        facts.insert(0, Fact::new("Bottleneck", verdict::bottleneck(&variant.verdict)));
    }
    let diagram = if variant_count <= MAIN_DIAGRAMS { diagram } else { Block::collapsed(&name, [diagram]) };
    [diagram, Block::group(name, facts)]
}

fn sweeps(variant: &Variant) -> Option<Block> {
    let rounds = variant
        .runs
        .iter()
        .map(|run| Fact::new(&format!("Round {}", run.round), run.sweep.as_ref().map(sweep::in_brief)));
    Block::group(quoted(&variant.name), rounds)
}

fn failure(variant: &Variant) -> Vec<Option<Block>> {
    let Some(failure) = &variant.failure else { return Vec::new() };
    let cause = Fact::new("Failed", format!("{}: {}", quoted(&variant.name), failure.cause));
    vec![Block::facts([cause.tone(Tone::Bad)]), Block::code(failure.output.replace('\t', "  "))]
}

fn setup(variant: &Variant) -> Option<Block> {
    let parameters = variant.parameters.iter().map(|(name, value)| format!("{name} = {value}"));
    let run = variant.typical.iter().flat_map(|typical| reproduce::run_facts(&typical.measurement));
    Block::collapsed(
        &variant.name,
        [Block::facts([Fact::lines("Parameters", parameters)].into_iter().chain(run))],
    )
}
