//! A load that another tool sent.

use plimsoll_model::result::{Provenance, Trust, WatchResult};
use plimsoll_model::show;

use super::{Caveat, Section, Tile, Tone, View, join, repeat, server, timeline, verdict};

pub(super) fn view(result: &WatchResult, provenance: Option<&Provenance>) -> View {
    let run = result.measurement();
    let mut caveats = verdict::caveats(&result.verdict, &result.requirements, result.interrupted);
    caveats.extend(result.requests.sent.is_none().then(|| {
        Caveat::new(
            Tone::Plain,
            "Not counted",
            "Add --access-log for the rate, the statuses and the cost of a request.",
        )
    }));
    let ending = result
        .tool
        .exit_status
        .map_or("was ended by a signal".to_owned(), |status| format!("exited with status {status}"));
    let facts = vec![(
        "Tool",
        Some(format!("{} ran for {} and {ending}", result.tool.name, show::seconds(result.seconds))),
    )];
    View {
        kind: "Watched load",
        version: result.version.clone(),
        when: Some(result.started_at),
        subject: join([Some(result.tool.name.clone()), result.target.clone()], " against "),
        headline: headline(result),
        caveats,
        tiles: tiles(result),
        sections: vec![
            Section::new("", [timeline::chart("Second by second", &run, &[])]),
            verdict::findings(&result.verdict),
            verdict::requirements(&result.requirements),
            Section { is_detail: false, ..server::section("The server", &run) },
            repeat::section(provenance, &result.version, facts, Vec::new()),
        ],
    }
}

fn headline(result: &WatchResult) -> String {
    let (tool, found) = (&result.tool.name, &result.verdict);
    match result.requests.ok_per_second {
        _ if found.trust == Trust::Invalid => verdict::not_measured("This load", found),
        Some(rate) => format!(
            "Under {tool}, the server logged {} successes a second{}",
            show::number(rate),
            verdict::limited_by(found)
        ),
        None if found.bottleneck.is_some() => {
            format!("The load came from {tool}{}", verdict::limited_by(found))
        }
        None => format!("Nothing was seen to limit the server under {tool}."),
    }
}

fn tiles(result: &WatchResult) -> Vec<Tile> {
    let (requests, tiers) = (&result.requests, || {
        result.stack.iter().flat_map(|stack| stack.known_tiers()).map(|(_, tier)| tier)
    });
    let sum = |a: f64, b: f64| a + b;
    let cost = tiers()
        .filter_map(|tier| tier.cpu.us_per_request)
        .reduce(sum)
        .map(|us| format!("{} a request", show::millis(us / 1e3)));
    let own = result.stack.as_ref().and_then(|stack| stack.generator_host()?.cpu.generator_cores);
    let cores = |cores: f64| {
        show::number((cores * 100.0).round() / 100.0)
            + if (cores - 1.0).abs() < 0.005 { " core" } else { " cores" }
    };
    let failed = result.measurement().requests.failed_share();
    vec![
        Tile::new(
            "Successes a second",
            requests.ok_per_second.map(show::number),
            Some("by the access log".to_owned()),
        ),
        Tile::new(
            "Failed",
            failed.map(show::percent),
            requests.failed.map(|count| show::counted(count, "request")),
        )
        .bad_if(requests.failed > Some(0)),
        Tile::new("Server CPU", tiers().filter_map(|tier| tier.cpu.cores).reduce(sum).map(cores), cost),
        Tile::new("Generator CPU", own.map(cores), Some(result.tool.name.clone())),
    ]
}
