//! The loads of a plan, which run side by side.

use std::sync::atomic::{AtomicU32, Ordering};

use plimsoll_model::plan::{Load, Plan};

use crate::shard::Share;
use crate::workload::UserNumber;

/// One load, and the scenarios that share it.
pub struct ScenarioLoad {
    pub load: Load,
    /// The index and weight of each.
    pub scenarios: Vec<(usize, f64)>,
    /// The indices of the loads that must have ended before it starts.
    pub after: Vec<usize>,
    /// The slots of the loads before it.
    slots_before: u64,
    /// How many threads have ended their part of it.
    threads_ended: AtomicU32,
}

impl ScenarioLoad {
    pub(super) fn all_of(plan: &Plan) -> Vec<Self> {
        let (script, loads) = (plan.script(), plan.loads());
        let weight = |index: usize| (index, script.map_or(1.0, |script| script.scenarios[index].weight));
        let load_of = |scenario| loads.iter().position(|(_, sharing)| sharing.contains(scenario));
        let mut slots = 0;
        let compile = |(load, scenarios): &(&Load, Vec<usize>)| {
            let after = script.iter().flat_map(|script| &script.scenarios[scenarios[0]].after);
            let slots_before = slots;
            slots += u64::from(load.max_users());
            Self {
                load: (*load).clone(),
                scenarios: scenarios.iter().copied().map(weight).collect(),
                after: after.filter_map(load_of).collect(),
                slots_before,
                threads_ended: AtomicU32::new(0),
            }
        };
        loads.iter().map(compile).collect()
    }

    /// A load has a slot for each user, or for each connection where several users share one.
    pub fn slots(&self) -> u32 {
        self.load.max_users()
    }

    /// The numbers of a thread's user, by its `rank` among that thread's users of this load.
    pub(crate) fn user_number(&self, share: Share, rank: u64, users_per_slot: u32) -> UserNumber {
        let each = u64::from(users_per_slot);
        let in_load = share.nth(rank / each) * each + rank % each + 1;
        UserNumber { in_run: self.slots_before * each + in_load, in_load }
    }

    /// How many of the run's threads have a part of it.
    pub(crate) fn threads(&self, of_run: u32) -> u32 {
        of_run.min(self.slots())
    }

    pub(crate) fn end_thread(&self) {
        self.threads_ended.fetch_add(1, Ordering::Relaxed);
    }

    /// For a worker, which is told when the other workers' threads have ended too.
    pub(crate) fn end_everywhere(&self) {
        self.threads_ended.store(u32::MAX, Ordering::Relaxed);
    }

    pub(crate) fn has_ended(&self, threads_of_run: u32) -> bool {
        self.threads_ended.load(Ordering::Relaxed) >= self.threads(threads_of_run)
    }
}
