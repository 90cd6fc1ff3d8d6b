//! Rules about limits at which a server turns load away.

use plimsoll_model::result::{ErrorKind, FindingId, LogErrorKind, Measurement, Tier};
use plimsoll_model::show;

use super::connections::pooling_advice;
use crate::diagnosis::Alarm;
use crate::diagnosis::signs::{self, load, range, share};

pub fn rate_limited(run: &Measurement) -> Option<Alarm> {
    let ended = load::ended(run);
    // Other clients may meet the limit without this load doing so.
    let logged =
        run.logs.complaint(LogErrorKind::RateLimit).filter(|logged| share(logged.lines, ended) >= 0.01);
    let refused = |status| share(run.statuses_in(status..=status), ended);
    let (name, sign) = if let Some(complaint) = logged {
        signs::quoted(run, complaint)
    } else {
        let status = if refused(429) >= 0.01 { 429 } else { 503 };
        if status == 503 && !(refused(503) >= 0.2 && admits_a_fixed_rate(run)) {
            return None;
        }
        let name = signs::server_name(run);
        (
            name,
            format!("{} of the requests were refused with status {status}", show::percent(refused(status))),
        )
    };
    let passed = load::per_second(&load::top_seconds(run), |second| second.ok).or(run.requests.ok_per_second);
    let passed =
        passed.map(|rate| format!("; {} a second got through", show::number(rate))).unwrap_or_default();
    let setting = if name == "nginx" { " (rate= in limit_req_zone)" } else { "" };
    let advice =
        format!("To measure what lies behind the limiter, raise its rate{setting} or exempt this client.");
    Some(Alarm::noted(FindingId::RateLimited, format!("{sign}{passed}."), advice).about(name))
}

/// A 503 may be any fault. It is a limiter's when successes hold level whatever is thrown at the server.
fn admits_a_fixed_rate(run: &Measurement) -> bool {
    // The first second includes the limiter's burst.
    let seconds = load::whole_seconds(run).into_iter().skip(1).collect::<Vec<_>>();
    let passed = range(seconds.iter().map(|second| second.ok as f64 / second.seconds));
    let is_level = passed.is_some_and(|(least, most)| least > 0.0 && most - least <= (0.03 * most).max(2.0));
    // Users who are refused come straight back, so a limiter refuses far more of them than it admits.
    let is_swamped = load::is_open(run) || run.requests.failed >= 5 * run.requests.ok;
    seconds.len() >= 2 && is_level && is_swamped
}

pub fn connection_limit(run: &Measurement) -> Option<Alarm> {
    let (name, evidence, advice) =
        logged_limit(run).or_else(|| out_of_descriptors(run)).or_else(|| drops_newcomers(run))?;
    Some(Alarm::noted(FindingId::ServerConnectionLimit, evidence, advice).about(name))
}

/// Who is at a limit, the evidence and the advice.
type Limit<'a> = (&'a str, String, &'static str);

fn logged_limit(run: &Measurement) -> Option<Limit<'_>> {
    use LogErrorKind::{ClientConnections, Connections, Descriptors};
    let complaint = [Descriptors, Connections, ClientConnections]
        .into_iter()
        .find_map(|kind| run.logs.complaint(kind))?;
    let (name, logged) = signs::quoted(run, complaint);
    let advice = match complaint.kind {
        Connections => "Raise worker_connections; a proxied request takes two.",
        ClientConnections => "Raise limit_conn, or exempt this client from it.",
        _ => descriptor_advice(name),
    };
    Some((name, format!("{logged}."), advice))
}

fn out_of_descriptors(run: &Measurement) -> Option<Limit<'_>> {
    signs::tiers(run).find_map(|(_, tier)| {
        let descriptors = tier.descriptors.as_ref()?;
        let (held, limit) = (descriptors.fullest_process, descriptors.limit?);
        (held + 1 + limit / 100 >= limit).then(|| {
            let (held, limit) = (show::count(held), show::count(limit));
            let evidence = format!(
                "A process of {} held {held} of the {limit} descriptors that it may open.",
                tier.name
            );
            (tier.name.as_str(), evidence, descriptor_advice(&tier.name))
        })
    })
}

fn descriptor_advice(name: &str) -> &'static str {
    match name {
        "nginx" => "Raise worker_rlimit_nofile.",
        "php-fpm" => "Raise rlimit_files.",
        _ => "Raise its limit on open files (ulimit -n, or LimitNOFILE under systemd).",
    }
}

/// From the client's side: all through the run some connections are served while others are closed unread.
fn drops_newcomers(run: &Measurement) -> Option<Limit<'_>> {
    let resets = run.errors_of(ErrorKind::Reset);
    let seconds = load::whole_seconds(run);
    let is_throughout = seconds.len() >= 2 && seconds.iter().all(|second| second.ok > 0 && second.failed > 0);
    let is_unread = run.failure_ms.p50? * 4.0 <= run.service_ms.p50?;
    (is_throughout && is_unread && share(resets, load::ended(run)) >= 0.2).then(|| {
        let evidence = format!(
            "{} were closed at once, unanswered, while others were served.",
            show::counted(resets, "connection")
        );
        (
            signs::server_name(run),
            evidence,
            "Look for a limit on connections in the server or in a proxy before it.",
        )
    })
}

pub fn upstream_ports(run: &Measurement) -> Option<Alarm> {
    let (name, logged) = signs::quoted(run, run.logs.complaint(LogErrorKind::Ports)?);
    let evidence = format!("{logged}: its connections to the back end have used up the local ports.");
    Some(
        Alarm::noted(FindingId::UpstreamConnections, evidence, pooling_advice(name, "its back end"))
            .about(name),
    )
}

/// The queue overflows all through the run, and not only when the users first connect.
pub fn accept_queue_throughout(run: &Measurement) -> Option<Alarm> {
    let keeps_connecting = load::reconnects_per_request(run) >= 0.1 || load::is_foreign(run);
    back_end_queue(run).or_else(|| accept_queue(run).filter(|_| keeps_connecting))
}

/// A full Unix socket refuses at once, which the proxy before it turns into errors.
fn back_end_queue(run: &Measurement) -> Option<Alarm> {
    let is_full =
        |tier: &Tier| tier.listeners.iter().any(|each| each.is_unix() && each.full_share >= Some(0.3));
    let full = signs::tiers(run).map(|(_, tier)| tier).find(|tier| is_full(tier));
    let gateway_errors = run.statuses_in(502..=503);
    let sign = match run.logs.complaint(LogErrorKind::Backlog) {
        Some(complaint) => signs::quoted(run, complaint).1,
        None if full.is_some() && gateway_errors > 0 => {
            format!("{} got status 502 or 503", show::counted(gateway_errors, "request"))
        }
        None => return None,
    };
    let unix = || {
        signs::tiers(run).map(|(_, tier)| tier).find(|tier| tier.listeners.iter().any(|each| each.is_unix()))
    };
    let name = full.or_else(unix).map_or("the back end", |tier| &tier.name);
    Some(overflow(name, format!("The listen queue of {name} was full: {sign}.")))
}

/// Connections were dropped at a listener, and trying again took a tenth or more of the requests' time.
pub fn accept_queue(run: &Measurement) -> Option<Alarm> {
    // A client sends a dropped SYN again after one second.
    let is_costly = |dropped: u64| dropped >= 3 && dropped as f64 * 1e3 >= 0.1 * load::request_ms(run);
    let listeners =
        || signs::tiers(run).flat_map(|(_, tier)| tier.listeners.iter().map(move |each| (tier, each)));
    if let Some((tier, listener)) = listeners().filter(|(_, each)| each.drops.is_some_and(is_costly)).last() {
        let limit =
            listener.limit.map(|limit| format!(", which holds {},", show::count(limit))).unwrap_or_default();
        let times = show::counted(listener.drops?, "time");
        let evidence = format!(
            "The listen queue of {}{limit} overflowed {times}; a dropped connection waits a second to try again.",
            tier.name
        );
        return Some(overflow(&tier.name, evidence));
    }
    if listeners().any(|(_, each)| each.is_target && each.drops.is_some()) {
        return None;
    }
    let (connect, name) = (&run.histograms.connect, signs::server_name(run));
    let retried = connect.count_above(950.0);
    (is_costly(retried) && connect.min_ms()? < 300.0).then(|| {
        let evidence = format!(
            "{} of {} took a second or more to open, as they do when a listen queue overflows or packets are lost.",
            show::count(retried),
            show::counted(connect.count(), "connection"),
        );
        overflow(name, evidence)
    })
}

fn overflow(name: &str, evidence: String) -> Alarm {
    let setting = match name {
        "nginx" => "backlog= on listen",
        "php-fpm" => "listen.backlog",
        "apache" | "apache2" | "httpd" => "ListenBacklog",
        _ => "the backlog given to listen()",
    };
    let advice = format!(
        "Raise {setting}, within net.core.somaxconn. If the queue then only grows longer, {name} needs more workers or CPU."
    );
    Alarm::noted(FindingId::AcceptQueue, evidence, advice).about(name)
}
