//! One connection to one origin, whichever protocol it carries.

use plimsoll_proto::http1::ResponseReader;
use plimsoll_proto::tls;

use super::exchange::Exchange;
use super::http2::Streams;
use crate::clock::{MILLISECOND, NEVER, Nanos};
use crate::driver::SocketId;
use crate::record::Recorder;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    Closed,
    Connecting,
    Handshaking,
    Ready,
}

/// It outlives its sockets: when one has closed, the next request opens another.
pub(super) struct Connection<'p> {
    pub origin: u32,
    /// The index of the same user's next connection.
    pub sibling: Option<u32>,
    pub stage: Stage,
    pub stage_began: Nanos,
    pub socket: Option<SocketId>,
    /// An earlier socket, which the server is expected to close.
    pub lingering: Option<SocketId>,
    /// The index of its address at the router.
    pub address: u16,
    pub tls: Option<Box<tls::Session>>,
    /// This socket has carried a whole response.
    pub answered: bool,
    /// When the last of those ended.
    pub answered_at: Nanos,
    /// How long this socket took to connect.
    pub round_trip: Nanos,
    /// When its requests are next looked at for a timeout.
    pub timer_at: Nanos,
    /// When its latest request began, which decides where its traffic is counted.
    pub last_begun: Nanos,
    /// Bytes given to the driver and not yet reported sent.
    pub sending: u32,
    /// This socket has carried a long request, of which some may be unread even after the response.
    pub may_be_full: bool,

    /// What an HTTP/1 connection is busy with. That can outlast the responses, when they come before the upload has ended.
    pub exchange: Option<Exchange<'p>>,
    pub reader: ResponseReader,
    /// Bytes of the exchange not yet given to the driver.
    pub unsent: u64,

    /// All of HTTP/2, from the first request for this socket until it closes.
    pub streams: Option<Box<Streams<'p>>>,
}

impl<'p> Connection<'p> {
    pub fn new(origin: usize, sibling: Option<u32>) -> Self {
        Self {
            origin: origin as u32,
            sibling,
            stage: Stage::Closed,
            stage_began: 0,
            socket: None,
            lingering: None,
            address: 0,
            tls: None,
            answered: false,
            answered_at: 0,
            round_trip: 0,
            timer_at: NEVER,
            last_begun: 0,
            sending: 0,
            may_be_full: false,
            exchange: None,
            reader: ResponseReader::default(),
            unsent: 0,
            streams: None,
        }
    }

    #[inline]
    pub fn is_writing(&self) -> bool {
        self.unsent > 0 || self.sending > 0
    }

    #[inline]
    pub fn takes_more(&self) -> bool {
        self.exchange.is_none() && self.streams.as_ref().is_none_or(|streams| !streams.is_spent())
    }

    pub fn exchanges(&self) -> impl Iterator<Item = &Exchange<'p>> {
        self.exchange.iter().chain(self.streams.iter().flat_map(|streams| streams.exchanges()))
    }

    /// Whether a request that was `written`, and found the connection closed `now`, met a server that was closing it
    /// for being idle. Such a close is already on its way, so it comes within a round trip or so.
    pub fn met_idle_close(&self, written: Nanos, now: Nanos) -> bool {
        let idle = written.saturating_sub(self.answered_at);
        idle >= 20 * MILLISECOND
            && now.saturating_sub(written) <= 2 * self.round_trip + 2 * MILLISECOND + idle / 100
    }

    /// Notes how long it has waited, if the server has never sent it a byte of a response.
    pub fn record_if_unanswered(&self, recorder: &mut Recorder, now: Nanos) {
        if !self.answered
            && self.exchanges().all(|exchange| exchange.times.first_byte.is_none())
            && let Some(since) = self.exchanges().map(|exchange| exchange.times.begun).min()
        {
            recorder.tally(now).histograms.unanswered.record(now.saturating_sub(since), 1);
        }
    }
}
