//! The queueing disciplines that limit an interface's rate, through rtnetlink(7).
//!
//! netlink-packet-route is not used: it would add 30,000 lines to the build, and it leaves the options of tbf, htb,
//! netem and cake, which hold the rates, as raw bytes.

use std::collections::BTreeMap;
use std::io;

use netlink_packet_core::parse_u64;
use plimsoll_model::result::Shaper;

use super::netlink::{Netlink, attribute, u32_at};

const RTM_GETLINK: u16 = 18;
const RTM_GETQDISC: u16 = 38;
const RTM_GETTCLASS: u16 = 42;

/// The length of `struct tcmsg`.
const HEADER: usize = 20;
const TCA_KIND: u16 = 1;
const TCA_OPTIONS: u16 = 2;
const TCA_STATS: u16 = 3;
const IFLA_IFNAME: u16 = 3;

struct Qdisc {
    interface: u32,
    kind: String,
    bytes_per_second: Option<u64>,
    dropped: Option<u64>,
    overlimits: Option<u64>,
}

/// The tightest shaper of each interface that has one.
pub fn shapers(netlink: &mut Netlink) -> io::Result<BTreeMap<String, Shaper>> {
    let mut shapers = BTreeMap::<u32, Shaper>::new();
    for mut found in netlink.dump(RTM_GETQDISC, &[0; HEADER], usize::MAX, qdisc)? {
        if found.kind == "htb" {
            // Its rates are in its classes, and no traffic goes faster than the highest ceiling.
            let mut request = [0; HEADER];
            request[4..8].copy_from_slice(&found.interface.to_ne_bytes());
            let classes = netlink.dump(RTM_GETTCLASS, &request, usize::MAX, qdisc)?;
            let own = classes.iter().filter(|class| class.kind == "htb");
            found.bytes_per_second = own.filter_map(|class| class.bytes_per_second).max();
        }
        let Some(bits_per_second) = found.bytes_per_second.map(|rate| rate as f64 * 8.0) else { continue };
        if shapers.get(&found.interface).is_none_or(|other| bits_per_second < other.bits_per_second) {
            let (overlimits, dropped_packets) = (found.overlimits, found.dropped);
            shapers.insert(
                found.interface,
                Shaper { kind: found.kind, bits_per_second, overlimits, dropped_packets },
            );
        }
    }
    if shapers.is_empty() {
        return Ok(BTreeMap::new());
    }
    let names = netlink.dump(RTM_GETLINK, &[0; 16], usize::MAX, |link| {
        Some((u32_at(link, 4)?, text(attribute(link.get(16..)?, IFLA_IFNAME)?)))
    })?;
    Ok(names.into_iter().filter_map(|(index, name)| Some((name, shapers.remove(&index)?))).collect())
}

fn qdisc(message: &[u8]) -> Option<Qdisc> {
    let attributes = message.get(HEADER..)?;
    let kind = text(attribute(attributes, TCA_KIND)?);
    let counter = |at| u32_at(attribute(attributes, TCA_STATS)?, at).map(u64::from);
    let bytes_per_second = attribute(attributes, TCA_OPTIONS).and_then(|options| rate(&kind, options));
    Some(Qdisc {
        interface: u32_at(message, 4)?,
        kind,
        bytes_per_second,
        dropped: counter(12),
        overlimits: counter(16),
    })
}

/// Each kind has its rate in 32 bits inside one attribute, and in 64 bits in another if it does not fit.
fn rate(kind: &str, options: &[u8]) -> Option<u64> {
    let (options, wide, narrow) = match kind {
        "tbf" => (options, 4, Some((1, 8))),
        "htb" => (options, 7, Some((1, 20))),
        "netem" => (options.get(24..)?, 8, Some((6, 0))),
        "cake" => (options, 2, None),
        _ => return None,
    };
    let narrow = || narrow.and_then(|(within, at)| u32_at(attribute(options, within)?, at)).map(u64::from);
    let wide = attribute(options, wide).and_then(|value| parse_u64(value).ok());
    wide.or_else(narrow).filter(|rate| *rate > 0)
}

fn text(value: &[u8]) -> String {
    String::from_utf8_lossy(value).trim_end_matches('\0').to_owned()
}
