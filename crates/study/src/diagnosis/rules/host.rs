//! Rules about what else happened on the machines.

use plimsoll_model::result::{FindingId, Host, LogErrorKind, Measurement, TierEventKind};
use plimsoll_model::show;

use crate::diagnosis::Alarm;
use crate::diagnosis::signs::cores::{self, Cores};
use crate::diagnosis::signs::{self, load};

/// The generator takes a real part of cores that are full, and it or the server has to wait for one.
pub fn shared_cpu(run: &Measurement) -> Option<Alarm> {
    let generator_waited = run.generator.waited_for_cpu.unwrap_or(0.0);
    let tier = cores::tier_uses(run).into_iter().find(|tier| {
        let cores = tier.cores;
        let both_use_them = cores.generator >= 0.1 * cores.count && cores.tiers >= 0.1 * cores.count;
        let are_full = cores.busy_share() >= 0.85 || cores::is_jostled(run, tier);
        let fill_them = are_full && cores.generator + cores.tiers >= 0.6 * cores.count;
        both_use_them && fill_them && tier.waited.max(generator_waited) >= 0.1
    })?;
    let (generator, cores) = (load::generator_name(run), tier.cores);
    let evidence = format!(
        "{} shares {} with {generator}, which took {} of that CPU and left {} idle.",
        tier.tier.name,
        show::counted(cores.count as u64, "core"),
        show::percent((cores.generator / cores.count).min(1.0)),
        show::percent(cores.idle / cores.count),
    );
    let advice = "Send the load from another machine, or pin the two to different cores with taskset.";
    Some(Alarm::doubt(FindingId::SharedCpu, evidence, advice).about(&tier.tier.name))
}

/// Other processes, or other guests, take the cores of the server or of the generator.
pub fn noisy_host(run: &Measurement) -> Option<Alarm> {
    let cpu_ran_out = cores::full_tier(run).is_some() || super::generator::cpu(run).is_some();
    let of_tiers = cores::tier_uses(run)
        .into_iter()
        .map(|tier| (tier.host, &tier.tier.cpu.allowed_cores, tier.tier.name.as_str()));
    // Where no tier was found, the other processes may well be the server.
    let sees_server = signs::front(run).is_some();
    let of_generator = signs::hosts(run).filter(|host| host.runs_generator && run.fleet.sends_from_here());
    let of_generator =
        of_generator.map(|host| (host, &host.cpu.generator_allowed_cores, load::generator_name(run)));
    of_tiers.chain(of_generator).find_map(|(host, allowed, victim)| {
        let cores = Cores::of(run, host, allowed)?;
        stolen(cores, victim)
            .or_else(|| crowded_out(host, allowed, cores, victim, cpu_ran_out).filter(|_| sees_server))
    })
}

fn stolen(cores: Cores, victim: &str) -> Option<Alarm> {
    (cores.steal >= 0.15 * cores.count).then(|| {
        let taken = show::percent(cores.steal / cores.count);
        let evidence =
            format!("The hypervisor gave {taken} of the CPU that {victim} may use to other guests.");
        Alarm::doubt(FindingId::NoisyHost, evidence, "Run it again later, or on dedicated cores.")
            .about("steal")
    })
}

fn crowded_out(host: &Host, allowed: &[u32], cores: Cores, victim: &str, cpu_ran_out: bool) -> Option<Alarm> {
    // While CPU is the limit, whatever others take is missing from the rate. Otherwise they only add delay.
    let tolerated = if cpu_ran_out { 0.15 } else { 0.4 };
    let taken = cores.others / cores.count;
    // Time that no process accounts for, and that kept nothing waiting, may be an artefact of the kernel's sampling.
    let waited = host.pressure.as_ref().and_then(|pressure| pressure.cpu);
    let is_borne_out = !host.cpu.others.is_empty() || waited.is_none_or(|waited| waited >= 0.03);
    (taken >= tolerated && cores.busy_share() >= 0.85 && is_borne_out).then(|| {
        let top = host.cpu.others.iter().find(|other| cores::overlap(&other.allowed_cores, allowed));
        let most = top.map(|top| format!(", {} (pid {}) most of all", top.name, top.pid)).unwrap_or_default();
        let evidence =
            format!("Other processes took {} of the CPU that {victim} may use{most}.", show::percent(taken));
        let advice = "Stop them and run it again; if they are part of the stack, name them with --watch.";
        Alarm::doubt(FindingId::NoisyHost, evidence, advice)
            .about(top.map_or("other processes", |top| &top.name))
    })
}

/// A tier's top process ended, or one of its workers crashed.
pub fn process_died(run: &Measurement) -> Option<Alarm> {
    const ADVICE: &str =
        "Find the cause in its log or the kernel's (dmesg); the figures mix the time before and after.";
    let died =
        signs::tiers(run).find_map(|(_, tier)| Some((tier, tier.events.first()?, tier.events.last()?)));
    let Some((tier, first, last)) = died else {
        let (name, logged) = signs::quoted(run, run.logs.complaint(LogErrorKind::Crash)?);
        let evidence = format!("A worker crashed: {logged}.");
        return Some(Alarm::doubt(FindingId::ProcessRestarted, evidence, ADVICE).about(name));
    };
    let at = |seconds: f64| show::seconds((seconds.max(0.0) * 10.0).round() / 10.0);
    let (id, then) = match last.kind {
        TierEventKind::Died => (FindingId::ProcessDied, "was gone at its end".to_owned()),
        TierEventKind::Restarted => {
            (FindingId::ProcessRestarted, format!("was back as pid {} at {}", last.pid, at(last.at)))
        }
    };
    let evidence = format!("{} ended {} into the run, and {then}.", tier.name, at(first.at));
    Some(Alarm::doubt(id, evidence, ADVICE).about(&tier.name))
}

pub fn watch_lost(run: &Measurement) -> Option<Alarm> {
    let (host, lost) = signs::hosts(run).find_map(|host| Some((host, host.lost.as_ref()?)))?;
    let evidence = format!(
        "The link to {} dropped ({}); what is said of that machine covers the first {} of {}.",
        host.name,
        lost.reason,
        show::seconds(lost.at.max(0.0)),
        show::seconds(run.seconds),
    );
    let advice = "The request figures are whole. See whether the load overwhelmed that machine or its network, and run it again.";
    Some(Alarm::doubt(FindingId::WatchLost, evidence, advice).about(&host.name))
}
