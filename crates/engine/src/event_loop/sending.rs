//! Getting requests onto a connection: connecting, the TLS handshake, and writing.

use std::borrow::Cow;
use std::net::SocketAddr;

use plimsoll_proto::http1::ResponseReader;

use super::EventLoop;
use super::connection::{Connection, Stage};
use super::exchange::Exchange;
use super::failure::{Failure, own_limit};
use crate::clock::Nanos;
use crate::driver::{Driver, SocketId};
use crate::record::Report;

/// A large body goes in pieces, so that bytes are counted as they leave.
const PLAIN_PIECE: usize = 256 * 1024;
/// Smaller, because each connection holds its own encrypted copy.
const TLS_PIECE: usize = 32 * 1024;

impl<'p, D: Driver<'p>> EventLoop<'p, D> {
    #[inline]
    pub(super) fn begin_exchange(&mut self, exchange: Exchange<'p>, now: Nanos) {
        self.books.recorder.begin(exchange.awaiting, &exchange.times);
        self.place(exchange, now);
    }

    /// Puts an exchange on one of its user's connections.
    #[inline]
    pub(super) fn place(&mut self, exchange: Exchange<'p>, now: Nanos) {
        let index = self.connection_for(exchange.user, exchange.message().origin);
        self.connections[index].last_begun = exchange.times.begun;
        self.watch_deadline(index, exchange.deadline());
        if self.is_http2() {
            self.begin_http2(index, exchange, now)
        } else {
            self.begin_http1(index, exchange, now)
        }
    }

    /// An open connection with room if the user has one, or else a closed one.
    #[inline]
    fn connection_for(&mut self, user: u32, origin: usize) -> usize {
        let owner = self.users[user as usize].owner as usize;
        let first = &mut self.users[owner].connections;
        let (mut next, mut closed) = (*first, None);
        while let Some(index) = next {
            let connection = &self.connections[index as usize];
            if connection.origin as usize == origin && connection.takes_more() {
                if connection.stage != Stage::Closed {
                    return index as usize;
                }
                closed = Some(index as usize);
            }
            next = connection.sibling;
        }
        closed.unwrap_or_else(|| {
            let index = self.connections.len();
            self.connections.push(Connection::new(origin, first.replace(index as u32)));
            index
        })
    }

    /// Closes the user's idle connections, and returns how many there were.
    pub(super) fn hang_up(&mut self, user: u32) -> u64 {
        let (mut next, mut closed) = (self.users[self.users[user as usize].owner as usize].connections, 0);
        while let Some(index) = next {
            let connection = &mut self.connections[index as usize];
            next = connection.sibling;
            if connection.stage != Stage::Closed && connection.exchanges().next().is_none() {
                connection.streams = None;
                self.close(index as usize);
                closed += 1;
            }
        }
        closed
    }

    pub(super) fn address_of(&self, index: usize) -> Option<SocketAddr> {
        let connection = &self.connections[index];
        self.routers[connection.origin as usize].address(connection.address.into())
    }

    pub(super) fn connect(&mut self, index: usize, now: Nanos) {
        let connection = &mut self.connections[index];
        if let Some(chosen) = self.books.hooks.as_ref().and_then(|hooks| hooks.address()) {
            self.routers[0].choose(chosen);
        }
        let (address, route) = match self.routers[connection.origin as usize].next() {
            Ok(next) => next,
            Err(words) => return self.fail(index, &Failure::NoAddress(words), now),
        };
        if self.sockets >= self.socket_budget.sockets {
            return self.fail(index, &Failure::NoDescriptor(self.socket_budget.descriptor_limit), now);
        }
        (connection.stage, connection.stage_began, connection.address) =
            (Stage::Connecting, now, address as u16);
        self.connects += 1;
        match self.driver.connect(index as u32, route) {
            Ok(socket) => {
                connection.socket = Some(socket);
                self.sockets += 1;
            }
            Err(error) => self.on_connect_failed(index, error, now),
        }
    }

    pub(super) fn on_connect_failed(&mut self, index: usize, error: std::io::Error, now: Nanos) {
        let connection = &self.connections[index];
        let router = &mut self.routers[connection.origin as usize];
        // A family that this machine lacks fails in the same words as a want of ports.
        let may_be_the_address =
            own_limit(&error).is_none() || error.kind() == std::io::ErrorKind::AddrNotAvailable;
        if may_be_the_address && router.note_failed(connection.address.into()) {
            self.close(index);
            self.connect(index, now);
        } else {
            self.fail(index, &Failure::Connect(error), now);
        }
    }

    pub(super) fn on_connected(&mut self, index: usize, now: Nanos) {
        let connection = &mut self.connections[index];
        let router = &mut self.routers[connection.origin as usize];
        if router.note_connected(connection.address.into()) {
            self.books.recorder.report(Report::Connected);
        }
        let tally = self.books.recorder.tally(connection.last_begun);
        tally.connections.opened += 1;
        connection.round_trip = now - connection.stage_began;
        tally.histograms.connect.record(connection.round_trip, 1);
        self.established += 1;
        let Some(client) = &router.tls else { return self.on_ready(index, now) };
        (connection.stage, connection.stage_began) = (Stage::Handshaking, now);
        match client.begin() {
            Ok(session) => {
                connection.tls = Some(Box::new(session));
                self.write_more(index);
            }
            Err(error) => self.fail(index, &Failure::Tls(error.to_string()), now),
        }
    }

    /// Goes on with a handshake, after the session has been given what the server sent.
    pub(super) fn continue_handshake(&mut self, index: usize) {
        let connection = &mut self.connections[index];
        let Some(session) = connection.tls.as_ref().filter(|session| !session.is_handshaking()) else {
            return self.write_more(index);
        };
        let now = self.driver.now();
        let tally = self.books.recorder.tally(connection.last_begun);
        tally.histograms.tls.record(now - connection.stage_began, 1);
        *(if session.was_resumed() {
            &mut tally.connections.tls_resumed
        } else {
            &mut tally.connections.tls_full
        }) += 1;
        self.agreement.get_or_insert_with(|| session.agreement());
        if connection.streams.is_some() && !session.agreed_http2() {
            let words = "the server did not agree to HTTP/2; turn it on there, or drop --http2";
            return self.fail(index, &Failure::Tls(words.to_owned()), now);
        }
        self.on_ready(index, now);
    }

    fn on_ready(&mut self, index: usize, now: Nanos) {
        self.connections[index].stage = Stage::Ready;
        if self.is_http2() { self.open_waiting(index, now) } else { self.write_requests(index, now) }
    }

    /// Sends the next piece of the requests, or what TLS has to say, unless a send is under way.
    pub(super) fn write_more(&mut self, index: usize) {
        let connection = &mut self.connections[index];
        let Some(socket) = connection.socket.filter(|_| connection.sending == 0) else { return };
        let most = if connection.tls.is_some() { TLS_PIECE } else { PLAIN_PIECE };
        let piece = match &mut connection.streams {
            _ if connection.stage != Stage::Ready => Cow::default(),
            Some(streams) => Cow::Owned(streams.next_piece(most)),
            None => connection.next_piece(most),
        };
        let bytes = match &mut connection.tls {
            Some(session) => Cow::Owned(session.encrypt(&piece)),
            None => piece,
        };
        if !bytes.is_empty() {
            connection.sending = bytes.len() as u32;
            self.driver.send(socket, bytes);
        }
    }

    pub(super) fn on_sent(&mut self, index: usize) {
        let connection = &mut self.connections[index];
        self.books.recorder.tally(connection.last_begun).bytes.sent +=
            u64::from(std::mem::take(&mut connection.sending));
        if connection.unsent > 0
            || connection.tls.as_ref().is_some_and(|session| session.wants_to_send())
            || connection.streams.as_ref().is_some_and(|streams| streams.wants_to_write())
        {
            self.write_more(index);
        } else {
            self.on_written(index);
        }
    }

    pub(super) fn close(&mut self, index: usize) {
        if let Some(socket) = self.detach(index) {
            self.release_socket(socket);
        }
    }

    /// Leaves the connection closed, and returns its socket still open. Requests awaited stay so.
    pub(super) fn detach(&mut self, index: usize) -> Option<SocketId> {
        let connection = &mut self.connections[index];
        self.established -= u64::from(matches!(connection.stage, Stage::Handshaking | Stage::Ready));
        connection.stage = Stage::Closed;
        connection.tls = None;
        connection.reader = ResponseReader::default();
        (connection.answered, connection.may_be_full) = (false, false);
        (connection.unsent, connection.sending) = (0, 0);
        connection.socket.take()
    }

    pub(super) fn release_socket(&mut self, socket: SocketId) {
        self.driver.close(socket);
        self.sockets -= 1;
    }
}
