//! wrk's Lua interface. One state runs `setup` and `done`, and each thread has another, whose [`hooks`] make its
//! requests and hear its responses.

mod hooks;
mod json;
mod objects;
mod plain;
mod state;

use std::collections::BTreeMap;
use std::net::SocketAddr;

pub(crate) use hooks::Hooks;
use mlua::{Lua, StdLib};
use objects::Steering;
pub use plain::Globals;
use plimsoll_model::Invalid;
use plimsoll_model::result::Measurement;
use plimsoll_model::wrk::Summary;
use state::State;

use crate::Shard;
use crate::program::{Program, Work};

/// All of one run's states, set up and initialised.
#[derive(Clone)]
pub(crate) struct Scripts {
    main: State,
    threads: Vec<Thread>,
    /// Empty states for the threads of other processes, by number, so that `setup` meets every thread of the run.
    stand_ins: BTreeMap<u32, Lua>,
}

#[derive(Clone)]
pub(crate) struct Thread {
    number: u32,
    state: State,
    steering: Steering,
    /// What `request` gave when it was tried, and is to be sent first.
    first: Option<Vec<u8>>,
}

impl Scripts {
    /// `None` if the program has no Lua script.
    pub fn start(program: &Program, portion: &Shard, spare_stdout: bool) -> Result<Option<Self>, Invalid> {
        let Work::Lua(script) = &program.work else { return Ok(None) };
        let addresses: Vec<SocketAddr> = program.named_addresses().collect();
        let load = || State::load(script, &addresses, program.wording.keep_alive, spare_stdout);
        let mut scripts = Self { main: load()?, threads: Vec::new(), stand_ins: BTreeMap::new() };
        let mut start = |number: u32| {
            let main = &scripts.main;
            if !portion.own.contains(&number) {
                if main.has("setup") {
                    let lua = Lua::new_with(StdLib::NONE, Default::default())
                        .map_err(|error| main.explain(&error))?;
                    main.call_if_there("setup", Steering::new(&lua, addresses.first().copied()))?;
                    scripts.stand_ins.insert(number, lua);
                }
                return Ok(());
            }
            let state = load()?;
            let steering = Steering::new(&state.lua, addresses.first().copied());
            state.set_thread(&steering)?;
            main.call_if_there("setup", steering.clone())?;
            state.init(&script.arguments)?;
            state.flush();
            let first = (number == 0).then(|| state.request(program.wording, u64::MAX)).transpose()?;
            let first = first.filter(|_| !script.drops_first).map(|message| message.bytes());
            scripts.threads.push(Thread { number, state, steering, first });
            Ok(())
        };
        let started = (0..portion.threads).try_for_each(&mut start);
        scripts.flush();
        started.map(|()| Some(scripts))
    }

    /// By its place among the threads of this process.
    pub fn of_thread(&self, place: usize) -> Thread {
        self.threads[place].clone()
    }

    /// Nothing, unless `setup` can have kept the threads for `done` to read.
    pub fn globals(&self) -> impl Iterator<Item = Globals> {
        let are_read = self.main.has("setup") && self.main.has("done");
        let threads = self.threads.iter().filter(move |_| are_read);
        threads.map(|thread| Globals::of(thread.number, &thread.state.lua))
    }

    pub fn restore(&self, globals: Globals) {
        if let Some(lua) = self.stand_ins.get(&globals.thread) {
            // Only a lack of memory can refuse them, and `done` then finds them missing.
            let _ = globals.put_into(lua);
        }
    }

    /// Those that the script has chosen so far.
    pub fn addresses(&self) -> impl Iterator<Item = SocketAddr> {
        self.threads.iter().filter_map(|thread| thread.steering.chosen())
    }

    pub fn has_delay(&self) -> bool {
        self.threads.first().map_or(&self.main, |thread| &thread.state).has("delay")
    }

    /// Writes out what the script has printed, which C's library holds back.
    pub fn flush(&self) {
        self.main.flush();
    }

    pub fn epilogue(&self) -> DoneHook {
        DoneHook(self.clone())
    }
}

/// A script's `done`. It keeps the threads' states, which `done` may read.
pub struct DoneHook(Scripts);

impl DoneHook {
    pub fn run(self, run: &Measurement) -> Result<(), Invalid> {
        let (main, summary) = (&self.0.main, Summary::from(run));
        let table = objects::summary(&main.lua, &summary).map_err(|error| main.explain(&error))?;
        let outcome = main.call_if_there(
            "done",
            (table, objects::Figures(summary.latency), objects::Figures(summary.rates)),
        );
        main.flush();
        outcome
    }
}
