//! What a virtual user asks of the engine.

use plimsoll_client::{Nanos, Problem, RequestId};

#[derive(Debug, PartialEq, Eq)]
pub enum Next {
    /// Send [`VirtualUsers::request`](crate::VirtualUsers::request), and ask again.
    Send(RequestId),
    /// Ask again when one of its requests has ended.
    Wait,
    /// Ask again after this time, which is zero when it only yields to the other users.
    Think(Nanos),
    /// A request could not be made. Count it as a failed one, and ask again.
    Failed { problem: Problem, once: bool },
    /// Its login before the load is over: see [`VirtualUsers::take_ended_logins`](crate::VirtualUsers::take_ended_logins).
    LoginEnded,
    /// The iteration is over.
    Done {
        /// The think time before the next one, in a closed model.
        pause: Nanos,
        /// The next one begins with new connections.
        close_connections: bool,
        /// There is no next one.
        exits: bool,
    },
}
