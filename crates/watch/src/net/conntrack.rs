//! The kernel's record of how it has translated the addresses of connections. Only root may read it.

use std::io;
use std::net::{IpAddr, SocketAddr};

use crate::machine::Machine;

/// Enough to see each of a service's replicas.
const MAX_ENTRIES: usize = 256;

/// One TCP connection.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Tracked {
    pub client: SocketAddr,
    /// The address that the client connected to.
    pub destination: SocketAddr,
    /// The address that the connection was sent on to, which is the same if it was not translated.
    pub server: SocketAddr,
}

/// Some of the `wanted` connections that pass through the namespace of a process, or through ours. Empty if the table
/// cannot be read.
pub fn connections(
    machine: &Machine,
    pid: Option<u32>,
    wanted: impl Fn(&Tracked) -> bool,
) -> io::Result<Vec<Tracked>> {
    #[cfg(target_os = "linux")]
    if machine.is_local()
        && let Ok(entries) = netlink::connections(pid, &wanted)
    {
        return Ok(entries);
    }
    let [table] = machine.fs().read_each([super::Namespace::folder_of(pid) + "/nf_conntrack"])?;
    Ok(table.lines().filter_map(parse).filter(wanted).take(MAX_ENTRIES).collect())
}

/// A line has the addresses of the request's direction, and then those of the reply's.
fn parse(line: &str) -> Option<Tracked> {
    let address = |ip: &str, port: &str, direction: usize| {
        let value = |key| line.split(' ').filter_map(|word| word.strip_prefix(key)).nth(direction);
        Some(SocketAddr::new(value(ip)?.parse::<IpAddr>().ok()?, value(port)?.parse().ok()?))
    };
    (line.split_whitespace().nth(2) == Some("tcp")).then_some(())?;
    Some(Tracked {
        client: address("src=", "sport=", 0)?,
        destination: address("dst=", "dport=", 0)?,
        server: address("src=", "sport=", 1)?,
    })
}

/// Many kernels are built without the table in /proc.
#[cfg(target_os = "linux")]
mod netlink {
    use std::io;
    use std::net::{IpAddr, SocketAddr};

    use rustix::net::netlink::NETFILTER;

    use super::super::netlink::{Netlink, attribute};
    use super::{MAX_ENTRIES, Tracked};

    /// `IPCTNL_MSG_CT_GET` of the subsystem `NFNL_SUBSYS_CTNETLINK`.
    const GET: u16 = 0x101;
    /// `struct nfgenmsg`, for all address families.
    const HEADER: [u8; 4] = [0; 4];
    // The kinds of attribute, from linux/netfilter/nfnetlink_conntrack.h.
    const TUPLE_ORIGINAL: u16 = 1;
    const TUPLE_REPLY: u16 = 2;
    const TUPLE_IP: u16 = 1;
    const TUPLE_PROTOCOL: u16 = 2;
    const PROTOCOL_NUMBER: u16 = 1;
    const TCP: u8 = 6;

    /// The attributes that hold one end of a tuple.
    struct End {
        ipv4: u16,
        ipv6: u16,
        port: u16,
    }
    const SOURCE: End = End { ipv4: 1, ipv6: 3, port: 2 };
    const DESTINATION: End = End { ipv4: 2, ipv6: 4, port: 3 };

    pub fn connections(pid: Option<u32>, wanted: impl Fn(&Tracked) -> bool) -> io::Result<Vec<Tracked>> {
        // If nothing tracks connections yet, the request would make the kernel load the module that does.
        std::fs::metadata("/proc/sys/net/netfilter/nf_conntrack_count")?;
        let mut netlink = Netlink::new(pid, Some(NETFILTER))?;
        netlink.dump(GET, &HEADER, MAX_ENTRIES, |message| parse(message).filter(&wanted))
    }

    fn parse(message: &[u8]) -> Option<Tracked> {
        let attributes = message.get(HEADER.len()..)?;
        let (original, reply) = (attribute(attributes, TUPLE_ORIGINAL)?, attribute(attributes, TUPLE_REPLY)?);
        Some(Tracked {
            client: address(original, SOURCE)?,
            destination: address(original, DESTINATION)?,
            server: address(reply, SOURCE)?,
        })
    }

    fn address(tuple: &[u8], end: End) -> Option<SocketAddr> {
        let (ips, protocol) = (attribute(tuple, TUPLE_IP)?, attribute(tuple, TUPLE_PROTOCOL)?);
        let ip: IpAddr = match attribute(ips, end.ipv4) {
            Some(octets) => <[u8; 4]>::try_from(octets).ok()?.into(),
            None => <[u8; 16]>::try_from(attribute(ips, end.ipv6)?).ok()?.into(),
        };
        let port = u16::from_be_bytes(attribute(protocol, end.port)?.try_into().ok()?);
        (attribute(protocol, PROTOCOL_NUMBER)? == [TCP]).then_some(SocketAddr::new(ip, port))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reply_comes_from_the_real_server() {
        let line = "ipv4     2 tcp      6 431999 ESTABLISHED src=127.0.0.1 dst=127.0.0.1 sport=40000 dport=8080 \
                    src=172.17.0.2 dst=172.17.0.1 sport=80 dport=61234 [ASSURED] mark=0 zone=0 use=2";
        let Tracked { client, destination, server } = parse(line).unwrap();
        assert_eq!(
            format!("{client} {destination} {server}"),
            "127.0.0.1:40000 127.0.0.1:8080 172.17.0.2:80"
        );
        assert_eq!(parse(&line.replace("tcp", "udp")), None);
    }
}
