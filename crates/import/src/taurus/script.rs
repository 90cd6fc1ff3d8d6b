//! A scenario's `script`, and the `modifications` that Taurus makes to a test plan.

use std::ops::Range;

use plimsoll_model::Invalid;
use regex::Regex;
use roxmltree::{Document, Node};

use super::Reader;
use super::config::LARGEST_INCLUDED;
use super::keys::Section;
use super::value::Value;
use crate::Sources;
use crate::jmeter::tree::{Element, TestPlan};
use crate::jmx::{self, xml};

/// Bytes of a file, and what is to stand in their place.
type Edit = (Range<usize>, String);

impl Reader<'_> {
    pub(super) fn script(&mut self, written: &Value, scenario: &Value) -> Result<Option<TestPlan>, Invalid> {
        let path = self.filled(written);
        let bytes = match (self.sources.files)(&path, LARGEST_INCLUDED) {
            Ok(bytes) => bytes,
            Err(invalid) => {
                let remedy = "its requests belong in the plan, so put it there and import again";
                self.remarks.fatal(&scenario.place, invalid.cause, remedy);
                return Ok(None);
            }
        };
        let mut text = plimsoll_formats::decode(&path, &bytes)?.into_owned();
        if let Some(changes) = scenario.get("modifications") {
            text = self.modify_script(&path, xml::prepared(&path, &text)?, changes)?;
        }
        let folder = path.rfind('/').map_or("", |slash| &path[..=slash]);
        let properties = [&self.properties[..], self.sources.properties].concat();
        jmx::read(&path, &text, folder, Sources { properties: &properties, ..self.sources }, self.remarks)
            .map(Some)
    }

    /// The changes are made to the XML, as Taurus makes them. Every line stays where it was, for messages.
    fn modify_script(&mut self, path: &str, mut text: String, changes: &Value) -> Result<String, Invalid> {
        for (key, enabled) in [("disable", false), ("enable", true)] {
            for name in changes.list(key) {
                let pattern = self.wildcard(name)?;
                let edits = switched(&xml::parse(path, &text)?, &pattern, enabled);
                self.apply(edits, &mut text, name, &name.to_string());
            }
        }
        for (selector, value) in changes.get("set-prop").map_or(&[][..], Value::entries) {
            let Some((element, properties)) = selector.split_once('>') else {
                return Err(
                    value.refuse(format!("{selector:?} names no property"), "write it like Element>property")
                );
            };
            let edits = set_property(&xml::parse(path, &text)?, element, properties, &value.to_string());
            self.apply(edits, &mut text, value, selector);
        }
        self.account_for(changes, Section::Modifications);
        Ok(text)
    }

    fn apply(&mut self, mut edits: Vec<Edit>, text: &mut String, change: &Value, name: &str) {
        if edits.is_empty() {
            self.remarks.warn(&change.place, format!("nothing in the script is named {name:?}"));
        }
        edits.sort_by_key(|(bytes, _)| bytes.start);
        let (mut changed, mut copied) = (String::new(), 0);
        for (bytes, new) in edits {
            // One that lies within the last has gone with it.
            if bytes.start >= copied {
                let line_ends = "\n".repeat(text[bytes.clone()].matches('\n').count());
                changed.extend([&text[copied..bytes.start], &new, &line_ends]);
                copied = bytes.end;
            }
        }
        *text = changed + &text[copied..];
    }

    /// Of the plan that Taurus writes for `requests`, only those elements are known by name that the user has named.
    pub(super) fn modify_generated(
        &mut self,
        elements: &mut Vec<Element>,
        scenario: &Value,
    ) -> Result<(), Invalid> {
        let Some(changes) = scenario.get("modifications") else { return Ok(()) };
        let enabled: Vec<Regex> =
            changes.list("enable").iter().map(|name| self.wildcard(name)).collect::<Result<_, _>>()?;
        let before = elements.clone();
        for name in changes.list("disable") {
            let pattern = self.wildcard(name)?;
            if !has_named(&before, &pattern) {
                let cause = format!(
                    "{:?} cannot be disabled, being no request's or transaction's label",
                    name.to_string()
                );
                self.remarks.unsupported(&name.place, cause);
            }
            remove(elements, &|own| pattern.is_match(own) && !enabled.iter().any(|kept| kept.is_match(own)));
        }
        if let Some(properties) = changes.get("set-prop") {
            self.remarks.unsupported(&properties.place, "the modification set-prop needs a script");
        }
        self.account_for(changes, Section::Modifications);
        Ok(())
    }

    /// A name in which `*`, `?` and `[…]` are as in a shell.
    fn wildcard(&self, name: &Value) -> Result<Regex, Invalid> {
        let (name_text, mut pattern) = (self.filled(name), String::new());
        let mut rest = &name_text[..];
        while let Some(first) = rest.chars().next() {
            rest = &rest[first.len_utf8()..];
            match (first, rest.split_once(']')) {
                ('*', _) => pattern += ".*",
                ('?', _) => pattern += ".",
                ('[', Some((set, after))) if !set.is_empty() => {
                    let (not, set) = set.strip_prefix('!').map_or(("", set), |set| ("^", set));
                    pattern += &format!("[{not}{}]", regex::escape(set).replace(r"\-", "-"));
                    rest = after;
                }
                _ => pattern += &regex::escape(&first.to_string()),
            }
        }
        Regex::new(&format!("^(?s:{pattern})$")).map_err(|_| {
            name.refuse(format!("{name_text:?} is not a pattern"), "check what is in its square brackets")
        })
    }
}

fn has_named(elements: &[Element], pattern: &Regex) -> bool {
    elements
        .iter()
        .any(|one| (!one.name.is_empty() && pattern.is_match(&one.name)) || has_named(&one.children, pattern))
}

fn remove(elements: &mut Vec<Element>, is_named: &dyn Fn(&str) -> bool) {
    elements.retain(|element| element.name.is_empty() || !is_named(&element.name));
    elements.iter_mut().for_each(|element| remove(&mut element.children, is_named));
}

fn switched(document: &Document, name: &Regex, enabled: bool) -> Vec<Edit> {
    let edit = |node: Node| {
        let title = node.attribute_node("testname").filter(|title| name.is_match(title.value()))?;
        let after_title = title.range().end..title.range().end;
        let bytes = node.attribute_node("enabled").map_or(after_title, |old| old.range());
        Some((bytes, format!(" enabled=\"{enabled}\"")))
    };
    document.descendants().filter_map(edit).collect()
}

/// `properties` leads from each element of this name to the one that gets the value. That is added if it is not there.
fn set_property(document: &Document, element: &str, properties: &str, value: &str) -> Vec<Edit> {
    fn within<'d>(holders: &[Node<'d, 'd>], name: &str) -> Vec<Node<'d, 'd>> {
        holders
            .iter()
            .flat_map(Node::children)
            .filter(|child| child.attribute("name") == Some(name))
            .collect()
    }
    let mut names = properties.split('>');
    let last = names.next_back().unwrap_or_default();
    let elements: Vec<Node> =
        document.descendants().filter(|node| node.attribute("testname") == Some(element)).collect();
    let holders = names.fold(elements, |holders, name| within(&holders, name));
    let property = format!("<stringProp name=\"{}\">{}</stringProp>", escaped(last), escaped(value));
    let found = within(&holders, last);
    if !found.is_empty() {
        return found.iter().map(|old| (old.range(), property.clone())).collect();
    }
    let added = |holder: &Node| {
        let (bytes, tag) = (holder.range(), holder.tag_name().name());
        match document.input_text()[bytes.clone()].rfind("</") {
            Some(closing) => (bytes.start + closing..bytes.start + closing, property.clone()),
            None => (bytes.end - "/>".len()..bytes.end, format!(">{property}</{tag}>")),
        }
    };
    holders.iter().take(1).map(added).collect()
}

fn escaped(text: &str) -> String {
    let one = |c: char| if "&<>\"\n\r".contains(c) { format!("&#{};", u32::from(c)) } else { c.to_string() };
    text.chars().map(one).collect()
}
