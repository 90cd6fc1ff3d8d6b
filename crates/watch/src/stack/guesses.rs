//! Drops the services that were watched on a guess, and took no part in the run.

use plimsoll_model::result::{FoundBy, Host, Role, Tier};

use crate::stats::total_cores;

/// A guess that used less CPU than this was wrong.
const IDLE_CORES: f64 = 0.005;

/// Call it when the calls from other machines are known, because a slow backend may use almost no CPU.
pub fn drop_idle(host: &mut Host) {
    let is_wrong = |tier: &mut Tier| {
        let is_idle = tier.cpu.cores.is_some_and(|cores| cores < IDLE_CORES) && tier.events.is_empty();
        tier.role == Role::Other && tier.found_by == FoundBy::Inference && is_idle
    };
    let dropped: Vec<String> = host.tiers.extract_if(.., is_wrong).map(|tier| tier.name).collect();
    for tier in &mut host.tiers {
        tier.copy_of.take_if(|first| dropped.contains(first));
    }
    host.cpu.tiers_cores = total_cores(&host.tiers);
}
