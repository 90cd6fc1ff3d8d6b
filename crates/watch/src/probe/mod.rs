//! Everything that is sampled during a run, each behind the [`Probe`] trait.
//!
//! To add a probe, write it in a file of its own and list it in [`for_machine`] or [`for_tier`].

mod cgroup;
mod connections;
mod cpu;
mod cpu_counter;
mod descriptors;
mod disk_io;
mod file_locks;
mod generator;
mod host;
mod idle_copies;
mod interface;
mod listen_queues;
mod memory;
mod process_counts;
mod published_port;
mod requests;
mod restarts;
mod sessions;
#[cfg(all(test, target_os = "linux"))]
mod tests;
mod thread_states;
mod thread_times;
mod unix_backends;

use std::io;

pub use cpu_counter::CpuCounter;
pub use interface::{Context, Generator, Interval, Probe, Run, Summary};

/// The probes that cover a whole machine. They are called in this order, before those of the tiers.
pub fn for_machine(cx: &mut Context) -> io::Result<Vec<Box<dyn Probe>>> {
    let mut probes: Vec<Box<dyn Probe>> = vec![
        Box::new(host::HostProbe::start(cx)?),
        Box::new(restarts::RestartProbe::default()),
        Box::new(generator::GeneratorProbe::start(cx)?),
        Box::new(published_port::PublishedPortProbe::default()),
        Box::new(listen_queues::ListenQueueProbe::default()),
        Box::new(connections::ConnectionProbe::default()),
        Box::new(requests::RequestProbe::default()),
        Box::new(file_locks::FileLockProbe::default()),
    ];
    // On a remote machine each scan starts a program, which is too slow to catch a short connection.
    if cx.topology.machine.is_local() {
        probes.push(Box::new(unix_backends::UnixBackendProbe::default()));
    }
    Ok(probes)
}

/// The probes of one tier, which is an index into the topology's programs. They are called in this order.
pub fn for_tier(cx: &Context, tier: usize) -> io::Result<Vec<Box<dyn Probe>>> {
    Ok(vec![
        Box::new(process_counts::ProcessCountProbe::new(tier)),
        Box::new(cpu::CpuProbe::start(cx, tier)?),
        Box::new(cgroup::CgroupProbe::start(cx, tier)?),
        Box::new(disk_io::DiskIoProbe::start(cx, tier)?),
        Box::new(thread_states::ThreadStateProbe::new(tier)),
        Box::new(sessions::SessionProbe::new(tier)),
        Box::new(descriptors::DescriptorProbe::new(tier)),
        Box::new(memory::MemoryProbe::new(tier)),
        Box::new(idle_copies::IdleCopyProbe::new(tier)),
    ])
}
