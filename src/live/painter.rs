//! The thread that redraws the live view when its state or the size of the terminal changes.

use std::io::stderr;
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::time::Duration;

use ratatui::buffer::Buffer;

use super::ansi::frame;
use crate::terminal;

/// A run that is over by then would only make the screen flash.
const FIRST_PAINT: Duration = Duration::from_millis(400);
/// How soon a change of size is seen.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Dropping it ends the view, without waiting for the terminal.
pub(super) struct Painter(SyncSender<()>);

impl Painter {
    /// `draw` takes a width and a height. None if the terminal could not be restored on every kind of exit.
    pub fn start(draw: impl Fn(u16, u16) -> Buffer + Send + 'static) -> Option<Self> {
        let (repaint, changes) = mpsc::sync_channel(1);
        let paint = move || {
            std::thread::sleep(FIRST_PAINT);
            let mut painted = None;
            loop {
                match changes.recv_timeout(POLL_INTERVAL) {
                    Err(RecvTimeoutError::Disconnected) => return terminal::restore(),
                    Err(RecvTimeoutError::Timeout) if painted == Some(size()) && terminal::shows_view() => {
                        continue;
                    }
                    // A second's update comes in several parts, which are drawn as one frame.
                    _ => std::thread::sleep(POLL_INTERVAL / 5),
                }
                let _ = changes.try_recv();
                let (width, height) = *painted.insert(size());
                if is_in_foreground() {
                    terminal::draw(&frame(&draw(width, height)));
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
