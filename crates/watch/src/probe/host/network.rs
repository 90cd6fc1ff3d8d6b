//! The interfaces and TCP counters of one network namespace.

use std::collections::BTreeMap;
use std::io;
use std::net::IpAddr;

use plimsoll_model::result::{Link, Shaper, Tcp};

use crate::machine::Machine;
use crate::net::Namespace;
use crate::procfs::network::{self, InterfaceCounts};
use crate::stats::{Delta, sum_of};

pub const FILES: [&str; 4] = ["dev", "snmp", "netstat", "sockstat"];
const LOOPBACK: &str = "lo";
/// A container host has an interface for each container.
const MAX_LINKS: usize = 8;

#[derive(Default)]
pub struct NetworkCounters {
    /// The interface that the load goes through, if it goes through this namespace.
    load_link: Option<String>,
    interfaces: Delta<BTreeMap<String, InterfaceCounts>>,
    tcp: Delta<Tcp>,
    most_time_wait: u64,
    shapers: Delta<BTreeMap<String, Shaper>>,
    speeds: BTreeMap<String, f64>,
}

impl NetworkCounters {
    /// Finds the interface towards the target. For the target's own namespace, that is the one on its subnet.
    pub fn find_load_link(
        &mut self,
        machine: &Machine,
        namespace: &Namespace,
        target: IpAddr,
        sends_load: bool,
    ) -> io::Result<()> {
        if target.is_loopback() || (sends_load && namespace.has(target)) {
            self.load_link = Some(LOOPBACK.to_owned());
            return Ok(());
        }
        let [v4, v6] = machine
            .fs()
            .read_each(["route", "ipv6_route"].map(|name| format!("{}/{name}", namespace.folder)))?;
        self.load_link = network::link_towards(target, &v4, &v6);
        Ok(())
    }

    /// Records the texts of `FILES`, and returns the bytes on the load's interface since the last call.
    pub fn record(&mut self, texts: &[Option<String>]) -> Option<u64> {
        let [dev, snmp, netstat, sockstat] =
            std::array::from_fn(|at| texts[at].as_deref().unwrap_or_default());
        let carried = |network: &Self| {
            let name = network.load_link.as_ref()?;
            let counts = network.interfaces.latest()?.get(name)?;
            Some(counts.sent_bytes.saturating_add(if name == LOOPBACK { 0 } else { counts.received_bytes }))
        };
        let before = carried(self);
        self.interfaces.record(Some(network::interfaces(dev)).filter(|found| !found.is_empty()));
        self.tcp.record(network::tcp(snmp, netstat));
        self.most_time_wait = self.most_time_wait.max(network::time_wait(sockstat).unwrap_or(0));
        Some(carried(self)?.saturating_sub(before?))
    }

    pub fn read_shapers(&mut self, namespace: &mut Namespace) {
        self.shapers.record(namespace.source.shapers().ok());
    }

    /// Works only in the namespace that /sys belongs to. Virtual interfaces report a speed too, which limits nothing.
    pub fn read_speeds(&mut self, machine: &Machine) -> io::Result<()> {
        let names: Vec<String> =
            self.links(None).into_iter().map(|link| link.name).filter(|name| name != LOOPBACK).collect();
        let files = |name: &String| {
            ["speed", "device/uevent", "bonding/mode"].map(|file| format!("/sys/class/net/{name}/{file}"))
        };
        let texts = machine.fs().read_all(&names.iter().flat_map(files).collect::<Vec<_>>())?;
        for (name, texts) in names.into_iter().zip(texts.chunks(3)) {
            let megabits = texts[0].as_ref().and_then(|text| text.trim().parse::<u32>().ok());
            if let Some(megabits) =
                megabits.filter(|megabits| *megabits > 0 && (texts[1].is_some() || texts[2].is_some()))
            {
                self.speeds.insert(name, f64::from(megabits) * 1e6);
            }
        }
        Ok(())
    }

    /// The interfaces that carried anything: the load's first, and then the busiest.
    pub fn links(&self, namespace_of: Option<&str>) -> Vec<Link> {
        let Some((first, last)) = self.interfaces.ends() else { return Vec::new() };
        let link = |(name, last): (&String, &InterfaceCounts)| {
            let first = first.get(name)?;
            let increase = |count: fn(&InterfaceCounts) -> u64| count(last).saturating_sub(count(first));
            let link = Link {
                name: name.clone(),
                namespace_of: namespace_of.map(str::to_owned),
                carries_load: self.load_link.as_ref() == Some(name),
                loopback: name == LOOPBACK,
                received_bytes: increase(|c| c.received_bytes),
                sent_bytes: increase(|c| c.sent_bytes),
                received_packets: increase(|c| c.received_packets),
                sent_packets: increase(|c| c.sent_packets),
                dropped_packets: increase(|c| c.dropped_packets),
                speed_bits_per_second: self.speeds.get(name).copied(),
                shaper: self.shaper(name),
            };
            (link.received_bytes > 0 || link.sent_bytes > 0).then_some(link)
        };
        let mut links: Vec<Link> = last.iter().filter_map(link).collect();
        links.sort_by_key(|link| {
            std::cmp::Reverse((link.carries_load, link.received_bytes.max(link.sent_bytes)))
        });
        links.truncate(MAX_LINKS);
        links
    }

    fn shaper(&self, name: &str) -> Option<Shaper> {
        let latest = self.shapers.latest()?.get(name)?;
        let first = self.shapers.ends().and_then(|(first, _)| first.get(name));
        let increase =
            |count: fn(&Shaper) -> Option<u64>| Some(count(latest)?.saturating_sub(count(first?)?));
        Some(Shaper {
            overlimits: increase(|s| s.overlimits),
            dropped_packets: increase(|s| s.dropped_packets),
            ..latest.clone()
        })
    }

    pub fn passive_opens(&self) -> Option<u64> {
        self.tcp.increase_of(|tcp| tcp.passive_opens)
    }
}

/// The sum of the counters of several namespaces.
pub fn total_tcp<'a>(networks: impl Iterator<Item = &'a NetworkCounters> + Clone) -> Option<Tcp> {
    let sum = |count: fn(&Tcp) -> u64| sum_of(networks.clone().map(|network| network.tcp.increase_of(count)));
    Some(Tcp {
        active_opens: sum(|tcp| tcp.active_opens)?,
        passive_opens: sum(|tcp| tcp.passive_opens)?,
        segments_sent: sum(|tcp| tcp.segments_sent)?,
        retransmits: sum(|tcp| tcp.retransmits)?,
        listen_overflows: sum(|tcp| tcp.listen_overflows)?,
        listen_drops: sum(|tcp| tcp.listen_drops)?,
        syn_cookies_sent: sum(|tcp| tcp.syn_cookies_sent)?,
        resets_sent: sum(|tcp| tcp.resets_sent)?,
        most_time_wait: networks.clone().map(|network| network.most_time_wait).sum(),
    })
}
