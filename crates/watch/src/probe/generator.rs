//! The CPU use of the load generator, if it runs on this machine.

use std::collections::BTreeSet;
use std::io;

use super::cpu_counter::CpuCounter;
use super::interface::{Context, Generator, Interval, Probe, Summary};
use super::thread_times::ThreadTimes;
use crate::procfs::process::{allowed_cores, paths};
use crate::schedule::Budget;
use crate::stats::rounded;
use crate::topology::{Owner, Topology};

const MAX_PROCESSES_FOR_AFFINITY: usize = 32;
/// Our children that lead to other machines, and send no load.
const TRANSPORTS: [&str; 2] = ["ssh", "kubectl"];

pub struct GeneratorProbe {
    cpu: CpuCounter,
    /// The threads of an external load generator.
    command: Option<ThreadTimes>,
    allowed_cores: BTreeSet<u32>,
}

impl GeneratorProbe {
    pub fn start(cx: &mut Context) -> io::Result<Self> {
        let is_external = cx.run.generator == Generator::Command && !cx.topology.machine.is_named();
        let mut probe = Self {
            cpu: CpuCounter::new(cx.topology.processes.members(Owner::Generator)),
            command: is_external.then(ThreadTimes::default),
            allowed_cores: BTreeSet::new(),
        };
        probe.sample(cx)?;
        Ok(probe)
    }
}

impl Probe for GeneratorProbe {
    fn budget(&self) -> Budget {
        Budget::COUNTERS
    }

    fn sample(&mut self, cx: &mut Context) -> io::Result<()> {
        let Topology { machine, processes, .. } = &*cx.topology;
        if machine.is_named() {
            return Ok(());
        }
        let mut senders = processes.living(Owner::Generator);
        match &mut self.command {
            Some(threads) => {
                senders.retain(|stat| !processes.is_generator(stat) && !TRANSPORTS.contains(&&*stat.name));
                threads.read(machine, &senders, || cx.run.seconds())?;
                // A shell that only starts the tool may be allowed on every core, though the tool is pinned.
                senders.retain(|stat| processes.all().all(|other| other.parent != stat.pid));
            }
            None => senders.retain(|stat| processes.is_generator(stat) && self.allowed_cores.is_empty()),
        }
        senders.truncate(MAX_PROCESSES_FOR_AFFINITY);
        let statuses = machine.fs().read_all(&paths(&senders, "status"))?;
        self.allowed_cores.extend(statuses.iter().flatten().flat_map(|status| allowed_cores(status)));
        Ok(())
    }

    fn end_interval(&mut self, cx: &mut Context, interval: &mut Interval) {
        let used = self.cpu.update(cx.topology.processes.members(Owner::Generator), &cx.run.baseline);
        interval.row.host.generator =
            (!cx.topology.machine.is_named()).then(|| rounded(used.cpu_seconds() / interval.seconds));
    }

    fn finish(&mut self, cx: &mut Context) -> io::Result<()> {
        self.sample(cx)
    }

    fn report(&self, topology: &Topology, summary: &mut Summary) {
        let cpu = &mut summary.host.cpu;
        let is_measured = !topology.machine.is_named() && cpu.busy_cores.is_some();
        cpu.generator_cores = is_measured.then(|| rounded(self.cpu.total.cpu_seconds() / summary.seconds));
        cpu.generator_allowed_cores = self.allowed_cores.iter().copied().collect();
        let busiest = self.command.as_ref().and_then(ThreadTimes::busiest);
        cpu.generator_waited = busiest.as_ref().and_then(|thread| thread.waited);
        cpu.generator_busiest_thread = busiest.map(|thread| thread.cpu);
    }
}
