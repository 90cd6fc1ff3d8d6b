//! What came of a crash test.

use plimsoll_model::result::{Crash, Measurement};
use plimsoll_model::show;

use super::{Block, Caveat, Section, Tile, Tone, View, capitalised, join};
use crate::words::crash as words;

/// Puts a run's crash test, if it had one, before all else.
pub(super) fn lead(mut view: View, run: &Measurement) -> View {
    let Some(crash) = &run.crash else { return view };
    view.kind = "Crash test";
    view.headline = headline(crash);
    let failure = crash.command_failure.as_ref().map(|failure| format!("{}.", capitalised(failure)));
    view.caveats.splice(..0, failure.map(|text| Caveat::new(Tone::Bad, "Command", text)));
    let acknowledged = format!("of {} acknowledged", show::count(crash.acknowledged));
    let lost = (crash.kept + crash.lost > 0).then(|| show::count(crash.lost));
    let tiles = [
        Tile::new("Lost writes", lost, Some(acknowledged)).bad_if(crash.lost > 0),
        Tile::new("Outage", crash.outage_in_words(), None).bad_if(crash.outage_at_least),
    ];
    view.tiles.splice(..0, tiles);
    let facts = [
        ("Crash", words::command(crash)),
        ("Writes", Some(words::writes(crash))),
        ("Outage", words::outage(crash)),
    ];
    let remarks = words::remarks(crash).into_iter().map(|remark| Some(Block::Text(capitalised(&remark))));
    view.sections.insert(0, Section::new("Crash test", [Block::facts(facts)].into_iter().chain(remarks)));
    view
}

fn headline(crash: &Crash) -> String {
    if crash.command_failure.is_some() {
        return "The crash test did not go as planned.".to_owned();
    }
    let writes = show::counted(crash.acknowledged, "acknowledged write");
    let parts = [
        Some(match crash.kept + crash.lost {
            0 => format!("Of {writes}, none could be read back"),
            _ => format!("The server lost {} of {writes}", show::count(crash.lost)),
        }),
        (1..crash.acknowledged)
            .contains(&crash.unverified)
            .then(|| format!("{} could not be verified", show::count(crash.unverified))),
        crash.outage_in_words().map(|time| format!("the outage lasted {time}")),
    ];
    join(parts, "; ") + "."
}
