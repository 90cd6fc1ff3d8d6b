//! What watching saw of the machines and processes behind the target.
//!
//! CPU is given in cores: 1.0 is one core, full all the time. A share is a part of 1.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Host, Tier};

/// The watched machines and processes during the measured time.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Stack {
    /// The generator's machine, then each one reached over SSH.
    pub hosts: Vec<Host>,
    /// What could not be seen.
    pub unseen: Vec<BlindSpot>,
    /// The CPU time that watching took on the generator's machine.
    pub watching_cpu_seconds: Option<f64>,
}

impl Stack {
    /// Every tier, with the machine that it runs on.
    pub fn tiers(&self) -> impl Iterator<Item = (&Host, &Tier)> {
        self.hosts.iter().flat_map(|host| host.tiers.iter().map(move |tier| (host, tier)))
    }

    /// The same, less those that may be strangers. Only these are added up, compared or blamed.
    pub fn known_tiers(&self) -> impl Iterator<Item = (&Host, &Tier)> {
        self.tiers().filter(|(host, tier)| !host.only_guesses_at(tier))
    }

    /// The tier that listens on the target's port.
    pub fn front(&self) -> Option<(&Host, &Tier)> {
        self.tiers().find(|(_, tier)| tier.role == super::Role::Front)
    }

    /// The machine that sent the load.
    pub fn generator_host(&self) -> Option<&Host> {
        self.hosts.iter().find(|host| host.runs_generator)
    }
}

/// Something that watching could not see, so that no finding can rest on it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct BlindSpot {
    pub kind: BlindSpotKind,
    /// The name of the machine, unless it is about none.
    pub host: Option<String>,
    /// What is missing and why, in words.
    pub reason: String,
    /// What would show it.
    pub remedy: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum BlindSpotKind {
    /// The process that answers on the target's port.
    Server,
    /// A service that a tier talks to, on another machine or under another user.
    BackEnd,
    /// A tier's open files, and with them its back ends, its logs and its memory as PSS.
    Descriptors,
    /// The limits of listen queues.
    Queues,
    /// The machine itself.
    Host,
}

/// A figure that was read at intervals.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Gauge {
    pub first: f64,
    pub mean: f64,
    pub max: f64,
    pub last: f64,
    /// How many readings there were.
    pub samples: u32,
}
