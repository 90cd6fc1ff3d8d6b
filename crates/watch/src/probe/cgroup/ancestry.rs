//! Finds the folders of a process's cgroup and of those above it.

use std::io;

use crate::machine::Machine;
use crate::procfs::cgroup::{CgroupPath, Membership, Mount};

/// Bounds the search for a cgroup whose ancestors' names are hidden.
const MAX_FOLDERS: usize = 512;

#[derive(Debug, Clone)]
pub struct Cgroup {
    /// Its path within its hierarchy, as far as that is known.
    pub name: String,
    path: CgroupPath,
    folder: String,
    unified: bool,
}

impl Cgroup {
    /// The path of a file that the two versions name differently.
    pub fn file(&self, v1: &str, v2: &str) -> String {
        format!("{}/{}", self.folder, if self.unified { v2 } else { v1 })
    }

    pub fn contains(&self, member: &Membership) -> bool {
        member.path.below(&self.path).is_some()
    }
}

/// The cgroup of a process, followed by its ancestors. Empty if no mount that we can reach has it.
///
/// From inside a container, our own mounts show only our own cgroups. Those of the init process may show them all, and
/// those of the process itself show at least its own.
pub fn find(machine: &Machine, proc: &str, pid: u32, member: &Membership) -> io::Result<Vec<Cgroup>> {
    for viewer in ["self", "1", &pid.to_string()] {
        let [mountinfo] = machine.fs().read_each([format!("{proc}/{viewer}/mountinfo")])?;
        let mut mounts = member.mounts(&mountinfo);
        // The mount that shows most ancestors comes first.
        mounts.sort_by_key(|mount| mount.top.names.len());
        for mut mount in mounts {
            if viewer != "self" {
                mount.folder = format!("{proc}/{viewer}/root{}", mount.folder);
            }
            if let Some(names) = way_down(machine, &mount, pid, &member.path)? {
                return Ok(ancestry(&mount, &names, member));
            }
        }
    }
    Ok(Vec::new())
}

/// The names that lead from the top of a mount to the cgroup of a process.
fn way_down(
    machine: &Machine,
    mount: &Mount,
    pid: u32,
    path: &CgroupPath,
) -> io::Result<Option<Vec<String>>> {
    let Some((hidden_levels, known)) = path.below(&mount.top) else { return Ok(None) };
    let folder = |names: &Vec<String>| format!("{}/{}", mount.folder, names.join("/"));
    let mut ways = vec![Vec::new()];
    for _ in 0..hidden_levels {
        let lists = machine.fs().list_all(&ways.iter().map(folder).collect::<Vec<_>>(), usize::MAX)?;
        let deeper = ways.iter().zip(lists).flat_map(|(way, names)| {
            names.into_iter().flatten().map(move |name| [&way[..], &[name]].concat())
        });
        ways = only_cgroups(machine, deeper.collect(), folder)?;
        ways.truncate(MAX_FOLDERS);
    }
    ways.iter_mut().for_each(|way| way.extend_from_slice(known));
    if hidden_levels == 0 {
        return Ok(only_cgroups(machine, ways, folder)?.pop());
    }
    let lists: Vec<String> = ways.iter().map(|way| folder(way) + "/cgroup.procs").collect();
    let has_pid = |list: &str| list.lines().any(|line| line.parse() == Ok(pid));
    let mut found = ways.into_iter().zip(machine.fs().read_all(&lists)?);
    Ok(found.find(|(_, list)| list.as_deref().is_some_and(has_pid)).map(|(way, _)| way))
}

/// Keeps the ways that lead to a cgroup that we may read, and not to a file.
fn only_cgroups(
    machine: &Machine,
    ways: Vec<Vec<String>>,
    folder: impl Fn(&Vec<String>) -> String,
) -> io::Result<Vec<Vec<String>>> {
    let lists: Vec<String> = ways.iter().map(|way| folder(way) + "/cgroup.procs").collect();
    Ok(ways
        .into_iter()
        .zip(machine.fs().stat_all(&lists)?)
        .filter_map(|(way, list)| list.and(Some(way)))
        .collect())
}

fn ancestry(mount: &Mount, names: &[String], member: &Membership) -> Vec<Cgroup> {
    let paths = std::iter::successors(Some(member.path.clone()), |path| Some(path.parent()));
    let cgroup = |(depth, path): (usize, CgroupPath)| Cgroup {
        name: format!("/{}", [&mount.top.names, &names[..depth]].concat().join("/")),
        path,
        folder: format!("{}/{}", mount.folder, names[..depth].join("/")),
        unified: member.unified,
    };
    (0..=names.len()).rev().zip(paths).map(cgroup).collect()
}
