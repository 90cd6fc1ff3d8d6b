//! Sockets as the kernel reports them, and the interface for listing them.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::{fmt, io};

use plimsoll_model::result::Shaper;

use super::traffic::Traffic;

/// A listing stops at this many connections, which bounds its time and memory.
pub const MAX_CONNECTIONS: usize = 2048;
/// Less unread data than this is no request. PHP-FPM, for one, leaves the 8 bytes that end each request unread.
pub const MIN_UNREAD_BYTES: u64 = 16;
/// How long a closed connection stays in TIME_WAIT.
pub const TIME_WAIT_SECONDS: f64 = 60.0;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Address {
    Tcp(SocketAddr),
    /// A path, or an abstract name after `@`.
    Unix(String),
}

impl Address {
    pub fn is_tcp(&self) -> bool {
        matches!(self, Self::Tcp(_))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp(address) => address.fmt(f),
            Self::Unix(path) => write!(f, "unix:{path}"),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ListeningSocket {
    pub address: Address,
    pub inode: u64,
    /// The user who opened it. It is not read for a Unix socket.
    pub uid: Option<u32>,
    pub queue: u64,
    pub limit: Option<u64>,
    pub drops: Option<u64>,
}

/// One end of a TCP connection.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TcpEnd {
    pub local: SocketAddr,
    pub peer: SocketAddr,
    /// 0 when no process holds it.
    pub inode: u64,
    /// In TIME_WAIT, the seconds since it was closed.
    pub closed_for: f64,
    /// Whether it has received a message that its process has not read.
    pub has_unread: bool,
    /// `None` if the source or the kernel does not give it.
    pub traffic: Option<Traffic>,
}

impl TcpEnd {
    /// Whether it is either end of a connection to one of these addresses. The server's end is matched by its port
    /// alone, because the address may have been translated.
    pub fn leads_to(&self, addresses: &[SocketAddr]) -> bool {
        addresses.iter().any(|to| self.peer == *to || self.local.port() == to.port())
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct UnixConnection {
    /// The name of the listener that accepted it.
    pub server: String,
    pub client_inode: u64,
    /// Whether the server has a message that it has not read.
    pub has_unread: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TcpState {
    Established,
    TimeWait,
}

/// Which kinds of listener to list.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Families {
    pub tcp: bool,
    pub unix: bool,
}

impl Families {
    pub const BOTH: Self = Self { tcp: true, unix: true };

    pub fn of<'a>(addresses: impl Iterator<Item = &'a Address> + Clone) -> Self {
        Self { tcp: addresses.clone().any(Address::is_tcp), unix: !addresses.clone().all(Address::is_tcp) }
    }
}

/// A way to ask the kernel about sockets.
pub trait SocketSource: Send {
    fn listeners(&mut self, families: Families) -> io::Result<Vec<ListeningSocket>>;
    /// At most `limit` ends, without those that lead to `except`, of which there may be very many.
    fn tcp(&mut self, state: TcpState, except: &[SocketAddr], limit: usize) -> io::Result<Vec<TcpEnd>>;
    fn unix(&mut self) -> io::Result<Vec<UnixConnection>>;
    /// By interface, with their cumulative counters.
    fn shapers(&mut self) -> io::Result<BTreeMap<String, Shaper>>;
}

/// Gives an IPv4 address the same form in IPv4 and dual-stack sockets.
pub fn canonical(ip: impl Into<IpAddr>, port: u16) -> SocketAddr {
    SocketAddr::new(ip.into().to_canonical(), port)
}
