//! Follows the load through a published port, to the server that gets it.
//!
//! Before the load, the front is whatever listens at the target. Only the connections show whether that is right.

use std::io;

use plimsoll_model::result::{FoundBy, Role};

use super::graph::Topology;
use super::processes::Refresh;
use super::route::{Arrival, Route};
use super::route_search::{self, forwarder};
use crate::machine::MachineKind;

/// A translated route is looked up this many times, because more users may reach more replicas. A listener is called
/// idle only after as many looks, because a server may not get a connection until its first request has arrived.
const LOOKS: u32 = 3;

/// The search during one run.
#[derive(Default)]
pub struct LoadSearch {
    looks: u32,
}

impl LoadSearch {
    /// Looks at the load's connections, and corrects the front. Returns whether the search is over.
    pub fn advance(&mut self, topology: &mut Topology) -> io::Result<bool> {
        if !may_be_published(topology) {
            return Ok(true);
        }
        let route = route_search::find(topology, 0, &topology.target.addresses.clone())?;
        self.looks += u32::from(route != Route::Unknown);
        match route {
            Route::Unknown => return Ok(false),
            Route::Direct => {
                topology.target.is_out_of_sight = false;
                return follow_forwarder(topology);
            }
            Route::Translated(arrivals) => move_front(topology, arrivals, Holder::Idle)?,
            Route::OutOfSight if topology.target.listener.is_none() => return Ok(true),
            Route::OutOfSight if self.looks >= LOOKS && topology.target.arrivals.is_empty() => {
                move_front(topology, Vec::new(), Holder::Idle)?;
            }
            Route::OutOfSight => {}
        }
        Ok(self.looks >= LOOKS)
    }
}

fn may_be_published(Topology { machine, target, .. }: &Topology) -> bool {
    match target.namespace {
        _ if target.addresses.is_empty() || machine.kind() == MachineKind::Pod => false,
        Some(_) => true,
        // It may be a service address, which no interface has.
        None => !machine.is_named() && !target.is_elsewhere,
    }
}

/// The front gets the connections, but may only pass them on. Returns whether that is settled.
fn follow_forwarder(topology: &mut Topology) -> io::Result<bool> {
    let listener = topology.target.listener.clone().filter(|_| topology.target.arrivals.is_empty());
    let Some((front, listener)) = listener.and_then(|at| Some((topology.program_at(&at)?, at))) else {
        return Ok(true);
    };
    topology.refresh_processes(Refresh::Watched)?;
    if !forwarder::is_possible(topology, front, &listener)? {
        return Ok(true);
    }
    let route = forwarder::route(topology, front, &listener)?;
    topology.programs[front].may_forward = !matches!(route, Route::Translated(_));
    let Route::Translated(arrivals) = route else { return Ok(false) };
    move_front(topology, arrivals, Holder::Forwards).map(|()| true)
}

/// What the program that holds the target's port does with the load.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Holder {
    Idle,
    /// It stays a tier, since it needs CPU for every request.
    Forwards,
}

/// Makes the programs at `arrivals` the fronts. With none, the server is out of sight.
pub(super) fn move_front(
    topology: &mut Topology,
    mut arrivals: Vec<Arrival>,
    holder: Holder,
) -> io::Result<()> {
    tracing::debug!(?arrivals, ?holder, "the target's port leads elsewhere");
    let mut idle = None;
    if topology.target.arrivals.is_empty() {
        topology.target.is_out_of_sight = arrivals.is_empty();
        let held = topology.target.listener.take();
        topology.ownerless.retain(|listener| Some(listener) != held.as_ref());
        if let Some(index) = topology.programs.iter().position(|program| program.role == Role::Front) {
            topology.programs[index].role = Role::Other;
            let is_server = |arrival: &Arrival| topology.program_at(&arrival.listener) == Some(index);
            idle = Some(index).filter(|_| holder == Holder::Idle && !arrivals.iter().any(is_server));
        }
    }
    let callees = idle.map(|index| topology.retire(index)).unwrap_or_default();

    arrivals.retain(|arrival| !topology.target.arrivals.contains(arrival));
    for arrival in arrivals {
        let listener = arrival.listener.clone();
        topology.target.arrive_at(arrival);
        // As the target's, a listener whose owner was in doubt may have one after all.
        topology.ownerless.remove(&listener);
        if let Some(index) = topology.watch_listener(&listener, FoundBy::Port)? {
            let server = &mut topology.programs[index];
            server.role = Role::Front;
            server.found_by = if server.hidden { FoundBy::Inference } else { FoundBy::Port };
        }
    }
    retire_uncalled(topology, callees);
    Ok(())
}

/// Drops those of these programs that only an idle holder led to, as dockerd leads to containerd.
fn retire_uncalled(topology: &mut Topology, mut programs: Vec<usize>) {
    while let Some(index) = programs.pop() {
        let mut called = topology.programs.iter().flat_map(|caller| &caller.talks_to);
        if topology.programs[index].role == Role::BackEnd
            && !called.any(|listener| topology.program_at(listener) == Some(index))
        {
            programs.extend(topology.retire(index));
        }
    }
}
