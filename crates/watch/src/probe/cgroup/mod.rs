//! The cgroup limits that a tier runs under, and how often it reached them.

mod ancestry;
mod cpu;
mod memory;
#[cfg(test)]
mod tests;

use std::io;

use cpu::Quotas;
use memory::MemoryLimits;

use super::interface::{Context, Probe, Summary};
use crate::machine::Machine;
use crate::procfs::bytes_of;
use crate::procfs::cgroup::Membership;
use crate::schedule::Budget;
use crate::topology::Topology;

/// Less throttling than this share of the time is not worth a note.
const NOTABLE_THROTTLING: f64 = 0.02;

pub struct CgroupProbe {
    tier: usize,
    limits: Limits,
}

impl CgroupProbe {
    pub fn start(Context { topology, .. }: &Context, tier: usize) -> io::Result<Self> {
        let Topology { machine, processes, programs, .. } = &**topology;
        let pid = topology.newest_process_of(tier).map_or(programs[tier].roots[0].pid, |stat| stat.pid);
        let generator = processes.generator().filter(|_| !machine.is_named()).map(|stat| stat.pid);
        Ok(Self { tier, limits: Limits::of(machine, "/proc", pid, generator)? })
    }
}

impl Probe for CgroupProbe {
    fn budget(&self) -> Budget {
        Budget::COUNTERS
    }

    fn sample(&mut self, cx: &mut Context) -> io::Result<()> {
        self.limits.read(&cx.topology.machine)
    }

    fn finish(&mut self, cx: &mut Context) -> io::Result<()> {
        self.sample(cx)?;
        cx.topology.programs[self.tier].hidden_limits = self.limits.blind_spot(cx.run.seconds());
        Ok(())
    }

    fn report(&self, _: &Topology, summary: &mut Summary) {
        let tier = &mut summary.host.tiers[self.tier];
        (tier.cpu_quota, tier.memory_limit) = (self.limits.cpu.limiting(), self.limits.memory.limiting());
    }
}

struct Limits {
    cpu: Quotas,
    memory: MemoryLimits,
    /// Whether the process is in a cgroup whose files we cannot reach.
    is_out_of_reach: bool,
}

impl Limits {
    /// Finds the limits above a process, and takes the first reading. `proc` is where procfs is mounted.
    fn of(machine: &Machine, proc: &str, pid: u32, generator: Option<u32>) -> io::Result<Self> {
        let [groups, generator_groups, meminfo] = machine.fs().read_each([
            format!("{proc}/{pid}/cgroup"),
            format!("{proc}/{}/cgroup", generator.unwrap_or(pid)),
            format!("{proc}/meminfo"),
        ])?;
        let ancestry_of = |controller| {
            let member = Membership::parse(controller, &groups);
            member.map(|member| ancestry::find(machine, proc, pid, &member)).transpose()
        };
        let (cpu, memory) = (ancestry_of("cpu")?, ancestry_of("memory")?);
        let generator = generator.and_then(|_| Membership::parse("cpu", &generator_groups));
        let total_bytes = bytes_of(&meminfo, "MemTotal").unwrap_or(1 << 60);
        let is_out_of_reach = [&cpu, &memory].into_iter().flatten().any(Vec::is_empty);
        let mut limits = Self {
            is_out_of_reach,
            cpu: Quotas::of(machine, cpu.unwrap_or_default(), generator.as_ref())?,
            memory: MemoryLimits::of(machine, memory.unwrap_or_default(), total_bytes)?,
        };
        limits.read(machine)?;
        Ok(limits)
    }

    fn read(&mut self, machine: &Machine) -> io::Result<()> {
        self.cpu.read(machine)?;
        self.memory.read(machine)
    }

    /// What could not be seen in these `seconds`, as the end of a sentence about the tier.
    fn blind_spot(&self, seconds: f64) -> Option<&'static str> {
        if self.is_out_of_reach {
            return Some(
                "is in a cgroup that is not mounted here, which hides its CPU quota and memory limit",
            );
        }
        let is_throttled = self.cpu.unexplained_seconds()? > seconds * NOTABLE_THROTTLING;
        is_throttled.then_some("was throttled by the CPU quota of a parent cgroup that is not mounted here")
    }
}
