//! What the user asked to watch.

use plimsoll_formats::access_log::Format;
use plimsoll_model::Invalid;

use crate::sites::{Connections, Sites};
use crate::target::WatchTarget;

/// A local target is found even if nothing is named.
#[derive(Debug, Clone, Default)]
pub struct Options {
    pub targets: Vec<WatchTarget>,
    pub access_logs: Vec<String>,
    pub log_format: Option<Format>,
    pub error_logs: Vec<String>,
    pub connections: Connections,
}

impl Options {
    /// This machine, then each that is named. None if watching is off.
    pub(crate) fn sites(&self) -> Result<Sites, Invalid> {
        if !self.targets.contains(&WatchTarget::Nothing) {
            return Sites::reach(&self.targets, &self.connections);
        }
        let cause = "`none` turns watching off, but something to watch is named too";
        match self.targets.iter().all(|each| *each == WatchTarget::Nothing) {
            true => Ok(Sites::default()),
            false => Err(Invalid::new(cause, "give one or the other")),
        }
    }
}
