//! The table of workers, which the text and the pages share.

use plimsoll_model::result::{Fleet, Worker};
use plimsoll_model::show;

use crate::table::{Column, Tone};

pub(crate) fn columns(rows: &[&Worker]) -> [Column; 11] {
    [
        Column::words("Worker", rows, |worker| Some(worker.name.clone())),
        Column::words("Node", rows, |worker| worker.node.clone()),
        Column::words("Health", rows, |worker| Some(worker.health().to_owned()))
            .toned(rows, |worker| tone(worker)),
        Column::figures("Threads", rows, |worker| Some(worker.threads.to_string())),
        Column::figures("Sent", rows, |worker| Some(show::count(worker.sent))),
        Column::figures("Failed", rows, |worker| (worker.failed > 0).then(|| show::count(worker.failed))),
        Column::figures("p99", rows, |worker| worker.p99_ms.map(show::millis)),
        Column::figures("CPU", rows, |worker| worker.busiest_thread_cpu.map(show::percent)),
        Column::figures("Lag p99", rows, |worker| worker.lag_p99_ms.map(show::millis)),
        Column::figures("Clock", rows, |worker| clock_offset(worker)),
        Column::figures("Round trip", rows, |worker| worker.round_trip_ms.map(show::millis)),
    ]
}

pub(crate) fn tone(worker: &Worker) -> Tone {
    match worker.health() {
        _ if worker.lost.is_some() => Tone::Bad,
        Worker::HEALTHY | "idle" => Tone::Plain,
        _ => Tone::Warning,
    }
}

/// With its sign.
pub fn clock_offset(worker: &Worker) -> Option<String> {
    worker.clock_offset_ms.map(|ms| format!("{}{}", if ms < 0.0 { '-' } else { '+' }, show::millis(ms.abs())))
}

/// At most `most` of them: all that are unwell before any that is not, and otherwise in their own order.
pub fn worth_showing(workers: &[Worker], most: usize) -> Vec<&Worker> {
    let mut shown = Vec::from_iter(workers);
    if shown.len() > most {
        shown.sort_by_key(|worker| (worker.lost.is_none(), tone(worker) == Tone::Plain));
        shown.truncate(most);
    }
    shown
}

/// Why the result is incomplete, as a sentence.
pub(crate) fn incomplete(fleet: &Fleet) -> Option<String> {
    fleet.loss().map(|loss| format!("This is the result so far, because {loss}."))
}
