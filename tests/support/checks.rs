//! Bounds and waits for tests that run in real time.

use std::fmt::{Debug, Display};
use std::io::Write;
use std::ops::RangeBounds;
use std::time::{Duration, Instant};

/// How long anything may take before a test calls it hung. It is long because the machine may be busy.
pub const TIMEOUT: Duration = Duration::from_secs(60);

pub const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// Asserts that a value was measured and lies in `range`.
#[track_caller]
pub fn assert_within<T: PartialOrd + Debug>(value: impl Into<Option<T>>, range: impl RangeBounds<T> + Debug) {
    let value = value.into();
    assert!(value.as_ref().is_some_and(|value| range.contains(value)), "{value:?} is not in {range:?}");
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < TIMEOUT, "gave up waiting until {what}");
        std::thread::sleep(ms(3));
    }
}

/// Says what cannot be tested on this host. It writes past the test harness, which would swallow `eprintln!`.
pub fn note_skipped(what: &str, why: impl Display) {
    _ = writeln!(std::io::stderr(), "skipping {what}: {why}");
}
