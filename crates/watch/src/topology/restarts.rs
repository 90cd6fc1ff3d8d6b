//! Notices programs that die, and finds the processes that replace them.

use std::io;

use plimsoll_model::result::TierEventKind;

use super::command::CommandLine;
use super::front;
use super::graph::Topology;
use super::processes::{Identity, Owner, Refresh};
use super::program::Program;
use super::route::Routes;
use crate::net::Namespace;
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
        let holders =
            topology.holders(program.namespace, |address| program.addresses.contains(address), is_new)?;
        if !holders.is_empty() || program.namespace == 0 || !alive.is_empty() {
            return Ok(holders);
        }
        let namesakes = processes.all().filter(|stat| stat.name == program.process_name && is_new(stat));
        let tops = namesakes.filter(|stat| stat.is_alive() && !stat.is_fork()).cloned().collect();
        return in_restarted_container(topology, index, tops);
    }
    let same_name = |stat: &&Stat| stat.is_alive() && stat.name == program.process_name && is_new(stat);
    let oldest = processes.all().filter(same_name).min_by_key(|stat| stat.started);
    Ok(oldest.map(Identity::from).into_iter().collect())
}

/// A container that is restarted gets a new namespace. Its server is known by its command line.
fn in_restarted_container(
    topology: &mut Topology,
    index: usize,
    tops: Vec<Stat>,
) -> io::Result<Vec<Identity>> {
    let program = &topology.programs[index];
    let commands = CommandLine::read(&topology.machine, &tops.iter().collect::<Vec<_>>())?;
    let ids = Namespace::ids(&topology.machine, &tops.iter().map(|top| Some(top.pid)).collect::<Vec<_>>())?;
    let is_unknown = |id: u64| topology.namespaces.iter().all(|known| known.id != id);
    let mut all = tops.iter().zip(commands).zip(ids);
    let found = all.find(|((_, command), id)| {
        command.fingerprint() == program.fingerprint && id.is_some_and(is_unknown)
    });
    let Some(((top, _), _)) = found else { return Ok(Vec::new()) };
    let has_ended = |other: &Program| {
        other.namespace != program.namespace
            || !other.roots.iter().any(|root| topology.processes.is_alive(*root))
    };
    if topology.programs.iter().all(has_ended) {
        // In the same place, the listeners that other tiers and the target refer to stay valid.
        topology.namespaces.replace(program.namespace, top.pid)?;
    }
    Ok(vec![top.into()])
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
        !program.roots.is_empty() && !program.is_retired
    });
    let any_gone = topology.programs.len() < before;
    if any_gone {
        topology.processes.forget_owners();
        topology.assign_owners();
        topology.namespaces.forget_addresses();
        topology.routes = Routes::default();
        if !topology.has_front() {
            topology.target.forget_arrivals();
        }
    }
    topology.routes.forget_unknown();
    topology.ownerless.retain(|listener| Some(listener) == topology.target.listener.as_ref() && !any_gone);
    front::find(topology)
}
