//! The server side of a run: its tiers, its machines and its logs.

use plimsoll_model::result::{AcceptedBasis, Host, Measurement, ServerSide, Stack, Tier, WatchedRun};
use plimsoll_model::show;

use super::host::{self, Load};
use super::logs;
use crate::chart::{Bar, Bars, Chart, Colour, LegendEntry, Spacing, Unit};
use crate::document::{Block, Column, Fact, Section};
use crate::view::format::{lower_bound_if, micros};

/// A terminal shows this much of a container's name, which is all of a short id.
const CONTAINER_CHARS: usize = 16;

pub fn of_run(title: &str, run: &Measurement) -> Section {
    let bytes = run.bytes.received.saturating_add(run.bytes.sent);
    let load = Load {
        generator: "plimsoll",
        bytes: (bytes > 0).then_some((bytes, "requests and responses")),
        seconds: run.seconds,
    };
    Section::new(title, stack(run.server_side(), &load).into_iter().chain(logs::of_run(run))).supporting()
}

pub fn of_watched_run(title: &str, run: &WatchedRun) -> Section {
    let bytes = run.logs.access.iter().filter_map(|log| log.bytes).max();
    let load = Load {
        generator: &run.tool.name,
        bytes: bytes.map(|bytes| (bytes, "logged responses")),
        seconds: run.seconds,
    };
    Section::new(title, stack(run.server_side(), &load).into_iter().chain(logs::of_watched_run(run)))
}

fn stack(server: ServerSide, load: &Load) -> Vec<Option<Block>> {
    let Some(stack) = server.stack else { return Vec::new() };
    let hosts = stack.hosts.iter().map(|each| {
        let name = Fact::new("Machine", (stack.hosts.len() > 1).then(|| each.name.clone()));
        Block::facts([name].into_iter().chain(host::facts(each, load)))
    });
    let blind_spots = stack.unseen.iter().map(|spot| format!("{}: {}", spot.reason, spot.remedy));
    let blind_spots = Block::facts([Fact::lines("Not seen", blind_spots)]);
    [cost_chart(stack), tiers(stack)].into_iter().chain(hosts).chain([blind_spots]).collect()
}

fn cost_chart(stack: &Stack) -> Option<Block> {
    // One bar would say no more than the table.
    stack.known_tiers().nth(1)?;
    let total: f64 = stack.known_tiers().filter_map(|(_, tier)| tier.cpu.us_per_request).sum();
    let bars = stack.tiers().enumerate().filter_map(|(index, (host, tier))| {
        let us = tier.cpu.us_per_request.filter(|_| !host.is_guess(tier))?;
        Some(Bar {
            name: host.name_of(tier),
            remark: if total > 0.0 {
                format!("{} of the total", show::percent(us / total))
            } else {
                String::new()
            },
            parts: vec![(LegendEntry { name: "CPU/req".to_owned(), colour: Colour::Nth(index) }, us / 1e3)],
            label: micros(us),
            ..Bar::default()
        })
    });
    let note = format!("In the order that a request passes through them; {} in total.", micros(total));
    let bars = Bars::new("CPU/req", Unit::Millis, Spacing::Linear, bars);
    Chart::bars("CPU per request, by tier", &note, bars).map(Block::Chart)
}

fn tiers(stack: &Stack) -> Option<Block> {
    let rows: Vec<(&Host, &Tier)> = stack.tiers().collect();
    let column =
        |heading, cell: fn(&Tier) -> Option<String>| Column::numeric(heading, &rows, |(_, tier)| cell(tier));
    Block::table([
        Column::text("Tier", &rows, |(host, tier)| {
            Some(format!("{}{}", mark(host, tier), host.name_of(tier)))
        }),
        Column::text("Container", &rows, |(_, tier)| tier.container.clone()).clipped(CONTAINER_CHARS),
        column("CPU", |tier| tier.cpu.cores.map(show::percent)),
        column("CPU/req", |tier| tier.cpu.us_per_request.map(micros)),
        column("Top thread", |tier| Some(show::percent(tier.cpu.busiest_thread.as_ref()?.cpu))),
        column("Memory", |tier| Some(show::bytes(tier.pss_bytes?.max))),
        column("Processes", |tier| Some(show::number(tier.processes?.max))).detail(),
        column("Pool size", |tier| Some(show::number(tier.workers?.max))),
        column("FDs", |tier| Some(show::number(tier.descriptors.as_ref()?.open.max))),
        column("Conns/req", connections_per_request),
        column("Listen queue", listen_queue),
    ])
}

/// An arrow for a tier that another calls, and a question mark for one that may be no part of the server.
fn mark(host: &Host, tier: &Tier) -> &'static str {
    if host.tiers.iter().any(|other| other.talks_to.contains(&tier.name)) {
        "→ "
    } else if host.is_guess(tier) {
        "? "
    } else {
        ""
    }
}

fn connections_per_request(tier: &Tier) -> Option<String> {
    let accepted = tier.accepted.as_ref()?;
    // The kernel does not count connections over Unix sockets. All that can be seen is that they are short-lived.
    let Some(count) = accepted.per_request else {
        return accepted.kept_share.filter(|kept| *kept < 0.5).map(|_| "no reuse".to_owned());
    };
    Some(match count {
        0.0..0.005 => "<0.01".to_owned(),
        count => lower_bound_if(format!("{count:.2}"), accepted.basis == AcceptedBasis::AtLeast),
    })
}

/// The longest listen queue that was seen, and its limit.
fn listen_queue(tier: &Tier) -> Option<String> {
    let longest =
        tier.listeners.iter().max_by_key(|listener| (listener.queue.max as u64, listener.is_target))?;
    let limit = longest.limit.map_or(String::new(), |limit| format!(" of {}", show::count(limit)));
    Some(format!("{}{limit}", show::number(longest.queue.max)))
}
