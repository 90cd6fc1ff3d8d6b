//! The CPU quotas above a process.

use std::io;

use plimsoll_model::result::CpuQuota;

use super::ancestry::Cgroup;
use crate::machine::Machine;
use crate::procfs::cgroup::{self, Membership, Throttling};
use crate::stats::Delta;

/// A parent's quota is shared with other cgroups, so it may be used up even if it is larger than its child's.
#[derive(Default)]
pub struct Quotas {
    quotas: Vec<Quota>,
    /// Since Linux 6.6, this file of the process's own cgroup counts the time that any ancestor throttled it.
    own_stat: Option<String>,
    own_throttled_us: Delta<u64>,
}

struct Quota {
    group: Cgroup,
    cores: f64,
    includes_generator: bool,
    throttling: Delta<Throttling>,
}

impl Quotas {
    pub fn of(machine: &Machine, ancestry: Vec<Cgroup>, generator: Option<&Membership>) -> io::Result<Self> {
        let files =
            |group: &Cgroup| ["cpu.cfs_quota_us", "cpu.cfs_period_us"].map(|v1| group.file(v1, "cpu.max"));
        let texts = machine.fs().read_all(&ancestry.iter().flat_map(files).collect::<Vec<_>>())?;
        let own_stat = ancestry.first().map(|own| own.file("cpu.stat.local", "cpu.stat.local"));
        let quota = |(group, texts): (Cgroup, &[Option<String>])| {
            let cores = cgroup::quota_cores(&texts.iter().flatten().map(String::as_str).collect::<String>())?;
            let includes_generator = generator.is_some_and(|generator| group.contains(generator));
            Some(Quota { group, cores, includes_generator, throttling: Delta::default() })
        };
        let quotas = ancestry.into_iter().zip(texts.chunks(2)).filter_map(quota).collect();
        Ok(Self { quotas, own_stat, own_throttled_us: Delta::default() })
    }

    pub fn read(&mut self, machine: &Machine) -> io::Result<()> {
        let stats = self.quotas.iter().map(|quota| quota.group.file("cpu.stat", "cpu.stat"));
        let mut texts =
            machine.fs().read_all(&stats.chain(self.own_stat.clone()).collect::<Vec<_>>())?.into_iter();
        for (quota, text) in self.quotas.iter_mut().zip(&mut texts) {
            quota.throttling.record(text.as_deref().and_then(Throttling::parse));
        }
        self.own_throttled_us.record(texts.next().flatten().as_deref().and_then(cgroup::throttled_us));
        Ok(())
    }

    /// The quota that throttled in the largest share of its periods, or else the smallest.
    pub fn limiting(&self) -> Option<CpuQuota> {
        let throttled = |quota: &CpuQuota| quota.throttled_periods as f64 / quota.periods.max(1) as f64;
        let saved = self.quotas.iter().filter_map(Quota::saved);
        saved.min_by(|one, other| {
            throttled(other).total_cmp(&throttled(one)).then(one.cores.total_cmp(&other.cores))
        })
    }

    /// The time that the process was throttled, if none of the quotas that could be read did that.
    pub fn unexplained_seconds(&self) -> Option<f64> {
        let is_explained = self.limiting().is_some_and(|quota| quota.throttled_periods > 0);
        self.own_throttled_us.increase().filter(|_| !is_explained).map(|us| us as f64 / 1e6)
    }
}

impl Quota {
    fn saved(&self) -> Option<CpuQuota> {
        Some(CpuQuota {
            cgroup: self.group.name.clone(),
            includes_generator: self.includes_generator,
            cores: self.cores,
            periods: self.throttling.increase_of(|counts| counts.periods)?,
            throttled_periods: self.throttling.increase_of(|counts| counts.throttled_periods)?,
            throttled_seconds: self.throttling.increase_of(|counts| counts.throttled_us)? as f64 / 1e6,
        })
    }
}
