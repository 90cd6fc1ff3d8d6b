//! Divides a thread's time into seconds, and measures the thread itself.

use crate::clock::{MILLISECOND, NEVER, Nanos, SECOND, nanos};
use crate::config::Config;
use crate::host::{CpuMeter, CpuUse};
use crate::report::Gaps;

/// A turn of the loop that overruns its sleep by this much is a stall.
const STALL: Nanos = 50 * MILLISECOND;

pub(crate) struct Reporter {
    pub thread: usize,
    pub warmup_ends: Nanos,
    pub run_ends: Nanos,
    /// The index of the second being counted; `None` during the warm-up.
    pub second: Option<u64>,
    cpu: Option<CpuMeter>,
    pub stalled: Nanos,
    pub longest_stall: Nanos,
}

impl Reporter {
    pub fn new(config: &Config, thread: usize, cpu: Option<CpuMeter>) -> Self {
        let warmup_ends = config.warmup_ends();
        let run_ends = config.whole_load.duration.map_or(NEVER, |duration| warmup_ends + nanos(duration));
        Self { thread, warmup_ends, run_ends, second: None, cpu, stalled: 0, longest_stall: 0 }
    }

    /// When the current second, or the warm-up, ends.
    #[inline]
    pub fn second_ends(&self) -> Nanos {
        self.warmup_ends + self.second.map_or(0, |index| (index + 1) * SECOND)
    }

    /// Whether that has happened. The run's last second ends with the run, and not here.
    #[inline]
    pub fn second_has_ended(&self, now: Nanos) -> bool {
        self.second_ends() <= now && self.second_ends() < self.run_ends
    }

    /// Moves on to the next second, and returns the CPU use of the last if that was measured.
    pub fn next_second(&mut self) -> Option<CpuUse> {
        let cpu = self.cpu.as_mut().map(CpuMeter::lap).filter(|_| self.second.is_some());
        self.second = Some(self.second.map_or(0, |index| index + 1));
        cpu
    }

    /// The thread `expected` to run, and did so only `now`.
    #[inline]
    pub fn note_wake_up(&mut self, expected: Nanos, now: Nanos, gaps: &mut Gaps) {
        let stall = now.min(self.run_ends).saturating_sub(expected.max(self.warmup_ends));
        if stall > STALL {
            gaps.note_pause(expected, now);
            self.stalled += stall;
            self.longest_stall = self.longest_stall.max(stall);
        }
    }
}
