//! The key-value pairs that tell the series of one metric apart.

use std::borrow::Cow;
use std::fmt;
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};

/// A tag borrows its text, so recording into a series that exists allocates nothing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tag<'a> {
    pub key: Cow<'static, str>,
    pub value: TagValue<'a>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum TagValue<'a> {
    /// An index or a status code, which need not be formatted to be recorded.
    Number(u64),
    Text(Cow<'a, str>),
}

/// The tags of a stored series, in the order in which they were recorded.
pub type Tags = Box<[Tag<'static>]>;

impl<'a> Tag<'a> {
    /// The only tag of the series that takes what exceeds a metric's limit.
    pub const OVERFLOW: Tag<'static> = Tag::new("overflow", "true");

    pub const fn new(key: &'static str, value: &'a str) -> Self {
        Self { key: Cow::Borrowed(key), value: TagValue::Text(Cow::Borrowed(value)) }
    }

    pub const fn number(key: &'static str, value: u64) -> Self {
        Self { key: Cow::Borrowed(key), value: TagValue::Number(value) }
    }

    pub(crate) fn to_static(&self) -> Tag<'static> {
        let value = match &self.value {
            TagValue::Number(number) => TagValue::Number(*number),
            TagValue::Text(text) => TagValue::Text(text[..].to_owned().into()),
        };
        Tag { key: self.key.clone(), value }
    }
}

/// The series of one metric nearly always have the same keys, so hashing those would only cost time.
impl Hash for Tag<'_> {
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.value.hash(hasher);
    }
}

impl TagValue<'_> {
    pub fn as_number(&self) -> Option<u64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Text(_) => None,
        }
    }
}

impl fmt::Display for TagValue<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}
