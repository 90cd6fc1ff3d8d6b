//! Control groups, v1 and v2.

use procfs_core::process::MountInfo;
use procfs_core::{FromBufRead as _, ProcessCGroups};

use super::keyed::number_of;

/// A path in a hierarchy. The kernel gives it from the top of the reader's cgroup namespace, so that of a cgroup
/// outside that namespace begins with `/..`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CgroupPath {
    levels_up: usize,
    pub names: Vec<String>,
}

impl CgroupPath {
    pub fn parse(text: &str) -> Self {
        let parts = text.split('/').filter(|part| !part.is_empty());
        let (up, names): (Vec<_>, Vec<_>) = parts.map(str::to_owned).partition(|part| part == "..");
        Self { levels_up: up.len(), names }
    }

    pub fn parent(&self) -> Self {
        let mut parent = self.clone();
        parent.levels_up += usize::from(parent.names.pop().is_none());
        parent
    }

    /// The way down from `top`, if that is this cgroup or an ancestor: first a number of levels whose names the
    /// namespace hides, and then the names of the rest.
    pub fn below(&self, top: &Self) -> Option<(usize, &[String])> {
        match top.levels_up.checked_sub(self.levels_up)? {
            0 => Some((0, self.names.strip_prefix(&top.names[..])?)),
            hidden => top.names.is_empty().then_some((hidden, &self.names)),
        }
    }
}

/// A process's cgroup for one controller.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Membership {
    pub controller: &'static str,
    pub path: CgroupPath,
    /// Whether the hierarchy is that of v2.
    pub unified: bool,
}

/// Where a part of a hierarchy is mounted.
pub struct Mount {
    pub top: CgroupPath,
    pub folder: String,
}

impl Membership {
    /// From `/proc/PID/cgroup`.
    pub fn parse(controller: &'static str, text: &str) -> Option<Self> {
        let groups = ProcessCGroups::from_buf_read(text.as_bytes()).ok()?.0;
        // A controller is in the unified hierarchy only if no v1 hierarchy has it.
        let v1 = groups.iter().find(|group| group.controllers.iter().any(|name| name == controller));
        let group = v1.or_else(|| groups.iter().find(|group| group.controllers.is_empty()))?;
        Some(Self { controller, path: CgroupPath::parse(&group.pathname), unified: v1.is_none() })
    }

    /// The mounts of its hierarchy in `/proc/PID/mountinfo`.
    pub fn mounts(&self, mountinfo: &str) -> Vec<Mount> {
        let is_hierarchy = |mount: &MountInfo| match self.unified {
            true => mount.fs_type == "cgroup2",
            false => mount.fs_type == "cgroup" && mount.super_options.contains_key(self.controller),
        };
        // A container host has thousands of other mounts, which are not worth parsing.
        let lines = mountinfo.lines().filter(|line| line.contains(" - cgroup"));
        let mounts = lines.filter_map(|line| MountInfo::from_line(line).ok()).filter(is_hierarchy);
        let mount = |mount: MountInfo| Mount {
            top: CgroupPath::parse(&mount.root),
            folder: mount.mount_point.display().to_string(),
        };
        mounts.map(mount).collect()
    }
}

/// A quota in cores, from `cpu.max`, or from `cpu.cfs_quota_us` followed by `cpu.cfs_period_us`.
pub fn quota_cores(text: &str) -> Option<f64> {
    let mut numbers = text.split_whitespace().map(str::parse::<u64>);
    let (quota, period) = (numbers.next()?.ok()?, numbers.next()?.ok()?);
    (period > 0).then(|| quota as f64 / period as f64)
}

/// `cpu.stat`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Throttling {
    pub periods: u64,
    pub throttled_periods: u64,
    pub throttled_us: u64,
}

impl Throttling {
    pub fn parse(text: &str) -> Option<Self> {
        Some(Self {
            periods: number_of(text, "nr_periods")?,
            throttled_periods: number_of(text, "nr_throttled")?,
            throttled_us: throttled_us(text)?,
        })
    }
}

/// From `cpu.stat` or `cpu.stat.local`.
pub fn throttled_us(text: &str) -> Option<u64> {
    number_of(text, "throttled_usec").or_else(|| number_of(text, "throttled_time").map(|ns| ns / 1000))
}

/// How often a memory limit was reached, from `memory.failcnt` or `memory.events`.
pub fn limit_hits(text: &str) -> Option<u64> {
    text.trim().parse().ok().or_else(|| number_of(text, "max")?.checked_add(number_of(text, "high")?))
}

#[cfg(test)]
mod tests {
    use super::*;

    const MOUNTS: &str = "37 36 0:33 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n\
                          38 36 0:34 / /sys/fs/cgroup/cpu,cpuacct rw shared:9 - cgroup cgroup rw,cpu,cpuacct\n\
                          39 36 0:35 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n";

    #[test]
    fn each_controller_is_found_in_its_own_hierarchy() {
        let place = |controller| {
            let membership =
                Membership::parse(controller, "3:cpuset:/x\n2:cpu,cpuacct:/web/a:b\n0::/app\n").unwrap();
            let folders: Vec<_> = membership.mounts(MOUNTS).into_iter().map(|mount| mount.folder).collect();
            format!("{} {}", folders.join(" "), membership.path.names.join(" "))
        };
        assert_eq!(place("cpu"), "/sys/fs/cgroup/cpu,cpuacct web a:b");
        assert_eq!(place("memory"), "/sys/fs/cgroup/unified app");
    }

    #[test]
    fn a_path_may_lead_out_of_the_namespace() {
        for (path, top, way) in [
            ("/docker/abc/init", "/docker/abc", Some((0, "init"))),
            ("/docker/abcd", "/docker/abc", None),
            ("/../web", "/", None),
            ("/../web", "/..", Some((0, "web"))),
            ("/../web", "/../../..", Some((2, "web"))),
            ("/", "/../web", None),
        ] {
            let parsed = CgroupPath::parse(path);
            let found =
                parsed.below(&CgroupPath::parse(top)).map(|(hidden, names)| (hidden, names.join("/")));
            assert_eq!(found, way.map(|(hidden, names)| (hidden, names.to_owned())), "{path} below {top}");
        }
    }

    #[test]
    fn both_versions_give_the_same_values() {
        assert_eq!(["50000 100000\n", "50000\n100000\n"].map(quota_cores), [Some(0.5); 2]);
        assert_eq!(["max 100000\n", "-1\n100000\n"].map(quota_cores), [None; 2]);
        let stats = ["throttled_time 7000", "throttled_usec 7"]
            .map(|last| format!("nr_periods 9\nnr_throttled 8\n{last}\n"));
        let expected = Throttling { periods: 9, throttled_periods: 8, throttled_us: 7 };
        assert_eq!(stats.map(|text| Throttling::parse(&text)), [Some(expected); 2]);
        assert_eq!(["5\n", "low 0\nhigh 2\nmax 3\noom 0\n"].map(limit_hits), [Some(5); 2]);
    }
}
