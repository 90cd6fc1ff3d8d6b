//! What can be asked of a run before it begins, wherever its threads are.

use std::net::SocketAddr;

use plimsoll_model::plan::LoadModel;

use crate::lua::{DoneHook, Scripts};
use crate::program::{Program, Work};

#[derive(Clone, Copy)]
pub struct Outline<'a> {
    pub(super) program: &'a Program,
    pub(super) scripts: Option<&'a Scripts>,
}

impl<'a> Outline<'a> {
    /// Whether a requirement may name this step, group or scenario; if not, the names that it may.
    pub fn check_part(self, name: &str) -> Result<(), Vec<&'a str>> {
        match &self.program.work {
            Work::Visits(visits) if visits.has_part(name) => Ok(()),
            Work::Visits(visits) => Err(visits.part_names().collect()),
            Work::Fixed(_) | Work::Lua(_) => Err(Vec::new()),
        }
    }

    /// Where the steps' load would go from this machine. A name that could not be resolved adds nothing.
    pub fn addresses(self) -> Vec<SocketAddr> {
        let chosen: Vec<_> = self.scripts.into_iter().flat_map(Scripts::addresses).collect();
        if chosen.is_empty() { self.program.named_addresses().collect() } else { chosen }
    }

    /// Whether users log in before the load.
    pub fn logs_in_first(self) -> bool {
        self.program.logs_in_first()
    }

    /// A Lua script's `done`, to be called after the run.
    pub fn epilogue(self) -> Option<DoneHook> {
        self.scripts.map(Scripts::epilogue)
    }

    /// Whether a Lua script has a `delay` that a rate leaves nothing to do.
    pub fn ignores_delay(self) -> bool {
        self.program.load.model != LoadModel::Closed && self.scripts.is_some_and(Scripts::has_delay)
    }
}
