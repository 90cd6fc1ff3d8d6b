//! A healthy run, and ways to break it.

use std::ops::{Deref, DerefMut};

use plimsoll_model::Histogram;
use plimsoll_model::result::*;

/// 10 users for 10 s at 10 ms per response, against nginx on core 0, from a generator on core 1.
pub struct Example(Measurement);

impl Deref for Example {
    type Target = Measurement;

    fn deref(&self) -> &Measurement {
        &self.0
    }
}

impl DerefMut for Example {
    fn deref_mut(&mut self) -> &mut Measurement {
        &mut self.0
    }
}

pub fn gauge(value: f64) -> Gauge {
    Gauge { first: value, mean: value, max: value, last: value, samples: 10 }
}

/// A histogram from pairs of a count and a time in milliseconds.
pub fn times(samples: &[(u64, f64)]) -> Histogram {
    let mut histogram = Histogram::default();
    samples.iter().for_each(|(count, ms)| histogram.record((ms * 1e6) as u64, *count));
    histogram
}

/// A step of a plan, from the same pairs.
pub fn step(samples: &[(u64, f64)]) -> Part {
    let latency = times(samples);
    let count = latency.count();
    Part {
        begun: count,
        ok: count,
        requests: count,
        latency_ms: latency.distribution(),
        latency,
        ..Part::default()
    }
}

impl Example {
    pub fn with(change: impl FnOnce(&mut Self)) -> Self {
        let mut run = Self(Measurement { seconds: 10.0, ..Measurement::default() });
        (run.setup.load.connections, run.setup.keep_alive, run.setup.pipeline) = (10, true, 1);
        (run.requests.sent, run.requests.ok, run.connections.opened) = (10_000, 10_000, 10);
        run.statuses.insert(Status(200), 10_000);
        run.bytes = Bytes { body: 1_000_000, received: 3_000_000, sent: 500_000 };
        run.generator = Generator { io: "poll".to_owned(), threads: 1, cores: 1, ..Generator::default() };
        (run.generator.cpu_seconds, run.generator.busiest_thread_cpu) = (Some(1.0), Some(0.1));
        let second = Second {
            seconds: 1.0,
            sent: 1_000,
            ok: 1_000,
            in_flight: 10,
            connections: 10,
            ..Second::default()
        };
        run.series = (0..10).map(|at| Second { at: f64::from(at), ..second.clone() }).collect();
        run.responses_take(10.0, 10.0);
        run.phases_ms.transfer = times(&[(1, 0.0)]).distribution();

        let mut host =
            Host { name: "local".to_owned(), runs_generator: true, seconds: 10.0, ..Host::default() };
        host.cpu.cores = (0..2).map(|number| Core { number, busy: 0.1, ..Core::default() }).collect();
        (host.cpu.generator_cores, host.cpu.generator_allowed_cores) = (Some(0.1), vec![1]);
        let listener = Listener { is_target: true, queue: gauge(0.0), drops: Some(0), ..Listener::default() };
        let mut nginx = Tier {
            name: "nginx".to_owned(),
            role: Role::Front,
            listeners: vec![listener],
            ..Tier::default()
        };
        (nginx.cpu.allowed_cores, nginx.workers) = (vec![0], Some(gauge(1.0)));
        host.tiers.push(nginx);
        run.stack = Some(Stack { hosts: vec![host], ..Stack::default() });
        run.server_uses(0.1);
        change(&mut run);
        run
    }

    pub fn ids(&self) -> Vec<FindingId> {
        self.verdict().findings.iter().map(|finding| finding.id).collect()
    }

    pub fn verdict(&self) -> Verdict {
        crate::diagnose(self)
    }

    /// The verdict on the same stack and logs, had another tool sent the load.
    pub fn watched_verdict(&self) -> Verdict {
        crate::diagnose_watched(&self.watched())
    }

    pub fn watched(&self) -> WatchedRun {
        let tool = Tool { name: "wrk".to_owned(), exit_status: Some(0) };
        WatchedRun {
            tool,
            seconds: 10.0,
            stack: self.stack.clone(),
            logs: self.logs.clone(),
            ..Default::default()
        }
    }

    pub fn host(&mut self) -> &mut Host {
        &mut self.stack.as_mut().unwrap().hosts[0]
    }

    pub fn server(&mut self) -> &mut Tier {
        &mut self.host().tiers[0]
    }

    pub fn listener(&mut self) -> &mut Listener {
        &mut self.server().listeners[0]
    }

    pub fn open(&mut self) {
        (self.setup.load.model, self.setup.load.connections) = (Model::Open, 1_000);
    }

    /// The very first response takes `first_ms`, and every other `rest_ms`.
    pub fn responses_take(&mut self, first_ms: f64, rest_ms: f64) {
        let histogram = times(&[(1, first_ms), (self.requests.ok - 1, rest_ms)]);
        let distribution = histogram.distribution();
        (self.latency_ms, self.service_ms, self.phases_ms.first_byte) =
            (distribution, distribution, distribution);
        (self.histograms.service, self.histograms.first_byte) = (histogram.clone(), histogram);
        self.series
            .iter_mut()
            .for_each(|second| (second.min_ms, second.p50_ms) = (Some(rest_ms), Some(rest_ms)));
    }

    /// nginx's one thread uses this share of core 0.
    pub fn server_uses(&mut self, share: f64) {
        self.host().cpu.cores[0].busy = share;
        let cpu = &mut self.server().cpu;
        (cpu.cores, cpu.seconds, cpu.us_per_request) = (Some(share), Some(share * 10.0), Some(share * 1e3));
        cpu.busiest_thread =
            Some(BusiestThread { cpu: share, waited: Some(0.0), ..BusiestThread::default() });
    }

    /// Each request has a connection of its own, and costs nginx this much.
    pub fn reconnects(&mut self, us_per_request: f64) {
        self.connections.opened = self.requests.sent;
        self.server().cpu.us_per_request = Some(us_per_request);
    }

    pub fn add_backend(&mut self, name: &str, cores: f64) -> &mut Tier {
        let cpu = TierCpu {
            cores: Some(cores),
            us_per_request: Some(cores * 1e3),
            allowed_cores: vec![0],
            ..TierCpu::default()
        };
        self.server().talks_to.push(name.to_owned());
        self.host().cpu.cores[0].busy += cores;
        self.host().tiers.push(Tier { name: name.to_owned(), role: Role::BackEnd, cpu, ..Tier::default() });
        self.host().tiers.last_mut().unwrap()
    }

    pub fn tier(&mut self, name: &str) -> &mut Tier {
        self.host().tiers.iter_mut().find(|tier| tier.name == name).unwrap()
    }

    /// The front is this program, and has read all 10 requests.
    pub fn is_served_by(&mut self, name: &str) {
        self.server().name = name.to_owned();
        self.holds(name, 0.0, 10.0);
    }

    pub fn holds(&mut self, name: &str, unread: f64, in_progress: f64) {
        let (open, in_progress) = (gauge(unread + in_progress), Some(gauge(in_progress)));
        self.tier(name).inbound = Some(Inbound { open, unread: gauge(unread), in_progress });
    }

    /// `to` is a tier, or else an address that is not watched. Each request makes one round trip.
    pub fn calls(&mut self, from: &str, to: &str, open: f64, awaiting: f64) -> &mut Edge {
        let is_watched = self.host().tiers.iter().any(|tier| tier.name == to);
        let edges = &mut self.tier(from).edges;
        edges.push(Edge {
            address: if is_watched { format!("127.0.0.1:{}", 9000 + edges.len()) } else { to.to_owned() },
            to: is_watched.then(|| TierId { host: "local".to_owned(), tier: to.to_owned() }),
            open: gauge(open),
            awaiting: Some(gauge(awaiting)),
            round_trips_per_second: Some(1_000.0),
            kept_share: Some(1.0),
            ..Edge::default()
        });
        edges.last_mut().unwrap()
    }

    /// Adds a backend that uses little CPU, and has read all the requests that await it.
    pub fn has_backend(&mut self, from: &str, name: &str, open: f64, awaiting: f64) -> &mut Edge {
        self.add_backend(name, 0.05);
        self.holds(name, 0.0, awaiting);
        self.calls(from, name, open, awaiting)
    }

    /// Gives a tier a group of threads, which is its first threads if it is called `main`.
    pub fn has_threads(&mut self, tier: &str, name: &str, states: &[(ThreadState, f64)]) -> &mut ThreadGroup {
        let active = states.iter().map(|(_, count)| count).sum::<f64>().round() as u32;
        let groups = &mut self.tier(tier).thread_groups;
        groups.push(ThreadGroup {
            name: name.to_owned(),
            is_main: name == "main",
            threads: active,
            active,
            cores: 0.05,
            wakeups_per_second: 1_000.0,
            states: states.iter().copied().collect(),
        });
        groups.last_mut().unwrap()
    }

    /// The id and subject of the first finding.
    pub fn leading(&self) -> (FindingId, String) {
        let first = self.verdict().findings.remove(0);
        (first.id, first.subject.unwrap_or_default())
    }

    /// Turns successes into failures, evenly over the run.
    pub fn fail(&mut self, kind: ErrorKind, count: u64) {
        self.requests.ok -= count;
        self.requests.failed += count;
        self.errors.insert(kind, count);
        self.0.statuses.insert(Status(200), self.0.requests.ok);
        self.series
            .iter_mut()
            .for_each(|second| (second.ok, second.failed) = (second.ok - count / 10, count / 10));
    }

    pub fn reject(&mut self, status: u16, count: u64) {
        self.fail(ErrorKind::Status, count);
        self.statuses.insert(Status(status), count);
    }

    pub fn log_error(&mut self, kind: LogErrorKind, lines: u64) {
        let error = LogError { kind, server: None, lines, quote: "no more".to_owned() };
        let complaints = Vec::from_iter((lines > 0).then_some(error));
        self.logs.errors.push(ErrorLog { complaints, ..ErrorLog::default() });
    }
}
