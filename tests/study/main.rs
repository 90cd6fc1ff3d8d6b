//! End-to-end tests of `capacity`, `sweep`, `compare` and `demo`: the real binary against real sockets.
//!
//! How close and how quick the answers are is tested in `plimsoll-study`, in virtual time. Here a bound is firm only
//! on the side that physics fixes, since a busy machine can make any server slower.

#[path = "../support/mod.rs"]
mod support;

mod bad_input;
mod capacity;
mod compare;
mod each;
mod experiments;
mod logins;
mod php;
mod plans;
mod resume;
mod sweep;

use std::sync::Mutex;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use support::{Exit, Folder, Plimsoll, Response, Server};

/// A command whose journal stays in `folder`.
fn plimsoll(folder: &Folder, flags: &str) -> Plimsoll {
    Plimsoll::new().env("XDG_STATE_HOME", folder.root()).flags(flags)
}

/// Runs a command to its end with `--json -`.
#[track_caller]
fn study<T: DeserializeOwned>(flags: &str) -> (T, Exit) {
    let exit = plimsoll(&Folder::new(), flags).flags("--json -").exit();
    (read(&exit), exit)
}

#[track_caller]
fn read<T: DeserializeOwned>(exit: &Exit) -> T {
    serde_json::from_value(exit.json()).expect("the JSON is a result of this kind")
}

/// Workers that each take `service` for a request. One that would wait longer than `patience` gets a 503.
fn pool_with_patience(workers: usize, service: Duration, patience: Duration) -> Server {
    let free_at = Mutex::new(vec![Instant::now(); workers]);
    Server::http(move |_| {
        let (mut free_at, now) = (free_at.lock().unwrap(), Instant::now());
        let worker = free_at.iter_mut().min().unwrap();
        if worker.saturating_duration_since(now) > patience {
            return Response::status(503).after(service);
        }
        *worker = now.max(*worker) + service;
        Response::ok().after(*worker - now)
    })
}

fn pool(workers: usize, service: Duration) -> Server {
    pool_with_patience(workers, service, Duration::MAX)
}
