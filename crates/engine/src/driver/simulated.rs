//! A driver with a virtual clock and a scripted server, so that timing is tested exactly and at once.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::io;

use super::{Driver, Event, EventKind, Route, SocketId};
use crate::clock::Nanos;

/// A request as the server gets it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Arrival {
    pub at: Nanos,
    /// Among all requests, from 0.
    pub number: u64,
    /// Among those of its connection, from 0.
    pub on_connection: u64,
}

/// What the server does about a request, each at its time.
pub(crate) type Actions = Vec<(Nanos, Action)>;

#[derive(Debug, Clone)]
pub(crate) enum Action {
    Write(&'static str),
    Close,
    Reset,
}

/// The server, and what it saw.
pub(crate) struct World {
    pub serve: Box<dyn FnMut(Arrival) -> Actions>,
    pub refuses: fn(&Route) -> bool,
    /// The generator is stopped from the first time to the second.
    pub pause: Option<(Nanos, Nanos)>,
    pub arrivals: Vec<Nanos>,
    /// The text of each send.
    pub requests: Vec<String>,
    pub routes: Vec<Route>,
    /// How many sends could have waited for room, as brief ones cannot.
    pub patient_sends: u64,
}

enum Pending {
    Server(Action),
    Event(EventKind),
}

pub(crate) struct SimulatedDriver<'w> {
    world: &'w mut World,
    now: Nanos,
    /// Keyed by time, and then by the order of scheduling.
    pending: BTreeMap<(Nanos, u64), (SocketId, Pending)>,
    scheduled: u64,
    /// Each open socket's owner and count of requests.
    sockets: HashMap<u32, (u32, u64)>,
    received: &'static str,
}

impl<'w> SimulatedDriver<'w> {
    pub fn new(world: &'w mut World) -> Self {
        Self { world, now: 0, pending: BTreeMap::new(), scheduled: 0, sockets: HashMap::new(), received: "" }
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
        let socket = SocketId(self.world.routes.len() as u32);
        self.world.routes.push(route);
        self.sockets.insert(socket.0, (owner, 0));
        let refused = (self.world.refuses)(&route);
        let kind = if refused {
            EventKind::Failed(io::ErrorKind::ConnectionRefused.into())
        } else {
            EventKind::Connected
        };
        self.schedule(self.now, socket, Pending::Event(kind));
        Ok(socket)
    }

    fn send(&mut self, socket: SocketId, bytes: Cow<'p, [u8]>) {
        self.world.patient_sends += 1;
        self.schedule(self.now, socket, Pending::Event(EventKind::Sent));
        self.send_brief(socket, &bytes);
    }

    fn send_brief(&mut self, socket: SocketId, bytes: &[u8]) {
        self.world.requests.push(String::from_utf8_lossy(bytes).into_owned());
        for _ in bytes.windows(4).filter(|window| window == b"\r\n\r\n") {
            let (_, served) = self.sockets.get_mut(&socket.0).expect("the socket is open");
            let arrival =
                Arrival { at: self.now, number: self.world.arrivals.len() as u64, on_connection: *served };
            *served += 1;
            self.world.arrivals.push(self.now);
            for (at, action) in (self.world.serve)(arrival) {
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
        if let Some((_, until)) = self.world.pause.filter(|(from, until)| (*from..*until).contains(&self.now))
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
