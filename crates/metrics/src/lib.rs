//! Named, tagged counters and histograms.
//!
//! Each thread records into its own [`Store`], without locks. Stores are merged across threads and workers, and end as
//! the [`Series`] of a saved result. A new metric takes one declaration and one call:
//!
//! ```
//! use plimsoll_metrics::{Counter, Store, Tag};
//!
//! static CHECKS: Counter = Counter::new("checks");
//!
//! let mut store = Store::default();
//! store.add(&CHECKS, &[Tag::new("check", "status is 200")], 1);
//! assert_eq!(store.into_series()[0].name, "checks");
//! ```
//!
//! What is recorded for every request cannot afford a lookup, and is declared with [`fixed_histograms!`].

mod family;
mod fixed;
pub mod histogram;
mod metric;
mod series;
mod store;
mod tag;

pub use histogram::{Distribution, Histogram};
pub use metric::{Count, Counter, Metric, Timing};
pub use series::{Series, SeriesValue};
pub use store::Store;
pub use tag::{Tag, TagValue, Tags};
