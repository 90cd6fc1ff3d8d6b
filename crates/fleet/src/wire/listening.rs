//! Reading that notices silence.

use std::io::{self, Read};
use std::os::fd::AsFd;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

/// How often the controller pings.
pub const BEAT: Duration = Duration::from_millis(200);

/// Silence is counted in beats and not by the clock, so that a spell in which this process was itself stopped is not
/// held against the other side.
pub struct Listening<'a, R> {
    input: R,
    /// Hears, after each silent beat, how long the silence has lasted. Its error ends the read.
    on_silence: Box<dyn FnMut(Duration) -> io::Result<()> + Send + 'a>,
}

impl<'a, R: Read + AsFd> Listening<'a, R> {
    pub fn new(input: R, on_silence: impl FnMut(Duration) -> io::Result<()> + Send + 'a) -> Self {
        Self { input, on_silence: Box::new(on_silence) }
    }

    pub fn set_on_silence(&mut self, on_silence: impl FnMut(Duration) -> io::Result<()> + Send + 'a) {
        self.on_silence = Box::new(on_silence);
    }
}

impl<R: Read + AsFd> Read for Listening<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let beat = Timespec { tv_sec: 0, tv_nsec: BEAT.subsec_nanos().into() };
        let mut silence = Duration::ZERO;
        while poll(&mut [PollFd::new(&self.input, PollFlags::IN)], Some(&beat))? == 0 {
            silence += BEAT;
            (self.on_silence)(silence)?;
        }
        self.input.read(buffer)
    }
}
