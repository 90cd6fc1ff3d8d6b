use plimsoll_model::result::Trust;
use unicode_width::UnicodeWidthStr as _;

use super::PlaceKind::{ConnectionPool, Cpu, Lock, Queue, Sleep, Unknown};
use super::*;
use crate::document::{Document, Section};
use crate::render::{self, tree};

fn watched(name: &str, places: &[(PlaceKind, f64)]) -> result::Node {
    let places = places.iter().map(|&(kind, requests)| Place { kind, requests, is_limit: false }).collect();
    result::Node { name: name.to_owned(), is_watched: true, replica_group: None, cores: Some(0.22), places }
}

fn limiting(mut node: result::Node) -> result::Node {
    node.places[0].is_limit = true;
    node
}

fn call(from: usize, to: usize, requests: f64, connections: f64) -> Call {
    Call { from, to, requests, connections, ..Call::default() }
}

/// At 400 req/s, so each request in flight is 2.5 ms.
fn stack(nodes: Vec<result::Node>, calls: Vec<Call>, unaccounted: f64) -> Accounting {
    let in_flight = nodes.iter().map(result::Node::requests).sum::<f64>() + unaccounted;
    Accounting { in_flight, per_second: Some(400.0), nodes, calls, unaccounted, ..Accounting::default() }
}

fn one_tier() -> Accounting {
    stack(vec![limiting(watched("node", &[(Queue, 15.0), (Cpu, 1.0)]))], Vec::new(), 0.1)
}

fn full_pool() -> Accounting {
    let nodes = vec![
        watched("nginx", &[(Cpu, 0.1)]),
        limiting(watched("java", &[(ConnectionPool, 18.0), (Cpu, 1.4), (Lock, 0.1)])),
        result::Node { is_watched: false, ..watched("10.0.0.7:6379", &[(Unknown, 0.2)]) },
        watched("postgres", &[(Cpu, 2.9)]),
    ];
    let calls = vec![
        Call { new_connections_per_request: Some(1.0), ..call(0, 1, 22.6, 22.6) },
        call(1, 2, 0.2, 8.0),
        Call { round_trips_per_request: Some(81.0), ..call(1, 3, 2.9, 3.0) },
    ];
    stack(nodes, calls, 1.3)
}

/// A proxy, replicas with these numbers of requests, and a database that they all call.
fn replicas(requests: &[f64]) -> Accounting {
    let mut nodes = vec![watched("haproxy", &[]), watched("postgres", &[(Cpu, 0.3 * requests.len() as f64)])];
    let mut calls = Vec::new();
    for (index, requests) in requests.iter().enumerate() {
        let name = if index == 0 { "node".to_owned() } else { format!("node #{}", index + 1) };
        calls.extend([call(0, nodes.len(), requests + 0.3, 40.0), call(nodes.len(), 1, 0.3, 10.0)]);
        nodes.push(result::Node { replica_group: Some(2), ..watched(&name, &[(Queue, *requests)]) });
    }
    stack(nodes, calls, 0.0)
}

/// 30 tiers, of which each calls `fan_out` others. The last is the limit.
fn thirty(fan_out: usize) -> Accounting {
    let mut nodes = Vec::from_iter((0..29).map(|index| watched(&format!("service-{index}"), &[(Cpu, 0.5)])));
    nodes.push(limiting(watched("mariadb", &[(Lock, 20.0), (Sleep, 3.0)])));
    stack(nodes, (1..30).map(|to| call((to - 1) / fan_out, to, 1.0, 1.0)).collect(), 0.0)
}

fn odd_names() -> Accounting {
    let mut accounting = full_pool();
    let names =
        ["\x1b[2J</svg>```\n", &"漢字".repeat(40), "", "postgres on ssh://deploy@db-1.eu-west.example.com"];
    accounting.nodes.iter_mut().zip(names).for_each(|(node, name)| node.name = name.to_owned());
    accounting
}

fn shapes() -> Vec<Accounting> {
    let counts_only = Accounting { per_second: None, ..full_pool() };
    let (even, uneven) = (replicas(&[4.0, 4.2, 3.9]), replicas(&[1.0, 15.6, 0.9]));
    vec![one_tier(), full_pool(), counts_only, even, uneven, odd_names(), thirty(1), thirty(3), thirty(30)]
}

fn text(accounting: &Accounting, width: usize, max_tiers: usize) -> String {
    let lines = tree::lines(&diagram(accounting).unwrap(), width, max_tiers);
    lines.iter().map(|line| tree::plain(line) + "\n").collect()
}

fn document(accounting: Accounting) -> Document {
    let verdict = Verdict { accounting: Some(accounting), ..Verdict::default() };
    Document { overview: Section::new("", [block(&verdict, None)]), ..Document::default() }
}

#[test]
fn one_tier_takes_one_line_in_a_terminal() {
    assert_eq!(
        render::text::body(&document(one_tier())).rsplit("\n\n").next().unwrap().trim(),
        "In flight    16 requests: node has 15 in its queue (37.5 ms, the limit) and 1 on the CPU (2.5 ms)"
    );
}

#[test]
fn the_tree_has_the_places_and_calls_that_say_something() {
    let expected = "\
Latency by tier            Time  Share            Requests
load generator            60 ms  total             24 in flight
└─ nginx                 250 µs              <1%  0.1 on the CPU
   ↓  56.5 ms in calls, 1 new connection/req
   └─ java              48.8 ms  ████████▏   81%   18 awaiting a connection
      │                                               ▲ limit
      │                                           1.4 on the CPU
      ↓  7.25 ms in calls, 2.9 of 3 connections in use, 81 round trips/req
      ├─ postgres       7.25 ms  █▎          12%  2.9 on the CPU
      └─ 10.0.0.7:6379   500 µs  ▏           <1%  0.2 inside, not watched
unaccounted             3.25 ms  ▌            5%  1.3 in transit or not seen
";
    assert_eq!(text(&full_pool(), tree::WIDTH, 10), expected);
}

#[test]
fn without_a_rate_there_are_counts_and_no_times() {
    let text = text(&Accounting { per_second: None, ..full_pool() }, tree::WIDTH, 10);
    assert!(text.contains("18 awaiting a connection") && text.contains("23 requests in calls"), "{text}");
    assert!(!text.contains("Time") && !text.contains(" ms") && !text.contains("req/s"), "{text}");
}

#[test]
fn replicas_are_one_node_unless_one_stands_out() {
    let names = |requests: &[f64]| {
        let nodes = diagram(&replicas(requests)).unwrap().nodes;
        Vec::from_iter(nodes.into_iter().skip(2).map(|node| node.name))
    };
    assert_eq!(names(&[4.0, 4.2, 3.9]), ["node × 3", "postgres"]);
    assert_eq!(names(&[1.0, 15.6, 0.9]), ["node #2", "postgres", "2 other replicas", "postgres"]);
    assert_eq!(names(&[1.0, 15.6]), ["node #2", "postgres", "node", "postgres"]);
}

#[test]
fn an_idle_tier_is_left_out_unless_it_leads_to_a_busy_one_or_is_its_replica() {
    let names = |accounting: &Accounting| {
        Vec::from_iter(diagram(accounting).unwrap().nodes.into_iter().map(|node| node.name))
    };
    let nodes = vec![
        watched("nginx", &[]),
        watched("blog", &[]),
        watched("varnish", &[]),
        watched("shop", &[(Cpu, 4.0)]),
    ];
    let calls = vec![call(0, 1, 0.0, 8.0), call(0, 2, 0.0, 8.0), call(2, 3, 4.0, 8.0)];
    assert_eq!(names(&stack(nodes, calls, 0.0)), ["load generator", "nginx", "varnish", "shop"]);

    let mut lopsided = replicas(&[8.0, 0.0, 0.0]);
    lopsided.calls.truncate(2);
    assert!(names(&lopsided).contains(&"2 other replicas".to_owned()));
}

#[test]
fn a_tier_with_two_callers_is_counted_once() {
    let accounting = replicas(&[1.0, 15.6, 0.9]);
    let nodes = diagram(&accounting).unwrap().nodes;
    assert!((nodes.iter().skip(1).map(|node| node.share).sum::<f64>() - 1.0).abs() < 1e-9);
    let text = text(&accounting, tree::WIDTH, 10);
    assert!(
        text.contains("1.5 ms in calls, 0.6 of 20 connections in use\n      └─ postgres (see above)"),
        "{text}"
    );
}

#[test]
fn a_large_stack_keeps_the_limit_and_says_what_it_leaves_out() {
    let text = text(&thirty(3), tree::WIDTH, 6);
    assert!(text.contains("mariadb") && text.ends_with("and 24 more tiers, with 32%\n"), "{text}");
}

#[test]
fn every_shape_fits_every_width_and_marks_its_limit_once() {
    for accounting in shapes() {
        for width in [36, 40, 48, 56, 60, 72, tree::WIDTH, 120] {
            let text = text(&accounting, width, usize::MAX);
            assert!(text.lines().all(|line| line.width() <= width), "at {width}:\n{text}");
            assert!(
                text.lines().all(|line| !line.contains(char::is_control) && !line.ends_with(' ')),
                "{text}"
            );
            assert_eq!(text.matches(" limit").count(), accounting.limit().iter().count(), "{text}");
        }
        let has_limit = accounting.limit().is_some();
        let page = render::html::page(&document(accounting));
        assert_eq!(page.contains(">LIMIT<"), has_limit);
        assert_eq!(page.matches("<svg class").count() + 1, page.matches("</svg>").count());
    }
}

#[test]
fn an_invalid_or_empty_result_has_no_diagram() {
    let verdict = |trust, accounting| Verdict { trust, accounting: Some(accounting), ..Verdict::default() };
    assert!(block(&verdict(Trust::Doubtful, full_pool()), None).is_some());
    assert!(block(&verdict(Trust::Invalid, full_pool()), None).is_none());
    assert!(block(&verdict(Trust::Good, Accounting { in_flight: 0.0, ..full_pool() }), None).is_none());
}

#[test]
fn a_damaged_accounting_is_still_drawn() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..200 {
        let mut accounting = full_pool();
        accounting.calls.extend((0..4).map(|_| call(random.usize(..6), random.usize(..6), 1e300, -1.0)));
        for node in &mut accounting.nodes {
            node.replica_group = random.bool().then(|| random.usize(..6));
            node.places[0].requests = [0.0, -1.0, 1e-300, 1e300, 2.0][random.usize(..5)];
        }
        assert!(text(&accounting, random.usize(..90), random.usize(..5)).contains("by tier"));
        let page = render::html::page(&document(accounting));
        assert!(page.contains("load generator") && !page.contains("NaN") && !page.contains("=\"inf"));
    }
}
