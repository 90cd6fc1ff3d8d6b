//! A format as a regular expression, whose groups are fields.

use regex::bytes::{Regex, RegexBuilder};

use super::fields::{Fields, Role, role_of};

pub const ISO_TIME: &str = r"\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:?\d\d)";
pub const COMMON_TIME: &str = r"\d\d/\w{3}/\d{4}:[\d:.]+(?: [+-]\d{4})?";

/// Classes are ASCII, which keeps the automata small.
pub fn compile(pattern: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(pattern).unicode(false).build()
}

#[derive(Debug, Clone)]
pub struct Pattern {
    regex: Regex,
    /// What each group holds, in order.
    roles: Vec<Role>,
}

impl Pattern {
    pub fn new(pattern: &str, roles: Vec<Role>) -> Result<Self, regex::Error> {
        Ok(Self { regex: compile(pattern)?, roles })
    }

    /// For a pattern of our own, in which each group is named with a label of its field.
    pub fn named(pattern: &str) -> Self {
        let regex = compile(pattern).expect("the pattern is valid");
        let roles = regex.capture_names().flatten().map(|name| role_of(name).expect("the label is known"));
        Self { roles: roles.collect(), regex }
    }

    pub fn fields<'a>(&self, line: &'a str) -> Option<Fields<'a>> {
        let (groups, mut fields) = (self.regex.captures(line.as_bytes())?, Fields::default());
        for (role, group) in self.roles.iter().zip(groups.iter().skip(1)) {
            if let Some(value) = group.and_then(|group| line.get(group.range())) {
                fields.offer(*role, value);
            }
        }
        Some(fields)
    }
}
