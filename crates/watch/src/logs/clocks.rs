//! Relates the timestamps in a server's log to the load generator's clock.

use std::time::{Instant, SystemTime};

use crate::machine::Machine;

/// A smaller difference may be just the time that it takes to read a remote clock.
const MIN_STEP_SECONDS: f64 = 1.0;

/// One moment, in seconds since 1970, by the generator's clock and by the server's.
#[derive(Debug, Clone, Copy)]
pub struct Clocks {
    pub ours: f64,
    pub servers: f64,
    pub steady: Instant,
}

impl Clocks {
    pub fn read(machine: &Machine) -> Self {
        let answer = machine.shell().and_then(|shell| shell.output("date +%s.%N").ok());
        // BusyBox may not know `%N`, and then leaves it out or prints it as it is.
        let servers = answer.and_then(|answer| answer.trim().trim_end_matches(['%', 'N']).parse().ok());
        let ours = now();
        Self { ours, servers: servers.unwrap_or(ours), steady: Instant::now() }
    }

    /// Whether the server's clock was set between this moment and a later one.
    pub fn was_stepped(&self, later: &Self) -> bool {
        (later.servers - self.servers - (later.steady - self.steady).as_secs_f64()).abs() > MIN_STEP_SECONDS
    }
}

pub fn now() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64()
}
