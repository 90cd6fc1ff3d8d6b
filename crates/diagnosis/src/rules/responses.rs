//! Rules about the responses.

use plimsoll_model::result::{ErrorKind, FindingId, LogErrorKind, Measurement, Note, Part, Role, Trust};
use plimsoll_model::{secrets, show};

use super::rejections;
use crate::alarm::Alarm;
use crate::signals::numbers::share;
use crate::signals::observation::Observation;
use crate::signals::server::Logged;

const DOUBTFUL_ERROR_RATE: f64 = 0.5;
/// At this error rate, the successful requests say nothing about the server.
const INVALID_ERROR_RATE: f64 = 0.9;

/// Half or more of the requests, steps or iterations failed, not counting the load generator's own failures.
pub fn mostly_errors(run: &Measurement, observed: &Observation) -> Option<Alarm> {
    let failed = run.requests.failed.saturating_sub(run.errors_of(ErrorKind::Generator));
    let error_rate = share(failed, failed + run.requests.ok);
    let of_steps = mostly_failed_steps(run);
    let steps_are_invalid = of_steps.as_ref().is_some_and(|alarm| alarm.trust == Trust::Invalid);
    if error_rate < DOUBTFUL_ERROR_RATE || (error_rate < INVALID_ERROR_RATE && steps_are_invalid) {
        return of_steps.or_else(|| mostly_failed_iterations(run));
    }
    let of_server = run.errors.iter().filter(|(kind, _)| **kind != ErrorKind::Generator);
    let kind = of_server.max_by_key(|(_, count)| **count).map_or(ErrorKind::Status, |(kind, _)| *kind);
    let lacks_certificate = run.negotiated.tls.as_ref().is_some_and(|tls| tls.lacks_client_certificate);
    let is_rejected = kind == ErrorKind::Reset || matches!(top_error_status(observed), Some(400 | 401 | 403));
    let advice = match kind {
        ErrorKind::Dns | ErrorKind::Connect => {
            "Check the URL's host and port, and that the server is running.".to_owned()
        }
        ErrorKind::Tls => {
            "Read the message of the TLS error, which says what the server may need.".to_owned()
        }
        ErrorKind::Protocol => "Check the URL's scheme and port.".to_owned(),
        // nginx completes the handshake, and rejects the request.
        _ if lacks_certificate && is_rejected => {
            "Add --cert and --key: the server asked for a client certificate, and got none.".to_owned()
        }
        _ if run.setup.script.is_some() => general_advice(observed, "Run a single iteration (--debug)"),
        _ => general_advice(observed, "Send a single request (-n 1)"),
    };
    Some(failed_requests(observed, failed, error_rate, kind, advice))
}

/// The same from an access log, in which the only kind of failure is a status.
pub fn mostly_logged_errors(observed: &Observation) -> Option<Alarm> {
    let responses = observed.responses?;
    let error_rate = share(responses.failed, responses.finished());
    (error_rate >= DOUBTFUL_ERROR_RATE).then(|| {
        let advice = general_advice(observed, "Send a single request");
        failed_requests(observed, responses.failed, error_rate, ErrorKind::Status, advice)
    })
}

fn failed_requests(
    observed: &Observation,
    failed: u64,
    error_rate: f64,
    kind: ErrorKind,
    advice: String,
) -> Alarm {
    let cause = match (kind, top_error_status(observed)) {
        (ErrorKind::Status, Some(status)) => format!("status {status}"),
        _ => format!("{kind} errors"),
    };
    let logged = Logged::find(observed.server, LogErrorKind::BackEnd).map(|logged| format!("; {logged}"));
    let evidence = format!(
        "{} of the requests failed ({}), mostly with {cause}{}.",
        show::percent(error_rate),
        show::count(failed),
        logged.unwrap_or_default(),
    );
    let trust = if error_rate >= INVALID_ERROR_RATE { Trust::Invalid } else { Trust::Doubtful };
    Alarm::new(FindingId::MostlyErrors, trust, evidence, advice)
}

/// The most frequent status of 400 or more.
fn top_error_status(observed: &Observation) -> Option<u16> {
    let errors = observed.responses?.statuses.iter().filter(|(status, _)| status.0 >= 400);
    errors.max_by_key(|(_, count)| **count).map(|(status, _)| status.0)
}

fn general_advice(observed: &Observation, try_one: &str) -> String {
    match Logged::find(observed.server, LogErrorKind::BackEnd) {
        Some(_) => "Check that the backend is running. If it is, lower the load.".to_owned(),
        None => fix_or_lower_load(try_one),
    }
}

fn fix_or_lower_load(try_one: &str) -> String {
    format!("{try_one}. If that fails too, fix it; if not, lower the load.")
}

/// A step counts as one failure, however many of its redirects and assets succeed.
fn mostly_failed_steps(run: &Measurement) -> Option<Alarm> {
    let (error_rate, alarm) = mostly_failed(&run.whole_steps()?, run.step_noun())?;
    Some(if error_rate >= INVALID_ERROR_RATE { Alarm { trust: Trust::Invalid, ..alarm } } else { alarm })
}

/// One failure ends an iteration, however many requests succeeded before it.
fn mostly_failed_iterations(run: &Measurement) -> Option<Alarm> {
    mostly_failed(run.iterations.as_ref()?, run.setup.unit()).map(|(_, alarm)| alarm)
}

fn mostly_failed(all: &Part, noun: &str) -> Option<(f64, Alarm)> {
    let failed = all.failed.saturating_sub(all.errors.get(&ErrorKind::Generator).copied().unwrap_or(0));
    let error_rate = Some(share(failed, failed + all.ok)).filter(|rate| *rate >= DOUBTFUL_ERROR_RATE)?;
    let first = all.error_example.as_ref().map(|example| format!(". The first error: {example}"));
    let evidence =
        format!("{} of the {noun}s failed{}.", show::percent(error_rate), first.unwrap_or_default());
    let advice = fix_or_lower_load("Run a single iteration (--debug)");
    Some((error_rate, Alarm::doubt(FindingId::MostlyErrors, evidence, advice)))
}

/// A retry hides a lost request. That is fair only if the server was closing an idle connection.
pub fn requests_dropped(run: &Measurement, observed: &Observation) -> Option<Alarm> {
    let dropped = run.requests.dropped;
    let share = share(dropped, run.requests.sent);
    (dropped >= 3 && share >= 0.005).then(|| {
        let evidence = format!(
            "The server dropped {} ({}) without a response, on connections that were in use. They were retried, and \
             are not counted as failures.",
            show::counted(dropped, "request"),
            show::percent(share.min(1.0)),
        );
        let advice = "Look in the server's log for worker processes that crash, time out or are recycled. With \
                      --no-keepalive nothing is retried, and such requests fail.";
        Alarm::doubt(FindingId::RequestsDropped, evidence, advice).about(observed.server_name())
    })
}

/// The server stopped responding, or accepted the requests and never responded.
pub fn server_hung(run: &Measurement) -> Option<Alarm> {
    let never_responded = run.whole().statuses.is_empty() && run.requests.failed == 0;
    if let Some(ms) = run.waiting.oldest_ms.filter(|ms| never_responded && *ms >= 500.0) {
        let evidence = format!("No response came at all. Requests waited up to {}.", show::millis(ms));
        let advice = "Check that the server answers a single request, with curl for example. If it is only slow, run \
                      for longer.";
        return Some(Alarm::new(FindingId::ServerHung, Trust::Invalid, evidence, advice));
    }
    let evidence = format!("No response came in the last {} of the run.", show::millis(run.hung_for_ms()?));
    let advice =
        "Check whether the server crashed or is stuck. The percentiles cover only the time before that.";
    Some(Alarm::doubt(FindingId::ServerHung, evidence, advice))
}

pub fn only_redirects(observed: &Observation) -> Option<Alarm> {
    let responses = observed.responses?;
    let redirects = responses.with_status(300..=399) - responses.with_status(304..=304);
    let share = share(redirects, responses.statuses.values().sum());
    (share >= 0.9).then(|| {
        let to = responses.first_redirect.map(|to| format!(", the first to {}", secrets::mask_url(to)));
        let evidence = format!("{} of the responses were redirects{}.", show::percent(share), to.unwrap_or_default());
        let advice = "Test the URL that they redirect to. If that is a login page, send the cookie or token that the \
                      server needs.";
        Alarm::doubt(FindingId::OnlyRedirects, evidence, advice)
    })
}

pub fn cache_only(run: &Measurement, observed: &Observation) -> Option<Alarm> {
    let hit_rate = share(run.responses.cache_hits, run.requests.ok);
    // A few misses can be all that an origin can take.
    let origin_was_busy =
        observed.cpu.tiers.iter().any(|usage| usage.tier.role == Role::BackEnd && usage.used >= 0.25);
    (hit_rate >= 0.95 && !origin_was_busy).then(|| {
        let evidence = format!(
            "{} of the responses were cache hits, so the origin was hardly tested.",
            show::percent(hit_rate)
        );
        let advice = "Send what real users send, if they miss the cache: cookies, other URLs and writes.";
        Alarm::note(FindingId::CacheOnly, evidence, advice).about(observed.server_name())
    })
}

pub fn ignored_or_guessed(run: &Measurement) -> Option<Alarm> {
    let sentences = Some(Note::sentences(&run.steps)).filter(|sentences| !sentences.is_empty())?;
    let advice = "Run it with --debug, and check that the requests that follow are the ones you intended.";
    Some(Alarm::note(FindingId::IgnoredOrGuessed, sentences.join(" "), advice))
}

pub fn keepalive_refused(run: &Measurement, observed: &Observation) -> Option<Alarm> {
    let (closed, responses) = (run.connections.closed_by_server, run.statuses.values().sum());
    // Many servers close the connection after an error, whatever their setting.
    let after_successes = closed.saturating_sub(run.errors_of(ErrorKind::Status));
    let closes_most = after_successes >= 2 && share(after_successes, run.requests.ok) >= 0.8;
    // A server at its connection limit closes idle connections to accept new ones.
    let is_explained = rejections::connection_limit(observed).is_some()
        || rejections::connections_rejected(run, observed).is_some();
    (run.setup.keep_alive && closes_most && !is_explained).then(|| {
        let evidence = format!(
            "plimsoll asked for keep-alive, but the server closed the connection after {} of its responses.",
            show::percent(share(closed, responses).min(1.0)),
        );
        let setting = match observed.server_name() {
            "nginx" => " (keepalive_timeout)",
            "apache" | "apache2" | "httpd" => " (KeepAlive On)",
            _ => "",
        };
        let advice = format!(
            "Turn on keep-alive in the server{setting}. If it is off on purpose, add --no-keepalive."
        );
        Alarm::doubt(FindingId::KeepaliveRefused, evidence, advice).about(observed.server_name())
    })
}
