//! Rules about limits at which a server rejects load.

use plimsoll_model::result::{ErrorKind, FindingId, Listener, LogErrorKind, Measurement};
use plimsoll_model::show;

use crate::alarm::Alarm;
use crate::products::{Product, pooling_advice};
use crate::signals::load;
use crate::signals::numbers::share;
use crate::signals::observation::Observation;
use crate::signals::server::{self, Logged};

/// A rate limiter that shows in the error log, or in status 429.
pub fn rate_limited(observed: &Observation) -> Option<Alarm> {
    // Other clients may reach the limit while this load does not.
    let is_about_this_load = |logged: &Logged| {
        observed.responses.is_none_or(|all| share(logged.error.lines, all.finished()) >= 0.01)
    };
    match Logged::find(observed.server, LogErrorKind::RateLimit).filter(is_about_this_load) {
        Some(logged) => Some(limiter(observed, logged.writer, logged.to_string())),
        None => rejected_with(observed, 429, 0.01),
    }
}

/// A 503 may be any failure. It comes from a rate limiter if the successful requests stay at a constant rate.
pub fn rate_limited_with_503(run: &Measurement, observed: &Observation) -> Option<Alarm> {
    let (min, max) = load::rate_range(run, |second| second.ok)?;
    let is_constant = min > 0.0 && max - min <= (0.03 * max).max(2.0);
    // A rejected user sends its next request at once, so a limiter rejects far more requests than it admits.
    let is_flooded = load::is_open(run) || run.requests.failed >= 5 * run.requests.ok;
    rejected_with(observed, 503, 0.2).filter(|_| is_constant && is_flooded)
}

fn rejected_with(observed: &Observation, status: u16, min_share: f64) -> Option<Alarm> {
    let responses = observed.responses?;
    let rejected = share(responses.with_status(status..=status), responses.finished());
    (rejected >= min_share).then(|| {
        let evidence =
            format!("{} of the requests were rejected with status {status}", show::percent(rejected));
        limiter(observed, observed.server_name(), evidence)
    })
}

fn limiter(observed: &Observation, name: &str, evidence: String) -> Alarm {
    let admitted = observed.responses.and_then(|responses| responses.ok_per_second);
    let admitted =
        admitted.map(|rate| format!("; {} req/s got through", show::number(rate))).unwrap_or_default();
    let setting = if name == "nginx" { " (rate= in limit_req_zone)" } else { "" };
    let advice =
        format!("Raise the rate limit{setting} or exempt this client, to measure the server behind it.");
    Alarm::note(FindingId::RateLimited, format!("{evidence}{admitted}."), advice).about(name)
}

pub fn connection_limit(observed: &Observation) -> Option<Alarm> {
    logged_connection_limit(observed).or_else(|| out_of_descriptors(observed))
}

fn logged_connection_limit(observed: &Observation) -> Option<Alarm> {
    use LogErrorKind::{ClientConnections, Connections, Descriptors};
    let logged = [Descriptors, Connections, ClientConnections]
        .into_iter()
        .find_map(|kind| Logged::find(observed.server, kind))?;
    let advice = match logged.error.kind {
        Connections => "Raise worker_connections. A proxied request uses two connections.".to_owned(),
        ClientConnections => "Raise limit_conn, or exempt this client from it.".to_owned(),
        _ => descriptor_advice(logged.writer),
    };
    Some(Alarm::note(FindingId::ServerConnectionLimit, format!("{logged}."), advice).about(logged.writer))
}

fn out_of_descriptors(observed: &Observation) -> Option<Alarm> {
    observed.server.known_tiers().find_map(|(_, tier)| {
        let descriptors = tier.descriptors.as_ref()?;
        let (open, limit, name) = (descriptors.fullest_process, descriptors.limit?, &tier.name);
        (open + 1 + limit / 100 >= limit).then(|| {
            let (open, limit) = (show::count(open), show::count(limit));
            let evidence =
                format!("A process of {name} had {open} file descriptors open, and its limit is {limit}.");
            Alarm::note(FindingId::ServerConnectionLimit, evidence, descriptor_advice(name)).about(name)
        })
    })
}

fn descriptor_advice(name: &str) -> String {
    let setting = Product::named(name).descriptors;
    format!(
        "Raise {}.",
        setting.unwrap_or("its limit on open files (ulimit -n, or LimitNOFILE under systemd)")
    )
}

/// A connection limit from the client's side: throughout the run, some connections are served and others closed at once.
pub fn connections_rejected(run: &Measurement, observed: &Observation) -> Option<Alarm> {
    let resets = run.errors_of(ErrorKind::Reset);
    let seconds = load::whole_seconds(run);
    let is_throughout = seconds.len() >= 2 && seconds.iter().all(|second| second.ok > 0 && second.failed > 0);
    let is_immediate = run.failure_ms.p50? * 4.0 <= run.service_ms.p50?;
    (is_throughout && is_immediate && share(resets, load::finished(run)) >= 0.2).then(|| {
        let evidence = format!(
            "{} were closed at once without a response, while others were served.",
            show::counted(resets, "connection")
        );
        let advice = "Look for a connection limit in the server, or in a proxy in front of it.";
        Alarm::note(FindingId::ServerConnectionLimit, evidence, advice).about(observed.server_name())
    })
}

pub fn upstream_ports(observed: &Observation) -> Option<Alarm> {
    let logged = Logged::find(observed.server, LogErrorKind::Ports)?;
    let evidence = format!("{logged}: its connections to the backend have used up the local ports.");
    let advice = pooling_advice(logged.writer, "its backend");
    Some(Alarm::note(FindingId::UpstreamConnections, evidence, advice).about(logged.writer))
}

/// A Unix socket with a full queue refuses connections at once, and the proxy in front of it returns errors.
pub fn backend_queue_overflow(observed: &Observation) -> Option<Alarm> {
    let unix_sockets = || server::listeners(observed.server).filter(|(_, listener)| listener.is_unix());
    let full = unix_sockets().find(|(_, listener)| listener.full_share >= Some(0.3));
    let gateway_errors = observed.responses.map_or(0, |responses| responses.with_status(502..=503));
    let evidence = match Logged::find(observed.server, LogErrorKind::Backlog) {
        Some(logged) => logged.to_string(),
        None if full.is_some() && gateway_errors > 0 => {
            format!("{} got status 502 or 503", show::counted(gateway_errors, "request"))
        }
        None => return None,
    };
    let name = full.or_else(|| unix_sockets().next()).map_or("the backend", |(tier, _)| &tier.name);
    Some(overflow(name, format!("The listen queue of {name} was full: {evidence}.")))
}

/// Whether the retries of dropped connections took a tenth or more of the request time. A client sends a dropped SYN
/// again after one second.
fn are_costly(dropped: u64, observed: &Observation) -> bool {
    dropped >= 3 && observed.load.request_ms.is_none_or(|total| dropped as f64 * 1e3 >= 0.1 * total)
}

/// The kernel dropped connections at a listening socket.
pub fn listen_queue_overflow(observed: &Observation) -> Option<Alarm> {
    let overflowed = |listener: &Listener| listener.drops.is_some_and(|drops| are_costly(drops, observed));
    let (tier, listener) = server::listeners(observed.server).filter(|(_, each)| overflowed(each)).last()?;
    let evidence = format!(
        "The listen queue of {}{} overflowed {}. A client waits one second before it retries a dropped connection.",
        tier.name,
        listener.limit.map(|limit| format!(" (backlog {})", show::count(limit))).unwrap_or_default(),
        show::counted(listener.drops?, "time"),
    );
    Some(overflow(&tier.name, evidence))
}

/// The same from the client's side, for a target whose drops could not be counted.
pub fn slow_connects(run: &Measurement, observed: &Observation) -> Option<Alarm> {
    if server::listeners(observed.server).any(|(_, listener)| listener.is_target && listener.drops.is_some())
    {
        return None;
    }
    let connect = &run.histograms.connect;
    let retried = connect.count_above(950.0);
    (are_costly(retried, observed) && connect.min_ms()? < 300.0).then(|| {
        let evidence = format!(
            "{} of {} took a second or more to open, which happens when a listen queue overflows or packets are lost.",
            show::count(retried),
            show::counted(connect.count(), "connection"),
        );
        overflow(observed.server_name(), evidence)
    })
}

fn overflow(name: &str, evidence: String) -> Alarm {
    let setting = Product::named(name).backlog.unwrap_or("the backlog passed to listen()");
    let advice = format!(
        "Raise {setting}, up to net.core.somaxconn. If the queue then only gets longer, {name} needs more worker \
         processes or CPU."
    );
    Alarm::note(FindingId::AcceptQueue, evidence, advice).about(name)
}
