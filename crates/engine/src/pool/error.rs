//! Why a request got no response, as a kind to count and a message to show.

use std::io;
use std::net::SocketAddr;

use plimsoll_model::result::ErrorKind;
use plimsoll_model::show;
use plimsoll_proto::session::{Failed, Failure};
use rustix::io::Errno;

use crate::clock::seconds;

const NO_COMMON_TLS: &str = "; if it always does, the port may be plain (http://), or it may want a client certificate, or a \
                             cipher, curve, signature or TLS version that plimsoll lacks";
const MORE_DESCRIPTORS: &str = "raise it with `ulimit -n`, or use fewer connections";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    Closed,
    Connecting,
    Handshaking,
    Ready,
}

/// What has ended a connection, below its protocol.
pub(super) enum ConnectionError<'p> {
    NoAddress(&'p str),
    /// With the limit on open files.
    NoDescriptor(Option<u64>),
    Connect(io::Error),
    Tls(String),
    /// The server closed it in good order.
    Closed,
    Broken(io::Error),
}

/// A session's failure, with what the pool knows about it.
pub(crate) struct RequestError<'a, R> {
    pub failed: &'a Failed<R>,
    pub(super) connection: &'a ConnectionError<'a>,
    pub(super) stage: Stage,
    pub(super) address: Option<SocketAddr>,
}

impl<R> RequestError<'_, R> {
    pub fn kind(&self) -> ErrorKind {
        use ConnectionError::{Broken, Closed, Connect, NoAddress, NoDescriptor, Tls};
        match (&self.failed.failure, self.connection) {
            (Failure::Timeout, _) => ErrorKind::Timeout,
            (Failure::Protocol(_), _) => ErrorKind::Protocol,
            (Failure::Reset(_), _) => ErrorKind::Reset,
            (Failure::Truncated(_), _) => ErrorKind::Truncated,
            (Failure::Disconnected, error) => match error {
                NoAddress(_) => ErrorKind::Dns,
                NoDescriptor(_) => ErrorKind::Generator,
                Connect(error) | Broken(error) if local_limit(error).is_some() => ErrorKind::Generator,
                Connect(error) if error.kind() == io::ErrorKind::ConnectionReset => ErrorKind::Reset,
                Connect(error) if error.kind() == io::ErrorKind::TimedOut => ErrorKind::Timeout,
                Connect(_) => ErrorKind::Connect,
                Tls(_) => ErrorKind::Tls,
                Closed if self.stage == Stage::Handshaking => ErrorKind::Tls,
                Closed if self.failed.exchange.first_byte.is_some() => ErrorKind::Truncated,
                Closed | Broken(_) => ErrorKind::Reset,
            },
        }
    }

    /// The cause and, after a semicolon, any remedy.
    pub fn message(&self) -> String {
        match &self.failed.failure {
            Failure::Protocol(message) | Failure::Reset(message) | Failure::Truncated(message) => {
                message.clone()
            }
            Failure::Timeout => {
                format!(
                    "timed out at {}, {}",
                    show::seconds(seconds(self.failed.exchange.timeout)),
                    self.when()
                )
            }
            Failure::Disconnected => self.why_disconnected(),
        }
    }

    fn why_disconnected(&self) -> String {
        use ConnectionError::{Broken, Closed, Connect, NoAddress, NoDescriptor, Tls};
        let (server, when) = (self.server(), self.when());
        // Some servers, such as Windows', give no alert when they have nothing in common with a client.
        let hint = if self.stage == Stage::Handshaking { NO_COMMON_TLS } else { "" };
        match self.connection {
            NoAddress(message) => (*message).to_owned(),
            NoDescriptor(Some(limit)) => {
                format!("the limit of {limit} open files was reached; {MORE_DESCRIPTORS}")
            }
            NoDescriptor(None) => format!("too many files are open; {MORE_DESCRIPTORS}"),
            Connect(error) | Broken(error) if let Some(message) = local_limit(error) => message,
            Connect(error) if error.kind() == io::ErrorKind::ConnectionRefused => {
                format!("{server} refused the connection; check that a server is listening there")
            }
            Tls(message) => message.clone(),
            Closed => format!("the server closed the connection {when}{hint}"),
            Connect(error) | Broken(error) if error.kind() == io::ErrorKind::ConnectionReset => {
                format!("the server reset the connection {when}{hint}")
            }
            Connect(error) => format!("{server} cannot be reached: {error}"),
            Broken(error) => format!("the connection failed {when}: {error}"),
        }
    }

    fn server(&self) -> String {
        self.address.map_or("the server".to_owned(), |address| address.to_string())
    }

    /// How far the request had come.
    fn when(&self) -> String {
        match (self.stage, self.failed.exchange.first_byte, self.failed.body_bytes) {
            (Stage::Closed | Stage::Connecting, ..) => format!("while connecting to {}", self.server()),
            (Stage::Handshaking, ..) => "during the TLS handshake".to_owned(),
            (_, None, _) if self.failed.was_writing => "while the request was being sent".to_owned(),
            (_, None, _) => "before the response began".to_owned(),
            (_, _, None) => "in the middle of the response".to_owned(),
            (_, _, Some(bytes)) => format!("after {} of the response's body", show::counted(bytes, "byte")),
        }
    }
}

/// Describes an error that is this machine's and not the server's.
pub(super) fn local_limit(error: &io::Error) -> Option<String> {
    Some(match Errno::from_io_error(error)? {
        Errno::MFILE | Errno::NFILE => format!("the limit on open files was reached; {MORE_DESCRIPTORS}"),
        Errno::ADDRNOTAVAIL | Errno::ADDRINUSE => {
            "no local port is free; use keep-alive, add local addresses with --source, or widen net.ipv4.ip_local_port_range".to_owned()
        }
        Errno::NOBUFS | Errno::NOMEM | Errno::NOSPC => "the kernel has no memory for more sockets; use fewer connections".to_owned(),
        _ => return None,
    })
}
