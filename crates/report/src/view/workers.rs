//! Who sent the load, under `--on`.

use plimsoll_model::result::{Fleet, Worker};

use super::{Block, Caveat, Column, Section, Table, Tone, View};
use crate::workers::{self, COLUMNS};

/// Adds the workers before the last section, which tells how to repeat the test.
pub(super) fn add(view: &mut View, fleet: &Fleet) {
    let incomplete = workers::incomplete(fleet).map(|words| Caveat::new(Tone::Bad, "Incomplete", words));
    view.caveats.splice(..0, incomplete);
    let tone = |worker: &Worker| match worker.health() {
        _ if worker.lost.is_some() => Tone::Bad,
        Worker::HEALTHY | "idle" => Tone::Plain,
        _ => Tone::Warning,
    };
    let column = |(heading, is_figures, cell): workers::Column| {
        let column = Column { is_figures, ..Column::words(heading, &fleet.workers, cell) };
        if heading == "Health" { column.toned(&fleet.workers, tone) } else { column }
    };
    let Some(table) = Table::block(COLUMNS.map(column)) else { return };
    let key = "CPU is that of a worker’s busiest thread, and lag is how late it began requests. Clock is how far its own is ahead; the start is corrected for that.";
    let is_detail = fleet.workers.iter().all(|worker| tone(worker) == Tone::Plain);
    let section =
        Section { is_detail, ..Section::new("Workers", [Some(table), Some(Block::Text(key.to_owned()))]) };
    view.sections.insert(view.sections.len().saturating_sub(1), section);
}
