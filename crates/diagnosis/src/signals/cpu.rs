//! Who used the cores that a tier may run on. All values are in cores, at the peak of the load.

use plimsoll_model::result::{Host, ServerSide, Tier};
use plimsoll_model::show;

use super::peak::Peak;
use crate::accounting::{Threads, processes};
use crate::products::{COMPILER_THREADS, Product};
use crate::thresholds::{FULL, FULL_WHILE_KEEPING_UP, MOST, SIGNIFICANT, SPARE};

/// The kernel counts CPU time in hundredths of a second, so a shorter run says too little.
pub const MIN_SECONDS: f64 = 0.4;

/// CPU usage as `top` shows it, where 100% is one core. Every finding uses this unit.
pub fn of_a_core(cores: f64) -> String {
    format!("{} of a core", show::percent(cores))
}

/// A set of cores, and where their time went.
#[derive(Debug, Clone, Copy)]
pub struct Cores {
    pub count: f64,
    pub idle: f64,
    pub steal: f64,
    /// Used by the tiers that may run on any of them.
    pub tiers: f64,
    /// Used by the load generator, if it may run on any of them.
    pub generator: f64,
    /// Used by other processes.
    pub others: f64,
}

impl Cores {
    /// An empty `numbers` means all of the host's cores.
    pub fn of(host: &Host, numbers: &[u32], peak: &Peak) -> Option<Self> {
        let cores = || host.cpu.cores.iter().filter(|core| overlap(&[core.number], numbers));
        let count = cores().count() as f64;
        if count == 0.0 || host.seconds < MIN_SECONDS {
            return None;
        }
        let known = || host.tiers.iter().filter(|tier| !host.is_guess(tier));
        let here = || known().filter(|tier| overlap(&tier.cpu.allowed_cores, numbers));
        let tiers: f64 = here().filter_map(|tier| tier.cpu.cores).sum();
        let tiers_at_peak: f64 =
            here().filter_map(|tier| Some(tier.cpu.cores? * peak.tier_ratio(host, tier))).sum();
        let generator =
            host.cpu.generator_cores.filter(|_| overlap(&host.cpu.generator_allowed_cores, numbers));
        let generator = generator.unwrap_or(0.0);
        let generator_at_peak = generator * peak.generator_ratio;
        let (busy, steal): (f64, f64) =
            (cores().map(|core| core.busy).sum(), cores().map(|core| core.steal).sum());
        let busy_at_peak = busy + (tiers_at_peak - tiers) + (generator_at_peak - generator);
        Some(Self {
            count,
            idle: (count - busy_at_peak - steal).max(0.0),
            steal,
            tiers: tiers_at_peak,
            generator: generator_at_peak,
            others: (busy - tiers - generator).min(host.cpu.other_cores.unwrap_or(0.0)).max(0.0),
        })
    }

    /// From 0 to 1, for all of them together.
    pub fn utilization(&self) -> f64 {
        1.0 - self.idle / self.count
    }
}

/// `1 core`, `4 cores`.
impl std::fmt::Display for Cores {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&show::counted(self.count as u64, "core"))
    }
}

/// Whether two sets of cores have one in common. An empty set means all cores.
pub fn overlap(some: &[u32], others: &[u32]) -> bool {
    some.is_empty() || others.is_empty() || some.iter().any(|core| others.contains(core))
}

/// How one thread spent its time, in shares of 1.
#[derive(Debug, Clone, Copy, Default)]
pub struct Thread {
    pub running: f64,
    /// Ready to run, and waiting for a core.
    pub runnable: f64,
}

impl Thread {
    /// At 1 the thread never slept.
    pub fn demand(self) -> f64 {
        (self.running + self.runnable).min(1.0)
    }
}

/// What the load's shape says about how to read the CPU usage.
#[derive(Debug, Clone, Copy)]
pub struct Demand {
    /// The server was offered as much as it could take. Users always offer more; an arrival rate may not.
    pub is_saturating: bool,
    /// Latencies were seen to rule out that requests slow each other down.
    pub is_uncontended: bool,
}

/// A tier's CPU usage, and the cores that it may use.
#[derive(Debug, Clone, Copy)]
pub struct TierUsage<'a> {
    pub host: &'a Host,
    pub tier: &'a Tier,
    pub cores: Cores,
    pub used: f64,
    /// The mean number of its threads that waited for a core.
    pub run_queue: f64,
    pub busiest: Thread,
}

/// The way in which a tier has run out of CPU.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Saturation {
    /// All the cores that it may use are busy.
    AllCores,
    /// One thread is always busy, and there are idle cores.
    OneThread,
    /// Its threads add up to one core and there are idle cores, as under a global lock.
    Serialized,
}

impl TierUsage<'_> {
    /// Threads that pass work to each other leave the cores idle at times, although others wait in the run queue.
    pub fn has_run_queue_contention(&self, demand: Demand) -> bool {
        demand.is_saturating
            && self.cores.utilization() >= 0.75
            && self.cores.tiers >= 0.4 * self.cores.count
            && self.run_queue >= 0.3 * self.cores.count
    }

    fn saturation(&self, demand: Demand) -> Option<Saturation> {
        let Self { cores, busiest, .. } = *self;
        // A server that keeps up with its arrival rate must be nearer to 100% to count as saturated.
        let limit = if demand.is_saturating { FULL } else { FULL_WHILE_KEEPING_UP };
        let thread_is_saturated =
            busiest.demand() >= limit && busiest.running >= SIGNIFICANT && !self.is_busiest_compiling();
        // Busy cores do not limit a server that gets one whenever it asks, as it does beside a low-priority job.
        let needs_the_cores =
            cores.tiers + self.run_queue >= limit * (cores.count - cores.generator) && cores.tiers >= 0.2;
        // A thread that has a core to itself gains nothing from more cores, even if the load generator uses them.
        let spare = cores.idle + if busiest.running >= FULL { cores.generator } else { 0.0 };
        if thread_is_saturated && cores.count > 1.0 && spare >= 0.4 && self.used < cores.count - 0.6 {
            Some(Saturation::OneThread)
        } else if thread_is_saturated
            || (cores.utilization() >= limit && needs_the_cores)
            || self.has_run_queue_contention(demand)
        {
            Some(Saturation::AllCores)
        } else {
            let is_one_process =
                self.tier.workers.or(self.tier.processes).is_some_and(|count| count.mean < 1.5);
            let uses_one_core = (0.9..1.3).contains(&self.used) && cores.idle >= 0.5;
            let has_lock = Product::of(self.tier).has_interpreter_lock && demand.is_saturating;
            (is_one_process && uses_one_core && (has_lock || !demand.is_uncontended))
                .then_some(Saturation::Serialized)
        }
    }

    /// The CPU of its runtime's compiler, which ends and does not grow with the load.
    pub fn compiling(&self) -> f64 {
        Threads::of(self.tier).named(COMPILER_THREADS).cores()
    }

    /// The CPU of its busiest part that can use only one core: a thread, or a process under an interpreter lock.
    pub fn serial_share(&self) -> f64 {
        let locked =
            if Product::of(self.tier).has_interpreter_lock { self.used / processes(self.tier) } else { 0.0 };
        self.busiest.running.max(locked)
    }

    fn is_compiling(&self) -> bool {
        self.compiling() >= SIGNIFICANT * self.used.max(MOST)
    }

    /// A compiler's thread serves no request.
    fn is_busiest_compiling(&self) -> bool {
        let name = self.tier.cpu.busiest_thread.as_ref().map_or("", |thread| &thread.name);
        COMPILER_THREADS.iter().any(|prefix| name.starts_with(prefix))
    }

    fn has_headroom(&self, demand: Demand) -> bool {
        self.busiest.demand() < SPARE
            && !self.has_run_queue_contention(demand)
            && (self.cores.utilization() < FULL || self.used + self.run_queue < 0.5)
    }
}

/// The CPU usage of the whole stack.
#[derive(Debug)]
pub struct ServerCpu<'a> {
    /// Every tier whose CPU was measured, the busiest first.
    pub tiers: Vec<TierUsage<'a>>,
    /// The busiest tier that has run out of CPU.
    pub saturated: Option<(TierUsage<'a>, Saturation)>,
    /// Whether every tier had CPU to spare. `None` if the server's CPU was not measured.
    pub has_headroom: Option<bool>,
}

impl<'a> ServerCpu<'a> {
    pub fn new(server: ServerSide<'a>, peak: &Peak, demand: Demand) -> Self {
        let usage = |(host, tier): (&'a Host, &'a Tier)| {
            let ratio = peak.tier_ratio(host, tier);
            let busiest = tier.cpu.busiest_thread.as_ref().map(|thread| Thread {
                running: (thread.cpu * ratio).min(1.0),
                runnable: thread.waited.unwrap_or(0.0),
            });
            Some(TierUsage {
                host,
                tier,
                cores: Cores::of(host, &tier.cpu.allowed_cores, peak)?,
                used: tier.cpu.cores? * ratio,
                run_queue: tier.cpu.waited_seconds.unwrap_or(0.0) / host.seconds,
                busiest: busiest.unwrap_or_default(),
            })
        };
        let mut tiers: Vec<_> = server.known_tiers().filter_map(usage).collect();
        tiers.sort_by(|a, b| b.used.total_cmp(&a.used));
        Self {
            saturated: tiers.iter().find_map(|tier| Some((*tier, tier.saturation(demand)?))),
            has_headroom: (!tiers.is_empty()).then(|| tiers.iter().all(|tier| tier.has_headroom(demand))),
            tiers,
        }
    }

    /// Whether a tier has run out of CPU, and not only while its runtime compiles.
    pub fn is_saturated_by_requests(&self) -> bool {
        self.saturated.is_some_and(|(usage, _)| !usage.is_compiling())
    }

    /// The busiest tier that has no CPU to spare, although it may not have run out.
    pub fn nearly_saturated(&self) -> Option<(TierUsage<'a>, Saturation)> {
        let nearly = |usage: &TierUsage<'a>| match () {
            _ if usage.cores.utilization() >= SPARE && usage.cores.tiers >= MOST * usage.cores.count => {
                Some((*usage, Saturation::AllCores))
            }
            _ if usage.busiest.demand() >= SPARE && usage.busiest.running >= MOST => {
                Some((*usage, Saturation::OneThread))
            }
            _ => None,
        };
        self.saturated
            .or_else(|| self.tiers.iter().find_map(nearly))
            .filter(|(usage, _)| !usage.is_compiling())
    }

    /// The utilization of the saturated tier, from 0 to 1; 0 if there is none.
    pub fn saturated_utilization(&self) -> f64 {
        self.saturated.map_or(0.0, |(tier, _)| tier.busiest.demand().max(tier.cores.utilization()))
    }
}
