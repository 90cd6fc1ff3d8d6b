//! Variants side by side.

mod charts;
mod names;

use plimsoll_model::result::{
    Basis, CompareResult, Comparison, Finding, Judgement, Measured, Outcome, Provenance, Ratio, TrialMetrics,
    Trust, Variant,
};
use plimsoll_model::show;

use super::{Block, Caveat, Column, Note, Section, Tone, View};
use super::{distinct, join, listed, repeat, verdict};
use crate::chart::Unit;
use crate::words::compare::{both_served, interval, named, rate};
use crate::{table, words};

pub(super) fn view(result: &CompareResult, provenance: Option<&Provenance>) -> View {
    let (result, origin) = &names::shortened(result);
    let judgements = words::compare::judgements(result);
    let variants = &result.variants;
    let mut trials = variants.iter().flat_map(|variant| &variant.runs).flat_map(|run| &run.trials);
    let each_setup = variants.iter().map(|variant| Block::folded(variant.name.clone(), [setup(variant)]));
    View {
        kind: "Comparison",
        version: result.version.clone(),
        when: trials.next().map(|trial| trial.started_at),
        subject: result
            .title
            .clone()
            .or(origin.clone())
            .unwrap_or_else(|| show::counted(variants.len() as u64, "variant")),
        headline: headline(result),
        caveats: caveats(result, &judgements),
        tiles: Vec::new(),
        sections: vec![
            Section::new("", [charts::throughput(result), side_by_side(variants)]),
            Section::new("Is it noise?", [charts::ratios(result), ratios(result), basis(result)]),
            Section::new("What differs", [differences(result), charts::cost(variants)]),
            Section::new("Against load", [charts::sweeps(variants), landmarks(variants)]),
            Section::new("Not measured", variants.iter().flat_map(failure)),
            verdict::requirements(&judgements),
            Section::new("Latency", [charts::percentiles(variants)]),
            Section::detail("Findings", [findings(variants)]),
            repeat::section(provenance, &result.version, Vec::new(), each_setup.collect()),
        ],
    }
}

/// `12% faster`, `3.4× as fast`.
fn by_how_much(ratio: f64) -> String {
    match ratio {
        2.0.. => format!("{}× as fast", show::number((ratio * 10.0).round() / 10.0)),
        1.0.. => format!("{} faster", show::percent(ratio - 1.0)),
        _ => format!("{} slower", show::percent(1.0 - ratio)),
    }
}

fn headline(result: &CompareResult) -> String {
    let ratio = |comparison: &Comparison| comparison.throughput.ratio.unwrap_or(1.0);
    let measured: Vec<&Comparison> =
        result.comparisons.iter().filter(|each| each.throughput.ratio.is_some()).collect();
    let is_valid =
        |name: &String| named(result, name).is_none_or(|variant| variant.verdict.trust != Trust::Invalid);
    let valid: Vec<&Comparison> =
        measured.iter().copied().filter(|each| is_valid(&each.variant) && is_valid(&each.baseline)).collect();
    let with = |outcome| valid.iter().copied().filter(move |each| each.throughput.outcome == outcome);
    let fastest = with(Outcome::Faster).max_by(|a, b| ratio(a).total_cmp(&ratio(b)));
    let slowest = with(Outcome::Slower).min_by(|a, b| ratio(a).total_cmp(&ratio(b)));
    let clause = |each: &Comparison| {
        let word = if ratio(each) >= 2.0 { "as" } else { "than" };
        format!("{} is {} {word} {}", each.variant, by_how_much(ratio(each)), each.baseline)
    };
    match (&valid[..], fastest, slowest) {
        ([], ..) if measured.is_empty() => {
            "No two variants were measured, so none can be compared.".to_owned()
        }
        ([], ..) => "These variants cannot be compared: their figures do not describe the server.".to_owned(),
        ([only], None, None) => alike(result, only),
        ([_], Some(only), _) | ([_], _, Some(only)) => format!("{}.", clause(only)),
        (_, Some(fastest), Some(slowest)) if fastest.baseline == slowest.baseline => {
            format!("{}, and {} is {}.", clause(fastest), slowest.variant, by_how_much(ratio(slowest)))
        }
        (_, Some(fastest), Some(slowest)) => format!("{}, and {}.", clause(fastest), clause(slowest)),
        (_, Some(furthest), None) | (_, None, Some(furthest)) => {
            let count = result.variants.iter().filter(|variant| variant.per_second.is_some()).count();
            format!("{}, the widest gap among {count} variants.", clause(furthest))
        }
        (all, None, None) if with(Outcome::Same).count() == all.len() => {
            "Every variant is within 3% of its baseline’s throughput.".to_owned()
        }
        (_, None, None) => {
            "No variant’s throughput differs from its baseline’s by more than the noise.".to_owned()
        }
    }
}

/// Two variants of which neither has more throughput.
fn alike(result: &CompareResult, comparison: &Comparison) -> String {
    let Comparison { variant, baseline, throughput, .. } = comparison;
    let median =
        comparison.latency.get("p50").filter(|p50| matches!(p50.outcome, Outcome::Faster | Outcome::Slower));
    match (throughput.outcome, median.and_then(|p50| p50.ratio)) {
        (_, Some(ratio)) if both_served(result, comparison) => {
            format!(
                "Both served the rate; the median latency of {variant} is {} that of {baseline}.",
                Unit::Times.value(ratio)
            )
        }
        (_, None) if both_served(result, comparison) => {
            format!("{variant} and {baseline} both served the rate, with no clear gap in median latency.")
        }
        (Outcome::Same, _) => format!("{variant} is as fast as {baseline}, to within 3%."),
        _ => format!("These runs cannot tell {variant} from {baseline}: any difference is within the noise."),
    }
}

fn caveats(result: &CompareResult, judgements: &[Judgement]) -> Vec<Caveat> {
    let doubted =
        result.variants.iter().filter(|each| each.verdict.trust != Trust::Good && !each.runs.is_empty());
    let doubts = verdict::doubts(doubted.clone().flat_map(|variant| &variant.verdict.findings));
    let mut trust = verdict::trust(result.verdict.trust, &doubts);
    let names: Vec<String> = doubted.map(|variant| variant.name.clone()).collect();
    if (1..result.variants.len()).contains(&names.len()) {
        trust.text = format!("{} This concerns {}.", trust.text, listed(&names));
    }
    let failed: Vec<String> =
        result.variants.iter().filter(|each| each.failure.is_some()).map(|each| each.name.clone()).collect();
    let failed =
        (!failed.is_empty()).then(|| Caveat::new(Tone::Bad, "Not measured to the end", listed(&failed)));
    let unrest = words::compare::unrest(result)
        .map(|words| Caveat::new(Tone::Warning, "Not at rest", format!("The cooldown {words}.")));
    let cache_only =
        words::compare::cache_only(result.variants.iter().map(|each| (each.name.as_str(), &each.verdict)))
            .map(|words| Caveat::new(Tone::Warning, "Cache only", words));
    let warnings = result.warnings.iter().map(|warning| Caveat::new(Tone::Warning, "Warning", warning));
    let first = [
        Some(trust),
        verdict::outcome(judgements),
        verdict::interruption(result.interrupted),
        failed,
        unrest,
        cache_only,
    ];
    first.into_iter().flatten().chain(warnings).collect()
}

fn measured_at(variant: &Variant) -> String {
    match variant.measured {
        Measured::Capacity => "capacity".to_owned(),
        Measured::Sweep => "the peak".to_owned(),
        Measured::Load(level) => level.to_string(),
    }
}

fn side_by_side(variants: &[Variant]) -> Option<Block> {
    let first = [
        Column::words("Variant", variants, |variant| Some(variant.name.clone())),
        Column::figures("Successes/s", variants, rate),
        Column::figures("95% interval", variants, interval),
        Column::words("At", variants, |variant| Some(measured_at(variant))),
        Column::figures("Runs", variants, |variant| Some(variant.runs.len().to_string())),
    ];
    let limits = Column::words("Limited by", variants, |variant| verdict::limit(&variant.verdict));
    let figures: Vec<&TrialMetrics> = variants.iter().map(|variant| &variant.figures).collect();
    Block::table(first.into_iter().chain(table::of_variants(&figures, "Load average")).chain([limits]))
}

fn ratios(result: &CompareResult) -> Option<Block> {
    let rows: Vec<&Comparison> =
        result.comparisons.iter().filter(|each| each.throughput.ratio.is_some()).collect();
    let column = |heading: &str, ratio: &dyn Fn(&Comparison) -> Option<Ratio>| {
        let tone = |each: &&Comparison| match ratio(each).map(|ratio| ratio.outcome) {
            Some(Outcome::Faster) => Tone::Good,
            Some(Outcome::Slower) => Tone::Bad,
            _ => Tone::Plain,
        };
        Column::words(heading, &rows, |each| words::compare::ratio(&ratio(each)?)).toned(&rows, tone)
    };
    let baselines = distinct(rows.iter().map(|each| &each.baseline)).len();
    let first = [
        Column::words("Variant", &rows, |each| Some(each.variant.clone())),
        Column::words("Against", &rows, |each| (baselines > 1).then(|| each.baseline.clone())),
        column("Throughput", &|each| Some(each.throughput)),
    ];
    let latency = words::compare::percentiles(result).into_iter().map(|name| {
        let heading = format!("{} latency", if name == "p50" { "Median" } else { name });
        column(&heading, &|each| each.latency.get(name).copied())
    });
    Block::table(first.into_iter().chain(latency))
}

fn basis(result: &CompareResult) -> Option<Block> {
    let measured = result.comparisons.iter().filter(|each| each.throughput.ratio.is_some());
    let bases = measured.clone().map(|comparison| match comparison.basis {
        Basis::Rounds(rounds) => {
            format!("The intervals are from {}.", show::counted(rounds.into(), "interleaved round"))
        }
        Basis::SeparateRuns => {
            "The runs were not interleaved, so a change in the machine looks like one in the server."
                .to_owned()
        }
        Basis::AssumedNoise(noise) => {
            format!(
                "One run a side shows no spread, so runs are assumed to vary by {}.",
                show::percent(noise)
            )
        }
    });
    let loads = measured.filter_map(|comparison| match comparison.common_step {
        Some(load) => Some(format!("For {}, latency and costs are compared at {load}.", comparison.variant)),
        None => words::compare::is_under_own_loads(result, comparison)
            .then(|| "Each variant’s latency is under its own load.".to_owned()),
    });
    let sentences = distinct(bases.chain(loads));
    (!sentences.is_empty()).then(|| Block::Text(sentences.join(" ")))
}

fn differences(result: &CompareResult) -> Option<Block> {
    Block::facts(result.comparisons.iter().map(|comparison| {
        let settings = named(result, &comparison.variant).zip(named(result, &comparison.baseline));
        let settings = settings.into_iter().flat_map(|(ours, theirs)| {
            ours.parameters.iter().filter_map(|(name, value)| {
                let other = theirs.parameters.get(name).filter(|other| *other != value)?;
                Some(format!("{name} is {value}, against {other}"))
            })
        });
        let seen = comparison.differences.iter().map(|difference| difference.text.clone());
        (comparison.variant.clone(), Some(join(settings.chain(seen).map(Some), "\n")))
    }))
}

/// The landmarks of each of the variants' sweeps.
fn landmarks(variants: &[Variant]) -> Option<Block> {
    let sweeps = variants.iter().flat_map(|variant| {
        variant.runs.iter().filter_map(move |run| Some((variant, run.round, run.sweep.as_ref()?)))
    });
    let rows: Vec<_> = sweeps.collect();
    Block::table([
        Column::words("Variant", &rows, |(variant, ..)| Some(variant.name.clone())),
        Column::figures("Round", &rows, |(_, round, _)| Some(round.to_string())),
        Column::figures("Knee", &rows, |(.., sweep)| sweep.knee.map(|knee| knee.to_string())),
        Column::figures("Latency degrades", &rows, |(.., sweep)| {
            sweep.latency_degrades.map(|load| load.to_string())
        }),
        Column::words("Failures", &rows, |(.., sweep)| sweep.failures.map(words::sweep::failures)),
        Column::figures("Broken off at", &rows, |(.., sweep)| {
            sweep.broken_off_at.map(|load| load.to_string())
        }),
        Column::words("Collapse", &rows, |(.., sweep)| sweep.collapse.map(words::sweep::collapse)),
        Column::words("After an overload", &rows, |(.., sweep)| {
            sweep.overload.as_ref().map(words::sweep::recovery)
        }),
    ])
}

fn failure(variant: &Variant) -> Vec<Option<Block>> {
    let Some(failure) = &variant.failure else { return Vec::new() };
    let note = Note {
        tone: Tone::Bad,
        title: variant.name.clone(),
        tags: Vec::new(),
        seen: failure.cause.clone(),
        next: String::new(),
    };
    vec![
        Block::notes([note]),
        (!failure.output.is_empty()).then(|| Block::Code(failure.output.replace('\t', "  "))),
    ]
}

/// Variants mostly share their findings, so each is told once, with the evidence of the first that has it.
fn findings(variants: &[Variant]) -> Option<Block> {
    let all = || {
        variants
            .iter()
            .flat_map(|variant| variant.verdict.findings.iter().map(move |finding| (variant, finding)))
    };
    let kind_of = |finding: &Finding| (finding.id, finding.subject.clone().filter(|_| finding.id.is_limit()));
    Block::notes(distinct(all().map(|(_, finding)| kind_of(finding))).into_iter().filter_map(|kind| {
        let alike: Vec<_> = all().filter(|(_, finding)| kind_of(finding) == kind).collect();
        let (first, finding) = alike.first()?;
        let mut note = verdict::note(finding, &first.verdict);
        note.seen = format!("In {}: {}", first.name, note.seen);
        let others: Vec<String> = alike[1..].iter().map(|(variant, _)| variant.name.clone()).collect();
        if !others.is_empty() {
            note.seen = format!("{}. Also in {}.", note.seen.trim_end_matches('.'), listed(&others));
        }
        Some(note)
    }))
}

fn setup(variant: &Variant) -> Option<Block> {
    let parameters = variant.parameters.iter().map(|(name, value)| Some(format!("{name} = {value}")));
    let mut facts = vec![("Parameters", Some(join(parameters, "\n")))];
    if let Some(run) = variant.typical.as_ref().map(|typical| &typical.measurement) {
        facts.extend(repeat::requests(&run.setup));
        facts.push(("Load", Some(repeat::load(&run.setup.load, &run.setup))));
        facts.extend(repeat::negotiated(run));
    }
    Block::facts(facts)
}
