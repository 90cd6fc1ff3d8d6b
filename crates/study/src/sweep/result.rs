//! Turns the trials of a sweep into its result.

use plimsoll_model::requirement::Requirement;
use plimsoll_model::result::{FORMAT, FindingId, Judgement, Kind, Level, Sweep, SweepResult, Verdict};

use super::curve;
use super::runs::Runs;
use super::stepper::Stepper;
use crate::plateau::Plateau;
use crate::requirements::judge::{first_failed, judge_answer, judge_one};
use crate::trial::spec::StopReason;
use crate::trial::{verdict, violations};

pub fn of(stepper: Stepper<'_>, stop: Option<&StopReason>) -> SweepResult {
    let Stepper { settings, log, runs, overload, collapse, rejection } = stepper;
    let broken_off_at = log.last_load.filter(|_| matches!(stop, Some(StopReason::Failed(_))));
    let mut sweep = Sweep { overload, collapse, broken_off_at, ..curve::analyze(runs.steps()) };
    let mut verdict = verdict(&runs, &sweep);
    verdict::add_stop_reason(&mut verdict, stop);
    if let Some(evidence) = rejection {
        let advice =
            "Renew the credential, which may have expired. The curve covers only the trials before that.";
        verdict::add_doubt(&mut verdict, FindingId::MostlyErrors, evidence, advice);
    }
    let per_trial = || settings.requirements.iter().filter(|it| violations::kind_of(it).is_some());
    let is_met = |judgement: Judgement| judgement.passed && !judgement.warning;
    let meets_all = |load: &Level| per_trial().all(|requirement| is_met(judge_at(&runs, requirement, *load)));
    sweep.requirements_hold_to =
        per_trial().next().and(runs.levels().into_iter().take_while(meets_all).last());
    let at_peak = sweep.peak.and_then(|peak| runs.typical(peak));
    let judge = |requirement| {
        let levels = runs.levels().into_iter().filter(|_| violations::kind_of(requirement).is_some());
        first_failed(levels.map(|load| judge_at(&runs, requirement, load)))
            .unwrap_or_else(|| judge_answer(requirement, sweep.peak_per_second, at_peak, &verdict))
    };
    SweepResult {
        format: FORMAT,
        kind: Kind::Sweep,
        version: env!("CARGO_PKG_VERSION").to_owned(),
        interrupted: stop == Some(&StopReason::Interrupted),
        fleet: Default::default(),
        seconds: log.seconds(),
        requirements: settings.requirements.iter().map(judge).collect(),
        at_peak: at_peak.cloned().map(Box::new),
        verdict,
        sweep,
        setup: log.setup,
        trials: log.records,
    }
}

fn judge_at(runs: &Runs, requirement: &Requirement, load: Level) -> Judgement {
    let judgements =
        runs.at(load).map(|run| judge_one(requirement, &run.result.measurement, &run.result.verdict));
    let judgement = first_failed(judgements).expect("each level has a run");
    Judgement { observed: format!("{} at {load}", judgement.observed), ..judgement }
}

fn verdict(runs: &Runs, sweep: &Sweep) -> Verdict {
    let last = sweep.steps.last().map(|step| step.load);
    let Some(answer) = sweep.knee.or(sweep.peak) else {
        return last.and_then(|load| runs.typical(load)).map_or_else(verdict::invalid, verdict::of_trial);
    };
    // At the knee nothing queues yet, so the bottleneck is clearer a little above it.
    let ratio = if answer.connections().is_some() { 2.0 } else { 1.2 };
    let above =
        sweep.steps.iter().map(|step| step.load).find(|load| load.amount() >= ratio * answer.amount());
    let beyond = above.or(last).unwrap_or(answer);
    let Some((at_answer, at_beyond)) = runs.typical(answer).zip(runs.typical(beyond)) else {
        return verdict::invalid();
    };
    let lightest = sweep.steps.first().and_then(|step| runs.typical(step.load));
    let plateau = sweep.knee.map(|knee| Plateau {
        description: format!("the throughput was hardly higher at {beyond} than at {knee}"),
        lighter: (knee, at_answer),
        heavier: (beyond, at_beyond),
        lightest_ms: lightest.and_then(|run| run.measurement.service_ms.mean),
    });
    verdict::combine(&verdict::of_trial(at_answer), at_beyond, plateau)
}
