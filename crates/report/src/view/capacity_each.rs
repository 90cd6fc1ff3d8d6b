//! The capacities of a plan's scenarios, side by side.

use plimsoll_model::result::{
    CapacityEachResult, CapacityResult, Judgement, Limit, Provenance, ScenarioCapacity, TrialMetrics, Trust,
};
use plimsoll_model::show;

use super::capacity;
use super::format::{self, REQUEST, distinct, join, list, lower_bound_if, quoted, truncated};
use super::sections::{reproduce, trials, verdict, workers};
use crate::chart::{Bar, Bars, Chart, Colour, LegendEntry, Spacing, Unit};
use crate::document::{Block, Column, Document, Fact, Section, Tone};

const GOAL: &str = "The highest rate at which each scenario, alone, meets the requirements";
const SCOPE: &str = "the search with the lowest capacity";
/// Charts are most of a page's size, and a plan may have a hundred scenarios.
const MAX_CHARTED: usize = 10;
/// How many scenarios a sentence names.
const MAX_NAMED: usize = 3;
const NAME_CHARS: usize = 40;

pub fn document(result: &CapacityEachResult, provenance: Option<&Provenance>) -> Document {
    let scenarios = &result.scenarios;
    let all_judged = judgements(scenarios, |search| search.has_answer() || !search.was_stopped());
    // Where there is no capacity, `problem` gives the cause instead.
    let mut unmet = judgements(scenarios, CapacityResult::has_answer);
    unmet.retain(|each| !each.passed || each.warning);
    let starts = searches(scenarios).filter_map(|search| Some(search.trials.first()?.started_at));
    let effort = format!(
        "{}, {} of load",
        show::counted(searches(scenarios).map(|search| search.trials.len() as u64).sum(), "trial"),
        show::seconds(result.seconds.round())
    );
    let facts = scenarios.iter().map(problem).chain([Fact::new("Searches", effort)]);
    Document {
        kind: "Capacity of each scenario",
        subject: result.title.clone(),
        heading: vec![title(&result.title, scenarios.len()), GOAL.to_owned()],
        version: result.version.clone(),
        started_at: starts.reduce(f64::min).and_then(format::timestamp),
        headline: headline(result),
        badges: verdict::badges(&result.verdict, &all_judged),
        alerts: alerts(result),
        tiles: Vec::new(),
        overview: Section::new("", [table(scenarios), Block::facts(facts), chart(scenarios)]),
        verdict: verdict::sections_with(&result.verdict, &unmet, "not known", Some(SCOPE)),
        sections: vec![
            details(scenarios),
            workers::section(&result.fleet),
            reproduce::section(provenance, &result.version, Vec::new()),
        ],
    }
}

pub fn title(plan: &str, scenarios: usize) -> String {
    format!("{plan}: {}", show::counted(scenarios as u64, "scenario"))
}

fn searches(scenarios: &[ScenarioCapacity]) -> impl Iterator<Item = &CapacityResult> {
    scenarios.iter().flat_map(|scenario| &scenario.search)
}

fn names<'a>(scenarios: impl Iterator<Item = &'a ScenarioCapacity>) -> Option<String> {
    match Vec::from_iter(scenarios.map(|scenario| quoted(&scenario.name))) {
        names if names.is_empty() => None,
        names if names.len() <= MAX_NAMED => Some(list(&names)),
        names => Some(truncated(names, MAX_NAMED).join(", ")),
    }
}

fn has_no_capacity(scenario: &ScenarioCapacity) -> bool {
    scenario.per_second.is_none() && !scenario.is_unfinished()
}

fn headline(result: &CapacityEachResult) -> String {
    let scenarios = &result.scenarios;
    let is_complete = !scenarios.iter().any(ScenarioCapacity::is_unfinished);
    let lowest = scenarios.iter().find_map(|scenario| {
        let search = scenario.search.as_ref().filter(|search| search.verdict.is_valid())?;
        let (name, so_far) = (quoted(&scenario.name), if is_complete { "" } else { " so far" });
        Some(format!("{name} has the lowest capacity{so_far}: {}.", capacity::in_brief(search)?))
    });
    let missing = names(scenarios.iter().filter(|scenario| has_no_capacity(scenario)));
    match (lowest, missing) {
        (None, None) if is_complete => verdict::invalid_headline("These searches", &result.verdict),
        (None, None) => "The searches ended before they found a capacity.".to_owned(),
        (lowest, missing) => {
            join([lowest, missing.map(|it| format!("No capacity was found for {it}."))], " ")
        }
    }
}

fn alerts(result: &CapacityEachResult) -> Vec<Fact> {
    let unfinished = names(result.scenarios.iter().filter(|scenario| scenario.is_unfinished()));
    let unrest = |scenario: &ScenarioCapacity| scenario.cooldown.as_ref()?.unrest.clone();
    let restless = || result.scenarios.iter().filter(|scenario| unrest(scenario).is_some());
    let cooldown = names(restless())
        .zip(restless().find_map(unrest))
        .map(|(names, cause)| format!("timed out before {names} ({cause}); --cooldown allows longer"));
    Fact::known([
        workers::incomplete(&result.fleet),
        verdict::interrupted(result.interrupted),
        Fact::new("Not finished", unfinished).tone(Tone::Warning),
        Fact::new("Cool-down", cooldown).tone(Tone::Warning),
    ])
}

/// Each requirement of some of the searches, with the name of its scenario.
fn judgements(scenarios: &[ScenarioCapacity], is_wanted: fn(&CapacityResult) -> bool) -> Vec<Judgement> {
    let mut all = Vec::new();
    for scenario in scenarios {
        let judged = scenario.search.iter().filter(|search| is_wanted(search));
        all.extend(judged.flat_map(|search| &search.requirements).map(|each| Judgement {
            requirement: format!("{} for {}", each.requirement, quoted(&scenario.name)),
            ..each.clone()
        }));
    }
    all
}

/// The outcome of a scenario's search, as a clause.
pub fn outcome(scenario: &ScenarioCapacity) -> String {
    let search = scenario.search.as_ref();
    match (&scenario.failure, search) {
        (Some(failure), _) => join([search.and_then(capacity::in_brief), Some(failure.cause.clone())], "; "),
        (None, Some(search)) => capacity::in_brief(search).unwrap_or_else(|| capacity::why_none(search)),
        (None, None) => "not searched".to_owned(),
    }
}

/// Why a scenario that was begun has no capacity, or why its search failed.
fn problem(scenario: &ScenarioCapacity) -> Fact {
    let (label, tone) = match scenario {
        ScenarioCapacity { failure: Some(_), .. } => ("Failed", Tone::Bad),
        _ if has_no_capacity(scenario) => ("No capacity", Tone::Bad),
        ScenarioCapacity { per_second: None, search: Some(_), .. } => ("Cut short", Tone::Plain),
        _ => return Fact::new("", None),
    };
    Fact::new(label, format!("{}: {}", quoted(&scenario.name), outcome(scenario))).tone(tone)
}

fn at_capacity(scenario: &ScenarioCapacity) -> Option<&TrialMetrics> {
    Some(&scenario.search.as_ref()?.confirming()?.figures)
}

/// What the rates count. Scenarios of different units have only the iteration in common.
fn load_unit(scenarios: &[ScenarioCapacity]) -> &'static str {
    match distinct(searches(scenarios).map(|search| format::load_unit(search.setup.as_ref())))[..] {
        [unit] => unit,
        _ => "iteration",
    }
}

fn rate(scenario: &ScenarioCapacity, per_second: Option<f64>) -> Option<String> {
    Some(lower_bound_if(show::number(per_second?), scenario.search.as_ref()?.capacity.at_least))
}

fn capacity_or_state(scenario: &ScenarioCapacity) -> String {
    let state = match scenario.search {
        _ if has_no_capacity(scenario) => "none",
        Some(_) => "cut short",
        None => "not searched",
    };
    rate(scenario, scenario.per_second).unwrap_or_else(|| state.to_owned())
}

fn bottleneck(scenario: &ScenarioCapacity) -> Option<String> {
    let search = scenario.search.as_ref().filter(|_| scenario.per_second.is_some())?;
    if search.capacity.limit == Limit::Ceiling {
        return Some("not reached".to_owned());
    }
    let found = search.verdict.findings.iter().find(|each| Some(each.id) == search.verdict.bottleneck);
    Some(found.map_or("not known".to_owned(), |found| verdict::finding(found, &search.verdict).name))
}

fn table(rows: &[ScenarioCapacity]) -> Option<Block> {
    let unit = load_unit(rows);
    let mut columns = vec![
        Column::text("Scenario", rows, |row| Some(row.name.clone())).clipped(NAME_CHARS),
        Column::numeric(&format::rate_unit(unit), rows, |row| Some(capacity_or_state(row)))
            .tones(rows, |row| Tone::bad_if(has_no_capacity(row))),
        Column::numeric("req/s", rows, |row| rate(row, row.requests_per_second).filter(|_| unit != REQUEST)),
    ];
    // A statistic of one step would be a column with one cell.
    let mut statistics = trials::statistics(&["p50"], rows.iter().filter_map(at_capacity));
    statistics.retain(|name| !name.contains(':'));
    statistics.extend((statistics.len() == 1).then(|| "p99".to_owned()));
    let latency = |name: &String| Column::numeric(name, rows, |row| trials::latency(at_capacity(row)?, name));
    columns.extend(statistics.iter().map(latency));
    let trust =
        |row: &ScenarioCapacity| Some(row.search.as_ref()?.verdict.trust).filter(|_| !row.is_unfinished());
    columns.extend([
        Column::text("Bottleneck", rows, bottleneck),
        Column::text("Trust", rows, |row| trust(row).map(|trust| trust.to_string())).tones(rows, |row| {
            match trust(row) {
                Some(Trust::Doubtful) => Tone::Warning,
                Some(Trust::Invalid) => Tone::Bad,
                _ => Tone::Plain,
            }
        }),
    ]);
    Block::table(columns)
}

fn chart(scenarios: &[ScenarioCapacity]) -> Option<Block> {
    let bar = |scenario: &ScenarioCapacity| {
        let key = LegendEntry { name: "Capacity".to_owned(), colour: Colour::Main };
        Some(Bar {
            name: scenario.name.clone(),
            remark: verdict::bottleneck(&scenario.search.as_ref()?.verdict)
                .filter(|_| scenario.search.iter().all(|search| !search.capacity.at_least))
                .unwrap_or_default(),
            parts: vec![(key, scenario.per_second?)],
            label: rate(scenario, scenario.per_second)? + "/s",
            ..Bar::default()
        })
    };
    let rows = Vec::from_iter(scenarios.iter().filter_map(bar).take(MAX_CHARTED));
    rows.get(1)?;
    let bars = Bars::new(&format::rate_unit(load_unit(scenarios)), Unit::PerSecond, Spacing::Linear, rows);
    Chart::bars("The lowest capacities", "", bars).map(Block::Chart)
}

/// What the report of each search would say by itself.
fn details(scenarios: &[ScenarioCapacity]) -> Section {
    let detail = |(index, scenario): (usize, &ScenarioCapacity)| {
        let Document { overview, verdict, sections, .. } =
            capacity::of_one_among_many(scenario.search.as_ref()?);
        let blocks = [overview].into_iter().chain(verdict).chain(sections).flat_map(|section| section.blocks);
        let shown = blocks.filter(|block| index < MAX_CHARTED || !matches!(block, Block::Chart(_)));
        Block::collapsed(&format!("{}: {}", scenario.name, outcome(scenario)), shown.map(Some))
    };
    let footnote = (scenarios.len() > MAX_CHARTED)
        .then(|| Block::Footnote(format!("In HTML, the first {MAX_CHARTED} searches also have charts.")));
    Section::new("Each search", scenarios.iter().enumerate().map(detail).chain([footnote])).detail()
}
