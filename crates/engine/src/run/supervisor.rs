//! Feeds the collector, and stops the run when there is reason to.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use plimsoll_model::result::{EndedBy, Measurement};

use super::group::{Command, ThreadGroup};
use crate::clock::{Clock, NEVER, Nanos, SECOND};
use crate::collector::Collector;
use crate::factory::WorkloadFactory;
use crate::observer::Observer;

/// How long a server that has never been reached is tried.
const UNREACHABLE_AFTER: Nanos = SECOND;
/// How often the supervisor checks whether the run should stop.
const CHECK_INTERVAL: Duration = Duration::from_millis(25);

pub(super) fn supervise(
    threads: &mut dyn ThreadGroup,
    workload: &dyn WorkloadFactory,
    clock: Clock,
    mut collector: Collector,
    interrupt: &AtomicBool,
    observer: &mut dyn Observer,
) -> Measurement {
    collector.begin(clock.started_at());
    let (mut measuring_at, mut give_up_at, mut stopped_by) = (collector.warmup_ends(), NEVER, None);
    loop {
        let now = clock.now();
        if now >= measuring_at {
            measuring_at = NEVER;
            tracing::debug!("the measured time begins");
            observer.measuring();
        }
        if threads.has_ended() {
            break;
        }
        give_up_at =
            if collector.looks_unreachable() { give_up_at.min(now + UNREACHABLE_AFTER) } else { NEVER };
        let reasons = [
            (now >= give_up_at, EndedBy::Unreachable),
            (observer.should_stop(), EndedBy::Rule),
            (interrupt.load(Ordering::Relaxed), EndedBy::Signal),
            (threads.has_lost_any() || collector.has_fault(), EndedBy::Fault),
        ];
        if let (None, Some((_, by))) = (stopped_by, reasons.into_iter().find(|(holds, _)| *holds)) {
            tracing::debug!(?by, "stopping the threads");
            stopped_by = Some(by);
            threads.send(Command::Stop);
        }
        if let Some(report) = threads.next(CHECK_INTERVAL.min(Duration::from_nanos(measuring_at - now))) {
            collector.take(report, &|workers| threads.describe(workers), observer);
        }
    }
    observer.load_ended();
    let mut run = collector.finish(&|workers| threads.describe(workers), observer, |metrics, run| {
        workload.summarize(metrics, run)
    });
    if let (EndedBy::Signal, Some(by)) = (run.ended_by, stopped_by) {
        run.ended_by = by;
    }
    let lost_while_stopping = run.fleet.incomplete && stopped_by == Some(EndedBy::Signal);
    run.interrupted = run.ended_by == EndedBy::Signal || lost_while_stopping;
    run
}
