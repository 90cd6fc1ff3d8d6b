//! Frequent scans at the start of the load, to find backends that are reached over short Unix connections.

use std::io;
use std::time::Duration;

use super::interface::{Context, Probe, Summary};
use crate::schedule::{Budget, Pace};
use crate::topology::Topology;

const BUDGET: Budget = Budget { name: "unix backends", first_ms: 7, every_ms: 7, share: 0.001, burst_ms: 4 };
/// A backend that has not appeared by then is left to the slower scans of all connections.
const STOP_AFTER: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct UnixBackendProbe {
    is_done: bool,
}

impl Probe for UnixBackendProbe {
    fn budget(&self) -> Budget {
        BUDGET
    }

    fn sample(&mut self, cx: &mut Context) -> io::Result<()> {
        self.is_done = !cx.search.scan_unix(cx.topology)? || cx.search.load_age() > STOP_AFTER;
        Ok(())
    }

    fn pace(&self) -> Pace {
        if self.is_done { Pace::Done } else { Pace::Budgeted }
    }

    /// What it finds is in the topology.
    fn report(&self, _: &Topology, _: &mut Summary) {}
}
