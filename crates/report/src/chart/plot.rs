//! Panels of lines, one above another, on one horizontal axis.

use super::canvas::{Anchor, Canvas, LINE_HEIGHT, Point, Swatch, shortened, text_width};
use super::colour::Colour;
use super::scale::{Scale, Spacing};
use super::tooltip::Tooltip;
use super::unit::Unit;

const LEFT_MARGIN: f64 = 52.0;
const RIGHT_MARGIN: f64 = 8.0;

pub struct Plot {
    pub axis: Axis,
    /// From left to right. Each series has a value for each.
    pub points: Vec<Tick>,
    pub panels: Vec<Panel>,
    /// Vertical lines through all the panels.
    pub markers: Vec<Marker>,
}

pub struct Axis {
    pub title: String,
    pub unit: Unit,
    pub spacing: Spacing,
    /// Values that the axis includes even if the data does not.
    pub includes: Vec<f64>,
    /// Empty for round values.
    pub ticks: Vec<Tick>,
}

impl Axis {
    pub fn new(title: &str, unit: Unit, spacing: Spacing) -> Self {
        Self { title: title.to_owned(), unit, spacing, includes: Vec::new(), ticks: Vec::new() }
    }
}

/// A labelled position on the horizontal axis.
#[derive(Clone)]
pub struct Tick {
    pub at: f64,
    pub label: String,
}

#[derive(Clone)]
pub struct Marker {
    pub at: f64,
    pub label: String,
    pub is_bad: bool,
}

pub struct Panel {
    pub title: String,
    pub unit: Unit,
    pub spacing: Spacing,
    pub height: f64,
    /// A value that the scale includes even if the data does not.
    pub includes: Option<f64>,
    pub series: Vec<Series>,
    /// Horizontal lines, such as a requirement.
    pub limits: Vec<Marker>,
}

impl Panel {
    /// Latencies get a log scale where they need one.
    pub fn new(title: &str, unit: Unit, height: f64, series: impl IntoIterator<Item = Series>) -> Self {
        let spacing = if unit == Unit::Millis { Spacing::Fitted } else { Spacing::Linear };
        let series = series.into_iter().collect();
        Self { title: title.to_owned(), unit, spacing, height, includes: None, series, limits: Vec::new() }
    }

    /// The scale includes 100%, so that spare capacity is visible.
    pub fn of_cpu(series: impl IntoIterator<Item = Series>) -> Self {
        Self { includes: Some(1.0), ..Self::new("CPU (100% = one core)", Unit::Share, 90.0, series) }
    }
}

pub struct Series {
    pub name: String,
    pub colour: Colour,
    pub shape: Shape,
    pub values: Vec<Option<f64>>,
    /// The minimum and the maximum behind each value. It may be empty.
    pub ranges: Vec<Option<(f64, f64)>>,
}

impl Series {
    pub fn new(
        name: &str,
        colour: Colour,
        shape: Shape,
        values: impl IntoIterator<Item = Option<f64>>,
    ) -> Self {
        Self {
            name: name.to_owned(),
            colour,
            shape,
            values: values.into_iter().collect(),
            ranges: Vec::new(),
        }
    }

    fn range(&self, index: usize) -> Option<(f64, f64)> {
        self.ranges.get(index).copied().flatten()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// Broken where there is no value.
    Line,
    /// A line, tinted down to the axis.
    Area,
    Dashed,
    /// Separate measurements: dots, joined whatever lies between them.
    JoinedDots,
    Dots,
    Crosses,
    /// A faint line that leads the eye, and has no legend entry or tooltip.
    Connector,
}

impl Plot {
    /// Drops the series and the panels that have no value.
    pub(super) fn prune(&mut self) {
        for panel in &mut self.panels {
            panel.series.retain(|series| series.values.iter().any(Option::is_some));
        }
        self.panels.retain(|panel| !panel.series.is_empty());
    }

    pub(super) fn tooltips(&self) -> Vec<Tooltip> {
        let at = |(index, point): (usize, &Tick)| {
            let mut rows = Vec::new();
            for panel in &self.panels {
                for series in panel.series.iter().filter(|series| series.shape != Shape::Connector) {
                    let Some(value) = series.values.get(index).copied().flatten() else { continue };
                    let show = |value| panel.unit.value(value);
                    let range =
                        series.range(index).map(|(low, high)| format!(" ({} to {})", show(low), show(high)));
                    rows.push((
                        Some(series.colour),
                        series.name.clone(),
                        show(value) + &range.unwrap_or_default(),
                    ));
                }
            }
            Tooltip { heading: point.label.clone(), rows }
        };
        self.points.iter().enumerate().map(at).collect()
    }

    pub(super) fn draw(&self, width: f64) -> Canvas {
        let mut canvas = Canvas::new(width);
        let (axis, length) = (&self.axis, width - LEFT_MARGIN - RIGHT_MARGIN);
        let positions = self.points.iter().map(|point| point.at).chain(axis.includes.iter().copied());
        let scale = Scale::new(positions, axis.spacing, axis.unit, length / 75.0);
        let across = |at: f64| LEFT_MARGIN + scale.position(at) * length;
        canvas.xs = self.points.iter().map(|point| across(point.at)).collect();
        canvas.ends = (axis.unit == Unit::Elapsed).then_some((LEFT_MARGIN, LEFT_MARGIN + length));
        let markers: Vec<(f64, &Marker)> =
            self.markers.iter().map(|marker| (across(marker.at), marker)).collect();
        for (index, panel) in self.panels.iter().enumerate() {
            canvas.height += if index == 0 { 0.0 } else { 18.0 };
            panel.draw(&mut canvas, &markers, index == 0);
        }
        canvas.y_range.1 = canvas.height;
        if axis.ticks.is_empty() {
            canvas.axis_labels(scale.ticks.iter().map(|tick| (across(*tick), axis.unit.tick(*tick))));
        } else {
            canvas.axis_labels(axis.ticks.iter().map(|tick| (across(tick.at), tick.label.clone())));
        }
        let title = format!("{}{}", axis.title, if scale.is_log { " (log scale)" } else { "" });
        canvas.text("faint", (LEFT_MARGIN + length / 2.0, canvas.height + 13.0), Anchor::Middle, &title);
        canvas.height += LINE_HEIGHT;
        canvas
    }
}

impl Panel {
    fn scale(&self) -> Scale {
        let values = self.series.iter().flat_map(|series| {
            let ends = series.ranges.iter().flatten().flat_map(|(low, high)| [*low, *high]);
            series.values.iter().flatten().copied().chain(ends)
        });
        let limits = self.limits.iter().map(|limit| limit.at).chain(self.includes);
        Scale::new(values.chain(limits), self.spacing, self.unit, (self.height / 30.0).clamp(2.0, 6.0))
    }

    fn keys(&self) -> Vec<(Colour, Swatch, &str)> {
        let keys = self.series.iter().filter_map(|series| {
            let swatch = match series.shape {
                Shape::Line | Shape::Area | Shape::JoinedDots => Swatch::Line,
                Shape::Dashed => Swatch::Dashed,
                Shape::Dots => Swatch::Dot,
                Shape::Crosses => Swatch::Cross,
                Shape::Connector => return None,
            };
            Some((series.colour, swatch, series.name.as_str()))
        });
        let named_in_title = matches!(&self.series[..], [only] if self.title.starts_with(&only.name));
        keys.filter(|_| !named_in_title).collect()
    }

    fn draw(&self, canvas: &mut Canvas, markers: &[(f64, &Marker)], is_first: bool) {
        let scale = self.scale();
        canvas.heading(&self.title, if scale.is_log { "log scale" } else { "" }, &self.keys());
        let marker_tops = if is_first { label_markers(canvas, markers) } else { Vec::new() };
        let (top, right) = (canvas.height + 10.0, canvas.width - RIGHT_MARGIN);
        let bottom = top + self.height;
        if is_first {
            canvas.y_range.0 = top;
        }
        let up = |value: f64| bottom - scale.position(value) * self.height;
        canvas.path("grid", scale.ticks.iter().map(|tick| [(LEFT_MARGIN, up(*tick)), (right, up(*tick))]));
        for tick in &scale.ticks {
            canvas.text("tick", (LEFT_MARGIN - 8.0, up(*tick) + 4.0), Anchor::End, &self.unit.tick(*tick));
        }
        canvas.line("axis", (LEFT_MARGIN, bottom), (right, bottom));
        for (index, (x, marker)) in markers.iter().enumerate() {
            canvas.line(
                marker.class("rule"),
                (*x, marker_tops.get(index).copied().unwrap_or(top)),
                (*x, bottom),
            );
        }
        for limit in &self.limits {
            canvas.line(limit.class("rule"), (LEFT_MARGIN, up(limit.at)), (right, up(limit.at)));
        }
        // The first series matters most, so it is drawn on top.
        for series in self.series.iter().rev() {
            series.draw(canvas, &up, bottom);
        }
        for limit in &self.limits {
            let y = up(limit.at) + if up(limit.at) - top < 8.0 { 14.0 } else { -6.0 };
            canvas.text(limit.class("landmark"), (LEFT_MARGIN + 4.0, y), Anchor::Start, &limit.label);
        }
        canvas.height = bottom;
    }
}

impl Marker {
    fn class(&self, part: &'static str) -> &'static str {
        match (part, self.is_bad) {
            ("rule", true) => "rule bad",
            (_, true) => "landmark bad",
            (_, false) => part,
        }
    }
}

/// Writes each marker's name above its line, on a row of its own where two would collide. Returns where the lines end.
fn label_markers(canvas: &mut Canvas, markers: &[(f64, &Marker)]) -> Vec<f64> {
    let mut rows: Vec<Vec<(f64, f64)>> = Vec::new();
    let mut tops = Vec::new();
    for (x, marker) in markers {
        let label = shortened(&marker.label, canvas.width);
        let half = text_width(&label) / 2.0 + 4.0;
        let centre = x.min(canvas.width - half).max(half);
        let is_free = |row: &Vec<(f64, f64)>| {
            row.iter().all(|(other, its_half)| (other - centre).abs() >= half + its_half)
        };
        let row = rows.iter().position(is_free).unwrap_or(rows.len());
        rows.resize(rows.len().max(row + 1), Vec::new());
        rows[row].push((centre, half));
        let y = canvas.height + row as f64 * LINE_HEIGHT + 15.0;
        canvas.text(marker.class("landmark"), (centre, y), Anchor::Middle, &label);
        tops.push(y + 5.0);
    }
    canvas.height += rows.len() as f64 * LINE_HEIGHT;
    // A line that went up to an upper row would strike through the names below it.
    tops.iter().map(|top| top.max(canvas.height + 2.0)).collect()
}

impl Series {
    fn draw(&self, canvas: &mut Canvas, up: &dyn Fn(f64) -> f64, bottom: f64) {
        let class = |shape: &str| format!("{shape} {}", self.colour.class());
        let xs = canvas.xs.clone();
        let points: Vec<Option<Point>> =
            xs.iter().zip(&self.values).map(|(x, value)| value.map(|value| (*x, up(value)))).collect();
        let all: Vec<Point> = points.iter().flatten().copied().collect();
        // A value over time covers an interval, so the first and the last reach the ends of the axis.
        let flat = |point: Option<&Option<Point>>, x| point.copied().flatten().map(|(_, y)| (x, y));
        let points = match canvas.ends {
            Some((left, right)) => {
                [&[flat(points.first(), left)], &points[..], &[flat(points.last(), right)]].concat()
            }
            None => points,
        };
        let unbroken: Vec<Vec<Point>> = (points.split(Option::is_none).filter(|run| !run.is_empty()))
            .map(|run| run.iter().flatten().copied().collect())
            .collect();
        let ranges: Vec<[Point; 2]> = (xs.iter().enumerate())
            .filter_map(|(index, x)| self.range(index).map(|(low, high)| [(*x, up(low)), (*x, up(high))]))
            .collect();
        match self.shape {
            Shape::Line | Shape::Area | Shape::Dashed => {
                if self.shape == Shape::Area {
                    let closed = |run: &Vec<Point>| {
                        [&run[..], &[(run[run.len() - 1].0, bottom), (run[0].0, bottom)]].concat()
                    };
                    canvas.path(&class("area"), unbroken.iter().map(closed));
                }
                let outline =
                    ranges.iter().map(|range| range[0]).chain(ranges.iter().rev().map(|range| range[1]));
                canvas.path(&class("band"), [outline.collect::<Vec<_>>()]);
                let shape = match self.shape {
                    Shape::Dashed => "line dashed",
                    _ if xs.len() as f64 > canvas.width / 6.0 => "line dense",
                    _ => "line",
                };
                canvas.path(&class(shape), &unbroken);
                // A line through one point would not be seen.
                for lone in unbroken.iter().filter(|run| run.len() == 1) {
                    canvas.dot(&class("solid"), lone[0], if xs.len() > 60 { 1.5 } else { 3.0 });
                }
            }
            Shape::JoinedDots => {
                canvas.path(&class("line dense"), ranges);
                canvas.path(&class("line"), [&all]);
                all.iter().for_each(|point| canvas.dot(&class("dot"), *point, 3.6));
            }
            Shape::Dots => all.iter().for_each(|point| canvas.dot(&class("dot"), *point, 5.5)),
            Shape::Crosses => all.iter().for_each(|point| canvas.cross(self.colour, *point)),
            Shape::Connector => canvas.path("axis", [&all]),
        }
    }
}
