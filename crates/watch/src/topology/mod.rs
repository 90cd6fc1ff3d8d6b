//! Which programs on one machine make up the stack. It is found out by reading alone: nothing is connected to.

pub mod back_ends;
pub mod census;
pub mod descriptors;
mod holders;
mod namespaces;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::io;
use std::net::{IpAddr, SocketAddr};

use plimsoll_model::result::{FoundBy, Role, TierEventKind};

use crate::Machine;
use crate::net::{Address, Namespace};
use crate::procfs::process::{Stat, program_name};
use census::{Identity, Owner, ProcessTable};

/// Far more than any stack has. It bounds the cost on a machine full of services.
pub const MOST_PROGRAMS: usize = 32;

/// A listener's address, within a namespace.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub namespace: usize,
    pub address: Address,
}

/// A tree of processes that is watched as one tier.
pub struct Program {
    pub name: String,
    pub role: Role,
    pub found_by: FoundBy,
    /// Never empty. A root that has died stays until another takes its place.
    pub roots: Vec<Identity>,
    /// Those of the roots whose death has been reported.
    mourned: HashSet<Identity>,
    /// The root's name as the kernel has it.
    process_name: String,
    pub namespace: usize,
    pub addresses: BTreeSet<Address>,
    pub talks_to: BTreeSet<Place>,
    pub talks_to_remote: BTreeSet<SocketAddr>,
    /// Each with its size when it was found.
    pub log_files: BTreeMap<String, u64>,
    /// Whether its descriptors may not be read.
    pub hidden: bool,
}

pub struct Topology {
    pub machine: Machine,
    pub targets: Vec<SocketAddr>,
    /// Our own process, on our own machine.
    pub generator: Option<u32>,
    pub census: ProcessTable,
    /// The first is the one that the machine is watched from.
    pub namespaces: Vec<Namespace>,
    /// During a run, programs are only added, so each keeps its place.
    pub programs: Vec<Program>,
    /// The namespace that the load arrives in, if that is on this machine.
    pub target_namespace: Option<usize>,
    /// The listener that it arrives at.
    pub target: Option<Place>,
    /// Listeners that the stack uses and whose processes could not be found.
    pub ownerless: BTreeSet<Place>,
    /// The port of the SSH server that we came in through.
    login_port: Option<u16>,
    /// One process in each namespace that has an address; read when first needed.
    elsewhere: Option<BTreeMap<IpAddr, Vec<u32>>>,
}

impl Topology {
    pub fn new(machine: Machine, targets: Vec<SocketAddr>) -> io::Result<Self> {
        let login =
            if machine.is_local() { String::new() } else { machine.output("echo $SSH_CONNECTION")? };
        let mut topology = Self {
            login_port: login.split_whitespace().nth(3).and_then(|port| port.parse().ok()),
            generator: machine.is_local().then(std::process::id),
            namespaces: vec![Namespace::open(&machine, None)?],
            machine,
            targets,
            census: ProcessTable::default(),
            programs: Vec::new(),
            target_namespace: None,
            target: None,
            ownerless: BTreeSet::new(),
            elsewhere: None,
        };
        topology.count(true)?;
        Ok(topology)
    }

    /// Brings the census up to date.
    pub fn count(&mut self, everyone: bool) -> io::Result<()> {
        self.census.refresh(&self.machine, everyone)?;
        self.assign();
        Ok(())
    }

    fn assign(&mut self) {
        let generator = self.generator.and_then(|pid| self.census.get(pid));
        let mut roots: HashMap<Identity, Owner> =
            generator.map(|own| (own.into(), Owner::Generator)).into_iter().collect();
        for (index, program) in self.programs.iter().enumerate() {
            roots.extend(program.roots.iter().map(|root| (*root, Owner::Program(index))));
        }
        self.census.assign(&roots);
    }

    pub fn has_front(&self) -> bool {
        self.programs.iter().any(|program| program.role == Role::Front)
    }

    pub fn program_at(&self, place: &Place) -> Option<usize> {
        let listens = |program: &Program| {
            program.namespace == place.namespace && program.addresses.contains(&place.address)
        };
        self.programs.iter().position(listens)
    }

    /// Notes whether one of the target's addresses is on this machine. Seen from another machine, the loopback
    /// is not.
    pub fn claim_target(&mut self) -> io::Result<bool> {
        for target in self.targets.clone() {
            if self.target_namespace.is_none() && (self.machine.is_local() || !target.ip().is_loopback()) {
                self.target_namespace = self.namespace_with(target.ip())?;
            }
        }
        Ok(self.target_namespace.is_some())
    }

    /// Takes the target to be here if anything listens on its port, as behind a tunnel or a translated address.
    pub fn claim_target_by_port(&mut self) -> io::Result<bool> {
        self.namespaces[0].refresh_listening()?;
        self.target_namespace = self.listener_on_target_port(0).map(|_| 0);
        Ok(self.target_namespace.is_some())
    }

    fn listener_on_target_port(&self, namespace: usize) -> Option<Address> {
        let on_port = |address: &&Address| matches!(address, Address::Tcp(bound) if self.targets.iter().any(|target| target.port() == bound.port()));
        self.namespaces[namespace].listening.iter().map(|socket| &socket.address).find(on_port).cloned()
    }

    /// Finds the program that listens on the target's port, unless it is known or the target is not here.
    pub fn find_front(&mut self) -> io::Result<()> {
        let Some(namespace) = self.target_namespace.filter(|_| !self.has_front()) else { return Ok(()) };
        self.namespaces[namespace].refresh_listening()?;
        let exact = self.targets.iter().find_map(|target| self.namespaces[namespace].listener_for(*target));
        let by_port = || self.listener_on_target_port(namespace).filter(|_| !self.machine.is_local());
        self.target = exact.or_else(by_port).map(|address| Place { namespace, address });
        let Some(place) = self.target.clone() else { return Ok(()) };
        if let Some(index) = self.adopt_listener(&place, FoundBy::Port)? {
            self.programs[index].role = Role::Front;
            return self.follow_port_mapping(index);
        }
        // Without the right to see who holds the socket, the first program that the user named is our best guess.
        if let Some(program) =
            self.programs.iter_mut().find(|program| program.hidden && program.namespace == namespace)
        {
            (program.role, program.found_by) = (Role::Front, FoundBy::Inference);
            program.addresses.insert(place.address.clone());
            self.ownerless.remove(&place);
        }
        Ok(())
    }

    /// The program that serves a listener, which is watched from now on.
    fn adopt_listener(&mut self, place: &Place, found_by: FoundBy) -> io::Result<Option<usize>> {
        let known = self.program_at(place);
        if known.is_some() || self.ownerless.contains(place) {
            return Ok(known);
        }
        let roots =
            self.holders(&self.inodes_at(place.namespace, |address| *address == place.address), |_| true)?;
        let Some(top) = roots.first().and_then(|root| self.census.find(*root)) else {
            self.ownerless.insert(place.clone());
            return Ok(None);
        };
        // A worker may listen on an address of its own. A different program that a tier started is a tier itself.
        let index = match self.census.owner(top) {
            Some(Owner::Program(index)) if self.programs[index].process_name == top.name => Some(index),
            _ => self.adopt(roots, found_by)?,
        };
        if let Some(index) = index {
            self.programs[index].addresses.insert(place.address.clone());
        }
        Ok(index)
    }

    fn inodes_at(&self, namespace: usize, wanted: impl Fn(&Address) -> bool) -> HashSet<u64> {
        let sockets = self.namespaces[namespace].listening.iter();
        sockets.filter(|socket| wanted(&socket.address)).map(|socket| socket.inode).collect()
    }

    /// Watches the processes that match, with their trees, and says whether there were any.
    pub fn adopt_matching(&mut self, matches: impl Fn(&Stat) -> bool) -> io::Result<bool> {
        let fits = |stat: &&Stat| stat.is_alive() && Some(stat.pid) != self.generator && matches(stat);
        let found: Vec<&Stat> = self.census.all().filter(fits).collect();
        let unwatched = |stat: &&&Stat| !matches!(self.census.owner(stat), Some(Owner::Program(_)));
        // What a script started beside us is not a part of that script, even if the two share a name.
        let covers =
            |above: &Stat, stat: &Stat| fits(&above) && (stat.is_fork() || !self.is_above_generator(above));
        let topmost = |stat: &&&Stat| !self.census.lineage(stat).skip(1).any(|above| covers(above, stat));
        let roots =
            found.iter().filter(unwatched).filter(topmost).map(|stat| Identity::from(*stat)).collect();
        let any = !found.is_empty();
        self.adopt(roots, FoundBy::Request)?;
        Ok(any)
    }

    fn adopt(&mut self, roots: Vec<Identity>, found_by: FoundBy) -> io::Result<Option<usize>> {
        let top = roots.first().and_then(|root| self.census.find(*root));
        let Some(top) = top.filter(|_| self.programs.len() < MOST_PROGRAMS) else { return Ok(None) };
        let (process_name, pid) = (top.name.clone(), top.pid);
        let bare = program_name(&process_name);
        let numbered =
            (1..).map(|number| if number == 1 { bare.to_owned() } else { format!("{bare} #{number}") });
        let name =
            numbered.take(MOST_PROGRAMS).find(|name| self.programs.iter().all(|other| other.name != *name));
        let program = Program {
            name: name.unwrap_or_default(),
            role: Role::Other,
            found_by,
            roots,
            mourned: HashSet::new(),
            process_name,
            namespace: self.namespace_of(pid)?,
            addresses: BTreeSet::new(),
            talks_to: BTreeSet::new(),
            talks_to_remote: BTreeSet::new(),
            log_files: BTreeMap::new(),
            hidden: false,
        };
        self.programs.push(program);
        self.assign();
        let index = self.programs.len() - 1;
        self.inspect(index)?;
        Ok(Some(index))
    }

    /// Learns a program's listeners and logs from its top process and its newest.
    fn inspect(&mut self, index: usize) -> io::Result<()> {
        let top = self.programs[index].roots[0].pid;
        let newest = self.newest_of(index).map(|stat| stat.pid).filter(|pid| *pid != top);
        let pids: Vec<u32> = std::iter::once(top).chain(newest).collect();
        let open = descriptors::lowest(&self.machine, &pids, 128)?;
        let held: HashSet<u64> = open.iter().filter_map(descriptors::Descriptor::socket).collect();
        let program = &mut self.programs[index];
        let namespace = &mut self.namespaces[program.namespace];
        namespace.refresh_listening()?;
        let own = namespace.listening.iter().filter(|socket| held.contains(&socket.inode));
        program.addresses.extend(own.map(|socket| socket.address.clone()));
        program.log_files = descriptors::log_files(&self.machine, &open)?.into_iter().collect();
        program.hidden = open.is_empty();
        Ok(())
    }

    pub fn newest_of(&self, index: usize) -> Option<&Stat> {
        self.census.living(Owner::Program(index)).into_iter().max_by_key(|stat| (stat.started, stat.pid))
    }

    /// Notices the roots of a program that have died, and looks for their successors.
    pub fn check_life(&mut self, index: usize) -> io::Result<Vec<(TierEventKind, u32)>> {
        let (alive, dead): (Vec<Identity>, Vec<Identity>) =
            self.programs[index].roots.iter().partition(|root| self.census.is_alive(**root));
        let Some(since) = dead.iter().map(|root| root.started).max() else { return Ok(Vec::new()) };
        let successors = self.successors(index, since, &alive)?;
        let namespace = successors.first().map(|root| self.namespace_of(root.pid)).transpose()?;

        let program = &mut self.programs[index];
        let unmourned = dead.iter().filter(|root| program.mourned.insert(**root));
        let mut events: Vec<_> = unmourned.map(|root| (TierEventKind::Died, root.pid)).collect();
        events.extend(successors.iter().map(|root| (TierEventKind::Restarted, root.pid)));
        if let Some(namespace) = namespace {
            (program.roots, program.namespace) = ([successors, alive].concat(), namespace);
            program.mourned.clear();
            self.assign();
            // The events matter more than the successor's logs.
            let _ = self.inspect(index);
        }
        Ok(events)
    }

    fn successors(&mut self, index: usize, since: u64, alive: &[Identity]) -> io::Result<Vec<Identity>> {
        self.namespaces[self.programs[index].namespace].refresh_listening()?;
        let program = &self.programs[index];
        // Workers that have lost their master still hold its sockets, but have not taken its place.
        let newcomer = |stat: &Stat| match self.census.owner(stat) {
            Some(Owner::Program(owner)) if owner != index || stat.is_fork() => false,
            _ => {
                stat.started >= since && !self.census.lineage(stat).any(|above| alive.contains(&above.into()))
            }
        };
        if !program.addresses.is_empty() && !program.hidden {
            return self.holders(
                &self.inodes_at(program.namespace, |address| program.addresses.contains(address)),
                newcomer,
            );
        }
        let namesake = |stat: &&Stat| stat.is_alive() && stat.name == program.process_name && newcomer(stat);
        Ok(self
            .census
            .all()
            .filter(namesake)
            .min_by_key(|stat| stat.started)
            .map(Identity::from)
            .into_iter()
            .collect())
    }

    /// Between runs: follows the programs that were restarted, and forgets those that are gone.
    pub fn renew(&mut self) -> io::Result<()> {
        self.count(true)?;
        for index in 0..self.programs.len() {
            self.check_life(index)?;
        }
        let before = self.programs.len();
        self.programs.retain_mut(|program| {
            program.roots.retain(|root| !program.mourned.contains(root));
            !program.roots.is_empty()
        });
        if self.programs.len() < before {
            self.census.forget_owners();
            self.assign();
        }
        self.ownerless.retain(|place| Some(place) == self.target.as_ref() && self.programs.len() == before);
        self.find_front()
    }
}
