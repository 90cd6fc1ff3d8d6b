//! Reaches the machines and pods that the user named. A [`Site`] is one machine, or one container of a pod.

mod access;
mod connections;
mod place;
mod reach;

pub use access::Access;
pub use connections::Connections;
pub use place::Place;
pub use reach::{Site, Sites};
