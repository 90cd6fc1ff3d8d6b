//! Sockets and time behind one completion-style interface, so that the same logic runs on io_uring, on mio and,
//! in tests, on a virtual clock.

mod poll;
mod select;
#[cfg(feature = "simulation")]
pub(crate) mod simulated;
mod socket;
#[cfg(test)]
mod tests;
#[cfg(target_os = "linux")]
mod uring;

use std::borrow::Cow;
use std::io;

pub(crate) use poll::{PollDriver, Poller};
pub(crate) use select::{Drivers, Unstarted};
pub(crate) use socket::{Route, Tuning, open_socket};
#[cfg(target_os = "linux")]
pub(crate) use uring::UringDriver;

use crate::clock::Nanos;

/// Names a socket until it is closed. After that the same value may name another.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct SocketId(u32);

#[derive(Debug)]
pub(crate) struct Event {
    /// What was given to [`Driver::connect`].
    pub owner: u32,
    pub socket: SocketId,
    pub kind: EventKind,
}

#[derive(Debug)]
pub(crate) enum EventKind {
    Connected,
    /// All of a [`Driver::send`] is with the kernel.
    Sent,
    /// The bytes are in [`Driver::received`].
    Received,
    /// The server will send no more.
    Closed,
    Failed(io::Error),
}

/// `'p` is the life of the plan, whose requests are sent without being copied.
pub(crate) trait Driver<'p> {
    fn now(&self) -> Nanos;

    /// Begins to connect. Once connected, a socket receives without being asked.
    fn connect(&mut self, owner: u32, route: Route) -> io::Result<SocketId>;

    /// One at a time for each socket, ending in [`EventKind::Sent`]. If the server has gone there is no such
    /// event: the receiving side reports it, after any response that came first.
    fn send(&mut self, socket: SocketId, bytes: Cow<'p, [u8]>);

    /// Sends at most [`SHORT_SEND`](plimsoll_proto::session::SHORT_SEND) bytes on a socket whose earlier requests were
    /// as short, and have all been answered.
    /// No event follows, which saves a turn of the loop.
    fn send_short(&mut self, socket: SocketId, bytes: &[u8]);

    /// No event for the socket follows.
    fn close(&mut self, socket: SocketId);

    /// Hands over what was queued, and sleeps until there may be an event or `deadline` has come.
    fn wait(&mut self, deadline: Nanos) -> io::Result<()>;

    /// The events of one wait. They are bounded in number, so that no server can starve the timers.
    fn next_event(&mut self) -> Option<Event>;

    /// The bytes of the latest [`EventKind::Received`].
    fn received(&self) -> &[u8];
}

/// Whether a failed send only means that the server has gone, which the receiving side will report.
fn peer_has_gone(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset)
}

/// A short send did not fit.
fn not_reading() -> io::Error {
    io::Error::other("the server responds without reading the requests")
}
