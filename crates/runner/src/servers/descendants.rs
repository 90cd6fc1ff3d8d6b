//! Finds and signals a process's descendants.

use std::fs;

use procfs_core::FromRead as _;
use procfs_core::process::Stat;
use rustix::process::{self, Pid, Signal};

/// Each comes before its own children. There are none where there is no /proc.
pub fn of(ancestor: Pid) -> Vec<Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let with_parent = |entry: fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        Some((pid, Pid::from_raw(Stat::from_file(entry.path().join("stat")).ok()?.ppid)?))
    };
    let mut all: Vec<(Pid, Pid)> = entries.filter_map(with_parent).collect();
    let (mut found, mut parents) = (Vec::new(), vec![ancestor]);
    while let Some(parent) = parents.pop() {
        for (child, _) in all.extract_if(.., |(_, its_parent)| *its_parent == parent) {
            found.push(child);
            parents.push(child);
        }
    }
    found
}

/// Makes a server that puts itself in the background a child of this process, and not of init.
pub(super) fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    {
        // Without these, stopping still reaches the process group.
        let _ = process::set_child_subreaper(Some(process::getpid()));
        // Under another name, it survives a `killall -9 plimsoll` and stops the server.
        let _ = rustix::thread::set_name(plimsoll_watch::SUPERVISOR_NAME);
    }
}

/// Signals all descendants of this process.
pub(super) fn signal(signal: Signal) {
    if cfg!(target_os = "linux") {
        // Any of them may have ended since it was listed.
        of(process::getpid()).into_iter().for_each(|pid| _ = process::kill_process(pid, signal));
    } else {
        // Only the process group can be reached here: a server that leaves it needs a `stop` command.
        let _ = process::kill_current_process_group(signal);
    }
}
