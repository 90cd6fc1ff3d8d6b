//! Finds the top of the process tree that holds a listening socket.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::io;

use super::descriptors;
use super::processes::{Identity, ProcessTable};
use crate::machine::Machine;
use crate::procfs::process::Stat;

/// How many descriptors of each process are read in the first pass, and in the second.
const PASSES: [usize; 2] = [48, 2048];

pub struct HolderSearch<'a> {
    pub machine: &'a Machine,
    pub processes: &'a ProcessTable,
    /// The sockets to look for.
    pub inodes: HashSet<u64>,
}

impl HolderSearch<'_> {
    /// The topmost `eligible` processes that hold the sockets. Empty if we may not see them.
    pub fn roots(&self, eligible: impl Fn(&Stat) -> bool) -> io::Result<Vec<Identity>> {
        let mut candidates: Vec<&Stat> =
            self.processes.all().filter(|stat| self.could_serve(stat) && eligible(stat)).collect();
        // A server under test was usually started recently.
        candidates.sort_by_key(|stat| Reverse((stat.started, stat.pid)));
        let mut pids: Vec<u32> = candidates.iter().map(|stat| stat.pid).collect();
        let mut missing = self.inodes.clone();
        let mut roots = Vec::new();
        for limit in PASSES {
            let mut truncated = Vec::new();
            for batch in pids.chunks(if self.machine.is_local() { 1 } else { 64 }) {
                if missing.is_empty() {
                    return Ok(roots);
                }
                let mut read = HashMap::<u32, usize>::new();
                for open in descriptors::lowest(self.machine, batch, limit)? {
                    *read.entry(open.pid).or_default() += 1;
                    let holds = open.socket().is_some_and(|inode| missing.remove(&inode));
                    if let Some(holder) = self.processes.get(open.pid).filter(|_| holds) {
                        let tops = self.tops_above(holder)?;
                        let new: Vec<Identity> =
                            tops.into_iter().filter(|top| !roots.contains(top)).collect();
                        roots.extend(new);
                    }
                }
                truncated
                    .extend(read.into_iter().filter(|(_, count)| *count >= limit / 2).map(|(pid, _)| pid));
            }
            pids = truncated;
        }
        Ok(roots)
    }

    /// Climbs from a server worker to its master. Workers without a master are all roots.
    fn tops_above(&self, holder: &Stat) -> io::Result<Vec<Identity>> {
        let mut top = holder;
        for parent in self.processes.lineage(holder).skip(1) {
            let same_server = self.could_serve(parent)
                && !self.processes.is_above_generator(parent)
                && ((top.is_fork() && top.name == parent.name) || !self.holding(&[parent.pid])?.is_empty());
            if !same_server {
                break;
            }
            top = parent;
        }
        let alike = |stat: &&Stat| stat.parent == top.parent && stat.name == top.name && stat.pid != top.pid;
        let siblings: Vec<u32> = self.processes.all().filter(alike).map(|stat| stat.pid).collect();
        let sharing = self.holding(&siblings)?.into_iter().filter_map(|pid| self.processes.get(pid));
        Ok(std::iter::once(top).chain(sharing).map(Identity::from).collect())
    }

    fn holding(&self, pids: &[u32]) -> io::Result<Vec<u32>> {
        let open = descriptors::lowest(self.machine, pids, PASSES[0])?;
        let matching =
            open.iter().filter(|open| open.socket().is_some_and(|inode| self.inodes.contains(&inode)));
        let mut pids: Vec<u32> = matching.map(|open| open.pid).collect();
        pids.dedup();
        Ok(pids)
    }

    /// The init system holds the sockets of the services that it starts, but its tree includes every process.
    fn could_serve(&self, stat: &Stat) -> bool {
        let init = matches!(&*stat.name, "systemd" | "init");
        stat.is_alive() && !stat.is_kernel_thread() && !init && !self.processes.is_generator(stat)
    }
}
