//! The terminal's alternate screen, on standard error, and every way of giving it back.
//!
//! The terminal's modes are never changed and no key is read. So Ctrl-C stays a signal, what is typed ahead stays
//! for the shell, and even `kill -9` leaves a terminal that works.

use std::io::{Write as _, stderr};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::time::Duration;

use anstyle::AnsiColor;
use ratatui::buffer::{Buffer, Cell};
use ratatui::style::{Color, Modifier};
use ratatui::text::Span;
use signal_hook::consts::{SIGQUIT, SIGTSTP};
use signal_hook::iterator::Signals;

use crate::console::Console;

/// To the alternate screen, with the cursor hidden.
const ENTER: &str = "\x1b[?1049h\x1b[?25l";
const LEAVE: &str = "\x1b[0m\x1b[?7h\x1b[?2026l\x1b[?25h\x1b[?1049l";
/// A run that is over by then would only make the screen flash.
const FIRST_PAINT: Duration = Duration::from_millis(400);
/// How soon a change of size is seen.
const GLANCE: Duration = Duration::from_millis(100);
/// How long an exit waits for a terminal that takes no output.
const PATIENCE: Duration = Duration::from_millis(250);

struct Screen {
    is_entered: bool,
    /// What was printed meanwhile, which would vanish with the alternate screen.
    held: Vec<(Console, String)>,
}

static SCREEN: Mutex<Screen> = Mutex::new(Screen { is_entered: false, held: Vec::new() });
/// Apart from the lock, which a painter holds while the terminal blocks it.
static IS_WANTED: AtomicBool = AtomicBool::new(false);
static IS_SUSPENDED: AtomicBool = AtomicBool::new(false);

fn screen() -> MutexGuard<'static, Screen> {
    SCREEN.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Screen {
    fn leave(&mut self) {
        if std::mem::take(&mut self.is_entered) {
            let _ = stderr().write_all(LEAVE.as_bytes());
        }
        self.held.drain(..).for_each(|(console, text)| console.write(&text));
    }
}

/// Keeps the text for later if the view is up, and says whether it did.
pub fn hold(console: Console, text: &str) -> bool {
    let mut screen = screen();
    if screen.is_entered && IS_WANTED.load(Ordering::SeqCst) {
        screen.held.push((console, text.to_owned()));
        return true;
    }
    screen.leave();
    false
}

/// Ends the view, and waits until the terminal is as it was.
pub fn settle() {
    IS_WANTED.store(false, Ordering::SeqCst);
    screen().leave();
}

/// The same for a process that is about to die, and so must not wait for long.
pub fn abandon() {
    IS_WANTED.store(false, Ordering::SeqCst);
    leave_promptly();
}

fn leave_promptly() {
    let (done, is_done) = mpsc::channel::<()>();
    let _ = std::thread::Builder::new().spawn(move || {
        screen().leave();
        drop(done);
    });
    let _ = is_done.recv_timeout(PATIENCE);
}

/// Dropping it ends the view, without waiting for the terminal.
pub(super) struct Painter(SyncSender<()>);

impl Painter {
    /// `picture` takes a width and a height. None if the terminal could not be sure of being given back.
    pub fn start(picture: impl Fn(u16, u16) -> Buffer + Send + 'static) -> Option<Self> {
        guard_exits()?;
        let (repaint, changes) = mpsc::sync_channel(1);
        let paint = move || {
            std::thread::sleep(FIRST_PAINT);
            let mut painted = None;
            loop {
                match changes.recv_timeout(GLANCE) {
                    Err(RecvTimeoutError::Disconnected) => return screen().leave(),
                    Err(RecvTimeoutError::Timeout) if painted == Some(size()) && screen().is_entered => {
                        continue;
                    }
                    // A second's news comes in several parts, which make one picture.
                    _ => std::thread::sleep(GLANCE / 5),
                }
                let _ = changes.try_recv();
                let (width, height) = *painted.insert(size());
                if is_in_foreground() {
                    show(&picture(width, height));
                }
            }
        };
        std::thread::Builder::new().name("view".to_owned()).spawn(paint).ok()?;
        IS_WANTED.store(true, Ordering::SeqCst);
        Some(Self(repaint))
    }

    pub fn repaint(&self) {
        let _ = self.0.try_send(());
    }
}

impl Drop for Painter {
    fn drop(&mut self) {
        IS_WANTED.store(false, Ordering::SeqCst);
    }
}

/// Gives the terminal back before a panic's message, Ctrl-Z and Ctrl-\. `interrupt` sees to the other signals.
fn guard_exits() -> Option<()> {
    static GUARD: Once = Once::new();
    let mut guarded = Some(());
    GUARD.call_once(|| {
        let usual = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            abandon();
            usual(panic);
        }));
        guarded = Signals::new([SIGTSTP, SIGQUIT]).ok().and_then(|mut signals| {
            let listen = move || {
                for signal in &mut signals {
                    IS_SUSPENDED.store(true, Ordering::SeqCst);
                    leave_promptly();
                    let _ = signal_hook::low_level::emulate_default_handler(signal);
                    IS_SUSPENDED.store(false, Ordering::SeqCst);
                }
            };
            std::thread::Builder::new().name("view-signals".to_owned()).spawn(listen).ok().map(drop)
        });
    });
    guarded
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

fn show(picture: &Buffer) {
    let frame = frame(picture);
    let mut screen = screen();
    if IS_WANTED.load(Ordering::SeqCst) && !IS_SUSPENDED.load(Ordering::SeqCst) {
        let enter = if std::mem::replace(&mut screen.is_entered, true) { "" } else { ENTER };
        let _ = stderr().write_all([enter, &frame].concat().as_bytes());
    }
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
