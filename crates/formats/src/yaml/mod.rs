//! What the YAML formats share: parsing, and values that keep their location and spelling.

mod located;
mod parse;
mod source;
mod value;

pub use located::Located;
pub(crate) use parse::unknown_key;
pub use parse::{read, read_all, spelling};
pub(crate) use source::Source;
pub(crate) use value::is_default;
pub use value::{OneOrMany, Scalar, Setting, Text, Value};
