//! Figures and phrases that the text and the pages share, so that the two agree.

pub mod capacity;
pub mod compare;
pub mod crash;
pub mod run;
pub mod setup;
pub mod sweep;
pub mod traffic;

use plimsoll_model::result::{Percentiles, TrialMetrics};
use plimsoll_model::show;

/// Joins the parts that are there.
pub fn join(parts: impl IntoIterator<Item = Option<String>>, separator: &str) -> String {
    parts.into_iter().flatten().collect::<Vec<_>>().join(separator)
}

/// Marks a figure that the true one may be above.
pub fn marked(figure: String, is_lower_bound: bool) -> String {
    if is_lower_bound { format!("≥{figure}") } else { figure }
}

pub fn latency(figures: &TrialMetrics, ms: Option<f64>) -> Option<String> {
    ms.map(|ms| marked(show::millis(ms), figures.latency_is_lower_bound))
}

/// The names of the latency figures that requirements are about, or else p99. There is at least one.
pub fn judged_names<'a>(rows: impl IntoIterator<Item = &'a TrialMetrics>) -> Vec<String> {
    let mut names = Vec::new();
    for required in rows.into_iter().flat_map(|figures| &figures.required_latency) {
        if !names.contains(&required.name) {
            names.push(required.name.clone());
        }
    }
    if names.is_empty() { vec!["p99".to_owned()] } else { names }
}

/// A latency figure by its name, in milliseconds, and whether it is a lower bound.
pub fn latency_named(figures: &TrialMetrics, name: &str) -> Option<(f64, bool)> {
    if let Some(required) = figures.required(name) {
        return Some((required.ms?, required.is_lower_bound));
    }
    let index = Percentiles::PERCENTS.iter().position(|percent| format!("p{percent}") == name)?;
    Some((figures.latency_ms.values()[index]?, figures.latency_is_lower_bound))
}

pub fn shown_latency(figures: &TrialMetrics, name: &str) -> Option<String> {
    latency_named(figures, name).map(|(ms, is_lower_bound)| marked(show::millis(ms), is_lower_bound))
}

/// The `usual` names, and then the others that requirements are about.
pub fn beside_judged<'a>(usual: &[&str], rows: impl IntoIterator<Item = &'a TrialMetrics>) -> Vec<String> {
    let others = judged_names(rows).into_iter().filter(|name| !usual.contains(&name.as_str()));
    usual.iter().map(|name| (*name).to_owned()).chain(others).collect()
}

pub fn range((least, most): (f64, f64)) -> String {
    format!("{}–{}", show::number(least), show::number(most))
}

/// `count` and `what`, unless the count is zero.
pub fn if_any(count: u64, what: &str) -> Option<String> {
    (count > 0).then(|| format!("{} {what}", show::count(count)))
}
