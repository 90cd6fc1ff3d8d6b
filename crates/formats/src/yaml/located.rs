//! A value that knows where it was written.

use std::borrow::Cow;
use std::ops::{Deref, DerefMut, Range};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_saphyr::Spanned;

use super::parse::bytes_of;

/// A value and its position in the file. One that was built by code, with `into`, has the position zero.
// Boxed: a plan may have 100,000 steps, and each uses few of its keys.
#[derive(Debug, Clone, Default)]
pub struct Located<T>(Box<(T, Position)>);

#[derive(Debug, Clone, Default)]
pub(super) struct Position {
    pub line: u32,
    pub column: u32,
    /// The bytes that spell the value. For an alias, they are those of its anchor.
    pub bytes: Option<Range<usize>>,
}

impl<T> Located<T> {
    pub fn into_inner(self) -> T {
        self.0.0
    }

    pub(super) fn position(&self) -> &Position {
        &self.0.1
    }
}

impl<T> From<T> for Located<T> {
    fn from(value: T) -> Self {
        Self(Box::new((value, Position::default())))
    }
}

impl<T> Deref for Located<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0.0
    }
}

impl<T> DerefMut for Located<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0.0
    }
}

impl<T: PartialEq> PartialEq for Located<T> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Located<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let spanned = Spanned::<T>::deserialize(deserializer)?;
        let position = Position {
            line: spanned.referenced.line() as u32,
            column: spanned.referenced.column() as u32,
            bytes: bytes_of(&spanned),
        };
        Ok(Self(Box::new((spanned.value, position))))
    }
}

impl<T: Serialize> Serialize for Located<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (**self).serialize(serializer)
    }
}

impl<T: JsonSchema> JsonSchema for Located<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }
}
