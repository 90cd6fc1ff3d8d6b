//! One watched machine.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::gauge::Gauge;
use super::tier::{FoundBy, Role, Tier};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Host {
    /// `local`, the `ssh://` address that it was reached at, or `kubernetes://NAMESPACE/POD`.
    pub name: String,
    /// Whether it was sampled by a copy of plimsoll that ran there, and not through a shell.
    pub has_agent: bool,
    /// Whether the load was sent from it.
    pub runs_generator: bool,
    /// The time between its first and last reading, which every metric here covers.
    pub seconds: f64,
    /// Null unless the connection to it was lost during the run.
    pub lost: Option<Lost>,
    /// The front first, then each backend after the tier that uses it.
    pub tiers: Vec<Tier>,
    pub cpu: HostCpu,
    pub memory: HostMemory,
    /// The disks that did any work.
    pub disks: Vec<Disk>,
    /// The interfaces that carried anything, in the network namespaces of the generator and the tiers.
    pub links: Vec<Link>,
    /// Added up over the same namespaces.
    pub tcp: Option<Tcp>,
    pub pressure: Option<Pressure>,
    /// About one entry per second. In a long run, adjacent entries are merged to keep it to a few hundred.
    pub series: Vec<HostSample>,
}

impl Host {
    /// Whether only timing links a tier to the stack, although a connection from the front could have been traced. It
    /// may be an unrelated program that became busy at the same moment.
    pub fn is_guess(&self, tier: &Tier) -> bool {
        let has_front = || self.tiers.iter().any(|tier| tier.role == Role::Front);
        let is_traceable =
            self.name == "local" || (self.name.starts_with("ssh://") && self.has_agent && has_front());
        is_traceable && tier.role != Role::Front && tier.found_by == FoundBy::Inference
    }

    /// A tier's name, with its pod, or with its machine if that is remote.
    pub fn name_of(&self, tier: &Tier) -> String {
        match self.runs_generator && !self.name.starts_with("kubernetes://") {
            true if self.is_guess(tier) => format!("{} (a guess)", tier.name),
            true => tier.name.clone(),
            false => format!("{} on {}", tier.name, self.name),
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Lost {
    /// Its last reading, in seconds from the start of the measured time.
    pub at: f64,
    pub reason: String,
}

/// Where a machine's CPU went. Metrics named `…_cores` are in cores: 1.0 is one fully used core.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct HostCpu {
    pub cores: Vec<Core>,
    /// All work: processes and interrupts.
    pub busy_cores: Option<f64>,
    /// Taken by the hypervisor for other guests.
    pub steal_cores: Option<f64>,
    /// Idle while some process waited for a disk.
    pub iowait_cores: Option<f64>,
    /// Hard and soft interrupts, a part of `busy_cores`.
    pub interrupt_cores: Option<f64>,
    /// Used by the watched tiers.
    pub tiers_cores: Option<f64>,
    /// Used by plimsoll and any command that it ran. Null on other machines.
    pub generator_cores: Option<f64>,
    /// The cores that the generator may run on, by number.
    pub generator_allowed_cores: Vec<u32>,
    /// The share of a core that the generator's busiest thread used, if the load generator is an external tool.
    pub generator_busiest_thread: Option<f64>,
    /// The share of the time that the same thread was runnable but waited for a core.
    pub generator_waited: Option<f64>,
    /// Used by processes that are neither a tier nor the generator. The kernel's network work is left out.
    pub other_cores: Option<f64>,
    /// The programs that used most of `other_cores`, the biggest first.
    pub others: Vec<OtherProcess>,
    /// The load average over one minute.
    pub load: Option<Gauge>,
    /// Threads that were running or ready to run.
    pub runnable: Option<Gauge>,
    /// The mean frequency of the cores.
    pub frequency_mhz: Option<Gauge>,
    /// The highest frequency that the cores allow.
    pub max_frequency_mhz: Option<f64>,
    /// The hottest sensor.
    pub temperature_celsius: Option<Gauge>,
    /// How often a core was throttled because of its temperature.
    pub thermal_throttles: Option<u64>,
}

/// One core. Each value is a share of the time.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Core {
    pub number: u32,
    pub busy: f64,
    pub steal: f64,
    pub iowait: f64,
    /// Hard and soft interrupts, a part of `busy`.
    pub interrupts: f64,
}

/// The processes of one name that are neither a tier nor the generator.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct OtherProcess {
    pub name: String,
    /// The busiest of them.
    pub pid: u32,
    pub cores: f64,
    /// The cores that the busiest may run on, by number. Empty when that is not known.
    pub allowed_cores: Vec<u32>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct HostMemory {
    pub total_bytes: Option<u64>,
    /// The minimum that was available.
    pub least_available_bytes: Option<u64>,
    pub swapped_in_bytes: Option<u64>,
    pub swapped_out_bytes: Option<u64>,
    /// Page faults that had to wait for a disk.
    pub major_faults: Option<u64>,
    /// Processes killed for lack of memory, in any cgroup.
    pub oom_kills: Option<u64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Disk {
    pub name: String,
    /// The share of the time that it had work. A device that works in parallel may have spare capacity even at 1.
    pub busy: f64,
    /// The mean number of operations in progress.
    pub queue: f64,
    pub reads: u64,
    pub writes: u64,
    pub read_bytes: u64,
    pub written_bytes: u64,
    /// The mean time of a read or a write, waiting included.
    pub wait_ms: Option<f64>,
}

/// A network interface. Its bytes include the packets' headers.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Link {
    pub name: String,
    /// The tier whose network namespace it is in. Null for the one that the machine is watched from.
    pub namespace_of: Option<String>,
    /// Whether the load leaves the generator, or reaches the target, through it.
    pub carries_load: bool,
    /// What it sends is also what it receives.
    pub loopback: bool,
    pub received_bytes: u64,
    pub sent_bytes: u64,
    pub received_packets: u64,
    pub sent_packets: u64,
    /// Packets that the interface dropped or found faulty.
    pub dropped_packets: u64,
    /// The speed of the hardware, each way. Null for a virtual interface, whose reported speed limits nothing.
    pub speed_bits_per_second: Option<f64>,
    /// What limits the rate at which it sends. Null when nothing does.
    pub shaper: Option<Shaper>,
}

impl Link {
    /// The share of its speed, or of its shaper's rate, that its busier direction used over `seconds`.
    pub fn utilisation(&self, seconds: f64) -> Option<f64> {
        let share = |bytes: u64, limit: f64| bytes as f64 * 8.0 / seconds / limit;
        let of_speed = self.speed_bits_per_second.map(|s| share(self.received_bytes.max(self.sent_bytes), s));
        let of_shaper = self.shaper.as_ref().map(|shaper| share(self.sent_bytes, shaper.bits_per_second));
        of_speed.into_iter().chain(of_shaper).filter(|share| share.is_finite()).reduce(f64::max)
    }
}

/// A queueing discipline with a rate.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Shaper {
    /// Such as `tbf` or `htb`.
    pub kind: String,
    pub bits_per_second: f64,
    /// How often it delayed a packet.
    pub overlimits: Option<u64>,
    pub dropped_packets: Option<u64>,
}

/// The kernel's TCP counters. They cover every process of a network namespace.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Tcp {
    /// Outgoing connections.
    pub active_opens: u64,
    /// Incoming connections.
    pub passive_opens: u64,
    pub segments_sent: u64,
    pub retransmits: u64,
    /// How often a connection found a listen queue full.
    pub listen_overflows: u64,
    /// Connections dropped at a listener for any reason, overflows included.
    pub listen_drops: u64,
    pub syn_cookies_sent: u64,
    pub resets_sent: u64,
    /// The most sockets seen in TIME_WAIT.
    pub most_time_wait: u64,
}

/// The share of the time in which some task was stalled for lack of each resource.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Pressure {
    pub cpu: Option<f64>,
    pub io: Option<f64>,
    pub memory: Option<f64>,
}

/// A machine during one interval. CPU is in cores.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct HostSample {
    /// Its start, in seconds from the start of the measured time.
    pub at: f64,
    /// Its length.
    pub seconds: f64,
    pub busy: Option<f64>,
    pub steal: Option<f64>,
    pub iowait: Option<f64>,
    pub generator: Option<f64>,
    pub available_bytes: Option<u64>,
    /// Bytes received and sent on the links that carry the load.
    pub network_bytes: Option<u64>,
    pub frequency_mhz: Option<f64>,
    pub temperature_celsius: Option<f64>,
}

/// A machine while no load runs: whether it is ready for the next trial. It is not saved.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct IdleSample {
    /// The machine's name.
    pub host: String,
    /// How many cores it has.
    pub cores: u32,
    /// CPU used by the watched tiers, in cores. `None` when there are none.
    pub tiers_cores: Option<f64>,
    /// CPU used by everything else except plimsoll, in cores.
    pub other_cores: Option<f64>,
    /// Connections still waiting in the tiers' listen queues. `None` when no queue is known.
    pub queued: Option<u64>,
    pub temperature_celsius: Option<f64>,
}
