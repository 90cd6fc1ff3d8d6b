//! A JSON body, written in YAML or as text.

use plimsoll_model::Invalid;
use plimsoll_model::plan::template::{Escape, Template};

use crate::plan::read::scope::Scope;
use crate::plan::read::template::{Escaping, PLAIN};
use crate::plan::schema::Value;
use crate::template::sole_placeholder;

pub(super) fn read(scope: &Scope, value: &Value) -> Result<Template, Invalid> {
    match value {
        Value::Text(text) if text.trim_start().starts_with(['{', '[']) => {
            scope.template(text, Escaping::Json)
        }
        _ => {
            let mut template = Template::default();
            write(scope, value, &mut template).map(|()| template)
        }
    }
}

fn write(scope: &Scope, value: &Value, out: &mut Template) -> Result<(), Invalid> {
    let put = |out: &mut Template, text: &str| out.push_text(text, Escape::None);
    let string = |out: &mut Template, text: &str| {
        put(out, "\"");
        out.append(scope.template(text, Escaping::Whole(Escape::Json))?);
        put(out, "\"");
        Ok::<_, Invalid>(())
    };
    match value {
        Value::Null => put(out, "null"),
        Value::Boolean(value) => put(out, &value.to_string()),
        Value::Integer(digits) => put(out, digits),
        Value::Float(parsed, _) => match value.as_written(scope.source.text).unwrap_or(parsed) {
            number if number.parse::<serde_json::Number>().is_ok() => put(out, number),
            // JSON has no number with a leading zero, and a postcode is not a number anyway.
            digits if digits.bytes().all(|byte| byte.is_ascii_digit()) => string(out, digits)?,
            _ => put(out, parsed),
        },
        Value::Text(text)
            if sole_placeholder(text).is_some_and(|expression| expression.starts_with("raw(")) =>
        {
            out.append(scope.template(text, PLAIN)?);
        }
        Value::Text(text) => string(out, text)?,
        Value::List(items) => {
            put(out, "[");
            for (index, item) in items.iter().enumerate() {
                put(out, if index == 0 { "" } else { "," });
                write(scope, item, out)?;
            }
            put(out, "]");
        }
        Value::Map(entries) => {
            put(out, "{");
            for (index, (key, value)) in entries.iter().enumerate() {
                put(out, if index == 0 { "" } else { "," });
                string(out, key)?;
                put(out, ":");
                write(scope, value, out)?;
            }
            put(out, "}");
        }
    }
    Ok(())
}
