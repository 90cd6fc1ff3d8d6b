//! The thread that draws the live view on the [terminal](crate::terminal).

use std::io::stderr;
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::time::Duration;

use anstyle::AnsiColor;
use ratatui::buffer::{Buffer, Cell};
use ratatui::style::{Color, Modifier};
use ratatui::text::Span;

use crate::terminal;

/// A run that is over by then would only make the screen flash.
const FIRST_PAINT: Duration = Duration::from_millis(400);
/// How soon a change of size is seen.
const GLANCE: Duration = Duration::from_millis(100);

/// Dropping it ends the view, without waiting for the terminal.
pub(super) struct Painter(SyncSender<()>);

impl Painter {
    /// `picture` takes a width and a height. None if the terminal could not be sure of being given back.
    pub fn start(picture: impl Fn(u16, u16) -> Buffer + Send + 'static) -> Option<Self> {
        let (repaint, changes) = mpsc::sync_channel(1);
        let paint = move || {
            std::thread::sleep(FIRST_PAINT);
            let mut painted = None;
            loop {
                match changes.recv_timeout(GLANCE) {
                    Err(RecvTimeoutError::Disconnected) => return terminal::restore(),
                    Err(RecvTimeoutError::Timeout) if painted == Some(size()) && terminal::shows_view() => {
                        continue;
                    }
                    // A second's news comes in several parts, which make one picture.
                    _ => std::thread::sleep(GLANCE / 5),
                }
                let _ = changes.try_recv();
                let (width, height) = *painted.insert(size());
                if is_in_foreground() {
                    terminal::draw(&frame(&picture(width, height)));
                }
            }
        };
        std::thread::Builder::new().name("view".to_owned()).spawn(paint).ok()?;
        terminal::open_view().then(|| Self(repaint))
    }

    pub fn repaint(&self) {
        let _ = self.0.try_send(());
    }
}

impl Drop for Painter {
    fn drop(&mut self) {
        terminal::close_view();
    }
}

fn size() -> (u16, u16) {
    match rustix::termios::tcgetwinsize(stderr()) {
        Ok(size) if size.ws_col > 0 && size.ws_row > 0 => (size.ws_col.min(200), size.ws_row.min(100)),
        _ => (80, 24),
    }
}

/// A job in the background leaves the screen to the shell.
fn is_in_foreground() -> bool {
    rustix::termios::tcgetpgrp(stderr()).map_or(true, |group| group == rustix::process::getpgrp())
}

/// Every cell is written each time, which also mends whatever a key's echo or a child process left on the screen.
fn frame(picture: &Buffer) -> String {
    // One synchronised update, with wrapping off in case the terminal has just become narrower.
    let mut frame = "\x1b[?2026h\x1b[?7l".to_owned();
    for (y, row) in picture.content.chunks(usize::from(picture.area.width).max(1)).enumerate() {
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
