//! Who sent the load, under `--on`.

use plimsoll_model::result::Fleet;

use super::{Block, Caveat, Section, Tone, View};
use crate::workers::{self, tone};

/// Adds the workers before the last section, which tells how to repeat the test.
pub(super) fn add(view: &mut View, fleet: &Fleet) {
    let incomplete = workers::incomplete(fleet).map(|words| Caveat::new(Tone::Bad, "Incomplete", words));
    view.caveats.splice(..0, incomplete);

    let Some(table) = Block::table(workers::columns(&Vec::from_iter(&fleet.workers))) else { return };
    let key = "CPU is that of a worker’s busiest thread, and lag is how late it began requests. Clock is how far its own is ahead; the start is corrected for that.";
    let is_detail = fleet.workers.iter().all(|worker| tone(worker) == Tone::Plain);
    let section =
        Section { is_detail, ..Section::new("Workers", [Some(table), Some(Block::Text(key.to_owned()))]) };
    view.sections.insert(view.sections.len().saturating_sub(1), section);
}
