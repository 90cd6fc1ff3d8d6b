//! The elements that supply values: CSV Data Sets, counters and User Parameters.

mod counters;
mod csv;
mod parameters;
mod table;

pub(crate) use counters::counter;
pub(crate) use csv::{Row, TableUsage, Tables};
pub(crate) use parameters::{set_variables, user_parameters};
