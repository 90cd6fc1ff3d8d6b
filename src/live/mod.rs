//! What is shown while load runs: the view on a terminal, plain lines elsewhere, and the metrics endpoint.
//!
//! [`Live`] gets an update from the engine every second, and keeps it in a [`state`]. The [`painter`] has its own thread
//! to [`draw`] that, so a slow terminal delays nothing.

mod ansi;
mod draw;
mod endpoint;
mod eta;
mod painter;
mod state;

use std::io::IsTerminal as _;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

pub use endpoint::{Endpoint, address as endpoint_address};
use eta::Eta;
use painter::Painter;
use plimsoll_engine::{LoginProgress, Observer};
use plimsoll_model::plan::Load;
use plimsoll_model::requirement::{self, Requirement};
use plimsoll_model::result::{ErrorKind, Measurement, Requests, Second};
use plimsoll_model::secrets::mask;
use plimsoll_model::show;
use plimsoll_report::prometheus::{self, Totals};
use plimsoll_report::text;
use plimsoll_runner::{Event, Progress};
use state::State;

use crate::console::{self, Console};

const LOGIN_LINE_INTERVAL: Duration = Duration::from_secs(5);

pub struct Live {
    state: Arc<Mutex<State>>,
    /// None where there is no terminal to draw on.
    painter: Option<Painter>,
    quiet: bool,
    endpoint: Option<Endpoint>,
    /// Of the runs that have ended.
    totals: Totals,
    /// Only a study has one.
    eta: Option<Eta>,
    /// While users log in: the status before that, and when a plain line was last printed.
    logging_in: Option<(String, Instant)>,
}

impl Live {
    pub fn of_run(load: &Load, quiet: bool, endpoint: Option<Endpoint>) -> Self {
        let live = Self::new(quiet, endpoint, None);
        let mut state = live.state();
        state.duration_seconds = load.duration.map(|duration| duration.as_secs_f64());
        state.status = if load.warmup.is_zero() { "starting" } else { "warming up" }.to_owned();
        drop(state);
        live
    }

    pub fn of_study(quiet: bool, endpoint: Option<Endpoint>) -> Self {
        Self::new(quiet, endpoint, Some(Eta::new()))
    }

    fn new(quiet: bool, endpoint: Option<Endpoint>, eta: Option<Eta>) -> Self {
        let state = Arc::new(Mutex::new(State { is_study: eta.is_some(), ..State::default() }));
        let shared = Arc::clone(&state);
        let draw = move |width, height| draw::frame(&lock(&shared), width, height);
        let painter = (!quiet && can_draw()).then(|| Painter::start(draw)).flatten();
        tracing::debug!(is_drawn = painter.is_some(), quiet, "starting the live view");
        Self { state, painter, quiet, endpoint, totals: Totals::default(), eta, logging_in: None }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    fn update(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.state());
        self.painter.iter().for_each(Painter::repaint);
    }

    fn show_eta(&self, into_trial: f64) {
        if let Some(eta) = &self.eta {
            self.update(|state| {
                (state.done, state.time_left) = (Some(eta.done(into_trial)), eta.time_left(into_trial))
            });
        }
    }

    fn set_status(&mut self, status: &str) {
        self.update(|state| state.status = mask(status).into_owned());
    }

    /// A permanent line about a finished trial, or a finished run of a variant.
    fn log(&self, text: &str) {
        self.update(|state| state.lines.push(mask(text).into_owned()));
        if !self.quiet {
            // Under the view it is printed only at the end, when no time is left.
            let left = if self.painter.is_some() { String::new() } else { self.state().time_left.clone() };
            Console::Stderr
                .print(&format!("{}\n", format!("  {:<76}  {left}", show::printable(text)).trim_end()));
        }
    }

    /// Ends the view and restores the terminal.
    pub fn close(&mut self) {
        self.painter = None;
    }

    fn publish(&self, running: Option<&Measurement>) {
        self.endpoint.iter().for_each(|endpoint| {
            endpoint.publish(mask(&prometheus::metrics(&self.totals, running)).into_owned())
        });
    }
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

fn can_draw() -> bool {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    let is_capable = std::env::var_os("TERM").is_some_and(|term| term != "dumb" && !term.is_empty());
    // The view would hide the events of --verbose until it ends.
    let is_verbose = tracing::enabled!(tracing::Level::DEBUG);
    std::io::stderr().is_terminal() && is_capable && !is_set("NO_COLOR") && !is_verbose
}

/// Whether the second that ends at this time gets a plain line. A log file gets fewer than a terminal.
fn is_due(ends_at: u64, is_terminal: bool) -> bool {
    ends_at.is_multiple_of(match ends_at {
        _ if is_terminal => 1,
        ..=60 => 5,
        61..=600 => 30,
        _ => 300,
    })
}

impl Progress for Live {
    fn event(&mut self, event: Event) {
        let origin = |replayed| if replayed { " (saved)" } else { "" };
        match event {
            Event::RunStarted(plan) => self.update(|state| state.run_started(&plan.into())),
            Event::RunEnded(result) => {
                self.totals.add(&result.measurement);
                self.publish(None);
                self.update(|state| state.run_ended(result));
            }
            Event::Status(text) => self.set_status(text),
            Event::Estimate { sent, left, limit } => {
                self.eta.iter_mut().for_each(|eta| eta.update(sent, left, limit));
                self.show_eta(0.0);
            }
            Event::TrialRepeated { load, reason } => self.log(&format!("at {load}, {reason}")),
            Event::TrialJudged { record, replayed } => self.log(&(text::trial(record) + origin(replayed))),
            Event::TurnEnded { round, variant, name_width, outcome, replayed } => {
                let outcome = match outcome {
                    Ok(run) => format!("{:>9}/s{}", show::number(run.per_second), origin(replayed)),
                    Err(failure) => format!("failed: {}", failure.cause),
                };
                self.log(&format!("round {round}  {variant:<name_width$}  {outcome}"));
            }
            Event::ScenarioEnded { number, count, name_width, scenario, replayed } => {
                self.log(&(text::scenario(scenario, number, count, name_width) + origin(replayed)));
            }
            Event::Finished => self.close(),
        }
    }
}

impl Observer for Live {
    fn requirements(&mut self, requirements: &[Requirement]) {
        self.state().tail.follow(requirements);
    }

    fn logging_in(&mut self, LoginProgress { done, wanted }: LoginProgress) {
        let text = format!("{} of {} users logged in", show::count(done), show::count(wanted));
        let status = self.state().status.clone();
        let (before, printed) = self.logging_in.get_or_insert((status, Instant::now()));
        if !self.quiet && self.painter.is_none() && printed.elapsed() >= LOGIN_LINE_INTERVAL {
            *printed = Instant::now();
            Console::Stderr.print(&format!("  {text}\n"));
        }
        let status = format!("{before}: {text}");
        self.set_status(&status);
    }

    fn measuring(&mut self) {
        self.logging_in.take().into_iter().for_each(|(before, _)| self.set_status(&before));
        if self.eta.is_none() {
            self.set_status("");
        }
    }

    fn totals(&mut self, requests: &requirement::Totals, _: &[requirement::Totals]) {
        let tail = &mut self.state().tail;
        tail.next_ms = tail.statistic.of(&requests.latency);
    }

    fn second(&mut self, second: &Second, so_far: &Requests) {
        self.update(|state| state.add(second, so_far));
        let ends_at = second.at + second.seconds;
        self.show_eta(ends_at);
        let is_plain = !self.quiet && self.painter.is_none() && self.eta.is_none() && second.seconds == 1.0;
        let is_last = self.state().duration_seconds.is_some_and(|duration| ends_at >= duration);
        if is_plain && !is_last && is_due(ends_at as u64, std::io::stderr().is_terminal()) {
            let line = self.state().plain_line();
            Console::Stderr.print(&format!("  {line}\n"));
        }
    }

    fn wants_partial_result(&self) -> bool {
        self.painter.is_some() || self.endpoint.is_some()
    }

    fn partial_result(&mut self, run: &mut Measurement) {
        self.publish(Some(run));
        if self.painter.is_some() {
            let verdict = state::is_worth_diagnosing(run).then(|| plimsoll_diagnosis::diagnose(run));
            self.update(|state| state.update_from(run, verdict));
        }
    }

    fn first_error(&mut self, kind: ErrorKind, text: &str) {
        self.update(|state| drop(state.first_errors.insert(kind, mask(text).into_owned())));
        // In a study, failures are what the trials look for.
        if self.eta.is_none() {
            console::note(&format!("first {kind} error: {text}"));
        }
    }
}
