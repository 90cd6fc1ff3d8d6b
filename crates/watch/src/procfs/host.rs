//! The files that describe a whole machine.

use std::collections::BTreeMap;

use procfs_core::{DiskStat, FromRead as _, LoadAverage, VmStat, parse_pressure_record};

/// The unit of CPU time in /proc. It is fixed by the kernel's ABI, whatever the timer frequency.
pub const TICKS_PER_SECOND: f64 = 100.0;
/// Over a shorter time, ticks are too coarse to give a share of the CPU.
pub const MIN_SECONDS_FOR_TICKS: f64 = 0.2;

/// One core's line of `/proc/stat`, in ticks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct CoreTicks {
    /// User, nice and system time.
    pub processes: u64,
    pub interrupts: u64,
    pub idle: u64,
    pub iowait: u64,
    pub steal: u64,
}

/// The online cores, by number. procfs-core drops the numbers, which have gaps when a core is offline.
pub fn cores(stat: &str) -> BTreeMap<u32, CoreTicks> {
    let core = |line: &str| {
        let mut words = line.split_whitespace();
        let number = words.next()?.strip_prefix("cpu")?.parse().ok()?;
        let ticks: Vec<u64> = words.map_while(|word| word.parse().ok()).collect();
        let [user, nice, system, idle, iowait, hard, soft, steal] = *ticks.first_chunk()?;
        let processes = user.saturating_add(nice).saturating_add(system);
        Some((number, CoreTicks { processes, interrupts: hard.saturating_add(soft), idle, iowait, steal }))
    };
    stat.lines().filter_map(core).collect()
}

/// One line of `/proc/diskstats`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct DiskCounts {
    pub reads: u64,
    pub writes: u64,
    pub read_bytes: u64,
    pub written_bytes: u64,
    /// The total time of all reads and writes.
    pub waited_ms: u64,
    pub busy_ms: u64,
    /// Busy time, weighted by the operations in progress.
    pub queued_ms: u64,
}

/// Whole devices by name. A partition's I/O also counts for its device, so partitions are left out.
pub fn disks(diskstats: &str) -> BTreeMap<String, DiskCounts> {
    const SECTOR_BYTES: u64 = 512;
    let mut disks = BTreeMap::new();
    for disk in diskstats.lines().filter_map(|line| DiskStat::from_line(line).ok()) {
        // `sda1` is a partition of `sda`, and `nvme0n1p1` of `nvme0n1`.
        let stem = disk.name.trim_end_matches(|c: char| c.is_ascii_digit());
        let has_parent =
            disks.contains_key(stem) || stem.strip_suffix('p').is_some_and(|s| disks.contains_key(s));
        if stem == disk.name || !has_parent {
            let counts = DiskCounts {
                reads: disk.reads,
                writes: disk.writes,
                read_bytes: disk.sectors_read.saturating_mul(SECTOR_BYTES),
                written_bytes: disk.sectors_written.saturating_mul(SECTOR_BYTES),
                waited_ms: disk.time_reading.saturating_add(disk.time_writing),
                busy_ms: disk.time_in_progress,
                queued_ms: disk.weighted_time_in_progress,
            };
            disks.insert(disk.name, counts);
        }
    }
    disks
}

/// The one-minute load average and the number of runnable threads, from `/proc/loadavg`.
pub fn load(loadavg: &str) -> Option<(f64, u32)> {
    let load = LoadAverage::from_read(loadavg.as_bytes()).ok()?;
    // The kernel prints two decimals, which an `f32` does not hold exactly.
    Some(((f64::from(load.one) * 100.0).round() / 100.0, load.cur))
}

/// Pages swapped in, pages swapped out, major faults and OOM kills, from `/proc/vmstat`.
pub fn paging(vmstat: &str) -> [Option<u64>; 4] {
    let counters = VmStat::from_read(vmstat.as_bytes()).map(|vmstat| vmstat.0).unwrap_or_default();
    ["pswpin", "pswpout", "pgmajfault", "oom_kill"].map(|key| counters.get(key).map(|count| *count as u64))
}

/// The microseconds in which some task was stalled, from a file in `/proc/pressure`.
pub fn stalled_us(pressure: &str) -> Option<u64> {
    // Only this line is parsed, because older kernels have no `full` line for the CPU.
    let some = pressure.lines().find(|line| line.starts_with("some "))?;
    parse_pressure_record(some).ok().map(|record| record.total)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_core_and_not_their_sum() {
        let cores =
            cores("cpu  9 9 9 9 9 9 9 9 0 0\ncpu0 1 2 3 4 5 6 7 8 0 0\ncpu3 0 0 0 9 0 0 0 0 0 0\nintr 5\n");
        assert_eq!(cores.keys().collect::<Vec<_>>(), [&0, &3]);
        assert_eq!(cores[&0], CoreTicks { processes: 6, interrupts: 13, idle: 4, iowait: 5, steal: 8 });
    }

    #[test]
    fn partitions_are_left_out() {
        let names = ["sda", "sda1", "sdap", "nvme0n1", "nvme0n1p2", "nvme0n10", "dm-1", "dm-10"];
        let disks = disks(&names.map(|name| format!(" 8 0 {name} 1 0 2 3 4 0 5 6 0 7 8 0 0\n")).concat());
        assert_eq!(disks.keys().collect::<Vec<_>>(), ["dm-1", "dm-10", "nvme0n1", "nvme0n10", "sda", "sdap"]);
        let DiskCounts { reads, writes, read_bytes, written_bytes, waited_ms, busy_ms, queued_ms } =
            disks["sda"];
        assert_eq!(
            [reads, writes, read_bytes, written_bytes, waited_ms, busy_ms, queued_ms],
            [1, 4, 1024, 2560, 9, 7, 8]
        );
    }

    #[test]
    fn reads_load_and_pressure() {
        assert_eq!(load("1.50 0.70 0.20 3/210 4711\n"), Some((1.5, 3)));
        assert_eq!(load("0.52 0.70 0.20 1/210 4711\n"), Some((0.52, 1)));
        assert_eq!(
            stalled_us("some avg10=2.28 avg60=2.85 avg300=2.27 total=172\nfull avg10=0 total=9\n"),
            Some(172)
        );
    }
}
