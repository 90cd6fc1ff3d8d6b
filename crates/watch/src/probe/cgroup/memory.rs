//! The memory limits above a process.

use std::cmp::Reverse;
use std::io;

use plimsoll_model::result::MemoryLimit;

use super::ancestry::Cgroup;
use crate::machine::Machine;
use crate::procfs::{cgroup, number_of};
use crate::stats::Delta;

#[derive(Default)]
pub struct MemoryLimits(Vec<Limit>);

struct Limit {
    group: Cgroup,
    bytes: u64,
    peak_bytes: Option<u64>,
    hits: Delta<u64>,
    oom_kills: Delta<u64>,
}

impl MemoryLimits {
    /// A limit of the machine's `total_bytes` or more is none.
    pub fn of(machine: &Machine, ancestry: Vec<Cgroup>, total_bytes: u64) -> io::Result<Self> {
        let files =
            |group: &Cgroup| ["memory.max", "memory.high"].map(|v2| group.file("memory.limit_in_bytes", v2));
        let texts = machine.fs().read_all(&ancestry.iter().flat_map(files).collect::<Vec<_>>())?;
        let limit = |(group, texts): (Cgroup, &[Option<String>])| {
            let bytes = texts.iter().flatten().filter_map(|text| text.trim().parse().ok()).min()?;
            let (hits, oom_kills) = Default::default();
            (bytes < total_bytes).then_some(Limit { group, bytes, peak_bytes: None, hits, oom_kills })
        };
        Ok(Self(ancestry.into_iter().zip(texts.chunks(2)).filter_map(limit).collect()))
    }

    pub fn read(&mut self, machine: &Machine) -> io::Result<()> {
        for limit in &mut self.0 {
            let [used, own_hits, events] = machine.fs().read_each([
                limit.group.file("memory.usage_in_bytes", "memory.current"),
                limit.group.file("memory.failcnt", "memory.events.local"),
                limit.group.file("memory.oom_control", "memory.events"),
            ])?;
            limit.peak_bytes = limit.peak_bytes.max(used.trim().parse().ok());
            // `memory.events` also counts the limits of the cgroups below, but before Linux 5.2 it is the only file.
            limit.hits.record(cgroup::limit_hits(&own_hits).or_else(|| cgroup::limit_hits(&events)));
            limit.oom_kills.record(number_of(&events, "oom_kill"));
        }
        Ok(())
    }

    /// The limit that was reached most often, or else the smallest.
    pub fn limiting(&self) -> Option<MemoryLimit> {
        let limit =
            self.0.iter().min_by_key(|limit| (Reverse(limit.hits.increase().unwrap_or(0)), limit.bytes))?;
        Some(MemoryLimit {
            cgroup: limit.group.name.clone(),
            limit_bytes: limit.bytes,
            peak_bytes: limit.peak_bytes,
            hits: limit.hits.increase(),
            oom_kills: limit.oom_kills.increase(),
        })
    }
}
