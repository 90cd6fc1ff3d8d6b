//! Finds the copies of a program that no connection led to, as behind a load balancer that sends them nothing.

use std::io;

use super::command::CommandLine;
use super::graph::Topology;
use crate::net::Namespace;
use crate::procfs::process::Stat;

const MAX_CANDIDATES: usize = 32;

/// The processes outside the stack that have a program's command line, apart from numbers.
///
/// Unrelated containers often run the same command, so only those in its own network namespace count.
pub fn unwatched(topology: &Topology, index: usize) -> io::Result<Vec<&Stat>> {
    let Topology { machine, processes, .. } = topology;
    let program = &topology.programs[index];
    let is_alike = |stat: &&Stat| {
        stat.is_alive()
            && !stat.is_fork()
            && stat.name == program.process_name
            && processes.owner(stat).is_none()
    };
    let alike: Vec<&Stat> = processes.all().filter(is_alike).take(MAX_CANDIDATES).collect();
    let pids: Vec<_> = alike.iter().map(|stat| Some(stat.pid)).collect();
    let facts = CommandLine::read(machine, &alike)?.into_iter().zip(Namespace::ids(machine, &pids)?);
    let own = (program.fingerprint, Some(topology.namespaces[program.namespace].id));
    let copies = alike
        .into_iter()
        .zip(facts)
        .filter(|(_, (command, id))| own.0.is_some() && (command.fingerprint(), *id) == own);
    Ok(copies.map(|(stat, _)| stat).collect())
}
