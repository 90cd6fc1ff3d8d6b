//! Finds the target, and what `--watch` names, among all watched machines.

use std::io;
use std::net::SocketAddr;

use plimsoll_model::Invalid;

use crate::machine::Machine;
use crate::net;
use crate::procfs::process::{Stat, program_name};
use crate::target::WatchTarget;
use crate::topology::{Topology, front};

/// The topology of each machine. The first of the `machines` is this one, and the load goes to `addresses`.
pub fn discover(
    machines: Vec<Machine>,
    addresses: &[SocketAddr],
    named: &[WatchTarget],
) -> Result<Vec<Topology>, Invalid> {
    let addresses: Vec<_> =
        addresses.iter().map(|address| net::canonical(address.ip(), address.port())).collect();
    let failed = |error: io::Error| {
        Invalid::new(format!("cannot watch: {error}"), "try again, or turn watching off with --watch none")
    };
    let topologies = machines.into_iter().map(|machine| Topology::new(machine, addresses.clone()));
    let mut topologies = topologies.collect::<io::Result<Vec<_>>>().map_err(failed)?;
    if let Some(topology) = topologies.iter().skip(1).find(|topology| !topology.has_processes()) {
        let cause = format!("{} has no /proc to read", topology.machine.name());
        return Err(Invalid::new(cause, "only Linux machines can be watched"));
    }
    find_target(&mut topologies).map_err(failed)?;
    let scope = if topologies.len() > 1 { "on any watched machine" } else { "on this machine" };
    for each in named {
        match each {
            WatchTarget::Pid(pid) if !watch_pid(&mut topologies, *pid).map_err(failed)? => {
                let remedy = "look it up with `pgrep`, or give its name";
                return Err(Invalid::new(format!("no process has the id {pid} {scope}"), remedy));
            }
            WatchTarget::Name(name) if !watch_name(&mut topologies, name).map_err(failed)? => {
                let remedy = "give the name that `ps -e` shows, or pid:N, or ssh://HOST for a machine";
                return Err(Invalid::new(format!("no process is named {name:?} {scope}"), remedy));
            }
            _ => {}
        }
    }
    // A named process may have led into the target's namespace, or be its hidden server.
    if named.iter().any(|each| !matches!(each, WatchTarget::Ssh(_))) {
        find_target(&mut topologies).map_err(failed)?;
    }
    Ok(topologies)
}

/// The target is on the machine that has its address, or else on a remote one that listens on its port.
fn find_target(topologies: &mut [Topology]) -> io::Result<()> {
    let mut located = topologies.iter().any(|topology| topology.target.namespace.is_some());
    // The machines that the user named come first.
    for topology in topologies.iter_mut().rev() {
        located = located || front::locate_by_address(topology)?;
    }
    let Some((local, remote)) = topologies.split_first_mut() else { return Ok(()) };
    front::find(local)?;
    // A bare port means the loopback, but what listens on it may be on a remote machine.
    located &= local.target.namespace.is_none() || local.target.listener.is_some();
    for topology in remote {
        if !located && front::locate_by_port(topology)? {
            (located, local.target.namespace) = (true, None);
        }
        front::find(topology)?;
    }
    Ok(())
}

/// Watches the process on the last machine that has this pid. Returns whether there is one.
fn watch_pid(topologies: &mut [Topology], pid: u32) -> io::Result<bool> {
    for topology in topologies.iter_mut().rev() {
        if topology.watch_matching(|stat| stat.pid == pid)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Watches the processes of this name on every machine, but once on a machine that is watched twice.
fn watch_name(topologies: &mut [Topology], name: &str) -> io::Result<bool> {
    let mut found_on = Vec::new();
    for topology in topologies.iter_mut().rev() {
        if !found_on.contains(&topology.system.boot_id)
            && topology.watch_matching(|stat| is_named(stat, name))?
        {
            found_on.push(topology.system.boot_id.clone());
        }
    }
    Ok(!found_on.is_empty())
}

fn is_named(stat: &Stat, name: &str) -> bool {
    // The kernel keeps 15 bytes of a name.
    let truncated = stat.name.len() == 15 && name.starts_with(&stat.name);
    let unnumbered = stat.name.trim_end_matches(|c: char| c.is_ascii_digit());
    truncated || [&*stat.name, program_name(&stat.name), unnumbered].contains(&name)
}
