//! The bytes that a tier reads from and writes to disks.

use std::io;

use super::interface::{Context, Probe, Summary};
use crate::procfs::number_of;
use crate::procfs::process::paths;
use crate::schedule::Budget;
use crate::stats::{Delta, sum_of};
use crate::topology::Topology;

pub struct DiskIoProbe {
    tier: usize,
    read: Delta<u64>,
    written: Delta<u64>,
}

impl DiskIoProbe {
    pub fn start(cx: &Context, tier: usize) -> io::Result<Self> {
        let mut probe = Self { tier, read: Delta::default(), written: Delta::default() };
        probe.read(cx.topology)?;
        Ok(probe)
    }

    fn read(&mut self, topology: &Topology) -> io::Result<()> {
        let texts = topology.machine.fs().read_all(&paths(&topology.processes_of(self.tier), "io"))?;
        let total = |key| sum_of(texts.iter().flatten().map(|text| number_of(text, key)));
        self.read.record(total("read_bytes"));
        self.written.record(total("write_bytes"));
        Ok(())
    }
}

impl Probe for DiskIoProbe {
    fn budget(&self) -> Budget {
        Budget::COUNTERS
    }

    fn sample(&mut self, cx: &mut Context) -> io::Result<()> {
        self.read(cx.topology)
    }

    fn finish(&mut self, cx: &mut Context) -> io::Result<()> {
        self.read(cx.topology)
    }

    fn report(&self, _: &Topology, summary: &mut Summary) {
        let tier = &mut summary.host.tiers[self.tier];
        (tier.disk_read_bytes, tier.disk_written_bytes) = (self.read.increase(), self.written.increase());
    }
}
