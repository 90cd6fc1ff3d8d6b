//! The latency of one run, and of its phases.

use std::collections::BTreeMap;

use plimsoll_model::result::{Distribution, Measurement, Part, RequiredLatency};
use plimsoll_model::show;

use crate::document::{Block, Column, Fact, Tone};
use crate::view::format;

/// Names the latency of single requests, beside that of whole steps with their redirects and assets.
pub const SINGLE_REQUESTS: &str = "Per request";
/// Latency without the wait to be sent.
pub const SERVICE_TIME: &str = "Service time";

/// A distribution, with the lower bounds that unanswered requests put on its statistics.
#[derive(Clone, Copy)]
pub struct Latency<'a> {
    times: &'a Distribution,
    lower_bounds: Option<&'a BTreeMap<String, f64>>,
}

impl<'a> Latency<'a> {
    pub fn exact(times: &'a Distribution) -> Self {
        Self { times, lower_bounds: None }
    }

    pub fn of_requests(run: &'a Measurement) -> Self {
        Self { times: &run.latency_ms, lower_bounds: Some(&run.latency_at_least_ms) }
    }

    pub fn of_part(part: &'a Part) -> Self {
        Self { times: &part.latency_ms, lower_bounds: Some(&part.latency_at_least_ms) }
    }

    /// One statistic, by its name in the JSON.
    pub fn get(self, name: &str) -> Option<String> {
        let bound = self.lower_bounds.and_then(|bounds| bounds.get(name)).map(|ms| (*ms, true));
        let exact = || Some((self.times.named().into_iter().find(|(known, _)| *known == name)?.1?, false));
        bound.or_else(exact).map(format::latency)
    }

    /// `p50 2 ms` for each statistic that was measured.
    pub fn labelled(self, names: &[&str]) -> Vec<String> {
        let labelled = |name: &&str| Some(format!("{name} {}", self.get(name)?.replace('≥', "at least ")));
        names.iter().filter_map(labelled).collect()
    }
}

/// The usual statistics and the required ones: of whole `steps`, if those are more than single requests.
pub fn summary(run: &Measurement, steps: Option<&Part>, required: &[RequiredLatency]) -> Fact {
    let latency = steps.map_or(Latency::of_requests(run), Latency::of_part);
    if latency.times.count == 0 {
        let noun = if steps.is_some() { run.step_noun() } else { "request" };
        let waited =
            run.waiting.oldest_ms.map(|ms| format!("the longest wait was at least {}", show::millis(ms)));
        let cause = format!("not measured: no {noun} succeeded or timed out");
        return Fact::new("Latency", format::join([Some(cause), waited], "; "));
    }
    let is_shown = |name: &&str| {
        ["p50", "p90", "p99", "p99.9", "max"].contains(name) || required.iter().any(|each| each.name == *name)
    };
    let names = Vec::from_iter(latency.times.named().into_iter().map(|(name, _)| name).filter(is_shown));
    Fact::inline("Latency", latency.labelled(&names)).tone(Tone::Strong)
}

/// Whether waiting to be sent made a difference to the latency.
pub fn includes_send_delay(run: &Measurement) -> bool {
    run.latency_ms.p99.zip(run.service_ms.p99).is_some_and(|(latency, service)| latency > service * 1.2 + 1.0)
}

pub fn service_time(run: &Measurement) -> Fact {
    let names: &[&str] = if includes_send_delay(run) { &["p50", "p99"] } else { &[] };
    Fact::inline(SERVICE_TIME, Latency::exact(&run.service_ms).labelled(names))
}

fn phases(run: &Measurement) -> [(&'static str, &Distribution); 4] {
    let phases = &run.phases_ms;
    [
        ("connect", &phases.connect),
        ("TLS", &phases.tls),
        ("first byte", &phases.first_byte),
        ("transfer", &phases.transfer),
    ]
}

pub fn phase_medians(run: &Measurement) -> Fact {
    let median = |(name, times): (_, &Distribution)| Some(format!("{name} {}", show::millis(times.p50?)));
    Fact::inline("Phases (p50)", phases(run).into_iter().filter_map(median))
}

/// Every statistic of the latency and of its phases.
pub fn table(run: &Measurement) -> Option<Block> {
    let steps = run.whole_steps();
    let rows = [
        steps.as_ref().map(|steps| ("Latency", Latency::of_part(steps))),
        Some((if steps.is_some() { SINGLE_REQUESTS } else { "Latency" }, Latency::of_requests(run))),
        includes_send_delay(run).then_some((SERVICE_TIME, Latency::exact(&run.service_ms))),
        Some(("Failures", Latency::exact(&run.failure_ms))),
    ];
    let rows =
        rows.into_iter().flatten().chain(phases(run).map(|(name, times)| (name, Latency::exact(times))));
    let rows: Vec<_> = rows.filter(|(_, latency)| latency.times.count > 0).collect();
    let first = [
        Column::text("", &rows, |(name, _)| Some(show::capitalised(name))),
        Column::numeric("Samples", &rows, |(_, latency)| Some(show::count(latency.times.count))),
    ];
    let statistics = ["mean", "p50", "p90", "p95", "p99", "p99.9", "max"]
        .map(|name| Column::numeric(name, &rows, |(_, latency)| latency.get(name)));
    Block::table(first.into_iter().chain(statistics))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_percentile_that_unanswered_requests_raise_is_shown_as_a_bound() {
        let mut run = Measurement::default();
        run.histograms.latency.record(2_000_000, 100);
        run.latency_ms = run.histograms.latency.distribution();
        run.latency_at_least_ms.insert("p99".to_owned(), 900.0);
        assert_eq!(summary(&run, None, &[]).values[1..3], ["p90 2 ms", "p99 at least 900 ms"]);
    }
}
