//! Estimates the offset of a worker's clocks from ours, with pings.

use std::collections::VecDeque;
use std::time::Duration;

use crate::wire::Clocks;

/// Ten seconds of pings. Older ones would add the error of clock drift.
const MAX_SAMPLES: usize = 50;

#[derive(Default)]
pub(super) struct Offsets(VecDeque<Offset>);

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Offset {
    pub round_trip: Duration,
    /// How far the worker's clocks are ahead of ours, in nanoseconds.
    monotonic: i128,
    wall: i128,
}

impl Offsets {
    /// The worker is assumed to have read its clocks halfway between the ping and the pong.
    pub fn add(&mut self, sent: Duration, theirs: Clocks, ours: Clocks) {
        let round_trip = ours.monotonic.saturating_sub(sent);
        let nanos = |time: Duration| time.as_nanos() as i128;
        let ahead = |theirs, ours| nanos(theirs) - nanos(ours) + nanos(round_trip) / 2;
        let (monotonic, wall) =
            (ahead(theirs.monotonic, ours.monotonic), ahead(theirs.since_1970, ours.since_1970));
        self.0.push_front(Offset { round_trip, monotonic, wall });
        self.0.truncate(MAX_SAMPLES);
    }

    /// The fastest round trip leaves the least room for error.
    pub fn best(&self) -> Offset {
        self.0.iter().copied().min_by_key(|offset| offset.round_trip).unwrap_or_default()
    }
}

impl Offset {
    /// Converts a time on our monotonic clock to the worker's.
    pub fn theirs(self, ours: Duration) -> Duration {
        Duration::from_nanos((ours.as_nanos() as i128 + self.monotonic).max(0) as u64)
    }

    pub fn wall_ms(self) -> f64 {
        (self.wall / 1_000) as f64 / 1e3
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_delayed_pong_does_not_move_the_start() {
        let ms = Duration::from_millis;
        let clocks = |monotonic, wall| Clocks { monotonic: ms(monotonic), since_1970: ms(wall) };
        let mut offsets = Offsets::default();
        // The worker booted 4 s after us, and its wall clock is 250 ms ahead.
        offsets.add(ms(5_000), clocks(1_010, 9_260), clocks(5_020, 9_020));
        offsets.add(ms(6_000), clocks(2_010, 10_260), clocks(6_900, 10_900));
        let best = offsets.best();
        assert_eq!((best.round_trip, best.theirs(ms(7_000)), best.wall_ms()), (ms(20), ms(3_000), 250.0));
    }
}
