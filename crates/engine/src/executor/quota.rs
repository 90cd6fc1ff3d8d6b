//! How many iterations a thread has left of a load that has a count.

use crate::clock::Nanos;

/// Iterations of the warm-up are not counted.
pub(super) struct Quota {
    warmup_ends: Nanos,
    /// `None` if the load has no count.
    left: Option<u64>,
    /// When the load may end by its count, at the earliest.
    pub earliest_end: Nanos,
    per_user: Option<u64>,
    /// By rank. It is empty until any user has a limit, or has exited.
    left_per_user: Vec<u64>,
}

impl Quota {
    pub fn new(total: Option<u64>, per_user: Option<u64>, warmup_ends: Nanos, earliest_end: Nanos) -> Self {
        Self { warmup_ends, left: total, earliest_end, per_user, left_per_user: Vec::new() }
    }

    /// The most requests that may yet be started.
    #[inline]
    pub fn left(&self, now: Nanos) -> u64 {
        self.left.filter(|_| now >= self.warmup_ends).unwrap_or(u64::MAX)
    }

    #[inline]
    pub fn is_used_up(&self, now: Nanos) -> bool {
        self.left == Some(0) && now >= self.earliest_end
    }

    #[inline]
    pub fn allows(&self, rank: u32) -> bool {
        self.left_per_user.get(rank as usize) != Some(&0)
    }

    /// How many of the users below this rank have no iteration left.
    pub fn users_finished(&self, below: u32) -> u64 {
        self.left_per_user.iter().take(below as usize).filter(|left| **left == 0).count() as u64
    }

    #[inline]
    pub fn take(&mut self, rank: u32, count: u32, now: Nanos) {
        if let Some(left) = self.left.as_mut().filter(|_| now >= self.warmup_ends) {
            *left -= u64::from(count);
            if self.per_user.is_some() {
                *self.of_user(rank) -= 1;
            }
        }
    }

    /// Takes away a user's iterations, and returns whether it had any left.
    pub fn remove_user(&mut self, rank: u32) -> bool {
        let unused = std::mem::take(self.of_user(rank));
        if self.per_user.is_some() {
            self.left = self.left.map(|left| left.saturating_sub(unused));
        }
        unused > 0
    }

    fn of_user(&mut self, rank: u32) -> &mut u64 {
        let length = self.left_per_user.len().max(rank as usize + 1);
        self.left_per_user.resize(length, self.per_user.unwrap_or(u64::MAX));
        &mut self.left_per_user[rank as usize]
    }
}
