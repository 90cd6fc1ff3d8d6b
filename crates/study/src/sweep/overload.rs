//! Overloads the server, returns to a normal load, and times the recovery.

use plimsoll_model::result::{Level, Measurement, Overload, OverloadSecond, Purpose, Second, Step};

use super::curve::{MIN_ERROR_RATE, error_rate, knee, peak, throughput};
use super::settings::{OverloadSettings, RECOVERY_TRIAL_SECONDS};
use crate::trial::log::TrialLog;
use crate::trial::spec::{StopReason, TrialSpec};
use crate::trial::violations;

/// How many healthy seconds in a row make a recovery.
const HEALTHY_SECONDS: usize = 3;

/// Fills in `outcome` as it goes, so that it is kept if the trials are stopped.
pub fn run(
    log: &mut TrialLog<'_>,
    steps: &[Step],
    settings: OverloadSettings,
    outcome: &mut Option<Overload>,
) -> Result<(), StopReason> {
    let (Some(limit), Some(last)) = (knee(steps).or(peak(steps)), steps.last()) else { return Ok(()) };
    // The normal load must leave headroom, or the server could never clear a backlog.
    let is_light = |step: &&Step| {
        step.load.amount() <= limit.load.amount()
            && error_rate(step) < MIN_ERROR_RATE
            && (f64::MIN_POSITIVE..=0.6 * throughput(limit)).contains(&throughput(step))
    };
    let before = steps.iter().rev().find(is_light).or(steps.iter().find(|step| throughput(step) > 0.0));
    let before = before.unwrap_or(limit);
    let ratio = if limit.load.connections().is_some() { 4.0 } else { 2.0 };
    let load: Level = last.load.with_amount(last.load.amount().max(ratio * limit.load.amount()));

    let spec = TrialSpec {
        purpose: Purpose::Overload,
        load,
        seconds: settings.seconds,
        seconds_after: RECOVERY_TRIAL_SECONDS,
    };
    let (result, record) = log.run(&spec, |result| violations::find(result, &[]))?;
    let ended_at = record.started_at + record.seconds;
    let overload = outcome.insert(Overload {
        load,
        seconds: record.seconds,
        figures: record.figures,
        back_to: before.load,
        recovered: None,
        recovery_seconds: None,
        watched_seconds: 0.0,
        series: seconds(&result.measurement, -record.seconds, None).collect(),
    });

    for _ in 0..(settings.recovery_timeout_seconds / RECOVERY_TRIAL_SECONDS).ceil() as u32 {
        let spec = TrialSpec {
            purpose: Purpose::Recover,
            load: before.load,
            seconds: RECOVERY_TRIAL_SECONDS,
            seconds_after: 0.0,
        };
        let (result, record) = log.run(&spec, |result| violations::find(result, &[]))?;
        // The wall clock may have been set meanwhile, or the sweep resumed.
        let offset = (record.started_at - ended_at)
            .clamp(overload.watched_seconds, overload.watched_seconds + RECOVERY_TRIAL_SECONDS + 1.0);
        overload.series.extend(seconds(&result.measurement, offset, Some(before)));
        overload.watched_seconds = offset + record.seconds;
        let healthy = overload.series.iter().rev().take_while(|second| second.healthy == Some(true)).count();
        if healthy >= HEALTHY_SECONDS {
            let first = &overload.series[overload.series.len() - healthy];
            let at_once = overload.series.iter().all(|second| second.healthy != Some(false));
            overload.recovery_seconds = Some(if at_once { 0.0 } else { first.at });
            break;
        }
    }
    overload.recovered = Some(overload.recovery_seconds.is_some());
    Ok(())
}

fn seconds(run: &Measurement, offset: f64, before: Option<&Step>) -> impl Iterator<Item = OverloadSecond> {
    // A partial second at the end has too few requests to judge, unless it is all that there is.
    let whole = run
        .series
        .iter()
        .filter(|second| second.seconds >= 0.5 || (second.at == 0.0 && second.seconds > 0.0));
    whole.map(move |second| OverloadSecond {
        at: offset + second.at,
        ok_per_second: second.ok as f64 / second.seconds,
        failed_per_second: second.failed as f64 / second.seconds,
        p50_ms: second.p50_ms,
        healthy: before.map(|before| is_healthy(second, before)),
    })
}

fn is_healthy(second: &Second, before: &Step) -> bool {
    // The series counts single requests, not steps.
    let usual_ms = before.figures.request_latency_ms.unwrap_or(before.figures.latency_ms).p50.unwrap_or(0.0);
    // Each trial starts with nothing in flight, so its first responses come after one latency.
    let responding_seconds = second.seconds - (usual_ms / 1e3 - second.at).max(0.0);
    let usual_rate = throughput(before) * before.figures.requests_per_iteration.unwrap_or(1.0);
    second.ok as f64 >= (0.6 * usual_rate * responding_seconds).floor()
        && second.failed as f64 <= (error_rate(before) + 0.01) * (second.ok + second.failed) as f64
        && second.p50_ms.is_none_or(|ms| ms <= 2.0 * usual_ms + 1.0)
}
