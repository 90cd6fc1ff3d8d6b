//! Control groups, v1 and v2.

use procfs_core::process::MountInfo;
use procfs_core::{FromBufRead as _, ProcessCGroups};

use super::keyed::number_of;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cgroup {
    /// Its path within its hierarchy.
    pub name: String,
    pub folder: String,
    pub unified: bool,
}

impl Cgroup {
    /// The path of a file that the two versions name differently.
    pub fn file(&self, v1: &str, v2: &str) -> String {
        format!("{}/{}", self.folder, if self.unified { v2 } else { v1 })
    }
}

/// A process's cgroup for one controller, followed by its ancestors, from `/proc/PID/cgroup` and our own mounts.
pub fn ancestry(controller: &str, membership: &str, mountinfo: &str) -> Vec<Cgroup> {
    let groups = ProcessCGroups::from_buf_read(membership.as_bytes()).map_or(Vec::new(), |groups| groups.0);
    // A controller is in the unified hierarchy only if no v1 hierarchy has it.
    let v1 = groups.iter().find(|group| group.controllers.iter().any(|name| name == controller));
    let group = v1.or_else(|| groups.iter().find(|group| group.controllers.is_empty()));
    let Some(group) = group.filter(|group| !group.pathname.starts_with("/..")) else { return Vec::new() };
    let unified = v1.is_none();
    let is_hierarchy = |mount: &MountInfo| match unified {
        true => mount.fs_type == "cgroup2",
        false => mount.fs_type == "cgroup" && mount.super_options.contains_key(controller),
    };
    // A container host has thousands of other mounts, which are not worth parsing.
    let lines = mountinfo.lines().filter(|line| line.contains(" - cgroup"));
    let mounts: Vec<_> =
        lines.filter_map(|line| MountInfo::from_line(line).ok()).filter(is_hierarchy).collect();
    let mount = mounts.iter().find_map(|mount| {
        let root = mount.root.trim_end_matches('/');
        Some((root, mount.mount_point.display(), group.pathname.strip_prefix(root)?.trim_end_matches('/')))
    });
    let Some((root, point, below)) = mount else { return Vec::new() };
    let ends = std::iter::once(below.len()).chain(below.rmatch_indices('/').map(|(at, _)| at));
    ends.map(|end| {
        let name = format!("{root}{}", &below[..end]);
        let name = if name.is_empty() { "/".to_owned() } else { name };
        Cgroup { name, folder: format!("{point}{}", &below[..end]), unified }
    })
    .collect()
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
        let from_nanoseconds = || number_of(text, "throttled_time").map(|ns| ns / 1000);
        Some(Self {
            periods: number_of(text, "nr_periods")?,
            throttled_periods: number_of(text, "nr_throttled")?,
            throttled_us: number_of(text, "throttled_usec").or_else(from_nanoseconds)?,
        })
    }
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

    fn folders(controller: &str, membership: &str, mounts: &str) -> Vec<String> {
        ancestry(controller, membership, mounts).into_iter().map(|group| group.folder).collect()
    }

    #[test]
    fn each_controller_is_found_in_its_own_hierarchy() {
        let membership = "3:cpuset:/x\n2:cpu,cpuacct:/web/a:b\n0::/app\n";
        let cpu = ["/web/a:b", "/web", ""].map(|path| format!("/sys/fs/cgroup/cpu,cpuacct{path}"));
        assert_eq!(folders("cpu", membership, MOUNTS), cpu);
        assert_eq!(
            folders("memory", membership, MOUNTS),
            ["/sys/fs/cgroup/unified/app", "/sys/fs/cgroup/unified"]
        );
    }

    #[test]
    fn a_container_sees_its_own_group_at_the_top() {
        let mounts = "9 8 0:3 /docker/abc /sys/fs/cgroup/cpu ro - cgroup cgroup rw,cpu\n";
        assert_eq!(folders("cpu", "1:cpu:/docker/abc\n", mounts), ["/sys/fs/cgroup/cpu"]);
        assert!(folders("cpu", "1:cpu:/elsewhere\n", mounts).is_empty());
        assert!(folders("cpu", "0::/../sibling\n", MOUNTS).is_empty());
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
