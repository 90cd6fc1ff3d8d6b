//! Finding the services that the watched programs talk to, from the connections that exist while load flows.
//!
//! The proof is a connection whose client socket is among a program's descriptors. A connection may be gone
//! before that can be checked; then the sockets that it leaves in TIME_WAIT are taken as circumstantial evidence.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::net::SocketAddr;

use plimsoll_model::result::{FoundBy, Role};

use super::census::Owner;
use super::{Place, Topology, descriptors};
use crate::net::{Address, TcpEnd, TcpState};

/// The descriptors read in one attempt to find who holds some connections.
const DESCRIPTORS_A_SEARCH: usize = 768;
const PROCESSES_A_SEARCH: usize = 24;
/// After so many searches in vain, a destination's connections are taken to be someone else's.
const MOST_SEARCHES: u32 = 40;
/// So many looks in one run may follow a lead, whatever they cost.
const MOST_LEADS: u32 = 6;
/// Sockets that nearly every service is connected to, and that do none of a request's work.
const HOUSEKEEPING: [&str; 7] =
    ["/systemd/", "/dbus/", "/dev/log", "/nscd/", "/sss/", "/.X11-unix/", "/run/user/"];

/// The connections of one moment, by the listener that took them.
#[derive(Debug, Default)]
pub struct Look {
    /// Each connection has a number that stays the same for as long as it is open.
    pub open: HashMap<Place, HashSet<u64>>,
    /// Those closed in the last second of the load, if they were looked for.
    pub closed: HashMap<Place, u64>,
    /// A listener that is not watched yet took new connections, so the next look should not be put off.
    pub has_lead: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
enum Destination {
    Here(Place),
    /// Outside the client's namespace.
    Away(SocketAddr),
}

/// What the search remembers from one look to the next.
#[derive(Default)]
pub struct Search {
    attempts: HashMap<Destination, u32>,
    /// The connections last seen at listeners that are not watched.
    strangers: HashMap<Place, HashSet<u64>>,
    looks: u32,
    leads: u32,
    numbering: RandomState,
}

impl Search {
    /// Looks at all connections, `load_age` seconds into the load. Those to the target are left out, unless
    /// `with_target` asks for the closed ones.
    pub fn look(&mut self, topology: &mut Topology, load_age: f64, with_target: bool) -> io::Result<Look> {
        topology.find_front()?;
        self.looks += 1;
        let mut look = Look::default();
        let targets = topology.targets.clone();
        for namespace in watched_namespaces(topology) {
            topology.namespaces[namespace].refresh_listening()?;
            let mut clients = HashMap::new();
            for end in topology.namespaces[namespace].tcp(TcpState::Established, &targets)? {
                let (destination, client) = sides(topology, namespace, &end);
                if let Some(Destination::Here(place)) = &destination {
                    look.open.entry(place.clone()).or_default().insert(self.numbering.hash_one(client));
                }
                clients.extend(destination.filter(|_| client == end.local).map(|to| (end.inode, to)));
            }
            self.trace(topology, namespace, clients)?;
            self.look_at_unix(topology, namespace, &mut look)?;
            // Each reading walks the kernel's whole table of connections, so this one is left out at times.
            if load_age > 0.3 && (load_age < 2.0 || self.looks.is_multiple_of(2)) {
                let except = if with_target { &[][..] } else { &targets };
                let closed = topology.namespaces[namespace].tcp(TcpState::TimeWait, except)?;
                weigh_closed(topology, namespace, &closed, load_age, &mut look)?;
            }
        }
        if topology.machine.is_local() {
            look.has_lead = self.find_lead(&look, |place| topology.program_at(place).is_some());
        } else {
            self.adopt_busy_services(topology, &look)?;
        }
        Ok(look)
    }

    /// Short connections are often gone before their holder is found, and they fill the kernel's table, which makes
    /// each look dear. Held to its share of CPU, the search would end after a try or two.
    fn find_lead(&mut self, look: &Look, is_watched: impl Fn(&Place) -> bool) -> bool {
        let mut found = false;
        for (place, open) in &look.open {
            if matches!(place.address, Address::Tcp(_)) && !is_watched(place) {
                let last = self.strangers.insert(place.clone(), open.clone());
                found |= last.is_none_or(|last| !open.is_subset(&last));
            }
        }
        self.leads += u32::from(found);
        found && self.leads <= MOST_LEADS
    }

    /// A quick look at Unix sockets alone. They leave no trace when they close, so short connections are caught
    /// only by looking often. Says whether there is any listener left to look for.
    pub fn glance(&mut self, topology: &mut Topology) -> io::Result<bool> {
        let mut any = false;
        for namespace in watched_namespaces(topology) {
            let unwatched = |address: &Address| {
                let place = Place { namespace, address: address.clone() };
                matches!(address, Address::Unix(_)) && self.is_sought(topology, &Destination::Here(place))
            };
            if topology.namespaces[namespace].listening.iter().any(|socket| unwatched(&socket.address)) {
                any = true;
                self.look_at_unix(topology, namespace, &mut Look::default())?;
            }
        }
        Ok(any)
    }

    fn look_at_unix(&mut self, topology: &mut Topology, namespace: usize, look: &mut Look) -> io::Result<()> {
        let mut clients = HashMap::new();
        for connection in topology.namespaces[namespace].unix()? {
            let address = Address::Unix(connection.server);
            // Through a shared folder, a Unix socket reaches into another namespace.
            let listens = |at: &usize| {
                topology.namespaces[*at].listening.iter().any(|socket| socket.address == address)
            };
            if let Some(namespace) =
                std::iter::once(namespace).chain(0..topology.namespaces.len()).find(listens)
            {
                let place = Place { namespace, address };
                look.open.entry(place.clone()).or_default().insert(connection.client_inode);
                clients.insert(connection.client_inode, Destination::Here(place));
            }
        }
        self.trace(topology, namespace, clients)
    }

    fn is_sought(&self, topology: &Topology, destination: &Destination) -> bool {
        let known = match destination {
            Destination::Here(place) => {
                is_housekeeping(place) || topology.programs.iter().any(|p| p.talks_to.contains(place))
            }
            Destination::Away(address) => {
                topology.programs.iter().any(|p| p.talks_to_remote.contains(address))
            }
        };
        !known && self.attempts.get(destination).is_none_or(|attempts| *attempts < MOST_SEARCHES)
    }

    /// Looks for these client sockets among the descriptors of the programs in their namespace.
    fn trace(
        &mut self,
        topology: &mut Topology,
        namespace: usize,
        mut clients: HashMap<u64, Destination>,
    ) -> io::Result<()> {
        clients.retain(|_, destination| self.is_sought(topology, destination));
        if clients.is_empty() {
            return Ok(());
        }
        let mut owners = HashMap::new();
        for (index, _) in
            topology.programs.iter().enumerate().filter(|(_, p)| p.namespace == namespace && !p.hidden)
        {
            let mut members = topology.census.living(Owner::Program(index));
            fastrand::shuffle(&mut members);
            owners.extend(members.iter().take(PROCESSES_A_SEARCH).map(|stat| (stat.pid, index)));
        }
        let pids: Vec<u32> = owners.keys().copied().collect();
        let open = descriptors::sample(&topology.machine, &pids, DESCRIPTORS_A_SEARCH)?;
        let held =
            open.iter().filter_map(|open| Some((*owners.get(&open.pid)?, clients.get(&open.socket()?)?)));
        for (client, destination) in held.collect::<HashSet<_>>() {
            match destination {
                Destination::Here(place) => topology.follow(client, place)?,
                Destination::Away(address) => topology.follow_away(client, *address)?,
            }
        }
        for destination in clients.into_values().collect::<HashSet<_>>() {
            *self.attempts.entry(destination).or_default() += 1;
        }
        Ok(())
    }

    /// Over SSH a short connection is always gone before its holder can be found, and a client may be on
    /// another machine. But the user named this machine, so whatever is busy on it is of interest.
    fn adopt_busy_services(&mut self, topology: &mut Topology, look: &Look) -> io::Result<()> {
        let has_front = topology.has_front();
        for (place, open) in &look.open {
            let turned_over =
                self.strangers.insert(place.clone(), open.clone()).is_some_and(|last| !open.is_subset(&last));
            if turned_over || (!has_front && matches!(place.address, Address::Tcp(_))) {
                topology.infer(place)?;
            }
        }
        Ok(())
    }
}

/// Counts the connections that have just closed, and adopts the listeners whose connections began with the load.
fn weigh_closed(
    topology: &mut Topology,
    namespace: usize,
    closed: &[TcpEnd],
    load_age: f64,
    look: &mut Look,
) -> io::Result<()> {
    let mut ages = HashMap::<Place, Vec<f64>>::new();
    for end in closed {
        if let (Some(Destination::Here(place)), _) = sides(topology, namespace, end) {
            ages.entry(place).or_default().push(end.closed_for);
        }
    }
    for (place, ages) in ages {
        let recent = ages.iter().filter(|age| **age < load_age.min(1.0)).count() as u64;
        if began_with_load(&ages, load_age) || (recent >= 5 && !topology.machine.is_local()) {
            topology.infer(&place)?;
        }
        look.closed.insert(place, recent);
    }
    Ok(())
}

/// Whether connections closed these many seconds ago show traffic that started with the load, and goes on.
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

/// Where a connection goes, and its client's address. The first is null if its listener has closed.
fn sides(topology: &Topology, namespace: usize, end: &TcpEnd) -> (Option<Destination>, SocketAddr) {
    let here = |address| {
        topology.namespaces[namespace]
            .listener_for(address)
            .map(|address| Destination::Here(Place { namespace, address }))
    };
    match here(end.local) {
        Some(destination) => (Some(destination), end.peer),
        None if topology.namespaces[namespace].has(end.peer.ip()) => (here(end.peer), end.local),
        None => (Some(Destination::Away(end.peer)), end.local),
    }
}

fn watched_namespaces(topology: &Topology) -> BTreeSet<usize> {
    let whole_machine = (!topology.machine.is_local()).then_some(0);
    topology.programs.iter().map(|program| program.namespace).chain(whole_machine).collect()
}

fn is_housekeeping(place: &Place) -> bool {
    matches!(&place.address, Address::Unix(path) if HOUSEKEEPING.iter().any(|part| path.contains(part)))
}

impl Topology {
    /// Notes that a program was seen to be a client of a listener.
    fn follow(&mut self, client: usize, place: &Place) -> io::Result<()> {
        let server = self.adopt_listener(place, FoundBy::Connection)?;
        self.programs[client].talks_to.insert(place.clone());
        if let Some(server) =
            server.filter(|server| *server != client).map(|server| &mut self.programs[server])
        {
            if server.role == Role::Other {
                server.role = Role::BackEnd;
            }
            if server.role == Role::BackEnd && server.found_by == FoundBy::Inference {
                server.found_by = FoundBy::Connection;
            }
        }
        Ok(())
    }

    /// The same for an address in another container, or on another machine.
    pub(super) fn follow_away(&mut self, client: usize, address: SocketAddr) -> io::Result<()> {
        if let Some(namespace) = self.namespace_with(address.ip())? {
            self.namespaces[namespace].refresh_listening()?;
            if let Some(address) = self.namespaces[namespace].listener_for(address) {
                self.follow(client, &Place { namespace, address })?;
            }
        }
        if self.programs[client].talks_to_remote.len() < super::MOST_PROGRAMS {
            self.programs[client].talks_to_remote.insert(address);
        }
        Ok(())
    }

    /// Watches a listener's program on circumstantial evidence.
    fn infer(&mut self, place: &Place) -> io::Result<()> {
        let ours = matches!(place.address, Address::Tcp(bound) if Some(bound.port()) == self.login_port);
        if ours || is_housekeeping(place) || self.program_at(place).is_some() {
            return Ok(());
        }
        let has_front = self.has_front();
        if let Some(index) = self.adopt_listener(place, FoundBy::Inference)?
            && has_front
            && self.programs[index].role == Role::Other
        {
            self.programs[index].role = Role::BackEnd;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The ages of connections closed at 50 a second, between two moments in the past.
    fn closed_between(young: f64, old: f64) -> Vec<f64> {
        (0..).map(|n| young + f64::from(n) * 0.02).take_while(|age| *age < old).collect()
    }

    fn look_with(connection: u64) -> Look {
        let place = Place { namespace: 0, address: Address::Tcp(([127, 0, 0, 1], 3301).into()) };
        Look { open: [(place, [connection].into())].into(), ..Look::default() }
    }

    #[test]
    fn new_connections_to_an_unwatched_listener_are_a_lead_for_a_few_looks() {
        let leads = |connection: fn(u64) -> u64, watched: bool| {
            let mut search = Search::default();
            (0..50).filter(|n| search.find_lead(&look_with(connection(*n)), |_| watched)).count() as u32
        };
        assert_eq!(leads(|n| n, false), MOST_LEADS);
        assert_eq!(leads(|_| 7, false), 1, "one that stays open is new only once");
        assert_eq!(leads(|n| n, true), 0);
    }

    #[test]
    fn only_traffic_that_starts_with_the_load_is_taken_for_a_back_ends() {
        assert!(began_with_load(&closed_between(0.0, 1.0), 1.0));
        let after_an_earlier_run = [closed_between(0.0, 1.0), closed_between(3.0, 9.0)].concat();
        assert!(began_with_load(&after_an_earlier_run, 1.0));

        assert!(!began_with_load(&closed_between(0.0, 5.0), 1.0), "it was there before");
        assert!(!began_with_load(&closed_between(0.0, 0.5), 1.0), "it came later");
        assert!(!began_with_load(&closed_between(0.6, 1.0), 1.0), "it has stopped");
        assert!(!began_with_load(&[0.1, 0.9], 1.0), "it is too little");
    }
}
