//! One load test.

use plimsoll_model::requirement::ALL_STEPS;
use plimsoll_model::result::{
    EndedBy, ErrorKind, FindingId, Measurement, Model, Part, Provenance, Requests, RequiredLatency,
    RunResult, Trust,
};
use plimsoll_model::show;

use super::charts::{percentiles, timeline};
use super::format::{self, REQUEST, join};
use super::heading;
use super::sections::latency::{self, Latency};
use super::sections::{crash, logs, metrics, reproduce, requests, server, steps, verdict, workers};
use crate::document::{Block, Document, Fact, Section, Tile, Tone};

pub fn document(result: &RunResult, provenance: Option<&Provenance>) -> Document {
    let (run, report) = (&result.measurement, Run::new(result));
    let crash = run.crash.as_ref();
    let overview =
        [crash.and_then(crash::facts), timeline::of_run(run, &result.requirements), report.summary()];
    Document {
        kind: if crash.is_some() { "Crash test" } else { "Load test" },
        subject: heading::subject(&run.setup),
        heading: heading::of_run(&run.setup),
        version: result.version.clone(),
        started_at: format::timestamp(run.started_at),
        headline: crash.map_or_else(|| report.headline(), crash::headline),
        badges: verdict::badges(&result.verdict, &result.requirements),
        alerts: alerts(run),
        tiles: crash.into_iter().flat_map(crash::tiles).chain(report.tiles()).collect(),
        overview: Section::new("", overview),
        verdict: verdict_sections(result),
        sections: vec![
            steps::section("Steps and pages", run),
            metrics::section("Metrics", run),
            percentiles::section("Latency", run, &result.requirements),
            requests::transport(run),
            workers::section(&run.fleet),
            server::of_run("Server", run),
            reproduce::section(provenance, &result.version, reproduce::run_facts(run)),
        ],
    }
}

/// The short report that follows one in the format of wrk, ab or siege.
pub fn after_classic_report(result: &RunResult) -> Document {
    let (run, report) = (&result.measurement, Run::new(result));
    Document {
        heading: vec!["plimsoll's verdict".to_owned()],
        headline: report.headline(),
        alerts: alerts(run),
        overview: Section::new("", [report.summary()].into_iter().chain(logs::of_run(run))),
        verdict: verdict_sections(result),
        ..Document::default()
    }
}

/// A result, with the totals that are expensive to compute for a large plan.
struct Run<'a> {
    result: &'a RunResult,
    run: &'a Measurement,
    /// All steps as one, if any has redirects or assets.
    steps: Option<Part>,
    required: Vec<RequiredLatency>,
}

impl<'a> Run<'a> {
    fn new(result: &'a RunResult) -> Self {
        let run = &result.measurement;
        Self { result, run, steps: run.whole_steps(), required: RequiredLatency::all_of(result) }
    }

    /// What the load's rate counts, unless that is single requests.
    fn load_unit(&self) -> Option<&Part> {
        match self.run.setup.unit() {
            REQUEST | "page" => self.steps.as_ref(),
            _ => self.run.iterations.as_ref(),
        }
    }

    /// What [`Self::counts`] counts. With its redirects, one request of the load is a step of several requests.
    fn counted_unit(&self) -> &'static str {
        match self.run.setup.unit() {
            REQUEST if self.steps.is_some() => self.run.step_noun(),
            unit => unit,
        }
    }

    /// In the unit of the load.
    fn counts(&self) -> Requests {
        self.load_unit().map_or(self.run.requests, |&Part { ok, failed, ok_per_second, .. }| Requests {
            ok,
            failed,
            ok_per_second,
            ..Requests::default()
        })
    }

    /// In the unit of the load.
    fn latency(&self) -> Latency<'_> {
        self.load_unit().map_or(Latency::of_requests(self.run), Latency::of_part)
    }

    /// The name and value of the first statistic, other than the median, that is required of the whole run.
    fn required_tail(&self) -> Option<(&str, Option<String>)> {
        self.required.iter().find_map(|required| {
            let (part, name) = required.name.rsplit_once(": ").unwrap_or((ALL_STEPS, &required.name));
            let value = required.ms.map(|ms| format::latency((ms, required.is_lower_bound)));
            (part == ALL_STEPS && name != "p50").then_some((name, value))
        })
    }

    fn headline(&self) -> String {
        let (verdict, setup) = (&self.result.verdict, &self.run.setup);
        if self.run.requests.ok == 0 {
            return headline_without_success(self.run);
        }
        let counts = self.counts();
        let failed = counts.failed_share().filter(|share| *share > 0.0);
        if !verdict.is_valid() {
            let Some(share) = failed.filter(|share| *share >= 0.5) else {
                return verdict::invalid_headline("This run", verdict);
            };
            let cause = verdict::bottleneck(verdict).map(|limit| format!(", probably because of {limit}"));
            return format!(
                "{} of the {}s failed{}.",
                show::percent(share),
                setup.unit(),
                cause.unwrap_or_default()
            );
        }
        let rate = format::rate(counts.ok_per_second.unwrap_or_default(), self.counted_unit());
        let served = if setup.load.stages.is_empty() {
            format!("The server handled {rate}")
        } else {
            format!("Under a changing load, the server averaged {rate}")
        };
        let (name, tail) = self.required_tail().unwrap_or_else(|| ("p99", self.latency().get("p99")));
        let tail = tail.map(|value| format!("with a {name} of {}", value.replace('≥', "at least ")));
        let failures = failed.map(|share| format!("while {} failed", show::percent(share)));
        format!("{}{}.", join([Some(served), tail, failures], " "), verdict::limited_by(verdict))
    }

    fn tiles(&self) -> [Tile; 4] {
        let (run, counts, latency) = (self.run, self.counts(), self.latency());
        let beside = |name| latency.labelled(&[name]).pop();
        let (timed, note) = match self.load_unit() {
            Some(_) => (run.setup.unit(), run.requests.ok_per_second.map(|rate| format::rate(rate, REQUEST))),
            None => {
                ("latency", Some(format!("{} ok in {}", show::count(counts.ok), show::seconds(run.seconds))))
            }
        };
        let rate = Tile::new(
            format::rate_label("Rate", self.counted_unit()),
            counts.ok_per_second.map(show::number),
            note,
        );
        let [failed, ended] = [counts.failed, counts.ok.saturating_add(counts.failed)].map(show::count);
        [
            verdict::answer_tile(rate, &self.result.verdict),
            Tile::new(format!("Median {timed}"), latency.get("p50"), beside("p90")),
            match self.required_tail() {
                Some((name, value)) => {
                    Tile::new(format!("{name} latency"), value, Some("has a requirement".to_owned()))
                }
                None => Tile::new(format!("p99 {timed}"), latency.get("p99"), beside("max")),
            },
            Tile::new(
                "Failed",
                counts.failed_share().map(show::percent),
                Some(format!("{failed} of {ended}")),
            )
            .bad_if(counts.failed > 0),
        ]
    }

    /// The rate and the latency first. Where steps have redirects or assets, those of single requests come second.
    fn summary(&self) -> Option<Block> {
        let (run, steps) = (self.run, self.steps.as_ref());
        let request_rate = run.requests.ok_per_second.map(|rate| format::rate(rate, REQUEST));
        let (rate, single) = match steps {
            Some(steps) => (
                steps.ok_per_second.map(|rate| format::rate(rate, run.step_noun())),
                [Vec::from_iter(request_rate), Latency::of_requests(run).labelled(&["p50", "p99"])].concat(),
            ),
            None => (request_rate, Vec::new()),
        };
        let note = if run.requests.ok > 0 && run.requests.failed > 0 { " (successful only)" } else { "" };
        let first = [
            verdict::answer(
                "Rate",
                rate.map_or("not measured".to_owned(), |rate| rate + note),
                &self.result.verdict,
            ),
            latency::summary(run, steps, &self.required),
            Fact::inline(latency::SINGLE_REQUESTS, single),
            latency::service_time(run),
        ];
        Block::facts(first.into_iter().chain(steps::totals(run)).chain(requests::outcomes(run)))
    }
}

fn headline_without_success(run: &Measurement) -> String {
    let requests = &run.requests;
    let commonest = run.errors.iter().max_by_key(|(_, count)| **count).map(|(kind, _)| *kind);
    let status = run.statuses.iter().max_by_key(|(_, count)| **count).map(|(status, _)| status.0);
    let cause = commonest.and_then(|kind| match run.error_examples.get(&kind) {
        _ if kind == ErrorKind::Status => status.map(|status| format!("status {status}")),
        example => Some(format::quoted(example.unwrap_or(&kind.to_string()))),
    });
    let is_one_cause = run.errors.len() == 1 && run.statuses.len() <= 1;
    match cause {
        Some(cause) => {
            let with = if is_one_cause { " with" } else { ", mostly with" };
            format!("No request succeeded: {} failed{with} {cause}.", show::count(requests.failed))
        }
        None if requests.sent > 0 => format!(
            "No request got a response: {} still waiting after {}.",
            show::count(requests.unfinished),
            show::seconds(run.seconds)
        ),
        None => "The run ended before any request was measured.".to_owned(),
    }
}

fn alerts(run: &Measurement) -> Vec<Fact> {
    let crash = run.crash.iter().map(crash::command_failure);
    Fact::known([workers::incomplete(&run.fleet), early_end(run)].into_iter().chain(crash))
}

fn early_end(run: &Measurement) -> Fact {
    let cause = match run.ended_by {
        EndedBy::Time | EndedBy::Count => return verdict::interrupted(run.interrupted),
        // The lost worker has an alert of its own.
        EndedBy::Fault if run.fleet.incomplete => return verdict::interrupted(run.interrupted),
        EndedBy::Data => "every row of a unique data file had been used",
        EndedBy::Rule if let Some(requirement) = run.stopped_by() => &format!("'{requirement}' was not met"),
        EndedBy::Rule => "the test's own stop condition was met",
        EndedBy::Signal => "interrupted",
        EndedBy::Unreachable => "the server could not be reached",
        EndedBy::Fault => {
            &join([Some("plimsoll could not continue".to_owned()), run.generator.fault.clone()], ": ")
        }
    };
    let is_before_load = run.ended_by == EndedBy::Signal && run.requests.sent == 0 && run.warmup.is_none();
    let when = if is_before_load && run.once.is_some() {
        "while users logged in".to_owned()
    } else if run.seconds > 0.0 {
        format!("after {}", show::seconds(run.seconds))
    } else {
        "before measuring".to_owned()
    };
    let is_failure = matches!(run.ended_by, EndedBy::Unreachable | EndedBy::Fault);
    Fact::new("Ended early", format!("{when}: {cause}")).tone(if is_failure {
        Tone::Bad
    } else {
        Tone::Warning
    })
}

/// A server that kept up with a fixed rate met no bottleneck, which is not the same as an unknown one.
fn verdict_sections(result: &RunResult) -> Vec<Section> {
    let RunResult { measurement: run, verdict, requirements, .. } = result;
    let kept_up = run.setup.load.model == Model::Open
        && verdict.trust == Trust::Good
        && run.requests.failed == 0
        && run.requests.unsent == 0
        && verdict.findings.iter().all(|finding| finding.id != FindingId::ServerSaturated);
    match run.crash {
        Some(_) => verdict::sections_with(verdict, requirements, "not diagnosed in a crash test", None),
        None if kept_up => verdict::sections_with(verdict, requirements, "none seen at this rate", None),
        None => verdict::sections(verdict, requirements),
    }
}
