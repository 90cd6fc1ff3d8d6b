//! The named, tagged metrics that a workload recorded.

use plimsoll_model::result::{Measurement, Series, SeriesValue};
use plimsoll_model::show;

use super::latency::Latency;
use crate::document::{Block, Column, Section};

const MAIN_NAME_CHARS: usize = 52;
const MAIN_ROWS: usize = 40;

pub fn section(title: &str, run: &Measurement) -> Section {
    let rows = &run.metrics;
    let count = |series: &Series| match &series.value {
        SeriesValue::Counter { count, .. } => *count,
        SeriesValue::Timing { ms, .. } => ms.count,
    };
    let first = [
        Column::text("Metric", rows, |series| Some(name(series))).clipped(MAIN_NAME_CHARS),
        Column::numeric("Count", rows, |series| Some(show::count(count(series)))),
    ];
    let timings = ["p50", "p95", "p99", "max"].map(|name| {
        Column::numeric(name, rows, |series| match &series.value {
            SeriesValue::Timing { ms, .. } => Latency::exact(ms).get(name),
            SeriesValue::Counter { .. } => None,
        })
    });
    let examples = Column::text("Example", rows, |series| match &series.value {
        SeriesValue::Counter { example, .. } => example.clone(),
        SeriesValue::Timing { .. } => None,
    });
    let columns = first.into_iter().chain(timings).chain([examples.detail()]);
    Section::new(title, [Block::long_table(columns, MAIN_ROWS)])
}

/// `name{tag=value}`.
fn name(series: &Series) -> String {
    let tags: Vec<String> = series.tags.iter().map(|(tag, value)| format!("{tag}={value}")).collect();
    if tags.is_empty() { series.name.clone() } else { format!("{}{{{}}}", series.name, tags.join(", ")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_series_is_a_row_and_no_series_is_no_table() {
        let mut run = Measurement::default();
        assert!(section("Metrics", &run).blocks.is_empty());
        run.metrics.push(Series {
            name: "orders".to_owned(),
            tags: [("shop".to_owned(), "north".to_owned())].into(),
            value: SeriesValue::Counter { count: 1_200, example: None },
        });
        let [Block::Table(table)] = &section("Metrics", &run).blocks[..] else { panic!("no table") };
        let row: Vec<&str> = table.columns.iter().map(|column| column.cell(0, "")).collect();
        assert_eq!(row, ["orders{shop=north}", "1,200"]);
    }
}
