//! The io_uring driver: one system call submits a whole turn's sends and collects its responses.

mod ring;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::VecDeque;
use std::io;
use std::time::Duration;

pub(crate) use ring::Ring;
use ring::{Completion, MAX_BUFFERS, OperationId, Queue};
use rustix::io::Errno;
use slab::Slab;
use socket2::Socket;

use super::{Driver, Event, EventKind, Route, SocketId, not_reading, open_socket, peer_has_gone};
use crate::clock::{Clock, Nanos};

#[derive(Debug, Clone, Copy)]
enum Operation {
    Connect,
    Receive,
    Send,
    SendShort,
}

/// Says which socket and operation a completion belongs to. The serial number distinguishes a socket from an earlier one in the same slot.
#[derive(Debug, Clone, Copy)]
struct Tag {
    operation: Operation,
    socket: SocketId,
    serial: u32,
}

const SERIAL_MASK: u32 = (1 << 28) - 1;

impl From<Tag> for u64 {
    #[inline]
    fn from(tag: Tag) -> Self {
        Self::from(tag.serial) << 34 | Self::from(tag.socket.0) << 2 | tag.operation as Self
    }
}

impl From<u64> for Tag {
    #[inline]
    fn from(bits: u64) -> Self {
        let operation = [Operation::Connect, Operation::Receive, Operation::Send, Operation::SendShort]
            [bits as usize & 3];
        Self { operation, socket: SocketId((bits >> 2) as u32), serial: (bits >> 34) as u32 }
    }
}

struct Slot {
    socket: Socket,
    owner: u32,
    serial: u32,
    /// The connect, and then the receive.
    inbound: Option<OperationId>,
    outbound: Option<OperationId>,
}

impl Slot {
    #[inline]
    fn tag(&self, socket: SocketId, operation: Operation) -> u64 {
        Tag { operation, socket, serial: self.serial }.into()
    }
}

pub(crate) struct UringDriver<'p> {
    queue: Queue<'p>,
    clock: Clock,
    slots: Slab<Slot>,
    serial: u32,
    /// Receives that the kernel ended though the socket is open, mostly for lack of a buffer.
    interrupted: VecDeque<Tag>,
    completions_due: usize,
}

impl UringDriver<'_> {
    /// Only the calling thread may use the ring from now on.
    pub fn new(ring: Ring, clock: Clock) -> io::Result<Self> {
        let queue = Queue::enable(ring)?;
        Ok(Self {
            queue,
            clock,
            slots: Slab::new(),
            serial: 0,
            interrupted: VecDeque::new(),
            completions_due: 0,
        })
    }

    /// Resumes no more than there are buffers for, or most of them would only fail again.
    fn resume_receives(&mut self) {
        self.queue.lend_more_buffers();
        for tag in self.interrupted.drain(..self.interrupted.len().min(MAX_BUFFERS.into())) {
            if let Some(slot) =
                self.slots.get_mut(tag.socket.0 as usize).filter(|slot| slot.serial == tag.serial)
            {
                slot.inbound = Some(self.queue.receive(&slot.socket, tag.into()));
            }
        }
    }

    #[inline]
    fn interpret(&mut self, Completion { tag, result, more }: Completion) -> Option<Event> {
        let tag = Tag::from(tag);
        let slot = self.slots.get_mut(tag.socket.0 as usize).filter(|slot| slot.serial == tag.serial)?;
        match tag.operation {
            Operation::Receive if more => {}
            Operation::SendShort => {}
            Operation::Connect | Operation::Receive => slot.inbound = None,
            Operation::Send => slot.outbound = None,
        }
        let kind = match (tag.operation, result) {
            (Operation::Receive, Ok(0)) => EventKind::Closed,
            (Operation::Receive, Ok(_)) => {
                if !more {
                    self.interrupted.push_back(tag);
                }
                EventKind::Received
            }
            (Operation::Receive, Err(error)) if Errno::from_io_error(&error) == Some(Errno::NOBUFS) => {
                self.interrupted.push_back(tag);
                return None;
            }
            (Operation::Connect, Ok(_)) => {
                slot.inbound =
                    Some(self.queue.receive(&slot.socket, slot.tag(tag.socket, Operation::Receive)));
                EventKind::Connected
            }
            (Operation::Send, Ok(_)) => EventKind::Sent,
            (Operation::Send | Operation::SendShort, Err(error)) if peer_has_gone(&error) => return None,
            (Operation::SendShort, Err(error)) if error.kind() != io::ErrorKind::WouldBlock => {
                EventKind::Failed(error)
            }
            (Operation::SendShort, _) => EventKind::Failed(not_reading()),
            (_, Err(error)) => EventKind::Failed(error),
        };
        Some(Event { owner: slot.owner, socket: tag.socket, kind })
    }
}

impl<'p> Driver<'p> for UringDriver<'p> {
    #[inline]
    fn now(&self) -> Nanos {
        self.clock.now()
    }

    fn connect(&mut self, owner: u32, route: Route) -> io::Result<SocketId> {
        self.serial = (self.serial + 1) & SERIAL_MASK;
        let id = SocketId(self.slots.vacant_key() as u32);
        let slot =
            Slot { socket: open_socket(route)?, owner, serial: self.serial, inbound: None, outbound: None };
        let connect = self.queue.connect(&slot.socket, route.address, slot.tag(id, Operation::Connect));
        self.slots.insert(Slot { inbound: Some(connect), ..slot });
        Ok(id)
    }

    fn send(&mut self, socket: SocketId, bytes: Cow<'p, [u8]>) {
        let slot = &mut self.slots[socket.0 as usize];
        slot.outbound = Some(self.queue.send(&slot.socket, bytes, slot.tag(socket, Operation::Send)));
    }

    #[inline]
    fn send_short(&mut self, socket: SocketId, bytes: &[u8]) {
        let slot = &self.slots[socket.0 as usize];
        self.queue.send_short(&slot.socket, bytes, slot.tag(socket, Operation::SendShort));
    }

    fn close(&mut self, socket: SocketId) {
        let slot = self.slots.remove(socket.0 as usize);
        // An operation in flight would keep the connection open behind the closed descriptor.
        slot.inbound.into_iter().chain(slot.outbound).for_each(|operation| self.queue.cancel(operation));
        self.queue.close(slot.socket);
    }

    fn wait(&mut self, deadline: Nanos) -> io::Result<()> {
        if !self.interrupted.is_empty() {
            self.resume_receives();
        }
        let timeout = if self.interrupted.is_empty() { deadline.saturating_sub(self.now()) } else { 0 };
        self.completions_due = self.queue.wait(Duration::from_nanos(timeout))?;
        Ok(())
    }

    #[inline]
    fn next_event(&mut self) -> Option<Event> {
        while self.completions_due > 0 {
            self.completions_due -= 1;
            if let Some(event) =
                self.queue.next_completion().and_then(|completion| self.interpret(completion))
            {
                return Some(event);
            }
        }
        None
    }

    #[inline]
    fn received(&self) -> &[u8] {
        self.queue.received()
    }
}

impl Drop for UringDriver<'_> {
    /// Left to itself the kernel takes a ring down in the background, and the next run would find the server still
    /// holding this one's connections. The queue then waits for the cancellations.
    fn drop(&mut self) {
        let open: Vec<_> = self.slots.iter().map(|(key, _)| SocketId(key as u32)).collect();
        open.into_iter().for_each(|socket| self.close(socket));
    }
}
