//! The expression inside a `${…}`: a variable, a cell of a data file, an environment variable or a function call.

use plimsoll_model::Invalid;
use plimsoll_model::plan::template::{Counter, Function, TimeFormat, Value};
use strum::VariantNames as _;

use super::symbols::Symbols;
use crate::suggest::{closest, nearest};
use crate::template::{outside_quotes, sole_placeholder};

const MAX_RANDOM_TEXT: usize = 10_000_000;
const MAX_DEPTH: usize = 32;

pub(super) enum Resolved {
    /// Known before the run.
    Constant(String),
    /// Computed for each request.
    Runtime(Value),
}

pub(super) fn resolve(symbols: &Symbols, expression: &str) -> Result<Resolved, Invalid> {
    let cell = expression.split_once('.').filter(|(table, _)| !table.contains('('));
    match (cell, expression.strip_suffix(')').and_then(|call| call.split_once('('))) {
        (Some(("env", name)), _) => symbols.environment_variable(name).map(Resolved::Constant),
        (Some((table, column)), _) => symbols.cell(table, column).map(Resolved::Runtime),
        (_, Some(("env", name))) => symbols.environment_variable(name.trim()).map(Resolved::Constant),
        (_, Some((function, arguments))) => call(symbols, function.trim(), arguments).map(Resolved::Runtime),
        (None, None) => variable(symbols, expression),
    }
}

/// A key that takes a variable's name also accepts `${name}`.
pub(super) fn bare_name(text: &str) -> &str {
    sole_placeholder(text).unwrap_or(text)
}

/// The index of a variable that may hold several values.
pub(super) fn list_variable(symbols: &Symbols, name: &str) -> Result<usize, Invalid> {
    match variable(symbols, name.trim())? {
        Resolved::Runtime(Value::Variable(index)) => Ok(index),
        _ => Err(Invalid::new(format!("{name} has only one value"), "extract a list with `pick: all`")),
    }
}

fn variable(symbols: &Symbols, name: &str) -> Result<Resolved, Invalid> {
    if let Some(value) = symbols.constants.get(name) {
        return Ok(Resolved::Constant(value.clone()));
    }
    if let Some(index) = symbols.variables.find(name) {
        return Ok(Resolved::Runtime(Value::Variable(index)));
    }
    let known: Vec<&str> =
        symbols.constants.keys().chain(symbols.variables.assigned()).map(String::as_str).collect();
    let table = symbols.tables.iter().find(|table| table.columns.iter().any(|column| column == name));
    let remedy = match (table, closest(name, &known)) {
        (Some(table), _) => format!("did you mean {}.{name}?", table.name),
        _ if function_names().contains(&name) => format!("did you mean {name}()?"),
        (_, Some(guess)) => format!("did you mean {guess}?"),
        _ if (symbols.environment)(name).is_some() => format!("did you mean env.{name}?"),
        _ => format!(
            "extract or set it in an earlier step, or give --var {name}=VALUE; a plain ${{ is written $${{"
        ),
    };
    Err(Invalid::new(format!("the variable {name:?} is not known here"), remedy))
}

fn function_names() -> Vec<&'static str> {
    let special =
        "uuid choose sequence time user member iteration last_ok counter user_counter count item env raw";
    special.split(' ').chain(Function::VARIANTS.iter().copied()).collect()
}

fn call(symbols: &Symbols, function: &str, arguments: &str) -> Result<Value, Invalid> {
    let misused = |usage: &str| {
        Invalid::new(format!("{function}() cannot take these arguments"), format!("write it {usage}"))
    };
    if function == "choose" {
        if arguments.trim().is_empty() {
            return Err(misused("like choose(red, green, blue)"));
        }
        return Ok(Value::Choose(arguments.split(',').map(|choice| choice.trim().to_owned()).collect()));
    }
    let arguments = split_arguments(arguments)?;
    let all_numbers = arguments.iter().all(|argument| argument.parse::<f64>().is_ok());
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
        ("random", [min, max]) if all_numbers => match (min.parse(), max.parse()) {
            (Ok(min), Ok(max)) if min <= max => Value::Random(min, max),
            _ => return Err(misused("like random(1, 100), with whole numbers and the smaller first")),
        },
        ("random_text", [length]) if all_numbers => {
            let length = length.parse().ok().filter(|length| *length <= MAX_RANDOM_TEXT);
            Value::RandomText(length.ok_or_else(|| misused("like random_text(12), up to ten million"))?)
        }
        ("counter" | "user_counter", _) => {
            let usage =
                || misused(&format!("like {function}(\"name\", FIRST, STEP, LAST), or with fewer arguments"));
            Value::Counter(counter(symbols, function == "user_counter", &arguments).ok_or_else(usage)?)
        }
        ("count", [list]) => Value::Count(list_variable(symbols, list)?),
        ("item", [list, index]) => {
            Value::Item(list_variable(symbols, list)?, Box::new(argument(symbols, index)?))
        }
        ("count" | "item", _) => return Err(misused("like count(links) or item(links, 2)")),
        _ => {
            let known: Function = function.parse().map_err(|_| {
                Invalid::new(
                    format!("there is no function {function:?}"),
                    nearest(function, &function_names()),
                )
            })?;
            let (counts, example) = known.usage();
            if !counts.contains(&arguments.len()) {
                return Err(misused(&format!("like {function}({example})")));
            }
            Value::Call(
                known,
                arguments.iter().map(|text| argument(symbols, text)).collect::<Result<_, _>>()?,
            )
        }
    })
}

fn split_arguments(text: &str) -> Result<Vec<&str>, Invalid> {
    let (mut arguments, mut start, mut depth) = (Vec::new(), 0, 0_usize);
    for (at, c) in outside_quotes(text) {
        match c {
            '(' if depth == MAX_DEPTH => {
                return Err(Invalid::new("the functions are nested too deeply", "the limit is 32 levels"));
            }
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            ',' if depth == 0 => arguments.push(text[std::mem::replace(&mut start, at + 1)..at].trim()),
            _ => {}
        }
    }
    arguments.extend(Some(text[start..].trim()).filter(|last| !last.is_empty() || start > 0));
    Ok(arguments)
}

/// Text in double quotes, a number, or any expression.
fn argument(symbols: &Symbols, text: &str) -> Result<Value, Invalid> {
    if text.starts_with('"') {
        let malformed =
            |_| Invalid::new("a quoted argument is malformed", "write \\\" and \\\\ within it, as in JSON");
        return serde_json::from_str(text).map(Value::Text).map_err(malformed);
    }
    if text.parse::<i64>().is_ok() {
        return Ok(Value::Text(text.to_owned()));
    }
    Ok(match resolve(symbols, text)? {
        Resolved::Constant(text) => Value::Text(text),
        Resolved::Runtime(value) => value,
    })
}

fn counter(symbols: &Symbols, per_user: bool, arguments: &[&str]) -> Option<Counter> {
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
    Some(Counter { index: symbols.counter(name.as_deref()), per_user, first, last, step })
}
