//! Named rows on one horizontal scale. Each name has a line to itself, so that long ones fit a phone.

use super::canvas::{Anchor, Canvas, LINE_HEIGHT, Swatch, shortened, text_width};
use super::colour::Colour;
use super::scale::{Scale, Spacing};
use super::tooltip::Tooltip;
use super::unit::Unit;

const THICKNESS: f64 = 20.0;
const ROW_GAP: f64 = 10.0;

pub struct Bars {
    /// What the axis measures.
    pub title: String,
    pub unit: Unit,
    pub spacing: Spacing,
    pub legend: Vec<LegendEntry>,
    pub rows: Vec<Bar>,
    /// A shaded range to compare the rows with. With one, they are drawn as points.
    pub band: Option<(f64, f64)>,
}

impl Bars {
    pub fn new(title: &str, unit: Unit, spacing: Spacing, rows: impl IntoIterator<Item = Bar>) -> Self {
        let (title, rows) = (title.to_owned(), rows.into_iter().collect());
        Self { title, unit, spacing, legend: Vec::new(), rows, band: None }
    }
}

#[derive(Clone)]
pub struct LegendEntry {
    pub name: String,
    pub colour: Colour,
}

#[derive(Default)]
pub struct Bar {
    pub name: String,
    /// Written after the name.
    pub remark: String,
    /// Stacked end to end.
    pub parts: Vec<(LegendEntry, f64)>,
    /// Written at its end.
    pub label: String,
    pub interval: Option<(f64, f64)>,
    /// The measurements behind it.
    pub samples: Vec<f64>,
}

impl Bar {
    fn total(&self) -> f64 {
        self.parts.iter().map(|(_, value)| value).sum()
    }

    fn values(&self) -> impl Iterator<Item = f64> {
        let ends = self.interval.into_iter().flat_map(|(low, high)| [low, high]);
        let total = (!self.parts.is_empty()).then(|| self.total());
        total.into_iter().chain(ends).chain(self.samples.iter().copied())
    }
}

impl Bars {
    pub(super) fn tooltips(&self) -> Vec<Tooltip> {
        let show = |value: f64| self.unit.value(value);
        let of = |bar: &Bar| {
            let parts =
                bar.parts.iter().map(|(key, value)| (Some(key.colour), key.name.clone(), show(*value)));
            let interval = bar.interval.map(|(low, high)| {
                (None, "95% interval".to_owned(), format!("{} to {}", show(low), show(high)))
            });
            let samples = (bar.samples.iter().enumerate().take(12))
                .map(|(index, value)| (None, format!("Run {}", index + 1), show(*value)));
            Tooltip { heading: bar.name.clone(), rows: parts.chain(interval).chain(samples).collect() }
        };
        self.rows.iter().map(of).collect()
    }

    pub(super) fn draw(&self, width: f64) -> Canvas {
        let mut canvas = Canvas::new(width);
        let keys: Vec<_> =
            self.legend.iter().map(|key| (key.colour, Swatch::Block, key.name.as_str())).collect();
        canvas.heading("", "", &keys);
        canvas.height += if keys.is_empty() { 0.0 } else { 8.0 };

        let label_room = self.rows.iter().map(|bar| text_width(&bar.label) * 1.15 + 12.0).fold(0.0, f64::max);
        let length = width - label_room.min(width / 2.0) - 1.0;
        let band = self.band.into_iter().flat_map(|(low, high)| [low * low / high, high * high / low]);
        let values = self.rows.iter().flat_map(Bar::values).chain(band);
        let scale = Scale::new(values, self.spacing, self.unit, (length / 110.0).max(4.0));
        let across = |value: f64| 0.5 + scale.position(value) * length;

        // Grid lines are drawn only behind the bars, so that they cross no name.
        for bar in &self.rows {
            let (top, bottom) =
                (canvas.height + LINE_HEIGHT - 1.0, canvas.height + LINE_HEIGHT + THICKNESS + 3.0);
            canvas
                .path("grid", scale.ticks.iter().map(|tick| [(across(*tick), top), (across(*tick), bottom)]));
            if let Some((low, high)) = self.band {
                let middle = across(f64::midpoint(low, high));
                canvas.rect("band colour-reference", (across(low), top), (across(high), bottom));
                canvas.line("rule", (middle, top), (middle, bottom));
            }
            self.draw_row(&mut canvas, bar, &across);
        }
        let bottom = canvas.height;
        canvas.line("axis", (0.0, bottom), (length + 1.0, bottom));
        canvas.axis_labels(scale.ticks.iter().map(|tick| (across(*tick), self.unit.tick(*tick))));
        let title = format!("{}{}", self.title, if scale.is_log { " (log scale)" } else { "" });
        canvas.text("faint", (width / 2.0, canvas.height + 13.0), Anchor::Middle, &title);
        canvas.height += LINE_HEIGHT;
        canvas
    }

    fn draw_row(&self, canvas: &mut Canvas, bar: &Bar, across: &dyn Fn(f64) -> f64) {
        let name = shortened(&bar.name, canvas.width / 1.1);
        let remark_fits = text_width(&name) * 1.1 + text_width(&bar.remark) + 8.0 <= canvas.width;
        let remark = if remark_fits { &bar.remark } else { "" };
        canvas.text_pair((0.0, canvas.height + 12.0), ("name", &name), ("faint", remark));

        let top = canvas.height + LINE_HEIGHT;
        let (middle, bottom) = (top + THICKNESS / 2.0, top + THICKNESS);
        let (mut sum, mut left) = (0.0, 0.0);
        for (key, value) in bar.parts.iter().filter(|_| self.band.is_none()) {
            sum += value;
            let right = across(sum).max(left + 1.5);
            canvas.rect(&format!("solid {}", key.colour.class()), (left, top), (right, bottom));
            left = right + 1.0;
        }
        if let Some((low, high)) = bar.interval.map(|(low, high)| (across(low), across(high))) {
            let cap = |x| [(x, middle - 5.0), (x, middle + 5.0)];
            let whisker = [[(low, middle), (high, middle)], cap(low), cap(high)];
            canvas.path("halo", whisker);
            canvas.path("whisker", whisker);
        }
        for sample in &bar.samples {
            canvas.dot("sample", (across(*sample), middle), 2.4);
        }
        if let Some((key, value)) = bar.parts.first().filter(|_| self.band.is_some()) {
            canvas.dot(&format!("dot {}", key.colour.class()), (across(*value), middle), 6.0);
        }
        let end = bar.values().map(across).fold(left - 2.0, f64::max);
        canvas.text(
            "value",
            (if bar.parts.is_empty() { 0.0 } else { end + 10.0 }, middle + 4.5),
            Anchor::Start,
            &bar.label,
        );
        let next = bottom + ROW_GAP;
        canvas.rect("hit", (0.0, canvas.height - 3.0), (canvas.width, next - 3.0));
        canvas.height = next;
    }
}
