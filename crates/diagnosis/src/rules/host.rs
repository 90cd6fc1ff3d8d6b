//! Rules about what else happened on the machines.

use plimsoll_model::result::{FindingId, Host, LogErrorKind, TierEventKind};
use plimsoll_model::show;

use crate::alarm::Alarm;
use crate::signals::cpu::{self, Cores, of_a_core};
use crate::signals::numbers::share;
use crate::signals::observation::Observation;
use crate::signals::server::Logged;
use crate::thresholds::SIGNIFICANT;

/// The load generator takes a real part of cores or of a quota that the server needs too.
pub fn shared_cpu(observed: &Observation) -> Option<Alarm> {
    shared_cores(observed).or_else(|| shared_quota(observed))
}

fn shared_quota(observed: &Observation) -> Option<Alarm> {
    observed.cpu.tiers.iter().find_map(|usage| {
        let quota = usage.tier.cpu_quota.as_ref().filter(|quota| quota.includes_generator)?;
        let throttled = share(quota.throttled_periods, quota.periods);
        (throttled >= SIGNIFICANT).then(|| {
            let evidence = format!(
                "{} and {} share a CPU quota of {}, and were throttled in {} of the scheduling periods.",
                usage.tier.name,
                observed.generator.name,
                of_a_core(quota.cores),
                show::percent(throttled),
            );
            let advice =
                format!("Send the load from another machine, or from outside the cgroup {}.", quota.cgroup);
            Alarm::doubt(FindingId::SharedCpu, evidence, advice).about(&usage.tier.name)
        })
    })
}

fn shared_cores(observed: &Observation) -> Option<Alarm> {
    let generator = &observed.generator;
    let usage = observed.cpu.tiers.iter().find(|usage| {
        let cores = usage.cores;
        let both_use_them = cores.generator >= 0.1 * cores.count && cores.tiers >= 0.1 * cores.count;
        let are_saturated =
            cores.utilization() >= 0.85 || usage.has_run_queue_contention(observed.load.demand);
        let both_fill_them = are_saturated && cores.generator + cores.tiers >= 0.6 * cores.count;
        both_use_them && both_fill_them && usage.run_queue.max(generator.max_runnable.unwrap_or(0.0)) >= 0.1
    })?;
    let (name, cores) = (&usage.tier.name, usage.cores);
    let evidence = format!(
        "{name} shares {cores} with {}, which used {} and left {} idle.",
        generator.name,
        of_a_core(cores.generator.min(cores.count)),
        of_a_core(cores.idle),
    );
    let advice = "Send the load from another machine, or pin the two to different cores with taskset.";
    Some(Alarm::doubt(FindingId::SharedCpu, evidence, advice).about(name))
}

/// Other processes, or other virtual machines, take the cores of the server or of the load generator.
pub fn noisy_host(observed: &Observation) -> Option<Alarm> {
    let Observation { cpu, generator, .. } = observed;
    let cpu_is_the_limit = cpu.saturated.is_some() || generator.saturated.is_some();
    let of_tiers =
        cpu.tiers.iter().map(|usage| (usage.host, &usage.tier.cpu.allowed_cores, usage.tier.name.as_str()));
    let of_generator = generator.host.map(|host| (host, &host.cpu.generator_allowed_cores, generator.name));
    // If no tier was found, the other processes may well be the server.
    let server_was_found = observed.server.front().is_some();
    of_tiers.chain(of_generator).find_map(|(host, allowed, victim)| {
        let cores = Cores::of(host, allowed, &observed.peak)?;
        steal_time(cores, victim).or_else(|| {
            other_processes(host, allowed, cores, victim, cpu_is_the_limit).filter(|_| server_was_found)
        })
    })
}

fn steal_time(cores: Cores, victim: &str) -> Option<Alarm> {
    (cores.steal >= 0.15 * cores.count).then(|| {
        let evidence = format!(
            "On the {cores} that {victim} may use, the hypervisor gave {} to other virtual machines (steal time).",
            of_a_core(cores.steal)
        );
        Alarm::doubt(FindingId::NoisyHost, evidence, "Run it again on dedicated cores, or at another time.")
            .about("steal")
    })
}

fn other_processes(
    host: &Host,
    allowed: &[u32],
    cores: Cores,
    victim: &str,
    cpu_is_the_limit: bool,
) -> Option<Alarm> {
    // While CPU is the limit, whatever others use is missing from the throughput. Otherwise they only add latency.
    let tolerated = if cpu_is_the_limit { 0.15 } else { 0.4 };
    // Time that no process accounts for, and that kept nothing waiting, may be an artefact of the kernel's sampling.
    let pressure = host.pressure.as_ref().and_then(|pressure| pressure.cpu);
    let is_confirmed = !host.cpu.others.is_empty() || pressure.is_none_or(|pressure| pressure >= 0.03);
    (cores.others / cores.count >= tolerated && cores.utilization() >= 0.85 && is_confirmed).then(|| {
        let top = host.cpu.others.iter().find(|other| cpu::overlap(&other.allowed_cores, allowed));
        let busiest = top.map(|top| format!(" The busiest was {} (pid {}).", top.name, top.pid));
        let evidence = format!(
            "On the {cores} that {victim} may use, other processes used {}.{}",
            of_a_core(cores.others),
            busiest.unwrap_or_default()
        );
        let advice = "Stop them and run it again. If they are part of the stack, name them with --watch.";
        Alarm::doubt(FindingId::NoisyHost, evidence, advice)
            .about(top.map_or("other processes", |top| &top.name))
    })
}

/// A tier's main process exited, or one of its worker processes crashed.
pub fn process_died(observed: &Observation) -> Option<Alarm> {
    const ADVICE: &str =
        "Find the cause in its log or the kernel's (dmesg). The results mix the time before and after it.";
    let mut tiers = observed.server.known_tiers();
    let died = tiers.find_map(|(_, tier)| Some((tier, tier.events.first()?, tier.events.last()?)));
    let Some((tier, first, last)) = died else {
        let logged = Logged::find(observed.server, LogErrorKind::Crash)?;
        let evidence = format!("A worker process of the server crashed: {logged}.");
        return Some(Alarm::doubt(FindingId::ProcessRestarted, evidence, ADVICE).about(logged.writer));
    };
    let at = |seconds: f64| show::seconds((seconds.max(0.0) * 10.0).round() / 10.0);
    let (id, then) = match last.kind {
        TierEventKind::Died => (FindingId::ProcessDied, "was not restarted".to_owned()),
        TierEventKind::Restarted => {
            (FindingId::ProcessRestarted, format!("was restarted as pid {} at {}", last.pid, at(last.at)))
        }
    };
    let evidence = format!("{} exited {} into the run, and {then}.", tier.name, at(first.at));
    Some(Alarm::doubt(id, evidence, ADVICE).about(&tier.name))
}

pub fn watch_lost(observed: &Observation) -> Option<Alarm> {
    let (host, lost) = observed.server.hosts().find_map(|host| Some((host, host.lost.as_ref()?)))?;
    let evidence = format!(
        "The connection to {} was lost ({}), so its metrics cover only the first {} of {}. The request metrics are \
         complete.",
        host.name,
        lost.reason,
        show::seconds(lost.at.max(0.0)),
        show::seconds(observed.server.seconds),
    );
    let advice = "Check whether the test overloaded that machine or its network, then run it again.";
    Some(Alarm::doubt(FindingId::WatchLost, evidence, advice).about(&host.name))
}
