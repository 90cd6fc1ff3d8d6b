//! The order of execution: a thread group's iteration, its controllers and its samplers, as a plan's steps.

mod block;
mod choices;
mod conditionals;
mod context;
mod controllers;
mod listeners;
mod loops;
mod samplers;
mod timers;

pub(crate) use context::Context;
pub(crate) use controllers::iteration;
pub(crate) use listeners::check_listeners;
