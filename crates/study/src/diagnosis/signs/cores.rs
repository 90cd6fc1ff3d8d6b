//! Who used the cores that a tier may run on. All figures are in cores, and under a ramp are those of its top.

use plimsoll_model::result::{Host, Measurement, Stack, Tier};

use super::{load, queue};

/// The kernel counts CPU in hundredths of a second, so a shorter run says too little.
const SHORTEST_SECONDS: f64 = 0.4;

/// A set of cores, and where their time went.
#[derive(Debug, Clone, Copy)]
pub struct Cores {
    pub count: f64,
    pub idle: f64,
    pub steal: f64,
    /// Used by the tiers that may run on any of them.
    pub tiers: f64,
    /// Used by the generator, if it may run on any of them.
    pub generator: f64,
    /// Used by other processes.
    pub others: f64,
}

impl Cores {
    /// `numbers` may be empty, for all of the host's cores.
    pub fn of(run: &Measurement, host: &Host, numbers: &[u32]) -> Option<Self> {
        let cores = || host.cpu.cores.iter().filter(|core| overlap(&[core.number], numbers));
        let count = cores().count() as f64;
        if count == 0.0 || host.seconds < SHORTEST_SECONDS {
            return None;
        }
        let known = || host.tiers.iter().filter(|tier| !host.only_guesses_at(tier));
        let here = || known().filter(|tier| overlap(&tier.cpu.allowed_cores, numbers));
        let tiers: f64 = here().filter_map(|tier| tier.cpu.cores).sum();
        let tiers_at_top: f64 =
            here().filter_map(|tier| Some(tier.cpu.cores? * tier_lift(run, host, tier))).sum();
        let generator =
            host.cpu.generator_cores.filter(|_| overlap(&host.cpu.generator_allowed_cores, numbers));
        let generator = generator.unwrap_or(0.0);
        let generator_at_top = generator * generator_lift(run);
        let (busy, steal): (f64, f64) =
            (cores().map(|core| core.busy).sum(), cores().map(|core| core.steal).sum());
        let busy_at_top = busy + (tiers_at_top - tiers) + (generator_at_top - generator);
        Some(Self {
            count,
            idle: (count - busy_at_top - steal).max(0.0),
            steal,
            tiers: tiers_at_top,
            generator: generator_at_top,
            others: (busy - tiers - generator).min(host.cpu.other_cores.unwrap_or(0.0)).max(0.0),
        })
    }

    pub fn busy_share(&self) -> f64 {
        1.0 - self.idle / self.count
    }
}

/// Whether two sets of cores meet. An empty one stands for all.
pub fn overlap(some: &[u32], others: &[u32]) -> bool {
    some.is_empty() || others.is_empty() || some.iter().any(|core| others.contains(core))
}

fn tier_lift(run: &Measurement, host: &Host, tier: &Tier) -> f64 {
    let moments = host.series.iter().zip(&tier.series);
    load::lift(run, moments.map(|(when, moment)| (when.at + when.seconds / 2.0, moment.cpu)))
}

fn generator_lift(run: &Measurement) -> f64 {
    if let Some(host) = run.stack.as_ref().and_then(Stack::generator_host).filter(|_| load::is_foreign(run)) {
        return load::lift(
            run,
            host.series.iter().map(|when| (when.at + when.seconds / 2.0, when.generator)),
        );
    }
    load::lift(run, run.series.iter().map(|second| (second.at + second.seconds / 2.0, second.generator_cpu)))
}

/// One thread's shares of the time.
#[derive(Debug, Clone, Copy, Default)]
pub struct Thread {
    pub ran: f64,
    /// Ready to run, with no core.
    pub waited: f64,
}

impl Thread {
    /// At 1 the thread never had time to spare.
    pub fn wanted(self) -> f64 {
        (self.ran + self.waited).min(1.0)
    }
}

/// The generator's busiest thread.
pub fn generator_thread(run: &Measurement) -> Option<Thread> {
    if load::is_foreign(run) {
        let host = run.stack.as_ref()?.generator_host().filter(|host| host.seconds >= SHORTEST_SECONDS)?;
        let ran = spread_share(host).or(host.cpu.generator_busiest_thread)?;
        // A tool's threads wait for each other now and then, so only a wait of half the time counts.
        let waited = host.cpu.generator_waited.filter(|waited| *waited >= 0.5).unwrap_or(0.0);
        return Some(Thread { ran: (ran * generator_lift(run)).min(1.0), waited });
    }
    let ran = run.generator.busiest_thread_cpu? * generator_lift(run);
    Some(Thread { ran: ran.min(1.0), waited: run.generator.waited_for_cpu.unwrap_or(0.0) })
}

/// Whether `generator_thread` stands for all the threads of another tool, and not for one.
pub fn generator_is_spread(run: &Measurement) -> bool {
    load::is_foreign(run)
        && run.stack.as_ref().and_then(Stack::generator_host).and_then(spread_share).is_some()
}

/// The share of its cores that another tool used, if that is clearly more than any one of its threads did.
/// A tool with a thread for each user fills its cores and none of its threads.
fn spread_share(host: &Host) -> Option<f64> {
    let allowed = Some(host.cpu.generator_allowed_cores.len() as f64).filter(|count| *count > 0.0)?;
    let share = host.cpu.generator_cores? / allowed;
    (share > host.cpu.generator_busiest_thread.unwrap_or(0.0) + 0.02).then_some(share)
}

/// A tier, and the cores that it may use.
#[derive(Debug, Clone, Copy)]
pub struct TierUse<'a> {
    pub host: &'a Host,
    pub tier: &'a Tier,
    pub cores: Cores,
    pub used: f64,
    /// The time that its threads were ready to run and had no core, for each second.
    pub waited: f64,
    pub busiest: Thread,
}

/// Every tier whose CPU was seen, the one that used most first.
pub fn tier_uses(run: &Measurement) -> Vec<TierUse<'_>> {
    let mut uses: Vec<_> = super::tiers(run)
        .filter_map(|(host, tier)| {
            let lift = tier_lift(run, host, tier);
            let busiest = tier.cpu.busiest_thread.as_ref().map(|thread| Thread {
                ran: (thread.cpu * lift).min(1.0),
                waited: thread.waited.unwrap_or(0.0),
            });
            Some(TierUse {
                host,
                tier,
                cores: Cores::of(run, host, &tier.cpu.allowed_cores)?,
                used: tier.cpu.cores? * lift,
                waited: tier.cpu.waited_seconds.unwrap_or(0.0) / host.seconds,
                busiest: busiest.unwrap_or_default(),
            })
        })
        .collect();
    uses.sort_by(|a, b| b.used.total_cmp(&a.used));
    uses
}

/// The way in which a tier has no CPU left.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Full {
    /// The cores that it may use are full.
    Cores,
    /// One thread is full, and there are cores to spare.
    Thread,
    /// Its threads add up to one core and there are cores to spare, as under a global lock.
    OneAtATime,
}

/// The tier that has no CPU left.
pub fn full_tier(run: &Measurement) -> Option<(TierUse<'_>, Full)> {
    // A server that keeps up with its schedule is called full only when it all but is.
    let limit = if queue::is_pressed(run) { 0.85 } else { 0.95 };
    tier_uses(run).into_iter().find_map(|tier| Some((tier, fullness(run, &tier, limit)?)))
}

fn fullness(run: &Measurement, tier: &TierUse, limit: f64) -> Option<Full> {
    let cores = tier.cores;
    let thread_is_full = tier.busiest.wanted() >= limit && tier.busiest.ran >= 0.25;
    // Full cores do not limit a server that gets one whenever it asks, as it does beside a job of low priority.
    let wants_them =
        cores.tiers + tier.waited >= limit * (cores.count - cores.generator) && cores.tiers >= 0.2;
    // A thread that has a core to itself gains nothing from more of them, whatever the generator does with the rest.
    let spare = cores.idle + if tier.busiest.ran >= 0.85 { cores.generator } else { 0.0 };
    if thread_is_full && cores.count > 1.0 && spare >= 0.4 && tier.used < cores.count - 0.6 {
        Some(Full::Thread)
    } else if thread_is_full || (cores.busy_share() >= limit && wants_them) || is_jostled(run, tier) {
        Some(Full::Cores)
    } else {
        let is_one_process = tier.tier.workers.or(tier.tier.processes).is_some_and(|count| count.mean < 1.5);
        let is_one_core = (0.9..1.3).contains(&tier.used) && cores.idle >= 0.5;
        (is_one_process && is_one_core && is_crowded(run)).then_some(Full::OneAtATime)
    }
}

/// Threads that hand work to each other leave gaps on the cores, while others of them stand in line for one.
pub fn is_jostled(run: &Measurement, tier: &TierUse) -> bool {
    let cores = tier.cores;
    queue::is_pressed(run)
        && cores.busy_share() >= 0.75
        && cores.tiers >= 0.4 * cores.count
        && tier.waited >= 0.3 * cores.count
}

/// Whether requests get in each other's way. Threads that share a lock are served in no order, so that some
/// responses stay quick and there may be no standing queue.
fn is_crowded(run: &Measurement) -> bool {
    let times = queue::alone_ms(run).zip(run.service_ms.mean);
    let is_slowed = times.is_some_and(|(alone, mean)| mean >= (2.0 * alone).max(alone + 1.0));
    load::is_foreign(run) || (is_slowed && queue::is_pressed(run) && load::users(run) > 1)
}

/// Whether every tier had CPU to spare. `None` when the server's CPU was not seen.
pub fn server_has_room(run: &Measurement) -> Option<bool> {
    let uses = tier_uses(run);
    if !uses.is_empty() {
        let has_room = |tier: &TierUse| {
            tier.busiest.wanted() < 0.8
                && !is_jostled(run, tier)
                && (tier.cores.busy_share() < 0.85 || tier.used + tier.waited < 0.5)
        };
        return Some(uses.iter().all(has_room));
    }
    // A local server whose processes are hidden is idle if the whole machine is.
    let is_local = |address: &String| address.starts_with("127.") || address.starts_with("[::1]");
    let host = run
        .stack
        .as_ref()?
        .generator_host()
        .filter(|_| run.fleet.sends_from_here() && run.negotiated.addresses.keys().any(is_local))?;
    let cores = Cores::of(run, host, &[])?;
    (cores.count - cores.idle - cores.generator < 0.5).then_some(true)
}
