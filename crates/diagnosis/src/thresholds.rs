//! The thresholds by which a bottleneck is judged, each with its reason. docs/findings.md lists the same.
//!
//! The rules about trust and about rejected load keep their own beside them.

/// A resource that is in use for this share of the time is full: more load could add a sixth at most.
pub const FULL: f64 = 0.85;
/// The same for CPU that keeps up with an arrival rate, which shows that it is no limit yet.
pub const FULL_WHILE_KEEPING_UP: f64 = 0.95;
/// The same for what is handed from one thread to the next, such as a lock or a connection. It is idle in between.
pub const FULL_WITH_HANDOVER: f64 = 0.7;
/// Below this, a resource has room to spare.
pub const SPARE: f64 = 0.8;

/// A queue needs one request that waits all the time. Sampling misses a little of that.
pub const MIN_WAITING: f64 = 0.9;
/// A place that has less than this share of the requests does not explain the latency.
pub const SIGNIFICANT: f64 = 0.25;
/// What takes this share of the time or the cost is its main cause.
pub const MOST: f64 = 0.5;

/// One thing differs clearly from another if it is this many times as large. Sampling noise stays far below that.
pub const CLEARLY_MORE: f64 = 2.5;
/// An estimate of how many requests are served at once is rounded: below this it is one.
pub const ONE_AT_A_TIME: f64 = 1.5;

/// Pages of ordinary applications make fewer round trips to one backend than this.
pub const MANY_ROUND_TRIPS: f64 = 10.0;
/// Not even a content management system makes this many, except in a loop.
pub const VERY_MANY_ROUND_TRIPS: f64 = 50.0;
/// An event loop that spends this long on each request delays all the others noticeably.
pub const LONG_TASK_MS: f64 = 20.0;

/// The next limit is predicted only from a resource that is this busy. Below that, fixed costs are much of its use.
pub const MIN_TO_PREDICT: f64 = 0.2;
/// On an idle core, waking up and cold caches take this share of the CPU, and this much more for the share that is
/// spent in the kernel. Both are fitted to the verdict suite, on a virtual machine.
pub const WAKING: f64 = 0.15;
pub const WAKING_PER_SYSTEM_TIME: f64 = 1.0;
/// If waking up seems to be more than this share of the CPU, the rest is too uncertain to predict from.
pub const MAX_WAKING: f64 = 0.3;
