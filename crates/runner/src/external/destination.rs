//! Where an external tool sends its load.

use std::ffi::OsString;
use std::fmt;
use std::net::{SocketAddr, ToSocketAddrs};
use std::str::FromStr;

use plimsoll_model::Invalid;
use plimsoll_model::plan::Target;

/// Parsed from a URL, or from a port on this machine.
#[derive(Debug, PartialEq, Eq)]
pub struct Destination {
    host: String,
    port: u16,
}

impl FromStr for Destination {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        if !text.bytes().all(|byte| byte.is_ascii_digit()) {
            return text.parse().map(|url: Target| Self { host: url.host(), port: url.port() });
        }
        match text.parse() {
            Ok(port @ 1..) => Ok(Self { host: "localhost".to_owned(), port }),
            _ => Err(Invalid::new(
                format!("{text:?} is not a port"),
                "give a number from 1 to 65535, or a URL",
            )),
        }
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

impl Destination {
    /// The first URL in a command line.
    pub fn in_command(command: &[OsString]) -> Option<Self> {
        // The command may be a script that is given to a shell as one argument.
        let words =
            command.iter().filter_map(|word| word.to_str()).flat_map(|word| word.split([' ', '\'', '"']));
        let mut urls = words.filter(|word| word.starts_with("http://") || word.starts_with("https://"));
        urls.find_map(|url| url.parse().ok())
    }

    pub(super) fn addresses(&self) -> Result<Vec<SocketAddr>, Invalid> {
        (self.host.as_str(), self.port).to_socket_addrs().map(Vec::from_iter).map_err(|_| {
            let cause = format!("{:?} has no address", self.host);
            Invalid::new(cause, "check the name, or give the server's address with --target")
        })
    }
}
