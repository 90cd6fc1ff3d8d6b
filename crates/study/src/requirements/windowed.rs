//! Judges a requirement from the windows that the monitor recorded during the run.

use plimsoll_model::requirement::{Metric, Monitored, RequirementFailure, Timing};
use plimsoll_model::result::Measurement;
use plimsoll_model::show;

use super::bound::Bound;
use super::outcome::Outcome;

/// `None` if it is to be judged on the whole run instead.
pub fn outcome(record: &Monitored, run: &Measurement, bound: Bound, timing: Timing) -> Option<Outcome> {
    if let Some(failure) = record.failure {
        return Some(Outcome::new(false, failure.value, describe(failure, bound, timing)));
    }
    let window = timing.window?;
    // As at the end of any run, the users who wait for a server that hangs are too few to move a percentile.
    let hang = run.hung_for_ms().filter(|_| matches!(bound.metric, Metric::Latency(_)) && bound.is_upper());
    if let Some(ms) = hang.filter(|ms| timing.grace == 0 && !bound.holds(*ms)) {
        return Some(Outcome::new(false, ms, format!("no response came in the last {}", show::millis(ms))));
    }
    let Some(worst) = record.worst else {
        let first_window = timing.after + if window.partial { 1 } else { window.seconds };
        let is_too_short =
            (run.seconds as u64) < first_window && (first_window > 1 || bound.needs_whole_seconds());
        let observed = "not judged, since the run ended before its first window did".to_owned();
        return is_too_short.then_some(Outcome { met: None, value: None, observed });
    };
    let remark = if bound.holds(worst) { "" } else { ", for less than the grace time" };
    Some(Outcome::new(true, worst, format!("{} at worst{remark}", bound.metric.format_value(worst))))
}

/// Users log in before the first window. A limit on failures that allows no bad second must hold with the logins too.
pub fn may_miss_logins(run: &Measurement, bound: Bound, timing: Timing) -> bool {
    use Metric::{ErrorCount, ErrorShare, StatusCount, StatusShare};
    let counts_failures = matches!(bound.metric, ErrorShare | ErrorCount | StatusShare(_) | StatusCount(_));
    counts_failures && bound.is_upper() && timing.grace <= 1 && timing.after == 0 && run.failed_once() > 0
}

fn describe(failure: RequirementFailure, bound: Bound, timing: Timing) -> String {
    let at = show::seconds(failure.at);
    let when = match timing.window {
        _ if timing.grace > 1 => format!("at {at}, after {} s outside the limit", timing.grace),
        Some(_) => format!("in the window that ended at {at}"),
        None => format!("in the first {at}"),
    };
    let stop = if failure.stopped_the_run { "; this stopped the run" } else { "" };
    format!("{} {when}{stop}", bound.metric.format_value(failure.value))
}
