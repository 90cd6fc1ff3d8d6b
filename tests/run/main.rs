//! End-to-end tests of `plimsoll run`: the real binary against real sockets, on both I/O drivers.
//!
//! Counts are compared exactly with the server's own. Times have a firm bound on the side that physics fixes and
//! a loose one on the side that a busy machine moves; exact timing is tested in the engine, in virtual time.

#[path = "../support/mod.rs"]
mod support;

mod addresses;
mod bad_input;
mod bodies;
mod cache;
mod connections;
mod content;
mod cookies;
mod counting;
mod crash;
mod credentials;
mod dokuwiki;
#[cfg(target_os = "linux")]
mod fallback;
mod hostile_http2;
mod hostile_servers;
mod http2;
mod limits;
mod load;
#[cfg(target_os = "linux")]
mod mishaps;
#[cfg(target_os = "linux")]
mod namespaced;
mod nginx;
mod output;
mod pages;
mod plan_pitfalls;
mod plans;
mod requests;
mod requirements;
mod responses;
mod signals;
mod tls;
mod tls_openssl;
mod windows;

/// A file that an output may replace.
const EARLIER_RESULT: &str = include_str!("../reports/format-1/run.json");
