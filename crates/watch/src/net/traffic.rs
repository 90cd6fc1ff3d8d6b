//! Which end of a TCP connection sent last, from the kernel's `tcp_info`. A client that sent last awaits a response.

use std::collections::HashMap;

/// The longest that a peer delays an acknowledgement. A later one answers a keep-alive probe.
const MAX_ACK_DELAY_MS: u32 = 250;
/// The longest step of the kernel's clock. It is usually 1 or 4 ms.
const CLOCK_STEP_MS: u32 = 10;

/// What the kernel has recorded of one end's traffic. Times are in steps of its clock.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Traffic {
    pub since_sent_ms: u32,
    pub since_received_ms: u32,
    pub since_ack_ms: u32,
    pub unacknowledged: u32,
    pub segments_sent: u32,
    pub segments_received: u32,
    pub data_segments_sent: u32,
    pub data_segments_received: u32,
}

impl Traffic {
    /// A fast exchange, and a response that is followed at once by the next request, both fall into one step of the
    /// clock. The acknowledgements then show the order: a response carries that of its request.
    fn proves_sent_last(&self) -> Option<bool> {
        if self.data_segments_sent == 0 || self.data_segments_received == 0 {
            return Some(self.data_segments_sent > 0);
        }
        if self.since_sent_ms != self.since_received_ms {
            return Some(self.since_sent_ms < self.since_received_ms);
        }
        let ack_delay_ms = self.since_received_ms.saturating_sub(self.since_ack_ms);
        (self.unacknowledged > 0 || (1..=MAX_ACK_DELAY_MS).contains(&ack_delay_ms)).then_some(true)
    }

    /// Some drivers send one query in several segments, and a large response takes many, so the lower count is used.
    pub fn round_trips(&self) -> u32 {
        self.data_segments_sent.min(self.data_segments_received)
    }

    /// Whether it only ever sends, as to a collector of logs.
    pub fn is_one_way(&self) -> bool {
        const MAX_SEGMENTS_OF_A_REQUEST: u32 = 16;
        self.data_segments_received == 0 && self.data_segments_sent > MAX_SEGMENTS_OF_A_REQUEST
    }
}

/// Decides who sent last on each connection of a namespace, from one listing to the next.
#[derive(Debug, Default)]
pub struct Turns {
    earlier: HashMap<u64, History>,
    latest: HashMap<u64, History>,
    /// By server port: how many more requests were seen to take long than to be answered at once.
    slow_minus_fast: HashMap<u16, i64>,
}

/// The ends of one connection. Either may be out of sight.
pub struct Ends<'a> {
    pub connection: u64,
    pub server_port: u16,
    pub client: Option<&'a Traffic>,
    pub server: Option<&'a Traffic>,
}

/// An end that sends again soon leaves the acknowledgement to that data. One that does not learns to acknowledge at
/// once, in segments without data, and then nothing proves the order.
#[derive(Debug, Clone, Copy, Default)]
struct History {
    round_trips: u32,
    /// Of the client and of the server.
    acks: [u32; 2],
    is_slow: [bool; 2],
}

impl History {
    fn after(before: Self, ends: &Ends) -> Option<Self> {
        let without_data = |end: &Traffic| {
            let sent = end.segments_sent.saturating_sub(end.data_segments_sent);
            [sent, end.segments_received.saturating_sub(end.data_segments_received)]
        };
        // The client's end also counts the segments of the handshake.
        let of_client = ends
            .client
            .map(|end| (end, without_data(end)))
            .map(|(end, [own, peer])| (end, [own.saturating_sub(2), peer.saturating_sub(1)]));
        let of_server = ends
            .server
            .map(|end| (end, without_data(end)))
            .map(|(end, [own, peer])| (end, [peer.saturating_sub(2), own]));
        let (end, acks) = of_client.or(of_server)?;
        // A count that has fallen is of a new connection from the same port.
        let before = if before.round_trips <= end.round_trips() { before } else { Self::default() };
        // Any end acknowledges at once in the first exchanges of a connection.
        let at_least = if before.round_trips == 0 { 4 } else { 1 };
        let is_slow = match end.round_trips() - before.round_trips {
            0 => before.is_slow,
            recent => [0, 1]
                .map(|side| acks[side].saturating_sub(before.acks[side]) >= recent.div_ceil(4).max(at_least)),
        };
        Some(Self { round_trips: end.round_trips(), acks, is_slow })
    }
}

impl Turns {
    /// Forgets the connections that the last listing did not have.
    pub fn begin_listing(&mut self) {
        self.earlier = std::mem::take(&mut self.latest);
    }

    /// `None` if neither end's traffic is known.
    pub fn client_sent_last(&mut self, ends: &Ends) -> Option<bool> {
        let history = History::after(self.earlier.get(&ends.connection).copied().unwrap_or_default(), ends)?;
        self.latest.insert(ends.connection, history);
        let [is_client_slow, is_server_slow] = history.is_slow;
        let by_server = ends.server.and_then(|server| server.proves_sent_last().map(|theirs| !theirs));
        let Some(server) = ends.server.filter(|_| ends.client.is_none()) else {
            // A slow server cannot have responded within one step of the clock.
            return Some(
                ends.client.and_then(Traffic::proves_sent_last).or(by_server).unwrap_or(is_server_slow),
            );
        };
        // The server's end does not show a request that it has yet to acknowledge, so its other connections decide.
        let balance = self.slow_minus_fast.entry(ends.server_port).or_default();
        match by_server {
            Some(true) => *balance += i64::from(server.since_received_ms > CLOCK_STEP_MS),
            Some(false) => {
                *balance -=
                    i64::from(server.since_received_ms.abs_diff(server.since_sent_ms) <= CLOCK_STEP_MS / 2)
            }
            None => {}
        }
        Some(by_server.unwrap_or(is_server_slow || !is_client_slow || *balance > 0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// After 100 exchanges, the last segments each way within one step of the clock.
    const TIED: Traffic = Traffic {
        since_sent_ms: 60,
        since_received_ms: 60,
        since_ack_ms: 60,
        unacknowledged: 0,
        segments_sent: 102,
        segments_received: 101,
        data_segments_sent: 100,
        data_segments_received: 100,
    };

    fn ends<'a>(client: Option<&'a Traffic>, server: Option<&'a Traffic>) -> Ends<'a> {
        Ends { connection: 1, server_port: 80, client, server }
    }

    fn waits(client: Traffic) -> bool {
        Turns::default().client_sent_last(&ends(Some(&client), None)).unwrap()
    }

    #[test]
    fn a_servers_end_alone_goes_by_the_client_and_by_its_other_connections() {
        let mut turns = Turns::default();
        let mut has_a_request = |server: Traffic| turns.client_sent_last(&ends(None, Some(&server))).unwrap();
        assert!(has_a_request(TIED), "only the next request can have acknowledged the response");
        let acknowledged_at_once = Traffic { segments_received: 202, ..TIED };
        assert!(!has_a_request(acknowledged_at_once));
        assert!(has_a_request(Traffic { since_sent_ms: 64, ..TIED }));
        assert!(has_a_request(acknowledged_at_once), "this server was seen to take 60 ms");
    }

    #[test]
    fn the_clock_decides_where_it_can() {
        assert!(waits(Traffic { since_sent_ms: 56, ..TIED }));
        assert!(!waits(Traffic { since_sent_ms: 64, ..TIED }));
        assert!(waits(Traffic { data_segments_received: 0, ..TIED }), "its first request");
        assert!(!waits(Traffic::default()), "it has only connected");
    }

    #[test]
    fn acknowledgements_break_a_tie() {
        assert!(!waits(TIED), "idle after a fast query");
        assert!(waits(Traffic { unacknowledged: 1, ..TIED }));
        assert!(waits(Traffic { since_ack_ms: 20, ..TIED }), "acknowledged after a delay");
        let probed = Traffic { since_sent_ms: 16_000, since_received_ms: 16_000, ..TIED };
        assert!(!waits(probed), "that was a keep-alive probe");
    }

    #[test]
    fn a_server_that_has_been_slow_of_late_has_not_responded_yet() {
        let slow =
            Traffic { data_segments_sent: 104, data_segments_received: 103, segments_received: 108, ..TIED };
        let responded = Traffic { unacknowledged: 1, ..TIED };
        let mut turns = Turns::default();
        let seen =
            [(TIED, None), (slow, None), (slow, None), (slow, Some(&responded))].map(|(client, server)| {
                turns.begin_listing();
                turns.client_sent_last(&ends(Some(&client), server)).unwrap()
            });
        assert_eq!(seen, [false, true, true, false]);
    }
}
