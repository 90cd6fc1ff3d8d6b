//! Counts the requests of an external load generator from the access logs.

use plimsoll_model::result::{LoggedRequests, Status, WatchedRun};

/// nginx's status for a request that the client aborted.
const ABORTED: Status = Status(499);
/// What proxies log for one that got no response.
const UNANSWERED: Status = Status(0);

/// Fills in the requests and statuses from the run's access logs.
///
/// A request appears in the log of each tier that it passes, so of one machine's logs only the one with the most
/// requests counts.
/// Different machines are assumed to be replicas behind a load balancer, unless one of them is the watched front.
pub fn count_from_logs(run: &mut WatchedRun) {
    if run.logs.access.is_empty() {
        return;
    }
    let front = run.stack.as_ref().and_then(|stack| stack.front()).map(|(host, _)| &host.name);
    let front = front.filter(|front| run.logs.access.iter().any(|log| log.host == **front));
    let mut logs: Vec<_> =
        run.logs.access.iter().filter(|log| front.is_none_or(|front| log.host == *front)).collect();
    logs.sort_by_key(|log| (&log.host, std::cmp::Reverse(log.requests)));
    logs.dedup_by_key(|log| &log.host);

    let (mut ok, mut failed, mut unfinished) = (0, 0, 0);
    for (status, count) in logs.iter().flat_map(|log| &log.statuses) {
        *run.statuses.entry(*status).or_default() += count;
        match *status {
            ABORTED | UNANSWERED => unfinished += count,
            Status(400..) => failed += count,
            _ => ok += count,
        }
    }
    run.statuses.retain(|status, _| ![ABORTED, UNANSWERED].contains(status));
    let under_load = logs.iter().filter_map(|log| seconds_under_load(&log.per_second)).reduce(f64::max);
    // Timestamps are whole seconds, so a small difference is rounding and not a slow start.
    let seconds = under_load.filter(|seconds| *seconds < run.seconds - 1.0).unwrap_or(run.seconds);
    run.requests = LoggedRequests {
        sent: Some(ok + failed + unfinished),
        ok: Some(ok),
        failed: Some(failed),
        unfinished: Some(unfinished),
        ok_per_second: (seconds > 0.0).then(|| ok as f64 / seconds),
    };
}

/// The first and the last second are partly used, by about as much as they fall short of their neighbours.
fn seconds_under_load(per_second: &[u64]) -> Option<f64> {
    let part = |edge: u64, neighbour: u64| (edge as f64 / neighbour.max(1) as f64).min(1.0);
    match *per_second {
        [] => None,
        [_] | [_, _] => Some(per_second.len() as f64),
        [first, second, ..] => {
            let inner = per_second.len() - 2;
            Some(inner as f64 + part(first, second) + part(per_second[inner + 1], per_second[inner]))
        }
    }
}

#[cfg(test)]
mod tests {
    use plimsoll_model::result::AccessLog;

    use super::*;

    fn log(host: &str, statuses: &[(u16, u64)], per_second: &[u64]) -> AccessLog {
        AccessLog {
            host: host.to_owned(),
            requests: statuses.iter().map(|(_, count)| count).sum(),
            statuses: statuses.iter().map(|(status, count)| (Status(*status), *count)).collect(),
            per_second: per_second.to_vec(),
            ..AccessLog::default()
        }
    }

    fn counted(seconds: f64, logs: Vec<AccessLog>) -> LoggedRequests {
        let mut run = WatchedRun { seconds, ..WatchedRun::default() };
        run.logs.access = logs;
        count_from_logs(&mut run);
        run.requests
    }

    #[test]
    fn tiers_count_once_and_replicas_add_up() {
        let front = log("a", &[(200, 90), (502, 8), (499, 2)], &[]);
        let requests = counted(10.0, vec![log("a", &[(200, 90)], &[]), front, log("b", &[(301, 10)], &[])]);
        assert_eq!(
            [requests.sent, requests.ok, requests.failed, requests.unfinished],
            [110, 100, 8, 2].map(Some)
        );
        assert_eq!(requests.ok_per_second, Some(10.0));
        assert_eq!(counted(10.0, Vec::new()), LoggedRequests::default());
    }

    #[test]
    fn a_tools_slow_start_does_not_lower_the_rate() {
        let logged = || vec![log("a", &[(200, 400)], &[25, 100, 100, 100, 75])];
        assert_eq!(counted(10.0, logged()).ok_per_second, Some(100.0));
        assert_eq!(counted(5.0, logged()).ok_per_second, Some(80.0));
    }
}
