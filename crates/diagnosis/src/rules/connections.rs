//! Rules about CPU that is spent on opening connections. They apply only if CPU is the limit.

use plimsoll_model::result::{AcceptedBasis, FindingId, Measurement, Role, Tier};
use plimsoll_model::show;

use crate::alarm::Alarm;
use crate::signals::cpu::of_a_core;
use crate::signals::numbers::{share, total_ms};
use crate::signals::observation::{Observation, ReconnectCause};
use crate::signals::{load, server};

/// Accepting and closing a connection costs a server 30 to 150 µs, which is not the limit for more expensive requests.
const CHEAP_REQUEST_US: f64 = 400.0;
/// The same for a proxy and its backend together. A proxy does little else than open the connection.
const CHEAP_PROXIED_REQUEST_US: f64 = 700.0;
/// For requests up to this many times as expensive, connections are still a cost worth saving.
const WORTH_SAVING_FACTOR: f64 = 4.0;

/// The front tier, if it has run out of CPU. A new connection costs both ends about the same, so a front that is nearly
/// as busy as a saturated load generator counts too.
fn saturated_front<'a>(observed: &Observation<'a>) -> Option<&'a Tier> {
    let Observation { cpu, generator, .. } = observed;
    let nearly =
        cpu.tiers.first().filter(|usage| usage.busiest.demand() >= 0.7 && generator.saturated.is_some());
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

pub fn tls_handshakes(run: &Measurement, observed: &Observation) -> Option<Alarm> {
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
        Alarm::note(FindingId::TlsHandshakes, evidence, advice).about(observed.server_name())
    })
}

/// Requests are so cheap that their connections are much of their cost.
pub fn setup_dominant(observed: &Observation) -> Option<Alarm> {
    setup_within(observed, 1.0)
}

/// New connections are a cost worth saving, though not the main one.
pub fn setup(observed: &Observation) -> Option<Alarm> {
    setup_within(observed, WORTH_SAVING_FACTOR)
}

fn setup_within(observed: &Observation, factor: f64) -> Option<Alarm> {
    let front = saturated_front(observed)?;
    let (cost_us, reconnects) = (front.cpu.us_per_request?, observed.load.reconnects_per_request);
    (reconnects >= 0.5 && cost_us <= factor * CHEAP_REQUEST_US).then(|| {
        let evidence = format!(
            "{} used {} ({} CPU/req), and {} of the requests came on a new connection.",
            front.name,
            of_a_core(front.cpu.cores.unwrap_or_default()),
            show::millis(cost_us / 1e3),
            show::percent(reconnects.min(1.0)),
        );
        Alarm::note(FindingId::ConnectionSetup, evidence, reuse_advice(observed)).about(&front.name)
    })
}

/// Requests are so cheap that connecting to the backend is much of their cost.
pub fn upstream_dominant(observed: &Observation) -> Option<Alarm> {
    upstream_within(observed, 1.0)
}

/// Connecting to the backend is a cost worth saving, though not the main one.
pub fn upstream(observed: &Observation) -> Option<Alarm> {
    upstream_within(observed, WORTH_SAVING_FACTOR)
}

fn upstream_within(observed: &Observation, factor: f64) -> Option<Alarm> {
    let (saturated, _) = observed.cpu.saturated?;
    observed.server.known_tiers().find_map(|(host, backend)| {
        let (caller, accepted, cost_us) = if backend.role == Role::BackEnd {
            let caller = host.tiers.iter().find(|tier| tier.talks_to.contains(&backend.name))?;
            (caller, &backend.accepted, caller.cpu.us_per_request? + backend.cpu.us_per_request?)
        } else {
            (backend, &backend.accepted_from_itself, backend.cpu.us_per_request?)
        };
        // Connecting over a Unix socket costs almost nothing, and is not counted.
        let accepted = accepted.as_ref().filter(|accepted| accepted.basis != AcceptedBasis::AtLeast)?;
        let per_request = accepted.per_request.filter(|per_request| *per_request >= 0.5)?;
        let is_involved = [&caller.name, &backend.name].contains(&&saturated.tier.name);
        let cheap_us =
            if server::is_proxy(&caller.name) { CHEAP_PROXIED_REQUEST_US } else { CHEAP_REQUEST_US };
        (is_involved && cost_us <= factor * cheap_us).then(|| {
            let evidence = format!(
                "{} opened {} to {} for {}. Both ends together used {} CPU/req, and had no CPU to spare.",
                caller.name,
                show::counted(accepted.connections, "connection"),
                if backend.name == caller.name { "itself" } else { &backend.name },
                show::counted((accepted.connections as f64 / per_request).round() as u64, "request"),
                show::millis(cost_us / 1e3),
            );
            Alarm::note(FindingId::UpstreamConnections, evidence, pooling_advice(&caller.name, &backend.name))
                .about(&caller.name)
        })
    })
}

pub fn pooling_advice(caller: &str, backend: &str) -> String {
    match (caller, backend) {
        ("nginx", "php-fpm") => "Connect to php-fpm over a Unix socket.".to_owned(),
        ("nginx", _) => {
            "Add keepalive to the upstream block, with proxy_http_version 1.1 and proxy_set_header \
                         Connection \"\"."
                .to_owned()
        }
        _ => format!(
            "Make {caller} reuse its connections to {backend}: use a pool, or persistent connections."
        ),
    }
}
