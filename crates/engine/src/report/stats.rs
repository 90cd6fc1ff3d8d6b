//! The counts and histograms that the engine records for every request.

use std::collections::BTreeMap;

use plimsoll_model::result::{Bytes, Connections, ErrorKind, Histograms, Requests, Responses, Status};
use serde::{Deserialize, Serialize};

use crate::clock::{Nanos, seconds};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct RequestStats {
    pub requests: Requests,
    /// A list, because a run sees so few statuses that searching it beats any map.
    statuses: Vec<(u16, u64)>,
    pub errors: BTreeMap<ErrorKind, u64>,
    pub error_examples: BTreeMap<ErrorKind, String>,
    pub connections: Connections,
    pub bytes: Bytes,
    pub responses: Responses,
    /// Unfinished requests whose connection was not ready.
    pub connecting: u64,
    pub waited_for_connection: u64,
    /// Successes of requests that began in the warm-up and ended in this time.
    pub late_ok: u64,
    pub histograms: Histograms,
}

impl RequestStats {
    #[inline]
    pub fn count_status(&mut self, status: u16, count: u64) {
        match self.statuses.iter_mut().find(|(known, _)| *known == status) {
            Some((_, total)) => *total += count,
            None => self.statuses.push((status, count)),
        }
    }

    pub fn statuses(&self) -> BTreeMap<Status, u64> {
        self.statuses.iter().map(|&(status, count)| (Status(status), count)).collect()
    }

    /// Its requests, where every one without an outcome is unfinished: those in flight, and those of a lost thread.
    pub fn closed_requests(&self) -> Requests {
        let Requests { sent, ok, failed, .. } = self.requests;
        Requests { unfinished: sent.saturating_sub(ok + failed), ..self.requests }
    }

    /// Its requests with their rate. That includes successes begun in the warm-up, which make up for the requests that
    /// the end of the run cuts off.
    pub fn requests_over(&self, time: Nanos) -> Requests {
        let ok = (self.requests.ok + self.late_ok) as f64;
        Requests { ok_per_second: (time > 0).then(|| ok / seconds(time)), ..self.requests }
    }

    pub fn add_requests(&mut self, more: &Requests) {
        let Requests { sent, ok, failed, unfinished, unsent, retried, dropped, ok_per_second: _ } = more;
        self.requests.sent += sent;
        self.requests.ok += ok;
        self.requests.failed += failed;
        self.requests.unfinished += unfinished;
        self.requests.unsent += unsent;
        self.requests.retried += retried;
        self.requests.dropped += dropped;
    }

    pub fn merge(&mut self, other: &Self) {
        self.add_requests(&other.requests);
        other.statuses.iter().for_each(|&(status, count)| self.count_status(status, count));
        other.errors.iter().for_each(|(kind, count)| *self.errors.entry(*kind).or_default() += count);
        for (kind, example) in &other.error_examples {
            self.error_examples.entry(*kind).or_insert_with(|| example.clone());
        }
        self.connections += other.connections;
        self.bytes += other.bytes;
        self.responses += other.responses;
        self.connecting += other.connecting;
        self.waited_for_connection += other.waited_for_connection;
        self.late_ok += other.late_ok;
        self.histograms.merge(&other.histograms);
    }
}
