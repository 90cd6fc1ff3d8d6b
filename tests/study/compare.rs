//! Comparisons of URLs and of saved results.

use plimsoll_model::result::{CompareResult, DifferenceId, Measured, Outcome};

use crate::support::{Folder, Response, Server, assert_within, ms};
use crate::{plimsoll, pool, study};

#[test]
fn variants_take_turns_and_the_difference_is_explained() {
    let server = Server::http(|request| match request.target.as_str() {
        "/a" => Response::ok().after(ms(20)),
        _ => Response::ok().after(ms(100)).body(vec![b'x'; 5_000]).header("connection", "close"),
    });
    let (a, b) = (server.url_of("/a"), server.url_of("/b"));
    let flags = "-c 4 -d 0.6 --warmup 0 --cooldown 0 --repeats 4 --require not-slower";
    let (result, exit): (CompareResult, _) = study(&format!("compare {a} {b} {flags}"));
    let comparison = &result.comparisons[0];
    assert_eq!((&comparison.baseline, &comparison.variant, exit.code), (&a, &b, Some(1)));
    assert_eq!([comparison.throughput.outcome, comparison.latency["p50"].outcome], [Outcome::Slower; 2]);
    assert_within(comparison.throughput.ratio, 0.12..0.4);
    let differences: Vec<_> = comparison.differences.iter().map(|difference| difference.id).collect();
    assert!(
        differences.starts_with(&[DifferenceId::Connections, DifferenceId::ResponseSize]),
        "{differences:?}"
    );

    let mut turns: Vec<_> = server.finish().requests.into_iter().map(|request| request.target).collect();
    turns.dedup();
    assert_eq!(turns.concat(), "/a/b/a/b/a/b", "ab ba ba ab, with neighbours run together");
}

#[test]
fn by_default_each_is_measured_at_its_own_capacity() {
    let (small, large) = (pool(4, ms(20)), pool(8, ms(20)));
    let flags = "--repeats 1 --cooldown 0 --warmup 0 --trial 0.5s";
    let (result, _exit): (CompareResult, _) =
        study(&format!("compare {} {} {flags}", small.url(), large.url()));
    assert_eq!(result.variants[1].measured, Measured::Capacity);
    assert_within(result.variants[0].per_second, 100.0..=204.0);
    assert_within(result.variants[1].per_second, 204.0..=408.0);
}

#[test]
fn saved_results_make_a_gate_and_different_loads_a_warning() {
    let (folder, server) = (Folder::new(), Server::http(|_| Response::ok().after(ms(30))));
    let [few, many] = ["1", "8"].map(|users| {
        let path = folder.path(&format!("{users}.json"));
        assert_eq!(
            plimsoll(&folder, &format!("{} -c {users} -d 0.5 --json {path}", server.url())).exit().code,
            Some(0)
        );
        path
    });
    let (result, exit): (CompareResult, _) = study(&format!("compare {many} {few} --require rate>-5%"));
    assert_eq!((result.comparisons[0].throughput.outcome, exit.code), (Outcome::Slower, Some(1)));
    assert!(exit.stderr.contains("1 connection versus 8"));

    let (result, exit): (CompareResult, _) = study(&format!("compare {many} {many} --require rate>-5%"));
    assert_eq!((result.warnings.len(), exit.code), (0, Some(0)));
}

#[test]
fn at_a_fixed_rate_a_variant_that_keeps_up_can_still_be_slower() {
    let server =
        Server::http(|request| Response::ok().after(ms(if request.target == "/a" { 10 } else { 150 })));
    let (a, b) = (server.url_of("/a"), server.url_of("/b"));
    let flags = "-r 50 -d 0.6 --warmup 0 --cooldown 0 --repeats 4 --require not-slower";
    let (result, exit): (CompareResult, _) = study(&format!("compare {a} {b} {flags}"));
    assert!(result.requirements[0].judgement.observed.starts_with("slower, p50 latency"));
    assert_eq!(exit.code, Some(1));
}
