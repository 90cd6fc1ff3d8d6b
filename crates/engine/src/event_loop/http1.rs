//! HTTP/1 on a connection: one exchange at a time, its responses, and what follows when the connection is lost.

use std::borrow::Cow;

use plimsoll_proto::http1::{HeadReader, ResponseError};

use super::EventLoop;
use super::books::{Books, Run};
use super::connection::{Connection, Stage};
use super::exchange::{Exchange, Purpose};
use super::failure::{Failure, Moment};
use crate::clock::Nanos;
use crate::driver::{BRIEF, Driver};

/// Where a connection stands after some bytes have been read.
pub(super) enum Progress {
    Waiting,
    /// No request is waiting any more, and the connection can be kept.
    Answered,
    /// A response has ended and no other can follow it.
    Closing,
    /// Bytes came that no request asked for.
    Stray,
    Malformed(ResponseError),
}

/// Some servers end a body with a line break that its length leaves out.
fn after_the_last_response(input: &[u8]) -> Progress {
    if input.iter().all(|byte| b"\r\n".contains(byte)) { Progress::Answered } else { Progress::Stray }
}

impl<'p> Connection<'p> {
    /// Reads and enters the responses in `input`, which arrived at `now`.
    #[inline]
    pub fn read(
        &mut self,
        mut input: &[u8],
        heads: &mut HeadReader,
        books: &mut Books,
        now: Nanos,
    ) -> Progress {
        let Some(exchange) = &mut self.exchange else { return after_the_last_response(input) };
        let mut run: Option<Run> = None;
        let mut left = exchange.awaiting;
        let (progress, next_has_begun) = loop {
            if left == 0 {
                break (after_the_last_response(input), false);
            }
            if input.is_empty() {
                break (Progress::Waiting, false);
            }
            let (is_head, keep_alive) = exchange.message().manner(left);
            let read = match &mut exchange.purpose {
                Purpose::Fixed(_) => self.reader.read(&mut input, is_head, heads, &mut ()),
                Purpose::Visit(visit) => self.reader.read(&mut input, is_head, heads, &mut **visit),
                Purpose::Raw(raw) => self.reader.read(&mut input, is_head, heads, &mut **raw),
            };
            let response = match read {
                Ok(Some(response)) => response,
                Ok(None) => break (Progress::Waiting, self.reader.has_begun()),
                Err(error) => break (Progress::Malformed(error), true),
            };
            left -= 1;
            (self.answered, self.answered_at) = (true, now);
            books.pass_on(exchange, response.head.status);
            match &mut run {
                // Only the first response can have begun in an earlier read, and so differ in its times.
                Some(run) if run.head == response.head && exchange.times.first_byte.is_none() => {
                    run.count += 1;
                    run.body_bytes += response.body_bytes;
                }
                _ => {
                    if let Some(ended) = run.replace(response.into()) {
                        books.enter_responses(exchange, &ended, now);
                    }
                }
            }
            if response.head.closes || !keep_alive {
                break (Progress::Closing, false);
            }
        };
        if let Some(run) = run {
            books.enter_responses(exchange, &run, now);
        }
        if next_has_begun {
            exchange.times.first_byte.get_or_insert(now);
        }
        progress
    }

    /// The server has closed in good order, which ends a body that has no length.
    pub fn read_close(&mut self, books: &mut Books, now: Nanos) {
        if let Some((response, exchange)) = self.reader.read_close().zip(self.exchange.as_mut()) {
            books.pass_on(exchange, response.head.status);
            books.enter_responses(exchange, &response.into(), now);
            (self.answered, self.answered_at) = (true, now);
        }
    }

    /// The next bytes of its exchange, at most `most`. Those of a fixed request are not copied.
    pub fn next_piece(&mut self, most: usize) -> Cow<'p, [u8]> {
        let piece = match &self.exchange {
            Some(Exchange { purpose: Purpose::Fixed(message), .. }) => {
                Cow::Borrowed(message.next_bytes(self.unsent, most))
            }
            Some(exchange) => Cow::Owned(exchange.message().next_bytes(self.unsent, most).to_vec()),
            None => Cow::default(),
        };
        self.unsent -= piece.len() as u64;
        piece
    }

    fn awaiting(&self) -> u32 {
        self.exchange.as_ref().map_or(0, |exchange| exchange.awaiting)
    }
}

impl<'p, D: Driver<'p>> EventLoop<'p, D> {
    #[inline]
    pub(super) fn begin_http1(&mut self, index: usize, exchange: Exchange<'p>, now: Nanos) {
        let connection = &mut self.connections[index];
        connection.exchange = Some(exchange);
        match connection.stage {
            Stage::Ready => self.write_requests(index, now),
            _ => self.connect(index, now),
        }
    }

    #[inline]
    pub(super) fn write_requests(&mut self, index: usize, now: Nanos) {
        let connection = &mut self.connections[index];
        let Some(exchange) = &mut connection.exchange else { return };
        let length = exchange.message().length_of(exchange.awaiting);
        exchange.times.written = now;
        let is_brief = length <= BRIEF as u64 && connection.sending == 0 && !connection.may_be_full;
        let Some(socket) = connection.socket.filter(|_| is_brief) else {
            connection.may_be_full |= length > BRIEF as u64;
            connection.unsent = length;
            return self.write_more(index);
        };
        let mut bytes = exchange.message().next_bytes(length, BRIEF);
        if let Some(session) = &mut connection.tls {
            self.records.clear();
            session.encrypt_into(bytes, &mut self.records);
            bytes = &self.records;
        }
        // The end of a handshake goes before the first request, and may hold a long chain of certificates.
        if bytes.len() > BRIEF {
            connection.sending = bytes.len() as u32;
            return self.driver.send(socket, Cow::Owned(bytes.to_vec()));
        }
        self.books.recorder.tally(connection.last_begun).bytes.sent += bytes.len() as u64;
        self.driver.send_brief(socket, bytes);
    }

    /// Nothing is being written any more.
    pub(super) fn on_written(&mut self, index: usize) {
        if self.connections[index].awaiting() == 0 {
            self.end_http1(index, 0);
        }
    }

    #[inline]
    pub(super) fn on_progress(&mut self, index: usize, progress: Progress, now: Nanos) {
        let connection = &self.connections[index];
        match progress {
            Progress::Waiting => {}
            Progress::Answered if !connection.is_writing() => self.end_http1(index, 0),
            // The rest of an upload is still sent, unless the server has refused it.
            Progress::Answered
                if connection.exchange.as_ref().is_none_or(|exchange| !exchange.any_failed) => {}
            Progress::Answered => {
                self.close(index);
                self.end_http1(index, 0);
            }
            Progress::Closing if connection.awaiting() == 0 && !connection.is_writing() => {
                self.note_closed_by_server(index);
                self.linger(index, now);
                self.end_http1(index, 0);
            }
            Progress::Closing => self.lose_http1(index, &Failure::Closed, true, now),
            Progress::Stray => {
                self.books.recorder.tally(connection.last_begun).connections.stray_bytes += 1;
                self.close(index);
                self.end_http1(index, 0);
            }
            Progress::Malformed(error) => self.fail(index, &Failure::Protocol(error.to_string()), now),
        }
    }

    /// A server may close a kept connection at any moment between responses, so a request that met such a close is
    /// sent again if that is safe. The new connection has carried no response, so this happens only once.
    pub(super) fn lose_http1(&mut self, index: usize, failure: &Failure, announced: bool, now: Nanos) {
        let connection = &self.connections[index];
        let exchange = connection.exchange.as_ref();
        if !connection.answered || exchange.is_some_and(|exchange| exchange.times.first_byte.is_some()) {
            return self.fail(index, failure, now);
        }
        let again = exchange.filter(|exchange| exchange.awaiting > 0 && exchange.message().idempotent);
        let again = again.map(|exchange| (exchange.times, exchange.awaiting));
        self.note_closed_by_server(index);
        let Some((times, count)) = again else { return self.fail(index, failure, now) };
        // A response whose body ends with the connection announces the close too.
        let connection = &self.connections[index];
        let is_explained =
            announced || connection.answered_at == now || connection.met_idle_close(times.written, now);
        self.books.recorder.retry(count, &times, !is_explained);
        self.close(index);
        self.connect(index, now);
    }

    /// Closes the connection, and fails whatever it awaits.
    pub(super) fn fail_http1(&mut self, index: usize, failure: &Failure, now: Nanos) {
        let address = self.address_of(index);
        let connection = &mut self.connections[index];
        let (stage, writing, body) =
            (connection.stage, connection.is_writing(), connection.reader.body_so_far());
        let mut pause = 0;
        if let Some(exchange) = connection.exchange.as_mut().filter(|exchange| exchange.awaiting > 0) {
            let moment =
                Moment { address, stage, writing, response_began: exchange.times.first_byte.is_some(), body };
            pause = failure.enter(&moment, exchange, &mut self.books, now);
        }
        self.close(index);
        self.end_http1(index, pause);
    }

    /// The connection has nothing more to do for its user.
    #[inline]
    fn end_http1(&mut self, index: usize, pause: Nanos) {
        let connection = &mut self.connections[index];
        if let Some(Exchange { user, .. }) = connection.exchange.take() {
            let connected = connection.stage == Stage::Ready;
            self.end_exchange(user, connected, pause);
        }
    }
}
