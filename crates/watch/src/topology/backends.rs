//! Finds the backends of the watched programs, from the connections that exist under load.
//!
//! A program joins the stack only by a traced connection, never by being busy at the same time. The exception is a
//! machine that the user named, whose clients may be out of sight.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io;
use std::time::{Duration, Instant};

use plimsoll_model::result::{FoundBy, Role};

use super::callers::{Callers, is_system_socket};
use super::front;
use super::graph::Topology;
use super::program::Endpoint;
use super::sockets::{self, Destination, Socket};
use crate::net::{Address, MAX_CONNECTIONS, TcpEnd, TcpState};

/// This many scans per run may be urgent, whatever they cost.
const MAX_URGENT_SCANS: u32 = 6;
/// A listener is busy if this many of its connections closed in the last second.
const MIN_CLOSED_WHEN_BUSY: u64 = 5;

/// The connections of one moment, by the listener that accepted them.
#[derive(Debug, Default)]
pub struct Scan {
    /// Each connection has an id that is stable while it is open.
    pub open: HashMap<Endpoint, HashSet<u64>>,
    /// Those closed in the last second of the load, if they were scanned.
    pub closed: HashMap<Endpoint, u64>,
    /// An unwatched listener accepted new connections, so the next scan should not be delayed.
    pub is_urgent: bool,
}

/// The search for backends during one run, including its warm-up.
pub struct BackendSearch {
    load_started: Instant,
    pub callers: Callers,
    memory: HashMap<usize, sockets::Memory>,
    /// The TCP sockets of each namespace at its last listing, and when that was.
    listed: HashMap<usize, (Instant, Vec<Socket>)>,
    /// The connections last seen at listeners that are not watched.
    unwatched: HashMap<Endpoint, HashSet<u64>>,
    scans: u32,
    urgent_scans: u32,
}

impl BackendSearch {
    /// Call it as the load starts.
    pub fn start() -> Self {
        Self {
            load_started: Instant::now(),
            callers: Callers::default(),
            memory: HashMap::new(),
            listed: HashMap::new(),
            unwatched: HashMap::new(),
            scans: 0,
            urgent_scans: 0,
        }
    }

    pub fn load_age(&self) -> Duration {
        self.load_started.elapsed()
    }

    /// Lists the connected sockets of the watched namespaces, and traces any that may lead to a new backend.
    ///
    /// A listing of TCP sockets walks the kernel's whole connection table, so one of up to `max_age` is used again.
    pub fn open_sockets(
        &mut self,
        topology: &mut Topology,
        with_unix: bool,
        max_age: Duration,
    ) -> io::Result<Vec<Socket>> {
        let mut all = Vec::new();
        for namespace in watched_namespaces(topology) {
            let mut new = Vec::new();
            match self.listed.get(&namespace).filter(|(at, _)| at.elapsed() < max_age) {
                Some((_, sockets)) => all.extend_from_slice(sockets),
                None => {
                    new = sockets::tcp(
                        topology,
                        namespace,
                        self.load_age(),
                        self.memory.entry(namespace).or_default(),
                    )?;
                    self.listed.insert(namespace, (Instant::now(), new.clone()));
                }
            }
            if with_unix {
                new.extend(sockets::unix(topology, namespace)?);
            }
            self.callers.trace(topology, namespace, &new)?;
            all.extend(new);
        }
        Ok(all)
    }

    /// Scans the listeners, and all connections except those to the target. `with_target` includes the target's closed
    /// ones.
    pub fn scan(&mut self, topology: &mut Topology, with_target: bool) -> io::Result<Scan> {
        let load_age = self.load_age().as_secs_f64();
        front::find(topology)?;
        self.scans += 1;
        let (mut scan, namespaces) = (Scan::default(), watched_namespaces(topology));
        namespaces.iter().try_for_each(|namespace| topology.namespaces[*namespace].refresh_listening())?;
        // While a listener is unexplained, each scan is another chance to trace it. Later, scans are a second apart.
        let is_searching = self.urgent_scans < MAX_URGENT_SCANS && self.scans <= self.urgent_scans + 1;
        let max_age =
            if is_searching { Duration::ZERO } else { self.load_age().min(Duration::from_secs(1)) / 2 };
        for socket in
            self.open_sockets(topology, true, max_age)?.into_iter().filter(|socket| !socket.carries_load)
        {
            if let Destination::Local(endpoint) = socket.destination {
                scan.open.entry(endpoint).or_default().insert(socket.connection);
            }
        }
        // Each listing walks the kernel's whole connection table, so this one is sometimes skipped.
        if load_age > 0.3 && (load_age < 2.0 || self.scans.is_multiple_of(2)) {
            for namespace in namespaces {
                let except = if with_target { Vec::new() } else { topology.target.addresses_in(namespace) };
                let closed = topology.namespaces[namespace].source.tcp(
                    TcpState::TimeWait,
                    &except,
                    MAX_CONNECTIONS,
                )?;
                count_closed(topology, namespace, &closed, load_age, &mut scan);
            }
        }
        if topology.machine.is_named() {
            self.watch_busy_services(topology, &scan)?;
        }
        if topology.machine.is_local() {
            scan.is_urgent = self.check_urgency(&scan, |endpoint| topology.program_at(endpoint).is_some());
        }
        Ok(scan)
    }

    /// Whether an unwatched listener has new connections, up to a limit per run.
    ///
    /// Short connections are often closed before their holder is found, and they fill the kernel's table, which makes
    /// each scan expensive. Within its CPU budget, the search would get only one or two attempts.
    fn check_urgency(&mut self, scan: &Scan, is_watched: impl Fn(&Endpoint) -> bool) -> bool {
        let mut found = false;
        for (endpoint, open) in &scan.open {
            if endpoint.address.is_tcp() && !is_watched(endpoint) {
                let last = self.unwatched.insert(endpoint.clone(), open.clone());
                found |= last.is_none_or(|last| !open.is_subset(&last));
            }
        }
        self.urgent_scans += u32::from(found);
        found && self.urgent_scans <= MAX_URGENT_SCANS
    }

    /// A quick scan of Unix sockets only. They leave no trace when they close, so only frequent scans catch short
    /// connections. Returns whether any listener is still unexplained.
    pub fn scan_unix(&mut self, topology: &mut Topology) -> io::Result<bool> {
        let mut any = false;
        for namespace in watched_namespaces(topology) {
            let is_unexplained = |address: &Address| {
                let endpoint = Endpoint { namespace, address: address.clone() };
                !address.is_tcp()
                    && topology.program_at(&endpoint).is_none()
                    && self.callers.is_worth_tracing(topology, &Destination::Local(endpoint))
            };
            if topology.namespaces[namespace].listening.iter().any(|socket| is_unexplained(&socket.address)) {
                any = true;
                let open = sockets::unix(topology, namespace)?;
                self.callers.trace(topology, namespace, &open)?;
            }
        }
        Ok(any)
    }

    /// A client may be on another machine, and through a shell a short connection is always gone before its holder can
    /// be found. But the user named this machine, so any busy service on it is watched.
    fn watch_busy_services(&mut self, topology: &mut Topology, scan: &Scan) -> io::Result<()> {
        let has_front = topology.has_front();
        for (endpoint, open) in &scan.open {
            let has_new = self
                .unwatched
                .insert(endpoint.clone(), open.clone())
                .is_some_and(|last| !open.is_subset(&last));
            if has_new || (!has_front && endpoint.address.is_tcp()) {
                infer(topology, endpoint)?;
            }
        }
        let mut busy = scan.closed.iter().filter(|(_, closed)| **closed >= MIN_CLOSED_WHEN_BUSY);
        busy.try_for_each(|(endpoint, _)| infer(topology, endpoint))
    }
}

/// Counts the connections that have closed in the last second of the load.
fn count_closed(topology: &Topology, namespace: usize, closed: &[TcpEnd], load_age: f64, scan: &mut Scan) {
    for end in closed {
        if let (Some(Destination::Local(endpoint)), _) =
            sockets::destination_and_client(topology, namespace, end)
        {
            *scan.closed.entry(endpoint).or_default() += u64::from(end.closed_for < load_age.min(1.0));
        }
    }
}

fn watched_namespaces(topology: &Topology) -> BTreeSet<usize> {
    let whole_machine = topology.machine.is_named().then_some(0);
    topology.programs.iter().map(|program| program.namespace).chain(whole_machine).collect()
}

/// Watches a listener's program without proof that the stack uses it.
fn infer(topology: &mut Topology, endpoint: &Endpoint) -> io::Result<()> {
    let is_our_sshd =
        matches!(endpoint.address, Address::Tcp(bound) if Some(bound.port()) == topology.system.ssh_port);
    if is_our_sshd
        || is_system_socket(&Destination::Local(endpoint.clone()))
        || topology.program_at(endpoint).is_some()
    {
        return Ok(());
    }
    let has_front = topology.has_front();
    if let Some(index) = topology.watch_listener(endpoint, FoundBy::Inference)?
        && has_front
        && topology.programs[index].role == Role::Other
    {
        topology.programs[index].role = Role::BackEnd;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scan_with(connection: u64) -> Scan {
        let endpoint = Endpoint { namespace: 0, address: Address::Tcp(([127, 0, 0, 1], 3301).into()) };
        Scan { open: [(endpoint, [connection].into())].into(), ..Scan::default() }
    }

    #[test]
    fn new_connections_to_an_unwatched_listener_make_a_few_scans_urgent() {
        let urgent_scans = |connection: fn(u64) -> u64, watched: bool| {
            let mut search = BackendSearch::start();
            (0..50).filter(|n| search.check_urgency(&scan_with(connection(*n)), |_| watched)).count() as u32
        };
        assert_eq!(urgent_scans(|n| n, false), MAX_URGENT_SCANS);
        assert_eq!(urgent_scans(|_| 7, false), 1, "one that stays open is new only once");
        assert_eq!(urgent_scans(|n| n, true), 0);
    }
}
