//! Runs load tests. It joins the engine, the workers, the monitor and the diagnosis, and returns judged results.
//!
//! | To do this | Use |
//! |---|---|
//! | One run, with its crash test if the plan has one | [`Run`] |
//! | A capacity search, a sweep or a comparison | [`study::Study`] |
//! | Watch a server while another tool sends the load | [`external`] |
//!
//! Nothing here prints or keeps global state. Messages go to the [`Listener`] in the caller's [`Context`], and
//! progress goes to a [`Progress`].

mod context;
mod crash;
mod deadline;
pub mod external;
mod generator;
mod measure;
mod progress;
pub mod provenance;
mod run;
pub mod servers;
mod settings;
pub mod study;
mod wall_clock;

pub use context::{Context, Listener};
pub use measure::Finished;
pub use progress::{Event, Progress};
pub use run::{Run, reduce_for_debugging};
pub use settings::Settings;
pub use wall_clock::WallClock;
