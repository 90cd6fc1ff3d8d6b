//! A web server's access log: its lines, the traffic that they add up to, and its requests to send again.

mod entry;
mod file;
mod lines;
mod overlap;
mod reading;
mod replay;
mod shared;
mod target;
#[cfg(test)]
mod tests;
mod traffic;

pub use entry::{Entry, Format, Line, Parser, Time};
pub use lines::Lines;
pub use reading::{Source, Window};
pub use replay::{LARGEST_REPLAY, Replay, Replayed};
pub use traffic::{PlanOptions, Survey};
