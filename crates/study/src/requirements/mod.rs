//! Whether a run met its requirements.

mod errors;
mod latency;
#[cfg(test)]
mod tests;

use plimsoll_model::requirement::{Condition, Metric, Relation, Requirement};
use plimsoll_model::result::{Crash, Judgement, Measurement, Trust, Verdict};
use plimsoll_model::show;

pub(crate) use self::latency::samples_needed;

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
                let bound = Bound { metric, relation, limit };
                match figure(run, verdict, requirement.part.as_deref(), bound) {
                    Some((value, words)) => (bound.holds(value), Some(value), words),
                    None => (false, None, "not measured".to_owned()),
                }
            }
        };
        Judgement { requirement: requirement.to_string(), passed, value, observed }
    };
    requirements.iter().map(judge_one).collect()
}

#[derive(Clone, Copy)]
struct Bound {
    metric: Metric,
    relation: Relation,
    limit: f64,
}

impl Bound {
    fn holds(self, value: f64) -> bool {
        self.relation.holds(value, self.limit)
    }
}

/// The figure to judge, and the same in words. `name` is that of a step, group or scenario.
fn figure(run: &Measurement, verdict: &Verdict, name: Option<&str>, bound: Bound) -> Option<(f64, String)> {
    let part = match name {
        Some(name) => Some(run.part(name)?),
        None => None,
    };
    match (bound.metric, &part) {
        (Metric::Latency(statistic), _) => latency::figure(run, verdict, part.as_ref(), statistic, bound),
        (Metric::ErrorShare | Metric::ErrorCount, Some(part)) => errors::of_part(run, part, bound),
        (Metric::ErrorShare | Metric::ErrorCount, None) => errors::of_run(run, bound),
        (Metric::Rate, Some(part)) => rate(part.ok_per_second, "/s"),
        (Metric::Rate, None) => match run.whole_steps() {
            Some(steps) => rate(steps.ok_per_second, &format!(" {}s a second", run.step_noun())),
            None => rate(run.requests.ok_per_second, "/s"),
        },
        (Metric::Lost | Metric::Outage, _) => None,
    }
}

fn rate(per_second: Option<f64>, unit: &str) -> Option<(f64, String)> {
    per_second.map(|rate| (rate, show::number(rate) + unit))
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
