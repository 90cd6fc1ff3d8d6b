//! Builds the plan that an importer makes, from the types of [`plimsoll_formats::plan::schema`].
//!
//! Only requests have a form of their own here, with the origin, headers and timeout apart, so that [`layout`] can
//! move what they share to the top of the plan. All texts are templates: escape those that must be sent as they are.

mod environment;
mod layout;
mod plan;
mod request;
mod step;
mod text;

pub(crate) use plan::PlanBuilder;
pub use plan::Translation;
pub(crate) use request::{FORM, Request, lacks_a_file};
pub(crate) use step::{Block, Scenario, Step, does_anything, requests_in};
pub(crate) use text::{form_encoded, split_url, time};
