//! A web server's access log: its lines, the traffic that they add up to, and its requests to send again.

mod duplicates;
mod entry;
mod line_reader;
mod lines;
mod overlap;
mod read;
mod replay;
mod target;
#[cfg(test)]
mod tests;
mod traffic;

pub use entry::{Entry, Format, Line, Parser, Time};
pub use lines::Lines;
pub use read::{Source, Window};
pub use replay::{Replay, Replayed};
pub use traffic::{PlanOptions, Survey};
