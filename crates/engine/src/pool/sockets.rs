//! Keeps a thread's sockets within its budget, and lets the server close first.
//!
//! Whoever closes first keeps the port pair for a minute. If that were always us, a connection for each request would
//! use up the local ports at about 470 per second. So a socket that the server is about to close lingers until it has,
//! while its user goes on.

use std::collections::VecDeque;

use super::error::ConnectionError;
use crate::clock::{MILLISECOND, NEVER, Nanos, SECOND};
use crate::driver::{Driver, Route, SocketId};
use crate::host::is_near_limit;

const LONGEST_LINGER: Nanos = 2 * MILLISECOND;
const MAX_CREDIT: u32 = 16;

/// How many sockets a thread may hold, and the limit on open files that this comes from.
#[derive(Debug, Clone, Copy)]
pub(crate) struct SocketBudget {
    pub sockets: u64,
    pub descriptor_limit: Option<u64>,
}

pub(super) struct Sockets {
    budget: SocketBudget,
    open: u64,
    /// How many have ever been opened.
    pub opened: u64,
    /// By the index of their connection.
    lingering: Vec<Option<SocketId>>,
    /// Until when each may linger, with its connection; the earliest first.
    deadlines: VecDeque<(Nanos, usize, SocketId)>,
    /// Earned when the server closes in time, and spent when it does not.
    credit: u32,
    /// A server that waits for us to close may be holding one of its workers meanwhile, so it is not kept waiting.
    no_lingering_until: Nanos,
}

impl Sockets {
    pub fn new(budget: SocketBudget) -> Self {
        let (lingering, deadlines) = Default::default();
        Self { budget, open: 0, opened: 0, lingering, deadlines, credit: 0, no_lingering_until: 0 }
    }

    pub fn are_scarce(&self) -> bool {
        is_near_limit(self.open, self.budget.sockets)
    }

    pub fn connect<'p>(
        &mut self,
        driver: &mut impl Driver<'p>,
        connection: usize,
        route: Route,
    ) -> Result<SocketId, ConnectionError<'p>> {
        if self.open >= self.budget.sockets {
            return Err(ConnectionError::NoDescriptor(self.budget.descriptor_limit));
        }
        self.opened += 1;
        let socket = driver.connect(connection as u32, route).map_err(ConnectionError::Connect)?;
        self.open += 1;
        Ok(socket)
    }

    pub fn close<'p>(&mut self, driver: &mut impl Driver<'p>, socket: SocketId) {
        driver.close(socket);
        self.open -= 1;
    }

    /// Closes a socket that the server is expected to close, after it has if that is soon.
    pub fn linger<'p>(
        &mut self,
        driver: &mut impl Driver<'p>,
        connection: usize,
        socket: SocketId,
        now: Nanos,
    ) {
        if now < self.no_lingering_until || self.open * 2 > self.budget.sockets {
            return self.close(driver, socket);
        }
        self.lingering.resize(self.lingering.len().max(connection + 1), None);
        if let Some(earlier) = self.lingering[connection].replace(socket) {
            self.close(driver, earlier);
        }
        self.deadlines.push_back((now + LONGEST_LINGER, connection, socket));
    }

    pub fn on_lingering_closed<'p>(&mut self, driver: &mut impl Driver<'p>, connection: usize) {
        self.credit = (self.credit + 1).min(MAX_CREDIT);
        if let Some(socket) = self.lingering.get_mut(connection).and_then(Option::take) {
            self.close(driver, socket);
        }
    }

    #[inline]
    pub fn next_timeout(&self) -> Nanos {
        self.deadlines.front().map_or(NEVER, |(until, ..)| *until)
    }

    /// Closes those that have lingered long enough.
    #[inline]
    pub fn on_timeout<'p>(&mut self, driver: &mut impl Driver<'p>, now: Nanos) {
        while let Some(&(until, connection, socket)) = self.deadlines.front() {
            if self.lingering[connection] == Some(socket) {
                if until > now {
                    return;
                }
                self.lingering[connection] = None;
                self.close(driver, socket);
                match self.credit.checked_sub(1) {
                    Some(credit) => self.credit = credit,
                    None => self.no_lingering_until = now + SECOND,
                }
            }
            self.deadlines.pop_front();
        }
    }
}
