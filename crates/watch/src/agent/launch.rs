//! Starts an agent on a machine, or says what stands in the way and how to remove it.

use std::io;

use plimsoll_model::{Invalid, show};
use plimsoll_remote::{Transport, binary};

use super::copy;
use super::link::Link;
use super::protocol::ARGUMENTS;
use crate::machine::{FileSystem, RemoteShell};
use crate::procfs::number_of;

const INSTALL: &str = "install this version of plimsoll there";
/// A generous estimate of what a running agent needs, besides its binary.
const AGENT_MEMORY_BYTES: u64 = 16 << 20;

/// Runs a plimsoll of this build that the machine has, or else a copy of this binary. `note` is told of a slow copy.
pub fn launch(transport: &dyn Transport, shell: &RemoteShell, note: fn(&str)) -> Result<Link, Invalid> {
    let failed = |error: io::Error| Invalid::new(error.to_string(), INSTALL);
    let has_room_for = |needed: u64| match memory_headroom(shell).map_err(failed)? {
        Some(headroom) if headroom < needed => {
            let remedy = format!("raise that limit until {} is free", show::bytes(needed as f64));
            Err(Invalid::new("a container is too close to its memory limit", remedy))
        }
        _ => Ok(()),
    };
    if let Some(path) = find_installed(shell).map_err(failed)? {
        has_room_for(AGENT_MEMORY_BYTES)?;
        return run(transport, &path)
            .map_err(|cause| Invalid::new(format!("{path} failed: {cause}"), INSTALL));
    }
    let (binary, size) = binary::open().map_err(failed)?;
    if let Some(cause) = incompatibility(shell).map_err(failed)? {
        return Err(Invalid::new(cause, "install this version of plimsoll there, built for that system"));
    }
    has_room_for(size + AGENT_MEMORY_BYTES)?;
    let Some(folder) = copy::choose_folder(shell, size).map_err(failed)? else {
        let cause = "the temporary and home folders are read-only, full or noexec";
        let room = show::bytes(size as f64);
        return Err(Invalid::new(
            cause,
            format!("give it a /tmp with {room} free that allows programs, or {INSTALL}"),
        ));
    };
    copy::run(transport, shell, (binary, size), &folder, note).map_err(|cause| Invalid::new(cause, INSTALL))
}

/// For a container that has no shell to receive a copy, but may have plimsoll.
pub fn launch_without_shell(transport: &dyn Transport) -> Result<Link, String> {
    run(transport, "plimsoll")
}

fn run(transport: &dyn Transport, path: &str) -> Result<Link, String> {
    Link::open(transport.command(&[&[path], &ARGUMENTS[..]].concat()))
}

/// An agent of this build succeeds at once when its input is empty.
fn find_installed(shell: &RemoteShell) -> io::Result<Option<String>> {
    let (paths, arguments) = (binary::installed_paths(), ARGUMENTS.join(" "));
    let body = format!(r#""$each" {arguments} >/dev/null && command -v "$each" && break"#);
    Ok(shell.output(&format!("for each in {paths}; do {body}; done"))?.lines().next().map(str::to_owned))
}

/// Why this binary cannot run there, as far as that can be known without sending it.
fn incompatibility(shell: &RemoteShell) -> io::Result<Option<String>> {
    let (theirs, ours) = (shell.output("uname -sm")?, binary::platform());
    let theirs = theirs.trim();
    if !theirs.is_empty() && theirs != ours {
        return Ok(Some(format!("this binary is for {ours}, not {theirs}")));
    }
    let needs_glibc = cfg!(all(target_env = "gnu", not(target_feature = "crt-static")));
    let find_loader = r#"for each in /lib*/ld-linux*; do [ -e "$each" ] && echo "$each"; done"#;
    let lacks_glibc = needs_glibc && shell.output(find_loader)?.is_empty();
    Ok(lacks_glibc.then(|| "this binary needs glibc, which is not there".to_owned()))
}

/// What a container's memory limit leaves, apart from its reclaimable cache. The agent counts against that limit, and
/// must not get the server killed. `None` outside a container, where the top cgroup has no limit.
fn memory_headroom(files: &(dyn FileSystem + 'static)) -> io::Result<Option<u64>> {
    let names = ["memory.max", "memory.stat", "memory/memory.limit_in_bytes", "memory/memory.stat"];
    let [v2_limit, v2_stat, v1_limit, v1_stat] =
        files.read_each(names.map(|name| format!("/sys/fs/cgroup/{name}")))?;
    let headroom = |limit: &str, stat: &str, keys: [&str; 2]| {
        let used: u64 = keys.iter().filter_map(|key| number_of(stat, key)).sum();
        Some(limit.trim().parse::<u64>().ok()?.saturating_sub(used))
    };
    Ok(headroom(&v2_limit, &v2_stat, ["anon", "shmem"])
        .or_else(|| headroom(&v1_limit, &v1_stat, ["total_rss", "total_shmem"])))
}
