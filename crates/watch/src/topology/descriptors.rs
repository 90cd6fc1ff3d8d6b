//! What processes hold open. A server may hold tens of thousands of sockets, so every read is bounded.

use std::io;

use crate::machine::Machine;
use crate::procfs::process::{is_log, socket_inode};

pub struct Descriptor {
    pub pid: u32,
    pub number: u32,
    /// What its link in /proc says.
    pub target: String,
}

impl Descriptor {
    pub fn socket(&self) -> Option<u64> {
        socket_inode(&self.target)
    }
}

fn folders(pids: &[u32]) -> Vec<String> {
    pids.iter().map(|pid| format!("/proc/{pid}/fd")).collect()
}

fn resolve(machine: &Machine, numbers: Vec<(u32, u32)>) -> io::Result<Vec<Descriptor>> {
    let paths: Vec<String> = numbers.iter().map(|(pid, number)| format!("/proc/{pid}/fd/{number}")).collect();
    let links = numbers.into_iter().zip(machine.fs().read_links(&paths)?);
    Ok(links
        .filter_map(|((pid, number), target)| Some(Descriptor { pid, number, target: target? }))
        .collect())
}

fn lowest_numbers(machine: &Machine, pids: &[u32], limit: usize) -> io::Result<Vec<(u32, u32)>> {
    let lists = pids.iter().zip(machine.fs().list_all(&folders(pids), limit)?);
    let pairs = lists.flat_map(|(pid, names)| names.into_iter().flatten().map(move |name| (*pid, name)));
    Ok(pairs.filter_map(|(pid, name)| Some((pid, name.parse().ok()?))).collect())
}

/// The `limit` lowest descriptors of each process. Listeners and logs are opened at start-up, so they are among these.
pub fn lowest(machine: &Machine, pids: &[u32], limit: usize) -> io::Result<Vec<Descriptor>> {
    resolve(machine, lowest_numbers(machine, pids, limit)?)
}

pub struct Sample {
    pub open: Vec<Descriptor>,
    pub is_complete: bool,
}

/// About `limit` in all, or every one if there are no more. Successive `round`s cover all the others.
pub fn sample(machine: &Machine, pids: &[u32], limit: usize, round: usize) -> io::Result<Sample> {
    let sizes = machine.fs().stat_all(&folders(pids))?;
    let mut counts: Vec<(usize, u32)> = sizes
        .into_iter()
        .map(|state| state.map_or(0, |state| state.size as usize))
        .zip(pids.iter().copied())
        .collect();
    // What a process with few descriptors leaves of its share goes to those with more.
    counts.sort_unstable();
    let (mut left, mut small, mut numbers) = (limit, Vec::new(), Vec::new());
    for (index, (count, pid)) in counts.into_iter().enumerate() {
        let share = left / (pids.len() - index);
        left -= count.min(share);
        match count <= share {
            true => small.push(pid),
            false => numbers.extend(numbers_to_read(count, share, round).map(|number| (pid, number as u32))),
        }
    }
    // Before Linux 6.2 the counts are 0, and only the listing shows whether a process has more.
    let listed = lowest_numbers(machine, &small, limit)?;
    let is_complete = numbers.is_empty() && listed.len() < limit;
    // The newest are the most likely to close before they are read.
    Ok(Sample { open: resolve(machine, listed.into_iter().rev().chain(numbers).collect())?, is_complete })
}

/// The kernel gives out the lowest free number, so nearly all below the `count` are in use. A pool is opened at
/// start-up or by the first requests, so its numbers are among the lowest or the highest.
fn numbers_to_read(count: usize, share: usize, round: usize) -> impl Iterator<Item = usize> {
    let end = share / 8;
    let step = count.div_ceil((share - 2 * end).max(1));
    (count - end..count + end / 4).chain(0..end).chain((round % step..count).step_by(step))
}

/// How many each process has.
pub fn counts(machine: &Machine, pids: &[u32]) -> io::Result<Vec<Option<u64>>> {
    // Since Linux 6.2 the folder's size is the count. Before that it is 0, and the entries must be listed.
    let sizes: Vec<_> =
        machine.fs().stat_all(&folders(pids))?.into_iter().map(|state| Some(state?.size)).collect();
    if sizes.iter().flatten().any(|size| *size > 0) {
        return Ok(sizes);
    }
    let lists = machine.fs().list_all(&folders(pids), usize::MAX)?;
    Ok(lists.into_iter().map(|names| Some(names?.len() as u64)).collect())
}

/// The logs among these and their sizes. The paths reach them from outside the process's container, if it has one.
pub fn log_files(machine: &Machine, descriptors: &[Descriptor]) -> io::Result<Vec<(String, u64)>> {
    let on_disk = |open: &&Descriptor| {
        open.target.starts_with('/')
            && !open.target.ends_with(" (deleted)")
            && !["/proc/", "/sys/"].iter().any(|special| open.target.starts_with(special))
    };
    let files: Vec<&Descriptor> = descriptors.iter().filter(on_disk).collect();
    let infos: Vec<String> =
        files.iter().map(|open| format!("/proc/{}/fdinfo/{}", open.pid, open.number)).collect();
    let mut logs: Vec<&Descriptor> = (files.into_iter().zip(machine.fs().read_all(&infos)?))
        .filter(|(open, info)| info.as_ref().is_some_and(|info| is_log(open.number, &open.target, info)))
        .map(|(open, _)| open)
        .collect();
    logs.sort_by_key(|open| &open.target);
    logs.dedup_by_key(|open| &open.target);

    let mut paths = Vec::new();
    for Descriptor { pid, number, target } in logs {
        // `stat_regular` accepts only regular files, which rules out terminals and pipes.
        let Ok(open) = machine.fs().stat_regular(&format!("/proc/{pid}/fd/{number}")) else { continue };
        let candidates = [target.clone(), format!("/proc/{pid}/root{target}")];
        let found = machine.fs().stat_all(&candidates)?;
        let reachable = candidates
            .into_iter()
            .zip(found)
            .find(|(_, state)| state.is_some_and(|state| state.inode == open.inode));
        paths.extend(reachable.map(|(path, _)| (path, open.size)));
    }
    Ok(paths)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn a_few_rounds_cover_ten_thousand_descriptors() {
        let rounds: Vec<Vec<usize>> =
            (0..18).map(|round| numbers_to_read(10_000, 768, round).collect()).collect();
        assert!(rounds.iter().all(|read| read.len() < 800 && read.contains(&20) && read.contains(&9_990)));
        let all: BTreeSet<usize> = rounds.concat().into_iter().collect();
        assert!((0..10_000).all(|number| all.contains(&number)));
    }
}
