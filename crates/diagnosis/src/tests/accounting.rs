//! Where the requests are.

use plimsoll_model::result::{Accounting, Listener, PlaceKind, Sessions, ThreadState};

use super::example::{Example, gauge, step};

fn accounting(change: impl FnOnce(&mut Example)) -> Accounting {
    let accounting = Example::with(change).verdict().accounting.unwrap();
    let placed: f64 = accounting.nodes.iter().map(|node| node.requests()).sum();
    assert!((placed + accounting.unaccounted - accounting.in_flight).abs() < 0.05, "{accounting:?}");
    accounting
}

fn requests(accounting: &Accounting) -> Vec<(&str, f64)> {
    accounting
        .nodes
        .iter()
        .map(|node| (node.name.as_str(), (node.requests() * 10.0).round() / 10.0))
        .collect()
}

#[test]
fn what_entered_a_tier_and_is_in_none_of_its_calls_is_inside_it() {
    let seen = accounting(|run| {
        run.holds("nginx", 0.0, 9.0);
        run.has_backend("nginx", "app", 30.0, 9.0);
        run.has_backend("app", "postgres", 20.0, 2.0);
        run.calls("app", "10.0.0.7:443", 20.0, 3.0);
    });
    assert_eq!(requests(&seen), [("nginx", 0.0), ("app", 4.0), ("postgres", 2.0), ("10.0.0.7:443", 3.0)]);
    assert_eq!((seen.unaccounted.round(), seen.ms(2.0), seen.limit()), (1.0, Some(2.0), None));
    assert!(!seen.nodes[3].is_watched);
}

#[test]
fn calls_in_parallel_and_in_a_circle_count_each_request_once() {
    let seen = accounting(|run| {
        run.is_served_by("app");
        run.has_backend("app", "prices", 40.0, 10.0);
        run.has_backend("app", "stock", 40.0, 10.0);
        run.calls("stock", "app", 5.0, 1.0);
    });
    assert_eq!(requests(&seen), [("app", 0.0), ("prices", 5.0), ("stock", 5.0)]);
}

#[test]
fn a_stores_own_state_stands_in_for_a_unix_socket() {
    let over_unix = |run: &mut Example, store| {
        run.is_served_by("app");
        run.has_backend("app", store, 20.0, 20.0).awaiting = None;
        run.tier(store).inbound.as_mut().unwrap().in_progress = None;
        run.tier(store).listeners.push(Listener { address: "unix:/s".to_owned(), ..Default::default() });
    };
    let postgres = accounting(|run| {
        over_unix(run, "postgres");
        run.tier("postgres").sessions = Some(Sessions { active: 3.0, idle: 17.0, ..Sessions::default() });
    });
    assert_eq!(requests(&postgres), [("app", 7.0), ("postgres", 3.0)]);
    let mariadb = accounting(|run| {
        over_unix(run, "mariadbd");
        run.has_threads(
            "mariadbd",
            "mariadbd",
            &[(ThreadState::Socket, 16.0), (ThreadState::ParkedWithTimeout, 9.0)],
        );
    });
    assert_eq!(requests(&mariadb), [("app", 6.0), ("mariadbd", 4.0)]);
}

#[test]
fn nothing_is_drawn_of_a_server_whose_connections_were_not_counted() {
    assert_eq!(Example::with(|run| run.listener().queue = gauge(3.0)).verdict().accounting, None);
}

fn with_a_full_pool(run: &mut Example) {
    run.is_served_by("app");
    run.has_backend("app", "postgres", 3.0, 3.0);
}

#[test]
fn the_limit_is_marked_and_the_next_is_predicted_only_from_a_busy_resource() {
    let with_cpu = |used| {
        accounting(|run| {
            run.server_uses(used);
            with_a_full_pool(run);
            run.server().cpu.system_seconds = Some(used);
            run.generator.busiest_thread_cpu = Some(0.01);
        })
    };
    let seen = with_cpu(0.45);
    let (node, place) = seen.limit().unwrap();
    assert_eq!((node.name.as_str(), place.kind), ("app", PlaceKind::ConnectionPool));
    let next = seen.next_limit.unwrap();
    assert_eq!((next.subject.as_str(), next.per_second), ("app", 2_286.0));
    assert_eq!(with_cpu(0.05).next_limit, None);
}

#[test]
fn the_step_that_waits_is_the_one_that_takes_the_pool() {
    let limiting = |light: f64| {
        let steps = accounting(|run| {
            with_a_full_pool(run);
            run.steps = vec![step(&[(1, 1.0), (4_999, light)]), step(&[(1, 1.0), (4_999, 20.0 - light)])];
            run.steps[1].name = "checkout".to_owned();
        });
        steps.limiting_step.map(|step| step.name)
    };
    assert_eq!([1.2, 10.0].map(limiting), [Some("checkout".to_owned()), None]);
}
