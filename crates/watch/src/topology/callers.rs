//! Finds which program holds the client's end of a connection. That is the only proof that it calls a backend.

use std::collections::{HashMap, HashSet};
use std::io;

use super::graph::Topology;
use super::sockets::{Destination, Side, Socket};
use super::{descriptors, edges};
use crate::net::Address;

/// How much is read in one attempt to find who holds some connections.
const DESCRIPTORS_PER_ATTEMPT: usize = 768;
const PROCESSES_PER_ATTEMPT: usize = 24;
/// After this many attempts, the connections to a destination with no known caller are taken to be someone else's.
const MAX_ATTEMPTS: u32 = 40;
/// The same once it has a caller. These attempts only look for more callers.
const MAX_ATTEMPTS_WITH_A_CALLER: u32 = 3;
/// It bounds the memory and the work for a tier that calls ever new addresses.
const MAX_DESTINATIONS: usize = 1024;
/// Sockets that nearly every service is connected to, and that do none of a request's work.
const SYSTEM_SOCKETS: [&str; 7] =
    ["/systemd/", "/dbus/", "/dev/log", "/nscd/", "/sss/", "/.X11-unix/", "/run/user/"];

#[derive(Default)]
pub struct Callers {
    /// By the socket's inode. `None` if it was not among all the descriptors of all the programs.
    owners: HashMap<u64, Option<usize>>,
    attempts: HashMap<Destination, u32>,
    /// How many programs and processes were watched at the last attempt. A new one may hold what was not found.
    programs: usize,
    processes: usize,
    rounds: usize,
}

impl Callers {
    /// The program that holds a client's socket. One that was not traced is given to one of its destination's callers.
    pub fn of(&self, topology: &Topology, socket: &Socket) -> Option<usize> {
        let Side::Client { inode } = socket.side else { return None };
        if let Some(owner) = inode.and_then(|inode| self.owners.get(&inode)) {
            return *owner;
        }
        let callers: Vec<usize> = edges::callers(topology, &socket.destination)
            .filter(|caller| topology.programs[*caller].namespace == socket.namespace)
            .collect();
        callers.get(socket.connection as usize % callers.len().max(1)).copied()
    }

    pub fn is_worth_tracing(&self, topology: &Topology, destination: &Destination) -> bool {
        let has_caller = edges::callers(topology, destination).next().is_some();
        let limit = if has_caller { MAX_ATTEMPTS_WITH_A_CALLER } else { MAX_ATTEMPTS };
        !is_system_socket(destination)
            && self
                .attempts
                .get(destination)
                .map_or(self.attempts.len() < MAX_DESTINATIONS, |attempts| *attempts < limit)
    }

    /// Looks for a namespace's client sockets among the descriptors of its programs, and watches what they lead to.
    pub fn trace(&mut self, topology: &mut Topology, namespace: usize, sockets: &[Socket]) -> io::Result<()> {
        self.reconsider(topology);
        let unknown = sockets.iter().filter_map(|socket| match socket.side {
            Side::Client { inode: Some(inode) }
                if !socket.carries_load && !self.owners.contains_key(&inode) =>
            {
                Some((inode, &socket.destination))
            }
            _ => None,
        });
        let wanted: HashMap<u64, &Destination> =
            unknown.filter(|(_, destination)| self.is_worth_tracing(topology, destination)).collect();
        if wanted.is_empty() {
            return Ok(());
        }
        let (held, is_complete) = self.sockets_held(topology, namespace)?;
        let mut found = HashSet::new();
        for (inode, destination) in &wanted {
            let owner = held.get(inode).copied();
            found.extend(owner.map(|owner| (owner, *destination)));
            if owner.is_some() || is_complete {
                self.owners.insert(*inode, owner);
            }
        }
        for destination in wanted.into_values().collect::<HashSet<_>>() {
            *self.attempts.entry(destination.clone()).or_default() += 1;
        }
        found.into_iter().try_for_each(|(caller, destination)| edges::add(topology, caller, destination))
    }

    fn reconsider(&mut self, topology: &Topology) {
        let programs = topology.programs.len();
        let processes = (0..programs).map(|index| topology.processes_of(index).len()).sum();
        if programs != self.programs {
            self.attempts.clear();
        }
        if (programs, processes) != (self.programs, self.processes) {
            self.owners.retain(|_, owner| owner.is_some());
        }
        (self.programs, self.processes) = (programs, processes);
    }

    /// The program that holds each socket, and whether every descriptor was read.
    fn sockets_held(
        &mut self,
        topology: &Topology,
        namespace: usize,
    ) -> io::Result<(HashMap<u64, usize>, bool)> {
        let (mut programs, mut has_all_processes) = (HashMap::new(), true);
        for (index, program) in topology.programs.iter().enumerate().filter(|(_, p)| p.namespace == namespace)
        {
            let mut members = topology.processes_of(index);
            has_all_processes &= members.len() <= PROCESSES_PER_ATTEMPT;
            fastrand::shuffle(&mut members);
            members.truncate(if program.hidden { 0 } else { PROCESSES_PER_ATTEMPT });
            programs.extend(members.iter().map(|stat| (stat.pid, index)));
        }
        let pids: Vec<u32> = programs.keys().copied().collect();
        let sample = descriptors::sample(&topology.machine, &pids, DESCRIPTORS_PER_ATTEMPT, self.rounds)?;
        self.rounds += 1;
        let held = sample.open.iter().filter_map(|open| Some((open.socket()?, *programs.get(&open.pid)?)));
        Ok((held.collect(), has_all_processes && sample.is_complete))
    }
}

pub fn is_system_socket(destination: &Destination) -> bool {
    let Destination::Local(endpoint) = destination else { return false };
    matches!(&endpoint.address, Address::Unix(path) if SYSTEM_SOCKETS.iter().any(|part| path.contains(part)))
}
