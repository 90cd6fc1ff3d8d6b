//! The shapes of load: users, rates, ramps, stages, warm-up and counts.

use plimsoll_model::result::{EndedBy, Model, Status};

use crate::support::{Exit, Folder, Log, Plimsoll, Response, Server, assert_within, ms, on_each_driver};

fn arrived_in(log: &Log, millis: std::ops::Range<u64>) -> usize {
    log.requests.iter().filter(|request| (ms(millis.start)..ms(millis.end)).contains(&request.after)).count()
}

#[test]
fn a_bare_url_is_a_short_and_light_run() {
    let server = Server::http(|_| Response::ok().after(ms(5)));
    let running = Plimsoll::new().args([&server.url(), "--json", "-"]).start();
    server.wait_for_requests(1);
    running.signal(rustix::process::Signal::INT);
    let ran = running.wait().result();
    let load = &ran.setup.load;
    assert_within(load.duration_seconds, 1.0..=10.0);
    assert!(load.rate.map_or(load.connections <= 10, |rate| rate <= 100.0));
}

#[test]
fn a_count_is_exact_however_it_divides() {
    on_each_driver(|io| {
        for (flags, count) in [
            ("-c 7 -t 3", 100),
            ("-c 50 -t 4", 3),
            ("-c 1 -t 4", 9),
            ("-r 2k -t 3", 101),
            ("-r 2k -t 3 --arrivals poisson", 101),
            ("-c 5 -d 50s", 20),
        ] {
            let server = Server::ok();
            let ran = io.run(&server.url(), &format!("{flags} -n {count}")).result();
            ran.assert_all_ok(count);
            assert_eq!((ran.ended_by, ran.requests.unsent), (EndedBy::Count, 0));
            assert_eq!(server.finish().request_count(), count);
        }
    });
}

#[test]
fn a_duration_ends_a_run_before_its_count_with_a_figure_for_each_second() {
    on_each_driver(|io| {
        let server = Server::http(|_| Response::ok().after(ms(10)));
        let ran = io.run(&server.url(), "--users 3 -d 1.5 -n 1M").result();
        assert_eq!((ran.ended_by, ran.setup.load.model), (EndedBy::Time, Model::Closed));
        assert_within(ran.seconds, 1.5..2.0);
        assert_within(ran.requests.ok, 20..=450);
        assert_eq!(ran.requests.sent, server.finish().request_count());
        assert_eq!(ran.series.iter().map(|second| second.at).collect::<Vec<_>>(), [0.0, 1.0]);
        assert_eq!((ran.series[0].connections, ran.series[0].in_flight), (3, 3));
        assert_within(ran.series[0].p50_ms, 10.0..);
        assert_within(ran.generator.cpu_seconds, 0.0..1.0);
    });
}

#[test]
fn a_fractional_rate_is_kept() {
    on_each_driver(|io| {
        let server = Server::ok();
        let ran = io.run(&server.url(), "-r 50/min -n 2").result();
        ran.assert_all_ok(2);
        assert_within(server.finish().sorted_gaps()[0], ms(900)..ms(1_700));
    });
}

#[test]
fn an_open_load_does_not_wait_for_responses() {
    on_each_driver(|io| {
        let server = Server::http(|_| Response::never());
        let ran = io.run(&server.url(), "-r 40 -n 20 -d 1s").result();
        assert_eq!((ran.requests.unfinished, server.finish().request_count()), (20, 20));
        assert_eq!((ran.setup.load.model, ran.generator.lag_ms.count), (Model::Open, 20));
    });
}

#[test]
fn poisson_arrivals_are_uneven_and_repeat_with_their_seed() {
    on_each_driver(|io| {
        let due = |seed: u64| {
            let server = Server::ok();
            let ran =
                io.run(&server.url(), &format!("-r 200 -d 500ms --arrivals poisson --seed {seed}")).result();
            assert_eq!(ran.setup.load.poisson_seed, Some(seed));
            let gaps = server.finish().sorted_gaps();
            assert!(gaps[gaps.len() / 4] * 2 < gaps[gaps.len() * 3 / 4], "{gaps:?}");
            ran.requests.sent + ran.requests.unsent
        };
        let first = due(7);
        assert_within(first, 60..140);
        assert_eq!(due(7), first);
        assert!((8..12).any(|seed| due(seed) != first));
    });
}

#[test]
fn a_ramp_raises_the_rate_from_zero() {
    on_each_driver(|io| {
        let server = Server::ok();
        let ran = io.run(&server.url(), "-r 200 --ramp 1s -d 1.5s").result();
        // Half of 200 in the ramp, and 100 in the half second after it.
        assert_within(ran.requests.sent + ran.requests.unsent, 199..=201);
        assert_within(ran.series[0].sent, 50..=101);
    });
}

#[test]
fn a_ramp_adds_users_one_by_one() {
    on_each_driver(|io| {
        let server = Server::http(|_| Response::never());
        io.run(&server.url(), "-c 10 -t 2 --ramp 1s -d 1.3s").result();
        let log = server.finish();
        assert_eq!(log.request_count(), 10);
        assert_within(arrived_in(&log, 0..450), 2..=8);
    });
}

#[test]
fn stages_of_rates_send_the_area_under_their_line() {
    on_each_driver(|io| {
        let server = Server::ok();
        let stages = "--stage 400ms:200/s --stage 400ms:200/s --stage 400ms:0/s";
        let ran = io.run(&server.url(), stages).result();
        assert_within(ran.requests.sent + ran.requests.unsent, 159..=161);
        assert_within(ran.seconds, 1.2..1.7);
        assert_eq!(ran.setup.load.stages.len(), 3);
    });
}

#[test]
fn stages_of_users_rise_and_fall_without_failing_a_request() {
    on_each_driver(|io| {
        let server = Server::http(|_| Response::ok().after(ms(20)));
        let ran =
            io.run(&server.url(), "--stage 400ms:8 --stage 300ms:8 --stage 200ms:0 --stage 800ms:0").result();
        assert_eq!((ran.requests.failed, ran.requests.unfinished, ran.connections.opened), (0, 0, 8));
        let log = server.finish();
        assert_eq!(ran.requests.ok, log.request_count());
        assert_eq!(arrived_in(&log, 1_400..60_000), 0);
    });
}

#[test]
fn the_warm_up_is_counted_apart() {
    on_each_driver(|io| {
        let server = Server::http(|request| Response::status(if request.number < 5 { 503 } else { 200 }));
        let ran = io.run(&server.url(), "-r 50 -c 1 --warmup 600ms -n 10").result();
        ran.assert_all_ok(10);
        let warmup = ran.warmup.as_ref().unwrap();
        assert_eq!(warmup.statuses, [(Status(200), 25), (Status(503), 5)].into());
        assert_eq!((ran.bytes.body, server.finish().request_count()), (20, 40));
        assert_within(ran.seconds, 0.18..0.78);
    });
}

#[test]
fn a_slow_request_begun_in_the_warm_up_stays_out_of_the_latency() {
    on_each_driver(|io| {
        let server =
            Server::http(|request| Response::ok().after(ms(if request.number == 0 { 700 } else { 5 })));
        let ran = io.run(&server.url(), "-c 1 --warmup 400ms -d 800ms").result();
        let warmup = ran.warmup.as_ref().unwrap();
        assert_within(warmup.latency_ms.max, 700.0..);
        assert_within(ran.latency_ms.max, ..700.0);
        assert_eq!(warmup.requests.sent + ran.requests.sent, server.finish().request_count());
        assert_eq!((warmup.connections.opened, ran.connections.opened), (1, 0));
    });
}

fn run_plan(server: &Server, plan: &str, flags: &str) -> Exit {
    let folder = Folder::new();
    let plan = folder.write("plan.yaml", format!("base: {}\n{plan}", server.url()));
    Plimsoll::new().args([plan]).flags(flags).flags("--json -").exit()
}

#[test]
fn a_length_on_the_command_line_leaves_a_plans_level_alone() {
    let orders = "load: {rate: 2/s, duration: 60s}\nsteps: [{post: /order}]";
    let server = Server::ok();
    run_plan(&server, orders, "-d 300ms").result().assert_all_ok(1);
    assert_eq!(server.finish().request_count(), 1);

    let server = Server::ok();
    let ran = run_plan(&server, orders, "-n 2").result();
    ran.assert_all_ok(2);
    assert_eq!((ran.setup.load.rate, ran.setup.load.duration_seconds), (Some(2.0), None));

    let ran =
        run_plan(&server, "load: {users: 3, iterations_each: 1}\nsteps: [{get: /}]", "-d 200ms").result();
    assert_eq!((ran.setup.load.connections, ran.ended_by), (3, EndedBy::Time));
}

#[test]
fn a_length_is_not_given_to_scenarios_that_set_the_test_up() {
    let plan = "scenarios:
      prepare: {load: {users: 1, iterations_each: 1}, weight: 0, steps: [{post: /reset}]}
      shop: {load: {users: 2, duration: 60s}, after: [prepare], steps: [{get: /}]}";
    let server = Server::ok();
    let ran = run_plan(&server, plan, "-n 6").result();
    assert_eq!(["prepare", "shop"].map(|name| ran.part(name).unwrap().ok), [1, 6]);
}

#[test]
fn a_length_that_cannot_fit_a_plan_is_refused() {
    let one = |load: &str| format!("load: {load}\nsteps: [{{get: /}}]");
    let two = |more: &str| {
        let own = "load: {users: 1, duration: 9s}, steps: [{get: /}]";
        format!("scenarios: {{a: {{{own}}}, b: {{{own}{more}}}}}")
    };
    let server = Server::ok();
    for (plan, flags, cause) in [
        (one("{stages: [{duration: 5s, users: 2}, {duration: 5s, users: 9}]}"), "-d 1", "stages"),
        (one("{users: 5, ramp: 30s}"), "-d 1", "ramp of 30 s"),
        (one("{users: 5}"), "--arrivals poisson", "no schedule"),
        (two(""), "-n 5", "2 concurrent loads"),
        (two(", after: [a]"), "-d 1", "after another"),
    ] {
        run_plan(&server, &plan, flags).assert_refused(&[cause]);
    }
    assert_eq!(server.finish().request_count(), 0);
}
