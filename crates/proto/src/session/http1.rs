//! HTTP/1 on a connection: one exchange at a time.

use std::borrow::Cow;

use super::events::{
    Attempt, Context, Event, Failed, Failure, Handler, Headers, Responses, Retry, SHORT_SEND, Transmit,
};
use super::exchange::{Exchange, Outgoing};
use super::keep_alive::KeepAlive;
use crate::Nanos;
use crate::http1::{HeadReader, ResponseError, ResponseReader, Sink};

#[derive(Debug)]
pub struct Http1<R> {
    /// It outlasts its responses if they come before the upload has ended.
    exchange: Option<Exchange<R>>,
    /// One of its responses has an error status.
    was_refused: bool,
    socket: Socket,
}

/// What starts again with each socket.
#[derive(Debug, Default)]
struct Socket {
    is_connected: bool,
    reader: ResponseReader,
    keep_alive: KeepAlive,
    /// Bytes of the exchange that have not been given out.
    unsent: u64,
    /// A piece has been given out, and not yet reported as sent.
    is_sending: bool,
    /// It has carried a long request, of which the server may not have read all, even after its response.
    may_be_full: bool,
}

/// Where the connection stands after some bytes have been read.
enum Progress {
    Waiting,
    /// No response is pending, and the connection can be kept.
    Answered,
    /// A response has ended and no other can follow it.
    Closing,
    Stray,
    Malformed(ResponseError),
}

/// Some servers end a body with a line break that its length leaves out.
#[inline]
fn after_the_last_response(input: &[u8]) -> Progress {
    if input.iter().all(|byte| b"\r\n".contains(byte)) { Progress::Answered } else { Progress::Stray }
}

struct Forward<'a, R, H>(&'a mut R, &'a mut H);

impl<R, H: Handler<R>> Sink for Forward<'_, R, H> {
    #[inline]
    fn head(&mut self, head: &[u8]) {
        self.1.head(self.0, Headers::Text(head));
    }

    #[inline]
    fn body(&mut self, piece: &[u8]) {
        self.1.data(self.0, piece);
    }
}

impl<'p, R: Outgoing<'p>> Http1<R> {
    pub fn new() -> Self {
        Self { exchange: None, was_refused: false, socket: Socket::default() }
    }

    #[inline]
    pub fn exchange(&self) -> Option<&Exchange<R>> {
        self.exchange.as_ref()
    }

    pub fn has_answered(&self) -> bool {
        self.socket.keep_alive.last_response.is_some()
    }

    #[inline]
    pub fn enqueue(&mut self, exchange: Exchange<R>, now: Nanos) {
        (self.exchange, self.was_refused) = (Some(exchange), false);
        if self.socket.is_connected {
            self.start_writing(now);
        }
    }

    pub fn on_connected(&mut self, round_trip: Nanos, now: Nanos) {
        (self.socket.is_connected, self.socket.keep_alive.round_trip) = (true, round_trip);
        self.start_writing(now);
    }

    #[inline]
    fn start_writing(&mut self, now: Nanos) {
        let Some(exchange) = &mut self.exchange else { return };
        exchange.written = now;
        self.socket.unsent = exchange.request.encoded().length_of(exchange.pending);
        self.socket.may_be_full |= self.socket.unsent > SHORT_SEND as u64;
    }

    #[inline(always)]
    pub fn poll_transmit(&mut self, max: usize) -> Option<Transmit<'_, 'p>> {
        let (unsent, socket) = (self.socket.unsent, &mut self.socket);
        let request = &self.exchange.as_ref().filter(|_| unsent > 0)?.request;
        if !socket.may_be_full {
            socket.unsent = 0;
            return Some(Transmit::Short(request.encoded().next_bytes(unsent, SHORT_SEND)));
        }
        let piece = match request.borrowed_from_plan() {
            Some(request) => Cow::Borrowed(request.next_bytes(unsent, max)),
            None => Cow::Owned(request.encoded().next_bytes(unsent, max).to_vec()),
        };
        (socket.unsent, socket.is_sending) = (unsent - piece.len() as u64, true);
        Some(Transmit::Piece(piece))
    }

    pub fn on_sent(&mut self, context: &mut Context<R>) {
        self.socket.is_sending = false;
        if !self.is_writing() && self.pending() == 0 {
            self.finish(true, context);
        }
    }

    #[inline]
    pub fn receive(
        &mut self,
        input: &[u8],
        context: &mut Context<R>,
        handler: &mut impl Handler<R>,
        now: Nanos,
    ) {
        match self.read(input, &mut context.heads, handler, now) {
            Progress::Waiting => {}
            Progress::Answered if !self.is_writing() => self.finish(true, context),
            // The rest of an upload is still sent, unless the server has refused it.
            Progress::Answered if !self.was_refused => {}
            Progress::Answered => self.close(Event::Close, context),
            Progress::Closing if self.pending() == 0 && !self.is_writing() => {
                self.note_closed_by_server(context);
                self.close(Event::AwaitClose, context);
            }
            Progress::Closing => self.lose_connection(true, context, now),
            Progress::Stray => {
                context.events.push_back(Event::StrayBytes);
                self.close(Event::Close, context);
            }
            Progress::Malformed(error) => self.abort(Failure::Protocol(error.to_string()), context),
        }
    }

    #[inline]
    fn read<H: Handler<R>>(
        &mut self,
        mut input: &[u8],
        heads: &mut HeadReader,
        handler: &mut H,
        now: Nanos,
    ) -> Progress {
        let Some(exchange) = &mut self.exchange else { return after_the_last_response(input) };
        let Socket { reader, keep_alive, .. } = &mut self.socket;
        let (mut left, mut alike) = (exchange.pending, None::<Responses>);
        let (progress, next_has_begun) = loop {
            if left == 0 {
                break (after_the_last_response(input), false);
            }
            if input.is_empty() {
                break (Progress::Waiting, false);
            }
            let request = exchange.request.encoded().member(left);
            let sink = &mut Forward(&mut exchange.request, &mut *handler);
            let response = match reader.read(&mut input, request.is_head, heads, sink) {
                Ok(Some(response)) => response,
                Ok(None) => break (Progress::Waiting, reader.has_begun()),
                Err(error) => break (Progress::Malformed(error), true),
            };
            left -= 1;
            keep_alive.last_response = Some(now);
            self.was_refused |= response.head.status >= 400;
            match &mut alike {
                // Only the first response can have begun in an earlier read, and so differ in its times.
                Some(alike) if alike.head == response.head && exchange.first_byte.is_none() => {
                    alike.count += 1;
                    alike.body_bytes += response.body_bytes;
                }
                _ if exchange.request.needs_each_response() => {
                    report(exchange, &response.into(), handler, now)
                }
                _ => {
                    if let Some(ended) = alike.replace(response.into()) {
                        report(exchange, &ended, handler, now);
                    }
                }
            }
            if response.head.closes || !request.keep_alive {
                break (Progress::Closing, false);
            }
        };
        if let Some(ended) = alike {
            report(exchange, &ended, handler, now);
        }
        if next_has_begun {
            exchange.first_byte.get_or_insert(now);
        }
        progress
    }

    pub fn on_disconnect(
        &mut self,
        is_orderly: bool,
        context: &mut Context<R>,
        handler: &mut impl Handler<R>,
        now: Nanos,
    ) {
        // An orderly close ends a body that has no length.
        if let (true, Some(exchange)) = (is_orderly, &mut self.exchange)
            && let Some(response) = self.socket.reader.read_close()
        {
            report(exchange, &response.into(), handler, now);
            self.socket.keep_alive.last_response = Some(now);
        }
        self.lose_connection(false, context, now);
    }

    /// A server may close a kept connection at any moment between responses, so a request that met such a close is
    /// sent again if that is safe. The new connection has carried no response, so this happens only once.
    fn lose_connection(&mut self, was_announced: bool, context: &mut Context<R>, now: Nanos) {
        if !self.has_answered() || self.exchange().is_some_and(|exchange| exchange.first_byte.is_some()) {
            return self.abort(Failure::Disconnected, context);
        }
        self.note_closed_by_server(context);
        let is_safe = |it: &mut Exchange<R>| it.pending > 0 && it.request.encoded().is_idempotent;
        let Some(exchange) = self.exchange.take_if(is_safe) else {
            return self.abort(Failure::Disconnected, context);
        };
        // A response whose body ends with the connection announces the close too.
        let attempt = if was_announced || self.socket.keep_alive.last_response == Some(now) {
            Attempt::Returned
        } else {
            self.socket.keep_alive.attempt(exchange.written, now)
        };
        let retry = Retry { exchange, attempt, needs_new_connection: true };
        context.events.extend([Event::Close, Event::Retry(Box::new(retry))]);
    }

    pub fn abort(&mut self, failure: Failure, context: &mut Context<R>) {
        let (was_writing, body_bytes) = (self.is_writing(), self.socket.reader.body_so_far());
        if let Some(exchange) = self.exchange.take_if(|exchange| exchange.pending > 0) {
            let failed = Failed { exchange, failure, was_writing, body_bytes };
            context.events.push_back(Event::Failed(Box::new(failed)));
        }
        self.close(Event::Close, context);
    }

    pub fn reset(&mut self) {
        self.socket = Socket::default();
    }

    #[inline]
    fn note_closed_by_server(&self, context: &mut Context<R>) {
        if self.exchange().is_none_or(|exchange| exchange.request.encoded().keeps_alive()) {
            context.events.push_back(Event::ClosedByServer);
        }
    }

    #[inline]
    fn close(&mut self, how: Event<R>, context: &mut Context<R>) {
        context.events.push_back(how);
        self.finish(false, context);
    }

    #[inline]
    fn finish(&mut self, keeps_connection: bool, context: &mut Context<R>) {
        if let Some(Exchange { request, .. }) = self.exchange.take() {
            context.events.push_back(Event::Done { request, keeps_connection });
        }
    }

    #[inline]
    fn pending(&self) -> u32 {
        self.exchange().map_or(0, |exchange| exchange.pending)
    }

    #[inline]
    fn is_writing(&self) -> bool {
        self.socket.unsent > 0 || self.socket.is_sending
    }
}

#[inline]
fn report<R>(exchange: &mut Exchange<R>, responses: &Responses, handler: &mut impl Handler<R>, now: Nanos) {
    handler.end(exchange, responses, now);
    exchange.pending -= responses.count;
    exchange.first_byte = None;
}
