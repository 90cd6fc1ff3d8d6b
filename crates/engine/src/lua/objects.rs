//! What a script is handed: threads, addresses and statistics.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use mlua::{Lua, MetaMethod, Table, UserData, UserDataFields, UserDataMethods, UserDataRef, Value, WeakLua};
use plimsoll_model::wrk::{Statistics, Summary};

use super::plain::Plain;

#[derive(Clone, Copy)]
pub(super) struct Address(pub SocketAddr);

impl UserData for Address {
    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_meta_method(MetaMethod::ToString, |_, Self(address), ()| {
            Ok(format!("{}:{}", address.ip(), address.port()))
        });
    }
}

/// A script's hold on one thread.
#[derive(Clone)]
pub(super) struct Steering(Arc<Controls>);

struct Controls {
    /// Weak, because the state itself holds this as `wrk.thread`.
    lua: WeakLua,
    usual: Option<SocketAddr>,
    chosen: Mutex<Option<SocketAddr>>,
    stopped: AtomicBool,
}

impl Steering {
    pub fn new(lua: &Lua, usual: Option<SocketAddr>) -> Self {
        Self(Arc::new(Controls {
            lua: lua.weak(),
            usual,
            chosen: Mutex::default(),
            stopped: AtomicBool::new(false),
        }))
    }

    pub fn chosen(&self) -> Option<SocketAddr> {
        *self.0.chosen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    pub fn is_stopped(&self) -> bool {
        self.0.stopped.load(Ordering::Relaxed)
    }

    fn lua(&self) -> mlua::Result<Lua> {
        self.0.lua.try_upgrade().ok_or_else(|| mlua::Error::runtime("the thread has gone"))
    }
}

impl UserData for Steering {
    fn add_fields<F: UserDataFields<Self>>(fields: &mut F) {
        fields.add_field_method_get("addr", |_, thread| Ok(thread.chosen().or(thread.0.usual).map(Address)));
        fields.add_field_method_set("addr", |_, thread, address: UserDataRef<Address>| {
            *thread.0.chosen.lock().unwrap_or_else(PoisonError::into_inner) = Some(address.0);
            Ok(())
        });
    }

    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_method("get", |asking, thread, name: String| {
            let own = thread.lua()?;
            Plain::of(own.globals().get(name)?)?.into_value(asking)
        });
        methods.add_method("set", |_, thread, (name, value): (String, Value)| {
            let own = thread.lua()?;
            own.globals().set(name, Plain::of(value)?.into_value(&own)?)
        });
        methods.add_method("stop", |_, thread, ()| {
            thread.0.stopped.store(true, Ordering::Relaxed);
            Ok(())
        });
    }
}

pub(super) struct Figures(pub Statistics);

impl UserData for Figures {
    fn add_fields<F: UserDataFields<Self>>(fields: &mut F) {
        fields.add_field_method_get("min", |_, Self(figures)| Ok(figures.min()));
        fields.add_field_method_get("max", |_, Self(figures)| Ok(figures.max()));
        fields.add_field_method_get("mean", |_, Self(figures)| Ok(figures.mean()));
        fields.add_field_method_get("stdev", |_, Self(figures)| Ok(figures.stdev()));
    }

    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_method("percentile", |_, Self(figures), percent: f64| Ok(figures.percentile(percent).0));
        methods.add_meta_method(MetaMethod::Len, |_, Self(figures), ()| Ok(figures.0.len()));
        methods.add_meta_method(MetaMethod::Call, |_, Self(figures), place: usize| {
            Ok(place.checked_sub(1).and_then(|index| figures.0.get(index)).copied().unwrap_or_default())
        });
    }
}

pub(super) fn summary(lua: &Lua, summary: &Summary) -> mlua::Result<Table> {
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
