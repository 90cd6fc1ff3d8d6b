//! Whole runs in virtual time.

mod connections;
mod counting;
mod extending;
mod logins;
mod pacing;
mod plans;
mod rules;
mod stalls;

use std::time::Duration;

use plimsoll_engine::simulation::{self, Action, Actions, Arrival, Network};
use plimsoll_model::plan::{Load, Method, Plan, Request, Transport, Work};
use plimsoll_model::result::Measurement;
use plimsoll_proto::Nanos;
use plimsoll_workloads::Options;

const MS: Nanos = 1_000_000;
/// How often the engine looks at the order of the loads.
const TICK_MS: u64 = 20;

const OK: Action = Action::Write("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok");
const OK_AND_CLOSING: Action =
    Action::Write("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 2\r\n\r\nok");
const FORBIDDEN: Action = Action::Write("HTTP/1.1 403 No\r\nContent-Length: 0\r\n\r\n");

struct Test {
    plan: Plan,
    options: Options,
    threads: u32,
    sockets: u64,
    network: Network,
}

impl Test {
    fn new(load: Load, serve: impl FnMut(Arrival) -> Actions + Send + 'static) -> Self {
        Self::of_url("http://127.0.0.1:8000/", load, serve)
    }

    fn of_url(url: &str, load: Load, serve: impl FnMut(Arrival) -> Actions + Send + 'static) -> Self {
        let plan = Plan::of_request(Request::get(url.parse().unwrap()), load, Transport::default());
        Self {
            plan,
            options: Options::default(),
            threads: 1,
            sockets: 1_000_000,
            network: Network::new(serve),
        }
    }

    /// Checks what must hold of every run.
    fn run(&mut self) -> Measurement {
        let mut workload = plimsoll_workloads::compile(&self.plan, &self.options).unwrap();
        let size = (self.threads, self.sockets);
        let run = simulation::run(&self.plan, &mut *workload, size, &mut self.network).unwrap();

        for requests in run.warmup.iter().map(|warmup| warmup.requests).chain([run.requests]) {
            assert_eq!(requests.sent, requests.ok + requests.failed + requests.unfinished);
        }
        assert_eq!(run.errors.values().sum::<u64>(), run.requests.failed);
        let came: u64 = run.series.iter().map(|second| second.ok).sum();
        let begun_earlier = run.warmup.as_ref().map_or(0, |warmup| warmup.requests.ok);
        assert!((run.requests.ok..=run.requests.ok + begun_earlier).contains(&came));
        assert_eq!(came, (run.requests.ok_per_second.unwrap_or(0.0) * run.seconds).round() as u64);
        assert!((run.series.iter().map(|second| second.seconds).sum::<f64>() - run.seconds).abs() < 1e-9);
        run
    }

    fn post(&mut self) {
        if let Work::Request(request) = &mut self.plan.work {
            request.method = Method::post();
        }
    }

    fn arrivals_ms(&self) -> Vec<u64> {
        let mut arrivals: Vec<_> = self.network.arrivals.iter().map(|at| at / MS).collect();
        arrivals.sort_unstable();
        arrivals
    }
}

fn ok_after(delay: Nanos) -> impl FnMut(Arrival) -> Actions {
    move |request| vec![(request.at + delay, OK)]
}

fn users(users: u32, seconds: u64) -> Load {
    Load::users(users, Duration::from_secs(seconds))
}

fn rate(per_second: f64, seconds: u64) -> Load {
    Load::rate(per_second, Load::DEFAULT_MAX_CONNECTIONS, Duration::from_secs(seconds))
}

fn counted(iterations: u64, load: Load) -> Load {
    Load { iterations: Some(iterations), duration: None, ..load }
}

#[track_caller]
fn assert_near(value: Option<f64>, expected: f64) {
    assert!(
        value.is_some_and(|value| (value - expected).abs() <= expected * 0.005),
        "{value:?} is not near {expected}"
    );
}
