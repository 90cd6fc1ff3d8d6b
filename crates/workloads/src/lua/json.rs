//! The `cjson` and `json` modules.

use mlua::{Lua, Table, Value};
use serde_json::Value as Json;

const DEEPEST: u32 = 128;

/// `null` is what JSON's null is read as.
pub(super) fn module(lua: &Lua, null: Value) -> mlua::Result<Table> {
    let module = lua.create_table()?;
    module.set("null", null.clone())?;
    module.set("encode", lua.create_function(|_, value: Value| Ok(to_json(&value, 0)?.to_string()))?)?;
    let decode = move |lua: &Lua, text: mlua::BorrowedBytes| {
        let json = serde_json::from_slice(&text)
            .map_err(|error| mlua::Error::runtime(format!("this is not JSON: {error}")))?;
        to_lua(lua, json, &null)
    };
    module.set("decode", lua.create_function(decode)?)?;
    Ok(module)
}

fn to_lua(lua: &Lua, json: Json, null: &Value) -> mlua::Result<Value> {
    Ok(match json {
        Json::Null => null.clone(),
        Json::Bool(switch) => Value::Boolean(switch),
        Json::Number(number) => Value::Number(number.as_f64().unwrap_or(f64::NAN)),
        Json::String(text) => Value::String(lua.create_string(text)?),
        Json::Array(items) => {
            let table = lua.create_table_with_capacity(items.len(), 0)?;
            (1..).zip(items).try_for_each(|(place, item)| table.raw_set(place, to_lua(lua, item, null)?))?;
            Value::Table(table)
        }
        Json::Object(entries) => {
            let table = lua.create_table_with_capacity(0, entries.len())?;
            entries.into_iter().try_for_each(|(key, item)| table.raw_set(key, to_lua(lua, item, null)?))?;
            Value::Table(table)
        }
    })
}

fn to_json(value: &Value, depth: u32) -> mlua::Result<Json> {
    let unfit = |what: &str| mlua::Error::runtime(format!("JSON cannot hold {what}"));
    Ok(match value {
        Value::Nil => Json::Null,
        _ if value.is_null() => Json::Null,
        Value::Boolean(switch) => (*switch).into(),
        Value::Integer(number) => (*number).into(),
        Value::Number(number) => {
            serde_json::Number::from_f64(*number).ok_or_else(|| unfit("a number that is not finite"))?.into()
        }
        Value::String(text) => (*text.to_str().map_err(|_| unfit("a string that is not UTF-8"))?).into(),
        Value::Table(_) if depth == DEEPEST => {
            return Err(unfit("a table that holds itself, or is over 128 deep"));
        }
        Value::Table(table) => {
            let entries: Vec<(Value, Value)> = table.pairs().collect::<Result<_, _>>()?;
            let places: Option<Vec<usize>> =
                entries.iter().map(|(key, _)| key.as_usize().filter(|place| *place > 0)).collect();
            // A list may have holes, but one that is mostly holes was meant as a map.
            match places
                .and_then(|places| places.into_iter().max())
                .filter(|last| *last <= 10.max(2 * entries.len()))
            {
                Some(last) => (1..=last)
                    .map(|place| to_json(&table.raw_get(place)?, depth + 1))
                    .collect::<Result<_, _>>()?,
                None => {
                    let entry =
                        |(key, item): &(Value, Value)| Ok((key.to_string()?, to_json(item, depth + 1)?));
                    entries.iter().map(entry).collect::<mlua::Result<_>>()?
                }
            }
        }
        other => return Err(unfit(&format!("a {}", other.type_name()))),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_that_are_no_text_are_refused_and_not_replaced() {
        let lua = Lua::new();
        let json = |bytes: &[u8]| to_json(&Value::String(lua.create_string(bytes).unwrap()), 0);
        assert_eq!(json("é".as_bytes()).unwrap(), "é");
        assert!(json(b"\xe9").unwrap_err().to_string().contains("not UTF-8"));
    }
}
