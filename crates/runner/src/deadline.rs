//! When a study must stop: at a signal, or when `--max-time` is up.

use std::time::{Duration, Instant};

use plimsoll_engine::Observer;
use plimsoll_study::StopReason;

use crate::context::Context;

#[derive(Clone, Copy)]
pub(crate) struct Deadline<'a> {
    context: &'a Context,
    at: Option<Instant>,
}

impl<'a> Deadline<'a> {
    pub fn after(context: &'a Context, time: Option<Duration>) -> Self {
        Self { context, at: time.map(|time| Instant::now() + time) }
    }

    pub fn left(self) -> Duration {
        self.at.map_or(Duration::MAX, |at| at.saturating_duration_since(Instant::now()))
    }

    /// Fails if the study must stop before it could spend this much time.
    pub fn allow(self, time: Duration) -> Result<(), StopReason> {
        if self.context.is_interrupted() {
            Err(StopReason::Interrupted)
        } else if self.left() <= time {
            Err(StopReason::OutOfTime)
        } else {
            Ok(())
        }
    }

    pub fn check(self) -> Result<(), StopReason> {
        self.allow(Duration::ZERO)
    }
}

impl Observer for Deadline<'_> {
    fn should_stop(&self) -> bool {
        self.left().is_zero()
    }
}
