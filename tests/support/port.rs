//! A local port that belongs to one test.

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::os::fd::OwnedFd;

use rustix::net::{self, AddressFamily, SocketFlags, SocketType};

/// Bound and not listening: it refuses connections, and no other program can come to own it.
pub struct Port {
    socket: OwnedFd,
    pub address: SocketAddr,
}

impl Port {
    pub fn new() -> Self {
        Self::at("127.0.0.1:0").unwrap()
    }

    pub fn at(address: &str) -> io::Result<Self> {
        Self::bind(address.parse().unwrap(), false)
    }

    /// A port that a server in another process may bind too, if it sets SO_REUSEADDR as servers do.
    pub fn reserved() -> Self {
        Self::bind(([127, 0, 0, 1], 0).into(), true).unwrap()
    }

    /// A second socket on a reserved port, which keeps it ours after its server has gone.
    pub fn twin(&self) -> Self {
        Self::bind(self.address, true).unwrap()
    }

    fn bind(address: SocketAddr, shared: bool) -> io::Result<Self> {
        let family = if address.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
        let socket = net::socket_with(family, SocketType::STREAM, SocketFlags::CLOEXEC, None)?;
        net::sockopt::set_socket_reuseaddr(&socket, shared)?;
        net::bind(&socket, &address)?;
        let address = net::getsockname(&socket)?.try_into()?;
        Ok(Self { socket, address })
    }

    pub fn url(&self) -> String {
        format!("http://{}/", self.address)
    }

    pub fn listen(self, backlog: i32) -> TcpListener {
        net::listen(&self.socket, backlog).unwrap();
        self.socket.into()
    }
}
