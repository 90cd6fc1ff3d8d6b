//! Values as a plan spells them.

use plimsoll_model::plan::template::Escape;

pub(crate) fn form_encoded(bytes: impl AsRef<[u8]>) -> String {
    Escape::percent_encoded(bytes.as_ref()).replace("%20", "+")
}

pub(crate) fn time(seconds: f64) -> String {
    match (seconds * 1e3).round() as u64 {
        0 => "0s".to_owned(),
        ms if ms % 3_600_000 == 0 => format!("{}h", ms / 3_600_000),
        ms if ms % 60_000 == 0 => format!("{}m", ms / 60_000),
        ms if ms % 100 == 0 && ms >= 1_000 => format!("{}s", ms as f64 / 1e3),
        ms => format!("{ms}ms"),
    }
}

/// The origin, and the path with its query.
pub(crate) fn split_url(url: &str) -> (String, String) {
    let url = url.split('#').next().unwrap_or_default();
    let host = url.find("://").filter(|at| !url[..*at].contains(['/', '?'])).map(|at| at + 3);
    let (origin, rest) =
        url.split_at(host.map_or(0, |host| url[host..].find(['/', '?']).map_or(url.len(), |end| host + end)));
    (origin.to_owned(), if rest.starts_with('/') { rest.to_owned() } else { format!("/{rest}") })
}
