//! A compiled plan: nested steps as a flat list of operations, with searches parsed and parts numbered.

mod compiler;
mod operation;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use compiler::Compiler;
pub(crate) use operation::{CompiledScenario, LoopKind, Operation, RequestStep};
use plimsoll_metrics::Store;
use plimsoll_model::plan::script::Scenario;
use plimsoll_model::plan::{HttpVersion, LoadModel, Plan, RowOrder, Script, Table};
use plimsoll_model::result::Measurement;
use plimsoll_model::{Invalid, show};

use crate::counters::{CounterShard, Counters, PlanCounters};
use crate::metrics::{self, MonitoredParts, Parts, Recorder};
use crate::observer::StepObserver;
use crate::sessions::Sessions;

/// The limits of browsers, for HTTP/1 and HTTP/2.
const CONNECTIONS_PER_HOST: u32 = 6;
const STREAMS_PER_HOST: u32 = 100;

pub struct Program {
    pub(crate) script: Script,
    pub(crate) operations: Vec<Operation>,
    pub(crate) scenarios: Vec<CompiledScenario>,
    pub(crate) counters: PlanCounters,
    /// `None` unless there are logins, whose sessions outlast a run.
    pub(crate) sessions: Option<Sessions>,
    parts: Parts,
    monitored: MonitoredParts,
    /// Where the threads of a large plan put the series that they have no room for.
    spilled: Mutex<Store>,
    /// A user has stopped the test.
    stopped: AtomicBool,
    pub observer: Option<Arc<dyn StepObserver>>,
}

impl Program {
    pub fn compile(
        plan: &Plan,
        script: &Script,
        counters: &Counters,
        sessions: Sessions,
    ) -> Result<Self, Invalid> {
        let mut compiler = Compiler::default();
        let max_parallel = match plan.transport.version {
            HttpVersion::Http2 => plan.transport.streams.unwrap_or(STREAMS_PER_HOST),
            _ => CONNECTIONS_PER_HOST,
        };
        let scenarios = script.scenarios.iter().map(|scenario| {
            compiler.scenario(
                scenario,
                scenario.load.as_ref().unwrap_or(&plan.load).max_users(),
                max_parallel,
            )
        });
        let scenarios: Vec<CompiledScenario> = scenarios.collect::<Result<_, _>>()?;
        // A user's own row is free again when its session is gone.
        let is_kept = |table| scenarios.iter().any(|compiled| compiled.user_tables.contains(&table));
        let next_row = |(index, table): (usize, &Arc<Table>)| match is_kept(index) {
            true => counters.named(&format!("table {} in {}", table.name, sessions.id())),
            false => counters.named(&format!("table {}", table.name)),
        };
        let counters = PlanCounters {
            rows: script.tables.iter().enumerate().map(next_row).collect(),
            named: script.counters.iter().map(|name| counters.named(&format!("counter {name}"))).collect(),
            sequence: counters.named("sequence"),
        };
        tracing::debug!(
            scenarios = scenarios.len(),
            operations = compiler.operations.len(),
            "compiled the plan"
        );
        let program = Self {
            script: script.clone(),
            operations: compiler.operations,
            scenarios,
            counters,
            sessions: plan.logs_in_first().then_some(sessions),
            parts: compiler.parts,
            monitored: MonitoredParts::default(),
            spilled: Mutex::default(),
            stopped: AtomicBool::new(false),
            observer: None,
        };
        program.check_unique_rows(plan)?;
        Ok(program)
    }

    /// Restricts this process to its shard of the rows and counters. `loads` has the scenarios of each load, and which
    /// of its users are here. Numbers are sharded as the users who take them are, so that one row for each user, or
    /// for each iteration of a fixed count, is enough.
    pub fn set_shard(&mut self, loads: &[(Vec<usize>, CounterShard)]) {
        let PlanCounters { rows, named, sequence } = &mut self.counters;
        for (table, next_row) in rows.iter_mut().enumerate() {
            let takes_rows = |scenario: &usize| self.scenarios[*scenario].takes_rows_of(table);
            let takers = loads.iter().filter(|(scenarios, _)| scenarios.iter().any(takes_rows));
            next_row.set_shard(Arc::new(CounterShard::joined(takers.map(|(_, shard)| shard))));
        }
        let of_all = Arc::new(CounterShard::joined(loads.iter().map(|(_, shard)| shard)));
        named.iter_mut().chain([sequence]).for_each(|counter| counter.set_shard(of_all.clone()));
    }

    /// Names the steps, groups and scenarios whose totals are wanted every second.
    pub fn monitor(&mut self, names: &[String]) {
        self.monitored = MonitoredParts::new(&self.parts, names);
    }

    pub(crate) fn new_recorder(&self, warmup_ends: u64) -> Recorder<'_> {
        Recorder::new(&self.parts, self.monitored.clone(), &self.spilled, warmup_ends)
    }

    /// Moves the plan's own series out of the merged `store`, into a measurement that is otherwise complete.
    pub fn summarize(&self, store: &mut Store, run: &mut Measurement) {
        metrics::summarize(&self.parts, store, run);
    }

    pub fn scenario(&self, index: usize) -> &Scenario {
        &self.script.scenarios[index]
    }

    /// How many users can have unique rows, if each logs in to this scenario and to all that share its data.
    pub fn users_with_own_rows(&self, scenario: usize) -> u64 {
        let tables =
            self.scenarios[scenario].user_tables.iter().map(|index| (index, &self.script.tables[*index]));
        let users = tables.filter(|(_, table)| table.order == RowOrder::Unique).map(|(index, table)| {
            table.rows() / self.scenarios.iter().filter(|compiled| compiled.takes_rows_of(*index)).count()
        });
        users.min().map_or(u64::MAX, |users| users as u64)
    }

    /// Stops the test, as a `stop` step does.
    pub fn stop(&self) {
        self.stopped.store(true, Ordering::Relaxed);
    }

    pub fn is_stopped(&self) -> bool {
        self.stopped.load(Ordering::Relaxed)
    }

    /// The most requests that a user has in flight to one origin.
    pub fn max_parallel_requests(&self) -> u32 {
        self.scenarios.iter().map(|compiled| compiled.max_parallel).max().unwrap_or(1)
    }

    /// How many origins the steps send to. They come before those that are only allowed.
    pub fn named_origins(&self) -> usize {
        self.script.origins.named.len()
    }

    /// Whether a requirement may name this.
    pub fn has_part(&self, name: &str) -> bool {
        !self.parts.named_by(name).is_empty()
    }

    pub fn part_names(&self) -> impl Iterator<Item = &str> {
        self.parts.names()
    }

    /// Rejects a load that is sure to need more unique rows than there are.
    fn check_unique_rows(&self, plan: &Plan) -> Result<(), Invalid> {
        let mut taken =
            self.scenarios.iter().flat_map(|compiled| &compiled.tables).map(|at| &self.script.tables[*at]);
        if let Some(table) = taken.find(|table| table.order == RowOrder::UniquePerUser) {
            let cause = format!("no step says where a user leaves when its rows of {} run out", table.name);
            return Err(Invalid::new(cause, format!("begin the steps with `- next_row: {}`", table.name)));
        }
        for (load, scenarios) in plan.loads() {
            for (index, table) in
                self.script.tables.iter().enumerate().filter(|(_, t)| t.order == RowOrder::Unique)
            {
                let compiled = || scenarios.iter().map(|scenario| &self.scenarios[*scenario]);
                let rows = table.rows() as u64;
                let (needed, what, left) = if compiled().all(|compiled| compiled.user_tables.contains(&index))
                {
                    let users = if load.model == LoadModel::Closed { load.max_users().into() } else { 1 };
                    (load.iterations.map_or(users, |count| count.min(users)), "user", rows)
                } else if compiled().all(|compiled| compiled.tables.contains(&index)) {
                    (1, "iteration", rows.saturating_sub(self.counters.rows[index].taken()))
                } else {
                    continue;
                };
                if needed > left {
                    let (rows, needed) = (show::counted(left, "unused row"), show::counted(needed, what));
                    return Err(Invalid::new(
                        format!("the data {} has {rows}, too few for {needed}", table.name),
                        "add rows, lower the load, or drop `order: unique`",
                    ));
                }
            }
        }
        Ok(())
    }
}
