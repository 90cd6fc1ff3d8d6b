use plimsoll_model::result::PlaceKind::{ConnectionPool, Cpu, Lock, Queue, Unknown};
use plimsoll_model::result::{
    Accounting, Call, Finding, FindingId, Host, Level, Link, Measurement, Node, Place, PlaceKind, RunResult,
    Second, Stack, Status, Verdict,
};

use super::Plateau;

/// nginx calls two replicas of an application, and each of those calls postgres and redis.
const NODES: [&str; 5] = ["nginx", "app", "app #2", "postgres", "redis"];
const CALLS: [(usize, usize); 6] = [(0, 1), (0, 2), (1, 3), (1, 4), (2, 3), (2, 4)];

type Requests<'a> = &'a [(&'a str, PlaceKind, f64)];

/// The requests under the lighter load.
const LIGHT: Requests =
    &[("app", Cpu, 2.0), ("app #2", Cpu, 2.0), ("postgres", Cpu, 3.0), ("redis", Cpu, 1.0)];

fn run(added: Requests, limit: Option<(&str, PlaceKind)>) -> RunResult {
    let node = |name: &str| {
        let place = |kind| {
            let own = LIGHT.iter().chain(added).filter(|(node, place, _)| (*node, *place) == (name, kind));
            Place {
                kind,
                requests: own.map(|(.., count)| count).sum(),
                is_limit: limit == Some((name, kind)),
            }
        };
        let places = [Queue, Cpu, ConnectionPool, Lock, Unknown].map(place).into();
        let replica_group = name.starts_with("app").then_some(1);
        Node { name: name.to_owned(), is_watched: true, replica_group, places, ..Node::default() }
    };
    let (nodes, calls) = (NODES.map(node), CALLS.map(|(from, to)| Call { from, to, ..Call::default() }));
    let in_flight = nodes.iter().map(Node::requests).sum();
    let accounting =
        Accounting { in_flight, nodes: nodes.into(), calls: calls.into(), ..Accounting::default() };
    RunResult::new(
        Measurement::default(),
        Vec::new(),
        Verdict { accounting: Some(accounting), ..Verdict::default() },
    )
}

fn examine(id: FindingId, subject: &str, heavier: &RunResult) -> Finding {
    let (evidence, advice) = Default::default();
    let mut finding = Finding { id, subject: Some(subject.to_owned()), confirmed: false, evidence, advice };
    let plateau = Plateau {
        description: "the throughput was the same".to_owned(),
        lighter: (Level::Connections(8), &run(&[], None)),
        heavier: (Level::Connections(32), heavier),
        lightest_ms: None,
    };
    plateau.examine(&mut finding);
    finding
}

fn confirms(limit: (&str, PlaceKind), heavier: impl FnOnce(&mut RunResult), added: Requests) -> bool {
    let mut run = run(added, Some(limit));
    heavier(&mut run);
    examine(FindingId::TargetCpu, limit.0, &run).confirmed
}

#[test]
fn a_cause_is_confirmed_by_waits_in_its_place_or_in_front_of_it() {
    for (node, place) in
        [("postgres", Cpu), ("postgres", Queue), ("app", ConnectionPool), ("app", Queue), ("nginx", Queue)]
    {
        assert!(
            confirms(("postgres", Cpu), |_| {}, &[(node, place, 22.0), ("redis", Cpu, 2.0)]),
            "{node} {place:?}"
        );
    }
}

#[test]
fn waits_behind_it_or_beside_it_do_not_confirm_it() {
    let elsewhere = [
        (("app", Queue), ("postgres", Lock)),
        (("app", Queue), ("app", ConnectionPool)),
        (("app", Cpu), ("postgres", Queue)),
        (("postgres", Cpu), ("postgres", Lock)),
        (("postgres", Cpu), ("redis", Queue)),
        (("postgres", Cpu), ("app", Unknown)),
    ];
    for (limit, (node, place)) in elsewhere {
        assert!(
            !confirms(limit, |_| {}, &[(limit.0, limit.1, 10.0), (node, place, 14.0)]),
            "{limit:?} {node} {place:?}"
        );
    }
    assert!(!confirms(("app", Cpu), |run| run.verdict.accounting.as_mut().unwrap().unaccounted = 24.0, &[]));
}

#[test]
fn nothing_is_confirmed_by_a_place_that_is_unknown_by_noise_or_without_an_accounting() {
    assert!(!confirms(("app", Unknown), |_| {}, &[("app", Unknown, 24.0)]));
    assert!(!confirms(("app", Unknown), |_| {}, &[("nginx", Queue, 24.0)]));
    assert!(!confirms(("app", Cpu), |_| {}, &[("app", Cpu, 0.6)]));
    assert!(!confirms(("app", Cpu), |run| run.verdict.accounting = None, &[("app", Cpu, 24.0)]));
}

#[test]
fn requests_that_only_moved_within_a_node_were_not_added() {
    let moved = [("postgres", Cpu, -3.0), ("postgres", Lock, 3.0)];
    assert!(!confirms(("postgres", Lock), |_| {}, &moved));
    assert!(confirms(("app", Queue), |_| {}, &[moved[0], moved[1], ("app", Queue, 4.0)]));
}

#[test]
fn replicas_fill_up_together_unless_one_of_them_is_the_cause() {
    let heavier = run(&[("app", Cpu, 12.0), ("app #2", Cpu, 12.0)], Some(("app #2", Cpu)));
    assert!(examine(FindingId::TargetCpu, "app", &heavier).confirmed);
    assert!(!examine(FindingId::UnevenBackends, "app #2", &heavier).confirmed);
}

#[test]
fn the_backlog_confirms_a_cause_unless_the_server_shows_another() {
    let backlog = |run: &mut RunResult| {
        run.measurement.seconds = 2.0;
        run.measurement.series =
            [200, 400].map(|backlog| Second { seconds: 1.0, backlog, ..Second::default() }).into();
    };
    assert!(confirms(("app", Cpu), backlog, &[]));
    assert!(!confirms(("redis", Cpu), backlog, &[]));
    assert!(!confirms(("app", Cpu), backlog, &[("postgres", Lock, 20.0)]));
    let mut heavier = run(&[], Some(("app", Cpu)));
    backlog(&mut heavier);
    assert!(
        examine(FindingId::TargetCpu, "app", &heavier)
            .evidence
            .ends_with("200 in the load generator's backlog.")
    );
}

#[test]
fn the_evidence_says_what_grew() {
    let added = [("app", Unknown, 21.6), ("nginx", Queue, 2.24), ("redis", Cpu, 0.2)];
    let grew = "From 8 to 32 users, the number of waiting requests rose by 24: 22 inside app (on what was not seen), \
                2.2 in the queue of nginx.";
    let unknown = examine(FindingId::ServerSaturated, "app", &run(&added, None));
    assert_eq!((&*unknown.evidence, unknown.confirmed), (grew, false));
    let refuted = examine(FindingId::WorkerPool, "nginx", &run(&added, Some(("nginx", Queue))));
    assert_eq!(refuted.evidence, format!("{grew} That does not confirm this cause."));
}

#[test]
fn a_limit_with_no_place_needs_direct_evidence() {
    let mut heavier = run(&[], None);
    let confirmed = |heavier: &RunResult| {
        [
            (FindingId::GeneratorCpu, "plimsoll"),
            (FindingId::RateLimited, "nginx"),
            (FindingId::Bandwidth, "eth0"),
            (FindingId::Bandwidth, "network"),
            (FindingId::ServerConnectionLimit, "nginx"),
        ]
        .map(|(id, subject)| examine(id, subject, heavier).confirmed)
    };
    heavier.measurement.statuses.insert(Status(503), 100);
    assert_eq!(confirmed(&heavier), [true, false, false, false, false]);
    heavier.measurement.statuses.insert(Status(429), 100);
    let host = Host { links: vec![Link { name: "eth0".to_owned(), ..Link::default() }], ..Host::default() };
    heavier.measurement.stack = Some(Stack { hosts: vec![host], ..Stack::default() });
    assert_eq!(confirmed(&heavier), [true, true, true, false, false]);
}
