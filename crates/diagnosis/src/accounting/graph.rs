//! The stack as a graph, with the mean number of requests in each place.

use plimsoll_model::result::{Edge, Host, PlaceKind, ThreadState, Tier};
use plimsoll_model::show;

use super::threads::Threads;
use crate::products::{Kind, Product};
use crate::thresholds::{CLEARLY_MORE, MIN_WAITING, MOST, SIGNIFICANT, SPARE};

#[derive(Debug, Default)]
pub struct Graph<'a> {
    /// Each follows all the nodes that call it.
    pub nodes: Vec<Node<'a>>,
    pub calls: Vec<Call<'a>>,
    pub in_flight: f64,
    pub per_second: Option<f64>,
}

/// A tier, or a dependency that is not watched.
#[derive(Debug)]
pub struct Node<'a> {
    /// The tier's name, or else the address.
    pub name: &'a str,
    pub tier: Option<(&'a Host, &'a Tier)>,
    pub product: &'static Product,
    pub threads: Threads<'a>,
    /// Whether connections lead to it from the front. A tier that the user named may have none in sight.
    pub is_connected: bool,
    /// Whether its connections were counted. If not, what is `inside` may be in a backend or a queue.
    pub is_counted: bool,
    pub replica_group: Option<usize>,
    /// Requests in its listen queues, and those in its sockets that it has not read.
    pub unaccepted: f64,
    pub unread: f64,
    /// Requests that it has read and not answered, including those that await its backends.
    pub in_progress: f64,
    /// Those of them that await no backend.
    pub inside: Inside,
}

/// What the requests inside a tier do.
#[derive(Debug, Clone, Copy, Default)]
pub struct Inside {
    pub cpu: f64,
    pub lock: f64,
    pub disk: f64,
    pub sleep: f64,
    pub unknown: f64,
}

#[derive(Debug, Clone, Copy)]
pub struct Parked {
    pub threads: f64,
    /// The requests that made progress meanwhile.
    pub served: f64,
}

#[derive(Debug)]
pub struct Call<'a> {
    pub from: usize,
    pub to: usize,
    pub edge: &'a Edge,
    /// The connections that await a response.
    pub busy: f64,
    /// The requests that they are for, which are fewer if one request makes several calls at once.
    pub requests: f64,
    /// Per request.
    pub round_trips: Option<f64>,
    pub new_connections: Option<f64>,
}

impl Inside {
    pub fn places(self) -> [(PlaceKind, f64); 5] {
        use PlaceKind::*;
        [(Cpu, self.cpu), (Lock, self.lock), (Disk, self.disk), (Sleep, self.sleep), (Unknown, self.unknown)]
    }

    pub fn total(self) -> f64 {
        self.places().iter().map(|(_, requests)| requests).sum()
    }
}

impl Node<'_> {
    /// The requests that wait for it to take them.
    pub fn queued(&self) -> f64 {
        self.unaccepted + self.unread
    }

    /// The requests that are here, and not in a backend.
    pub fn own(&self) -> f64 {
        self.queued() + self.inside.total()
    }

    /// The same with those in its backends.
    pub fn total(&self) -> f64 {
        self.queued() + self.in_progress
    }

    /// Whether the first thread of each process runs the application's code for many connections at once.
    pub fn is_event_loop(&self) -> bool {
        let holds_many = self
            .tier
            .and_then(|(_, tier)| tier.inbound.as_ref())
            .is_some_and(|inbound| inbound.open.mean >= CLEARLY_MORE * self.processes());
        let runs_on_main = self.threads.main().cores() > SPARE * self.threads.cores();
        self.product.kind == Kind::EventLoop
            || (self.product.kind == Kind::Other && holds_many && runs_on_main)
    }

    pub fn processes(&self) -> f64 {
        self.tier.map_or(1.0, |(_, tier)| processes(tier))
    }

    pub fn cpu_ms_per_request(&self) -> Option<f64> {
        Some(self.tier?.1.cpu.us_per_request? / 1e3)
    }

    /// Set if it has a thread for each request, and many of those threads wait for another.
    pub fn parked_requests(&self) -> Option<Parked> {
        let pool = self.threads.pool();
        let parked = pool.count(&[ThreadState::Parked]).min(self.inside.unknown);
        // A runtime that schedules tasks on a few threads parks those that are idle, and polls on one of them.
        let has_thread_per_request =
            pool.active() >= SPARE * self.in_progress && pool.count(&[ThreadState::Polling]) < SIGNIFICANT;
        let served = self.in_progress - parked;
        // Idle threads are parked too, so they show a queue only if too few of the others hold the requests.
        let holding = pool.working() + pool.count(&[ThreadState::ParkedWithTimeout, ThreadState::Socket]);
        let is_queue = self.is_queue(self.in_progress - holding) && self.is_queue(parked) && holding >= MOST;
        (has_thread_per_request && is_queue)
            .then_some(Parked { threads: parked, served: served.max(holding.min(self.in_progress)) })
    }

    /// Whether this many, waiting for it to start on them, are a significant part of its requests.
    pub fn holds_up(&self, waiting: f64) -> bool {
        waiting >= MIN_WAITING.max(SIGNIFICANT * self.total())
    }

    /// Whether this many are a queue among the requests that it works on.
    pub fn is_queue(&self, waiting: f64) -> bool {
        waiting >= MIN_WAITING.max(SIGNIFICANT * self.in_progress)
    }
}

impl<'a> Graph<'a> {
    pub fn calls_from(&self, node: usize) -> impl Iterator<Item = &Call<'a>> + Clone {
        self.calls.iter().filter(move |call| call.from == node)
    }

    pub fn calls_to(&self, node: usize) -> impl Iterator<Item = &Call<'a>> + Clone {
        self.calls.iter().filter(move |call| call.to == node)
    }

    pub fn node_of(&self, tier: &Tier) -> Option<usize> {
        self.nodes.iter().position(|node| node.tier.is_some_and(|(_, own)| std::ptr::eq(own, tier)))
    }

    /// These nodes, and all that they call directly or through others.
    pub fn with_all_behind(&self, mut nodes: Vec<usize>) -> Vec<usize> {
        for index in 0..self.nodes.len() {
            if !nodes.contains(&index) && self.calls_to(index).any(|call| nodes.contains(&call.from)) {
                nodes.push(index);
            }
        }
        nodes
    }

    /// A node and its replicas.
    pub fn with_replicas(&self, node: usize) -> impl Iterator<Item = usize> + Clone {
        let group = self.nodes[node].replica_group;
        (0..self.nodes.len()).filter(move |other| {
            *other == node || (group.is_some() && self.nodes[*other].replica_group == group)
        })
    }

    /// The share of the latency that this many requests amount to.
    pub fn share(&self, requests: f64) -> f64 {
        if self.in_flight > 0.0 { requests / self.in_flight } else { 0.0 }
    }

    /// `21 of 24 requests`.
    pub fn of_all(&self, requests: f64) -> String {
        format!("{} of {} requests", mean_count(requests.min(self.in_flight)), mean_count(self.in_flight))
    }
}

/// A tier's processes, without a master that only manages the others.
pub fn processes(tier: &Tier) -> f64 {
    tier.workers.map_or(1.0, |workers| workers.mean.max(1.0))
}

/// A mean number, as exactly as sampling gives it: `2.9`, `22`.
pub fn mean_count(count: f64) -> String {
    show::number(if count < 9.95 { (count * 10.0).round() / 10.0 } else { count.round() })
}
