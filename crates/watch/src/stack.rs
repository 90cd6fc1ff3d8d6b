//! Combines the recordings of all machines into the saved stack.

use std::time::Duration;

use plimsoll_model::result::{AcceptedBasis, Host, Stack};

use crate::blind_spots;
use crate::sampler::Outcome;
use crate::stats::{rounded, total_cores};
use crate::topology::Topology;

/// There is one outcome for each topology, and the first is of this machine.
pub fn assemble(
    topologies: &[&Topology],
    outcomes: Vec<Outcome>,
    generator_connections: Option<u64>,
) -> Stack {
    let cpu_time: Duration = outcomes.iter().map(|outcome| outcome.cpu_time).sum();
    let mut stack = Stack { watching_cpu_seconds: Some(rounded(cpu_time.as_secs_f64())), ..Stack::default() };
    stack.unseen.extend(blind_spots::unwatched_target(topologies));
    for (topology, mut outcome) in topologies.iter().zip(outcomes) {
        let mut host = outcome.take_host(topology, generator_connections);
        stack.unseen.extend(blind_spots::on_machine(topology, &host, outcome.error));
        if blind_spots::hides_work(topology) {
            host.cpu.other_cores = None;
        }
        stack.hosts.push(host);
    }
    stack.unseen.extend(blind_spots::match_remote_backends(&mut stack.hosts, topologies));
    if let Some((local, remote)) = stack.hosts.split_first_mut() {
        // A remote machine may be this one, or a container on it.
        let boot_id = &topologies[0].system.boot_id;
        for (host, topology) in remote.iter_mut().zip(&topologies[1..]) {
            if !boot_id.is_empty() && topology.system.boot_id == *boot_id {
                reconcile(local, host);
            }
        }
    }
    stack
}

/// Computes each tier's CPU and connections per request, for the `requests` that ended in the measured `seconds`.
pub fn add_per_request_costs(stack: &mut Stack, requests: u64, seconds: f64) {
    for host in &mut stack.hosts {
        // A machine that was lost saw only the first part of them.
        let requests =
            requests as f64 * if host.lost.is_some() { (host.seconds / seconds).min(1.0) } else { 1.0 };
        let per_request = |total: f64| (requests >= 1.0).then(|| rounded(total / requests));
        for tier in &mut host.tiers {
            tier.cpu.us_per_request = tier.cpu.seconds.and_then(|seconds| per_request(seconds * 1e6));
            for accepted in tier.accepted.iter_mut().chain(&mut tier.accepted_from_itself) {
                // If most connections had closed by the next scan, those seen are a small and unknown fraction.
                let known = accepted.basis != AcceptedBasis::AtLeast
                    || accepted.kept_share.is_some_and(|kept| kept >= 0.5);
                accepted.per_request = per_request(accepted.connections as f64).filter(|_| known);
            }
        }
    }
}

/// Keeps two views of one machine from showing a tier twice, or counting each other's tiers as other processes.
fn reconcile(local: &mut Host, remote: &mut Host) {
    remote.tiers.retain(|tier| local.tiers.iter().all(|own| (own.pid, &own.name) != (tier.pid, &tier.name)));
    remote.cpu.tiers_cores = total_cores(&remote.tiers);
    let known = remote.cpu.other_cores.is_some() || remote.tiers.is_empty() && !local.tiers.is_empty();
    let theirs = remote.cpu.tiers_cores.unwrap_or(0.0);
    local.cpu.other_cores =
        local.cpu.other_cores.filter(|_| known).map(|cores| rounded((cores - theirs).max(0.0)));
    local.cpu.others.retain(|other| remote.tiers.iter().all(|tier| tier.name != other.name));
    remote.runs_generator = true;
    remote.cpu.generator_cores = local.cpu.generator_cores;
    remote.cpu.generator_allowed_cores.clone_from(&local.cpu.generator_allowed_cores);
    remote.cpu.other_cores = local.cpu.other_cores;
    remote.cpu.others.clone_from(&local.cpu.others);
}
