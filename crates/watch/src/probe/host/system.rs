//! A machine's cores, memory and disks.

use std::collections::BTreeMap;

use plimsoll_model::result::{Core, Disk, Host, HostCpu, HostMemory, HostSample, Pressure};

use crate::procfs::host::{self, CoreTicks, DiskCounts};
use crate::procfs::{MIN_SECONDS_FOR_TICKS, TICKS_PER_SECOND, bytes_of};
use crate::stats::{Delta, observe, rounded};
use crate::system::SystemInfo;

const FILES: [&str; 8] =
    ["stat", "meminfo", "loadavg", "vmstat", "diskstats", "pressure/cpu", "pressure/io", "pressure/memory"];

pub fn paths(system: &SystemInfo) -> impl Iterator<Item = String> {
    FILES.iter().map(|name| format!("/proc/{name}")).chain(system.sensors.paths())
}

#[derive(Default)]
pub struct SystemCounters {
    /// The gauges, in their saved form.
    cpu: HostCpu,
    memory: HostMemory,
    cores: Delta<BTreeMap<u32, CoreTicks>>,
    disks: Delta<BTreeMap<String, DiskCounts>>,
    /// In the order of [`host::paging`].
    paging: [Delta<u64>; 4],
    stalls: [Delta<u64>; 3],
    throttles: Delta<u64>,
}

impl SystemCounters {
    /// Records the texts of [`paths`], and describes the `seconds` since the last call in `moment`.
    pub fn record(
        &mut self,
        system: &SystemInfo,
        texts: &[Option<String>],
        seconds: f64,
        moment: &mut HostSample,
    ) {
        let [stat, meminfo, loadavg, vmstat, diskstats, pressure @ ..]: [&str; FILES.len()] =
            std::array::from_fn(|at| texts[at].as_deref().unwrap_or_default());
        let ticks = host::cores(stat);
        let cores = self.cores.latest().map(|before| shares(before, &ticks, seconds)).unwrap_or_default();
        self.cores.record(Some(ticks));
        self.disks.record(Some(host::disks(diskstats)));
        self.paging.iter_mut().zip(host::paging(vmstat)).for_each(|(delta, count)| delta.record(count));
        self.stalls.iter_mut().zip(pressure).for_each(|(delta, text)| delta.record(host::stalled_us(text)));

        let (cpu, memory) = (&mut self.cpu, &mut self.memory);
        let available_bytes = bytes_of(meminfo, "MemAvailable");
        memory.total_bytes = bytes_of(meminfo, "MemTotal");
        memory.least_available_bytes = memory.least_available_bytes.into_iter().chain(available_bytes).min();
        let load = host::load(loadavg);
        observe(&mut cpu.load, load.map(|(average, _)| average));
        // The reader itself is always running.
        observe(&mut cpu.runnable, load.map(|(_, runnable)| f64::from(runnable.saturating_sub(1))));
        let sensors = system.sensors.parse(&texts[FILES.len()..]);
        observe(&mut cpu.frequency_mhz, sensors.frequency_mhz);
        observe(&mut cpu.temperature_celsius, sensors.temperature_celsius);
        self.throttles.record(sensors.throttles);

        moment.busy = total(&cores, |core| core.busy);
        moment.steal = total(&cores, |core| core.steal);
        moment.iowait = total(&cores, |core| core.iowait);
        moment.available_bytes = available_bytes;
        moment.frequency_mhz = sensors.frequency_mhz;
        moment.temperature_celsius = sensors.temperature_celsius;
    }

    /// Describes the `seconds` between the first reading and the last in `host`.
    pub fn report(&self, system: &SystemInfo, seconds: f64, host: &mut Host) {
        let cores = self.cores.ends().map(|(first, last)| shares(first, last, seconds)).unwrap_or_default();
        host.cpu = HostCpu {
            busy_cores: total(&cores, |core| core.busy),
            steal_cores: total(&cores, |core| core.steal),
            iowait_cores: total(&cores, |core| core.iowait),
            interrupt_cores: total(&cores, |core| core.interrupts),
            cores,
            max_frequency_mhz: system.sensors.max_frequency_mhz,
            thermal_throttles: self.throttles.increase(),
            ..self.cpu.clone()
        };
        host.memory = self.memory.clone();
        let [swapped_in, swapped_out, major_faults, oom_kills] = self.paging.each_ref().map(Delta::increase);
        host.memory.swapped_in_bytes = swapped_in.map(|pages| pages * system.page_bytes);
        host.memory.swapped_out_bytes = swapped_out.map(|pages| pages * system.page_bytes);
        (host.memory.major_faults, host.memory.oom_kills) = (major_faults, oom_kills);
        let [cpu, io, memory] = self
            .stalls
            .each_ref()
            .map(|delta| Some(rounded((delta.increase()? as f64 / 1e6 / seconds).min(1.0))));
        host.pressure = cpu.or(io).or(memory).map(|_| Pressure { cpu, io, memory });
        if let Some((first, last)) = self.disks.ends() {
            host.disks =
                last.iter().filter_map(|(name, last)| disk(name, first.get(name)?, last, seconds)).collect();
        }
    }
}

fn total(cores: &[Core], share: fn(&Core) -> f64) -> Option<f64> {
    (!cores.is_empty()).then(|| rounded(cores.iter().map(share).sum()))
}

/// Busy time is sampled at timer ticks, and misses work that runs in step with them. Idle time is
/// measured exactly. So a core counts as busy for all the time that it is not accounted for otherwise.
fn shares(first: &BTreeMap<u32, CoreTicks>, last: &BTreeMap<u32, CoreTicks>, seconds: f64) -> Vec<Core> {
    let core = |(number, last): (&u32, &CoreTicks)| {
        let first = first.get(number)?;
        let share = |ticks: fn(&CoreTicks) -> u64| {
            (ticks(last).saturating_sub(ticks(first)) as f64 / TICKS_PER_SECOND / seconds).min(1.0)
        };
        let (steal, iowait, interrupts) = (share(|t| t.steal), share(|t| t.iowait), share(|t| t.interrupts));
        let not_busy = share(|t| t.idle) + iowait + steal;
        let busy = (1.0 - not_busy).max(0.0);
        // Some sandboxes give counters that never move.
        (not_busy + interrupts + share(|t| t.processes) > 0.25).then(|| Core {
            number: *number,
            busy: rounded(busy),
            steal: rounded(steal),
            iowait: rounded(iowait),
            interrupts: rounded(interrupts.min(busy)),
        })
    };
    if seconds < MIN_SECONDS_FOR_TICKS { Vec::new() } else { last.iter().filter_map(core).collect() }
}

fn disk(name: &str, first: &DiskCounts, last: &DiskCounts, seconds: f64) -> Option<Disk> {
    let increase = |count: fn(&DiskCounts) -> u64| count(last).saturating_sub(count(first));
    let (reads, writes) = (increase(|c| c.reads), increase(|c| c.writes));
    (reads + writes + increase(|c| c.busy_ms) > 0).then(|| Disk {
        name: name.to_owned(),
        busy: rounded((increase(|c| c.busy_ms) as f64 / 1e3 / seconds).min(1.0)),
        queue: rounded(increase(|c| c.queued_ms) as f64 / 1e3 / seconds),
        reads,
        writes,
        read_bytes: increase(|c| c.read_bytes),
        written_bytes: increase(|c| c.written_bytes),
        wait_ms: (reads + writes > 0)
            .then(|| rounded(increase(|c| c.waited_ms) as f64 / (reads + writes) as f64)),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn recorded(first: [&str; 8], last: [&str; 8], seconds: f64) -> Host {
        let system = SystemInfo { page_bytes: 4096, ..SystemInfo::default() };
        let (mut counters, mut moment, mut host) = <(SystemCounters, HostSample, Host)>::default();
        counters.record(&system, &first.map(|text| Some(text.to_owned())), 0.0, &mut moment);
        counters.record(&system, &last.map(|text| Some(text.to_owned())), seconds, &mut moment);
        counters.report(&system, seconds, &mut host);
        host
    }

    #[test]
    fn two_readings_give_shares_and_counts() {
        let first = [
            "cpu0 100 0 0 100 0 0 0 0\ncpu1 0 0 0 200 0 0 0 0\n",
            "MemTotal: 1000 kB\nMemAvailable: 800 kB\n",
            "0.50 0 0 1/90 7\n",
            "pswpin 1\npswpout 10\npgmajfault 5\noom_kill 0\n",
            "8 0 sda 0 0 0 0 0 0 0 0 0 0 0\n8 16 sdb 1 0 1 1 1 0 1 1 0 1 1\n",
            "some avg10=0 avg60=0 avg300=0 total=1000000\n",
            "",
            "",
        ];
        let last = [
            "cpu0 700 0 100 100 0 0 200 100\ncpu1 10 0 0 700 250 0 0 0\n",
            "MemTotal: 1000 kB\nMemAvailable: 100 kB\n",
            "2.50 0 0 5/90 7\n",
            "pswpin 3\npswpout 20\npgmajfault 9\noom_kill 1\n",
            "8 0 sda 100 0 8 300 400 0 16 700 0 9000 20000\n8 16 sdb 1 0 1 1 1 0 1 1 0 1 1\n",
            "some avg10=0 avg60=0 avg300=0 total=4000000\n",
            "",
            "",
        ];
        let host = recorded(first, last, 10.0);
        assert_eq!(
            host.cpu.cores[0],
            Core { number: 0, busy: 0.9, steal: 0.1, iowait: 0.0, interrupts: 0.2 }
        );
        assert_eq!((host.cpu.busy_cores, host.cpu.iowait_cores), (Some(1.15), Some(0.25)));
        assert_eq!((host.cpu.load.unwrap().max, host.cpu.runnable.unwrap().last), (2.5, 4.0));
        let memory = host.memory;
        assert_eq!(
            [memory.least_available_bytes, memory.swapped_out_bytes, memory.oom_kills],
            [102_400, 40_960, 1].map(Some)
        );
        let [disk] = &host.disks[..] else { panic!("{:?}", host.disks) };
        assert_eq!((&*disk.name, disk.busy, disk.queue, disk.wait_ms), ("sda", 0.9, 2.0, Some(2.0)));
        assert_eq!(host.pressure, Some(Pressure { cpu: Some(0.3), io: None, memory: None }));
    }

    #[test]
    fn frozen_counters_and_brief_runs_measure_nothing() {
        let with = |stat| [stat, "", "", "", "", "", "", ""];
        let zero = with("cpu0 0 0 0 0 0 0 0 0\n");
        assert_eq!(recorded(zero, zero, 10.0).cpu.busy_cores, None);
        let brief = recorded(zero, with("cpu0 1 0 0 1 0 0 0 0\n"), 0.02);
        assert_eq!((brief.cpu.busy_cores, brief.memory.oom_kills, brief.pressure), (None, None, None));
    }
}
