//! Many trials by the same workers.

use std::collections::BTreeSet;

use plimsoll_model::result::{CapacityResult, CompareResult, FindingId, SweepResult};
use rustix::process::{Signal, kill_process};

use crate::contract::workers;
use crate::support::{Folder, Server, assert_within};
use crate::{THREE, plimsoll, sorted_targets};

#[test]
fn a_sweep_keeps_its_workers_and_no_trial_repeats_a_number() {
    let (server, folder) = (Server::ok(), Folder::new());
    let flags =
        format!("sweep {} -c 1,2,5 -n 40 --repeats 2 --json - {THREE}", server.url_of("/${sequence()}"));
    let running = plimsoll(&folder, &flags).start();
    let seen = [1, 170].map(|count| {
        server.wait_for_requests(count);
        workers(Some(running.pid()))
    });
    assert!(seen[0].len() == 3 && seen[0] == seen[1], "{seen:?}");
    let result: SweepResult = serde_json::from_value(running.wait().json()).unwrap();
    let (log, sent) = (server.finish(), result.fleet.workers.iter().map(|worker| worker.sent).sum::<u64>());
    assert_within(sent, 240..=log.request_count());
    assert_eq!(BTreeSet::from_iter(sorted_targets(&log)).len(), log.requests.len());
}

#[test]
fn a_comparison_sends_each_variant_its_own_plan() {
    let (servers, folder) = ([Server::ok(), Server::ok()], Folder::new());
    let flags = format!(
        "compare {} {} -c 3 -n 30 --repeats 2 --cooldown 0 --json - {THREE}",
        servers[0].url(),
        servers[1].url()
    );
    let result: CompareResult = serde_json::from_value(plimsoll(&folder, &flags).exit().json()).unwrap();
    assert_eq!(servers.map(|server| server.finish().request_count()), [60, 60]);
    assert_eq!(Vec::from_iter(result.fleet.workers.iter().map(|worker| worker.sent)), [40; 3]);
}

#[test]
fn a_search_that_loses_a_worker_keeps_its_trials_and_starts_no_other() {
    let (server, folder) = (Server::ok(), Folder::new());
    let running = plimsoll(&folder, &format!("capacity {} --trial 1 --json - {THREE}", server.url())).start();
    server.wait_for_requests(60);
    kill_process(workers(Some(running.pid()))[0], Signal::KILL).unwrap();
    let exit = running.wait();
    let result: CapacityResult = serde_json::from_value(exit.json()).unwrap();
    assert_eq!((exit.code, result.fleet.incomplete, result.capacity.per_second), (Some(1), true, None));
    assert!(!result.trials.is_empty() && exit.stderr.contains("--resume"));
    assert!(result.verdict.findings.iter().any(|finding| finding.id == FindingId::WorkerLost));
}
