//! Ctrl-C, SIGTERM and SIGHUP. The first asks for the result so far; another ends the process at once.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use plimsoll_runner::Context;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;

use crate::outcome::Outcome;
use crate::{console, terminal};

/// `timeout` and some shells deliver one interruption twice: to the process, and to its group.
const DUPLICATE_WINDOW: Duration = Duration::from_millis(100);

/// From now on a signal interrupts the `context`. A command calls this once, when it has read its input and may have a
/// result to lose. Before that, a signal simply ends the process.
pub fn catch(context: &Context) {
    if let Err(error) = listen(Arc::clone(&context.interrupt)) {
        console::note(&format!("Ctrl-C will end this run without a result: {error}"));
    }
}

/// Makes a write beyond `ulimit -f` fail as it would on a full disk, instead of killing the process.
pub fn survive_file_size_limit() {
    let _ = signal_hook::flag::register(SIGXFSZ, Arc::default());
}

/// `nohup` ignores SIGHUP, and catching the signal would undo that.
fn ignores_sighup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored =
        status.lines().find_map(|line| u128::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.is_some_and(|signals| signals & 1 << (SIGHUP - 1) != 0)
}

fn listen(flag: Arc<AtomicBool>) -> std::io::Result<()> {
    let mut signals =
        Signals::new([SIGINT, SIGTERM].into_iter().chain((!ignores_sighup()).then_some(SIGHUP)))?;
    let listener = move || {
        let mut first = None;
        for signal in &mut signals {
            flag.store(true, Ordering::Relaxed);
            // A terminal that closes sends SIGHUP more than once, which is no request to exit at once.
            if first.get_or_insert_with(Instant::now).elapsed() > DUPLICATE_WINDOW && signal != SIGHUP {
                terminal::restore_before_exit();
                signal_hook::low_level::exit(Outcome::Interrupted as i32);
            }
        }
    };
    std::thread::Builder::new().name("signals".to_owned()).spawn(listener).map(drop)
}
