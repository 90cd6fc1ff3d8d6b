//! The colours and small shapes that the parts share. The colours are the terminal's own, so they suit any theme.

use plimsoll_model::show::printable;
use ratatui::style::{Color, Stylize as _};
use ratatui::text::Span;

pub const RATE: Color = Color::Cyan;
pub const MEDIAN: Color = Color::Magenta;
pub const TAIL: Color = Color::Yellow;
pub const FAILURE: Color = Color::Red;

/// Untrusted text, escaped and cut to a width.
pub fn fit(text: &str, width: usize) -> String {
    let mut text = printable(text);
    if Span::raw(&text).width() > width {
        text = text.chars().take(width).collect();
        while Span::raw(&text).width() >= width && text.pop().is_some() {}
        text.push('…');
    }
    text
}

pub fn bar(share: f64, width: usize, colour: Color) -> [Span<'static>; 2] {
    let full = ((share * width as f64).round() as usize).min(width);
    ["━".repeat(full).fg(colour), "─".repeat(width - full).dim()]
}
