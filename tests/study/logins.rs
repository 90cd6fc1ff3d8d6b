//! Studies of plans whose users log in.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use plimsoll_model::result::{CapacityResult, FindingId, Limit, SweepResult};

use crate::study;
use crate::support::{Folder, Log, Response, Server, assert_within, ms};

/// Two workers that take `login` for a login and 20 ms for the rest. A session is good for `uses` requests.
fn site(login: Duration, uses: u32) -> Server {
    let state = Mutex::new(([Instant::now(); 2], HashMap::<String, u32>::new()));
    Server::http(move |request| {
        let ((free_at, sessions), now) = (&mut *state.lock().unwrap(), Instant::now());
        let session = request.header("cookie").first().and_then(|cookie| sessions.get_mut(*cookie));
        let (response, time) = match session {
            _ if request.target == "/login" => {
                let cookie = format!("s={}", request.number);
                sessions.insert(cookie.clone(), uses);
                (Response::ok().header("set-cookie", &cookie), login)
            }
            Some(left @ 1..) => {
                *left -= 1;
                (Response::ok(), ms(20))
            }
            _ => return Response::status(401),
        };
        let worker = free_at.iter_mut().min().unwrap();
        *worker = now.max(*worker) + time;
        response.after(*worker - now)
    })
}

fn plan(folder: &Folder, server: &Server) -> String {
    folder
        .write("plan.yaml", format!("base: {}\nonce: [{{post: /login}}]\nsteps: [{{get: /}}]", server.url()))
}

fn logins(log: &Log) -> usize {
    log.requests.iter().filter(|request| request.target == "/login").count()
}

#[test]
fn costly_logins_do_not_lower_a_capacity() {
    let (server, folder) = (site(ms(150), u32::MAX), Folder::new());
    let (result, exit): (CapacityResult, _) =
        study(&format!("capacity {} --trial 1s -r 60 --require p95<500ms", plan(&folder, &server)));
    assert_eq!(exit.code, Some(0), "{}", exit.stderr);
    assert_within(result.capacity.per_second, 70.0..=103.0);
    let run = result.at_capacity.unwrap().measurement;
    assert_eq!(run.logins.map_or(0, |logins| logins.during), 0);
    assert_within(logins(&server.finish()), 10..=300);
}

#[test]
fn each_user_of_a_sweep_logs_in_once_on_any_worker() {
    for on in ["-t 2", "--on local --on local"] {
        let (server, folder) = (site(ms(1), u32::MAX), Folder::new());
        let (result, _): (SweepResult, _) =
            study(&format!("sweep {} -c 1,2,5 -n 10 --repeats 2 {on}", plan(&folder, &server)));
        assert!(result.trials.iter().all(|trial| trial.errors.is_empty()), "{:?}", result.trials);
        let log = server.finish();
        assert_eq!((logins(&log), log.request_count()), (5, 65));
    }
}

#[test]
fn users_whose_sessions_have_expired_log_in_again() {
    let (server, folder) = (site(ms(1), 15), Folder::new());
    let (result, exit): (SweepResult, _) =
        study(&format!("sweep {} -c 1 -n 10 --repeats 3 --require errors=0", plan(&folder, &server)));
    assert_eq!((exit.code, result.trials.len()), (Some(0), 3), "{}", exit.stderr);
    assert_eq!(logins(&server.finish()), 3);
}

#[test]
fn a_credential_that_expires_during_a_search_is_named() {
    let server = Server::http(|request| Response::status(if request.number < 25 { 200 } else { 401 }));
    let (result, exit): (CapacityResult, _) = study(&format!("capacity {} --trial 1s", server.url()));
    assert_eq!((exit.code, result.capacity.limit), (Some(1), Limit::Errors));
    let summary = exit.stderr.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(summary.contains("status 401") && summary.contains("may have expired"), "{summary}");
    assert!(!summary.contains("stopped answering"), "{summary}");
}

#[test]
fn a_search_whose_logins_are_rejected_says_so() {
    let (server, folder) = (Server::http(|_| Response::status(401)), Folder::new());
    let (result, exit): (CapacityResult, _) =
        study(&format!("capacity {} --trial 1s", plan(&folder, &server)));
    assert!(result.capacity.breaches[0].observed.contains("POST /login"), "{}", exit.stderr);
    assert!(
        result.verdict.findings[0].advice.starts_with("Check the credential: the logins failed"),
        "{}",
        exit.stderr
    );
}

#[test]
fn max_time_ends_a_study_also_while_users_log_in() {
    let (server, folder) = (site(ms(500), u32::MAX), Folder::new());
    let (result, exit): (SweepResult, _) =
        study(&format!("sweep {} -c 1,500 -n 1000 --max-time 1s", plan(&folder, &server)));
    assert!(exit.elapsed < Duration::from_secs(15) && !result.interrupted);
    assert!(result.verdict.findings.iter().any(|finding| finding.id == FindingId::OutOfTime));
    assert_eq!(exit.code, Some(1));
}
