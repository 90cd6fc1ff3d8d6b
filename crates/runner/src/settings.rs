//! How a plan is run and judged.

use plimsoll_fleet::Controller;
use plimsoll_model::requirement::Requirement;
use plimsoll_model::result::Fleet;

/// The same for every run of one target.
#[derive(Debug, Clone)]
pub struct Settings {
    pub engine: plimsoll_engine::Options,
    pub workload: plimsoll_workloads::Options,
    pub watch: plimsoll_watch::Options,
    pub requirements: Vec<Requirement>,
    /// If set, workers send the load.
    pub controller: Option<Controller>,
}

impl Settings {
    pub fn with_workers(self, controller: Option<Controller>) -> Self {
        Self { controller, ..self }
    }

    /// The workers' totals over all runs so far.
    pub(crate) fn fleet(&self) -> Fleet {
        self.controller.as_ref().map(Controller::totals).unwrap_or_default()
    }
}
