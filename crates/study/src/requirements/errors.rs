//! The error rate or error count that a requirement is judged on.

use plimsoll_model::requirement::{Metric, Relation};
use plimsoll_model::result::{Measurement, Outcomes, Part, PartKind};
use plimsoll_model::show;

use super::bound::Bound;
use super::outcome::Observed;

pub fn of_part(run: &Measurement, part: &Part, bound: Bound) -> Option<Observed> {
    let outcomes = outcomes_of(run, part);
    let (value, text) = measure(outcomes, bound)?;
    if !bound.holds(value) {
        return Some((value, text));
    }
    with_hang(run, outcomes, part.unfinished, bound)
        .or(Some((value, text + &few_samples_remark(outcomes, bound))))
}

pub fn of_counts(ok: u64, failed: u64, bound: Bound) -> Option<Observed> {
    let outcomes = Outcomes::new("request", ok, failed);
    let (value, text) = measure(outcomes, bound)?;
    Some((value, if bound.holds(value) { text + &few_samples_remark(outcomes, bound) } else { text }))
}

/// An error rate must hold for requests, steps and pages, and for each step by itself.
pub fn of_run(run: &Measurement, bound: Bound) -> Option<Observed> {
    let outcomes = match bound.metric {
        Metric::ErrorShare => run.worst_outcomes(),
        // Any failed step or page also counts as a failed request.
        _ => Outcomes::new("request", run.requests.ok, run.requests.failed + run.failed_once()),
    };
    let (value, mut text) = measure(outcomes, bound)?;
    if bound.metric == Metric::ErrorShare && outcomes.failed > 0 && !run.steps.is_empty() {
        text += &format!(" of the {}s", outcomes.noun);
    }
    if !bound.holds(value) {
        return Some((value, text));
    }
    let requests = &run.requests;
    let unanswered = requests.unfinished + requests.unsent;
    if let Some(violation) = failing_step(run, bound).or_else(|| with_hang(run, outcomes, unanswered, bound))
    {
        return Some(violation);
    }
    text += &few_samples_remark(outcomes, bound);
    if requests.dropped > 0 {
        let dropped = show::counted(requests.dropped, "request");
        text += &format!("; the server dropped {dropped}, which {} sent again", were(requests.dropped));
    }
    // The last few are always scheduled just as the run ends.
    if requests.unsent > 1 + requests.sent / 100 {
        text += &format!("; {} were scheduled and never sent", show::count(requests.unsent));
    }
    Some((value, text))
}

/// A login that a busy server rejected before the load, and that was retried, is not a failure.
fn outcomes_of(run: &Measurement, part: &Part) -> Outcomes {
    Outcomes::new("sample", part.ok, if part.once { part.failed.min(run.failed_once()) } else { part.failed })
}

fn were(count: u64) -> &'static str {
    if count == 1 { "was" } else { "were" }
}

fn measure(outcomes: Outcomes, bound: Bound) -> Option<Observed> {
    let share = outcomes.failed_share()?;
    Some(match bound.metric {
        Metric::ErrorShare => (share, show::percent(share)),
        _ => (outcomes.failed as f64, show::count(outcomes.failed)),
    })
}

/// A remark, if a server that fails as often as the limit allows could easily have shown no failure.
fn few_samples_remark(outcomes: Outcomes, bound: Bound) -> String {
    let expected = bound.limit * outcomes.ended as f64;
    if bound.metric == Metric::ErrorShare && expected > 0.0 && expected < 1.0 {
        format!(", from only {}", show::counted(outcomes.ended, outcomes.noun))
    } else {
        String::new()
    }
}

/// The step that is furthest above the limit, of those that are above it by more than chance explains. Without that
/// margin, one failure in a rare step would fail a large plan.
fn failing_step(run: &Measurement, bound: Bound) -> Option<Observed> {
    if bound.metric != Metric::ErrorShare || !matches!(bound.relation, Relation::Below | Relation::AtMost) {
        return None;
    }
    let beyond_chance = |outcomes: &Outcomes| {
        let expected = bound.limit * outcomes.ended as f64;
        // Three standard deviations of the binomial distribution, with a continuity correction.
        outcomes.failed as f64 > expected + 3.0 * (expected * (1.0 - bound.limit)).sqrt() + 0.5
    };
    let steps = run.steps.iter().filter(|step| step.kind != PartKind::Group);
    let shares = steps
        .filter_map(|step| Some((Some(outcomes_of(run, step)).filter(beyond_chance)?.failed_share()?, step)));
    let (share, step) = shares.max_by(|a, b| a.0.total_cmp(&b.0))?;
    Some((share, format!("{} of the step {}", show::percent(share), step.name)))
}

/// Requests that wait for a server that hangs would have timed out, had the run not ended first.
fn with_hang(run: &Measurement, outcomes: Outcomes, unanswered: u64, bound: Bound) -> Option<Observed> {
    let silent_ms = run.hung_for_ms()?;
    let all =
        Outcomes { failed: outcomes.failed + unanswered, ended: outcomes.ended + unanswered, ..outcomes };
    let (value, text) = measure(all, bound).filter(|(value, _)| !bound.holds(*value))?;
    Some((value, format!("{text}, with those that got no response in the last {}", show::millis(silent_ms))))
}
