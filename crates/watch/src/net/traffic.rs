//! Which end of a TCP connection sent last, from the kernel's `tcp_info`. A client that sent last awaits a response.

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
    /// Whether this end sent the last data. `peer` is the other end, if it is in sight.
    pub fn sent_last(&self, peer: Option<&Self>) -> bool {
        let by_peer = || peer?.proves_sent_last().map(|theirs| !theirs);
        self.proves_sent_last().or_else(by_peer).unwrap_or_else(|| self.peer_is_slower())
    }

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

    /// An end that is always slow to send acknowledges at once, in segments without data. It cannot have answered
    /// within one step of the clock.
    fn peer_is_slower(&self) -> bool {
        let theirs = self.segments_received.saturating_sub(self.data_segments_received);
        let ours = self.segments_sent.saturating_sub(self.data_segments_sent);
        // The connecting end sends one segment more in the handshake.
        theirs + 1 > ours && theirs >= self.round_trips() / 2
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

    #[test]
    fn the_clock_decides_where_it_can() {
        assert!(Traffic { since_sent_ms: 56, ..TIED }.sent_last(None));
        assert!(!Traffic { since_sent_ms: 64, ..TIED }.sent_last(None));
        assert!(Traffic { data_segments_received: 0, ..TIED }.sent_last(None), "its first request");
        assert!(!Traffic::default().sent_last(None), "it has only connected");
    }

    #[test]
    fn acknowledgements_break_a_tie() {
        assert!(!TIED.sent_last(None), "idle after a fast query");
        assert!(Traffic { unacknowledged: 1, ..TIED }.sent_last(None));
        assert!(Traffic { since_ack_ms: 20, ..TIED }.sent_last(None), "acknowledged after a delay");
        let probed = Traffic { since_sent_ms: 16_000, since_received_ms: 16_000, ..TIED };
        assert!(!probed.sent_last(None), "that was a keep-alive probe");
    }

    #[test]
    fn a_peer_that_is_always_slow_has_not_answered_yet() {
        let waiting = Traffic { segments_received: 201, ..TIED };
        assert!(waiting.sent_last(None));
        assert!(
            !waiting.sent_last(Some(&Traffic { unacknowledged: 1, ..TIED })),
            "its own end says that it has"
        );
        assert!(!Traffic { segments_sent: 202, ..TIED }.sent_last(None), "this end is the slow one");
    }
}
