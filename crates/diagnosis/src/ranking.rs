//! Makes one verdict of the limits and of the findings of the rules.

use std::cmp::Reverse;
use std::collections::HashSet;

use plimsoll_model::result::{Accounting, FindingId, Measurement, Trust, Verdict};

use self::Rule::{Any, Measured, Watched};
use crate::accounting;
use crate::alarm::Alarm;
use crate::limits::{self, Limits};
use crate::rules::{
    access_log, generator, host, logins, memory, no_limit, rejections, responses, samples, stalls, workers,
};
use crate::signals::observation::Observation;

/// Who sent the load, which decides the rules that apply.
#[derive(Clone, Copy)]
pub enum Run<'a> {
    Measured(&'a Measurement),
    Watched,
}

impl<'a> Run<'a> {
    fn measurement(self) -> Option<&'a Measurement> {
        match self {
            Self::Measured(run) => Some(run),
            Self::Watched => None,
        }
    }
}

/// A rule, by the kind of run that it applies to.
enum Rule {
    /// Needs only what is known of every run.
    Any(fn(&Observation) -> Option<Alarm>),
    /// Needs plimsoll's own record of the requests.
    Measured(fn(&Measurement, &Observation) -> Option<Alarm>),
    /// Stands in for such a rule when another tool sent the load.
    Watched(fn(&Observation) -> Option<Alarm>),
}

/// Limits at which load is rejected. Once one is reached, anything else that is busy is a consequence of it.
const HARD_LIMITS: &[Rule] = &[
    Measured(|run, _| generator::limit(run)),
    Any(memory::exhausted),
    Any(rejections::rate_limited),
    Measured(rejections::rate_limited_with_503),
    Any(rejections::connection_limit),
    Measured(rejections::connections_rejected),
    Any(rejections::upstream_ports),
];

const BACKEND_OVERFLOW: &[Rule] = &[Any(rejections::backend_queue_overflow)];
const OVERFLOW: &[Rule] = &[Any(rejections::listen_queue_overflow), Measured(rejections::slow_connects)];

const TOO_LITTLE_LOAD: &[Rule] = &[Measured(no_limit::too_little_load)];
const UNKNOWN_QUEUE: &[Rule] = &[Any(no_limit::unknown_queue)];

const DOUBTS: &[Rule] = &[
    Measured(|run, _| workers::lost(&run.fleet)),
    Measured(|run, _| workers::one_failing(run)),
    Any(host::process_died),
    Measured(responses::mostly_errors),
    Watched(responses::mostly_logged_errors),
    Any(responses::only_redirects),
    Measured(|run, _| logins::failed(run)),
    Measured(|run, _| logins::under_load(run)),
    Measured(|run, _| responses::server_hung(run)),
    Measured(stalls::server_stalls),
    Measured(|run, _| samples::starved_step(run)),
    Measured(samples::starved_connections),
    Any(host::noisy_host),
    Any(host::shared_cpu),
    Measured(generator::load_not_delivered),
    Measured(|run, _| generator::closed_idle_connections(run)),
    Measured(responses::keepalive_refused),
    Measured(responses::requests_dropped),
    Measured(|run, _| access_log::mismatch(run)),
    Watched(access_log::incomplete),
    Measured(samples::not_steady),
    Any(host::watch_lost),
    Measured(responses::cache_only),
    Measured(|run, _| responses::ignored_or_guessed(run)),
];

/// What a crash test causes on purpose.
pub const EFFECTS_OF_A_CRASH: &[FindingId] = &[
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

/// The findings about how far the results can be trusted.
pub fn doubts(run: Run, observed: &Observation) -> Vec<Alarm> {
    first_of_each_id(apply(DOUBTS, run, observed))
}

/// What limits the throughput, the bottleneck first.
pub fn bottlenecks(run: Run, observed: &Observation, doubts: &[Alarm]) -> Limits {
    let first = |rules| apply(rules, run, observed).next();
    let only = |alarms| Limits { alarms, ..Limits::default() };
    let hard_limits = first_of_each_id(apply(HARD_LIMITS, run, observed));
    if !hard_limits.is_empty() {
        return only(hard_limits);
    }
    // An overflow that happens only when the users first connect ranks last.
    let lasting_overflow =
        first(BACKEND_OVERFLOW).or_else(|| first(OVERFLOW).filter(|_| !observed.load.connects_only_at_start));
    // The limit of an error page, or of a server that died, says nothing about the server under test.
    if has_any(doubts, &[FindingId::MostlyErrors, FindingId::ProcessDied, FindingId::ProcessRestarted]) {
        return only(Vec::from_iter(lasting_overflow.or_else(|| first(UNKNOWN_QUEUE))));
    }
    let mut limits = limits::find(run.measurement(), observed);
    let found = &mut limits.alarms;
    // A longer listen queue would hold all the users, but an arrival rate above the server's fills any queue.
    let is_a_symptom = observed.load.exceeds_service_rate
        && found.first().is_some_and(|alarm| alarm.finding.id.limits_service_rate());
    let overflow_leads = lasting_overflow.is_some() && !is_a_symptom;
    let index = usize::from(is_a_symptom);
    found.splice(index..index, lasting_overflow);
    found.extend(first(OVERFLOW));
    if found.is_empty() {
        found.extend(first(TOO_LITTLE_LOAD).or_else(|| first(UNKNOWN_QUEUE)));
    }
    let alarms = first_of_each_id(std::mem::take(found));
    if overflow_leads { only(alarms) } else { Limits { alarms, ..limits } }
}

/// The order is: the bottleneck, the doubts, any other limits, and the notes.
pub fn verdict(observed: &Observation, limits: Limits, mut doubts: Vec<Alarm>) -> Verdict {
    let Limits { mut alarms, places, is_placed, next: next_limit, step: limiting_step } = limits;
    let accounting = accounting::saved(&observed.graph, &places, is_placed).map(|accounting| Accounting {
        next_limit,
        limiting_step,
        ..accounting
    });
    doubts.sort_by_key(|alarm| Reverse(alarm.trust));
    let bottleneck =
        alarms.first().map(|alarm| alarm.finding.id).filter(|id| *id != FindingId::ServerSaturated);
    match bottleneck {
        // Any doubt matters more than "nothing is the limit" or "the limit is not known".
        None | Some(FindingId::TooLittleLoad) => {
            alarms.extend(doubts);
            alarms.sort_by_key(|alarm| Reverse(alarm.trust));
        }
        Some(_) => {
            let notes = doubts.split_off(doubts.partition_point(|alarm| alarm.trust > Trust::Good));
            alarms.splice(1..1, doubts);
            alarms.extend(notes);
        }
    }
    // With no successful request there is nothing to trust, whether or not a rule knows why.
    let none_succeeded = observed.responses.is_some_and(|responses| responses.ok == 0);
    let at_best = if none_succeeded { Trust::Invalid } else { Trust::Good };
    let trust = alarms.iter().map(|alarm| alarm.trust).fold(at_best, Trust::max);
    tracing::debug!(%trust, ?bottleneck, findings = alarms.len(), load = ?observed.load, "diagnosed a run");
    Verdict {
        trust,
        bottleneck,
        findings: alarms.into_iter().map(|alarm| alarm.finding).collect(),
        accounting,
    }
}

fn apply(rules: &[Rule], run: Run, observed: &Observation) -> impl Iterator<Item = Alarm> {
    rules.iter().filter_map(move |rule| match (rule, run) {
        (Any(rule), _) | (Watched(rule), Run::Watched) => rule(observed),
        (Measured(rule), Run::Measured(run)) => rule(run, observed),
        (Measured(_), Run::Watched) | (Watched(_), Run::Measured(_)) => None,
    })
}

/// Several rules can give the same finding, from different evidence. The one that ranks highest is kept.
fn first_of_each_id(alarms: impl IntoIterator<Item = Alarm>) -> Vec<Alarm> {
    let mut ids = HashSet::new();
    alarms.into_iter().filter(|alarm| ids.insert(alarm.finding.id)).collect()
}

fn has_any(alarms: &[Alarm], ids: &[FindingId]) -> bool {
    alarms.iter().any(|alarm| ids.contains(&alarm.finding.id))
}
