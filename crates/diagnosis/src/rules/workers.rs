//! Rules about the workers of a distributed run. A problem of one worker may not show in the totals.

use plimsoll_model::result::{EndedBy, FindingId, Fleet, Measurement, Worker};
use plimsoll_model::show;

use crate::alarm::Alarm;
use crate::signals::numbers::share;

pub fn lost(fleet: &Fleet) -> Option<Alarm> {
    let evidence = format!(
        "The test was stopped because {}. The results lack the requests that it had not yet reported.",
        fleet.loss()?
    );
    let advice = "Check that worker's machine and the network connection to it, then run the test again.";
    Some(Alarm::doubt(FindingId::WorkerLost, evidence, advice).about(fleet.lost().next()?.0))
}

pub fn one_failing(run: &Measurement) -> Option<Alarm> {
    let error_rate = |worker: &Worker| share(worker.failed, worker.ok + worker.failed);
    let worst = run.fleet.worker_with_max(|worker| (worker.failed >= 5).then(|| error_rate(worker)))?;
    let healthy =
        run.fleet.workers.iter().filter(|worker| worker.ok >= 5 && error_rate(worker) < 0.05).count();
    (error_rate(worst) > 0.5 && healthy > 0).then(|| {
        let evidence = format!(
            "{} of the requests from {} failed, while {} had few or no failures.",
            show::percent(error_rate(worst)),
            worst.name,
            show::counted(healthy as u64, "other worker"),
        );
        let advice = "Check that this worker reaches the same server as the others: look at its routes, DNS and firewall.";
        Alarm::doubt(FindingId::WorkerFailing, evidence, advice).about(&worst.name)
    })
}

/// Each worker has its own shard of the unique data rows, so some may run out before others.
pub fn ran_out_of_rows(run: &Measurement) -> Option<Alarm> {
    let first = run.fleet.worker_with_max(|worker| (worker.threads > 0).then_some(-worker.seconds))?;
    (run.ended_by == EndedBy::Data && run.seconds - first.seconds > (0.05 * run.seconds).max(0.5)).then(
        || {
            let evidence = format!(
                "{} had used all its unique data rows after {} of {}, so the load was lower from then on.",
                first.name,
                show::seconds(first.seconds),
                show::seconds(run.seconds),
            );
            let advice = "Add rows to the data file, or shorten the run.";
            Alarm::doubt(FindingId::LoadNotDelivered, evidence, advice).about(&first.name)
        },
    )
}
