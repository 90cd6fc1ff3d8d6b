//! Which step of a plan takes the limiting resource. Only the steps' latencies show it.

use plimsoll_model::result::{LimitingStep, Measurement, Part};

use super::limit::Limit;
use crate::signals::numbers::range;
use crate::signals::observation::Observation;
use crate::thresholds::{CLEARLY_MORE, MOST, ONE_AT_A_TIME};

pub fn that_takes(run: &Measurement, observed: &Observation, limit: &Limit) -> Option<LimitingStep> {
    let node = &observed.graph.nodes[limit.node()?];
    let timed = |step: &'_ Part| Some((step.latency_ms.min?, step.latency_ms.mean?));
    let steps: Vec<(&Part, (f64, f64))> =
        run.fetches().filter_map(|step| Some((step, timed(step)?))).collect();
    let (fastest, _) = range(steps.iter().map(|(_, (min, _))| *min)).filter(|_| steps.len() >= 2)?;
    let (least_wait, most_wait) = range(steps.iter().map(|(_, (min, mean))| mean - min))?;
    let (lightest, _) = range(steps.iter().map(|(_, (_, mean))| *mean))?;
    // If only some steps wait, they are the ones that need the resource. In a queue that all share, each waits as long,
    // and what a step takes beyond that is its own use.
    let is_shared = most_wait < CLEARLY_MORE * least_wait;
    let used_ms = |(step, (min, mean)): &(&Part, (f64, f64))| {
        step.ok as f64 * if is_shared { mean - lightest + fastest } else { mean - min }
    };
    let top = steps.iter().max_by(|a, b| used_ms(a).total_cmp(&used_ms(b)))?;
    let share = used_ms(top) / steps.iter().map(used_ms).sum::<f64>();
    // A step that is slow for longer than the CPU ran waits for something else, and may use none of it.
    let cpu_ms = node.tier.and_then(|(_, tier)| tier.cpu.seconds).unwrap_or(0.0) * 1e3;
    let is_plausible = !(limit.is_cpu() && is_shared) || used_ms(top) <= CLEARLY_MORE * cpu_ms;
    let stands_out = share >= MOST.max(ONE_AT_A_TIME / steps.len() as f64);
    (is_plausible && stands_out)
        .then(|| LimitingStep { name: top.0.name.clone(), share: (share * 100.0).round() / 100.0 })
}
