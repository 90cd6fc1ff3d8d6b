//! What came of a crash test.

use plimsoll_model::result::Crash;
use plimsoll_model::show;

use super::join;

pub fn command(crash: &Crash) -> Option<String> {
    let (at, before) = (show::seconds(crash.at_seconds?), show::counted(crash.acknowledged_before, "write"));
    Some(format!("the command ran at {at}, after {before}; the other figures include the outage"))
}

pub fn writes(crash: &Crash) -> String {
    let [acknowledged, kept, lost, unverified] =
        [crash.acknowledged, crash.kept, crash.lost, crash.unverified].map(show::count);
    format!("{acknowledged} acknowledged: {kept} kept, {lost} lost, {unverified} unverified")
}

pub fn remarks(crash: &Crash) -> Vec<String> {
    let has_run = crash.at_seconds.is_some();
    let remarks = [
        crash.lost_example.as_ref().map(|words| format!("lost, for example: {words}")),
        crash.unverified_example.as_ref().map(|words| format!("unverified, for example: {words}")),
        (crash.over_limit > 0).then(|| {
            let writes = show::counted(crash.over_limit, "write");
            format!("{writes} came after the limit on remembered writes, and could not be read back")
        }),
        (has_run && crash.acknowledged_before == 0)
            .then(|| "no write was acknowledged before the command, so it could lose none".to_owned()),
        (crash.lost > crash.acknowledged_before && crash.kept == 0)
            .then(|| "not even the writes after the crash were found: check read_back".to_owned()),
    ];
    remarks.into_iter().flatten().collect()
}

pub fn outage(crash: &Crash) -> Option<String> {
    let parts = [
        Some(format!("{} with no success", crash.outage_in_words()?)),
        crash.outage_at_least.then(|| "the server was not back when the load ended".to_owned()),
        crash.write_outage_in_words().map(|time| format!("{time} with no acknowledged write")),
    ];
    Some(join(parts, "; "))
}
