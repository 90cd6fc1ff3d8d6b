//! An io_uring and the memory that it shares with the kernel. All of the drivers' `unsafe` is here.
//!
//! The kernel reads three kinds of memory through pointers that we give it:
//! - receive buffers, which the ring owns, and lends to the kernel until a completion names them;
//! - addresses and bytes to send, which the ring holds until their operation completes;
//! - the bytes of short sends, which the ring keeps until they are submitted: such a send never waits.
//!
//! Neither a cancellation nor closing the ring takes memory back: the kernel may have handed the operation to a thread
//! of its own. Only the operation's last completion does, so a queue that is dropped waits for them all.
#![allow(unsafe_code)]

use std::alloc::{Layout, alloc_zeroed, dealloc, handle_alloc_error};
use std::borrow::Cow;
use std::io;
use std::net::SocketAddr;
use std::os::fd::{AsRawFd, IntoRawFd};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU16, Ordering};
use std::time::{Duration, Instant};

use io_uring::types::{BufRingEntry, Fd, SubmitArgs, Timespec};
use io_uring::{EnterFlags, IoUring, cqueue, opcode, squeue};
use rustix::io::Errno;
use rustix::net::SendFlags;
use slab::Slab;
use socket2::{SockAddr, Socket};

const SUBMISSIONS: u32 = 256;
const COMPLETIONS: u32 = 8_192;
const GROUP: u16 = 0;
pub(super) const MAX_BUFFERS: u16 = 256;
/// The kernel takes buffers in turn, so few of them stay in the processor's cache. More are lent when it runs out.
const FIRST_BUFFERS: u16 = 32;
/// Not a power of two, or the starts of all buffers would compete for the same lines of the cache.
const BUFFER_SIZE: usize = 16 * 1024 + 192;
const OUTBOX_SIZE: usize = 64 * 1024;

/// Marks, in a completion's user data, an operation whose memory the ring holds. The rest is its key.
const HELD: u64 = 1 << 63;
/// Marks a receive, which may fill a buffer at any time until it ends.
const RECEIVE: u64 = 1 << 62;
const TAG: u64 = RECEIVE - 1;
const UNWANTED: u64 = HELD - 1;
/// How long a queue that is dropped waits for its next completion.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);

/// The table through which buffers are lent, and then the buffers. Pages cost nothing until they are used.
struct BufferMemory {
    table: NonNull<BufRingEntry>,
    buffers: NonNull<u8>,
    /// The kernel may still write here, so it is never freed.
    is_forfeit: bool,
}

impl BufferMemory {
    /// The kernel wants the table at the start of a page, of whatever size pages are.
    const TABLE: Layout = layout(MAX_BUFFERS as usize * size_of::<BufRingEntry>(), 64 * 1024);
    const BUFFERS: Layout = layout(MAX_BUFFERS as usize * BUFFER_SIZE, 16);

    fn new() -> Self {
        let allocate = |layout| {
            // SAFETY: neither layout is empty.
            NonNull::new(unsafe { alloc_zeroed(layout) }).unwrap_or_else(|| handle_alloc_error(layout))
        };
        Self { table: allocate(Self::TABLE).cast(), buffers: allocate(Self::BUFFERS), is_forfeit: false }
    }

    fn buffer(&self, id: u16) -> *const u8 {
        assert!(id < MAX_BUFFERS);
        self.buffers.as_ptr().wrapping_add(usize::from(id) * BUFFER_SIZE)
    }
}

const fn layout(size: usize, align: usize) -> Layout {
    match Layout::from_size_align(size, align) {
        Ok(layout) => layout,
        Err(_) => panic!("the alignment is a power of two"),
    }
}

// SAFETY: it owns both allocations, as a Box would.
unsafe impl Send for BufferMemory {}

impl Drop for BufferMemory {
    fn drop(&mut self) {
        if self.is_forfeit {
            return;
        }
        // SAFETY: both were allocated in `new` with these layouts. No receive was begun, or `Queue` saw each one end.
        unsafe {
            dealloc(self.table.as_ptr().cast(), Self::TABLE);
            dealloc(self.buffers.as_ptr(), Self::BUFFERS);
        }
    }
}

/// Memory that an operation in flight points into. It is on the heap or borrowed, so it stays put when this moves.
enum Held<'p> {
    Address(#[expect(dead_code, reason = "only the kernel reads it")] Box<SockAddr>),
    Bytes(Cow<'p, [u8]>),
}

/// Names an operation so that it can be cancelled.
#[derive(Debug, Clone, Copy)]
pub(super) struct OperationId(u64);

pub(super) struct Completion {
    /// What was given with the operation, which has 62 bits.
    pub tag: u64,
    /// A count of bytes. A send's is an error unless all of its bytes went.
    pub result: io::Result<usize>,
    /// A receive goes on after this.
    pub more: bool,
}

/// An io_uring that no thread has taken yet.
pub(crate) struct Ring {
    // Declared before the memory, so that it is dropped first.
    uring: IoUring,
    memory: BufferMemory,
}

impl Ring {
    /// Fails where io_uring is blocked, or the kernel is older than 6.1: the flags are as new as anything used.
    pub fn new() -> io::Result<Self> {
        let uring = IoUring::builder()
            .setup_cqsize(COMPLETIONS)
            .setup_single_issuer()
            .setup_defer_taskrun()
            .setup_taskrun_flag()
            .setup_submit_all()
            .setup_r_disabled()
            .build(SUBMISSIONS)?;
        let ring = Self { uring, memory: BufferMemory::new() };
        let table = ring.memory.table.as_ptr() as u64;
        // SAFETY: the table has room for this many entries, and outlives the io_uring.
        unsafe { ring.uring.submitter().register_buf_ring_with_flags(table, MAX_BUFFERS, GROUP, 0)? };
        // A filter may allow the set-up and forbid the use. The kernel itself says only that the ring is not enabled.
        match ring.uring.submit_and_wait(1) {
            Err(error) if Errno::from_io_error(&error) != Some(Errno::BADFD) => Err(error),
            _ => Ok(ring),
        }
    }
}

/// A ring in use by the thread that enabled it.
pub(super) struct Queue<'p> {
    ring: Ring,
    held: Slab<(u64, Held<'p>)>,
    /// Receives that have not had their last completion.
    receives: usize,
    /// The bytes of the short sends that are queued. It never grows, so they stay put.
    outbox: Vec<u8>,
    /// The first error met while making room for a submission; the next wait reports it.
    fault: Option<io::Error>,
    buffers_in_use: u16,
    table_tail: u16,
    /// The buffer of the latest completion, and its length.
    latest: Option<(u16, usize)>,
}

impl<'p> Queue<'p> {
    pub fn enable(ring: Ring) -> io::Result<Self> {
        ring.uring.submitter().register_enable_rings()?;
        let mut queue = Self {
            ring,
            held: Slab::new(),
            receives: 0,
            outbox: Vec::with_capacity(OUTBOX_SIZE),
            fault: None,
            buffers_in_use: 0,
            table_tail: 0,
            latest: None,
        };
        queue.lend_more_buffers();
        Ok(queue)
    }

    pub fn lend_more_buffers(&mut self) {
        let wanted = (self.buffers_in_use + FIRST_BUFFERS).min(MAX_BUFFERS);
        (self.buffers_in_use..wanted).for_each(|id| self.lend(id));
        self.buffers_in_use = wanted;
    }

    #[inline]
    fn lend(&mut self, id: u16) {
        let (table, address) = (self.ring.memory.table.as_ptr(), self.ring.memory.buffer(id));
        let place = usize::from(self.table_tail % MAX_BUFFERS);
        self.table_tail = self.table_tail.wrapping_add(1);
        // SAFETY: the table has an entry for each buffer and a buffer is lent once at a time, so the entry at the
        // tail is ours until the tail moves. The tail is an aligned u16 in the table that the kernel only reads.
        unsafe {
            let entry = &mut *table.add(place);
            entry.set_addr(address as u64);
            entry.set_len(BUFFER_SIZE as u32);
            entry.set_bid(id);
            AtomicU16::from_ptr(BufRingEntry::tail(table).cast_mut())
                .store(self.table_tail, Ordering::Release);
        }
    }

    pub fn connect(&mut self, socket: &Socket, address: SocketAddr, tag: u64) -> OperationId {
        let address = Box::new(SockAddr::from(address));
        let entry =
            opcode::Connect::new(Fd(socket.as_raw_fd()), address.as_ptr().cast(), address.len()).build();
        self.push_holding(entry, tag, Held::Address(address))
    }

    /// Receives until the socket ends, fails or finds no buffer.
    pub fn receive(&mut self, socket: &Socket, tag: u64) -> OperationId {
        self.receives += 1;
        self.push(opcode::RecvMulti::new(Fd(socket.as_raw_fd()), GROUP).build(), RECEIVE | tag & TAG)
    }

    pub fn send(&mut self, socket: &Socket, bytes: Cow<'p, [u8]>, tag: u64) -> OperationId {
        let entry = send_entry(socket, &bytes, SendFlags::empty());
        self.push_holding(entry, tag, Held::Bytes(bytes))
    }

    /// Never waits for room, and completes only if it fails.
    #[inline]
    pub fn send_short(&mut self, socket: &Socket, bytes: &[u8], tag: u64) {
        assert!(bytes.len() <= OUTBOX_SIZE);
        while !self.ring.uring.submission().is_empty() && self.outbox.len() + bytes.len() > OUTBOX_SIZE {
            if !self.make_room() {
                return;
            }
        }
        if self.ring.uring.submission().is_empty() {
            self.outbox.clear();
        }
        let start = self.outbox.len();
        self.outbox.extend_from_slice(bytes);
        let entry = send_entry(socket, &self.outbox[start..], SendFlags::DONTWAIT);
        self.push(entry.flags(squeue::Flags::SKIP_SUCCESS), tag & TAG);
    }

    pub fn cancel(&mut self, operation: OperationId) {
        self.push(opcode::AsyncCancel::new(operation.0).build().flags(squeue::Flags::SKIP_SUCCESS), UNWANTED);
    }

    /// Closing through the ring keeps the descriptor's number taken until all queued operations on it have begun.
    pub fn close(&mut self, socket: Socket) {
        self.push(
            opcode::Close::new(Fd(socket.into_raw_fd())).build().flags(squeue::Flags::SKIP_SUCCESS),
            UNWANTED,
        );
    }

    fn push_holding(&mut self, entry: squeue::Entry, tag: u64, memory: Held<'p>) -> OperationId {
        let key = self.held.insert((tag, memory));
        self.push(entry, HELD | key as u64)
    }

    #[inline]
    fn push(&mut self, entry: squeue::Entry, user_data: u64) -> OperationId {
        let entry = entry.user_data(user_data);
        // SAFETY: an entry made here points only at memory in `held`, which is freed by the operation's completion,
        // or into `outbox`, which is cleared only when no entry is queued.
        while unsafe { self.ring.uring.submission().push(&entry) }.is_err() && self.make_room() {}
        OperationId(user_data)
    }

    /// Submits what is queued. Returns whether the ring still works.
    fn make_room(&mut self) -> bool {
        if self.fault.is_none() {
            self.fault = self.ring.uring.submit().err().filter(|error| !is_transient(error));
        }
        self.fault.is_none()
    }

    /// Submits all that is queued, and waits for a completion for at most `timeout`.
    /// Returns how many completions there are.
    pub fn wait(&mut self, timeout: Duration) -> io::Result<usize> {
        self.take_back_latest();
        let timeout = Timespec::from(timeout);
        // Otherwise the kernel counts our sleep as waiting for a disk, which misleads whoever is watching the host.
        let mut flags = EnterFlags::empty();
        flags.set(EnterFlags::NO_IOWAIT, self.ring.uring.params().is_feature_no_iowait());
        let entered = self.ring.uring.submitter().submit_with_args_and_flags(
            1,
            &SubmitArgs::new().timespec(&timeout),
            flags,
        );
        match self.fault.take().or(entered.err().filter(|error| !is_transient(error))) {
            Some(error) => Err(error),
            None => Ok(self.ring.uring.completion().len()),
        }
    }

    /// Takes one completion. It is `None` too for a cancellation or a close that found nothing to do.
    #[inline]
    pub fn next_completion(&mut self) -> Option<Completion> {
        self.take_back_latest();
        let entry = self.ring.uring.completion().next()?;
        let mut result =
            usize::try_from(entry.result()).map_err(|_| io::Error::from_raw_os_error(-entry.result()));
        self.latest = cqueue::buffer_select(entry.flags()).map(|id| (id, *result.as_ref().unwrap_or(&0)));
        let tag = match entry.user_data() {
            UNWANTED => return None,
            marked if marked & HELD == 0 => {
                self.receives -= usize::from(marked & RECEIVE != 0 && !cqueue::more(entry.flags()));
                marked & TAG
            }
            key => {
                let (tag, memory) = self.held.remove((key & !HELD) as usize);
                // The kernel stops short of the end only when the connection has broken.
                if matches!((&memory, &result), (Held::Bytes(bytes), Ok(sent)) if *sent < bytes.len()) {
                    result = Err(io::ErrorKind::BrokenPipe.into());
                }
                tag
            }
        };
        Some(Completion { tag, result, more: cqueue::more(entry.flags()) })
    }

    /// The bytes of the latest completion.
    #[inline]
    pub fn received(&self) -> &[u8] {
        let Some((id, length)) = self.latest else { return &[] };
        // SAFETY: the completion gave the buffer back, initialised. It is lent again only through `&mut self`.
        unsafe { std::slice::from_raw_parts(self.ring.memory.buffer(id), length.min(BUFFER_SIZE)) }
    }

    #[inline]
    fn take_back_latest(&mut self) {
        if let Some((id, _)) = self.latest.take() {
            self.lend(id);
        }
    }

    /// Submits what is queued and discards completions. Returns whether the kernel has let go of all our memory.
    fn drain(&mut self, timeout: Duration) -> bool {
        let mut progressed = Instant::now();
        loop {
            let is_idle = self.held.is_empty() && self.receives == 0;
            match self.wait(if is_idle { Duration::ZERO } else { timeout }) {
                Ok(0) if !is_idle && progressed.elapsed() < timeout => {}
                Ok(0) | Err(_) => return is_idle,
                Ok(completions) => {
                    (0..completions).for_each(|_| drop(self.next_completion()));
                    progressed = Instant::now();
                }
            }
        }
    }
}

impl Drop for Queue<'_> {
    /// Every operation should have been cancelled. If the ring has failed, what it may still use is leaked.
    fn drop(&mut self) {
        if !self.drain(DRAIN_TIMEOUT) {
            self.ring.memory.is_forfeit = true;
            std::mem::forget(std::mem::take(&mut self.held));
        }
    }
}

#[inline]
fn send_entry(socket: &Socket, bytes: &[u8], flags: SendFlags) -> squeue::Entry {
    let flags = (flags | SendFlags::NOSIGNAL).bits() | rustix::net::RecvFlags::WAITALL.bits();
    opcode::Send::new(Fd(socket.as_raw_fd()), bytes.as_ptr(), bytes.len() as u32).flags(flags as i32).build()
}

/// A timeout, a signal or a moment's shortage: trying again is enough.
fn is_transient(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::TIME | Errno::INTR | Errno::AGAIN | Errno::BUSY))
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixStream;

    use super::*;

    #[test]
    fn memory_is_the_kernels_until_the_last_completion() {
        let Ok(ring) = Ring::new() else { return eprintln!("skipped: there is no io_uring") };
        let mut queue = Queue::enable(ring).unwrap();
        let (ours, _silent) = UnixStream::pair().unwrap();
        let ours = Socket::from(std::os::fd::OwnedFd::from(ours));
        for is_send in [false, true] {
            let operation =
                if is_send { queue.send(&ours, vec![0; 8 << 20].into(), 1) } else { queue.receive(&ours, 1) };
            assert!(!queue.drain(Duration::from_millis(10)));
            queue.cancel(operation);
            assert!(queue.drain(Duration::from_secs(60)));
        }
    }
}
