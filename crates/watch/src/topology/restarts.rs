//! Notices programs that die, and finds the processes that replace them.

use std::io;

use plimsoll_model::result::TierEventKind;

use super::front;
use super::graph::Topology;
use super::processes::{Identity, Owner, Refresh};
use crate::procfs::process::Stat;

/// Returns the deaths and restarts of a program's roots since the last call, each with its pid.
pub fn check(topology: &mut Topology, index: usize) -> io::Result<Vec<(TierEventKind, u32)>> {
    let (alive, dead): (Vec<Identity>, Vec<Identity>) =
        topology.programs[index].roots.iter().partition(|root| topology.processes.is_alive(**root));
    let Some(since) = dead.iter().map(|root| root.started).max() else { return Ok(Vec::new()) };
    let successors = successors(topology, index, since, &alive)?;
    let namespace = successors.first().map(|root| topology.namespaces.of_process(root.pid)).transpose()?;

    let program = &mut topology.programs[index];
    let newly_dead = dead.iter().filter(|root| program.reported_dead.insert(**root));
    let mut events: Vec<_> = newly_dead.map(|root| (TierEventKind::Died, root.pid)).collect();
    events.extend(successors.iter().map(|root| (TierEventKind::Restarted, root.pid)));
    if let Some(namespace) = namespace {
        (program.roots, program.namespace) = ([successors, alive].concat(), namespace);
        program.reported_dead.clear();
        topology.assign_owners();
        // The events matter more than the successor's logs.
        let _ = topology.inspect(index);
    }
    Ok(events)
}

fn successors(
    topology: &mut Topology,
    index: usize,
    since: u64,
    alive: &[Identity],
) -> io::Result<Vec<Identity>> {
    let (program, processes) = (&topology.programs[index], &topology.processes);
    topology.namespaces[program.namespace].refresh_listening()?;
    // Server workers that have lost their master still hold its sockets, but have not replaced it.
    let is_new = |stat: &Stat| match processes.owner(stat) {
        Some(Owner::Program(owner)) if owner != index || stat.is_fork() => false,
        _ => stat.started >= since && !processes.lineage(stat).any(|above| alive.contains(&above.into())),
    };
    if !program.addresses.is_empty() && !program.hidden {
        return topology.holders(program.namespace, |address| program.addresses.contains(address), is_new);
    }
    let same_name = |stat: &&Stat| stat.is_alive() && stat.name == program.process_name && is_new(stat);
    let oldest = processes.all().filter(same_name).min_by_key(|stat| stat.started);
    Ok(oldest.map(Identity::from).into_iter().collect())
}

/// Before each run: follows the programs that were restarted, and forgets those that are gone.
pub fn update_between_runs(topology: &mut Topology) -> io::Result<()> {
    topology.refresh_processes(Refresh::All)?;
    let before = topology.programs.len();
    for index in 0..before {
        check(topology, index)?;
    }
    topology.programs.retain_mut(|program| {
        program.roots.retain(|root| !program.reported_dead.contains(root));
        !program.roots.is_empty()
    });
    let any_gone = topology.programs.len() < before;
    if any_gone {
        topology.processes.forget_owners();
        topology.assign_owners();
    }
    topology.ownerless.retain(|listener| Some(listener) == topology.target.listener.as_ref() && !any_gone);
    front::find(topology)
}
