//! Time within a run, in nanoseconds since the load began. It is monotonic, so a change of the wall clock has no effect.

use std::time::{Duration, SystemTime};

pub(crate) use plimsoll_proto::Nanos;
use rustix::time::{ClockId, Timespec, clock_gettime};

pub(crate) const MILLISECOND: Nanos = 1_000_000;
pub(crate) const SECOND: Nanos = 1_000_000_000;
pub(crate) const NEVER: Nanos = Nanos::MAX;

pub(crate) fn nanos(duration: Duration) -> Nanos {
    duration.as_nanos() as Nanos
}

pub(crate) fn seconds(nanos: Nanos) -> f64 {
    nanos as f64 / 1e9
}

/// The system's monotonic clock. Two machines' readings have nothing to do with each other.
pub fn monotonic_time() -> Duration {
    Duration::from_nanos(read(ClockId::Monotonic))
}

#[derive(Debug, Clone, Copy)]
pub struct Clock {
    origin: Nanos,
}

impl Clock {
    pub(crate) fn start() -> Self {
        Self::starting_at(monotonic_time())
    }

    /// One whose origin is this [`monotonic_time`].
    pub fn starting_at(origin: Duration) -> Self {
        Self { origin: nanos(origin) }
    }

    pub(crate) fn wait_for_origin(self) {
        std::thread::sleep(Duration::from_nanos(self.origin).saturating_sub(monotonic_time()));
    }

    /// The origin, in seconds since 1970.
    pub(crate) fn started_at(self) -> f64 {
        SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64() - seconds(self.now())
    }

    #[inline]
    pub(crate) fn now(self) -> Nanos {
        read(ClockId::Monotonic).saturating_sub(self.origin)
    }

    /// A time of the run on the system's monotonic clock.
    #[cfg(target_os = "linux")]
    pub(crate) fn absolute(self, time: Nanos) -> Timespec {
        let nanos = self.origin.saturating_add(time);
        Timespec { tv_sec: (nanos / SECOND) as _, tv_nsec: (nanos % SECOND) as _ }
    }
}

/// The CPU time that the calling thread has used.
pub(crate) fn thread_cpu() -> Nanos {
    read(ClockId::ThreadCPUTime)
}

#[inline]
fn read(clock: ClockId) -> Nanos {
    let Timespec { tv_sec, tv_nsec } = clock_gettime(clock);
    tv_sec as Nanos * SECOND + tv_nsec as Nanos
}
