//! End-to-end tests of `--on`. Every way to start workers keeps one [`contract`]; what does not depend on the way is
//! tested with local workers alone.

#![cfg(target_os = "linux")]

#[path = "../support/mod.rs"]
mod support;

mod contract;
mod dividing;
mod faults;
mod kubernetes;
mod pod_states;
mod ssh;
mod studies;

use contract::Deployment;
use support::{Folder, Log, Plimsoll};

const THREE: &str = "--on local --on local --on local";
const LOCAL: Deployment = Deployment { on: THREE, address: "127.0.0.1", has_own_processes: false };

/// A command whose journal, if it has one, stays in `folder`.
fn plimsoll(folder: &Folder, flags: &str) -> Plimsoll {
    Plimsoll::new().env("XDG_STATE_HOME", folder.root()).flags(flags)
}

fn sorted_targets(log: &Log) -> Vec<&str> {
    let mut targets: Vec<&str> = log.requests.iter().map(|request| request.target.as_str()).collect();
    targets.sort_unstable();
    targets
}
