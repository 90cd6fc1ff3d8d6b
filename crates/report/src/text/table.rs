//! Tables in columns of characters.

use plimsoll_model::result::TrialMetrics;
use plimsoll_model::show;

use super::page::{PLAIN, Page, STRONG};
use crate::table::{Column, Table};

/// What stands in a cell whose figure was not measured.
const MISSING: &str = "-";

pub(super) fn table(page: &mut Page, columns: impl IntoIterator<Item = Column>) {
    let columns: Vec<Vec<String>> = Table::of(columns).columns.iter().map(lines).collect();
    for row in 0..columns.first().map_or(0, Vec::len) {
        let cells: Vec<&str> = columns.iter().map(|column| column[row].as_str()).collect();
        page.line(if row == 0 { STRONG } else { PLAIN }, format!("  {}", cells.join("  ")).trim_end());
    }
}

/// The heading and the cells, all of one width.
fn lines(column: &Column) -> Vec<String> {
    let missing = if column.is_figures { MISSING } else { "" };
    let cells = column.cells.iter().map(|cell| cell.as_deref().unwrap_or(missing));
    let texts: Vec<String> =
        [column.heading.as_str()].into_iter().chain(cells).map(show::printable).collect();
    let width = texts.iter().map(|text| text.chars().count()).max().unwrap_or(0);
    let pad =
        |text: &String| if column.is_figures { format!("{text:>width$}") } else { format!("{text:<width$}") };
    texts.iter().map(pad).collect()
}

/// A table of what each tier used, if the server was watched. `labels` names the rows.
pub(super) fn tiers(page: &mut Page, labels: Column, rows: &[&TrialMetrics]) {
    let of_tier = |name: &str| {
        let Table { mut columns } = Table::of([
            Column::figures("CPU", rows, |row| row.tier(name)?.cpu_cores.map(show::percent)),
            Column::figures("a request", rows, |row| {
                Some(show::millis(row.tier(name)?.cpu_us_per_request? / 1e3))
            }),
            Column::figures("memory", rows, |row| row.tier(name)?.memory_bytes.map(show::bytes)),
        ]);
        if let Some(first) = columns.first_mut() {
            first.heading = format!("{name} {}", first.heading);
        }
        columns
    };
    let columns: Vec<Column> =
        TrialMetrics::tier_names(rows.iter().copied()).into_iter().flat_map(of_tier).collect();
    if !columns.is_empty() {
        page.gap();
        table(page, [labels].into_iter().chain(columns));
    }
}

#[cfg(test)]
mod tests {
    use plimsoll_model::result::TierCost;

    use super::*;

    #[test]
    fn a_tier_is_named_over_the_first_figure_that_it_has() {
        let tier = |name: &str, cpu_cores| TierCost {
            name: name.to_owned(),
            cpu_cores,
            memory_bytes: Some(1e6),
            ..TierCost::default()
        };
        let figures = TrialMetrics {
            tiers: vec![tier("nginx", Some(0.5)), tier("php", None)],
            ..TrialMetrics::default()
        };
        let mut page = Page::default();
        tiers(&mut page, Column::words("Users", &["1"], |users| Some((*users).to_owned())), &[&figures]);
        let text = page.finish();
        assert!(text.contains("Users  nginx CPU  memory  php memory"), "{text}");
    }
}
