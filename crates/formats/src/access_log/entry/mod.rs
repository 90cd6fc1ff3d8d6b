//! One line of an access log. Each line is recognised by itself, so a log may change its format midway.

mod envelope;
mod fields;
mod format;
mod json;
mod line;
mod messages;
mod parser;
mod pattern;
mod proxies;
#[cfg(test)]
mod tests;
mod text;
mod time;
mod w3c;

pub use format::Format;
pub use line::{Entry, Line};
pub use parser::Parser;
pub use time::Time;
