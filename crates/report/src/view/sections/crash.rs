//! The outcome of a crash test.

use plimsoll_model::result::Crash;
use plimsoll_model::show;

use crate::document::{Block, Fact, Tile, Tone};
use crate::view::format::{counted_if_any, join};

pub fn headline(crash: &Crash) -> String {
    if crash.command_failure.is_some() {
        return "The crash command failed.".to_owned();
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
        crash.outage_text().map(|time| format!("the outage lasted {time}")),
    ];
    join(parts, "; ") + "."
}

pub fn command_failure(crash: &Crash) -> Fact {
    Fact::new("Command", crash.command_failure.clone()).tone(Tone::Bad)
}

pub fn tiles(crash: &Crash) -> [Tile; 2] {
    let acknowledged = format!("of {} acknowledged", show::count(crash.acknowledged));
    let lost = (crash.kept + crash.lost > 0).then(|| show::count(crash.lost));
    [
        Tile::new("Lost writes", lost, Some(acknowledged)).bad_if(crash.lost > 0),
        Tile::new("Outage", crash.outage_text(), None).bad_if(crash.outage_at_least),
    ]
}

pub fn facts(crash: &Crash) -> Option<Block> {
    let command = crash.at_seconds.map(|at| {
        let (at, before) = (show::seconds(at), show::counted(crash.acknowledged_before, "write"));
        format!("the command ran at {at}, after {before}; the other metrics include the outage")
    });
    Block::facts([Fact::new("Crash test", command), writes(crash), notes(crash), outage(crash)])
}

fn writes(crash: &Crash) -> Fact {
    let tone = match crash {
        Crash { lost: 1.., .. } => Tone::Bad,
        Crash { unverified: 1.., .. } | Crash { acknowledged_before: 0, .. } => Tone::Warning,
        _ => Tone::Good,
    };
    let [acknowledged, kept, lost, unverified] =
        [crash.acknowledged, crash.kept, crash.lost, crash.unverified].map(show::count);
    let text = format!("{acknowledged} acknowledged: {kept} kept, {lost} lost, {unverified} unverified");
    Fact::new("Writes", text).tone(tone)
}

fn notes(crash: &Crash) -> Fact {
    let notes = [
        crash.lost_example.as_ref().map(|example| format!("lost, for example: {example}")),
        crash.unverified_example.as_ref().map(|example| format!("unverified, for example: {example}")),
        counted_if_any(crash.over_limit, "write").map(|writes| {
            format!("{writes} came after the limit on remembered writes, and could not be read back")
        }),
        (crash.at_seconds.is_some() && crash.acknowledged_before == 0)
            .then(|| "no write was acknowledged before the command, so none could be lost".to_owned()),
        (crash.lost > crash.acknowledged_before && crash.kept == 0)
            .then(|| "not even the writes after the crash were found: check read_back".to_owned()),
    ];
    Fact::lines("Note", notes.into_iter().flatten())
}

fn outage(crash: &Crash) -> Fact {
    let text = crash.outage_text().map(|time| {
        let parts = [
            Some(format!("{time} with no success")),
            crash.outage_at_least.then(|| "the server had not recovered when the load ended".to_owned()),
            crash.write_outage_text().map(|time| format!("{time} with no acknowledged write")),
        ];
        join(parts, "; ")
    });
    Fact::new("Outage", text).tone(if crash.outage_at_least { Tone::Warning } else { Tone::Strong })
}
