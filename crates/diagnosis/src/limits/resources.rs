//! The network, the disks and the load generator.

use plimsoll_model::result::{FindingId, Host, Measurement, PlaceKind, Tier};
use plimsoll_model::show;

use super::limit::Limit;
use crate::alarm::Alarm;
use crate::rules::generator;
use crate::signals::load;
use crate::signals::numbers::total_ms;
use crate::signals::observation::Observation;
use crate::thresholds::{FULL, MOST, SPARE};

const BANDWIDTH_ADVICE: &str = "Compress or shrink the responses, or test over a faster network link.";

/// The limits that are in no tier. Every request passes through them, so they rank above those that are.
pub fn find(run: Option<&Measurement>, observed: &Observation) -> Vec<Limit> {
    let link = saturated_link(observed).or_else(|| constant_byte_rate(run?, observed));
    let is_busier = generator::cpu_before_the_server(observed).is_some();
    let generator =
        generator::cpu(observed).map(|alarm| Limit::outside(alarm, if is_busier { f64::MAX } else { 0.0 }));
    link.map(|alarm| Limit::outside(alarm, f64::MAX)).into_iter().chain(generator).collect()
}

fn saturated_link(observed: &Observation) -> Option<Alarm> {
    let links = observed.server.hosts().flat_map(|host| host.links.iter().map(move |link| (host, link)));
    links.filter(|(_, link)| link.carries_load || link.namespace_of.is_some()).find_map(|(host, link)| {
        let used = link.utilisation(host.seconds)? * observed.peak.bytes_ratio;
        let shaped = link.shaper.as_ref().map(|shaper| shaper.bits_per_second);
        let limit = shaped.into_iter().chain(link.speed_bits_per_second).reduce(f64::min)?;
        (used >= FULL).then(|| {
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
fn constant_byte_rate(run: &Measurement, observed: &Observation) -> Option<Alarm> {
    let transfer = &run.phases_ms.transfer;
    let time_share = total_ms(&run.histograms.transfer) / total_ms(&run.histograms.service);
    // A response of a few packets that ends late was delayed by its server, not by the link.
    let is_large = run.bytes.received / load::finished(run).max(1) >= 16_000;
    // A server that limits the rate of each connection takes the same time for every response.
    let is_contended =
        transfer.mean? >= (1.5 * transfer.min?).max(5.0) && transfer.stdev? >= 0.1 * transfer.mean?;
    let (min, max) = load::rate_range(run, |second| second.bytes_received)?;
    let has_spare_cpu =
        observed.cpu.has_headroom != Some(false) && observed.generator.busiest?.demand() < SPARE;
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

pub fn disk(observed: &Observation, index: usize) -> Option<Limit> {
    let node = &observed.graph.nodes[index];
    let (host, tier) =
        node.tier.filter(|_| observed.load.demand.is_saturating && observed.cpu.saturated.is_none())?;
    let waits = disk_waits(host, tier)?;
    let (read, written) = (tier.disk_read_bytes.unwrap_or(0), tier.disk_written_bytes.unwrap_or(0));
    let rate = |bytes: u64| show::bytes(bytes as f64 / host.seconds);
    let evidence = format!("{} read {}/s and wrote {}/s, and {waits}.", tier.name, rate(read), rate(written));
    let first = if read > written {
        "Give it enough memory to cache what it reads"
    } else {
        "Make it write or sync less often"
    };
    let advice = format!("{first}. Otherwise use a faster disk, or raise any I/O limit on its cgroup.");
    let alarm = Alarm::note(FindingId::Disk, evidence, advice).about(&tier.name);
    // One thread often writes for all, and the others wait for it.
    Some(Limit::new(alarm, index, PlaceKind::Disk, node.inside.disk + node.inside.unknown))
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
        .find(|disk| disk.busy >= MOST && bytes * 10 >= disk.read_bytes + disk.written_bytes)?;
    Some(format!("the disk {} was busy {} of the time", disk.name, show::percent(disk.busy.min(1.0))))
}
