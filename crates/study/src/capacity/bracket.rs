//! The rates between which the capacity lies, and the trials that disagree with them.

use plimsoll_model::result::{TrialRecord, ViolationKind};
use plimsoll_model::show;

use super::attempt::FailedRate;

/// Searches of the same steady server differ by up to this ratio, so the bracket starts that much below the answer.
pub const MARGIN: f64 = 1.02;

pub struct UpperBound {
    /// The lowest rate that failed twice.
    failed: f64,
    /// That rate, or a higher one if some trial had a higher throughput.
    pub rate: f64,
    /// The rate and the throughput of that trial.
    raised_by: Option<(f64, f64)>,
}

impl UpperBound {
    /// `failures` are above the answer, the lowest first.
    pub fn of(failures: &[&FailedRate], limit_is_throughput: bool) -> Option<Self> {
        let is_conclusive = |failure: &&&FailedRate| {
            failure.failed_twice && failure.attempt.cause() != Some(ViolationKind::NotDelivered)
        };
        let failed = failures.iter().find(is_conclusive)?.attempt.rate;
        let attempts = || failures.iter().map(|failure| &failure.attempt);
        let best = attempts().max_by(|a, b| a.served.total_cmp(&b.served))?;
        if !limit_is_throughput || best.served <= failed {
            return Some(Self { failed, rate: failed, raised_by: None });
        }
        // A rate is not an upper bound if the server's throughput has exceeded it.
        let above = attempts().map(|attempt| attempt.rate).find(|rate| *rate >= best.served)?;
        Some(Self {
            failed,
            rate: above.min(MARGIN * best.served),
            raised_by: Some((best.rate, best.served)),
        })
    }
}

/// Describes each way in which the table of trials seems to contradict the bracket.
pub fn disagreement(trials: &[TrialRecord], low: Option<f64>, high: Option<&UpperBound>) -> Option<String> {
    let rates = |passed: bool| {
        trials
            .iter()
            .filter(move |trial| trial.breaches.is_empty() == passed)
            .map(|trial| trial.load.amount())
    };
    let failed_twice = |rate: &f64| rates(false).filter(|other| other == rate).count() >= 2;
    let raised = high.and_then(|high| {
        let (offered, served) = high.raised_by?;
        let [failed, offered, served] = [high.failed, offered, served].map(show::number);
        Some(format!("{failed}/s failed twice, but a trial at {offered}/s served {served}/s"))
    });
    let passed_above = high.and_then(|high| {
        let passed = rates(true).filter(|rate| *rate > high.rate).reduce(f64::max)?;
        let [passed, failed] = [passed, high.failed].map(show::number);
        Some(format!("{passed}/s passed a short trial, but {failed}/s failed twice"))
    });
    let failed_below = low.and_then(|low| {
        let failed = rates(false).filter(|rate| *rate < low).filter(failed_twice).reduce(f64::min)?;
        let passed = rates(true).filter(|rate| *rate >= low).reduce(f64::min)?;
        let [failed, passed] = [failed, passed].map(show::number);
        Some(format!("{failed}/s failed twice, but {passed}/s passed at another time"))
    });
    [raised, passed_above, failed_below].into_iter().flatten().reduce(|all, one| format!("{all}; {one}"))
}
