//! `plimsoll compare`: which variant is faster, by how much, and whether the difference is noise.

mod command;
mod live;
mod saved;

pub use command::compare;
