//! Which elements apply to which samplers.

use super::csv::Row;
use super::script::Logic;
use super::{Gap, Lowering};
use crate::draft::Step;
use crate::jmeter::tree::{Element, Kind};

#[derive(Clone)]
pub(super) struct Scope<'a> {
    /// All that applies to a sampler here, level by level from the outermost.
    levels: Vec<Vec<&'a Element>>,
    /// How many times a sampler here is reached in an iteration.
    pub times: f64,
    pub innermost: Loop,
    /// What must still hold before each sampler, for the controllers around it to go on.
    pub guard: Option<Logic>,
    /// It is within an If Controller.
    pub is_conditional: bool,
}

/// What a Flow Control Action would leave.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Loop {
    ThreadGroup,
    Controller,
    /// It is a loop in the plan, but JMeter's action would pass through it to the loop outside.
    Runtime,
}

/// What an element does at the start of each round of the controller that holds it.
pub(super) enum Opening {
    Row(Row),
    Steps(Vec<Step>),
}

impl Opening {
    pub fn steps(self) -> Vec<Step> {
        match self {
            Self::Row(row) => vec![row.step],
            Self::Steps(steps) => steps,
        }
    }
}

impl<'a> Scope<'a> {
    pub fn of_group() -> Self {
        Self {
            levels: Vec::new(),
            times: 1.0,
            innermost: Loop::ThreadGroup,
            guard: None,
            is_conditional: false,
        }
    }

    /// The order in which processors and assertions run.
    pub fn outermost_first(&self) -> impl Iterator<Item = &'a Element> {
        self.levels.iter().flatten().copied()
    }

    /// The order in which configuration is merged into a sampler.
    pub fn nearest_first(&self) -> impl Iterator<Item = &'a Element> {
        self.levels.iter().rev().flatten().copied()
    }

    /// Those of the innermost level, which in a sampler's scope are for it alone.
    pub fn own(&self) -> &[&'a Element] {
        self.levels.last().map_or(&[], Vec::as_slice)
    }

    /// Of several Cookie, Cache or Authorization Managers, each replaces the one before it.
    pub fn manager(&self, is_of_kind: impl Fn(&Kind) -> bool) -> Option<&'a Element> {
        self.nearest_first().filter(|element| is_of_kind(&element.kind)).last()
    }

    #[must_use]
    pub fn in_loop(&self, innermost: Loop) -> Self {
        Self { innermost, ..self.clone() }
    }

    #[must_use]
    pub fn scaled(&self, factor: f64) -> Self {
        Self { times: self.times * factor, ..self.clone() }
    }

    pub fn guarded_by(&self, condition: &Logic) -> Result<Self, Gap> {
        let guard = self.guard.as_ref().map_or(Ok(condition.clone()), |outer| outer.and(condition))?;
        Ok(Self { guard: Some(guard), ..self.clone() })
    }

    /// With those of `children` that apply to samplers.
    #[must_use]
    pub fn with(&self, children: &[&'a Element]) -> Self {
        let applies = |child: &&Element| !is_a_step(child) && !opens_rounds(child);
        let mut scope = self.clone();
        scope.levels.push(children.iter().copied().filter(applies).collect());
        scope
    }
}

pub(super) fn is_a_step(element: &Element) -> bool {
    matches!(
        *element.kind,
        Kind::Controller(_)
            | Kind::Sampler(_)
            | Kind::Action(_)
            | Kind::Assignment(_)
            | Kind::Unsupported { samples: true, .. }
    )
}

pub(super) fn steps_of(element: &Element) -> Vec<&Element> {
    element.children.iter().filter(|child| is_a_step(child)).collect()
}

fn opens_rounds(element: &Element) -> bool {
    matches!(
        *element.kind,
        Kind::Csv(_)
            | Kind::Counter(_)
            | Kind::Parameters { each_iteration: true, .. }
            | Kind::Unsupported { samples: false, .. }
    )
}

impl<'a> Lowering<'a> {
    /// What happens as a controller with these children begins a round. That includes what stands under its samplers,
    /// and JMeter goes through it all from the bottom up.
    pub(super) fn openings(&mut self, children: &[&'a Element]) -> Vec<Opening> {
        let below = |child: &'a Element| {
            let is_sampler = is_a_step(child) && !matches!(*child.kind, Kind::Controller(_));
            child.children.iter().filter(move |_| is_sampler).chain([child])
        };
        let elements = children.iter().flat_map(|child| below(child)).filter(|element| opens_rounds(element));
        elements.rev().map(|element| self.opening(element)).collect()
    }

    fn opening(&mut self, element: &Element) -> Opening {
        self.place.clone_from(&element.place);
        let outcome = match &*element.kind {
            Kind::Csv(csv) => self.csv(element, csv).map(Opening::Row),
            Kind::Counter(counter) => self.counter(element, counter).map(Opening::Steps),
            Kind::Parameters { values, .. } => self.parameters(values).map(Opening::Steps),
            Kind::Unsupported { cause, .. } => Err(cause.clone()),
            _ => Ok(Opening::Steps(Vec::new())),
        };
        outcome.unwrap_or_else(|gap| Opening::Steps(vec![self.leave_out(element, &gap)]))
    }

    /// The scope within a controller, and the steps that begin each of its rounds.
    pub(super) fn enter(&mut self, controller: &'a Element, outer: &Scope<'a>) -> (Scope<'a>, Vec<Step>) {
        let children: Vec<&Element> = controller.children.iter().collect();
        (outer.with(&children), self.openings(&children).into_iter().flat_map(Opening::steps).collect())
    }
}
