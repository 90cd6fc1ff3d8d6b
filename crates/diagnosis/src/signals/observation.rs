//! What is known of any run, whoever sent its load.

use std::collections::BTreeMap;

use plimsoll_model::plan::script::Visitors;
use plimsoll_model::result::{Inbound, Measurement, ServerSide, Status, WatchedRun};

use super::cpu::{Cores, Demand, ServerCpu};
use super::generator::GeneratorCpu;
use super::peak::Peak;
use super::queue::{self, Queueing};
use super::{load, server, steps};
use crate::accounting::{self, Graph, Node, Sent};
use crate::thresholds::{MIN_WAITING, SIGNIFICANT};

/// A listen queue is busy if it held connections in this share of the samples taken under load.
const BUSY_LISTENER_SHARE: f64 = 0.6;
/// How much of a ramp is taken to be at its peak.
const PEAK_SHARE_OF_RAMP: f64 = 0.5;

pub struct Observation<'a> {
    pub server: ServerSide<'a>,
    /// `None` if nothing counted them: another tool sent the load, and no access log was read.
    pub responses: Option<Responses<'a>>,
    pub load: Load,
    pub peak: Peak,
    pub cpu: ServerCpu<'a>,
    pub generator: GeneratorCpu<'a>,
    pub graph: Graph<'a>,
    pub queueing: Queueing,
    /// The share of the samples that were taken at the peak of the load.
    peak_share: f64,
}

/// Finished requests, as plimsoll or an access log counted them.
#[derive(Clone, Copy)]
pub struct Responses<'a> {
    pub ok: u64,
    pub failed: u64,
    pub statuses: &'a BTreeMap<Status, u64>,
    /// At the peak of the load, where that is known.
    pub ok_per_second: Option<f64>,
    pub mean_bytes: Option<f64>,
    /// The Location of the first redirect.
    pub first_redirect: Option<&'a str>,
}

impl Responses<'_> {
    pub fn finished(&self) -> u64 {
        self.ok + self.failed
    }

    pub fn with_status(&self, range: std::ops::RangeInclusive<u16>) -> u64 {
        self.statuses.range(Status(*range.start())..=Status(*range.end())).map(|(_, count)| count).sum()
    }
}

/// What is known of the load. A flag is set only on evidence, which another tool's run mostly lacks.
#[derive(Debug)]
pub struct Load {
    pub demand: Demand,
    /// An arrival rate kept the queue of a tier from emptying.
    pub exceeds_service_rate: bool,
    pub has_one_connection: bool,
    pub connects_only_at_start: bool,
    pub reconnects_per_request: f64,
    /// Why connections would not be reused.
    pub reconnect_cause: Option<ReconnectCause>,
    /// The total time that requests were in flight.
    pub request_ms: Option<f64>,
}

#[derive(Debug, Clone, Copy)]
pub enum ReconnectCause {
    /// Each iteration is a new user.
    NewUsers,
    ServerCloses,
    KeepAliveOff,
}

impl<'a> Observation<'a> {
    pub fn of_measurement(run: &'a Measurement) -> Self {
        let (server, peak) = (run.server_side(), Peak::of_measurement(run));
        let peak_share = if load::is_staged(run) { PEAK_SHARE_OF_RAMP } else { 1.0 };
        let per_second = load::finished(run) as f64 / run.seconds;
        let sent = Sent {
            in_flight: Some(load::in_flight(run)),
            per_second: Some(per_second).filter(|rate| rate.is_normal()),
            are_mixed: steps::are_mixed(run),
            share_connections: run.setup.pipeline > 1 || run.setup.streams > Some(1),
        };
        let graph = accounting::build(server, sent);
        let queueing = Queueing::of(run);
        let has_queue = graph.nodes.iter().any(|node| standing_queue_at(node, peak_share).is_some());
        let load = Load::of_measurement(run, has_queue, queueing);
        let mut cpu = ServerCpu::new(server, &peak, load.demand);
        cpu.has_headroom = cpu.has_headroom.or_else(|| is_local_and_idle(run, &peak).then_some(true));
        let (received, finished) = (run.bytes.received, load::finished(run));
        let responses = Responses {
            ok: run.requests.ok,
            failed: run.requests.failed,
            statuses: &run.statuses,
            ok_per_second: load::ok_per_second(&load::peak_seconds(run)).or(run.requests.ok_per_second),
            mean_bytes: (received > 0 && finished > 0).then(|| received as f64 / finished as f64),
            first_redirect: run.negotiated.redirect.as_deref(),
        };
        let generator = GeneratorCpu::of_measurement(run, &peak, &cpu);
        Self { server, responses: Some(responses), load, peak, cpu, generator, graph, queueing, peak_share }
    }

    pub fn of_watched(run: &'a WatchedRun) -> Self {
        let server = run.server_side();
        let (peak, load) = (Peak::of_tool(server), Load::of_tool(server));
        let peak_share = peak.seconds().map_or(1.0, |seconds| (seconds / run.seconds).min(1.0));
        let per_second = run.requests.finished().map(|finished| finished as f64 / run.seconds);
        let per_second = per_second.filter(|rate| rate.is_normal());
        let graph = accounting::build(
            server,
            Sent { in_flight: None, per_second, are_mixed: true, share_connections: false },
        );
        let cpu = ServerCpu::new(server, &peak, load.demand);
        let responses = run.requests.ok.zip(run.requests.failed).map(|(ok, failed)| Responses {
            ok,
            failed,
            statuses: &run.statuses,
            ok_per_second: run.requests.ok_per_second,
            mean_bytes: None,
            first_redirect: None,
        });
        let generator = GeneratorCpu::of_tool(server, &peak, &cpu);
        Self {
            server,
            responses,
            load,
            peak,
            cpu,
            generator,
            graph,
            queueing: Queueing::default(),
            peak_share,
        }
    }

    pub fn server_name(&self) -> &'a str {
        server::name(self.server)
    }

    /// Whether a share of the time, sampled over the whole run, reached a threshold at the peak of the load.
    pub fn is_at_least(&self, share: f64, threshold: f64) -> bool {
        share >= threshold * self.peak_share.sqrt()
    }

    /// The requests that wait for a node to take them, if there always are some.
    pub fn standing_queue_at(&self, node: &Node) -> Option<f64> {
        standing_queue_at(node, self.peak_share)
    }
}

/// Requests that arrive in bunches wait for a moment too, but then the mean is far below the peak.
fn standing_queue_at(node: &Node, peak_share: f64) -> Option<f64> {
    let (_, tier) = node.tier?;
    let unaccepted =
        tier.listeners.iter().any(|listener| server::is_busy(listener, BUSY_LISTENER_SHARE * peak_share));
    let unread = tier.inbound.as_ref().is_some_and(|Inbound { unread, .. }| {
        unread.mean >= MIN_WAITING.max(SIGNIFICANT * peak_share * unread.max)
            && node.unread >= SIGNIFICANT * node.total()
    });
    (unaccepted || unread).then(|| node.queued())
}

impl Load {
    fn of_measurement(run: &Measurement, has_queue: bool, queueing: Queueing) -> Self {
        let is_saturating = !load::is_open(run)
            || load::unsent_share(run) >= 0.01
            || load::backlog_grows(run)
            || has_queue
            || queueing.is_seen();
        let is_contended =
            is_saturating && load::users(run) > 1 && (has_queue || queue::is_slowed_by_load(run));
        let reconnects_per_request = load::reconnects_per_request(run);
        let reconnect_cause = match &run.setup.script {
            Some(script) if script.visitors == Visitors::New => ReconnectCause::NewUsers,
            _ if run.setup.keep_alive => ReconnectCause::ServerCloses,
            _ => ReconnectCause::KeepAliveOff,
        };
        Self {
            demand: Demand { is_saturating, is_uncontended: !is_contended },
            exceeds_service_rate: load::is_open(run) && has_queue,
            has_one_connection: run.setup.load.connections == 1,
            connects_only_at_start: reconnects_per_request < 0.1,
            reconnects_per_request,
            reconnect_cause: Some(reconnect_cause),
            request_ms: Some(load::request_ms(run)),
        }
    }

    /// Most tools send as much as the server takes, so that is assumed.
    fn of_tool(server: ServerSide) -> Self {
        let accepted = server.front().and_then(|(_, tier)| tier.accepted.as_ref()?.per_request);
        Self {
            demand: Demand { is_saturating: true, is_uncontended: false },
            exceeds_service_rate: false,
            has_one_connection: false,
            connects_only_at_start: false,
            reconnects_per_request: accepted.unwrap_or(0.0),
            reconnect_cause: None,
            request_ms: None,
        }
    }
}

/// A local server whose processes are hidden is idle if the whole machine is.
fn is_local_and_idle(run: &Measurement, peak: &Peak) -> bool {
    let is_loopback = |address: &String| address.starts_with("127.") || address.starts_with("[::1]");
    let is_local = run.fleet.sends_from_here() && run.negotiated.addresses.keys().any(is_loopback);
    let cores = run.stack.as_ref().and_then(|stack| Cores::of(stack.generator_host()?, &[], peak));
    is_local && cores.is_some_and(|cores| cores.count - cores.idle - cores.generator < 0.5)
}
