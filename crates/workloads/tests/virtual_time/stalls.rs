//! Silences as the engine records them, and as the diagnosis then reads them.

use plimsoll_model::result::{Finding, FindingId};

use super::plans::of_plan;
use super::*;

fn finding(run: &Measurement) -> Option<Finding> {
    plimsoll_diagnosis::diagnose(run)
        .findings
        .into_iter()
        .find(|finding| finding.id == FindingId::ServerStalls)
}

/// Takes `work` and up to half as much again, and stands still for the last `pause` of every `period`.
fn stalling(work: Nanos, pause: Nanos, period: Nanos) -> impl FnMut(Arrival) -> Actions {
    let mut random = fastrand::Rng::with_seed(1);
    move |request| {
        let done = request.at + work + random.u64(..=work / 2);
        let is_held = done % period >= period - pause;
        vec![(if is_held { done.next_multiple_of(period) + random.u64(..=work) } else { done }, OK)]
    }
}

fn on_threads(threads: u32, mut test: Test) -> Measurement {
    test.threads = threads;
    test.run()
}

#[test]
fn stalls_are_found_with_their_length_and_period() {
    let run = on_threads(2, Test::new(users(4, 10), stalling(MS, 600 * MS, 1_000 * MS)));
    assert!(run.latency_ms.p99 < Some(4.0));
    let Finding { evidence, advice, .. } = finding(&run).unwrap();
    assert!(evidence.contains("9 times for about 601 ms, once every 1 s"), "{evidence}");
    assert!(advice.starts_with("Run it with -r 600 "), "{advice}");
}

#[test]
fn stalls_of_any_shape_are_found_with_any_number_of_users() {
    for (pause, period) in [(200, 2_000), (600, 1_000), (3_000, 7_000), (120, 900)] {
        for (count, threads, work) in [(1, 1, 2), (2, 2, 2), (4, 4, 20), (50, 3, 20)] {
            let server = stalling(work * MS, pause * MS, period * MS);
            let run = on_threads(threads, Test::new(users(count, 10), server));
            assert!(finding(&run).is_some(), "{pause} ms in {period} was missed by {count} users");
        }
    }
}

#[test]
fn stalls_are_found_by_users_who_think() {
    for (think, pause) in [("50ms", 200), ("100ms..300ms", 600), ("500ms..1500ms", 1_500)] {
        let plan = format!(
            "load: {{users: 10, duration: 10s}}\nsteps: [{{get: /a}}, {{get: /b}}, {{think: {think}}}]"
        );
        let run = on_threads(2, of_plan(&plan, stalling(2 * MS, pause * MS, 3_000 * MS)));
        assert!(finding(&run).is_some(), "{pause} ms was missed with {think} of thinking");
    }
}

#[test]
fn an_open_load_hides_no_stall() {
    let run = Test::new(rate(100.0, 10), stalling(MS, 600 * MS, 1_000 * MS)).run();
    assert!(run.latency_ms.p99 > Some(500.0) && finding(&run).is_none());
}

#[test]
fn a_server_that_is_always_slow_does_not_stall() {
    for (count, ms) in [(1, 300), (4, 100), (4, 1_500), (100, 700)] {
        assert_eq!(finding(&Test::new(users(count, 10), ok_after(ms * MS)).run()), None);
    }
    let plan =
        "load: {users: 4, duration: 10s}\nsteps: [{repeat: 200, steps: [{get: /quick}]}, {get: /slow}]";
    let run = of_plan(plan, |request| {
        vec![(request.at + if request.on_connection % 201 == 200 { 500 * MS } else { MS }, OK)]
    })
    .run();
    assert!(!run.silences.longest.is_empty() && finding(&run).is_none());
}

#[test]
fn a_slow_minority_of_requests_is_no_stall() {
    for (one_in, slow) in [(2, 200), (5, 200), (10, 1_000), (20, 200), (50, 500), (200, 300), (1_000, 1_000)]
    {
        for (count, think, at_random) in
            [(2, 0, true), (4, 0, false), (4, 0, true), (16, 0, false), (4, 100, true), (20, 300, true)]
        {
            let mut random = fastrand::Rng::with_seed(one_in);
            let plan =
                format!("load: {{users: {count}, duration: 10s}}\nsteps: [{{get: /}}, {{think: {think}ms}}]");
            let run = of_plan(&plan, move |request| {
                let is_slow =
                    if at_random { random.u64(..one_in) == 0 } else { request.number % one_in == one_in - 1 };
                vec![(request.at + if is_slow { slow * MS } else { MS + random.u64(..MS / 2) }, OK)]
            })
            .run();
            assert_eq!(finding(&run), None, "one in {one_in} at {slow} ms, with {count} users");
        }
    }
}

#[test]
fn a_pause_of_the_generator_is_not_the_servers() {
    let mut test = Test::new(users(4, 10), ok_after(MS));
    test.network.pause = Some((2_500 * MS, 4_200 * MS));
    assert_eq!(on_threads(2, test).silences.longest, []);
}
