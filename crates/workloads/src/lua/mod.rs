//! wrk's Lua interface. One state runs `setup` and `done`. Each thread has another, whose [`hooks`] make its requests
//! and see its responses.

mod address;
mod hooks;
mod json;
mod portable;
mod state;
mod statistics;
mod thread;

use std::collections::BTreeMap;
use std::net::SocketAddr;

use hooks::{DELAY, Hooks, ThreadState};
use mlua::{Lua, StdLib};
use plimsoll_engine::{Config, DoneHook, LoadThread, Profile, Shard, WorkloadFactory};
use plimsoll_metrics::Store;
use plimsoll_model::Invalid;
use plimsoll_model::plan::{HttpVersion, LoadModel, LuaScript, Transport};
use plimsoll_model::result::Measurement;
use portable::Globals;
use state::State;
use thread::ThreadHandle;

use crate::options::Options;

pub(crate) struct LuaFactory {
    script: LuaScript,
    keep_alive: bool,
    spare_stdout: bool,
    /// From [`WorkloadFactory::prepare`] on.
    states: Option<States>,
}

/// All of one run's states, set up and initialised.
#[derive(Clone)]
struct States {
    main: State,
    threads: Vec<ThreadState>,
    /// Empty states for the threads of other processes, by number, so that `setup` sees every thread of the run.
    remote: BTreeMap<u32, Lua>,
}

impl LuaFactory {
    pub fn new(script: &LuaScript, transport: &Transport, options: &Options) -> Result<Self, Invalid> {
        if transport.pipeline > 1 || transport.version != HttpVersion::Http11 {
            return Err(Invalid::new(
                "a Lua script writes its own requests, in HTTP/1",
                "drop --http2, --http1.0 and --pipeline; for a pipeline, return several requests in one string",
            ));
        }
        let (keep_alive, spare_stdout) = (transport.keep_alive, options.spare_stdout);
        Ok(Self { script: script.clone(), keep_alive, spare_stdout, states: None })
    }

    fn load(&self, addresses: &[SocketAddr]) -> Result<State, Invalid> {
        State::load(&self.script, addresses, self.keep_alive, self.spare_stdout)
    }

    fn start_thread(
        &self,
        main: &State,
        number: u32,
        addresses: &[SocketAddr],
    ) -> Result<ThreadState, Invalid> {
        let state = self.load(addresses)?;
        let handle = ThreadHandle::new(&state.lua, addresses.first().copied());
        state.set_thread(&handle)?;
        main.call_if_defined("setup", handle.clone())?;
        state.init(&self.script.arguments)?;
        state.flush();
        let first = (number == 0).then(|| state.request(u64::MAX)).transpose()?;
        let first = first.filter(|_| !self.script.drops_first).map(|request| request.to_bytes());
        Ok(ThreadState { number, state, handle, first })
    }

    fn threads(&self) -> impl Iterator<Item = &ThreadState> {
        self.states.iter().flat_map(|states| &states.threads)
    }
}

impl WorkloadFactory for LuaFactory {
    fn profile(&self) -> Profile {
        Profile { sends_long_requests: true, is_expensive: true, parallel_requests: None }
    }

    fn prepare(&mut self, config: &Config, shard: &Shard) -> Result<(), Invalid> {
        let addresses: Vec<SocketAddr> = config.addresses().collect();
        let (main, mut threads, mut remote) = (self.load(&addresses)?, Vec::new(), BTreeMap::new());
        let started = (0..shard.threads()).try_for_each(|number| {
            if shard.own().contains(&number) {
                threads.push(self.start_thread(&main, number, &addresses)?);
            } else if main.has("setup") {
                let lua =
                    Lua::new_with(StdLib::NONE, Default::default()).map_err(|error| main.explain(&error))?;
                main.call_if_defined("setup", ThreadHandle::new(&lua, addresses.first().copied()))?;
                remote.insert(number, lua);
            }
            Ok(())
        });
        main.flush();
        self.states = Some(States { main, threads, remote });
        started
    }

    fn run_thread<'p>(&'p self, thread: LoadThread<'p>) {
        if let Some(state) = self.threads().nth(thread.index) {
            thread.run(Hooks::new(state.clone()));
        }
    }

    fn summarize(&self, metrics: &mut Store, run: &mut Measurement) {
        let longest_ms =
            metrics.take_timings(&DELAY).filter_map(|(_, delays)| delays.max_ms()).fold(0.0, f64::max);
        run.setup.lua.iter_mut().for_each(|lua| lua.think_seconds = longest_ms / 1e3);
    }

    fn addresses(&self) -> Vec<SocketAddr> {
        self.threads().filter_map(|thread| thread.handle.chosen_address()).collect()
    }

    fn warning(&self, config: &Config) -> Option<&'static str> {
        let state = self.threads().next().map_or(&self.states.as_ref()?.main, |thread| &thread.state);
        (config.whole_load.model != LoadModel::Closed && state.has("delay"))
            .then_some("the script's delay() is not called, since a rate sets the pace")
    }

    fn done_hook(&self) -> Option<DoneHook> {
        // It keeps the threads' states too, which `done` may read.
        let states = self.states.clone()?;
        Some(Box::new(move |run| states.call_done(run)))
    }

    /// Nothing, unless `setup` can have kept the threads for `done` to read.
    fn export_state(&self) -> Vec<u8> {
        let are_read = self.states.iter().any(|states| states.main.has("setup") && states.main.has("done"));
        let threads = self.threads().filter(|_| are_read);
        let globals: Vec<Globals> =
            threads.map(|thread| Globals::of(thread.number, &thread.state.lua)).collect();
        postcard::to_stdvec(&globals).expect("plain values can be written to memory")
    }

    fn import_state(&self, state: &[u8]) {
        let Some(States { remote, .. }) = &self.states else { return };
        // A worker is built from the same source, so it cannot write anything else.
        for globals in postcard::from_bytes::<Vec<Globals>>(state).unwrap_or_default() {
            if let Some(lua) = remote.get(&globals.thread) {
                // Only a lack of memory can refuse them, and `done` then finds them missing.
                let _ = globals.put_into(lua);
            }
        }
    }
}

impl States {
    fn call_done(self, run: &Measurement) -> Result<(), Invalid> {
        let main = &self.main;
        let arguments = statistics::for_done(&main.lua, run).map_err(|error| main.explain(&error))?;
        let outcome = main.call_if_defined("done", arguments);
        main.flush();
        outcome
    }
}
