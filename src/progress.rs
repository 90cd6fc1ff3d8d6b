//! Shows the runner's events in the live view.

use plimsoll_model::show;
use plimsoll_report::text;
use plimsoll_runner::{Event, Progress};

use crate::live::Live;

impl Progress for Live {
    fn event(&mut self, event: Event) {
        let origin = |replayed| if replayed { " (saved)" } else { "" };
        match event {
            Event::RunStarted(plan) => self.run_started(&plan.into()),
            Event::RunEnded(result) => self.run_ended(result),
            Event::Status(text) => self.set_status(text),
            Event::Estimate { sent, left, limit } => self.estimate(sent, left, limit),
            Event::TrialRepeated { load, reason } => self.log(&format!("at {load}, {reason}")),
            Event::TrialJudged { record, replayed } => self.log(&(text::trial(record) + origin(replayed))),
            Event::TurnEnded { round, variant, name_width, outcome, replayed } => {
                let outcome = match outcome {
                    Ok(run) => format!("{:>9}/s{}", show::number(run.per_second), origin(replayed)),
                    Err(failure) => format!("failed: {}", failure.cause),
                };
                self.log(&format!("round {round}  {variant:<name_width$}  {outcome}"));
            }
            Event::Finished => self.close(),
        }
    }
}
