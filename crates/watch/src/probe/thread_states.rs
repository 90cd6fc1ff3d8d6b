//! How many of a tier's threads are runnable, and how many wait for a disk.

use std::io;

use plimsoll_model::result::Gauge;

use super::interface::{Context, Probe, Summary};
use super::thread_times::{thread_paths, threads_of};
use crate::procfs::process::Stat;
use crate::schedule::Budget;
use crate::stats::observe;
use crate::topology::Topology;

const BUDGET: Budget =
    Budget { name: "thread states", first_ms: 131, every_ms: 331, share: 0.001, burst_ms: 1 };

pub struct ThreadStateProbe {
    tier: usize,
    running: Option<Gauge>,
    in_disk_wait: Option<Gauge>,
}

impl ThreadStateProbe {
    pub fn new(tier: usize) -> Self {
        Self { tier, running: None, in_disk_wait: None }
    }
}

impl Probe for ThreadStateProbe {
    fn budget(&self) -> Budget {
        BUDGET
    }

    fn sample(&mut self, Context { topology, .. }: &mut Context) -> io::Result<()> {
        let threads = threads_of(&topology.machine, &topology.processes_of(self.tier))?;
        let (mut running, mut in_disk_wait) = (0.0, 0.0);
        for batch in threads.chunks(256) {
            let texts = topology.machine.fs().read_all(&thread_paths(batch, "stat"))?;
            for stat in texts.iter().flatten().filter_map(|text| Stat::parse(text)) {
                running += f64::from(stat.state == 'R');
                in_disk_wait += f64::from(stat.state == 'D');
            }
        }
        observe(&mut self.running, running);
        observe(&mut self.in_disk_wait, in_disk_wait);
        Ok(())
    }

    /// A run that was too short for a sample gets one now.
    fn finish(&mut self, cx: &mut Context) -> io::Result<()> {
        if self.running.is_none() { self.sample(cx) } else { Ok(()) }
    }

    fn report(&self, _: &Topology, summary: &mut Summary) {
        let tier = &mut summary.host.tiers[self.tier];
        (tier.threads_running, tier.threads_in_disk_wait) = (self.running, self.in_disk_wait);
    }
}
