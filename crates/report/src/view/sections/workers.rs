//! The workers that sent the load, under `--on`.

use plimsoll_model::result::{Fleet, Worker};
use plimsoll_model::show;

use crate::document::{Block, Column, Fact, Section, Tone};

const MAIN_ROWS: usize = 16;
const FOOTNOTE: &str = "CPU is that of a worker's busiest thread. Lag is how late it started requests. Clock is how far \
                        its clock is ahead; the start time is corrected for that.";

pub fn incomplete(fleet: &Fleet) -> Fact {
    let text = fleet.loss().map(|loss| format!("this is the result so far, because {loss}"));
    Fact::new("Incomplete", text).tone(Tone::Bad)
}

pub fn section(fleet: &Fleet) -> Section {
    let rows = &unhealthy_first(&fleet.workers, MAIN_ROWS);
    let columns = [
        Column::text("Worker", rows, |worker| Some(worker.name.clone())),
        Column::text("Node", rows, |worker| worker.node.clone()),
        Column::text("Health", rows, |worker| Some(worker.health().to_owned()))
            .tones(rows, |worker| tone(worker)),
        Column::numeric("Threads", rows, |worker| Some(worker.threads.to_string())),
        Column::numeric("Sent", rows, |worker| Some(show::count(worker.sent))),
        Column::numeric("Failed", rows, |worker| (worker.failed > 0).then(|| show::count(worker.failed))),
        Column::numeric("p99", rows, |worker| worker.p99_ms.map(show::millis)),
        Column::numeric("CPU", rows, |worker| worker.busiest_thread_cpu.map(show::percent)),
        Column::numeric("Lag p99", rows, |worker| worker.lag_p99_ms.map(show::millis)),
        Column::numeric("Clock", rows, |worker| clock_offset(worker)),
        Column::numeric("Round trip", rows, |worker| worker.round_trip_ms.map(show::millis)),
    ];
    let footnote = (!rows.is_empty()).then(|| Block::Footnote(FOOTNOTE.to_owned()));
    Section::new("Workers", [Block::long_table(columns, MAIN_ROWS), footnote])
        .supporting_if(rows.iter().all(|worker| tone(worker) == Tone::Plain))
}

fn tone(worker: &Worker) -> Tone {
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

/// All the workers. If there is `room` for only some, the lost and the unhealthy ones come first.
pub fn unhealthy_first(workers: &[Worker], room: usize) -> Vec<&Worker> {
    let mut sorted = Vec::from_iter(workers);
    if sorted.len() > room {
        sorted.sort_by_key(|worker| (worker.lost.is_none(), tone(worker) == Tone::Plain));
    }
    sorted
}
