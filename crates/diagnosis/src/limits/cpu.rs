//! The server's CPU: its cores, one thread, a quota, or the garbage collector.

use plimsoll_model::result::{FindingId, PlaceKind, Tier};
use plimsoll_model::show;

use super::limit::Limit;
use crate::accounting::{Node, Threads};
use crate::alarm::Alarm;
use crate::products::{COLLECTOR_THREADS, Kind, Product, in_brackets};
use crate::signals::cpu::{Saturation, TierUsage, of_a_core};
use crate::signals::numbers::share;
use crate::signals::observation::Observation;
use crate::thresholds::{ONE_AT_A_TIME, SIGNIFICANT};

/// `found` are the other limits, whose requests do not wait for a core.
pub fn find(observed: &Observation, found: &[Limit]) -> Vec<Limit> {
    let graph = &observed.graph;
    let collector = garbage_collection(observed);
    // Where requests queue and nothing else is full, CPU that is nearly full is the reason.
    let is_unexplained = found.is_empty() && observed.queueing.is_seen();
    let usage = observed.cpu.saturated.or_else(|| observed.cpu.nearly_saturated().filter(|_| is_unexplained));
    // A collector that stops the program makes its threads seem to run one at a time.
    let usage = usage.filter(|(_, saturation)| collector.is_none() || *saturation == Saturation::AllCores);
    // A throttled thread looks as if it waited for a core.
    let full = quota(observed).or_else(|| saturated(observed, usage?));
    let limit = |(tier, alarm): (&Tier, Alarm)| {
        let index = graph.node_of(tier)?;
        let elsewhere = found.iter().filter(|limit| limit.node() == Some(index)).map(|limit| limit.waiting);
        let waiting = (graph.nodes[index].own() - elsewhere.sum::<f64>()).max(graph.nodes[index].inside.cpu);
        Some(Limit::new(alarm, index, PlaceKind::Cpu, waiting))
    };
    collector.into_iter().chain(full).filter_map(limit).collect()
}

/// A cgroup throttled a tier in a significant share of its scheduling periods.
fn quota<'a>(observed: &Observation<'a>) -> Option<(&'a Tier, Alarm)> {
    // Tiers may share the cgroup, and the busiest comes first.
    observed.cpu.tiers.iter().find_map(|TierUsage { tier, used, .. }| {
        let quota = tier.cpu_quota.as_ref()?;
        let throttled = share(quota.throttled_periods, quota.periods);
        // If the load generator is under the same quota, a tier that hardly runs is not the one that uses it up.
        let uses_it = !quota.includes_generator || *used >= SIGNIFICANT * quota.cores;
        (throttled >= SIGNIFICANT && quota.throttled_periods >= 3 && uses_it).then(|| {
            let evidence = format!(
                "{} was throttled in {} of its scheduling periods: it used {}, and its cgroup allows {}.",
                tier.name,
                show::percent(throttled),
                of_a_core(*used),
                show::percent(quota.cores),
            );
            let advice =
                format!("Raise the CPU limit of its container or service (cgroup {}).", quota.cgroup);
            (*tier, Alarm::note(FindingId::CpuQuota, evidence, advice).about(&tier.name))
        })
    })
}

/// A collector that stops the program limits it without filling the cores, so they need not be full.
fn garbage_collection<'a>(observed: &Observation<'a>) -> Option<(&'a Tier, Alarm)> {
    observed.cpu.tiers.iter().filter(|_| observed.load.demand.is_saturating).find_map(|TierUsage { tier, used, .. }| {
        let collector = Threads::of(tier).named(COLLECTOR_THREADS);
        (collector.cores() >= SIGNIFICANT.max(SIGNIFICANT * used)).then(|| {
            let evidence = format!(
                "The garbage collector of {} ({}) used {}, which is {} of all its CPU.",
                tier.name,
                collector.name().unwrap_or_default(),
                of_a_core(collector.cores()),
                show::percent((collector.cores() / used).min(1.0)),
            );
            let advice = format!("Give {} a larger heap (-Xmx on the JVM). If that is not enough, allocate less per request.", tier.name);
            (*tier, Alarm::note(FindingId::GarbageCollection, evidence, advice).about(&tier.name))
        })
    })
}

/// A tier has run out of CPU: all its cores are busy, or it can use only one.
fn saturated<'a>(
    observed: &Observation,
    (usage, saturation): (TierUsage<'a>, Saturation),
) -> Option<(&'a Tier, Alarm)> {
    let has_several_workers = usage.tier.workers.is_some_and(|workers| workers.mean >= ONE_AT_A_TIME);
    let alarm = match saturation {
        Saturation::AllCores => all_cores(&usage),
        // One connection keeps only one server worker busy, however many there are.
        Saturation::OneThread if has_several_workers && observed.load.has_one_connection => return None,
        Saturation::OneThread | Saturation::Serialized => {
            one_core(observed, &usage, saturation, has_several_workers)
        }
    };
    Some((usage.tier, alarm))
}

fn all_cores(usage: &TierUsage) -> Alarm {
    let (name, cores) = (&usage.tier.name, usage.cores);
    let evidence = format!(
        "{name} used {}{}. The {cores} that it may use {} {} busy.",
        of_a_core(usage.used.min(cores.count)),
        cpu_per_request(usage.tier),
        if cores.count < 1.5 { "was" } else { "were" },
        show::percent(cores.utilization()),
    );
    let advice =
        format!("Give {name} more cores. To need less CPU/req instead, profile it or cache its results.");
    Alarm::note(FindingId::TargetCpu, evidence, advice).about(name)
}

fn one_core(
    observed: &Observation,
    usage: &TierUsage,
    saturation: Saturation,
    has_several_workers: bool,
) -> Alarm {
    let name = &usage.tier.name;
    let used = match saturation {
        Saturation::Serialized => format!("All threads of {name} together used {}", of_a_core(usage.used)),
        _ => format!("One thread of {name} used {}", of_a_core(usage.busiest.running)),
    };
    let evidence = format!(
        "{used}{}, while {} of the {} that it may use were idle.",
        cpu_per_request(usage.tier),
        show::number((usage.cores.idle * 10.0).round() / 10.0),
        usage.cores,
    );
    let product = Product::of(usage.tier);
    // A tier that may run only one thread leaves requests unread. One that has a lock reads them, and they wait inside.
    let node = observed.graph.node_of(usage.tier).map(|index| &observed.graph.nodes[index]);
    let takes_turns = |node: &Node| {
        node.is_counted
            && node.inside.unknown > node.queued()
            && !node.is_event_loop()
            && node.threads.pool().active() > 2.0
    };
    if node.is_some_and(takes_turns) && product.kind == Kind::Other && !product.has_interpreter_lock {
        let advice = format!(
            "Do less work under the lock in {name}, or use one lock for each key: its threads run one at a time."
        );
        return Alarm::note(FindingId::LockContention, evidence, advice).about(name);
    }
    let advice = match (saturation, product.processes) {
        _ if product.kind == Kind::Database => {
            format!("Send {name} its statements over more connections: it runs those of one on one core.")
        }
        _ if product.kind == Kind::KeyValueStore => {
            format!("Send {name} fewer or cheaper commands, or shard it: it runs them all on one thread.")
        }
        (Saturation::Serialized, setting) => format!(
            "Run one process per core{}. Its threads run one at a time, as under a global interpreter lock.",
            in_brackets(setting)
        ),
        // The cache manager and the cache loader of nginx look like worker processes.
        _ if has_several_workers && usage.tier.program() == "nginx" => {
            "Set worker_processes to one per core. Add reuseport to listen, so that they share the connections evenly.".to_owned()
        }
        _ if has_several_workers => {
            "Spread the connections evenly over its worker processes: one of them does most of the work.".to_owned()
        }
        (_, setting) => format!("Run one worker process or thread per core{}.", in_brackets(setting)),
    };
    Alarm::note(FindingId::SingleCore, evidence, advice).about(name)
}

/// ` (390 µs CPU/req)`, if that is known.
fn cpu_per_request(tier: &Tier) -> String {
    tier.cpu.us_per_request.map(|us| format!(" ({} CPU/req)", show::millis(us / 1e3))).unwrap_or_default()
}
