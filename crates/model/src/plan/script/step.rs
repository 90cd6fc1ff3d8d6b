//! The steps of a scenario.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fetch::Fetch;
use crate::plan::template::Template;
use crate::requirement::Relation;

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
        /// The variable that holds the loop count.
        round: Option<usize>,
        steps: Vec<Step>,
    },
    /// Loops over a variable's values, which the variable `item` holds in turn.
    Each {
        list: usize,
        item: usize,
        steps: Vec<Step>,
    },
    /// Looping more than `most` times fails the iteration.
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
        order: ChoiceOrder,
        counter: usize,
        branches: Vec<Vec<Step>>,
    },
    /// Runs each of the branches once, in a random order.
    Shuffle {
        counter: usize,
        branches: Vec<Vec<Step>>,
    },
    /// Takes another row of the table of this index, and runs `then`. When no row is left the user runs
    /// `otherwise`, or without that stops.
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
    Uniform(RangeInclusive<Duration>),
    /// A draw below zero is no pause, unless it is `folded` to its absolute value.
    Normal {
        mean: Duration,
        deviation: Duration,
        folded: bool,
    },
    /// A time with its unit, known only when the step runs.
    Filled(Template),
}

/// Which of several branches is taken.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ChoiceOrder {
    #[default]
    Random,
    /// In turn, for all users together.
    Sequential,
    /// In turn for each user, from the first.
    PerUser,
    /// In turn for each user, from starting points that are spread evenly over the list.
    Spread,
}

/// What a `stop` step ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Stop {
    /// This pass through the innermost loop.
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
    /// True for exactly this share of the times, by the counter of this index.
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

pub(super) fn may_stop(steps: &[Step]) -> bool {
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
    /// The lists of steps inside it.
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
            Self::Uniform(range) => *range.end(),
            Self::Normal { mean, deviation, .. } => *mean + *deviation * 3,
            Self::Filled(_) => Duration::from_secs(1),
        }
    }
}

pub(super) fn longest_think(steps: &[Step]) -> Duration {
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
