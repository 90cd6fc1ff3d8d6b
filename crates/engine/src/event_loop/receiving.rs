//! What happens to a connection: bytes, its loss, and time running out.

use plimsoll_model::plan::HttpVersion;

use super::EventLoop;
use super::connection::Stage;
use super::exchange::Exchange;
use super::failure::Failure;
use super::timers::Timer;
use crate::clock::{NEVER, Nanos};
use crate::driver::{Driver, Event, EventKind};

impl<'p, D: Driver<'p>> EventLoop<'p, D> {
    #[inline]
    pub(super) fn on_event(&mut self, Event { owner, socket, kind }: Event) {
        let index = owner as usize;
        let connection = &self.connections[index];
        if let EventKind::Received = kind {
            self.books.recorder.tally(connection.last_begun).bytes.received +=
                self.driver.received().len() as u64;
        }
        if connection.socket != Some(socket) {
            if let EventKind::Closed | EventKind::Failed(_) = kind {
                self.on_lingering_closed(index);
            }
            return;
        }
        let now = self.driver.now();
        match kind {
            EventKind::Received if connection.tls.is_some() => self.on_records(index, now),
            EventKind::Received => self.on_bytes(index, false, now),
            EventKind::Sent => self.on_sent(index),
            EventKind::Connected => self.on_connected(index, now),
            EventKind::Closed => self.on_closed(index, now),
            EventKind::Failed(error) if connection.stage == Stage::Connecting => {
                self.on_connect_failed(index, error, now)
            }
            EventKind::Failed(error) => self.lose(index, &Failure::Broken(error), now),
        }
    }

    #[inline]
    fn on_bytes(&mut self, index: usize, decrypted: bool, now: Nanos) {
        let input = if decrypted { &self.plain } else { self.driver.received() };
        let connection = &mut self.connections[index];
        if let Some(streams) = &mut connection.streams {
            let outcome =
                streams.read(input, &mut self.heads.labels, &mut self.books, &mut self.endings, now);
            self.after_http2_read(index, outcome, now);
        } else {
            let progress = connection.read(input, &mut self.heads, &mut self.books, now);
            self.on_progress(index, progress, now);
        }
    }

    fn on_records(&mut self, index: usize, mut now: Nanos) {
        let connection = &mut self.connections[index];
        let (socket, Some(session)) = (connection.socket, &mut connection.tls) else { return };
        self.plain.clear();
        let outcome = session.decrypt(self.driver.received(), &mut self.plain);
        match connection.stage {
            Stage::Handshaking if outcome.is_ok() => {
                self.continue_handshake(index);
                now = self.driver.now();
            }
            Stage::Ready if session.wants_to_send() && outcome.is_ok() => self.write_more(index),
            _ => {}
        }
        // Each of these may end this socket, and a retry may open another.
        let is_same =
            |this: &Self| this.connections[index].socket == socket && this.connections[index].tls.is_some();
        if !self.plain.is_empty() && is_same(self) {
            self.on_bytes(index, true, now);
        }
        match outcome {
            Ok(true) if is_same(self) => self.on_closed(index, self.driver.now()),
            Err(error) if is_same(self) => self.fail(index, &Failure::Tls(error.to_string()), now),
            _ => {}
        }
    }

    fn on_closed(&mut self, index: usize, now: Nanos) {
        self.connections[index].read_close(&mut self.books, now);
        self.lose(index, &Failure::Closed, now);
    }

    #[inline]
    pub(super) fn is_http2(&self) -> bool {
        self.program.wording.version == HttpVersion::Http2
    }

    /// The connection has gone. What can safely be sent again is, and the rest fails.
    fn lose(&mut self, index: usize, failure: &Failure, now: Nanos) {
        if self.is_http2() {
            self.lose_http2(index, failure, now)
        } else {
            self.lose_http1(index, failure, false, now)
        }
    }

    /// Closes the connection, and fails whatever it awaits.
    pub(super) fn fail(&mut self, index: usize, failure: &Failure, now: Nanos) {
        if self.is_http2() {
            self.fail_http2(index, failure, now)
        } else {
            self.fail_http1(index, failure, now)
        }
    }

    pub(super) fn note_closed_by_server(&mut self, index: usize) {
        let connection = &self.connections[index];
        let asked_to_keep = connection.exchange.as_ref().is_none_or(|exchange| exchange.message().keep_alive);
        self.books.recorder.tally(connection.last_begun).connections.closed_by_server +=
            u64::from(asked_to_keep);
    }

    #[inline]
    pub(super) fn watch_deadline(&mut self, index: usize, deadline: Nanos) {
        let connection = &mut self.connections[index];
        if deadline < connection.timer_at {
            connection.timer_at = deadline;
            self.timers.set(deadline, Timer::Timeout(index as u32));
        }
    }

    pub(super) fn check_timeout(&mut self, index: usize, now: Nanos) {
        let connection = &mut self.connections[index];
        if connection.timer_at > now {
            return;
        }
        connection.timer_at = NEVER;
        if connection.exchanges().any(|exchange| exchange.deadline() <= now) {
            connection.record_if_unanswered(&mut self.books.recorder, now);
            if connection.stage == Stage::Connecting {
                self.routers[connection.origin as usize].note_failed(connection.address.into());
            }
            match connection.exchange.as_ref().map(|exchange| exchange.message().timeout) {
                Some(timeout) => self.fail_http1(index, &Failure::Timeout(timeout), now),
                None => self.expire_streams(index, now),
            }
        }
        if let Some(deadline) = self.connections[index].exchanges().map(Exchange::deadline).min() {
            self.watch_deadline(index, deadline);
        }
    }
}
