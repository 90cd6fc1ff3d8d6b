//! Figures and phrases that the text and the pages share, so that the two agree.

pub mod capacity;
pub mod compare;
pub mod crash;
pub mod run;
pub mod setup;
pub mod sweep;
pub mod traffic;

use plimsoll_model::result::Figures;
use plimsoll_model::show;

/// Joins the parts that are there.
pub fn join(parts: impl IntoIterator<Item = Option<String>>, separator: &str) -> String {
    parts.into_iter().flatten().collect::<Vec<_>>().join(separator)
}

/// Marks a figure that the true one may be above.
pub fn marked(figure: String, is_lower_bound: bool) -> String {
    if is_lower_bound { format!("≥{figure}") } else { figure }
}

pub fn latency(figures: &Figures, ms: Option<f64>) -> Option<String> {
    ms.map(|ms| marked(show::millis(ms), figures.latency_is_lower_bound))
}

pub fn range((least, most): (f64, f64)) -> String {
    format!("{}–{}", show::number(least), show::number(most))
}

/// `count` and `what`, unless the count is zero.
pub fn if_any(count: u64, what: &str) -> Option<String> {
    (count > 0).then(|| format!("{} {what}", show::count(count)))
}
