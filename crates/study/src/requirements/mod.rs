//! Whether a run met its requirements.

mod errors;
mod latency;
mod monitor;
#[cfg(test)]
mod monitor_tests;
mod monitored;
#[cfg(test)]
mod tests;
mod window;

use plimsoll_model::requirement::{Condition, Metric, Relation, Requirement, Totals};
use plimsoll_model::result::{Crash, Judgement, Measurement, Trust, Verdict, WatchedRun};
use plimsoll_model::{secrets, show};

pub use self::monitor::RequirementMonitor;

/// Judges each requirement. One whose metric was not measured fails.
pub fn judge(requirements: &[Requirement], run: &Measurement, verdict: &Verdict) -> Vec<Judgement> {
    judge_each(requirements, verdict, |requirement, bound| outcome(requirement, bound, run, verdict))
}

/// The same for another tool's load, of which only the access log's counts are known.
pub fn judge_watched(requirements: &[Requirement], run: &WatchedRun, verdict: &Verdict) -> Vec<Judgement> {
    judge_each(requirements, verdict, |requirement, bound| {
        let (value, observed) = logged(run, bound).filter(|_| requirement.part.is_none())?;
        Some(Outcome::of(bound.holds(value), value, observed))
    })
}

fn judge_each(
    requirements: &[Requirement],
    verdict: &Verdict,
    outcome: impl Fn(&Requirement, Bound) -> Option<Outcome>,
) -> Vec<Judgement> {
    let judge_one = |requirement: &Requirement| {
        let Outcome { met, value, observed } = match requirement.condition {
            Condition::Trusted => {
                let observed = format!("trust is {}", verdict.trust);
                Outcome { met: Some(verdict.trust == Trust::Good), value: None, observed }
            }
            Condition::Bound { metric, relation, limit } => {
                outcome(requirement, Bound { metric, relation, limit }).unwrap_or_else(Outcome::not_measured)
            }
        };
        let passed = met != Some(false) || requirement.timing.only_warns;
        let warning = passed && met != Some(true);
        Judgement { requirement: requirement.to_string(), passed, warning, value, observed }
    };
    requirements.iter().map(judge_one).collect()
}

fn logged(run: &WatchedRun, bound: Bound) -> Option<(f64, String)> {
    use Metric::{Count, ErrorCount, ErrorShare, Rate, StatusCount, StatusShare, Successes};
    let (ok, failed) = run.requests.ok.zip(run.requests.failed)?;
    match bound.metric {
        Rate => rate(run.requests.ok_per_second, "/s"),
        ErrorShare | ErrorCount => errors::of_counts(ok, failed, bound),
        metric @ (StatusShare(_) | StatusCount(_) | Count | Successes) if ok + failed > 0 => {
            let value = metric.value_in(&Totals {
                ok,
                failed,
                statuses: run.statuses.clone(),
                ..Totals::default()
            })?;
            Some((value, metric.in_words(value)))
        }
        _ => None,
    }
}

fn outcome(requirement: &Requirement, bound: Bound, run: &Measurement, verdict: &Verdict) -> Option<Outcome> {
    if requirement.needs_a_crash_test() {
        return of_crash(run.crash.as_ref()?, bound);
    }
    let text = requirement.to_string();
    let record = by_name(&text, |text| run.monitored.iter().find(|record| record.requirement == text));
    match record.and_then(|record| monitored::outcome(record, run, bound, requirement.timing)) {
        Some(windows)
            if windows.met == Some(true) && monitored::may_miss_logins(run, bound, requirement.timing) =>
        {
            of_whole_run(requirement, run, verdict, bound)
                .filter(|whole| whole.met == Some(false))
                .or(Some(windows))
        }
        Some(windows) => Some(windows),
        None => of_whole_run(requirement, run, verdict, bound),
    }
}

/// A trial from a journal has its names as they were saved, with any secret in them masked.
fn by_name<T>(name: &str, find: impl Fn(&str) -> Option<T>) -> Option<T> {
    find(name).or_else(|| find(&secrets::mask(name)))
}

fn of_whole_run(
    requirement: &Requirement,
    run: &Measurement,
    verdict: &Verdict,
    bound: Bound,
) -> Option<Outcome> {
    let merged = requirement.with_failures.then(|| with_failures(run));
    let (mut value, mut observed) =
        figure(merged.as_ref().unwrap_or(run), verdict, requirement.part.as_deref(), bound)?;
    // Its windows were not seen, as in a short trial or a saved result, and the mean of them must do.
    if let Some(window) = requirement.timing.window {
        if bound.metric.is_a_sum() && run.seconds > 0.0 {
            value *= window.seconds as f64 / run.seconds;
            observed = format!("{} in {} s", bound.metric.in_words(value), window.seconds);
        }
        observed += ", taken over the whole run";
    }
    Some(Outcome::of(bound.holds(value), value, observed))
}

/// The run as if the times of its failures were latencies too.
fn with_failures(run: &Measurement) -> Measurement {
    let mut run = run.clone();
    run.histograms.latency.merge(&run.histograms.failure);
    let parts =
        run.steps.iter_mut().chain(&mut run.scenarios).chain(&mut run.pages).chain(&mut run.iterations);
    parts.for_each(|part| part.latency.merge(&part.failure));
    run
}

struct Outcome {
    /// `None` if the run gave no occasion to judge it.
    met: Option<bool>,
    value: Option<f64>,
    observed: String,
}

impl Outcome {
    fn of(met: bool, value: f64, observed: String) -> Self {
        Self { met: Some(met), value: Some(value), observed }
    }

    fn not_measured() -> Self {
        Self { met: Some(false), value: None, observed: "not measured".to_owned() }
    }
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

    /// Whether only too high a value can break it.
    fn is_upper(self) -> bool {
        matches!(self.relation, Relation::Below | Relation::AtMost)
            || (self.relation == Relation::Equal && self.limit == 0.0)
    }

    /// The moments in which a run ends have too little in them to reach a limit, and too little time for a rate.
    fn needs_whole_seconds(self) -> bool {
        matches!(self.metric, Metric::Rate | Metric::ByteRate | Metric::Users)
            || (self.metric.is_a_sum() && !self.is_upper())
    }

    /// The value that breaks it, or else that comes nearer to doing so.
    fn worse(self, a: f64, b: f64) -> f64 {
        match (self.holds(a), self.holds(b)) {
            (false, true) => a,
            (true, false) => b,
            _ if self.is_upper() => a.max(b),
            _ => a.min(b),
        }
    }
}

/// The figure to judge, and the same in words. `name` is that of a step, group or scenario.
fn figure(run: &Measurement, verdict: &Verdict, name: Option<&str>, bound: Bound) -> Option<(f64, String)> {
    let part = match name {
        Some(name) => Some(by_name(name, |name| run.part(name))?),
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
        (Metric::StatusShare(_), None) if bound.is_upper() && run.requests.ok + run.requests.failed > 0 => {
            status_share(run, bound)
        }
        (metric, _) => {
            let part = part.or_else(|| run.whole_steps().filter(|_| metric == Metric::Stdev));
            let totals =
                part.map_or_else(|| Totals::of_requests(run), |part| Totals::of_part(&part, run.seconds));
            let value = metric.value_in(&totals).filter(|_| run.requests.ok + run.requests.failed > 0)?;
            Some((value, metric.in_words(value)))
        }
    }
}

/// Like a share of errors, it must hold for steps too, or assets and redirects would dilute it.
fn status_share(run: &Measurement, bound: Bound) -> Option<(f64, String)> {
    let metric = bound.metric;
    let of_requests = metric.value_in(&Totals::of_requests(run))?;
    let of_steps = run.whole_steps().and_then(|steps| metric.value_in(&Totals::of_part(&steps, run.seconds)));
    Some(match of_steps.filter(|share| *share > of_requests) {
        Some(share) => (share, format!("{} of the {}s", metric.in_words(share), run.step_noun())),
        None => (of_requests, metric.in_words(of_requests)),
    })
}

fn rate(per_second: Option<f64>, unit: &str) -> Option<(f64, String)> {
    per_second.map(|rate| (rate, show::number(rate) + unit))
}

/// A crash test's figure holds only if it would whatever the truth is about unverified writes, and however long an
/// outage went on after the load.
fn of_crash(crash: &Crash, Bound { metric, relation, limit }: Bound) -> Option<Outcome> {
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
    Some(Outcome::of(relation.holds(least, limit) && relation.holds(most, limit), least, words))
}
