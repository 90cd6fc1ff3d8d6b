//! Whether a trial's load was too much, and for whom.

use plimsoll_model::requirement::{ALL_STEPS, Condition, Metric, Requirement};
use plimsoll_model::result::{
    Breach, BreachKind, ErrorKind, FindingId, Judgement, Measurement, RunResult, Verdict,
};
use plimsoll_model::show;

use super::flow::{Flow, served};
use crate::judge;

/// The excess of load over throughput, as a share of the load, from which a queue counts as growing.
const GROWTH: f64 = 0.01;
const HICCUP_SECONDS: f64 = 0.1;

/// What a requirement says about a single trial. Amounts of work, and `trusted`, are about a study's answer instead.
pub(crate) fn breach_kind(requirement: &Requirement) -> Option<BreachKind> {
    use Metric::{
        ByteRate, Bytes, Connect, Count, ErrorCount, ErrorShare, FirstByte, Latency, Lost, Outage, Rate,
        StatusCount, StatusShare, Stdev, Successes, Users,
    };
    match requirement.condition {
        Condition::Trusted => None,
        Condition::Bound { metric, .. } => match metric {
            Latency(_) | Stdev | FirstByte | Connect => Some(BreachKind::Latency),
            ErrorShare | ErrorCount | StatusShare(_) | StatusCount(_) => Some(BreachKind::Errors),
            Rate | Count | Successes | Bytes | ByteRate | Users | Lost | Outage => None,
        },
    }
}

/// Whether it keeps every trial within a limit of this kind, so that a study need not add one. A limit on one status,
/// or on one step's errors, leaves the others free to fail.
pub(crate) fn limits(requirement: &Requirement, kind: BreachKind) -> bool {
    let Condition::Bound { metric, .. } = requirement.condition else { return false };
    !requirement.timing.only_warns
        && match metric {
            Metric::Latency(_) => kind == BreachKind::Latency,
            Metric::ErrorShare | Metric::ErrorCount => {
                kind == BreachKind::Errors && requirement.part.as_ref().is_none_or(|name| name == ALL_STEPS)
            }
            _ => false,
        }
}

pub(crate) fn judge_one(requirement: &Requirement, run: &Measurement, verdict: &Verdict) -> Judgement {
    judge(std::slice::from_ref(requirement), run, verdict).remove(0)
}

/// Judges `rate` or `trusted` on a study's answer. Any other figure is that in `run`, which gave the answer.
pub(crate) fn judge_answer(
    requirement: &Requirement,
    per_second: Option<f64>,
    run: Option<&RunResult>,
    verdict: &Verdict,
) -> Judgement {
    let is_of_the_answer =
        matches!(requirement.condition, Condition::Trusted | Condition::Bound { metric: Metric::Rate, .. })
            && requirement.part.is_none()
            && requirement.timing.window.is_none();
    if let Some(run) = run.filter(|_| !is_of_the_answer) {
        return judge_one(requirement, &run.measurement, verdict);
    }
    let mut answer = Measurement::default();
    answer.requests.ok_per_second = per_second;
    judge_one(requirement, &answer, verdict)
}

/// The first judgement that failed, or else the first with a warning, or else the last.
pub(crate) fn first_failed(judgements: impl Iterator<Item = Judgement>) -> Option<Judgement> {
    judgements.reduce(|earlier, later| {
        let stands = !earlier.passed || (earlier.warning && later.passed);
        if stands { earlier } else { later }
    })
}

/// Every condition that the trial did not meet, the most telling first.
pub(crate) fn breaches(result: &RunResult, requirements: &[Requirement]) -> Vec<Breach> {
    let run = &result.measurement;
    if run.requests.ok == 0 {
        let commonest = run.errors.iter().max_by_key(|(_, count)| **count);
        let of_logins = || run.once.as_ref()?.error_examples.values().next();
        let observed = match commonest.and_then(|(kind, _)| run.error_examples.get(kind)).or_else(of_logins) {
            Some(example) => format!("no request succeeded: {example}"),
            None => "no request succeeded".to_owned(),
        };
        return vec![Breach { kind: BreachKind::NoSuccess, observed }];
    }
    let broken = |requirement: &Requirement| {
        let kind = breach_kind(requirement)?;
        let judgement = judge_one(requirement, run, &result.verdict);
        let observed = format!("{requirement} failed ({})", judgement.observed);
        (!judgement.passed).then_some(Breach { kind, observed })
    };
    let mut breaches: Vec<Breach> =
        requirements.iter().filter_map(broken).chain(queue_growing(run)).collect();
    breaches.sort_by_key(|breach| breach.kind as u8);
    breaches
}

/// In a steady state the requests under way at any moment number rate × mean latency (Little's law). When the
/// load exceeds the throughput by a share `e`, waits rise evenly from 0 to `e × T`, so that the end of the run
/// finds `rate × e × T / 2` more than that, and the median wait is `e × T / 2`. Both must show it: a hiccup at the
/// end moves only the first, and slow or varied responses only the second. A backlog too long for a hiccup is enough
/// by itself, since a server that falls behind late in the run leaves the median alone.
fn queue_growing(run: &Measurement) -> Option<Breach> {
    let rate = run.setup.load.rate?;
    let flow = Flow::of(run);
    let (mean, stdev) = (flow.latency_ms.mean?, flow.latency_ms.stdev?);
    let (waiting, steps_per_ms) = (flow.waiting as f64, rate * flow.steps / 1e3);
    // The end cuts off slow requests more often than quick ones, which lowers the mean of the rest.
    let cut_off = stdev * stdev / (run.seconds * 1e3 - mean).max(run.seconds * 500.0);
    let excess = waiting - steps_per_ms * (mean + cut_off);
    // Even arrivals leave only the spread of the latencies to chance.
    let even = run.setup.load.poisson_seed.is_none() && run.setup.think_seconds() == 0.0;
    let variance = steps_per_ms * if even { 0.56 * stdev } else { mean };
    let by_count = 2.0 * excess / (rate * run.seconds);
    let by_median = 2.0 * flow.rise_ms? / 1e3 / run.seconds;
    let backlog_seconds = by_count * run.seconds / 2.0;
    let growing =
        by_count.min(by_median) > GROWTH || backlog_seconds > HICCUP_SECONDS.max(2.0 * GROWTH * run.seconds);
    (growing && excess > 1.0 + 2.0 * variance.sqrt()).then(|| Breach {
        kind: BreachKind::QueueGrowing,
        observed: format!(
            "the queue grew ({}, {} left waiting)",
            match run.requests.ok_per_second.filter(|_| run.iterations.is_some()) {
                Some(requests) => format!("{} requests a second served", show::number(requests)),
                None => format!("{}/s served", show::number(served(run, None))),
            },
            show::count(waiting as u64)
        ),
    })
}

/// Why the generator, and not the server, is to blame for these breaches. `unloaded_ms` is the server's mean
/// latency under light load.
pub(crate) fn not_delivered(
    result: &RunResult,
    breaches: &[Breach],
    unloaded_ms: Option<f64>,
) -> Option<Breach> {
    let run = &result.measurement;
    let ours = run.errors_of(ErrorKind::Generator);
    let blame = |observed: String| Some(Breach { kind: BreachKind::NotDelivered, observed });
    let first = breaches.first()?.kind;
    if run.generator.fault.is_some() || 2 * ours > run.requests.failed {
        return blame("plimsoll ran out of descriptors, ports or memory".to_owned());
    }
    if matches!(first, BreachKind::NoSuccess | BreachKind::Errors) {
        return None;
    }
    if result.verdict.bottleneck == Some(FindingId::GeneratorCpu) {
        return blame("plimsoll's own CPU was full".to_owned());
    }
    let (lag, latency) = match first {
        BreachKind::QueueGrowing => (run.generator.lag_ms.p75, run.latency_ms.p75),
        _ => (run.generator.lag_ms.p99, run.latency_ms.p99),
    };
    if let Some((lag, _)) = lag.zip(latency).filter(|(lag, latency)| 2.0 * lag >= *latency) {
        return blame(format!("plimsoll began requests {} late", show::millis(lag)));
    }
    let unhurried = run.service_ms.mean? <= 1.2 * unloaded_ms?;
    if unhurried && 2 * run.generator.waited_for_connection > Flow::of(run).begun {
        let allowed = show::counted(run.setup.load.connections.into(), "connection");
        return blame(format!("the {allowed} allowed could carry no more; raise --connections"));
    }
    None
}
