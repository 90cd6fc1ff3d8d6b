//! Chooses each trial of a capacity search.
//!
//! The rate doubles until it fails. The throughput of an overloaded server is an estimate of its capacity, so rates
//! just below and just above that are tried next. If the estimate is wrong, the search bisects. A rate fails only if it
//! fails twice, and becomes the answer only if it also passes a longer trial.

use plimsoll_model::requirement::{Condition, Metric};
use plimsoll_model::result::{Level, Purpose, ViolationKind};

use super::attempt::{Attempt, FailedRate};
use super::settings::Settings;
use super::timing::Timing;
use crate::trial::iterations::Iterations;
use crate::trial::log::TrialLog;
use crate::trial::spec::{StopReason, Trial, TrialSpec};
use crate::trial::violations;

const MAX_TRIALS: usize = 80;
const MAX_FAILED_CONFIRMATIONS: i32 = 8;
const MAX_RECOVERY_TRIALS: usize = 6;
const MIN_RATE: f64 = 0.2;
/// A queue never empties at exactly its capacity, so an estimate is tried at this share of itself.
const JUST_BELOW: f64 = 0.99;
/// The last trial runs at this multiple of the answer, to find the bottleneck.
const BEYOND: f64 = 1.25;

/// How a search ended, unless it was stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Found,
    /// No rate, however low, meets the requirements.
    NoRate,
    /// Rates that passed at first now fail: the server has died, or it rejects the requests.
    NoLongerServed,
    Unsettled,
}

enum Next {
    Try(f64, Purpose),
    Confirm(f64),
    End(Ending),
}

pub struct Search<'a> {
    pub settings: &'a Settings,
    pub log: TrialLog<'a>,
    pub timing: Timing<'a>,
    /// Every trial, in order.
    pub attempts: Vec<Attempt>,
    /// The rates that passed, except those that a longer trial has since refuted.
    passed: Vec<f64>,
    /// The highest rate that ever passed a trial of full duration, refuted or not.
    pub best_passed: f64,
    pub failed: Vec<FailedRate>,
    pub confirmed: Option<Attempt>,
    failed_confirmations: i32,
    /// Short trials are over, and only a confirmation remains.
    narrowed: bool,
}

impl<'a> Search<'a> {
    pub fn new(trial: &'a mut dyn Trial, settings: &'a Settings) -> Self {
        Self {
            settings,
            log: TrialLog::new(trial),
            timing: Timing::new(settings),
            attempts: Vec::new(),
            passed: Vec::new(),
            best_passed: 0.0,
            failed: Vec::new(),
            confirmed: None,
            failed_confirmations: 0,
            narrowed: false,
        }
    }

    pub fn run(&mut self) -> Result<Ending, StopReason> {
        while self.log.records.len() < MAX_TRIALS {
            match self.next() {
                Next::Try(rate, purpose) => {
                    let attempt = self.decide(rate, purpose)?;
                    // A pass above a confirmed rate reopens the search.
                    self.narrowed &= !attempt.passed();
                    if attempt.may_be_permanent() && !self.recovers()? {
                        return Ok(Ending::NoLongerServed);
                    }
                }
                Next::Confirm(rate) => {
                    if let Some(ending) = self.confirm(rate)? {
                        return Ok(ending);
                    }
                }
                Next::End(ending) => return Ok(ending),
            }
        }
        Ok(Ending::Unsettled)
    }

    /// The lower end of the bracket.
    pub fn low(&self) -> Option<f64> {
        self.passed.iter().copied().reduce(f64::max)
    }

    /// The lowest first.
    pub fn failed_above(&self, rate: f64) -> Vec<&FailedRate> {
        let mut failed: Vec<_> =
            self.failed.iter().rev().filter(|failed| failed.attempt.rate > rate).collect();
        failed.sort_by(|a, b| a.attempt.rate.total_cmp(&b.attempt.rate));
        failed
    }

    fn next(&self) -> Next {
        let Settings { from, ceiling, .. } = *self.settings;
        let low = self.low();
        let failed = self.failed_above(low.unwrap_or(0.0));
        match (low, failed.is_empty()) {
            (None, true) => Next::Try(from.min(ceiling), Purpose::Climb),
            (None, false) => self.descend(&failed),
            (Some(low), true) if low < ceiling => Next::Try((2.0 * low).min(ceiling), Purpose::Climb),
            (Some(low), false) if !self.narrowed => self.narrow(low, &failed),
            (Some(low), _) => self.finish(low),
        }
    }

    /// No rate has passed yet. `failed` has the lowest first.
    fn descend(&self, failed: &[&FailedRate]) -> Next {
        let lowest = &failed[0].attempt;
        let run = &lowest.result.measurement;
        let is_light = lowest.rate <= Settings::DEFAULT_FROM;
        let load_is_not_the_cause = match lowest.cause() {
            Some(ViolationKind::NoSuccess) => true,
            Some(ViolationKind::Errors) => {
                is_light && failed.iter().any(|higher| lowest.fails_like(&higher.attempt, 1.9))
            }
            // Requests that rarely overlap cannot be slowing each other down.
            Some(ViolationKind::Latency) => run.latency_ms.mean.is_some_and(|ms| lowest.rate * ms < 250.0),
            _ => false,
        };
        let fastest_is_too_slow = run.latency_ms.min.is_some_and(|fastest| {
            self.settings.requirements.iter().any(|requirement| {
                matches!(requirement.condition, Condition::Bound { metric: Metric::Latency(_), relation, limit }
                    if fastest > limit && !relation.holds(fastest, limit))
            })
        });
        if ((load_is_not_the_cause || fastest_is_too_slow) && is_light) || lowest.rate <= MIN_RATE {
            return Next::End(Ending::NoRate);
        }
        // If a few requests fail at any rate, each estimate is only a little below the last. Halving shows that sooner.
        let is_progress =
            |estimate: &f64| lowest.cause() != Some(ViolationKind::Errors) || *estimate < 0.7 * lowest.rate;
        match self.estimate(lowest).filter(is_progress) {
            _ if load_is_not_the_cause => Next::Try(Settings::DEFAULT_FROM, Purpose::Climb),
            Some(estimate) => Next::Try((JUST_BELOW * estimate).max(MIN_RATE), Purpose::Narrow),
            None => Next::Try((lowest.rate / 2.0).max(MIN_RATE), Purpose::Climb),
        }
    }

    /// The capacity is between `low` and the first of `failed`.
    fn narrow(&self, low: f64, failed: &[&FailedRate]) -> Next {
        let FailedRate { attempt: upper, rechecked, .. } = failed[0];
        let (high, resolution) = (upper.rate, self.timing.resolution(low));
        let is_closed = high / low <= resolution;
        // A noisy period can fail a rate twice. That shows when the server later does better than it did then.
        let is_refuted = upper.saturated() && low > 1.1 * upper.served;
        if upper.purpose == Purpose::Climb && !rechecked && (is_closed || is_refuted) {
            return Next::Try(high, if is_closed { Purpose::Narrow } else { Purpose::Climb });
        }
        if is_closed {
            // The throughput at the higher rates is a better guide than a short trial that passed.
            let is_reliable = |attempt: &&Attempt| {
                attempt.saturated() && Iterations::of(&attempt.result.measurement).served >= 200
            };
            let throughputs =
                failed.iter().map(|failed| &failed.attempt).filter(is_reliable).map(|it| it.served);
            return Next::Confirm(match upper.served {
                _ if !upper.saturated() => low,
                served if served < low => {
                    (JUST_BELOW * throughputs.fold(served, f64::max)).clamp(low / resolution.powi(2), low)
                }
                served if JUST_BELOW * served > 1.005 * low => JUST_BELOW * served,
                _ => low,
            });
        }
        let candidates = self.estimate(upper).map(|estimate| {
            // The more the server has exceeded the estimate, the larger the next step.
            let step = if low > resolution * estimate { low / estimate } else { resolution - 0.002 };
            [
                JUST_BELOW * estimate,
                (step * low.max(JUST_BELOW * estimate)).min((low * high).sqrt().max(resolution * estimate)),
            ]
        });
        let is_inside = |rate: &f64| *rate > 1.005 * low && *rate < high / 1.005;
        Next::Try(
            candidates.into_iter().flatten().find(is_inside).unwrap_or((low * high).sqrt()),
            Purpose::Narrow,
        )
    }

    /// The bracket is closed: confirm its lower end, then overload the server to find the bottleneck.
    fn finish(&self, low: f64) -> Next {
        if self.confirmed.as_ref().is_none_or(|confirmed| confirmed.rate != low) {
            return Next::Confirm(low);
        }
        let failed = self.failed_above(low);
        let has_overload = failed.iter().any(|FailedRate { attempt, .. }| {
            (1.1..1.5).contains(&(attempt.rate / low))
                && attempt.result.measurement.seconds
                    >= 0.9 * self.timing.trial_seconds(attempt.rate, Purpose::Beyond)
        });
        let cannot_overload =
            failed.first().is_none_or(|it| it.attempt.cause() == Some(ViolationKind::NotDelivered));
        match BEYOND * low {
            rate if has_overload || cannot_overload || rate > self.settings.ceiling => {
                Next::End(Ending::Found)
            }
            rate => Next::Try(rate, Purpose::Beyond),
        }
    }

    /// The throughput of an overloaded trial, unless such estimates have already failed too often.
    fn estimate(&self, failed: &Attempt) -> Option<f64> {
        let misses = self.failed.iter().filter(|failed| failed.attempt.purpose == Purpose::Narrow).count();
        (failed.saturated() && misses < 3).then_some(failed.served)
    }

    /// After a failure that [may be permanent](Attempt::may_be_permanent): whether the server again serves half of a
    /// rate that had passed.
    fn recovers(&mut self) -> Result<bool, StopReason> {
        let Some(low) = self.low() else { return Ok(true) };
        for _ in 0..MAX_RECOVERY_TRIALS {
            if !self.attempt(low / 2.0, Purpose::Climb)?.may_be_permanent() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether confirmations are rejected at any rate, as when sessions last only for a short trial.
    fn outlasts_sessions(&self, failed: &Attempt) -> bool {
        let is_rejected = |it: &Attempt| it.purpose == Purpose::Confirm && it.rejection().is_some();
        is_rejected(failed)
            && self.attempts.iter().any(|higher| is_rejected(higher) && failed.fails_like(higher, 1.25))
    }

    fn confirm(&mut self, rate: f64) -> Result<Option<Ending>, StopReason> {
        let mut attempt = self.decide(rate, Purpose::Confirm)?;
        // The answer is the throughput, and a short pause near the end lowers that without failing the trial.
        if attempt.passed() && attempt.served < JUST_BELOW * rate - 2.0 / attempt.result.measurement.seconds {
            let again = self.attempt(rate, Purpose::Confirm)?;
            if again.passed() && again.served > attempt.served {
                attempt = again;
            }
        }
        self.passed.retain(|passed| *passed < rate);
        self.narrowed = true;
        if attempt.passed() {
            self.passed.push(rate);
            self.confirmed = Some(attempt);
            return Ok(None);
        }
        self.failed_confirmations += 1;
        if attempt.may_be_permanent() && (self.outlasts_sessions(&attempt) || !self.recovers()?) {
            return Ok(Some(Ending::NoLongerServed));
        }
        if self.failed_confirmations == 1 && !attempt.saturated() {
            self.narrowed = false;
        } else {
            // Short trials were misleading, so only long ones count from here, in growing steps down.
            let step = 1.0 + 0.02 * 2f64.powi(self.failed_confirmations - 1);
            let next = (rate / step).min(JUST_BELOW * attempt.served).max(rate / 2.0);
            self.passed =
                vec![next.max(self.confirmed.as_ref().map_or(MIN_RATE, |confirmed| confirmed.rate))];
        }
        Ok((self.failed_confirmations >= MAX_FAILED_CONFIRMATIONS).then_some(Ending::Unsettled))
    }

    /// Tries a rate until two trials agree that it fails, or most agree that it passes. Returns the deciding trial.
    fn decide(&mut self, rate: f64, purpose: Purpose) -> Result<Attempt, StopReason> {
        let rechecked = self.failed.iter().any(|failed| failed.attempt.rate == rate);
        // If a failure is expected, or was seen before, another would only add load.
        let once = rechecked || purpose == Purpose::Beyond || self.failed_confirmations > 1;
        let mut attempt = self.attempt(rate, purpose)?;
        if !attempt.passed() && !once {
            let mut again = self.attempt(rate, purpose)?;
            if again.passed() {
                again = self.attempt(rate, purpose)?;
            }
            // Noise only ever lowers the throughput, so the better of two failures says more about the server.
            if again.passed() || again.served >= attempt.served {
                attempt = again;
            }
        }
        if attempt.passed() {
            self.passed.push(rate);
            if purpose != Purpose::Climb {
                self.best_passed = self.best_passed.max(rate);
            }
        } else {
            if rechecked && attempt.saturated() {
                // Three trials agree on the throughput, so any short trial that passed above it was too short.
                self.passed.retain(|passed| *passed <= attempt.served.max(self.best_passed));
            }
            self.failed.push(FailedRate {
                attempt: attempt.clone(),
                failed_twice: rechecked || !once,
                rechecked,
            });
        }
        Ok(attempt)
    }

    fn attempt(&mut self, rate: f64, purpose: Purpose) -> Result<Attempt, StopReason> {
        let (seconds, seconds_after) =
            (self.timing.trial_seconds(rate, purpose), self.seconds_after(rate, purpose));
        let spec = TrialSpec { purpose, load: Level::Rate(rate), seconds, seconds_after };
        let (result, record) = self.log.run(&spec, |result| {
            let mut found = violations::find(result, &self.settings.requirements);
            found.splice(..0, violations::not_delivered(result, &found, self.timing.unloaded_ms));
            found
        })?;
        let served = self.timing.update(&result.measurement, record.breaches.is_empty()).min(rate);
        let attempt = Attempt { rate, purpose, served, result, violations: record.breaches };
        self.attempts.push(attempt.clone());
        Ok(attempt)
    }

    /// An estimate of the seconds of load that will follow this trial.
    fn seconds_after(&self, rate: f64, purpose: Purpose) -> f64 {
        let low = self.low().unwrap_or(rate);
        let upper = self.failed_above(low).first().map(|failed| &failed.attempt);
        // The first trials are extended because their rates are low, and later ones will not be.
        let seconds =
            |purpose| self.timing.trial_seconds(if upper.is_some() { low } else { 8.0 * rate }, purpose);
        // Half of the rates near the capacity fail, and are tried again.
        let narrowing = match upper.filter(|upper| self.estimate(upper).is_none()) {
            Some(upper) => 1.5 * ((upper.rate / low).ln() / self.timing.resolution(low).ln()).log2().max(0.0),
            None => 3.0,
        };
        // A server whose speed varies fails confirmations, and each of those is run twice.
        let confirmations = if self.has_varied() { 4.0 } else { 1.4 };
        let last = confirmations * seconds(Purpose::Confirm) + seconds(Purpose::Beyond);
        match purpose {
            Purpose::Climb => 4.0 * seconds(Purpose::Climb) + narrowing * seconds(Purpose::Narrow) + last,
            Purpose::Narrow => 0.5 * narrowing * seconds(Purpose::Narrow) + last,
            Purpose::Confirm => last - seconds(Purpose::Confirm),
            _ => 0.0,
        }
    }

    /// Whether some rate failed that was no higher than one that passed.
    fn has_varied(&self) -> bool {
        let rates = |passed| self.attempts.iter().filter(move |it| it.passed() == passed).map(|it| it.rate);
        rates(false).fold(f64::MAX, f64::min) <= rates(true).fold(0.0, f64::max)
    }
}
