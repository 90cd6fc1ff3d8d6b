//! Ctrl-C, SIGTERM and a hang-up. The first asks for the result so far; another ends the process at once.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;

use crate::commands::Outcome;
use crate::console;

/// `timeout` and some shells deliver one interruption twice: to the process, and to its group.
const ECHO: Duration = Duration::from_millis(100);

/// Set by the first signal. Signals are caught from the first call on.
pub fn flag() -> Arc<AtomicBool> {
    static FLAG: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
        let flag = Arc::default();
        if let Err(error) = listen(Arc::clone(&flag)) {
            console::note(&format!("Ctrl-C will end this run without a result: {error}"));
        }
        flag
    });
    Arc::clone(&FLAG)
}

pub fn has_come() -> bool {
    flag().load(Ordering::Relaxed)
}

/// Makes a write beyond `ulimit -f` fail as it would on a full disk, instead of killing the process.
pub fn survive_file_size_limit() {
    let _ = signal_hook::flag::register(SIGXFSZ, Arc::default());
}

/// `nohup` asks for that, and catching the signal would undo it.
fn ignores_hang_up() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored =
        status.lines().find_map(|line| u128::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.is_some_and(|signals| signals & 1 << (SIGHUP - 1) != 0)
}

fn listen(flag: Arc<AtomicBool>) -> std::io::Result<()> {
    let mut signals =
        Signals::new([SIGINT, SIGTERM].into_iter().chain((!ignores_hang_up()).then_some(SIGHUP)))?;
    let listener = move || {
        let mut first = None;
        for signal in &mut signals {
            flag.store(true, Ordering::Relaxed);
            // A terminal that closes sends its hang-up more than once, and nobody is there to be in a hurry.
            if first.get_or_insert_with(Instant::now).elapsed() > ECHO && signal != SIGHUP {
                crate::live::abandon();
                signal_hook::low_level::exit(Outcome::Interrupted as i32);
            }
        }
    };
    std::thread::Builder::new().name("signals".to_owned()).spawn(listener).map(drop)
}
