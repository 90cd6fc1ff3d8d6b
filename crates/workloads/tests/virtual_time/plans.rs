use plimsoll_formats::plan::{self, Context, Overrides};
use plimsoll_model::result::{EndedBy, ErrorKind, Part};

use super::*;

fn context<T>(read: impl FnOnce(&Context) -> T) -> T {
    let files = |_: &str, _| Ok(b"id\na\nb\nc\n".to_vec());
    read(&Context { environment: &|_| None, files: &files, overrides: &Overrides::default() })
}

pub(super) fn of_plan(text: &str, serve: impl FnMut(Arrival) -> Actions + Send + 'static) -> Test {
    let text = format!("base: http://127.0.0.1:8000\n{text}");
    let file = context(|context| plan::read("p.yaml", text.as_bytes(), context)).unwrap();
    let mut test = Test::new(file.load.unwrap_or(users(1, 1)), serve);
    test.plan.work = Work::Script(file.script);
    test
}

pub(super) fn paths(test: &Test) -> Vec<&str> {
    test.network.requests.iter().filter_map(|request| request.split(' ').nth(1)).collect()
}

fn counts(part: Option<Part>) -> [u64; 4] {
    let part = part.unwrap();
    assert_eq!(part.begun, part.ok + part.failed + part.unfinished);
    [part.ok, part.failed, part.unfinished, part.requests]
}

#[test]
fn think_time_paces_users_and_is_left_out_of_every_time() {
    let plan = "load: {users: 2, duration: 3s}\nsteps:\n- {group: g, steps: [{get: /a}, {think: 300ms}, {get: /b}]}\n- think: 500ms";
    let mut test = of_plan(plan, ok_after(100 * MS));
    let run = test.run();
    assert_eq!(test.arrivals_ms()[..6], [0, 0, 400, 400, 1_000, 1_000]);
    assert_eq!(counts(run.iterations.clone()), [6, 0, 0, 12]);
    assert_near(run.part("g").unwrap().latency_ms.max, 200.0);
    assert_near(run.iterations.unwrap().latency_ms.max, 200.0);
}

#[test]
fn a_socket_that_has_carried_a_long_request_is_no_longer_trusted_to_have_room() {
    let steps = format!("[{{get: /a}}, {{post: /b, body: {}}}, {{get: /c}}, {{get: /d}}]", "x".repeat(5_000));
    let mut test = of_plan(&format!("load: {{users: 1, iterations: 1}}\nsteps: {steps}"), |request| {
        vec![(request.at + MS, if request.number == 2 { OK_AND_CLOSING } else { OK })]
    });
    assert_eq!(test.run().requests.ok, 4);
    assert_eq!(test.network.long_sends, 2);
}

#[test]
fn a_failure_ends_the_iteration_but_not_the_thinking() {
    let plan = "load: {users: 1, iterations: 2}\nsteps: [{get: /a}, {think: 1s}, {get: /b}]";
    let mut test =
        of_plan(plan, |request| vec![(request.at + MS, if request.number == 0 { FORBIDDEN } else { OK })]);
    let run = test.run();
    assert_eq!((paths(&test), test.arrivals_ms()), (vec!["/a", "/a", "/b"], vec![0, 1_001, 2_002]));
    assert_eq!([counts(run.part("GET /a")), counts(run.iterations)], [[1, 1, 0, 2], [1, 1, 0, 3]]);
}

#[test]
fn weights_give_the_exact_mix_however_slow_a_scenario_is() {
    let plan = "load: {users: 4, iterations: 100}\nscenarios: {a: {weight: 9, steps: [{get: /a}]}, b: {steps: [{think: 9s}, {get: /b}]}}";
    let run = of_plan(plan, ok_after(MS)).run();
    assert_eq!([counts(run.part("a")), counts(run.part("b"))], [[90, 0, 0, 90], [10, 0, 0, 10]]);
}

#[test]
fn scenarios_with_their_own_loads_run_side_by_side() {
    let plan = "load: {duration: 2s}\nscenarios:
      hammer: {load: {users: 3}, steps: [{get: /a}]}
      editor: {load: {rate: 5, duration: 1s}, steps: [{get: /b}]}";
    let mut test = of_plan(plan, ok_after(100 * MS));
    test.threads = 2;
    let run = test.run();
    assert_eq!([counts(run.part("hammer")), counts(run.part("editor"))], [[57, 0, 3, 60], [5, 0, 0, 5]]);
    assert_eq!((run.seconds, run.requests.unsent), (2.0, 0));
}

#[test]
fn once_steps_are_counted_apart_and_their_row_is_kept() {
    let plan = "load: {users: 2, iterations: 4}\ndata: {t: {file: t.csv}}\nonce: [{get: '/in/${t.id}'}]\nsteps: [{get: '/${t.id}'}]";
    let mut test = of_plan(plan, ok_after(MS));
    let run = test.run();
    assert_eq!(paths(&test), ["/in/a", "/in/b", "/a", "/b", "/a", "/b"]);
    assert_eq!((run.requests.sent, run.once.unwrap().requests.ok, run.connections.opened), (4, 2, 2));
}

#[test]
fn a_user_whose_once_steps_fail_tries_them_again_and_sends_nothing_else() {
    let plan = "load: {users: 1, iterations: 2}\nonce: [{get: /in}]\nsteps: [{get: /a}]";
    let mut test =
        of_plan(plan, |request| vec![(request.at + MS, if request.number == 0 { FORBIDDEN } else { OK })]);
    let run = test.run();
    assert_eq!((paths(&test), counts(run.iterations)), (vec!["/in", "/in", "/a"], [1, 1, 0, 1]));
}

#[test]
fn the_run_ends_when_unique_rows_do() {
    let plan =
        "load: {rate: 10, duration: 9s}\ndata: {t: {file: t.csv, order: unique}}\nsteps: [{get: '/${t.id}'}]";
    let mut test = of_plan(plan, ok_after(MS));
    let run = test.run();
    assert_eq!((paths(&test), run.ended_by, run.requests.unsent), (vec!["/a", "/b", "/c"], EndedBy::Data, 0));
}

#[test]
fn only_an_iterations_first_request_carries_its_wait_to_begin() {
    let plan = "load: {rate: 10, users: 1, iterations: 2}\nsteps: [{get: /a}, {get: /b}]";
    let run = of_plan(plan, ok_after(200 * MS)).run();
    assert_near(run.part("GET /a").unwrap().latency_ms.max, 500.0);
    assert_near(run.part("GET /b").unwrap().latency_ms.max, 200.0);
    assert_near(run.iterations.unwrap().latency_ms.max, 700.0);
}

#[test]
fn loops_and_conditions_follow_the_variables() {
    let plan = "load: {users: 1, iterations: 1}\nsteps:
    - {repeat: 2, steps: [{get: /r}]}
    - set: {n: 0}
    - {while: '${n} < 2', steps: [{set: {n: '${sequence()}'}}, {get: '/w${n}'}]}
    - {if: '${n} == 2.0', steps: [{get: /yes}], else: [{get: /no}]}
    - {while: '${n}', most: 1, steps: [{get: /endless}]}
    - get: /never";
    let mut test = of_plan(plan, ok_after(MS));
    let run = test.run();
    assert_eq!(paths(&test), ["/r", "/r", "/w1", "/w2", "/yes", "/endless"]);
    assert_eq!((run.errors_of(ErrorKind::Check), counts(run.iterations)[1]), (1, 1));
}

#[test]
fn a_step_may_have_a_shorter_timeout_than_the_one_before_it() {
    let plan = "load: {users: 1, iterations: 1}\nsteps: [{get: /a}, {get: /b, timeout: 50ms}]";
    let run = of_plan(plan, |request| if request.number == 0 { vec![(MS, OK)] } else { Vec::new() }).run();
    assert_near(run.part("GET /b").unwrap().latency_ms.max, 50.0);
    assert_eq!(run.errors_of(ErrorKind::Timeout), 1);
}

#[test]
fn a_page_takes_its_assets_six_at_a_time() {
    let html = format!(
        "HTTP/1.1 200 OK\r\nContent-Length: 156\r\n\r\n{}",
        (10..23).map(|n| format!("<img src={n}>")).collect::<String>()
    );
    let page = Action::Write(html.leak());
    let serve = move |request: Arrival| {
        vec![(request.at + 10 * MS, if request.number.is_multiple_of(14) { page.clone() } else { OK })]
    };
    for (visitors, connections) in [("uncached", 6), ("new", 12)] {
        let run = of_plan(
            &format!("visitors: {visitors}\nload: {{users: 1, iterations: 2}}\nsteps: [{{page: /}}]"),
            serve.clone(),
        )
        .run();
        assert_eq!((counts(run.pages.clone()), run.connections.opened), ([2, 0, 0, 28], connections));
        assert_near(run.pages.unwrap().latency_ms.max, 40.0);
    }
}

#[test]
fn thinking_users_give_up_their_connections_when_descriptors_run_short() {
    let mut test =
        of_plan("load: {users: 100, ramp: 1s, duration: 5s}\nsteps: [{get: /}, {think: 1s}]", ok_after(MS));
    test.sockets = 20;
    let run = test.run();
    assert!(
        run.requests.failed == 0 && run.requests.ok > 400 && run.connections.closed_for_room > 300,
        "{:?}",
        run.connections
    );
}

#[test]
fn a_replay_sends_each_request_at_its_time() {
    let log = [(0, "GET", "/a?x=%20"), (40, "HEAD", "//b.test/"), (45, "GET", "/c")];
    let log = log.into_iter().map(|(ms, method, path)| (Duration::from_millis(ms), method, path));
    let base = "http://127.0.0.1:8000".parse().unwrap();
    let mut test = Test::new(counted(3, rate(1.0, 0)), |request| {
        vec![(request.at + MS, Action::Write("HTTP/1.1 204 OK\r\n\r\n"))]
    });
    test.plan.work = Work::Script(context(|context| plan::of_replay("log", &base, log, context)).unwrap());
    assert_eq!(test.run().requests.ok, 3);
    assert_eq!((paths(&test), test.arrivals_ms()), (vec!["/a?x=%20", "//b.test/", "/c"], vec![0, 40, 45]));
}
