//! What watching saw of the machines and processes behind the target.
//!
//! CPU is given in cores: 1.0 is one fully used core. A share is a fraction from 0 to 1.

mod edge;
mod gauge;
mod host;
mod tier;
mod waits;

pub use edge::*;
pub use gauge::Gauge;
pub use host::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use tier::*;
pub use waits::*;

/// The watched machines and processes during the measured time.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Stack {
    /// The load generator's machine, then each remote machine or pod.
    pub hosts: Vec<Host>,
    /// What could not be seen.
    pub unseen: Vec<BlindSpot>,
    /// The CPU time that watching took on the load generator's machine.
    pub watching_cpu_seconds: Option<f64>,
}

impl Stack {
    /// Every tier, with the machine that it runs on.
    pub fn tiers(&self) -> impl Iterator<Item = (&Host, &Tier)> {
        self.hosts.iter().flat_map(|host| host.tiers.iter().map(move |tier| (host, tier)))
    }

    /// The same, without those that may be unrelated to the stack. Only these are added up, compared or blamed.
    pub fn known_tiers(&self) -> impl Iterator<Item = (&Host, &Tier)> {
        self.tiers().filter(|(host, tier)| !host.is_guess(tier))
    }

    /// The tier that listens on the target's port.
    pub fn front(&self) -> Option<(&Host, &Tier)> {
        self.tiers().find(|(_, tier)| tier.role == Role::Front)
    }

    /// The machine that sent the load.
    pub fn generator_host(&self) -> Option<&Host> {
        self.hosts.iter().find(|host| host.runs_generator)
    }
}

/// Something that watching could not see, so no finding depends on it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct BlindSpot {
    pub kind: BlindSpotKind,
    /// The name of the machine, if it is about one.
    pub host: Option<String>,
    /// What is missing, and why.
    pub reason: String,
    /// How to make it visible.
    pub remedy: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum BlindSpotKind {
    /// The process that answers on the target's port.
    Server,
    /// A service that a tier talks to, on another machine or under another user.
    BackEnd,
    /// A tier's open files, and with them its backends, its logs and its memory as PSS.
    Descriptors,
    /// The limits of listen queues.
    Queues,
    /// The machine itself.
    Host,
    /// What a tier's threads wait for.
    Threads,
    /// Which connections await a response.
    Connections,
    /// The CPU and memory limits of a tier's cgroup.
    Cgroup,
}
