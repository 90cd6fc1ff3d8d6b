//! What can be asked of a run before it begins, wherever its threads are.

use std::net::SocketAddr;

use crate::config::Config;
use crate::factory::WorkloadFactory;
use crate::workload::DoneHook;

#[derive(Clone, Copy)]
pub struct RunInfo<'a> {
    pub(super) config: &'a Config,
    pub(super) workload: &'a dyn WorkloadFactory,
}

impl<'a> RunInfo<'a> {
    /// Whether a requirement may name this step, group or scenario; if not, the names that it may.
    pub fn check_part(self, name: &str) -> Result<(), Vec<&'a str>> {
        self.workload.check_part(name)
    }

    /// Where the load would go from this machine. A name that could not be resolved adds nothing.
    pub fn addresses(self) -> Vec<SocketAddr> {
        let chosen = self.workload.addresses();
        if chosen.is_empty() { self.config.addresses().collect() } else { chosen }
    }

    /// Whether users log in before the load.
    pub fn logs_in_first(self) -> bool {
        self.workload.logs_in_first(self.config)
    }

    pub fn done_hook(self) -> Option<DoneHook> {
        self.workload.done_hook()
    }

    pub fn warning(self) -> Option<&'static str> {
        self.workload.warning(self.config)
    }
}
