//! The file locks that a tier holds or waits for.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::LazyLock;

use plimsoll_model::result::FileLock;
use regex::Regex;

use super::interface::{Context, Probe, Summary};
use crate::machine::Machine;
use crate::procfs::locks::{self, Lock};
use crate::schedule::Budget;
use crate::stats::rounded;
use crate::topology::{Owner, Topology, descriptors};

/// The most files that are followed, and how many of a process's descriptors are searched for the name of one.
const MAX_FILES: usize = 64;
const MAX_DESCRIPTORS: usize = 256;

/// It covers all tiers, because one file lists the locks of the whole machine.
#[derive(Default)]
pub struct FileLockProbe {
    /// By tier and inode, with sums in place of means.
    files: BTreeMap<(usize, u64), FileLock>,
    samples: u32,
}

impl Probe for FileLockProbe {
    fn budget(&self) -> Budget {
        Budget::WAITS
    }

    fn sample(&mut self, Context { topology, .. }: &mut Context) -> io::Result<()> {
        let Topology { machine, processes, .. } = &**topology;
        let [text] = machine.fs().read_each(["/proc/locks".to_owned()])?;
        let of_a_tier = |lock: Lock| match processes.owner(processes.get(lock.pid)?)? {
            Owner::Program(tier) => Some(((tier, lock.inode), lock)),
            Owner::Generator => None,
        };
        let locks: Vec<_> = locks::exclusive(&text).filter_map(of_a_tier).collect();
        // Servers hold locks on their pid files and data files all the time, and nobody waits for those.
        for (key, lock) in locks.iter().filter(|(_, lock)| lock.is_waiting || lock.is_sqlite_writer()) {
            if !self.files.contains_key(key) && self.files.len() < MAX_FILES {
                let (path, is_sqlite) = (path_of(machine, lock)?, lock.is_sqlite_writer());
                self.files.insert(*key, FileLock { path, is_sqlite, ..FileLock::default() });
            }
            self.files.entry(*key).and_modify(|file| file.waiting += f64::from(lock.is_waiting));
        }
        // A file that somebody waits for is held, though perhaps by another tier.
        for key in locks.iter().map(|(key, _)| *key).collect::<BTreeSet<_>>() {
            self.files.entry(key).and_modify(|file| file.held_share += 1.0);
        }
        self.samples += 1;
        Ok(())
    }

    fn report(&self, _: &Topology, summary: &mut Summary) {
        let mean = |sum: f64| rounded(sum / f64::from(self.samples));
        for ((tier, _), file) in &self.files {
            let lock =
                FileLock { held_share: mean(file.held_share), waiting: mean(file.waiting), ..file.clone() };
            summary.host.tiers.get_mut(*tier).into_iter().for_each(|tier| tier.file_locks.push(lock.clone()));
        }
    }
}

fn path_of(machine: &Machine, lock: &Lock) -> io::Result<Option<String>> {
    let mut files = descriptors::lowest(machine, &[lock.pid], MAX_DESCRIPTORS)?;
    files.retain(|open| open.target.starts_with('/'));
    let links: Vec<_> = files.iter().map(|open| format!("/proc/{}/fd/{}", open.pid, open.number)).collect();
    let mut states = files.into_iter().zip(machine.fs().stat_all(&links)?);
    let found = states.find(|(_, state)| state.is_some_and(|state| state.inode == lock.inode));
    Ok(found.map(|(open, _)| without_session_id(open.target)))
}

/// PHP and its frameworks lock a file that is named for the session's id, which is a credential.
fn without_session_id(path: String) -> String {
    static ID: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("[0-9A-Za-z,-]{20,}").expect("the pattern is valid"));
    let (folder, name) = path.split_at(path.rfind('/').unwrap_or(0));
    format!("{folder}{}", ID.replace_all(name, "*"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_session_id_is_not_saved() {
        let id = "0a1b2c3d4e5f6a7b8c9d-Xy,z0";
        let paths =
            [format!("/var/lib/php/sess_{id}"), format!("/sessions/{id}"), "/srv/orders.db-shm".to_owned()];
        assert_eq!(
            paths.map(super::without_session_id),
            ["/var/lib/php/sess_*", "/sessions/*", "/srv/orders.db-shm"]
        );
    }
}
