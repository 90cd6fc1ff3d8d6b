//! Scenarios and their trees of steps.

use plimsoll_formats::plan::schema::{self, Settings};
use plimsoll_model::plan::script::{ChoiceOrder, Stop};

use super::request::Request;

#[derive(Default)]
pub(crate) struct Scenario {
    pub name: String,
    pub place: String,
    /// The index of the Taurus execution that it is a part of.
    pub execution: usize,
    /// Its load and its user options.
    pub keys: schema::Scenario,
    pub once: Vec<Step>,
    pub steps: Vec<Step>,
}

#[derive(Clone)]
pub(crate) enum Step {
    Request(Box<Request>),
    Block(Box<Block>),
    Comment(String),
}

/// A step that is not a request.
#[derive(Clone, Default)]
pub(crate) struct Block {
    pub place: String,
    pub keys: schema::Step,
    /// They go under `one_of` or `shuffle` if `keys` has that, and else under `steps`.
    pub steps: Vec<Step>,
    /// They go under `else`.
    pub otherwise: Vec<Step>,
}

impl Scenario {
    pub fn requests(&mut self) -> Vec<&mut Request> {
        requests_in(&mut self.once).into_iter().chain(requests_in(&mut self.steps)).collect()
    }
}

impl Step {
    pub fn new(place: &str, keys: schema::Step) -> Self {
        Self::with_steps(place, keys, Vec::new())
    }

    pub fn think(place: &str, time: impl Into<schema::Setting>) -> Self {
        Self::new(place, schema::Step { think: Some(time.into()), ..Default::default() })
    }

    pub fn set(place: &str, name: &str, value: impl Into<schema::Setting>) -> Self {
        let set = Some(Settings::from([(name.to_owned(), value.into())]));
        Self::new(place, schema::Step { set, ..Default::default() })
    }

    pub fn stop(place: &str, stop: Stop) -> Self {
        Self::new(place, schema::Step { stop: Some(stop), ..Default::default() })
    }

    pub fn one_of(place: &str, order: Option<ChoiceOrder>, choices: Vec<Self>) -> Self {
        Self::with_steps(
            place,
            schema::Step { order, one_of: Some(Vec::new()), ..Default::default() },
            choices,
        )
    }

    pub fn shuffle(place: &str, choices: Vec<Self>) -> Self {
        Self::with_steps(place, schema::Step { shuffle: Some(Vec::new()), ..Default::default() }, choices)
    }

    /// A block around `steps`, or only their comments if they do nothing.
    pub fn around(place: &str, keys: schema::Step, steps: Vec<Self>) -> Vec<Self> {
        if does_anything(&steps) { vec![Self::with_steps(place, keys, steps)] } else { steps }
    }

    pub fn only_if(place: &str, condition: String, steps: Vec<Self>) -> Vec<Self> {
        Self::around(place, schema::Step { if_: Some(condition.into()), ..Default::default() }, steps)
    }

    fn with_steps(place: &str, keys: schema::Step, steps: Vec<Self>) -> Self {
        Block { place: place.to_owned(), keys, steps, otherwise: Vec::new() }.into()
    }
}

impl From<Request> for Step {
    fn from(request: Request) -> Self {
        Self::Request(Box::new(request))
    }
}

impl From<Block> for Step {
    fn from(block: Block) -> Self {
        Self::Block(Box::new(block))
    }
}

pub(crate) fn does_anything(steps: &[Step]) -> bool {
    steps.iter().any(|step| !matches!(step, Step::Comment(_)))
}

pub(crate) fn requests_in(steps: &mut [Step]) -> Vec<&mut Request> {
    let mut requests = Vec::new();
    for step in steps {
        match step {
            Step::Request(request) => requests.push(&mut **request),
            Step::Block(block) => {
                requests.extend(requests_in(&mut block.steps));
                requests.extend(requests_in(&mut block.otherwise));
            }
            Step::Comment(_) => {}
        }
    }
    requests
}

pub(super) fn comments_in(steps: &[Step]) -> Vec<&str> {
    let mut comments = Vec::new();
    for step in steps {
        match step {
            Step::Request(_) => {}
            Step::Block(block) => {
                comments.extend([comments_in(&block.steps), comments_in(&block.otherwise)].concat())
            }
            Step::Comment(text) => comments.push(text.as_str()),
        }
    }
    comments
}
