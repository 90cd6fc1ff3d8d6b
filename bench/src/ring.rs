//! The few io_uring operations that the server and the floor need, behind a safe interface.
//!
//! Sockets are direct descriptors: numbered slots of the ring, outside the process's table. All memory that the
//! kernel is given is `'static`, so no operation can outlive what it points to.

#![allow(unsafe_code)]

use std::alloc::{Layout, alloc_zeroed};
use std::io;
use std::net::TcpStream;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::sync::atomic::{AtomicU16, Ordering};

use anyhow::{Context, Result, bail, ensure};
use io_uring::squeue::{Entry, Flags};
use io_uring::types::{BufRingEntry, DestinationSlot, Fd, Fixed};
use io_uring::{IoUring, cqueue, opcode};
use nix::errno::Errno;
use nix::libc;
use nix::sys::socket::{SockaddrIn, SockaddrLike};

const GROUP: u16 = 0;
const PAGE: usize = 4096;
const SEND_BUFFER_BYTES: usize = 256 * 1024;
const ACCEPT: u64 = 1 << 32;
const RECEIVE: u64 = 2 << 32;

#[derive(Clone, Copy)]
pub enum Op<'a> {
    /// Accepts connections into free slots until it fails.
    Accept(BorrowedFd<'a>),
    Socket,
    /// Lets the handshake's last ACK travel with the first request, instead of in a segment of its own.
    DelayAcks,
    Connect(&'static SockaddrIn),
    Send(&'static [u8]),
    /// Holds the bytes back, so that they share a segment with the FIN of the `Close` that follows.
    SendLast(&'static [u8]),
    ReceiveOnce,
    /// Keeps the socket open, even past `Close`, for as long as it is armed.
    ReceiveMany,
    Close,
}

/// Operations other than accepting and receiving give an event only when they fail.
pub enum Event<'a> {
    Accepted {
        slot: nix::Result<u32>,
        armed: bool,
    },
    /// No bytes means that the peer has closed. `ENOBUFS` asks for another try.
    Received {
        slot: u32,
        bytes: nix::Result<&'a [u8]>,
        armed: bool,
    },
    Failed(Errno),
}

pub struct Ring {
    ring: IoUring,
    buffers: Buffers,
    /// The buffer that the last event borrowed.
    borrowed: Option<u16>,
    /// Copies of bytes to send, and how much of it they fill. It is never freed.
    send_buffer: (*mut u8, usize),
}

impl Ring {
    /// Operations go to the kernel once `batch` of them are queued, or at the next wait.
    pub fn new(slots: u32, batch: u32, buffer_count: u16, buffer_bytes: u32) -> Result<Self> {
        let ring = IoUring::builder()
            .setup_single_issuer()
            .setup_defer_taskrun()
            .setup_submit_all()
            .setup_cqsize((2 * slots).max(1024))
            .build(batch)
            .context("the benchmark needs io_uring, of Linux 6.7 or later and not blocked by a container")?;
        ring.submitter().register_files_sparse(slots).context("registering descriptors")?;
        let buffers = Buffers::register(&ring, buffer_count, buffer_bytes)?;
        Ok(Self { ring, buffers, borrowed: None, send_buffer: (leak_pages(SEND_BUFFER_BYTES)?, 0) })
    }

    /// Queues operations on one slot. Each starts when the one before it has ended, even if it failed.
    pub fn queue(&mut self, slot: u32, chain: &[Op]) -> io::Result<()> {
        let queued = self.ring.submission().len();
        if queued + chain.len() > self.ring.params().sq_entries() as usize {
            self.ring.submit()?;
        }
        let mut queue = self.ring.submission();
        for (index, op) in chain.iter().enumerate() {
            let link = if index + 1 < chain.len() { Flags::IO_HARDLINK } else { Flags::empty() };
            // SAFETY: an entry points only to 'static memory, which the kernel only reads.
            unsafe { queue.push(&entry(slot, *op).flags(link)) }.map_err(io::Error::other)?;
        }
        Ok(())
    }

    /// Puts a connected socket in `slot`, and keeps receiving from it. [`Self::next_bytes`] gives what comes.
    pub fn adopt(&mut self, slot: u32, socket: TcpStream) -> io::Result<()> {
        self.ring.submitter().register_files_update(slot, &[socket.as_raw_fd()])?;
        self.queue(slot, &[Op::ReceiveMany])
    }

    /// Sends bytes that need not outlive the call. A socket without room for them is a failure.
    pub fn send_copy(&mut self, slot: u32, bytes: &[u8]) -> Result<()> {
        if self.ring.submission().is_full() {
            self.ring.submit()?;
        }
        // A send that may not wait is over once it has been submitted.
        let used = if self.ring.submission().is_empty() { 0 } else { self.send_buffer.1 };
        ensure!(used + bytes.len() <= SEND_BUFFER_BYTES, "too much to send at once");
        self.send_buffer.1 = used + bytes.len();
        // SAFETY: the range is within the send buffer, and past all that queued entries point to.
        let copy = unsafe { std::slice::from_raw_parts_mut(self.send_buffer.0.add(used), bytes.len()) };
        copy.copy_from_slice(bytes);
        let entry = send_entry(slot, copy, libc::MSG_DONTWAIT).flags(Flags::SKIP_SUCCESS);
        // SAFETY: the entry points into the send buffer, which is never freed.
        Ok(unsafe { self.ring.submission().push(&entry) }?)
    }

    /// The next bytes from an adopted socket, and its slot. Anything else that happens is a failure.
    pub fn next_bytes(&mut self) -> Result<(u32, &[u8])> {
        match self.next_event()? {
            Event::Received { slot, bytes: Ok(bytes @ [_, ..]), armed: true } => Ok((slot, bytes)),
            Event::Received { bytes: Err(error), .. } | Event::Failed(error) => bail!(error),
            _ => bail!("a connection has ended"),
        }
    }

    /// The next event. When none is left, submits what is queued and sleeps until there is one.
    pub fn next_event(&mut self) -> io::Result<Event<'_>> {
        if let Some(id) = self.borrowed.take() {
            self.buffers.offer(id);
        }
        let completion = loop {
            if let Some(completion) = self.ring.completion().next() {
                break completion;
            }
            match self.ring.submit_and_wait(1) {
                Err(error) if error.kind() != io::ErrorKind::Interrupted => return Err(error),
                _ => {}
            }
        };
        let result = u32::try_from(completion.result()).map_err(|_| Errno::from_raw(-completion.result()));
        let armed = cqueue::more(completion.flags());
        let slot = completion.user_data() as u32;
        self.borrowed = cqueue::buffer_select(completion.flags());
        Ok(match completion.user_data() - u64::from(slot) {
            ACCEPT => Event::Accepted { slot: result, armed },
            RECEIVE => {
                let filled = |length| match self.borrowed {
                    // SAFETY: the kernel wrote `length` bytes to this buffer, and cannot have it again before the
                    // next call, which ends the borrow.
                    Some(id) => unsafe {
                        std::slice::from_raw_parts(self.buffers.start(id), length as usize)
                    },
                    None => &[],
                };
                Event::Received { slot, bytes: result.map(filled), armed }
            }
            _ => Event::Failed(result.err().unwrap_or(Errno::UnknownErrno)),
        })
    }
}

fn entry(slot: u32, op: Op) -> Entry {
    let socket = Fixed(slot);
    let receiving = |entry: Entry| entry.flags(Flags::BUFFER_SELECT).user_data(RECEIVE | u64::from(slot));
    let silent = match op {
        Op::Accept(listener) => {
            let accept = opcode::AcceptMulti::new(Fd(listener.as_raw_fd())).allocate_file_index(true);
            return accept.build().user_data(ACCEPT);
        }
        Op::ReceiveOnce => {
            return receiving(opcode::Recv::new(socket, std::ptr::null_mut(), 0).buf_group(GROUP).build());
        }
        Op::ReceiveMany => return receiving(opcode::RecvMulti::new(socket, GROUP).build()),
        Op::Socket => opcode::Socket::new(libc::AF_INET, libc::SOCK_STREAM, 0)
            .file_index(DestinationSlot::try_from_slot_target(slot).ok())
            .build(),
        Op::DelayAcks => {
            static OFF: i32 = 0;
            let (level, name) = (libc::IPPROTO_TCP as u32, libc::TCP_QUICKACK as u32);
            opcode::SetSockOpt::new(socket, level, name, (&raw const OFF).cast(), size_of_val(&OFF) as u32)
                .build()
        }
        Op::Connect(address) => opcode::Connect::new(socket, address.as_ptr(), address.len()).build(),
        Op::Send(bytes) => send_entry(slot, bytes, 0),
        Op::SendLast(bytes) => send_entry(slot, bytes, libc::MSG_MORE),
        Op::Close => opcode::Close::new(socket).build(),
    };
    silent.flags(Flags::SKIP_SUCCESS)
}

fn send_entry(slot: u32, bytes: &[u8], flags: i32) -> Entry {
    opcode::Send::new(Fixed(slot), bytes.as_ptr(), bytes.len() as u32)
        .flags(libc::MSG_WAITALL | flags)
        .build()
}

/// Receive buffers for the kernel to choose from. They are never freed, because a ring is torn down after its
/// descriptor has been closed.
struct Buffers {
    entries: *mut BufRingEntry,
    bytes: *mut u8,
    count: u16,
    size: u32,
    tail: u16,
}

impl Buffers {
    fn register(ring: &IoUring, count: u16, size: u32) -> Result<Self> {
        ensure!(count.is_power_of_two(), "{count} buffers is not a power of two");
        let entries = leak_pages(usize::from(count) * size_of::<BufRingEntry>())?.cast();
        let bytes = leak_pages(usize::from(count) * size as usize)?;
        // SAFETY: `entries` is page-aligned, holds `count` entries and is never freed.
        unsafe { ring.submitter().register_buf_ring_with_flags(entries as u64, count, GROUP, 0) }
            .context("registering receive buffers")?;
        let mut buffers = Self { entries, bytes, count, size, tail: 0 };
        (0..count).for_each(|id| buffers.offer(id));
        Ok(buffers)
    }

    fn start(&self, id: u16) -> *const u8 {
        self.bytes.wrapping_add(usize::from(id) * self.size as usize)
    }

    fn offer(&mut self, id: u16) {
        // SAFETY: the index is below `count`, and the kernel reads no entry at or past the tail.
        let entry = unsafe { &mut *self.entries.add(usize::from(self.tail & (self.count - 1))) };
        entry.set_addr(self.start(id) as u64);
        entry.set_len(self.size);
        entry.set_bid(id);
        self.tail = self.tail.wrapping_add(1);
        // SAFETY: the tail is an aligned u16 within the first entry, and only this thread writes it.
        let tail = unsafe { AtomicU16::from_ptr(BufRingEntry::tail(self.entries).cast_mut()) };
        tail.store(self.tail, Ordering::Release);
    }
}

fn leak_pages(bytes: usize) -> Result<*mut u8> {
    let layout = Layout::from_size_align(bytes.max(1), PAGE)?;
    // SAFETY: the layout's size is not zero.
    let start = unsafe { alloc_zeroed(layout) };
    ensure!(!start.is_null(), "out of memory");
    Ok(start)
}
