//! What the end-to-end tests share: the program under test, and servers to aim it at.
//!
//! A test binary takes it in with `#[path = "../support/mod.rs"] mod support;`.

// Each test binary uses a part of this module.
#![allow(dead_code, unused_imports)]

mod backend;
mod certificates;
mod checks;
mod clock;
mod folder;
mod nginx;
mod outcome;
mod port;
mod program;
mod server;
mod stage;

pub use backend::{Backend, on_each_backend};
pub use certificates::{Authority, Identity};
pub use checks::{assert_within, ms, note_skipped, wait_until};
pub use clock::SteppedClock;
pub use folder::Folder;
pub use nginx::{LogLine, Nginx};
pub use outcome::{Exit, Ran};
pub use port::Port;
pub use program::{Plimsoll, Running};
pub use server::{Handshake, Log, OK, Peer, Request, Response, Server};
pub use stage::{rerun_under, staged};
