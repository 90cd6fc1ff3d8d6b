//! Rules about what came back.

use plimsoll_model::result::{ErrorKind, FindingId, LogErrorKind, Measurement, Note, Part, Role, Trust};
use plimsoll_model::{secrets, show};

use crate::diagnosis::Alarm;
use crate::diagnosis::signs::{self, cores, load, share};

/// With this share of failures, the rest say nothing about the server.
const INVALID: f64 = 0.9;

/// Half or more of the requests failed, leaving aside the generator's own failures.
pub fn mostly_errors(run: &Measurement) -> Option<Alarm> {
    let theirs = run.errors.iter().filter(|(kind, _)| **kind != ErrorKind::Generator);
    // An access log knows of no failure but a status.
    let kind = theirs.max_by_key(|(_, count)| **count).map_or(ErrorKind::Status, |(kind, _)| *kind);
    let failed = run.requests.failed.saturating_sub(run.errors_of(ErrorKind::Generator));
    let share = share(failed, failed + run.requests.ok);
    let of_steps = mostly_failed_steps(run);
    if share < 0.5
        || (share < INVALID && of_steps.as_ref().is_some_and(|alarm| alarm.trust == Trust::Invalid))
    {
        return of_steps.or_else(|| mostly_failed_iterations(run));
    }
    let commonest_status = run.statuses.iter().filter(|(status, _)| status.0 >= 400).max_by_key(|(_, n)| **n);
    let cause = match (kind, commonest_status) {
        (ErrorKind::Status, Some((status, _))) => format!("status {}", status.0),
        _ => format!("{kind} errors"),
    };
    let logged = run.logs.complaint(LogErrorKind::BackEnd).map(|complaint| signs::quoted(run, complaint).1);
    let because = logged.as_ref().map(|logged| format!("; {logged}")).unwrap_or_default();
    let evidence = format!(
        "{} of the requests failed ({}), mostly with {cause}{because}.",
        show::percent(share),
        show::count(failed)
    );
    let lacks_certificate = run.negotiated.tls.as_ref().is_some_and(|tls| tls.lacks_client_certificate);
    let is_refused = kind == ErrorKind::Reset
        || commonest_status.is_some_and(|(status, _)| [400, 401, 403].contains(&status.0));
    let advice = match kind {
        ErrorKind::Dns | ErrorKind::Connect => {
            "Check the URL's host and port, and that the server is running."
        }
        ErrorKind::Tls => "Follow the message of the tls error, which says what the server may want.",
        ErrorKind::Protocol => "Check the URL's scheme and port.",
        // nginx completes the handshake, and refuses the request.
        _ if lacks_certificate && is_refused => {
            "Give --cert and --key: the server asked for a client certificate, and got none."
        }
        _ if logged.is_some() => "Check that the back end is running, and lower the load if it is.",
        _ if load::is_foreign(run) => {
            "Try a single request: if it fails too, mend the request; if not, lower the load."
        }
        _ if run.setup.script.is_some() => {
            "Try a single iteration (--debug): if it fails too, mend it; if not, lower the load."
        }
        _ => "Try a single request (-n 1): if it fails too, mend the request; if not, lower the load.",
    };
    let trust = if share >= INVALID { Trust::Invalid } else { Trust::Doubtful };
    Some(Alarm::new(FindingId::MostlyErrors, trust, evidence, advice))
}

/// A step fails once, however many of its redirects and assets succeed.
fn mostly_failed_steps(run: &Measurement) -> Option<Alarm> {
    let (share, alarm) = mostly_failed(&run.whole_steps()?, run.step_noun())?;
    Some(if share >= INVALID { Alarm { trust: Trust::Invalid, ..alarm } } else { alarm })
}

/// One failure ends an iteration, however many requests went well before it.
fn mostly_failed_iterations(run: &Measurement) -> Option<Alarm> {
    mostly_failed(run.iterations.as_ref()?, run.setup.unit()).map(|(_, alarm)| alarm)
}

fn mostly_failed(all: &Part, noun: &str) -> Option<(f64, Alarm)> {
    let failed = all.failed.saturating_sub(all.errors.get(&ErrorKind::Generator).copied().unwrap_or(0));
    let share = Some(share(failed, failed + all.ok)).filter(|share| *share >= 0.5)?;
    let first =
        all.error_example.as_ref().map(|example| format!(". The first: {example}")).unwrap_or_default();
    let evidence = format!("{} of the {noun}s failed{first}.", show::percent(share));
    let advice = "Try a single one (--debug): if it fails too, mend it; if not, lower the load.";
    Some((share, Alarm::doubt(FindingId::MostlyErrors, evidence, advice)))
}

/// A retry hides the loss of a request. That is fair only if the request met the close of an idle connection.
pub fn requests_dropped(run: &Measurement) -> Option<Alarm> {
    let dropped = run.requests.dropped;
    let share = share(dropped, run.requests.sent);
    (dropped >= 3 && share >= 0.005).then(|| {
        let evidence = format!(
            "The server dropped {} ({}) without a response, on connections that were in use. They were sent again, and are not counted as failures.",
            show::counted(dropped, "request"),
            show::percent(share.min(1.0)),
        );
        let advice = "Look in the server's log for workers that crash, time out or are recycled. With --no-keepalive nothing is retried, and such requests fail.";
        Alarm::doubt(FindingId::RequestsDropped, evidence, advice).about(signs::server_name(run))
    })
}

/// The server had answered and then stopped, or took the requests and never answered.
pub fn server_hung(run: &Measurement) -> Option<Alarm> {
    let is_silent = run.whole().statuses.is_empty() && run.requests.failed == 0;
    if let Some(ms) = run.waiting.oldest_ms.filter(|ms| is_silent && *ms >= 500.0) {
        let evidence = format!("No response came at all, in waits of up to {}.", show::millis(ms));
        let advice =
            "See whether the server answers one request by hand; if it is only slow, run for longer.";
        return Some(Alarm::new(FindingId::ServerHung, Trust::Invalid, evidence, advice));
    }
    let evidence = format!("No response came in the last {} of the run.", show::millis(run.hung_for_ms()?));
    let advice = "See whether the server crashed or is stuck; the percentiles describe the time before that.";
    Some(Alarm::new(FindingId::ServerHung, Trust::Doubtful, evidence, advice))
}

pub fn only_redirects(run: &Measurement) -> Option<Alarm> {
    let redirects = run.statuses_in(300..=399) - run.statuses_in(304..=304);
    let share = share(redirects, run.statuses.values().sum());
    (share >= 0.9).then(|| {
        let to = run.negotiated.redirect.as_deref().map(|to| format!(", the first to {}", secrets::mask_url(to)));
        let evidence = format!("{} of the responses were redirects{}.", show::percent(share), to.unwrap_or_default());
        let advice = "Test the address that they lead to; if that is a login page, send the cookie or token that it wants.";
        Alarm::doubt(FindingId::OnlyRedirects, evidence, advice)
    })
}

pub fn cache_only(run: &Measurement) -> Option<Alarm> {
    let hits = share(run.responses.cache_hits, run.requests.ok);
    // A few misses can be all that an origin can bear.
    let origin_worked =
        cores::tier_uses(run).iter().any(|tier| tier.tier.role == Role::BackEnd && tier.used >= 0.25);
    (hits >= 0.95 && !origin_worked).then(|| {
        let evidence = format!(
            "{} of the responses were cache hits, so the origin was hardly tested.",
            show::percent(hits)
        );
        let advice = "If real visitors miss the cache, send what they send: cookies, other URLs, writes.";
        Alarm::noted(FindingId::CacheOnly, evidence, advice).about(signs::server_name(run))
    })
}

pub fn ignored_or_guessed(run: &Measurement) -> Option<Alarm> {
    let sentences = Some(Note::sentences(&run.steps)).filter(|sentences| !sentences.is_empty())?;
    let advice = "See with --debug whether the requests that follow are the ones that you mean.";
    Some(Alarm::noted(FindingId::IgnoredOrGuessed, sentences.join(" "), advice))
}

pub fn keepalive_refused(run: &Measurement) -> Option<Alarm> {
    let (closed, responses) = (run.connections.closed_by_server, run.statuses.values().sum());
    // Many servers close after an error, whatever their setting.
    let after_successes = closed.saturating_sub(run.errors_of(ErrorKind::Status));
    // A server that is out of connections closes idle ones to make room.
    let is_explained = super::limits::connection_limit(run).is_some();
    (run.setup.keep_alive
        && !is_explained
        && after_successes >= 2
        && share(after_successes, run.requests.ok) >= 0.8)
        .then(|| {
            let evidence = format!(
                "Keep-alive was asked for, and the server closed the connection after {} of its responses.",
                show::percent(share(closed, responses).min(1.0)),
            );
            let setting = match signs::server_name(run) {
                "nginx" => " (keepalive_timeout)",
                "apache" | "apache2" | "httpd" => " (KeepAlive On)",
                _ => "",
            };
            let advice = format!(
                "Turn keep-alive on in the server{setting}, or pass --no-keepalive if this is meant."
            );
            Alarm::doubt(FindingId::KeepaliveRefused, evidence, advice).about(signs::server_name(run))
        })
}
