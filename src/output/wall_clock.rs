//! Tells of a wall clock that was set while a command ran. Only dates come from that clock.

use std::time::{Instant, SystemTime};

use plimsoll_model::show;

use crate::console;

/// A smaller difference may be no more than a pause between reading the two clocks.
const LEAST_STEP_SECONDS: f64 = 2.0;

/// One moment by both clocks.
pub struct WallClock {
    wall: SystemTime,
    steady: Instant,
}

impl WallClock {
    pub fn read() -> Self {
        Self { wall: SystemTime::now(), steady: Instant::now() }
    }

    pub fn note_any_step(&self) {
        let by_wall =
            self.wall.elapsed().map_or_else(|back| -back.duration().as_secs_f64(), |on| on.as_secs_f64());
        let step = by_wall - self.steady.elapsed().as_secs_f64();
        if step.abs() >= LEAST_STEP_SECONDS {
            console::note(&format!(
                "this machine's clock jumped {} by {}; the result's dates are off by that, but not its durations or rates",
                if step < 0.0 { "back" } else { "forward" },
                show::seconds(step.abs().round())
            ));
        }
    }
}
