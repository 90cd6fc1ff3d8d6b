//! Turns the trials of a search into its result.

use plimsoll_model::result::{
    Audience, BreachKind, Capacity, CapacityResult, FORMAT, Finding, FindingId, Judgement, Kind, Limit,
    Trust, Verdict,
};
use plimsoll_model::show;

use super::Settings;
use super::search::{Attempt, Ending, Search};
use crate::trial::conditions::{breach_kind, judge_answer, judge_one};
use crate::trial::flow::Flow;
use crate::trial::{Halt, verdict};

/// A bracket wider than this ratio means that trials contradicted each other.
const STEADY: f64 = 1.15;

/// Searches of one steady server end on different rates, up to this ratio apart, so the bracket begins that much lower.
const MARGIN: f64 = 1.02;

pub(super) fn result(search: Search<'_>, ending: &Result<Ending, Halt>) -> CapacityResult {
    let confirmed = search.confirmed.as_ref();
    let per_second = confirmed.map(|attempt| attempt.served);
    // After a failed confirmation the lower end is a rate yet to be tried, unless the search was cut short before.
    let unconfirmed = search.low().filter(|low| {
        search.log.records.iter().any(|record| record.load.amount() == *low && record.breaches.is_empty())
    });
    let reached = confirmed.map(|attempt| attempt.rate).or(unconfirmed);
    let edges = search.edges_above(reached.unwrap_or(0.0));
    let edge = edges.first().map(|edge| &edge.attempt);
    let limit = limit(ending, edge);
    let at_least = matches!(limit, Limit::Generator | Limit::Ceiling) && per_second.is_some();
    let high = (edges.iter().filter(|edge| edge.firm).map(|edge| &edge.attempt))
        .find(|attempt| attempt.rate > search.best_held && attempt.cause() != Some(BreachKind::NotDelivered))
        .map(|attempt| attempt.rate);
    // A rate is no upper end for a throughput that the server has been seen to exceed.
    let most_served = edges.iter().map(|edge| edge.attempt.served).fold(0.0, f64::max);
    let high = match high {
        Some(high) if limit == Limit::Throughput && most_served > high => {
            let failed = edges.iter().map(|edge| edge.attempt.rate).find(|rate| *rate >= most_served);
            failed.map(|rate| rate.min(MARGIN * most_served))
        }
        high => high,
    };
    let capacity = Capacity {
        per_second,
        low: per_second.map(|answer| answer / MARGIN).or(reached),
        high: high.filter(|_| !at_least),
        at_least,
        disagreement: None,
        limit,
        breaches: edge.map(|attempt| attempt.breaches.clone()).unwrap_or_default(),
        audience: confirmed.map(|attempt| audience(attempt, search.settings)),
    };

    // Just past the edge the signs are faint, and far past it they are those of a collapse.
    let telling = |attempt: &&Attempt| attempt.saturated() && attempt.rate >= 1.1 * reached.unwrap_or(0.0);
    let beyond = match limit {
        Limit::Generator | Limit::NoAnswer => edge,
        _ => edges.iter().map(|edge| &edge.attempt).find(telling).or(edge),
    };
    let verdict = verdict(&capacity, confirmed, beyond, search.best_held);
    CapacityResult {
        format: FORMAT,
        headroom: None,
        kind: Kind::Capacity,
        version: env!("CARGO_PKG_VERSION").to_owned(),
        interrupted: *ending == Err(Halt::Interrupted),
        fleet: Default::default(),
        seconds: search.log.seconds(),
        requirements: judgements(search.settings, per_second, confirmed.or(edge), &verdict),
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
        (Err(_) | Ok(Ending::Unsettled), _) => Limit::Unsettled,
        (Ok(Ending::StoppedAnswering), _) | (Ok(Ending::NoRate), Some(BreachKind::NoSuccess)) => {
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
    let mut doubt = |id, evidence: String, advice: &str| {
        let subject = verdict::is_generator(id).then(|| "plimsoll".to_owned());
        verdict.findings.retain(|finding| finding.id != id);
        verdict.findings.push(Finding { id, subject, confirmed: false, evidence, advice: advice.to_owned() });
        verdict.trust = verdict.trust.max(Trust::Doubtful);
    };
    if best_held > STEADY * answer {
        let (best, answer) = (show::number(best_held), show::number(answer));
        let evidence =
            format!("{best}/s held for one trial, yet nothing above {answer}/s held for a longer run.");
        let advice =
            "Other work on the machine, or a server that slows as it runs, does this: try a longer --trial.";
        doubt(FindingId::NotSteady, evidence, advice);
    }
    if capacity.limit == Limit::Generator
        && !shown.result.verdict.bottleneck.is_some_and(verdict::is_generator)
    {
        let evidence = format!("At {}/s {}.", show::number(shown.rate), shown.breaches[0].observed);
        let advice =
            "The server may take more: give plimsoll more connections, more threads or a machine of its own.";
        doubt(FindingId::GeneratorLimit, evidence, advice);
        // Whatever the rules saw in the server, it was not what stopped the search.
        let superseded = verdict.bottleneck.replace(FindingId::GeneratorLimit);
        verdict.findings.retain(|finding| Some(finding.id) != superseded);
        verdict.findings.rotate_right(1);
    }
    verdict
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
            passed: false,
            value: None,
            observed: "not measured".to_owned(),
        },
        (None, _) => judge_answer(requirement, per_second, at.map(|attempt| &attempt.result), verdict),
    };
    settings.requirements.iter().map(judge).collect()
}
