//! What the server logged, beside what the generator counted.

use std::collections::BTreeMap;

use plimsoll_model::result::{AccessLog, Measurement, Status};
use plimsoll_model::show;

use super::page::{Page, WARNING};
use super::table::table;
use crate::table::Column;
use crate::words::join;

pub(super) fn write(page: &mut Page, run: &Measurement) {
    if !run.logs.access.is_empty() {
        page.gap();
        counts(page, run);
    }
    for log in &run.logs.access {
        let lines =
            |count: u64, what: &str| (count > 0).then(|| format!("{} {what}", show::counted(count, "line")));
        let remarks = [
            lines(log.other_clients, "from other clients"),
            lines(log.earlier_lines, "from before the run"),
            lines(log.unreadable_lines, "not understood (--log-format takes the server's format string)"),
            lines(log.other_lines, "of headers or the server's own messages"),
            log.rotation.map(|how| format!("rotated during the run ({how})")),
            log.gap.as_ref().map(|gap| format!("not read in full: {gap}")),
        ];
        if remarks.iter().any(Option::is_some) {
            page.row("Access log", &format!("{}: {}", place(&log.host, &log.path), join(remarks, "; ")));
        }
    }
    for log in run.logs.errors.iter().filter(|log| !log.complaints.is_empty() || log.gap.is_some()) {
        let said =
            log.complaints.iter().map(|said| Some(format!("{} × “{}”", show::count(said.lines), said.quote)));
        let gap = log.gap.as_ref().map(|gap| format!("not read in full: {gap}"));
        let text = format!("{}: {}", place(&log.host, &log.path), join(said.chain([gap]), "; "));
        page.styled_row("Error log", WARNING, &text);
    }
}

fn place(host: &str, path: &str) -> String {
    if host == "local" { path.to_owned() } else { format!("{path} on {host}") }
}

/// Who counted, the responses by status, and their bytes.
type Count = (String, BTreeMap<Status, u64>, Option<u64>);

fn counts(page: &mut Page, run: &Measurement) {
    let of_log = |log: &AccessLog| (place(&log.host, &log.path), log.statuses.clone(), log.bytes);
    let rows: Vec<Count> = ours(run).into_iter().chain(run.logs.access.iter().map(of_log)).collect();
    let statuses = |(_, statuses, _): &Count| {
        let each =
            statuses.iter().map(|(status, count)| Some(format!("{} × {}", status.0, show::count(*count))));
        Some(join(each, "   "))
    };
    table(
        page,
        [
            Column::words("Counted by", &rows, |(name, ..)| Some(name.clone())),
            Column::figures("Responses", &rows, |(_, each, _)| Some(show::count(each.values().sum()))),
            Column::figures("Bytes", &rows, |(.., bytes)| bytes.map(|bytes| show::bytes(bytes as f64))),
            Column::words("Statuses", &rows, statuses),
        ],
    );
}

/// None when another tool sent the load.
fn ours(run: &Measurement) -> Option<Count> {
    let name = match (&run.warmup, &run.once) {
        (None, None) => "plimsoll",
        (Some(_), None) => "plimsoll, with the warm-up",
        (_, Some(_)) => "plimsoll, in all",
    };
    let whole = run.whole();
    (!run.setup.steps.is_empty()).then(|| (name.to_owned(), whole.statuses, Some(whole.bytes.body)))
}
