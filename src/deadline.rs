//! When a study must stop: at a signal, or when `--max-time` is up.

use std::time::{Duration, Instant};

use plimsoll_engine::Observer;
use plimsoll_study::Halt;

#[derive(Debug, Clone, Copy)]
pub struct Deadline(Option<Instant>);

impl Deadline {
    pub fn after(time: Option<Duration>) -> Self {
        Self(time.map(|time| Instant::now() + time))
    }

    pub fn left(self) -> Duration {
        self.0.map_or(Duration::MAX, |at| at.saturating_duration_since(Instant::now()))
    }

    /// Fails if the study must stop before it could spend this much time.
    pub fn allow(self, time: Duration) -> Result<(), Halt> {
        if crate::interrupt::has_come() {
            Err(Halt::Interrupted)
        } else if self.left() <= time {
            Err(Halt::OutOfTime)
        } else {
            Ok(())
        }
    }

    pub fn check(self) -> Result<(), Halt> {
        self.allow(Duration::ZERO)
    }
}

impl Observer for Deadline {
    fn has_had_enough(&self) -> bool {
        self.left().is_zero()
    }
}
