//! Rules about the server's CPU.

use plimsoll_model::result::{FindingId, Measurement, Tier};
use plimsoll_model::show;

use crate::diagnosis::Alarm;
use crate::diagnosis::signs::cores::{self, Full, TierUse};
use crate::diagnosis::signs::{load, share};

/// A cgroup stopped a tier in a quarter or more of its scheduling periods.
pub fn quota(run: &Measurement) -> Option<Alarm> {
    // Tiers may share the cgroup; the first of them uses most.
    cores::tier_uses(run).into_iter().find_map(|TierUse { tier, used, .. }| {
        let quota = tier.cpu_quota.as_ref()?;
        let throttled = share(quota.throttled_periods, quota.periods);
        (throttled >= 0.25 && quota.throttled_periods >= 3).then(|| {
            let evidence = format!(
                "{} was throttled in {} of its scheduling periods: it used {} of a core, and its cgroup allows {}.",
                tier.name,
                show::percent(throttled),
                show::percent(used),
                show::percent(quota.cores),
            );
            let advice = format!("Raise the CPU limit of its container or service (cgroup {}).", quota.cgroup);
            Alarm::noted(FindingId::CpuQuota, evidence, advice).about(&tier.name)
        })
    })
}

/// A tier has no CPU left: its cores are full, or it can use only one.
pub fn full(run: &Measurement) -> Option<Alarm> {
    // A throttled thread looks as if it wanted a core and got none.
    let (tier, how) = cores::full_tier(run).filter(|_| quota(run).is_none())?;
    let has_other_workers = tier.tier.workers.is_some_and(|workers| workers.mean >= 1.5);
    let is_lone_user = !load::is_foreign(run) && run.setup.load.connections == 1;
    match how {
        Full::Cores => Some(all_cores(&tier)),
        // One connection keeps only one worker busy, however many there are.
        Full::Thread if has_other_workers && is_lone_user => None,
        Full::Thread | Full::OneAtATime => Some(one_core(&tier, how, has_other_workers)),
    }
}

fn all_cores(tier: &TierUse) -> Alarm {
    let (name, cores) = (&tier.tier.name, tier.cores);
    let these = match cores.count {
        ..1.5 => "The one core that it may use was".to_owned(),
        count => format!("The {} cores that it may use were", show::number(count)),
    };
    let evidence = format!(
        "{name} used {} of the CPU{}. {these} {} busy.",
        show::percent((tier.used / cores.count).min(1.0)),
        cost(tier.tier),
        show::percent(cores.busy_share()),
    );
    let advice =
        format!("Give {name} more cores, or make its requests cheaper: profile it, or cache its work.");
    Alarm::noted(FindingId::TargetCpu, evidence, advice).about(name)
}

fn one_core(tier: &TierUse, how: Full, has_other_workers: bool) -> Alarm {
    let name = &tier.tier.name;
    let used = match how {
        Full::OneAtATime => format!("{name}'s threads together used {}", show::percent(tier.used)),
        _ => format!("One thread of {name} used {}", show::percent(tier.busiest.ran)),
    };
    let evidence = format!(
        "{used} of a core{}, while {} of the {} cores that it may use stood idle.",
        cost(tier.tier),
        show::number((tier.cores.idle * 10.0).round() / 10.0),
        show::number(tier.cores.count),
    );
    let advice = match (how, name.as_str()) {
        (Full::OneAtATime, _) => {
            "Its threads seem to run one at a time, as under an interpreter's global lock: run a process for each core."
        }
        // The processes that tend its cache look like workers.
        (_, "nginx") if has_other_workers => {
            "Set worker_processes to one for each core, and spread the connections: add reuseport to listen."
        }
        _ if has_other_workers => {
            "One worker does most of the work: see how connections are shared among them."
        }
        (_, "nginx") => "Raise worker_processes, to one for each core.",
        (_, "php-fpm") => "Raise pm.max_children, to at least one for each core.",
        _ => "Run a process or a thread for each core.",
    };
    Alarm::noted(FindingId::SingleCore, evidence, advice).about(name)
}

/// `, 390 µs a request`, if that is known.
fn cost(tier: &Tier) -> String {
    tier.cpu.us_per_request.map(|us| format!(", {} a request", show::millis(us / 1e3))).unwrap_or_default()
}
