//! Keeps several views of one machine from counting anything twice. A remote machine may be this one or a container on
//! it, and pods may share a node with each other or with the load generator.

use std::cmp::Reverse;

use plimsoll_model::result::{Role, Tier};

use super::view::{View, positions};
use crate::agent::PROCESS_NAME;
use crate::stats::{rounded, total_cores};

/// Leaves each tier in one view only.
pub fn drop_duplicates(views: &mut [View]) {
    while let Some([(kept_at, kept), (at, index)]) = find_duplicate(views) {
        let id = views[kept_at].id_of(&views[kept_at].host.tiers[kept]);
        let view = &mut views[at];
        let dropped = view.host.tiers.remove(index);
        view.redirect(&dropped.name, &id);
        let cpu = &mut view.host.cpu;
        cpu.tiers_cores = total_cores(&view.host.tiers);
        cpu.other_cores = cpu.other_cores.map(|other| other + dropped.cpu.cores.unwrap_or(0.0));
        let kept = &mut views[kept_at].host.tiers[kept];
        if kept.role == Role::Other {
            kept.role = dropped.role;
        }
    }
}

/// The positions of one tier in two views, the one to keep first.
fn find_duplicate(views: &[View]) -> Option<[(usize, usize); 2]> {
    let tier = |(at, index): (usize, usize)| &views[at].host.tiers[index];
    let all = positions(views);
    let pairs = all.iter().flat_map(|one| all.iter().map(move |other| [*one, *other]));
    let mut pair = pairs
        .filter(|[one, other]| one.0 < other.0)
        .find(|[one, other]| views[one.0].is_same_tier(tier(*one), &views[other.0], tier(*other)))?;
    // A pod keeps its tiers, like its replicas on other nodes. A container's limits are seen only from inside it.
    pair.sort_by_key(|position| {
        let Tier { role, cpu_quota, memory_limit, .. } = tier(*position);
        let has_limits = cpu_quota.is_some() || memory_limit.is_some();
        Reverse((*role == Role::Front, views[position.0].place.pod.is_some(), has_limits))
    });
    Some(pair)
}

/// Gives the views of each machine one account of its CPU, in which none takes another's tiers for other processes.
pub fn share_cpu(views: &mut [View]) {
    let mut machines: Vec<Vec<&mut View>> = Vec::new();
    for view in views {
        match machines.iter_mut().find(|machine| machine[0].overview.shares_kernel_with(&view.overview)) {
            Some(machine) => machine.push(view),
            None => machines.push(vec![view]),
        }
    }
    for machine in machines.iter_mut().filter(|machine| machine.len() > 1) {
        let has_tiers = machine.iter().any(|view| !view.host.tiers.is_empty());
        // If the load generator's machine is among them, it is the first.
        let Some((first, rest)) = machine.split_first_mut() else { continue };
        let (cpu, hosts) = (&mut first.host.cpu, || rest.iter().map(|view| &view.host));
        let is_known =
            hosts().all(|host| host.cpu.other_cores.is_some() || host.tiers.is_empty() && has_tiers);
        let agents = cpu.others.extract_if(.., |other| other.name.as_bytes() == PROCESS_NAME.to_bytes());
        let theirs: f64 =
            agents.map(|agent| agent.cores).chain(hosts().filter_map(|host| host.cpu.tiers_cores)).sum();
        cpu.other_cores =
            cpu.other_cores.filter(|_| is_known).map(|cores| rounded((cores - theirs).max(0.0)));
        cpu.others
            .retain(|other| hosts().flat_map(|host| &host.tiers).all(|tier| tier.program() != other.name));
        for View { host, .. } in rest.iter_mut().map(|view| &mut **view) {
            host.runs_generator = first.host.runs_generator;
            host.cpu.generator_cores = cpu.generator_cores;
            host.cpu.generator_allowed_cores.clone_from(&cpu.generator_allowed_cores);
            host.cpu.other_cores = cpu.other_cores;
            host.cpu.others.clone_from(&cpu.others);
        }
    }
}
