//! Finds the network namespace, and so the container, of an address or a process.

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::net::IpAddr;
use std::ops::{Deref, DerefMut};

use super::processes::ProcessTable;
use crate::machine::Machine;
use crate::net::Namespace;

/// The namespaces opened so far, as a slice. The first is the one that the machine is watched from.
pub struct Namespaces {
    machine: Machine,
    open: Vec<Namespace>,
    /// For each address of the other namespaces, one pid from each that has it. It is read on first use.
    pids_by_address: Option<BTreeMap<IpAddr, Vec<u32>>>,
}

impl Namespaces {
    pub fn new(machine: &Machine) -> io::Result<Self> {
        Ok(Self {
            machine: machine.clone(),
            open: vec![Namespace::open(machine, None)?],
            pids_by_address: None,
        })
    }

    pub fn of_process(&mut self, pid: u32) -> io::Result<usize> {
        let Some(id) = Namespace::ids(&self.machine, &[Some(pid)])?[0] else { return Ok(0) };
        let known = self.open.iter().position(|namespace| namespace.id == id);
        if known == Some(0) {
            return Ok(0);
        }
        // Another namespace is read through one of its processes, and the last one used may have ended.
        let mut namespace = Namespace::open(&self.machine, Some(pid))?;
        namespace.refresh_listening()?;
        match known {
            Some(index) => self.open[index] = namespace,
            None => self.open.push(namespace),
        }
        Ok(known.unwrap_or(self.open.len() - 1))
    }

    /// Puts the namespace of a process in the place of one that has ended, as after a container's restart.
    pub fn replace(&mut self, index: usize, pid: u32) -> io::Result<()> {
        self.open[index] = Namespace::open(&self.machine, Some(pid))?;
        self.forget_addresses();
        Ok(())
    }

    /// Containers may have come and gone.
    pub fn forget_addresses(&mut self) {
        self.pids_by_address = None;
    }

    /// The namespace that has an address. `None` if several containers have it, as on separate networks.
    pub fn with_address(&mut self, address: IpAddr, processes: &ProcessTable) -> io::Result<Option<usize>> {
        if self.open[0].has(address) {
            return Ok(Some(0));
        }
        if self.pids_by_address.is_none() {
            self.pids_by_address = Some(self.read_addresses(processes)?);
        }
        match self.pids_by_address.as_ref().and_then(|pids| pids.get(&address)).map(Vec::as_slice) {
            Some(&[pid]) => self.of_process(pid).map(|index| Some(index).filter(|index| *index > 0)),
            _ => Ok(None),
        }
    }

    /// One process of each namespace but the first.
    pub fn others(&self, processes: &ProcessTable) -> io::Result<Vec<u32>> {
        let mut processes: Vec<_> = processes.all().filter(|stat| !stat.is_kernel_thread()).collect();
        // The oldest process of a namespace is the most likely to last.
        processes.sort_by_key(|stat| stat.started);
        let pids: Vec<Option<u32>> = processes.iter().map(|stat| Some(stat.pid)).collect();
        let mut seen = HashSet::from([self.open[0].id]);
        let ids = processes.iter().zip(Namespace::ids(&self.machine, &pids)?);
        Ok(ids.filter(|(_, id)| id.is_some_and(|id| seen.insert(id))).map(|(stat, _)| stat.pid).collect())
    }

    fn read_addresses(&self, processes: &ProcessTable) -> io::Result<BTreeMap<IpAddr, Vec<u32>>> {
        let mut addresses = BTreeMap::<IpAddr, Vec<u32>>::new();
        for pid in self.others(processes)? {
            for address in Namespace::addresses_of(&self.machine, Some(pid))? {
                addresses.entry(address).or_default().push(pid);
            }
        }
        Ok(addresses)
    }
}

impl Deref for Namespaces {
    type Target = [Namespace];

    fn deref(&self) -> &[Namespace] {
        &self.open
    }
}

impl DerefMut for Namespaces {
    fn deref_mut(&mut self) -> &mut [Namespace] {
        &mut self.open
    }
}
