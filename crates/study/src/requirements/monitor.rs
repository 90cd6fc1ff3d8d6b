//! Judges requirements once a second while a run goes on: those that have a window, and those that may stop it.

use plimsoll_model::requirement::{
    ALL_STEPS, Condition, Metric, Monitored, Requirement, RequirementFailure, Timing, Totals,
};

use super::Bound;
use super::window::SlidingWindow;

pub struct RequirementMonitor {
    /// The steps, groups and scenarios whose totals it needs.
    parts: Vec<String>,
    checks: Vec<Check>,
    /// It is of a trial of a study, which is never stopped.
    is_trial: bool,
    /// The measured time so far.
    seconds: f64,
    requests_under_way: u64,
    /// For how long requests have been under way and none has ended, in whole seconds.
    silent_seconds: f64,
}

struct Check {
    bound: Bound,
    timing: Timing,
    /// The requirement must hold for each.
    series: Vec<Series>,
    /// The start of the first of the seconds in which it has been broken, if it still is.
    broken_since: Option<f64>,
    record: Monitored,
}

/// The requests, or one of the monitor's parts.
struct Series {
    part: Option<usize>,
    span: Span,
    with_failures: bool,
    under_way: u64,
    has_begun: bool,
}

enum Span {
    Window(SlidingWindow),
    SoFar(Box<Totals>),
}

impl RequirementMonitor {
    /// The run `has_steps` if it is of a plan.
    pub fn new(requirements: &[Requirement], has_steps: bool) -> Self {
        let (mut parts, mut checks) = (Vec::<String>::new(), Vec::new());
        for requirement in requirements.iter().filter(|requirement| requirement.timing.is_monitored()) {
            let Condition::Bound { metric, relation, limit } = requirement.condition else { continue };
            let mut index_of = |name: &str| {
                parts.iter().position(|known| known == name).unwrap_or_else(|| {
                    parts.push(name.to_owned());
                    parts.len() - 1
                })
            };
            let (bound, timing) = (Bound { metric, relation, limit }, requirement.timing);
            let names = subjects(requirement.part.as_deref(), bound, has_steps).into_iter();
            checks.push(Check {
                bound,
                timing,
                series: names.map(|name| Series::new(name.map(&mut index_of), metric, requirement)).collect(),
                broken_since: None,
                record: Monitored { requirement: requirement.to_string(), ..Monitored::default() },
            });
        }
        Self { parts, checks, is_trial: false, seconds: 0.0, requests_under_way: 0, silent_seconds: 0.0 }
    }

    /// A trial is run to its end, since the study must know how the server bore the load.
    #[must_use]
    pub fn of_a_trial(self) -> Self {
        Self { is_trial: true, ..self }
    }

    /// The names of those whose totals [`RequirementMonitor::second`] is to be given, in that order.
    pub fn parts(&self) -> &[String] {
        &self.parts
    }

    /// The run is stopped only while it is `running`: its last seconds are told after its end.
    pub fn second(&mut self, requests: &Totals, parts: &[Totals], running: bool) {
        let is_silent = requests.ended() == 0 && self.requests_under_way > 0;
        self.silent_seconds = if is_silent { self.silent_seconds + requests.seconds } else { 0.0 };
        self.requests_under_way = requests.under_way;
        let start = self.seconds;
        self.seconds += requests.seconds;
        for check in self.checks.iter_mut().filter(|check| check.record.failure.is_none()) {
            let second = Second { requests, parts, start, silent_seconds: self.silent_seconds };
            check.second(&second, running && !self.is_trial);
        }
    }

    pub fn stops_the_run(&self) -> bool {
        self.checks.iter().any(|check| check.record.failure.is_some_and(|failure| failure.stopped_the_run))
    }

    /// A requirement that has no record is judged by the whole run. So it is in a trial that was too short to fail its
    /// windows, or any load would pass; and in one that it would only have stopped.
    pub fn finish(self) -> Vec<Monitored> {
        let fits =
            |timing: Timing| timing.window.is_some() && self.seconds.ceil() as u64 >= timing.shortest_run();
        let kept = self.checks.iter().filter(|check| !self.is_trial || fits(check.timing));
        kept.map(|check| check.record.clone()).collect()
    }
}

/// What a requirement is about: the requests (`None`), or a part. One that names none is about what it would be about
/// at the end of the run.
fn subjects(part: Option<&str>, bound: Bound, has_steps: bool) -> Vec<Option<&str>> {
    match bound.metric {
        _ if part.is_some() || !has_steps => vec![part],
        Metric::ErrorShare => vec![None, Some(ALL_STEPS)],
        Metric::StatusShare(_) if bound.is_upper() => vec![None, Some(ALL_STEPS)],
        Metric::Latency(_) | Metric::Stdev | Metric::Rate => vec![Some(ALL_STEPS)],
        _ => vec![None],
    }
}

/// One second of the run. The last may be shorter.
struct Second<'a> {
    requests: &'a Totals,
    parts: &'a [Totals],
    start: f64,
    silent_seconds: f64,
}

impl Check {
    fn second(&mut self, second: &Second, may_stop: bool) {
        let (bound, timing) = (self.bound, self.timing);
        let values = self.series.iter_mut().filter_map(|series| series.add(second, bound, timing));
        // A second that has nothing to judge neither begins nor ends a time in which the requirement is broken.
        let Some(value) = values.reduce(|a, b| bound.worse(a, b)) else { return };
        self.record.worst = Some(self.record.worst.map_or(value, |worst| bound.worse(worst, value)));
        if bound.holds(value) {
            self.broken_since = None;
            return;
        }
        let at = second.start + second.requests.seconds;
        let broken_for = (at - *self.broken_since.get_or_insert(second.start)).round().max(1.0);
        let stopped_the_run = timing.stops && may_stop;
        // Without a window, a run that goes on is judged at its end.
        if broken_for >= timing.grace as f64 && (timing.window.is_some() || stopped_the_run) {
            self.record.failure = Some(RequirementFailure { at, value, stopped_the_run });
        }
    }
}

impl Series {
    fn new(part: Option<usize>, metric: Metric, requirement: &Requirement) -> Self {
        let needs_latency = matches!(metric, Metric::Latency(_) | Metric::Stdev);
        let span = match requirement.timing.window {
            Some(window) => Span::Window(SlidingWindow::new(window.seconds, needs_latency)),
            None => Span::SoFar(Box::default()),
        };
        Self { part, span, with_failures: requirement.with_failures, under_way: 0, has_begun: false }
    }

    /// Returns the value to judge at the end of this second, if there is one.
    fn add(&mut self, second: &Second, bound: Bound, timing: Timing) -> Option<f64> {
        let own = self.part.map_or(Some(second.requests), |index| second.parts.get(index));
        let mut own = Totals { seconds: second.requests.seconds, ..own.cloned().unwrap_or_default() };
        let failures = std::mem::take(&mut own.failure);
        if self.with_failures {
            own.latency.merge(&failures);
        }
        let was_waiting = std::mem::replace(&mut self.under_way, own.under_way) > 0;
        // Its windows begin when it does, which may be after a delay or after another scenario, and end with it.
        let is_idle = !was_waiting && own.under_way + own.ended() + own.users == 0;
        self.has_begun |= !is_idle;
        let is_early = second.start < timing.after as f64 || !self.has_begun;
        let totals = match &mut self.span {
            Span::Window(_) if is_early => return None,
            Span::Window(window) => {
                // The few samples of a run's last moments must not take the place of a whole second's.
                if own.seconds < 0.5 && !bound.metric.is_a_sum() {
                    window.extend(own);
                } else {
                    window.push(own);
                }
                (window.is_full() || timing.window.is_some_and(|window| window.partial))
                    .then(|| window.totals())?
            }
            Span::SoFar(totals) => {
                totals.merge(&own);
                (!is_early).then(|| (**totals).clone())?
            }
        };
        let is_short = second.requests.seconds < 1.0;
        if is_idle || (is_short && bound.needs_whole_seconds()) {
            return None;
        }
        if totals.ended() > 0 || bound.metric == Metric::Users {
            return bound.metric.value_in(&totals);
        }
        // Nothing has ended. That is no fault while users only think, but it is one if they wait for the server.
        let value = match bound.metric {
            Metric::Latency(_) if bound.is_upper() => Some(second.silent_seconds * 1e3),
            metric => metric.value_in(&totals),
        };
        value.filter(|value| was_waiting && !bound.holds(*value))
    }
}
