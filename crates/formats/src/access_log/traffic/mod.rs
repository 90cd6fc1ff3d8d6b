//! What a log adds up to, in one pass. Memory depends on the time that it covers, and not on its lines or URLs.

mod frequent;
mod mix;
mod plan;
mod timeline;

use plimsoll_model::Invalid;
use plimsoll_model::result::{Traffic, WrittenPlan};

pub use plan::PlanOptions;

use super::entry::{Entry, Time};
use super::read::{self, Sink, Source};
use super::target;

/// How the user agents of load testers begin.
const LOAD_TESTERS: [&str; 8] =
    ["plimsoll/", "ApacheBench/", "Grafana k6/", "k6/", "h2load ", "oha/", "hey/", "Artillery "];

pub struct Survey {
    pub traffic: Traffic,
    /// The text of a plan with the same mix, and a summary of it.
    pub plan: Option<(String, WrittenPlan)>,
}

impl Survey {
    /// Reads the files as one log: their order, and that of their lines, does not matter.
    pub fn read(source: Source, plan: Option<PlanOptions>) -> Result<Self, Invalid> {
        let mut counts = Counts { plan: plan.map(plan::Planner::new), ..Counts::default() };
        let files = read::all(source, &mut counts)?;
        let traffic = Traffic {
            requests: files.iter().map(|file| file.requests).sum(),
            unreadable_lines: files.iter().map(|file| file.unreadable_lines).sum(),
            rates: counts.timeline.rates(),
            mix: counts.mix.finish(),
            from_load_testers: counts.from_load_testers,
            files,
        };
        Ok(Self { plan: counts.plan.map(|planner| planner.write(&traffic)).transpose()?, traffic })
    }
}

#[derive(Default)]
struct Counts {
    timeline: timeline::Timeline,
    mix: mix::MixCounter,
    plan: Option<plan::Planner>,
    from_load_testers: u64,
}

impl Sink for Counts {
    fn add(&mut self, time: Time, entry: &Entry) -> Result<(), Invalid> {
        self.timeline.add(time.seconds.floor() as i64)?;
        let target = target::sendable(entry);
        self.mix.add(entry, target.as_deref());
        if let Some(planner) = &mut self.plan {
            planner.add(entry, target.as_deref());
        }
        let agent = entry.agent.as_deref().unwrap_or_default();
        self.from_load_testers += u64::from(LOAD_TESTERS.iter().any(|tester| agent.starts_with(tester)));
        Ok(())
    }
}
