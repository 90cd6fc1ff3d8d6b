//! The programs of one machine, and how one is added.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io;
use std::net::SocketAddr;

use plimsoll_model::result::{FoundBy, Role};

use super::descriptors::{self, Descriptor};
use super::holders::HolderSearch;
use super::namespaces::Namespaces;
use super::naming::{self, Description};
use super::processes::{Identity, Owner, ProcessTable, Refresh};
use super::program::{Endpoint, Program};
use crate::machine::Machine;
use crate::net::Address;
use crate::procfs::process::Stat;
use crate::system::SystemInfo;

/// Far more than any stack has. It bounds the cost on a machine full of services.
pub const MAX_PROGRAMS: usize = 32;

/// Where the load is sent, as seen from one machine.
pub struct Target {
    pub addresses: Vec<SocketAddr>,
    /// The namespace that the load arrives in, if that is on this machine.
    pub namespace: Option<usize>,
    pub listener: Option<Endpoint>,
}

pub struct Topology {
    pub machine: Machine,
    pub system: SystemInfo,
    pub target: Target,
    pub processes: ProcessTable,
    pub namespaces: Namespaces,
    /// During a run programs are only added, so their indexes are stable.
    pub programs: Vec<Program>,
    /// Listeners that the stack uses and whose processes could not be found.
    pub ownerless: BTreeSet<Endpoint>,
}

impl Topology {
    pub fn new(machine: Machine, addresses: Vec<SocketAddr>) -> io::Result<Self> {
        let mut topology = Self {
            system: SystemInfo::read(&machine)?,
            target: Target { addresses, namespace: None, listener: None },
            processes: ProcessTable::new(machine.is_local().then(std::process::id)),
            namespaces: Namespaces::new(&machine)?,
            programs: Vec::new(),
            ownerless: BTreeSet::new(),
            machine,
        };
        topology.refresh_processes(Refresh::All)?;
        Ok(topology)
    }

    pub fn refresh_processes(&mut self, refresh: Refresh) -> io::Result<()> {
        self.processes.refresh(&self.machine, refresh)?;
        self.assign_owners();
        Ok(())
    }

    pub(super) fn assign_owners(&mut self) {
        let generator = self.processes.generator().map(|own| (own.into(), Owner::Generator));
        let mut roots: HashMap<Identity, Owner> = generator.into_iter().collect();
        for (index, program) in self.programs.iter().enumerate() {
            roots.extend(program.roots.iter().map(|root| (*root, Owner::Program(index))));
        }
        self.processes.assign(&roots);
    }

    /// Whether the machine has a readable /proc.
    pub fn has_processes(&self) -> bool {
        self.processes.all().next().is_some()
    }

    pub fn has_front(&self) -> bool {
        self.programs.iter().any(|program| program.role == Role::Front)
    }

    pub fn program_at(&self, endpoint: &Endpoint) -> Option<usize> {
        let listens = |program: &Program| {
            program.namespace == endpoint.namespace && program.addresses.contains(&endpoint.address)
        };
        self.programs.iter().position(listens)
    }

    /// The living processes of a program.
    pub fn processes_of(&self, program: usize) -> Vec<&Stat> {
        self.processes.living(Owner::Program(program))
    }

    pub fn newest_process_of(&self, program: usize) -> Option<&Stat> {
        self.processes_of(program).into_iter().max_by_key(|stat| (stat.started, stat.pid))
    }

    /// The roots of the `eligible` processes that listen on the `addresses` of a namespace.
    pub(super) fn holders(
        &self,
        namespace: usize,
        addresses: impl Fn(&Address) -> bool,
        eligible: impl Fn(&Stat) -> bool,
    ) -> io::Result<Vec<Identity>> {
        let sockets = self.namespaces[namespace].listening.iter().filter(|socket| addresses(&socket.address));
        let inodes = sockets.map(|socket| socket.inode).collect();
        HolderSearch { machine: &self.machine, processes: &self.processes, inodes }.roots(eligible)
    }

    /// Watches the program that listens on an endpoint, and returns its index.
    pub(super) fn watch_listener(
        &mut self,
        endpoint: &Endpoint,
        found_by: FoundBy,
    ) -> io::Result<Option<usize>> {
        let known = self.program_at(endpoint);
        if known.is_some() || self.ownerless.contains(endpoint) {
            return Ok(known);
        }
        let roots = self.holders(endpoint.namespace, |address| *address == endpoint.address, |_| true)?;
        let Some(top) = roots.first().and_then(|root| self.processes.find(*root)) else {
            tracing::debug!(address = %endpoint.address, "no visible process holds this listener");
            self.ownerless.insert(endpoint.clone());
            return Ok(None);
        };
        // A server worker may listen on its own address. A different program that a tier started is a tier itself.
        let index = match self.processes.owner(top) {
            Some(Owner::Program(index)) if self.programs[index].process_name == top.name => Some(index),
            _ => self.add_program(roots, found_by)?,
        };
        if let Some(index) = index {
            self.programs[index].addresses.insert(endpoint.address.clone());
        }
        Ok(index)
    }

    /// Watches the processes that match, with their descendants. Returns whether there were any.
    pub fn watch_matching(&mut self, matches: impl Fn(&Stat) -> bool) -> io::Result<bool> {
        let processes = &self.processes;
        let fits = |stat: &&Stat| stat.is_alive() && !processes.is_generator(stat) && matches(stat);
        let found: Vec<&Stat> = processes.all().filter(fits).collect();
        let unwatched = |stat: &&&Stat| !matches!(processes.owner(stat), Some(Owner::Program(_)));
        // A program that our own parent script started is not part of that script, even if they have the same name.
        let covers = |above: &Stat, stat: &Stat| {
            fits(&above) && (stat.is_fork() || !processes.is_above_generator(above))
        };
        let topmost = |stat: &&&Stat| !processes.lineage(stat).skip(1).any(|above| covers(above, stat));
        let roots =
            found.iter().filter(unwatched).filter(topmost).map(|stat| Identity::from(*stat)).collect();
        let any = !found.is_empty();
        self.add_program(roots, FoundBy::Request)?;
        Ok(any)
    }

    fn add_program(&mut self, roots: Vec<Identity>, found_by: FoundBy) -> io::Result<Option<usize>> {
        let top = roots.first().and_then(|root| self.processes.find(*root));
        let Some(top) = top.filter(|_| self.programs.len() < MAX_PROGRAMS) else { return Ok(None) };
        let Description { name, process_name, server, fingerprint } =
            naming::describe(&self.machine, &self.processes, top)?;
        let (name, pid) = (self.unused_name(&name), top.pid);
        tracing::debug!(machine = self.machine.name(), name, pid, ?found_by, "watching a new tier");
        let namespace = self.namespaces.of_process(pid)?;
        self.programs.push(Program {
            name,
            server,
            fingerprint,
            found_by,
            roots,
            process_name,
            namespace,
            ..Program::default()
        });
        self.assign_owners();
        let index = self.programs.len() - 1;
        self.inspect(index)?;
        Ok(Some(index))
    }

    fn unused_name(&self, name: &str) -> String {
        let numbered = (2..=MAX_PROGRAMS).map(|number| format!("{name} #{number}"));
        let mut names = std::iter::once(name.to_owned()).chain(numbered);
        names.find(|name| self.programs.iter().all(|other| other.name != *name)).unwrap_or_default()
    }

    /// Finds a program's listeners and logs among the descriptors of its top process and its newest.
    pub(super) fn inspect(&mut self, index: usize) -> io::Result<()> {
        let top = self.programs[index].roots[0].pid;
        let newest = self.newest_process_of(index).map(|stat| stat.pid).filter(|pid| *pid != top);
        let pids: Vec<u32> = std::iter::once(top).chain(newest).collect();
        let open = descriptors::lowest(&self.machine, &pids, 128)?;
        let held: HashSet<u64> = open.iter().filter_map(Descriptor::socket).collect();
        let program = &mut self.programs[index];
        let namespace = &mut self.namespaces[program.namespace];
        namespace.refresh_listening()?;
        let own = namespace.listening.iter().filter(|socket| held.contains(&socket.inode));
        program.addresses.extend(own.map(|socket| socket.address.clone()));
        program.log_files = descriptors::log_files(&self.machine, &open)?.into_iter().collect();
        program.hidden = open.is_empty();
        Ok(())
    }
}
