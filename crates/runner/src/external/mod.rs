//! Watches a server while an external load generator, such as ab or JMeter, sends the load.

mod destination;
mod process;
mod watch;

pub use destination::Destination;
pub use watch::{ExternalRun, check_requirements};
