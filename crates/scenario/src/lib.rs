//! What a script's users do, as a state machine with no sockets and no clock.
//!
//! A script is compiled to a [`Program`]. Each thread has its [`VirtualUsers`], which the engine asks for each user's
//! [`Next`] move and tells of each response. [`browser`] keeps what a browser would, and [`content`] reads bodies.

mod browser;
mod content;
mod counters;
mod exchange;
mod figures;
mod functions;
mod inspect;
mod monitored;
mod parts;
mod program;
mod render;
mod sessions;
mod trace;
mod walk;
mod witness;

pub use content::LARGEST_BODY;
pub use counters::{CounterShard, Counters, Marks};
pub use exchange::{CapturedResponse, Problem, Request, Response};
pub use figures::Figures;
pub use program::Program;
pub use sessions::Sessions;
pub use walk::{Login, LoginEnd, Next, Ticket, VirtualUsers};
pub use witness::StepObserver;

/// Nanoseconds since the load began.
type Nanos = u64;
