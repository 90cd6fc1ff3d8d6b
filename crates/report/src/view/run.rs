//! One load test.

use plimsoll_model::requirement::ALL_STEPS;
use plimsoll_model::result::{
    EndedBy, ErrorKind, Measurement, Part, Provenance, Requests, RequiredLatency, RunResult, Trust,
};
use plimsoll_model::show;

use super::{Block, Caveat, Column, Section, Tile, Tone, View};
use super::{capitalised, join, percentiles, repeat, server, timeline, verdict, visits};
use crate::words::run::part_latency;
use crate::words::{self, if_any};

pub(super) fn view(result: &RunResult, provenance: Option<&Provenance>) -> View {
    let run = &result.measurement;
    let mut caveats = verdict::caveats(&result.verdict, &result.requirements, run.interrupted);
    caveats.extend(early_end(run));
    caveats.extend((!run.skipped.is_empty()).then(|| {
        let origins = show::counted(run.skipped.len() as u64, "origin");
        Caveat::new(
            Tone::Warning,
            "Not fetched",
            format!("Redirects or assets led to {origins} that --allow-host did not name."),
        )
    }));
    let mut facts = repeat::requests(&run.setup);
    facts.push(("Load", Some(repeat::load(&run.setup.load, &run.setup))));
    facts.extend(repeat::negotiated(run));
    View {
        kind: "Load test",
        version: result.version.clone(),
        when: Some(run.started_at),
        subject: words::setup::subject(&run.setup),
        headline: headline(result),
        caveats,
        tiles: tiles(result),
        sections: vec![
            Section::new("", [timeline::chart("Second by second", run, &result.requirements)]),
            verdict::findings(&result.verdict),
            verdict::requirements(&result.requirements),
            visits::section("Steps and pages", run),
            Section::detail(
                "Latency",
                [percentiles::of_run("By percentile", run, &result.requirements), percentiles::table(run)],
            ),
            server::section("The server", run),
            Section {
                is_detail: run.errors.is_empty(),
                ..Section::new("Requests", [errors(run), counts(run)])
            },
            repeat::section(provenance, &result.version, facts, Vec::new()),
        ],
    }
}

fn headline(result: &RunResult) -> String {
    let (run, requests) = (&result.measurement, &result.measurement.requests);
    if requests.ok == 0 {
        return without_success(run);
    }
    let (part, unit) = (visits::leading(run), run.setup.unit());
    let part = part.as_ref();
    let failed = part.map_or(requests.failed_share(), failed_share).filter(|share| *share > 0.0);
    if result.verdict.trust == Trust::Invalid {
        return match failed.filter(|share| *share >= 0.5) {
            Some(share) => {
                let cause =
                    verdict::limit(&result.verdict).map(|limit| format!(", probably because of {limit}"));
                format!("{} of the {unit}s failed{}.", show::percent(share), cause.unwrap_or_default())
            }
            None => verdict::not_measured("This run", &result.verdict),
        };
    }
    let rate =
        show::number(part.map_or(requests.ok_per_second, |part| part.ok_per_second).unwrap_or_default());
    let (load, rate) = (&run.setup.load, format!("{rate} {unit}s a second"));
    let served = match load.rate {
        _ if !load.stages.is_empty() => format!("Over a changing load, the server averaged {rate}"),
        Some(_) => format!("The server answered {rate}"),
        None => format!("{} got through {rate}", show::counted(load.connections.into(), "user")),
    };
    let (name, tail) = required_latency(result).unwrap_or_else(|| ("p99".to_owned(), latency(run, "p99")));
    let tail = tail.map(|figure| format!("with a {name} of {}", figure.replace('≥', "at least ")));
    let failures = failed.map(|share| format!("while {} failed", show::percent(share)));
    join([Some(served), tail, failures], " ") + &verdict::limited_by(&result.verdict)
}

fn failed_share(part: &Part) -> Option<f64> {
    Requests { ok: part.ok, failed: part.failed, ..Requests::default() }.failed_share()
}

/// Of what the rate is of: requests, pages or iterations.
fn latency(run: &Measurement, name: &str) -> Option<String> {
    visits::leading(run).map_or(percentiles::figure(run, name), |part| part_latency(&part, name))
}

/// The name and figure of the first requirement on the latency of the whole run, other than its median.
fn required_latency(result: &RunResult) -> Option<(String, Option<String>)> {
    RequiredLatency::all_of(result).into_iter().find_map(|required| {
        let (part, name) = required.name.rsplit_once(": ").unwrap_or((ALL_STEPS, &required.name));
        let figure = required.ms.map(|ms| words::marked(show::millis(ms), required.is_lower_bound));
        (part == ALL_STEPS && name != "p50").then(|| (name.to_owned(), figure))
    })
}

fn without_success(run: &Measurement) -> String {
    let requests = &run.requests;
    let commonest = run.errors.iter().max_by_key(|(_, count)| **count).map(|(kind, _)| *kind);
    let status = run.statuses.iter().max_by_key(|(_, count)| **count).map(|(status, _)| status.0);
    let cause = match commonest {
        Some(ErrorKind::Status) => status.map(|status| format!("status {status}")),
        kind => kind.map(|kind| run.error_examples.get(&kind).cloned().unwrap_or_else(|| kind.to_string())),
    };
    let is_one_cause = run.errors.len() == 1 && run.statuses.len() <= 1;
    match cause {
        Some(cause) => format!(
            "No request succeeded: {} failed{}{}.",
            show::count(requests.failed),
            if is_one_cause { " with " } else { ", mostly with " },
            if commonest == Some(ErrorKind::Status) { cause } else { format!("“{cause}”") },
        ),
        None if requests.sent > 0 => format!(
            "No request was answered: {} still waited after {}.",
            show::count(requests.unfinished),
            show::seconds(run.seconds)
        ),
        None => "The run ended before any request was measured.".to_owned(),
    }
}

fn early_end(run: &Measurement) -> Option<Caveat> {
    let cause = match run.ended_by {
        EndedBy::Time | EndedBy::Count | EndedBy::Signal => return None,
        EndedBy::Fault if run.fleet.incomplete => return None,
        EndedBy::Data => "Every row of a unique data file had been used".to_owned(),
        EndedBy::Rule if let Some(requirement) = run.stopped_by() => format!("'{requirement}' was broken"),
        EndedBy::Rule => "A rule of the test's own stopped it".to_owned(),
        EndedBy::Unreachable => "The server could not be reached".to_owned(),
        EndedBy::Fault => {
            join([Some("The generator could not go on".to_owned()), run.generator.fault.clone()], ": ")
        }
    };
    Some(Caveat::new(
        if matches!(run.ended_by, EndedBy::Data | EndedBy::Rule) { Tone::Warning } else { Tone::Bad },
        "Ended early",
        format!("{cause}."),
    ))
}

fn tiles(result: &RunResult) -> Vec<Tile> {
    let run = &result.measurement;
    let beside = |name: &str| latency(run, name).map(|figure| format!("{name} {figure}"));
    let (counts, label, note, of) = match visits::leading(run) {
        Some(part) => (
            Requests {
                ok: part.ok,
                failed: part.failed,
                ok_per_second: part.ok_per_second,
                ..Requests::default()
            },
            format!("{}s a second", capitalised(run.setup.unit())),
            run.requests.ok_per_second.map(|rate| format!("{} single requests a second", show::number(rate))),
            run.setup.unit(),
        ),
        None => {
            let in_all = format!("{} in {}", show::count(run.requests.ok), show::seconds(run.seconds));
            (run.requests, "Successes a second".to_owned(), Some(in_all), "latency")
        }
    };
    let of_all =
        format!("{} of {}", show::count(counts.failed), show::count(counts.ok.saturating_add(counts.failed)));
    vec![
        Tile::new(label, counts.ok_per_second.map(show::number), note),
        Tile::new(format!("Median {of}"), latency(run, "p50"), beside("p90")),
        match required_latency(result) {
            Some((name, figure)) => {
                Tile::new(format!("{name} latency"), figure, Some("as required".to_owned()))
            }
            None => Tile::new(format!("p99 {of}"), latency(run, "p99"), beside("max")),
        },
        Tile::new("Failed", counts.failed_share().map(show::percent), Some(of_all)).bad_if(counts.failed > 0),
    ]
}

fn errors(run: &Measurement) -> Option<Block> {
    let rows: Vec<_> = run.errors.iter().collect();
    Block::table([
        Column::words("Error", &rows, |(kind, _)| Some(kind.to_string())).toned(&rows, |_| Tone::Bad),
        Column::figures("Requests", &rows, |(_, count)| Some(show::count(**count))),
        Column::words("The first of them", &rows, |(kind, _)| run.error_examples.get(kind).cloned()),
    ])
}

fn counts(run: &Measurement) -> Option<Block> {
    let (requests, connections, generator) = (&run.requests, &run.connections, &run.generator);
    let outcomes = [
        Some(format!("{} sent", show::count(requests.sent))),
        if_any(requests.ok, "succeeded"),
        if_any(requests.failed, "failed"),
        if_any(requests.unfinished, "in flight at the end"),
        if_any(requests.unsent, "due and never sent"),
        if_any(requests.retried, "sent again after the server closed or refused"),
        if_any(requests.dropped, "of those dropped without notice"),
    ];
    let statuses =
        run.statuses.iter().map(|(status, count)| Some(format!("{} × {}", show::count(*count), status.0)));
    let opened = [
        if_any(connections.opened, "opened"),
        if_any(connections.closed_by_server, "closed by the server"),
        if_any(connections.tls_full, "with a full TLS handshake"),
        if_any(connections.tls_resumed, "with a resumed one"),
    ];
    let responses: f64 = run.statuses.values().map(|count| *count as f64).sum();
    let traffic = (responses > 0.0 && run.seconds > 0.0).then(|| {
        let [received, sent] =
            [run.bytes.received, run.bytes.sent].map(|bytes| show::bytes(bytes as f64 / run.seconds));
        format!("{received}/s in, {sent}/s out, bodies of {}", show::bytes(run.bytes.body as f64 / responses))
    });
    let own = [
        generator
            .busiest_thread_cpu
            .map(|share| format!("{} of a core in its busiest thread", show::percent(share))),
        generator.lag_ms.p99.map(|ms| format!("{} behind its schedule at p99", show::millis(ms))),
    ];
    let warmup = run.warmup.as_ref().map(|warmup| {
        let [sent, failed] = [warmup.requests.sent, warmup.requests.failed].map(show::count);
        format!("{sent} sent, {failed} failed; in no other figure here")
    });
    Block::facts([
        ("Requests", Some(join(outcomes, ", "))),
        (
            "Longest wait",
            run.waiting
                .oldest_ms
                .map(|ms| format!("{}, of those with no response at the end", show::millis(ms))),
        ),
        ("Statuses", Some(join(statuses, ", "))),
        ("Connections", Some(join(opened, ", "))),
        ("Traffic", traffic),
        ("Generator", Some(join(own, ", "))),
        ("Warm-up", warmup),
    ])
}
