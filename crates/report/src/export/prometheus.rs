//! A run's metrics so far, in Prometheus's text format.

use std::collections::BTreeMap;
use std::fmt::Display;

use plimsoll_model::Histogram;
use plimsoll_model::result::{ErrorKind, Measurement, SeriesValue, Status};

/// The upper bounds of the latency's buckets, in seconds.
const BOUNDS: [f64; 17] = [
    0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0,
    30.0,
];

/// The counters, summed over all of a command's runs.
#[derive(Clone, Default)]
pub struct Totals {
    sent: u64,
    ok: u64,
    statuses: BTreeMap<Status, u64>,
    errors: BTreeMap<ErrorKind, u64>,
    connections: u64,
    bytes_received: u64,
    latency: Histogram,
    /// A workload's own metrics, by name and then by labels.
    counters: BTreeMap<String, BTreeMap<Labels, u64>>,
    timings: BTreeMap<String, BTreeMap<Labels, Histogram>>,
}

type Labels = BTreeMap<String, String>;

impl Totals {
    pub fn add(&mut self, run: &Measurement) {
        self.sent += run.requests.sent;
        self.ok += run.requests.ok;
        run.statuses.iter().for_each(|(status, count)| *self.statuses.entry(*status).or_default() += count);
        run.errors.iter().for_each(|(kind, count)| *self.errors.entry(*kind).or_default() += count);
        self.connections += run.connections.opened;
        self.bytes_received += run.bytes.received;
        self.latency.merge(&run.histograms.latency);
        for series in &run.metrics {
            let name = identifier(&series.name);
            let labels = series.tags.iter().map(|(tag, value)| (label_name(tag), value.clone())).collect();
            match &series.value {
                SeriesValue::Counter { count, .. } => {
                    *self.counters.entry(name).or_default().entry(labels).or_default() += count;
                }
                SeriesValue::Timing { histogram, .. } => {
                    self.timings.entry(name).or_default().entry(labels).or_default().merge(histogram);
                }
            }
        }
    }
}

fn identifier(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

/// A label must start with a letter, and histograms reserve `le`.
fn label_name(tag: &str) -> String {
    let is_allowed = tag.starts_with(|c: char| c.is_ascii_alphabetic()) && tag != "le";
    format!("{}{}", if is_allowed { "" } else { "tag_" }, identifier(tag))
}

/// `earlier` covers the runs that have ended, and `running` is the one in progress.
pub fn metrics(earlier: &Totals, running: Option<&Measurement>) -> String {
    let (mut page, mut totals) = (Page::default(), earlier.clone());
    running.into_iter().for_each(|run| totals.add(run));
    page.one("requests_sent_total", "counter", "Requests sent.", totals.sent);
    page.one("requests_ok_total", "counter", "Requests that succeeded.", totals.ok);
    page.one(
        "requests_failed_total",
        "counter",
        "Requests that failed.",
        totals.errors.values().sum::<u64>(),
    );
    page.each("errors_total", "counter", "Failed requests, by kind.", "kind", &totals.errors);
    let statuses = totals.statuses.iter().map(|(status, count)| (status.0, count));
    page.each("replies_total", "counter", "Complete responses, by status.", "status", statuses);
    page.one("connections_opened_total", "counter", "Connections established.", totals.connections);
    page.one("received_bytes_total", "counter", "Bytes read from the sockets.", totals.bytes_received);
    page.declare("latency_seconds", "histogram", "Latency of successes and timeouts.");
    page.histogram("latency_seconds", &Labels::new(), &totals.latency);
    for (name, series) in &totals.counters {
        let name = format!("workload_{name}_total");
        page.declare(&name, "counter", "A counter of the workload.");
        series.iter().for_each(|(labels, count)| page.sample(&name, labels, count));
    }
    for (name, series) in &totals.timings {
        let name = format!("workload_{name}_seconds");
        page.declare(&name, "histogram", "A timing of the workload.");
        series.iter().for_each(|(labels, times)| page.histogram(&name, labels, times));
    }
    page.one("measuring", "gauge", "1 while a run is measured.", u8::from(running.is_some()));
    if let Some((run, second)) = running.and_then(|run| Some((run, run.series.last()?))) {
        page.one("requests_in_flight", "gauge", "Requests sent and not yet finished.", second.in_flight);
        page.one("requests_overdue", "gauge", "Requests due and not yet sent.", second.backlog);
        page.one("connections", "gauge", "Connections open.", second.connections);
        if let Some(cores) = second.generator_cpu {
            page.one("generator_cpu_cores", "gauge", "CPU of the generator's busiest thread.", cores);
        }
        let tiers = run.stack.iter().flat_map(|stack| stack.tiers());
        let cpu = tiers.filter_map(|(host, tier)| Some((host.name_of(tier), tier.series.last()?.cpu?)));
        page.each("tier_cpu_cores", "gauge", "CPU of each watched tier.", "tier", cpu);
    }
    page.0
}

#[derive(Default)]
struct Page(String);

impl Page {
    fn declare(&mut self, name: &str, kind: &str, help: &str) {
        self.0 += &format!("# HELP plimsoll_{name} {help}\n# TYPE plimsoll_{name} {kind}\n");
    }

    fn sample(&mut self, name: &str, labels: &Labels, value: impl Display) {
        let label = |(label, text): (&String, &String)| {
            let text = plimsoll_model::show::printable(text).replace('\\', "\\\\").replace('"', "\\\"");
            format!("{label}=\"{text}\"")
        };
        let labels = Vec::from_iter(labels.iter().map(label)).join(",");
        let labels = if labels.is_empty() { labels } else { format!("{{{labels}}}") };
        self.0 += &format!("plimsoll_{name}{labels} {value}\n");
    }

    fn one(&mut self, name: &str, kind: &str, help: &str, value: impl Display) {
        self.declare(name, kind, help);
        self.sample(name, &Labels::new(), value);
    }

    fn each(
        &mut self,
        name: &str,
        kind: &str,
        help: &str,
        label: &str,
        samples: impl IntoIterator<Item = (impl Display, impl Display)>,
    ) {
        self.declare(name, kind, help);
        for (key, value) in samples {
            self.sample(name, &[(label.to_owned(), key.to_string())].into(), value);
        }
    }

    fn histogram(&mut self, name: &str, labels: &Labels, times: &Histogram) {
        let (count, mut bucket) = (times.count(), labels.clone());
        let within = BOUNDS.map(|bound| (bound.to_string(), count - times.count_above(bound * 1e3)));
        for (bound, count) in within.into_iter().chain([("+Inf".to_owned(), count)]) {
            bucket.insert("le".to_owned(), bound);
            self.sample(&format!("{name}_bucket"), &bucket, count);
        }
        self.sample(&format!("{name}_sum"), labels, times.mean_ms().unwrap_or(0.0) * count as f64 / 1e3);
        self.sample(&format!("{name}_count"), labels, count);
    }
}

#[cfg(test)]
mod tests {
    use plimsoll_model::result::Series;

    use super::*;

    #[test]
    fn counters_continue_from_one_run_to_the_next() {
        let mut run = Measurement::default();
        run.requests.ok = 10;
        run.errors.insert(ErrorKind::Timeout, 1);
        run.histograms.latency.record(3_000_000, 10);
        let series = |name: &str, tag: &str, value| Series {
            name: name.to_owned(),
            tags: [(tag.to_owned(), "a\"b".to_owned())].into(),
            value,
        };
        let (ms, histogram) =
            (run.histograms.latency.distribution(), Box::new(run.histograms.latency.clone()));
        run.metrics = vec![
            series("cart.added", "shop-id", SeriesValue::Counter { count: 3, example: None }),
            series("checkout", "le", SeriesValue::Timing { ms, histogram }),
        ];
        let mut earlier = Totals::default();
        earlier.add(&run);
        let page = metrics(&earlier, Some(&run));
        for line in [
            "plimsoll_requests_ok_total 20",
            "plimsoll_errors_total{kind=\"timeout\"} 2",
            "plimsoll_latency_seconds_bucket{le=\"0.0025\"} 0",
            "plimsoll_latency_seconds_bucket{le=\"0.005\"} 20",
            "plimsoll_latency_seconds_sum 0.06",
            r#"plimsoll_workload_cart_added_total{shop_id="a\"b"} 6"#,
            r#"plimsoll_workload_checkout_seconds_bucket{le="0.005",tag_le="a\"b"} 20"#,
        ] {
            assert!(page.lines().any(|shown| shown == line), "{line} is not in\n{page}");
        }
    }
}
