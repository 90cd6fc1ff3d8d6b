//! Taurus's configuration as Python would have read it, with the place of each value.

use std::cell::Cell;
use std::fmt;
use std::sync::LazyLock;

use plimsoll_formats::yaml;
use plimsoll_model::{Invalid, units};
use regex::Regex;
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::Spanned;

static TABS: LazyLock<Regex> = LazyLock::new(|| crate::pattern(r"(?m)^( *)\t+"));

#[derive(Clone, Default)]
pub(super) struct Value {
    pub place: String,
    pub data: Data,
    /// Whether anything has looked at it, so that what is left over can be told of.
    was_read: Cell<bool>,
}

#[derive(Clone, Default)]
pub(super) enum Data {
    #[default]
    Null,
    Switch(bool),
    Number(String),
    Text(String),
    List(Vec<Value>),
    Map(Vec<(String, Value)>),
}

/// A value before it knows its file.
enum Raw {
    Simple(Data),
    List(Vec<Spanned<Raw>>),
    Map(Vec<(String, Spanned<Raw>)>),
}

impl Value {
    pub fn empty(place: &str) -> Self {
        Self { place: place.to_owned(), data: Data::Map(Vec::new()), ..Self::default() }
    }

    /// Merges each of a file's documents into it.
    pub fn merge_file(&mut self, name: &str, text: &str) -> Result<(), Invalid> {
        // YAML forbids tabs in an indent, but Taurus takes them for four spaces.
        let text = TABS.replace_all(text, "$1    ");
        for document in yaml::read_all(name, &text)? {
            let document = Self::placed(name, &text, document);
            match document.data {
                Data::Map(_) => self.merge(document),
                Data::Null => {}
                _ => {
                    return Err(document.refuse(
                        "this document is not a map of keys",
                        "begin it with a key such as `execution:`",
                    ));
                }
            }
        }
        Ok(())
    }

    fn placed(name: &str, text: &str, raw: Spanned<Raw>) -> Self {
        let (place, spelling) = (format!("{name}:{}", raw.referenced.line()), yaml::spelling(text, &raw));
        let data = match raw.value {
            // Python reads these as switches, unless they are in quotes.
            Raw::Simple(Data::Text(word))
                if ["yes", "no", "on", "off"].contains(&&word.to_lowercase()[..])
                    && spelling.as_ref() == Some(&word) =>
            {
                Data::Switch(["yes", "on"].contains(&&word.to_lowercase()[..]))
            }
            // And a whole number that begins with 0 as octal, or else as text.
            Raw::Simple(Data::Number(number)) => {
                let is_padded = |word: &String| {
                    word.len() > 1 && word.starts_with('0') && word.bytes().all(|byte| byte.is_ascii_digit())
                };
                match spelling {
                    Some(word) if is_padded(&word) => u64::from_str_radix(&word, 8)
                        .map_or(Data::Text(word), |number| Data::Number(number.to_string())),
                    // Without a point, `12e4` is text too.
                    Some(word) if word.contains(['e', 'E']) && !word.contains(['.', 'x']) => Data::Text(word),
                    _ => Data::Number(number),
                }
            }
            Raw::Simple(data) => data,
            Raw::List(items) => {
                Data::List(items.into_iter().map(|item| Self::placed(name, text, item)).collect())
            }
            Raw::Map(entries) => Data::Map(
                entries.into_iter().map(|(key, item)| (key, Self::placed(name, text, item))).collect(),
            ),
        };
        Self { place, data, was_read: Cell::new(false) }
    }

    /// Maps are merged, and lists are added to. A key that begins with `~` replaces what was there, one with `^` removes
    /// it, and one with `$` merges two lists item by item.
    fn merge(&mut self, other: Self) {
        if other.is_map() && !self.is_map() {
            *self = Self::empty(&other.place);
        }
        match (&mut self.data, other.data) {
            (Data::List(ours), Data::List(theirs)) => ours.extend(theirs),
            (Data::Map(ours), Data::Map(theirs)) => {
                for (written, value) in theirs {
                    // `$filter` is likelier to be a name than a mark, unless it has a list.
                    let by_item = written.starts_with('$') && matches!(value.data, Data::List(_));
                    let is_marked = by_item || written.starts_with(['~', '^']);
                    let key = &written[usize::from(is_marked)..];
                    if is_marked && !by_item {
                        ours.retain(|(known, _)| known != key);
                    }
                    if written.starts_with('^') {
                        continue;
                    }
                    let index = ours.iter().position(|(known, _)| known == key).unwrap_or_else(|| {
                        ours.push((key.to_owned(), Self::default()));
                        ours.len() - 1
                    });
                    if by_item { ours[index].1.merge_items(value) } else { ours[index].1.merge(value) }
                }
            }
            (_, data) => (self.data, self.place) = (data, other.place),
        }
    }

    fn merge_items(&mut self, other: Self) {
        let (Data::List(ours), Data::List(theirs)) = (&mut self.data, &other.data) else {
            return *self = other;
        };
        for (index, item) in theirs.iter().cloned().enumerate() {
            match ours.get_mut(index) {
                Some(known) if known.is_map() => known.merge(item),
                Some(known) => *known = item,
                None => ours.push(item),
            }
        }
    }

    pub fn refuse(&self, cause: impl Into<String>, remedy: impl Into<String>) -> Invalid {
        Invalid::new(cause, remedy).at(&self.place)
    }

    pub fn is_map(&self) -> bool {
        matches!(self.data, Data::Map(_))
    }

    pub fn entries(&self) -> &[(String, Self)] {
        if let Data::Map(entries) = &self.data { entries } else { &[] }
    }

    /// A list's items, or else the value alone.
    pub fn items(&self) -> &[Self] {
        if let Data::List(items) = &self.data { items } else { std::slice::from_ref(self) }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        let (_, value) = self.entries().iter().rev().find(|(known, _)| known == key)?;
        value.was_read.set(true);
        Some(value).filter(|value| !matches!(value.data, Data::Null))
    }

    /// The value under `key`, or the value itself if it is written in the short way.
    pub fn get_or_self(&self, key: &str) -> Option<&Self> {
        if self.is_map() { self.get(key) } else { Some(self) }
    }

    pub fn list(&self, key: &str) -> &[Self] {
        self.get(key).map_or(&[], Self::items)
    }

    pub fn pairs(&self, key: &str) -> Vec<(String, String)> {
        self.get(key)
            .iter()
            .flat_map(|map| map.entries())
            .map(|(name, value)| (name.clone(), value.to_string()))
            .collect()
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.get(key).map(Self::to_string)
    }

    /// The same as [`Value::get_or_self`], for a key that it cannot do without.
    pub fn needed(&self, key: &str) -> Result<&Self, Invalid> {
        self.get_or_self(key).ok_or_else(|| self.refuse(format!("`{key}` is missing"), "add it"))
    }

    /// Whether Python takes it for true: it is not off, zero or empty.
    pub fn is_set(&self) -> bool {
        match &self.data {
            Data::Null => false,
            Data::Switch(switch) => *switch,
            Data::Number(number) => number.parse() != Ok(0.0),
            Data::Text(text) => !text.is_empty(),
            Data::List(items) => !items.is_empty(),
            Data::Map(entries) => !entries.is_empty(),
        }
    }

    /// The same, but a switch that was put in quotes is still read as it was meant.
    pub fn is_on(&self) -> bool {
        self.is_set() && !["false", "0"].contains(&&self.to_string().to_lowercase()[..])
    }

    pub fn switch(&self, key: &str) -> Option<bool> {
        self.get(key).map(Self::is_on)
    }

    /// The names under a key, which stays unread.
    pub fn names_under(&self, key: &str) -> impl Iterator<Item = &str> {
        let values = self.entries().iter().filter(move |(known, _)| known == key);
        values.flat_map(|(_, value)| value.entries()).map(|(name, _)| &name[..])
    }

    /// Marks keys as read.
    pub fn pass_over(&self, keys: &[&str]) {
        keys.iter().for_each(|key| _ = self.get(key));
    }

    pub fn pass_over_all(&self) {
        self.entries().iter().for_each(|(_, value)| value.was_read.set(true));
    }

    /// The keys that nothing has asked for.
    pub fn unread(&self) -> impl Iterator<Item = &(String, Self)> {
        self.entries().iter().filter(|(_, value)| !value.was_read.get())
    }

    /// As `json.dumps` writes it.
    pub fn json(&self) -> String {
        let string = |text: &str| {
            let escaped = |c: char| {
                if c.is_ascii() {
                    c.to_string()
                } else {
                    c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect()
                }
            };
            serde_json::Value::from(text).to_string().chars().map(escaped).collect::<String>()
        };
        match &self.data {
            Data::Null => "null".to_owned(),
            Data::Switch(switch) => switch.to_string(),
            Data::Number(number) => number.clone(),
            Data::Text(text) => string(text),
            Data::List(items) => format!("[{}]", items.iter().map(Self::json).collect::<Vec<_>>().join(", ")),
            Data::Map(entries) => format!(
                "{{{}}}",
                entries
                    .iter()
                    .map(|(key, value)| format!("{}: {}", string(key), value.json()))
                    .collect::<Vec<_>>()
                    .join(", ")
            ),
        }
    }
}

/// `1m30s`, `500ms`, or a bare number of seconds.
pub(super) fn seconds(text: &str) -> Result<f64, Invalid> {
    units::duration(&text.replace(' ', "")).map(|time| time.as_secs_f64())
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.data {
            Data::Null => Ok(()),
            Data::Switch(switch) => f.write_str(if *switch { "True" } else { "False" }),
            Data::Number(text) | Data::Text(text) => f.write_str(text),
            Data::List(_) | Data::Map(_) => f.write_str(&self.json()),
        }
    }
}

impl<'de> Deserialize<'de> for Raw {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Any)
    }
}

struct Any;

impl<'de> Visitor<'de> for Any {
    type Value = Raw;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    fn visit_unit<E>(self) -> Result<Raw, E> {
        Ok(Raw::Simple(Data::Null))
    }

    fn visit_none<E>(self) -> Result<Raw, E> {
        Ok(Raw::Simple(Data::Null))
    }

    fn visit_bool<E>(self, switch: bool) -> Result<Raw, E> {
        Ok(Raw::Simple(Data::Switch(switch)))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Raw, E> {
        Ok(Raw::Simple(Data::Number(number.to_string())))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Raw, E> {
        Ok(Raw::Simple(Data::Number(number.to_string())))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Raw, E> {
        Ok(Raw::Simple(Data::Number(format!("{number:?}"))))
    }

    fn visit_str<E>(self, text: &str) -> Result<Raw, E> {
        Ok(Raw::Simple(Data::Text(text.to_owned())))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Raw, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Raw::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Raw, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose()).collect::<Result<_, _>>().map(Raw::Map)
    }
}
