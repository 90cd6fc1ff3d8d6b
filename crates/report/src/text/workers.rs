//! Who sent the load, under `--on`.

use plimsoll_model::result::Fleet;
use plimsoll_model::show;

use super::page::{BAD, Page};
use super::table::table;
use crate::workers;

const MOST_ROWS: usize = 16;

pub(super) fn warn_if_incomplete(page: &mut Page, fleet: &Fleet) {
    workers::incomplete(fleet).iter().for_each(|words| page.styled_row("Incomplete", BAD, words));
}

pub(super) fn write(page: &mut Page, fleet: &Fleet) {
    let rows = workers::worth_showing(&fleet.workers, MOST_ROWS);
    if rows.is_empty() {
        return;
    }

    page.gap();
    table(page, workers::columns(&rows));
    if let more @ 1.. = fleet.workers.len() - rows.len() {
        page.row("", &format!("and {} more, in --html and --json", show::count(more as u64)));
    }
}
