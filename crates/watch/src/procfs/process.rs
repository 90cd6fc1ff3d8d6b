//! The files of one process or thread.

use procfs_core::process::{self, LimitValue, Limits, Schedstat, SmapsRollup, StatFlags};
use procfs_core::{FromBufRead as _, FromRead as _};

use super::host::TICKS_PER_SECOND;
use super::keyed::text_of;

/// The path of one file for each of these processes.
pub fn paths(processes: &[&Stat], file: &str) -> Vec<String> {
    processes.iter().map(|stat| format!("/proc/{}/{file}", stat.pid)).collect()
}

/// What a process has used. A child's usage passes to its parent when the parent waits for it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Usage {
    pub user_ticks: u64,
    pub system_ticks: u64,
    pub major_faults: u64,
}

impl Usage {
    pub fn ticks(self) -> u64 {
        self.user_ticks + self.system_ticks
    }

    pub fn cpu_seconds(self) -> f64 {
        self.ticks() as f64 / TICKS_PER_SECOND
    }

    pub fn plus(self, other: Self) -> Self {
        self.each(other, u64::saturating_add)
    }

    /// Never below zero.
    pub fn minus(self, other: Self) -> Self {
        self.each(other, u64::saturating_sub)
    }

    fn each(self, other: Self, combine: fn(u64, u64) -> u64) -> Self {
        Self {
            user_ticks: combine(self.user_ticks, other.user_ticks),
            system_ticks: combine(self.system_ticks, other.system_ticks),
            major_faults: combine(self.major_faults, other.major_faults),
        }
    }
}

/// The fields that we use of `/proc/PID/stat`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Stat {
    pub pid: u32,
    pub name: String,
    pub state: char,
    pub parent: u32,
    pub flags: u32,
    pub own: Usage,
    /// Of the children that it has waited for.
    pub children: Usage,
    pub threads: u32,
    /// With the pid, this distinguishes a process from a later one that reuses the pid.
    pub started: u64,
}

impl Stat {
    pub fn parse(text: &str) -> Option<Self> {
        // procfs-core panics unless the text has the shape `PID (NAME) …`.
        let (pid, rest) = text.split_once(" (")?;
        let pid = pid.parse().ok()?;
        rest.trim_end().rsplit_once(')')?.1.strip_prefix(' ')?;

        let stat = process::Stat::from_read(text.as_bytes()).ok()?;
        Some(Self {
            pid,
            name: stat.comm,
            state: stat.state,
            parent: stat.ppid.try_into().ok()?,
            flags: stat.flags,
            own: Usage { user_ticks: stat.utime, system_ticks: stat.stime, major_faults: stat.majflt },
            children: Usage {
                user_ticks: stat.cutime.try_into().ok()?,
                system_ticks: stat.cstime.try_into().ok()?,
                major_faults: stat.cmajflt,
            },
            threads: stat.num_threads.try_into().ok()?,
            started: stat.starttime,
        })
    }

    /// A zombie has ended, unless only its first thread has.
    pub fn is_alive(&self) -> bool {
        !matches!(self.state, 'Z' | 'X') || self.threads > 1
    }

    pub fn is_kernel_thread(&self) -> bool {
        self.flags & StatFlags::PF_KTHREAD.bits() != 0
    }

    /// Whether it still runs its parent's program, as a server worker does.
    pub fn is_fork(&self) -> bool {
        self.flags & StatFlags::PF_FORKNOEXEC.bits() != 0
    }
}

/// A program's name without its version: `php-fpm` for `php-fpm8.2`.
pub fn program_name(name: &str) -> &str {
    // Some programs put their title in their name, as in `nginx: worker` or `puma 6.4 (tcp:`.
    let word = name.split([':', ' ']).next().unwrap_or(name);
    let bare = word.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.' || c == '-');
    match bare {
        "" => name,
        // A lone digit is usually part of the name, as in `apache2`.
        _ if word.len() - bare.len() < 2 => word,
        _ => bare,
    }
}

/// `/proc/PID/task/TID/schedstat`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct SchedTimes {
    pub ran_ns: u64,
    pub waited_ns: u64,
    /// How often it was given a core.
    pub runs: u64,
}

impl SchedTimes {
    pub fn parse(text: &str) -> Option<Self> {
        let times = Schedstat::from_read(text.as_bytes()).ok()?;
        // A kernel without scheduler statistics gives zeros, even for the count of time slices.
        (times.pcount > 0).then_some(Self {
            ran_ns: times.sum_exec_runtime,
            waited_ns: times.run_delay,
            runs: times.pcount,
        })
    }
}

/// The cores that `/proc/PID/status` allows.
pub fn allowed_cores(status: &str) -> Vec<u32> {
    const MAX_CORES: u32 = 8192;
    let range = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        Some(first.parse().ok()?..=last.parse::<u32>().ok()?.min(MAX_CORES))
    };
    text_of(status, "Cpus_allowed_list").unwrap_or_default().split(',').filter_map(range).flatten().collect()
}

/// From `/proc/PID/status`.
pub fn effective_uid(status: &str) -> Option<u32> {
    text_of(status, "Uid")?.split_whitespace().nth(1)?.parse().ok()
}

/// The soft limit in `/proc/PID/limits`.
pub fn descriptor_limit(limits: &str) -> Option<u64> {
    // procfs-core panics on a line of fewer words.
    if limits.lines().any(|line| line.split_whitespace().count() < 3) {
        return None;
    }
    match Limits::from_buf_read(limits.as_bytes()).ok()?.max_open_files.soft_limit {
        LimitValue::Value(limit) => Some(limit),
        LimitValue::Unlimited => None,
    }
}

/// The proportional set size in `/proc/PID/smaps_rollup`.
pub fn pss_bytes(rollup: &str) -> Option<u64> {
    let rollup = SmapsRollup::from_buf_read(rollup.as_bytes()).ok()?.memory_map_rollup;
    rollup.iter().next()?.extension.map.get("Pss").copied()
}

/// The inode in a descriptor's link, if it is a socket.
pub fn socket_inode(link: &str) -> Option<u64> {
    link.strip_prefix("socket:[")?.strip_suffix(']')?.parse().ok()
}

/// Whether an open file looks like a log, judging by its path and `/proc/PID/fdinfo/FD`.
pub fn is_log(descriptor: u32, path: &str, fdinfo: &str) -> bool {
    const WRITING: u32 = 0o3;
    const APPENDING: u32 = 0o2000;
    let flags = text_of(fdinfo, "flags").and_then(|octal| u32::from_str_radix(octal, 8).ok()).unwrap_or(0);
    let path = path.to_ascii_lowercase();
    let has_log_name = path.rsplit('/').take(3).any(|part| part.contains("log") || part.contains("err"));
    flags & WRITING != 0 && (matches!(descriptor, 1 | 2) || (has_log_name && flags & APPENDING != 0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_contain_anything() {
        let text = "812 (a) S 1 (b\n) D 7 812 812 0 -1 4194624 90 0 3 4 150 50 20 10 20 0 5 0 9911 1000 2 \
                    9 0 0 0 0 0 0 0 0 0 0 0 0\n";
        let stat = Stat::parse(text).unwrap();
        assert_eq!((stat.pid, &*stat.name, stat.state, stat.parent), (812, "a) S 1 (b\n", 'D', 7));
        assert_eq!(stat.own, Usage { user_ticks: 150, system_ticks: 50, major_faults: 3 });
        assert_eq!(stat.children, Usage { user_ticks: 20, system_ticks: 10, major_faults: 4 });
        assert_eq!(
            (stat.threads, stat.started, stat.is_fork(), stat.is_kernel_thread()),
            (5, 9911, true, false)
        );
        assert_eq!(Stat::parse(&text[..50]), None);
    }

    #[test]
    fn versions_and_titles_leave_the_name() {
        let names = ["php-fpm8.2", "apache2", "python3.11", "nginx: worker", "php-fpm83", "k6", "123", "h2o"];
        assert_eq!(
            names.map(program_name),
            ["php-fpm", "apache2", "python", "nginx", "php-fpm", "k6", "123", "h2o"]
        );
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn reads_the_descriptor_limit_and_pss() {
        let own = std::fs::read_to_string("/proc/self/limits").unwrap();
        let line = own.lines().find(|line| line.starts_with("Max open files")).unwrap();
        let limit =
            |values| descriptor_limit(&own.replace(line, &format!("Max open files  {values}  files")));
        assert_eq!(limit("1024     524288"), Some(1024));
        assert_eq!(limit("unlimited  unlimited"), None);
        assert_eq!(
            pss_bytes("1000-7000 ---p 00000000 00:00 0   [rollup]\nRss: 20 kB\nPss: 12 kB\n"),
            Some(12_288)
        );
    }

    #[test]
    fn reads_cores_and_scheduler_times() {
        assert_eq!(allowed_cores("Cpus_allowed:\tff\nCpus_allowed_list:\t0-2,7\n"), [0, 1, 2, 7]);
        assert_eq!(SchedTimes::parse("500 70 3\n"), Some(SchedTimes { ran_ns: 500, waited_ns: 70, runs: 3 }));
        assert_eq!(SchedTimes::parse("0 0 0\n"), None);
    }

    #[test]
    fn a_database_journal_is_not_a_log() {
        assert!(is_log(5, "/var/log/nginx/site", "pos:\t0\nflags:\t02102001\n"));
        assert!(is_log(2, "/tmp/out", "flags:\t0100001\n"));
        assert!(!is_log(7, "/var/lib/mysql/ib_logfile0", "flags:\t02100002\n"));
        assert!(!is_log(9, "/srv/www/logo.png", "flags:\t0104000\n"));
    }
}
