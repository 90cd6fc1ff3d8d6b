//! What would limit the rate if the bottleneck were removed.
//!
//! By the utilization law, a resource that is busy for a share U of the time at a throughput X is full at X / U. But a
//! core that is mostly idle spends some of its time on waking up and refilling its caches, and a full one does not.

use plimsoll_model::result::{FindingId, NextLimit, PlaceKind};
use plimsoll_model::show;

use super::limit::Limit;
use crate::accounting::{Node, processes};
use crate::products::Product;
use crate::signals::cpu::{TierUsage, overlap};
use crate::signals::observation::Observation;
use crate::thresholds::{FULL, MAX_WAKING, MIN_TO_PREDICT, WAKING, WAKING_PER_SYSTEM_TIME};

/// One way in which CPU can run out.
struct Resource<'a> {
    id: FindingId,
    subject: &'a str,
    utilization: f64,
    /// The share of that which is spent in the kernel.
    system_share: f64,
}

pub fn after(observed: &Observation, limit: &Limit) -> Option<NextLimit> {
    // With these, what is removed is a part of the work. And code that is still being compiled will get faster.
    let changes_the_work = matches!(limit.id(), FindingId::GarbageCollection | FindingId::UnevenBackends);
    let is_warming_up = observed.cpu.tiers.iter().any(|usage| usage.compiling() > usage.used / 10.0);
    if limit.place.is_none() || changes_the_work || is_warming_up {
        return None;
    }
    let generator = observed.generator.busiest.map(|thread| Resource {
        id: FindingId::GeneratorCpu,
        subject: observed.generator.name,
        utilization: thread.running,
        system_share: 0.0,
    });
    let of_tiers = observed.cpu.tiers.iter().flat_map(|usage| {
        let is_the_limit =
            limit.place == observed.graph.node_of(usage.tier).map(|node| (node, PlaceKind::Cpu));
        resources(observed, usage).filter(move |resource| !(is_the_limit && resource.id == limit.id()))
    });
    // Tiers that share cores give the same value. The busiest of them comes first, and is the one that is kept.
    let with_room =
        of_tiers.chain(generator).filter(|resource| !limit.is_cpu() || resource.utilization < FULL);
    let next =
        with_room.reduce(|most, next| if next.utilization > most.utilization { next } else { most })?;
    let waking = (WAKING + WAKING_PER_SYSTEM_TIME * next.system_share) * (1.0 - next.utilization);
    let gain = 1.0 / next.utilization / (1.0 - waking);

    let mut behind =
        limit.holders.iter().flat_map(|holders| &holders.nodes).filter(|node| Some(**node) != limit.node());
    let may_run_out_of_workers = behind.any(|node| headroom(&observed.graph.nodes[*node]) < gain);
    let is_reliable =
        (MIN_TO_PREDICT..FULL).contains(&next.utilization) && waking <= MAX_WAKING && !may_run_out_of_workers;
    let per_second = observed.responses?.ok_per_second.filter(|_| is_reliable)? * gain;
    Some(NextLimit { id: next.id, subject: show::printable(next.subject), per_second: per_second.round() })
}

/// How many times its present requests a tier has workers for. It may start more, which cannot be seen.
fn headroom(node: &Node) -> f64 {
    match node.product.workers {
        Some(_) => node.threads.pool().active().max(node.processes()) / node.in_progress,
        None => f64::INFINITY,
    }
}

fn resources<'a>(
    observed: &Observation,
    usage: &TierUsage<'a>,
) -> impl Iterator<Item = Resource<'a>> + use<'a> {
    let TierUsage { tier, cores, .. } = *usage;
    let on_its_cores = |other: &&TierUsage| {
        std::ptr::eq(other.host, usage.host)
            && overlap(&other.tier.cpu.allowed_cores, &tier.cpu.allowed_cores)
    };
    let resource = |id, utilization, users: &[&TierUsage]| {
        let sum = |seconds: fn(&TierUsage) -> Option<f64>| {
            users.iter().filter_map(|user| seconds(user)).sum::<f64>()
        };
        let system_share = sum(|user| user.tier.cpu.system_seconds) / sum(|user| user.tier.cpu.seconds);
        Resource { id, subject: &tier.name, utilization, system_share }
    };
    let sharing: Vec<_> = observed.cpu.tiers.iter().filter(on_its_cores).collect();
    let all_cores = resource(
        FindingId::TargetCpu,
        (cores.tiers + cores.generator) / (cores.count - cores.steal),
        &sharing,
    );
    let product = Product::of(tier);

    let has_one_thread = product.is_event_driven()
        && tier.cpu.busy_threads.is_some_and(|busy| f64::from(busy) <= processes(tier));
    let one_core = (product.has_interpreter_lock || has_one_thread)
        .then(|| resource(FindingId::SingleCore, usage.serial_share(), &[usage]));
    let quota = tier
        .cpu_quota
        .as_ref()
        .map(|quota| resource(FindingId::CpuQuota, usage.used / quota.cores, &[usage]));
    [Some(all_cores), one_core, quota].into_iter().flatten()
}
