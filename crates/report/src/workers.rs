//! The table of workers, which the text and the pages share.

use plimsoll_model::result::{Fleet, Worker};
use plimsoll_model::show;

/// A heading, whether its cells are figures, and a worker's cell.
pub(crate) type Column = (&'static str, bool, fn(&Worker) -> Option<String>);

pub(crate) const COLUMNS: [Column; 11] = [
    ("Worker", false, |worker| Some(worker.name.clone())),
    ("Node", false, |worker| worker.node.clone()),
    ("Health", false, |worker| Some(worker.health().to_owned())),
    ("Threads", true, |worker| Some(worker.threads.to_string())),
    ("Sent", true, |worker| Some(show::count(worker.sent))),
    ("Failed", true, |worker| (worker.failed > 0).then(|| show::count(worker.failed))),
    ("p99", true, |worker| worker.p99_ms.map(show::millis)),
    ("CPU", true, |worker| worker.busiest_thread_cpu.map(show::percent)),
    ("Lag p99", true, |worker| worker.lag_p99_ms.map(show::millis)),
    ("Clock", true, clock_offset),
    ("Round trip", true, |worker| worker.round_trip_ms.map(show::millis)),
];

/// With its sign.
pub fn clock_offset(worker: &Worker) -> Option<String> {
    worker.clock_offset_ms.map(|ms| format!("{}{}", if ms < 0.0 { '-' } else { '+' }, show::millis(ms.abs())))
}

/// At most `most` of them: all that are unwell before any that is not, and otherwise in their own order.
pub fn worth_showing(workers: &[Worker], most: usize) -> Vec<&Worker> {
    let mut shown = Vec::from_iter(workers);
    if shown.len() > most {
        shown.sort_by_key(|worker| {
            (worker.lost.is_none(), [Worker::HEALTHY, "idle"].contains(&worker.health()))
        });
        shown.truncate(most);
    }
    shown
}

/// Why the result is incomplete, as a sentence.
pub(crate) fn incomplete(fleet: &Fleet) -> Option<String> {
    fleet.loss().map(|loss| format!("This is the result so far, because {loss}."))
}
