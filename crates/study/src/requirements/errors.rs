//! The failures that a requirement is held against.

use plimsoll_model::requirement::{Metric, Relation};
use plimsoll_model::result::{Measurement, Outcomes, Part, PartKind};
use plimsoll_model::show;

use super::Bound;

pub(super) fn of_part(run: &Measurement, part: &Part, bound: Bound) -> Option<(f64, String)> {
    let outcomes = outcomes_of(run, part);
    let (value, words) = measure(outcomes, bound)?;
    if !bound.holds(value) {
        return Some((value, words));
    }
    with_hang(run, outcomes, part.unfinished, bound).or(Some((value, words + &few(outcomes, bound))))
}

pub(super) fn of_counts(ok: u64, failed: u64, bound: Bound) -> Option<(f64, String)> {
    let outcomes = Outcomes::new("request", ok, failed);
    let (value, words) = measure(outcomes, bound)?;
    Some((value, if bound.holds(value) { words + &few(outcomes, bound) } else { words }))
}

/// A share must hold for requests, steps and pages, and for each step by itself.
pub(super) fn of_run(run: &Measurement, bound: Bound) -> Option<(f64, String)> {
    let outcomes = match bound.metric {
        Metric::ErrorShare => run.worst_outcomes(),
        // Whatever else fails, a request is counted as failed with it.
        _ => Outcomes::new("request", run.requests.ok, run.requests.failed + run.failed_once()),
    };
    let (value, mut words) = measure(outcomes, bound)?;
    if bound.metric == Metric::ErrorShare && outcomes.failed > 0 && !run.steps.is_empty() {
        words += &format!(" of the {}s", outcomes.noun);
    }
    if !bound.holds(value) {
        return Some((value, words));
    }
    let requests = &run.requests;
    let unanswered = requests.unfinished + requests.unsent;
    if let Some(overturned) = failing_step(run, bound).or_else(|| with_hang(run, outcomes, unanswered, bound))
    {
        return Some(overturned);
    }
    words += &few(outcomes, bound);
    if requests.dropped > 0 {
        let dropped = show::counted(requests.dropped, "request");
        words += &format!("; the server dropped {dropped}, which {} sent again", were(requests.dropped));
    }
    // The last few are always due as the run ends.
    if requests.unsent > 1 + requests.sent / 100 {
        words += &format!("; {} were due and never sent", show::count(requests.unsent));
    }
    Some((value, words))
}

/// A login that a busy server refused before the load, and that was repeated, is no failure.
fn outcomes_of(run: &Measurement, part: &Part) -> Outcomes {
    Outcomes::new("sample", part.ok, if part.once { part.failed.min(run.failed_once()) } else { part.failed })
}

fn were(count: u64) -> &'static str {
    if count == 1 { "was" } else { "were" }
}

fn measure(outcomes: Outcomes, bound: Bound) -> Option<(f64, String)> {
    let share = outcomes.failed_share()?;
    Some(match bound.metric {
        Metric::ErrorShare => (share, show::percent(share)),
        _ => (outcomes.failed as f64, show::count(outcomes.failed)),
    })
}

/// A remark, if a server that fails as often as the limit allows might well have shown no failure.
fn few(outcomes: Outcomes, bound: Bound) -> String {
    let expected = bound.limit * outcomes.ended as f64;
    if bound.metric == Metric::ErrorShare && expected > 0.0 && expected < 1.0 {
        format!(", from only {}", show::counted(outcomes.ended, outcomes.noun))
    } else {
        String::new()
    }
}

/// The step that is furthest above the limit, of those that are above it by more than chance explains. Without that
/// margin, one failure in a rare step would fail a large plan.
fn failing_step(run: &Measurement, bound: Bound) -> Option<(f64, String)> {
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

/// What waits for a server that has stopped answering is no failure only because the run ended before its timeout.
fn with_hang(run: &Measurement, outcomes: Outcomes, unanswered: u64, bound: Bound) -> Option<(f64, String)> {
    let silent_ms = run.hung_for_ms()?;
    let all =
        Outcomes { failed: outcomes.failed + unanswered, ended: outcomes.ended + unanswered, ..outcomes };
    let (value, words) = measure(all, bound).filter(|(value, _)| !bound.holds(*value))?;
    Some((value, format!("{words}, with those that got no response in the last {}", show::millis(silent_ms))))
}
