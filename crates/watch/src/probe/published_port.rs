//! Looks for the server behind a published port, until the load's connections have shown where they arrive.

use std::io;

use super::interface::{Context, Generator, Probe, Summary};
use crate::schedule::{Budget, Pace};
use crate::topology::Topology;
use crate::topology::published::LoadSearch;

/// It starts early, so that the other probes sample the right tiers. It is usually done after one sample.
const BUDGET: Budget =
    Budget { name: "published port", first_ms: 37, every_ms: 3989, share: 0.0002, burst_ms: 10 };
/// Until the search ends, the wrong program may be watched, so this many samples are taken whatever they cost.
const URGENT_SAMPLES: u32 = 3;
/// Another tool may take seconds to open its first connection. These samples span about 9 s.
const URGENT_SAMPLES_WITH_A_TOOL: u32 = 8;

#[derive(Default)]
pub struct PublishedPortProbe {
    search: LoadSearch,
    samples: u32,
    is_urgent: bool,
    is_done: bool,
}

impl Probe for PublishedPortProbe {
    fn budget(&self) -> Budget {
        BUDGET
    }

    fn sample(&mut self, cx: &mut Context) -> io::Result<()> {
        let is_tool = cx.run.generator == Generator::Command;
        self.samples += 1;
        self.is_urgent = self.samples <= if is_tool { URGENT_SAMPLES_WITH_A_TOOL } else { URGENT_SAMPLES };
        self.is_done = self.search.advance(cx.topology)?;
        Ok(())
    }

    fn pace(&self) -> Pace {
        match (self.is_done, self.is_urgent) {
            (true, _) => Pace::Done,
            (false, true) => Pace::Urgent,
            (false, false) => Pace::Budgeted,
        }
    }

    /// What it finds is in the topology.
    fn report(&self, _: &Topology, _: &mut Summary) {}
}
