//! One thread's connections. The pool puts each request on one, passes the driver's events to its session, and acts
//! on the session's events. It does not know which protocol is spoken, or what the requests are for.

mod connection;
mod error;
mod router;
mod sockets;
mod table;

use std::io;
use std::net::SocketAddr;

use connection::Transport;
pub(crate) use error::RequestError;
use error::{ConnectionError, Stage, local_limit};
use plimsoll_proto::http1::Labels;
use plimsoll_proto::session::{self, Attempt, Context, Exchange, Handler, Outgoing, Retry};
pub(crate) use router::Router;
pub(crate) use sockets::SocketBudget;
use sockets::Sockets;
use table::Connections;

use crate::clock::{NEVER, Nanos};
use crate::driver::{Driver, Event, EventKind};
use crate::recorder::Recorder;
use crate::timers::Timers;

/// Is told what happens to the requests.
pub(crate) trait Listener<R>: Handler<R> {
    fn recorder(&mut self) -> &mut Recorder;

    /// Where new connections go, if not to the addresses of their origin.
    fn address(&self) -> Option<SocketAddr>;

    fn done(&mut self, request: R, keeps_connection: bool, now: Nanos);

    fn failed(&mut self, error: &RequestError<R>, now: Nanos);

    fn retried(&mut self, exchange: &Exchange<R>, was_dropped: bool);
}

pub(crate) struct Pool<'p, D, R> {
    pub driver: D,
    connections: Connections<R>,
    /// One for each origin.
    routers: Vec<Router<'p>>,
    sockets: Sockets,
    context: Context<R>,
    /// A connection's timer is moved on only when it fires, so a request that ends in time costs nothing here.
    timers: Timers,
    /// Multiplexed connections that have something to write at the end of this turn.
    to_write: Vec<u32>,
    /// Room to decrypt into, and to encrypt into.
    plain: Vec<u8>,
    records: Vec<u8>,
}

impl<'p, D: Driver<'p>, R: Outgoing<'p>> Pool<'p, D, R> {
    pub fn new(driver: D, routers: Vec<Router<'p>>, budget: SocketBudget) -> Self {
        Self {
            driver,
            connections: Connections::new(),
            routers,
            sockets: Sockets::new(budget),
            context: Context::default(),
            timers: Timers::default(),
            to_write: Vec::new(),
            plain: Vec::new(),
            records: Vec::new(),
        }
    }

    /// How many connects have been started so far.
    #[inline]
    pub fn connects(&self) -> u64 {
        self.sockets.opened
    }

    pub fn is_short_of_sockets(&self) -> bool {
        self.sockets.are_scarce()
    }

    /// Puts an exchange on one of the `owner`'s connections.
    #[inline]
    pub fn send(
        &mut self,
        listener: &mut impl Listener<R>,
        (owner, origin): (u32, usize),
        exchange: Exchange<R>,
        now: Nanos,
    ) {
        let index = self.connection_for(owner, origin);
        self.send_on(listener, index, exchange, now);
    }

    #[inline]
    fn connection_for(&mut self, owner: u32, origin: usize) -> usize {
        match self.connections.find(owner, origin) {
            Some(index) => index,
            None => self.connections.add(owner, origin, self.routers[origin].protocol()),
        }
    }

    #[inline]
    fn send_on(&mut self, listener: &mut impl Listener<R>, index: usize, exchange: Exchange<R>, now: Nanos) {
        self.set_timer(index, exchange.deadline());
        let connection = &mut self.connections[index];
        connection.last_started = exchange.started;
        connection.session.enqueue(exchange, &mut self.context, now);
        match connection.stage() {
            Stage::Ready => self.write(listener.recorder(), index),
            Stage::Closed => self.connect(listener, index, now),
            Stage::Connecting | Stage::Handshaking => {}
        }
    }

    /// A multiplexed connection waits for [`Self::flush`], so that all the requests of a turn go in one send.
    #[inline]
    fn write(&mut self, recorder: &mut Recorder, index: usize) {
        let connection = &mut self.connections[index];
        if !connection.session.is_multiplexed() || connection.stage() != Stage::Ready {
            connection.write(&mut self.driver, &mut self.records, recorder);
        } else if !std::mem::replace(&mut connection.is_listed, true) {
            self.to_write.push(index as u32);
        }
    }

    #[inline]
    pub fn flush(&mut self, recorder: &mut Recorder) {
        while let Some(index) = self.to_write.pop() {
            let connection = &mut self.connections[index as usize];
            connection.is_listed = false;
            connection.write(&mut self.driver, &mut self.records, recorder);
        }
    }

    fn connect(&mut self, listener: &mut impl Listener<R>, index: usize, now: Nanos) {
        let connection = &mut self.connections[index];
        let route = self.routers[connection.origin as usize].next(listener.address());
        let socket = route.map_err(ConnectionError::NoAddress).and_then(|(address, route)| {
            connection.address = address as u16;
            self.sockets.connect(&mut self.driver, index, route)
        });
        match socket {
            Ok(socket) => connection.transport = Transport::connecting(socket, now),
            Err(ConnectionError::Connect(error)) => self.on_connect_failed(listener, index, error, now),
            Err(error) => self.abort(listener, index, &error, now),
        }
    }

    fn on_connect_failed(
        &mut self,
        listener: &mut impl Listener<R>,
        index: usize,
        error: io::Error,
        now: Nanos,
    ) {
        let connection = &self.connections[index];
        // An address family that this machine lacks gives the same error as a lack of ports.
        let may_be_the_address =
            local_limit(&error).is_none() || error.kind() == io::ErrorKind::AddrNotAvailable;
        if may_be_the_address
            && self.routers[connection.origin as usize].note_failed(connection.address.into())
        {
            self.close(listener.recorder(), index);
            self.connect(listener, index, now);
        } else {
            self.abort(listener, index, &ConnectionError::Connect(error), now);
        }
    }

    #[inline]
    pub fn on_event(&mut self, listener: &mut impl Listener<R>, event: Event) {
        let (index, context) = (event.owner as usize, &mut self.context);
        let connection = &mut self.connections[index];
        if let EventKind::Received = event.kind {
            listener.recorder().bytes_received(connection.last_started, self.driver.received().len());
        }
        if connection.transport.socket != Some(event.socket) {
            if let EventKind::Closed | EventKind::Failed(_) = event.kind {
                self.sockets.on_lingering_closed(&mut self.driver, index);
            }
            return;
        }
        let now = self.driver.now();
        match event.kind {
            EventKind::Received if connection.transport.tls.is_some() => {
                self.on_records(listener, index, now)
            }
            EventKind::Received => {
                connection.session.receive(self.driver.received(), context, listener, now);
                self.after_input(listener, index, now);
            }
            EventKind::Sent => {
                connection.on_sent(context, listener.recorder());
                connection.write(&mut self.driver, &mut self.records, listener.recorder());
                self.take_events(listener, index, &ConnectionError::Closed, now);
            }
            EventKind::Connected => {
                let router = &mut self.routers[connection.origin as usize];
                router.note_connected(connection.address.into());
                match connection.on_connected(router.tls.as_ref(), context, listener.recorder(), now) {
                    Ok(()) => self.write(listener.recorder(), index),
                    Err(error) => self.abort(listener, index, &error, now),
                }
            }
            EventKind::Closed => self.on_disconnect(listener, index, &ConnectionError::Closed, now),
            EventKind::Failed(error) if connection.stage() == Stage::Connecting => {
                self.on_connect_failed(listener, index, error, now);
            }
            EventKind::Failed(error) => {
                self.on_disconnect(listener, index, &ConnectionError::Broken(error), now);
            }
        }
    }

    fn on_records(&mut self, listener: &mut impl Listener<R>, index: usize, mut now: Nanos) {
        let connection = &mut self.connections[index];
        let Transport { socket, tls: Some(ref mut tls), stage, .. } = connection.transport else { return };
        self.plain.clear();
        let outcome = tls.decrypt(self.driver.received(), &mut self.plain);
        if outcome.is_ok() && stage == Stage::Handshaking {
            now = self.driver.now();
            match connection.continue_handshake(&mut self.context, listener.recorder(), now) {
                Ok(()) => self.write(listener.recorder(), index),
                Err(error) => return self.abort(listener, index, &error, now),
            }
        } else if outcome.is_ok() && tls.wants_to_send() {
            self.write(listener.recorder(), index);
        }
        if !self.plain.is_empty() {
            self.connections[index].session.receive(&self.plain, &mut self.context, listener, now);
            self.after_input(listener, index, now);
        }
        // That may have ended this socket, and a retry may have opened another.
        let transport = &self.connections[index].transport;
        match outcome {
            _ if transport.socket != socket || transport.tls.is_none() => {}
            Ok(false) => {}
            Ok(true) => self.on_disconnect(listener, index, &ConnectionError::Closed, self.driver.now()),
            Err(error) => self.abort(listener, index, &ConnectionError::Tls(error.to_string()), now),
        }
    }

    /// A multiplexed session may have to answer what it has read, or have room for the requests that wait.
    #[inline]
    fn after_input(&mut self, listener: &mut impl Listener<R>, index: usize, now: Nanos) {
        self.take_events(listener, index, &ConnectionError::Closed, now);
        if self.connections[index].session.is_multiplexed() {
            self.write(listener.recorder(), index);
        }
    }

    fn on_disconnect(
        &mut self,
        listener: &mut impl Listener<R>,
        index: usize,
        error: &ConnectionError,
        now: Nanos,
    ) {
        let is_orderly = matches!(error, ConnectionError::Closed);
        self.connections[index].session.on_disconnect(is_orderly, &mut self.context, listener, now);
        self.take_events(listener, index, error, now);
    }

    fn abort(&mut self, listener: &mut impl Listener<R>, index: usize, error: &ConnectionError, now: Nanos) {
        self.connections[index].session.abort(&mut self.context);
        self.take_events(listener, index, error, now);
    }

    /// Acts on what a session has reported. If it says that it was disconnected, `error` says why.
    #[inline]
    fn take_events(
        &mut self,
        listener: &mut impl Listener<R>,
        index: usize,
        error: &ConnectionError,
        now: Nanos,
    ) {
        // They wait until this connection's events have all been taken, since sending them can cause more.
        let mut retries = Vec::new();
        while let Some(event) = self.context.events.pop_front() {
            let connection = &mut self.connections[index];
            match event {
                session::Event::Done { request, keeps_connection } => {
                    listener.done(request, keeps_connection, now)
                }
                session::Event::Failed(failed) => {
                    let address = self.routers[connection.origin as usize].address(connection.address.into());
                    let stage = connection.stage();
                    listener
                        .failed(&RequestError { failed: &failed, connection: error, stage, address }, now);
                }
                session::Event::Retry(retry) => retries.push(*retry),
                session::Event::ClosedByServer => {
                    listener.recorder().closed_by_server(connection.last_started)
                }
                session::Event::StrayBytes => listener.recorder().stray_bytes(connection.last_started),
                session::Event::Close => self.close(listener.recorder(), index),
                session::Event::AwaitClose => {
                    if let Some(socket) = connection.detach(listener.recorder()) {
                        self.sockets.linger(&mut self.driver, index, socket, now);
                    }
                }
            }
        }
        if !retries.is_empty() {
            self.retry(listener, index, retries, now);
        }
    }

    #[cold]
    fn retry(&mut self, listener: &mut impl Listener<R>, index: usize, retries: Vec<Retry<R>>, now: Nanos) {
        let (owner, origin) = (self.connections[index].owner, self.connections[index].origin as usize);
        for Retry { exchange, attempt, needs_new_connection } in retries {
            if attempt != Attempt::NotSent {
                listener.retried(&exchange, attempt == Attempt::Dropped);
            }
            let index = if needs_new_connection { index } else { self.connection_for(owner, origin) };
            self.send_on(listener, index, exchange, now);
        }
    }

    fn close(&mut self, recorder: &mut Recorder, index: usize) {
        if let Some(socket) = self.connections[index].detach(recorder) {
            self.sockets.close(&mut self.driver, socket);
        }
    }

    /// Closes the `owner`'s idle connections, and returns how many there were.
    pub fn close_idle(&mut self, recorder: &mut Recorder, owner: u32) -> u64 {
        let is_idle = |index: &usize| {
            let connection = &self.connections[*index];
            connection.stage() != Stage::Closed && connection.session.is_idle()
        };
        let idle: Vec<usize> = self.connections.of_user(owner).filter(is_idle).collect();
        idle.iter().for_each(|index| self.close(recorder, *index));
        idle.len() as u64
    }

    #[inline]
    fn set_timer(&mut self, index: usize, deadline: Nanos) {
        let connection = &mut self.connections[index];
        if deadline < connection.timer_at {
            connection.timer_at = deadline;
            self.timers.set(deadline, index as u32);
        }
    }

    #[inline]
    pub fn next_timeout(&self) -> Nanos {
        self.timers.next().min(self.sockets.next_timeout())
    }

    #[inline]
    pub fn run_timers(&mut self, listener: &mut impl Listener<R>, now: Nanos) {
        while let Some(index) = self.timers.pop_due(now) {
            self.on_timer(listener, index as usize, now);
        }
        self.sockets.on_timeout(&mut self.driver, now);
    }

    fn on_timer(&mut self, listener: &mut impl Listener<R>, index: usize, now: Nanos) {
        let connection = &mut self.connections[index];
        if connection.timer_at > now {
            return;
        }
        connection.timer_at = NEVER;
        if connection.session.poll_timeout().is_some_and(|deadline| deadline <= now) {
            connection.record_if_unanswered(listener.recorder(), now);
            if connection.stage() == Stage::Connecting {
                self.routers[connection.origin as usize].note_failed(connection.address.into());
            }
            connection.session.on_timeout(&mut self.context, now);
            self.after_input(listener, index, now);
        }
        if let Some(deadline) = self.connections[index].session.poll_timeout() {
            self.set_timer(index, deadline);
        }
    }

    /// The exchanges that are in flight at the `end` of the run, each with whether its connection is not yet ready.
    pub fn unfinished(
        &self,
        recorder: &mut Recorder,
        end: Nanos,
    ) -> impl Iterator<Item = (&Exchange<R>, bool)> + use<'_, 'p, D, R> {
        self.connections.iter().for_each(|connection| connection.record_if_unanswered(recorder, end));
        self.connections.iter().flat_map(|connection| {
            connection.session.exchanges().map(|exchange| (exchange, connection.stage() != Stage::Ready))
        })
    }

    /// How many connections were made to each address.
    pub fn addresses_used(&self) -> impl Iterator<Item = (SocketAddr, u64)> {
        self.routers.iter().flat_map(Router::connections_made)
    }

    /// What the servers have said about themselves.
    pub fn labels(&self) -> &Labels {
        &self.context.heads.labels
    }
}
