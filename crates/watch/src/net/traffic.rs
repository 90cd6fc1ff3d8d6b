//! Which end of a TCP connection sent last, from the kernel's `tcp_info`. A client that sent last awaits a response.

use std::collections::HashMap;

/// The longest that a peer delays an acknowledgement. A later one answers a keep-alive probe.
const MAX_ACK_DELAY_MS: u32 = 250;

/// What the kernel has recorded of one end's traffic. Times are in steps of its clock, which are up to 10 ms.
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
}

#[derive(Debug, Clone, Copy, Default)]
struct History {
    round_trips: u32,
    /// The segments without data that the server has sent.
    server_acks: u32,
    is_server_slow: bool,
}

impl Turns {
    /// Forgets the connections that the last listing did not have.
    pub fn begin_listing(&mut self) {
        self.earlier = std::mem::take(&mut self.latest);
    }

    /// Either end may be out of sight. `None` if both are.
    pub fn client_sent_last(
        &mut self,
        connection: u64,
        client: Option<&Traffic>,
        server: Option<&Traffic>,
    ) -> Option<bool> {
        // One of the segments that a client receives, and that a server does not count, is of the handshake.
        let of_client =
            client.map(|end| (end, end.segments_received.saturating_sub(end.data_segments_received + 1)));
        let (end, server_acks) =
            of_client.or(server.map(|end| (end, end.segments_sent.saturating_sub(end.data_segments_sent))))?;
        let round_trips = end.round_trips();
        let before = self
            .earlier
            .get(&connection)
            .copied()
            .filter(|before| before.round_trips <= round_trips)
            .unwrap_or_default();
        // A server that responds soon leaves the acknowledgement to its response. A slow one learns to send it at once,
        // and then nothing proves the order. But it cannot have responded within one step of the clock.
        let is_server_slow = match round_trips - before.round_trips {
            0 => before.is_server_slow,
            recent => server_acks.saturating_sub(before.server_acks) >= recent.div_ceil(4),
        };
        self.latest.insert(connection, History { round_trips, server_acks, is_server_slow });
        let by_server = || server?.proves_sent_last().map(|theirs| !theirs);
        Some(client.and_then(Traffic::proves_sent_last).or_else(by_server).unwrap_or(is_server_slow))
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

    fn waits(client: Traffic) -> bool {
        Turns::default().client_sent_last(1, Some(&client), None).unwrap()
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
                turns.client_sent_last(1, Some(&client), server).unwrap()
            });
        assert_eq!(seen, [false, true, true, false]);
    }
}
