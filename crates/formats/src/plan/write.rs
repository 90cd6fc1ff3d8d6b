//! Writes a plan as YAML that a person can edit. serde-saphyr writes it; this file chooses the style, adds
//! the comments, and records where each line came from.

use std::cell::RefCell;
use std::fmt;

use plimsoll_model::{Invalid, secrets};
use serde::ser::SerializeSeq as _;
use serde::{Serialize, Serializer};
use serde_saphyr::{DoubleQuoted, FlowMap, FlowSeq, SingleQuoted};

use super::schema::{Plan, Value};

/// The keys under which the schema serializes its `source` and `comment` fields. Neither is written as a key.
const SOURCE: &str = "\0source";
const COMMENT: &str = "\0comment";
/// A list or a map that ends before this column is written on one line.
const FLOW_WIDTH: usize = 80;

pub struct Written {
    pub text: String,
    /// For each line, the `source` of the innermost step, scenario or data that has one.
    pub line_sources: Vec<String>,
}

/// A plan as a tree of values, on its way to YAML.
pub struct Document(Value);

impl Document {
    pub fn new(plan: &Plan) -> Result<Self, Invalid> {
        // Through text, because `serde_json::Value` would sort the keys.
        let tree = serde_json::to_vec(plan).and_then(|json| serde_json::from_slice(&json));
        tree.map(Self).map_err(|_| Invalid::new("the plan is nested too deeply", "the limit is 64 levels"))
    }

    /// Replaces each text and comment by what `edit` makes of it, given the top-level key that it is under.
    pub fn edit_texts(&mut self, edit: impl Fn(&str, &str) -> String) {
        fn visit(value: &mut Value, edit: &dyn Fn(&str) -> String) {
            match value {
                Value::Text(text) => *text = edit(text),
                Value::Integer(text) if edit(text) != *text => *value = Value::Text(edit(text)),
                Value::List(items) => items.iter_mut().for_each(|item| visit(item, edit)),
                Value::Map(entries) => {
                    entries
                        .iter_mut()
                        .filter(|(key, _)| key != SOURCE)
                        .for_each(|(_, value)| visit(value, edit));
                }
                _ => {}
            }
        }
        if let Value::Map(entries) = &mut self.0 {
            entries.iter_mut().for_each(|(key, value)| visit(value, &|text| edit(key, text)));
        }
    }

    /// `header` is the comment at the top, and `source` is that of the lines that have no other.
    pub fn write(&self, header: &[String], source: &str) -> Written {
        let output = RefCell::new(Output { source: source.to_owned(), ..Output::default() });
        header.iter().for_each(|line| output.borrow_mut().comment(0, line));
        let options =
            serde_saphyr::ser_options! { compact_list_indent: false, folded_wrap_chars: usize::MAX };
        let root = Node { value: &self.0, indent: 0, style: Style::Block, output: &output };
        serde_saphyr::to_fmt_writer_with_options(&mut Sink(&output), &root, options)
            .expect("any tree of values can be written to memory");
        let Output { text, line_sources, .. } = output.into_inner();
        Written { text, line_sources }
    }
}

#[derive(Default)]
struct Output {
    text: String,
    line_sources: Vec<String>,
    /// That of the value being written.
    source: String,
    /// Comment lines that wait for the current line to end.
    comments: String,
    in_double_quotes: bool,
}

impl Output {
    fn push(&mut self, text: &str) {
        self.text.push_str(text);
        self.line_sources.extend(text.matches('\n').map(|_| self.source.clone()));
        if !self.comments.is_empty() && (self.text.is_empty() || self.text.ends_with('\n')) {
            let comments = std::mem::take(&mut self.comments);
            self.push(&comments);
        }
    }

    fn comment(&mut self, indent: usize, text: &str) {
        let text = secrets::mask(text).replace(is_unprintable, " ");
        self.comments += &format!("{:indent$}# {text}\n", "");
        self.push("");
    }
}

struct Sink<'a>(&'a RefCell<Output>);

impl fmt::Write for Sink<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let mut output = self.0.borrow_mut();
        if output.in_double_quotes {
            let escaped =
                |c| if is_bidi_control(c) { format!("\\u{:04X}", u32::from(c)) } else { c.to_string() };
            output.push(&text.chars().map(escaped).collect::<String>());
        } else {
            output.push(text);
        }
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Style {
    /// On one line if it is short.
    Auto,
    Block,
    /// Inside something that is on one line.
    Flow,
}

#[derive(Clone, Copy)]
struct Node<'a> {
    value: &'a Value,
    /// The column of its keys or dashes.
    indent: usize,
    style: Style,
    output: &'a RefCell<Output>,
}

impl<'a> Node<'a> {
    fn child(&self, value: &'a Value, style: Style) -> Self {
        let style = if self.style == Style::Flow { Style::Flow } else { style };
        Self { value, indent: self.indent + 2, style, output: self.output }
    }
}

impl Serialize for Node<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let is_short = || {
            self.style == Style::Auto
                && flow_width(self.value).is_some_and(|width| self.indent + width <= FLOW_WIDTH)
        };
        let flow = Self { style: Style::Flow, ..*self };
        match self.value {
            Value::List(_) if is_short() => FlowSeq(flow).serialize(serializer),
            Value::Map(_) if is_short() => FlowMap(flow).serialize(serializer),
            Value::List(items) => {
                let mut list = serializer.serialize_seq(None)?;
                for item in items {
                    match marker(item, COMMENT) {
                        Some(text) => self.output.borrow_mut().comment(self.indent, text),
                        None => list.serialize_element(&self.child(item, Style::Block))?,
                    }
                }
                list.end()
            }
            Value::Map(entries) => {
                let swap = |source: String| std::mem::replace(&mut self.output.borrow_mut().source, source);
                let outer = marker(self.value, SOURCE).map(|source| swap(source.to_owned()));
                let keys = entries.iter().filter(|(key, _)| key != SOURCE);
                let map =
                    serializer.collect_map(keys.map(|(key, value)| (key, self.child(value, Style::Auto))));
                outer.map(swap);
                map
            }
            // serde-saphyr does not escape these, and a terminal would show the line in another order.
            Value::Text(text) if text.contains(is_bidi_control) => {
                self.output.borrow_mut().in_double_quotes = true;
                let quoted = DoubleQuoted(text).serialize(serializer);
                self.output.borrow_mut().in_double_quotes = false;
                quoted
            }
            // JSON and regular expressions are hard to read with the backslashes of double quotes.
            Value::Text(text) if text.contains(['"', '\\']) && !text.contains(is_unprintable) => {
                SingleQuoted(text).serialize(serializer)
            }
            scalar => scalar.serialize(serializer),
        }
    }
}

fn marker<'a>(value: &'a Value, wanted: &str) -> Option<&'a str> {
    let Value::Map(entries) = value else { return None };
    entries.iter().find(|(key, _)| key == wanted)?.1.as_text()
}

/// About how wide the value is on one line, if it reads well there.
fn flow_width(value: &Value) -> Option<usize> {
    match value {
        Value::List(items) if items.iter().any(|item| matches!(item, Value::Map(_))) => None,
        Value::List(items) => items.iter().map(|item| Some(flow_width(item)? + 2)).sum(),
        Value::Map(entries) => {
            entries.iter().map(|(key, value)| Some(key.len() + flow_width(value)? + 4)).sum()
        }
        scalar => scalar.as_text().filter(|text| !text.contains('\n')).map(str::len),
    }
}

/// A character that YAML or a terminal would not show as text.
fn is_unprintable(c: char) -> bool {
    c.is_control()
        || is_bidi_control(c)
        || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn is_bidi_control(c: char) -> bool {
    matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::plan::schema::{Located, Settings, Step};

    fn comment(text: &str) -> Located<Step> {
        Step { comment: Some(text.to_owned()), ..Step::default() }.into()
    }

    #[test]
    fn comments_stay_in_place_and_each_line_has_its_source() {
        let get = Step { source: Some("f:3".to_owned()), get: Some("/".into()), ..Step::default() };
        let steps = Some(vec![comment("first"), get.into(), comment("last\nline")]);
        let repeat =
            Step { source: Some("f:2".to_owned()), repeat: Some(2.into()), steps, ..Step::default() };
        let plan =
            Plan { hosts: vec!["a".into(), "b".into()], steps: vec![repeat.into()], ..Plan::default() };
        let Written { text, line_sources } = Document::new(&plan).unwrap().write(&["top".to_owned()], "f");
        assert_eq!(
            text,
            "# top\nhosts: [a, b]\nsteps:\n  - repeat: 2\n    steps:\n      # first\n      - get: /\n      # last line\n"
        );
        assert_eq!(line_sources, ["f", "f", "f", "f:2", "f:2", "f:2", "f:3", "f:2"]);
    }

    #[test]
    fn a_value_cannot_reorder_its_line_in_a_terminal() {
        let plan = Plan { name: Some("a\u{202e}b".to_owned()), ..Plan::default() };
        assert_eq!(Document::new(&plan).unwrap().write(&[], "").text, "name: \"a\\u202Eb\"\n");
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(2_000))]

        #[test]
        fn any_text_reads_back_as_it_was(text in "(([a0-9/$sx.:#,'\"\\\\{}\\[\\]&*!|>%@`~?=<é -]|\n|\t|\r|\u{85}|\u{a0}|\u{2028}|\u{202e}){0,8}|null|No|<<)") {
            let short = Settings::from([(text.clone(), text.clone().into())]);
            let mut long = short.clone();
            long.insert("padding".to_owned(), "x".repeat(FLOW_WIDTH).into());
            let step = Step { body: Some(text.into()), ..Step::default() };
            let mut plan = Plan { variables: short, headers: long, steps: vec![step.into(), comment("end")], ..Plan::default() };
            let written = Document::new(&plan).unwrap().write(&[], "");
            prop_assert_eq!(written.text.lines().count(), written.line_sources.len());
            plan.steps.pop();
            prop_assert_eq!(crate::yaml::read("", &written.text), Ok(plan), "{}", written.text);
        }
    }
}
