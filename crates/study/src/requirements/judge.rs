//! Judges requirements at the end of a run or a study. A requirement whose metric was not measured fails.

use plimsoll_model::requirement::{Metric, Requirement, Totals};
use plimsoll_model::result::{Crash, Judgement, Measurement, RunResult, Trust, Verdict, WatchedRun};
use plimsoll_model::{secrets, show};

use super::bound::Bound;
use super::outcome::{Observed, Outcome};
use super::{errors, latency, windowed};

pub fn judge(requirements: &[Requirement], run: &Measurement, verdict: &Verdict) -> Vec<Judgement> {
    requirements.iter().map(|requirement| judge_one(requirement, run, verdict)).collect()
}

pub fn judge_one(requirement: &Requirement, run: &Measurement, verdict: &Verdict) -> Judgement {
    judge_with(requirement, verdict, |bound| of_run(requirement, bound, run, verdict))
}

/// Of another tool's load, only the access log's counts are known.
pub fn judge_watched(requirements: &[Requirement], run: &WatchedRun, verdict: &Verdict) -> Vec<Judgement> {
    let judge = |requirement: &Requirement| {
        judge_with(requirement, verdict, |bound| {
            let (value, observed) = logged_value(run, bound).filter(|_| requirement.part.is_none())?;
            Some(Outcome::new(bound.holds(value), value, observed))
        })
    };
    requirements.iter().map(judge).collect()
}

/// Judges `rate` on a study's answer, which is `per_second`. Any other metric comes from `run`, which gave the answer.
pub fn judge_answer(
    requirement: &Requirement,
    per_second: Option<f64>,
    run: Option<&RunResult>,
    verdict: &Verdict,
) -> Judgement {
    judge_with(requirement, verdict, |bound| {
        if bound.metric == Metric::Rate && requirement.part.is_none() && requirement.timing.window.is_none() {
            let (value, observed) = rate(per_second, "/s")?;
            return Some(Outcome::new(bound.holds(value), value, observed));
        }
        of_run(requirement, bound, &run?.measurement, verdict)
    })
}

/// The first judgement that failed, or else the first with a warning, or else the last.
pub fn first_failed(judgements: impl Iterator<Item = Judgement>) -> Option<Judgement> {
    judgements.reduce(|earlier, later| {
        let is_worse = !earlier.passed || (earlier.warning && later.passed);
        if is_worse { earlier } else { later }
    })
}

fn judge_with(
    requirement: &Requirement,
    verdict: &Verdict,
    outcome: impl Fn(Bound) -> Option<Outcome>,
) -> Judgement {
    let outcome = match Bound::of(requirement) {
        Some(bound) => outcome(bound).unwrap_or_else(Outcome::not_measured),
        None => {
            let observed = format!("trust is {}", verdict.trust);
            Outcome { met: Some(verdict.trust == Trust::Good), value: None, observed }
        }
    };
    outcome.into_judgement(requirement)
}

fn of_run(requirement: &Requirement, bound: Bound, run: &Measurement, verdict: &Verdict) -> Option<Outcome> {
    if requirement.needs_a_crash_test() {
        return of_crash(run.crash.as_ref()?, bound);
    }
    let text = requirement.to_string();
    let record = by_name(&text, |text| run.monitored.iter().find(|record| record.requirement == text));
    let overall = || of_whole_run(requirement, bound, run, verdict);
    match record.and_then(|record| windowed::outcome(record, run, bound, requirement.timing)) {
        Some(windows)
            if windows.met == Some(true) && windowed::may_miss_logins(run, bound, requirement.timing) =>
        {
            overall().filter(|overall| overall.met == Some(false)).or(Some(windows))
        }
        windows => windows.or_else(overall),
    }
}

/// A trial that is read from a journal has its names as they were saved, with any secret in them masked.
fn by_name<T>(name: &str, find: impl Fn(&str) -> Option<T>) -> Option<T> {
    find(name).or_else(|| find(&secrets::mask(name)))
}

fn of_whole_run(
    requirement: &Requirement,
    bound: Bound,
    run: &Measurement,
    verdict: &Verdict,
) -> Option<Outcome> {
    let merged = requirement.with_failures.then(|| with_failures(run));
    let (mut value, mut observed) =
        measured_value(merged.as_ref().unwrap_or(run), verdict, requirement.part.as_deref(), bound)?;
    // Its windows were not recorded, as in a short trial or a saved result, so their mean is judged.
    if let Some(window) = requirement.timing.window {
        if bound.metric.is_cumulative() && run.seconds > 0.0 {
            value *= window.seconds as f64 / run.seconds;
            observed = format!("{} in {} s", bound.metric.format_value(value), window.seconds);
        }
        observed += ", taken over the whole run";
    }
    Some(Outcome::new(bound.holds(value), value, observed))
}

/// The run with the times of its failures added to its latencies.
fn with_failures(run: &Measurement) -> Measurement {
    let mut run = run.clone();
    run.histograms.latency.merge(&run.histograms.failure);
    let parts =
        run.steps.iter_mut().chain(&mut run.scenarios).chain(&mut run.pages).chain(&mut run.iterations);
    parts.for_each(|part| part.latency.merge(&part.failure));
    run
}

/// `name` is that of a step, group or scenario.
fn measured_value(
    run: &Measurement,
    verdict: &Verdict,
    name: Option<&str>,
    bound: Bound,
) -> Option<Observed> {
    let part = match name {
        Some(name) => Some(by_name(name, |name| run.part(name))?),
        None => None,
    };
    let any_finished = run.requests.ok + run.requests.failed > 0;
    match (bound.metric, &part) {
        (Metric::Latency(statistic), _) => latency::value(run, verdict, part.as_ref(), statistic, bound),
        (Metric::ErrorShare | Metric::ErrorCount, Some(part)) => errors::of_part(run, part, bound),
        (Metric::ErrorShare | Metric::ErrorCount, None) => errors::of_run(run, bound),
        (Metric::Rate, Some(part)) => rate(part.ok_per_second, "/s"),
        (Metric::Rate, None) => match run.whole_steps() {
            Some(steps) => rate(steps.ok_per_second, &format!(" {}s/s", run.step_noun())),
            None => rate(run.requests.ok_per_second, "/s"),
        },
        (Metric::StatusShare(_), None) if bound.is_upper() && any_finished => status_share(run, bound.metric),
        (metric, _) => {
            let part = part.or_else(|| run.whole_steps().filter(|_| metric == Metric::Stdev));
            let totals =
                part.map_or_else(|| Totals::of_requests(run), |part| Totals::of_part(&part, run.seconds));
            value_in(metric, &totals).filter(|_| any_finished)
        }
    }
}

fn logged_value(run: &WatchedRun, bound: Bound) -> Option<Observed> {
    use Metric::{Count, ErrorCount, ErrorShare, Rate, StatusCount, StatusShare, Successes};
    let (ok, failed) = run.requests.ok.zip(run.requests.failed)?;
    match bound.metric {
        Rate => rate(run.requests.ok_per_second, "/s"),
        ErrorShare | ErrorCount => errors::of_counts(ok, failed, bound),
        StatusShare(_) | StatusCount(_) | Count | Successes if ok + failed > 0 => value_in(
            bound.metric,
            &Totals { ok, failed, statuses: run.statuses.clone(), ..Totals::default() },
        ),
        _ => None,
    }
}

fn value_in(metric: Metric, totals: &Totals) -> Option<Observed> {
    metric.value_in(totals).map(|value| (value, metric.format_value(value)))
}

/// Like an error rate, it must hold for steps too, or assets and redirects would dilute it.
fn status_share(run: &Measurement, metric: Metric) -> Option<Observed> {
    let of_requests = value_in(metric, &Totals::of_requests(run))?;
    let of_steps =
        run.whole_steps().and_then(|steps| value_in(metric, &Totals::of_part(&steps, run.seconds)));
    Some(match of_steps.filter(|(share, _)| *share > of_requests.0) {
        Some((share, text)) => (share, format!("{text} of the {}s", run.step_noun())),
        None => of_requests,
    })
}

fn rate(per_second: Option<f64>, unit: &str) -> Option<Observed> {
    per_second.map(|rate| (rate, show::number(rate) + unit))
}

/// A limit on a crash test must hold whether or not the unverified writes were lost, and however long an outage
/// continued after the load.
fn of_crash(crash: &Crash, bound: Bound) -> Option<Outcome> {
    if crash.command_failure.is_some() || crash.acknowledged_before == 0 {
        return None;
    }
    let (min, max, text) = if bound.metric == Metric::Lost {
        let unverified =
            (crash.unverified > 0).then(|| format!(", and {} unverified", show::count(crash.unverified)));
        let text = show::count(crash.lost) + &unverified.unwrap_or_default();
        (crash.lost as f64, (crash.lost + crash.unverified) as f64, text)
    } else {
        let ms = crash.outage_seconds? * 1e3;
        (ms, if crash.outage_at_least { f64::INFINITY } else { ms }, crash.outage_text()?)
    };
    Some(Outcome::new(bound.holds(min) && bound.holds(max), min, text))
}
