//! wrk's Lua interface. One state runs `setup` and `done`, and each thread has another, whose [`hooks`] make its
//! requests and hear its replies.

mod hooks;
mod json;
mod objects;
mod state;

use std::net::SocketAddr;

pub(crate) use hooks::Hooks;
use objects::Steering;
use plimsoll_model::Invalid;
use plimsoll_model::plan::LuaScript;
use plimsoll_model::result::Measurement;
use plimsoll_model::wrk::Summary;
use state::State;

use crate::program::Program;

/// All of one run's states, set up and initialised.
#[derive(Clone)]
pub(crate) struct Scripts {
    main: State,
    threads: Vec<Thread>,
}

#[derive(Clone)]
pub(crate) struct Thread {
    state: State,
    steering: Steering,
    /// What `request` gave when it was tried, and is to be sent first.
    first: Option<Vec<u8>>,
}

impl Scripts {
    pub fn start(
        script: &LuaScript,
        program: &Program,
        threads: u32,
        spare_stdout: bool,
    ) -> Result<Self, Invalid> {
        let addresses: Vec<SocketAddr> = program.named_addresses().collect();
        let load = || State::load(script, &addresses, program.wording.keep_alive, spare_stdout);
        let main = load()?;
        let start = |index: u32| {
            let state = load()?;
            let steering = Steering::new(&state.lua, addresses.first().copied());
            state.set_thread(&steering)?;
            main.call_if_there("setup", steering.clone())?;
            state.init(&script.arguments)?;
            state.flush();
            let first = (index == 0).then(|| state.request(program.wording, u64::MAX)).transpose()?;
            let first = first.filter(|_| !script.drops_first).map(|message| message.bytes());
            Ok(Thread { state, steering, first })
        };
        let threads = (0..threads).map(start).collect::<Result<_, Invalid>>();
        main.flush();
        Ok(Self { threads: threads?, main })
    }

    pub fn of_thread(&self, index: usize) -> Thread {
        self.threads[index].clone()
    }

    /// Those that the script has chosen so far.
    pub fn addresses(&self) -> impl Iterator<Item = SocketAddr> {
        self.threads.iter().filter_map(|thread| thread.steering.chosen())
    }

    pub fn has_delay(&self) -> bool {
        self.threads.iter().any(|thread| thread.state.has("delay"))
    }

    /// Writes out what the script has printed, which C's library holds back.
    pub fn flush(&self) {
        self.main.flush();
    }

    pub fn epilogue(&self) -> Epilogue {
        Epilogue(self.clone())
    }
}

/// A script's `done`. It keeps the threads' states, which `done` may read.
pub struct Epilogue(Scripts);

impl Epilogue {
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
