//! The rates between which the capacity lies, and the trials that disagree with them.

use plimsoll_model::result::{BreachKind, TrialRecord};
use plimsoll_model::show;

use super::search::Edge;

/// Searches of one steady server end on different rates, up to this ratio apart, so the bracket begins that much lower.
pub(super) const MARGIN: f64 = 1.02;

pub(super) struct UpperEnd {
    /// The lowest rate that failed twice.
    pub failed: f64,
    /// That, or more if the server has been seen to serve more.
    pub rate: f64,
    /// The rate and the throughput of the trial that served more.
    raised_by: Option<(f64, f64)>,
}

impl UpperEnd {
    /// `edges` are the rates above the answer that failed, the lowest first.
    pub fn of(edges: &[&Edge], is_throughput: bool) -> Option<Self> {
        let is_the_servers =
            |edge: &&&Edge| edge.firm && edge.attempt.cause() != Some(BreachKind::NotDelivered);
        let failed = edges.iter().find(is_the_servers)?.attempt.rate;
        let attempts = || edges.iter().map(|edge| &edge.attempt);
        let best = attempts().max_by(|a, b| a.served.total_cmp(&b.served))?;
        if !is_throughput || best.served <= failed {
            return Some(Self { failed, rate: failed, raised_by: None });
        }
        // A rate is no upper end for a throughput that the server has been seen to exceed.
        let above = attempts().map(|attempt| attempt.rate).find(|rate| *rate >= best.served)?;
        Some(Self {
            failed,
            rate: above.min(MARGIN * best.served),
            raised_by: Some((best.rate, best.served)),
        })
    }
}

/// Explains each way in which the trials, as a person reads them, do not fit the bracket.
pub(super) fn disagreement(
    trials: &[TrialRecord],
    low: Option<f64>,
    high: Option<&UpperEnd>,
) -> Option<String> {
    let rates = |held: bool| {
        trials.iter().filter(move |trial| trial.breaches.is_empty() == held).map(|trial| trial.load.amount())
    };
    let failed_twice = |rate: &f64| rates(false).filter(|other| other == rate).count() >= 2;
    let raised = high.and_then(|high| {
        let (offered, served) = high.raised_by?;
        let [failed, offered, served] = [high.failed, offered, served].map(show::number);
        Some(format!("{failed}/s failed twice, but a trial at {offered}/s served {served}/s"))
    });
    let held_above = high.and_then(|high| {
        let held = rates(true).filter(|rate| *rate > high.rate).reduce(f64::max)?;
        let [held, failed] = [held, high.failed].map(show::number);
        Some(format!("{held}/s held for a short trial, but {failed}/s failed twice"))
    });
    let failed_below = low.and_then(|low| {
        let failed = rates(false).filter(|rate| *rate < low).filter(failed_twice).reduce(f64::min)?;
        let held = rates(true).filter(|rate| *rate >= low).reduce(f64::min)?;
        let [failed, held] = [failed, held].map(show::number);
        Some(format!("{failed}/s failed twice, but {held}/s held at another time"))
    });
    [raised, held_above, failed_below].into_iter().flatten().reduce(|all, one| format!("{all}; {one}"))
}
