//! Lets the server close first.
//!
//! Whoever closes first keeps the port pair for a minute. Were that always us, a connection for each request would
//! use up the local ports at about 470 a second. So a connection that the server is about to close is set aside
//! until it has, while its user goes on.

use std::collections::VecDeque;

use super::EventLoop;
use crate::clock::{MILLISECOND, NEVER, Nanos, SECOND};
use crate::driver::{Driver, SocketId};

const LONGEST_LINGER: Nanos = 2 * MILLISECOND;
const MOST_CREDIT: u32 = 16;

#[derive(Debug, Default)]
pub(super) struct Lingerers {
    /// Until when, the connection and its socket; the earliest first.
    queue: VecDeque<(Nanos, usize, SocketId)>,
    /// Earned when the server closes in time, and spent when it does not.
    credit: u32,
    /// A server that waits for us to close may be holding a worker meanwhile, so it is not kept waiting.
    suspended_until: Nanos,
}

impl Lingerers {
    #[inline]
    pub fn next(&self) -> Nanos {
        self.queue.front().map_or(NEVER, |(until, ..)| *until)
    }
}

impl<'p, D: Driver<'p>> EventLoop<'p, D> {
    /// Ends a connection that the server is expected to close.
    pub(super) fn linger(&mut self, index: usize, now: Nanos) {
        if now < self.lingerers.suspended_until || self.sockets * 2 > self.socket_budget.sockets {
            return self.close(index);
        }
        let Some(socket) = self.detach(index) else { return };
        self.close_lingering(index);
        self.connections[index].lingering = Some(socket);
        self.lingerers.queue.push_back((now + LONGEST_LINGER, index, socket));
    }

    pub(super) fn on_lingering_closed(&mut self, index: usize) {
        self.lingerers.credit = (self.lingerers.credit + 1).min(MOST_CREDIT);
        self.close_lingering(index);
    }

    pub(super) fn stop_lingering(&mut self, now: Nanos) {
        while let Some(&(until, index, socket)) = self.lingerers.queue.front() {
            if self.connections[index].lingering == Some(socket) {
                if until > now {
                    return;
                }
                self.close_lingering(index);
                match self.lingerers.credit.checked_sub(1) {
                    Some(credit) => self.lingerers.credit = credit,
                    None => self.lingerers.suspended_until = now + SECOND,
                }
            }
            self.lingerers.queue.pop_front();
        }
    }

    fn close_lingering(&mut self, index: usize) {
        if let Some(socket) = self.connections[index].lingering.take() {
            self.release_socket(socket);
        }
    }
}
