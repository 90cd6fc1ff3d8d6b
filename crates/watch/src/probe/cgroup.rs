//! The cgroup limits that a tier runs under, and how often it reached them.

use std::io;

use plimsoll_model::result::{CpuQuota, MemoryLimit};

use super::interface::{Context, Probe, Summary};
use crate::machine::Machine;
use crate::procfs::cgroup::{self, Cgroup, Throttling};
use crate::procfs::{bytes_of, number_of};
use crate::schedule::Budget;
use crate::stats::Delta;
use crate::topology::Topology;

pub struct CgroupProbe {
    tier: usize,
    limits: Limits,
}

impl CgroupProbe {
    pub fn start(Context { topology, .. }: &Context, tier: usize) -> io::Result<Self> {
        let pid =
            topology.newest_process_of(tier).map_or(topology.programs[tier].roots[0].pid, |stat| stat.pid);
        let mut limits = Limits::of(&topology.machine, pid)?;
        limits.read(&topology.machine)?;
        Ok(Self { tier, limits })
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
        self.sample(cx)
    }

    fn report(&self, _: &Topology, summary: &mut Summary) {
        let tier = &mut summary.host.tiers[self.tier];
        (tier.cpu_quota, tier.memory_limit) = (self.limits.cpu_quota(), self.limits.memory_limit());
    }
}

#[derive(Default)]
struct Limits {
    quota: Option<(Cgroup, f64)>,
    throttling: Delta<Throttling>,
    memory: Option<(Cgroup, u64)>,
    peak_bytes: Option<u64>,
    hits: Delta<u64>,
    oom_kills: Delta<u64>,
}

impl Limits {
    /// Finds the tightest limits above a process.
    fn of(machine: &Machine, pid: u32) -> io::Result<Self> {
        let paths =
            [format!("/proc/{pid}/cgroup"), "/proc/self/mountinfo".to_owned(), "/proc/meminfo".to_owned()];
        let [membership, mounts, meminfo] = machine.fs().read_each(paths)?;
        Self::among(machine, &membership, &mounts, bytes_of(&meminfo, "MemTotal").unwrap_or(1 << 60))
    }

    fn among(machine: &Machine, membership: &str, mounts: &str, total_memory: u64) -> io::Result<Self> {
        let [cpu, memory] =
            ["cpu", "memory"].map(|controller| cgroup::ancestry(controller, membership, mounts));
        let cpu_files = cpu
            .iter()
            .flat_map(|g| [g.file("cpu.cfs_quota_us", "cpu.max"), g.file("cpu.cfs_period_us", "cpu.max")]);
        let memory_files = memory
            .iter()
            .flat_map(|g| ["memory.max", "memory.high"].map(|name| g.file("memory.limit_in_bytes", name)));
        let texts = machine.fs().read_all(&cpu_files.chain(memory_files).collect::<Vec<_>>())?;
        let mut pairs = texts.chunks(2).map(|pair| pair.iter().flatten().map(String::as_str));

        let quotas = cpu.into_iter().zip(pairs.by_ref());
        let quotas = quotas
            .filter_map(|(group, texts)| Some((group, cgroup::quota_cores(&texts.collect::<String>())?)));
        let quota = quotas.min_by(|one, other| one.1.total_cmp(&other.1));
        let limits = memory.into_iter().zip(pairs);
        let limits = limits.filter_map(|(group, texts)| {
            Some((group, texts.filter_map(|text| text.trim().parse().ok()).min()?))
        });
        let memory = limits.filter(|(_, limit)| *limit < total_memory).min_by_key(|(_, limit)| *limit);
        Ok(Self { quota, memory, ..Self::default() })
    }

    fn read(&mut self, machine: &Machine) -> io::Result<()> {
        if let Some((group, _)) = &self.quota {
            let [stat] = machine.fs().read_each([group.file("cpu.stat", "cpu.stat")])?;
            self.throttling.record(Throttling::parse(&stat));
        }
        if let Some((group, _)) = &self.memory {
            let [used, hits, kills] = machine.fs().read_each([
                group.file("memory.usage_in_bytes", "memory.current"),
                group.file("memory.failcnt", "memory.events"),
                group.file("memory.oom_control", "memory.events"),
            ])?;
            self.peak_bytes = self.peak_bytes.max(used.trim().parse().ok());
            self.hits.record(cgroup::limit_hits(&hits));
            self.oom_kills.record(number_of(&kills, "oom_kill"));
        }
        Ok(())
    }

    fn cpu_quota(&self) -> Option<CpuQuota> {
        let (group, cores) = self.quota.as_ref()?;
        Some(CpuQuota {
            cgroup: group.name.clone(),
            includes_generator: false,
            cores: *cores,
            periods: self.throttling.increase_of(|counts| counts.periods)?,
            throttled_periods: self.throttling.increase_of(|counts| counts.throttled_periods)?,
            throttled_seconds: self.throttling.increase_of(|counts| counts.throttled_us)? as f64 / 1e6,
        })
    }

    fn memory_limit(&self) -> Option<MemoryLimit> {
        self.memory.as_ref().map(|(group, limit_bytes)| MemoryLimit {
            cgroup: group.name.clone(),
            limit_bytes: *limit_bytes,
            peak_bytes: self.peak_bytes,
            hits: self.hits.increase(),
            oom_kills: self.oom_kills.increase(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_limit_may_be_on_any_level_of_the_unified_hierarchy() {
        let root = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(root.path().join("pod/app")).unwrap();
        let write = |files: &[(&str, &str)]| {
            files.iter().for_each(|(name, text)| std::fs::write(root.path().join(name), text).unwrap())
        };
        write(&[
            ("pod/cpu.max", "50000 100000\n"),
            ("pod/cpu.stat", "usage_usec 1\nnr_periods 10\nnr_throttled 1\nthrottled_usec 5\n"),
            ("pod/memory.max", "9000\n"),
            ("pod/app/cpu.max", "200000 100000\n"),
            ("pod/app/memory.max", "max\n"),
            ("pod/app/memory.high", "4096\n"),
            ("pod/app/memory.current", "4000\n"),
            ("pod/app/memory.events", "high 1\nmax 0\noom_kill 2\n"),
        ]);
        let mounts = format!("1 1 0:1 / {} rw - cgroup2 cgroup2 rw\n", root.path().display());
        let machine = Machine::local();
        let mut limits = Limits::among(&machine, "0::/pod/app\n", &mounts, 1 << 30).unwrap();
        limits.read(&machine).unwrap();
        write(&[
            ("pod/cpu.stat", "nr_periods 110\nnr_throttled 91\nthrottled_usec 2500005\n"),
            ("pod/app/memory.current", "1000\n"),
            ("pod/app/memory.events", "high 8\nmax 0\noom_kill 3\n"),
        ]);
        limits.read(&machine).unwrap();

        let quota = CpuQuota {
            cgroup: "/pod".to_owned(),
            includes_generator: false,
            cores: 0.5,
            periods: 100,
            throttled_periods: 90,
            throttled_seconds: 2.5,
        };
        assert_eq!(limits.cpu_quota(), Some(quota));
        let memory = MemoryLimit {
            cgroup: "/pod/app".to_owned(),
            limit_bytes: 4096,
            peak_bytes: Some(4000),
            hits: Some(7),
            oom_kills: Some(1),
        };
        assert_eq!(limits.memory_limit(), Some(memory));
        assert_eq!(Limits::among(&machine, "0::/pod/app\n", &mounts, 4096).unwrap().memory_limit(), None);
    }
}
