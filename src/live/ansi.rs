//! Turns a drawn buffer into the escape sequences that show it.

use anstyle::AnsiColor;
use ratatui::buffer::{Buffer, Cell};
use ratatui::style::{Color, Modifier};
use ratatui::text::Span;

/// Every cell is written each time, which also repairs whatever a key's echo or a child process left on the screen.
pub(super) fn frame(buffer: &Buffer) -> String {
    // One synchronised update, with wrapping off in case the terminal has just become narrower.
    let mut frame = "\x1b[?2026h\x1b[?7l".to_owned();
    for (y, row) in buffer.content.chunks(usize::from(buffer.area.width).max(1)).enumerate() {
        frame += &format!("\x1b[{};1H", y + 1);
        let used = row.iter().rposition(|cell| cell.symbol() != " ").map_or(0, |last| last + 1);
        let (mut x, mut current) = (0, anstyle::Style::new());
        while let Some(cell) = row[..used].get(x) {
            if cell.symbol() != " " && style(cell) != current {
                current = style(cell);
                frame += &format!("\x1b[0m{current}");
            }
            frame += cell.symbol();
            x += Span::raw(cell.symbol()).width().max(1);
        }
        frame += "\x1b[0m\x1b[K";
    }
    frame + "\x1b[H\x1b[?7h\x1b[?2026l"
}

fn style(cell: &Cell) -> anstyle::Style {
    let colour = match cell.fg {
        Color::Red => Some(AnsiColor::Red),
        Color::Green => Some(AnsiColor::Green),
        Color::Yellow => Some(AnsiColor::Yellow),
        Color::Magenta => Some(AnsiColor::Magenta),
        Color::Cyan => Some(AnsiColor::Cyan),
        _ => None,
    };
    let style = anstyle::Style::new().fg_color(colour.map(Into::into));
    match cell.modifier {
        modifier if modifier.contains(Modifier::BOLD) => style.bold(),
        modifier if modifier.contains(Modifier::DIM) => style.dimmed(),
        _ => style,
    }
}
