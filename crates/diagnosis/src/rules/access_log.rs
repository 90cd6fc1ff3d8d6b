//! Rules that check the server's access logs, and compare them with plimsoll's own counts.

use std::collections::BTreeMap;

use plimsoll_model::result::{AccessLog, ErrorKind, FindingId, Measurement, Rotation, Status, Warmup};
use plimsoll_model::show;

use crate::alarm::Alarm;
use crate::signals::numbers::share;
use crate::signals::observation::Observation;

/// The most that all worker processes of a server are assumed to hold in their log buffers.
const MAX_BUFFERED_BYTES: f64 = 4e6;

/// The evidence and the advice.
type Difference = (String, &'static str);

/// plimsoll's counts, including the warm-up and `once` steps.
struct ClientCounts {
    statuses: BTreeMap<Status, u64>,
    responses: u64,
    /// Requests that the server may have logged although no complete response came.
    unanswered: u64,
    body_bytes: u64,
    received_bytes: u64,
}

impl ClientCounts {
    fn of(run: &Measurement) -> Self {
        let Warmup { statuses, requests, bytes, .. } = run.whole();
        let (responses, attempts) = (statuses.values().sum(), requests.sent + requests.retried);
        let never_arrived: u64 = [ErrorKind::Dns, ErrorKind::Connect, ErrorKind::Generator]
            .map(|kind| run.errors_of(kind))
            .iter()
            .sum();
        Self {
            statuses,
            responses,
            unanswered: attempts.saturating_sub(responses + never_arrived),
            body_bytes: bytes.body,
            received_bytes: bytes.received,
        }
    }
}

pub fn mismatch(run: &Measurement) -> Option<Alarm> {
    let ours = ClientCounts::of(run);
    check(&run.logs.access, |log| {
        count_difference(run, &ours, log)
            .or_else(|| status_difference(&ours, log))
            .or_else(|| size_difference(&ours, log))
            .or_else(|| other_clients(log))
    })
}

/// The logs are the only count of another tool's requests, so all of their lines must be read.
pub fn incomplete(observed: &Observation) -> Option<Alarm> {
    check(&observed.server.logs.access, unreadable)
}

/// Several logs may belong to tiers, of which the front's must agree, or to replicas, of which the sum must.
fn check(logs: &[AccessLog], difference: impl Fn(&AccessLog) -> Option<Difference>) -> Option<Alarm> {
    let all = logs.iter().cloned().reduce(merged)?;
    if logs.len() > 1 && logs.iter().any(|log| difference(log).is_none()) {
        return None;
    }
    let (evidence, advice) = difference(&all)?;
    Some(Alarm::doubt(FindingId::LogMismatch, evidence, advice).about(&all.path))
}

fn merged(mut all: AccessLog, log: AccessLog) -> AccessLog {
    all.path = format!("{}, {}", all.path, log.path);
    all.requests += log.requests;
    all.other_clients += log.other_clients;
    all.unreadable_lines += log.unreadable_lines;
    log.statuses.into_iter().for_each(|(status, count)| *all.statuses.entry(status).or_default() += count);
    all.bytes = all.bytes.zip(log.bytes).map(|(some, more)| some.saturating_add(more));
    all.line_bytes = all.line_bytes.or(log.line_bytes);
    (all.first_second, all.gap, all.rotation) = (None, all.gap.or(log.gap), all.rotation.or(log.rotation));
    all
}

fn unreadable(log: &AccessLog) -> Option<Difference> {
    if let Some(gap) = &log.gap {
        return Some((format!("Part of the access log could not be read: {gap}."), "Run it again."));
    }
    (share(log.unreadable_lines, log.requests) > 0.01).then(|| {
        let evidence =
            format!("{} of the access log could not be parsed.", show::counted(log.unreadable_lines, "line"));
        (evidence, "Pass the server's log format with --log-format.")
    })
}

fn count_difference(run: &Measurement, ours: &ClientCounts, log: &AccessLog) -> Option<Difference> {
    let evidence = format!(
        "The server logged {}, and plimsoll got {}.",
        show::counted(log.requests, "request"),
        show::counted(ours.responses, "response")
    );
    // Without the User-Agent in the log, a health check looks like the load.
    if log.requests > ours.responses + ours.unanswered + (ours.responses / 100).max(5) {
        return Some((
            evidence,
            "Look for other clients, a proxy that retries, or requests that are logged twice.",
        ));
    }
    let missing = ours.responses.saturating_sub(log.requests);
    let lost_in_copy = log.rotation == Some(Rotation::CopyTruncate) && share(missing, ours.responses) <= 0.1;
    if share(missing, ours.responses) <= 0.005 || lost_in_copy || is_still_buffered(run, ours, log) {
        return None;
    }
    let advice = "Check whether a cache or another server answers some requests. If not, the log may skip requests \
                  or buffer them (add flush=1s in nginx).";
    unreadable(log).or(Some((evidence, advice)))
}

/// Buffered lines are the last of the run. A log that skips requests lacks lines from the start.
fn is_still_buffered(run: &Measurement, ours: &ClientCounts, log: &AccessLog) -> bool {
    let missing = (ours.responses - log.requests) as f64;
    if log.line_bytes.is_none_or(|line| missing * line > MAX_BUFFERED_BYTES) {
        return false;
    }
    if is_whole_buffers(log, missing) {
        return true;
    }
    let missing_share = missing / ours.responses as f64;
    let Some(first_second) = log.first_second.filter(|_| missing_share > 0.03) else {
        return missing_share <= 0.03;
    };
    let mut logged = 0;
    log.per_second.iter().zip(1..).any(|(requests, index)| {
        logged += requests;
        let at = first_second + f64::from(index) - run.started_at;
        let responded = responses_until(run, ours, at);
        // Either the log kept up until a second's end, or it stops within its first second and so before the run did.
        let kept_up = responded >= 0.15 * log.requests as f64
            && logged as f64 >= responded * (1.0 - missing_share / 3.0);
        kept_up || (logged == log.requests && at < run.seconds - 1.0)
    })
}

/// A worker process whose buffer never filled has written nothing, so lines are missing from the start. But the
/// others wrote a whole number of buffers, each full to within a line or two.
fn is_whole_buffers(log: &AccessLog, missing_lines: f64) -> bool {
    let Some(line) = log.line_bytes else { return false };
    let written = line * (log.requests + log.other_clients + log.earlier_lines) as f64;
    (14..=20).map(|power| f64::from(1 << power)).any(|size| {
        let buffers = (written / size).ceil();
        let slack = 2.0 * line * buffers;
        // With more slack than this, any log might fit by chance.
        slack <= 0.01 * size && buffers * size - written <= slack && missing_lines * line <= 8.0 * size
    })
}

/// How many responses had come by `at` seconds into the measured time.
fn responses_until(run: &Measurement, ours: &ClientCounts, at: f64) -> f64 {
    let part = |start: f64, length: f64| ((at - start) / length.max(1e-9)).clamp(0.0, 1.0);
    let in_warmup = ours.responses - run.statuses.values().sum::<u64>();
    let warmup_seconds = run.setup.load.warmup_seconds;
    let measured =
        run.series.iter().map(|second| (second.ok + second.failed) as f64 * part(second.at, second.seconds));
    in_warmup as f64 * part(-warmup_seconds, warmup_seconds) + measured.sum::<f64>()
}

/// A status whose counts differ by more than the missing or extra lines explain.
fn status_difference(ours: &ClientCounts, log: &AccessLog) -> Option<Difference> {
    let slack = ours.unanswered + ours.responses.abs_diff(log.requests) + ours.responses / 200;
    let of = |statuses: &BTreeMap<Status, u64>, status| statuses.get(status).copied().unwrap_or(0);
    let counts =
        ours.statuses.keys().map(|status| (status, of(&ours.statuses, status), of(&log.statuses, status)));
    let (status, got, logged) = counts.max_by_key(|(_, got, logged)| got.abs_diff(*logged))?;
    (got.abs_diff(logged) > slack).then(|| {
        let (got, logged) = (show::count(got), show::count(logged));
        let evidence = format!(
            "plimsoll got status {} for {got} requests, and the server logged it for {logged}.",
            status.0
        );
        (evidence, "Look for a proxy or cache between the two that changes the responses.")
    })
}

/// A logged size lies between the body alone and all that was received, depending on the format.
fn size_difference(ours: &ClientCounts, log: &AccessLog) -> Option<Difference> {
    let logged = log.bytes.filter(|_| ours.responses > 0 && log.requests > 0)? as f64;
    let (body, received) =
        (share(ours.body_bytes, ours.responses), share(ours.received_bytes, ours.responses));
    let complete = log.requests.saturating_sub(ours.unanswered) as f64;
    (logged < 0.9 * body * complete || logged > 1.1 * received * log.requests as f64).then(|| {
        let (body, logged) = (show::bytes(body), show::bytes(logged / log.requests as f64));
        let evidence = format!("plimsoll got bodies of {body} on average, and the server logged {logged}.");
        (evidence, "Look for a proxy or cache between the two that compresses or rewrites the responses.")
    })
}

fn other_clients(log: &AccessLog) -> Option<Difference> {
    (log.other_clients >= 20 && share(log.other_clients, log.requests) >= 0.05).then(|| {
        let (others, ours) = (show::counted(log.other_clients, "request"), show::count(log.requests));
        let evidence =
            format!("The server logged {others} from other clients, in addition to plimsoll's {ours}.");
        (evidence, "Run it again when nobody else uses the server: it had more load than was measured.")
    })
}
