//! Finds what limits a run's throughput, and whether its results can be trusted. No socket, file or clock is used.
//!
//! - `signals` derives facts from a run, such as "requests wait in a queue". Those that do not depend on who sent the
//!   load make up an `Observation`.
//! - Each of the `rules` is a pure function that turns some facts into a finding.
//! - `ranking` lists the rules in order, and makes one verdict of their findings.

mod alarm;
mod ranking;
mod rules;
mod signals;
#[cfg(test)]
mod tests;

use plimsoll_model::requirement::Requirement;
use plimsoll_model::result::{Finding, Fleet, Measurement, Verdict, WatchedRun};

use alarm::Alarm;
use ranking::Run;
use rules::{generator, queueing, samples, workers};
use signals::observation::Observation;

/// The verdict on a run that has no requirements.
pub fn diagnose(run: &Measurement) -> Verdict {
    diagnose_for(run, &[])
}

/// The verdict on a run. A percentile that a requirement uses must have enough samples.
pub fn diagnose_for(run: &Measurement, requirements: &[Requirement]) -> Verdict {
    let observed = Observation::of_measurement(run);
    let mut doubts = ranking::doubts(Run::Measured(run), &observed);
    doubts.extend(samples::too_few(run, requirements));

    let crash_tested =
        run.crash.as_ref().is_some_and(|crash| crash.at_seconds.is_some() && crash.acknowledged_before > 0);
    doubts.retain(|alarm| !(crash_tested && ranking::EFFECTS_OF_A_CRASH.contains(&alarm.finding.id)));

    // A throughput that includes a deliberate outage, or lacks a worker's share, does not show the server's limit.
    let bottlenecks = match crash_tested || run.fleet.incomplete {
        true => Vec::new(),
        false => ranking::bottlenecks(Run::Measured(run), &observed, &doubts),
    };
    ranking::verdict(&observed, bottlenecks, doubts)
}

/// The verdict on a run whose load another tool sent.
pub fn diagnose_watched(run: &WatchedRun) -> Verdict {
    let observed = Observation::of_watched(run);
    let doubts = ranking::doubts(Run::Watched, &observed);
    let bottlenecks = ranking::bottlenecks(Run::Watched, &observed, &doubts);
    let mut verdict = ranking::verdict(&observed, bottlenecks, doubts);
    add_first_doubt(&mut verdict, generator::tool_failed(run));
    verdict
}

/// Reports any lost worker in a study's verdict. The study does not keep the trial in which it was lost.
pub fn add_lost_workers(verdict: &mut Verdict, fleet: &Fleet) {
    add_first_doubt(verdict, workers::lost(fleet));
}

/// The limit of a run in which no rule found one, although a study saw that more load gave no more throughput.
/// `plateau` is a clause that describes what the study saw.
pub fn explain_plateau(run: &Measurement, plateau: &str) -> Finding {
    queueing::behind_plateau(run, &Observation::of_measurement(run), plateau).finding
}

fn add_first_doubt(verdict: &mut Verdict, alarm: Option<Alarm>) {
    if let Some(Alarm { finding, trust }) = alarm {
        verdict.trust = verdict.trust.max(trust);
        let index = usize::from(verdict.bottleneck.is_some()).min(verdict.findings.len());
        verdict.findings.insert(index, finding);
    }
}
