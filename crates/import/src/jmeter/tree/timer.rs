//! Timers.

/// A pause before each sampler in its scope, in milliseconds.
pub(crate) enum Timer {
    Uniform { offset: String, range: String },
    Gaussian { mean: String, deviation: String },
    Poisson { offset: String, mean: String },
}

impl Timer {
    pub fn constant(delay: String) -> Self {
        Self::Uniform { offset: delay, range: String::new() }
    }
}

/// A limit on the rate of the samplers in its scope.
pub(crate) enum ThroughputTimer {
    /// A Constant or Precise Throughput Timer: `count` samples in `seconds`.
    Constant { count: String, seconds: String, mode: ThroughputMode, is_random: bool },
    /// Each row has its start rate, end rate and duration in seconds.
    Shaping(Vec<[String; 3]>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ThroughputMode {
    ThisThread,
    /// Each thread keeps to the rate divided by the active threads of its group.
    GroupThreads,
    /// Each keeps to the rate divided by all active threads, whether or not they have a timer.
    AllThreads,
    /// The timers of a group with this mode reserve slots on one shared clock.
    SharedByGroup,
    SharedByAll,
}
