//! How many copies of a tier took no part in the run.

use std::io;

use super::interface::{Context, Probe, Summary};
use crate::procfs::TICKS_PER_SECOND;
use crate::procfs::process::Stat;
use crate::topology::{ProcessTable, Topology, copies};

/// Health checks and timers take less CPU than this.
const IDLE_CORES: f64 = 0.02;

pub struct IdleCopyProbe {
    tier: usize,
    count: u32,
}

impl IdleCopyProbe {
    pub fn new(tier: usize) -> Self {
        Self { tier, count: 0 }
    }
}

impl Probe for IdleCopyProbe {
    fn finish(&mut self, Context { topology, run, .. }: &mut Context) -> io::Result<()> {
        let ticks = |processes: &ProcessTable, top: &Stat| {
            processes.find(top.into()).map(|top| processes.ticks_of_tree(top))
        };
        let is_idle = |top: &&&Stat| {
            let used = ticks(&topology.processes, top)
                .zip(ticks(&run.baseline, top))
                .map(|(last, first)| last.saturating_sub(first));
            used.is_some_and(|ticks| ticks as f64 / TICKS_PER_SECOND < IDLE_CORES * run.seconds())
        };
        self.count = copies::unwatched(topology, self.tier)?.iter().filter(is_idle).count() as u32;
        Ok(())
    }

    fn report(&self, _: &Topology, summary: &mut Summary) {
        summary.host.tiers[self.tier].idle_copies = self.count;
    }
}
