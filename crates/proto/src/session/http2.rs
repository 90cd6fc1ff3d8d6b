//! HTTP/2 on a connection: exchanges as streams, and those that the server refuses or leaves behind.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;

use slab::Slab;

use super::events::{Attempt, Context, Event, Failure, Handler, Headers, Transmit};
use super::exchange::{Exchange, Outgoing};
use super::keep_alive::KeepAlive;
use crate::Nanos;
use crate::http1::Labels;
use crate::http2::{self, ConnectionError, StreamError, StreamId};

/// A server that closes after every few requests can refuse the same one several times in a row.
const MAX_REFUSALS: u8 = 200;
const LARGEST_COPIED_BODY: usize = 16 * 1024;

type Body = Arc<Vec<u8>>;

#[derive(Debug)]
pub struct Http2<R> {
    /// By the tag that their events carry.
    open: Slab<(Exchange<R>, StreamId)>,
    /// Those that wait for the connection, or for room on it.
    waiting: VecDeque<Exchange<R>>,
    /// The small body of a request that the plan holds, and our copy of it: threads would contend for the original's reference count.
    body: Option<(Body, Body)>,
    socket: Socket,
}

/// What starts again with each socket.
#[derive(Debug, Default)]
struct Socket {
    is_connected: bool,
    protocol: http2::Connection,
    keep_alive: KeepAlive,
    /// When the server first sent anything, which is its settings.
    first_received: Option<Nanos>,
    last_received: Nanos,
}

impl<'p, R: Outgoing<'p>> Http2<R> {
    pub fn new() -> Self {
        Self { open: Slab::new(), waiting: VecDeque::new(), body: None, socket: Socket::default() }
    }

    pub fn exchanges(&self) -> impl Iterator<Item = &Exchange<R>> {
        self.open.iter().map(|(_, (exchange, _))| exchange).chain(&self.waiting)
    }

    #[inline]
    pub fn is_spent(&self) -> bool {
        self.socket.protocol.is_spent()
    }

    pub fn has_answered(&self) -> bool {
        self.socket.keep_alive.last_response.is_some()
    }

    #[inline]
    pub fn enqueue(&mut self, exchange: Exchange<R>, labels: &mut Labels, now: Nanos) {
        if exchange.refusals > 0 {
            // It goes first, or it could be the one left over every time.
            self.waiting.push_front(exchange);
            self.open_waiting(labels, now);
        } else if self.socket.is_connected && self.waiting.is_empty() && self.socket.protocol.can_open() {
            self.open_stream(exchange, now);
        } else {
            self.waiting.push_back(exchange);
        }
    }

    pub fn on_connected(&mut self, round_trip: Nanos, labels: &mut Labels, now: Nanos) {
        (self.socket.is_connected, self.socket.keep_alive.round_trip) = (true, round_trip);
        self.open_waiting(labels, now);
    }

    #[inline]
    fn open_stream(&mut self, mut exchange: Exchange<R>, now: Nanos) {
        exchange.written = now;
        let request = exchange.request.encoded();
        let body = match &request.body {
            Some(body)
                if exchange.request.borrowed_from_plan().is_some() && body.len() <= LARGEST_COPIED_BODY =>
            {
                self.body.take_if(|(original, _)| !Arc::ptr_eq(original, body));
                Some(self.body.get_or_insert_with(|| (body.clone(), Arc::new(body.to_vec()))).1.clone())
            }
            body => body.clone(),
        };
        let entry = self.open.vacant_entry();
        let id = self.socket.protocol.open(entry.key() as u32, request, body);
        entry.insert((exchange, id));
    }

    /// Opens as many of the waiting exchanges as there is room for.
    fn open_waiting(&mut self, labels: &mut Labels, now: Nanos) {
        if !self.socket.is_connected {
            return;
        }
        while let Some(exchange) = self.waiting.pop_front_if(|_| self.socket.protocol.can_open()) {
            self.open_stream(exchange, now);
        }
        if !self.waiting.is_empty() && !self.is_spent() {
            labels.stream_limit = self.socket.protocol.max_streams().or(labels.stream_limit);
        }
    }

    #[inline]
    pub fn poll_transmit(&mut self, max: usize) -> Option<Transmit<'_, 'p>> {
        let Socket { is_connected, protocol, .. } = &mut self.socket;
        (*is_connected && protocol.wants_to_write()).then(|| {
            let mut piece = Vec::new();
            protocol.write(&mut piece, max);
            Transmit::Piece(Cow::Owned(piece))
        })
    }

    pub fn receive(
        &mut self,
        input: &[u8],
        context: &mut Context<R>,
        handler: &mut impl Handler<R>,
        now: Nanos,
    ) {
        let first_received = *self.socket.first_received.get_or_insert(now);
        self.socket.last_received = now;
        let mut refused = Vec::new();
        let outcome = self.read(input, &mut refused, context, handler, now);
        let (is_spent, is_serving) = (self.is_spent(), self.has_answered() || !self.open.is_empty());
        let stranded = if is_spent { mem::take(&mut self.waiting) } else { VecDeque::new() };
        // GOAWAY is due notice, and a new connection may be sent more streams than its settings turn out to allow.
        let refused = refused.into_iter().rev().map(|exchange| {
            let is_explained = is_spent || exchange.written <= first_received;
            (exchange, if is_explained { Attempt::Returned } else { Attempt::Dropped })
        });
        let mut has_retries = false;
        for (mut exchange, attempt) in refused.chain(stranded.into_iter().map(|it| (it, Attempt::NotSent))) {
            if exchange.refusals < if is_serving { MAX_REFUSALS } else { 1 } {
                (exchange.refusals, has_retries) = (exchange.refusals + 1, true);
                context.retry(exchange, attempt);
            } else {
                let cause = "the server refused the request, and refused it again when it was retried";
                context.fail(exchange, Failure::Reset(cause.to_owned()), None);
            }
        }
        match outcome {
            Err(error) => self.abort(&Failure::Protocol(error.to_string()), context),
            Ok(()) if is_spent && self.open.is_empty() => {
                context.events.extend([Event::ClosedByServer, Event::Close]);
            }
            // They come back by `enqueue`, and go before those that wait.
            Ok(()) if has_retries => {}
            Ok(()) => self.open_waiting(&mut context.heads.labels, now),
        }
    }

    #[inline]
    fn read(
        &mut self,
        mut input: &[u8],
        refused: &mut Vec<Exchange<R>>,
        context: &mut Context<R>,
        handler: &mut impl Handler<R>,
        now: Nanos,
    ) -> Result<(), ConnectionError> {
        let Socket { protocol, keep_alive, .. } = &mut self.socket;
        while let Some((tag, event)) = protocol.read(&mut input, &mut context.heads.labels)? {
            let (tag, (exchange, _)) = (tag as usize, &mut self.open[tag as usize]);
            match event {
                http2::Event::Head(_) => {
                    exchange.first_byte = Some(now);
                    handler.head(&mut exchange.request, Headers::Fields(&mut protocol.headers()));
                }
                http2::Event::Data(bytes) => handler.data(&mut exchange.request, bytes),
                http2::Event::Trailers => {
                    handler.trailers(&mut exchange.request, Headers::Fields(&mut protocol.headers()));
                }
                http2::Event::End(response) => {
                    handler.end(exchange, &response.into(), now);
                    keep_alive.last_response = Some(now);
                    let request = self.open.remove(tag).0.request;
                    context.events.push_back(Event::Done { request, keeps_connection: true });
                }
                http2::Event::Refused => refused.push(self.open.remove(tag).0),
                http2::Event::Reset(code) => {
                    let failure = Failure::Reset(format!("the server reset the stream: {code}"));
                    context.fail(self.open.remove(tag).0, failure, None);
                }
                http2::Event::Malformed(error) => {
                    let failure =
                        if error == StreamError::Short { Failure::Truncated } else { Failure::Protocol };
                    context.fail(self.open.remove(tag).0, failure(error.to_string()), None);
                }
            }
        }
        Ok(())
    }

    /// As in HTTP/1, what met the close of a connection that had been working is sent again, if that is safe.
    pub fn on_disconnect(&mut self, context: &mut Context<R>, now: Nanos) {
        if let Some(error) = self.socket.protocol.goaway_error() {
            return self.abort(&Failure::Reset(error.to_string()), context);
        }
        if self.has_answered() {
            let is_safe = |it: &Exchange<R>| {
                it.first_byte.is_none() && it.request.encoded().is_idempotent && !it.was_lost
            };
            for (exchange, _) in self.take_open(is_safe) {
                let attempt = self.socket.keep_alive.attempt(exchange.written, now);
                context.retry(Exchange { was_lost: true, ..exchange }, attempt);
            }
            self.waiting.drain(..).for_each(|exchange| context.retry(exchange, Attempt::NotSent));
            context.events.push_back(Event::ClosedByServer);
        }
        self.abort(&Failure::Disconnected, context);
    }

    /// Gives up on the exchanges whose time is up. The connection is closed with the last of them.
    pub fn on_timeout(&mut self, context: &mut Context<R>, now: Nanos) {
        let is_late = |exchange: &Exchange<R>| exchange.deadline() <= now;
        for (exchange, id) in self.take_open(is_late) {
            self.socket.protocol.cancel(id);
            // Requests that overlap would otherwise keep a dead connection in use to the end of the run.
            if self.socket.last_received <= exchange.started {
                self.socket.protocol.retire();
            }
            context.fail(exchange, Failure::Timeout, None);
        }
        for exchange in mem::take(&mut self.waiting) {
            if is_late(&exchange) {
                context.fail(exchange, Failure::Timeout, None);
            } else if self.is_spent() {
                context.retry(exchange, Attempt::NotSent);
            } else {
                self.waiting.push_back(exchange);
            }
        }
        if self.exchanges().next().is_none() {
            context.events.push_back(Event::Close);
        } else {
            self.open_waiting(&mut context.heads.labels, now);
        }
    }

    pub fn abort(&mut self, failure: &Failure, context: &mut Context<R>) {
        for (tag, response) in self.socket.protocol.unfinished() {
            if let Some((exchange, _)) = self.open.try_remove(tag as usize) {
                context.fail(exchange, failure.clone(), response.map(|response| response.body_bytes));
            }
        }
        for exchange in self.open.drain().map(|(exchange, _)| exchange).chain(self.waiting.drain(..)) {
            context.fail(exchange, failure.clone(), None);
        }
        context.events.push_back(Event::Close);
    }

    pub fn reset(&mut self) {
        self.socket = Socket::default();
    }

    fn take_open(&mut self, is_wanted: impl Fn(&Exchange<R>) -> bool) -> Vec<(Exchange<R>, StreamId)> {
        let wanted = self.open.iter().filter(|(_, (exchange, _))| is_wanted(exchange));
        let tags: Vec<usize> = wanted.map(|(tag, _)| tag).collect();
        tags.into_iter().map(|tag| self.open.remove(tag)).collect()
    }
}
