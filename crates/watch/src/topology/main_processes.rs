//! Finds what a container runs, from inside it.

use std::io;

use super::graph::Topology;
use super::program::Endpoint;

/// The first process of a pod whose containers share their processes. It only holds the namespaces open.
const SANDBOX: &str = "pause";

/// Watches each program that listens, or else the first process. Returns whether anything is watched.
///
/// Listeners come first, because the first process is often only a script or an init that starts the server.
pub fn watch(topology: &mut Topology) -> io::Result<bool> {
    topology.namespaces[0].refresh_listening()?;
    let listening = topology.namespaces[0].listening.iter();
    let listeners: Vec<_> =
        listening.map(|socket| Endpoint { namespace: 0, address: socket.address.clone() }).collect();
    topology.watch_named_listeners(listeners)?;
    Ok(!topology.programs.is_empty()
        || topology.watch_matching(|stat| stat.pid == 1 && stat.name != SANDBOX)?)
}
