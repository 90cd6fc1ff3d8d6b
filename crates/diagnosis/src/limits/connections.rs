//! The cost of opening connections, as a cause of a full resource.

use plimsoll_model::result::{FindingId, Measurement, Role, Tier};
use plimsoll_model::show;

use super::limit::{Cause, Limit};
use crate::accounting::Node;
use crate::alarm::Alarm;
use crate::products::{self, Kind, pooling_advice};
use crate::signals::cpu::of_a_core;
use crate::signals::load;
use crate::signals::numbers::{share, total_ms};
use crate::signals::observation::{Observation, ReconnectCause};
use crate::thresholds::MOST;

/// What a proxy adds to the cost of a connection. It does little else than open one.
const PROXY_CONNECTION_MS: f64 = 0.15;
const TLS_CONNECTION_MS: f64 = 2.0;

/// The front tier, if it has run out of CPU. A new connection costs both ends about the same, so a front that is
/// mostly busy beside a saturated load generator counts too.
fn saturated_front<'a>(observed: &Observation<'a>) -> Option<&'a Tier> {
    let Observation { cpu, generator, .. } = observed;
    let nearly =
        cpu.tiers.first().filter(|usage| usage.busiest.demand() >= MOST && generator.saturated.is_some());
    let usage = cpu.saturated.map(|(usage, _)| usage).or(nearly.copied())?;
    (usage.tier.role == Role::Front).then_some(usage.tier)
}

fn reuse_advice(observed: &Observation) -> &'static str {
    match observed.load.reconnect_cause {
        None => "Turn on keep-alive in the load generator and the server, if real clients use it.",
        Some(ReconnectCause::NewUsers) => {
            "Give the front server more cores: each new user opens new connections, as a real one would. To reuse \
             them, add --visitors returning."
        }
        Some(ReconnectCause::ServerCloses) => {
            "Let the server keep connections open (keepalive_timeout in nginx, KeepAlive in Apache)."
        }
        Some(ReconnectCause::KeepAliveOff) => {
            "Remove --no-keepalive, unless real clients open a connection for each request."
        }
    }
}

pub fn tls_handshakes(run: &Measurement, observed: &Observation) -> Option<Cause> {
    let time_share = total_ms(&run.histograms.tls) / load::request_ms(run);
    let handshakes = run.connections.tls_full + run.connections.tls_resumed;
    if handshakes < 20 || observed.load.reconnects_per_request < 0.05 || time_share < 0.3 {
        return None;
    }
    // If the server is not watched, handshakes that take much longer than the fastest one show that they queue.
    let (fastest, median) = (run.phases_ms.tls.min?, run.phases_ms.tls.p50?);
    let seem_to_queue = observed.cpu.has_headroom.is_none() && time_share >= 0.5 && median >= 3.0 * fastest;
    // A server that is busy with requests delays handshakes too, but no handshake costs it this much CPU.
    let could_be_handshakes =
        |tier: &Tier| tier.cpu.seconds.is_none_or(|cpu| cpu / handshakes as f64 <= 0.015);
    (seem_to_queue || saturated_front(observed).is_some_and(could_be_handshakes)).then(|| {
        let evidence = format!(
            "TLS handshakes took {} of the request time: there were {} for {}, and {} of them were resumed.",
            show::percent(time_share.min(1.0)),
            show::count(handshakes),
            show::counted(load::finished(run), "request"),
            show::percent(share(run.connections.tls_resumed, handshakes)),
        );
        let advice = format!(
            "{} Session resumption, an ECDSA certificate and X25519 make each handshake cheaper.",
            reuse_advice(observed)
        );
        (Alarm::note(FindingId::TlsHandshakes, evidence, advice).about(observed.server_name()), 1.0)
    })
}

pub fn setup(observed: &Observation) -> Option<Cause> {
    let front = saturated_front(observed)?;
    let (cost_ms, reconnects) = (front.cpu.us_per_request? / 1e3, observed.load.reconnects_per_request);
    (reconnects >= MOST).then(|| {
        let evidence = format!(
            "{} used {} ({} CPU/req), and {} of the requests came on a new connection.",
            front.name,
            of_a_core(front.cpu.cores.unwrap_or_default()),
            show::millis(cost_ms),
            show::percent(reconnects.min(1.0)),
        );
        let alarm =
            Alarm::note(FindingId::ConnectionSetup, evidence, reuse_advice(observed)).about(&front.name);
        (alarm, products::UNKNOWN.connection_ms / cost_ms)
    })
}

/// A tier opens a connection to its backend, or to another port of its own, for most requests.
pub fn upstream(observed: &Observation, limit: &Limit) -> Option<Cause> {
    let graph = &observed.graph;
    let to_backends = graph.calls.iter().filter(|call| limit.is_used_by(graph, call)).filter_map(|call| {
        // Connecting over a Unix socket costs almost nothing, unless the backend then starts a session.
        let is_free = call.edge.is_unix() && graph.nodes[call.to].product.kind != Kind::Database;
        Some((
            call.from,
            call.to,
            call.new_connections.filter(|_| !is_free)?,
            call.edge.round_trips_per_connection,
        ))
    });
    let to_itself = limit.node().filter(|_| limit.is_cpu()).and_then(|node| {
        Some((node, node, graph.nodes[node].tier?.1.accepted_from_itself.as_ref()?.per_request?, None))
    });
    let cause = |(from, to, per_request, round_trips): (usize, usize, f64, Option<f64>)| {
        let (caller, backend) = (&graph.nodes[from], &graph.nodes[to]);
        let cost_ms =
            caller.cpu_ms_per_request()? + backend.cpu_ms_per_request().filter(|_| to != from).unwrap_or(0.0);
        let each_ms = connection_ms(caller, backend, round_trips);
        // If the requests' time is not CPU, cheaper connections would not shorten it.
        let on_cpu = limit
            .holders
            .as_ref()
            .map_or(1.0, |holders| (caller.inside.cpu + backend.inside.cpu) / holders.requests);
        let evidence = format!(
            "{} opened {} new connections to {} per request. Both ends together used {} CPU/req.",
            caller.name,
            show::number((per_request * 10.0).round() / 10.0),
            if to == from { "itself" } else { backend.name },
            show::millis(cost_ms),
        );
        let alarm =
            Alarm::note(FindingId::UpstreamConnections, evidence, pooling_advice(caller.name, backend.name));
        (per_request >= MOST)
            .then(|| (alarm.about(caller.name), (per_request * each_ms / cost_ms).min(on_cpu)))
    };
    to_backends.chain(to_itself).filter_map(cause).max_by(|a, b| a.1.total_cmp(&b.1))
}

/// What one connection costs both its ends, given the round trips that are made on it.
fn connection_ms(caller: &Node, backend: &Node, round_trips: Option<f64>) -> f64 {
    let usual = backend.product.connection_ms;
    match backend.product.kind {
        // A database that costs no more than a connection does little else, and its client does about as much.
        Kind::Database => 2.0 * backend.cpu_ms_per_request().filter(|ms| *ms <= 2.0 * usual).unwrap_or(usual),
        // An HTTP request is one round trip, so more are those of a handshake.
        Kind::Other | Kind::EventLoop | Kind::Proxy if round_trips > Some(1.0) => TLS_CONNECTION_MS,
        _ if caller.product.kind == Kind::Proxy => usual + PROXY_CONNECTION_MS,
        _ => usual,
    }
}
