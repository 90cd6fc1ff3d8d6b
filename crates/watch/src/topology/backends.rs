//! Finds the backends of the watched programs, from the connections that exist under load.
//!
//! The proof is a connection whose client socket is among a program's descriptors. A connection may close before that
//! can be checked. Then the sockets that it leaves in TIME_WAIT serve as weaker evidence.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use plimsoll_model::result::{FoundBy, Role};

use super::graph::Topology;
use super::program::Endpoint;
use super::{descriptors, edges, front};
use crate::net::{Address, TcpEnd, TcpState};

/// How much is read in one attempt to find who holds some connections.
const DESCRIPTORS_PER_ATTEMPT: usize = 768;
const PROCESSES_PER_ATTEMPT: usize = 24;
/// After this many failed attempts, a destination's connections are assumed to be someone else's.
const MAX_ATTEMPTS: u32 = 40;
/// This many scans per run may be urgent, whatever they cost.
const MAX_URGENT_SCANS: u32 = 6;
/// Sockets that nearly every service is connected to, and that do none of a request's work.
const SYSTEM_SOCKETS: [&str; 7] =
    ["/systemd/", "/dbus/", "/dev/log", "/nscd/", "/sss/", "/.X11-unix/", "/run/user/"];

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

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
enum Destination {
    Local(Endpoint),
    /// Outside the client's namespace.
    Remote(SocketAddr),
}

/// The search for backends during one run, including its warm-up.
pub struct BackendSearch {
    load_started: Instant,
    attempts: HashMap<Destination, u32>,
    /// The connections last seen at listeners that are not watched.
    unwatched: HashMap<Endpoint, HashSet<u64>>,
    scans: u32,
    urgent_scans: u32,
    connection_ids: RandomState,
}

impl BackendSearch {
    /// Call it as the load starts.
    pub fn start() -> Self {
        Self {
            load_started: Instant::now(),
            attempts: HashMap::new(),
            unwatched: HashMap::new(),
            scans: 0,
            urgent_scans: 0,
            connection_ids: RandomState::new(),
        }
    }

    pub fn load_age(&self) -> Duration {
        self.load_started.elapsed()
    }

    /// Scans all connections except those to the target. `with_target` includes the target's closed ones.
    pub fn scan(&mut self, topology: &mut Topology, with_target: bool) -> io::Result<Scan> {
        let load_age = self.load_age().as_secs_f64();
        front::find(topology)?;
        self.scans += 1;
        let mut scan = Scan::default();
        let targets = topology.target.addresses.clone();
        for namespace in watched_namespaces(topology) {
            topology.namespaces[namespace].refresh_listening()?;
            let mut clients = HashMap::new();
            for end in topology.namespaces[namespace].source.tcp(TcpState::Established, &targets)? {
                let (destination, client) = destination_and_client(topology, namespace, &end);
                if let Some(Destination::Local(endpoint)) = &destination {
                    scan.open
                        .entry(endpoint.clone())
                        .or_default()
                        .insert(self.connection_ids.hash_one(client));
                }
                clients.extend(destination.filter(|_| client == end.local).map(|to| (end.inode, to)));
            }
            self.trace(topology, namespace, clients)?;
            self.trace_unix(topology, namespace, &mut scan)?;
            // Each listing walks the kernel's whole connection table, so this one is sometimes skipped.
            if load_age > 0.3 && (load_age < 2.0 || self.scans.is_multiple_of(2)) {
                let except = if with_target { &[][..] } else { &targets };
                let closed = topology.namespaces[namespace].source.tcp(TcpState::TimeWait, except)?;
                count_closed(topology, namespace, &closed, load_age, &mut scan)?;
            }
        }
        if topology.machine.is_local() {
            scan.is_urgent = self.check_urgency(&scan, |endpoint| topology.program_at(endpoint).is_some());
        } else {
            self.watch_busy_services(topology, &scan)?;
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
            let unwatched = |address: &Address| {
                let endpoint = Endpoint { namespace, address: address.clone() };
                !address.is_tcp() && self.is_unexplained(topology, &Destination::Local(endpoint))
            };
            if topology.namespaces[namespace].listening.iter().any(|socket| unwatched(&socket.address)) {
                any = true;
                self.trace_unix(topology, namespace, &mut Scan::default())?;
            }
        }
        Ok(any)
    }

    fn trace_unix(&mut self, topology: &mut Topology, namespace: usize, scan: &mut Scan) -> io::Result<()> {
        let mut clients = HashMap::new();
        for connection in topology.namespaces[namespace].source.unix()? {
            let address = Address::Unix(connection.server);
            // Through a shared folder, a Unix socket reaches into another namespace.
            let listens = |at: &usize| {
                topology.namespaces[*at].listening.iter().any(|socket| socket.address == address)
            };
            if let Some(namespace) =
                std::iter::once(namespace).chain(0..topology.namespaces.len()).find(listens)
            {
                let endpoint = Endpoint { namespace, address };
                scan.open.entry(endpoint.clone()).or_default().insert(connection.client_inode);
                clients.insert(connection.client_inode, Destination::Local(endpoint));
            }
        }
        self.trace(topology, namespace, clients)
    }

    fn is_unexplained(&self, topology: &Topology, destination: &Destination) -> bool {
        let known = match destination {
            Destination::Local(endpoint) => {
                is_system_socket(endpoint) || topology.programs.iter().any(|p| p.talks_to.contains(endpoint))
            }
            Destination::Remote(address) => {
                topology.programs.iter().any(|p| p.talks_to_remote.contains(address))
            }
        };
        !known && self.attempts.get(destination).is_none_or(|attempts| *attempts < MAX_ATTEMPTS)
    }

    /// Searches for these client sockets among the descriptors of the programs in their namespace.
    fn trace(
        &mut self,
        topology: &mut Topology,
        namespace: usize,
        mut clients: HashMap<u64, Destination>,
    ) -> io::Result<()> {
        clients.retain(|_, destination| self.is_unexplained(topology, destination));
        if clients.is_empty() {
            return Ok(());
        }
        let mut owners = HashMap::new();
        for (index, _) in
            topology.programs.iter().enumerate().filter(|(_, p)| p.namespace == namespace && !p.hidden)
        {
            let mut members = topology.processes_of(index);
            fastrand::shuffle(&mut members);
            owners.extend(members.iter().take(PROCESSES_PER_ATTEMPT).map(|stat| (stat.pid, index)));
        }
        let pids: Vec<u32> = owners.keys().copied().collect();
        let open = descriptors::sample(&topology.machine, &pids, DESCRIPTORS_PER_ATTEMPT)?;
        let held =
            open.iter().filter_map(|open| Some((*owners.get(&open.pid)?, clients.get(&open.socket()?)?)));
        for (client, destination) in held.collect::<HashSet<_>>() {
            match destination {
                Destination::Local(endpoint) => edges::add(topology, client, endpoint)?,
                Destination::Remote(address) => edges::add_remote(topology, client, *address)?,
            }
        }
        for destination in clients.into_values().collect::<HashSet<_>>() {
            *self.attempts.entry(destination).or_default() += 1;
        }
        Ok(())
    }

    /// Over SSH a short connection is always gone before its holder can be found, and a client may be on
    /// another machine. But the user named this machine, so any busy service on it is watched.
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
        Ok(())
    }
}

/// Counts the connections that have just closed, and watches the listeners whose connections began with the load.
fn count_closed(
    topology: &mut Topology,
    namespace: usize,
    closed: &[TcpEnd],
    load_age: f64,
    scan: &mut Scan,
) -> io::Result<()> {
    let mut ages = HashMap::<Endpoint, Vec<f64>>::new();
    for end in closed {
        if let (Some(Destination::Local(endpoint)), _) = destination_and_client(topology, namespace, end) {
            ages.entry(endpoint).or_default().push(end.closed_for);
        }
    }
    for (endpoint, ages) in ages {
        let recent = ages.iter().filter(|age| **age < load_age.min(1.0)).count() as u64;
        if began_with_load(&ages, load_age) || (recent >= 5 && !topology.machine.is_local()) {
            infer(topology, &endpoint)?;
        }
        scan.closed.insert(endpoint, recent);
    }
    Ok(())
}

/// Whether connections that closed these many seconds ago show traffic that started with the load and continues.
fn began_with_load(ages: &[f64], load_age: f64) -> bool {
    const MARGIN: f64 = 0.3;
    const CLOCK_ERROR: f64 = 0.02;
    let between = |young: f64, old: f64| ages.iter().filter(|age| (young..old).contains(*age)).count();
    let start = load_age + CLOCK_ERROR;
    between(start, start + MARGIN) == 0
        && between(start - MARGIN, start) > 0
        && between(f64::MIN, MARGIN) > 0
        && between(f64::MIN, start) >= 5
}

/// Where a connection goes, and its client's address. The first is `None` if its listener has closed.
fn destination_and_client(
    topology: &Topology,
    namespace: usize,
    end: &TcpEnd,
) -> (Option<Destination>, SocketAddr) {
    let here = |address| {
        topology.namespaces[namespace]
            .listener_for(address)
            .map(|address| Destination::Local(Endpoint { namespace, address }))
    };
    match here(end.local) {
        Some(destination) => (Some(destination), end.peer),
        None if topology.namespaces[namespace].has(end.peer.ip()) => (here(end.peer), end.local),
        None => (Some(Destination::Remote(end.peer)), end.local),
    }
}

fn watched_namespaces(topology: &Topology) -> BTreeSet<usize> {
    let whole_machine = (!topology.machine.is_local()).then_some(0);
    topology.programs.iter().map(|program| program.namespace).chain(whole_machine).collect()
}

fn is_system_socket(endpoint: &Endpoint) -> bool {
    matches!(&endpoint.address, Address::Unix(path) if SYSTEM_SOCKETS.iter().any(|part| path.contains(part)))
}

/// Watches a listener's program without proof that the stack uses it.
fn infer(topology: &mut Topology, endpoint: &Endpoint) -> io::Result<()> {
    let is_our_sshd =
        matches!(endpoint.address, Address::Tcp(bound) if Some(bound.port()) == topology.system.ssh_port);
    if is_our_sshd || is_system_socket(endpoint) || topology.program_at(endpoint).is_some() {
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

    /// The ages of connections closed at 50 per second, between two moments in the past.
    fn closed_between(young: f64, old: f64) -> Vec<f64> {
        (0..).map(|n| young + f64::from(n) * 0.02).take_while(|age| *age < old).collect()
    }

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

    #[test]
    fn only_traffic_that_starts_with_the_load_indicates_a_backend() {
        assert!(began_with_load(&closed_between(0.0, 1.0), 1.0));
        let after_an_earlier_run = [closed_between(0.0, 1.0), closed_between(3.0, 9.0)].concat();
        assert!(began_with_load(&after_an_earlier_run, 1.0));

        assert!(!began_with_load(&closed_between(0.0, 5.0), 1.0), "it was there before");
        assert!(!began_with_load(&closed_between(0.0, 0.5), 1.0), "it came later");
        assert!(!began_with_load(&closed_between(0.6, 1.0), 1.0), "it has stopped");
        assert!(!began_with_load(&[0.1, 0.9], 1.0), "it is too little");
    }
}
