//! Results for a terminal. The text carries ANSI styles, which the caller strips where they do not belong.

pub(crate) mod capacity;
pub(crate) mod compare;
pub(crate) mod crash;
mod logs;
mod page;
mod run;
mod saved;
mod setup;
mod stack;
pub(crate) mod sweep;
mod table;
pub(crate) mod traffic;
mod trial;
mod verdict;
pub(crate) mod visits;
mod watch;
mod workers;

pub use capacity::capacity;
pub use compare::compare;
pub(crate) use page::join;
pub use run::{aside, run};
pub use saved::saved;
pub use setup::heading;
pub use sweep::sweep;
pub use traffic::traffic;
pub use trial::{study_heading, trial};
pub use watch::watch;
