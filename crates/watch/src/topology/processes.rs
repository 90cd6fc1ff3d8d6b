//! Every process on a machine, and which program each belongs to.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;

use crate::machine::Machine;
use crate::procfs::process::{Stat, Usage};

/// Deeper than any real tree. It only guards against a loop of reused pids.
const MAX_DEPTH: usize = 128;

/// The name of the process under which plimsoll starts a server. What runs below it is not the generator's work.
pub const SUPERVISOR_NAME: &std::ffi::CStr = c"server-keeper";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    /// By its index in the list of programs.
    Program(usize),
    Generator,
}

/// Identifies a process, even if its pid is reused later.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Identity {
    pub pid: u32,
    pub started: u64,
}

impl From<&Stat> for Identity {
    fn from(stat: &Stat) -> Self {
        Self { pid: stat.pid, started: stat.started }
    }
}

/// Which processes to read again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Refresh {
    /// Those that are new or have an owner.
    Watched,
    All,
}

#[derive(Debug, Clone, Default)]
pub struct ProcessTable {
    /// Our own process, if this is our machine.
    generator: Option<u32>,
    processes: BTreeMap<u32, Stat>,
    owners: HashMap<Identity, Owner>,
}

impl ProcessTable {
    pub fn new(generator: Option<u32>) -> Self {
        Self { generator, ..Self::default() }
    }

    pub fn refresh(&mut self, machine: &Machine, refresh: Refresh) -> io::Result<()> {
        let names =
            machine.fs().list_all(&["/proc".to_owned()], usize::MAX)?.pop().flatten().unwrap_or_default();
        let present: HashSet<u32> = names.iter().filter_map(|name| name.parse().ok()).collect();
        let stale = |pid: &u32| {
            refresh == Refresh::All || self.processes.get(pid).is_none_or(|stat| self.owner(stat).is_some())
        };
        let mut pids: Vec<u32> = present.iter().copied().filter(stale).collect();
        // Parents first: a child that ends in between is then missed once, and not counted twice.
        pids.sort_by_key(|pid| (self.processes.get(pid).map_or(u64::MAX, |stat| stat.started), *pid));
        self.processes.retain(|pid, _| present.contains(pid));
        for batch in pids.chunks(256) {
            let paths: Vec<String> = batch.iter().map(|pid| format!("/proc/{pid}/stat")).collect();
            for (pid, text) in batch.iter().zip(machine.fs().read_all(&paths)?) {
                match text.as_deref().and_then(Stat::parse) {
                    Some(stat) => self.processes.insert(*pid, stat),
                    None => self.processes.remove(pid),
                };
            }
        }
        Ok(())
    }

    /// Assigns each process to the nearest root above it. An orphan and its children stay with their owner.
    pub fn assign(&mut self, roots: &HashMap<Identity, Owner>) {
        // A server may run inside the script or test runner that started the generator. The other programs that
        // such a process starts are not part of the server, and the time of those that end is not its own.
        let runners = self.roots_above_generator(roots);
        for pid in &runners {
            self.processes.entry(*pid).and_modify(|stat| stat.children = Usage::default());
        }
        let nearest = |stat, among: &HashMap<Identity, Owner>| {
            let stands_alone = |stat: &Stat| runners.contains(&stat.parent) && !stat.is_fork();
            let line = self
                .lineage(stat)
                .take(self.lineage(stat).position(stands_alone).map_or(MAX_DEPTH, |last| last + 1));
            let mut ancestors =
                line.take_while(|ancestor| ancestor.name.as_bytes() != SUPERVISOR_NAME.to_bytes());
            ancestors.find_map(|ancestor| among.get(&ancestor.into()).copied())
        };
        let owner = |stat| nearest(stat, roots).or_else(|| nearest(stat, &self.owners));
        self.owners = self.all().filter_map(|stat| Some((stat.into(), owner(stat)?))).collect();
    }

    fn roots_above_generator(&self, roots: &HashMap<Identity, Owner>) -> Vec<u32> {
        let generator = roots.iter().find(|(_, owner)| **owner == Owner::Generator);
        let above = generator
            .and_then(|(root, _)| self.find(*root))
            .into_iter()
            .flat_map(|own| self.lineage(own).skip(1));
        above.filter(|stat| roots.contains_key(&(*stat).into())).map(|stat| stat.pid).collect()
    }

    pub fn generator(&self) -> Option<&Stat> {
        self.get(self.generator?)
    }

    pub fn is_generator(&self, stat: &Stat) -> bool {
        Some(stat.pid) == self.generator
    }

    /// Whether it is our own process, or an ancestor of it.
    pub fn is_above_generator(&self, stat: &Stat) -> bool {
        self.generator().is_some_and(|own| self.lineage(own).any(|ancestor| ancestor.pid == stat.pid))
    }

    pub fn forget_owner(&mut self, owner: Owner) {
        self.owners.retain(|_, own| *own != owner);
    }

    pub fn forget_owners(&mut self) {
        self.owners.clear();
    }

    /// A process, followed by its ancestors.
    pub fn lineage<'a>(&'a self, stat: &'a Stat) -> impl Iterator<Item = &'a Stat> {
        std::iter::successors(Some(stat), |stat| self.get(stat.parent)).take(MAX_DEPTH)
    }

    pub fn descendants(&self, top: &Stat) -> Vec<&Stat> {
        self.all().filter(|stat| self.lineage(stat).skip(1).any(|above| above.pid == top.pid)).collect()
    }

    /// The CPU time of a process and its living descendants.
    pub fn ticks_of_tree(&self, top: &Stat) -> u64 {
        top.own.ticks() + self.descendants(top).iter().map(|stat| stat.own.ticks()).sum::<u64>()
    }

    pub fn all(&self) -> impl Iterator<Item = &Stat> {
        self.processes.values()
    }

    pub fn get(&self, pid: u32) -> Option<&Stat> {
        self.processes.get(&pid)
    }

    pub fn find(&self, identity: Identity) -> Option<&Stat> {
        self.get(identity.pid).filter(|stat| stat.started == identity.started)
    }

    pub fn is_alive(&self, identity: Identity) -> bool {
        self.find(identity).is_some_and(Stat::is_alive)
    }

    pub fn owner(&self, stat: &Stat) -> Option<Owner> {
        self.owners.get(&stat.into()).copied()
    }

    /// Zombies included, since their CPU time has not yet passed to a parent.
    pub fn members(&self, owner: Owner) -> impl Iterator<Item = &Stat> {
        self.all().filter(move |stat| self.owner(stat) == Some(owner))
    }

    pub fn living(&self, owner: Owner) -> Vec<&Stat> {
        self.members(owner).filter(|stat| stat.is_alive()).collect()
    }
}

#[cfg(test)]
impl FromIterator<Stat> for ProcessTable {
    fn from_iter<I: IntoIterator<Item = Stat>>(stats: I) -> Self {
        Self { processes: stats.into_iter().map(|stat| (stat.pid, stat)).collect(), ..Self::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn process(pid: u32, parent: u32) -> Stat {
        Stat { pid, parent, state: 'S', ..Stat::default() }
    }

    fn pids(processes: &ProcessTable, owner: Owner) -> Vec<u32> {
        processes.members(owner).map(|stat| stat.pid).collect()
    }

    #[test]
    fn what_a_test_runner_starts_beside_the_generator_is_not_its_server() {
        let forked = Stat { flags: 0x40, ..process(4, 1) };
        let mut processes: ProcessTable =
            [process(1, 0), process(2, 1), process(3, 1), forked, process(5, 3)].into_iter().collect();
        let root = |pid| Identity { pid, started: 0 };
        processes.assign(&HashMap::from([(root(1), Owner::Program(0)), (root(2), Owner::Generator)]));
        assert_eq!(
            (pids(&processes, Owner::Program(0)), pids(&processes, Owner::Generator)),
            (vec![1, 4], vec![2])
        );
    }

    #[test]
    fn the_nearest_root_wins_and_orphans_stay() {
        let tree = [(1, 0), (2, 1), (3, 2), (4, 3), (5, 2), (6, 1)];
        let mut processes: ProcessTable =
            tree.into_iter().map(|(pid, parent)| process(pid, parent)).collect();
        let root = |pid| Identity { pid, started: 0 };
        let roots = HashMap::from([(root(2), Owner::Generator), (root(3), Owner::Program(0))]);
        processes.assign(&roots);
        assert_eq!(
            (pids(&processes, Owner::Generator), pids(&processes, Owner::Program(0))),
            (vec![2, 5], vec![3, 4])
        );

        // The root has died, its child has a child of its own, and an unrelated process has the root's pid.
        processes.processes.extend([
            (4, process(4, 1)),
            (7, process(7, 4)),
            (3, Stat { started: 9, ..process(3, 1) }),
        ]);
        processes.assign(&roots);
        assert_eq!(pids(&processes, Owner::Program(0)), [4, 7]);
        assert!(!processes.is_alive(root(3)));
    }
}
