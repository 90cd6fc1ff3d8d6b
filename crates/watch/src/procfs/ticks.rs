//! The unit of CPU time in /proc.

/// It is fixed by the kernel's ABI, whatever the timer frequency.
pub const TICKS_PER_SECOND: f64 = 100.0;
/// Over a shorter time, ticks are too coarse to give a share of the CPU.
pub const MIN_SECONDS_FOR_TICKS: f64 = 0.2;
