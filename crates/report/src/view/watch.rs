//! A load that another tool sent.

use plimsoll_model::result::{LoggedRequests, Provenance, WatchResult, WatchedRun};
use plimsoll_model::show;

use super::charts::timeline;
use super::format::{self, REQUEST, join};
use super::sections::{reproduce, server, verdict};
use crate::document::{Block, Document, Fact, Section, Tile, Tone};

pub fn document(result: &WatchResult, provenance: Option<&Provenance>) -> Document {
    let run = &result.run;
    let subject = join([Some(run.tool.name.clone()), run.target.clone()], " against ");
    let exit = match run.tool.exit_status {
        Some(status) => format!("{} exited with status {status}", run.tool.name),
        None => format!("{} was ended by a signal", run.tool.name),
    };
    let failure = (run.tool.exit_status != Some(0) && !run.interrupted).then(|| exit.clone());
    Document {
        kind: "Watched load",
        heading: vec![format!("Watched {subject} for {}", show::seconds(run.seconds))],
        subject,
        version: result.version.clone(),
        started_at: format::timestamp(run.started_at),
        headline: headline(result),
        badges: verdict::badges(&result.verdict, &result.requirements),
        alerts: Fact::known([
            verdict::interrupted(run.interrupted),
            Fact::new("Tool", failure).tone(Tone::Warning),
        ]),
        tiles: tiles(result),
        overview: Section::new("", [timeline::of_watched_run(run), summary(result)]),
        verdict: verdict::sections(&result.verdict, &result.requirements),
        sections: vec![
            server::of_watched_run("Server", run),
            reproduce::section(provenance, &result.version, vec![Fact::new("Tool", exit)]),
        ],
    }
}

fn headline(result: &WatchResult) -> String {
    let (tool, verdict) = (&result.run.tool.name, &result.verdict);
    let limit = verdict::limited_by(verdict);
    match rate(&result.run) {
        _ if !verdict.is_valid() => verdict::invalid_headline("This load", verdict),
        Some(rate) => format!("Under {tool}, the server logged {rate}{limit}."),
        None if verdict.bottleneck.is_some() => format!("The server was under load from {tool}{limit}."),
        None => format!("No bottleneck was found under the load from {tool}."),
    }
}

fn rate(run: &WatchedRun) -> Option<String> {
    run.requests.ok_per_second.map(|rate| format::rate(rate, REQUEST))
}

fn summary(result: &WatchResult) -> Option<Block> {
    let LoggedRequests { sent, ok, failed, unfinished, .. } = result.run.requests;
    let Some((rate, sent)) = rate(&result.run).zip(sent) else {
        let text = "not counted: add --access-log for the rate, the statuses and CPU/req";
        return Block::facts([Fact::new("Requests", text.to_owned())]);
    };
    let outcomes =
        [(ok, "ok"), (failed, "failed"), (unfinished.filter(|count| *count > 0), "abandoned by the tool")]
            .map(|(count, what)| Some(format!("{} {what}", show::count(count?))));
    Block::facts([
        verdict::answer("Rate", format!("{rate} (successful requests in the access log)"), &result.verdict),
        Fact::new("Requests", format!("{} logged: {}", show::count(sent), join(outcomes, ", "))),
    ])
}

fn tiles(result: &WatchResult) -> Vec<Tile> {
    let (run, requests) = (&result.run, &result.run.requests);
    let tiers = || run.stack.iter().flat_map(|stack| stack.known_tiers()).map(|(_, tier)| &tier.cpu);
    let server_cpu = tiers().filter_map(|cpu| cpu.cores).reduce(|a, b| a + b);
    let cost = tiers().filter_map(|cpu| cpu.us_per_request).reduce(|a, b| a + b);
    let cost = cost.map(|us| format!("{} CPU/req", format::micros(us)));
    let generator_cpu = run.stack.as_ref().and_then(|stack| stack.generator_host()?.cpu.generator_cores);
    let failed = requests.failed.map(|count| show::counted(count, REQUEST));
    let rate = Tile::new(
        format::rate_label("Rate", REQUEST),
        requests.ok_per_second.map(show::number),
        Some("from the access log".to_owned()),
    );
    vec![
        verdict::answer_tile(rate, &result.verdict),
        Tile::new("Failed", requests.failed_share().map(show::percent), failed)
            .bad_if(requests.failed > Some(0)),
        Tile::new("Server CPU", server_cpu.map(show::percent), cost),
        Tile::new("Generator CPU", generator_cpu.map(show::percent), Some(run.tool.name.clone())),
    ]
}
