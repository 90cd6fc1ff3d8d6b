//! Tiers that die or restart during the run.

use std::io;

use plimsoll_model::result::TierEvent;

use super::interface::{Context, Interval, Probe, Summary};
use crate::stats::rounded;
use crate::topology::{Topology, restarts};

const MAX_EVENTS_PER_TIER: usize = 32;

/// It covers all tiers, so that a new process has its owner before any CPU time is counted.
#[derive(Default)]
pub struct RestartProbe {
    tiers: Vec<Vec<TierEvent>>,
    /// The end of the last interval, if its check failed.
    failed_at: Option<f64>,
}

impl RestartProbe {
    fn check(&mut self, topology: &mut Topology, at: f64) -> io::Result<()> {
        self.tiers.resize(topology.programs.len(), Vec::new());
        let mut outcome = Ok(());
        for (tier, events) in self.tiers.iter_mut().enumerate() {
            match restarts::check(topology, tier) {
                Ok(new) => {
                    events.extend(new.into_iter().map(|(kind, pid)| TierEvent { at: rounded(at), kind, pid }))
                }
                Err(error) => outcome = Err(error),
            }
            events.truncate(MAX_EVENTS_PER_TIER);
        }
        outcome
    }
}

impl Probe for RestartProbe {
    fn end_interval(&mut self, cx: &mut Context, interval: &mut Interval) {
        // After a failed check, the next one reports the death.
        self.failed_at = self.check(cx.topology, interval.end).err().map(|_| interval.end);
    }

    fn finish(&mut self, cx: &mut Context) -> io::Result<()> {
        self.failed_at.map_or(Ok(()), |at| self.check(cx.topology, at))
    }

    fn report(&self, _: &Topology, summary: &mut Summary) {
        summary
            .host
            .tiers
            .iter_mut()
            .zip(&self.tiers)
            .for_each(|(tier, events)| tier.events.clone_from(events));
    }
}
