//! A scenario's `script`, and the `modifications` that Taurus makes to a test plan.

use std::ops::Range;

use plimsoll_model::Invalid;
use regex::Regex;
use roxmltree::{Document, Node};

use super::config::{Config, MAX_INCLUDED_BYTES};
use super::keys::{Section, report_unread};
use super::value::Value;
use crate::jmeter::tree::{Element, TestPlan};
use crate::jmx::{self, xml};
use crate::remarks::Remarks;
use crate::sources::Sources;

/// A range of a file, and its replacement.
type Edit = (Range<usize>, String);

pub(super) fn read(
    config: &Config,
    remarks: &mut Remarks,
    written: &Value,
    scenario: &Value,
) -> Result<Option<TestPlan>, Invalid> {
    let path = config.expand(written);
    let bytes = match (config.sources.files)(&path, MAX_INCLUDED_BYTES) {
        Ok(bytes) => bytes,
        Err(invalid) => {
            let remedy = "its requests are copied into the plan, so add the file and import again";
            remarks.fatal(&scenario.place, invalid.cause, remedy);
            return Ok(None);
        }
    };
    let mut text = plimsoll_formats::decode(&path, &bytes)?.into_owned();
    if let Some(changes) = scenario.get("modifications") {
        text = modify_script(config, remarks, &path, xml::prepared(&path, &text)?, changes)?;
    }
    let folder = path.rfind('/').map_or("", |slash| &path[..=slash]);
    let properties = [&config.properties[..], config.sources.properties].concat();
    jmx::read(&path, &text, folder, Sources { properties: &properties, ..config.sources }, remarks).map(Some)
}

/// The changes are made to the XML, as Taurus makes them. Every line stays where it was, for messages.
fn modify_script(
    config: &Config,
    remarks: &mut Remarks,
    path: &str,
    mut text: String,
    changes: &Value,
) -> Result<String, Invalid> {
    for (key, enabled) in [("disable", false), ("enable", true)] {
        for name in changes.list(key) {
            let pattern = wildcard(config, name)?;
            let edits = set_enabled(&xml::parse(path, &text)?, &pattern, enabled);
            apply(remarks, edits, &mut text, name, &name.to_string());
        }
    }
    for (selector, value) in changes.get("set-prop").map_or(&[][..], Value::entries) {
        let Some((element, properties)) = selector.split_once('>') else {
            return Err(
                value.error(format!("{selector:?} names no property"), "write it like Element>property")
            );
        };
        let edits = set_property(&xml::parse(path, &text)?, element, properties, &value.to_string());
        apply(remarks, edits, &mut text, value, selector);
    }
    report_unread(changes, Section::Modifications, remarks);
    Ok(text)
}

fn apply(remarks: &mut Remarks, mut edits: Vec<Edit>, text: &mut String, change: &Value, name: &str) {
    if edits.is_empty() {
        remarks.warn(&change.place, format!("nothing in the script is named {name:?}"));
    }
    edits.sort_by_key(|(bytes, _)| bytes.start);
    let (mut changed, mut copied) = (String::new(), 0);
    for (bytes, new) in edits {
        // An edit inside the previous one was replaced with it.
        if bytes.start >= copied {
            let line_ends = "\n".repeat(text[bytes.clone()].matches('\n').count());
            changed.extend([&text[copied..bytes.start], &new, &line_ends]);
            copied = bytes.end;
        }
    }
    *text = changed + &text[copied..];
}

/// In the test plan that Taurus generates for `requests`, only the elements that the user has named can be found.
pub(super) fn modify_generated(
    config: &Config,
    remarks: &mut Remarks,
    elements: &mut Vec<Element>,
    scenario: &Value,
) -> Result<(), Invalid> {
    let Some(changes) = scenario.get("modifications") else { return Ok(()) };
    let enabled: Vec<Regex> =
        changes.list("enable").iter().map(|name| wildcard(config, name)).collect::<Result<_, _>>()?;
    let before = elements.clone();
    for name in changes.list("disable") {
        let pattern = wildcard(config, name)?;
        if !has_named(&before, &pattern) {
            let cause = format!(
                "{:?} cannot be disabled, because no request or transaction has that label",
                name.to_string()
            );
            remarks.unsupported(&name.place, cause);
        }
        remove(elements, &|own| pattern.is_match(own) && !enabled.iter().any(|kept| kept.is_match(own)));
    }
    if let Some(properties) = changes.get("set-prop") {
        remarks.unsupported(&properties.place, "the modification set-prop needs a script");
    }
    report_unread(changes, Section::Modifications, remarks);
    Ok(())
}

/// A name in which `*`, `?` and `[…]` are as in a shell.
fn wildcard(config: &Config, name: &Value) -> Result<Regex, Invalid> {
    let (name_text, mut pattern) = (config.expand(name), String::new());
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
        name.error(format!("{name_text:?} is not a pattern"), "check what is in its square brackets")
    })
}

fn has_named(elements: &[Element], pattern: &Regex) -> bool {
    elements.iter().any(|element| {
        (!element.name.is_empty() && pattern.is_match(&element.name)) || has_named(&element.children, pattern)
    })
}

fn remove(elements: &mut Vec<Element>, is_named: &dyn Fn(&str) -> bool) {
    elements.retain(|element| element.name.is_empty() || !is_named(&element.name));
    elements.iter_mut().for_each(|element| remove(&mut element.children, is_named));
}

fn set_enabled(document: &Document, name: &Regex, enabled: bool) -> Vec<Edit> {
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
