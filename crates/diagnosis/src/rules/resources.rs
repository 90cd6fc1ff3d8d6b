//! Rules about the network, disks and memory.

use plimsoll_model::result::{FindingId, Host, LogErrorKind, Measurement, Tier};
use plimsoll_model::show;

use crate::alarm::Alarm;
use crate::signals::load;
use crate::signals::numbers::total_ms;
use crate::signals::observation::Observation;
use crate::signals::server::Logged;

const BANDWIDTH_ADVICE: &str = "Compress or shrink the responses, or test over a faster network link.";

pub fn saturated_link(observed: &Observation) -> Option<Alarm> {
    let links = observed.server.hosts().flat_map(|host| host.links.iter().map(move |link| (host, link)));
    links.filter(|(_, link)| link.carries_load || link.namespace_of.is_some()).find_map(|(host, link)| {
        let used = link.utilisation(host.seconds)? * observed.peak.bytes_ratio;
        let shaped = link.shaper.as_ref().map(|shaper| shaper.bits_per_second);
        let limit = shaped.into_iter().chain(link.speed_bits_per_second).reduce(f64::min)?;
        (used >= 0.85).then(|| {
            let evidence = format!(
                "The network link {} ran at {} of its {}{}.",
                link.name,
                show::percent(used.min(1.0)),
                megabits(limit),
                response_size(observed)
            );
            Alarm::note(FindingId::Bandwidth, evidence, BANDWIDTH_ADVICE).about(&link.name)
        })
    })
}

/// A saturated link from the client's side: downloads take much of the time, slow each other down, and add up to a
/// constant byte rate.
pub fn constant_byte_rate(run: &Measurement, observed: &Observation) -> Option<Alarm> {
    let transfer = &run.phases_ms.transfer;
    let time_share = total_ms(&run.histograms.transfer) / total_ms(&run.histograms.service);
    // A response of a few packets that ends late was delayed by its server, not by the link.
    let is_large = run.bytes.received / load::finished(run).max(1) >= 16_000;
    // A server that limits the rate of each connection takes the same time for every response.
    let is_contended =
        transfer.mean? >= (1.5 * transfer.min?).max(5.0) && transfer.stdev? >= 0.1 * transfer.mean?;
    let (min, max) = load::rate_range(run, |second| second.bytes_received)?;
    let has_spare_cpu =
        observed.cpu.has_headroom != Some(false) && observed.generator.busiest?.demand() < 0.8;
    let is_capped = min >= 0.93 * max && observed.load.demand.is_saturating;
    (time_share >= 0.4 && is_large && is_contended && is_capped && has_spare_cpu).then(|| {
        let evidence = format!(
            "Downloading the responses took {} of the request time, at a constant total of {}{}.",
            show::percent(time_share.min(1.0)),
            megabits(max * 8.0),
            response_size(observed),
        );
        Alarm::note(FindingId::Bandwidth, evidence, BANDWIDTH_ADVICE).about("network")
    })
}

fn megabits(bits_per_second: f64) -> String {
    format!("{} Mbit/s", show::number(bits_per_second / 1e6))
}

fn response_size(observed: &Observation) -> String {
    let bytes = observed.responses.and_then(|responses| responses.mean_bytes);
    bytes.map(|bytes| format!(", with {} per response", show::bytes(bytes))).unwrap_or_default()
}

pub fn disk(observed: &Observation) -> Option<Alarm> {
    if !observed.load.demand.is_saturating || observed.cpu.saturated.is_some() {
        return None;
    }
    let (host, tier, waits) =
        observed.server.known_tiers().find_map(|(host, tier)| Some((host, tier, disk_waits(host, tier)?)))?;
    let (read, written) = (tier.disk_read_bytes.unwrap_or(0), tier.disk_written_bytes.unwrap_or(0));
    let rate = |bytes: u64| show::bytes(bytes as f64 / host.seconds);
    let evidence = format!("{} read {}/s and wrote {}/s, and {waits}.", tier.name, rate(read), rate(written));
    let first = if read > written {
        "Give it enough memory to cache what it reads"
    } else {
        "Make it write or sync less often"
    };
    let advice = format!("{first}. Otherwise use a faster disk, or raise any I/O limit on its cgroup.");
    Some(Alarm::note(FindingId::Disk, evidence, advice).about(&tier.name))
}

/// The evidence that a tier waits for a disk, as a clause.
fn disk_waits(host: &Host, tier: &Tier) -> Option<String> {
    let bytes = tier.disk_read_bytes.unwrap_or(0) + tier.disk_written_bytes.unwrap_or(0);
    if bytes == 0 {
        return None;
    }
    if let Some(waiting) =
        tier.threads_in_disk_wait.filter(|waiting| waiting.mean >= 0.6 && waiting.samples >= 3)
    {
        return Some(format!("on average {} of its threads waited for the disk", show::number(waiting.mean)));
    }
    // A journal amplifies small writes, so a tenth of a disk's traffic may be the cause of all of it.
    let disk = host
        .disks
        .iter()
        .find(|disk| disk.busy >= 0.5 && bytes * 10 >= disk.read_bytes + disk.written_bytes)?;
    Some(format!("the disk {} was busy {} of the time", disk.name, show::percent(disk.busy.min(1.0))))
}

pub fn memory(observed: &Observation) -> Option<Alarm> {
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
            "Raise the memory limit of {} (cgroup {}), or run fewer worker processes.",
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
