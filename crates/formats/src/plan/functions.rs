//! The functions of templates, and their arguments.

use plimsoll_model::Invalid;
use plimsoll_model::plan::template::{Counter, Function, TimeFormat, Value};
use strum::VariantNames as _;

use super::names::{Meaning, Names};
use crate::nearest;

const LONGEST_RANDOM_TEXT: usize = 10_000_000;
const DEEPEST: usize = 32;

pub(super) fn all() -> Vec<&'static str> {
    let special =
        "uuid choose sequence time user member iteration last_ok counter user_counter count item env raw";
    special.split(' ').chain(Function::VARIANTS.iter().copied()).collect()
}

/// The characters that stand outside double quotes, with their places.
pub(super) fn unquoted(text: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut quoted, mut escaped) = (false, false);
    text.char_indices().filter(move |(_, c)| {
        quoted ^= *c == '"' && !escaped;
        escaped = quoted && *c == '\\' && !escaped;
        !quoted
    })
}

fn split(arguments: &str) -> Result<Vec<&str>, Invalid> {
    let (mut all, mut start, mut depth) = (Vec::new(), 0, 0_usize);
    for (at, c) in unquoted(arguments) {
        match c {
            '(' if depth == DEEPEST => {
                return Err(Invalid::new("the functions are nested too deeply", "the limit is 32 levels"));
            }
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            ',' if depth == 0 => all.push(arguments[std::mem::replace(&mut start, at + 1)..at].trim()),
            _ => {}
        }
    }
    all.extend(Some(arguments[start..].trim()).filter(|last| !last.is_empty() || start > 0));
    Ok(all)
}

impl Names<'_> {
    pub(super) fn call(&self, function: &str, written: &str) -> Result<Value, Invalid> {
        let misused = |usage: &str| {
            Invalid::new(format!("{function}() cannot take these arguments"), format!("write it {usage}"))
        };
        if function == "choose" {
            let choices = written.split(',').map(|choice| choice.trim().to_owned()).collect();
            let value = Some(Value::Choose(choices)).filter(|_| !written.trim().is_empty());
            return value.ok_or_else(|| misused("like choose(red, green, blue)"));
        }
        let arguments = split(written)?;
        let numbers: Option<Vec<f64>> = arguments.iter().map(|argument| argument.parse().ok()).collect();
        Ok(match (function, &arguments[..]) {
            ("uuid", []) => Value::Uuid,
            ("sequence", []) => Value::Sequence,
            ("user", []) => Value::User,
            ("member", []) => Value::Member,
            ("iteration", []) => Value::Iteration,
            ("last_ok", []) => Value::LastOk,
            ("uuid" | "sequence" | "user" | "member" | "iteration" | "last_ok", _) => {
                return Err(misused("with nothing in the parentheses"));
            }
            ("time", [] | ["s"]) => Value::Time(TimeFormat::Seconds),
            ("time", ["ms"]) => Value::Time(TimeFormat::Milliseconds),
            ("time", ["iso"]) => Value::Time(TimeFormat::Iso),
            ("time", _) => return Err(misused("like time(), time(ms) or time(iso)")),
            ("random", []) => Value::Random(0, i32::MAX.into()),
            ("random", [least, most]) if numbers.is_some() => match (least.parse(), most.parse()) {
                (Ok(least), Ok(most)) if least <= most => Value::Random(least, most),
                _ => return Err(misused("like random(1, 100), with whole numbers and the least first")),
            },
            ("random_text", [length]) if numbers.is_some() => {
                let length = length.parse().ok().filter(|length| *length <= LONGEST_RANDOM_TEXT);
                Value::RandomText(length.ok_or_else(|| misused("like random_text(12), up to ten million"))?)
            }
            ("counter" | "user_counter", _) => {
                Value::Counter(self.counting(function == "user_counter", &arguments).ok_or_else(|| {
                    misused(&format!("like {function}(\"name\", FIRST, STEP, LAST), or end it sooner"))
                })?)
            }
            ("count", [list]) => Value::Count(self.changing(list)?),
            ("item", [list, place]) => Value::Item(self.changing(list)?, Box::new(self.argument(place)?)),
            ("count" | "item", _) => return Err(misused("like count(links) or item(links, 2)")),
            _ => {
                let unknown =
                    || Invalid::new(format!("there is no function {function:?}"), nearest(function, &all()));
                let known: Function = function.parse().map_err(|_| unknown())?;
                let (counts, example) = known.usage();
                if !counts.contains(&arguments.len()) {
                    return Err(misused(&format!("like {function}({example})")));
                }
                Value::Call(
                    known,
                    arguments.iter().map(|argument| self.argument(argument)).collect::<Result<_, _>>()?,
                )
            }
        })
    }

    /// Text in double quotes, a number, or anything that may stand in a template.
    fn argument(&self, written: &str) -> Result<Value, Invalid> {
        if written.starts_with('"') {
            let unreadable =
                |_| Invalid::new("a text in quotes is broken", "write \\\" and \\\\ within it, as in JSON");
            return serde_json::from_str(written).map(Value::Text).map_err(unreadable);
        }
        if written.parse::<i64>().is_ok() {
            return Ok(Value::Text(written.to_owned()));
        }
        Ok(match self.resolve(written)? {
            Meaning::Known(text) => Value::Text(text),
            Meaning::Later(value) => value,
        })
    }

    fn counting(&self, per_user: bool, arguments: &[&str]) -> Option<Counter> {
        let name = arguments.first().map(|name| serde_json::from_str::<String>(name)).transpose().ok()?;
        let numbers: Vec<i64> =
            arguments.iter().skip(1).map(|number| number.parse().ok()).collect::<Option<_>>()?;
        let (first, step, last) = match numbers[..] {
            [] => (1, 1, None),
            [first] => (first, 1, None),
            [first, step] => (first, step, None),
            [first, step, last] => (first, step, Some(last)),
            _ => return None,
        };
        Some(Counter { index: self.counter(name.as_deref()), per_user, first, last, step })
    }
}
