//! What is shown while load runs: the view on a terminal, plain lines elsewhere, and the metrics endpoint.
//!
//! [`Live`] hears from the engine once a second and keeps a [`board`]. A thread of its own has [`draw`] make a
//! picture of that and puts it on the [`screen`], so a slow terminal holds up nothing.

mod board;
mod draw;
mod endpoint;
mod forecast;
mod screen;

use std::io::IsTerminal as _;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use board::Board;
pub use endpoint::{Endpoint, address as endpoint_address};
use forecast::Forecast;
use plimsoll_engine::{LoginProgress, Observer};
use plimsoll_model::plan::Load;
use plimsoll_model::requirement::{self, Requirement};
use plimsoll_model::result::{ErrorKind, Measurement, Requests, RunResult, Second, Setup};
use plimsoll_model::secrets::mask;
use plimsoll_model::show;
use plimsoll_report::prometheus::{self, Totals};
use screen::Painter;

use crate::console::{self, Console};

const LOGIN_LINE_EVERY: Duration = Duration::from_secs(5);

pub struct Live {
    board: Arc<Mutex<Board>>,
    /// None where there is no terminal to draw on.
    painter: Option<Painter>,
    quiet: bool,
    endpoint: Option<Endpoint>,
    /// Of the runs that have ended.
    totals: Totals,
    /// Only a study has one.
    forecast: Option<Forecast>,
    /// While users log in: what was being done before, and when a plain line was last printed.
    logging_in: Option<(String, Instant)>,
}

impl Live {
    pub fn of_run(load: &Load, quiet: bool, endpoint: Option<Endpoint>) -> Self {
        let live = Self::new(quiet, endpoint, None);
        let mut board = live.board();
        board.goal_seconds = load.duration.map(|duration| duration.as_secs_f64());
        board.doing = if load.warmup.is_zero() { "starting" } else { "warming up" }.to_owned();
        drop(board);
        live
    }

    pub fn of_study(quiet: bool, endpoint: Option<Endpoint>) -> Self {
        Self::new(quiet, endpoint, Some(Forecast::new()))
    }

    fn new(quiet: bool, endpoint: Option<Endpoint>, forecast: Option<Forecast>) -> Self {
        let board = Arc::new(Mutex::new(Board { is_study: forecast.is_some(), ..Board::default() }));
        let shared = Arc::clone(&board);
        let picture = move |width, height| draw::picture(&lock(&shared), width, height);
        let painter = (!quiet && can_draw()).then(|| Painter::start(picture)).flatten();
        Self { board, painter, quiet, endpoint, totals: Totals::default(), forecast, logging_in: None }
    }

    fn board(&self) -> MutexGuard<'_, Board> {
        lock(&self.board)
    }

    fn change(&self, change: impl FnOnce(&mut Board)) {
        change(&mut self.board());
        self.painter.iter().for_each(Painter::repaint);
    }

    /// A run is about to begin.
    pub fn begin(&mut self, setup: &Setup) {
        self.change(|board| board.begin(setup));
    }

    /// A run of a study has been measured and judged.
    pub fn ended(&mut self, result: &RunResult) {
        self.totals.add(&result.measurement);
        self.publish(None);
        self.change(|board| board.ended(result));
    }

    /// A trial of `sent` seconds has ended, and `left` seconds of load are to come.
    pub fn advance(&mut self, sent: f64, left: f64) {
        self.forecast.iter_mut().for_each(|forecast| forecast.advance(sent, left));
        self.foresee(0.0);
    }

    /// The study ends within this time, however much load is left.
    pub fn end_within(&mut self, time: Duration) {
        self.forecast.iter_mut().for_each(|forecast| forecast.end_within(time));
    }

    fn foresee(&self, into_trial: f64) {
        if let Some(forecast) = &self.forecast {
            self.change(|board| {
                (board.done, board.time_left) =
                    (Some(forecast.done(into_trial)), forecast.in_words(into_trial))
            });
        }
    }

    pub fn doing(&mut self, doing: &str) {
        self.change(|board| board.doing = mask(doing).into_owned());
    }

    /// A line that stays, about a trial or a turn that has ended.
    pub fn line(&self, text: &str) {
        self.change(|board| board.lines.push(mask(text).into_owned()));
        if !self.quiet {
            // Under the view it is printed only at the end, when no time is left.
            let left = if self.painter.is_some() { String::new() } else { self.board().time_left.clone() };
            Console::Stderr
                .print(&format!("{}\n", format!("  {:<76}  {left}", show::printable(text)).trim_end()));
        }
    }

    /// Gives the terminal back.
    pub fn close(&mut self) {
        self.painter = None;
    }

    fn publish(&self, running: Option<&Measurement>) {
        self.endpoint.iter().for_each(|endpoint| {
            endpoint.publish(mask(&prometheus::metrics(&self.totals, running)).into_owned())
        });
    }
}

fn lock(board: &Mutex<Board>) -> MutexGuard<'_, Board> {
    board.lock().unwrap_or_else(PoisonError::into_inner)
}

fn can_draw() -> bool {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    let is_capable = std::env::var_os("TERM").is_some_and(|term| term != "dumb" && !term.is_empty());
    // The view would hide the events of --verbose until it ends.
    let is_verbose = tracing::enabled!(tracing::Level::DEBUG);
    std::io::stderr().is_terminal() && is_capable && !is_set("NO_COLOR") && !is_verbose
}

/// Whether the second that ends at this time gets a plain line. A log gets fewer than a person who watches.
fn is_due(ends_at: u64, is_watched: bool) -> bool {
    ends_at.is_multiple_of(match ends_at {
        _ if is_watched => 1,
        ..=60 => 5,
        61..=600 => 30,
        _ => 300,
    })
}

impl Observer for Live {
    fn requirements(&mut self, requirements: &[Requirement]) {
        self.board().tail.follow(requirements);
    }

    fn logging_in(&mut self, LoginProgress { done, wanted }: LoginProgress) {
        let words = format!("{} of {} logins made", show::count(done), show::count(wanted));
        let doing = self.board().doing.clone();
        let (before, printed) = self.logging_in.get_or_insert((doing, Instant::now()));
        if !self.quiet && self.painter.is_none() && printed.elapsed() >= LOGIN_LINE_EVERY {
            *printed = Instant::now();
            Console::Stderr.print(&format!("  {words}\n"));
        }
        let doing = format!("{before}: {words}");
        self.doing(&doing);
    }

    fn measuring(&mut self) {
        self.logging_in.take().into_iter().for_each(|(before, _)| self.doing(&before));
        if self.forecast.is_none() {
            self.doing("");
        }
    }

    fn totals(&mut self, requests: &requirement::Totals, _: &[requirement::Totals]) {
        let tail = &mut self.board().tail;
        tail.next_ms = tail.statistic.of(&requests.latency);
    }

    fn second(&mut self, second: &Second, so_far: &Requests) {
        self.change(|board| board.add(second, so_far));
        let ends_at = second.at + second.seconds;
        self.foresee(ends_at);
        let is_plain =
            !self.quiet && self.painter.is_none() && self.forecast.is_none() && second.seconds == 1.0;
        let is_last = self.board().goal_seconds.is_some_and(|goal| ends_at >= goal);
        if is_plain && !is_last && is_due(ends_at as u64, std::io::stderr().is_terminal()) {
            let line = self.board().plain_line();
            Console::Stderr.print(&format!("  {line}\n"));
        }
    }

    fn wants_so_far(&self) -> bool {
        self.painter.is_some() || self.endpoint.is_some()
    }

    fn so_far(&mut self, run: &mut Measurement) {
        self.publish(Some(run));
        if self.painter.is_some() {
            let verdict = board::is_worth_judging(run).then(|| plimsoll_diagnosis::diagnose(run));
            self.change(|board| board.look_at(run, verdict));
        }
    }

    fn first_error(&mut self, kind: ErrorKind, words: &str) {
        self.change(|board| drop(board.first_errors.insert(kind, mask(words).into_owned())));
        // In a study, failures are what the trials look for.
        if self.forecast.is_none() {
            console::note(&format!("first {kind} error: {words}"));
        }
    }
}
