//! The interpreter of a plan's scenarios, as a state machine with no sockets and no clock.
//!
//! A plan is compiled to a [`Program`]. Each thread has its [`VirtualUsers`]: the engine asks them what each user does
//! [`Next`], and passes in each response. Cookies, redirects and caching are left to [`plimsoll_client`].

mod counters;
mod inspect;
mod metrics;
mod observer;
mod program;
mod session;
mod sessions;
mod template;
mod trace;
mod user;

pub use counters::{CounterShard, CounterValues, Counters};
pub use observer::StepObserver;
pub use plimsoll_client::RequestId;
pub use program::Program;
pub use sessions::Sessions;
pub use user::{Login, LoginEnd, Next, VirtualUsers};
