use plimsoll_model::result::EndedBy;
use plimsoll_workloads::Sessions;

use super::plans::{of_plan, paths};
use super::*;

const BUSY: Action = Action::Write("HTTP/1.1 429 Slow down\r\nContent-Length: 0\r\n\r\n");
const WELCOME: Action = Action::Write("HTTP/1.1 200 OK\r\nSet-Cookie: s=1\r\nContent-Length: 0\r\n\r\n");

fn plan(load: &str) -> String {
    format!("load: {load}\nonce: [{{get: /in}}]\nsteps: [{{get: /a}}]")
}

fn count(test: &Test, path: &str) -> usize {
    paths(test).into_iter().filter(|sent| *sent == path).count()
}

/// Two workers, each of which takes 400 ms for a login and 20 ms for anything else. A user's first request on a new
/// connection is its login only before the load, so it goes by the order of requests.
fn expensive_logins(is_login: impl Fn(Arrival) -> bool + 'static) -> impl FnMut(Arrival) -> Actions {
    let (mut free_at, mut last) = ([0; 2], 0);
    move |request| {
        if request.at < std::mem::replace(&mut last, request.at) {
            // The load's clock has begun.
            free_at = [0; 2];
        }
        let worker = free_at.iter_mut().min().unwrap();
        *worker = request.at.max(*worker) + if is_login(request) { 400 * MS } else { 20 * MS };
        vec![(*worker, WELCOME)]
    }
}

#[test]
fn users_log_in_before_the_load_and_no_faster_than_the_server_serves_them() {
    let mut test =
        of_plan(&plan("{users: 100, duration: 1s}"), expensive_logins(|request| request.number < 100));
    let run = test.run();
    assert!(paths(&test)[..100].iter().all(|path| *path == "/in") && count(&test, "/in") == 100);
    assert!(test.network.requests[100..].iter().all(|request| request.contains("Cookie: s=1")));
    let (logins, once) = (run.logins.unwrap(), run.once.unwrap());
    assert_eq!((logins.before, logins.during, once.requests.ok, run.seconds), (100, 0, 100, 1.0));
    // All at once, the last would have waited for 20 s.
    assert!(once.latency_ms.max < Some(1_700.0) && logins.before_seconds < 22.0, "{once:?} {logins:?}");
}

#[test]
fn a_rate_has_spare_users_in_proportion_to_the_cost_of_a_login() {
    let before = |login_time| {
        let logins = of_plan(&plan("{rate: 20, duration: 5s}"), ok_after(login_time)).run().logins.unwrap();
        assert_eq!(logins.during, 0);
        logins.before
    };
    assert_eq!([before(MS), before(400 * MS)], [5, 27]);
}

#[test]
fn logins_of_users_who_had_to_be_added_are_counted_with_their_cost() {
    let serve = |request: Arrival| vec![(request.at + if request.number < 1 { MS } else { 900 * MS }, OK)];
    let run = of_plan(&plan("{rate: 2, duration: 10s}"), serve).run();
    let logins = run.logins.unwrap();
    assert_eq!((logins.before, logins.during), (1, 2));
    assert_near(Some(logins.during_seconds), 1.8);
}

#[test]
fn users_stay_logged_in_from_trial_to_trial_and_keep_their_rows() {
    let text =
        "data: {t: {file: t.csv, order: unique}}\nonce: [{get: '/in/${t.id}'}]\nsteps: [{get: '/${t.id}'}]";
    let mut test = of_plan(text, |request| vec![(request.at + MS, WELCOME)]);
    test.options.sessions = Some(Sessions::default());
    let logins = [(2, 1), (1, 1), (3, 2)].map(|(count, threads)| {
        (test.plan.load, test.threads) = (counted(count.into(), users(count, 1)), threads);
        test.run().logins.map(|logins| logins.before)
    });
    assert_eq!(logins, [Some(2), None, Some(1)]);
    assert_eq!(paths(&test), ["/in/a", "/in/b", "/a", "/b", "/a", "/in/c", "/a", "/c", "/b"]);
}

#[test]
fn logins_that_a_rate_limit_refuses_are_repeated_and_fail_nothing() {
    let mut allowed_at = 0;
    let serve = move |request: Arrival| {
        let is_allowed = request.at >= allowed_at;
        allowed_at = if is_allowed { request.at + 500 * MS } else { allowed_at };
        vec![(request.at + MS, if is_allowed { OK } else { BUSY })]
    };
    let run = of_plan("load: {users: 12, iterations_each: 1}\nonce: [{get: /in}]\nsteps: [{think: 1ms}, {set: {a: b}}, {if: 0%, steps: [{get: /a}]}]", serve).run();
    let logins = run.logins.unwrap();
    assert_eq!((logins.before, logins.during, run.failed_once()), (12, 0, 0));
    assert!((1..100).contains(&logins.repeated_requests), "{logins:?}");
}

#[test]
fn a_server_that_never_lets_anyone_in_does_not_hold_the_load_up() {
    for (response, delay) in [(BUSY, MS), (FORBIDDEN, 200 * MS), (OK, 60_000 * MS)] {
        let serve = move |request: Arrival| vec![(request.at + delay, response.clone())];
        let run = of_plan(&plan("{users: 500, duration: 1s}"), serve).run();
        let logins = run.logins.unwrap();
        assert!(logins.before == 0 && logins.before_seconds <= 10.1 && run.requests.sent == 0, "{logins:?}");
    }
}

#[test]
fn no_more_users_log_in_than_the_load_can_use() {
    let logins = |text: &str| {
        let mut test = of_plan(text, ok_after(MS));
        (test.run().ended_by, paths(&test).iter().filter(|path| path.starts_with("/in")).count())
    };
    assert_eq!(logins(&plan("{users: 50, iterations: 3}")), (EndedBy::Count, 3));
    let few_accounts = "load: {rate: 100, duration: 1s}\ndata: {t: {file: t.csv, order: unique}}
once: [{get: '/in/${t.id}'}]\nsteps: [{get: /a}]";
    assert_eq!(logins(few_accounts), (EndedBy::Time, 3));
    let rare = "load: {users: 100, iterations: 100}
scenarios: {a: {weight: 99, steps: [{get: /a}]}, b: {once: [{get: /in}], steps: [{get: /b}]}}";
    assert_eq!(logins(rare), (EndedBy::Count, 1));
}

#[test]
fn a_load_that_waits_for_another_logs_in_after_it() {
    let text = "scenarios:
      prepare: {load: {users: 1, iterations_each: 1}, steps: [{get: /accounts}]}
      shop: {load: {users: 1, iterations_each: 1}, after: [prepare], once: [{get: /in}], steps: [{get: /a}]}";
    let mut test = of_plan(text, ok_after(MS));
    test.run();
    assert_eq!(paths(&test), ["/accounts", "/in", "/a"]);
}
