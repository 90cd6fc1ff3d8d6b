//! The curve, overload and recovery.

use std::sync::Mutex;
use std::time::Instant;

use plimsoll_model::result::{Level, SweepResult, Trust};

use crate::support::{Response, Server, assert_within, ms};
use crate::{pool_with_patience, study};

#[test]
fn it_finds_the_knee_and_where_failures_begin() {
    // Four are served and up to twelve wait.
    let server = pool_with_patience(4, ms(50), ms(160));
    let (result, exit): (SweepResult, _) =
        study(&format!("sweep {} -c 1,4,12,48 --trial 1s --repeats 2", server.url()));
    assert_eq!((result.sweep.knee_connections, result.sweep.failures_begin_connections), (Some(4), Some(48)));
    assert_within(result.sweep.peak_per_second, 55.0..=81.0);
    assert_eq!((result.trials.len(), exit.code), (8, Some(0)));
}

/// It fails every request for `down_ms` after its tenth connection.
fn frail(down_ms: u64) -> Server {
    let fell = Mutex::new(None);
    Server::http(move |request| {
        let mut fell = fell.lock().unwrap();
        *fell = fell.or((request.connection >= 10).then(Instant::now));
        let down = fell.is_some_and(|fell: Instant| fell.elapsed() < ms(down_ms));
        Response::status(if down { 500 } else { 200 }).after(ms(50))
    })
}

#[test]
fn it_times_a_recovery_or_says_that_there_was_none() {
    let overload = |down_ms, patience| {
        let (server, flags) = (frail(down_ms), "-c 2,4 --trial 1s --repeats 1 --overload 1s");
        let (result, exit): (SweepResult, _) =
            study(&format!("sweep {} {flags} --recovery-timeout {patience}", server.url()));
        (result.sweep.overload.unwrap(), exit)
    };
    let (slow, _exit) = overload(3_500, "20s");
    assert_eq!((slow.load, slow.recovered), (Level::Connections(16), Some(true)));
    assert_within(slow.recovery_seconds, 2.0..12.0);

    let (never, exit) = overload(600_000, "4s");
    assert_eq!((never.recovered, never.recovery_seconds), (Some(false), None));
    assert!(exit.stderr.contains("never recovered"));
}

#[test]
fn an_invalid_curve_exits_1() {
    let server = Server::http(|request| Response::status(if request.number % 20 == 0 { 200 } else { 500 }));
    let (result, exit): (SweepResult, _) =
        study(&format!("sweep {} -c 1,2 -n 100 --repeats 1", server.url()));
    assert_eq!((result.verdict.trust, exit.code), (Trust::Invalid, Some(1)), "{}", exit.stderr);
}
