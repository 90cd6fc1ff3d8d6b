//! Pipes with an idle timeout.

use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{OFlags, fcntl_setfl};
use rustix::io::retry_on_intr;

/// The step in which idle time is counted.
pub const POLL_INTERVAL: Duration = Duration::from_millis(200);

/// A pipe that reports how long the other side has been idle.
///
/// It counts poll timeouts instead of reading the clock, so that the time in which this process was itself suspended
/// does not count against the other side.
pub struct TimedPipe<P> {
    pipe: P,
    on_idle: Box<dyn FnMut(Duration) -> io::Result<()> + Send>,
}

impl<P: AsFd> TimedPipe<P> {
    /// `on_idle` is called with the idle time after each poll timeout. An error from it ends the read or write.
    pub fn new(pipe: P, on_idle: impl FnMut(Duration) -> io::Result<()> + Send + 'static) -> Self {
        Self { pipe, on_idle: Box::new(on_idle) }
    }

    /// Makes the pipe non-blocking, or else a large write could outlast the timeout.
    pub fn for_writing(pipe: P, timeout: Duration) -> io::Result<Self> {
        fcntl_setfl(&pipe, OFlags::NONBLOCK)?;
        Ok(Self::new(pipe, time_out_after(timeout, "no answer")))
    }

    pub fn set_on_idle(&mut self, on_idle: impl FnMut(Duration) -> io::Result<()> + Send + 'static) {
        self.on_idle = Box::new(on_idle);
    }

    fn wait_for(&mut self, readiness: PollFlags) -> io::Result<()> {
        let interval = Timespec { tv_sec: 0, tv_nsec: POLL_INTERVAL.subsec_nanos().into() };
        let mut idle = Duration::ZERO;
        while retry_on_intr(|| poll(&mut [PollFd::new(&self.pipe, readiness)], Some(&interval)))? == 0 {
            idle += POLL_INTERVAL;
            (self.on_idle)(idle)?;
        }
        Ok(())
    }
}

impl<P: Read + AsFd> Read for TimedPipe<P> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.wait_for(PollFlags::IN)?;
        self.pipe.read(buffer)
    }
}

/// The pipe must come from [`TimedPipe::for_writing`].
impl<P: Write + AsFd> Write for TimedPipe<P> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            self.wait_for(PollFlags::OUT)?;
            match self.pipe.write(bytes) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                written => return written,
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.pipe.flush()
    }
}

/// An `on_idle` that fails after `limit`. Its message is `problem`, followed by `for N s`.
pub fn time_out_after(limit: Duration, problem: &'static str) -> impl Fn(Duration) -> io::Result<()> + Send {
    move |idle| match idle < limit {
        true => Ok(()),
        false => Err(io::Error::new(io::ErrorKind::TimedOut, format!("{problem} for {} s", limit.as_secs()))),
    }
}
