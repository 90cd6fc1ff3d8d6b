//! Turns the trials of a search into its result.

use plimsoll_model::result::{
    Audience, Capacity, CapacityResult, FORMAT, Finding, FindingId, Kind, Level, Limit, Trust, Verdict,
    ViolationKind,
};
use plimsoll_model::show;

use super::attempt::{Attempt, FailedRate};
use super::bracket::{self, MARGIN, UpperBound};
use super::search::{Ending, Search};
use super::settings::{RESOLUTION, Settings};
use crate::plateau::{self, Plateau};
use crate::requirements::judge::judge_answer;
use crate::trial::iterations::Iterations;
use crate::trial::rejection::Rejection;
use crate::trial::spec::StopReason;
use crate::trial::verdict;

/// A bracket wider than this ratio means that trials contradicted each other.
const MAX_STEADY_RATIO: f64 = 1.15;

/// Doubts that overload does not explain. A trial that failed with one of them may have misled the search.
const LASTING_DOUBTS: [FindingId; 4] =
    [FindingId::NoisyHost, FindingId::ProcessDied, FindingId::ProcessRestarted, FindingId::LoginsUnderLoad];

pub fn of(search: Search<'_>, ending: &Result<Ending, StopReason>) -> CapacityResult {
    let confirmed = search.confirmed.as_ref();
    let per_second = confirmed.map(|attempt| attempt.served);
    let last = search.attempts.last();
    // If the server ended up rejecting all requests, the rates at which it did so say nothing about its capacity.
    let was_rejected =
        *ending == Ok(Ending::NoLongerServed) && last.is_some_and(|last| last.rejection().is_some());
    let counts = |failed: &&FailedRate| !was_rejected || failed.attempt.rejection().is_none();
    let max_rate = if was_rejected {
        search.failed.iter().filter(counts).map(|failed| failed.attempt.rate).fold(f64::MAX, f64::min)
    } else {
        // After a failed confirmation, this rate has not been tried yet.
        search.low().unwrap_or(0.0)
    };
    let passed = search.attempts.iter().filter(|attempt| attempt.passed() && attempt.rate <= max_rate);
    let reached = confirmed.or(passed.max_by(|a, b| a.rate.total_cmp(&b.rate)));
    let reached_rate = reached.map_or(0.0, |attempt| attempt.rate);
    let failed: Vec<_> = search.failed_above(reached_rate).into_iter().filter(counts).collect();
    let first_failure = if was_rejected { last } else { failed.first().map(|failed| &failed.attempt) };
    let limit = limit(ending, first_failure);
    let at_least = matches!(limit, Limit::Generator | Limit::Ceiling) && per_second.is_some();
    let low = per_second.map(|answer| answer / MARGIN).or(reached.map(|attempt| attempt.rate));
    let high = UpperBound::of(&failed, limit == Limit::Throughput).filter(|_| !at_least);
    let capacity = Capacity {
        per_second,
        low,
        high: high.as_ref().map(|high| high.rate),
        at_least,
        disagreement: bracket::disagreement(&search.log.records, low, high.as_ref()),
        limit,
        breaches: first_failure.map(|attempt| attempt.violations.clone()).unwrap_or_default(),
        audience: confirmed.map(|attempt| audience(attempt, search.settings)),
    };

    // Just above the capacity the evidence is weak, and far above it the evidence is that of a collapse.
    let shows_the_limit = |attempt: &&Attempt| attempt.saturated() && attempt.rate >= 1.1 * reached_rate;
    let beyond = match ending {
        _ if matches!(limit, Limit::Generator | Limit::NoAnswer) => first_failure,
        Ok(Ending::NoLongerServed) => first_failure,
        _ => failed.iter().map(|failed| &failed.attempt).find(shows_the_limit).or(first_failure),
    };
    let mut verdict = verdict(&capacity, confirmed, beyond, search.best_passed, search.timing.unloaded_ms);
    add_lasting_doubts(&mut verdict, &search.attempts);
    if let (Ok(Ending::NoLongerServed | Ending::NoRate), Some(failure)) = (ending, first_failure) {
        let passed = search.attempts.iter().filter(|attempt| attempt.passed());
        add_rejection(&mut verdict, failure, passed.map(|attempt| attempt.rate).reduce(f64::max));
    }
    verdict::add_stop_reason(&mut verdict, ending.as_ref().err());
    // With nothing confirmed, a required rate is known to be met only if a higher one passed.
    let judged_rate = per_second.or(low.filter(|_| limit == Limit::MaxTime));
    let judged = confirmed.or(reached.filter(|_| limit == Limit::MaxTime)).or(first_failure);
    let judge = |requirement| judge_answer(requirement, judged_rate, judged.map(|it| &it.result), &verdict);
    CapacityResult {
        format: FORMAT,
        headroom: None,
        kind: Kind::Capacity,
        version: env!("CARGO_PKG_VERSION").to_owned(),
        interrupted: *ending == Err(StopReason::Interrupted),
        fleet: Default::default(),
        seconds: search.log.seconds(),
        requirements: search.settings.requirements.iter().map(judge).collect(),
        capacity,
        verdict,
        at_capacity: confirmed.map(|attempt| Box::new(attempt.result.clone())),
        beyond: beyond.map(|attempt| Box::new(attempt.result.clone())),
        setup: search.log.setup,
        trials: search.log.records,
    }
}

fn limit(ending: &Result<Ending, StopReason>, failure: Option<&Attempt>) -> Limit {
    match (ending, failure.and_then(Attempt::cause)) {
        (Err(StopReason::OutOfTime), _) => Limit::MaxTime,
        (Err(_) | Ok(Ending::Unsettled), _) => Limit::Unsettled,
        _ if failure.is_some_and(|failure| failure.rejection().is_some()) => Limit::Errors,
        (Ok(Ending::NoLongerServed), _) | (Ok(Ending::NoRate), Some(ViolationKind::NoSuccess)) => {
            Limit::NoAnswer
        }
        (_, None) => Limit::Ceiling,
        (_, Some(ViolationKind::NotDelivered)) => Limit::Generator,
        (_, Some(ViolationKind::NoSuccess | ViolationKind::Errors)) => Limit::Errors,
        (_, Some(ViolationKind::QueueGrowing)) => Limit::Throughput,
        (_, Some(ViolationKind::Latency)) => Limit::Latency,
    }
}

fn audience(confirmed: &Attempt, settings: &Settings) -> Audience {
    let run = &confirmed.result.measurement;
    let pages = run.pages.as_ref().zip(run.iterations.as_ref());
    let pages_per_iteration =
        pages.map_or(Iterations::of(run).steps, |(pages, all)| pages.begun as f64 / all.begun.max(1) as f64);
    let Settings { peak_to_mean, pages_per_visit, .. } = *settings;
    let pages_per_day = confirmed.served * pages_per_iteration / peak_to_mean * 86_400.0;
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
    best_passed: f64,
    lightest_ms: Option<f64>,
) -> Verdict {
    let Some(confirmed) = confirmed else {
        let mut verdict = beyond.map_or_else(verdict::invalid, |attempt| verdict::of_trial(&attempt.result));
        if capacity.low.is_some() {
            // Some rate passed, and none was confirmed.
            verdict.trust = Trust::Doubtful;
        }
        return verdict;
    };
    let (answer, beyond) = (confirmed.served, beyond.unwrap_or(confirmed));
    let plateau = plateau::is_flat(beyond.rate / answer, beyond.served / answer).then(|| {
        let [offered, served] = [beyond.rate, beyond.served].map(show::number);
        Plateau {
            description: format!("at a load of {offered}/s the throughput was {served}/s"),
            lighter: (Level::Rate(confirmed.rate), &confirmed.result),
            heavier: (Level::Rate(beyond.rate), &beyond.result),
            lightest_ms,
        }
    });
    // With 1% of headroom, the queue from any short pause lasts for seconds. The trial has shown that it does not grow.
    let has_no_headroom =
        plateau.is_some() && beyond.served < 1.05 * answer && answer >= 0.99 * confirmed.rate;
    let of_answer = verdict::without(&verdict::of_trial(&confirmed.result), |finding| {
        has_no_headroom && finding.id == FindingId::NotSteady
    });
    let mut verdict = verdict::combine(&of_answer, &beyond.result, plateau);
    if best_passed.max(capacity.high.unwrap_or(0.0) / RESOLUTION) > MAX_STEADY_RATIO * answer
        && let Some(disagreement) = &capacity.disagreement
    {
        let advice = "Use a longer --trial. The usual causes are other work on the machine, and a server that slows \
                      down over time.";
        verdict::add_doubt(
            &mut verdict,
            FindingId::NotSteady,
            format!("Trials disagree: {disagreement}."),
            advice,
        );
    }
    if capacity.limit == Limit::Generator
        && !beyond.result.verdict.bottleneck.is_some_and(verdict::is_generator)
    {
        let evidence = format!("At {}/s {}.", show::number(beyond.rate), beyond.violations[0].observed);
        let advice =
            "Give plimsoll more connections, more threads or a machine of its own: the server may take more.";
        verdict::add_doubt(&mut verdict, FindingId::GeneratorLimit, evidence, advice);
        // Whatever the rules found in the server, it was not what ended the search.
        let superseded = verdict.bottleneck.replace(FindingId::GeneratorLimit);
        verdict.findings.retain(|finding| Some(finding.id) != superseded);
        verdict.findings.rotate_right(1);
    }
    verdict
}

fn add_lasting_doubts(verdict: &mut Verdict, attempts: &[Attempt]) {
    for attempt in attempts.iter().filter(|attempt| !attempt.passed()) {
        for finding in attempt.result.verdict.findings.iter().filter(|it| LASTING_DOUBTS.contains(&it.id)) {
            if verdict.findings.iter().all(|known| known.id != finding.id) {
                let rate = show::number(attempt.rate);
                let evidence = format!("{} That was in a trial at {rate}/s, which failed.", finding.evidence);
                verdict.findings.push(Finding { evidence, ..finding.clone() });
                verdict.trust = verdict.trust.max(Trust::Doubtful);
            }
        }
    }
}

/// Adds the leading finding, if the search ended because the server rejected requests at any rate.
fn add_rejection(verdict: &mut Verdict, rejected: &Attempt, highest_passed: Option<f64>) {
    let Some(rejection) = rejected.rejection() else { return };
    let what = match rejection {
        Rejection::Status(status) => format!("answered with status {status}"),
        Rejection::Content => "sent responses that failed the plan's checks".to_owned(),
    };
    let earlier = highest_passed.map(|rate| format!(", although {}/s had passed before", show::number(rate)));
    let evidence = format!(
        "The server {what} even at {}/s{}.",
        show::number(rejected.rate),
        earlier.unwrap_or_default()
    );
    let run = &rejected.result.measurement;
    let advice = match rejection {
        _ if run.failed_once() > 0 && rejection.is_about_credentials() => {
            "Check the credential: the logins failed, so it may have expired or be wrong. --debug shows each request \
             and response."
        }
        _ if run.steps.iter().any(|step| step.once) && rejection.is_about_credentials() => {
            "Make sessions last longer, or shorten --trial and -d. The users had logged in, so their sessions may have \
             expired: a session must last through all the logins and one trial. If --debug fails too, fix the plan."
        }
        _ if rejection.is_about_credentials() => {
            "Renew the credential, which may have expired or be wrong. A plan that logs in with `once` steps renews \
             its own."
        }
        Rejection::Status(429) => {
            "Exempt this client from the server's rate limit, which may have blocked it."
        }
        _ => "Run one iteration with --debug, and read the server's response.",
    };
    verdict::add_doubt(verdict, FindingId::MostlyErrors, evidence, advice);
    verdict.findings.rotate_right(1);
}
