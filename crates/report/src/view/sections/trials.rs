//! The metrics of a study's trials, steps or variants, side by side.

use plimsoll_model::result::{Percentiles, TrialMetrics, TrialRecord};
use plimsoll_model::show;

use crate::document::{Block, Column, Tone};
use crate::view::format::{self, distinct};

/// The latency statistics that requirements name, or else p99. There is at least one.
pub fn required_statistics<'a>(rows: impl IntoIterator<Item = &'a TrialMetrics>) -> Vec<String> {
    let required = rows.into_iter().flat_map(|metrics| &metrics.required_latency);
    let names = distinct(required.map(|required| required.name.clone()));
    if names.is_empty() { vec!["p99".to_owned()] } else { names }
}

/// The `usual` statistics, and then the required ones.
pub fn statistics<'a>(usual: &[&str], rows: impl IntoIterator<Item = &'a TrialMetrics>) -> Vec<String> {
    distinct(usual.iter().map(|name| (*name).to_owned()).chain(required_statistics(rows)))
}

/// A latency statistic in milliseconds, and whether it is a lower bound.
pub fn latency_ms(metrics: &TrialMetrics, name: &str) -> Option<(f64, bool)> {
    if let Some(required) = metrics.required(name) {
        return Some((required.ms?, required.is_lower_bound));
    }
    let index = Percentiles::PERCENTS.iter().position(|percent| format!("p{percent}") == name)?;
    Some((metrics.latency_ms.values()[index]?, metrics.latency_is_lower_bound))
}

pub fn latency(metrics: &TrialMetrics, name: &str) -> Option<String> {
    latency_ms(metrics, name).map(format::latency)
}

pub fn has_failures(metrics: &TrialMetrics) -> bool {
    metrics.failed_share > Some(0.0)
}

/// The first condition that the trial did not meet.
pub fn outcome(trial: &TrialRecord) -> String {
    trial.breaches.first().map_or("passed".to_owned(), |violation| violation.observed.clone())
}

/// The `usual` latency statistics, the required ones and, if any request failed, the failures.
pub fn latency_and_failures(rows: &[&TrialMetrics], usual: &[&str]) -> Vec<Column> {
    let column = |name: String| Column::numeric(&name, rows, |metrics| latency(metrics, &name));
    let any_failed = rows.iter().any(|metrics| has_failures(metrics));
    let failures = Column::numeric("Failed", rows, |metrics| {
        metrics.failed_share.filter(|_| any_failed).map(show::percent)
    });
    let failures = failures.tones(rows, |metrics| Tone::bad_if(has_failures(metrics)));
    statistics(usual, rows.iter().copied()).into_iter().map(column).chain([failures]).collect()
}

/// What each tier used, if the server was watched. `labels` names the rows.
pub fn tier_costs(labels: Column, rows: &[&TrialMetrics]) -> Option<Block> {
    let names = TrialMetrics::tier_names(rows.iter().copied());
    let columns: Vec<Column> = names.into_iter().flat_map(|name| tier_columns(name, rows)).collect();
    columns.first()?;
    Block::table([labels].into_iter().chain(columns))
}

fn tier_columns(name: &str, rows: &[&TrialMetrics]) -> Vec<Column> {
    let mut columns = vec![
        Column::numeric("CPU", rows, |row| row.tier(name)?.cpu_cores.map(show::percent)),
        Column::numeric("CPU/req", rows, |row| row.tier(name)?.cpu_us_per_request.map(format::micros)),
        Column::numeric("memory", rows, |row| row.tier(name)?.memory_bytes.map(show::bytes)),
    ];
    columns.retain(|column| !column.is_empty());
    if let Some(first) = columns.first_mut() {
        first.heading = format!("{name} {}", first.heading);
    }
    columns
}

#[cfg(test)]
mod tests {
    use plimsoll_model::result::TierCost;

    use super::*;

    #[test]
    fn a_tier_is_named_over_the_first_metric_that_it_has() {
        let tier = |name: &str, cpu_cores| TierCost {
            name: name.to_owned(),
            cpu_cores,
            memory_bytes: Some(1e6),
            ..TierCost::default()
        };
        let metrics = TrialMetrics {
            tiers: vec![tier("nginx", Some(0.5)), tier("php", None)],
            ..TrialMetrics::default()
        };
        let labels = Column::text("Users", &["1"], |users| Some((*users).to_owned()));
        let Some(Block::Table(table)) = tier_costs(labels, &[&metrics]) else { panic!("no table") };
        let headings: Vec<_> = table.columns.iter().map(|column| &column.heading).collect();
        assert_eq!(headings, ["Users", "nginx CPU", "memory", "php memory"]);
    }
}
