//! The counts of one run: requests, errors, connections and bytes. Nothing is said of what did not happen.

use plimsoll_model::result::{Distribution, ErrorKind, Generator, Measurement, Negotiated, Requests};
use plimsoll_model::show;

use super::latency;
use crate::document::{Block, Fact, Section, Tone};
use crate::view::format::{self, byte_rate, counted_if_any, if_any, join};

const MAX_SKIPPED_ORIGINS: usize = 5;

/// What happened to the requests, and what was counted separately or not sent.
pub fn outcomes(run: &Measurement) -> Vec<Fact> {
    let errors = run.errors.iter().map(|(kind, count)| {
        let example = match run.error_examples.get(kind) {
            _ if *kind == ErrorKind::Status => " of 400 or more".to_owned(),
            example => example.map_or(String::new(), |example| format!(": {example}")),
        };
        format!("{} × {kind}{example}", show::count(*count))
    });
    let separate = |requests: &Requests| {
        let [sent, failed] = [requests.sent, requests.failed].map(show::count);
        format!("{sent} sent, {failed} failed; not included in the metrics above")
    };
    let once_errors = run.once.iter().flat_map(|once| once.error_examples.values().cloned());
    vec![
        Fact::new("Requests", counts(run)),
        Fact::inline("Statuses", format::statuses(&run.statuses)),
        Fact::lines("Errors", errors).tone(Tone::Bad),
        Fact::new("Warm-up", run.warmup.as_ref().map(|warmup| separate(&warmup.requests))),
        Fact::new("Once steps", run.once.as_ref().map(|once| separate(&once.requests))),
        Fact::lines("Once errors", once_errors).tone(Tone::Bad),
        Fact::new("Logins", logins(run)),
        Fact::new("Cache", cache(run)),
        Fact::new("Skipped", skipped(run)).tone(Tone::Warning),
    ]
}

fn counts(run: &Measurement) -> String {
    let requests = &run.requests;
    let share = requests.failed_share().filter(|share| *share > 0.0);
    let share = share.map_or(String::new(), |share| format!(" ({})", show::percent(share)));
    let [sent, ok, failed] = [requests.sent, requests.ok, requests.failed].map(show::count);
    let ended = format!("{sent} sent in {}: {ok} ok, {failed} failed{share}", show::seconds(run.seconds));
    let parts = [
        Some(join([Some(ended), if_any(requests.unfinished, "unfinished")], ", ")),
        if_any(requests.unsent, "due but never sent"),
        run.waiting.oldest_ms.map(|ms| format!("the oldest had waited {}", show::millis(ms))),
        if_any(requests.retried, "retried after the server closed or refused"),
        if_any(requests.dropped, "of those dropped without notice"),
    ];
    join(parts, "; ")
}

/// When users logged in, and what that cost.
fn logins(run: &Measurement) -> Option<String> {
    let logins = run.logins?;
    let before = if_any(logins.before, "before the load")
        .map(|count| format!("{count}, in {}", show::seconds(logins.before_seconds)));
    let retried = counted_if_any(logins.repeated_requests, "request")
        .map(|requests| format!("{requests} retried because the server was busy"));
    let during = run.login_share().map(|share| {
        let [count, time] = [show::count(logins.during), show::seconds(logins.during_seconds)];
        format!(
            "{count} during the measurement, taking {time} in total ({} of all waiting)",
            show::percent(share)
        )
    });
    Some(join([before, retried, during], "; "))
}

fn cache(run: &Measurement) -> Option<String> {
    let side = |times: &Distribution, noun: &str| {
        let median = times.p50.map_or(String::new(), |ms| format!(" (p50 {})", show::millis(ms)));
        format!("{} {noun}{median}", show::count(times.count))
    };
    run.cache_ms
        .as_ref()
        .map(|times| format!("{}, {}", side(&times.hit, "hits"), side(&times.miss, "misses")))
}

fn skipped(run: &Measurement) -> Option<String> {
    run.skipped.first()?;
    let origins = run.skipped.iter().map(|each| format!("{} × {}", each.origin, show::count(each.count)));
    let origins = format::truncated(origins, MAX_SKIPPED_ORIGINS).join(", ");
    Some(format!("{origins}: no requests were sent there; to include an origin, give --allow-host"))
}

/// The connections, and the load generator's own cost.
pub fn transport(run: &Measurement) -> Section {
    let stream_limit = run.negotiated.stream_limit.map(|limit| {
        format!("the server allows {limit} per connection; the rest waited, and the latency includes that")
    });
    let [full, resumed] = [run.connections.tls_full, run.connections.tls_resumed].map(show::count);
    let handshakes = |tls| format!("{tls}; handshakes: {full} full, {resumed} resumed");
    let facts = [
        latency::phase_medians(run),
        Fact::new("Connections", connections(run)),
        Fact::new("Streams", stream_limit).tone(Tone::Warning),
        Fact::new("TLS", tls(&run.negotiated).map(handshakes)),
        Fact::new("Responses", responses(run)),
        Fact::new("Generator", generator(&run.generator)),
    ];
    Section::new("Connections", [Block::facts(facts)]).supporting()
}

fn connections(run: &Measurement) -> Option<String> {
    let connections = &run.connections;
    let in_warmup = run.warmup.as_ref().map_or(0, |warmup| warmup.connections.opened);
    let counts = [
        Some(format!("{} opened to {}", show::count(connections.opened), addresses(&run.negotiated)?)),
        if_any(in_warmup, "more in the warm-up"),
        if_any(connections.closed_by_server, "closed by the server"),
        if_any(connections.closed_for_room, "closed during think time to free file descriptors"),
        if_any(connections.stray_bytes, "closed because of extra bytes after a response"),
    ];
    Some(join(counts, ", "))
}

pub fn addresses(negotiated: &Negotiated) -> Option<String> {
    (!negotiated.addresses.is_empty()).then(|| join(negotiated.addresses.keys().cloned().map(Some), " and "))
}

pub fn tls(negotiated: &Negotiated) -> Option<String> {
    let tls = negotiated.tls.as_ref()?;
    Some(join([Some(tls.version.clone()), Some(tls.cipher.clone()), tls.key_group.clone()], ", "))
}

fn responses(run: &Measurement) -> Option<String> {
    let (negotiated, count) =
        (&run.negotiated, run.statuses.values().map(|count| *count as f64).sum::<f64>());
    let parts = [
        Some(join([negotiated.http.clone(), negotiated.server.clone()], " from ")),
        Some(format!("mean body {}", show::bytes(run.bytes.body as f64 / count))),
        negotiated.content_encoding.clone(),
        Some(format!("{} in", byte_rate(run.bytes.received, run.seconds))),
        Some(format!("{} out", byte_rate(run.bytes.sent, run.seconds))),
    ];
    (count > 0.0 && run.seconds > 0.0).then(|| join(parts, ", "))
}

fn generator(generator: &Generator) -> String {
    let parts = [
        Some(threads(generator)),
        generator.busiest_thread_cpu.map(|cores| format!("busiest thread {} CPU", show::percent(cores))),
        generator.lag_ms.p99.map(|ms| format!("p99 lag {}", show::millis(ms))),
    ];
    join(parts, ", ")
}

pub fn threads(generator: &Generator) -> String {
    let reason = generator.io_fallback.as_ref().map_or(String::new(), |reason| format!(" ({reason})"));
    format!("{} on {}{reason}", show::counted(generator.threads.into(), "thread"), generator.io)
}
