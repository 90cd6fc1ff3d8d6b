//! The metrics of a plan's scenarios, groups and steps, which are together called its parts.
//!
//! Each user's [`Spans`] time the parts that it is in. A span that ends goes to the thread's [`Recorder`], as series
//! that are tagged with the index of the part. After the run, [`summarize`] turns the merged series into the result.

mod monitored;
mod parts;
mod recorder;
mod series;
mod span;
mod spans;
mod summary;

pub(crate) use monitored::MonitoredParts;
pub(crate) use parts::Parts;
pub(crate) use recorder::Recorder;
pub(crate) use series::{
    LOGIN_PHASE, LOGIN_RETRIES, LOGIN_WAIT_DURING, LOGINS_BEFORE, LOGINS_DURING, RequestCount,
};
pub(crate) use spans::Spans;
pub(crate) use summary::summarize;
