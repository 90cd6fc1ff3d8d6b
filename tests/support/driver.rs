//! Runs one test on both I/O drivers.

use std::sync::OnceLock;
use std::thread;

use super::checks::note_skipped;
use super::program::Plimsoll;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IoDriver {
    Uring,
    Poll,
}

impl IoDriver {
    pub fn name(self) -> &'static str {
        match self {
            Self::Uring => "uring",
            Self::Poll => "poll",
        }
    }

    /// `plimsoll run URL FLAGS` on this I/O driver.
    pub fn run(self, url: &str, flags: &str) -> Plimsoll {
        Plimsoll::new().args(["run", url, "--io", self.name()]).flags(flags)
    }

    /// Asks the kernel and not plimsoll, so that a broken probe cannot switch off the tests that would show it.
    pub fn is_available(self) -> bool {
        static URING: OnceLock<bool> = OnceLock::new();
        self == Self::Poll
            || *URING.get_or_init(|| {
                probe_uring().inspect_err(|why| note_skipped("every test of io_uring", why)).is_ok()
            })
    }
}

/// Runs `test` once for each I/O driver, in parallel, each in a thread that is named after it.
pub fn on_each_driver(test: impl Fn(IoDriver) + Sync) {
    thread::scope(|scope| {
        for io in [IoDriver::Uring, IoDriver::Poll].into_iter().filter(|io| io.is_available()) {
            let test = &test;
            let thread = thread::Builder::new().name(format!("--io {}", io.name()));
            thread.spawn_scoped(scope, move || test(io)).unwrap();
        }
    });
}

#[cfg(target_os = "linux")]
fn probe_uring() -> std::io::Result<()> {
    let ring: io_uring::IoUring =
        io_uring::IoUring::builder().setup_single_issuer().setup_defer_taskrun().build(2)?;
    ring.submit().map(drop)
}

#[cfg(not(target_os = "linux"))]
fn probe_uring() -> std::io::Result<()> {
    Err(std::io::ErrorKind::Unsupported.into())
}
