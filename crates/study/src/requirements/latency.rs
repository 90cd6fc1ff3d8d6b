//! The latency that a requirement is judged on.

use plimsoll_model::requirement::{Statistic, samples_needed};
use plimsoll_model::result::{FindingId, Measurement, Part, Verdict};
use plimsoll_model::show;

use super::bound::Bound;
use super::outcome::Observed;

/// The latency of finished requests, unless unfinished ones violate the bound. Without a `part`, it is of whole steps.
pub fn value(
    run: &Measurement,
    verdict: &Verdict,
    part: Option<&Part>,
    statistic: Statistic,
    bound: Bound,
) -> Option<Observed> {
    let steps = part.is_none().then(|| run.whole_steps()).flatten();
    let own = part.or(steps.as_ref()).map(Part::histograms);
    let histograms = own.as_ref().unwrap_or(&run.histograms);
    let finished = histograms.latency_ms(statistic)?;
    let mut text = show::millis(finished);
    if steps.is_some() {
        text += &format!(" for a whole {}", run.step_noun());
    }
    if !bound.holds(finished) {
        return Some((finished, text));
    }
    let raised = histograms.latency_with_waits_ms(statistic).filter(|ms| *ms > finished);
    if let Some(ms) = raised.filter(|ms| !bound.holds(*ms)) {
        return Some((ms, format!("at least {}, with the requests still waiting", show::millis(ms))));
    }
    // Users who wait send nothing more, so a hang adds too few samples to move a percentile.
    let hang = run.hung_for_ms().filter(|_| part.is_none_or(|part| part.unfinished > 0));
    if let Some(ms) = hang.filter(|ms| !bound.holds(*ms)) {
        return Some((ms, format!("no response came in the last {}", show::millis(ms))));
    }
    let count = histograms.latency.count();
    if matches!(statistic, Statistic::Percentile(percent @ ..100.0) if count < samples_needed(percent)) {
        text += &format!(", from only {}", show::counted(count, "sample"));
    }
    let total = part.or(steps.as_ref()).map_or(run.requests.ok + run.requests.failed, |it| it.ok + it.failed);
    let untimed = total.saturating_sub(count) as f64 / total.max(1) as f64;
    if untimed >= 0.05 {
        text += &format!("; {} failed and are not included", show::percent(untimed));
    }
    if statistic != Statistic::Max && verdict.findings.iter().any(|found| found.id == FindingId::ServerStalls)
    {
        text += "; this hides the server's stalls (coordinated omission)";
    }
    Some((finished, text))
}
