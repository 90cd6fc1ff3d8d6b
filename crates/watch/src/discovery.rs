//! Finds the target, and what `--watch` names, among all watched machines.

use std::net::SocketAddr;

use plimsoll_model::Invalid;

use crate::kubernetes::PortForward;
use crate::net;
use crate::overview::Overview;
use crate::sites::{Access, Site};
use crate::target::WatchTarget;
use crate::watcher::{Search, Watcher};

/// A machine, or one container of a pod.
pub struct Watched {
    pub site: Site,
    pub watcher: Box<dyn Watcher>,
}

impl Watched {
    fn is_pod(&self) -> bool {
        self.site.place.pod.is_some()
    }

    fn overview(&self) -> &Overview {
        self.watcher.overview()
    }
}

/// The first of the `sites` is this machine, and the load goes to `addresses`.
pub fn discover(
    sites: Vec<Site>,
    addresses: &[SocketAddr],
    named: &[WatchTarget],
) -> Result<Vec<Watched>, Invalid> {
    let addresses: Vec<_> =
        addresses.iter().map(|address| net::canonical(address.ip(), address.port())).collect();
    let has_pods = sites.iter().any(|site| site.place.pod.is_some());
    let forward = if has_pods { port_forward_at(&addresses)? } else { None };
    let open = |site| open(site, &addresses, forward.as_ref());
    let mut machines = sites.into_iter().map(open).collect::<Result<Vec<_>, _>>()?;
    if let Some(machine) = machines.iter().skip(1).find(|machine| !machine.overview().has_processes) {
        let cause = format!("{} has no /proc to read", machine.overview().name);
        return Err(Invalid::new(cause, "only Linux machines can be watched"));
    }
    find_target(&mut machines)?;
    for container in machines.iter_mut().filter(|machine| machine.is_pod()) {
        container.watcher.search(Search::MainProcesses)?;
    }
    let scope = if machines.len() > 1 { "on any watched machine" } else { "on this machine" };
    for each in named {
        match each {
            WatchTarget::Pid(pid) if !search_once(&mut machines, &Search::Pid(*pid))? => {
                let remedy = "look it up with `pgrep`, or give its name";
                return Err(Invalid::new(format!("no process has the id {pid} {scope}"), remedy));
            }
            WatchTarget::Name(name) if !search_everywhere(&mut machines, &Search::Name(name.clone()))? => {
                let remedy = "give the name that `ps -e` shows, or pid:N, or ssh://HOST for a machine";
                return Err(Invalid::new(format!("no process is named {name:?} {scope}"), remedy));
            }
            WatchTarget::Container(name) => watch_container(&mut machines, name)?,
            _ => {}
        }
    }
    // A named process may have led into the target's namespace, or be its hidden server.
    if named.iter().any(|each| !matches!(each, WatchTarget::Ssh(_))) {
        find_target(&mut machines)?;
    }
    rule_out_other_machines(&mut machines)?;
    Ok(machines)
}

/// If the target was found, tells the machines that do not have it.
fn rule_out_other_machines(machines: &mut [Watched]) -> Result<(), Invalid> {
    let with_target: Vec<Overview> =
        machines.iter().map(Watched::overview).filter(|each| each.has_target).cloned().collect();
    for (index, machine) in machines.iter_mut().enumerate().filter(|_| !with_target.is_empty()) {
        let own = machine.overview();
        let sees_load = index == 0 || with_target.iter().any(|other| other.shares_network_with(own));
        if !own.has_target {
            machine.watcher.search(if sees_load {
                Search::TargetIsElsewhere
            } else {
                Search::LoadIsElsewhere
            })?;
        }
    }
    Ok(())
}

/// Watches the Docker containers of this name on every machine. If there is none, says why for each machine.
fn watch_container(machines: &mut [Watched], name: &str) -> Result<(), Invalid> {
    let (mut found_on, mut failures) = (Vec::new(), Vec::new());
    let has_others = machines.len() > 1;
    for machine in machines.iter_mut().rev().filter(|machine| !machine.is_pod()) {
        let Overview { boot_id, name: host, .. } = machine.overview().clone();
        if !found_on.contains(&boot_id) {
            match machine.watcher.search(Search::Container(name.to_owned())) {
                Ok(_) => found_on.push(boot_id),
                Err(invalid) => failures.push(if has_others { invalid.at(host) } else { invalid }),
            }
        }
    }
    let causes: Vec<&str> = failures.iter().map(|invalid| &*invalid.cause).collect();
    match failures.first().filter(|_| found_on.is_empty()) {
        Some(first) => Err(Invalid::new(causes.join("; "), &first.remedy).at(format!("docker://{name}"))),
        None => Ok(()),
    }
}

/// The `kubectl port-forward` that listens at the target, if one does.
fn port_forward_at(addresses: &[SocketAddr]) -> Result<Option<PortForward>, Invalid> {
    let mut local = Access::Local.watch(addresses.to_vec())?;
    local.search(Search::TargetByAddress)?;
    local.search(Search::Front)?;
    Ok(local
        .overview()
        .front
        .zip(addresses.first())
        .and_then(|(pid, at)| PortForward::of_process(pid, at.port())))
}

/// Starts to watch a site. In a pod, the load may arrive at another address than the one that it is sent to.
fn open(mut site: Site, addresses: &[SocketAddr], forward: Option<&PortForward>) -> Result<Watched, Invalid> {
    let pod = site.place.pod.as_deref();
    let forwarded = pod.zip(forward).and_then(|(pod, forward)| Some(pod.addresses_at(forward.port_in(pod)?)));
    site.place.is_forwarded_to = forwarded.is_some();
    let routed =
        || pod.and_then(|pod| Some(pod.addresses_at(addresses.iter().find_map(|to| pod.port_behind(*to))?)));
    let watcher = site.access.watch(forwarded.or_else(routed).unwrap_or_else(|| addresses.to_vec()))?;
    Ok(Watched { site, watcher })
}

fn find_target(machines: &mut [Watched]) -> Result<(), Invalid> {
    locate_target(machines)?;
    for index in 0..machines.len() {
        if !front_is_in_sibling(machines, index) {
            machines[index].watcher.search(Search::Front)?;
        }
    }
    for index in 0..machines.len() {
        if front_is_in_sibling(machines, index) {
            machines[index].watcher.search(Search::TargetIsElsewhere)?;
        }
    }
    Ok(())
}

/// The target is on the machines that have its address, or else on the remote ones that listen on its port. There are
/// several only if they are pods.
fn locate_target(machines: &mut [Watched]) -> Result<(), Invalid> {
    let mut located = machines.iter().any(|machine| machine.overview().has_target);
    // The machines that the user named come first.
    for machine in machines.iter_mut().rev() {
        if !located || machine.is_pod() {
            located |= machine.watcher.search(Search::TargetByAddress)?;
        }
    }
    let Some((local, remote)) = machines.split_first_mut() else { return Ok(()) };
    local.watcher.search(Search::Front)?;
    // A bare port means the loopback, but what listens on it may be on a remote machine.
    if located && (!local.overview().has_target || local.overview().target_listens) {
        return Ok(());
    }
    for replicas in remote.chunk_by_mut(|one, next| one.site.named_by == next.site.named_by) {
        let mut listens = false;
        for machine in replicas {
            listens |= machine.watcher.search(Search::TargetByPort)?;
        }
        if listens {
            return local.watcher.search(Search::TargetIsElsewhere).map(drop);
        }
    }
    Ok(())
}

/// Every container of a pod has the target's address and sees its socket, but only one has its process.
fn front_is_in_sibling(machines: &[Watched], index: usize) -> bool {
    let own = machines[index].overview();
    own.front.is_none()
        && machines.iter().map(Watched::overview).any(|other| other.name == own.name && other.front.is_some())
}

/// Stops at the last machine on which the search finds something. Returns whether there is one.
fn search_once(machines: &mut [Watched], search: &Search) -> Result<bool, Invalid> {
    for machine in machines.iter_mut().rev() {
        if machine.watcher.search(search.clone())? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Searches every machine, but once on a machine that is watched twice. Pods on one node each have their own processes.
fn search_everywhere(machines: &mut [Watched], search: &Search) -> Result<bool, Invalid> {
    let mut found_on = Vec::new();
    for machine in machines.iter_mut().rev() {
        let boot_id = machine.overview().boot_id.clone();
        if (machine.is_pod() || !found_on.contains(&boot_id)) && machine.watcher.search(search.clone())? {
            found_on.push(boot_id);
        }
    }
    Ok(!found_on.is_empty())
}
