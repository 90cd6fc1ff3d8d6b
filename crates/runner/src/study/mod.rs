//! Studies: capacity searches, sweeps and comparisons. `plimsoll_study` chooses the trials, and this module runs them.
//!
//! A [`Study`] makes the checks. Each trial then goes to `testbed`, which answers from the `journal` if it can, and
//! otherwise to `trial_runner`, which starts the servers, waits for them to be idle, and sends the load.

mod comparison;
mod cooldown;
mod drain;
mod environment;
mod guard;
mod journal;
mod prepared;
mod saved;
mod scenarios;
mod subject;
mod testbed;
mod trial_runner;
mod users;

pub use comparison::{Comparison, Variant, unique_names};
pub use environment::Environment;
pub use journal::JournalOptions;
pub use prepared::{Completed, Rounds, Study, StudyOptions};
pub use saved::compare_saved;
pub use scenarios::Scenarios;
pub use subject::{Shape, Subject};
