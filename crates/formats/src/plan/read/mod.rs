//! Compiles a plan into a script.
//!
//! | Type | State |
//! |---|---|
//! | [`symbols::Symbols`] | The constants, variables, tables and counters that templates can name |
//! | [`scope::Scope`] | The symbols and the file's text: all that is needed to compile one value |
//! | [`request::RequestReader`] | What requests share: inherited headers, and the origins that they go to |
//! | [`steps::StepReader`] | The position in one scenario's steps, and the requirements found there |
//! | [`script::ScriptBuilder`] | A scope and a request reader, from the first variable to the finished script |
//!
//! The other files are functions over a scope, each for one part of the schema.

mod body;
mod checks;
mod command_line;
mod condition;
mod crash;
mod expression;
mod extract;
mod file;
mod headers;
mod load;
mod origins;
mod request;
mod scenarios;
mod scope;
mod script;
mod shell;
mod step_kind;
mod steps;
mod symbols;
mod table;
mod template;

pub use command_line::{CommandLineBody, of_replay, of_url};
pub use file::{PlanFile, TransportOptions, read, read_translated};
