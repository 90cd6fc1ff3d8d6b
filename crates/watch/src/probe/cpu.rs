//! A tier's CPU time, in total and by thread.

use std::io;

use super::cpu_counter::CpuCounter;
use super::interface::{Context, Interval, Probe, Summary};
use super::thread_times::ThreadTimes;
use crate::procfs::process::Stat;
use crate::procfs::{MIN_SECONDS_FOR_TICKS, TICKS_PER_SECOND};
use crate::schedule::Budget;
use crate::stats::rounded;
use crate::topology::{Owner, Topology};

pub struct CpuProbe {
    tier: usize,
    ticks: CpuCounter,
    /// The end of the last interval that `ticks` covers.
    counted_until: Option<f64>,
    threads: ThreadTimes,
    /// Whether its threads have been timed since the run started, and not only since the tier was found.
    timed_throughout: bool,
}

impl CpuProbe {
    pub fn start(cx: &Context, tier: usize) -> io::Result<Self> {
        let (baseline, processes) = (&cx.run.baseline, &cx.topology.processes);
        let roots = &cx.topology.programs[tier].roots;
        let under_a_root = |stat: &&Stat| baseline.lineage(stat).any(|above| roots.contains(&above.into()));
        let still_ours = |stat: &&Stat| {
            processes
                .find((*stat).into())
                .is_none_or(|now| processes.owner(now) == Some(Owner::Program(tier)))
        };
        let mut probe = Self {
            tier,
            ticks: CpuCounter::new(baseline.all().filter(under_a_root).filter(still_ours)),
            counted_until: None,
            threads: ThreadTimes::default(),
            timed_throughout: cx.run.is_starting,
        };
        probe.read_threads(cx)?;
        Ok(probe)
    }

    fn read_threads(&mut self, cx: &Context) -> io::Result<()> {
        self.threads.read(&cx.topology.machine, &cx.topology.processes_of(self.tier), || cx.run.seconds())
    }

    /// Ticks miss nothing, but each process's user and system time are truncated to 10 ms. Threads are timed to the
    /// nanosecond, but only while they live. So the thread times are used as long as the ticks agree with them.
    fn cpu_seconds(&self, max_processes: f64, run_seconds: f64) -> Option<f64> {
        let by_ticks = self.counted_until.map(|_| self.ticks.total.cpu_seconds())?;
        let rounding = 2.0 * max_processes / TICKS_PER_SECOND;
        let complete =
            self.timed_throughout && !self.threads.any_ended && self.ticks.from_children.ticks() == 0;
        match self.threads.totals().map(|(ran, _)| ran) {
            Some(by_threads) if complete && by_ticks <= by_threads + rounding => Some(by_threads),
            by_threads => {
                (run_seconds >= MIN_SECONDS_FOR_TICKS).then(|| by_ticks.max(by_threads.unwrap_or(0.0)))
            }
        }
    }
}

impl Probe for CpuProbe {
    fn budget(&self) -> Budget {
        Budget::COUNTERS
    }

    fn sample(&mut self, cx: &mut Context) -> io::Result<()> {
        self.read_threads(cx)
    }

    fn end_interval(&mut self, cx: &mut Context, interval: &mut Interval) {
        let used =
            self.ticks.update(cx.topology.processes.members(Owner::Program(self.tier)), &cx.run.baseline);
        // For a tier that was found late, the first value covers the whole run so far.
        let seconds = interval.end - self.counted_until.replace(interval.end).unwrap_or(0.0);
        interval.row.tiers[self.tier].cpu = (seconds > 0.0).then(|| rounded(used.cpu_seconds() / seconds));
    }

    fn finish(&mut self, cx: &mut Context) -> io::Result<()> {
        self.read_threads(cx)
    }

    fn report(&self, _: &Topology, summary: &mut Summary) {
        let (tier, total) = (&mut summary.host.tiers[self.tier], self.ticks.total);
        let used = self.cpu_seconds(tier.processes.map_or(1.0, |count| count.max), summary.seconds);
        let part = |ticks: u64| {
            used.filter(|_| total.ticks() > 0).map(|used| rounded(used * ticks as f64 / total.ticks() as f64))
        };
        tier.major_faults = self.counted_until.map(|_| total.major_faults);
        tier.cpu.seconds = used;
        tier.cpu.user_seconds = part(total.user_ticks);
        tier.cpu.system_seconds = part(total.system_ticks);
        tier.cpu.cores = used.map(|used| rounded(used / summary.seconds));
        tier.cpu.busiest_thread = self.threads.busiest();
        tier.cpu.busy_threads = self.threads.busy();
        tier.cpu.waited_seconds = self.threads.totals().map(|(_, waited)| rounded(waited));
        summary.thread_usage.extend(self.threads.by_thread().map(|usage| (self.tier, usage)));
    }
}
