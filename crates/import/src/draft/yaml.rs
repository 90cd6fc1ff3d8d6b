//! YAML as a person would write it: with comments, few quotes, and short things on one line.

const WIDTH: usize = 100;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Node {
    Text(String),
    /// A number or a switch.
    Bare(String),
    List(Vec<Node>),
    Map(Map),
    /// Only as an item of a list.
    Comment(String),
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Map {
    pub entries: Vec<(String, Node)>,
    /// What it was made from. A map that has a place is never folded into one line.
    pub place: Option<String>,
}

impl Map {
    pub fn at(place: &str) -> Self {
        Self { place: Some(place.to_owned()), ..Self::default() }
    }

    pub fn with(mut self, key: &str, value: impl Into<Node>) -> Self {
        self.set(key, value);
        self
    }

    /// The same, unless there is no value or it holds nothing.
    pub fn with_any(self, key: &str, value: Option<impl Into<Node>>) -> Self {
        match value.map(Into::into) {
            Some(Node::List(items)) if items.is_empty() => self,
            Some(Node::Map(map)) if map.entries.is_empty() => self,
            Some(value) => self.with(key, value),
            None => self,
        }
    }

    pub fn set(&mut self, key: &str, value: impl Into<Node>) {
        match self.entries.iter_mut().find(|(known, _)| known == key) {
            Some((_, known)) => *known = value.into(),
            None => self.entries.push((key.to_owned(), value.into())),
        }
    }

    /// Gives a key a value, or makes a list of it and those that it has.
    pub fn add(&mut self, key: &str, value: impl Into<Node>) {
        match self.entries.iter_mut().find(|(known, _)| known == key) {
            Some((_, Node::List(items))) => items.push(value.into()),
            Some((_, one)) => *one = Node::List(vec![one.clone(), value.into()]),
            None => self.set(key, value),
        }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entries.iter().find(|(known, _)| known == key).map(|(_, value)| value)
    }
}

impl From<String> for Node {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Node {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<bool> for Node {
    fn from(switch: bool) -> Self {
        Self::Bare(switch.to_string())
    }
}

impl From<u64> for Node {
    fn from(number: u64) -> Self {
        Self::Bare(number.to_string())
    }
}

impl From<Map> for Node {
    fn from(map: Map) -> Self {
        Self::Map(map)
    }
}

impl<T: Into<Node>> From<Vec<T>> for Node {
    fn from(items: Vec<T>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}

impl<T: Into<Node>> FromIterator<(String, T)> for Map {
    fn from_iter<I: IntoIterator<Item = (String, T)>>(entries: I) -> Self {
        Self { entries: entries.into_iter().map(|(key, value)| (key, value.into())).collect(), place: None }
    }
}

/// A character that YAML, or a terminal, would not take as text.
fn is_odd(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn scalar(text: &str, in_flow: bool) -> String {
    let is_word = ["true", "false", "null", "yes", "no", "on", "off", "inf", "nan", "infinity"]
        .contains(&&text.to_lowercase()[..]);
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    let begins_well = match text[digits..].chars().next() {
        _ if digits == 0 => text.starts_with(|c: char| c.is_alphabetic() || "/$_".contains(c)),
        None => digits < 16 && (text == "0" || !text.starts_with('0')),
        Some(_) => text.ends_with(['s', 'm', 'h', '%']),
    };
    let has_signs = text.contains(": ")
        || text.contains(" #")
        || (in_flow && text.contains([',', '[', ']', '{', '}', '?']));
    if text.contains(is_odd) {
        let escaped = |c: char| match c {
            '\n' => "\\n".to_owned(),
            '\r' => "\\r".to_owned(),
            '"' | '\\' => format!("\\{c}"),
            _ if is_odd(c) => format!("\\u{:04x}", u32::from(c)),
            _ => c.to_string(),
        };
        format!("\"{}\"", text.chars().map(escaped).collect::<String>())
    } else if begins_well
        && !is_word
        && !has_signs
        && !text.ends_with(|c: char| c == ':' || c.is_whitespace())
    {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', "''"))
    }
}

/// The node on one line, if it can be that and is no longer than `room`.
fn flow(node: &Node, room: usize) -> Option<String> {
    let joined = |mut parts: &mut dyn Iterator<Item = Option<String>>| {
        (&mut parts).try_fold(String::new(), |line, part| {
            Some(format!("{line}{}{}", if line.is_empty() { "" } else { ", " }, part?))
                .filter(|line| line.len() <= room)
        })
    };
    match node {
        Node::Text(text) => (text.len() <= room).then(|| scalar(text, true)),
        Node::Bare(text) => Some(text.clone()),
        Node::List(items) => Some(format!("[{}]", joined(&mut items.iter().map(|item| flow(item, room)))?)),
        Node::Map(Map { entries, place: None }) => {
            let entry = |(key, value): &(String, Node)| {
                Some(format!("{}: {}", scalar(key, true), flow(value, room)?))
            };
            Some(format!("{{{}}}", joined(&mut entries.iter().map(entry))?))
        }
        Node::Map(_) | Node::Comment(_) => None,
    }
}

fn fits_a_block(text: &str) -> bool {
    text.trim_end().contains('\n')
        && !text.starts_with(char::is_whitespace)
        && !text.contains(|c| is_odd(c) && c != '\n' && c != '\t')
        && !text.strip_suffix('\n').unwrap_or(text).ends_with(char::is_whitespace)
}

#[derive(Default)]
pub(crate) struct Writer {
    pub text: String,
    pub places: Vec<String>,
}

impl Writer {
    fn line(&mut self, start: &str, rest: &str, place: &str) {
        self.text.extend([start, rest, "\n"]);
        self.places.push(place.to_owned());
    }

    pub fn comment(&mut self, indent: usize, text: &str, place: &str) {
        let text = plimsoll_model::secrets::mask(text);
        self.line(&" ".repeat(indent), &format!("# {}", text.replace(is_odd, " ")), place);
    }

    /// Its first line begins with `first`, and the others with as many spaces.
    pub fn map(&mut self, map: &Map, first: &str, place: &str) {
        let (place, spaces) = (map.place.as_deref().unwrap_or(place), " ".repeat(first.len()));
        for (index, (key, value)) in map.entries.iter().enumerate() {
            let start = format!("{}{}:", if index == 0 { first } else { &spaces }, scalar(key, false));
            self.value(&start, value, first.len() + 2, place);
        }
    }

    fn value(&mut self, start: &str, value: &Node, indent: usize, place: &str) {
        let spaces = " ".repeat(indent);
        match value {
            Node::Text(text) if fits_a_block(text) => {
                self.line(start, if text.ends_with('\n') { " |" } else { " |-" }, place);
                text.lines()
                    .for_each(|line| self.line(if line.is_empty() { "" } else { &spaces }, line, place));
            }
            Node::Text(text) => self.line(start, &format!(" {}", scalar(text, false)), place),
            _ if let Some(line) = flow(value, WIDTH.saturating_sub(start.len() + 3)) => {
                self.line(start, &format!(" {line}"), place)
            }
            Node::Map(map) => {
                self.line(start, "", map.place.as_deref().unwrap_or(place));
                self.map(map, &spaces, place);
            }
            Node::List(items) => {
                self.line(start, "", place);
                for item in items {
                    match item {
                        Node::Comment(text) => self.comment(indent, text, place),
                        Node::Map(map) if flow(item, WIDTH.saturating_sub(indent + 4)).is_none() => {
                            self.map(map, &format!("{spaces}- "), place)
                        }
                        _ => self.value(&format!("{spaces}-"), item, indent + 2, place),
                    }
                }
            }
            Node::Bare(_) | Node::Comment(_) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn any_text_is_read_back_as_it_was(text in "(([a0-9/$sx.:#,'\"\\\\{}\\[\\]&*!|>%@`~?=<é -]|\n|\t|\r|\u{85}|\u{a0}|\u{2028}){0,8}|null|No|<<)") {
            let folded = Map::default().with(&text, text.clone());
            let map = Map::default().with("block", Map { place: Some(String::new()), ..folded.clone() }).with("flow", folded);
            let mut writer = Writer::default();
            writer.map(&map, "", "");
            prop_assert_eq!(writer.text.lines().count(), writer.places.len());
            let read: BTreeMap<String, BTreeMap<String, String>> = plimsoll_formats::yaml::read("", &writer.text).unwrap();
            for one in read.values() {
                prop_assert_eq!(one.get(&text), Some(&text), "{}", writer.text);
            }
        }
    }
}
