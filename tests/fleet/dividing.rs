//! The workers run one test between them, and not a copy each.

use std::collections::BTreeSet;

use plimsoll_model::result::{EndedBy, FindingId};

use crate::support::{Folder, Log, Plimsoll, Ran, Response, Server, assert_within, ms};
use crate::{LOCAL, sorted_targets};

fn planned(folder: &Folder, plan: &str, flags: &str) -> (Ran, Log) {
    let server =
        Server::http(|request| Response::ok().after(ms(if request.target == "/slow" { 300 } else { 0 })));
    let plan = folder.write("plan.yaml", format!("base: {}\n{plan}", server.url()));
    (LOCAL.run(&plan, flags).result(), server.finish())
}

#[test]
fn the_server_sees_the_merged_count_and_each_row_once() {
    LOCAL.the_server_sees_the_merged_count_and_each_row_once();
}

#[test]
fn a_rate_is_one_schedule_and_not_three_that_coincide() {
    let server = Server::ok();
    let ran = LOCAL.run(&server.url(), "-r 20 -n 40 --warmup 0.5 -t 2").result();
    ran.assert_all_ok(40);
    assert_eq!((ran.generator.threads, ran.warmup.as_ref().unwrap().requests.ok), (6, 10));
    let gaps = server.finish().sorted_gaps();
    assert_eq!(gaps.len(), 49);
    assert_within(gaps[gaps.len() / 2], ms(35)..ms(65));
}

#[test]
fn a_percentile_is_of_all_the_samples_and_requirements_judge_the_whole() {
    // One of the three has all the slow responses. The mean of their medians would be 100 ms.
    let plan = "load: {users: 3, iterations_each: 4}\n\
                steps: [{if: '${user()} == 1', steps: [{get: /slow}], else: [{get: /}]}]";
    let (ran, _) = planned(&Folder::new(), plan, "--require p50<90ms --require p90<250ms");
    assert_eq!(Vec::from_iter(ran.result.requirements.iter().map(|each| each.passed)), [true, false]);
    assert_within(ran.fleet.workers[0].p50_ms, 300.0..);
    assert_eq!((ran.iterations.as_ref().unwrap().ok, ran.exit.code), (12, Some(1)));
}

#[test]
fn a_row_for_each_user_is_enough_and_numbers_are_never_repeated() {
    let folder = Folder::new();
    folder.write("users.csv", "name\na\nb\nc\nd\ne\nf\ng\nh");
    let scenario = "{load: {users: 4, iterations_each: 3}, once: [{get: '/in/${users.name}'}], steps: [{get: '/n/${sequence()}'}]}";
    let plan = format!(
        "data: {{users: {{file: users.csv, order: unique}}}}\nscenarios: {{one: {scenario}, two: {scenario}}}"
    );
    let (ran, log) = planned(&folder, &plan, "");
    ran.assert_all_ok(24);
    let expected = ('a'..='h').map(|name| format!("/in/{name}")).chain((1..=24).map(|n| format!("/n/{n}")));
    assert_eq!(log.request_count(), 32);
    assert_eq!(BTreeSet::from_iter(sorted_targets(&log).into_iter().map(str::to_owned)), expected.collect());
}

#[test]
fn no_worker_is_left_with_only_one_branch() {
    let plan = "load: {users: 3, iterations_each: 30}\nsteps:\n\
                - one_of: [{get: '/a${user()}'}, {get: '/b${user()}'}, {get: '/c${user()}'}]\n  order: sequential";
    let (_, log) = planned(&Folder::new(), plan, "");
    let targets = sorted_targets(&log);
    assert_eq!(
        ["/a", "/b", "/c"].map(|branch| targets.iter().filter(|it| it.starts_with(branch)).count()),
        [30; 3]
    );
    assert_eq!(BTreeSet::from_iter(targets).len(), 9);
}

#[test]
fn rows_that_run_out_on_one_worker_first_are_all_used_and_cast_doubt() {
    let folder = Folder::new();
    folder.write("rows.csv", format!("id{}", "\nx".repeat(18)));
    let plan = "load: {users: 3, duration: 50s}\ndata: {rows: {file: rows.csv, order: unique}}\n\
                steps: [{if: '${user()} == 1', steps: [{get: /slow}]}, {get: '/${rows.id}'}]";
    let (ran, _) = planned(&folder, plan, "");
    assert_eq!((ran.ended_by, ran.iterations.as_ref().unwrap().ok), (EndedBy::Data, 18));
    assert!(ran.finding(FindingId::LoadNotDelivered).is_some());
}

#[test]
fn a_load_waits_for_one_that_another_worker_sends() {
    let plan = "scenarios:\n  first: {load: {users: 1, iterations_each: 2}, steps: [{get: /slow}]}\n  \
                second: {load: {users: 3, iterations_each: 1}, after: [first], steps: [{get: /second}]}";
    let (ran, log) = planned(&Folder::new(), plan, "");
    ran.assert_all_ok(5);
    assert_within(log.requests.iter().find(|request| request.target == "/second").unwrap().after, ms(600)..);
}

#[test]
fn a_user_on_one_worker_stops_the_test_on_all() {
    let plan = "load: {users: 3, duration: 50s}\n\
                steps: [{get: /}, {think: 20ms}, {if: '${user()} == 2', steps: [{stop: test}]}]";
    let (ran, _) = planned(&Folder::new(), plan, "");
    assert_eq!(ran.ended_by, EndedBy::Rule);
    assert_within(ran.seconds, ..20.0);
}

#[test]
fn a_worker_with_no_user_stays_idle() {
    let server = Server::ok();
    let ran = LOCAL.run(&server.url(), "-c 2 -n 10").result();
    let shown = Vec::from_iter(ran.fleet.workers.iter().map(|worker| (worker.sent, worker.threads)));
    assert_eq!((shown, server.finish().connection_count()), (vec![(5, 1), (5, 1), (0, 0)], 2));
}

#[test]
fn a_lua_script_and_its_files_are_sent_and_done_reads_every_thread() {
    let (server, folder) = (Server::ok(), Folder::new());
    std::fs::create_dir(folder.path("data")).unwrap();
    folder.write("data/stem", "/item");
    let script = r#"
        local threads = {}
        function setup(thread) table.insert(threads, thread) thread:set("id", #threads) end
        function init() stem, seen = io.open("data/stem"):read(), {count = 0} print("hello " .. id, io.open("test.lua")) end
        function request() return wrk.format(nil, stem .. id) end
        function response() seen.count = seen.count + 1 end
        function done(summary)
          for _, thread in ipairs(threads) do io.write("thread saw " .. thread:get("seen").count .. "\n") end
        end"#;
    folder.write("test.lua", script);
    let in_folder = format!("cd {}", folder.root());
    let ran = LOCAL
        .run(&server.url(), "-c 3 -n 4 --script test.lua --bring data/stem")
        .after_shell(&in_folder)
        .result();
    assert_eq!(sorted_targets(&server.finish()), ["/item1", "/item1", "/item2", "/item3"]);
    assert!(ran.exit.stderr.contains("thread saw 2\nthread saw 1\nthread saw 1\n"));
    assert!(ran.exit.stderr.contains("local (3): hello 3"));
    assert!(ran.exit.stderr.contains("test.lua: No such file"), "a worker has only what was brought");
}

#[test]
fn a_global_that_cannot_leave_its_worker_is_an_error_and_not_nil() {
    let (server, folder) = (Server::ok(), Folder::new());
    let script = r#"
        local last
        function setup(thread) last = thread thread:set("spent", 1) end
        function init() spent, stats = nil, {count = 1, show = print} end
        function done()
          print("spent is " .. tostring(last:get("spent")))
          last:get("stats")
        end"#;
    let flags = format!("-c 3 -n 3 --script {}", folder.write("test.lua", script));
    let exit = LOCAL.run(&server.url(), &flags).exit();
    assert!(format!("{}{}", exit.stdout, exit.stderr).contains("spent is nil"), "{}", exit.stderr);
    assert!(exit.stderr.contains("a function cannot be passed between threads"), "{}", exit.stderr);
    assert_eq!(exit.code, Some(1));
}

#[test]
fn a_worker_that_alone_fails_is_named() {
    let server = Server::http(|request| Response::status(if request.target == "/2" { 403 } else { 200 }));
    let ran = LOCAL.run(&server.url_of("/${user()}"), "-c 3 -n 30").result();
    assert_eq!(ran.finding(FindingId::WorkerFailing).unwrap().subject.as_deref(), Some("local (2)"));
}

#[test]
fn every_report_shows_the_workers() {
    let (server, folder) = (Server::ok(), Folder::new());
    let saved = folder.path("result.json");
    let printed = LOCAL.run(&server.url(), &format!("-c 3 -n 9 --json {saved}")).exit();
    let again = |form| Plimsoll::new().flags(&format!("report {saved} {form} -")).exit().stdout.clone();
    for report in [printed.stdout.clone(), again("--html"), again("--markdown")] {
        assert!(["local (3)", "Health", "Clock"].iter().all(|words| report.contains(words)), "{report}");
    }
}

#[test]
fn a_window_is_of_all_workers_together_and_stops_them_all() {
    // Each worker has one user, and so stays within the limit by itself.
    let plan = "load: {users: 3, duration: 50s}\nsteps: [{get: /slow, name: slow}]\n\
                require: ['slow: status(200)<=8 over 2s else stop', users=3 over 1s]";
    let (ran, _) = planned(&Folder::new(), plan, "");
    assert_eq!((ran.ended_by, ran.exit.code), (EndedBy::Rule, Some(1)));
    assert_eq!(Vec::from_iter(ran.result.requirements.iter().map(|each| each.passed)), [false, true]);
    assert_within(ran.seconds, 2.0..20.0);
}
