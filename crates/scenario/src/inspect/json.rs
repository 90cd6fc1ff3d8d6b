//! Takes values from JSON exactly as the server wrote them.

use std::collections::HashMap;

use plimsoll_client::Problem;
use plimsoll_model::plan::script::JsonStyle;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;
use serde_json_path::{JsonPath, LocatedNode, PathElement};

use super::quota::Quota;

/// Parsed, the smallest JSON object takes a hundred times the memory of its text.
const MAX_CONTAINERS: usize = 1_000_000;

/// The document, or why the text is not JSON.
pub(super) type Parsed = Result<Value, Problem>;

/// Fails for valid JSON that is too large or too deep to parse: nobody knows whether a search would match in it.
pub(super) fn parse(text: &str) -> Result<Parsed, Problem> {
    let is_json = || serde_json::from_str::<IgnoredAny>(text).is_ok();
    if text.len() > MAX_CONTAINERS && text.matches(['{', '[']).count() > MAX_CONTAINERS {
        return Err(Problem::check("the body has over a million JSON objects and arrays"));
    }
    match serde_json::from_str(text) {
        Ok(value) => Ok(Ok(value)),
        Err(error) if is_json() => Err(Problem::check(format!("the body's JSON cannot be read ({error})"))),
        Err(error) => Ok(Err(Problem::mismatch(format!("the body is not JSON ({error})")))),
    }
}

/// `text` is what `json` was parsed from.
pub(super) fn values(
    (json, text): (&Value, &str),
    path: &JsonPath,
    style: &[JsonStyle],
    skips_null: bool,
    limit: usize,
) -> Result<Vec<String>, Problem> {
    let mut found = path.query_located(json).all();
    found.retain(|found| !(skips_null && found.node().is_null()));
    let mut source = Source { text: text.trim(), opened: HashMap::new() };
    // Parsing sorts an object's members by name. A path that lists names has given an order of its own.
    if found.windows(2).any(are_in_different_members) && !path.to_string().contains("',") {
        found.sort_by_cached_key(|found| {
            let steps = || found.location().iter();
            let parent = source.at(steps().take(found.location().len().saturating_sub(1)));
            [parent, source.at(steps())].map(|text| text.map(str::as_ptr))
        });
    }
    let shown = |value: &Value| match value {
        Value::String(text) if style.contains(&JsonStyle::Quoted) => format!("\"{text}\""),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let (mut values, mut quota) = (Vec::new(), Quota::default());
    for found in found.iter().take(limit) {
        let value = found.node();
        // Parsing also rounds a long id, and turns 1.10 into 1.1.
        let text = match holds_float(value).then(|| source.at(found.location().iter())).flatten() {
            Some(number) if value.is_f64() && style.contains(&JsonStyle::Trimmed) => {
                trimmed(number).to_owned()
            }
            Some(_) if !value.is_f64() && style.contains(&JsonStyle::Trimmed) => shown(value),
            Some(as_written) => compact(as_written),
            None => shown(value),
        };
        let items = value.as_array().filter(|_| style.contains(&JsonStyle::Items));
        for text in [text].into_iter().chain(items.into_iter().flatten().map(shown)) {
            quota.take(text.len())?;
            values.push(text);
        }
    }
    Ok(values)
}

/// Whether the paths to two values diverge at an object.
fn are_in_different_members(pair: &[LocatedNode]) -> bool {
    let mut steps = pair[0].location().iter().zip(pair[1].location().iter());
    steps.find(|(one, other)| one != other).is_some_and(|(step, _)| step.is_name())
}

/// Without the zeros at the end of its fraction, of which one digit stays.
fn trimmed(number: &str) -> &str {
    match number.find('.').filter(|_| !number.contains(['e', 'E'])) {
        Some(point) => &number[..number.trim_end_matches('0').len().max(point + 2)],
        None => number,
    }
}

fn holds_float(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(holds_float),
        Value::Object(members) => members.values().any(holds_float),
        _ => value.is_f64(),
    }
}

/// Without the white space between its tokens.
fn compact(json: &str) -> String {
    let (mut in_string, mut escaped) = (false, false);
    let stays = |c: &char| {
        in_string ^= *c == '"' && !escaped;
        escaped = *c == '\\' && !escaped;
        in_string || !c.is_ascii_whitespace()
    };
    json.chars().filter(stays).collect()
}

/// A document's text, in which each array and object is split up at limit once.
struct Source<'a> {
    text: &'a str,
    /// By where each begins.
    opened: HashMap<*const u8, Container<'a>>,
}

enum Container<'a> {
    Array(Vec<&'a RawValue>),
    Object(HashMap<String, &'a RawValue>),
}

impl<'a> Source<'a> {
    fn at<'p>(&mut self, mut steps: impl Iterator<Item = &'p PathElement<'p>>) -> Option<&'a str> {
        steps.try_fold(self.text, |text, step| {
            let open = || match step {
                PathElement::Index(_) => Container::Array(serde_json::from_str(text).unwrap_or_default()),
                PathElement::Name(_) => Container::Object(serde_json::from_str(text).unwrap_or_default()),
            };
            let inner = match (self.opened.entry(text.as_ptr()).or_insert_with(open), step) {
                (Container::Array(items), PathElement::Index(index)) => items.get(*index),
                (Container::Object(members), PathElement::Name(name)) => members.get(*name),
                _ => None,
            };
            inner.copied().map(RawValue::get)
        })
    }
}
