//! Turns the trials of a search into its result.

use plimsoll_model::result::{
    Audience, BreachKind, Capacity, CapacityResult, FORMAT, Finding, FindingId, Judgement, Kind, Limit,
    Trust, Verdict,
};
use plimsoll_model::show;

use super::attempt::Attempt;
use super::bracket::{self, MARGIN, UpperEnd};
use super::search::{Edge, Ending, Search};
use super::{RESOLUTION, Settings};
use crate::trial::conditions::{breach_kind, judge_answer, judge_one};
use crate::trial::flow::Flow;
use crate::trial::rejection::Rejection;
use crate::trial::{Halt, verdict};

/// A bracket wider than this ratio means that trials contradicted each other.
const STEADY: f64 = 1.15;

/// Doubts that overload does not explain away. A trial that failed with one may have misled the search.
const LASTING_DOUBTS: [FindingId; 4] =
    [FindingId::NoisyHost, FindingId::ProcessDied, FindingId::ProcessRestarted, FindingId::LoginsUnderLoad];

pub(super) fn result(search: Search<'_>, ending: &Result<Ending, Halt>) -> CapacityResult {
    let confirmed = search.confirmed.as_ref();
    let per_second = confirmed.map(|attempt| attempt.served);
    let last = search.attempts.last();
    // The rates at which that happened had nothing to do with it.
    let was_rejected =
        *ending == Ok(Ending::NoLongerServed) && last.is_some_and(|last| last.rejection().is_some());
    let counts = |edge: &&Edge| !was_rejected || edge.attempt.rejection().is_none();
    let below = if was_rejected {
        search.edges.iter().filter(counts).map(|edge| edge.attempt.rate).fold(f64::MAX, f64::min)
    } else {
        // After a failed confirmation this is a rate yet to be tried, and the lower end is the highest below it that held.
        search.low().unwrap_or(0.0)
    };
    let held = search.attempts.iter().filter(|attempt| attempt.cause().is_none() && attempt.rate <= below);
    let reached = confirmed.or(held.max_by(|a, b| a.rate.total_cmp(&b.rate)));
    let reached_rate = reached.map_or(0.0, |attempt| attempt.rate);
    let edges: Vec<_> = search.edges_above(reached_rate).into_iter().filter(counts).collect();
    let edge = if was_rejected { last } else { edges.first().map(|edge| &edge.attempt) };
    let limit = limit(ending, edge);
    let at_least = matches!(limit, Limit::Generator | Limit::Ceiling) && per_second.is_some();
    let low = per_second.map(|answer| answer / MARGIN).or(reached.map(|attempt| attempt.rate));
    let high = UpperEnd::of(&edges, limit == Limit::Throughput).filter(|_| !at_least);
    let capacity = Capacity {
        per_second,
        low,
        high: high.as_ref().map(|high| high.rate),
        at_least,
        disagreement: bracket::disagreement(&search.log.records, low, high.as_ref()),
        limit,
        breaches: edge.map(|attempt| attempt.breaches.clone()).unwrap_or_default(),
        audience: confirmed.map(|attempt| audience(attempt, search.settings)),
    };

    // Just past the edge the signs are faint, and far past it they are those of a collapse.
    let telling = |attempt: &&Attempt| attempt.saturated() && attempt.rate >= 1.1 * reached_rate;
    let beyond = match ending {
        _ if matches!(limit, Limit::Generator | Limit::NoAnswer) => edge,
        Ok(Ending::NoLongerServed) => edge,
        _ => edges.iter().map(|edge| &edge.attempt).find(telling).or(edge),
    };
    let mut verdict = verdict(&capacity, confirmed, beyond, search.best_held);
    keep_doubts(&mut verdict, &search.attempts);
    if let (Ok(Ending::NoLongerServed | Ending::NoRate), Some(edge)) = (ending, edge) {
        let held = search.attempts.iter().filter(|attempt| attempt.cause().is_none());
        name_rejection(&mut verdict, edge, held.map(|attempt| attempt.rate).reduce(f64::max));
    }
    verdict::heed_halt(&mut verdict, ending.as_ref().err());
    // With nothing confirmed, a required rate is known to be met only if one above it has held.
    let judged_rate = per_second.or(low.filter(|_| limit == Limit::MaxTime));
    let judged = confirmed.or(reached.filter(|_| limit == Limit::MaxTime)).or(edge);
    CapacityResult {
        format: FORMAT,
        headroom: None,
        kind: Kind::Capacity,
        version: env!("CARGO_PKG_VERSION").to_owned(),
        interrupted: *ending == Err(Halt::Interrupted),
        fleet: Default::default(),
        seconds: search.log.seconds(),
        requirements: judgements(search.settings, judged_rate, judged, &verdict),
        capacity,
        verdict,
        at_capacity: confirmed.map(|attempt| Box::new(attempt.result.clone())),
        beyond: beyond.map(|attempt| Box::new(attempt.result.clone())),
        setup: search.log.setup,
        trials: search.log.records,
    }
}

fn limit(ending: &Result<Ending, Halt>, edge: Option<&Attempt>) -> Limit {
    match (ending, edge.and_then(Attempt::cause)) {
        (Err(Halt::OutOfTime), _) => Limit::MaxTime,
        (Err(_) | Ok(Ending::Unsettled), _) => Limit::Unsettled,
        _ if edge.is_some_and(|edge| edge.rejection().is_some()) => Limit::Errors,
        (Ok(Ending::NoLongerServed), _) | (Ok(Ending::NoRate), Some(BreachKind::NoSuccess)) => {
            Limit::NoAnswer
        }
        (_, None) => Limit::Ceiling,
        (_, Some(BreachKind::NotDelivered)) => Limit::Generator,
        (_, Some(BreachKind::NoSuccess | BreachKind::Errors)) => Limit::Errors,
        (_, Some(BreachKind::QueueGrowing)) => Limit::Throughput,
        (_, Some(BreachKind::Latency)) => Limit::Latency,
    }
}

fn audience(confirmed: &Attempt, settings: &Settings) -> Audience {
    let run = &confirmed.result.measurement;
    let pages = run.pages.as_ref().zip(run.iterations.as_ref());
    let pages_each =
        pages.map_or(Flow::of(run).steps, |(pages, all)| pages.begun as f64 / all.begun.max(1) as f64);
    let Settings { peak_to_mean, pages_per_visit, .. } = *settings;
    let pages_per_day = confirmed.served * pages_each / peak_to_mean * 86_400.0;
    Audience {
        peak_to_mean,
        pages_per_visit,
        pages_per_day,
        visits_per_month: 30.0 * pages_per_day / pages_per_visit,
    }
}

fn verdict(
    capacity: &Capacity,
    confirmed: Option<&Attempt>,
    beyond: Option<&Attempt>,
    best_held: f64,
) -> Verdict {
    let Some(confirmed) = confirmed else {
        let mut verdict =
            beyond.map_or_else(verdict::of_nothing, |attempt| verdict::of_trial(&attempt.result));
        if capacity.low.is_some() {
            // Something held, and nothing was confirmed.
            verdict.trust = Trust::Doubtful;
        }
        return verdict;
    };
    let answer = confirmed.served;
    let shown = beyond.unwrap_or(confirmed);
    let plateau = verdict::is_flat(shown.rate / answer, shown.served / answer).then(|| {
        let [offered, served] = [shown.rate, shown.served].map(show::number);
        format!("of {offered} a second, {served} were served")
    });
    // With 1% to spare, the queue left by any hiccup lasts for seconds. That it does not grow has been judged.
    let is_brim_full = plateau.is_some() && shown.served < 1.05 * answer && answer >= 0.99 * confirmed.rate;
    let of_answer = verdict::without(&verdict::of_trial(&confirmed.result), |finding| {
        is_brim_full && finding.id == FindingId::NotSteady
    });
    let mut verdict = verdict::combine(&of_answer, &shown.result, plateau);
    if best_held.max(capacity.high.unwrap_or(0.0) / RESOLUTION) > STEADY * answer
        && let Some(disagreement) = &capacity.disagreement
    {
        let advice =
            "Other work on the machine, or a server that slows as it runs, does this: try a longer --trial.";
        verdict::doubt(
            &mut verdict,
            FindingId::NotSteady,
            format!("Trials disagree: {disagreement}."),
            advice,
        );
    }
    if capacity.limit == Limit::Generator
        && !shown.result.verdict.bottleneck.is_some_and(verdict::is_generator)
    {
        let evidence = format!("At {}/s {}.", show::number(shown.rate), shown.breaches[0].observed);
        let advice =
            "The server may take more: give plimsoll more connections, more threads or a machine of its own.";
        verdict::doubt(&mut verdict, FindingId::GeneratorLimit, evidence, advice);
        // Whatever the rules saw in the server, it was not what stopped the search.
        let superseded = verdict.bottleneck.replace(FindingId::GeneratorLimit);
        verdict.findings.retain(|finding| Some(finding.id) != superseded);
        verdict.findings.rotate_right(1);
    }
    verdict
}

fn keep_doubts(verdict: &mut Verdict, attempts: &[Attempt]) {
    for attempt in attempts.iter().filter(|attempt| attempt.cause().is_some()) {
        for finding in attempt.result.verdict.findings.iter().filter(|it| LASTING_DOUBTS.contains(&it.id)) {
            if verdict.findings.iter().all(|known| known.id != finding.id) {
                let evidence = format!(
                    "{} That was in a trial at {}/s, which failed.",
                    finding.evidence,
                    show::number(attempt.rate)
                );
                verdict.findings.push(Finding { evidence, ..finding.clone() });
                verdict.trust = verdict.trust.max(Trust::Doubtful);
            }
        }
    }
}

/// Says so if the search ended because the server `rejected` requests at any rate.
fn name_rejection(verdict: &mut Verdict, rejected: &Attempt, highest_held: Option<f64>) {
    let Some(rejection) = rejected.rejection() else { return };
    let what = match rejection {
        Rejection::Status(status) => format!("answered with status {status}"),
        Rejection::Content => "gave responses that failed the plan's checks".to_owned(),
    };
    let earlier = highest_held.map(|rate| format!(", though {}/s had held before", show::number(rate)));
    let evidence = format!(
        "The server {what} even at {}/s{}.",
        show::number(rejected.rate),
        earlier.unwrap_or_default()
    );
    let run = &rejected.result.measurement;
    let advice = match rejection {
        _ if run.failed_once() > 0 && rejection.is_about_credentials() => {
            "The logins failed, so the credential may have expired or be wrong. See each exchange with --debug."
        }
        _ if run.steps.iter().any(|step| step.once) && rejection.is_about_credentials() => {
            "The users had logged in, so their sessions may have expired. A session must outlast all the logins and one \
             trial: let it last longer, or shorten --trial and -d. If --debug fails too, mend the plan."
        }
        _ if rejection.is_about_credentials() => {
            "Renew the credential, which may have expired or be wrong. A plan that logs in with `once` steps renews its own."
        }
        Rejection::Status(429) => "Lift the server's rate limit for this client, which it may have blocked.",
        _ => "Send one iteration with --debug, and see what the server says of it.",
    };
    verdict::doubt(verdict, FindingId::MostlyErrors, evidence, advice);
    verdict.findings.rotate_right(1);
}

fn judgements(
    settings: &Settings,
    per_second: Option<f64>,
    at: Option<&Attempt>,
    verdict: &Verdict,
) -> Vec<Judgement> {
    let judge = |requirement| match (breach_kind(requirement), at) {
        (Some(_), Some(attempt)) => judge_one(requirement, &attempt.result.measurement, verdict),
        (Some(_), None) => Judgement {
            requirement: requirement.to_string(),
            passed: requirement.timing.only_warns,
            warning: requirement.timing.only_warns,
            value: None,
            observed: "not measured".to_owned(),
        },
        (None, _) => judge_answer(requirement, per_second, at.map(|attempt| &attempt.result), verdict),
    };
    settings.requirements.iter().map(judge).collect()
}
