//! A tier's memory and swap. The same files give the cores that it may run on.

use std::collections::BTreeSet;
use std::io;

use plimsoll_model::result::Gauge;

use super::interface::{Context, Interval, Probe, Summary};
use crate::procfs::bytes_of;
use crate::procfs::process::{Stat, allowed_cores, paths, pss_bytes};
use crate::schedule::Budget;
use crate::stats::observe;
use crate::topology::Topology;

const BUDGET: Budget = Budget { name: "memory", first_ms: 710, every_ms: 1930, share: 0.0007, burst_ms: 0 };
/// The kernel walks all of a process's pages to compute its PSS, so a tier with more processes is extrapolated.
const MAX_PROCESSES_READ: usize = 32;

#[derive(Default)]
pub struct MemoryProbe {
    tier: usize,
    pss_bytes: Option<Gauge>,
    pss_bytes_in_interval: Option<u64>,
    swapped_bytes: Option<u64>,
    allowed_cores: BTreeSet<u32>,
}

impl MemoryProbe {
    pub fn new(tier: usize) -> Self {
        Self { tier, ..Self::default() }
    }
}

impl Probe for MemoryProbe {
    fn budget(&self) -> Budget {
        BUDGET
    }

    fn sample(&mut self, Context { topology, .. }: &mut Context) -> io::Result<()> {
        let living = topology.processes_of(self.tier);
        let sample: Vec<&Stat> =
            living.iter().copied().step_by(living.len().div_ceil(MAX_PROCESSES_READ).max(1)).collect();
        let files = [paths(&sample, "status"), paths(&sample, "smaps_rollup")].concat();
        let texts = topology.machine.fs().read_all(&files)?;
        let (statuses, rollups) = texts.split_at(sample.len());
        let extrapolate = |texts: &[Option<String>], parse: fn(&str) -> Option<u64>| {
            let sizes: Vec<u64> = texts.iter().flatten().filter_map(|text| parse(text)).collect();
            (sizes.iter().sum::<u64>() * living.len() as u64).checked_div(sizes.len() as u64)
        };
        self.swapped_bytes =
            self.swapped_bytes.max(extrapolate(statuses, |status| bytes_of(status, "VmSwap")));
        self.pss_bytes_in_interval = extrapolate(rollups, pss_bytes);
        observe(&mut self.pss_bytes, self.pss_bytes_in_interval.map(|bytes| bytes as f64));

        // A master may be allowed on every core, though its workers are pinned.
        let is_master = |stat: &Stat| {
            topology.programs[self.tier].roots.contains(&stat.into())
                && sample.iter().any(|other| other.parent == stat.pid && other.is_fork())
        };
        let of_workers = sample.iter().zip(statuses).filter(|(stat, _)| !is_master(stat));
        self.allowed_cores.extend(of_workers.filter_map(|(_, text)| text.as_deref()).flat_map(allowed_cores));
        Ok(())
    }

    fn end_interval(&mut self, _: &mut Context, interval: &mut Interval) {
        interval.row.tiers[self.tier].pss_bytes = self.pss_bytes_in_interval.take();
    }

    /// A run that was too short for a sample gets one now.
    fn finish(&mut self, cx: &mut Context) -> io::Result<()> {
        if self.allowed_cores.is_empty() { self.sample(cx) } else { Ok(()) }
    }

    fn report(&self, _: &Topology, summary: &mut Summary) {
        let tier = &mut summary.host.tiers[self.tier];
        (tier.pss_bytes, tier.swapped_bytes) = (self.pss_bytes, self.swapped_bytes);
        tier.cpu.allowed_cores = self.allowed_cores.iter().copied().collect();
    }
}
