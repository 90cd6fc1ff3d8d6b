//! Findings, trust and requirements in plain words.

use plimsoll_model::result::{Finding, FindingId, Generator, Judgement, Trust, Verdict};
use plimsoll_model::show;

use super::{Block, Caveat, Column, Note, Section, Tone, capitalised, distinct, listed};

/// A limit is named, so that it can follow "limited by". A doubt is a clause.
fn meaning(id: FindingId, subject: Option<&str>) -> String {
    let of = |what: &str| match subject {
        Some(subject) => format!("the {what} of {subject}"),
        None => format!("the server’s {what}"),
    };
    let words = match id {
        FindingId::TargetCpu => return of("CPU"),
        FindingId::SingleCore => return format!("one full thread of {}", subject.unwrap_or("the server")),
        FindingId::CpuQuota => return of("CPU quota"),
        FindingId::WorkerPool => return of("workers"),
        FindingId::AcceptQueue => return of("listen queue"),
        FindingId::ServerConnectionLimit => return of("connection limit"),
        FindingId::TooLittleLoad => "too little load",
        FindingId::GeneratorCpu => "the generator’s own CPU",
        FindingId::GeneratorLimit if subject == Some(Generator::SCRIPT_SUBJECT) => {
            "an error in the Lua script"
        }
        FindingId::GeneratorLimit => "the generator itself",
        FindingId::ConnectionSetup => "the cost of new connections",
        FindingId::TlsHandshakes => "the cost of TLS handshakes",
        FindingId::UpstreamConnections => "a new back-end connection for each request",
        FindingId::Bandwidth => "the network’s bandwidth",
        FindingId::Disk => "the disk",
        FindingId::Memory => "a lack of memory",
        FindingId::RateLimited => "a rate limit",
        FindingId::ServerSaturated => "a queue at the server",
        FindingId::LoadNotDelivered => "the load was not sent on time",
        FindingId::SharedCpu => "the generator and the server fought for cores",
        FindingId::NoisyHost => "other work took part of the machine",
        FindingId::MostlyErrors => "most requests failed",
        FindingId::OnlyRedirects => "the responses were redirects",
        FindingId::CacheOnly => "a cache answered nearly every request",
        FindingId::IgnoredOrGuessed => "users ignored or guessed something in the responses",
        FindingId::StarvedConnections => "some connections were never served",
        FindingId::KeepaliveRefused => "the server refused keep-alive",
        FindingId::NotSteady => "the figures drifted",
        FindingId::TooFewSamples => "a percentile rests on few requests",
        FindingId::LogMismatch => "the access log tells a different story",
        FindingId::ServerStalls => "closed load hides the server’s stalls",
        FindingId::RequestsDropped => "retries hide requests that the server dropped",
        FindingId::ServerHung => "the server stopped answering",
        FindingId::ProcessDied => "a process of the server died",
        FindingId::ProcessRestarted => "a process of the server was replaced",
        FindingId::WatchLost => "the link to a watched machine dropped",
        FindingId::WorkerLost => "a worker was lost",
        FindingId::WorkerFailing => "one worker’s requests mostly failed",
        FindingId::LogIncomplete => "part of the log could not be read",
        FindingId::LogTimes => "the log’s times have a gap, or differ in their zones",
        FindingId::LogHoldsTests => "the log holds load tests",
        FindingId::OnceFailed => "some users’ once steps failed",
        FindingId::ToolFailed => "the tool that was to send the load failed",
        FindingId::LoginsUnderLoad => "users logged in during the measured time",
        FindingId::OutOfTime => "the time allowed was up",
    };
    words.to_owned()
}

pub(super) fn bottleneck(verdict: &Verdict) -> Option<&Finding> {
    verdict.findings.iter().find(|finding| Some(finding.id) == verdict.bottleneck)
}

/// The bottleneck in a few words.
pub(super) fn limit(verdict: &Verdict) -> Option<String> {
    Some(meaning(verdict.bottleneck?, bottleneck(verdict).and_then(|finding| finding.subject.as_deref())))
}

/// The end of a headline, with its full stop.
pub(super) fn limited_by(verdict: &Verdict) -> String {
    let confirmed = bottleneck(verdict).is_some_and(|finding| finding.confirmed);
    match limit(verdict) {
        _ if verdict.bottleneck == Some(FindingId::TooLittleLoad) => "; more load would get more.".to_owned(),
        Some(limit) if confirmed => format!(", limited by {limit}."),
        Some(limit) => format!(", probably limited by {limit}."),
        None => ".".to_owned(),
    }
}

/// These are mostly only noted, so they are the reason for a doubt only when there is no other.
fn is_slight(id: &FindingId) -> bool {
    matches!(id, FindingId::TooFewSamples | FindingId::CacheOnly | FindingId::IgnoredOrGuessed)
}

/// What casts doubt on the figures, as one clause. Empty when no finding does.
pub(super) fn doubts<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> String {
    let mut doubts: Vec<&Finding> = findings.into_iter().filter(|finding| finding.id.casts_doubt()).collect();
    if !doubts.iter().all(|doubt| is_slight(&doubt.id)) {
        doubts.retain(|doubt| !is_slight(&doubt.id));
    }
    let clause = |doubt: &Finding| match meaning(doubt.id, doubt.subject.as_deref()) {
        limit if doubt.id.is_limit() => format!("the limit was {limit}"),
        clause => clause,
    };
    let mut clauses = distinct(doubts.into_iter().map(clause));
    clauses.truncate(3);
    listed(&clauses)
}

/// The headline of an invalid result. It has no rate, which would be quoted whatever stood below it.
pub(super) fn not_measured(what: &str, verdict: &Verdict) -> String {
    // The gravest doubt is the first.
    match doubts(verdict.findings.iter().find(|finding| finding.id.casts_doubt())) {
        doubts if doubts.is_empty() => format!("{what} did not measure the server."),
        doubts => format!("{what} did not measure the server: {doubts}."),
    }
}

pub(super) fn trust(trust: Trust, doubts: &str) -> Caveat {
    let (label, general) = match trust {
        Trust::Good => ("Trust: good", "No sign that anything but the server shaped these figures"),
        Trust::Doubtful => ("Trust: doubtful", "Something besides the server shaped these figures"),
        Trust::Invalid => ("Trust: invalid", "These figures say nothing about the server’s speed"),
    };
    let text = match trust {
        Trust::Doubtful if !doubts.is_empty() => format!("{}.", capitalised(doubts)),
        _ => format!("{general}."),
    };
    Caveat::new(trust.into(), label, text)
}

pub(super) fn interruption(interrupted: bool) -> Option<Caveat> {
    interrupted.then(|| Caveat::new(Tone::Warning, "Interrupted", "This is the result so far."))
}

/// Whether the requirements held, if there were any.
pub(super) fn outcome(judgements: &[Judgement]) -> Option<Caveat> {
    let failed: Vec<&Judgement> = judgements.iter().filter(|judgement| !judgement.passed).collect();
    let warned: Vec<&Judgement> = judgements.iter().filter(|judgement| judgement.warning).collect();
    let named = |judgements: Vec<&Judgement>| {
        let mut names: Vec<String> = judgements.iter().take(4).map(|each| each.requirement.clone()).collect();
        names.extend((judgements.len() > 4).then(|| format!("{} more", judgements.len() - 4)));
        listed(&names)
    };
    match (judgements.len(), failed.len()) {
        (0, _) => None,
        (_, 0) if !warned.is_empty() => {
            let label = format!("{} with a warning", show::counted(warned.len() as u64, "requirement"));
            Some(Caveat::new(Tone::Warning, label, named(warned)))
        }
        (_, 0) => Some(Caveat::new(Tone::Good, "Requirements met", named(judgements.iter().collect()))),
        (_, count) => {
            let label = format!("{} not met", show::counted(count as u64, "requirement"));
            Some(Caveat::new(Tone::Bad, label, named(failed)))
        }
    }
}

pub(super) fn caveats(verdict: &Verdict, judgements: &[Judgement], interrupted: bool) -> Vec<Caveat> {
    let trust = trust(verdict.trust, &doubts(&verdict.findings));
    [Some(trust), outcome(judgements), interruption(interrupted)].into_iter().flatten().collect()
}

pub(super) fn note(finding: &Finding, verdict: &Verdict) -> Note {
    let is_bottleneck = Some(finding.id) == verdict.bottleneck && finding.id != FindingId::TooLittleLoad;
    let words = meaning(finding.id, finding.subject.as_deref());
    let standing = is_bottleneck.then_some(if finding.confirmed { "confirmed" } else { "suspected" });
    let subject = finding.subject.clone().filter(|subject| !words.contains(subject));
    Note {
        tone: if finding.id.casts_doubt() && !is_slight(&finding.id) && verdict.trust != Trust::Good {
            Tone::Warning
        } else {
            Tone::Plain
        },
        title: if is_bottleneck { format!("Bottleneck: {words}") } else { capitalised(&words) },
        tags: [Some(finding.id.to_string()), subject, standing.map(str::to_owned)]
            .into_iter()
            .flatten()
            .collect(),
        seen: finding.evidence.clone(),
        next: finding.advice.clone(),
    }
}

pub(super) fn findings(verdict: &Verdict) -> Section {
    Section::new("Findings", [Block::notes(verdict.findings.iter().map(|finding| note(finding, verdict)))])
}

pub(super) fn requirements(judgements: &[Judgement]) -> Section {
    let outcome = |each: &Judgement| match (each.passed, each.warning) {
        (false, _) => ("✗ not met", Tone::Bad),
        (true, true) => ("! warning", Tone::Warning),
        (true, false) => ("✓ met", Tone::Good),
    };
    let columns = [
        Column::words("Requirement", judgements, |each| Some(each.requirement.clone())),
        Column::words("Outcome", judgements, |each| Some(outcome(each).0.to_owned()))
            .toned(judgements, |each| outcome(each).1),
        Column::words("Observed", judgements, |each| Some(each.observed.clone())),
    ];
    Section::new("Requirements", [Block::table(columns)])
}
