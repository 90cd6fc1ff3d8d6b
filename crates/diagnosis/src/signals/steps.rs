//! A plan's steps. A mix of fast and slow requests looks like a queue, so each step is compared only with itself.

use plimsoll_model::result::{Measurement, Part};

use super::load;
use super::numbers::{range, share, total_ms};

fn successful(run: &Measurement) -> impl Iterator<Item = &Part> {
    run.fetches().filter(|step| step.ok > 0)
}

/// Whether requests of several kinds were sent: steps, assets or redirects.
pub fn are_mixed(run: &Measurement) -> bool {
    successful(run).count() > 1 || successful(run).any(|step| step.requests > step.begun)
}

/// The mean latency of a request when each step is at its fastest.
pub fn unloaded_ms(run: &Measurement) -> Option<f64> {
    let fastest: f64 = successful(run).filter_map(|step| Some(step.latency_ms.min? * step.ok as f64)).sum();
    let requests: u64 = successful(run).map(|step| step.requests).sum();
    (requests > 0).then(|| fastest / requests as f64)
}

/// The step that takes the most time, if it was fast only for the first users.
pub fn queued(run: &Measurement) -> Option<&Part> {
    let step = successful(run).max_by(|a, b| total_ms(&a.latency).total_cmp(&total_ms(&b.latency)))?;
    let (min, median, count) = (step.latency_ms.min?, step.latency_ms.p50?, step.latency.count());
    let fast = count - step.latency.count_above(0.6 * median);
    let few_were_fast = fast <= load::users(run).max(count / 100) && share(fast, count) <= 0.15;
    // In an open model the queue grows all the time, so the waits are spread out.
    let is_queued =
        if load::is_open(run) { load::backlog_grows(run) } else { few_were_fast || wait_equally(run) };
    (count >= 20 && median >= 3.0 * min + 2.0 && is_queued).then_some(step)
}

/// Users who move in bunches often find the queue short. It still adds the same wait to every step.
fn wait_equally(run: &Measurement) -> bool {
    let wait = |step: &Part| {
        let (min, median) = (step.latency_ms.min?, step.latency_ms.p50?);
        (median >= 3.0 * min + 5.0).then_some(median - min)
    };
    let waits: Vec<f64> = successful(run).map(wait).collect::<Option<_>>().unwrap_or_default();
    let are_similar = range(waits.iter().copied()).is_some_and(|(min, max)| max <= 1.5 * min);
    waits.len() >= 2 && load::users(run) >= 4 && are_similar
}

/// Whether the plan changes the load in a way that the run's own stages do not show.
pub fn vary_the_load(run: &Measurement) -> bool {
    let Some(script) = &run.setup.script else { return false };
    let mut own_loads = script.scenarios.iter().filter_map(|scenario| scenario.load.as_ref());
    script.replay
        || own_loads.any(|own| {
            !own.stages.is_empty() || own.duration_seconds.is_none_or(|own| own < run.seconds - 1.0)
        })
}

/// Whether some scenario has an arrival rate of its own.
pub fn have_a_rate(run: &Measurement) -> bool {
    let scenarios = run.setup.script.iter().flat_map(|script| &script.scenarios);
    scenarios.filter_map(|scenario| scenario.load.as_ref()).any(|own| own.rate.is_some())
}
