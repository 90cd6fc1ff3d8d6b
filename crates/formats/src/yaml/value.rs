//! Scalars, and values whose shape is not fixed by their key.

use std::fmt;
use std::ops::Range;

use schemars::JsonSchema;
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Serialize, Serializer};

use super::located::Located;

pub type Text = Located<String>;
pub type Setting = Located<Scalar>;

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

// Text, a number or a boolean, kept as it is spelled.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(with = "ScalarSchema")]
pub struct Scalar(pub String);

#[derive(JsonSchema)]
#[serde(untagged, rename = "Scalar")]
#[expect(dead_code, reason = "only its schema is used")]
enum ScalarSchema {
    Text(String),
    Number(f64),
    Boolean(bool),
}

impl AsRef<str> for Scalar {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl Serialize for Scalar {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Value::from(self.0.clone()).serialize(serializer)
    }
}

macro_rules! scalar_from {
    ($($source:ty),*) => {$(
        impl From<$source> for Scalar {
            fn from(value: $source) -> Self {
                Self(value.to_string())
            }
        }

        impl From<$source> for Setting {
            fn from(value: $source) -> Self {
                Scalar::from(value).into()
            }
        }
    )*};
}
scalar_from!(&str, String, u64);

// One value, or a list of them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(with = "OneOrManySchema")]
pub struct OneOrMany(pub Value);

#[derive(JsonSchema)]
#[serde(untagged, rename = "Scalars")]
#[expect(dead_code, reason = "only its schema is used")]
enum OneOrManySchema {
    One(Scalar),
    Many(Vec<Scalar>),
}

impl Default for OneOrMany {
    fn default() -> Self {
        Self(Value::List(Vec::new()))
    }
}

impl OneOrMany {
    pub fn push(&mut self, value: impl Into<Value>) {
        match &mut self.0 {
            Value::List(items) if items.is_empty() => self.0 = value.into(),
            Value::List(items) => items.push(value.into()),
            first => *first = Value::List(vec![first.clone(), value.into()]),
        }
    }
}

/// Any value. A map keeps the order of its keys.
#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    Null,
    Text(String),
    Boolean(bool),
    /// In decimal digits, since it may be of any size.
    Integer(String),
    /// A number whose spelling may have been lost in parsing, such as `01234` or `1.10`. Inside a list or a map, it
    /// has the bytes of the file that spell it.
    Float(String, Option<Range<usize>>),
    List(Vec<Value>),
    Map(Vec<(String, Value)>),
}

impl Value {
    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Null => Some(""),
            Self::Boolean(value) => Some(if *value { "true" } else { "false" }),
            Self::Text(text) | Self::Integer(text) | Self::Float(text, _) => Some(text),
            Self::List(_) | Self::Map(_) => None,
        }
    }

    /// As [`Self::as_text`], with a number as `source` spells it.
    pub(crate) fn as_written<'a>(&'a self, source: &'a str) -> Option<&'a str> {
        match self {
            Self::Float(_, Some(bytes)) => source.get(bytes.clone()),
            other => other.as_text(),
        }
    }

    fn with_spelling(located: Located<Self>) -> Self {
        let bytes = located.position().bytes.clone();
        match located.into_inner() {
            Self::Float(text, _) => Self::Float(text, bytes),
            other => other,
        }
    }
}

/// Text that spells a whole number becomes one, so that it is written without quotes.
impl From<String> for Value {
    fn from(text: String) -> Self {
        let is_number = text.parse::<u32>().is_ok_and(|number| number.to_string() == text);
        if is_number { Self::Integer(text) } else { Self::Text(text) }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::Error;
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Text(text) => serializer.serialize_str(text),
            Self::Boolean(value) => serializer.serialize_bool(*value),
            Self::Integer(text) => serializer.serialize_i128(text.parse().map_err(Error::custom)?),
            Self::Float(text, _) => serializer.serialize_f64(text.parse().map_err(Error::custom)?),
            Self::List(items) => serializer.collect_seq(items),
            Self::Map(entries) => serializer.collect_map(entries.iter().map(|(key, value)| (key, value))),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ValueVisitor)
    }
}

struct ValueVisitor;

impl<'de> Visitor<'de> for ValueVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(Value::Text(text.to_owned()))
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(Value::Boolean(value))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(Value::Integer(number.to_string()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(Value::Integer(number.to_string()))
    }

    fn visit_i128<E>(self, number: i128) -> Result<Value, E> {
        Ok(Value::Integer(number.to_string()))
    }

    fn visit_u128<E>(self, number: u128) -> Result<Value, E> {
        Ok(Value::Integer(number.to_string()))
    }

    fn visit_f64<E: serde::de::Error>(self, number: f64) -> Result<Value, E> {
        let number =
            serde_json::Number::from_f64(number).ok_or_else(|| E::custom("this number is not finite"))?;
        Ok(Value::Float(number.to_string(), None))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element().map(|item| item.map(Value::with_spelling)).transpose())
            .collect::<Result<_, _>>()
            .map(Value::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let with_spelling = |(key, value)| (key, Value::with_spelling(value));
        std::iter::from_fn(|| entries.next_entry().map(|entry| entry.map(with_spelling)).transpose())
            .collect::<Result<_, _>>()
            .map(Value::Map)
    }
}
