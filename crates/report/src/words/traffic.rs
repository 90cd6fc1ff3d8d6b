//! The traffic in an access log.

use plimsoll_model::result::{Route, Traffic};
use plimsoll_model::show;

pub fn source(traffic: &Traffic) -> String {
    match &traffic.files[..] {
        [only] if only.name == "-" => "standard input".to_owned(),
        [only] => only.name.clone(),
        several => show::counted(several.len() as u64, "file"),
    }
}

/// From the first request to the last.
pub fn covered(traffic: &Traffic) -> String {
    format!("{} to {} {}", clock(&traffic.rates.first_at), clock(&traffic.rates.last_at), zone(traffic))
}

pub fn clock(iso: &str) -> String {
    iso.trim_end_matches('Z').replace('T', " ")
}

pub fn zone(traffic: &Traffic) -> &'static str {
    if traffic.files.iter().all(|file| file.unzoned == file.requests) { "as logged" } else { "UTC" }
}

pub fn span(seconds: u64) -> String {
    match seconds as f64 {
        seconds @ 172_800.0.. => format!("{} days", show::number(seconds / 86_400.0)),
        seconds @ 7_200.0.. => format!("{} hours", show::number(seconds / 3_600.0)),
        seconds => show::seconds(seconds),
    }
}

pub fn requests(route: &Route) -> String {
    super::marked(show::count(route.requests), route.uncounted_at_most > 0)
}
