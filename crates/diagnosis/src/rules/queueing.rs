//! Rules for a run in which no resource is saturated: requests either queue, or the load is too low.

use plimsoll_model::result::{FindingId, LogErrorKind, Measurement, Role};
use plimsoll_model::show;

use super::limits;
use crate::alarm::Alarm;
use crate::signals::observation::Observation;
use crate::signals::queue::{self, StandingQueue};
use crate::signals::server::{self, Logged};
use crate::signals::{load, steps};

pub fn worker_pool(run: &Measurement, observed: &Observation) -> Option<Alarm> {
    let evidence = client_evidence(run, observed);
    exhausted_pool(observed, evidence.is_some(), evidence)
}

/// The same without latencies, from listen queues and error logs alone.
pub fn worker_pool_seen_at_server(observed: &Observation) -> Option<Alarm> {
    exhausted_pool(observed, false, None)
}

/// `client_evidence` is used only if the server's side shows no queue.
fn exhausted_pool(
    observed: &Observation,
    clients_wait: bool,
    client_evidence: Option<String>,
) -> Option<Alarm> {
    let logged = Logged::find(observed.server, LogErrorKind::Workers);
    if !observed.cpu.has_headroom.unwrap_or(logged.is_some()) || !observed.generator.has_headroom() {
        return None;
    }
    // Servers log this even when they only lack spare workers. If their queues are visible, requests must also wait.
    let log_is_credible =
        observed.load.demand.is_saturating && (observed.server.front().is_none() || clients_wait);
    let (name, evidence) = if let Some((tier, listener)) = observed.busy_listener {
        let workers = tier.workers.filter(|workers| workers.max > 1.0);
        let workers =
            workers.map(|workers| format!(", which has {} worker processes", show::number(workers.max)));
        let waiting = show::counted(listener.queue.mean.round() as u64, "connection");
        let name = tier.name.as_str();
        (name, format!("on average {waiting} waited to be accepted by {name}{}", workers.unwrap_or_default()))
    } else if let Some(logged) = logged.filter(|_| log_is_credible) {
        (logged.writer, logged.to_string())
    } else {
        (likeliest_pool(observed), client_evidence?)
    };
    let usage = observed.cpu.tiers.iter().find(|usage| usage.tier.name == name);
    // If other processes fill the cores, another finding says so.
    let idle = usage.map(|usage| 1.0 - usage.cores.utilization()).filter(|idle| *idle >= 0.1);
    let idle = idle.map(|idle| format!(" although the server's cores are {} idle", show::percent(idle)));
    let advice = match name {
        "php-fpm" => {
            "Raise pm.max_children. If that does not help, look for a lock or a slow backend.".to_owned()
        }
        "apache" | "apache2" | "httpd" => {
            "Raise MaxRequestWorkers: under prefork, each keep-alive connection holds \
                                           a worker process. If that does not help, look for a slow backend."
                .to_owned()
        }
        _ => format!(
            "Give {name} more worker processes or threads. If that does not help, look for a lock, a connection \
             pool, a rate limiter that delays requests, or a slow backend."
        ),
    };
    let evidence = format!("Requests queue{}: {evidence}.", idle.unwrap_or_default());
    Some(Alarm::note(FindingId::WorkerPool, evidence, advice).about(name))
}

/// Requests rarely queue in a proxy, so the tier behind it is the one to look at.
fn likeliest_pool<'a>(observed: &Observation<'a>) -> &'a str {
    let front = observed.server_name();
    let behind =
        observed.server.known_tiers().find(|(_, tier)| server::is_proxy(front) && tier.role == Role::BackEnd);
    behind.map_or(front, |(_, tier)| &tier.name)
}

/// What shows a queue from the client's side, as a clause.
fn client_evidence(run: &Measurement, observed: &Observation) -> Option<String> {
    queue::standing(run).map(|queue| queue.to_string()).or_else(|| {
        // Connections that wait because of a hang or a listen queue overflow have another finding.
        let is_explained = run.hung_for_ms().is_some()
            || limits::listen_queue_overflow(observed).is_some()
            || limits::slow_connects(run, observed).is_some();
        let (starved, _) = queue::starved(run).filter(|_| !is_explained)?;
        Some(format!("{} got no response", show::counted(starved, "connection")))
    })
}

/// A rate limiter that delays requests: the server is idle, and the throughput is constant and too low to keep even
/// one server worker busy.
pub fn delaying_limiter(run: &Measurement, observed: &Observation) -> Option<Alarm> {
    let queue = queue::standing(run).filter(|queue| queue::busy_server_workers(run, *queue) < 0.4)?;
    let (min, max) = load::rate_range(run, |second| second.ok)?;
    let is_constant = max - min <= (0.005 * max).max(1.0);
    let is_idle = observed.cpu.has_headroom == Some(true) && observed.busy_listener.is_none();
    (is_constant && is_idle && observed.generator.has_headroom()).then(|| {
        let evidence =
            format!("Throughput stayed at exactly {} req/s while the server was idle: {queue}.", show::number(max));
        let advice = "Look for a rate limiter that delays requests (limit_req in nginx), and raise its rate or exempt \
                      this client.";
        Alarm::note(FindingId::RateLimited, evidence, advice).about(observed.server_name())
    })
}

/// Requests queue, and the cause is not known.
pub fn unknown_queue(run: &Measurement, observed: &Observation) -> Option<Alarm> {
    let queue = queue::standing(run).filter(|_| observed.generator.has_headroom())?;
    let evidence =
        format!("Requests queue, and the cause is not known: {queue}. More load will only add latency.");
    let advice = match run.stack.as_ref().map(|stack| stack.unseen.first()) {
        None => "Leave out --watch none, so that the cause can be found.".to_owned(),
        Some(Some(blind_spot)) if observed.cpu.has_headroom.is_none() => {
            format!("{}. That may show the cause.", show::capitalised(&blind_spot.remedy))
        }
        _ => "Run it for longer, or use plimsoll sweep: nothing that was watched is clearly saturated or clearly idle."
            .to_owned(),
    };
    Some(Alarm::note(FindingId::ServerSaturated, evidence, advice))
}

/// A plateau reveals a queue that a single run does not, such as one that some requests skip.
pub fn behind_plateau(run: &Measurement, observed: &Observation, plateau: &str) -> Alarm {
    let latencies = queue::unloaded_ms(run).zip(run.phases_ms.first_byte.mean);
    let evidence =
        latencies.filter(|(unloaded, mean)| *mean >= 1.3 * unloaded + 0.5).map(|(unloaded_ms, loaded_ms)| {
            format!("{plateau}, and {}", StandingQueue { unloaded_ms, loaded_ms })
        });
    exhausted_pool(observed, client_evidence(run, observed).is_some(), evidence).unwrap_or_else(|| {
        let advice = match observed.cpu.has_headroom {
            None => "Watch the server's machine with --watch ssh://HOST to find the cause.",
            Some(true) => {
                "Look in the server's error log for a limit that rejects requests: it had CPU to spare."
            }
            Some(false) => {
                "Repeat this on an idle machine: the server's cores were busy, perhaps with other work."
            }
        };
        let evidence = format!("More load gives no more throughput, and the cause is not known: {plateau}.");
        Alarm::note(FindingId::ServerSaturated, evidence, advice)
    })
}

/// A closed model whose users get about the same latency as without load.
pub fn too_little_load(run: &Measurement, observed: &Observation) -> Option<Alarm> {
    let (users, first_byte) = (load::users(run), &run.phases_ms.first_byte);
    let (unloaded, mean) = (queue::unloaded_ms(run)?, run.service_ms.mean?);
    let has_no_queue = first_byte.p50? <= 2.0 * unloaded + 0.5 && first_byte.mean? <= 3.0 * unloaded + 1.0;
    let is_mostly_think_time = !load::is_staged(run) && load::is_mostly_think_time(run);
    let is_closed = !load::is_open(run) && !steps::have_a_rate(run);
    let is_healthy = run.requests.failed_share()? < 0.01
        && run.hung_for_ms().is_none()
        && client_evidence(run, observed).is_none();
    let has_headroom =
        (observed.cpu.has_headroom != Some(false) || users == 1) && observed.generator.has_headroom();
    // In a run of a few requests, or a few milliseconds, the users have hardly started.
    let has_settled = run.requests.ok >= 3 * users && run.seconds >= 0.4;
    let is_light = users == 1 || has_no_queue || is_mostly_think_time;
    (is_closed && is_healthy && has_headroom && has_settled && is_light).then(|| {
        let evidence = format!(
            "No saturated resource or queue was found: {} reached {} req/s at a mean latency of {}.",
            show::counted(users, "user"),
            show::number(run.requests.ok_per_second.unwrap_or_default()),
            show::millis(mean),
        );
        let advice = format!(
            "Raise --connections (try {}), or let plimsoll capacity find the limit.{}",
            run.setup.load.connections.saturating_mul(4),
            delayed_ack_hint(run),
        );
        Alarm::note(FindingId::TooLittleLoad, evidence, advice)
    })
}

/// With Nagle's algorithm, a small response that is written in two parts waits for the client's delayed ACK.
fn delayed_ack_hint(run: &Measurement) -> &'static str {
    let is_small = run.bytes.received / load::finished(run).max(1) < 16_000;
    if is_small && run.phases_ms.transfer.p50.is_some_and(|ms| (39.0..46.0).contains(&ms)) {
        " Each response pauses for 40 ms halfway, which happens when the server does not set TCP_NODELAY."
    } else {
        ""
    }
}
