//! The programs of one machine, and how one is added.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::io;
use std::net::SocketAddr;

use plimsoll_model::result::{FoundBy, Role};

use super::descriptors::{self, Descriptor};
use super::holders::HolderSearch;
use super::namespaces::Namespaces;
use super::naming::{self, Description};
use super::owners::Owners;
use super::processes::{Identity, Owner, ProcessTable, Refresh};
use super::program::{Endpoint, Program};
use super::route::Routes;
use super::target::Target;
use crate::machine::Machine;
use crate::net::{Address, Namespace};
use crate::procfs::process::Stat;
use crate::system::SystemInfo;

/// Far more than any stack has. It bounds the cost on a machine full of services.
pub const MAX_PROGRAMS: usize = 32;

pub struct Topology {
    pub machine: Machine,
    pub system: SystemInfo,
    pub target: Target,
    pub processes: ProcessTable,
    pub namespaces: Namespaces,
    pub routes: Routes,
    /// During a run programs are only added, so their indexes are stable.
    pub programs: Vec<Program>,
    /// Listeners that the stack uses and whose processes could not be found.
    pub ownerless: BTreeSet<Endpoint>,
}

impl Topology {
    pub fn new(machine: Machine, addresses: Vec<SocketAddr>) -> io::Result<Self> {
        let mut topology = Self {
            system: SystemInfo::read(&machine)?,
            target: Target::new(addresses),
            processes: ProcessTable::new(machine.is_local().then(std::process::id)),
            namespaces: Namespaces::new(&machine)?,
            routes: Routes::default(),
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
        for (index, program) in self.programs.iter().enumerate().filter(|(_, program)| !program.is_retired) {
            roots.extend(
                program.roots.iter().chain(&program.companions).map(|top| (*top, Owner::Program(index))),
            );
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

    /// The same without its companions, and what else they have started.
    pub fn server_processes_of(&self, program: usize) -> Vec<&Stat> {
        let Program { roots, companions, .. } = &self.programs[program];
        let is_server = |stat: &&Stat| {
            let mut above = self.processes.lineage(stat).map(Identity::from);
            above
                .find(|top| roots.contains(top) || companions.contains(top))
                .is_none_or(|top| roots.contains(&top))
        };
        self.processes_of(program).into_iter().filter(is_server).collect()
    }

    pub fn newest_process_of(&self, program: usize) -> Option<&Stat> {
        self.server_processes_of(program).into_iter().max_by_key(|stat| (stat.started, stat.pid))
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
        let mut roots = self.holders(endpoint.namespace, |address| *address == endpoint.address, |_| true)?;
        // A container has so few programs that one can be told apart without being named.
        if roots.is_empty() && endpoint.namespace > 0 {
            let owners = Owners::read(&self.machine, &self.processes, &self.namespaces[endpoint.namespace])?;
            roots.extend(self.likely_owner(&owners, endpoint));
        }
        let Some(top) = roots.first().and_then(|root| self.processes.find(*root)) else {
            tracing::debug!(address = %endpoint.address, "no visible process holds this listener");
            self.ownerless.insert(endpoint.clone());
            return Ok(None);
        };
        let index = match self.program_run_by(top) {
            None => self.add_program(roots, found_by)?,
            known => known,
        };
        if let Some(index) = index {
            self.programs[index].addresses.insert(endpoint.address.clone());
        }
        Ok(index)
    }

    /// Watches the programs at a container's listeners. Those that have none are no loss, as the stack may never use them.
    pub(super) fn watch_named_listeners(
        &mut self,
        listeners: impl IntoIterator<Item = Endpoint>,
    ) -> io::Result<()> {
        let used_by_the_stack = self.ownerless.clone();
        for listener in listeners {
            self.watch_listener(&listener, FoundBy::Request)?;
        }
        self.ownerless = used_by_the_stack;
        Ok(())
    }

    fn likely_owner(&self, owners: &Owners, listener: &Endpoint) -> Option<Identity> {
        let named = self.programs.iter().filter(|program| program.was_named);
        let named: Vec<Identity> = named.flat_map(|program| program.roots.clone()).collect();
        let is_target = self.target.listener_in(listener.namespace) == Some(listener);
        owners.of(&listener.address, is_target.then_some(&named))
    }

    /// Gives each program whose descriptors are hidden the listeners that can only be its own.
    pub(super) fn attribute_hidden_listeners(&mut self) -> io::Result<()> {
        let hidden = self.programs.iter().filter(|program| program.hidden);
        for namespace in hidden.map(|program| program.namespace).collect::<BTreeSet<_>>() {
            self.namespaces[namespace].refresh_listening()?;
            let owners = Owners::read(&self.machine, &self.processes, &self.namespaces[namespace])?;
            for socket in &self.namespaces[namespace].listening {
                let listener = Endpoint { namespace, address: socket.address.clone() };
                let top = self.likely_owner(&owners, &listener).and_then(|top| self.processes.find(top));
                if let Some(index) = top.and_then(|top| self.program_run_by(top)) {
                    self.ownerless.remove(&listener);
                    self.programs[index].addresses.insert(listener.address);
                }
            }
        }
        Ok(())
    }

    /// A server worker may listen on its own address. A different program that a tier started is a tier itself.
    fn program_run_by(&self, process: &Stat) -> Option<usize> {
        match self.processes.owner(process)? {
            Owner::Program(index) if self.programs[index].process_name == process.name => Some(index),
            _ => None,
        }
    }

    /// Stops watching a program, unless the user named it. Returns the programs that it was seen to call.
    pub(super) fn retire(&mut self, index: usize) -> Vec<usize> {
        if self.programs[index].was_named {
            return Vec::new();
        }
        let Program { name, roots, talks_to, .. } = std::mem::take(&mut self.programs[index]);
        tracing::debug!(machine = self.machine.name(), name, "not a tier after all");
        self.programs[index] = Program { roots, is_retired: true, ..Program::default() };
        self.processes.forget_owner(Owner::Program(index));
        self.assign_owners();
        talks_to.iter().filter_map(|listener| self.program_at(listener)).collect()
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
        let roots: Vec<&Stat> = found.iter().filter(unwatched).filter(topmost).copied().collect();
        // A tier's sockets are read in one namespace, so each container's processes are a tier of their own.
        let ids =
            Namespace::ids(&self.machine, &roots.iter().map(|stat| Some(stat.pid)).collect::<Vec<_>>())?;
        let mut by_namespace = BTreeMap::<Option<u64>, Vec<Identity>>::new();
        for (root, id) in roots.into_iter().zip(ids) {
            by_namespace.entry(id).or_default().push(root.into());
        }
        let any = !found.is_empty();
        let found: HashSet<Identity> = found.into_iter().map(Identity::from).collect();
        for roots in by_namespace.into_values() {
            self.add_program(roots, FoundBy::Request)?;
        }
        for program in &mut self.programs {
            program.was_named |= program.roots.iter().any(|root| found.contains(root));
        }
        self.attribute_hidden_listeners()?;
        Ok(any)
    }

    pub(super) fn add_program(
        &mut self,
        roots: Vec<Identity>,
        found_by: FoundBy,
    ) -> io::Result<Option<usize>> {
        let top = roots.first().and_then(|root| self.processes.find(*root));
        let Some(top) = top.filter(|_| self.programs.len() < MAX_PROGRAMS) else { return Ok(None) };
        let Description { name, process_name, server, fingerprint, .. } =
            naming::describe(&self.machine, &self.processes, top)?;
        let container = match self.processes.owner(top) {
            Some(Owner::Program(above)) => self.programs[above].container.clone(),
            _ => None,
        };
        let (name, pid) = (self.unused_name(&name), top.pid);
        tracing::debug!(machine = self.machine.name(), name, pid, ?found_by, "watching a new tier");
        let namespace = self.namespaces.of_process(pid)?;
        self.programs.push(Program {
            name,
            server,
            fingerprint,
            container,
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
