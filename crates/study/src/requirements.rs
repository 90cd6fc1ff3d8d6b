//! Whether a run met its requirements.

use plimsoll_model::requirement::{Condition, Metric, Relation, Requirement, Statistic};
use plimsoll_model::result::{Crash, Judgement, Measurement, Part, Requests, Trust, Verdict};
use plimsoll_model::show;

/// Judges each requirement. One whose figure was not measured fails.
pub fn judge(requirements: &[Requirement], run: &Measurement, verdict: &Verdict) -> Vec<Judgement> {
    let judge_one = |requirement: &Requirement| {
        let (passed, value, observed) = match requirement.condition {
            Condition::Trusted => (verdict.trust == Trust::Good, None, format!("trust is {}", verdict.trust)),
            Condition::Bound { metric, relation, limit } if requirement.needs_a_crash_test() => {
                let judged = run.crash.as_ref().and_then(|crash| of_crash(crash, metric, relation, limit));
                judged.unwrap_or((false, None, "not measured".to_owned()))
            }
            Condition::Bound { metric, relation, limit } => {
                let part = requirement.part.as_ref().map(|name| as_a_run(run.part(name).unwrap_or_default()));
                match figure(part.as_ref().unwrap_or(run), metric, relation, limit) {
                    Some((value, words)) => (relation.holds(value, limit), Some(value), words),
                    None => (false, None, "not measured".to_owned()),
                }
            }
        };
        Judgement { requirement: requirement.to_string(), passed, value, observed }
    };
    requirements.iter().map(judge_one).collect()
}

/// Whether a crash test's figure holds, the figure, and the same in words. It holds only if it would whatever the
/// truth is about unverified writes, and however long an outage went on after the load.
fn of_crash(
    crash: &Crash,
    metric: Metric,
    relation: Relation,
    limit: f64,
) -> Option<(bool, Option<f64>, String)> {
    if crash.command_failure.is_some() || crash.acknowledged_before == 0 {
        return None;
    }
    let (least, most, words) = if metric == Metric::Lost {
        let unverified =
            (crash.unverified > 0).then(|| format!(", and {} unverified", show::count(crash.unverified)));
        let words = show::count(crash.lost) + &unverified.unwrap_or_default();
        (crash.lost as f64, (crash.lost + crash.unverified) as f64, words)
    } else {
        let ms = crash.outage_seconds? * 1e3;
        (ms, if crash.outage_at_least { f64::INFINITY } else { ms }, crash.outage_in_words()?)
    };
    Some((relation.holds(least, limit) && relation.holds(most, limit), Some(least), words))
}

/// A step, group or scenario, with each time that it was done in place of a request.
fn as_a_run(part: Part) -> Measurement {
    let requests = Requests {
        ok: part.ok,
        failed: part.failed,
        ok_per_second: part.ok_per_second,
        ..Requests::default()
    };
    Measurement { requests, histograms: part.histograms(), ..Measurement::default() }
}

/// The figure to judge, and the same in words.
fn figure(run: &Measurement, metric: Metric, relation: Relation, limit: f64) -> Option<(f64, String)> {
    // Logins that fail are counted apart, but must not pass unnoticed.
    let failed_once = run.once.as_ref().map_or(0, |once| once.requests.failed);
    let requests = Requests { failed: run.requests.failed + failed_once, ..run.requests };
    match metric {
        Metric::Latency(statistic) => latency(run, statistic, |ms| relation.holds(ms, limit)),
        Metric::ErrorShare => requests.failed_share().map(|share| (share, show::percent(share))),
        Metric::ErrorCount => {
            requests.failed_share().map(|_| (requests.failed as f64, show::count(requests.failed)))
        }
        Metric::Lost | Metric::Outage => None,
        Metric::Rate => requests.ok_per_second.map(|rate| (rate, format!("{}/s", show::number(rate)))),
    }
}

/// The latency of the requests that ended, unless those that did not end overturn it.
fn latency(run: &Measurement, statistic: Statistic, holds: impl Fn(f64) -> bool) -> Option<(f64, String)> {
    let finished = run.histograms.latency_ms(statistic)?;
    if holds(finished) {
        let raised = run.histograms.latency_with_waits_ms(statistic).filter(|ms| *ms > finished);
        if let Some(ms) = raised.filter(|ms| !holds(*ms)) {
            return Some((ms, format!("at least {}, with the requests still waiting", show::millis(ms))));
        }
        // Users who wait send nothing more, so a hang adds too few samples to move a percentile.
        if let Some(ms) = run.hung_for_ms().filter(|ms| !holds(*ms)) {
            return Some((ms, format!("no reply came in the last {}", show::millis(ms))));
        }
    }
    Some((finished, show::millis(finished)))
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: u64 = 1_000_000;

    fn quick_run() -> Measurement {
        let mut run = Measurement::default();
        run.histograms.latency.record(10 * MS, 1_000);
        run.phases_ms.first_byte.max = Some(10.0);
        run.phases_ms.transfer.max = Some(0.0);
        (run.requests.ok, run.requests.failed, run.requests.ok_per_second) = (1_000, 2, Some(100.0));
        run
    }

    fn passes(text: &str, run: &Measurement) -> bool {
        judge(&[text.parse().unwrap()], run, &Verdict::default())[0].passed
    }

    #[test]
    fn each_metric_is_held_to_its_limit() {
        for text in ["p99<11ms", "max<=10ms", "errors<0.2%", "errors=2", "rate>99", "trusted"] {
            assert!(passes(text, &quick_run()), "{text}");
        }
        for text in ["p99<10ms", "errors<0.1%", "errors=0", "rate>100"] {
            assert!(!passes(text, &quick_run()), "{text}");
        }
    }

    #[test]
    fn a_step_is_judged_by_its_own_figures() {
        let mut login = Part {
            name: "login".to_owned(),
            scenario: "member".to_owned(),
            ok: 9,
            failed: 1,
            ..Part::default()
        };
        login.latency.record(500 * MS, 9);
        let run = Measurement { steps: vec![login], ..quick_run() };
        for (text, expected) in
            [("login: p50<1s", true), ("member/login: p50<11ms", false), ("login: errors<5%", false)]
        {
            assert_eq!(passes(text, &run), expected, "{text}");
        }
    }

    #[test]
    fn what_was_not_measured_fails() {
        for text in ["p99<1s", "errors<1%", "errors=0", "rate<10"] {
            assert!(!passes(text, &Measurement::default()), "{text}");
        }
    }

    #[test]
    fn long_waits_overturn_a_percentile_and_short_ones_do_not_rescue_it() {
        let mut run = quick_run();
        run.histograms.waiting.record(900 * MS, 20);
        assert!(!passes("p99<200ms", &run) && passes("p95<200ms", &run));

        let mut run = quick_run();
        run.histograms.waiting.record(MS, 5_000);
        assert!(!passes("p50<5ms", &run));
    }

    #[test]
    fn a_hang_at_the_end_fails_though_few_requests_saw_it() {
        let mut run = quick_run();
        run.histograms.waiting.record(1_000 * MS, 1);
        run.waiting.silent_ms = Some(1_000.0);
        assert!(!passes("p99<200ms", &run) && passes("p99<2s", &run));
    }
}
