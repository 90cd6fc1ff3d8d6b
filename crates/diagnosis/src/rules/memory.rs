//! The rule about a tier that runs out of memory.

use plimsoll_model::result::{FindingId, Host, LogErrorKind, Tier};
use plimsoll_model::show;

use crate::alarm::Alarm;
use crate::signals::observation::Observation;
use crate::signals::server::Logged;

pub fn exhausted(observed: &Observation) -> Option<Alarm> {
    // Tiers may share the cgroup, and the largest is the most likely cause.
    let size = |tier: &Tier| tier.pss_bytes.map_or(0, |pss| pss.max as u64);
    let short =
        observed.server.known_tiers().filter_map(|(host, tier)| Some((tier, memory_shortage(host, tier)?)));
    let Some((tier, shortage)) = short.max_by_key(|(tier, _)| size(tier)) else {
        let logged = Logged::find(observed.server, LogErrorKind::Memory)?;
        let advice = "Give it more memory, or run fewer worker processes.";
        return Some(Alarm::note(FindingId::Memory, format!("{logged}."), advice).about(logged.writer));
    };
    let advice = match &tier.memory_limit {
        Some(limit) => format!(
            "Raise the memory limit, now {} (cgroup {}), or run fewer worker processes.",
            show::bytes(limit.limit_bytes as f64),
            limit.cgroup
        ),
        None => "Run fewer worker processes, so that all of them fit in memory, or add memory.".to_owned(),
    };
    let evidence = format!("{} ran out of memory: {shortage}.", tier.name);
    Some(Alarm::note(FindingId::Memory, evidence, advice).about(&tier.name))
}

/// The evidence that a tier lacks memory, as a clause.
fn memory_shortage(host: &Host, tier: &Tier) -> Option<String> {
    let limit = tier.memory_limit.as_ref();
    // The machine's count covers every cgroup, so it applies to this tier only if the tier lost a process.
    let lost_a_process = tier.workers_ended > 0 || !tier.events.is_empty();
    let kills = limit.and_then(|limit| limit.oom_kills).filter(|kills| *kills > 0);
    if let Some(kills) = kills.or(host.memory.oom_kills.filter(|kills| *kills > 0 && lost_a_process)) {
        return Some(format!(
            "there {} {}",
            if kills == 1 { "was" } else { "were" },
            show::counted(kills, "OOM kill")
        ));
    }
    // Reaching a limit is normal, since the page cache fills it. Major page faults are not.
    let hits = limit.and_then(|limit| limit.hits).unwrap_or(0);
    let swaps = host.memory.swapped_in_bytes > Some(0) && tier.swapped_bytes > Some(0);
    let faults = tier.major_faults? as f64 / host.seconds;
    (faults >= 50.0 && (hits > 0 || swaps)).then(|| {
        let source = if swaps { "swap" } else { "disk" };
        format!(
            "it read pages back from {source}, with {} major page faults per second",
            show::number(faults)
        )
    })
}
