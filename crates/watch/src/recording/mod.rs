//! The readings of one machine over one run, and the saved form that they end in.

pub mod host;
mod ledger;
mod limits;
mod network;
mod others;
mod queue;
mod sensors;
mod series;
mod summary;
mod tally;
mod threads;
mod tier;
mod turnover;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::time::Instant;

use plimsoll_model::result::HostMoment;

use crate::net::{Address, Families};
use crate::procfs::TICKS_A_SECOND;
use crate::procfs::process::{Stat, allowed_cores};
use crate::topology::Topology;
use crate::topology::back_ends::Look;
use crate::topology::census::{Owner, ProcessTable};
use host::{Hardware, HostRecord};
use ledger::Ledger;
use network::NetworkRecord;
use series::{Row, Series};
pub use tally::rounded;
use threads::ThreadTimes;
use tier::{Phase, TierRecord};
use turnover::Turnover;

pub struct Recording {
    began: Instant,
    /// The seconds from the first pulse to the latest.
    seconds: f64,
    /// Every process as it was at the start, so that a tier found later is still counted from there.
    baseline: ProcessTable,
    /// Whether every process was read again at the end.
    closed: bool,
    host: HostRecord,
    /// By their namespaces' places.
    networks: BTreeMap<usize, NetworkRecord>,
    /// In the order of the programs.
    tiers: Vec<TierRecord>,
    generator: Ledger,
    /// The threads of the command that sends the load, when that is not our own work.
    command: Option<ThreadTimes>,
    generator_cores: BTreeSet<u32>,
    turnover: Turnover,
    series: Series,
}

impl Recording {
    /// Takes the first reading of everything. The topology's census must be fresh.
    pub fn begin(topology: &mut Topology, hardware: Hardware, by_command: bool) -> io::Result<Self> {
        let mut recording = Self {
            began: Instant::now(),
            seconds: 0.0,
            baseline: topology.census.clone(),
            closed: false,
            host: HostRecord::new(hardware),
            networks: BTreeMap::new(),
            tiers: Vec::new(),
            generator: Ledger::new(topology.census.members(Owner::Generator)),
            command: (by_command && topology.generator.is_some()).then(ThreadTimes::default),
            generator_cores: BTreeSet::new(),
            turnover: Turnover::default(),
            series: Series::new(),
        };
        recording.take_on(topology, true)?;
        recording.read_command(topology)?;
        let texts = topology.machine.read_all(&recording.pulse_paths(topology))?;
        recording.note_pulse(&texts, 0.0);
        Ok(recording)
    }

    fn now(&self) -> impl Fn() -> f64 + use<> {
        let began = self.began;
        move || began.elapsed().as_secs_f64()
    }

    /// Begins to record the programs and namespaces that have been found since the last call.
    pub fn take_on(&mut self, topology: &mut Topology, from_the_start: bool) -> io::Result<()> {
        let machine = topology.machine.clone();
        let used = topology
            .programs
            .iter()
            .map(|program| program.namespace)
            .chain([0])
            .chain(topology.target_namespace);
        for index in used.collect::<BTreeSet<usize>>() {
            if self.networks.contains_key(&index) {
                continue;
            }
            let mut record = NetworkRecord::default();
            let sent_from_here = index == 0 && machine.is_local();
            if let Some(target) = topology
                .targets
                .first()
                .filter(|_| sent_from_here || topology.target_namespace == Some(index))
            {
                record.trace_load(&machine, &topology.namespaces[index], target.ip(), sent_from_here)?;
            }
            record.read_shapers(&mut topology.namespaces[index]);
            self.networks.insert(index, record);
        }
        for index in self.tiers.len()..topology.programs.len() {
            let mut record = TierRecord::new(topology, index, &self.baseline, from_the_start)?;
            let program = &topology.programs[index];
            let namespace = &mut topology.namespaces[program.namespace];
            record.note_listeners(
                program,
                &namespace.listeners(families(&program.addresses))?,
                Phase::Before,
            );
            record.read_counters(&machine, &topology.census, self.now())?;
            self.tiers.push(record);
        }
        Ok(())
    }

    /// Reads the machine and the tiers' processes, and adds a row to the series.
    pub fn pulse(&mut self, topology: &mut Topology, everyone: bool) -> io::Result<()> {
        topology.count(everyone)?;
        let texts = topology.machine.read_all(&self.pulse_paths(topology))?;
        let at = self.now()();
        let seconds = at - self.seconds;
        let mut host = HostMoment { at: rounded(self.seconds), ..self.note_pulse(&texts, seconds) };
        self.seconds = at;
        self.closed = everyone;

        // A death is reported even if the search for a successor fails, at the next pulse.
        let mut failure = Ok(());
        for (index, record) in self.tiers.iter_mut().enumerate() {
            match topology.check_life(index) {
                Ok(events) => record.note_events(events, at),
                Err(error) => failure = Err(error),
            }
        }
        let used = self.generator.update(topology.census.members(Owner::Generator), &self.baseline);
        host.generator = topology.generator.map(|_| rounded(used.ticks() as f64 / TICKS_A_SECOND / seconds));
        let tiers = self.tiers.iter_mut().zip(&topology.programs);
        let tiers =
            tiers.map(|(record, program)| record.note_census(&topology.census, program, &self.baseline, at));
        self.series.push(Row { host, tiers: tiers.collect() });
        failure
    }

    fn pulse_paths(&self, topology: &Topology) -> Vec<String> {
        let folders = self.networks.keys().map(|index| &topology.namespaces[*index].folder);
        let of_networks = folders.flat_map(|folder| network::FILES.map(|name| format!("{folder}/{name}")));
        of_networks.chain(self.host.paths()).collect()
    }

    fn note_pulse(&mut self, texts: &[Option<String>], seconds: f64) -> HostMoment {
        let (of_networks, of_host) = texts.split_at(self.networks.len() * network::FILES.len());
        let networks = self.networks.values_mut().zip(of_networks.chunks(network::FILES.len()));
        // Between two namespaces of one machine the same bytes pass both ends of a link.
        let network_bytes = networks.filter_map(|(record, texts)| record.note(texts)).max();
        HostMoment { network_bytes, ..self.host.note(of_host, seconds) }
    }

    pub fn read_queues(&mut self, topology: &mut Topology) -> io::Result<()> {
        self.read_listeners(topology, Phase::During)
    }

    fn read_listeners(&mut self, topology: &mut Topology, phase: Phase) -> io::Result<()> {
        for (index, namespace) in topology.namespaces.iter_mut().enumerate() {
            let here = || topology.programs.iter().filter(|program| program.namespace == index);
            let wanted = families(here().flat_map(|program| &program.addresses));
            if wanted.tcp || wanted.unix {
                let listening = namespace.listeners(wanted)?;
                let tiers = self
                    .tiers
                    .iter_mut()
                    .zip(&topology.programs)
                    .filter(|(_, program)| program.namespace == index);
                tiers.for_each(|(record, program)| record.note_listeners(program, &listening, phase));
            }
        }
        Ok(())
    }

    pub fn read_states(&mut self, topology: &Topology) -> io::Result<()> {
        self.tiers.iter_mut().try_for_each(|record| record.read_states(&topology.machine, &topology.census))
    }

    pub fn read_counters(&mut self, topology: &Topology) -> io::Result<()> {
        let now = self.now();
        self.tiers
            .iter_mut()
            .try_for_each(|record| record.read_counters(&topology.machine, &topology.census, &now))?;
        self.read_command(topology)
    }

    pub fn read_descriptors(&mut self, topology: &Topology) -> io::Result<()> {
        self.tiers
            .iter_mut()
            .try_for_each(|record| record.read_descriptors(&topology.machine, &topology.census))
    }

    pub fn read_memory(&mut self, topology: &Topology) -> io::Result<()> {
        self.tiers.iter_mut().try_for_each(|record| record.read_memory(&topology.machine, &topology.census))
    }

    /// Reads the threads of the command, and the cores that the generator may use.
    fn read_command(&mut self, topology: &Topology) -> io::Result<()> {
        let mut senders: Vec<&Stat> = topology.census.living(Owner::Generator);
        let is_us = |stat: &Stat| Some(stat.pid) == topology.generator;
        let now = self.now();
        match &mut self.command {
            Some(threads) => {
                senders.retain(|stat| !is_us(stat) && stat.name != "ssh");
                threads.read(&topology.machine, &senders, now)?;
                // A shell that only starts the tool may run anywhere, though the tool is pinned.
                senders.retain(|stat| topology.census.all().all(|other| other.parent != stat.pid));
            }
            None => senders.retain(|stat| is_us(stat) && self.generator_cores.is_empty()),
        }
        let paths: Vec<String> =
            senders.iter().take(32).map(|stat| format!("/proc/{}/status", stat.pid)).collect();
        self.generator_cores
            .extend(topology.machine.read_all(&paths)?.iter().flatten().flat_map(|text| allowed_cores(text)));
        Ok(())
    }

    pub fn note_look(&mut self, look: Look) {
        self.turnover.note(look);
    }

    /// Takes the last reading of everything.
    pub fn close(&mut self, topology: &mut Topology) -> io::Result<()> {
        self.pulse(topology, true)?;
        self.read_counters(topology)?;
        self.read_listeners(topology, Phase::After)?;
        for (index, record) in &mut self.networks {
            record.read_shapers(&mut topology.namespaces[*index]);
            if *index == 0 {
                record.read_speeds(&topology.machine)?;
            }
        }
        self.tiers
            .iter_mut()
            .try_for_each(|record| record.read_what_was_missed(&topology.machine, &topology.census))
    }
}

fn families<'a>(addresses: impl IntoIterator<Item = &'a Address>) -> Families {
    addresses.into_iter().fold(Families { tcp: false, unix: false }, |families, address| match address {
        Address::Tcp(_) => Families { tcp: true, ..families },
        Address::Unix(_) => Families { unix: true, ..families },
    })
}
