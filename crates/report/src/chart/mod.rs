//! Charts as SVG. They are drawn here and not in the browser, so a page shows them with scripts off and in print.

mod bars;
mod canvas;
mod colour;
pub mod diagram;
mod plot;
mod scale;
mod tooltip;
mod unit;

pub use bars::{Bar, Bars, LegendEntry};
pub use colour::Colour;
use maud::Markup;
pub use plot::{Axis, Marker, Panel, Plot, Series, Shape, Tick};
pub use scale::Spacing;
pub use unit::Unit;

pub struct Chart {
    pub title: String,
    /// How to read it.
    pub note: String,
    body: Body,
}

enum Body {
    Plot(Plot),
    Bars(Bars),
}

impl Chart {
    /// None when there is no value to draw.
    pub fn plot(title: &str, note: &str, mut plot: Plot) -> Option<Self> {
        plot.prune();
        (!plot.panels.is_empty()).then(|| Self::new(title, note, Body::Plot(plot)))
    }

    /// None when there is no value to draw.
    pub fn bars(title: &str, note: &str, bars: Bars) -> Option<Self> {
        let any = bars.rows.iter().any(|row| !row.parts.is_empty());
        any.then(|| Self::new(title, note, Body::Bars(bars)))
    }

    fn new(title: &str, note: &str, body: Body) -> Self {
        Self { title: title.to_owned(), note: note.to_owned(), body }
    }

    /// The chart laid out for a width in pixels.
    pub fn draw(&self, width: f64) -> Markup {
        let canvas = match &self.body {
            Body::Plot(plot) => plot.draw(width),
            Body::Bars(bars) => bars.draw(width),
        };
        canvas.finish(&self.title)
    }

    /// A tooltip for each position that can be pointed at.
    pub fn tooltips(&self) -> serde_json::Value {
        let tooltips = match &self.body {
            Body::Plot(plot) => plot.tooltips(),
            Body::Bars(bars) => bars.tooltips(),
        };
        tooltips.iter().map(tooltip::Tooltip::to_json).collect()
    }
}
