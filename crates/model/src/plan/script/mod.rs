//! What visitors do: scenarios of steps, with data, extraction and checks.

mod crash;
mod fetch;
mod user_options;

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

pub use crash::Crash;
pub use fetch::{
    Check, Extraction, Fetch, Finder, JsonStyle, Listed, Missing, Pick, Sizes, Source, WhichResponses,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use user_options::{
    AssetRules, Belonging, CacheRules, Caching, CssAssets, OnError, UserOptions, Visitors,
};

use super::template::Template;
use super::{Load, Table, Target};
use crate::requirement::Relation;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Script {
    /// The plan's title or file, or the URL that it was made from.
    pub name: String,
    pub scenarios: Vec<Scenario>,
    pub tables: Vec<Arc<Table>>,
    /// The names of all that steps set or extract.
    pub variables: Vec<String>,
    /// What the first of those are until a step gives them a value.
    pub initial: Vec<String>,
    /// The names of all that count: `counter()`s, `one_of`s and exact shares.
    pub counters: Vec<String>,
    pub origins: Origins,
    /// What was asked for the whole plan. Each scenario's [`UserOptions`] are what counts.
    pub visitors: Visitors,
    /// For a replay: when each iteration is due. Iteration `n` takes row `n` of each table.
    pub timetable: Option<Arc<[Duration]>>,
    /// It never travels to a worker.
    #[serde(skip)]
    pub crash: Option<Box<Crash>>,
}

/// The only places that load may go to.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Origins {
    /// Those that steps send to.
    pub named: Vec<Target>,
    /// Those that only a redirect, an asset or an extracted link may lead to.
    pub allowed: Vec<Target>,
    /// Those whose requests go to the first named origin instead.
    pub moved: Vec<Target>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Scenario {
    pub name: String,
    /// Its part of the plan's load, whenever it has none of its own.
    pub weight: f64,
    pub load: Option<Load>,
    /// The scenarios that must have ended before its own load begins.
    pub after: Vec<usize>,
    pub user_options: UserOptions,
    /// Done by each user before its first iteration, and counted apart.
    pub once: Vec<Step>,
    pub steps: Vec<Step>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Step {
    /// Shared by the copies of a plan that trials and the engine make.
    Fetch(Arc<Fetch>),
    Think(Think),
    /// Gives the variable of this index a value.
    Set(usize, Template),
    /// Steps that are also measured together.
    Group {
        name: String,
        /// Think time among the steps counts as part of the group's time.
        includes_think: bool,
        steps: Vec<Step>,
    },
    Repeat {
        times: Template,
        /// The variable that holds the number of the round.
        round: Option<usize>,
        steps: Vec<Step>,
    },
    /// A round for each of a variable's values, which the variable `item` holds in turn.
    Each {
        list: usize,
        item: usize,
        steps: Vec<Step>,
    },
    /// Going round more than `most` times fails the iteration.
    While {
        condition: Condition,
        most: u32,
        steps: Vec<Step>,
    },
    If {
        condition: Condition,
        then: Vec<Step>,
        otherwise: Vec<Step>,
    },
    OneOf {
        order: Turns,
        counter: usize,
        branches: Vec<Vec<Step>>,
    },
    /// Does each of the branches once, in a random order.
    Shuffle {
        counter: usize,
        branches: Vec<Vec<Step>>,
    },
    /// Takes another row of the table of this index, and `then` goes on. When none is left the user leaves, unless
    /// it has something to do `otherwise`.
    NextRow {
        table: usize,
        then: Vec<Step>,
        otherwise: Option<Vec<Step>>,
    },
    Stop(Stop),
}

/// A pause.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Think {
    Even(RangeInclusive<Duration>),
    /// A draw below zero is no pause, unless it is `folded` to as far above.
    Normal {
        mean: Duration,
        deviation: Duration,
        folded: bool,
    },
    /// A time with its unit, known only then.
    Filled(Template),
}

/// Which of several branches is taken.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Turns {
    #[default]
    Random,
    /// In turn, for all users together.
    Sequential,
    /// In turn for each user, from the first.
    PerUser,
    /// In turn for each user, from places that are spread evenly over the list.
    Spread,
}

/// What a `stop` step ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Stop {
    /// This round of the innermost loop.
    Round,
    /// The innermost loop.
    Loop,
    Iteration,
    /// The user, who begins no other iteration.
    User,
    Test,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Condition {
    /// True for this share of the times.
    Chance(f64),
    /// The same with nothing left to chance, by the counter of this index.
    Share {
        share: f64,
        counter: usize,
        per_user: bool,
    },
    /// True unless it is empty, `0`, `false` or `null`.
    Truthy(Template),
    /// Of numbers where both sides are numbers, and else of text.
    Compare(Template, Relation, Template),
    Contains(Template, Template),
    Not(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

impl Script {
    /// Every request that is written, in the order of writing.
    pub fn fetches(&self) -> Vec<&Fetch> {
        let lists = self.scenarios.iter().flat_map(|scenario| [&scenario.once, &scenario.steps]);
        lists.flat_map(|steps| fetches_in(steps)).collect()
    }
}

impl Scenario {
    /// Steps that share the plan's whole load.
    pub fn alone(name: &str, steps: Vec<Step>) -> Self {
        let (load, after, user_options, once) = Default::default();
        Self { name: name.to_owned(), weight: 1.0, load, after, user_options, once, steps }
    }

    /// The longest that an iteration thinks, with each loop of unknown length taken once.
    pub fn think_time(&self) -> Duration {
        longest_think(&self.steps)
    }

    /// Whether its `once` steps are done before the load. Those that send nothing cost nothing, and those that may
    /// `stop` are part of an iteration.
    pub fn logs_in_first(&self) -> bool {
        !fetches_in(&self.once).is_empty() && !may_stop(&self.once)
    }

    /// The longest that a user thinks from the start of an iteration to its last request.
    pub fn think_before_last_request(&self) -> Duration {
        let once = if self.logs_in_first() { Duration::ZERO } else { longest_think(&self.once) };
        let last = self.steps.iter().rposition(|step| !matches!(step, Step::Think(_))).unwrap_or(0);
        once + longest_think(self.steps.get(..=last).unwrap_or_default())
    }
}

fn may_stop(steps: &[Step]) -> bool {
    steps.iter().any(|step| {
        matches!(step, Step::Stop(Stop::Iteration | Stop::User | Stop::Test))
            || step.inner().into_iter().any(may_stop)
    })
}

pub fn fetches_in(steps: &[Step]) -> Vec<&Fetch> {
    steps.iter().flat_map(fetches_of).collect()
}

fn fetches_of(step: &Step) -> Vec<&Fetch> {
    match step {
        Step::Fetch(fetch) => vec![fetch],
        _ => step.inner().into_iter().flat_map(fetches_in).collect(),
    }
}

impl Step {
    /// The lists of steps that it holds.
    fn inner(&self) -> Vec<&[Step]> {
        match self {
            Self::Fetch(_) | Self::Think(_) | Self::Set(..) | Self::Stop(_) => Vec::new(),
            Self::NextRow { then, otherwise, .. } => vec![then, otherwise.as_deref().unwrap_or_default()],
            Self::Group { steps, .. }
            | Self::Repeat { steps, .. }
            | Self::Each { steps, .. }
            | Self::While { steps, .. } => vec![steps],
            Self::If { then, otherwise, .. } => vec![then, otherwise],
            Self::OneOf { branches, .. } | Self::Shuffle { branches, .. } => {
                branches.iter().map(Vec::as_slice).collect()
            }
        }
    }
}

impl Think {
    /// For a time that is not known yet, a guess: much depends on whether users think at all.
    fn longest(&self) -> Duration {
        match self {
            Self::Even(range) => *range.end(),
            Self::Normal { mean, deviation, .. } => *mean + *deviation * 3,
            Self::Filled(_) => Duration::from_secs(1),
        }
    }
}

fn longest_think(steps: &[Step]) -> Duration {
    let of_step = |step: &Step| match step {
        Step::Think(think) => think.longest(),
        Step::Repeat { times, steps, .. } => {
            let times = times.fixed().and_then(|digits| str::from_utf8(digits).ok()?.parse().ok());
            longest_think(steps).saturating_mul(times.unwrap_or(1))
        }
        Step::Shuffle { branches, .. } => branches.iter().map(|steps| longest_think(steps)).sum(),
        _ => step.inner().into_iter().map(longest_think).max().unwrap_or_default(),
    };
    steps.iter().map(of_step).fold(Duration::ZERO, Duration::saturating_add).min(crate::units::LONGEST_TIME)
}
