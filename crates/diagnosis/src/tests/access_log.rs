use plimsoll_model::result::FindingId::LogMismatch;
use plimsoll_model::result::{AccessLog, Rotation, Status, Warmup};

use super::assert_threshold;
use super::example::Example;

/// Adds a log with so many lines in each second.
fn log(run: &mut Example, per_second: [u64; 10]) -> &mut AccessLog {
    let requests = per_second.iter().sum();
    run.logs.access.push(AccessLog {
        requests,
        statuses: [(Status(200), requests)].into(),
        bytes: Some(requests * 100),
        line_bytes: Some(90.0),
        first_second: Some(0.0),
        per_second: per_second.to_vec(),
        ..AccessLog::default()
    });
    run.logs.access.last_mut().unwrap()
}

#[test]
fn counts_must_agree() {
    assert_threshold(LogMismatch, 1_000, 900, |run, each| _ = log(run, [each; 10]));
    assert_threshold(LogMismatch, 1_005, 1_020, |run, each| _ = log(run, [each; 10]));
}

#[test]
fn the_warm_up_and_aborted_requests_are_in_the_log_too() {
    assert_threshold(LogMismatch, 1_000, 0, |run, responses| {
        let mut warmup = Warmup { statuses: [(Status(200), responses)].into(), ..Warmup::default() };
        warmup.requests.sent = responses;
        run.warmup = Some(warmup);
        log(run, [1_100; 10]);
    });
    assert_threshold(LogMismatch, 400, 0, |run, unfinished| {
        run.requests.sent += unfinished;
        let log = log(run, [1_000; 10]);
        log.requests += 400;
        log.statuses.insert(Status(499), 400);
    });
}

#[test]
fn lines_missing_only_at_the_end_are_in_a_buffer() {
    let mut buffered = [1_000; 10];
    buffered[8..].fill(0);
    assert_threshold(LogMismatch, buffered, [800; 10], |run, seconds| _ = log(run, seconds));
    assert_threshold(LogMismatch, 90.0, 9_000.0, |run, bytes| log(run, buffered).line_bytes = Some(bytes));
}

#[test]
fn a_log_that_is_whole_buffers_long_may_lack_lines_from_the_start() {
    // 8,000 lines of 65.5 bytes are two buffers of 256 KiB.
    assert_threshold(LogMismatch, 65.52, 70.0, |run, bytes| log(run, [800; 10]).line_bytes = Some(bytes));
}

#[test]
fn copy_truncate_may_lose_a_few_lines() {
    assert_threshold(LogMismatch, Rotation::CopyTruncate, Rotation::Rename, |run, how| {
        log(run, [950; 10]).rotation = Some(how)
    });
}

#[test]
fn statuses_and_sizes_must_agree() {
    assert_threshold(LogMismatch, 40, 60, |run, errors| {
        log(run, [1_000; 10]).statuses = [(Status(200), 10_000 - errors), (Status(500), errors)].into();
    });
    assert_threshold(LogMismatch, 300, 400, |run, size| log(run, [1_000; 10]).bytes = Some(size * 10_000));
    assert_threshold(LogMismatch, 100, 80, |run, size| log(run, [1_000; 10]).bytes = Some(size * 10_000));
}

#[test]
fn a_health_check_is_not_another_load() {
    assert_threshold(LogMismatch, 100, 600, |run, others| log(run, [1_000; 10]).other_clients = others);
}

#[test]
fn several_logs_agree_in_sum_or_one_of_them_does() {
    for first in [600, 1_000] {
        assert_threshold(LogMismatch, first, 100, |run, first| {
            log(run, [first; 10]);
            log(run, [400; 10]);
        });
    }
}
