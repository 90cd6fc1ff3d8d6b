//! Writes to the terminal, and owns its alternate screen, on which the live view is drawn.
//!
//! The state is static because the panic hook and the signal handlers must restore the screen, from any thread and at
//! any time. The terminal's modes are never changed and no key is read. So Ctrl-C stays a signal, what is typed ahead
//! is left for the shell, and even `kill -9` leaves a terminal that works.

use std::io::{self, Write as _, stderr};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError, mpsc};
use std::time::Duration;

use signal_hook::consts::{SIGQUIT, SIGTSTP};
use signal_hook::iterator::Signals;

/// To the alternate screen, with the cursor hidden.
const ENTER: &str = "\x1b[?1049h\x1b[?25l";
const LEAVE: &str = "\x1b[0m\x1b[?7h\x1b[?2026l\x1b[?25h\x1b[?1049l";
/// How long an exit waits for a terminal that accepts no output.
const EXIT_TIMEOUT: Duration = Duration::from_millis(250);

static SCREEN: Mutex<Screen> = Mutex::new(Screen { is_entered: false, deferred: Vec::new() });
/// Outside the lock, which stays held for as long as the terminal blocks a write.
static VIEW_IS_OPEN: AtomicBool = AtomicBool::new(false);
static IS_SUSPENDED: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy)]
pub enum Stream {
    Stdout,
    Stderr,
}

struct Screen {
    is_entered: bool,
    /// Text that would have vanished with the alternate screen.
    deferred: Vec<(Stream, String)>,
}

impl Stream {
    /// Styles are dropped unless this is a terminal that wants them.
    fn write(self, text: &str) -> io::Result<()> {
        match self {
            // A report may end in the middle of a line, and a script's own output may follow it.
            Self::Stdout => anstream::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush()),
            Self::Stderr => anstream::stderr().write_all(text.as_bytes()),
        }
    }
}

impl Screen {
    fn lock() -> MutexGuard<'static, Self> {
        SCREEN.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn leave(&mut self) {
        if std::mem::take(&mut self.is_entered) {
            let _ = stderr().write_all(LEAVE.as_bytes());
        }
        self.deferred.drain(..).for_each(|(stream, text)| drop(stream.write(&text)));
    }
}

/// While the live view is on the screen, the text is kept and written when the view ends.
pub fn write(stream: Stream, text: &str) -> io::Result<()> {
    let mut screen = Screen::lock();
    if screen.is_entered && VIEW_IS_OPEN.load(Ordering::SeqCst) {
        screen.deferred.push((stream, text.to_owned()));
        return Ok(());
    }
    screen.leave();
    drop(screen);
    stream.write(text)
}

/// Allows frames to be drawn. Returns false if the screen could not be restored on every kind of exit.
pub fn open_view() -> bool {
    static HOOKS: OnceLock<bool> = OnceLock::new();
    let has_hooks = *HOOKS.get_or_init(|| install_hooks().is_ok());
    VIEW_IS_OPEN.store(has_hooks, Ordering::SeqCst);
    has_hooks
}

/// Does not wait for the terminal. The next write restores the screen.
pub fn close_view() {
    VIEW_IS_OPEN.store(false, Ordering::SeqCst);
}

/// Enters the alternate screen if need be. Does nothing unless the view is open.
pub fn draw(frame: &str) {
    let mut screen = Screen::lock();
    if VIEW_IS_OPEN.load(Ordering::SeqCst) && !IS_SUSPENDED.load(Ordering::SeqCst) {
        let enter = if std::mem::replace(&mut screen.is_entered, true) { "" } else { ENTER };
        let _ = stderr().write_all([enter, frame].concat().as_bytes());
    }
}

/// False before the first frame, and after Ctrl-Z.
pub fn shows_view() -> bool {
    Screen::lock().is_entered
}

/// Ends the view, and waits until the terminal is as it was.
pub fn restore() {
    close_view();
    Screen::lock().leave();
}

/// The same for a process that is about to end, and so must not wait for long.
pub fn restore_before_exit() {
    close_view();
    leave_with_timeout();
}

fn leave_with_timeout() {
    let (done, is_done) = mpsc::channel::<()>();
    let _ = std::thread::Builder::new().spawn(move || {
        Screen::lock().leave();
        drop(done);
    });
    let _ = is_done.recv_timeout(EXIT_TIMEOUT);
}

/// Restores the screen before a panic's message, Ctrl-Z and Ctrl-\. `signals` handles the other signals.
fn install_hooks() -> io::Result<()> {
    let previous = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        restore_before_exit();
        previous(panic);
    }));
    let mut signals = Signals::new([SIGTSTP, SIGQUIT])?;
    let listen = move || {
        for signal in &mut signals {
            IS_SUSPENDED.store(true, Ordering::SeqCst);
            leave_with_timeout();
            let _ = signal_hook::low_level::emulate_default_handler(signal);
            IS_SUSPENDED.store(false, Ordering::SeqCst);
        }
    };
    std::thread::Builder::new().name("view-signals".to_owned()).spawn(listen).map(drop)
}
