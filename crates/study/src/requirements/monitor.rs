//! Judges requirements every second during a run: those that have a window, and those that may stop it.

use plimsoll_model::requirement::{
    ALL_STEPS, Metric, Monitored, Requirement, RequirementFailure, Timing, Totals,
};

use super::bound::Bound;
use super::window::SlidingWindow;

pub struct RequirementMonitor {
    /// The steps, groups and scenarios whose totals it needs.
    parts: Vec<String>,
    checks: Vec<Check>,
    /// The run is a study's trial, which is never stopped.
    is_trial: bool,
    /// The measured time so far.
    seconds: f64,
    requests_in_flight: u64,
    /// How long requests have been in flight and none has finished, in whole seconds.
    silent_seconds: f64,
}

struct Check {
    bound: Bound,
    timing: Timing,
    /// The requirement must hold for each.
    series: Vec<Series>,
    /// When its current violation began.
    violated_since: Option<f64>,
    record: Monitored,
}

/// The requests, or one of the monitor's parts.
struct Series {
    part: Option<usize>,
    span: Span,
    with_failures: bool,
    in_flight: u64,
    has_started: bool,
}

enum Span {
    Window(SlidingWindow),
    SoFar(Box<Totals>),
}

impl RequirementMonitor {
    /// `has_steps` is true for a plan.
    pub fn new(requirements: &[Requirement], has_steps: bool) -> Self {
        let (mut parts, mut checks) = (Vec::<String>::new(), Vec::new());
        for requirement in requirements.iter().filter(|requirement| requirement.timing.is_monitored()) {
            let Some(bound) = Bound::of(requirement) else { continue };
            let mut index_of = |name: &str| {
                parts.iter().position(|known| known == name).unwrap_or_else(|| {
                    parts.push(name.to_owned());
                    parts.len() - 1
                })
            };
            let names = subjects(requirement.part.as_deref(), bound, has_steps).into_iter();
            checks.push(Check {
                bound,
                timing: requirement.timing,
                series: names
                    .map(|name| Series::new(name.map(&mut index_of), bound.metric, requirement))
                    .collect(),
                violated_since: None,
                record: Monitored { requirement: requirement.to_string(), ..Monitored::default() },
            });
        }
        Self { parts, checks, is_trial: false, seconds: 0.0, requests_in_flight: 0, silent_seconds: 0.0 }
    }

    /// A trial is run to its end, since the study must know how the server handled the load.
    #[must_use]
    pub fn for_trial(self) -> Self {
        Self { is_trial: true, ..self }
    }

    /// The parts whose totals [`RequirementMonitor::second`] needs, in that order.
    pub fn parts(&self) -> &[String] {
        &self.parts
    }

    /// The run is stopped only while it is `running`: its last seconds are reported after it has ended.
    pub fn second(&mut self, requests: &Totals, parts: &[Totals], running: bool) {
        let is_silent = requests.ended() == 0 && self.requests_in_flight > 0;
        self.silent_seconds = if is_silent { self.silent_seconds + requests.seconds } else { 0.0 };
        self.requests_in_flight = requests.in_flight;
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

    /// A requirement that has no record is judged on the whole run. In a trial, that applies to one without a window,
    /// and to one whose windows the trial is too short to fail, since any load would pass those.
    pub fn finish(self) -> Vec<Monitored> {
        let fits =
            |timing: Timing| timing.window.is_some() && self.seconds.ceil() as u64 >= timing.shortest_run();
        let kept = self.checks.iter().filter(|check| !self.is_trial || fits(check.timing));
        kept.map(|check| check.record.clone()).collect()
    }
}

/// What a requirement applies to: the requests (`None`), or a part. One that names no part applies to the same as when
/// it is judged at the end of the run.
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
        // A second that has nothing to judge neither starts nor ends a violation.
        let Some(value) = values.reduce(|a, b| bound.worse(a, b)) else { return };
        self.record.worst = Some(self.record.worst.map_or(value, |worst| bound.worse(worst, value)));
        if bound.holds(value) {
            self.violated_since = None;
            return;
        }
        let at = second.start + second.requests.seconds;
        let violated_for = (at - *self.violated_since.get_or_insert(second.start)).round().max(1.0);
        let stopped_the_run = timing.stops && may_stop;
        // Without a window, a run that is not stopped is judged at its end.
        if violated_for >= timing.grace as f64 && (timing.window.is_some() || stopped_the_run) {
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
        Self { part, span, with_failures: requirement.with_failures, in_flight: 0, has_started: false }
    }

    /// Returns the value to judge at the end of this second, if there is one.
    fn add(&mut self, second: &Second, bound: Bound, timing: Timing) -> Option<f64> {
        let own = self.part.map_or(Some(second.requests), |index| second.parts.get(index));
        let mut own = Totals { seconds: second.requests.seconds, ..own.cloned().unwrap_or_default() };
        let failures = std::mem::take(&mut own.failure);
        if self.with_failures {
            own.latency.merge(&failures);
        }
        let was_waiting = std::mem::replace(&mut self.in_flight, own.in_flight) > 0;
        // Its windows start when it does, which may be after a delay or after another scenario, and end with it.
        let is_idle = !was_waiting && own.in_flight + own.ended() + own.users == 0;
        self.has_started |= !is_idle;
        let is_early = second.start < timing.after as f64 || !self.has_started;
        let totals = match &mut self.span {
            Span::Window(_) if is_early => return None,
            Span::Window(window) => {
                // The few samples of a run's partial last second must not replace those of a whole second.
                if own.seconds < 0.5 && !bound.metric.is_cumulative() {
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
        // Nothing has finished. That is fine during think time, but not while users wait for the server.
        let value = match bound.metric {
            Metric::Latency(_) if bound.is_upper() => Some(second.silent_seconds * 1e3),
            metric => metric.value_in(&totals),
        };
        value.filter(|value| was_waiting && !bound.holds(*value))
    }
}
