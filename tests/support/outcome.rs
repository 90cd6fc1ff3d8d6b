//! The output of a finished process, and the invariants of every result.

use std::ops::Deref;
use std::time::Duration;

use plimsoll_model::result::{Distribution, ErrorKind, Finding, FindingId, Measurement, Requests, RunResult};
use serde_json::Value;

/// A finished process. A failing test prints it.
pub struct Exit {
    pub command: String,
    /// `None` when a signal killed it.
    pub code: Option<i32>,
    pub elapsed: Duration,
    pub stdout: String,
    pub stderr: String,
}

impl Exit {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).expect("standard output holds JSON and nothing else")
    }

    /// Reads standard output as the result of a run, and checks that it is consistent.
    #[track_caller]
    pub fn result(self) -> Ran {
        let result: RunResult = serde_json::from_value(self.json()).expect("the JSON is the result of a run");
        check_sums(&result.measurement);
        Ran { result, exit: self }
    }

    /// Asserts that the input was refused, in a message that holds each of `words` in any case.
    #[track_caller]
    pub fn assert_refused(&self, words: &[&str]) {
        assert_eq!(self.code, Some(2));
        assert_eq!(self.stdout, "");
        for word in words {
            assert!(self.stderr.to_lowercase().contains(&word.to_lowercase()), "the message lacks {word:?}");
        }
    }
}

impl Drop for Exit {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            return;
        }
        let stdout = match serde_json::from_str(&self.stdout) {
            Ok(Value::Object(mut result)) => {
                result.remove("histograms");
                Value::Object(result).to_string()
            }
            _ => self.stdout.clone(),
        };
        let Self { command, code, elapsed, stderr, .. } = self;
        eprintln!("$ {command}\nexit {code:?} after {elapsed:.2?}\nstdout: {stdout}\nstderr: {stderr}");
    }
}

/// A run with its result. It reads as the result's [`Measurement`].
pub struct Ran {
    pub result: RunResult,
    pub exit: Exit,
}

impl Ran {
    /// Asserts exactly `count` requests, all successes, and exit 0.
    #[track_caller]
    pub fn assert_all_ok(&self, count: u64) {
        assert_eq!((self.requests.sent, self.requests.ok), (count, count), "(sent, ok)");
        assert_eq!(self.exit.code, Some(0));
    }

    /// Asserts that there were requests, that each failed in this way, and exit 1. Returns the example given.
    #[track_caller]
    pub fn assert_all_failed(&self, kind: ErrorKind) -> &str {
        assert_eq!(self.errors.keys().collect::<Vec<_>>(), [&kind]);
        assert_eq!(self.requests.ok, 0);
        assert_eq!(self.exit.code, Some(1));
        &self.error_examples[&kind]
    }

    pub fn finding(&self, id: FindingId) -> Option<&Finding> {
        self.result.verdict.findings.iter().find(|finding| finding.id == id)
    }
}

impl Deref for Ran {
    type Target = Measurement;

    fn deref(&self) -> &Measurement {
        &self.result.measurement
    }
}

fn check_sums(run: &Measurement) {
    let adds_up = |requests: &Requests| requests.sent == requests.ok + requests.failed + requests.unfinished;
    assert!(adds_up(&run.requests), "sent = ok + failed + unfinished");
    assert!(run.warmup.iter().all(|warmup| adds_up(&warmup.requests)), "the warm-up adds up");

    let Requests { sent, ok, failed, .. } = run.requests;
    assert_eq!(run.errors.values().sum::<u64>(), failed, "the errors add up to the failures");
    assert!(run.errors.keys().eq(run.error_examples.keys()), "each kind of error has an example");

    let workers =
        run.fleet.workers.iter().fold([0; 3], |sum, w| [sum[0] + w.sent, sum[1] + w.ok, sum[2] + w.failed]);
    assert!(run.fleet.workers.is_empty() || workers == [sent, ok, failed], "the workers add up to the whole");

    let timeouts = run.errors_of(ErrorKind::Timeout);
    assert_eq!(run.latency_ms.count, ok + timeouts, "the latency is of successes and timeouts");
    assert_eq!(run.service_ms.count, ok + timeouts, "so is the service time");
    assert_eq!(run.failure_ms.count, failed - timeouts, "other failures are timed separately");
    [&run.latency_ms, &run.service_ms, &run.failure_ms].into_iter().for_each(check_order);

    let series = run.series.iter().fold((0, 0, 0), |sum, s| (sum.0 + s.sent, sum.1 + s.ok, sum.2 + s.failed));
    assert_eq!((series.0, series.2), (sent, failed), "the series adds up to (sent, failed)");
    let begun_earlier = run.warmup.as_ref().map_or(0, |warmup| warmup.requests.ok);
    assert!((ok..=ok + begun_earlier).contains(&series.1), "and to the successes that came in its time");
    let by_rate = run.requests.ok_per_second.unwrap_or(0.0) * run.seconds;
    assert_eq!(series.1, by_rate.round() as u64, "which are those of the rate");
}

fn check_order(times: &Distribution) {
    let values = [times.min, times.p50, times.p75, times.p90, times.p95, times.p99, times.p99_9, times.max];
    assert!(values.iter().all(|value| value.is_some() == (times.count > 0)), "null means no sample");
    assert!(values.is_sorted(), "the percentiles are in order: {values:?}");
}
