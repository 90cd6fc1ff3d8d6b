//! A wall clock that a test can set, for one process alone.

use super::folder::Folder;
use super::program::Plimsoll;

pub struct SteppedClock(Folder);

impl SteppedClock {
    pub fn new() -> Self {
        let clock = Self(Folder::new());
        clock.set("+0");
        clock
    }

    /// `offset` is from the true time, as libfaketime writes it: `-1d`, `+1y`.
    pub fn set(&self, offset: &str) {
        std::fs::rename(self.0.write("next", offset), self.0.path("offset")).unwrap();
    }

    pub fn given_to(&self, command: Plimsoll) -> Plimsoll {
        command
            .env("LD_PRELOAD", "/usr/$LIB/faketime/libfaketimeMT.so.1")
            .env("FAKETIME_TIMESTAMP_FILE", &self.0.path("offset"))
            .env("FAKETIME_NO_CACHE", "1")
            .env("FAKETIME_DONT_FAKE_MONOTONIC", "1")
    }
}
