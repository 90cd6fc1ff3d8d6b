//! The instructions that steps are compiled to.

use std::sync::Arc;

use plimsoll_client::{AssetFilter, Problem};
use plimsoll_model::plan::Target;
use plimsoll_model::plan::script::{ChoiceOrder, Condition, Fetch, Stop, Think};
use plimsoll_model::plan::template::Template;

use crate::inspect::{Inspection, Pattern};

/// Where a scenario's operations are, and what they need.
pub(crate) struct CompiledScenario {
    pub part: usize,
    /// Where its `once` steps begin, if it has any.
    pub once: Option<usize>,
    pub start: usize,
    /// The tables from which a user takes one row and keeps it.
    pub user_tables: Vec<usize>,
    /// Those from which it takes a row in each iteration.
    pub tables: Vec<usize>,
    /// Those from which steps take rows.
    pub stepped_tables: Vec<usize>,
    /// The most users that its load has.
    pub users: u32,
    /// How many of a page's requests may be in flight to one origin.
    pub max_parallel: u32,
    pub only_assets: Option<Pattern>,
    pub except_assets: Option<Pattern>,
}

impl CompiledScenario {
    pub fn takes_rows_of(&self, table: usize) -> bool {
        [&self.user_tables, &self.tables, &self.stepped_tables].iter().any(|tables| tables.contains(&table))
    }
}

impl AssetFilter for CompiledScenario {
    fn wants(&self, asset: &Target) -> Result<bool, Problem> {
        let finds = |pattern: &Option<Pattern>| {
            let found =
                pattern.as_ref().map(|pattern| pattern.regex().is_match(asset.url().as_str())).transpose();
            found.map_err(|_| Problem::check("a regular expression takes too many steps on an asset's URL"))
        };
        Ok(finds(&self.only_assets)? != Some(false) && finds(&self.except_assets)? != Some(true))
    }
}

/// When a loop ends, and which variable it sets in each round.
pub(crate) enum LoopKind {
    Times { times: Template, round: Option<usize> },
    Each { list: usize, item: usize },
    While { condition: Condition, most: u32 },
}

pub(crate) enum Operation {
    Fetch(Box<RequestStep>),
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
        kind: LoopKind,
        exit: usize,
    },
    /// Leaves the loop whose rounds begin here.
    Leave(usize),
    /// Jumps to one of `starts`.
    Branch {
        order: ChoiceOrder,
        counter: usize,
        starts: Vec<usize>,
    },
    /// Shuffles this many branches into an order that the user keeps under this counter.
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
    /// Takes the next row of this table, or jumps if none is left.
    NextRow(usize, Option<usize>),
    Stop(Stop),
    JumpUnless(Condition, usize),
    Jump(usize),
    EndOnce,
    /// The iteration is over. The think time that ends it is not part of it.
    End {
        pause: Vec<Think>,
    },
}

pub(crate) struct RequestStep {
    pub fetch: Arc<Fetch>,
    pub part: usize,
    pub inspection: Inspection,
    pub fixed_target: Option<Target>,
    /// Only a large one. A small one is cheaper to copy than to count references to from several threads.
    pub fixed_body: Option<Arc<Vec<u8>>>,
}
