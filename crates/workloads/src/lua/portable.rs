//! Values that can leave their state: for another thread's, or for another machine.

use std::net::SocketAddr;

use mlua::{Lua, UserData, Value};
use serde::{Deserialize, Serialize};

use super::address::Address;

const DEEPEST_TABLE: u32 = 100;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) enum Portable {
    Nil,
    /// JSON's, as `cjson` has it.
    Null,
    Boolean(bool),
    Number(f64),
    Text(Vec<u8>),
    Table(Vec<(Portable, Portable)>),
    Address(SocketAddr),
}

impl Portable {
    pub fn of(value: Value) -> mlua::Result<Self> {
        Self::at_depth(value, 0)
    }

    fn at_depth(value: Value, depth: u32) -> mlua::Result<Self> {
        Ok(match value {
            Value::Nil => Self::Nil,
            _ if value.is_null() => Self::Null,
            Value::Boolean(switch) => Self::Boolean(switch),
            Value::Integer(number) => Self::Number(number as f64),
            Value::Number(number) => Self::Number(number),
            Value::String(text) => Self::Text(text.as_bytes().to_vec()),
            Value::Table(_) if depth == DEEPEST_TABLE => {
                return Err(mlua::Error::runtime(
                    "a table that is passed between threads holds itself, or is over 100 deep",
                ));
            }
            Value::Table(table) => {
                let entry = |pair: mlua::Result<(Value, Value)>| {
                    let (key, value) = pair?;
                    Ok((Self::at_depth(key, depth + 1)?, Self::at_depth(value, depth + 1)?))
                };
                Self::Table(table.pairs().map(entry).collect::<mlua::Result<_>>()?)
            }
            Value::UserData(data) if let Ok(address) = data.borrow::<Address>() => Self::Address(address.0),
            Value::UserData(data) if let Ok(refused) = data.borrow::<Refused>() => {
                return Err(mlua::Error::runtime(&refused.0));
            }
            other => {
                let cause = format!("a {} cannot be passed between threads", other.type_name());
                return Err(mlua::Error::runtime(cause));
            }
        })
    }

    pub fn into_value(self, lua: &Lua) -> mlua::Result<Value> {
        Ok(match self {
            Self::Nil => Value::Nil,
            Self::Null => Value::NULL,
            Self::Boolean(switch) => Value::Boolean(switch),
            Self::Number(number) => Value::Number(number),
            Self::Text(text) => Value::String(lua.create_string(text)?),
            Self::Table(entries) => {
                let table = lua.create_table()?;
                for (key, value) in entries {
                    table.raw_set(key.into_value(lua)?, value.into_value(lua)?)?;
                }
                Value::Table(table)
            }
            Self::Address(address) => Value::UserData(lua.create_userdata(Address(address))?),
        })
    }
}

/// Stands in for a global that could not leave its worker, so that `thread:get` fails as it does in one process.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Refused(String);

impl UserData for Refused {}

impl From<mlua::Error> for Refused {
    fn from(error: mlua::Error) -> Self {
        Self(match error {
            mlua::Error::RuntimeError(cause) => cause,
            other => other.to_string(),
        })
    }
}

/// All that `thread:get` can read of one thread.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Globals {
    pub(super) thread: u32,
    values: Vec<(Portable, Result<Portable, Refused>)>,
}

impl Globals {
    pub(super) fn of(thread: u32, lua: &Lua) -> Self {
        let portable = |(name, value): (Value, Value)| {
            Some((Portable::of(name).ok()?, Portable::of(value).map_err(Refused::from)))
        };
        Self { thread, values: lua.globals().pairs().flatten().filter_map(portable).collect() }
    }

    /// They replace all that `setup` put there, which the thread may since have set to nil.
    pub(super) fn put_into(self, lua: &Lua) -> mlua::Result<()> {
        let globals = lua.globals();
        globals.clear()?;
        self.values.into_iter().try_for_each(|(name, value)| match value {
            Ok(value) => globals.raw_set(name.into_value(lua)?, value.into_value(lua)?),
            Err(refused) => globals.raw_set(name.into_value(lua)?, refused),
        })
    }
}
