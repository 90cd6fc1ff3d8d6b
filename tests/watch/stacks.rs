//! Real stacks: nginx, PHP-FPM and sshd, started by the scripts of `verdicts/` in namespaces of their own.

use std::process::Command;

use plimsoll_model::result::{BlindSpotKind, FindingId, LogErrorKind, Role, Tier};

use crate::support::{Plimsoll, Ran, as_another_user, assert_within, in_namespaces, wait_until};

const FAR: &str = "192.0.2.2";

fn load(host: &str, path: &str, flags: &str) -> Plimsoll {
    Plimsoll::new().args(["run", &format!("http://{host}:8080{path}")]).flags(flags)
}

#[track_caller]
fn tier<'a>(ran: &'a Ran, name: &str) -> (&'a str, &'a Tier) {
    let found = ran.stack.as_ref().unwrap().tiers().find(|(_, tier)| tier.name == name);
    found.map(|(host, tier)| (host.name.as_str(), tier)).unwrap()
}

/// Four PHP-FPM workers that each spend 2 ms of CPU on a request, with more users than that waiting for them.
#[track_caller]
fn assert_sees_the_php_stack(ran: &Ran, host: &str) {
    let ((front_host, nginx), (back_host, php)) = (tier(ran, "nginx"), tier(ran, "php-fpm"));
    assert_eq!([front_host, back_host], [host; 2]);
    assert_eq!(
        (nginx.role, php.role, &nginx.talks_to[..]),
        (Role::Front, Role::BackEnd, &[php.name.clone()][..])
    );
    assert_eq!(php.workers.unwrap().max, 4.0);
    assert_within(php.cpu.us_per_request, 1_800.0..8_000.0);
    assert_within(php.listeners[0].queue.max, 1.0..=16.0);
    assert_within(php.pss_bytes.unwrap().max, 1e6..1e9);
    assert_eq!(ran.logs.errors.len(), 2, "each tier's error log was found");
    assert_within(ran.logs.access[0].requests, ran.requests.ok..=ran.requests.sent);
    assert_eq!(ran.finding(FindingId::LogMismatch), None);
}

#[test]
#[ignore = "needs root, nginx and PHP-FPM"]
fn the_stack_behind_a_port_is_found_with_no_set_up() {
    in_namespaces(r#"http="access_log $dir/access.log;" start_php 4"#, |folder| {
        let flags = format!("-c 16 -d 2 --access-log {folder}/access.log");
        assert_sees_the_php_stack(&load("127.0.0.1", "/work.php?spin=2", &flags).result(), "local");
    });
}

#[test]
#[ignore = "needs root, nginx, PHP-FPM and sshd"]
fn the_same_is_seen_over_ssh() {
    in_namespaces(
        r#"move_servers_away; start_sshd; http="access_log $dir/access.log;" start_php 4"#,
        |folder| {
            let flags = format!("-c 16 -d 4 --watch ssh://{FAR}:2222 --access-log {folder}/access.log");
            let ran = load(FAR, "/work.php?spin=2&sleep=100", &flags).result();
            assert_sees_the_php_stack(&ran, &format!("ssh://{FAR}:2222"));
            assert_eq!(ran.logs.access[0].host, format!("ssh://{FAR}:2222"));

            let refused = load(FAR, "/small", &format!("--watch ssh://nobody-here@{FAR}:2222")).exit();
            refused.assert_refused(&["cannot watch", "Permission denied"]);

            let by_port = format!("watch --json - --port 8080 --watch ssh://{FAR}:2222 -- true");
            let result = Plimsoll::new().flags(&by_port).exit().json();
            assert_eq!(result["stack"]["hosts"][1]["tiers"][0]["role"], "front");
        },
    );
}

#[test]
#[ignore = "needs root, nginx and sshd"]
fn a_dropped_connection_is_a_finding_and_the_result_is_kept() {
    let setup =
        r#"move_servers_away; start_sshd; http="access_log $dir/access.log;" start_nginx; export sshd_pid"#;
    in_namespaces(setup, |folder| {
        let running = load(FAR, "/small", &format!("-r 50 -n 150 --json - --watch ssh://{FAR}:2222")).start();
        wait_until("load arrives", || std::fs::metadata(format!("{folder}/access.log")).unwrap().len() > 0);
        let end_sessions = "kill -KILL $(cat /proc/$sshd_pid/task/*/children)";
        assert!(Command::new("sh").args(["-c", end_sessions]).status().unwrap().success());
        let ran = running.wait().result();
        ran.assert_all_ok(150);
        assert!(ran.finding(FindingId::WatchLost).is_some());
    });
}

#[test]
#[ignore = "needs root, nginx and PHP-FPM"]
fn the_error_log_of_a_backend_that_is_found_under_load_is_read() {
    in_namespaces("start_php 2 'pm = ondemand'", |_| {
        let ran = load("127.0.0.1", "/work.php?sleep=50", "-c 8 -d 3").result();
        assert!(ran.logs.first_error(LogErrorKind::Workers).unwrap().quote.contains("max_children"));
    });
}

#[test]
#[ignore = "needs root and nginx"]
fn an_ordinary_user_is_told_what_could_not_be_seen() {
    in_namespaces("start_nginx", |folder| {
        let ran = as_another_user(load("127.0.0.1", "/small", "-r 200 -n 100"), folder).result();
        ran.assert_all_ok(100);
        let unseen = &ran.stack.as_ref().unwrap().unseen[0];
        assert!(unseen.kind == BlindSpotKind::Server && ran.exit.stderr.contains("Not seen"), "{unseen:?}");

        let named =
            as_another_user(load("127.0.0.1", "/small", "-r 200 -n 100 --watch nginx"), folder).result();
        let (_, nginx) = tier(&named, "nginx");
        assert!(nginx.role == Role::Front && nginx.cpu.seconds > Some(0.0) && nginx.pss_bytes.is_none());
    });
}

#[test]
#[ignore = "needs root, nginx and gunicorn"]
fn an_ordinary_user_never_gives_the_queue_of_the_proxy_to_the_application() {
    let setup = r#"printf 'def app(_, start):\n    start("200 OK", [])\n    return []\n' >"$dir/hello.py"
        serve gunicorn --chdir "$dir" --bind 127.0.0.1:8000 --backlog 77 hello:app 2>/dev/null; await_listener :8000
        server='location / { proxy_pass http://127.0.0.1:8000; }' start_nginx"#;
    in_namespaces(setup, |folder| {
        let queues = |watch: &str| {
            let ran =
                as_another_user(load("127.0.0.1", "/", &format!("-r 100 -n 50 {watch}")), folder).result();
            let queue = |(_, tier): (_, &Tier)| {
                let limits: Vec<_> = tier.listeners.iter().filter_map(|listener| listener.limit).collect();
                format!("{} {} {limits:?}", tier.role, tier.name)
            };
            ran.stack.as_ref().unwrap().tiers().map(queue).collect::<Vec<_>>()
        };
        assert_eq!(queues("--watch gunicorn"), ["other gunicorn [77]"]);
        assert_eq!(queues("--watch gunicorn --watch nginx"), ["front nginx [511]", "other gunicorn [77]"]);
    });
}
