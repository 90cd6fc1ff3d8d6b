//! The W3C extended format of IIS, CloudFront and Tomcat, whose header names the columns.

use plimsoll_model::result::LogFormat;

use super::fields::{Field, Fields, Role, role_of};
use super::line::Entry;

#[derive(Debug, Clone)]
pub struct Columns(Vec<Option<Role>>);

impl Columns {
    /// Reads `#Fields: date time cs-method …`, or the same names alone.
    pub fn from_header(line: &str) -> Option<Self> {
        let names = line.strip_prefix("#Fields:").or_else(|| {
            let is_header = line.split_whitespace().any(|name| name == "sc-status") && !line.contains('/');
            is_header.then_some(line)
        })?;
        Some(Self(names.split_whitespace().map(role_of).collect()))
    }

    pub fn have_status(&self) -> bool {
        self.0.iter().flatten().any(|(field, _)| *field == Field::Status)
    }

    pub fn parse<'a>(&self, line: &'a str) -> Option<Entry<'a>> {
        let values: Vec<&str> = if line.contains('\t') { line.split('\t').collect() } else { words(line) };
        // With a value more or fewer, the others may be in the wrong columns.
        if values.len() != self.0.len() || line.starts_with('#') {
            return None;
        }
        let mut fields = Fields::default();
        for (role, value) in self.0.iter().zip(values) {
            role.iter().for_each(|role| fields.offer(*role, value.trim_matches('"')));
        }
        fields.entry(LogFormat::W3c)
    }
}

/// Splits at spaces, but not at those in a quoted string. A quote inside one is doubled.
fn words(line: &str) -> Vec<&str> {
    let (mut is_first, mut is_string, mut is_open) = (true, false, false);
    let ends_word = |c: char| {
        is_string = if is_first { c == '"' } else { is_string };
        is_open ^= is_string && c == '"';
        is_first = c == ' ' && !is_open;
        is_first
    };
    line.split(ends_word).filter(|word| !word.is_empty()).collect()
}
