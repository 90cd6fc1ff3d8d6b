//! wrk's `thread` object.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use mlua::{Lua, UserData, UserDataFields, UserDataMethods, UserDataRef, Value, WeakLua};

use super::address::Address;
use super::portable::Portable;

/// What a script controls one thread with.
#[derive(Clone)]
pub(super) struct ThreadHandle(Arc<Controls>);

struct Controls {
    /// Weak, because the state itself holds this as `wrk.thread`.
    lua: WeakLua,
    usual: Option<SocketAddr>,
    chosen: Mutex<Option<SocketAddr>>,
    stopped: AtomicBool,
}

impl ThreadHandle {
    pub fn new(lua: &Lua, usual: Option<SocketAddr>) -> Self {
        Self(Arc::new(Controls {
            lua: lua.weak(),
            usual,
            chosen: Mutex::default(),
            stopped: AtomicBool::new(false),
        }))
    }

    pub fn chosen_address(&self) -> Option<SocketAddr> {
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

impl UserData for ThreadHandle {
    fn add_fields<F: UserDataFields<Self>>(fields: &mut F) {
        fields.add_field_method_get("addr", |_, thread| {
            Ok(thread.chosen_address().or(thread.0.usual).map(Address))
        });
        fields.add_field_method_set("addr", |_, thread, address: UserDataRef<Address>| {
            *thread.0.chosen.lock().unwrap_or_else(PoisonError::into_inner) = Some(address.0);
            Ok(())
        });
    }

    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_method("get", |asking, thread, name: String| {
            let own = thread.lua()?;
            Portable::of(own.globals().get(name)?)?.into_value(asking)
        });
        methods.add_method("set", |_, thread, (name, value): (String, Value)| {
            let own = thread.lua()?;
            own.globals().set(name, Portable::of(value)?.into_value(&own)?)
        });
        methods.add_method("stop", |_, thread, ()| {
            thread.0.stopped.store(true, Ordering::Relaxed);
            Ok(())
        });
    }
}
