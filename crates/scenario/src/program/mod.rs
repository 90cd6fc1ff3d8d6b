//! A script, compiled: nested steps as a flat list of operations, searches parsed, and figures given their places.

mod compiler;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use compiler::Compiler;
use plimsoll_model::plan::script::{Condition, Fetch, Scenario, Stop, Think, Turns};
use plimsoll_model::plan::template::Template;
use plimsoll_model::plan::{HttpVersion, LoadModel, Plan, RowOrder, Script, Target};
use plimsoll_model::result::PartKind;
use plimsoll_model::{Invalid, show};

use crate::content::Pattern;
use crate::counters::Counter;
use crate::inspect::Inspection;
use crate::parts::SharedParts;
use crate::{CounterShard, Counters, Problem, Sessions, StepObserver};

/// As browsers do.
const CONNECTIONS_TO_A_HOST: u32 = 6;
const STREAMS_TO_A_HOST: u32 = 100;

pub struct Program {
    pub(crate) script: Script,
    pub(crate) operations: Vec<Operation>,
    pub(crate) routines: Vec<Routine>,
    pub(crate) parts: Arc<SharedParts>,
    /// For each table, the next row.
    pub(crate) cursors: Vec<Counter>,
    pub(crate) sequence: Counter,
    /// One for each of the script's.
    pub(crate) counters: Vec<Counter>,
    pub(crate) sessions: Sessions,
    /// Whether there are logins, whose sessions outlast a run.
    pub(crate) keeps_sessions: bool,
    /// A user has stopped the test.
    stopped: AtomicBool,
    pub witness: Option<Arc<dyn StepObserver>>,
    /// The names of the steps, groups and scenarios whose totals are wanted once a second.
    pub monitored_parts: Vec<String>,
}

/// A scenario's place among the operations.
pub(crate) struct Routine {
    pub part: usize,
    /// Where its `once` steps begin, if it has any.
    pub once: Option<usize>,
    pub start: usize,
    /// The tables from which a user takes one row for good, and those from which it takes one in each iteration.
    pub kept_tables: Vec<usize>,
    pub tables: Vec<usize>,
    /// Those from which steps take rows.
    stepped_tables: Vec<usize>,
    /// The most users that its load has.
    pub users: u32,
    /// How many of a page's requests may be under way to one origin.
    pub width: u32,
    only_assets: Option<Pattern>,
    except_assets: Option<Pattern>,
}

impl Routine {
    fn takes_rows_of(&self, table: usize) -> bool {
        [&self.kept_tables, &self.tables, &self.stepped_tables].iter().any(|tables| tables.contains(&table))
    }

    pub fn wants_asset(&self, asset: &Target) -> Result<bool, Problem> {
        let finds = |pattern: &Option<Pattern>| {
            let found =
                pattern.as_ref().map(|pattern| pattern.regex().is_match(asset.url().as_str())).transpose();
            found.map_err(|_| Problem::check("a regular expression takes too many steps on an asset's URL"))
        };
        Ok(finds(&self.only_assets)? != Some(false) && finds(&self.except_assets)? != Some(true))
    }
}

/// How long a loop goes on, and what it gives each round.
pub(crate) enum Rounds {
    Times { times: Template, round: Option<usize> },
    Each { list: usize, item: usize },
    While { condition: Condition, most: u32 },
}

pub(crate) enum Operation {
    Fetch(Box<FetchOperation>),
    Think(Think),
    Set(usize, Template),
    /// Begins to time the part of this index.
    Open {
        part: usize,
        includes_think: bool,
    },
    Close,
    Loop,
    /// Begins a round, or leaves the loop for `exit`.
    Round {
        rounds: Rounds,
        exit: usize,
    },
    /// Leaves the loop whose rounds begin here.
    Leave(usize),
    /// Jumps to one of `starts`.
    Branch {
        order: Turns,
        counter: usize,
        starts: Vec<usize>,
    },
    /// Puts so many branches in a new order, which the user keeps under this counter.
    Shuffle {
        counter: usize,
        branches: usize,
    },
    /// Jumps to the next of `starts` in that order, or to `exit` after the last.
    NextBranch {
        counter: usize,
        starts: Vec<usize>,
        exit: usize,
    },
    /// With where to jump if no row is left.
    NextRow(usize, Option<usize>),
    Stop(Stop),
    JumpUnless(Condition, usize),
    Jump(usize),
    EndOnce,
    /// The iteration is over. The think time that ends it is not part of it.
    End {
        rest: Vec<Think>,
    },
}

pub(crate) struct FetchOperation {
    pub fetch: Arc<Fetch>,
    pub part: usize,
    pub inspection: Inspection,
    pub fixed_target: Option<Target>,
    /// Only a large one. A small one is cheaper to copy than to count references to from several threads.
    pub fixed_body: Option<Arc<Vec<u8>>>,
}

impl Program {
    pub fn compile(
        plan: &Plan,
        script: &Script,
        counters: &Counters,
        sessions: Sessions,
    ) -> Result<Self, Invalid> {
        let mut compiler = Compiler::default();
        let width = match plan.transport.version {
            HttpVersion::Http2 => plan.transport.streams.unwrap_or(STREAMS_TO_A_HOST),
            _ => CONNECTIONS_TO_A_HOST,
        };
        let routines = script.scenarios.iter().map(|scenario| {
            compiler.scenario(scenario, scenario.load.as_ref().unwrap_or(&plan.load).most_users(), width)
        });
        let routines: Vec<Routine> = routines.collect::<Result<_, _>>()?;
        // A user's own row is free again when its session is gone.
        let is_kept = |table| routines.iter().any(|routine| routine.kept_tables.contains(&table));
        let cursor = |(index, table): (usize, &Arc<plimsoll_model::plan::Table>)| match is_kept(index) {
            true => counters.named(&format!("table {} in {}", table.name, sessions.id())),
            false => counters.named(&format!("table {}", table.name)),
        };
        let program = Self {
            cursors: script.tables.iter().enumerate().map(cursor).collect(),
            sequence: counters.named("sequence"),
            script: script.clone(),
            operations: compiler.operations,
            routines,
            parts: Arc::new(SharedParts::new(compiler.parts)),
            counters: script.counters.iter().map(|name| counters.named(&format!("counter {name}"))).collect(),
            keeps_sessions: plan.logs_in_first(),
            sessions,
            stopped: AtomicBool::new(false),
            witness: None,
            monitored_parts: Vec::new(),
        };
        program.check_unique_rows(plan)?;
        Ok(program)
    }

    /// Every origin that load may go to. The first [`Program::named_origins`] are those that steps send to.
    pub fn origins(&self) -> impl Iterator<Item = &Target> {
        self.script.origins.named.iter().chain(&self.script.origins.allowed)
    }

    /// Takes only one process's part of the rows and counts. `loads` has the scenarios of each load, and which of its
    /// users are here. Numbers are dealt as the users who take them are, so that a row for each user, or for each
    /// iteration of a count, is enough.
    pub fn keep_to(&mut self, loads: &[(Vec<usize>, CounterShard)]) {
        let of_all = Arc::new(CounterShard::joined(loads.iter().map(|(_, hand)| hand)));
        for (table, cursor) in self.cursors.iter_mut().enumerate() {
            let takes_rows = |scenario: &usize| self.routines[*scenario].takes_rows_of(table);
            let takers = loads.iter().filter(|(scenarios, _)| scenarios.iter().any(takes_rows));
            cursor.keep_to(Arc::new(CounterShard::joined(takers.map(|(_, hand)| hand))));
        }
        self.counters
            .iter_mut()
            .chain([&mut self.sequence])
            .for_each(|counter| counter.keep_to(of_all.clone()));
    }

    pub fn scenario(&self, index: usize) -> &Scenario {
        &self.script.scenarios[index]
    }

    /// For how many users there are unique rows, if each is to log in to this scenario and to all that share its data.
    pub fn users_with_own_rows(&self, scenario: usize) -> u64 {
        let tables =
            self.routines[scenario].kept_tables.iter().map(|index| (index, &self.script.tables[*index]));
        let users = tables.filter(|(_, table)| table.order == RowOrder::Unique).map(|(index, table)| {
            table.rows() / self.routines.iter().filter(|routine| routine.takes_rows_of(*index)).count()
        });
        users.min().map_or(u64::MAX, |users| users as u64)
    }

    /// As if a user had stopped the test.
    pub fn stop(&self) {
        self.stopped.store(true, Ordering::Relaxed);
    }

    pub fn is_stopped(&self) -> bool {
        self.stopped.load(Ordering::Relaxed)
    }

    /// The most connections that a user opens to one origin for a page.
    pub fn widest(&self) -> u32 {
        self.routines.iter().map(|routine| routine.width).max().unwrap_or(1)
    }

    pub fn named_origins(&self) -> usize {
        self.script.origins.named.len()
    }

    /// Whether a requirement may name this.
    pub fn has_part(&self, name: &str) -> bool {
        let pages = || self.parts.blank.iter().any(|part| part.kind == PartKind::Page && !part.once);
        name == "iterations"
            || (name == "pages" && pages())
            || self.parts.blank.iter().any(|part| part.answers_to(name) || part.is_among(name))
    }

    pub fn part_names(&self) -> impl Iterator<Item = &str> {
        self.parts.blank.iter().map(|part| part.name.as_str())
    }

    /// The index of the origin that a request for `target` goes to, and its URL there.
    pub(crate) fn route(&self, target: Target) -> Result<(usize, Target), Target> {
        let origins = &self.script.origins;
        let is_there = |origin: &Target| origin.shares_origin_with(target.url());
        match self.origins().position(is_there) {
            Some(index) => Ok((index, target)),
            None if origins.moved.iter().any(is_there) => Ok((0, target.moved_to(&origins.named[0]))),
            None => Err(target),
        }
    }

    /// Refuses a load that is sure to need more unique rows than there are.
    fn check_unique_rows(&self, plan: &Plan) -> Result<(), Invalid> {
        let mut taken =
            self.routines.iter().flat_map(|routine| &routine.tables).map(|at| &self.script.tables[*at]);
        if let Some(table) = taken.find(|table| table.order == RowOrder::UniquePerUser) {
            let cause = format!("no step says where a user leaves when its rows of {} run out", table.name);
            return Err(Invalid::new(cause, format!("begin the steps with `- next_row: {}`", table.name)));
        }
        for (load, scenarios) in plan.loads() {
            for (index, table) in
                self.script.tables.iter().enumerate().filter(|(_, t)| t.order == RowOrder::Unique)
            {
                let routines = || scenarios.iter().map(|scenario| &self.routines[*scenario]);
                let rows = table.rows() as u64;
                let (needed, what, left) = if routines().all(|routine| routine.kept_tables.contains(&index)) {
                    let users = if load.model == LoadModel::Closed { load.most_users().into() } else { 1 };
                    (load.iterations.map_or(users, |count| count.min(users)), "user", rows)
                } else if routines().all(|routine| routine.tables.contains(&index)) {
                    (1, "iteration", rows.saturating_sub(self.cursors[index].taken()))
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
