//! A controller's children.

use super::context::Context;
use super::listeners::{Listener, listeners};
use crate::builder::Step;
use crate::jmeter::scope::Scope;
use crate::jmeter::tree::Element;

/// Translates one sampler or controller.
pub(super) type Translate = fn(&mut Context, &Element, &Scope) -> Vec<Step>;

/// A controller, with the function that translates its children. Each kind of controller decides when and in what
/// scope they are translated, and knows nothing of the other kinds.
#[derive(Clone, Copy)]
pub(super) struct Block<'e> {
    pub element: &'e Element,
    pub translate: Translate,
}

impl<'e> Block<'e> {
    pub fn place(self) -> &'e str {
        &self.element.place
    }

    /// The scope inside the controller, and the steps that start each of its iterations.
    pub fn enter(self, cx: &mut Context, outer: &Scope<'e>) -> (Scope<'e>, Vec<Step>) {
        let start = listeners(cx, self.element.children.iter()).into_iter().flat_map(Listener::steps);
        (outer.nested(&self.element.children), start.collect())
    }

    /// One iteration of the controller.
    pub fn body(self, cx: &mut Context, outer: &Scope<'e>) -> Vec<Step> {
        let (scope, mut steps) = self.enter(cx, outer);
        for (index, child) in self.element.steps().into_iter().enumerate() {
            let own = (self.translate)(cx, child, &scope);
            // The first child needs no guard: nothing has been sent since the guard was last evaluated.
            steps.extend(match &scope.guard {
                Some(guard) if index > 0 => guard.guard(&child.place, own),
                _ => own,
            });
        }
        steps
    }

    /// What replaces a controller whose condition is always false.
    pub fn never_true(self) -> Vec<Step> {
        vec![Step::Comment(format!("The condition of {:?} is never true.", self.element.name))]
    }
}
