//! Rules about links, disks and memory.

use plimsoll_model::result::{FindingId, Host, LogErrorKind, Measurement, Tier};
use plimsoll_model::show;

use crate::diagnosis::Alarm;
use crate::diagnosis::signs::{self, cores, load, queue, range, total_ms};

const LESS_TRAFFIC: &str = "Compress or shrink the responses, or test over a faster link.";

pub fn bandwidth(run: &Measurement) -> Option<Alarm> {
    full_link(run).or_else(|| level_bytes(run))
}

fn full_link(run: &Measurement) -> Option<Alarm> {
    let bytes =
        run.series.iter().map(|s| (s.at + s.seconds / 2.0, Some(s.bytes_received as f64 / s.seconds)));
    let lift = load::lift(run, bytes);
    let links = signs::hosts(run).flat_map(|host| host.links.iter().map(move |link| (host, link)));
    links.filter(|(_, link)| link.carries_load || link.namespace_of.is_some()).find_map(|(host, link)| {
        let used = link.utilisation(host.seconds).map(|used| used * lift).filter(|used| *used >= 0.85)?;
        let shaped = link.shaper.as_ref().map(|shaper| shaper.bits_per_second);
        let limit = shaped.into_iter().chain(link.speed_bits_per_second).reduce(f64::min)?;
        let (name, used) = (&link.name, show::percent(used.min(1.0)));
        let evidence = format!(
            "The link {name} carried {used} of the {} that it allows{}.",
            megabits(limit),
            response_size(run)
        );
        Some(Alarm::noted(FindingId::Bandwidth, evidence, LESS_TRAFFIC).about(name))
    })
}

/// From the client's side: responses spend their time arriving, slow each other down, and add up to a level flow.
fn level_bytes(run: &Measurement) -> Option<Alarm> {
    let transfer = &run.phases_ms.transfer;
    let of_time = total_ms(&run.histograms.transfer) / total_ms(&run.histograms.service);
    // A response of a few packets that ends late was held back by its server, not by the link.
    let is_large = run.bytes.received / load::ended(run).max(1) >= 16_000;
    // A server that paces each connection by itself takes the same time over every response.
    let is_contended =
        transfer.mean? >= (1.5 * transfer.min?).max(5.0) && transfer.stdev? >= 0.1 * transfer.mean?;
    let seconds = load::whole_seconds(run).into_iter().skip(1).collect::<Vec<_>>();
    let (least, most) = range(seconds.iter().map(|second| second.bytes_received as f64 / second.seconds))?;
    let is_level = seconds.len() >= 2 && least >= 0.93 * most;
    let has_cpu = cores::server_has_room(run) != Some(false) && cores::generator_thread(run)?.wanted() < 0.8;
    (of_time >= 0.4 && is_large && is_contended && is_level && has_cpu && queue::is_pressed(run)).then(|| {
        let evidence = format!(
            "Responses spent {} of their time arriving, at a level {} in all{}.",
            show::percent(of_time.min(1.0)),
            megabits(most * 8.0),
            response_size(run),
        );
        Alarm::noted(FindingId::Bandwidth, evidence, LESS_TRAFFIC).about("network")
    })
}

fn megabits(bits_per_second: f64) -> String {
    format!("{} Mbit/s", show::number(bits_per_second / 1e6))
}

fn response_size(run: &Measurement) -> String {
    match (run.bytes.received, load::ended(run)) {
        (0, _) | (_, 0) => String::new(),
        (bytes, responses) => format!(", at {} a response", show::bytes(bytes as f64 / responses as f64)),
    }
}

pub fn disk(run: &Measurement) -> Option<Alarm> {
    if !queue::is_pressed(run) || cores::full_tier(run).is_some() {
        return None;
    }
    let (host, tier, sign) =
        signs::tiers(run).find_map(|(host, tier)| Some((host, tier, waits_for_disk(host, tier)?)))?;
    let (read, written) = (tier.disk_read_bytes.unwrap_or(0), tier.disk_written_bytes.unwrap_or(0));
    let rate = |bytes: u64| show::bytes(bytes as f64 / host.seconds);
    let evidence =
        format!("{} read {} and wrote {} a second, and {sign}.", tier.name, rate(read), rate(written));
    let advice = if read > written {
        "Give it memory enough to cache what it reads, or a faster disk, or lift any I/O limit on its cgroup."
    } else {
        "Have it write or sync less often, or give it a faster disk, or lift any I/O limit on its cgroup."
    };
    Some(Alarm::noted(FindingId::Disk, evidence, advice).about(&tier.name))
}

/// How a tier that uses a disk is seen to wait for it.
fn waits_for_disk(host: &Host, tier: &Tier) -> Option<String> {
    let moved = tier.disk_read_bytes.unwrap_or(0) + tier.disk_written_bytes.unwrap_or(0);
    if moved == 0 {
        return None;
    }
    if let Some(waiting) =
        tier.threads_in_disk_wait.filter(|waiting| waiting.mean >= 0.6 && waiting.samples >= 3)
    {
        return Some(format!("on average {} of its threads waited for the disk", show::number(waiting.mean)));
    }
    // A journal multiplies small writes, so a tenth of a disk's traffic may be the cause of all of it.
    let disk = host
        .disks
        .iter()
        .find(|disk| disk.busy >= 0.5 && moved * 10 >= disk.read_bytes + disk.written_bytes)?;
    Some(format!("the disk {} was busy {} of the time", disk.name, show::percent(disk.busy.min(1.0))))
}

pub fn memory(run: &Measurement) -> Option<Alarm> {
    // Tiers may share the cgroup, and the largest is the likeliest cause.
    let size = |tier: &Tier| tier.pss_bytes.map_or(0, |pss| pss.max as u64);
    let short = signs::tiers(run).filter_map(|(host, tier)| Some((tier, short_of_memory(host, tier)?)));
    let Some((tier, sign)) = short.max_by_key(|(tier, _)| size(tier)) else {
        let (name, logged) = signs::quoted(run, run.logs.complaint(LogErrorKind::Memory)?);
        let advice = "Give it more memory, or run fewer workers.";
        return Some(Alarm::noted(FindingId::Memory, format!("{logged}."), advice).about(name));
    };
    let advice = match &tier.memory_limit {
        Some(limit) => format!(
            "Raise the memory limit of {} (cgroup {}), or run fewer workers.",
            show::bytes(limit.limit_bytes as f64),
            limit.cgroup
        ),
        None => "Run fewer workers, so that all of them fit in memory, or add memory.".to_owned(),
    };
    Some(
        Alarm::noted(FindingId::Memory, format!("{} ran short of memory: {sign}.", tier.name), advice)
            .about(&tier.name),
    )
}

fn short_of_memory(host: &Host, tier: &Tier) -> Option<String> {
    let limit = tier.memory_limit.as_ref();
    // The machine's count covers every cgroup, so it is the tier's only if the tier lost a process.
    let lost_a_process = tier.workers_ended > 0 || !tier.events.is_empty();
    let kills = limit.and_then(|limit| limit.oom_kills).filter(|kills| *kills > 0);
    if let Some(kills) = kills.or(host.memory.oom_kills.filter(|kills| *kills > 0 && lost_a_process)) {
        return Some(format!("the OOM killer struck {}", show::counted(kills, "time")));
    }
    // Reaching a limit is routine, since the page cache fills it. Having to fetch pages back is not.
    let hits = limit.and_then(|limit| limit.hits).unwrap_or(0);
    let swaps = host.memory.swapped_in_bytes > Some(0) && tier.swapped_bytes > Some(0);
    let faults = tier.major_faults? as f64 / host.seconds;
    (faults >= 50.0 && (hits > 0 || swaps)).then(|| {
        let source = if swaps { "swap" } else { "disk" };
        format!("it waited for a page to come back from {source} {} times a second", show::number(faults))
    })
}
