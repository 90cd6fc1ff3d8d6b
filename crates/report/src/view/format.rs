//! Numbers, units and lists as a report writes them.

use std::collections::BTreeMap;

use plimsoll_model::result::{Setup, Status};
use plimsoll_model::show;

/// The unit of a load that has no plan.
pub const REQUEST: &str = "request";

/// What the rates of a study count: requests, pages or iterations.
pub fn load_unit(setup: Option<&Setup>) -> &'static str {
    setup.map_or(REQUEST, Setup::unit)
}

/// `req/s`, `pages/s`.
pub fn rate_unit(unit: &str) -> String {
    if unit == REQUEST { "req/s".to_owned() } else { format!("{unit}s/s") }
}

/// `357 req/s`.
pub fn rate(per_second: f64, unit: &str) -> String {
    format!("{} {}", show::number(per_second), rate_unit(unit))
}

/// An estimate, to two significant digits.
pub fn roughly(value: f64) -> f64 {
    let unit = 10f64.powf((value.log10().floor() - 1.0).max(-2.0));
    (value / unit).round() * unit
}

/// `Peak (req/s)`.
pub fn rate_label(name: &str, unit: &str) -> String {
    format!("{name} ({})", rate_unit(unit))
}

/// Marks a value that the true one may exceed.
pub fn lower_bound_if(value: String, is_lower_bound: bool) -> String {
    if is_lower_bound { format!("≥{value}") } else { value }
}

/// Milliseconds, and whether they are a lower bound.
pub fn latency((ms, is_lower_bound): (f64, bool)) -> String {
    lower_bound_if(show::millis(ms), is_lower_bound)
}

pub fn micros(us: f64) -> String {
    show::millis(us / 1e3)
}

/// A duration, to a tenth of a second.
pub fn rounded_seconds(seconds: f64) -> String {
    show::seconds((seconds * 10.0).round() / 10.0)
}

pub fn byte_rate(bytes: u64, seconds: f64) -> String {
    format!("{}/s", show::bytes(bytes as f64 / seconds.max(1e-6)))
}

pub fn range((min, max): (f64, f64)) -> String {
    format!("{}–{}", show::number(min), show::number(max))
}

/// `200 × 1,785` for each status.
pub fn statuses(counts: &BTreeMap<Status, u64>) -> Vec<String> {
    counts.iter().map(|(status, count)| format!("{} × {}", status.0, show::count(*count))).collect()
}

/// `3 failed`, unless the count is zero.
pub fn if_any(count: u64, what: &str) -> Option<String> {
    (count > 0).then(|| format!("{} {what}", show::count(count)))
}

/// `3 lines`, unless the count is zero.
pub fn counted_if_any(count: u64, noun: &str) -> Option<String> {
    (count > 0).then(|| show::counted(count, noun))
}

/// Joins the parts that exist.
pub fn join(parts: impl IntoIterator<Item = Option<String>>, separator: &str) -> String {
    parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(separator)
}

/// The first `limit` items, and then how many more there are.
pub fn truncated(items: impl IntoIterator<Item = String>, limit: usize) -> Vec<String> {
    let mut items = items.into_iter();
    let mut first: Vec<String> = items.by_ref().take(limit).collect();
    first.extend(if_any(items.count() as u64, "more").map(|more| format!("and {more}")));
    first
}

/// `a`, `a and b`, `a, b and c`.
pub fn list(items: &[String]) -> String {
    match items {
        [rest @ .., last] if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// A variant's name may be any word, such as `both`, so in a sentence it needs quotes.
pub fn quoted(name: &str) -> String {
    format!("\"{name}\"")
}

/// Each item once, in the order first seen.
pub fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = Vec::new();
    for item in items {
        if !seen.contains(&item) {
            seen.push(item);
        }
    }
    seen
}

/// From seconds since 1970-01-01 UTC.
pub fn timestamp(seconds: f64) -> Option<jiff::Timestamp> {
    jiff::Timestamp::from_second(seconds as i64).ok()
}
