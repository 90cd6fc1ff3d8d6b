//! The side that the user's command is on. It divides each run, starts the workers together, and merges their reports.

mod clock;
mod crew;
mod link;
mod mission;
mod staff;

use std::cell::{RefCell, RefMut};
use std::rc::Rc;

pub use mission::DistributedRun;
use plimsoll_engine::{Coordinator, Options};
use plimsoll_model::Invalid;
use plimsoll_model::plan::Plan;
use plimsoll_model::result::Fleet;
use staff::WorkerPool;

use crate::host::WorkerHost;
use crate::launch::Surroundings;

/// The workers are launched for the first run, and kept until the last clone is dropped.
#[derive(Clone)]
pub struct Controller(Rc<Inner>);

struct Inner {
    places: Vec<WorkerHost>,
    surroundings: Surroundings,
    staff: RefCell<Option<WorkerPool>>,
    totals: RefCell<Fleet>,
}

impl std::fmt::Debug for Controller {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.places.fmt(f)
    }
}

impl Controller {
    pub fn new(places: Vec<WorkerHost>, surroundings: Surroundings) -> Self {
        Self(Rc::new(Inner { places, surroundings, staff: RefCell::default(), totals: RefCell::default() }))
    }

    /// Has every worker ready for its portion of a run. One mission must be dropped before the next is made.
    pub fn prepare(
        &self,
        coordinator: Coordinator,
        plan: &Plan,
        engine: &Options,
        workload: &plimsoll_workloads::Options,
    ) -> Result<DistributedRun, Invalid> {
        if self.0.staff.borrow().is_none() {
            let staff = WorkerPool::launch(&self.0.places, &self.0.surroundings)
                .map_err(|invalid| invalid.at("--on"))?;
            self.0.staff.replace(Some(staff));
        }
        DistributedRun::prepare(self.clone(), coordinator, plan, engine, workload)
    }

    /// The workers over all runs so far.
    pub fn totals(&self) -> Fleet {
        let mut totals = self.0.totals.borrow().clone();
        if let Some(staff) = &*self.0.staff.borrow() {
            totals.workers.resize(staff.members.len(), Default::default());
            staff.describe(&mut totals.workers);
            totals.incomplete = totals.loss().is_some();
        }
        totals
    }

    fn staff(&self) -> RefMut<'_, WorkerPool> {
        RefMut::map(self.0.staff.borrow_mut(), |staff| {
            staff.as_mut().expect("a mission comes after the launch")
        })
    }
}
