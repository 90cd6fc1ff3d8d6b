//! JMeter's scoping rules: which elements apply to a sampler.

use super::eval::Condition;
use super::log::Reason;
use super::tree::{Element, Kind};

#[derive(Clone)]
pub(crate) struct Scope<'a> {
    /// The elements that apply to a sampler here, by level from the outermost.
    levels: Vec<Vec<&'a Element>>,
    /// How many times a sampler here runs in one iteration of its thread group.
    pub executions: f64,
    pub innermost_loop: Loop,
    /// What must hold before each sampler for the enclosing controllers to continue.
    pub guard: Option<Condition>,
    /// It is inside an If Controller.
    pub is_conditional: bool,
}

/// The loop that a Flow Control Action would leave.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Loop {
    ThreadGroup,
    Controller,
    /// It is a loop in the plan, but JMeter's action would pass through it to the enclosing loop.
    Runtime,
}

impl<'a> Scope<'a> {
    pub fn of_thread_group() -> Self {
        Self {
            levels: Vec::new(),
            executions: 1.0,
            innermost_loop: Loop::ThreadGroup,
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

    /// In a sampler's scope, the sampler's own children.
    pub fn innermost(&self) -> &[&'a Element] {
        self.levels.last().map_or(&[], Vec::as_slice)
    }

    /// Of several Cookie, Cache or Authorization Managers, each replaces the one that was merged before it.
    pub fn manager(&self, is_wanted: impl Fn(&Kind) -> bool) -> Option<&'a Element> {
        self.nearest_first().filter(|element| is_wanted(&element.kind)).last()
    }

    #[must_use]
    pub fn in_loop(&self, innermost_loop: Loop) -> Self {
        Self { innermost_loop, ..self.clone() }
    }

    #[must_use]
    pub fn scaled(&self, factor: f64) -> Self {
        Self { executions: self.executions * factor, ..self.clone() }
    }

    pub fn guarded_by(&self, condition: &Condition) -> Result<Self, Reason> {
        let guard = self.guard.as_ref().map_or(Ok(condition.clone()), |outer| outer.and(condition))?;
        Ok(Self { guard: Some(guard), ..self.clone() })
    }

    /// The scope inside an element with these children.
    #[must_use]
    pub fn nested(&self, children: impl IntoIterator<Item = &'a Element>) -> Self {
        let applies = |child: &&Element| !child.is_step() && !child.is_iteration_listener();
        let mut scope = self.clone();
        scope.levels.push(children.into_iter().filter(applies).collect());
        scope
    }
}
