//! The built-in servers that contenders run against. Each is a thread on the server core, and idle while its generator is
//! stopped.

mod counting;
mod handle;
mod requests;
mod timing;

pub use counting::{serve as counting, slots};
pub use handle::Server;
pub use timing::serve as timing;
