//! What the engine asks of the machine that it runs on.

use std::fs::File;
use std::os::unix::fs::FileExt;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde::{Deserialize, Serialize};

use crate::clock::{Nanos, thread_cpu};

/// Descriptors left for the rest of the program, which must still be able to watch the server and save the result.
const SPARE_DESCRIPTORS: u64 = 16;

/// The cores that this process may use, by its affinity and its cgroup's quota.
pub fn cores() -> u32 {
    std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32)
}

/// Raises the limit on open files towards `wanted`, as far as is allowed, and returns the limit.
pub(crate) fn raise_descriptor_limit(wanted: u64) -> Option<u64> {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    if current? < wanted {
        // A refusal leaves the old limit, which is reported if the run reaches it.
        let _ = setrlimit(
            Resource::Nofile,
            Rlimit { current: Some(maximum.map_or(wanted, |max| max.min(wanted))), maximum },
        );
    }
    getrlimit(Resource::Nofile).current
}

/// How many sockets can be opened under `limit`, beside what is open now.
pub(crate) fn room_for_sockets(limit: u64) -> u64 {
    let open = std::fs::read_dir("/dev/fd").map_or(0, Iterator::count);
    limit.saturating_sub(open as u64 + SPARE_DESCRIPTORS)
}

/// Whether so many sockets leave too few of those allowed for users to keep theirs while they think.
pub(crate) fn is_near_limit(sockets: u64, allowed: u64) -> bool {
    sockets > allowed / 4 * 3
}

/// A thread's CPU time, and the time that it was ready to run and had no core.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct CpuUse {
    pub running: Nanos,
    pub waiting: Option<Nanos>,
}

/// Measures the thread that made it.
pub(crate) struct CpuMeter {
    schedstat: Option<File>,
    last: CpuUse,
}

impl CpuMeter {
    pub fn new() -> Self {
        let schedstat = File::open("/proc/thread-self/schedstat").ok();
        Self { schedstat, last: CpuUse { running: 0, waiting: None } }
    }

    /// The use since the last lap.
    pub fn lap(&mut self) -> CpuUse {
        let now = CpuUse { running: thread_cpu(), waiting: self.waited() };
        let last = std::mem::replace(&mut self.last, now);
        CpuUse {
            running: now.running - last.running,
            waiting: now.waiting.zip(last.waiting).map(|(now, last)| now.saturating_sub(last)),
        }
    }

    fn waited(&self) -> Option<Nanos> {
        let mut text = [0; 80];
        let length = self.schedstat.as_ref()?.read_at(&mut text, 0).ok()?;
        str::from_utf8(&text[..length]).ok()?.split_whitespace().nth(1)?.parse().ok()
    }
}

/// Asks that the calling thread's timers not be put off by the usual 50 µs to share a wake-up.
pub(crate) fn sharpen_timers() {
    // Without it the pacing is coarser, and the measured lag says so.
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::set_current_timer_slack(std::num::NonZeroU64::new(1));
}
