//! Netlink dumps, in any network namespace that this process may enter.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};

use netlink_packet_core::{
    Emitable, NLA_HEADER_SIZE, NLM_F_DUMP, NLM_F_REQUEST, NLMSG_DONE, NLMSG_ERROR, NetlinkBuffer,
    NetlinkHeader, NlasIterator, parse_i32,
};
use rustix::io::{Errno, retry_on_intr};
use rustix::net::{AddressFamily, Protocol, RecvFlags, SendFlags, SocketFlags, SocketType};
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};

pub struct Netlink {
    /// `None` for our own namespace.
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
        // A socket stays in the namespace where it was created, so only a temporary thread has to enter it.
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().spawn_scoped(scope, || {
                move_into_link_name_space(namespace.as_fd(), Some(LinkNameSpaceType::Network))?;
                open()
            })?;
            Ok(thread.join().unwrap_or(Err(Errno::IO))?)
        })
    }

    /// Requests a dump, and returns the first `limit` messages that `parse` accepts.
    pub fn dump<T>(
        &mut self,
        message_type: u16,
        body: &[u8],
        limit: usize,
        parse: impl Fn(&[u8]) -> Option<T>,
    ) -> io::Result<Vec<T>> {
        // The socket is reused only after a complete response. Closing it is the only way to end a dump early.
        let socket = self.socket.take().map_or_else(|| self.connect(), Ok)?;
        retry_on_intr(|| rustix::net::send(&socket, &request(message_type, body), SendFlags::empty()))?;
        let (mut items, mut buffer) = (Vec::new(), [0; 32 * 1024]);
        loop {
            let (received, _) =
                retry_on_intr(|| rustix::net::recv(&socket, &mut buffer, RecvFlags::empty()))?;
            let mut rest = &buffer[..received];
            while !rest.is_empty() {
                let message = NetlinkBuffer::new_checked(rest).map_err(|_| io::ErrorKind::InvalidData)?;
                if matches!(message.message_type(), NLMSG_ERROR | NLMSG_DONE) {
                    self.socket = Some(socket);
                    // Both start with zero or a negated errno.
                    return match message.payload().get(..4).map(parse_i32) {
                        Some(Ok(code @ ..0)) => Err(io::Error::from_raw_os_error(code.saturating_neg())),
                        _ => Ok(items),
                    };
                }
                items.extend(parse(message.payload()));
                if items.len() >= limit {
                    return Ok(items);
                }
                rest = rest.get((message.length() as usize).next_multiple_of(4)..).unwrap_or_default();
            }
        }
    }
}

fn request(message_type: u16, body: &[u8]) -> Vec<u8> {
    let mut header = NetlinkHeader::default();
    header.length = (header.buffer_len() + body.len()) as u32;
    (header.message_type, header.flags) = (message_type, NLM_F_REQUEST | NLM_F_DUMP);
    [&to_bytes(&header), body].concat()
}

pub fn to_bytes(value: &impl Emitable) -> Vec<u8> {
    let mut bytes = vec![0; value.buffer_len()];
    value.emit(&mut bytes);
    bytes
}

/// The value of the first attribute of this kind.
pub fn attribute(attributes: &[u8], kind: u16) -> Option<&[u8]> {
    let found = NlasIterator::new(attributes).map_while(Result::ok).find(|found| found.kind() == kind)?;
    found.into_inner().get(NLA_HEADER_SIZE..found.length().into())
}

/// A field of a kernel struct that the libraries do not decode.
pub fn u32_at(bytes: &[u8], offset: usize) -> Option<u32> {
    bytes.get(offset..)?.first_chunk().copied().map(u32::from_ne_bytes)
}
