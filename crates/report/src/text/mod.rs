//! Results for a terminal. The text carries ANSI styles, which the caller strips where they do not belong.

mod capacity;
mod compare;
mod crash;
mod logs;
mod page;
mod run;
mod saved;
mod setup;
mod stack;
mod sweep;
mod table;
mod traffic;
mod trial;
mod verdict;
mod visits;
mod watch;
mod workers;

pub use capacity::capacity;
pub use compare::compare;
pub use run::{aside, run};
pub use saved::saved;
pub use setup::heading;
pub use sweep::sweep;
pub use traffic::{traffic, traffic_notes};
pub use trial::{study_heading, trial};
pub use watch::watch;
