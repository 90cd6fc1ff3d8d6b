//! Detects that the wall clock was set while a command ran. Only dates come from that clock.

use std::time::{Instant, SystemTime};

use plimsoll_model::show;

use crate::context::Context;

/// A smaller difference may be no more than a pause between reading the two clocks.
const MIN_JUMP_SECONDS: f64 = 2.0;

/// One moment, on the wall clock and on the monotonic clock.
pub struct WallClock {
    wall: SystemTime,
    monotonic: Instant,
}

impl WallClock {
    pub fn now() -> Self {
        Self { wall: SystemTime::now(), monotonic: Instant::now() }
    }

    pub fn note_any_jump(&self, context: &Context) {
        let by_wall = self
            .wall
            .elapsed()
            .map_or_else(|back| -back.duration().as_secs_f64(), |elapsed| elapsed.as_secs_f64());
        let jump = by_wall - self.monotonic.elapsed().as_secs_f64();
        if jump.abs() >= MIN_JUMP_SECONDS {
            context.listener.note(&format!(
                "this machine's clock jumped {} by {}; the result's dates are off by that, but not its durations or rates",
                if jump < 0.0 { "back" } else { "forward" },
                show::seconds(jump.abs().round())
            ));
        }
    }
}
