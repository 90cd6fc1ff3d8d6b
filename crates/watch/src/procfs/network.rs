//! The files that describe one network namespace.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv6Addr};

use plimsoll_model::result::Tcp;
use procfs_core::FromBufRead as _;
use procfs_core::net::{DeviceStatus, InterfaceDeviceStatus, RouteEntries};

use super::keyed::text_of;

/// One line of `/proc/net/dev`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct InterfaceCounts {
    pub received_bytes: u64,
    pub sent_bytes: u64,
    pub received_packets: u64,
    pub sent_packets: u64,
    pub dropped_packets: u64,
}

pub fn interfaces(dev: &str) -> BTreeMap<String, InterfaceCounts> {
    // Old kernels leave no space between the name and a long first number.
    let devices = InterfaceDeviceStatus::from_buf_read(dev.replace(':', ": ").as_bytes());
    let counts = |device: DeviceStatus| InterfaceCounts {
        received_bytes: device.recv_bytes,
        sent_bytes: device.sent_bytes,
        received_packets: device.recv_packets,
        sent_packets: device.sent_packets,
        dropped_packets: [device.recv_errs, device.recv_drop, device.sent_errs, device.sent_drop]
            .into_iter()
            .fold(0, u64::saturating_add),
    };
    devices.into_iter().flat_map(|devices| devices.0).map(|(name, device)| (name, counts(device))).collect()
}

/// The cumulative counters of `/proc/net/snmp` and `/proc/net/netstat`. procfs-core does not read the second, and the
/// two have the same format.
pub fn tcp(snmp: &str, netstat: &str) -> Option<Tcp> {
    Some(Tcp {
        active_opens: column(snmp, "Tcp:", "ActiveOpens")?,
        passive_opens: column(snmp, "Tcp:", "PassiveOpens")?,
        segments_sent: column(snmp, "Tcp:", "OutSegs")?,
        retransmits: column(snmp, "Tcp:", "RetransSegs")?,
        resets_sent: column(snmp, "Tcp:", "OutRsts")?,
        listen_overflows: column(netstat, "TcpExt:", "ListenOverflows")?,
        listen_drops: column(netstat, "TcpExt:", "ListenDrops")?,
        syn_cookies_sent: column(netstat, "TcpExt:", "SyncookiesSent").unwrap_or(0),
        most_time_wait: 0,
    })
}

/// The sockets that are established, from `/proc/net/snmp`.
pub fn established(snmp: &str) -> Option<u64> {
    column(snmp, "Tcp:", "CurrEstab")
}

/// A value from a line of names that is followed by a line of values.
fn column(text: &str, table: &str, name: &str) -> Option<u64> {
    let mut lines = text.lines().filter(|line| line.starts_with(table));
    let at = lines.next()?.split(' ').position(|word| word == name)?;
    lines.next()?.split(' ').nth(at)?.parse().ok()
}

/// The sockets in TIME_WAIT, from `/proc/net/sockstat`, which procfs-core does not read.
pub fn time_wait(sockstat: &str) -> Option<u64> {
    text_of(sockstat, "TCP")?.split(' ').skip_while(|word| *word != "tw").nth(1)?.parse().ok()
}

/// The namespace's own addresses, from `/proc/net/fib_trie` and `/proc/net/if_inet6`. procfs-core reads neither.
pub fn local_addresses(fib_trie: &str, if_inet6: &str) -> BTreeSet<IpAddr> {
    let mut addresses = BTreeSet::new();
    let mut leaf = None;
    for line in fib_trie.lines().map(str::trim) {
        match line.strip_prefix("|-- ") {
            Some(address) => leaf = address.parse::<IpAddr>().ok(),
            None if line == "/32 host LOCAL" => addresses.extend(leaf),
            None => {}
        }
    }
    let v6 = if_inet6.lines().filter_map(|line| u128::from_str_radix(line.split(' ').next()?, 16).ok());
    addresses.extend(v6.map(|bits| IpAddr::from(Ipv6Addr::from_bits(bits))));
    addresses
}

/// The interface of the best route to an address, from `/proc/net/route` and `/proc/net/ipv6_route`.
pub fn link_towards(address: IpAddr, route: &str, ipv6_route: &str) -> Option<String> {
    // Of the routes that match, the longest prefix wins, and then the lowest metric.
    let best = match address {
        IpAddr::V4(address) => (RouteEntries::from_buf_read(route.as_bytes()).ok()?.0.into_iter())
            .filter(|route| address & route.mask == route.destination)
            .map(|route| (route.mask.to_bits().count_ones(), Reverse(route.metrics), route.iface))
            .max(),
        IpAddr::V6(address) => ipv6_route.lines().filter_map(|line| matching_ipv6_route(line, address)).max(),
    };
    best.map(|(_, _, interface)| interface)
}

/// The route's prefix length, metric and interface. procfs-core does not read IPv6 routes.
fn matching_ipv6_route(line: &str, address: Ipv6Addr) -> Option<(u32, Reverse<u32>, String)> {
    let words: Vec<&str> = line.split_whitespace().collect();
    let [network, length, _, _, _, metric, _, _, _, interface] = words[..] else { return None };
    let (length, metric) = (u32::from_str_radix(length, 16).ok()?, u32::from_str_radix(metric, 16).ok()?);
    let differing = address.to_bits() ^ u128::from_str_radix(network, 16).ok()?;
    // Routes that reject are on `lo`.
    (interface != "lo" && differing.leading_zeros() >= length)
        .then(|| (length, Reverse(metric), interface.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_interfaces() {
        let dev = "Inter-|   Receive\n face |bytes\n  eth0:1000 10 1 2 0 0 0 0 5000 20 3 4 0 0 0 0\n";
        let InterfaceCounts { received_bytes, sent_bytes, received_packets, sent_packets, dropped_packets } =
            interfaces(dev)["eth0"];
        assert_eq!(
            [received_bytes, sent_bytes, received_packets, sent_packets, dropped_packets],
            [1000, 5000, 10, 20, 10]
        );
    }

    #[test]
    fn counters_are_found_by_name() {
        let snmp = "Tcp: MaxConn ActiveOpens PassiveOpens OutSegs RetransSegs OutRsts\nTcp: -1 1 2 3 4 5\n";
        let netstat = "TcpExt: ListenDrops ListenOverflows\nTcpExt: 7 6\n";
        let counted = tcp(snmp, netstat).unwrap();
        assert_eq!([counted.passive_opens, counted.retransmits, counted.listen_overflows], [2, 4, 6]);
        assert_eq!(tcp(snmp, ""), None);
        assert_eq!(time_wait("sockets: used 14\nTCP: inuse 1 orphan 0 tw 77 alloc 1 mem 0\n"), Some(77));
    }

    #[test]
    fn only_own_addresses_are_local() {
        let trie = "Main:\n  +-- 10.0.0.0/24 2 0 2\n     |-- 10.0.0.0\n        /24 link UNICAST\n     \
                    |-- 10.0.0.2\n        /32 host LOCAL\n     |-- 10.0.0.255\n        /32 link BROADCAST\n";
        let found = local_addresses(trie, "fd000000000000000000000000000002 04 40 00 82     eth0\n");
        assert_eq!(found.iter().map(IpAddr::to_string).collect::<Vec<_>>(), ["10.0.0.2", "fd00::2"]);
    }

    #[test]
    #[cfg(target_endian = "little")]
    fn the_longest_prefix_wins_and_then_the_lowest_metric() {
        let route = "Iface\tDestination\tGateway\tFlags\tRefCnt\tUse\tMetric\tMask\n\
                     wlan0\t00000000\t010200C0\t0003\t0\t0\t600\t00000000\t0\t0\t0\n\
                     eth0\t00000000\t010200C0\t0003\t0\t0\t100\t00000000\t0\t0\t0\n\
                     veth0\t0000090A\t00000000\t0001\t0\t0\t0\t00FFFFFF\t0\t0\t0\n";
        let zero = "0".repeat(32);
        let ipv6 = format!(
            "fd00{} 40 {zero} 00 {zero} 00000100 1 0 1 eth1\n{zero} 00 {zero} 00 {zero} ffffffff 1 0 200200 lo\n",
            &zero[4..]
        );
        let link = |address: &str| link_towards(address.parse().unwrap(), route, &ipv6);
        assert_eq!(
            ["10.9.0.2", "10.9.1.2", "fd00::9"].map(|to| link(to).unwrap()),
            ["veth0", "eth0", "eth1"]
        );
        assert_eq!(link("fd01::9"), None);
    }
}
