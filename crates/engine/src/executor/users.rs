//! One thread's virtual users: entries in a table, and not tasks.

use std::collections::VecDeque;
use std::ops::{Index, IndexMut};

use crate::clock::Nanos;
use crate::timers::Timers;

#[derive(Debug, Clone, Copy)]
pub(super) struct User {
    /// The index of its load. A user who is logging in before the load has none.
    pub load: Option<u32>,
    /// Its place among the thread's users of that load.
    pub rank: u32,
    /// The user whose connections it uses. That is itself, unless several are streams of one HTTP/2 connection.
    pub owner: u32,
    pub state: State,
    /// How long it is to wait after this iteration, because of a failure in it.
    pub backoff: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    /// It is above a closed model's current level, or has nothing left to do.
    Parked,
    /// Between two iterations.
    Idle,
    /// Between two, after the workload's delay.
    Delayed,
    /// In an iteration that ends with its one request.
    Requesting,
    /// In an iteration of steps, until one of its requests ends.
    Waiting,
    /// In an iteration of steps, and asleep or ready to go on.
    Running,
}

#[derive(Default)]
pub(super) struct Users {
    table: Vec<User>,
    pub ready: VecDeque<u32>,
    pub sleeping: Timers,
}

impl Users {
    pub fn count(&self) -> u32 {
        self.table.len() as u32
    }

    pub fn add(&mut self, load: Option<u32>, rank: u32, owner: u32) {
        self.table.push(User { load, rank, owner, state: State::Parked, backoff: 0 });
    }

    /// Makes the user ready in this state, after the `pause`.
    #[inline]
    pub fn wake(&mut self, user: u32, state: State, pause: Nanos, now: Nanos) {
        self[user].state = state;
        match pause {
            0 => self.ready.push_back(user),
            _ => self.sleeping.set(now.saturating_add(pause), user),
        }
    }
}

impl Index<u32> for Users {
    type Output = User;

    #[inline]
    fn index(&self, user: u32) -> &User {
        &self.table[user as usize]
    }
}

impl IndexMut<u32> for Users {
    #[inline]
    fn index_mut(&mut self, user: u32) -> &mut User {
        &mut self.table[user as usize]
    }
}
