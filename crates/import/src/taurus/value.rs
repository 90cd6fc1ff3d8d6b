//! Taurus's configuration as Python would have read it, with the place of each value.

use std::cell::Cell;
use std::fmt;

use plimsoll_model::{Invalid, units};

#[derive(Clone, Default)]
pub(super) struct Value {
    pub place: String,
    pub data: Data,
    /// Whether anything has asked for it, so that unread keys can be reported.
    was_read: Cell<bool>,
}

#[derive(Clone, Default)]
pub(super) enum Data {
    #[default]
    Null,
    Boolean(bool),
    Number(String),
    Text(String),
    List(Vec<Value>),
    Map(Vec<(String, Value)>),
}

impl Value {
    pub fn new(place: String, data: Data) -> Self {
        Self { place, data, was_read: Cell::new(false) }
    }

    pub fn empty(place: &str) -> Self {
        Self::new(place.to_owned(), Data::Map(Vec::new()))
    }

    /// Maps are merged, and lists are appended to. A key that begins with `~` replaces what was there, one with `^` removes
    /// it, and one with `$` merges two lists item by item.
    pub fn merge(&mut self, other: Self) {
        if other.is_map() && !self.is_map() {
            *self = Self::empty(&other.place);
        }
        match (&mut self.data, other.data) {
            (Data::List(ours), Data::List(theirs)) => ours.extend(theirs),
            (Data::Map(ours), Data::Map(theirs)) => {
                for (written, value) in theirs {
                    // `$filter` is more likely a name than an operator, unless it has a list.
                    let by_item = written.starts_with('$') && matches!(value.data, Data::List(_));
                    let has_operator = by_item || written.starts_with(['~', '^']);
                    let key = &written[usize::from(has_operator)..];
                    if has_operator && !by_item {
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

    pub fn error(&self, cause: impl Into<String>, remedy: impl Into<String>) -> Invalid {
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

    /// The value under `key`, or the value itself if it is written in the short form.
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

    /// The same as [`Value::get_or_self`], for a required key.
    pub fn required(&self, key: &str) -> Result<&Self, Invalid> {
        self.get_or_self(key).ok_or_else(|| self.error(format!("`{key}` is missing"), "add it"))
    }

    /// Whether it is true in Python: it is not false, zero or empty.
    pub fn is_truthy(&self) -> bool {
        match &self.data {
            Data::Null => false,
            Data::Boolean(flag) => *flag,
            Data::Number(number) => number.parse() != Ok(0.0),
            Data::Text(text) => !text.is_empty(),
            Data::List(items) => !items.is_empty(),
            Data::Map(entries) => !entries.is_empty(),
        }
    }

    /// The same, but a quoted "false" or "0" is false too.
    pub fn is_on(&self) -> bool {
        self.is_truthy() && !["false", "0"].contains(&&self.to_string().to_lowercase()[..])
    }

    pub fn flag(&self, key: &str) -> Option<bool> {
        self.get(key).map(Self::is_on)
    }

    /// The names under a key, which stays unread.
    pub fn names_under(&self, key: &str) -> impl Iterator<Item = &str> {
        let values = self.entries().iter().filter(move |(known, _)| known == key);
        values.flat_map(|(_, value)| value.entries()).map(|(name, _)| &name[..])
    }

    /// Marks keys as read.
    pub fn mark_read(&self, keys: &[&str]) {
        keys.iter().for_each(|key| _ = self.get(key));
    }

    pub fn mark_all_read(&self) {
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
            Data::Boolean(flag) => flag.to_string(),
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

/// A time in JMeter's unit. A variable is assumed to be in milliseconds already.
pub(super) fn milliseconds(text: &str) -> Result<String, Invalid> {
    if text.contains("${") { Ok(text.to_owned()) } else { Ok((seconds(text)? * 1e3).round().to_string()) }
}

pub(super) fn count(text: &str) -> Result<f64, Invalid> {
    units::count(text).map(|count| count as f64)
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.data {
            Data::Null => Ok(()),
            Data::Boolean(flag) => f.write_str(if *flag { "True" } else { "False" }),
            Data::Number(text) | Data::Text(text) => f.write_str(text),
            Data::List(_) | Data::Map(_) => f.write_str(&self.json()),
        }
    }
}
