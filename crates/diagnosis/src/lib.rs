//! Finds what limits a run's throughput, and whether its results can be trusted. No socket, file or clock is used.
//!
//! | Module | Job |
//! |---|---|
//! | `accounting` | The stack as a graph, and how many of the requests in flight are in each place |
//! | `signals` | Other facts about a run, such as its CPU and the timing of its responses. All make up an `Observation`. |
//! | `limits` | The resources that are full where requests gather, ranked by the requests that wait for them |
//! | `rules` | Findings about trust and about rejected load, each a pure function |
//! | `ranking` | One verdict of all these |
//! | `thresholds`, `products` | The numbers that the limits are judged by, and what is known of particular servers |

mod accounting;
mod alarm;
mod limits;
mod products;
mod ranking;
mod rules;
mod signals;
#[cfg(test)]
mod tests;
mod thresholds;

use plimsoll_model::requirement::Requirement;
use plimsoll_model::result::{Fleet, Measurement, Verdict, WatchedRun};

use alarm::Alarm;
use limits::Limits;
use ranking::Run;
use rules::{generator, no_limit, samples, workers};
use signals::observation::Observation;
use signals::queue;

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
        true => Limits::default(),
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

/// The limit of a run that showed none by itself, although a study saw that more load gave no more throughput.
/// The verdict has that one finding. `plateau` is a clause that describes what the study saw, and `lightest_ms` the
/// mean latency at its lightest load.
pub fn explain_plateau(run: &Measurement, plateau: &str, lightest_ms: Option<f64>) -> Verdict {
    let mut observed = Observation::of_measurement(run);
    observed.load.demand.is_saturating = true;
    observed.queueing.standing = queue::on_plateau(run, lightest_ms).or(observed.queueing.standing);
    let not_known = || format!("More load gives no more throughput, and the cause is not known: {plateau}.");
    let advice =
        "Look in the server's error log for a limit, or take a profile of the tier in which requests wait.";
    let mut limits = limits::find(Some(run), &observed);
    if limits.alarms.is_empty() {
        limits.alarms.push(no_limit::not_known(&observed, &not_known(), advice));
    }
    limits.alarms.truncate(1);
    ranking::verdict(&observed, limits, Vec::new())
}

fn add_first_doubt(verdict: &mut Verdict, alarm: Option<Alarm>) {
    if let Some(Alarm { finding, trust }) = alarm {
        verdict.trust = verdict.trust.max(trust);
        let index = usize::from(verdict.bottleneck.is_some()).min(verdict.findings.len());
        verdict.findings.insert(index, finding);
    }
}
