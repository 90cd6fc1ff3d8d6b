//! Translates a JMeter test plan, read from a .jmx or built from a Taurus file, into a plimsoll plan.
//!
//! Each module uses only those above it in this table.
//!
//! | Module | Holds |
//! |---|---|
//! | [`tree`], [`syntax`], [`dialects`], [`log`] | The elements; their `${…}`; Java's small languages; warnings |
//! | [`eval`] | Variables, functions and scripts |
//! | [`scope`] | Which elements apply to a sampler |
//! | [`data`] | CSV Data Sets, counters and User Parameters |
//! | [`http`] | A sampler with its managers, extractors and assertions |
//! | [`load`] | Thread groups and throughput timers, as loads |
//! | [`flow`] | Controllers and timers, as steps |
//! | [`scenario`], [`mod@translate`] | A thread group; the passes over the whole test |

mod data;
mod dialects;
mod eval;
mod flow;
mod http;
mod load;
mod log;
mod scenario;
mod scope;
pub(crate) mod syntax;
mod translate;
pub(crate) mod tree;

pub(crate) use translate::translate;
