//! The sockets and traffic shapers of one network namespace.
//!
//! There are three [`socket::SocketSource`]s: netlink on this machine, iproute2 on a remote one, and the tables in
//! /proc/net where those are not available.

pub mod conntrack;
mod iproute2;
mod listing;
mod namespace;
#[cfg(target_os = "linux")]
mod netlink;
mod proc_tables;
#[cfg(target_os = "linux")]
mod qdisc;
#[cfg(target_os = "linux")]
mod sock_diag;
mod socket;
#[cfg(all(test, target_os = "linux"))]
mod tests;
mod traffic;

pub use listing::{ListedEnd, Listing};
pub use namespace::Namespace;
pub use socket::{Address, Families, ListeningSocket, MAX_CONNECTIONS, TcpEnd, TcpState, canonical};
pub use traffic::{Ends, Turns};
