//! The reports of wrk, ab and siege, with the same layout, for the scripts that read them.
//!
//! Those parts that list single requests are made from [samples](plimsoll_model::sample), which no result keeps.

pub mod ab;
mod shared;
pub mod siege;
pub mod wrk;
