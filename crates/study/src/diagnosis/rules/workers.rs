//! Rules about the workers of a divided run. What one of many does may not show in the figures of the whole.

use plimsoll_model::result::{EndedBy, FindingId, Fleet, Measurement, Worker};
use plimsoll_model::show;

use crate::diagnosis::Alarm;
use crate::diagnosis::signs::share;

pub fn lost(fleet: &Fleet) -> Option<Alarm> {
    let evidence = format!(
        "The test was stopped because {}. The figures lack what it had not yet reported.",
        fleet.loss()?
    );
    let advice = "See to that machine or its link, and run it again.";
    Some(Alarm::doubt(FindingId::WorkerLost, evidence, advice).about(fleet.lost().next()?.0))
}

pub fn one_fails(run: &Measurement) -> Option<Alarm> {
    let failed_share =
        |worker: &Worker| (worker.failed >= 5).then(|| share(worker.failed, worker.ok + worker.failed));
    let is_well = |worker: &&Worker| worker.ok >= 5 && share(worker.failed, worker.ok + worker.failed) < 0.05;
    let (worst, well) = (run.fleet.most(failed_share)?, run.fleet.workers.iter().filter(is_well).count());
    let failed = failed_share(worst).filter(|failed| *failed > 0.5 && well > 0)?;
    let evidence = format!(
        "{} of the requests from {} failed, while {} had few failures or none.",
        show::percent(failed),
        worst.name,
        show::counted(well as u64, "other worker"),
    );
    let advice =
        "Check that it reaches the same server as the others: its routes, its names and any firewall.";
    Some(Alarm::doubt(FindingId::WorkerFailing, evidence, advice).about(&worst.name))
}

/// Each worker has its own part of the unique rows, so the last of a run may come from only some of them.
pub fn ran_out_unevenly(run: &Measurement) -> Option<Alarm> {
    let first = run.fleet.most(|worker| (worker.threads > 0).then_some(-worker.seconds))?;
    (run.ended_by == EndedBy::Data && run.seconds - first.seconds > (0.05 * run.seconds).max(0.5)).then(|| {
        let evidence = format!(
            "{} had used its part of the unique rows after {} of the {}, so the load was lower from then on.",
            first.name,
            show::seconds(first.seconds),
            show::seconds(run.seconds),
        );
        Alarm::doubt(FindingId::LoadNotDelivered, evidence, "Add rows, or end the run sooner.").about(&first.name)
    })
}

/// Who to name for a fault of the generator's: the worker for which this figure is highest, or else plimsoll.
pub fn culprit(run: &Measurement, figure: impl Fn(&Worker) -> Option<f64>) -> &str {
    run.fleet.most(figure).map_or("plimsoll", |worker| &worker.name)
}
