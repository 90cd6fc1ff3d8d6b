//! The charts of rate and latency.

use plimsoll_model::result::Second;
use plimsoll_model::show;
use ratatui::buffer::Buffer;
use ratatui::layout::{Alignment, Constraint, Layout, Rect};
use ratatui::style::{Color, Stylize as _};
use ratatui::symbols::Marker;
use ratatui::text::Line;
use ratatui::widgets::{Axis, Chart, Dataset, GraphType, Widget as _};

use super::style::{FAILURE, MEDIAN, RATE, TAIL};
use crate::live::state::{State, WINDOW, clock};

/// Below this width, there is no room for two charts side by side.
const TWO_COLUMNS: u16 = 70;
/// Below this height, a chart has no time axis.
const FULL_CHART: u16 = 9;

/// A name, a colour, and a value for each second.
type Series = (String, Color, Vec<Option<f64>>);

pub fn render(state: &State, area: Rect, buffer: &mut Buffer) {
    let series = |name: &str, colour, value: fn(&Second) -> Option<f64>| -> Series {
        (name.to_owned(), colour, state.seconds.iter().map(value).collect())
    };
    let mut rates = vec![series("ok", RATE, |second| Some(second.ok as f64 / second.seconds))];
    if state.seconds.iter().any(|second| second.failed > 0) {
        rates.push(series("failed", FAILURE, |second| Some(second.failed as f64 / second.seconds)));
    }
    if area.width < TWO_COLUMNS {
        return chart(state, "Rate (req/s)", &rates, show::number, area, buffer);
    }
    let [left, right] = Layout::horizontal([Constraint::Fill(1); 2]).spacing(3).areas(area);
    let latencies = [
        series("p50", MEDIAN, |second| second.p50_ms),
        (state.tail.statistic.to_string(), TAIL, state.tail.ms.iter().copied().collect()),
    ];
    chart(state, "Rate (req/s)", &rates, show::number, left, buffer);
    chart(state, "Latency", &latencies, show::millis, right, buffer);
}

fn chart(
    state: &State,
    title: &str,
    all_series: &[Series],
    unit: fn(f64) -> String,
    area: Rect,
    buffer: &mut Buffer,
) {
    let [heading, body] = Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(area);
    let keys = all_series.iter().flat_map(|(name, colour, _)| ["  ● ".fg(*colour), name.as_str().dim()]);
    Line::from_iter([title.bold()].into_iter().chain(keys)).render(heading, buffer);

    let first = state.seconds_seen - state.seconds.len();
    let span = state
        .duration_seconds
        .unwrap_or(state.seconds.len().next_multiple_of(30) as f64)
        .clamp(2.0, WINDOW as f64);
    let points = |(.., values): &Series| -> Vec<(f64, f64)> {
        values.iter().enumerate().filter_map(|(at, value)| Some((at as f64 + 0.5, (*value)?))).collect()
    };
    let points: Vec<_> = all_series.iter().map(points).collect();
    let top = round_up(points.iter().flatten().map(|(_, value)| *value).fold(0.0, f64::max));
    // The first series matters most, so it is drawn last.
    let datasets = all_series.iter().zip(&points).rev().map(|((_, colour, _), points)| {
        Dataset::default().marker(Marker::Braille).graph_type(GraphType::Line).fg(*colour).data(points)
    });
    let is_full = area.height >= FULL_CHART;
    let times = [first as f64, first as f64 + span].map(|at| clock(at).dim()).into_iter().filter(|_| is_full);
    // Only an odd number of rows has a middle one.
    let middle = (is_full && area.height.is_multiple_of(2)).then(|| unit(top / 2.0));
    let levels = [Some("0".to_owned()), middle, Some(unit(top))]
        .into_iter()
        .flatten()
        .map(|level| format!("{level:>7}").dim());
    Chart::new(datasets.collect())
        .x_axis(Axis::default().bounds([0.0, span]).labels(times).labels_alignment(Alignment::Right).dim())
        .y_axis(Axis::default().bounds([0.0, top]).labels(levels).dim())
        .render(body, buffer);
}

/// A round number a little above the value, whose half is round too.
fn round_up(value: f64) -> f64 {
    if value <= 0.0 {
        return 1.0;
    }
    let power = 10f64.powf(value.log10().floor());
    let steps = [1.2, 1.6, 2.0, 3.0, 4.0, 5.0, 6.0, 8.0, 10.0, 12.0].map(|step| step * power);
    steps.into_iter().find(|top| *top >= value * 1.03).unwrap_or(value)
}
