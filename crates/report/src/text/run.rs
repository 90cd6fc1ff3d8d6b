//! The summary of one run: the figures that matter most first, and nothing about what did not happen.

use std::collections::BTreeMap;

use plimsoll_model::result::{Distribution, EndedBy, ErrorKind, Measurement, RequiredLatency, RunResult};
use plimsoll_model::show;

use super::page::{BAD, Page, STRONG, WARNING};
use super::{crash, logs, stack, verdict, visits, workers};
use crate::words::run::{threads, waited_to_be_sent};
use crate::words::{if_any, join};

/// All that follows the [heading](super::heading).
pub fn run(result: &RunResult) -> String {
    let (mut page, run) = (Page::default(), &result.measurement);
    page.gap();
    ending(&mut page, run);
    speed(&mut page, result);
    visits::totals(&mut page, run);
    requests(&mut page, run);
    visits::asides(&mut page, run);
    visits::table(&mut page, run);
    page.gap();
    phases(&mut page, run);
    connections(&mut page, run);
    generator(&mut page, run);
    workers::write(&mut page, &run.fleet);
    stack::write(&mut page, run, "plimsoll");
    logs::write(&mut page, run);
    crash::write(&mut page, run);
    verdict::requirements(&mut page, &result.requirements);
    verdict::of_run(&mut page, result);
    page.finish()
}

/// What follows another tool's report: the figures that it lacks, and the verdict.
pub fn aside(result: &RunResult) -> String {
    let (mut page, run) = (Page::default(), &result.measurement);
    page.gap();
    page.line(STRONG, "plimsoll's verdict");
    ending(&mut page, run);
    speed(&mut page, result);
    requests(&mut page, run);
    visits::asides(&mut page, run);
    logs::write(&mut page, run);
    verdict::requirements(&mut page, &result.requirements);
    verdict::of_run(&mut page, result);
    page.finish()
}

/// The rate and the latency. Where steps have redirects or assets, those of single requests come second.
fn speed(page: &mut Page, result: &RunResult) {
    let (run, steps) = (&result.measurement, result.measurement.whole_steps());
    let rate = |per_second: Option<f64>, what: &str| {
        per_second.map_or("not measured".to_owned(), |rate| format!("{} {what} a second", show::number(rate)))
    };
    let required = RequiredLatency::all_of(result);
    let Some(steps) = steps else {
        page.styled_row("Rate", STRONG, &rate(run.requests.ok_per_second, "successes"));
        return latency(page, run, &required);
    };
    let noun = run.step_noun();
    page.styled_row("Rate", STRONG, &rate(steps.ok_per_second, &format!("successful {noun}s")));
    match percentiles(&steps.latency_ms, &steps.latency_at_least_ms, &required) {
        figures if figures.is_empty() => {
            page.row("Latency", &format!("not measured: no {noun} succeeded or timed out"));
        }
        figures => page.styled_row("Latency", STRONG, &figures),
    }
    let single = [("p50", run.latency_ms.p50), ("p99", run.latency_ms.p99)]
        .map(|(name, ms)| Some(format!("{name} {}", show::millis(ms?))));
    let first = format!("with each redirect and asset, {}", rate(run.requests.ok_per_second, "successes"));
    page.row("  requests", &join([Some(first)].into_iter().chain(single), "   "));
    once_sent(page, run);
}

fn ending(page: &mut Page, run: &Measurement) {
    let cause = match run.ended_by {
        EndedBy::Time | EndedBy::Count => return,
        EndedBy::Fault if run.fleet.incomplete => return workers::warn_if_incomplete(page, &run.fleet),
        EndedBy::Data => "every row of a unique data file had been used",
        EndedBy::Rule if let Some(requirement) = run.stopped_by() => &format!("'{requirement}' was broken"),
        EndedBy::Rule => "a rule of the test's own stopped it",
        EndedBy::Signal => "interrupted",
        EndedBy::Unreachable => "the server could not be reached",
        EndedBy::Fault => "plimsoll could not go on",
    };
    let is_before_load = run.ended_by == EndedBy::Signal && run.requests.sent == 0 && run.warmup.is_none();
    let when = if is_before_load && run.once.is_some() {
        "while users logged in".to_owned()
    } else if run.seconds > 0.0 {
        format!("after {}", show::seconds(run.seconds))
    } else {
        "before measuring".to_owned()
    };
    page.styled_row("Ended early", WARNING, &format!("{when}: {cause}"));
}

fn latency(page: &mut Page, run: &Measurement, required: &[RequiredLatency]) {
    if run.latency_ms.count == 0 {
        let waited =
            run.waiting.oldest_ms.map(|ms| format!("; the longest wait was at least {}", show::millis(ms)));
        let words = format!("not measured: no request succeeded or timed out{}", waited.unwrap_or_default());
        return page.row("Latency", &words);
    }
    page.styled_row("Latency", STRONG, &percentiles(&run.latency_ms, &run.latency_at_least_ms, required));
    once_sent(page, run);
}

fn percentiles(
    times: &Distribution,
    at_least: &BTreeMap<String, f64>,
    required: &[RequiredLatency],
) -> String {
    let is_shown = |name: &str| {
        ["p50", "p90", "p99", "p99.9", "max"].contains(&name) || required.iter().any(|each| each.name == name)
    };
    let shown = times.named().into_iter().filter(|(name, _)| is_shown(name));
    let figures = shown.map(|(name, ms)| match at_least.get(name) {
        Some(bound) => Some(format!("{name} at least {}", show::millis(*bound))),
        None => ms.map(|ms| format!("{name} {}", show::millis(ms))),
    });
    join(figures, "   ")
}

fn once_sent(page: &mut Page, run: &Measurement) {
    if let Some((p50, p99)) = run.service_ms.p50.zip(run.service_ms.p99).filter(|_| waited_to_be_sent(run)) {
        page.row("  once sent", &format!("p50 {}   p99 {}", show::millis(p50), show::millis(p99)));
    }
}

fn requests(page: &mut Page, run: &Measurement) {
    let requests = &run.requests;
    let failed_share = requests.failed_share().filter(|share| *share > 0.0);
    let outcomes = [
        Some(format!("{} ok", show::count(requests.ok))),
        Some(
            format!("{} failed", show::count(requests.failed))
                + &failed_share.map_or(String::new(), |share| format!(" ({})", show::percent(share))),
        ),
        if_any(requests.unfinished, "unfinished"),
    ];
    let sent = format!(
        "{} sent in {}: {}",
        show::count(requests.sent),
        show::seconds(run.seconds),
        join(outcomes, ", ")
    );
    let more = [
        Some(sent),
        if_any(requests.unsent, "due and never sent"),
        run.waiting.oldest_ms.map(|ms| format!("the oldest had waited {}", show::millis(ms))),
        if_any(requests.retried, "sent again after the server closed or refused"),
        if_any(requests.dropped, "of those dropped without notice"),
    ];
    page.row("Requests", &join(more, "; "));
    if !run.statuses.is_empty() {
        let statuses = run
            .statuses
            .iter()
            .map(|(status, count)| Some(format!("{} × {}", status.0, show::count(*count))));
        page.row("Statuses", &join(statuses, "   "));
    }
    let mut label = "Errors";
    for (kind, count) in &run.errors {
        let example = run.error_examples.get(kind).filter(|_| *kind != ErrorKind::Status);
        let example = example.map_or(" of 400 or more".to_owned(), |example| format!(": {example}"));
        page.styled_row(
            std::mem::take(&mut label),
            BAD,
            &format!("{} × {kind}{example}", show::count(*count)),
        );
    }
    if let Some(warmup) = &run.warmup {
        let (sent, failed) = (show::count(warmup.requests.sent), show::count(warmup.requests.failed));
        page.row("Warm-up", &format!("{sent} sent, {failed} failed; not in the figures above"));
    }
}

fn phases(page: &mut Page, run: &Measurement) {
    let phases = &run.phases_ms;
    let named = [
        ("connect", phases.connect),
        ("TLS", phases.tls),
        ("first byte", phases.first_byte),
        ("transfer", phases.transfer),
    ];
    let medians =
        join(named.map(|(name, times)| Some(format!("{name} {}", show::millis(times.p50?)))), "   ");
    if !medians.is_empty() {
        page.row("Medians", &medians);
    }
}

fn connections(page: &mut Page, run: &Measurement) {
    let (connections, negotiated) = (&run.connections, &run.negotiated);
    if negotiated.addresses.is_empty() {
        return;
    }
    let addresses = join(negotiated.addresses.keys().cloned().map(Some), " and ");
    let in_warmup = run.warmup.as_ref().map_or(0, |warmup| warmup.connections.opened);
    let counts = [
        Some(format!("{} opened to {addresses}", show::count(connections.opened))),
        if_any(in_warmup, "more in the warm-up"),
        if_any(connections.closed_by_server, "closed by the server"),
        if_any(connections.closed_for_room, "closed in think time for want of descriptors"),
        if_any(connections.stray_bytes, "dropped for bytes after a response's end"),
    ];
    page.row("Connections", &join(counts, ", "));
    if let Some(limit) = negotiated.stream_limit {
        let words =
            format!("the server allows {limit} on a connection; the rest waited, which is in the latency");
        page.styled_row("Streams", WARNING, &words);
    }
    if let Some(tls) = &negotiated.tls {
        let handshakes = format!(
            "{} full, {} resumed",
            show::count(connections.tls_full),
            show::count(connections.tls_resumed)
        );
        let agreed = join([Some(tls.version.clone()), Some(tls.cipher.clone()), tls.key_group.clone()], ", ");
        page.row("TLS", &format!("{agreed}; handshakes: {handshakes}"));
    }
    let responses: u64 = run.statuses.values().sum();
    if responses > 0 && run.seconds > 0.0 {
        let parts = [
            negotiated.http.clone().map(|http| {
                negotiated.server.as_ref().map_or(http.clone(), |server| format!("{http} from {server}"))
            }),
            Some(format!("bodies of {}", show::bytes(run.bytes.body as f64 / responses as f64))),
            negotiated.content_encoding.clone(),
            Some(format!("{}/s in", show::bytes(run.bytes.received as f64 / run.seconds))),
            Some(format!("{}/s out", show::bytes(run.bytes.sent as f64 / run.seconds))),
        ];
        page.row("Responses", &join(parts, ", "));
    }
}

fn generator(page: &mut Page, run: &Measurement) {
    let generator = &run.generator;
    let parts = [
        Some(threads(generator)),
        generator
            .busiest_thread_cpu
            .map(|share| format!("{} of a core at the busiest", show::percent(share))),
        generator.lag_ms.p99.map(|ms| format!("{} behind schedule at p99", show::millis(ms))),
    ];
    page.row("Generator", &join(parts, ", "));
}

#[cfg(test)]
mod tests {
    use plimsoll_model::result::Verdict;

    use super::*;

    fn summary(measurement: Measurement) -> String {
        run(&RunResult::new(measurement, Vec::new(), Verdict::default()))
    }

    #[test]
    fn a_figure_that_waits_would_raise_is_shown_as_a_bound() {
        let mut measurement = Measurement::default();
        measurement.histograms.latency.record(2_000_000, 100);
        measurement.latency_ms = measurement.histograms.latency.distribution();
        measurement.latency_at_least_ms.insert("p99".to_owned(), 900.0);
        assert!(summary(measurement).contains("p90 2 ms   p99 at least 900 ms"));
    }

    #[test]
    fn a_server_cannot_write_to_the_terminal() {
        let mut measurement = Measurement::default();
        measurement.errors.insert(ErrorKind::Protocol, 1);
        measurement.error_examples.insert(ErrorKind::Protocol, "\x1b]0;title\x07".to_owned());
        let text = summary(measurement);
        assert!(text.contains("\\u{1b}]0;title") && !text.contains('\x07'), "{text}");
    }
}
