//! Plans and templates, held against what the server receives.

use std::collections::HashSet;

use plimsoll_model::result::{ErrorKind, FindingId};

use crate::support::{Folder, IoDriver, Plimsoll, Port, Request, Response, Server, on_each_driver};

/// Runs a plan whose `base` is the server, with a file of accounts beside it.
pub fn run(io: IoDriver, server: &Server, plan: &str, flags: &str) -> crate::support::Ran {
    let folder = Folder::new();
    folder.write("accounts.csv", "\u{feff}user;password\r\nann;\"a&b;\"\r\nbo;s3cr3t\r\n\r\n");
    io.run(&folder.write("plan.yaml", format!("base: {}\n{plan}", server.url())), flags).result()
}

fn redirect(status: u16, to: &str) -> Response {
    Response::status(status).header("location", to)
}

fn body_of(request: &Request) -> &str {
    str::from_utf8(&request.body).unwrap()
}

const MEMBERS: &str = r#"
data: {accounts: {file: accounts.csv}}
scenarios:
  visitor: {weight: 3, steps: [{get: /}]}
  member:
    once:
      - post: /login
        form: {user: "${accounts.user}", password: "${accounts.password}"}
    steps:
      - get: /vote
        extract: {token: {css: "input[name=csrf]", attribute: value}}
      - post: /vote
        json: {token: "${token}", id: "${uuid()}"}
        expect: {status: 200, contains: thanks}
"#;

fn voting_site(request: &Request) -> Response {
    match (&request.method[..], &request.target[..]) {
        ("POST", "/login") => {
            redirect(303, "/home").header("set-cookie", &format!("s={}", request.connection))
        }
        ("GET", "/vote") => {
            Response::ok().body(format!("<input name=csrf value='&quot;{}'>", request.connection))
        }
        _ => Response::ok().body("thanks"),
    }
}

#[test]
fn members_log_in_once_and_keep_their_own_cookies_and_tokens() {
    on_each_driver(|io| {
        let server = Server::http(voting_site);
        let ran = run(io, &server, MEMBERS, "-c 2 -t 2 -n 40");
        ran.assert_all_ok(50);
        assert!(!ran.exit.stdout.contains("s3cr3t"));
        let log = server.finish();
        assert_eq!(
            (log.request_count(), log.connection_count(), ran.once.as_ref().unwrap().requests.ok),
            (54, 4, 4)
        );
        let to = |method: &'static str, path: &'static str| {
            log.requests.iter().filter(move |r| r.method == method && r.target == path)
        };
        let logins: HashSet<_> = to("POST", "/login").map(body_of).collect();
        assert_eq!(logins, ["user=ann&password=a%26b%3B", "user=bo&password=s3cr3t"].into());
        assert!(to("GET", "/").all(|request| request.header("cookie").is_empty()));
        let sessions: HashSet<_> =
            to("POST", "/vote").map(|vote| (vote.connection, vote.header("cookie"))).collect();
        let cookies: HashSet<_> = sessions.iter().map(|(_, cookie)| cookie).collect();
        assert_eq!((sessions.len(), cookies.len()), (2, 2));
        let ids = to("POST", "/vote").map(|vote| {
            let sent: serde_json::Value = serde_json::from_slice(&vote.body).unwrap();
            assert_eq!(sent["token"], format!("\"{}", vote.connection));
            sent["id"].to_string()
        });
        assert_eq!(ids.collect::<HashSet<_>>().len(), 10);
    });
}

#[test]
fn a_failed_extraction_is_named_and_nothing_is_sent_without_it() {
    let server = Server::ok();
    let ran = run(IoDriver::Poll, &server, MEMBERS, "-c 1 -n 8 --require member:errors=0");
    assert!(ran.error_examples[&ErrorKind::Check].starts_with("GET /vote: token cannot be extracted"));
    assert_eq!((ran.requests.failed, ran.exit.code), (2, Some(1)));
    assert!(
        !server.finish().requests.iter().any(|request| request.method == "POST" && request.target == "/vote")
    );
}

#[test]
fn logins_that_fail_are_not_hidden_by_being_counted_apart() {
    let server = Server::http(|request| Response::status(if request.method == "POST" { 403 } else { 200 }));
    let ran = run(IoDriver::Poll, &server, MEMBERS, "-c 1 -n 8 --require errors<1%");
    assert_eq!((ran.requests.failed, ran.exit.code), (0, Some(1)));
    assert!(ran.finding(FindingId::OnceFailed).is_some());
}

#[test]
fn a_redirect_keeps_or_drops_the_body_as_a_browser_would() {
    for (status, method, body) in
        [(301, "GET", ""), (302, "GET", ""), (303, "GET", ""), (307, "POST", "a=1"), (308, "POST", "a=1")]
    {
        let server = Server::http(
            move |request| if request.number == 0 { redirect(status, "b?c") } else { Response::ok() },
        );
        run(IoDriver::Poll, &server, "steps: [{post: /dir/a, form: {a: 1}}]", "-c 1 -n 1").assert_all_ok(2);
        let second = server.finish().requests.remove(1);
        assert_eq!((&second.method[..], &second.target[..], body_of(&second)), (method, "/dir/b?c", body));
        assert_eq!(second.header("content-type").is_empty(), body.is_empty());
    }
}

#[test]
fn a_redirect_loop_is_an_error_and_a_bare_url_follows_none() {
    let server = Server::http(|_| redirect(302, "/"));
    let ran = run(IoDriver::Poll, &server, "steps: [{get: /}]", "-c 1 -n 1");
    assert_eq!((ran.requests.sent, ran.errors_of(ErrorKind::Redirect), ran.exit.code), (21, 1, Some(1)));
    IoDriver::Poll.run(&server.url(), "-c 1 -n 1").result().assert_all_ok(1);
}

#[test]
fn another_host_gets_load_only_if_allowed_and_never_the_first_ones_credentials() {
    let other = Server::http(|_| Response::ok().header("set-cookie", "theirs=1"));
    let there = format!("localhost:{}", other.address.port());
    let location = format!("http://{there}/x");
    let server = Server::http(move |_| redirect(302, &location).header("set-cookie", "ours=1"));
    let plan = "auth: {bearer: t}\nheaders: {X-Key: k, Cookie: given=1}\nsteps: [{get: /}]";

    let ran = run(IoDriver::Poll, &server, plan, "-c 1 -n 1");
    assert_eq!((ran.requests.sent, &ran.skipped[0].origin), (1, &format!("http://{there}")));

    run(IoDriver::Poll, &server, plan, &format!("-c 1 -n 2 --allow-host {there}")).assert_all_ok(4);
    let (ours, theirs) = (server.finish().requests, other.finish().requests);
    assert_eq!([ours[2].header("cookie"), theirs[1].header("cookie")], [["given=1; ours=1"], ["theirs=1"]]);
    assert!(
        theirs.len() == 2
            && theirs.iter().all(|r| r.header("authorization").is_empty() && r.header("x-key").is_empty())
    );
}

#[test]
fn a_given_cookie_shares_one_header_with_the_servers() {
    let server = Server::http(|_| Response::ok().header("set-cookie", "t=2; Max-Age=60"));
    IoDriver::Poll.run(&server.url(), "-c 1 -n 2").args(["-H", "Cookie: s=1"]).result().assert_all_ok(2);
    assert_eq!(server.finish().requests[1].header("cookie"), ["s=1; t=2"]);
}

#[test]
fn a_body_is_decoded_only_for_a_step_that_reads_it() {
    let server = Server::http(|request| {
        Response::status(request.target[1..].parse().unwrap()).header("content-encoding", "gzip")
    });
    let plan = "steps:\n- get: /200\n- {get: /204, expect: {lacks: x}}\n- {get: /404, expect: {status: 404}}\n- {get: /200, expect: {contains: ok}}";
    let ran = run(IoDriver::Poll, &server, plan, "-c 1 -n 1");
    assert_eq!((ran.requests.ok, ran.requests.failed), (3, 1));
    assert!(ran.error_examples[&ErrorKind::Check].contains("labelled gzip"));
}

#[test]
fn templates_work_on_the_command_line() {
    on_each_driver(|io| {
        let server = Server::ok();
        let arguments = ["-H", "X-User: ${user()}", "-b", r#"{"who": "${env.WHO}"}"#];
        let ran = io
            .run(&server.url_of("/${sequence()}?q=${env.WHO}"), "-c 2 -t 2 -n 6")
            .args(arguments)
            .env("WHO", "s3cr3t \"")
            .result();
        ran.assert_all_ok(6);
        assert!(!ran.exit.stdout.contains("s3cr3t"));
        let requests = server.finish().requests;
        let targets: HashSet<_> = requests.iter().map(|request| request.target.clone()).collect();
        assert_eq!(targets, (1..=6).map(|n| format!("/{n}?q=s3cr3t%20%22")).collect());
        assert_eq!(
            requests.iter().flat_map(|request| request.header("x-user")).collect::<HashSet<_>>(),
            ["1", "2"].into()
        );
        assert_eq!(body_of(&requests[0]), r#"{"who": "s3cr3t \""}"#);
    });
}

#[test]
fn a_value_from_the_server_cannot_add_a_header() {
    let server = Server::http(|_| Response::ok().body(r#"{"t": "a\r\nX-Added: 1"}"#));
    let plan = "steps:\n- {get: /, extract: {t: {json: t}}}\n- {get: /next, headers: {X-Token: '${t}'}}";
    assert!(
        run(IoDriver::Poll, &server, plan, "-c 1 -n 1").error_examples[&ErrorKind::Check]
            .contains("line break")
    );
    assert_eq!(server.finish().request_count(), 1);
}

#[test]
fn a_large_file_arrives_whole_in_a_multipart_body() {
    on_each_driver(|io| {
        let (server, folder) = (Server::ok(), Folder::new());
        let photo: Vec<u8> = (0..700_000_u32).map(|n| (n % 251) as u8).collect();
        folder.write("a.jpg", &photo);
        let plan = folder
            .write("p.yaml", "steps: [{post: /, multipart: {n: '${iteration()}', photo: {file: a.jpg}}}]");
        io.run(&plan, "-c 1 -n 2 --base").args([server.url()]).result().assert_all_ok(2);
        let second = server.finish().requests.remove(1);
        let boundary = second.header("content-type")[0]
            .strip_prefix("multipart/form-data; boundary=")
            .unwrap()
            .to_owned();
        assert!(second.body.starts_with(
            format!("--{boundary}\r\nContent-Disposition: form-data; name=\"n\"\r\n\r\n2\r\n").as_bytes()
        ));
        assert!(second.body.ends_with(&[&photo[..], format!("\r\n--{boundary}--\r\n").as_bytes()].concat()));
    });
}

#[test]
fn debugging_shows_each_exchange_once_and_no_password() {
    let server = Server::http(voting_site);
    let ran = run(IoDriver::Poll, &server, MEMBERS, "--debug -H Accept:");
    assert_eq!(server.finish().request_count(), 5);
    for shown in [
        "scenario member",
        "accounts.user = ann",
        "> user=ann&password=***",
        "< 303",
        "token = \"0",
        "> Cookie: s=0",
    ] {
        assert!(ran.exit.stderr.contains(shown), "{shown}");
    }
    assert!(!ran.exit.stderr.contains("a&b") && !ran.exit.stderr.contains("Accept:"));
}

#[test]
fn a_mistake_stops_before_any_load() {
    let (server, folder) = (Server::ok(), Folder::new());
    folder.write("one.csv", "id\n1\n");
    for (plan, flags, words) in [
        ("steps: [{get: /}, {get: '/${token}'}]", "", "p.yaml:1:25"),
        ("steps: [{get: /, extract: {a: {regex: '('}}}]", "", "p.yaml:1:31"),
        ("steps: [{get: /, extract: {a: {css: 'a + b'}}}]", "", "selector"),
        ("data: {a: {file: none.csv}}\nsteps: [{get: /}]", "", "none.csv"),
        (
            "data: {a: {file: one.csv, order: unique}}\nonce: [{get: '/${a.id}'}]\nsteps: [{get: /}]",
            "-c 2",
            "too few for 2 users",
        ),
        ("steps: [{get: /, name: front}]", "--require frnt:p99<1s", "did you mean front?"),
        ("steps: [{get: /}]", "--pipeline 2", "--pipeline"),
        ("steps: [{get: /}]", "-m PUT", "--method"),
    ] {
        IoDriver::Poll
            .run(&folder.write("p.yaml", plan), flags)
            .args(["--base", &server.url()])
            .exit()
            .assert_refused(&[words]);
    }
    assert_eq!(server.finish().connection_count(), 0);
}

#[test]
fn base_takes_the_load_of_a_plan_that_names_another_server() {
    let (server, named, folder) = (Server::ok(), Port::new(), Folder::new());
    let plan = folder
        .write("p.yaml", format!("load: {{users: 1, iterations: 3}}\nsteps: [{{get: '{}a'}}]", named.url()));
    Plimsoll::new().args([&plan, "--base", &server.url()]).result().assert_all_ok(3);
    assert_eq!(server.finish().requests[2].target, "/a");
}

#[test]
fn a_replay_keeps_the_logs_order_and_leaves_out_its_writes() {
    let (server, folder) = (Server::ok(), Folder::new());
    let line = |(second, request)| {
        format!("192.0.2.1 - - [01/Mar/2026:12:00:0{second} +0000] \"{request} HTTP/1.1\" 200 5\n")
    };
    let log =
        folder.write("access.log", [(4, "HEAD /b"), (0, "GET /a?x=${y}"), (2, "POST /c")].map(line).concat());
    let ran = Plimsoll::new().args([&log, "--base", &server.url()]).flags("--replay --speed 10").result();
    ran.assert_all_ok(2);
    assert!(ran.seconds >= 0.4);
    let sent: Vec<_> = server
        .finish()
        .requests
        .iter()
        .map(|request| format!("{} {}", request.method, request.target))
        .collect();
    assert_eq!(sent, ["GET /a?x=${y}", "HEAD /b"]);
}
