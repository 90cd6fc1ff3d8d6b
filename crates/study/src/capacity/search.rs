//! Chooses each trial of a capacity search.
//!
//! The rate doubles until it is too much. An overloaded server shows its capacity in what it still serves, so
//! that guess is tried next, from just below and just above; where it proves wrong, the gap is halved. A rate
//! fails only by failing twice, and is the answer only by holding for a longer run too.

use plimsoll_model::requirement::{Condition, Metric};
use plimsoll_model::result::{BreachKind, Level, Measurement, Purpose};

use super::attempt::Attempt;
use super::{RESOLUTION, Settings};
use crate::trial::conditions::{breaches, not_delivered};
use crate::trial::flow::{self, Flow};
use crate::trial::{Halt, Logbook, Order, Trial};

const MOST_TRIALS: usize = 80;
const MOST_FAILED_CONFIRMATIONS: i32 = 8;
const MOST_SILENT_TRIALS: usize = 6;
const LOWEST_RATE: f64 = 0.2;
/// A queue fed at exactly its capacity never empties, so a guess is tried at this share of itself.
const SHORT_OF: f64 = 0.99;
/// How far above the answer the server is pushed to see what gives way.
const BEYOND: f64 = 1.25;

/// A rate that failed.
pub(super) struct Edge {
    pub attempt: Attempt,
    /// Whether it failed twice.
    pub firm: bool,
    rechecked: bool,
}

/// How a search that was not halted came to its end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    Found,
    /// No rate, however low, meets the requirements.
    NoRate,
    /// What held at first fails at any rate: the server has died, or it rejects the requests.
    NoLongerServed,
    Unsettled,
}

enum Next {
    Try(f64, Purpose),
    Confirm(f64),
    End(Ending),
}

pub(super) struct Search<'a> {
    pub settings: &'a Settings,
    pub log: Logbook<'a>,
    /// The rates that held, less those that a longer run has since overturned.
    held: Vec<f64>,
    /// Every trial, in the order run.
    pub attempts: Vec<Attempt>,
    /// The highest rate that ever held for a whole trial, overturned or not.
    pub best_held: f64,
    pub edges: Vec<Edge>,
    pub confirmed: Option<Attempt>,
    failed_confirmations: i32,
    /// Whether the time for short trials is over: what remains is to confirm a rate.
    narrowed: bool,
    /// The lowest mean time of a request that was seen, and of a whole iteration.
    unloaded_ms: Option<f64>,
    iteration_ms: Option<f64>,
    /// As in the last trial that held.
    requests_per_iteration: Option<f64>,
    /// The longest wait in a trial in which nothing was answered.
    unanswered_ms: f64,
}

impl<'a> Search<'a> {
    pub fn new(trial: &'a mut dyn Trial, settings: &'a Settings) -> Self {
        Self {
            settings,
            log: Logbook::new(trial),
            held: Vec::new(),
            attempts: Vec::new(),
            best_held: 0.0,
            edges: Vec::new(),
            confirmed: None,
            failed_confirmations: 0,
            narrowed: false,
            unloaded_ms: None,
            iteration_ms: None,
            requests_per_iteration: None,
            unanswered_ms: 0.0,
        }
    }

    pub fn run(&mut self) -> Result<Ending, Halt> {
        while self.log.records.len() < MOST_TRIALS {
            match self.next() {
                Next::Try(rate, purpose) => {
                    let attempt = self.decide(rate, purpose)?;
                    // Whatever holds above a confirmed rate reopens the search.
                    self.narrowed &= attempt.cause().is_some();
                    if attempt.may_last() && !self.comes_back()? {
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

    pub fn low(&self) -> Option<f64> {
        self.held.iter().copied().reduce(f64::max)
    }

    /// The rates above `rate` that failed, the lowest first.
    pub fn edges_above(&self, rate: f64) -> Vec<&Edge> {
        let mut edges: Vec<_> = self.edges.iter().rev().filter(|edge| edge.attempt.rate > rate).collect();
        edges.sort_by(|a, b| a.attempt.rate.total_cmp(&b.attempt.rate));
        edges
    }

    fn next(&self) -> Next {
        let Settings { from, ceiling, .. } = *self.settings;
        let low = self.low();
        let edges = self.edges_above(low.unwrap_or(0.0));
        let (low, edge) = match (low, edges.first()) {
            (None, None) => return Next::Try(from.min(ceiling), Purpose::Climb),
            (None, Some(_)) => return self.descend(&edges),
            (Some(low), None) if low < ceiling => return Next::Try((2.0 * low).min(ceiling), Purpose::Climb),
            (Some(low), None) => return self.finish(low),
            (Some(low), Some(edge)) => (low, edge),
        };
        if self.narrowed {
            return self.finish(low);
        }
        let (high, resolution) = (edge.attempt.rate, self.resolution(low));
        let closed = high / low <= resolution;
        // A spell of noise can fail a rate twice. It shows when the server goes on to do better than it did then.
        let belied = edge.attempt.saturated() && low > 1.1 * edge.attempt.served;
        if edge.attempt.purpose == Purpose::Climb && !edge.rechecked && (closed || belied) {
            return Next::Try(high, if closed { Purpose::Narrow } else { Purpose::Climb });
        }
        if closed {
            // What the rates above were served at is a better guide than a short trial that held.
            let telling =
                |attempt: &&Attempt| attempt.saturated() && Flow::of(&attempt.result.measurement).done >= 200;
            let best = edges.iter().map(|edge| &edge.attempt).filter(telling).map(|attempt| attempt.served);
            return Next::Confirm(match edge.attempt.served {
                _ if !edge.attempt.saturated() => low,
                served if served < low => {
                    (SHORT_OF * best.fold(served, f64::max)).clamp(low / resolution.powi(2), low)
                }
                served if SHORT_OF * served > 1.005 * low => SHORT_OF * served,
                _ => low,
            });
        }
        let guesses = self.guess(&edge.attempt).map(|guess| {
            // The further the guess has been outdone, the longer the next step.
            let step = if low > resolution * guess { low / guess } else { resolution - 0.002 };
            [
                SHORT_OF * guess,
                (step * low.max(SHORT_OF * guess)).min((low * high).sqrt().max(resolution * guess)),
            ]
        });
        let inside = |rate: &f64| *rate > 1.005 * low && *rate < high / 1.005;
        Next::Try(guesses.into_iter().flatten().find(inside).unwrap_or((low * high).sqrt()), Purpose::Narrow)
    }

    /// The smallest step up from `rate` that a trial can tell from it: the excess must come to several requests.
    fn resolution(&self, rate: f64) -> f64 {
        RESOLUTION.max(1.012 + 6.0 / (rate * self.length(rate, Purpose::Narrow))).min(1.25)
    }

    /// After a failure that [may last](Attempt::may_last), whether the server again serves half a rate that it had held.
    fn comes_back(&mut self) -> Result<bool, Halt> {
        let Some(low) = self.low() else { return Ok(true) };
        for _ in 0..MOST_SILENT_TRIALS {
            if !self.attempt(low / 2.0, Purpose::Climb)?.may_last() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether confirmations are rejected whatever their rate, as when sessions last only for a short trial.
    fn outlasts_sessions(&self, failed: &Attempt) -> bool {
        let is_rejected = |it: &Attempt| it.purpose == Purpose::Confirm && it.rejection().is_some();
        is_rejected(failed)
            && self.attempts.iter().any(|higher| is_rejected(higher) && failed.fails_like(higher, 1.25))
    }

    /// What an overloaded trial served, unless such guesses have already failed too often.
    fn guess(&self, failed: &Attempt) -> Option<f64> {
        let failed_near = self.edges.iter().filter(|edge| edge.attempt.purpose == Purpose::Narrow).count();
        (failed.saturated() && failed_near < 3).then_some(failed.served)
    }

    /// Nothing has held yet. `edges` are the rates that failed, the lowest first.
    fn descend(&self, edges: &[&Edge]) -> Next {
        let lowest = &edges[0].attempt;
        let run = &lowest.result.measurement;
        let light = lowest.rate <= Settings::DEFAULT_FROM;
        let hopeless = match lowest.cause() {
            Some(BreachKind::NoSuccess) => true,
            Some(BreachKind::Errors) => {
                light && edges.iter().any(|higher| lowest.fails_like(&higher.attempt, 1.9))
            }
            // Requests that seldom overlap cannot be slowing each other.
            Some(BreachKind::Latency) => run.latency_ms.mean.is_some_and(|ms| lowest.rate * ms < 250.0),
            _ => false,
        };
        let beyond_reach = run.latency_ms.min.is_some_and(|quickest| {
            self.settings.requirements.iter().any(|requirement| {
                matches!(requirement.condition, Condition::Bound { metric: Metric::Latency(_), relation, limit }
                    if quickest > limit && !relation.holds(quickest, limit))
            })
        });
        if ((hopeless || beyond_reach) && light) || lowest.rate <= LOWEST_RATE {
            return Next::End(Ending::NoRate);
        }
        // If a few fail at any rate, each guess is only a little lower than the last. Half the rate tells at once.
        let is_a_step =
            |guess: &f64| lowest.cause() != Some(BreachKind::Errors) || *guess < 0.7 * lowest.rate;
        match self.guess(lowest).filter(is_a_step) {
            _ if hopeless => Next::Try(Settings::DEFAULT_FROM, Purpose::Climb),
            Some(guess) => Next::Try((SHORT_OF * guess).max(LOWEST_RATE), Purpose::Narrow),
            None => Next::Try((lowest.rate / 2.0).max(LOWEST_RATE), Purpose::Climb),
        }
    }

    /// The bracket is closed: confirm its lower end, then look beyond it.
    fn finish(&self, low: f64) -> Next {
        if self.confirmed.as_ref().is_none_or(|confirmed| confirmed.rate != low) {
            return Next::Confirm(low);
        }
        let edges = self.edges_above(low);
        let seen = edges.iter().any(|Edge { attempt, .. }| {
            (1.1..1.5).contains(&(attempt.rate / low))
                && attempt.result.measurement.seconds >= 0.9 * self.length(attempt.rate, Purpose::Beyond)
        });
        let ours = edges.first().is_none_or(|edge| edge.attempt.cause() == Some(BreachKind::NotDelivered));
        match BEYOND * low {
            rate if seen || ours || rate > self.settings.ceiling => Next::End(Ending::Found),
            rate => Next::Try(rate, Purpose::Beyond),
        }
    }

    fn confirm(&mut self, rate: f64) -> Result<Option<Ending>, Halt> {
        let mut attempt = self.decide(rate, Purpose::Confirm)?;
        // The answer is what was served, and a hiccup near the end takes from that without failing the trial.
        if attempt.cause().is_none()
            && attempt.served < SHORT_OF * rate - 2.0 / attempt.result.measurement.seconds
        {
            let again = self.attempt(rate, Purpose::Confirm)?;
            if again.cause().is_none() && again.served > attempt.served {
                attempt = again;
            }
        }
        self.held.retain(|held| *held < rate);
        self.narrowed = true;
        if attempt.cause().is_none() {
            self.held.push(rate);
            self.confirmed = Some(attempt);
            return Ok(None);
        }
        self.failed_confirmations += 1;
        if attempt.may_last() && (self.outlasts_sessions(&attempt) || !self.comes_back()?) {
            return Ok(Some(Ending::NoLongerServed));
        }
        if self.failed_confirmations == 1 && !attempt.saturated() {
            self.narrowed = false;
        } else {
            // Short trials have misled, so only long ones count from here, in growing steps down.
            let step = 1.0 + 0.02 * 2f64.powi(self.failed_confirmations - 1);
            let next = (rate / step).min(SHORT_OF * attempt.served).max(rate / 2.0);
            self.held =
                vec![next.max(self.confirmed.as_ref().map_or(LOWEST_RATE, |confirmed| confirmed.rate))];
        }
        Ok((self.failed_confirmations >= MOST_FAILED_CONFIRMATIONS).then_some(Ending::Unsettled))
    }

    /// Tries a rate until two trials agree that it fails, or most agree that it holds. Returns the deciding one.
    fn decide(&mut self, rate: f64, purpose: Purpose) -> Result<Attempt, Halt> {
        let rechecked = self.edges.iter().any(|edge| edge.attempt.rate == rate);
        // Where a failure is expected, or was seen before, another would add only load.
        let once = rechecked || purpose == Purpose::Beyond || self.failed_confirmations > 1;
        let mut attempt = self.attempt(rate, purpose)?;
        if attempt.cause().is_some() && !once {
            let mut again = self.attempt(rate, purpose)?;
            if again.cause().is_none() {
                again = self.attempt(rate, purpose)?;
            }
            // Noise only ever takes throughput away, so of two failures the better says more of the server.
            if again.cause().is_none() || again.served >= attempt.served {
                attempt = again;
            }
        }
        if attempt.cause().is_some() {
            if rechecked && attempt.saturated() {
                // Three trials agree on what it serves, so a brief one that held above that was too brief.
                self.held.retain(|held| *held <= attempt.served.max(self.best_held));
            }
            self.edges.push(Edge { attempt: attempt.clone(), firm: rechecked || !once, rechecked });
        } else {
            self.held.push(rate);
            if purpose != Purpose::Climb {
                self.best_held = self.best_held.max(rate);
            }
        }
        Ok(attempt)
    }

    fn attempt(&mut self, rate: f64, purpose: Purpose) -> Result<Attempt, Halt> {
        let (seconds, seconds_after) = (self.length(rate, purpose), self.seconds_after(rate, purpose));
        let order = Order { purpose, load: Level::Rate(rate), seconds, seconds_after };
        let (result, record) = self.log.run(&order, |result| {
            let mut found = breaches(result, &self.settings.requirements);
            found.splice(..0, not_delivered(result, &found, self.unloaded_ms));
            found
        })?;
        let served = self.learn_from(&result.measurement, record.breaches.is_empty()).min(rate);
        let attempt = Attempt { rate, purpose, served, result, breaches: record.breaches };
        self.attempts.push(attempt.clone());
        Ok(attempt)
    }

    /// About how many seconds of load will follow this trial.
    fn seconds_after(&self, rate: f64, purpose: Purpose) -> f64 {
        let low = self.low().unwrap_or(rate);
        let edge = self.edges_above(low).first().map(|edge| &edge.attempt);
        // The first trials are stretched for their low rates, which says nothing of the later ones.
        let length = |purpose| self.length(if edge.is_some() { low } else { 8.0 * rate }, purpose);
        // Half of the rates near the limit fail, and are tried again.
        let narrowing = match edge.filter(|edge| self.guess(edge).is_none()) {
            Some(edge) => 1.5 * ((edge.rate / low).ln() / self.resolution(low).ln()).log2().max(0.0),
            None => 3.0,
        };
        // A server whose speed varies fails confirmations, and each of those is run twice.
        let confirmations = if self.has_varied() { 4.0 } else { 1.4 };
        let last = confirmations * length(Purpose::Confirm) + length(Purpose::Beyond);
        match purpose {
            Purpose::Climb => 4.0 * length(Purpose::Climb) + narrowing * length(Purpose::Narrow) + last,
            Purpose::Narrow => 0.5 * narrowing * length(Purpose::Narrow) + last,
            Purpose::Confirm => last - length(Purpose::Confirm),
            _ => 0.0,
        }
    }

    /// Whether a rate has failed that was no higher than one that has held.
    fn has_varied(&self) -> bool {
        let rates =
            |held| self.attempts.iter().filter(move |it| it.cause().is_none() == held).map(|it| it.rate);
        rates(false).fold(f64::MAX, f64::min) <= rates(true).fold(0.0, f64::max)
    }

    /// Notes what the run shows of the server. Returns the iterations that it served a second.
    fn learn_from(&mut self, run: &Measurement, held: bool) -> f64 {
        let lower = |lowest: Option<f64>, ms: f64| Some(lowest.map_or(ms, |lowest| lowest.min(ms)));
        match run.service_ms.mean.filter(|_| run.requests.ok > 0) {
            Some(ms) => {
                let whole = run.iterations.as_ref().and_then(|_| Flow::of(run).iteration_ms());
                self.unloaded_ms = lower(self.unloaded_ms, ms);
                self.iteration_ms = lower(self.iteration_ms, whole.unwrap_or(ms));
            }
            None => self.unanswered_ms = self.unanswered_ms.max(run.waiting.oldest_ms.unwrap_or(0.0)),
        }
        let served = flow::served(run, self.iteration_ms);
        if held {
            self.requests_per_iteration = flow::requests_per_iteration(run);
            return served;
        }
        // Past the edge many iterations are half done, so the work shows better in their requests.
        let each = self.requests_per_iteration.or(flow::requests_per_iteration(run));
        run.requests.ok_per_second.zip(each).map_or(served, |(ok, each)| ok / each)
    }

    /// A trial is stretched where its usual length would hold too few requests, or too few round trips, to judge.
    fn length(&self, rate: f64, purpose: Purpose) -> f64 {
        let Settings { trial_seconds, confirm_seconds, .. } = *self.settings;
        let (usual, requests, longest, round_trips) = match purpose {
            Purpose::Climb => (trial_seconds.min(1.0), 10.0, 10.0, 8.0),
            Purpose::Confirm => (confirm_seconds, 200.0, 15.0, 16.0),
            Purpose::Beyond => (trial_seconds.min(5.0), 40.0, 10.0, 8.0),
            // Twice the requests see half the excess, which is worth a few seconds.
            _ => (trial_seconds, (3.0 * rate).clamp(80.0, 160.0), 10.0, 8.0),
        };
        let round_trips = round_trips * self.iteration_ms.unwrap_or(self.unanswered_ms) / 1e3;
        let stretched = ((requests / rate).min(longest).max(round_trips.min(3.0 * longest)) * 10.0).round();
        usual.max(stretched / 10.0)
    }
}
