//! The files that a command reads and writes.
//!
//! Every file goes through one [`Files`], so that a mistyped option cannot destroy data. An [`Output`] is checked before
//! any load is sent, is written atomically, and replaces nothing but an earlier output of the same [`FileKind`].

pub mod checksum;
mod input;
mod kind;
mod output;
mod registry;

pub use kind::FileKind;
pub use output::{Output, rescue};
pub use registry::Files;
