//! A server of known capacity and a noisy machine, in virtual time.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use plimsoll_model::Histogram;
use plimsoll_model::result::{
    Accounting, ErrorKind, Finding, FindingId, Level, Measurement, Model, Node, Place, PlaceKind, Purpose,
    RunResult, Second, Status, Verdict,
};

use crate::{StopReason, Trial, TrialSpec, drain_seconds};

const SECOND: f64 = 1e9;
/// How long a refusal takes, in nanoseconds.
const REFUSAL: u64 = 2_000_000;

/// A shared machine's speed: a slow random walk, a steady drift, noise in each run, and at times a busy neighbour.
pub struct Machine {
    random: fastrand::Rng,
    walk: f64,
    drift: f64,
    runs: f64,
}

impl Machine {
    pub fn new(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        Self { walk: 0.1 * normal(&mut random), drift: 0.01 * normal(&mut random), runs: 0.0, random }
    }

    /// The speed for the next run, around 1.
    pub fn speed(&mut self) -> f64 {
        self.walk = 0.8 * self.walk + 0.06 * normal(&mut self.random);
        self.runs += 1.0;
        let neighbour = if self.random.f64() < 0.05 { 0.7 } else { 1.0 };
        neighbour * (self.walk + self.drift * self.runs).exp() * self.noise()
    }

    /// The noise of one trial, around 1.
    pub fn noise(&mut self) -> f64 {
        (0.08 * normal(&mut self.random)).exp()
    }
}

fn normal(random: &mut fastrand::Rng) -> f64 {
    (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (std::f64::consts::TAU * random.f64()).cos()
}

/// A server's speed in each trial, by the trial's number. At 0 it refuses everything.
type Speed = Box<dyn FnMut(usize, &TrialSpec) -> f64>;

/// Server workers that take requests from one queue. It finishes what it has accepted even when the client has gone.
pub struct Server {
    pub workers: usize,
    pub service_ms: f64,
    /// Whether service times are exponential, and not fixed.
    pub varied: bool,
    /// It refuses a request that finds this many waiting.
    pub queue_limit: usize,
    /// The load generator's CPU is saturated at this rate.
    pub generator_limit: f64,
    pub speed: Speed,
    /// Whether its trials come with a verdict.
    pub diagnosed: bool,
    /// Where its verdicts say that the queue is. They mark `Queue` as the limit in any case.
    pub queue_seen_as: PlaceKind,
    pub interrupt_at: usize,
    pub max_time: f64,
    /// From this time on, it answers every request with 401.
    pub credential_expires: f64,
    /// Given a trial's number, a finding to add to its verdict.
    pub doubt: fn(usize) -> Option<FindingId>,
    pub specs: Vec<TrialSpec>,
    /// Seconds since the first trial, waits included.
    pub clock: f64,
    drain: f64,
    free_at: BinaryHeap<Reverse<u64>>,
    /// When each waiting request will be started.
    queue: VecDeque<u64>,
    random: fastrand::Rng,
}

impl Server {
    pub fn new(workers: usize, service_ms: f64) -> Self {
        Self {
            workers,
            service_ms,
            varied: false,
            queue_limit: usize::MAX,
            generator_limit: f64::MAX,
            speed: Box::new(|_, _| 1.0),
            diagnosed: true,
            queue_seen_as: PlaceKind::Queue,
            interrupt_at: usize::MAX,
            max_time: f64::MAX,
            credential_expires: f64::MAX,
            doubt: |_| None,
            specs: Vec::new(),
            clock: 0.0,
            drain: 0.0,
            free_at: (0..workers).map(|_| Reverse(0)).collect(),
            queue: VecDeque::new(),
            random: fastrand::Rng::with_seed(workers as u64),
        }
    }

    #[must_use]
    pub fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    pub fn capacity(&self) -> f64 {
        self.workers as f64 * 1e3 / self.service_ms
    }

    /// When the request ends, and whether it succeeds.
    fn serve(&mut self, arrives: u64, speed: f64) -> (u64, bool) {
        while self.queue.pop_front_if(|begins| *begins <= arrives).is_some() {}
        let mut worker = self.free_at.peek_mut().unwrap();
        if speed == 0.0 || (worker.0 > arrives && self.queue.len() >= self.queue_limit) {
            return (arrives + REFUSAL, false);
        }
        let noise = if self.varied { -(1.0 - self.random.f64()).ln() } else { 1.0 };
        let begins = worker.0.max(arrives);
        self.queue.push_back(begins);
        worker.0 = begins + (self.service_ms * 1e6 * noise / speed) as u64;
        (worker.0, true)
    }

    fn measure(&mut self, spec: &TrialSpec, speed: f64) -> Measurement {
        let start = (self.clock * SECOND) as u64;
        let end = start + (spec.seconds * SECOND) as u64;
        let mut run = Measurement { seconds: spec.seconds, started_at: self.clock, ..Measurement::default() };
        let mut seconds = vec![(0, Histogram::default()); spec.seconds.ceil() as usize];
        let mut due: BinaryHeap<_> = match spec.load {
            Level::Connections(users) => (0..users).map(|_| Reverse(start)).collect(),
            Level::Rate(rate) => {
                (run.setup.load.model, run.setup.load.rate) = (Model::Open, Some(rate));
                [Reverse(start)].into()
            }
        };
        run.setup.load.connections = spec.load.connections().unwrap_or(1_000);
        let mut generator_free = start;
        while let Some(Reverse(at)) = due.pop().filter(|at| at.0 < end) {
            let sent = at.max(generator_free);
            generator_free = sent + (SECOND / self.generator_limit) as u64;
            let (ends, ok) = if sent < end { self.serve(sent, speed) } else { (end, false) };
            due.push(Reverse(run.setup.load.rate.map_or(ends, |rate| at + (SECOND / rate) as u64 + 1)));
            if ends >= end {
                run.requests.unfinished += 1;
                run.histograms.waiting.record(end - at, 1);
                continue;
            }
            let second = &mut seconds[((ends - start) as f64 / SECOND) as usize];
            if ok {
                second.1.record(ends - at, 1);
                run.histograms.latency.record(ends - at, 1);
            } else {
                second.0 += 1;
                run.requests.failed += 1;
            }
        }
        run.requests.ok = run.histograms.latency.count();
        run.requests.sent = run.requests.ok + run.requests.failed + run.requests.unfinished;
        run.requests.ok_per_second = Some(run.requests.ok as f64 / spec.seconds);
        run.errors.extend((run.requests.failed > 0).then_some((ErrorKind::Status, run.requests.failed)));
        run.latency_ms = run.histograms.latency.distribution();
        run.service_ms = run.latency_ms;
        run.waiting.oldest_ms = run.histograms.waiting.max_ms();
        // Only a recovery is read second by second.
        if matches!(spec.purpose, Purpose::Overload | Purpose::Recover) {
            let second = |(at, (failed, latency)): (usize, &(u64, Histogram))| Second {
                at: at as f64,
                seconds: 1.0,
                ok: latency.count(),
                failed: *failed,
                p50_ms: latency.percentile_ms(50.0),
                ..Second::default()
            };
            run.series = seconds.iter().enumerate().map(second).collect();
        }
        run
    }

    /// By Little's law: the requests that are not being served wait in the queue.
    fn accounting(&self, run: &Measurement, speed: f64, is_full: bool) -> Accounting {
        let total_ms = |times: &Histogram| times.mean_ms().unwrap_or(0.0) * times.count() as f64;
        let in_flight =
            (total_ms(&run.histograms.latency) + total_ms(&run.histograms.waiting)) / 1e3 / run.seconds;
        let served = (run.requests.ok as f64 * self.service_ms / speed / 1e3 / run.seconds).min(in_flight);
        let place =
            |(kind, requests)| Place { kind, requests, is_limit: is_full && kind == PlaceKind::Queue };
        let mut places = vec![(PlaceKind::Sleep, served), (self.queue_seen_as, in_flight - served)];
        places.extend((self.queue_seen_as != PlaceKind::Queue).then_some((PlaceKind::Queue, 0.0)));
        let places = places.into_iter().map(place).collect();
        let node = Node { name: "server".to_owned(), is_watched: true, places, ..Node::default() };
        Accounting { in_flight, nodes: vec![node], ..Accounting::default() }
    }
}

impl Trial for Server {
    fn run(&mut self, spec: &TrialSpec) -> Result<RunResult, StopReason> {
        if self.specs.len() == self.interrupt_at {
            return Err(StopReason::Interrupted);
        }
        if self.clock + spec.seconds > self.max_time {
            return Err(StopReason::OutOfTime);
        }
        let has_expired = self.clock >= self.credential_expires;
        let speed = if has_expired { 0.0 } else { (self.speed)(self.specs.len(), spec) };
        self.specs.push(*spec);
        if spec.purpose != Purpose::Recover {
            self.clock += self.drain + 0.2;
        }
        let mut run = self.measure(spec, speed);
        run.statuses.extend(has_expired.then_some((Status(401), run.requests.failed)));
        self.clock += spec.seconds;
        self.drain = drain_seconds(&run);
        if !self.diagnosed {
            return Ok(RunResult::new(run, Vec::new(), Verdict::default()));
        }
        let waited = run.latency_ms.p50.is_some_and(|ms| ms > 1.2 * self.service_ms);
        let bottleneck = match run.setup.load.rate {
            Some(rate) if rate > self.generator_limit => FindingId::GeneratorCpu,
            _ if waited || run.requests.failed > 0 => FindingId::WorkerPool,
            _ => FindingId::TooLittleLoad,
        };
        let finding = |id| Finding {
            id,
            subject: None,
            confirmed: false,
            evidence: String::new(),
            advice: String::new(),
        };
        let findings =
            [bottleneck].into_iter().chain((self.doubt)(self.specs.len() - 1)).map(finding).collect();
        let accounting = Some(self.accounting(&run, speed, bottleneck == FindingId::WorkerPool));
        Ok(RunResult::new(
            run,
            Vec::new(),
            Verdict { bottleneck: Some(bottleneck), findings, accounting, ..Verdict::default() },
        ))
    }
}

#[test]
fn identical_runs_often_differ_by_a_third() {
    let spread = |seed| {
        let mut machine = Machine::new(seed);
        let speeds = [(); 6].map(|()| machine.speed());
        speeds.into_iter().fold(0.0, f64::max) / speeds.into_iter().fold(f64::MAX, f64::min)
    };
    let usual = crate::statistics::median((0..500).map(spread)).unwrap();
    assert!((1.3..1.45).contains(&usual), "{usual}");
}
