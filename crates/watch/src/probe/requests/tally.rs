//! What the samples of a set of connections add up to.

use std::collections::{HashMap, HashSet};

use plimsoll_model::result::Gauge;

use crate::stats::{observe, observe_for, rounded};
use crate::topology::sockets::{RequestState, Socket};

/// A connection that is still open after this many seconds is taken to be reused.
const KEPT_SECONDS: f64 = 1.0;
/// The time that the first sample stands for.
const FIRST_SAMPLE_SECONDS: f64 = 0.05;

/// How many connections were open, and how many had a request on them.
#[derive(Default)]
pub struct Occupancy {
    pub open: Option<Gauge>,
    pub unread: Option<Gauge>,
    unanswered: Option<Gauge>,
    waited_ms: Option<Gauge>,
    /// The sum of the sockets whose state is not known, and of all sockets.
    unknown: f64,
    all: f64,
    /// The time of the last sample, and the time that all of them stand for.
    last_at: Option<f64>,
    seconds: f64,
}

impl Occupancy {
    pub fn record(&mut self, sockets: &[&Socket], at: f64) {
        let (mut open, mut unread, mut unanswered) = (0.0, 0.0, 0.0);
        for Socket { request, weight, .. } in sockets {
            open += weight;
            match request {
                RequestState::None => {}
                RequestState::Unread => unread += weight,
                RequestState::Unanswered { for_ms } => {
                    unanswered += weight;
                    observe(&mut self.waited_ms, f64::from(*for_ms));
                }
                RequestState::Unknown => self.unknown += weight,
            }
        }
        self.all += open;
        // Samples are frequent while the budget's burst lasts, and that is when the load is still starting.
        let seconds = self.last_at.replace(at).map_or(FIRST_SAMPLE_SECONDS, |last| at - last);
        self.seconds += seconds;
        for (gauge, value) in
            [(&mut self.open, open), (&mut self.unread, unread), (&mut self.unanswered, unanswered)]
        {
            observe_for(gauge, value, seconds / self.seconds);
        }
    }

    /// A few Unix connections beside many over TCP, such as an administrator's, do not make the count unknown.
    pub fn unanswered(&self) -> Option<Gauge> {
        self.unanswered.filter(|_| self.unknown <= self.all / 4.0)
    }

    pub fn waited_ms(&self) -> Option<f64> {
        self.waited_ms.map(|gauge| rounded(gauge.mean))
    }
}

/// The round trips on some connections, and how long the connections last.
#[derive(Default)]
pub struct Exchanges {
    /// The round trips of each connection at the last sample.
    last: HashMap<u64, Option<u32>>,
    /// The times of the first sample and the last.
    window: Option<(f64, f64)>,
    round_trips: Option<f64>,
    /// The round trips that new connections had when they were first seen.
    of_new: Option<Gauge>,
    /// The connections of an earlier sample, and its time.
    earlier: (HashSet<u64>, f64),
    kept: usize,
    compared: usize,
}

impl Exchanges {
    pub fn record(&mut self, sockets: &[&Socket], at: f64) {
        for socket in sockets.iter().filter(|_| self.window.is_some()) {
            let Some(count) = socket.round_trips else { continue };
            // A count that has fallen is of a new connection from the same port.
            let before =
                self.last.get(&socket.connection).copied().flatten().filter(|before| *before <= count);
            if before.is_none() {
                observe(&mut self.of_new, f64::from(count));
            }
            *self.round_trips.get_or_insert(0.0) += f64::from(count - before.unwrap_or(0)) * socket.weight;
        }
        self.last = sockets.iter().map(|socket| (socket.connection, socket.round_trips)).collect();
        self.window = Some((self.window.map_or(at, |(first, _)| first), at));
        if self.earlier.0.is_empty() || at >= self.earlier.1 + KEPT_SECONDS {
            (self.kept, self.compared) =
                (self.kept + self.still_open(), self.compared + self.earlier.0.len());
            self.earlier = (self.last.keys().copied().collect(), at);
        }
    }

    fn still_open(&self) -> usize {
        self.earlier.0.iter().filter(|connection| self.last.contains_key(connection)).count()
    }

    pub fn per_second(&self) -> Option<f64> {
        let (first, last) = self.window?;
        self.round_trips.map(|count| rounded(count / (last - first)))
    }

    /// A sample finds a short connection halfway through its life, on average.
    pub fn per_connection(&self) -> Option<f64> {
        self.of_new.map(|seen| rounded((2.0 * seen.mean).min(seen.max).max(1.0)))
    }

    pub fn kept_share(&self) -> Option<f64> {
        let (kept, compared) = match self.compared {
            0 => (self.still_open(), self.earlier.0.len()),
            compared => (self.kept, compared),
        };
        (compared > 0).then(|| rounded(kept as f64 / compared as f64))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::topology::sockets::{Destination, Side};

    fn socket(connection: u64, round_trips: u32, request: RequestState) -> Socket {
        Socket {
            namespace: 0,
            destination: Destination::Remote(([10, 0, 0, 2], 5432).into()),
            side: Side::Client { inode: Some(connection) },
            connection,
            carries_load: false,
            request,
            round_trips: Some(round_trips),
            weight: 1.0,
        }
    }

    #[test]
    fn a_pool_counts_only_the_round_trips_under_load() {
        let (mut occupancy, mut exchanges) = (Occupancy::default(), Exchanges::default());
        for tenth in 0..=20 {
            let busy = socket(1, 9_000 + 30 * tenth, RequestState::Unanswered { for_ms: 8 });
            let sockets = [&busy, &socket(2, 500, RequestState::None)];
            occupancy.record(&sockets, f64::from(tenth) / 10.0);
            exchanges.record(&sockets, f64::from(tenth) / 10.0);
        }
        let means =
            (occupancy.open.unwrap().mean, occupancy.unanswered().unwrap().mean, occupancy.waited_ms());
        assert_eq!(means, (2.0, 1.0, Some(8.0)));
        assert_eq!((exchanges.per_second(), exchanges.kept_share()), (Some(300.0), Some(1.0)));
    }

    #[test]
    fn short_connections_are_seen_at_any_point_of_their_life() {
        let mut exchanges = Exchanges::default();
        for step in 0..=41 {
            exchanges.record(&[&socket(step.into(), step % 41, RequestState::None)], f64::from(step) / 10.0);
        }
        assert_eq!((exchanges.per_connection(), exchanges.kept_share()), (Some(40.0), Some(0.0)));
    }
}
