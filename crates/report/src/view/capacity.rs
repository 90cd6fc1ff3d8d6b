//! A capacity search.

use plimsoll_model::result::{
    Audience, Capacity, CapacityResult, Headroom, Limit, Provenance, RunResult, TrialMetrics, TrialRecord,
    Trust,
};
use plimsoll_model::show;

use super::charts::{percentiles, search, timeline};
use super::format::{self, join, load_unit, lower_bound_if, micros};
use super::heading;
use super::sections::{metrics, reproduce, server, steps, trials, verdict, workers};
use crate::document::{Block, Column, Document, Fact, Section, Tile, Tone};

const GOAL: &str = "The highest rate that meets the requirements";

pub fn document(result: &CapacityResult, provenance: Option<&Provenance>) -> Document {
    let setup = result.setup.as_ref();
    let [at_capacity, beyond] =
        [&result.at_capacity, &result.beyond].map(|run| run.as_ref().map(|run| &run.measurement));
    let mut sections = match at_capacity {
        Some(run) => vec![
            steps::section("Steps and pages at capacity", run).detail(),
            metrics::section("Metrics at capacity", run).detail(),
            server::of_run("Server at capacity", run).detail(),
            percentiles::section("Latency at capacity", run, &result.requirements),
        ],
        None => Vec::from_iter(beyond.map(|run| server::of_run("Server", run).detail())),
    };
    sections.extend([
        search_section(result),
        workers::section(&result.fleet),
        reproduce::section(
            provenance,
            &result.version,
            reproduce::study_facts(setup, at_capacity.or(beyond)),
        ),
    ]);
    let out_of_time = (result.capacity.limit == Limit::MaxTime).then(|| "--max-time was reached".to_owned());
    Document {
        kind: "Capacity",
        subject: setup.map(heading::subject).unwrap_or_default(),
        heading: setup.map(|setup| heading::of_study(setup, GOAL)).unwrap_or_default(),
        version: result.version.clone(),
        started_at: result.trials.first().and_then(|trial| format::timestamp(trial.started_at)),
        headline: headline(result),
        badges: verdict::badges(&result.verdict, &result.requirements),
        alerts: Fact::known([
            workers::incomplete(&result.fleet),
            verdict::interrupted(result.interrupted),
            Fact::new("Ended early", out_of_time).tone(Tone::Warning),
        ]),
        tiles: tiles(result),
        overview: Section::new("", [search::against_load(result), summary(result)]),
        verdict: verdict::sections_of_study(&result.verdict, &result.requirements),
        sections,
    }
}

/// The parts that matter where a page has many searches: those that repeat what others say are left out.
pub fn of_one_among_many(result: &CapacityResult) -> Document {
    let at_capacity = result.at_capacity.as_ref().map(|run| &run.measurement);
    let trials = trial_table(&result.trials, load_unit(result.setup.as_ref()));
    let mut sections = Vec::from_iter(at_capacity.map(|run| steps::section("", run)));
    sections.push(Section::new("", [trials]));
    Document {
        overview: Section::new("", [summary(result), search::against_load(result)]),
        verdict: verdict::sections_of_study(&result.verdict, &result.requirements),
        sections,
        ..Document::default()
    }
}

/// The capacity and what limits it, as a clause.
pub fn in_brief(result: &CapacityResult) -> Option<String> {
    let rate = format::rate(result.capacity.per_second?, load_unit(result.setup.as_ref()));
    Some(match result.capacity.at_least {
        _ if !result.verdict.is_valid() => format!("{rate}; invalid result"),
        true => format!("at least {rate}; {}", why_at_least(result.capacity.limit)),
        false => rate + &verdict::limited_by_alone(&result.verdict),
    })
}

/// Why there is no capacity, as a clause.
pub fn why_none(result: &CapacityResult) -> String {
    let capacity = &result.capacity;
    let known = (capacity.low.is_some() || result.was_stopped())
        .then(|| answer(capacity, load_unit(result.setup.as_ref())));
    let cause = limit(capacity).filter(|cause| !cause.is_empty() && !result.was_stopped());
    match (known, cause) {
        (None, None) => "the trials did not agree".to_owned(),
        (known, cause) => join([known, cause], "; "),
    }
}

fn why_at_least(limit: Limit) -> &'static str {
    match limit {
        Limit::Generator => "the load generator could send no more",
        Limit::Ceiling => "the search stopped at --max-rate",
        _ => "its limit was not reached",
    }
}

fn headline(result: &CapacityResult) -> String {
    let (capacity, unit) = (&result.capacity, load_unit(result.setup.as_ref()));
    let [answer, low, high] = [capacity.per_second, capacity.low, capacity.high]
        .map(|rate| rate.map(|rate| format::rate(rate, unit)));
    match (answer, low, high) {
        (Some(_), ..) if !result.verdict.is_valid() => {
            verdict::invalid_headline("This search", &result.verdict)
        }
        (Some(rate), ..) if capacity.at_least => {
            format!("The server sustains at least {rate}; {}.", why_at_least(capacity.limit))
        }
        (Some(rate), ..) => format!("The server sustains {rate}{}.", verdict::limited_by(&result.verdict)),
        (None, Some(low), Some(high)) if capacity.limit == Limit::MaxTime => {
            format!("When time ran out, {low} had passed a short trial and {high} had failed.")
        }
        (None, Some(low), _) => format!("No capacity was confirmed, though {low} passed a short trial."),
        (None, None, _) => match capacity.limit {
            Limit::Unsettled | Limit::MaxTime => "The search ended before it found a capacity.",
            Limit::NoAnswer => "No capacity was found: no request succeeded.",
            _ => "No rate that was tried met the requirements.",
        }
        .to_owned(),
    }
}

fn tiles(result: &CapacityResult) -> Vec<Tile> {
    let (capacity, metrics) = (&result.capacity, result.confirming().map(|trial| &trial.figures));
    let rate = |rate| lower_bound_if(show::number(rate), capacity.at_least);
    let latency = |label: &str, name| {
        let value = metrics.and_then(|metrics| trials::latency(metrics, name));
        Tile::new(format!("{label} latency"), value, Some("at capacity".to_owned()))
    };
    let statistics = trials::statistics(&["p50"], result.trials.iter().map(|trial| &trial.figures));
    let tail = statistics.get(1).map_or("p99", String::as_str);
    let tiers = metrics.iter().flat_map(|metrics| &metrics.tiers);
    let cost = tiers.filter_map(|tier| tier.cpu_us_per_request).reduce(|a, b| a + b);
    let last = match (result.headroom.as_ref().and_then(|headroom| headroom.over_peak_second), cost) {
        (Some(ratio), _) => {
            let value = lower_bound_if(format!("{}×", show::number(ratio)), capacity.at_least);
            Tile::new("Headroom", Some(value), Some("the log's busiest second".to_owned()))
                .bad_if(ratio < 1.0 && !capacity.at_least)
        }
        (None, Some(us)) => Tile::new("Server CPU/req", Some(micros(us)), Some("at capacity".to_owned())),
        (None, None) => {
            let [trials, load] = effort(result);
            Tile::new("Search", Some(trials), Some(load))
        }
    };
    let label = format::rate_label("Capacity", load_unit(result.setup.as_ref()));
    let answer = Tile::new(label, capacity.per_second.map(rate), bracket(capacity));
    vec![verdict::answer_tile(answer, &result.verdict), latency("Median", "p50"), latency(tail, tail), last]
}

fn effort(result: &CapacityResult) -> [String; 2] {
    [
        show::counted(result.trials.len() as u64, "trial"),
        format!("{} of load", show::seconds(result.seconds.round())),
    ]
}

fn bracket(capacity: &Capacity) -> Option<String> {
    Some(format!("between {} and {}", show::number(capacity.low?), show::number(capacity.high?)))
}

fn summary(result: &CapacityResult) -> Option<Block> {
    let capacity = &result.capacity;
    let answer = answer(capacity, load_unit(result.setup.as_ref()));
    let mut facts = vec![
        match capacity.per_second {
            Some(_) => verdict::answer("Capacity", answer, &result.verdict),
            None => Fact::new("Capacity", answer).tone(Tone::Bad),
        },
        Fact::new("Bracket", capacity.disagreement.clone()).tone(Tone::Warning),
    ];
    facts.extend(result.confirming().into_iter().flat_map(|trial| at_capacity(&trial.figures)));
    facts.push(Fact::new(if capacity.low.is_some() { "Above it" } else { "Cause" }, limit(capacity)));
    facts.extend(result.headroom.iter().flat_map(|found| headroom(found, capacity.at_least)));
    facts.push(Fact::new(
        "Audience",
        capacity.audience.as_ref().map(|found| audience(found, capacity.at_least)),
    ));
    facts.push(Fact::new("Search", effort(result).join(", ")));
    Block::facts(facts)
}

fn answer(capacity: &Capacity, unit: &str) -> String {
    let [answer, low, high] = [capacity.per_second, capacity.low, capacity.high]
        .map(|rate| rate.map(|rate| format::rate(rate, unit)));
    match (answer, low, high) {
        (Some(answer), ..) if capacity.at_least => format!("at least {answer}; the server may take more"),
        (Some(answer), ..) => join([Some(answer), bracket(capacity).map(|text| format!("({text})"))], " "),
        (None, Some(low), Some(high)) => {
            format!("not confirmed; {low} passed a short trial, and {high} failed")
        }
        (None, Some(low), None) => format!("not confirmed; {low} passed a short trial"),
        (None, None, _) if matches!(capacity.limit, Limit::Unsettled | Limit::MaxTime) => {
            "not found".to_owned()
        }
        (None, None, _) => "none: no rate that was tried met the requirements".to_owned(),
    }
}

fn at_capacity(metrics: &TrialMetrics) -> [Fact; 2] {
    let mut names = trials::statistics(&["p50", "p90"], [metrics]);
    names.extend((names.len() == 2).then(|| "p99".to_owned()));
    let latency = names.iter().filter_map(|name| Some(format!("{name} {}", trials::latency(metrics, name)?)));
    let tiers = metrics.tiers.iter().map(|tier| {
        let parts = [
            tier.cpu_cores.map(|cores| format!("{} CPU", show::percent(cores))),
            tier.cpu_us_per_request.map(|us| format!("{} CPU/req", micros(us))),
            tier.memory_bytes.map(show::bytes),
        ];
        format!("{}: {}", tier.name, join(parts, ", "))
    });
    [Fact::inline("Latency", latency), Fact::lines("Server", tiers)]
}

/// What happened above the capacity.
fn limit(capacity: &Capacity) -> Option<String> {
    let observed = join(capacity.breaches.iter().map(|violation| Some(violation.observed.clone())), "; ");
    Some(match capacity.limit {
        Limit::Ceiling => "not tried: --max-rate was reached".to_owned(),
        Limit::Generator => {
            format!("the limit was plimsoll's, not the server's: {}", capacity.breaches.first()?.observed)
        }
        Limit::NoAnswer if capacity.low.is_some() => {
            format!("the server stopped responding and did not recover; {observed}")
        }
        _ => observed,
    })
}

/// The capacity against the peak of an access log, and what that assumes.
fn headroom(headroom: &Headroom, at_least: bool) -> Vec<Fact> {
    let peak = format!("the log's busiest second ({})", show::counted(headroom.peak_per_second, "request"));
    let Some(ratio) = headroom.over_peak_second else {
        return vec![Fact::new(
            "Headroom",
            format!("not known: there is no capacity to compare with {peak}"),
        )];
    };
    let times = |ratio| format!("{}{} times", if at_least { "at least " } else { "" }, show::number(ratio));
    let (tone, answer) = match (ratio >= 1.0, at_least) {
        (true, _) => (Tone::Strong, format!("{} {peak}", times(ratio))),
        (false, true) => {
            (Tone::Warning, format!("not known: the search stopped at {} of {peak}", show::percent(ratio)))
        }
        (false, false) => (Tone::Bad, format!("none: the capacity is {} of {peak}", show::percent(ratio))),
    };
    let minute =
        headroom.over_peak_minute.map(|ratio| format!("{} the rate of its busiest minute", times(ratio)));
    let assumptions = [
        Some("the logged requests cost the same as the tested ones".to_owned()),
        (headroom.asset_share > 0.0)
            .then(|| format!("{} of them are for assets", show::percent(headroom.asset_share))),
        (headroom.log_trust != Trust::Good)
            .then(|| "the log is doubtful, and plimsoll traffic says why".to_owned()),
    ];
    vec![
        Fact::new("Headroom", join([Some(answer), minute], "; ")).tone(tone),
        Fact::new("Assuming", join(assumptions, "; ")),
    ]
}

fn audience(audience: &Audience, at_least: bool) -> String {
    // Two significant digits: the assumptions are rougher than that.
    let rough = |count: f64| match format::roughly(count).round() {
        count @ 1e9.. => format!("{} billion", show::number(count / 1e9)),
        count @ 1e6.. => format!("{} million", show::number(count / 1e6)),
        count => show::number(count),
    };
    format!(
        "{} {} pages a day or {} visits a month, if the peak is {} times the mean and a visit is {} such pages",
        if at_least { "at least" } else { "about" },
        rough(audience.pages_per_day),
        rough(audience.visits_per_month),
        show::number(audience.peak_to_mean),
        show::number(audience.pages_per_visit),
    )
}

fn search_section(result: &CapacityResult) -> Section {
    let timeline = |title: &str, run: Option<&RunResult>| {
        let run = &run?.measurement;
        let title = format!("{title}, at {}", format::rate(run.setup.load.rate?, run.setup.unit()));
        Block::collapsed(&title, [timeline::of_run(run, &result.requirements)])
    };
    let blocks = [
        search::by_trial(result),
        Block::collapsed("All trials", [trial_table(&result.trials, load_unit(result.setup.as_ref()))]),
        timeline("The run that confirmed the capacity", result.at_capacity.as_deref()),
        timeline("The run above the capacity", result.beyond.as_deref()),
    ];
    Section::new("Search", blocks).detail()
}

fn trial_table(rows: &[TrialRecord], unit: &str) -> Option<Block> {
    let first = [
        Column::text("Purpose", rows, |trial| Some(trial.purpose.to_string())),
        Column::numeric("Load", rows, |trial| Some(trial.load.to_string())),
        Column::numeric("Duration", rows, |trial| Some(format::rounded_seconds(trial.seconds))),
        Column::numeric(&format::rate_unit(unit), rows, |trial| {
            trial.figures.ok_per_second.map(show::number)
        }),
    ];
    let outcomes = Column::text("Outcome", rows, |trial| Some(trials::outcome(trial)))
        .tones(rows, |trial| Tone::bad_if(!trial.breaches.is_empty()));
    let metrics: Vec<&TrialMetrics> = rows.iter().map(|trial| &trial.figures).collect();
    Block::table(first.into_iter().chain(trials::latency_and_failures(&metrics, &["p50"])).chain([outcomes]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_confirmed_limit_of_the_server_is_a_plain_number() {
        let found = Capacity {
            per_second: Some(400.0),
            low: Some(392.0),
            high: Some(410.0),
            at_least: false,
            disagreement: None,
            limit: Limit::Throughput,
            breaches: Vec::new(),
            audience: None,
        };
        assert_eq!(answer(&found, "page"), "400 pages/s (between 392 and 410)");
        assert!(answer(&Capacity { at_least: true, ..found.clone() }, "page").starts_with("at least 400"));
        assert!(answer(&Capacity { per_second: None, ..found }, "page").starts_with("not confirmed"));
    }

    #[test]
    fn headroom_is_denied_only_by_a_limit_of_the_server() {
        let text = |over_peak_second, at_least| {
            let found = Headroom {
                peak_per_second: 200,
                peak_second_at: String::new(),
                peak_per_minute: None,
                over_peak_second,
                over_peak_minute: None,
                asset_share: 0.0,
                log_trust: Trust::Good,
            };
            headroom(&found, at_least)[0].values.concat()
        };
        assert!(text(Some(2.5), false).contains("2.5 times the log's busiest second (200 requests)"));
        assert!(text(Some(2.5), true).contains("at least 2.5 times"));
        assert!(text(Some(0.5), false).contains("none: the capacity is 50% of"));
        assert!(text(Some(0.5), true).contains("not known") && text(None, false).contains("not known"));
    }

    #[test]
    fn the_audience_is_rounded_and_states_its_assumptions() {
        let found = Audience {
            peak_to_mean: 4.0,
            pages_per_visit: 3.0,
            pages_per_day: 64_812.0,
            visits_per_month: 8.55e6 + 1.0,
        };
        let text = audience(&found, false);
        assert!(
            text.starts_with("about 65,000 pages a day or 8.6 million visits a month, if the peak is 4"),
            "{text}"
        );
    }
}
