//! How many descriptors a tier has open, and how close any of its processes comes to its limit.

use std::collections::HashMap;
use std::io;

use plimsoll_model::result::{Descriptors, Gauge};

use super::interface::{Context, Interval, Probe, Summary};
use crate::procfs::process::{Stat, descriptor_limit, paths};
use crate::schedule::Budget;
use crate::stats::{observe, sum_of};
use crate::topology::{Identity, Topology, descriptors};

const BUDGET: Budget =
    Budget { name: "descriptors", first_ms: 470, every_ms: 970, share: 0.0005, burst_ms: 1 };

#[derive(Default)]
pub struct DescriptorProbe {
    tier: usize,
    open: Option<Gauge>,
    open_in_interval: Option<u64>,
    limits: HashMap<Identity, Option<u64>>,
    /// The count and the limit of the process that came closest to its limit.
    fullest: (u64, Option<u64>),
}

impl DescriptorProbe {
    pub fn new(tier: usize) -> Self {
        Self { tier, ..Self::default() }
    }
}

impl Probe for DescriptorProbe {
    fn budget(&self) -> Budget {
        BUDGET
    }

    fn sample(&mut self, Context { topology, .. }: &mut Context) -> io::Result<()> {
        let living = topology.processes_of(self.tier);
        self.limits.retain(|identity, _| topology.processes.is_alive(*identity));
        let new: Vec<&Stat> =
            living.iter().copied().filter(|stat| !self.limits.contains_key(&(*stat).into())).collect();
        for (stat, text) in new.iter().zip(topology.machine.fs().read_all(&paths(&new, "limits"))?) {
            self.limits.insert((*stat).into(), text.as_deref().and_then(descriptor_limit));
        }
        let pids: Vec<u32> = living.iter().map(|stat| stat.pid).collect();
        let counts = descriptors::counts(&topology.machine, &pids)?;
        let fullness = |(count, limit): (u64, Option<u64>)| count as f64 / limit.unwrap_or(u64::MAX) as f64;
        for (stat, count) in living.iter().zip(&counts) {
            let process = (count.unwrap_or(0), self.limits.get(&(*stat).into()).copied().flatten());
            if fullness(process) > fullness(self.fullest) {
                self.fullest = process;
            }
        }
        self.open_in_interval = sum_of(counts);
        observe(&mut self.open, self.open_in_interval.map(|count| count as f64));
        Ok(())
    }

    fn end_interval(&mut self, _: &mut Context, interval: &mut Interval) {
        interval.row.tiers[self.tier].descriptors = self.open_in_interval.take();
    }

    /// A run that was too short for a sample gets one now.
    fn finish(&mut self, cx: &mut Context) -> io::Result<()> {
        if self.open.is_none() { self.sample(cx) } else { Ok(()) }
    }

    fn report(&self, _: &Topology, summary: &mut Summary) {
        let (fullest_process, limit) = self.fullest;
        summary.host.tiers[self.tier].descriptors =
            self.open.map(|open| Descriptors { open, fullest_process, limit });
    }
}
