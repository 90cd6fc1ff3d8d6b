//! What the server logged, beside what plimsoll counted.

use std::collections::BTreeMap;

use plimsoll_model::result::{AccessLog, Logs, Measurement, Status, WatchedRun};
use plimsoll_model::show;

use crate::document::{Block, Column, Fact, Tone};
use crate::view::format::{self, counted_if_any, join};

/// The responses according to one source.
struct Count {
    source: String,
    statuses: BTreeMap<Status, u64>,
    bytes: Option<u64>,
}

pub fn of_run(run: &Measurement) -> [Option<Block>; 2] {
    let source = match (&run.warmup, &run.once) {
        (None, None) => "plimsoll",
        (Some(_), None) => "plimsoll, with the warm-up",
        (_, Some(_)) => "plimsoll, in total",
    };
    let total = run.whole();
    let own = Count { source: source.to_owned(), statuses: total.statuses, bytes: Some(total.bytes.body) };
    [counts(Some(own), &run.logs), notes(&run.logs)]
}

pub fn of_watched_run(run: &WatchedRun) -> [Option<Block>; 2] {
    [counts(None, &run.logs), notes(&run.logs)]
}

fn counts(own: Option<Count>, logs: &Logs) -> Option<Block> {
    logs.access.first()?;
    let logged = |log: &AccessLog| Count {
        source: location(&log.host, &log.path),
        statuses: log.statuses.clone(),
        bytes: log.bytes,
    };
    let rows: Vec<Count> = own.into_iter().chain(logs.access.iter().map(logged)).collect();
    Block::table([
        Column::text("Counted by", &rows, |row| Some(row.source.clone())),
        Column::numeric("Responses", &rows, |row| Some(show::count(row.statuses.values().sum()))),
        Column::numeric("Bytes", &rows, |row| row.bytes.map(|bytes| show::bytes(bytes as f64))),
        Column::text("Statuses", &rows, |row| Some(format::statuses(&row.statuses).join(", "))),
    ])
}

fn notes(logs: &Logs) -> Option<Block> {
    let about = |host: &str, path: &str, notes: Vec<Option<String>>, gap: &Option<String>| {
        let gap = gap.as_ref().map(|gap| format!("not read in full: {gap}"));
        let text = join(notes.into_iter().chain([gap]), "; ");
        (!text.is_empty()).then(|| format!("{}: {text}", location(host, path)))
    };
    let lines = |count, what: &str| counted_if_any(count, "line").map(|lines| format!("{lines} {what}"));
    let access = logs.access.iter().filter_map(|log| {
        let notes = vec![
            lines(log.other_clients, "from other clients"),
            lines(log.earlier_lines, "from before the run"),
            lines(log.unreadable_lines, "not understood (--log-format takes the server's format string)"),
            lines(log.other_lines, "of headers or the server's own messages"),
            log.rotation.map(|how| format!("rotated during the run ({how})")),
        ];
        about(&log.host, &log.path, notes, &log.gap)
    });
    let errors = logs.errors.iter().filter_map(|log| {
        let errors = log
            .complaints
            .iter()
            .map(|error| Some(format!("{} × \"{}\"", show::count(error.lines), error.quote)));
        about(&log.host, &log.path, errors.collect(), &log.gap)
    });
    Block::facts([Fact::lines("Access log", access), Fact::lines("Error log", errors).tone(Tone::Warning)])
}

fn location(host: &str, path: &str) -> String {
    if host == "local" { path.to_owned() } else { format!("{path} on {host}") }
}
