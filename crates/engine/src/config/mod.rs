//! What the threads need of a plan, apart from its workload: hosts as addresses, TLS set up, and the loads. Whatever
//! can be decided or refused before the run is decided here.

mod loads;
mod options;
mod origin;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

pub use loads::ScenarioLoad;
pub use options::{Io, Options};
use origin::check_source;
pub use origin::resolve;
pub(crate) use origin::{Address, Origin};
use plimsoll_model::Invalid;
use plimsoll_model::plan::{self, HttpVersion, Load, LoadModel, Plan};
use plimsoll_model::sample::Sampling;

use crate::clock::{Nanos, nanos};
use crate::driver::Tuning;
use crate::host::is_near_limit;
use crate::shard::Shard;
use crate::workload::{Profile, UserNumber};

/// Well short of the 14,116 even ports in Linux's usual range.
const MANY_CONNECTIONS: u64 = 10_000;
/// A rate that one thread sends with ease, even with a new connection for each request.
const EASY_RATE: f64 = 5_000.0;
/// The same with TLS, or for an expensive workload.
const EASY_EXPENSIVE_RATE: f64 = 1_000.0;

pub struct Config {
    pub(crate) origins: Vec<Origin>,
    pub loads: Vec<ScenarioLoad>,
    /// All of them as one.
    pub whole_load: Load,
    /// A replay's times.
    pub(crate) timetable: Option<Arc<[Duration]>>,
    pub(crate) pipeline: u32,
    pub(crate) timeout: Nanos,
    /// How many users share their connections: one for each stream of HTTP/2.
    pub users_per_slot: u32,
    /// The most that one slot opens.
    pub connections_per_slot: u64,
    pub sampling: Sampling,
    is_expensive: bool,
}

impl Config {
    pub(crate) fn new(plan: &Plan, workload: Profile, options: &Options) -> Result<Self, Invalid> {
        let (transport, loads) = (&plan.transport, ScenarioLoad::all_of(plan));
        let is_idle = |one: &ScenarioLoad| one.load.peak() <= 0.0 || one.slots() == 0;
        if plan.targets().is_empty() || loads.is_empty() || loads.iter().any(is_idle) {
            return Err(Invalid::new("the plan sends nothing", "give it a request, and a load above zero"));
        }
        check_transport(plan)?;
        let named = plan.targets().iter().map(|target| Origin::named(target, transport));
        let others = plan.reachable().skip(plan.targets().len());
        let others = others.map(|target| Ok(Origin::optional(target, transport)));
        let mut origins = named.chain(others).collect::<Result<Vec<_>, _>>()?;
        origins.iter_mut().for_each(|origin| origin.tuning.no_delay |= workload.sends_long_requests);
        let to_each_origin = workload.parallel_requests.filter(|_| transport.version != HttpVersion::Http2);
        Ok(Self {
            loads,
            whole_load: plan.whole_load(),
            timetable: plan.script().and_then(|script| script.timetable.clone()),
            pipeline: transport.pipeline,
            timeout: nanos(transport.timeout),
            users_per_slot: transport.streams.filter(|_| workload.parallel_requests.is_none()).unwrap_or(1),
            connections_per_slot: origins.len() as u64 * u64::from(to_each_origin.unwrap_or(1)),
            sampling: options.sampling,
            is_expensive: workload.is_expensive || origins[0].tls.is_some(),
            origins,
        })
    }

    pub fn warmup_ends(&self) -> Nanos {
        nanos(self.whole_load.warmup)
    }

    /// Of the hosts that the plan names. A name that could not be resolved adds nothing.
    pub fn addresses(&self) -> impl Iterator<Item = SocketAddr> {
        let named = self.origins.iter().filter(|origin| origin.is_named);
        named.flat_map(|origin| origin.addresses.iter().flatten()).map(|address| address.remote)
    }

    /// Those of the load's first `count` users whose threads are in the `shard`.
    pub fn users_in(&self, shard: &Shard, load: &ScenarioLoad, count: u64) -> Vec<UserNumber> {
        let each = u64::from(self.users_per_slot);
        let users = shard.shares(load.slots()).flat_map(|share| {
            let ranks = 0..share.of(count.div_ceil(each)) * each;
            ranks.map(move |rank| load.user_number(share, rank, self.users_per_slot))
        });
        users.collect()
    }

    /// Of all loads.
    pub(crate) fn slots_in(&self, shard: &Shard) -> u64 {
        self.loads.iter().flat_map(|one| shard.shares(one.slots())).map(|share| share.own_slots()).sum()
    }

    /// The most threads that would each have something to do.
    pub(crate) fn max_threads(&self) -> u32 {
        self.loads.iter().map(ScenarioLoad::slots).max().unwrap_or(1)
    }

    /// For one of so many `workers`. One that `shares_cores` with the server leaves it half.
    pub(crate) fn default_threads(&self, cores: u32, shares_cores: bool, workers: u32) -> u32 {
        let easy_rate = if self.is_expensive { EASY_EXPENSIVE_RATE } else { EASY_RATE };
        let needed = match self.whole_load.model {
            LoadModel::Open { .. } => (self.whole_load.peak() / easy_rate).ceil() as u32,
            LoadModel::Closed => self.whole_load.max_users().div_ceil(4),
        };
        needed.div_ceil(workers).min(if shares_cores { cores / 2 } else { cores })
    }

    /// Whether the load stays on this machine, where the server needs cores too.
    pub(crate) fn is_local(&self) -> bool {
        self.addresses().any(|address| address.ip().is_loopback() || check_source(address.ip()).is_ok())
    }

    /// Sets the socket options that make local ports last, for a load with very many `connections`.
    pub(crate) fn save_ports(&mut self, connections: u64, users_think: bool, descriptor_limit: Option<u64>) {
        let to_each = connections / self.origins.len() as u64;
        // Users who think will close their connections, and each would keep its port for a minute.
        let reset = users_think && descriptor_limit.is_some_and(|limit| is_near_limit(to_each, limit));
        for origin in &mut self.origins {
            origin.tuning = Tuning { any_port: to_each > MANY_CONNECTIONS, reset, ..origin.tuning };
        }
    }
}

fn check_transport(plan: &Plan) -> Result<(), Invalid> {
    let transport = &plan.transport;
    transport.sources.iter().try_for_each(|source| check_source(*source))?;
    let http2 = transport.version == HttpVersion::Http2;
    let users = u64::from(plan.whole_load().max_users()) * u64::from(transport.streams.unwrap_or(1));
    let (cause, remedy) = if http2 && transport.pipeline > 1 {
        ("HTTP/2 has streams in place of a pipeline", "use --streams")
    } else if http2 && !transport.keep_alive {
        ("HTTP/2 keeps its connections", "drop --no-keepalive or --http2")
    } else if !http2 && transport.streams.is_some() {
        ("only HTTP/2 has streams", "add --http2, or drop --streams")
    } else if users > 10 * plan::MAX_CONNECTIONS {
        ("connections times streams is above 10 million", "lower either")
    } else {
        return Ok(());
    };
    Err(Invalid::new(cause, remedy))
}
