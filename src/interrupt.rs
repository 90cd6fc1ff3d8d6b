//! Ctrl-C and SIGTERM. The first asks for the result so far; another ends the process at once.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGINT, SIGTERM};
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

fn listen(flag: Arc<AtomicBool>) -> std::io::Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    let listener = move || {
        let mut first = None;
        for _ in &mut signals {
            flag.store(true, Ordering::Relaxed);
            if first.get_or_insert_with(Instant::now).elapsed() > ECHO {
                crate::live::abandon();
                signal_hook::low_level::exit(Outcome::Interrupted as i32);
            }
        }
    };
    std::thread::Builder::new().name("signals".to_owned()).spawn(listener).map(drop)
}
