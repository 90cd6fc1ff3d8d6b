//! TLS, by rustls, as bytes in and bytes out.

mod algorithms;
mod certificate;
mod client;
mod explain;
mod identity;
mod session;
mod tickets;
mod verify;

pub use client::{Client, Config, Offer, SetupError, Trust};
pub use session::{Agreement, Session, SessionError};
