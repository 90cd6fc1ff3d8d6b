//! What limits the rate, and whether the figures can be trusted.
//!
//! [`signs`] reads facts from a measurement, such as "requests stand in a queue". Each of the [`rules`] is a pure
//! function that turns some of them into a finding. This module only ranks what they find.

mod rules;
mod signs;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;

use plimsoll_model::requirement::Requirement;
use plimsoll_model::result::{Finding, FindingId, Fleet, Measurement, Tool, Trust, Verdict};
use plimsoll_model::show;

use rules::{
    access_log, connections, cpu, generator, host, limits, logins, resources, responses, samples, stalls,
    waiting, workers,
};

/// A finding, and the most that the figures can be trusted in its light.
#[derive(Debug)]
struct Alarm {
    finding: Finding,
    trust: Trust,
}

impl Alarm {
    fn new(id: FindingId, trust: Trust, evidence: String, advice: impl Into<String>) -> Self {
        // Names of processes, paths and a server's words are all foreign text.
        let (evidence, advice) = (show::printable(&evidence), show::printable(&advice.into()));
        Self { finding: Finding { id, subject: None, confirmed: false, evidence, advice }, trust }
    }

    /// A finding that casts no doubt on the figures.
    fn noted(id: FindingId, evidence: String, advice: impl Into<String>) -> Self {
        Self::new(id, Trust::Good, evidence, advice)
    }

    fn doubt(id: FindingId, evidence: String, advice: impl Into<String>) -> Self {
        Self::new(id, Trust::Doubtful, evidence, advice)
    }

    fn about(mut self, subject: &str) -> Self {
        self.finding.subject = (subject != signs::UNNAMED_SERVER).then(|| show::printable(subject));
        self
    }
}

type Rule = fn(&Measurement) -> Option<Alarm>;

/// Limits that turn load away. Once one is hit, whatever else is busy is busy with its consequences.
const HARD_LIMITS: &[Rule] = &[
    generator::limit,
    resources::memory,
    limits::rate_limited,
    limits::connection_limit,
    limits::upstream_ports,
];

/// Things that are full. A rule that says what the CPU is spent on comes before the one that says it is full.
const FULL_RESOURCES: &[Rule] = &[
    cpu::quota,
    resources::bandwidth,
    connections::tls_handshakes,
    connections::setup_dominant,
    generator::cpu_before_the_servers,
    connections::upstream_dominant,
    cpu::full,
    generator::cpu,
    connections::setup,
    connections::upstream,
    resources::disk,
];

const TRUST_RULES: &[Rule] = &[
    |run| workers::lost(&run.fleet),
    workers::one_fails,
    host::process_died,
    responses::mostly_errors,
    responses::only_redirects,
    logins::failed,
    logins::under_load,
    responses::server_hung,
    stalls::server_stalls,
    samples::starved_connections,
    host::noisy_host,
    host::shared_cpu,
    generator::load_not_delivered,
    generator::short_of_room,
    responses::keepalive_refused,
    responses::requests_dropped,
    access_log::mismatch,
    samples::not_steady,
    host::watch_lost,
    responses::cache_only,
    responses::ignored_or_guessed,
];

/// What a crash test brings about on purpose.
const SIGNS_OF_A_CRASH: &[FindingId] = &[
    FindingId::ProcessDied,
    FindingId::ProcessRestarted,
    FindingId::MostlyErrors,
    FindingId::ServerHung,
    FindingId::ServerStalls,
    FindingId::RequestsDropped,
    FindingId::StarvedConnections,
    FindingId::LoadNotDelivered,
    FindingId::LogMismatch,
    FindingId::NotSteady,
];

/// The verdict on a run that has no requirements.
pub fn diagnose(run: &Measurement) -> Verdict {
    diagnose_for(run, &[])
}

/// The verdict on a run. A percentile that a requirement uses must rest on enough samples.
pub fn diagnose_for(run: &Measurement, requirements: &[Requirement]) -> Verdict {
    let mut doubts = fired(TRUST_RULES, run);
    doubts.extend(samples::too_few(run, requirements));
    doubts.sort_by_key(|alarm| Reverse(alarm.trust));

    // A rate with a deliberate outage in it says nothing of what limits the server.
    let crashed =
        run.crash.as_ref().is_some_and(|crash| crash.at_seconds.is_some() && crash.acknowledged_before > 0);
    doubts.retain(|alarm| !(crashed && SIGNS_OF_A_CRASH.contains(&alarm.finding.id)));

    // Nor does one that lacks a worker's part.
    let is_telling = !crashed && !run.fleet.incomplete;
    let mut alarms = if is_telling { bottlenecks(run) } else { Vec::new() };
    let bottleneck = alarms.first().map(|alarm| alarm.finding.id);
    match bottleneck {
        // That nothing limits the rate, or that it is not known what does, matters less than any doubt.
        None | Some(FindingId::TooLittleLoad) => {
            alarms.extend(waiting::saturated(run).filter(|_| bottleneck.is_none() && is_telling));
            alarms.extend(doubts);
            alarms.sort_by_key(|alarm| Reverse(alarm.trust));
        }
        Some(_) => {
            let notes = doubts.split_off(doubts.partition_point(|alarm| alarm.trust > Trust::Good));
            alarms.splice(1..1, doubts);
            alarms.extend(notes);
        }
    }

    // With no success there is nothing to trust, whether or not a rule knows why.
    let counted = !signs::load::is_foreign(run) || !run.logs.access.is_empty();
    let at_best = if counted && run.requests.ok == 0 { Trust::Invalid } else { Trust::Good };
    let trust = alarms.iter().map(|alarm| alarm.trust).fold(at_best, Trust::max);
    Verdict { trust, bottleneck, findings: alarms.into_iter().map(|alarm| alarm.finding).collect() }
}

/// The verdict on a load that another tool sent.
pub fn diagnose_tool(run: &Measurement, tool: &Tool) -> Verdict {
    let mut verdict = diagnose(run);
    generator::tool_failed(run, tool).into_iter().for_each(|alarm| add_doubt(&mut verdict, alarm));
    verdict
}

/// Lets a study's verdict tell of a worker that was lost. The trial that it was lost in is no part of the study.
pub fn heed_fleet(verdict: &mut Verdict, fleet: &Fleet) {
    workers::lost(fleet).into_iter().for_each(|alarm| add_doubt(verdict, alarm));
}

fn add_doubt(verdict: &mut Verdict, alarm: Alarm) {
    verdict.trust = verdict.trust.max(alarm.trust);
    let place = usize::from(verdict.bottleneck.is_some()).min(verdict.findings.len());
    verdict.findings.insert(place, alarm.finding);
}

/// The limit of a run in which no rule found one, though a study has seen that more load brings no more throughput.
pub(crate) fn of_plateau(run: &Measurement, plateau: &str) -> Finding {
    waiting::behind_plateau(run, plateau).finding
}

/// Whether it sets how fast the server works its listen queue off.
pub(crate) fn is_the_servers_pace(id: FindingId) -> bool {
    use FindingId::{CpuQuota, Disk, SingleCore, TargetCpu, UpstreamConnections, WorkerPool};
    matches!(id, WorkerPool | TargetCpu | SingleCore | CpuQuota | Disk | UpstreamConnections)
}

/// What limits the rate, the likeliest first.
fn bottlenecks(run: &Measurement) -> Vec<Alarm> {
    let mut found = fired(HARD_LIMITS, run);
    if !found.is_empty() {
        return found;
    }
    let overflow = limits::accept_queue_throughout(run);
    // What limits an error page, or a server that died, says nothing about the one that was meant.
    if responses::mostly_errors(run).is_some() || host::process_died(run).is_some() {
        return Vec::from_iter(overflow);
    }
    found = fired(FULL_RESOURCES, run);
    if found.is_empty() {
        found.extend(waiting::delaying_limiter(run).or_else(|| waiting::worker_pool(run)));
    }
    // Users would all fit in a longer listen queue, but a rate that the server cannot match fills any.
    let is_outpaced = signs::load::is_open(run) && signs::queue::at_listener(run).is_some();
    let place =
        usize::from(is_outpaced && found.first().is_some_and(|first| is_the_servers_pace(first.finding.id)));
    found.splice(place..place, overflow);
    found.extend(limits::accept_queue(run));
    if found.is_empty() {
        found.extend(waiting::too_little_load(run));
    }
    // Some rules have a strong and a weak form, which rank differently.
    let mut seen = std::collections::HashSet::new();
    found.retain(|alarm| seen.insert(alarm.finding.id));
    found
}

fn fired(rules: &[Rule], run: &Measurement) -> Vec<Alarm> {
    rules.iter().filter_map(|rule| rule(run)).collect()
}
