//! Limits of the generator's own, which must never pass for the server's.

use plimsoll_model::result::{ErrorKind, FindingId, Trust};

use crate::support::{Folder, Plimsoll, Response, Server, assert_within, ms, on_each_driver};

#[test]
fn a_low_soft_limit_on_open_files_is_raised() {
    on_each_driver(|io| {
        let server = Server::http(|_| Response::ok().after(ms(200)));
        let ran = io.run(&server.url(), "-c 200 -n 200").after_shell("ulimit -S -n 64").result();
        ran.assert_all_ok(200);
        assert_eq!(ran.connections.opened, 200);
        assert_within(ran.generator.descriptor_limit, 200..);
    });
}

#[test]
fn a_low_hard_limit_on_open_files_is_named_as_ours() {
    on_each_driver(|io| {
        let server = Server::http(|_| Response::ok().after(ms(100)));
        let ran = io.run(&server.url(), "-c 200 -d 500ms").after_shell("ulimit -n 64").result();
        // A privileged process may raise even this limit.
        if ran.generator.descriptor_limit != Some(64) {
            return assert_eq!((ran.connections.opened, ran.requests.failed), (200, 0));
        }
        assert_eq!(ran.errors.keys().collect::<Vec<_>>(), [&ErrorKind::Generator]);
        assert!(ran.finding(FindingId::GeneratorLimit).unwrap().advice.contains("ulimit"));
        assert_ne!(ran.result.verdict.trust, Trust::Good);
    });
}

#[test]
fn a_rate_beyond_any_generator_ends_on_time_and_is_reported() {
    on_each_driver(|io| {
        let server = Server::ok();
        let ran = io.run(&server.url(), "-r 100M -c 4 -t 1 -d 500ms").result();
        assert_eq!(ran.requests.sent + ran.requests.unsent, 50_000_000);
        assert_within(ran.exit.elapsed, ..ms(5_000));
        assert!(ran.finding(FindingId::LoadNotDelivered).is_some());
    });
}

#[test]
#[cfg(target_os = "linux")]
fn thousands_of_scenarios_on_several_threads_fit_in_little_memory() {
    let (server, folder) = (Server::ok(), Folder::new());
    let scenarios = String::from_iter((0..2_000).map(|n| format!("  s{n}: {{steps: [{{get: /{n}}}]}}\n")));
    let plan = folder.write("plan.yaml", format!("base: {}\nscenarios:\n{scenarios}", server.url()));
    let run = Plimsoll::new().args([plan]).flags("-c 200 -t 4 -n 8000");
    let ran = run.after_shell("ulimit -d 204800").result();
    ran.assert_all_ok(8_000);
    assert!(ran.steps.len() == 2_000 && ran.steps.iter().all(|step| step.latency_ms.count == 4));
}
