//! One Lua state with the script loaded into it.

use std::net::{SocketAddr, TcpStream};
use std::time::{Duration, SystemTime};

use mlua::{Function, IntoLuaMulti, Lua, Table, UserDataRef, Value};
use plimsoll_engine::resolve;
use plimsoll_model::plan::LuaScript;
use plimsoll_model::{Invalid, secrets};
use plimsoll_proto::EncodedRequest;

use super::address::Address;
use super::json;
use super::thread::ThreadHandle;

const PROBE_TIME: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub(super) struct State {
    pub lua: Lua,
    name: String,
    init: Function,
    request: Function,
    pub response: Function,
    pub delay: Function,
    flush: Function,
}

#[allow(unsafe_code)]
fn with_every_library() -> Lua {
    // SAFETY: the constructor is unsafe only because it lets a script use `ffi`, `debug` and C modules, as wrk's
    // scripts do. A script is the user's own program, and as free to crash the process here as it is there.
    unsafe { Lua::unsafe_new() }
}

/// A script may read a variable for each request, so only the first reading of each leaves Lua.
fn register_environment_secret(lua: &Lua) -> mlua::Result<()> {
    const WRAPPER: &str = "
        local keep, getenv, seen = ..., os.getenv, {}
        function os.getenv(name)
            local value = getenv(name)
            if not seen[name] then seen[name] = true; keep(name) end
            return value
        end";
    let keep = lua.create_function(|_, name: String| Ok(secrets::from_environment(&name).is_some()))?;
    lua.load(WRAPPER).set_name("=wrk").call(keep)
}

fn explain(name: &str, error: &mlua::Error) -> Invalid {
    let message = match error {
        mlua::Error::SyntaxError { message, .. } | mlua::Error::RuntimeError(message) => message.clone(),
        // The line of the script is only in the trace of a function of ours that it called.
        mlua::Error::CallbackError { cause, traceback } => {
            let line =
                traceback.lines().find(|line| line.contains(name)).and_then(|line| line.split(" in ").next());
            format!(
                "{} {}",
                line.unwrap_or_default().trim(),
                cause.to_string().trim_start_matches("runtime error: ")
            )
        }
        other => other.to_string(),
    };
    // Only this process knows what the script has read from its environment, and it may be a worker.
    let message = secrets::mask(&message);
    let (said, trace) = message.split_once("\nstack traceback:").unwrap_or((&message, ""));
    let invalid = Invalid::new(
        said.lines().next().unwrap_or_default().trim().trim_end_matches(':'),
        "correct the script",
    );
    let own_line =
        trace.lines().find(|line| line.contains(name)).and_then(|line| line.trim().split(": in ").next());
    if invalid.cause.contains(name) { invalid } else { invalid.at(own_line.unwrap_or(name)) }
}

impl State {
    pub fn load(
        script: &LuaScript,
        addresses: &[SocketAddr],
        keep_alive: bool,
        spare_stdout: bool,
    ) -> Result<Self, Invalid> {
        let lua = with_every_library();
        let load = || {
            register_environment_secret(&lua)?;
            let given = (wrk_table(&lua, script, addresses, keep_alive)?, modules(&lua)?, spare_stdout);
            let entries: Table = lua.load(include_str!("wrk.lua")).set_name("=wrk").call(given)?;
            // DeathStarBench's fork of wrk2 has this.
            lua.globals().set("url", script.arguments.first().map(String::as_str))?;
            lua.load(&script.source[..])
                .set_name(format!("@{}", script.name))
                .into_function()?
                .call::<()>(())?;
            Ok(Self {
                lua: lua.clone(),
                name: script.name.clone(),
                init: entries.get("init")?,
                request: entries.get("request")?,
                response: entries.get("response")?,
                delay: entries.get("delay")?,
                flush: entries.get("flush")?,
            })
        };
        load().map_err(|error| explain(&script.name, &error))
    }

    pub fn explain(&self, error: &mlua::Error) -> Invalid {
        explain(&self.name, error)
    }

    pub fn has(&self, hook: &str) -> bool {
        matches!(self.lua.globals().get(hook), Ok(Value::Function(_)))
    }

    pub fn call_if_defined(&self, hook: &str, arguments: impl IntoLuaMulti) -> Result<(), Invalid> {
        match self.lua.globals().get(hook) {
            Ok(Value::Function(function)) => function.call(arguments).map_err(|error| self.explain(&error)),
            _ => Ok(()),
        }
    }

    pub fn set_thread(&self, handle: &ThreadHandle) -> Result<(), Invalid> {
        let wrk = self.lua.globals().get::<Table>("wrk");
        wrk.and_then(|wrk| wrk.set("thread", handle.clone())).map_err(|error| self.explain(&error))
    }

    pub fn init(&self, arguments: &[String]) -> Result<(), Invalid> {
        let from_zero = self.lua.create_table_from(arguments.iter().map(String::as_str).enumerate());
        from_zero.and_then(|arguments| self.init.call(arguments)).map_err(|error| self.explain(&error))
    }

    /// What the script sends next, cut to `max` requests.
    #[inline]
    pub fn request(&self, max: u64) -> Result<EncodedRequest, Invalid> {
        match self.request.call(()).map_err(|error| self.explain(&error))? {
            Value::String(text) => self.frame(text.as_bytes().to_vec(), max),
            other => {
                let cause = format!("request() returned {} instead of a string", other.type_name());
                Err(Invalid::new(cause, "end it with `return wrk.format(…)`").at(&self.name))
            }
        }
    }

    pub fn frame(&self, bytes: Vec<u8>, max: u64) -> Result<EncodedRequest, Invalid> {
        EncodedRequest::raw(bytes, max).map_err(|error| {
            Invalid::new(format!("a request cannot be sent: {error}"), "make it with wrk.format")
                .at(&self.name)
        })
    }

    pub fn flush(&self) {
        // If standard output has been closed, its reader has read enough.
        let _ = self.flush.call::<()>(());
    }
}

fn wrk_table(
    lua: &Lua,
    script: &LuaScript,
    addresses: &[SocketAddr],
    keep_alive: bool,
) -> mlua::Result<Table> {
    let (wrk, headers, request) = (lua.create_table()?, lua.create_table()?, &script.request);
    let target = &request.target;
    headers.set("Authorization", target.basic_authorization())?;
    headers.set("Connection", (!keep_alive).then_some("close"))?;
    request.headers.iter().try_for_each(|header| headers.set(header.name(), header.value()))?;
    wrk.set("scheme", target.url().scheme())?;
    wrk.set("host", target.host())?;
    wrk.set("port", target.url().port().map(|port| port.to_string()))?;
    wrk.set("authority", target.authority())?;
    wrk.set("method", request.method.as_str())?;
    wrk.set("path", target.path_and_query())?;
    wrk.set("headers", headers)?;
    wrk.set("body", request.body.as_ref().map(|body| lua.create_string(&body[..])).transpose()?)?;
    wrk.set("addrs", lua.create_sequence_from(addresses.iter().copied().map(Address))?)?;
    wrk.set("lookup", lua.create_function(|_, (host, service)| lookup(host, service))?)?;
    let connect = |_: &Lua, address: UserDataRef<Address>| {
        Ok(TcpStream::connect_timeout(&address.0, PROBE_TIME).is_ok())
    };
    wrk.set("connect", lua.create_function(connect)?)?;
    // wrk2 has this.
    wrk.set("time_us", lua.create_function(|_, ()| Ok(since_1970().as_micros() as f64))?)?;
    Ok(wrk)
}

fn lookup(host: String, service: String) -> mlua::Result<Vec<Address>> {
    let port = match &service[..] {
        "http" => Ok(80),
        "https" => Ok(443),
        digits => digits.parse().map_err(|_| mlua::Error::runtime(format!("{digits:?} is not a port"))),
    };
    let found = resolve(&host, port?)
        .map_err(|error| mlua::Error::runtime(format!("the name {host} has no address ({error})")))?;
    Ok(found.into_iter().map(Address).collect())
}

fn since_1970() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// Those that scripts often require, and that would otherwise have to be installed.
fn modules(lua: &Lua) -> mlua::Result<Table> {
    let socket = lua.create_table()?;
    socket.set("gettime", lua.create_function(|_, ()| Ok(since_1970().as_secs_f64()))?)?;
    let sleep = |_: &Lua, seconds: f64| {
        std::thread::sleep(Duration::try_from_secs_f64(seconds).unwrap_or_default());
        Ok(())
    };
    socket.set("sleep", lua.create_function(sleep)?)?;
    lua.create_table_from([
        ("socket", socket),
        ("cjson", json::module(lua, Value::NULL)?),
        ("json", json::module(lua, Value::Nil)?),
    ])
}
