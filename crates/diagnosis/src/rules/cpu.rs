//! Rules about the server's CPU.

use plimsoll_model::result::{FindingId, Tier};
use plimsoll_model::show;

use crate::alarm::Alarm;
use crate::signals::cpu::{Saturation, TierUsage, of_a_core};
use crate::signals::numbers::share;
use crate::signals::observation::Observation;

/// A cgroup throttled a tier in a quarter or more of its scheduling periods.
pub fn quota(observed: &Observation) -> Option<Alarm> {
    // Tiers may share the cgroup, and the busiest comes first.
    observed.cpu.tiers.iter().find_map(|TierUsage { tier, used, .. }| {
        let quota = tier.cpu_quota.as_ref()?;
        let throttled = share(quota.throttled_periods, quota.periods);
        (throttled >= 0.25 && quota.throttled_periods >= 3).then(|| {
            let evidence = format!(
                "{} was throttled in {} of its scheduling periods: it used {}, and its cgroup allows {}.",
                tier.name,
                show::percent(throttled),
                of_a_core(*used),
                show::percent(quota.cores),
            );
            let advice =
                format!("Raise the CPU limit of its container or service (cgroup {}).", quota.cgroup);
            Alarm::note(FindingId::CpuQuota, evidence, advice).about(&tier.name)
        })
    })
}

/// A tier has run out of CPU: all its cores are busy, or it can use only one.
pub fn saturated(observed: &Observation) -> Option<Alarm> {
    // A throttled thread looks as if it waited for a core.
    let (usage, saturation) = observed.cpu.saturated.filter(|_| quota(observed).is_none())?;
    let has_several_workers = usage.tier.workers.is_some_and(|workers| workers.mean >= 1.5);
    match saturation {
        Saturation::AllCores => Some(all_cores(&usage)),
        // One connection keeps only one server worker busy, however many there are.
        Saturation::OneThread if has_several_workers && observed.load.has_one_connection => None,
        Saturation::OneThread | Saturation::Serialized => {
            Some(one_core(&usage, saturation, has_several_workers))
        }
    }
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

fn one_core(usage: &TierUsage, saturation: Saturation, has_several_workers: bool) -> Alarm {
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
    let advice = match (saturation, name.as_str()) {
        (Saturation::Serialized, _) => {
            "Run one process per core. Its threads seem to run one at a time, as under a global interpreter lock."
        }
        // Its cache manager and cache loader look like worker processes.
        (_, "nginx") if has_several_workers => {
            "Set worker_processes to one per core. Add reuseport to listen, so that they share the connections evenly."
        }
        _ if has_several_workers => {
            "Spread the connections evenly over its worker processes: one of them does most of the work."
        }
        (_, "nginx") => "Raise worker_processes to one per core.",
        (_, "php-fpm") => "Raise pm.max_children to at least one per core.",
        _ => "Run one process or thread per core.",
    };
    Alarm::note(FindingId::SingleCore, evidence, advice).about(name)
}

/// ` (390 µs CPU/req)`, if that is known.
fn cpu_per_request(tier: &Tier) -> String {
    tier.cpu.us_per_request.map(|us| format!(" ({} CPU/req)", show::millis(us / 1e3))).unwrap_or_default()
}
