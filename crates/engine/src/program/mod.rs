//! A plan, compiled: requests as bytes and hosts as addresses. Whatever can be decided before the run is decided here.

mod logins;
mod message;
mod origin;

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

pub(crate) use logins::PlannedLogin;
pub(crate) use message::{Message, Wording};
use origin::check_source;
pub(crate) use origin::{Address, Origin, resolve};
use plimsoll_metrics::Store;
use plimsoll_model::Invalid;
use plimsoll_model::plan::{self, HttpVersion, Load, LoadModel, LuaScript, Plan};
use plimsoll_model::result::Measurement;
use plimsoll_model::sample::Sampling;

use crate::clock::{Nanos, nanos};
use crate::driver::{BRIEF, Tuning};
use crate::host::is_crowded;
use crate::{Options, Shard};

/// Well short of the 14,116 even ports in Linux's usual range.
const MANY_CONNECTIONS: u64 = 10_000;
/// Rates that one thread sends with ease, even with a new connection for each request.
const EASY_RATE: f64 = 5_000.0;
/// The same with TLS, or for the iterations of a script.
const EASY_COSTLY_RATE: f64 = 1_000.0;

pub(crate) struct Program {
    pub work: Work,
    pub origins: Vec<Origin>,
    /// How many of the origins, from the first, the plan's steps name.
    named_origins: usize,
    /// Each load that runs, side by side.
    pub loads: Vec<ScenarioLoad>,
    /// All of them as one.
    pub load: Load,
    pub timetable: Option<Arc<[Duration]>>,
    pub wording: Wording,
    pub pipeline: u32,
    /// How many users share connections: one for each stream of HTTP/2.
    pub seats: u32,
    has_pages: bool,
    thinks: bool,
    /// It is one of a study's, which has chosen the number of users for it.
    is_trial: bool,
    /// The most users, of all loads, that this process has.
    users_here: u64,
    pub trace: Option<fn(&str)>,
    pub sampling: Sampling,
}

pub(crate) enum Work {
    /// One request that never changes, and of whose response only the head matters. It skips all that scripts need.
    Fixed(Message),
    Visits(Box<plimsoll_scenario::Program>),
    /// Each thread is given a state of its own.
    Lua(Box<LuaScript>),
}

pub(crate) struct ScenarioLoad {
    pub load: Load,
    /// The index and weight of each scenario that shares it.
    pub scenarios: Vec<(usize, f64)>,
    /// The indices of the loads that must have ended before it begins.
    pub after: Vec<usize>,
    /// How many threads have ended their part of it.
    pub ended: AtomicU32,
}

impl ScenarioLoad {
    /// How many of the run's threads have a part of it.
    pub fn threads(&self, of_run: u32) -> u32 {
        of_run.min(self.load.most_users())
    }
}

impl Program {
    pub fn compile(plan: &Plan, options: &Options) -> Result<Self, Invalid> {
        let (transport, script) = (&plan.transport, plan.script());
        let weight = |index: usize| (index, script.map_or(1.0, |script| script.scenarios[index].weight));
        let planned = plan.loads();
        let waits_for = |own: usize| {
            script.iter().flat_map(move |script| &script.scenarios[own].after).collect::<Vec<_>>()
        };
        let load_of = |scenario| planned.iter().position(|(_, sharing)| sharing.contains(scenario));
        let loads = planned.iter().map(|(load, scenarios)| ScenarioLoad {
            load: (*load).clone(),
            scenarios: scenarios.iter().copied().map(weight).collect(),
            after: waits_for(scenarios[0]).into_iter().filter_map(load_of).collect(),
            ended: AtomicU32::new(0),
        });
        let loads: Vec<_> = loads.collect();
        let is_idle = |one: &ScenarioLoad| one.load.peak() <= 0.0 || one.load.most_users() == 0;
        if plan.targets().is_empty() || loads.is_empty() || loads.iter().any(is_idle) {
            return Err(Invalid::new("the plan sends nothing", "give it a request, and a load above zero"));
        }
        check_transport(plan)?;
        let named = plan.targets().iter().map(|target| Origin::compile(target, transport));
        let others =
            plan.reachable().skip(plan.targets().len()).map(|target| Ok(Origin::optional(target, transport)));
        let mut origins = named.chain(others).collect::<Result<Vec<_>, _>>()?;
        let wording = Wording {
            version: transport.version,
            keep_alive: transport.keep_alive,
            timeout: nanos(transport.timeout),
            proxied: transport.proxy.is_some(),
            verbatim: matches!(&plan.work, plan::Work::Request(request) if request.verbatim),
        };
        let (work, no_delay) = match &plan.work {
            plan::Work::Request(request) => {
                let message = wording.fixed(request, transport.pipeline)?;
                let is_long = message.length_of(transport.pipeline) > BRIEF as u64;
                (Work::Fixed(message), is_long)
            }
            plan::Work::Lua(script) => (Work::Lua(Box::new(script.clone())), true),
            plan::Work::Script(script) => {
                let sessions = options.sessions.clone().unwrap_or_default();
                let mut visits =
                    plimsoll_scenario::Program::compile(plan, script, &options.counters, sessions)?;
                visits.observer = options.witness.clone();
                visits.monitor(&options.monitored_parts);
                (Work::Visits(Box::new(visits)), script.fetches().iter().any(|fetch| fetch.body.is_some()))
            }
        };
        origins.iter_mut().for_each(|origin| origin.tuning.no_delay |= no_delay);
        let has_pages = script.is_some_and(|script| script.fetches().iter().any(|fetch| fetch.page));
        Ok(Self {
            work,
            origins,
            named_origins: plan.targets().len(),
            users_here: loads.iter().map(|one| u64::from(one.load.most_users())).sum(),
            loads,
            load: plan.whole_load(),
            timetable: script.and_then(|script| script.timetable.clone()),
            wording,
            pipeline: transport.pipeline,
            seats: transport.streams.filter(|_| !has_pages).unwrap_or(1),
            has_pages,
            thinks: !plan.think_time().is_zero(),
            is_trial: options.sessions.is_some(),
            trace: options.trace,
            sampling: options.sampling,
        })
    }

    /// Leaves to other processes the users, rows and counts that are theirs.
    pub fn keep_to(&mut self, portion: &Shard) {
        if portion.is_whole() {
            return;
        }
        let part = |one: &ScenarioLoad| {
            (
                one.scenarios.iter().map(|(scenario, _)| *scenario).collect(),
                portion.hand(one.load.most_users()),
            )
        };
        let parts: Vec<_> = self.loads.iter().map(part).collect();
        self.users_here = parts.iter().map(|(_, hand)| hand.own.len() as u64).sum();
        if let Work::Visits(visits) = &mut self.work {
            visits.set_shard(&parts);
        }
    }

    pub fn users_here(&self) -> u32 {
        self.users_here.try_into().unwrap_or(u32::MAX)
    }

    pub fn warmup_ends(&self) -> Nanos {
        nanos(self.load.warmup)
    }

    /// For one of so many `workers`. One that `shares_cores` with the server leaves it half.
    pub fn default_threads(&self, cores: u32, shares_cores: bool, workers: u32) -> u32 {
        let is_costly = self.origins[0].tls.is_some() || !matches!(self.work, Work::Fixed(_));
        let easy_rate = if is_costly { EASY_COSTLY_RATE } else { EASY_RATE };
        let needed = match self.load.model {
            LoadModel::Open { .. } => (self.load.peak() / easy_rate).ceil() as u32,
            LoadModel::Closed => self.load.most_users().div_ceil(4),
        };
        needed.div_ceil(workers).min(if shares_cores { cores / 2 } else { cores })
    }

    /// Sees to it that local ports last, for a load with very many connections.
    pub fn spare_ports(&mut self, descriptor_limit: Option<u64>) {
        let connections = self.most_connections() / self.origins.len() as u64;
        // Users who think will give their connections up, and each would keep its port for a minute.
        let reset = self.thinks && descriptor_limit.is_some_and(|limit| is_crowded(connections, limit));
        for origin in &mut self.origins {
            origin.tuning = Tuning { any_port: connections > MANY_CONNECTIONS, reset, ..origin.tuning };
        }
    }

    pub fn named_addresses(&self) -> impl Iterator<Item = SocketAddr> {
        let addresses =
            self.origins[..self.named_origins].iter().flat_map(|origin| origin.addresses.iter().flatten());
        addresses.map(|address| address.remote)
    }

    /// Whether the load stays on this machine, where the server needs cores too.
    pub fn is_local(&self) -> bool {
        self.named_addresses().any(|address| address.ip().is_loopback() || check_source(address.ip()).is_ok())
    }

    /// The most threads that would each have something to do.
    pub fn most_lanes(&self) -> u32 {
        self.loads.iter().map(|one| one.load.most_users()).max().unwrap_or(1)
    }

    pub fn most_connections(&self) -> u64 {
        self.users_here * self.connections_each()
    }

    /// The most that one user opens.
    pub fn connections_each(&self) -> u64 {
        let to_each_origin = match &self.work {
            Work::Visits(visits) if self.has_pages && self.wording.version != HttpVersion::Http2 => {
                visits.max_parallel_requests()
            }
            _ => 1,
        };
        self.origins.len() as u64 * u64::from(to_each_origin)
    }

    /// Moves the series that have fields of their own into the measurement.
    pub fn summarize(&self, store: &mut Store, run: &mut Measurement) {
        if let Work::Visits(visits) = &self.work {
            visits.summarize(store, run);
        }
    }
}

fn check_transport(plan: &Plan) -> Result<(), Invalid> {
    let transport = &plan.transport;
    transport.sources.iter().try_for_each(|source| check_source(*source))?;
    let (http2, pipelined) = (transport.version == HttpVersion::Http2, transport.pipeline > 1);
    let users = u64::from(plan.whole_load().most_users()) * u64::from(transport.streams.unwrap_or(1));
    let (cause, remedy) = match () {
        () if (pipelined || transport.version != HttpVersion::Http11)
            && matches!(plan.work, plan::Work::Lua(_)) =>
        {
            (
                "a Lua script writes its own requests, in HTTP/1",
                "drop --http2, --http1.0 and --pipeline; for a pipeline, return several requests in one string",
            )
        }
        () if pipelined && http2 => ("HTTP/2 has streams in place of a pipeline", "use --streams"),
        () if pipelined && plan.script().is_some() => (
            "a pipeline repeats one fixed request, without waiting for responses",
            "drop --pipeline, or use a plain URL with no templates, cookies, redirects or assets",
        ),
        () if http2 && !transport.keep_alive => {
            ("HTTP/2 keeps its connections", "drop --no-keepalive or --http2")
        }
        () if !http2 && transport.streams.is_some() => {
            ("only HTTP/2 has streams", "add --http2, or drop --streams")
        }
        () if users > 10 * plan::MOST_CONNECTIONS => {
            ("connections times streams is above 10 million", "lower either")
        }
        () => return Ok(()),
    };
    Err(Invalid::new(cause, remedy))
}
