//! Measures one step after another, and sees to it that each trial can speak for its step.

use plimsoll_model::result::{Collapse, Level, Measurement, Purpose, RunResult, Step, TrialMetrics};

use super::Settings;
use crate::statistics::middle;
use crate::trial::conditions::breaches;
use crate::trial::flow::Flow;
use crate::trial::rejection::Rejection;
use crate::trial::{Halt, Logbook, Order, figures};

/// A stretched trial holds this many round trips, unless that would take longer than `LONGEST_SECONDS`.
const ROUND_TRIPS: f64 = 4.0;
const LONGEST_SECONDS: f64 = 30.0;
/// A step with less than this share of a lighter step's throughput may be suffering from an earlier one.
const SPOILED: f64 = 0.2;
/// How long a server that a step has brought down is given to come back.
const PATIENCE_SECONDS: f64 = 20.0;

pub(super) struct Run {
    pub load: Level,
    pub result: RunResult,
    figures: TrialMetrics,
    /// The length that was ordered.
    seconds: f64,
}

impl Run {
    fn throughput(&self) -> f64 {
        self.figures.ok_per_second.unwrap_or(0.0)
    }

    /// The status of most of its failures, if it says that a credential is not accepted.
    fn unauthorized(&self) -> Option<u16> {
        match Rejection::of(&self.result.measurement)? {
            rejection @ Rejection::Status(status) if rejection.is_about_credentials() => Some(status),
            _ => None,
        }
    }
}

pub(super) struct Stepper<'a> {
    pub settings: &'a Settings,
    pub log: Logbook<'a>,
    /// The trials that count. The log also has those that were run again.
    pub runs: Vec<Run>,
    /// Once there is one, nothing more is measured.
    pub collapse: Option<Collapse>,
    /// Why the sweep ended, if the server stopped accepting its credential.
    pub rejection: Option<String>,
}

impl Stepper<'_> {
    pub fn measure(&mut self, load: Level, seconds_after: f64) -> Result<(), Halt> {
        if self.collapse.is_some() {
            return Ok(());
        }
        let mut run = self.long_enough(load, seconds_after)?;
        if self.may_be_spoiled(&run) || self.may_have_expired(&run) {
            self.collapse = self.wait_for_health(seconds_after)?;
            if self.collapse.is_some() {
                return Ok(());
            }
            run = self.long_enough(load, seconds_after)?;
        }
        self.runs.push(run);
        Ok(())
    }

    fn long_enough(&mut self, load: Level, seconds_after: f64) -> Result<Run, Halt> {
        let lighter = self.runs.iter().filter(|run| run.load.amount() <= load.amount());
        let mut seconds = lighter.map(|run| run.seconds).fold(self.settings.trial_seconds, f64::max);
        // Repeats keep the length of the first, so that they can be set beside it.
        let stretches = self.settings.stretch && self.runs_at(load).next().is_none();
        loop {
            let run = self.trial(&Order { purpose: Purpose::Measure, load, seconds, seconds_after })?;
            let needed = (ROUND_TRIPS * round_trip(&run.result.measurement)).ceil().min(LONGEST_SECONDS);
            if !stretches || needed <= 1.5 * seconds {
                return Ok(run);
            }
            seconds = needed;
        }
    }

    fn trial(&mut self, order: &Order) -> Result<Run, Halt> {
        let (result, record) = self.log.run(order, |result| breaches(result, &self.settings.requirements))?;
        Ok(Run { load: order.load, result, figures: record.figures, seconds: order.seconds })
    }

    /// Whether it came after a heavier step, and did far worse than its load had given reason to expect.
    fn may_be_spoiled(&self, run: &Run) -> bool {
        let levels = self.levels();
        let nearest = levels.iter().rfind(|level| level.amount() <= run.load.amount());
        let expected = nearest.and_then(|level| self.runs_at(*level).next()).map_or(0.0, Run::throughput);
        levels.last().is_some_and(|heaviest| heaviest.amount() > run.load.amount())
            && run.throughput() < SPOILED * expected
    }

    /// Whether it was refused a credential that the first trial was not. That may have nothing to do with its load.
    fn may_have_expired(&self, run: &Run) -> bool {
        let was_served = |first: &Run| first.throughput() > 0.0 && first.unauthorized().is_none();
        run.unauthorized().is_some() && self.runs.first().is_some_and(was_served)
    }

    /// Repeats the very first trial until it goes as well as it did then.
    fn wait_for_health(&mut self, seconds_after: f64) -> Result<Option<Collapse>, Halt> {
        let (first, after) = (&self.runs[0], self.runs[self.runs.len() - 1].load);
        let order =
            Order { purpose: Purpose::Recover, load: first.load, seconds: first.seconds, seconds_after };
        let (healthy, mut watched_seconds) = (0.5 * first.throughput(), 0.0);
        let mut unauthorized = None;
        while watched_seconds < PATIENCE_SECONDS {
            let run = self.trial(&order)?;
            if run.throughput() >= healthy {
                return Ok(None);
            }
            (watched_seconds, unauthorized) = (watched_seconds + order.seconds, run.unauthorized());
        }
        let Some(status) = unauthorized else {
            return Ok(Some(Collapse { after, back_to: order.load, watched_seconds }));
        };
        let cause =
            format!("answered with status {status} even at {}, which it had served before", order.load);
        self.rejection = Some(format!("The server {cause}."));
        Err(Halt::failed(format!("the server {cause}: the credential may have expired")))
    }

    /// The loads measured so far, from the least to the most.
    pub fn levels(&self) -> Vec<Level> {
        let mut levels: Vec<Level> = self.runs.iter().map(|run| run.load).collect();
        levels.sort_by(|a, b| a.amount().total_cmp(&b.amount()));
        levels.dedup();
        levels
    }

    pub fn runs_at(&self, load: Level) -> impl Iterator<Item = &Run> {
        self.runs.iter().filter(move |run| run.load == load)
    }

    pub fn typical(&self, load: Level) -> Option<&RunResult> {
        middle(self.runs_at(load), |run| run.throughput()).map(|run| &run.result)
    }

    pub fn steps(&self) -> Vec<Step> {
        let step = |load| {
            let all: Vec<&TrialMetrics> = self.runs_at(load).map(|run| &run.figures).collect();
            let rates = || all.iter().filter_map(|figures| figures.ok_per_second);
            Step {
                load,
                repeats: all.len() as u32,
                figures: figures::median(&all),
                least_per_second: rates().reduce(f64::min),
                most_per_second: rates().reduce(f64::max),
            }
        };
        self.levels().into_iter().map(step).collect()
    }
}

/// About how long an iteration takes, in seconds, though the trial may have been too short to see it out.
fn round_trip(run: &Measurement) -> f64 {
    let (flow, ended) = (Flow::of(run), run.requests.ok + run.requests.failed);
    match run.setup.load.rate {
        _ if ended == 0 => run.seconds,
        // Above the capacity the waits grow with the trial, so that no length would be enough for them.
        Some(_) => run.service_ms.min.unwrap_or(0.0) * flow.steps / 1e3,
        // Little's law. Users who think begin in step, and half their think time is enough to spread them.
        None => {
            let ended =
                if run.iterations.is_some() { flow.begun.saturating_sub(flow.waiting) } else { ended };
            flow.waiting as f64 * run.seconds / ended.max(1) as f64 + run.setup.think_seconds() / 2.0
        }
    }
}
