//! How many processes, server workers and threads a tier has.

use std::collections::HashSet;

use plimsoll_model::result::Gauge;

use super::interface::{Context, Interval, Probe, Summary};
use crate::procfs::process::Stat;
use crate::stats::observe;
use crate::topology::{Identity, Topology};

#[derive(Default)]
pub struct ProcessCountProbe {
    tier: usize,
    processes: Option<Gauge>,
    workers: Option<Gauge>,
    threads: Option<Gauge>,
    /// The processes below the roots, as of the last interval.
    children: Option<HashSet<Identity>>,
    started: u64,
    ended: u64,
}

impl ProcessCountProbe {
    pub fn new(tier: usize) -> Self {
        Self { tier, ..Self::default() }
    }
}

impl Probe for ProcessCountProbe {
    fn end_interval(&mut self, Context { topology, .. }: &mut Context, interval: &mut Interval) {
        let (living, roots) = (topology.processes_of(self.tier), &topology.programs[self.tier].roots);
        let servers = topology.server_processes_of(self.tier);
        let children: Vec<&Stat> =
            servers.iter().copied().filter(|stat| !roots.contains(&(*stat).into())).collect();
        let has_master = children.iter().any(|stat| {
            stat.is_fork()
                || topology.processes.get(stat.parent).is_some_and(|parent| parent.name == stat.name)
        });
        observe(&mut self.processes, living.len() as f64);
        observe(&mut self.workers, if has_master { children.len() } else { servers.len() } as f64);
        observe(&mut self.threads, living.iter().map(|stat| f64::from(stat.threads)).sum::<f64>());
        interval.row.tiers[self.tier].processes = Some(living.len() as u32);

        let children: HashSet<Identity> = children.into_iter().map(Identity::from).collect();
        if let Some(before) = &self.children {
            self.started += children.difference(before).count() as u64;
            self.ended += before.difference(&children).count() as u64;
        }
        self.children = Some(children);
    }

    fn report(&self, _: &Topology, summary: &mut Summary) {
        let tier = &mut summary.host.tiers[self.tier];
        (tier.processes, tier.workers, tier.threads) = (self.processes, self.workers, self.threads);
        (tier.workers_started, tier.workers_ended) = (self.started, self.ended);
    }
}
