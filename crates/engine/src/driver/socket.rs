//! Opening a socket, with the options that a load needs and no others: each costs a system call.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use socket2::{Domain, Socket, Type};

/// The two ends of a connection to be made.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Route {
    pub address: SocketAddr,
    pub source: Option<IpAddr>,
    pub tuning: Tuning,
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Tuning {
    /// Turns Nagle's algorithm off, which matters only if writes follow one another.
    pub no_delay: bool,
    /// Linux tries every even port before any odd one, so that with half of them taken each connect searches them all.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    pub any_port: bool,
    /// Closes with a reset, which leaves no port in TIME_WAIT.
    pub reset: bool,
    pub buffers: Option<u32>,
}

/// A non-blocking socket, ready to connect along `route`.
pub(crate) fn open_socket(route: Route) -> io::Result<Socket> {
    let domain = Domain::for_address(route.address);
    #[cfg(target_os = "linux")]
    let socket = linux::open(domain, route)?;
    #[cfg(not(target_os = "linux"))]
    let socket =
        Socket::new(domain, Type::STREAM, None).and_then(|new| new.set_nonblocking(true).map(|()| new))?;
    if route.tuning.no_delay {
        socket.set_tcp_nodelay(true)?;
    }
    if route.tuning.reset {
        socket.set_linger(Some(Duration::ZERO))?;
    }
    if let Some(size) = route.tuning.buffers {
        socket.set_send_buffer_size(size as usize)?;
        socket.set_recv_buffer_size(size as usize)?;
    }
    if let Some(source) = route.source {
        socket.bind(&SocketAddr::new(source, 0).into())?;
    }
    Ok(socket)
}

#[cfg(target_os = "linux")]
mod linux {
    use nix::libc;
    use nix::sys::socket::{setsockopt, sockopt};

    use super::{Domain, Route, Socket, Type, io};

    const IP_LOCAL_PORT_RANGE: libc::c_int = 51;
    /// The highest port in the upper half, and the lowest in the lower. The system's own range still applies.
    const EVERY_PORT: u32 = 65_535 << 16 | 1;

    #[derive(Clone, Copy)]
    struct LocalPortRange;
    nix::setsockopt_impl!(
        LocalPortRange,
        libc::IPPROTO_IP,
        IP_LOCAL_PORT_RANGE,
        u32,
        sockopt::SetStruct<u32>
    );

    pub(super) fn open(domain: Domain, route: Route) -> io::Result<Socket> {
        let socket = Socket::new(domain, Type::STREAM.nonblocking(), None)?;
        // A request always follows the handshake at once, and can carry its last acknowledgement: one packet fewer.
        let _ = socket.set_tcp_quickack(false);
        if route.tuning.any_port {
            // A socket with a range of its own takes odd and even ports alike. Older kernels lack the option.
            let _ = setsockopt(&socket, LocalPortRange, &EVERY_PORT);
        }
        if route.source.is_some() {
            // Left to `connect`, the choice of a port can share it among servers and reuse it sooner.
            setsockopt(&socket, sockopt::IpBindAddressNoPort, &true)?;
        }
        Ok(socket)
    }
}
