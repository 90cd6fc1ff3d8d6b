//! The CPU that went to neither the stack nor the generator.

use std::collections::HashMap;

use plimsoll_model::result::{Host, HostCpu, OtherProcess};

use crate::machine::Machine;
use crate::probe::CpuCounter;
use crate::procfs::TICKS_PER_SECOND;
use crate::procfs::process::{Stat, allowed_cores, program_name};
use crate::stats::rounded;
use crate::topology::ProcessTable;

const MAX_NAMED: usize = 5;
const MIN_NAMED_CORES: f64 = 0.01;

/// Fills in `other_cores` and `others` from two complete process tables, `seconds` apart.
pub fn account(cpu: &mut HostCpu, first: &ProcessTable, last: &ProcessTable, seconds: f64) {
    let Some(busy) = cpu.busy_cores else { return };
    let cores = |ticks: u64| ticks as f64 / TICKS_PER_SECOND / seconds;
    let is_other =
        |stat: &&Stat| !stat.is_kernel_thread() && last.owner(stat).or(first.owner(stat)).is_none();
    let own_ticks =
        |stat: &Stat| stat.own.minus(first.find(stat.into()).map(|old| old.own).unwrap_or_default()).ticks();

    let mut counter = CpuCounter::new(first.all().filter(is_other));
    let visible = cores(counter.update(last.all().filter(is_other), first).ticks());
    // The kernel's threads and interrupts work on someone's behalf, and under load that is mostly the load's.
    let kernel = cores(last.all().filter(|stat| stat.is_kernel_thread()).map(own_ticks).sum())
        + cpu.interrupt_cores.unwrap_or(0.0);
    // On a named machine our own process is the agent.
    let own = cpu.generator_cores.unwrap_or_else(|| cores(last.generator().map_or(0, own_ticks)));
    let left = (busy - cpu.tiers_cores.unwrap_or(0.0) - own).max(0.0);
    // From inside a container, the processes outside it show only as time that is left over.
    let other = visible.max(left - kernel).min(left);
    cpu.other_cores = Some(rounded(other));

    let mut programs = HashMap::<&str, (u64, (u64, u32))>::new();
    for stat in last.all().filter(is_other) {
        let (sum, busiest) = programs.entry(program_name(&stat.name)).or_default();
        *sum += own_ticks(stat);
        *busiest = (*busiest).max((own_ticks(stat), stat.pid));
    }
    let named = programs.into_iter().map(|(name, (ticks, (_, pid)))| OtherProcess {
        name: name.to_owned(),
        pid,
        cores: rounded(cores(ticks).min(other)),
        allowed_cores: Vec::new(),
    });
    cpu.others = named.filter(|process| process.cores >= MIN_NAMED_CORES).collect();
    cpu.others.sort_by(|one, other| other.cores.total_cmp(&one.cores).then(one.pid.cmp(&other.pid)));
    cpu.others.truncate(MAX_NAMED);
}

pub fn read_allowed_cores(cpu: &mut HostCpu, machine: &Machine) {
    let paths: Vec<String> = cpu.others.iter().map(|other| format!("/proc/{}/status", other.pid)).collect();
    for (other, status) in cpu.others.iter_mut().zip(machine.fs().read_all(&paths).unwrap_or_default()) {
        other.allowed_cores = status.as_deref().map(allowed_cores).unwrap_or_default();
    }
}

/// Some kernels sample idle time at timer ticks too, and a load that runs in step with those can make idle cores look
/// saturated. Cores that really are saturated show CPU pressure. Without it, the time that no process accounts for is
/// removed.
pub fn drop_phantom_work(host: &mut Host) {
    let (cpu, waited) = (&mut host.cpu, host.pressure.as_ref().and_then(|pressure| pressure.cpu));
    let (Some(busy), Some(other), Some(waited)) = (cpu.busy_cores, cpu.other_cores, waited) else { return };
    let (cores, named) =
        (cpu.cores.len() as f64, cpu.others.iter().map(|process| process.cores).sum::<f64>());
    let ours = cpu.tiers_cores.unwrap_or(0.0) + cpu.generator_cores.unwrap_or(0.0);
    let phantom = other - named;
    if busy < 0.85 * cores || phantom < 0.15 * cores || waited >= 0.25 * ours / cores {
        return;
    }
    let scaled = |share: f64| rounded(share * (busy - phantom) / busy);
    (cpu.busy_cores, cpu.other_cores) = (Some(scaled(busy)), Some(rounded(named)));
    cpu.cores.iter_mut().for_each(|core| core.busy = scaled(core.busy));
    host.series.iter_mut().for_each(|moment| moment.busy = moment.busy.map(scaled));
}

/// The same sampling can miss the work altogether, while the times of processes are exact.
pub fn restore_missed_work(cpu: &mut HostCpu) {
    let ours = cpu.tiers_cores.unwrap_or(0.0) + cpu.generator_cores.unwrap_or(0.0);
    let cores = cpu.cores.len() as f64;
    cpu.busy_cores = cpu.busy_cores.map(|busy| rounded(busy.max(ours.min(cores))));
    let mean = cpu.busy_cores.unwrap_or(0.0) / cores;
    if cpu.cores.iter().all(|core| core.busy < mean) {
        cpu.cores.iter_mut().for_each(|core| core.busy = rounded(mean));
    }
}

#[cfg(test)]
mod tests {
    use plimsoll_model::result::{Core, Pressure};

    use super::*;
    use crate::procfs::process::Usage;

    fn accounted(busy: f64, ticks: [u64; 4]) -> HostCpu {
        let table = |ticks: [u64; 4]| -> ProcessTable {
            let names = ["cc1", "cc1", "cron", "ksoftirqd/0"];
            let stat = |at: usize| Stat {
                pid: at as u32 + 1,
                name: names[at].to_owned(),
                flags: if at == 3 { 0x0020_0000 } else { 0 },
                own: Usage { user_ticks: 1000 + ticks[at], ..Usage::default() },
                ..Stat::default()
            };
            (0..4).map(stat).collect()
        };
        let (tiers_cores, generator_cores, interrupt_cores) = (Some(0.5), Some(0.5), Some(0.2));
        let mut cpu = HostCpu {
            busy_cores: Some(busy),
            tiers_cores,
            generator_cores,
            interrupt_cores,
            ..HostCpu::default()
        };
        account(&mut cpu, &table([0; 4]), &table(ticks), 10.0);
        cpu
    }

    #[test]
    fn processes_of_one_name_count_together() {
        let cpu = accounted(1.7, [200, 400, 1, 0]);
        assert_eq!(cpu.other_cores, Some(0.601));
        assert_eq!(
            cpu.others,
            [OtherProcess { name: "cc1".to_owned(), pid: 2, cores: 0.6, allowed_cores: Vec::new() }]
        );
    }

    #[test]
    fn the_kernels_network_work_is_not_a_neighbour() {
        assert_eq!(accounted(1.5, [0, 0, 0, 300]).other_cores, Some(0.0));
    }

    #[test]
    fn work_that_no_visible_process_did_still_counts() {
        let cpu = accounted(2.0, [0; 4]);
        assert_eq!((cpu.other_cores, cpu.others.len()), (Some(0.8), 0));
    }

    #[test]
    fn the_machine_was_at_least_as_busy_as_its_processes() {
        let mut cpu = HostCpu { cores: vec![Core::default(); 2], ..accounted(0.1, [0; 4]) };
        restore_missed_work(&mut cpu);
        assert_eq!((cpu.busy_cores, cpu.cores[0].busy), (Some(1.0), 0.5));
    }

    #[test]
    fn cores_without_cpu_pressure_were_not_saturated() {
        let after = |waited| {
            let cpu = HostCpu { cores: vec![Core::default(); 2], ..accounted(2.0, [0; 4]) };
            let pressure = Some(Pressure { cpu: Some(waited), io: None, memory: None });
            let mut host = Host { cpu, pressure, ..Host::default() };
            drop_phantom_work(&mut host);
            (host.cpu.busy_cores, host.cpu.other_cores)
        };
        assert_eq!([after(0.01), after(0.4)], [(Some(1.2), Some(0.0)), (Some(2.0), Some(0.8))]);
    }
}
