//! Sockets through sock_diag(7). The kernel keeps listeners in their own table and filters connections for us, so the
//! cost hardly grows with the load.

use std::collections::BTreeMap;
use std::io;
use std::net::{IpAddr, SocketAddr};

use netlink_packet_core::{DefaultNla, Emitable as _, Parseable as _};
use netlink_packet_sock_diag::inet::nlas::MemInfo;
use netlink_packet_sock_diag::inet::{ExtensionFlags, InetResponseHeader, SocketId, StateFlags};
use netlink_packet_sock_diag::unix::nlas::UnixDiagName;
use netlink_packet_sock_diag::unix::{self, ShowFlags, UnixRequest, UnixResponse};
use netlink_packet_sock_diag::{AF_INET, AF_INET6, INET_DIAG_INFO, INET_DIAG_SKMEMINFO, SOCK_DIAG_BY_FAMILY};
use plimsoll_model::result::Shaper;
use rustix::net::netlink::SOCK_DIAG;

use super::netlink::{Netlink, attribute, to_bytes, u32_at};
use super::qdisc;
use super::socket::{
    Address, Families, ListeningSocket, MAX_CONNECTIONS, MIN_UNREAD_BYTES, SocketSource, TIME_WAIT_SECONDS,
    TcpEnd, TcpState, UnixConnection, canonical,
};
use super::traffic::Traffic;

const TCPDIAG_GETSOCK: u16 = 18;

pub struct SockDiag {
    sockets: Netlink,
    routes: Netlink,
}

impl SockDiag {
    /// Fails if the namespace may not be entered, or the kernel lacks sock_diag.
    pub fn open(pid: Option<u32>) -> io::Result<Self> {
        let mut diag =
            Self { sockets: Netlink::new(pid, Some(SOCK_DIAG))?, routes: Netlink::new(pid, None)? };
        diag.sockets.dump(TCPDIAG_GETSOCK, &tcp_request(StateFlags::empty(), &[]), 1, tcp_end)?;
        diag.sockets.dump(SOCK_DIAG_BY_FAMILY, &unix_request(unix::StateFlags::empty()), 1, unix_listener)?;
        Ok(diag)
    }
}

impl SocketSource for SockDiag {
    fn listeners(&mut self, families: Families) -> io::Result<Vec<ListeningSocket>> {
        let mut all = Vec::new();
        if families.tcp {
            let request = tcp_request(StateFlags::LISTEN, &[]);
            all = self.sockets.dump(TCPDIAG_GETSOCK, &request, usize::MAX, tcp_listener)?;
        }
        if families.unix {
            let request = unix_request(unix::StateFlags::LISTEN);
            all.extend(self.sockets.dump(SOCK_DIAG_BY_FAMILY, &request, usize::MAX, unix_listener)?);
        }
        Ok(all)
    }

    fn tcp(&mut self, state: TcpState, except: &[SocketAddr], limit: usize) -> io::Result<Vec<TcpEnd>> {
        let states = match state {
            TcpState::Established => StateFlags::ESTABLISHED,
            TcpState::TimeWait => StateFlags::TIME_WAIT,
        };
        self.sockets.dump(TCPDIAG_GETSOCK, &tcp_request(states, except), limit, tcp_end)
    }

    fn unix(&mut self) -> io::Result<Vec<UnixConnection>> {
        let request = unix_request(unix::StateFlags::ESTABLISHED);
        self.sockets.dump(SOCK_DIAG_BY_FAMILY, &request, MAX_CONNECTIONS, |message| {
            let socket = UnixResponse::parse(message).ok()?;
            let has_unread =
                socket.receive_queue_size().is_some_and(|bytes| u64::from(bytes) >= MIN_UNREAD_BYTES);
            Some(UnixConnection {
                server: unix_name(&socket)?,
                client_inode: socket.peer()?.into(),
                has_unread,
            })
        })
    }

    fn shapers(&mut self) -> io::Result<BTreeMap<String, Shaper>> {
        qdisc::shapers(&mut self.routes)
    }
}

/// `struct inet_diag_req`, which lists IPv4 and IPv6 in one walk of the kernel's connection table. The library has only
/// the newer request, which takes one walk per family, and it has no filters.
fn tcp_request(states: StateFlags, except: &[SocketAddr]) -> Vec<u8> {
    const INET_DIAG_REQ_BYTECODE: u16 = 1;
    let extension =
        if states == StateFlags::LISTEN { ExtensionFlags::SKMEMINFO } else { ExtensionFlags::INFO };
    let any_socket = to_bytes(&SocketId::new_v4());
    let mut request =
        [&[0, 0, 0, extension.bits()], &*any_socket, &states.bits().to_ne_bytes(), &[0; 4]].concat();
    if !except.is_empty() {
        request.extend(to_bytes(&DefaultNla::new(INET_DIAG_REQ_BYTECODE, filter(except))));
    }
    request
}

/// Bytecode that accepts a socket by running off its end, and rejects one by jumping four bytes further.
/// Each instruction is a code, the jump if its test passes, and the jump if it fails.
fn filter(except: &[SocketAddr]) -> Vec<u8> {
    const JUMP: u8 = 1;
    const LOCAL_IS: u8 = 7;
    const PEER_IS: u8 = 8;
    const MAX_ADDRESSES: usize = 16;
    let instruction = |code, yes: usize, no: usize| [[code, yes as u8], (no as u16).to_ne_bytes()].concat();
    let mut program = Vec::new();
    for address in except.iter().take(MAX_ADDRESSES) {
        let (family, octets) = match address.ip() {
            IpAddr::V4(ip) => (AF_INET, ip.octets().to_vec()),
            IpAddr::V6(ip) => (AF_INET6, ip.octets().to_vec()),
        };
        // The server's end is matched by its port alone, because the address may have been translated.
        for (code, family, octets) in [(LOCAL_IS, 0, &[][..]), (PEER_IS, family, &octets[..])] {
            let port = u32::from(address.port()).to_ne_bytes();
            let condition = [&[family, octets.len() as u8 * 8, 0, 0][..], &port, octets].concat();
            let test = instruction(code, 4 + condition.len(), 8 + condition.len());
            program = [test, condition, instruction(JUMP, 4, program.len() + 8), program].concat();
        }
    }
    program
}

fn tcp_end(message: &[u8]) -> Option<TcpEnd> {
    // The library drops `idiag_expires` for a socket in TIME_WAIT.
    const EXPIRES_MS_OFFSET: usize = 52;
    let header = InetResponseHeader::parse(message).ok()?;
    let id = &header.socket_id;
    Some(TcpEnd {
        local: canonical(id.source_address, id.source_port),
        peer: canonical(id.destination_address, id.destination_port),
        inode: header.inode.into(),
        closed_for: TIME_WAIT_SECONDS - f64::from(u32_at(message, EXPIRES_MS_OFFSET)?) / 1e3,
        has_unread: u64::from(header.recv_queue) >= MIN_UNREAD_BYTES,
        traffic: attribute(message.get(header.buffer_len()..)?, INET_DIAG_INFO).and_then(traffic),
    })
}

/// From `struct tcp_info`. The library refuses the shorter one of kernels before 5.4, and these fields are in 4.6's.
fn traffic(info: &[u8]) -> Option<Traffic> {
    Some(Traffic {
        unacknowledged: u32_at(info, 24)?,
        since_sent_ms: u32_at(info, 44)?,
        since_received_ms: u32_at(info, 52)?,
        since_ack_ms: u32_at(info, 56)?,
        segments_sent: u32_at(info, 136)?,
        segments_received: u32_at(info, 140)?,
        data_segments_received: u32_at(info, 152)?,
        data_segments_sent: u32_at(info, 156)?,
    })
}

fn tcp_listener(message: &[u8]) -> Option<ListeningSocket> {
    let header = InetResponseHeader::parse(message).ok()?;
    // Parsed separately, so that a kernel without the count of drops still gives the listener.
    let memory = attribute(message.get(header.buffer_len()..)?, INET_DIAG_SKMEMINFO);
    Some(ListeningSocket {
        address: Address::Tcp(canonical(header.socket_id.source_address, header.socket_id.source_port)),
        inode: header.inode.into(),
        uid: Some(header.uid),
        queue: header.recv_queue.into(),
        limit: Some(header.send_queue.into()),
        drops: memory.and_then(|memory| MemInfo::parse(memory).ok()).map(|memory| memory.drops.into()),
    })
}

fn unix_request(state_flags: unix::StateFlags) -> Vec<u8> {
    let show_flags = ShowFlags::NAME | ShowFlags::PEER | ShowFlags::RQLEN;
    to_bytes(&UnixRequest { state_flags, inode: 0, show_flags, cookie: [0; 8] })
}

/// In the form that `ss` and /proc/net/unix use.
fn unix_name(socket: &UnixResponse) -> Option<String> {
    Some(match socket.name()? {
        UnixDiagName::Pathname(path) => path.to_string_lossy().into_owned(),
        UnixDiagName::Abstract(name) => {
            format!("@{}", String::from_utf8_lossy(name).trim_end_matches('\0').replace('\0', "@"))
        }
    })
}

fn unix_listener(message: &[u8]) -> Option<ListeningSocket> {
    let socket = UnixResponse::parse(message).ok()?;
    Some(ListeningSocket {
        address: Address::Unix(unix_name(&socket)?),
        inode: socket.header.inode.into(),
        uid: None,
        queue: socket.number_of_pending_connection()?.into(),
        limit: socket.max_number_of_pending_connection().map(u64::from),
        drops: None,
    })
}
