//! The side that runs the user's command. It divides each run, starts the workers together, and merges their reports.

mod clock;
mod link;
mod pool;
mod run;
mod threads;

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use plimsoll_engine::{Coordinator, Options};
use plimsoll_model::Invalid;
use plimsoll_model::plan::Plan;
use plimsoll_model::result::Fleet;
use pool::WorkerPool;
pub use run::DistributedRun;

use crate::host::WorkerHost;
use crate::launch::LaunchOptions;

/// Launches the workers for the first run, and keeps them until its last clone is dropped.
#[derive(Clone)]
pub struct Controller(Rc<Shared>);

struct Shared {
    hosts: Vec<WorkerHost>,
    options: LaunchOptions,
    pool: OnceCell<Rc<RefCell<WorkerPool>>>,
}

impl std::fmt::Debug for Controller {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.hosts.fmt(f)
    }
}

impl Controller {
    pub fn new(hosts: Vec<WorkerHost>, options: LaunchOptions) -> Self {
        Self(Rc::new(Shared { hosts, options, pool: OnceCell::new() }))
    }

    /// Returns when every worker is ready for its shard of a run. Drop one run before preparing the next.
    pub fn prepare(
        &self,
        coordinator: Coordinator,
        plan: &Plan,
        engine: &Options,
        workload: &plimsoll_workloads::Options,
    ) -> Result<DistributedRun, Invalid> {
        let Shared { hosts, options, pool } = &*self.0;
        let pool = match pool.get() {
            Some(pool) => pool,
            None => {
                let launched = WorkerPool::launch(hosts, options).map_err(|invalid| invalid.at("--on"))?;
                pool.get_or_init(|| Rc::new(RefCell::new(launched)))
            }
        };
        DistributedRun::prepare(Rc::clone(pool), coordinator, plan, engine, workload)
    }

    /// The workers' totals over all runs so far.
    pub fn totals(&self) -> Fleet {
        self.0.pool.get().map(|pool| pool.borrow().totals()).unwrap_or_default()
    }
}
