//! The driver for wherever io_uring is not: mio's readiness, turned into completions.
//!
//! A socket is registered once, edge-triggered, so a request costs one send, one receive and a share of a poll.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read, Write};
use std::time::Duration;

use mio::net::TcpStream;
use mio::{Events, Interest, Poll, Token};
use rustix::io::Errno;
use slab::Slab;

use super::{Driver, Event, EventKind, Route, SocketId, not_reading, open_socket, peer_has_gone};
use crate::clock::{Clock, Nanos};

const EVENTS_A_WAIT: usize = 256;
const BUFFER_SIZE: usize = 128 * 1024;
const ALARM: Token = Token(usize::MAX);

/// The kernel's part of the driver, which is made before the run so that it cannot fail during it.
pub(crate) struct Poller {
    poll: Poll,
    /// mio rounds a timeout up to a millisecond, far too coarse for pacing.
    #[cfg(target_os = "linux")]
    alarm: std::os::fd::OwnedFd,
}

impl Poller {
    #[cfg(target_os = "linux")]
    pub fn new() -> io::Result<Self> {
        use std::os::fd::AsRawFd;

        use rustix::time::{TimerfdClockId, TimerfdFlags, timerfd_create};
        let poll = Poll::new()?;
        let alarm =
            timerfd_create(TimerfdClockId::Monotonic, TimerfdFlags::CLOEXEC | TimerfdFlags::NONBLOCK)?;
        poll.registry().register(&mut mio::unix::SourceFd(&alarm.as_raw_fd()), ALARM, Interest::READABLE)?;
        Ok(Self { poll, alarm })
    }

    #[cfg(not(target_os = "linux"))]
    pub fn new() -> io::Result<Self> {
        Ok(Self { poll: Poll::new()? })
    }
}

struct Slot<'p> {
    stream: TcpStream,
    owner: u32,
    /// Distinguishes this socket from an earlier one in the same slot.
    serial: u32,
    connecting: bool,
    /// The server's close has been signalled, so a short read does not mean that all has been read.
    closing: bool,
    /// A read is among the tasks. With a second, a server that never pauses would get more of each turn than the last.
    reading: bool,
    /// A send that did not fit, and how much of it is gone.
    sending: Option<(Cow<'p, [u8]>, usize)>,
}

enum Task {
    Connect,
    Write,
    Read,
    Report(EventKind),
}

pub(crate) struct PollDriver<'p> {
    poller: Poller,
    clock: Clock,
    #[cfg(target_os = "linux")]
    alarm_at: Nanos,
    events: Events,
    slots: Slab<Slot<'p>>,
    serial: u32,
    tasks: VecDeque<(SocketId, u32, Task)>,
    /// How many of `tasks` belong to the current wait. What they cause is left for the next.
    tasks_due: usize,
    buffer: Vec<u8>,
    received: usize,
}

impl<'p> PollDriver<'p> {
    pub fn new(poller: Poller, clock: Clock) -> Self {
        Self {
            poller,
            clock,
            #[cfg(target_os = "linux")]
            alarm_at: 0,
            events: Events::with_capacity(EVENTS_A_WAIT),
            slots: Slab::new(),
            serial: 0,
            tasks: VecDeque::new(),
            tasks_due: 0,
            buffer: vec![0; BUFFER_SIZE],
            received: 0,
        }
    }

    /// Arranges to wake at `deadline`, and returns the timeout for the poll.
    #[cfg(target_os = "linux")]
    fn wake_at(&mut self, deadline: Nanos) -> io::Result<Option<Duration>> {
        use rustix::time::{Itimerspec, TimerfdTimerFlags, Timespec, timerfd_settime};
        if self.alarm_at != deadline {
            let once =
                Itimerspec { it_interval: Timespec::default(), it_value: self.clock.absolute(deadline) };
            timerfd_settime(&self.poller.alarm, TimerfdTimerFlags::ABSTIME, &once)?;
            self.alarm_at = deadline;
        }
        Ok(None)
    }

    #[cfg(not(target_os = "linux"))]
    fn wake_at(&mut self, deadline: Nanos) -> io::Result<Option<Duration>> {
        Ok(Some(Duration::from_nanos(deadline.saturating_sub(self.now()))))
    }

    fn defer(&mut self, socket: SocketId, task: Task) {
        self.tasks.push_back((socket, self.slots[socket.0 as usize].serial, task));
    }

    fn write(&mut self, socket: SocketId) -> Option<EventKind> {
        let slot = &mut self.slots[socket.0 as usize];
        let (bytes, gone) = slot.sending.as_mut()?;
        let outcome = loop {
            match slot.stream.write(&bytes[*gone..]) {
                Ok(written) if *gone + written == bytes.len() => break Some(EventKind::Sent),
                Ok(written) => *gone += written,
                Err(error) if error.kind() == ErrorKind::WouldBlock => return None,
                Err(error) if peer_has_gone(&error) => break None,
                Err(error) => break Some(EventKind::Failed(error)),
            }
        };
        slot.sending = None;
        outcome
    }

    fn read(&mut self, socket: SocketId) -> Option<EventKind> {
        let slot = &mut self.slots[socket.0 as usize];
        slot.reading = false;
        match slot.stream.read(&mut self.buffer) {
            Ok(0) => Some(EventKind::Closed),
            Ok(length) => {
                if length == BUFFER_SIZE || slot.closing {
                    slot.reading = true;
                    let task = (socket, slot.serial, Task::Read);
                    // What is left before a close is bounded, and the close is best known before the next send.
                    if slot.closing {
                        self.tasks.push_front(task);
                        self.tasks_due += 1;
                    } else {
                        self.tasks.push_back(task);
                    }
                }
                self.received = length;
                Some(EventKind::Received)
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => None,
            Err(error) => Some(EventKind::Failed(error)),
        }
    }
}

impl<'p> Driver<'p> for PollDriver<'p> {
    #[inline]
    fn now(&self) -> Nanos {
        self.clock.now()
    }

    fn connect(&mut self, owner: u32, route: Route) -> io::Result<SocketId> {
        let socket = open_socket(route)?;
        match socket.connect(&route.address.into()) {
            Err(error) if Errno::from_io_error(&error) != Some(Errno::INPROGRESS) => return Err(error),
            _ => {}
        }
        let mut stream = TcpStream::from_std(socket.into());
        let entry = self.slots.vacant_entry();
        let key = entry.key();
        self.poller.poll.registry().register(
            &mut stream,
            Token(key),
            Interest::READABLE | Interest::WRITABLE,
        )?;
        self.serial = self.serial.wrapping_add(1);
        entry.insert(Slot {
            stream,
            owner,
            serial: self.serial,
            connecting: true,
            closing: false,
            reading: false,
            sending: None,
        });
        Ok(SocketId(key as u32))
    }

    fn send(&mut self, socket: SocketId, bytes: Cow<'p, [u8]>) {
        self.slots[socket.0 as usize].sending = Some((bytes, 0));
        if let Some(kind) = self.write(socket) {
            self.defer(socket, Task::Report(kind));
        }
    }

    fn send_short(&mut self, socket: SocketId, bytes: &[u8]) {
        let error = match self.slots[socket.0 as usize].stream.write(bytes) {
            Ok(written) if written == bytes.len() => return,
            Err(error) if peer_has_gone(&error) => return,
            Err(error) if error.kind() != ErrorKind::WouldBlock => error,
            _ => not_reading(),
        };
        self.defer(socket, Task::Report(EventKind::Failed(error)));
    }

    fn close(&mut self, socket: SocketId) {
        self.slots.remove(socket.0 as usize);
    }

    fn wait(&mut self, deadline: Nanos) -> io::Result<()> {
        // A finished send needs no poll of its own; a socket with more to read must not starve the others.
        let hurry = !self.tasks.is_empty() || deadline <= self.now();
        let timeout = if hurry { Some(Duration::ZERO) } else { self.wake_at(deadline)? };
        match self.poller.poll.poll(&mut self.events, timeout) {
            Err(error) if error.kind() != ErrorKind::Interrupted => return Err(error),
            _ => {}
        }
        for event in self.events.iter().filter(|event| event.token() != ALARM) {
            let Some(slot) = self.slots.get_mut(event.token().0) else { continue };
            let mut queue =
                |task| self.tasks.push_back((SocketId(event.token().0 as u32), slot.serial, task));
            let broken = event.is_error() || event.is_read_closed();
            if slot.connecting {
                queue(if broken { Task::Connect } else { Task::Report(EventKind::Connected) });
            }
            if slot.sending.is_some() && event.is_writable() {
                queue(Task::Write);
            }
            if (event.is_readable() || broken) && !slot.reading {
                queue(Task::Read);
                slot.reading = true;
            }
            slot.connecting = false;
            slot.closing |= broken;
        }
        self.tasks_due = self.tasks.len();
        Ok(())
    }

    fn next_event(&mut self) -> Option<Event> {
        while self.tasks_due > 0 {
            self.tasks_due -= 1;
            let (socket, serial, task) = self.tasks.pop_front()?;
            let Some(slot) = self.slots.get(socket.0 as usize).filter(|slot| slot.serial == serial) else {
                continue;
            };
            let owner = slot.owner;
            let kind = match task {
                Task::Connect => Some(match slot.stream.take_error() {
                    Ok(None) => EventKind::Connected,
                    Ok(Some(error)) | Err(error) => EventKind::Failed(error),
                }),
                Task::Write => self.write(socket),
                Task::Read => self.read(socket),
                Task::Report(kind) => Some(kind),
            };
            if let Some(kind) = kind {
                return Some(Event { owner, socket, kind });
            }
        }
        None
    }

    #[inline]
    fn received(&self) -> &[u8] {
        &self.buffer[..self.received]
    }
}
