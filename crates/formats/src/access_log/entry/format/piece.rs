//! The parts of a format string, in any notation.

use crate::access_log::entry::fields::{Field, Role};

/// A part of a format string.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Piece {
    Literal(char),
    Value(Shape, Option<Role>),
    /// One conversion of `strftime`, and the regular expression for what it writes.
    TimePart(char, &'static str),
}

/// What a value can look like.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Shape {
    Text,
    /// Words with `, ` or ` : ` between them, as nginx writes when it tried several upstreams.
    List,
    Regex(&'static str),
}

impl Piece {
    pub fn of((field, rank): Role) -> Self {
        let shape = match field {
            Field::Status => Shape::Regex(r"\d{3}|-"),
            Field::Bytes => Shape::Regex(r"\d+|-"),
            Field::Method => Shape::Regex("[A-Za-z_-]*"),
            _ => Shape::Text,
        };
        Self::Value(shape, Some((field, rank)))
    }

    pub fn time(regex: &'static str, rank: u8) -> Self {
        Self::Value(Shape::Regex(regex), Some((Field::Time, rank)))
    }

    pub fn field(&self) -> Option<Field> {
        if let Self::Value(_, Some((field, _))) = self { Some(*field) } else { None }
    }
}
