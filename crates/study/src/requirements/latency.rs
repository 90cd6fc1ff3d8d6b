//! The latency that a requirement is held against.

use plimsoll_model::requirement::{Statistic, samples_needed};
use plimsoll_model::result::{FindingId, Measurement, Part, Verdict};
use plimsoll_model::show;

use super::Bound;

/// The latency of what ended, unless what did not end overturns it. Without a `part` it is that of whole steps.
pub(super) fn figure(
    run: &Measurement,
    verdict: &Verdict,
    part: Option<&Part>,
    statistic: Statistic,
    bound: Bound,
) -> Option<(f64, String)> {
    let steps = part.is_none().then(|| run.whole_steps()).flatten();
    let own = part.or(steps.as_ref()).map(Part::histograms);
    let histograms = own.as_ref().unwrap_or(&run.histograms);
    let finished = histograms.latency_ms(statistic)?;
    let mut words = show::millis(finished);
    if steps.is_some() {
        words += &format!(" for a whole {}", run.step_noun());
    }
    if !bound.holds(finished) {
        return Some((finished, words));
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
        words += &format!(", from only {}", show::counted(count, "sample"));
    }
    let ended = part.or(steps.as_ref()).map_or(run.requests.ok + run.requests.failed, |it| it.ok + it.failed);
    let untimed = ended.saturating_sub(count) as f64 / ended.max(1) as f64;
    if untimed >= 0.05 {
        words += &format!("; {} failed, and are not in it", show::percent(untimed));
    }
    if statistic != Statistic::Max && verdict.findings.iter().any(|found| found.id == FindingId::ServerStalls)
    {
        words += "; closed load hides the server's stalls from it";
    }
    Some((finished, words))
}
