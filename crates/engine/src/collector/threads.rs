//! The progress and CPU use of each thread that sends load.

use plimsoll_model::result::Generator;

use crate::clock::{Nanos, SECOND, seconds};
use crate::report::{FinalReport, Interval};

pub(super) struct ThreadStats(Vec<Thread>);

#[derive(Clone, Default)]
struct Thread {
    /// The index of the second that it has not reported yet.
    next_second: u64,
    cpu: Option<Nanos>,
    /// Its time in the run queue.
    waited_for_cpu: Option<Nanos>,
    stalled: Nanos,
    ended_at: Option<Nanos>,
}

/// How well one thread has kept up.
pub(super) struct Health {
    pub cpu: Option<f64>,
    pub stalled_seconds: f64,
    /// For how much of the measured time it ran.
    pub seconds: f64,
}

impl ThreadStats {
    pub fn new(count: u32) -> Self {
        Self(vec![Thread::default(); count as usize])
    }

    pub fn add_second(&mut self, interval: &Interval) {
        self.add_cpu(interval).next_second = interval.index + 1;
    }

    pub fn add_ending(&mut self, ending: &FinalReport) {
        let thread = self.add_cpu(&ending.last);
        (thread.stalled, thread.ended_at) = (ending.stalled, Some(ending.at));
    }

    fn add_cpu(&mut self, interval: &Interval) -> &mut Thread {
        let thread = &mut self.0[interval.thread];
        if let Some(cpu) = interval.cpu {
            thread.cpu = Some(thread.cpu.unwrap_or(0) + cpu.running);
            thread.waited_for_cpu = cpu.waiting.map(|waiting| thread.waited_for_cpu.unwrap_or(0) + waiting);
        }
        thread
    }

    /// How many seconds every running thread has reported.
    pub fn complete_seconds(&self) -> u64 {
        self.running().map(|thread| thread.next_second).min().unwrap_or(0)
    }

    /// How many seconds any thread has reported.
    pub fn reported_seconds(&self) -> u64 {
        self.0.iter().map(|thread| thread.next_second).max().unwrap_or(0)
    }

    pub fn have_all_ended(&self) -> bool {
        self.running().next().is_none()
    }

    fn running(&self) -> impl Iterator<Item = &Thread> {
        self.0.iter().filter(|thread| thread.ended_at.is_none())
    }

    pub fn write_into(&self, generator: &mut Generator, measured: Nanos) {
        let cpu = || self.0.iter().filter_map(|thread| thread.cpu);
        generator.cpu_seconds = cpu().reduce(|a, b| a + b).map(seconds);
        generator.busiest_thread_cpu = cpu().max().and_then(|cpu| share_of(cpu, measured));
        generator.waited_for_cpu =
            self.0.iter().filter_map(|thread| share_of(thread.waited_for_cpu?, measured)).reduce(f64::max);
    }

    pub fn health(&self, thread: usize, warmup_ends: Nanos, measured: Nanos) -> Health {
        let Thread { cpu, stalled, next_second, ended_at, .. } = self.0[thread];
        // A lost thread's CPU is known only for the seconds that it reported.
        let time = if ended_at.is_some() { measured } else { next_second * SECOND };
        Health {
            cpu: cpu.and_then(|cpu| share_of(cpu, time)),
            stalled_seconds: seconds(stalled),
            seconds: seconds(ended_at.map_or(time, |at| at.saturating_sub(warmup_ends))),
        }
    }
}

/// The two are read from different clocks a moment apart, so the part can come out slightly above the whole.
pub(super) fn share_of(part: Nanos, whole: Nanos) -> Option<f64> {
    (whole > 0).then(|| (part as f64 / whole as f64).min(1.0))
}
