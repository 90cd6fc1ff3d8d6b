//! The unified hierarchy, as files in a folder.

use tempfile::TempDir;

use super::*;

const SERVER: u32 = 7;
const GENERATOR: u32 = 8;

/// A procfs in `proc`, and a hierarchy in `cgroups` with the server in `pod/app`.
struct Files(TempDir);

impl Files {
    /// The paths are those of the two processes and of the mount's top, as the reader's cgroup namespace shows them.
    fn new(server: &str, generator: &str, top: &str) -> Self {
        let files = Self(tempfile::tempdir().unwrap());
        let mount = format!("1 1 0:1 {top} {}/cgroups rw - cgroup2 cgroup2 rw\n", files.0.path().display());
        files.write(&[
            ("proc/7/cgroup", &format!("0::{server}\n")),
            ("proc/8/cgroup", &format!("0::{generator}\n")),
            ("proc/self/mountinfo", &mount),
            ("proc/meminfo", "MemTotal: 16 kB\n"),
            ("cgroups/cgroup.procs", ""),
            ("cgroups/memory.max", "16384\n"),
            ("cgroups/another/cgroup.procs", ""),
            ("cgroups/another/app/cgroup.procs", "77\n"),
            ("cgroups/pod/cgroup.procs", ""),
            ("cgroups/pod/cpu.max", "100000 100000\n"),
            ("cgroups/pod/memory.max", "9000\n"),
            ("cgroups/pod/app/cgroup.procs", "6\n7\n"),
            ("cgroups/pod/app/cpu.max", "50000 100000\n"),
            ("cgroups/pod/app/memory.max", "max\n"),
            ("cgroups/pod/app/memory.high", "4096\n"),
        ]);
        files.throttle("pod", 10, 1);
        files.throttle("pod/app", 10, 1);
        files
    }

    fn write(&self, files: &[(&str, &str)]) {
        for (name, text) in files {
            let path = self.0.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
    }

    fn throttle(&self, group: &str, periods: u64, throttled: u64) {
        let stat =
            format!("nr_periods {periods}\nnr_throttled {throttled}\nthrottled_usec {throttled}0000\n");
        self.write(&[(&format!("cgroups/{group}/cpu.stat"), &stat)]);
    }

    /// The limits, read before and after a `change`.
    fn watch(&self, change: impl FnOnce(&Self)) -> Limits {
        let (machine, proc) = (Machine::local(), format!("{}/proc", self.0.path().display()));
        let mut limits = Limits::of(&machine, &proc, SERVER, Some(GENERATOR)).unwrap();
        change(self);
        limits.read(&machine).unwrap();
        limits
    }
}

#[test]
fn the_quota_that_throttles_is_reported_and_otherwise_the_smallest() {
    let files = Files::new("/pod/app", "/elsewhere", "/");
    let quota = files.watch(|_| {}).cpu.limiting().unwrap();
    assert_eq!((&*quota.cgroup, quota.cores), ("/pod/app", 0.5));

    let quota = files.watch(|files| files.throttle("pod", 110, 91)).cpu.limiting().unwrap();
    assert_eq!((&*quota.cgroup, quota.cores, quota.includes_generator), ("/pod", 1.0, false));
    assert_eq!((quota.periods, quota.throttled_periods, quota.throttled_seconds), (100, 90, 0.9));
}

#[test]
fn the_memory_limit_that_is_reached_is_reported_and_otherwise_the_smallest() {
    let files = Files::new("/pod/app", "/", "/");
    assert_eq!(files.watch(|_| {}).memory.limiting().unwrap().limit_bytes, 4096);

    let counters = |used, hits, kills| {
        files.write(&[
            ("cgroups/pod/memory.current", &format!("{used}\n")),
            ("cgroups/pod/memory.events.local", &format!("high 0\nmax {hits}\n")),
            ("cgroups/pod/memory.events", &format!("high 50\nmax 99\noom_kill {kills}\n")),
        ]);
    };
    counters(8000, 1, 2);
    let limit = files.watch(|_| counters(1000, 8, 3)).memory.limiting().unwrap();
    assert_eq!((&*limit.cgroup, limit.limit_bytes), ("/pod", 9000));
    assert_eq!((limit.peak_bytes, limit.hits, limit.oom_kills), (Some(8000), Some(7), Some(1)));
}

#[test]
fn a_cgroup_outside_our_namespace_is_found_by_its_process() {
    // We are in `pod/generator`, and the whole hierarchy is mounted.
    let files = Files::new("/../app", "/", "/../..");
    let quota = files.watch(|_| {}).cpu.limiting().unwrap();
    assert_eq!((&*quota.cgroup, quota.includes_generator), ("/pod/app", false));
    let quota = files.watch(|files| files.throttle("pod", 20, 9)).cpu.limiting().unwrap();
    assert_eq!((&*quota.cgroup, quota.includes_generator), ("/pod", true));
}

#[test]
fn without_a_mount_of_ours_that_of_the_process_serves() {
    let files = Files::new("/../app", "/", "/");
    assert!(files.watch(|_| {}).blind_spot(1.0).unwrap().contains("hides its CPU quota"));

    files.write(&[("proc/7/mountinfo", "1 1 0:1 /../app /app rw - cgroup2 cgroup2 rw\n")]);
    std::os::unix::fs::symlink("../../cgroups/pod", files.0.path().join("proc/7/root")).unwrap();
    let limits = files.watch(|_| {});
    assert_eq!((limits.cpu.limiting().unwrap().cores, limits.blind_spot(1.0)), (0.5, None));

    let throttled =
        |us| files.write(&[("cgroups/pod/app/cpu.stat.local", &format!("throttled_usec {us}\n"))]);
    throttled(0);
    assert!(files.watch(|_| throttled(400_000)).blind_spot(1.0).unwrap().contains("parent cgroup"));
}
