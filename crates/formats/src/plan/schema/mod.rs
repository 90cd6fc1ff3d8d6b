//! A plan as it is written in YAML. The reader reads these types, importers build them, and their doc comments are
//! the published JSON Schema. A new key is one new field here.

mod fields;
mod plan;
mod step;

pub use fields::{Fields, FormPart, Settings};
pub use plan::{Arrivals, Browser, Crash, Data, Load, Plan, Scenario, Stage};
pub use step::{Assets, Auth, Expect, Extract, Step, Steps};

pub use crate::yaml::{Located, OneOrMany, Scalar, Setting, Text, Value};
