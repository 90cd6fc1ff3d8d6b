//! Finds the network namespace, and so the container, of an address or a process.

use std::collections::BTreeMap;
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

    /// The namespace that has an address. `None` if several have it and none of them is open yet.
    pub fn with_address(&mut self, address: IpAddr, processes: &ProcessTable) -> io::Result<Option<usize>> {
        if let Some(known) = self.open.iter().position(|namespace| namespace.has(address)) {
            return Ok(Some(known));
        }
        if self.pids_by_address.is_none() {
            self.pids_by_address = Some(self.read_addresses(processes)?);
        }
        match self.pids_by_address.as_ref().and_then(|pids| pids.get(&address)).map(Vec::as_slice) {
            Some(&[pid]) => self.of_process(pid).map(|index| Some(index).filter(|index| *index > 0)),
            _ => Ok(None),
        }
    }

    fn read_addresses(&self, processes: &ProcessTable) -> io::Result<BTreeMap<IpAddr, Vec<u32>>> {
        let mut processes: Vec<_> = processes.all().filter(|stat| !stat.is_kernel_thread()).collect();
        // The oldest process of a namespace is the most likely to last.
        processes.sort_by_key(|stat| stat.started);
        let pids: Vec<Option<u32>> = processes.iter().map(|stat| Some(stat.pid)).collect();
        let mut seen = vec![self.open[0].id];
        let mut addresses = BTreeMap::<IpAddr, Vec<u32>>::new();
        for (stat, id) in processes.iter().zip(Namespace::ids(&self.machine, &pids)?) {
            if let Some(id) = id.filter(|id| !seen.contains(id)) {
                seen.push(id);
                for address in Namespace::addresses_of(&self.machine, Some(stat.pid))? {
                    addresses.entry(address).or_default().push(stat.pid);
                }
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
