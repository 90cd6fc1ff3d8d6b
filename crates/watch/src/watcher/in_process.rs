//! A machine that a thread of this process samples.

use std::net::SocketAddr;
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex};

use plimsoll_model::Invalid;

use super::interface::{Ending, Report, Watcher};
use super::search::{Search, cannot_watch};
use crate::blind_spots;
use crate::machine::Machine;
use crate::overview::{Overview, Snapshot};
use crate::probe::Generator;
use crate::sampler::{Command, Sampler, lock};
use crate::topology::Topology;

pub struct InProcess {
    /// The sampler holds its lock during a run.
    topology: Arc<Mutex<Topology>>,
    overview: Overview,
    sampler: Option<Sampler>,
}

impl InProcess {
    /// `target` is where the load arrives, as seen from that machine.
    pub fn open(machine: &Machine, target: Vec<SocketAddr>) -> Result<Self, Invalid> {
        let topology =
            Topology::new(machine.clone(), target).map_err(|error| cannot_watch(machine.name(), &error))?;
        Ok(Self {
            overview: Overview::of(&topology),
            topology: Arc::new(Mutex::new(topology)),
            sampler: None,
        })
    }
}

impl Watcher for InProcess {
    fn overview(&self) -> &Overview {
        &self.overview
    }

    fn search(&mut self, search: Search) -> Result<bool, Invalid> {
        let topology = &mut *lock(&self.topology);
        let found = search.run(topology);
        self.overview = Overview::of(topology);
        found
    }

    fn begin(&mut self, generator: Generator, ready: Sender<()>) {
        self.sampler = Some(Sampler::start(Arc::clone(&self.topology), generator, ready));
    }

    fn send(&self, command: Command) {
        if let Some(sampler) = &self.sampler {
            sampler.send(command);
        }
    }

    fn latest(&self) -> Option<Snapshot> {
        self.sampler.as_ref()?.latest()
    }

    fn finish(&mut self, ending: Ending) -> Report {
        let mut outcome = self.sampler.take().map(Sampler::join).unwrap_or_default();
        let topology = &mut *lock(&self.topology);
        let mut host = outcome.take_host(topology, ending.generator_connections);
        topology.ownerless.retain(|listener| {
            listener.namespace != 0 || !ending.held_elsewhere.contains(&listener.address.to_string())
        });
        let unseen = blind_spots::on_machine(topology, &host, outcome.error);
        if blind_spots::hides_work(topology) {
            host.cpu.other_cores = None;
        }
        self.overview = Overview::of(topology);
        Report {
            snapshot: Snapshot { host, overview: self.overview.clone() },
            unseen,
            cpu_time: outcome.cpu_time,
        }
    }
}
