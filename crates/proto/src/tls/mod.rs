//! TLS, by rustls, as bytes in and bytes out.

mod client;
mod session;
mod tickets;
mod verify;

pub use client::{Client, Config, Offer, SetupError, Trust};
pub use session::{Agreement, Session, SessionError};
