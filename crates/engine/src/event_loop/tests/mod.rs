//! Whole runs in virtual time.

mod connections;
mod counting;
mod logins;
mod pacing;
mod rules;
mod scripts;
mod stalls;

use std::sync::atomic::AtomicBool;
use std::sync::mpsc;
use std::time::Duration;

use plimsoll_model::plan::{Load, Method, Plan, Request, Transport, Work};
use plimsoll_model::result::{Measurement, Setup};

use super::{Assignment, EventLoop, SocketBudget, log_in};
use crate::clock::{MILLISECOND as MS, Nanos};
use crate::driver::simulated::{Action, Actions, Arrival, SimulatedDriver, World};
use crate::program::Program;
use crate::record::{Collector, Report};
use crate::{Options, Shard};

const OK: Action = Action::Write("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok");
const OK_AND_CLOSING: Action =
    Action::Write("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 2\r\n\r\nok");
const FORBIDDEN: Action = Action::Write("HTTP/1.1 403 No\r\nContent-Length: 0\r\n\r\n");

struct Scene {
    plan: Plan,
    options: Options,
    threads: u32,
    sockets: u64,
    world: World,
    adjust: fn(&mut Program),
}

impl Scene {
    fn new(load: Load, serve: impl FnMut(Arrival) -> Actions + 'static) -> Self {
        let world = World {
            serve: Box::new(serve),
            refuses: |_| false,
            pause: None,
            arrivals: Vec::new(),
            requests: Vec::new(),
            routes: Vec::new(),
            patient_sends: 0,
        };
        Self {
            plan: Plan::of_request(
                Request::get("http://127.0.0.1:8000/".parse().unwrap()),
                load,
                Transport::default(),
            ),
            options: Options::default(),
            threads: 1,
            sockets: 1_000_000,
            world,
            adjust: |_| (),
        }
    }

    /// Runs the threads one after another, each on its own clock, and checks what must hold of every run.
    fn run(&mut self) -> Measurement {
        let mut program = Program::compile(&self.plan, &self.options).unwrap();
        (self.adjust)(&mut program);
        let (reports, inbox) = mpsc::channel();
        let (threads, sockets) = (self.threads, self.sockets);
        let assignment = |thread: u32| Assignment {
            program: &program,
            thread: thread as usize,
            threads,
            tls: program.origins.iter().map(|_| None).collect(),
            script: None,
            socket_budget: SocketBudget { sockets, descriptor_limit: Some(64) },
            cpu: None,
            reports: reports.clone(),
        };
        let planned = program.plan_logins(&Shard::whole(threads));
        if !planned.is_empty() {
            let quiet = Assignment { reports: mpsc::channel().0, ..assignment(0) };
            let logged_in = log_in(SimulatedDriver::new(&mut self.world), quiet, planned, &mut |_| true);
            reports.send(Report::LoggedIn(Box::new(logged_in))).unwrap();
        }
        for thread in 0..threads {
            EventLoop::new(SimulatedDriver::new(&mut self.world), assignment(thread))
                .run(&AtomicBool::new(false));
        }
        let mut blank = Measurement { setup: Setup::from(&self.plan), ..Measurement::default() };
        blank.generator.threads = self.threads;
        let mut collector = Collector::new(blank, program.warmup_ends(), Vec::new());
        inbox.try_iter().for_each(|report| collector.take(report, &|_| (), &mut ()));
        let run = collector.finish(&|_| (), &mut (), |store, run| program.summarize(store, run));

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
        let mut arrivals: Vec<_> = self.world.arrivals.iter().map(|at| at / MS).collect();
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
    Load::rate(per_second, Load::DEFAULT_MOST_CONNECTIONS, Duration::from_secs(seconds))
}

fn counted(iterations: u64, load: Load) -> Load {
    Load { iterations: Some(iterations), duration: None, ..load }
}

#[track_caller]
fn assert_near(figure: Option<f64>, expected: f64) {
    assert!(
        figure.is_some_and(|figure| (figure - expected).abs() <= expected * 0.005),
        "{figure:?} is not near {expected}"
    );
}
