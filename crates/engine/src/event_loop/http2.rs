//! HTTP/2 on a connection: exchanges as streams, and those that the server refuses or leaves behind.

use std::collections::VecDeque;
use std::sync::Arc;

use plimsoll_proto::http1::Labels;
use plimsoll_proto::http2::{self, ConnectionError, Event, StreamError, StreamId};
use slab::Slab;

use super::EventLoop;
use super::books::Books;
use super::connection::Stage;
use super::exchange::{Exchange, Purpose};
use super::failure::{Failure, Moment};
use crate::clock::{NEVER, Nanos};
use crate::driver::Driver;

/// A server that closes after every few requests can refuse the same one several times running.
const MOST_REFUSALS: u8 = 200;
const LARGEST_COPIED_BODY: usize = 16 * 1024;

pub(super) struct Streams<'p> {
    protocol: http2::Connection,
    /// By the tag that their events carry.
    open: Slab<(Exchange<'p>, StreamId)>,
    /// Those that have begun, and wait for the connection or for room on it.
    waiting: VecDeque<Exchange<'p>>,
    /// It is in the loop's list of connections with something to write.
    listed: bool,
    /// When the server first sent anything, which is its settings.
    first_heard: Nanos,
    /// When it last did.
    heard: Nanos,
    /// A copy of the fixed request's body, if it is small: threads would contend for the original's reference count.
    fixed_body: Option<Arc<Vec<u8>>>,
}

/// What came of the last attempt of an exchange that is to be sent again.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Attempt {
    Unsent,
    /// It met the ordinary end of a connection.
    Returned,
    Dropped,
}

/// What a read has brought to an end, set aside until the bytes are no longer borrowed.
#[derive(Default)]
pub(super) struct Endings<'p> {
    answered: Vec<u32>,
    refused: Vec<Exchange<'p>>,
    failed: Vec<(Exchange<'p>, Failure<'static>)>,
}

impl<'p> Streams<'p> {
    fn new() -> Self {
        Self {
            protocol: http2::Connection::new(),
            open: Slab::new(),
            waiting: VecDeque::new(),
            listed: false,
            first_heard: NEVER,
            heard: 0,
            fixed_body: None,
        }
    }

    pub fn is_spent(&self) -> bool {
        self.protocol.is_spent()
    }

    fn is_idle(&self) -> bool {
        self.open.is_empty() && self.waiting.is_empty()
    }

    pub fn exchanges(&self) -> impl Iterator<Item = &Exchange<'p>> {
        self.open.iter().map(|(_, (exchange, _))| exchange).chain(&self.waiting)
    }

    pub fn wants_to_write(&self) -> bool {
        self.protocol.wants_to_write()
    }

    pub fn next_piece(&mut self, most: usize) -> Vec<u8> {
        let mut piece = Vec::new();
        self.protocol.write(&mut piece, most);
        piece
    }

    #[inline]
    fn open(&mut self, mut exchange: Exchange<'p>, now: Nanos) {
        exchange.times.written = now;
        let (entry, message) = (self.open.vacant_entry(), exchange.message());
        let body = match (&message.body, &exchange.purpose) {
            (Some(body), Purpose::Fixed(_)) if body.len() <= LARGEST_COPIED_BODY => {
                Some(self.fixed_body.get_or_insert_with(|| Arc::new(body.to_vec())).clone())
            }
            (body, _) => body.clone(),
        };
        let id = self.protocol.open(entry.key() as u32, &message.http2, body);
        entry.insert((exchange, id));
    }

    pub fn read(
        &mut self,
        mut input: &[u8],
        labels: &mut Labels,
        books: &mut Books,
        endings: &mut Endings<'p>,
        now: Nanos,
    ) -> Result<(), ConnectionError> {
        (self.first_heard, self.heard) = (self.first_heard.min(now), now);
        while let Some((tag, event)) = self.protocol.read(&mut input, labels)? {
            let (exchange, _) = &mut self.open[tag as usize];
            let failure = match (event, &mut exchange.purpose) {
                (Event::Head(_), purpose) => {
                    exchange.times.first_byte = Some(now);
                    if let Purpose::Visit(visit) = purpose {
                        self.protocol.headers().for_each(|(name, value)| visit.kept.add_header(name, value));
                    }
                    continue;
                }
                (Event::Data(piece), purpose) => {
                    if let Purpose::Visit(visit) = purpose {
                        visit.kept.add_body(piece);
                    }
                    continue;
                }
                (Event::End(response), _) => {
                    books.enter_responses(exchange, &response.into(), now);
                    endings.answered.push(self.open.remove(tag as usize).0.user);
                    continue;
                }
                (Event::Refused, _) => {
                    endings.refused.push(self.open.remove(tag as usize).0);
                    continue;
                }
                (Event::Reset(code), _) => Failure::Reset(format!("the server reset the stream: {code}")),
                (Event::Malformed(error @ StreamError::Short), _) => Failure::Truncated(error.to_string()),
                (Event::Malformed(error), _) => Failure::Protocol(error.to_string()),
            };
            endings.failed.push((self.open.remove(tag as usize).0, failure));
        }
        Ok(())
    }
}

impl<'p, D: Driver<'p>> EventLoop<'p, D> {
    #[inline]
    pub(super) fn begin_http2(&mut self, index: usize, exchange: Exchange<'p>, now: Nanos) {
        let connection = &mut self.connections[index];
        let streams = connection.streams.get_or_insert_with(|| Box::new(Streams::new()));
        if connection.stage == Stage::Ready && streams.waiting.is_empty() && streams.protocol.can_open() {
            streams.open(exchange, now);
            return self.write_soon(index);
        }
        // One that has been refused before goes first, or it could be the one left over every time.
        if exchange.refusals > 0 {
            streams.waiting.push_front(exchange)
        } else {
            streams.waiting.push_back(exchange)
        }
        if connection.stage == Stage::Closed {
            self.connect(index, now);
        }
    }

    /// Opens as many of the waiting exchanges as there is room for.
    pub(super) fn open_waiting(&mut self, index: usize, now: Nanos) {
        let Some(streams) = &mut self.connections[index].streams else { return };
        while let Some(exchange) = streams.waiting.pop_front_if(|_| streams.protocol.can_open()) {
            streams.open(exchange, now);
        }
        if !streams.waiting.is_empty() && !streams.is_spent() {
            self.stream_limit = streams.protocol.most_streams().or(self.stream_limit);
        }
        self.write_soon(index);
    }

    /// Writing waits for the end of the turn, so that all the requests begun in it go in one send.
    #[inline]
    fn write_soon(&mut self, index: usize) {
        if let Some(streams) = self.connections[index].streams.as_mut().filter(|streams| !streams.listed) {
            streams.listed = true;
            self.to_write.push(index as u32);
        }
    }

    #[inline]
    pub(super) fn write_listed(&mut self) {
        while let Some(index) = self.to_write.pop() {
            let connection = &mut self.connections[index as usize];
            if let Some(streams) = &mut connection.streams {
                streams.listed = false;
                self.write_more(index as usize);
            }
        }
    }

    /// Acts on what a read has left in `endings`.
    pub(super) fn after_http2_read(
        &mut self,
        index: usize,
        outcome: Result<(), ConnectionError>,
        now: Nanos,
    ) {
        let mut endings = std::mem::take(&mut self.endings);
        let connection = &mut self.connections[index];
        if !endings.answered.is_empty() {
            (connection.answered, connection.answered_at) = (true, now);
        }
        let Some(streams) = &mut connection.streams else { return };
        let (spent, serving) = (streams.is_spent(), connection.answered || !streams.open.is_empty());
        let first_heard = streams.first_heard;
        let stranded = if spent { std::mem::take(&mut streams.waiting) } else { VecDeque::new() };
        endings.answered.drain(..).for_each(|user| self.end_exchange(user, true, 0));
        endings
            .failed
            .drain(..)
            .for_each(|(exchange, failure)| self.fail_stream(index, exchange, &failure, None, now));
        match outcome {
            Err(error) => self.fail_http2(index, &Failure::Protocol(error.to_string()), now),
            Ok(()) if spent && self.connections[index].exchanges().next().is_none() => {
                self.note_closed_by_server(index);
                self.fail_http2(index, &Failure::Closed, now);
            }
            Ok(()) => {}
        }
        // GOAWAY is due notice, and a new connection may be sent more streams than its settings turn out to allow.
        let refused = endings.refused.drain(..).rev().map(|exchange| {
            let is_explained = spent || exchange.times.written <= first_heard;
            (exchange, if is_explained { Attempt::Returned } else { Attempt::Dropped })
        });
        for (mut exchange, attempt) in
            refused.chain(stranded.into_iter().map(|exchange| (exchange, Attempt::Unsent)))
        {
            if exchange.refusals < if serving { MOST_REFUSALS } else { 1 } {
                exchange.refusals += 1;
                self.repeat(exchange, attempt, now);
            } else {
                let failure = Failure::Reset(
                    "the server refused the request, and again when it was sent anew".to_owned(),
                );
                self.fail_stream(index, exchange, &failure, None, now);
            }
        }
        if self.connections[index].stage == Stage::Ready {
            self.open_waiting(index, now);
        }
        self.endings = endings;
    }

    fn repeat(&mut self, exchange: Exchange<'p>, attempt: Attempt, now: Nanos) {
        if attempt != Attempt::Unsent {
            self.books.recorder.retry(1, &exchange.times, attempt == Attempt::Dropped);
        }
        self.place(exchange, now);
    }

    /// As in HTTP/1, what met the close of a connection that had been working is sent again, if that is safe.
    pub(super) fn lose_http2(&mut self, index: usize, failure: &Failure, now: Nanos) {
        let connection = &mut self.connections[index];
        let Some(streams) = &mut connection.streams else { return };
        let dismissal = streams.protocol.dismissal().map(|error| Failure::Reset(error.to_string()));
        let mut again = Vec::new();
        if connection.answered && dismissal.is_none() {
            let is_safe =
                |exchange: &Exchange| exchange.times.first_byte.is_none() && exchange.message().idempotent;
            let safe =
                streams.open.iter().filter(|(_, (exchange, _))| is_safe(exchange) && !exchange.was_lost);
            let tags: Vec<usize> = safe.map(|(tag, _)| tag).collect();
            let lost: Vec<_> = tags.into_iter().map(|tag| streams.open.remove(tag).0).collect();
            let unsent = std::mem::take(&mut streams.waiting);
            for exchange in lost {
                let was_idle = connection.met_idle_close(exchange.times.written, now);
                let attempt = if was_idle { Attempt::Returned } else { Attempt::Dropped };
                again.push((Exchange { was_lost: true, ..exchange }, attempt));
            }
            again.extend(unsent.into_iter().map(|exchange| (exchange, Attempt::Unsent)));
            self.note_closed_by_server(index);
        }
        self.fail_http2(index, dismissal.as_ref().unwrap_or(failure), now);
        again.into_iter().for_each(|(exchange, attempt)| self.repeat(exchange, attempt, now));
    }

    /// Closes the connection, and fails all of its exchanges.
    pub(super) fn fail_http2(&mut self, index: usize, failure: &Failure, now: Nanos) {
        if let Some(streams) = self.connections[index].streams.take() {
            let Streams { protocol, mut open, waiting, .. } = *streams;
            for (tag, response) in protocol.unfinished() {
                if let Some((exchange, _)) = open.try_remove(tag as usize) {
                    self.fail_stream(
                        index,
                        exchange,
                        failure,
                        response.map(|response| response.body_bytes),
                        now,
                    );
                }
            }
            for exchange in open.drain().map(|(exchange, _)| exchange).chain(waiting) {
                self.fail_stream(index, exchange, failure, None, now);
            }
        }
        self.close(index);
    }

    /// Gives up on the exchanges whose time is up. The connection goes with the last of them.
    pub(super) fn expire_streams(&mut self, index: usize, now: Nanos) {
        let Some(streams) = &mut self.connections[index].streams else { return };
        let late = streams.open.iter().filter(|(_, (exchange, _))| exchange.deadline() <= now);
        let mut expired = Vec::new();
        for tag in late.map(|(tag, _)| tag).collect::<Vec<_>>() {
            let (exchange, id) = streams.open.remove(tag);
            streams.protocol.cancel(id);
            // Requests that overlap would otherwise keep a dead connection in use to the end of the run.
            if streams.heard <= exchange.times.begun {
                streams.protocol.retire();
            }
            expired.push(exchange);
        }
        let (late, waiting) =
            streams.waiting.drain(..).partition::<VecDeque<_>, _>(|exchange| exchange.deadline() <= now);
        let (waiting, stranded) =
            if streams.is_spent() { (VecDeque::new(), waiting) } else { (waiting, VecDeque::new()) };
        streams.waiting = waiting;
        let idle = streams.is_idle();
        for exchange in expired.into_iter().chain(late) {
            let failure = Failure::Timeout(exchange.message().timeout);
            self.fail_stream(index, exchange, &failure, None, now);
        }
        if idle {
            self.fail_http2(index, &Failure::Closed, now);
        } else if self.connections[index].stage == Stage::Ready {
            self.open_waiting(index, now);
        }
        stranded.into_iter().for_each(|exchange| self.repeat(exchange, Attempt::Unsent, now));
    }

    fn fail_stream(
        &mut self,
        index: usize,
        mut exchange: Exchange,
        failure: &Failure,
        body: Option<u64>,
        now: Nanos,
    ) {
        let (address, stage) = (self.address_of(index), self.connections[index].stage);
        let moment = Moment {
            address,
            stage,
            writing: false,
            response_began: exchange.times.first_byte.is_some(),
            body,
        };
        let pause = failure.enter(&moment, &mut exchange, &mut self.books, now);
        self.end_exchange(exchange.user, false, pause);
    }
}
