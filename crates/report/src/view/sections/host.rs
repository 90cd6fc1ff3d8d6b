//! A watched machine: its CPU, and whatever else is worth a line.

use plimsoll_model::result::{Host, Link, Tier};
use plimsoll_model::show;

use crate::document::Fact;
use crate::view::format::{byte_rate, counted_if_any, join};

/// The load that the machine was under.
pub struct Load<'a> {
    /// The name of the load generator.
    pub generator: &'a str,
    /// How many bytes the load accounts for, and what they are.
    pub bytes: Option<(u64, &'a str)>,
    pub seconds: f64,
}

pub fn facts(host: &Host, load: &Load) -> [Fact; 5] {
    [
        Fact::new("CPU", cpu(host, load.generator)),
        Fact::new("Limits", join(host.tiers.iter().map(limits), "; ")),
        Fact::new("Memory", memory(host)),
        Fact::new("Disk", disks(host)),
        Fact::new("Network", network(host, load)),
    ]
}

/// As in `top`, 100% is one core.
fn cpu(host: &Host, generator: &str) -> Option<String> {
    let (cpu, count) = (&host.cpu, host.cpu.cores.len() as f64);
    let busy = cpu.busy_cores.filter(|_| count > 0.0)?;
    let percent = |cores: f64| show::percent(cores.min(count));
    let notable = |cores: Option<f64>| cores.filter(|cores| *cores >= 0.02 * count).map(percent);
    let largest = cpu.others.first().map_or(String::new(), |other| format!(" ({})", other.name));
    let users = [
        cpu.tiers_cores.map(|cores| format!("server {}", percent(cores))),
        cpu.generator_cores.map(|cores| format!("{generator} {}", percent(cores))),
        notable(cpu.other_cores).map(|share| format!("other {share}{largest}")),
        notable(cpu.steal_cores).map(|share| format!("steal {share}")),
    ];
    let total = format!("{} of {} ({})", percent(busy), percent(count), show::counted(count as u64, "core"));
    let busiest = cpu.cores.iter().map(|core| core.busy).fold(0.0, f64::max);
    let clauses = [
        Some(join([Some(total), Some(join(users, ", "))], ": ")),
        (count > 1.0).then(|| format!("busiest core {}", show::percent(busiest))),
        cpu.load.map(|load| format!("load average {}", show::number(load.last))),
        pressure(host.pressure.and_then(|pressure| pressure.cpu)),
        cpu.frequency_mhz.map(|frequency| format!("{} MHz", show::number(frequency.mean))),
        cpu.temperature_celsius.map(|temperature| format!("up to {:.0} °C", temperature.max)),
        cpu.thermal_throttles.and_then(|count| counted_if_any(count, "thermal throttling event")),
    ];
    Some(join(clauses, "; "))
}

fn pressure(share: Option<f64>) -> Option<String> {
    share.filter(|share| *share >= 0.1).map(|share| format!("pressure {}", show::percent(share)))
}

fn limits(tier: &Tier) -> Option<String> {
    let quota = tier.cpu_quota.as_ref().map(|quota| {
        let (throttled, periods) =
            (show::count(quota.throttled_periods), show::counted(quota.periods, "period"));
        format!("{} CPU (throttled in {throttled} of {periods})", show::percent(quota.cores))
    });
    let memory = tier
        .memory_limit
        .as_ref()
        .map(|limit| format!("{} of memory", show::bytes(limit.limit_bytes as f64)));
    let both = join([quota, memory], " and ");
    (!both.is_empty()).then(|| format!("{} may use {both}", tier.name))
}

fn memory(host: &Host) -> String {
    let memory = &host.memory;
    let scarce =
        memory.least_available_bytes.zip(memory.total_bytes).filter(|(left, total)| *left < total / 10);
    let swapped = |bytes: Option<u64>, direction| {
        Some(format!("{} swapped {direction}", show::bytes(bytes.filter(|bytes| *bytes > 0)? as f64)))
    };
    let clauses = [
        scarce.map(|(left, total)| {
            format!("only {} of {} available", show::bytes(left as f64), show::bytes(total as f64))
        }),
        swapped(memory.swapped_in_bytes, "in"),
        swapped(memory.swapped_out_bytes, "out"),
        memory.oom_kills.and_then(|count| counted_if_any(count, "OOM kill")),
        pressure(host.pressure.and_then(|pressure| pressure.memory)),
    ];
    join(clauses, "; ")
}

fn disks(host: &Host) -> String {
    let busy = host.disks.iter().filter(|disk| disk.busy >= 0.1).map(|disk| {
        let [read, written] =
            [disk.read_bytes, disk.written_bytes].map(|bytes| byte_rate(bytes, host.seconds));
        Some(format!("{} {} busy, {read} read, {written} written", disk.name, show::percent(disk.busy)))
    });
    // The kernel counts a wait in io_uring as I/O pressure, so pressure alone says nothing about the disks.
    let io = host.pressure.and_then(|pressure| pressure.io).filter(|_| busy.clone().next().is_some());
    join(busy.chain([pressure(io)]), "; ")
}

/// What the load's network link carried, beside what the load accounts for.
fn network(host: &Host, load: &Load) -> String {
    let links = || host.links.iter().filter(|link| link.carries_load);
    // Of the two ends of one link, the one with a known speed says more.
    let link = links().find(|link| link.utilisation(host.seconds).is_some()).or(links().next());
    let expected =
        load.bytes.map(|(bytes, what)| format!(", for {} of {what}", byte_rate(bytes, load.seconds)));
    let tcp = host.tcp.unwrap_or_default();
    let clauses = [
        link.map(|link| link_traffic(link, host.seconds) + &expected.unwrap_or_default()),
        counted_if_any(tcp.retransmits, "retransmit"),
        counted_if_any(tcp.listen_overflows, "listen overflow"),
    ];
    join(clauses, "; ")
}

fn link_traffic(link: &Link, seconds: f64) -> String {
    let bytes = link.sent_bytes + if link.loopback { 0 } else { link.received_bytes };
    let used =
        link.utilisation(seconds).map(|used| format!(" ({} of its speed)", show::percent(used.min(1.0))));
    format!("{} carried {}{}", link.name, byte_rate(bytes, seconds), used.unwrap_or_default())
}
