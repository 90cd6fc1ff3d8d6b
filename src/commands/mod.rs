//! One module for each command. It reads its arguments, calls a library, and delivers the result.

mod capacity;
mod compare;
mod completions;
mod demo;
mod import;
mod manual;
mod report;
mod run;
mod sweep;
mod tools;
mod traffic;
mod watch;

pub use capacity::capacity;
pub use compare::compare;
pub use completions::completions;
pub use demo::demo;
pub use import::import;
pub use manual::manual;
pub use report::report;
pub use run::run;
pub use sweep::sweep;
pub use tools::{ab, siege, wrk};
pub use traffic::traffic;
pub use watch::watch;
