//! From the values of `--watch` to open connections.

use std::sync::Arc;
use std::thread;

use plimsoll_model::Invalid;
use plimsoll_model::result::{BlindSpot, BlindSpotKind};
use plimsoll_model::show::printable;
use plimsoll_remote::{Kubectl, PodContainer, SshAddress};

use super::access::Access;
use super::connections::{Connections, Failure};
use super::place::Place;
use crate::kubernetes::{Container, Pod};
use crate::machine::MachineKind;
use crate::target::WatchTarget;

/// How many logins are in progress at once. Each may send a copy of this binary.
const PARALLEL_LOGINS: usize = 8;

pub struct Site {
    pub access: Access,
    pub place: Place,
    /// The index of the `--watch` that named it, which replicas share. `None` for the load generator's machine.
    pub named_by: Option<usize>,
}

#[derive(Default)]
pub struct Sites {
    /// The load generator's machine first.
    pub reached: Vec<Site>,
    /// The sites that have no agent, or cannot be read at all.
    pub unseen: Vec<BlindSpot>,
}

impl Sites {
    /// Fails if an SSH login does, or if nothing that a selector names can be read.
    pub fn reach(targets: &[WatchTarget], connections: &Connections) -> Result<Self, Invalid> {
        let local = Site { access: Access::Local, place: Place::default(), named_by: None };
        let mut sites = Self { reached: vec![local], unseen: Vec::new() };
        let (mut refused, mut unreadable) = (Vec::new(), Vec::new());
        let destinations = destinations(targets)?;
        for batch in destinations.chunks(PARALLEL_LOGINS) {
            for ((named_by, destination), outcome) in batch.iter().zip(connect_all(batch, connections)) {
                match outcome {
                    Ok(access) => sites.reached.push(Site {
                        access,
                        place: destination.place(),
                        named_by: Some(*named_by),
                    }),
                    // A container may have ended since the pods were listed.
                    Err(Failure::Login(invalid)) => match destination {
                        Destination::Container(_, pod, _) => {
                            refused.push((*named_by, pod.host_name(), invalid))
                        }
                        Destination::Ssh(_) => return Err(invalid),
                    },
                    Err(Failure::NothingToRun(lack)) => unreadable.push((*named_by, destination, lack)),
                }
            }
        }
        for (named_by, host, invalid) in refused {
            if sites.reached.iter().all(|site| site.named_by != Some(named_by)) {
                return Err(invalid);
            }
            let (reason, remedy) = (printable(&invalid.cause), invalid.remedy);
            sites.unseen.push(BlindSpot { kind: BlindSpotKind::Host, host: Some(host), reason, remedy });
        }
        for (named_by, destination, lack) in unreadable {
            let Destination::Container(_, pod, container) = destination else { continue };
            let cause = format!("the container {} of the pod {} {lack}", container.name, pod.name);
            let remedy =
                format!("add a container that sees its processes: `{}`", pod.debug_command(container));
            if sites.reached.iter().all(|site| site.named_by != Some(named_by)) {
                return Err(Invalid::new(cause, remedy));
            }
            if !pod.is_seen_from_another(container) {
                let (kind, host) = (BlindSpotKind::Host, Some(pod.host_name()));
                sites.unseen.push(BlindSpot { kind, host, reason: printable(&cause), remedy });
            }
        }
        sites.unseen.extend(without_agent(&sites.reached));
        Ok(sites)
    }
}

/// What reading through a shell cost: one blind spot for all the sites that had the same obstacle.
fn without_agent(sites: &[Site]) -> Vec<BlindSpot> {
    let mut groups: Vec<(&Invalid, Vec<&str>)> = Vec::new();
    for site in sites {
        let Access::Shell { shell, obstacle } = &site.access else { continue };
        match groups.iter_mut().find(|(known, _)| *known == obstacle) {
            Some((_, hosts)) => hosts.push(shell.name()),
            None => groups.push((obstacle, vec![shell.name()])),
        }
    }
    let blind_spot = |(obstacle, mut hosts): (&Invalid, Vec<&str>)| {
        hosts.dedup();
        let (host, place) = match hosts[..] {
            [only] => (Some(only.to_owned()), only.to_owned()),
            _ => (None, format!("{} and {} more", hosts[0], hosts.len() - 1)),
        };
        let reason = format!(
            "the agent did not run on {place} ({}), and a shell takes fewer samples, misses short connections and \
             cannot tell what threads wait for, so a lock or a connection pool may not be found",
            obstacle.cause
        );
        BlindSpot {
            kind: BlindSpotKind::Threads,
            host,
            reason: printable(&reason),
            remedy: obstacle.remedy.clone(),
        }
    };
    groups.into_iter().map(blind_spot).collect()
}

enum Destination<'a> {
    Ssh(&'a SshAddress),
    Container(Kubectl, Arc<Pod>, Container),
}

impl Destination<'_> {
    fn host_name(&self) -> String {
        match self {
            Self::Ssh(address) => address.to_string(),
            Self::Container(_, pod, _) => pod.host_name(),
        }
    }

    fn place(&self) -> Place {
        let Self::Container(_, pod, container) = self else { return Place::default() };
        let seen = container.target.as_ref().unwrap_or(&container.name);
        Place {
            pod: Some(Arc::clone(pod)),
            container: (!pod.shares_processes).then(|| seen.clone()),
            ..Place::default()
        }
    }

    fn connect(&self, connections: &Connections) -> Result<Access, Failure> {
        match self {
            Self::Ssh(address) => connections.get_or_connect(*address, &self.host_name(), MachineKind::Ssh),
            Self::Container(kubectl, pod, container) => {
                let Pod { namespace, name, .. } = &**pod;
                let transport = PodContainer { kubectl, namespace, pod: name, container: &container.name };
                connections.get_or_connect(&transport, &self.host_name(), MachineKind::Pod)
            }
        }
    }
}

/// Each with the index of the first target that names it.
fn destinations(targets: &[WatchTarget]) -> Result<Vec<(usize, Destination<'_>)>, Invalid> {
    let mut all: Vec<(usize, Destination)> = Vec::new();
    for (index, target) in targets.iter().enumerate() {
        let mut named = Vec::new();
        match target {
            WatchTarget::Ssh(address) => named.push(Destination::Ssh(address)),
            WatchTarget::Pods(selector) => {
                for pod in selector.running_pods()?.into_iter().map(Arc::new) {
                    let inside = |own: &Container| {
                        Destination::Container(selector.kubectl(), pod.clone(), own.clone())
                    };
                    named.extend(pod.containers.iter().map(inside));
                }
            }
            _ => {}
        }
        named.retain(|new| all.iter().all(|(_, known)| known.host_name() != new.host_name()));
        all.extend(named.into_iter().map(|destination| (index, destination)));
    }
    Ok(all)
}

fn connect_all(batch: &[(usize, Destination)], connections: &Connections) -> Vec<Result<Access, Failure>> {
    thread::scope(|scope| {
        let logins: Vec<_> =
            batch.iter().map(|(_, each)| scope.spawn(|| each.connect(connections))).collect();
        logins.into_iter().map(|login| login.join().expect("a login does not panic")).collect()
    })
}
