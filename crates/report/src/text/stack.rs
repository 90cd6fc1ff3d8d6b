//! What watching saw: each machine's tiers, and of the machine itself whatever is worth a line.

use plimsoll_model::result::{AcceptedBasis, Host, Link, Measurement, Tier};
use plimsoll_model::show;

use super::page::Page;
use super::table::table;
use crate::table::Column;
use crate::words::{join, marked};

/// `generator` is the name of what sent the load.
pub(super) fn write(page: &mut Page, run: &Measurement, generator: &str) {
    let Some(stack) = &run.stack else { return };
    for host in &stack.hosts {
        page.gap();
        if !host.tiers.is_empty() {
            tiers(page, host);
            page.gap();
        }
        if stack.hosts.len() > 1 {
            page.row("Machine", &host.name);
        }
        let rows = [
            ("CPU", cpu(host, generator)),
            ("Limits", join(host.tiers.iter().map(limits), "; ")),
            ("Memory", memory(host)),
            ("Disk", disks(host)),
            ("Network", network(run, host)),
        ];
        rows.iter().filter(|(_, text)| !text.is_empty()).for_each(|(label, text)| page.row(label, text));
    }
    let mut label = "Not seen";
    for unseen in &stack.unseen {
        page.row(std::mem::take(&mut label), &format!("{}: {}", unseen.reason, unseen.remedy));
    }
}

fn tiers(page: &mut Page, host: &Host) {
    let tiers = &host.tiers;
    let column = |heading, cell: fn(&Tier) -> Option<String>| Column::figures(heading, tiers, cell);
    let name = |tier: &Tier| {
        let is_called = tiers.iter().any(|other| other.talks_to.contains(&tier.name));
        let mark = if is_called {
            "→ "
        } else if host.only_guesses_at(tier) {
            "? "
        } else {
            ""
        };
        Some(format!("{mark}{}", tier.name))
    };
    table(
        page,
        [
            Column::words("Tier", tiers, name),
            column("CPU", |tier| tier.cpu.cores.map(of_a_core)),
            column("a request", |tier| Some(show::millis(tier.cpu.us_per_request? / 1e3))),
            column("Top thread", |tier| Some(of_a_core(tier.cpu.busiest_thread.as_ref()?.cpu))),
            column("Memory", |tier| Some(show::bytes(tier.pss_bytes?.max))),
            column("Workers", |tier| Some(show::number(tier.workers?.max))),
            column("Files", |tier| Some(show::number(tier.descriptors.as_ref()?.open.max))),
            column("Connects/req", connects),
            column("Queue", queue),
        ],
    );
}

fn of_a_core(cores: f64) -> String {
    if cores < 1.0 { show::percent(cores) } else { format!("{:.0}%", cores * 100.0) }
}

fn connects(tier: &Tier) -> Option<String> {
    let accepted = tier.accepted.as_ref()?;
    // The kernel does not count connections over Unix sockets; only that they do not last can be seen.
    let Some(each) = accepted.per_request else {
        return accepted.kept_share.filter(|kept| *kept < 0.5).map(|_| "not kept".to_owned());
    };
    Some(match each {
        0.0..0.005 => "<0.01".to_owned(),
        each => marked(format!("{each:.2}"), accepted.basis == AcceptedBasis::AtLeast),
    })
}

/// The longest that a listen queue was seen to be, and what it may hold.
fn queue(tier: &Tier) -> Option<String> {
    let deepest =
        tier.listeners.iter().max_by_key(|listener| (listener.queue.max as u64, listener.is_target))?;
    let limit = deepest.limit.map_or(String::new(), |limit| format!(" of {}", show::count(limit)));
    Some(format!("{}{limit}", show::number(deepest.queue.max)))
}

fn cpu(host: &Host, generator: &str) -> String {
    let (cpu, count) = (&host.cpu, host.cpu.cores.len());
    let Some(busy) = cpu.busy_cores.filter(|_| count > 0) else { return String::new() };
    let share = |cores: f64| format!("{:.0}%", (cores / count as f64).min(1.0) * 100.0);
    let notable = |cores: Option<f64>| cores.filter(|cores| *cores >= 0.02 * count as f64).map(share);
    let biggest = cpu.others.first().map_or(String::new(), |other| format!(" ({})", other.name));
    let parts = [
        cpu.tiers_cores.map(|cores| format!("tiers {}", share(cores))),
        cpu.generator_cores.map(|cores| format!("{generator} {}", share(cores))),
        notable(cpu.other_cores).map(|share| format!("others {share}{biggest}")),
        notable(cpu.steal_cores).map(|share| format!("steal {share}")),
    ];
    let parts = Some(join(parts, ", ")).filter(|parts| !parts.is_empty());
    let fullest = cpu.cores.iter().map(|core| core.busy).fold(0.0, f64::max);
    let clauses = [
        Some(join(
            [Some(format!("{} of {}", share(busy), show::counted(count as u64, "core"))), parts],
            ": ",
        )),
        (count > 1).then(|| format!("fullest core {:.0}%", fullest * 100.0)),
        cpu.load.map(|load| format!("load average {}", show::number(load.last))),
        stalled(host.pressure.and_then(|pressure| pressure.cpu)),
        cpu.frequency_mhz.map(|clock| format!("{} MHz", show::number(clock.mean))),
        cpu.temperature_celsius.map(|heat| format!("up to {:.0} °C", heat.max)),
        times(cpu.thermal_throttles, "thermal slowdown"),
    ];
    join(clauses, "; ")
}

fn stalled(share: Option<f64>) -> Option<String> {
    share.filter(|share| *share >= 0.1).map(|share| format!("pressure {}", show::percent(share)))
}

/// A count of something that should not happen, if it did.
fn times(count: Option<u64>, noun: &str) -> Option<String> {
    count.filter(|count| *count > 0).map(|count| show::counted(count, noun))
}

fn limits(tier: &Tier) -> Option<String> {
    let quota = tier.cpu_quota.as_ref().map(|quota| {
        let (throttled, periods) =
            (show::count(quota.throttled_periods), show::counted(quota.periods, "period"));
        format!("{} of a core (throttled in {throttled} of {periods})", of_a_core(quota.cores))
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
    let left =
        memory.least_available_bytes.zip(memory.total_bytes).filter(|(left, total)| *left < total / 10);
    let swapped = |bytes: Option<u64>, way| {
        Some(format!("{} swapped {way}", show::bytes(bytes.filter(|b| *b > 0)? as f64)))
    };
    let clauses = [
        left.map(|(left, total)| {
            format!("only {} of {} available", show::bytes(left as f64), show::bytes(total as f64))
        }),
        swapped(memory.swapped_in_bytes, "in"),
        swapped(memory.swapped_out_bytes, "out"),
        times(memory.oom_kills, "OOM kill"),
        stalled(host.pressure.and_then(|pressure| pressure.memory)),
    ];
    join(clauses, "; ")
}

fn disks(host: &Host) -> String {
    let busy = host.disks.iter().filter(|disk| disk.busy >= 0.1).map(|disk| {
        let (read, written) = (flow(disk.read_bytes, host.seconds), flow(disk.written_bytes, host.seconds));
        Some(format!("{} {} busy, {read} read, {written} written", disk.name, show::percent(disk.busy)))
    });
    // The kernel books a wait in io_uring as one for a disk, so pressure alone says nothing.
    let pressure = host.pressure.and_then(|pressure| pressure.io).filter(|_| busy.clone().next().is_some());
    join(busy.chain([stalled(pressure)]), "; ")
}

fn flow(bytes: u64, seconds: f64) -> String {
    format!("{}/s", show::bytes(bytes as f64 / seconds.max(1e-6)))
}

/// What the load should have put on its link, beside what the link carried.
fn network(run: &Measurement, host: &Host) -> String {
    let links = || host.links.iter().filter(|link| link.carries_load);
    // Of the two ends of one link, the one that has a limit says more.
    let link = links().find(|link| link.utilisation(host.seconds).is_some()).or(links().next());
    let logged = run.logs.access.iter().filter_map(|log| log.bytes).max();
    let expected = match run.bytes.received + run.bytes.sent {
        0 => logged.map(|bytes| format!(", for {} of logged responses", flow(bytes, run.seconds))),
        bytes => Some(format!(", for {} of requests and responses", flow(bytes, run.seconds))),
    };
    let carried = link.map(|link| carried(link, host.seconds) + &expected.unwrap_or_default());
    let tcp = host.tcp.unwrap_or_default();
    let faults =
        [times(Some(tcp.retransmits), "retransmit"), times(Some(tcp.listen_overflows), "listen overflow")];
    join([carried].into_iter().chain(faults), "; ")
}

fn carried(link: &Link, seconds: f64) -> String {
    let bytes = link.sent_bytes + if link.loopback { 0 } else { link.received_bytes };
    let used =
        link.utilisation(seconds).map(|used| format!(" ({} of its speed)", show::percent(used.min(1.0))));
    format!("{} carried {}{}", link.name, flow(bytes, seconds), used.unwrap_or_default())
}
