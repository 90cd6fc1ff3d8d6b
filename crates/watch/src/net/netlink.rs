//! Netlink dumps, in any network namespace that this process may enter.

use std::fs::File;
use std::io;
use std::ops::ControlFlow;
use std::os::fd::{AsFd, OwnedFd};

use rustix::io::{Errno, retry_on_intr};
use rustix::net::{AddressFamily, Protocol, RecvFlags, SendFlags, SocketFlags, SocketType};
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};

const HEADER: usize = 16;
const ERROR: u16 = 2;
const DONE: u16 = 3;
const REQUEST_A_DUMP: u16 = 0x301;

pub struct Netlink {
    /// Null for our own namespace.
    namespace: Option<File>,
    protocol: Option<Protocol>,
    socket: Option<OwnedFd>,
}

impl Netlink {
    pub fn new(pid: Option<u32>, protocol: Option<Protocol>) -> io::Result<Self> {
        let namespace = pid.map(|pid| File::open(format!("/proc/{pid}/ns/net"))).transpose()?;
        Ok(Self { namespace, protocol, socket: None })
    }

    fn connect(&self) -> io::Result<OwnedFd> {
        let open = || {
            rustix::net::socket_with(
                AddressFamily::NETLINK,
                SocketType::RAW,
                SocketFlags::CLOEXEC,
                self.protocol,
            )
        };
        let Some(namespace) = &self.namespace else { return Ok(open()?) };
        // A socket stays in the namespace where it was made, so only a passing thread has to go there.
        std::thread::scope(|scope| {
            let visitor = std::thread::Builder::new().spawn_scoped(scope, || {
                move_into_link_name_space(namespace.as_fd(), Some(LinkNameSpaceType::Network))?;
                open()
            })?;
            Ok(visitor.join().unwrap_or(Err(Errno::IO))?)
        })
    }

    /// Gives the payload of each message of the response to `each`, until it breaks off.
    pub fn dump(
        &mut self,
        kind: u16,
        body: &[u8],
        mut each: impl FnMut(&[u8]) -> ControlFlow<()>,
    ) -> io::Result<()> {
        // The socket is kept only after a whole response: closing it is the one way to cut a dump short.
        let socket = self.socket.take().map_or_else(|| self.connect(), Ok)?;
        let length = (HEADER + body.len()) as u32;
        let request =
            [&length.to_ne_bytes()[..], &kind.to_ne_bytes(), &REQUEST_A_DUMP.to_ne_bytes(), &[0; 8], body];
        retry_on_intr(|| rustix::net::send(&socket, &request.concat(), SendFlags::empty()))?;
        let mut buffer = [0; 32 * 1024];
        loop {
            let (received, _) =
                retry_on_intr(|| rustix::net::recv(&socket, &mut buffer, RecvFlags::empty()))?;
            let mut rest = &buffer[..received];
            while !rest.is_empty() {
                let length = u32_at(rest, 0).unwrap_or(0) as usize;
                let payload = rest.get(HEADER..length).ok_or(io::ErrorKind::InvalidData)?;
                if matches!(u16_at(rest, 4), Some(ERROR | DONE)) {
                    self.socket = Some(socket);
                    return match u32_at(payload, 0).unwrap_or(0).cast_signed() {
                        code @ ..0 => Err(io::Error::from_raw_os_error(code.saturating_neg())),
                        _ => Ok(()),
                    };
                }
                if each(payload).is_break() {
                    return Ok(());
                }
                rest = rest.get(length.next_multiple_of(4)..).unwrap_or_default();
            }
        }
    }

    /// The first `most` messages that `read` can make something of.
    pub fn collect<T>(
        &mut self,
        kind: u16,
        body: &[u8],
        most: usize,
        read: impl Fn(&[u8]) -> Option<T>,
    ) -> io::Result<Vec<T>> {
        let mut items = Vec::new();
        self.dump(kind, body, |payload| {
            items.extend(read(payload));
            if items.len() < most { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        Ok(items)
    }
}

/// The value of one attribute in a run of them.
pub fn attribute(mut attributes: &[u8], wanted: u16) -> Option<&[u8]> {
    const WITHOUT_FLAGS: u16 = 0x3fff;
    loop {
        let length = usize::from(u16_at(attributes, 0)?);
        let value = attributes.get(4..length)?;
        if u16_at(attributes, 2)? & WITHOUT_FLAGS == wanted {
            return Some(value);
        }
        attributes = attributes.get(length.next_multiple_of(4)..)?;
    }
}

pub fn bytes_at<const N: usize>(bytes: &[u8], at: usize) -> Option<[u8; N]> {
    bytes.get(at..)?.first_chunk().copied()
}

fn u16_at(bytes: &[u8], at: usize) -> Option<u16> {
    bytes_at(bytes, at).map(u16::from_ne_bytes)
}

pub fn u32_at(bytes: &[u8], at: usize) -> Option<u32> {
    bytes_at(bytes, at).map(u32::from_ne_bytes)
}
