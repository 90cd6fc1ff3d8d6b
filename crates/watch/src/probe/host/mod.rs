//! The machine as a whole. Its files are read in one batch, so that a remote machine costs one round trip.

mod network;
mod system;

use std::collections::BTreeMap;
use std::io;

use network::NetworkCounters;
use plimsoll_model::result::HostSample;
use system::SystemCounters;

use super::interface::{Context, Interval, Probe, Summary};
use crate::topology::Topology;

#[derive(Default)]
pub struct HostProbe {
    system: SystemCounters,
    /// By the index of the namespace.
    networks: BTreeMap<usize, NetworkCounters>,
    /// The latest sample: each network's files, followed by the system's.
    texts: Vec<Option<String>>,
}

impl HostProbe {
    pub fn start(cx: &mut Context) -> io::Result<Self> {
        let mut probe = Self::default();
        probe.track_new(cx)?;
        probe.sample(cx)?;
        probe.record(cx.topology, 0.0, &mut HostSample::default());
        Ok(probe)
    }

    fn record(&mut self, topology: &Topology, seconds: f64, moment: &mut HostSample) {
        let (of_networks, of_system) = self.texts.split_at(self.networks.len() * network::FILES.len());
        let networks = self.networks.values_mut().zip(of_networks.chunks(network::FILES.len()));
        // Between two namespaces of one machine, the same bytes pass both ends of a link.
        moment.network_bytes = networks.filter_map(|(counters, texts)| counters.record(texts)).max();
        self.system.record(&topology.system, of_system, seconds, moment);
    }
}

impl Probe for HostProbe {
    fn sample(&mut self, Context { topology, .. }: &mut Context) -> io::Result<()> {
        let folders = self.networks.keys().map(|index| &topology.namespaces[*index].folder);
        let of_networks = folders.flat_map(|folder| network::FILES.map(|name| format!("{folder}/{name}")));
        let paths: Vec<String> = of_networks.chain(system::paths(&topology.system)).collect();
        self.texts = topology.machine.fs().read_all(&paths)?;
        Ok(())
    }

    fn track_new(&mut self, Context { topology, .. }: &mut Context) -> io::Result<()> {
        let Topology { machine, target, namespaces, programs, .. } = topology;
        for index in programs.iter().map(|program| program.namespace).chain([0]).chain(target.namespace) {
            if self.networks.contains_key(&index) {
                continue;
            }
            let mut counters = NetworkCounters::default();
            let sends_load = index == 0 && !machine.is_named();
            if let Some(address) =
                target.addresses_in(index).first().filter(|_| sends_load || target.namespace == Some(index))
            {
                counters.find_load_link(machine, &namespaces[index], address.ip(), sends_load)?;
            }
            counters.read_shapers(&mut namespaces[index]);
            self.networks.insert(index, counters);
        }
        Ok(())
    }

    fn end_interval(&mut self, cx: &mut Context, interval: &mut Interval) {
        self.record(cx.topology, interval.seconds, &mut interval.row.host);
    }

    fn finish(&mut self, Context { topology, .. }: &mut Context) -> io::Result<()> {
        for (index, counters) in &mut self.networks {
            counters.read_shapers(&mut topology.namespaces[*index]);
            if *index == 0 {
                counters.read_speeds(&topology.machine)?;
            }
        }
        Ok(())
    }

    fn report(&self, topology: &Topology, summary: &mut Summary) {
        self.system.report(&topology.system, summary.seconds, &mut summary.host);
        summary.host.tcp = network::total_tcp(self.networks.values());
        for (index, counters) in &self.networks {
            let inside = topology.programs.iter().find(|program| program.namespace == *index);
            let namespace_of = (*index > 0).then(|| inside.map_or("the target", |program| &program.name));
            summary.host.links.extend(counters.links(namespace_of));
            summary.passive_opens.extend(counters.passive_opens().map(|count| (*index, count)));
        }
    }
}
