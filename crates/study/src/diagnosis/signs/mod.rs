//! Facts that several rules rest on.

pub mod cores;
pub mod load;
pub mod queue;
pub mod steps;

use plimsoll_model::Histogram;
use plimsoll_model::result::{Host, LogError, Measurement, Tier};
use plimsoll_model::show;

/// What stands in a sentence for a server whose process was not seen.
pub const UNNAMED_SERVER: &str = "the server";

/// Every watched machine.
pub fn hosts(run: &Measurement) -> impl Iterator<Item = &Host> {
    run.stack.iter().flat_map(|stack| &stack.hosts)
}

/// Every tier that is known to be of the stack, the front first, with its machine.
pub fn tiers(run: &Measurement) -> impl Iterator<Item = (&Host, &Tier)> {
    run.stack.iter().flat_map(|stack| stack.known_tiers())
}

pub fn front(run: &Measurement) -> Option<&Tier> {
    Some(run.stack.as_ref()?.front()?.1)
}

/// What to call the server when a sign does not point at one tier.
pub fn server_name(run: &Measurement) -> &str {
    front(run).map_or(UNNAMED_SERVER, |tier| &tier.name)
}

/// Whether a program's usual work is to pass requests on.
pub fn is_proxy(name: &str) -> bool {
    ["nginx", "openresty", "haproxy", "varnish", "caddy", "envoy", "traefik", "docker-proxy"]
        .iter()
        .any(|proxy| name.starts_with(proxy))
}

/// Who made a complaint, and the complaint as a clause: `nginx logged "…" 3 times`.
pub fn quoted<'a>(run: &'a Measurement, complaint: &'a LogError) -> (&'a str, String) {
    let log = run.logs.errors.iter().find(|log| log.complaints.contains(complaint));
    let writer = tiers(run).find(|(_, tier)| log.is_some_and(|log| tier.log_files.contains(&log.path)));
    let name = complaint.server.as_deref().or(writer.map(|(_, tier)| tier.name.as_str()));
    let name = name.unwrap_or_else(|| server_name(run));
    let times = if complaint.lines == 1 { "once".to_owned() } else { show::counted(complaint.lines, "time") };
    (name, format!("{name} logged “{}” {times}", complaint.quote))
}

/// `part` as a share of `whole`; 0 of nothing.
pub fn share(part: u64, whole: u64) -> f64 {
    part as f64 / whole.max(1) as f64
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.into_iter().fold((0.0, 0), |(sum, count), value| (sum + value, count + 1));
    (count > 0).then(|| sum / f64::from(count))
}

/// The least and the greatest.
pub fn range(values: impl IntoIterator<Item = f64>) -> Option<(f64, f64)> {
    values.into_iter().map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

/// All of a histogram's times added up.
pub fn total_ms(histogram: &Histogram) -> f64 {
    histogram.mean_ms().unwrap_or(0.0) * histogram.count() as f64
}
