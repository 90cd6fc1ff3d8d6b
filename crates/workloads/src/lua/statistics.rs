//! What a script's `done` is given.

use mlua::{Lua, MetaMethod, Table, UserData, UserDataFields, UserDataMethods};
use plimsoll_model::result::Measurement;
use plimsoll_model::wrk::{Statistics, Summary};

/// The summary, the latency, and the requests per second.
pub(super) fn for_done(lua: &Lua, run: &Measurement) -> mlua::Result<(Table, Stats, Stats)> {
    let run = Summary::from(run);
    Ok((summary(lua, &run)?, Stats(run.latency), Stats(run.rates)))
}

pub(super) struct Stats(Statistics);

impl UserData for Stats {
    fn add_fields<F: UserDataFields<Self>>(fields: &mut F) {
        fields.add_field_method_get("min", |_, Self(stats)| Ok(stats.min()));
        fields.add_field_method_get("max", |_, Self(stats)| Ok(stats.max()));
        fields.add_field_method_get("mean", |_, Self(stats)| Ok(stats.mean()));
        fields.add_field_method_get("stdev", |_, Self(stats)| Ok(stats.stdev()));
    }

    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_method("percentile", |_, Self(stats), percent: f64| Ok(stats.percentile(percent).0));
        methods.add_meta_method(MetaMethod::Len, |_, Self(stats), ()| Ok(stats.0.len()));
        methods.add_meta_method(MetaMethod::Call, |_, Self(stats), position: usize| {
            Ok(position.checked_sub(1).and_then(|index| stats.0.get(index)).copied().unwrap_or_default())
        });
    }
}

fn summary(lua: &Lua, summary: &Summary) -> mlua::Result<Table> {
    let table = lua.create_table_from([
        ("duration", summary.micros),
        ("requests", summary.requests),
        ("bytes", summary.bytes),
    ])?;
    let errors = [
        ("connect", summary.connect_errors),
        ("read", summary.read_errors),
        // A send that fails because the server has gone is told by the reading side.
        ("write", 0),
        ("status", summary.status_errors),
        ("timeout", summary.timeouts),
    ];
    table.set("errors", lua.create_table_from(errors)?)?;
    Ok(table)
}
