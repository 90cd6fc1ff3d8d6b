//! What the end-to-end tests share: the program under test, and servers to run it against.
//!
//! A test binary includes it with `#[path = "../support/mod.rs"] mod support;`.

// Each test binary uses a part of this module.
#![allow(dead_code, unused_imports)]

mod certificates;
mod checks;
mod clock;
mod cluster;
mod driver;
mod folder;
mod namespaces;
mod nginx;
mod outcome;
mod port;
mod program;
mod server;

pub use certificates::{Authority, Identity};
pub use checks::{assert_within, ms, note_skipped, wait_until};
pub use clock::SteppedClock;
pub use cluster::{in_cluster, kubectl};
pub use driver::{IoDriver, on_each_driver};
pub use folder::Folder;
pub use namespaces::{as_another_user, in_namespaces, rerun_under};
pub use nginx::{LogLine, Nginx};
pub use outcome::{Exit, Ran};
pub use port::Port;
pub use program::{Plimsoll, Running};
pub use server::{Handshake, Log, OK, Peer, Request, Response, Server};
