//! A plan as it is written in YAML. The reader reads these types, importers build them, and their doc comments are
//! the published JSON Schema. A new key is one new field here.

mod located;
mod plan;
mod step;
mod value;

pub use located::Located;
pub use plan::{Arrivals, Browser, Crash, Data, Load, Plan, Scenario, Stage};
pub use step::{Assets, Auth, Expect, Extract, Step, Steps};
pub use value::{Fields, FormPart, OneOrMany, Scalar, Setting, Settings, Text, Value};
