//! Goes past the limit, drops back, and times the recovery.

use plimsoll_model::result::{Level, Measurement, Overload, OverloadSecond, Purpose, Second, Step};

use super::OverloadSettings;
use super::curve::{FAILING, failed_share, knee, peak, throughput};
use crate::trial::conditions::breaches;
use crate::trial::{Halt, Logbook, Order};

/// The length of each trial after the overload.
pub(super) const LOOK_SECONDS: f64 = 4.0;
/// How many healthy seconds in a row make a recovery.
const HEALTHY_SECONDS: usize = 3;

/// Fills in `outcome` as it goes, so that a halt keeps what was seen.
pub(super) fn run(
    log: &mut Logbook<'_>,
    steps: &[Step],
    settings: OverloadSettings,
    outcome: &mut Option<Overload>,
) -> Result<(), Halt> {
    let (Some(limit), Some(last)) = (knee(steps).or(peak(steps)), steps.last()) else { return Ok(()) };
    // With room to spare, or the server could never work off a backlog.
    let easy = |step: &&Step| {
        step.load.amount() <= limit.load.amount()
            && failed_share(step) < FAILING
            && (f64::MIN_POSITIVE..=0.6 * throughput(limit)).contains(&throughput(step))
    };
    let before = steps.iter().rev().find(easy).or(steps.iter().find(|step| throughput(step) > 0.0));
    let before = before.unwrap_or(limit);
    let times = if limit.load.connections().is_some() { 4.0 } else { 2.0 };
    let load: Level = last.load.with_amount(last.load.amount().max(times * limit.load.amount()));

    let order =
        Order { purpose: Purpose::Overload, load, seconds: settings.seconds, seconds_after: LOOK_SECONDS };
    let (result, record) = log.run(&order, |result| breaches(result, &[]))?;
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

    for _ in 0..(settings.patience_seconds / LOOK_SECONDS).ceil() as u32 {
        let order =
            Order { purpose: Purpose::Recover, load: before.load, seconds: LOOK_SECONDS, seconds_after: 0.0 };
        let (result, record) = log.run(&order, |result| breaches(result, &[]))?;
        // The wall clock may have been set meanwhile, or the sweep resumed.
        let began = (record.started_at - ended_at)
            .clamp(overload.watched_seconds, overload.watched_seconds + LOOK_SECONDS + 1.0);
        overload.series.extend(seconds(&result.measurement, began, Some(before)));
        overload.watched_seconds = began + record.seconds;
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

fn seconds(run: &Measurement, began: f64, before: Option<&Step>) -> impl Iterator<Item = OverloadSecond> {
    // A sliver at the end holds too few requests to judge, unless it is all that there is.
    let whole = run
        .series
        .iter()
        .filter(|second| second.seconds >= 0.5 || (second.at == 0.0 && second.seconds > 0.0));
    whole.map(move |second| OverloadSecond {
        at: began + second.at,
        ok_per_second: second.ok as f64 / second.seconds,
        failed_per_second: second.failed as f64 / second.seconds,
        p50_ms: second.p50_ms,
        healthy: before.map(|before| is_healthy(second, before)),
    })
}

fn is_healthy(second: &Second, before: &Step) -> bool {
    // The seconds are of single requests.
    let usual_ms = before.figures.request_latency_ms.unwrap_or(before.figures.latency_ms).p50.unwrap_or(0.0);
    // Each trial begins with nothing under way, so its first responses come one latency in.
    let answering = second.seconds - (usual_ms / 1e3 - second.at).max(0.0);
    let usual_rate = throughput(before) * before.figures.requests_per_iteration.unwrap_or(1.0);
    second.ok as f64 >= (0.6 * usual_rate * answering).floor()
        && second.failed as f64 <= (failed_share(before) + 0.01) * (second.ok + second.failed) as f64
        && second.p50_ms.is_none_or(|ms| ms <= 2.0 * usual_ms + 1.0)
}
