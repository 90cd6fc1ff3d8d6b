//! What is measured, as data. A new row is an entry in [`ROWS`].

use std::time::Duration;

pub struct Row {
    pub name: &'static str,
    pub title: &'static str,
    pub workload: Workload,
    pub goal: Goal,
}

/// The load, in terms that every generator and the server understand.
#[derive(Clone, Copy)]
pub struct Workload {
    pub connections: u32,
    pub body_bytes: usize,
    pub reuse: Reuse,
    pub traffic: Traffic,
}

/// What is sent. All but `Plain` and `Lua` goes to nginx.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Traffic {
    Plain,
    /// A new request each time, from scripts/request.lua.
    Lua,
    Tls,
    /// Without TLS, and with this many streams on each connection.
    Http2 {
        streams: u32,
    },
    /// The scenario in scripts/steps.yaml and scripts/steps.js.
    Steps,
    /// The users in scripts/thinkers.yaml.
    Thinkers,
}

/// What a race compares.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Score {
    PerSecond,
    /// Requests per second of the generator's CPU time, for rows in which the server saturates first.
    PerCpuSecond,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reuse {
    KeepAlive,
    /// A connection for each request.
    Never,
    /// This many requests in flight on each connection.
    Pipeline(usize),
}

pub enum Goal {
    Speed(SpeedTarget, Schedule),
    Pace(PaceTarget),
    Memory(MemoryTarget),
}

/// How contenders share the machine in a race.
#[derive(Clone, Copy)]
pub struct Schedule {
    pub cycles: u32,
    pub slice: Duration,
    /// The start of a slice, which is not measured: caches are cold, and responses are waiting from the slice before.
    pub settle: Duration,
    /// A pause after each slice, in which nobody runs.
    pub rest: Duration,
}

pub struct SpeedTarget {
    /// The minimum ratio to the best peer's score.
    pub times_best_peer: f64,
    /// The same for `--io poll`, where it has a target.
    pub polling_times_best_peer: Option<f64>,
    pub max_mebibytes: Option<f64>,
}

/// A contender this near to the floor has reached its speed target, whatever the peers did.
pub const NEAR_FLOOR: f64 = 0.92;

/// How far from even the gaps between requests may be, at a fixed rate.
pub struct PaceTarget {
    pub per_second: u32,
    pub median_micros: f64,
    pub p99_micros: f64,
}

/// The memory limit for virtual users who arrive over `ramp` and then stay for `hold`.
pub struct MemoryTarget {
    pub max_mebibytes: f64,
    pub ramp: Duration,
    pub hold: Duration,
    /// The req/s that the users send if they never wait for a response.
    pub full_rate: f64,
}

const SHORT: Schedule = Schedule {
    cycles: 24,
    slice: Duration::from_millis(70),
    settle: Duration::from_millis(15),
    rest: Duration::ZERO,
};
/// A slice must outlast one round of all the connections. And the kernel goes on acknowledging responses for a stopped
/// generator: ten thousand of those timers would take most of the next contender's slice.
const LONG: Schedule =
    Schedule { cycles: 9, slice: Duration::from_millis(200), rest: Duration::from_millis(80), ..SHORT };
/// nginx gives its counts only between batches of work, so slices are long. All of each is measured: a generator's
/// periodic work, such as watching, runs as it wakes, and belongs in a CPU score.
const NGINX: Schedule =
    Schedule { cycles: 12, slice: Duration::from_millis(200), settle: Duration::ZERO, ..SHORT };

pub const SMALL: Workload =
    Workload { connections: 64, body_bytes: 2, reuse: Reuse::KeepAlive, traffic: Traffic::Plain };
const FASTER: SpeedTarget =
    SpeedTarget { times_best_peer: 1.2, polling_times_best_peer: None, max_mebibytes: None };

pub static ROWS: &[Row] = &[
    Row {
        name: "keepalive",
        title: "keep-alive, 2-byte body, 64 connections",
        workload: SMALL,
        goal: Goal::Speed(SpeedTarget { polling_times_best_peer: Some(1.05), ..FASTER }, SHORT),
    },
    Row {
        name: "body",
        title: "keep-alive, 7,760-byte body, 64 connections",
        workload: Workload { body_bytes: 7_760, ..SMALL },
        goal: Goal::Speed(SpeedTarget { polling_times_best_peer: Some(1.05), ..FASTER }, SHORT),
    },
    Row {
        name: "connect",
        title: "a connection for each request, 64 at once",
        workload: Workload { reuse: Reuse::Never, ..SMALL },
        goal: Goal::Speed(SpeedTarget { times_best_peer: 1.3, ..FASTER }, SHORT),
    },
    Row {
        name: "crowd",
        title: "keep-alive, 2-byte body, 10,000 connections",
        workload: Workload { connections: 10_000, ..SMALL },
        goal: Goal::Speed(SpeedTarget { max_mebibytes: Some(24.0), ..FASTER }, LONG),
    },
    Row {
        name: "pipeline",
        title: "pipelined 16 deep, 2-byte body, 64 connections",
        workload: Workload { reuse: Reuse::Pipeline(16), ..SMALL },
        goal: Goal::Speed(SpeedTarget { times_best_peer: 1.7, ..FASTER }, SHORT),
    },
    Row {
        name: "lua",
        title: "a Lua request() for each request, 2-byte body, 64 connections",
        workload: Workload { traffic: Traffic::Lua, ..SMALL },
        goal: Goal::Speed(FASTER, SHORT),
    },
    Row {
        name: "pacing",
        title: "10,000 req/s, evenly spaced, on up to 64 connections",
        workload: SMALL,
        goal: Goal::Pace(PaceTarget { per_second: 10_000, median_micros: 5.0, p99_micros: 150.0 }),
    },
    Row {
        name: "tls",
        title: "TLS 1.3 keep-alive, 2-byte body, 64 connections",
        workload: Workload { traffic: Traffic::Tls, ..SMALL },
        goal: Goal::Speed(SpeedTarget { times_best_peer: 1.3, ..FASTER }, NGINX),
    },
    Row {
        name: "handshake",
        title: "a full TLS 1.3 handshake for each request, 16 at once",
        workload: Workload { connections: 16, traffic: Traffic::Tls, reuse: Reuse::Never, ..SMALL },
        goal: Goal::Speed(SpeedTarget { times_best_peer: 1.1, ..FASTER }, NGINX),
    },
    Row {
        name: "http2",
        title: "HTTP/2 without TLS, 2-byte body, 16 connections of 32 streams",
        workload: Workload { connections: 16, traffic: Traffic::Http2 { streams: 32 }, ..SMALL },
        goal: Goal::Speed(SpeedTarget { times_best_peer: 1.5, ..FASTER }, NGINX),
    },
    Row {
        name: "steps",
        title: "three steps with a cookie and an extracted token, 64 users",
        workload: Workload { traffic: Traffic::Steps, ..SMALL },
        goal: Goal::Speed(SpeedTarget { times_best_peer: 6.0, ..FASTER }, NGINX),
    },
    Row {
        name: "thinkers",
        title: "50,000 virtual users with a cookie, who think for 5 to 15 s between requests",
        workload: Workload { connections: 50_000, traffic: Traffic::Thinkers, ..SMALL },
        goal: Goal::Memory(MemoryTarget {
            max_mebibytes: 250.0,
            ramp: Duration::from_secs(10),
            hold: Duration::from_secs(15),
            full_rate: 5_000.0,
        }),
    },
];

impl Workload {
    pub fn score(&self) -> Score {
        if matches!(self.traffic, Traffic::Plain | Traffic::Lua) {
            Score::PerSecond
        } else {
            Score::PerCpuSecond
        }
    }

    /// Requests in flight on one connection.
    pub fn depth(&self) -> usize {
        if let Reuse::Pipeline(depth) = self.reuse { depth } else { 1 }
    }

    /// The one response that every request gets. It spells out keep-alive for ab, which speaks HTTP/1.0.
    pub fn response(&self) -> Vec<u8> {
        let connection = if self.reuse == Reuse::Never { "close" } else { "keep-alive" };
        let body = "x".repeat(self.body_bytes);
        format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\nConnection: {connection}\r\n\r\n{body}", body.len())
            .into_bytes()
    }
}
