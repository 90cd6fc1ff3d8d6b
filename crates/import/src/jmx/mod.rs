//! Reads a .jmx file into a JMeter test plan.
//!
//! Each class of element has a reader, which supports the properties that it asks its [`node`] for. The [`audit`] then
//! rejects every other property, unless it is known to have no effect on the load.

mod audit;
mod config;
mod controllers;
mod elements;
mod node;
mod reader;
mod responses;
mod samplers;
mod thread_groups;
mod timers;
pub(crate) mod xml;

pub(crate) use reader::read;
