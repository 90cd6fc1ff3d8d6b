//! Why a request got no response, as a kind to count and as words to show.

use std::io;
use std::net::SocketAddr;

use plimsoll_model::result::ErrorKind;
use plimsoll_model::show;
use rustix::io::Errno;

use super::books::Books;
use super::connection::Stage;
use super::exchange::Exchange;
use crate::clock::{MILLISECOND, Nanos, SECOND, seconds};

pub(super) enum Failure<'p> {
    NoAddress(&'p str),
    /// With the limit on open files.
    NoDescriptor(Option<u64>),
    Connect(io::Error),
    /// These four come in words.
    Tls(String),
    Protocol(String),
    Reset(String),
    Truncated(String),
    /// The server closed the connection in good order.
    Closed,
    Broken(io::Error),
    /// With the limit that was passed.
    Timeout(Nanos),
}

/// How far a request had come when it failed.
pub(super) struct Moment {
    pub address: Option<SocketAddr>,
    pub stage: Stage,
    pub writing: bool,
    pub response_began: bool,
    /// The bytes of the body so far, where that is known.
    pub body: Option<u64>,
}

impl Failure<'_> {
    /// Fails the exchange, and returns how long its user should pause.
    pub fn enter(&self, moment: &Moment, exchange: &mut Exchange, books: &mut Books, now: Nanos) -> Nanos {
        let kind = self.kind(moment);
        books.enter_failure(exchange, kind, now, || self.describe(moment));
        pause_after(kind)
    }

    fn kind(&self, moment: &Moment) -> ErrorKind {
        match self {
            Self::NoAddress(_) => ErrorKind::Dns,
            Self::NoDescriptor(_) => ErrorKind::Generator,
            Self::Connect(error) | Self::Broken(error) if own_limit(error).is_some() => ErrorKind::Generator,
            Self::Connect(error) if error.kind() == io::ErrorKind::ConnectionReset => ErrorKind::Reset,
            Self::Connect(error) if error.kind() == io::ErrorKind::TimedOut => ErrorKind::Timeout,
            Self::Connect(_) => ErrorKind::Connect,
            Self::Tls(_) => ErrorKind::Tls,
            Self::Protocol(_) => ErrorKind::Protocol,
            Self::Closed if moment.stage == Stage::Handshaking => ErrorKind::Tls,
            Self::Closed if moment.response_began => ErrorKind::Truncated,
            Self::Truncated(_) => ErrorKind::Truncated,
            Self::Closed | Self::Broken(_) | Self::Reset(_) => ErrorKind::Reset,
            Self::Timeout(_) => ErrorKind::Timeout,
        }
    }

    /// The cause and, after a semicolon, any remedy.
    fn describe(&self, moment: &Moment) -> String {
        let address = moment.address.map_or("the server".to_owned(), |address| address.to_string());
        // Some servers, such as Windows', give no alert when they have nothing in common with a client.
        let hint = if moment.stage == Stage::Handshaking { NO_COMMON_TLS } else { "" };
        let moment = match (moment.stage, moment.response_began, moment.body) {
            (Stage::Closed | Stage::Connecting, ..) => format!("while connecting to {address}"),
            (Stage::Handshaking, ..) => "during the TLS handshake".to_owned(),
            (_, false, _) if moment.writing => "while the request was being sent".to_owned(),
            (_, false, _) => "before the response began".to_owned(),
            (_, _, None) => "in the middle of the response".to_owned(),
            (_, _, Some(bytes)) => format!("after {} of the response's body", show::counted(bytes, "byte")),
        };
        match self {
            Self::NoAddress(words) => (*words).to_owned(),
            Self::NoDescriptor(Some(limit)) => {
                format!("the limit of {limit} open files was reached; {MORE_DESCRIPTORS}")
            }
            Self::NoDescriptor(None) => format!("too many files are open; {MORE_DESCRIPTORS}"),
            Self::Connect(error) | Self::Broken(error) if let Some(words) = own_limit(error) => words,
            Self::Connect(error) if error.kind() == io::ErrorKind::ConnectionRefused => {
                format!("{address} refused the connection; check that a server is listening there")
            }
            Self::Tls(words) | Self::Protocol(words) | Self::Reset(words) | Self::Truncated(words) => {
                words.clone()
            }
            Self::Closed => format!("the server closed the connection {moment}{hint}"),
            Self::Connect(error) | Self::Broken(error) if error.kind() == io::ErrorKind::ConnectionReset => {
                format!("the server reset the connection {moment}{hint}")
            }
            Self::Connect(error) => format!("{address} cannot be reached: {error}"),
            Self::Broken(error) => format!("the connection failed {moment}: {error}"),
            Self::Timeout(limit) => format!("timed out at {}, {moment}", show::seconds(seconds(*limit))),
        }
    }
}

/// How long a closed model's user waits after a failure. Without it, one that cannot connect would spin, and its
/// errors would swamp the figures of those that can.
fn pause_after(kind: ErrorKind) -> Nanos {
    match kind {
        ErrorKind::Generator => SECOND,
        ErrorKind::Dns | ErrorKind::Connect | ErrorKind::Tls => 5 * MILLISECOND,
        _ => 0,
    }
}

const NO_COMMON_TLS: &str = "; if it always does, the port may be plain (http://), or it may want a client certificate, or a \
                             cipher, curve, signature or TLS version that plimsoll lacks";
const MORE_DESCRIPTORS: &str = "raise it with `ulimit -n`, or use fewer connections";

/// Describes an error that is this machine's and not the server's.
pub(super) fn own_limit(error: &io::Error) -> Option<String> {
    Some(match Errno::from_io_error(error)? {
        Errno::MFILE | Errno::NFILE => format!("the limit on open files was reached; {MORE_DESCRIPTORS}"),
        Errno::ADDRNOTAVAIL | Errno::ADDRINUSE => {
            "no local port is free; use keep-alive, add local addresses with --source, or widen net.ipv4.ip_local_port_range".to_owned()
        }
        Errno::NOBUFS | Errno::NOMEM | Errno::NOSPC => "the kernel has no memory for more sockets; use fewer connections".to_owned(),
        _ => return None,
    })
}
