//! What the timing of the responses shows of a queue.

use super::example::{Example, step, times};
use crate::signals::queue::Queueing;

#[track_caller]
fn assert_queue<T: Copy>(outside: T, inside: T, change: impl Fn(&mut Example, T)) {
    let is_seen = |value| Queueing::of(&Example::with(|run| change(run, value))).is_seen();
    assert_eq!([outside, inside].map(is_seen), [false, true]);
}

#[test]
fn responses_far_slower_than_the_first_have_queued() {
    assert_queue(7.0, 6.0, |run, unloaded| run.responses_take(unloaded, 10.0));
}

#[test]
fn responses_that_never_come_close_together_have_taken_turns() {
    let gaps = |run: &mut Example, close| {
        run.histograms.response_gap = times(&[(close, 0.2), (10_000 - close, 1.1)])
    };
    assert_queue(2_000, 1_000, gaps);
    assert_queue(true, false, |run, is_paced| {
        gaps(run, 0);
        if is_paced {
            run.open();
        }
    });
    // With four threads, each sees so few responses that fewer are close by chance.
    assert_queue(4, 1, |run, threads| {
        gaps(run, 1_000);
        run.generator.threads = threads;
    });
}

#[test]
fn a_mix_of_fast_and_slow_responses_is_a_queue_only_if_the_waits_grow() {
    let responses = |run: &mut Example, samples: &[(u64, f64)]| {
        run.histograms.first_byte = times(samples);
        run.phases_ms.first_byte = run.histograms.first_byte.distribution();
        run.series.iter_mut().for_each(|second| second.min_ms = Some(samples[0].1));
    };
    let hits_and_misses = Example::with(|run| responses(run, &[(2_000, 2.0), (8_000, 10.0)]));
    assert!(!Queueing::of(&hits_and_misses).is_seen());
    assert_queue(0, 30, |run, growth| {
        run.open();
        responses(run, &[(1_000, 2.0), (9_000, 200.0)]);
        for second in &mut run.series {
            second.in_flight += growth * second.at as u64;
            second.p50_ms = Some(20.0 + 40.0 * second.at);
        }
    });
}

#[test]
fn work_that_varies_or_grows_is_no_queue() {
    assert_queue(2.0, 8.0, |run, floor| {
        run.responses_take(1.0, 10.0);
        run.histograms.first_byte = times(&[(1, 1.0), (1_000, floor), (9_000, 10.0)]);
        run.series.iter_mut().for_each(|second| second.min_ms = Some(floor));
    });
    assert_queue(3_000, 1_100, |run, at_first| {
        run.responses_take(3.0, 10.0);
        run.series[0].ok = at_first;
    });
}

#[test]
fn a_short_run_shows_a_queue_when_only_the_first_responses_were_fast() {
    assert_queue(50, 5, |run, fast| {
        run.series.truncate(1);
        run.responses_take(1.0, 10.0);
        run.histograms.first_byte = times(&[(fast, 1.0), (1_000, 10.0)]);
    });
}

#[test]
fn an_open_model_queues_only_if_requests_accumulate() {
    assert_queue(0, 30, |run, growth| {
        run.open();
        run.responses_take(1.0, 10.0);
        run.series.iter_mut().for_each(|second| second.in_flight += growth * second.at as u64);
    });
}

#[test]
fn a_slow_step_is_a_queue_only_if_it_was_once_fast() {
    assert_queue(9.0, 2.0, |run, first_ms| {
        run.responses_take(1.0, 10.0);
        run.steps = vec![step(&[(100, 1.0)]), step(&[(2, first_ms), (9_898, 10.0)])];
    });
}

#[test]
fn a_wait_that_every_step_has_is_a_queue() {
    assert_queue(2.0, 30.0, |run, other_ms| {
        run.responses_take(1.0, 35.0);
        run.steps = vec![step(&[(400, 1.0), (600, other_ms)]), step(&[(400, 10.0), (600, 40.0)])];
    });
}

#[test]
fn streams_count_as_users() {
    assert_queue(None, Some(10), |run, streams| {
        (run.setup.load.connections, run.setup.streams) = (1, streams);
        run.responses_take(1.0, 10.0);
    });
}
