//! JMeter's variables, functions and scripts, translated into a plan's templates.
//!
//! The [`Evaluator`] expands a string into a [`Text`]. What is known before the run is computed here, and the rest
//! becomes template expressions. Scripts are translated and never run.

mod condition;
mod dates;
mod definitions;
mod evaluator;
mod functions;
mod inputs;
mod logic;
mod names;
mod script;
mod text;
mod thread;
mod usage;
mod variables;

pub(crate) use condition::{if_condition, while_condition};
pub(crate) use definitions::define_variables;
pub(crate) use evaluator::Evaluator;
pub(crate) use inputs::Inputs;
pub(crate) use logic::{Condition, Operator, Rendered};
pub(crate) use text::{Expression, Piece, Text};
pub(crate) use thread::Thread;
pub(crate) use usage::Usage;
pub(crate) use variables::{Binding, Locals, State, Variables};
