//! Finds what a container runs, from inside it.

use std::io;

use plimsoll_model::result::FoundBy;

use super::graph::Topology;
use super::program::Endpoint;

/// The first process of a pod whose containers share their processes. It only holds the namespaces open.
const SANDBOX: &str = "pause";

/// Watches each program that listens, or else the first process. Returns whether anything is watched.
///
/// Listeners come first, because the first process is often only a script or an init that starts the server.
pub fn watch(topology: &mut Topology) -> io::Result<bool> {
    topology.namespaces[0].refresh_listening()?;
    let addresses: Vec<_> =
        topology.namespaces[0].listening.iter().map(|socket| socket.address.clone()).collect();
    // The pod's other containers hold some of these, and the stack may never use them.
    let used_by_the_stack = topology.ownerless.clone();
    for address in addresses {
        topology.watch_listener(&Endpoint { namespace: 0, address }, FoundBy::Request)?;
    }
    topology.ownerless = used_by_the_stack;
    Ok(!topology.programs.is_empty()
        || topology.watch_matching(|stat| stat.pid == 1 && stat.name != SANDBOX)?)
}
