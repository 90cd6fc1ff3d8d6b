//! A driver with a virtual clock and a scripted server, so that timing is tested exactly and at once.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use super::{Driver, Event, EventKind, Route, SocketId};
use crate::clock::Nanos;

/// A request as the server gets it.
#[derive(Debug, Clone, Copy)]
pub struct Arrival {
    pub at: Nanos,
    /// Among all requests, from 0.
    pub number: u64,
    /// Among those of its connection, from 0.
    pub on_connection: u64,
}

/// What the server does about a request, each at its time.
pub type Actions = Vec<(Nanos, Action)>;

#[derive(Debug, Clone)]
pub enum Action {
    Write(&'static str),
    Close,
    Reset,
}

/// The server, and what it saw.
pub struct Network {
    pub serve: Box<dyn FnMut(Arrival) -> Actions + Send>,
    pub refuses: fn(SocketAddr) -> bool,
    /// The generator is stopped from the first time to the second.
    pub pause: Option<(Nanos, Nanos)>,
    pub arrivals: Vec<Nanos>,
    /// The text of each send.
    pub requests: Vec<String>,
    connects: u32,
    /// How many sends could have waited for room, as short ones cannot.
    pub long_sends: u64,
}

impl Network {
    pub fn new(serve: impl FnMut(Arrival) -> Actions + Send + 'static) -> Self {
        let (arrivals, requests) = Default::default();
        Self {
            serve: Box::new(serve),
            refuses: |_| false,
            pause: None,
            arrivals,
            requests,
            connects: 0,
            long_sends: 0,
        }
    }
}

impl Default for Network {
    /// Its server never answers.
    fn default() -> Self {
        Self::new(|_| Vec::new())
    }
}

/// For threads that run one after another.
#[derive(Clone)]
pub(crate) struct SharedNetwork(Arc<Mutex<Network>>);

impl From<Network> for SharedNetwork {
    fn from(network: Network) -> Self {
        Self(Arc::new(Mutex::new(network)))
    }
}

impl SharedNetwork {
    /// Lends a driver whose clock starts at zero.
    pub fn drive<R>(&self, run: impl FnOnce(SimulatedDriver) -> R) -> R {
        run(SimulatedDriver::new(&mut self.0.lock().expect("no thread has panicked")))
    }

    pub fn take(&self) -> Network {
        std::mem::take(&mut self.0.lock().expect("no thread has panicked"))
    }
}

enum Pending {
    Server(Action),
    Event(EventKind),
}

pub(crate) struct SimulatedDriver<'w> {
    network: &'w mut Network,
    now: Nanos,
    /// Keyed by time, and then by the order of scheduling.
    pending: BTreeMap<(Nanos, u64), (SocketId, Pending)>,
    scheduled: u64,
    /// Each open socket's owner and count of requests.
    sockets: HashMap<u32, (u32, u64)>,
    received: &'static str,
}

impl<'w> SimulatedDriver<'w> {
    fn new(network: &'w mut Network) -> Self {
        Self {
            network,
            now: 0,
            pending: BTreeMap::new(),
            scheduled: 0,
            sockets: HashMap::new(),
            received: "",
        }
    }

    fn schedule(&mut self, at: Nanos, socket: SocketId, pending: Pending) {
        self.scheduled += 1;
        self.pending.insert((at, self.scheduled), (socket, pending));
    }
}

impl<'p> Driver<'p> for SimulatedDriver<'_> {
    fn now(&self) -> Nanos {
        self.now
    }

    fn connect(&mut self, owner: u32, route: Route) -> io::Result<SocketId> {
        let socket = SocketId(self.network.connects);
        self.network.connects += 1;
        self.sockets.insert(socket.0, (owner, 0));
        let refused = (self.network.refuses)(route.address);
        let kind = if refused {
            EventKind::Failed(io::ErrorKind::ConnectionRefused.into())
        } else {
            EventKind::Connected
        };
        self.schedule(self.now, socket, Pending::Event(kind));
        Ok(socket)
    }

    fn send(&mut self, socket: SocketId, bytes: Cow<'p, [u8]>) {
        self.network.long_sends += 1;
        self.schedule(self.now, socket, Pending::Event(EventKind::Sent));
        self.send_short(socket, &bytes);
    }

    fn send_short(&mut self, socket: SocketId, bytes: &[u8]) {
        self.network.requests.push(String::from_utf8_lossy(bytes).into_owned());
        for _ in bytes.windows(4).filter(|window| window == b"\r\n\r\n") {
            let (_, served) = self.sockets.get_mut(&socket.0).expect("the socket is open");
            let arrival =
                Arrival { at: self.now, number: self.network.arrivals.len() as u64, on_connection: *served };
            *served += 1;
            self.network.arrivals.push(self.now);
            for (at, action) in (self.network.serve)(arrival) {
                self.schedule(at, socket, Pending::Server(action));
            }
        }
    }

    fn close(&mut self, socket: SocketId) {
        self.sockets.remove(&socket.0).expect("a socket is closed once");
    }

    fn wait(&mut self, deadline: Nanos) -> io::Result<()> {
        let next = self.pending.first_key_value().map_or(deadline, |((at, _), _)| deadline.min(*at));
        self.now = self.now.max(next);
        if let Some((_, until)) =
            self.network.pause.filter(|(from, until)| (*from..*until).contains(&self.now))
        {
            self.now = until;
        }
        Ok(())
    }

    fn next_event(&mut self) -> Option<Event> {
        loop {
            let (socket, pending) =
                self.pending.first_entry().filter(|entry| entry.key().0 <= self.now)?.remove();
            let Some(&(owner, _)) = self.sockets.get(&socket.0) else { continue };
            let kind = match pending {
                Pending::Event(kind) => kind,
                Pending::Server(Action::Close) => EventKind::Closed,
                Pending::Server(Action::Reset) => EventKind::Failed(io::ErrorKind::ConnectionReset.into()),
                Pending::Server(Action::Write(text)) => {
                    self.received = text;
                    EventKind::Received
                }
            };
            return Some(Event { owner, socket, kind });
        }
    }

    fn received(&self) -> &[u8] {
        self.received.as_bytes()
    }
}
