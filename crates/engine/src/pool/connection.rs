//! One connection to one origin: a socket, perhaps TLS, and a session of whichever protocol.

use std::borrow::Cow;
use std::mem;

use plimsoll_proto::session::{Context, Outgoing, SHORT_SEND, Session, Transmit};
use plimsoll_proto::{Protocol, tls};

use super::error::{ConnectionError, Stage};
use crate::clock::{NEVER, Nanos};
use crate::driver::{Driver, SocketId};
use crate::recorder::Recorder;

/// A large body goes in pieces, so that bytes are counted as they leave.
const PLAIN_PIECE: usize = 256 * 1024;
/// Smaller, because each connection holds its own encrypted copy.
const TLS_PIECE: usize = 32 * 1024;

/// It outlives its sockets: when one has closed, the next request opens another.
pub(super) struct Connection<R> {
    pub session: Session<R>,
    /// The user whose connection it is, and the index of that user's next one.
    pub owner: u32,
    pub sibling: Option<u32>,
    pub origin: u32,
    /// The index of its address at the router.
    pub address: u16,
    pub transport: Transport,
    /// When the session's timeout is next looked at.
    pub timer_at: Nanos,
    /// When its latest request started, which decides whether its traffic belongs to the warm-up.
    pub last_started: Nanos,
    /// It is in the pool's list of connections to write at the end of the turn.
    pub is_listed: bool,
}

/// What starts again with each socket.
pub(super) struct Transport {
    pub stage: Stage,
    pub socket: Option<SocketId>,
    pub tls: Option<Box<tls::Session>>,
    stage_began: Nanos,
    round_trip: Nanos,
    /// Bytes given to the driver and not yet reported as sent.
    sending: u32,
}

impl Transport {
    pub const CLOSED: Self =
        Self { stage: Stage::Closed, socket: None, tls: None, stage_began: 0, round_trip: 0, sending: 0 };

    pub fn connecting(socket: SocketId, now: Nanos) -> Self {
        Self { stage: Stage::Connecting, socket: Some(socket), stage_began: now, ..Self::CLOSED }
    }
}

impl<'p, R: Outgoing<'p>> Connection<R> {
    pub fn new(owner: u32, sibling: Option<u32>, origin: usize, protocol: Protocol) -> Self {
        Self {
            session: Session::new(protocol),
            owner,
            sibling,
            origin: origin as u32,
            address: 0,
            transport: Transport::CLOSED,
            timer_at: NEVER,
            last_started: 0,
            is_listed: false,
        }
    }

    #[inline]
    pub fn stage(&self) -> Stage {
        self.transport.stage
    }

    /// Starts the TLS handshake, or the session if there is no TLS.
    pub fn on_connected(
        &mut self,
        tls: Option<&tls::Client>,
        context: &mut Context<R>,
        recorder: &mut Recorder,
        now: Nanos,
    ) -> Result<(), ConnectionError<'p>> {
        let transport = &mut self.transport;
        transport.round_trip = now - transport.stage_began;
        recorder.connected(self.last_started, transport.round_trip);
        let Some(client) = tls else {
            self.become_ready(context, now);
            return Ok(());
        };
        (transport.stage, transport.stage_began) = (Stage::Handshaking, now);
        let session = client.begin().map_err(|error| ConnectionError::Tls(error.to_string()))?;
        transport.tls = Some(Box::new(session));
        Ok(())
    }

    /// Starts the session, if what the server has sent ends the handshake.
    pub fn continue_handshake(
        &mut self,
        context: &mut Context<R>,
        recorder: &mut Recorder,
        now: Nanos,
    ) -> Result<(), ConnectionError<'p>> {
        let Some(tls) = self.transport.tls.as_ref().filter(|tls| !tls.is_handshaking()) else {
            return Ok(());
        };
        recorder.handshake_ended(self.last_started, now - self.transport.stage_began, tls);
        self.session.check_tls(tls).map_err(|message| ConnectionError::Tls(message.to_owned()))?;
        self.become_ready(context, now);
        Ok(())
    }

    fn become_ready(&mut self, context: &mut Context<R>, now: Nanos) {
        self.transport.stage = Stage::Ready;
        self.session.on_connected(self.transport.round_trip, context, now);
    }

    /// Sends what the session or TLS has to send, unless a send is in progress. `records` is room to encrypt into.
    #[inline]
    pub fn write(&mut self, driver: &mut impl Driver<'p>, records: &mut Vec<u8>, recorder: &mut Recorder) {
        let Transport { socket: Some(socket), tls, sending: sending @ 0, .. } = &mut self.transport else {
            return;
        };
        let max = if tls.is_some() { TLS_PIECE } else { PLAIN_PIECE };
        let bytes = match (self.session.poll_transmit(max), tls) {
            (Some(Transmit::Short(mut bytes)), tls) => {
                if let Some(tls) = tls {
                    records.clear();
                    tls.encrypt_into(bytes, records);
                    bytes = records;
                }
                if bytes.len() <= SHORT_SEND {
                    recorder.bytes_sent(self.last_started, bytes.len());
                    return driver.send_short(*socket, bytes);
                }
                // The end of a handshake goes before the first request, and may hold a long chain of certificates.
                Cow::Owned(bytes.to_vec())
            }
            (Some(Transmit::Piece(piece)), None) => piece,
            (Some(Transmit::Piece(piece)), Some(tls)) => Cow::Owned(tls.encrypt(&piece)),
            (None, Some(tls)) if tls.wants_to_send() => Cow::Owned(tls.encrypt(&[])),
            (None, _) => return,
        };
        if !bytes.is_empty() {
            *sending = bytes.len() as u32;
            driver.send(*socket, bytes);
        }
    }

    pub fn on_sent(&mut self, context: &mut Context<R>, recorder: &mut Recorder) {
        recorder.bytes_sent(self.last_started, mem::take(&mut self.transport.sending) as usize);
        self.session.on_sent(context);
    }

    /// Leaves the connection closed, and returns its socket still open.
    pub fn detach(&mut self, recorder: &mut Recorder) -> Option<SocketId> {
        if matches!(self.stage(), Stage::Handshaking | Stage::Ready) {
            recorder.disconnected();
        }
        self.session.reset();
        mem::replace(&mut self.transport, Transport::CLOSED).socket
    }

    /// Records how long it has waited, if the server has never sent it a byte of a response.
    pub fn record_if_unanswered(&self, recorder: &mut Recorder, now: Nanos) {
        if !self.session.has_answered()
            && self.session.exchanges().all(|exchange| exchange.first_byte.is_none())
            && let Some(since) = self.session.exchanges().map(|exchange| exchange.started).min()
        {
            recorder.connection_unanswered(since, now);
        }
    }
}
