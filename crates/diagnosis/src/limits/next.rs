//! What would limit the rate if the bottleneck were removed.
//!
//! By the utilization law, a resource that is busy for a share U of the time at a throughput X is full at X / U,
//! or a little above that, because a request takes less CPU on a core that is busy.

use plimsoll_model::result::{FindingId, NextLimit, PlaceKind};
use plimsoll_model::show;

use super::limit::Limit;
use crate::products::Product;
use crate::signals::cpu::{TierUsage, overlap};
use crate::signals::observation::Observation;
use crate::thresholds::{FULL, MIN_TO_PREDICT, SAVED_AT_FULL_LOAD};

pub fn after(observed: &Observation, limit: &Limit) -> Option<NextLimit> {
    // With these, what is removed is a part of the work, or the load generator's own limit.
    if limit.place.is_none() || matches!(limit.id(), FindingId::GarbageCollection | FindingId::UnevenBackends)
    {
        return None;
    }
    let per_second = observed.responses?.ok_per_second?;
    let generator = observed
        .generator
        .busiest
        .map(|thread| (thread.running, FindingId::GeneratorCpu, observed.generator.name));
    let of_tiers = observed.cpu.tiers.iter().flat_map(|usage| {
        let is_the_limit =
            limit.place == observed.graph.node_of(usage.tier).map(|node| (node, PlaceKind::Cpu));
        let others =
            utilizations(observed, usage).filter(move |(_, id)| !(is_the_limit && *id == limit.id()));
        others.map(|(utilization, id)| (utilization, id, usage.tier.name.as_str()))
    });
    // Tiers that share cores give the same value. The busiest of them comes first, and is the one that is kept.
    let with_room =
        of_tiers.chain(generator).filter(|(utilization, ..)| !limit.is_cpu() || *utilization < FULL);
    let (utilization, id, subject) =
        with_room.reduce(|most, next| if next.0 > most.0 { next } else { most })?;
    (MIN_TO_PREDICT..FULL).contains(&utilization).then(|| NextLimit {
        id,
        subject: show::printable(subject),
        per_second: (per_second / utilization / (1.0 - SAVED_AT_FULL_LOAD * (1.0 - utilization))).round(),
    })
}

/// Each limit that a tier's CPU can run into, and how much of it is used.
fn utilizations(observed: &Observation, usage: &TierUsage) -> impl Iterator<Item = (f64, FindingId)> + use<> {
    let TierUsage { tier, cores, .. } = *usage;
    let (used, product) = (usage.used - usage.compiling(), Product::of(tier));
    let on_its_cores = |other: &&TierUsage| {
        std::ptr::eq(other.host, usage.host)
            && overlap(&other.tier.cpu.allowed_cores, &tier.cpu.allowed_cores)
    };
    let compiling: f64 = observed.cpu.tiers.iter().filter(on_its_cores).map(TierUsage::compiling).sum();
    let all_cores = (cores.tiers - compiling + cores.generator) / (cores.count - cores.steal);
    let processes = tier.workers.map_or(1.0, |workers| workers.mean.max(1.0));
    let one_core = match () {
        _ if product.has_interpreter_lock => Some(used / processes),
        _ if product.is_event_driven()
            && tier.cpu.busy_threads.is_some_and(|busy| f64::from(busy) <= processes) =>
        {
            Some(usage.busiest.running)
        }
        _ => None,
    };
    let quota = tier.cpu_quota.as_ref().map(|quota| (used / quota.cores, FindingId::CpuQuota));
    [Some((all_cores, FindingId::TargetCpu)), one_core.map(|share| (share, FindingId::SingleCore)), quota]
        .into_iter()
        .flatten()
}
