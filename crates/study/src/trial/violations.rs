//! Whether a trial's load was too high, and whether for the server or for the load generator.

use plimsoll_model::requirement::{ALL_STEPS, Condition, Metric, Requirement};
use plimsoll_model::result::{ErrorKind, FindingId, Measurement, RunResult, Violation, ViolationKind};
use plimsoll_model::show;

use super::iterations::{self, Iterations};
use crate::requirements::judge::judge_one;

/// A queue counts as growing when the load exceeds the throughput by this share of the load.
const MIN_GROWTH: f64 = 0.01;
/// A backlog of up to this many seconds of load may come from a short pause.
const SHORT_PAUSE_SECONDS: f64 = 0.1;

/// The violation that a requirement can cause in a single trial. Requirements on amounts of work, and `trusted`, apply
/// to the study's answer instead.
pub fn kind_of(requirement: &Requirement) -> Option<ViolationKind> {
    use Metric::{
        ByteRate, Bytes, Connect, Count, ErrorCount, ErrorShare, FirstByte, Latency, Lost, Outage, Rate,
        StatusCount, StatusShare, Stdev, Successes, Users,
    };
    match requirement.condition {
        Condition::Trusted => None,
        Condition::Bound { metric, .. } => match metric {
            Latency(_) | Stdev | FirstByte | Connect => Some(ViolationKind::Latency),
            ErrorShare | ErrorCount | StatusShare(_) | StatusCount(_) => Some(ViolationKind::Errors),
            Rate | Count | Successes | Bytes | ByteRate | Users | Lost | Outage => None,
        },
    }
}

/// Whether it sets a limit of this kind on a whole trial, so that a study needs no default. A limit on one status, or on
/// one step's errors, does not.
pub fn covers(requirement: &Requirement, kind: ViolationKind) -> bool {
    let Condition::Bound { metric, .. } = requirement.condition else { return false };
    !requirement.timing.only_warns
        && match metric {
            Metric::Latency(_) => kind == ViolationKind::Latency,
            Metric::ErrorShare | Metric::ErrorCount => {
                kind == ViolationKind::Errors
                    && requirement.part.as_ref().is_none_or(|name| name == ALL_STEPS)
            }
            _ => false,
        }
}

/// Every condition that the trial did not meet, the most important first.
pub fn find(result: &RunResult, requirements: &[Requirement]) -> Vec<Violation> {
    let run = &result.measurement;
    if run.requests.ok == 0 {
        let most_frequent = run.errors.iter().max_by_key(|(_, count)| **count);
        let of_logins = || run.once.as_ref()?.error_examples.values().next();
        let observed =
            match most_frequent.and_then(|(kind, _)| run.error_examples.get(kind)).or_else(of_logins) {
                Some(example) => format!("no request succeeded: {example}"),
                None => "no request succeeded".to_owned(),
            };
        return vec![Violation { kind: ViolationKind::NoSuccess, observed }];
    }
    let violation = |requirement: &Requirement| {
        let kind = kind_of(requirement)?;
        let judgement = judge_one(requirement, run, &result.verdict);
        let observed = format!("{requirement} failed ({})", judgement.observed);
        (!judgement.passed).then_some(Violation { kind, observed })
    };
    let mut violations: Vec<_> =
        requirements.iter().filter_map(violation).chain(queue_growing(run)).collect();
    violations.sort_by_key(|violation| violation.kind as u8);
    violations
}

/// In a steady state, rate × mean latency requests are in flight (Little's law). If the load exceeds the throughput by a
/// share `e`, waits rise evenly from 0 to `e × T`. The run then ends with `rate × e × T / 2` more requests in flight,
/// and the median wait is `e × T / 2`. Both must show it: a pause at the end moves only the first, and slow or varied
/// responses only the second. A backlog too long for a pause is enough by itself, because a server that falls behind
/// late in the run does not move the median.
fn queue_growing(run: &Measurement) -> Option<Violation> {
    let rate = run.setup.load.rate?;
    let iterations = Iterations::of(run);
    let (mean, stdev) = (iterations.latency_ms.mean?, iterations.latency_ms.stdev?);
    let (waiting, steps_per_ms) = (iterations.waiting as f64, rate * iterations.steps / 1e3);
    // The end of the run cuts off slow requests more often than fast ones, which lowers the mean of the rest.
    let cut_off = stdev * stdev / (run.seconds * 1e3 - mean).max(run.seconds * 500.0);
    let excess = waiting - steps_per_ms * (mean + cut_off);
    // With evenly spaced arrivals, only the latencies are random.
    let is_even = run.setup.load.poisson_seed.is_none() && run.setup.think_seconds() == 0.0;
    let variance = steps_per_ms * if is_even { 0.56 * stdev } else { mean };
    let by_count = 2.0 * excess / (rate * run.seconds);
    let by_median = 2.0 * iterations.median_rise_ms? / 1e3 / run.seconds;
    let backlog_seconds = by_count * run.seconds / 2.0;
    let is_growing = by_count.min(by_median) > MIN_GROWTH
        || backlog_seconds > SHORT_PAUSE_SECONDS.max(2.0 * MIN_GROWTH * run.seconds);
    (is_growing && excess > 1.0 + 2.0 * variance.sqrt()).then(|| {
        let served = match run.requests.ok_per_second.filter(|_| run.iterations.is_some()) {
            Some(requests) => format!("{} req/s", show::number(requests)),
            None => format!("{}/s", show::number(iterations::served_per_second(run, None))),
        };
        let observed =
            format!("the queue grew ({served} served, {} left waiting)", show::count(iterations.waiting));
        Violation { kind: ViolationKind::QueueGrowing, observed }
    })
}

/// Why the load generator, and not the server, caused these violations. `unloaded_ms` is the server's mean latency under
/// light load.
pub fn not_delivered(
    result: &RunResult,
    violations: &[Violation],
    unloaded_ms: Option<f64>,
) -> Option<Violation> {
    let run = &result.measurement;
    let because = |observed: String| Some(Violation { kind: ViolationKind::NotDelivered, observed });
    let first = violations.first()?.kind;
    if run.generator.fault.is_some() || 2 * run.errors_of(ErrorKind::Generator) > run.requests.failed {
        return because("plimsoll ran out of file descriptors, ports or memory".to_owned());
    }
    if matches!(first, ViolationKind::NoSuccess | ViolationKind::Errors) {
        return None;
    }
    if result.verdict.bottleneck == Some(FindingId::GeneratorCpu) {
        return because("plimsoll itself ran out of CPU".to_owned());
    }
    let (lag, latency) = match first {
        ViolationKind::QueueGrowing => (run.generator.lag_ms.p75, run.latency_ms.p75),
        _ => (run.generator.lag_ms.p99, run.latency_ms.p99),
    };
    if let Some((lag, _)) = lag.zip(latency).filter(|(lag, latency)| 2.0 * lag >= *latency) {
        return because(format!("plimsoll started requests {} late", show::millis(lag)));
    }
    let server_kept_up = run.service_ms.mean? <= 1.2 * unloaded_ms?;
    if server_kept_up && 2 * run.generator.waited_for_connection > Iterations::of(run).started {
        let allowed = show::counted(run.setup.load.connections.into(), "connection");
        return because(format!("the limit of {allowed} was reached; raise --connections"));
    }
    None
}
