//! The protocol between the controller and a worker.
//!
//! After the [`greeting`], each side sends [`frame`]s: [`ToWorker`] one way and [`FromWorker`] the other. A run is
//! `Prepare`, `Ready`, `Start`, `Reports` until `Ended`, then `Close` and `Done`. If virtual users log in first, `LogIn`
//! and `LoggedIn` come before the start. Each side times out when the other is silent.

pub mod greeting;
mod message;
#[cfg(test)]
mod tests;

pub use message::{Clocks, FromWorker, HEARTBEAT_INTERVAL, Hello, Job, ToWorker};
pub use plimsoll_remote::frame;
