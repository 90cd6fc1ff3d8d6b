//! What watching saw: each tier's cost, the machines, and the logs.

use plimsoll_model::result::{AccessLog, Host, Measurement, Stack, Tier};
use plimsoll_model::show;

use super::{Block, Column, Note, Section, Tone, join};
use crate::chart::{Bar, Bars, Chart, Ink, Key, Spacing, Unit};

pub(super) fn section(title: &str, run: &Measurement) -> Section {
    let stack = run.stack.as_ref();
    let blocks = [
        stack.and_then(cost),
        stack.and_then(tiers),
        Block::facts(stack.iter().flat_map(|stack| &stack.hosts).map(machine).chain(logs(run))),
        stack.and_then(unseen),
    ];
    Section::detail(title, blocks)
}

fn cost(stack: &Stack) -> Option<Block> {
    // One bar would say no more than the table.
    stack.known_tiers().nth(1)?;
    let total: f64 = stack.known_tiers().filter_map(|(_, tier)| tier.cpu.us_per_request).sum();
    let bars = stack.tiers().enumerate().filter_map(|(index, (host, tier))| {
        let us = tier.cpu.us_per_request.filter(|_| !host.only_guesses_at(tier))?;
        Some(Bar {
            name: host.name_of(tier),
            remark: if total > 0.0 {
                format!("{} of the whole", show::percent(us / total))
            } else {
                String::new()
            },
            parts: vec![(Key { name: "CPU a request".to_owned(), ink: Ink::Nth(index) }, us / 1e3)],
            figure: show::millis(us / 1e3),
            ..Bar::default()
        })
    });
    let note =
        format!("In the order that a request passes through them; {} in all.", show::millis(total / 1e3));
    let bars = Bars::new("CPU time a request", Unit::Millis, Spacing::Even, bars);
    Chart::bars("CPU for each request, along the tiers", &note, bars).map(Block::Chart)
}

fn tiers(stack: &Stack) -> Option<Block> {
    let rows: Vec<(&Host, &Tier)> = stack.tiers().collect();
    let of = |heading, cell: &dyn Fn(&Tier) -> Option<String>| {
        Column::figures(heading, &rows, |(_, tier)| cell(tier))
    };
    let queue = |tier: &Tier| tier.listeners.iter().map(|listener| listener.queue.max).reduce(f64::max);
    Block::table([
        Column::words("Tier", &rows, |(host, tier)| Some(host.name_of(tier))),
        of("CPU", &|tier| tier.cpu.cores.map(|cores| Unit::Share.value(cores))),
        of("A request", &|tier| tier.cpu.us_per_request.map(|us| show::millis(us / 1e3))),
        of("Busiest thread", &|tier| {
            tier.cpu.busiest_thread.as_ref().map(|thread| show::percent(thread.cpu))
        }),
        of("Processes", &|tier| tier.processes.map(|count| show::number(count.max))),
        of("Memory", &|tier| tier.pss_bytes.map(|memory| show::bytes(memory.max))),
        of("Longest queue", &|tier| queue(tier).map(show::number)),
        of("Connections a request", &|tier| {
            let each = tier.accepted.as_ref()?.per_request?;
            Some(if each > 0.0 && each < 0.01 {
                "< 0.01".to_owned()
            } else {
                show::number((each * 100.0).round() / 100.0)
            })
        }),
    ])
}

fn machine(host: &Host) -> (String, Option<String>) {
    let cpu = &host.cpu;
    let cores = |cores: f64| show::number((cores * 100.0).round() / 100.0);
    let part = |name: &str, used: Option<f64>| {
        Some(format!("{name} {}", cores(used.filter(|used| *used >= 0.005)?)))
    };
    let users = [
        part("the server", cpu.tiers_cores),
        part("the generator", cpu.generator_cores),
        part("other work", cpu.other_cores),
        part("stolen", cpu.steal_cores),
    ];
    let busy = cpu
        .busy_cores
        .map(|busy| format!("{} of {} busy", cores(busy), show::counted(cpu.cores.len() as u64, "core")));
    let users = Some(join(users, ", ")).filter(|users| !users.is_empty());
    let name = if host.name == "local" { "This machine" } else { &host.name };
    (name.to_owned(), Some(join([busy, users], ": ")))
}

fn logs(run: &Measurement) -> Vec<(String, Option<String>)> {
    let access = run.logs.access.iter().map(|log| ("Access log".to_owned(), Some(logged(log))));
    let complaints = run.logs.errors.iter().flat_map(|log| {
        log.complaints.iter().map(|complaint| {
            let words =
                format!("{}: “{}”, in {}", log.path, complaint.quote, show::counted(complaint.lines, "line"));
            ("Error log".to_owned(), Some(words))
        })
    });
    access.chain(complaints).collect()
}

fn logged(log: &AccessLog) -> String {
    let statuses =
        log.statuses.iter().map(|(status, count)| Some(format!("{} × {}", show::count(*count), status.0)));
    let parts = [
        Some(format!("{}: {}", log.path, show::counted(log.requests, "request"))),
        (!log.statuses.is_empty()).then(|| join(statuses, ", ")),
        log.gap.clone(),
    ];
    join(parts, "; ")
}

fn unseen(stack: &Stack) -> Option<Block> {
    Block::notes(stack.unseen.iter().map(|unseen| Note {
        tone: Tone::Plain,
        title: "Not seen".to_owned(),
        tags: Vec::new(),
        seen: unseen.reason.clone(),
        next: unseen.remedy.clone(),
    }))
}
