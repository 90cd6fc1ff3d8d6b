//! Trust, requirements and findings.

use plimsoll_model::result::{self, FindingId, Generator, Judgement, LimitingStep, Trust, Verdict};
use plimsoll_model::show;

use crate::document::{Block, Fact, Finding, Section, Tile, Tone};
use crate::view::accounting;
use crate::view::format::{REQUEST, distinct, join, list, quoted, rate, roughly, truncated};

const NOT_KNOWN: &str = "not known";
/// The limiting step and the next limit join a headline only if it then still fits two lines of a terminal.
const HEADLINE_END_CHARS: usize = 130;

/// A limit is a noun phrase, so that it can follow "limited by". A doubt is a clause.
fn meaning(id: FindingId, subject: Option<&str>) -> String {
    let of = |what: &str| match subject {
        Some(subject) => format!("the {what} of {subject}"),
        None => format!("the server's {what}"),
    };
    let server = subject.unwrap_or("the server");
    let text = match id {
        FindingId::TargetCpu => return of("CPU"),
        FindingId::SingleCore => return format!("one saturated thread of {server}"),
        FindingId::CpuQuota => return of("CPU quota"),
        FindingId::WorkerPool => return of("worker pool"),
        FindingId::ConnectionPool => return of("connection pool"),
        FindingId::BlockedEventLoop => return of("blocked event loop"),
        FindingId::GarbageCollection => return format!("garbage collection in {server}"),
        FindingId::SlowQuery => return format!("slow queries in {server}"),
        FindingId::ChattyBackend => return format!("the many backend round trips of {server}"),
        FindingId::LockContention => return format!("a lock in {server}"),
        FindingId::DatabaseLock => return format!("a database lock in {server}"),
        FindingId::SlowBackend => return format!("the wait for {}", subject.unwrap_or("a backend")),
        FindingId::UnevenBackends => return named("one slow or overloaded replica", subject),
        FindingId::AcceptQueue => return of("listen queue"),
        FindingId::ServerConnectionLimit => return of("connection limit"),
        FindingId::TooLittleLoad => "too little load",
        FindingId::GeneratorCpu => "the load generator's CPU",
        FindingId::GeneratorLimit if subject == Some(Generator::SCRIPT_SUBJECT) => {
            "an error in the Lua script"
        }
        FindingId::GeneratorLimit => "the load generator",
        FindingId::ConnectionSetup => "the cost of new connections",
        FindingId::TlsHandshakes => "the cost of TLS handshakes",
        FindingId::UpstreamConnections => "a new backend connection per request",
        FindingId::Bandwidth => "network bandwidth",
        FindingId::Disk => "the disk",
        FindingId::Memory => "a lack of memory",
        FindingId::RateLimited => "a rate limit",
        FindingId::ServerSaturated => "a queue at the server",
        FindingId::LoadNotDelivered => "the load was not sent on time",
        FindingId::SharedCpu => "the load generator and the server competed for CPU",
        FindingId::NoisyHost => "other work used part of the machine",
        FindingId::MostlyErrors => "the error rate was too high",
        FindingId::OnlyRedirects => "the responses were redirects",
        FindingId::CacheOnly => "nearly every response came from a cache",
        FindingId::IgnoredOrGuessed => "virtual users ignored or guessed something in the responses",
        FindingId::StarvedConnections => "some connections were never served",
        FindingId::KeepaliveRefused => "the server refused keep-alive",
        FindingId::NotSteady => "the metrics drifted during the run",
        FindingId::TooFewSamples => "there are too few samples for a percentile",
        FindingId::LogMismatch => "the access log disagrees with what was sent",
        FindingId::ServerStalls => "the closed load hides the server's stalls (coordinated omission)",
        FindingId::RequestsDropped => "retries hide requests that the server dropped",
        FindingId::ServerHung => "the server stopped responding",
        FindingId::ProcessDied => "a server process died",
        FindingId::ProcessRestarted => "a server process was restarted",
        FindingId::WatchLost => "the connection to a watched machine was lost",
        FindingId::WorkerLost => "a worker was lost",
        FindingId::WorkerFailing => "most of one worker's requests failed",
        FindingId::LogIncomplete => "part of the log could not be read",
        FindingId::LogTimes => "the log has a gap or mixed time zones",
        FindingId::LogHoldsTests => "the log contains load tests",
        FindingId::OnceFailed => "the once steps of some virtual users failed",
        FindingId::ToolFailed => "the external load generator failed",
        FindingId::LoginsUnderLoad => "virtual users logged in during the measurement",
        FindingId::OutOfTime => "the time limit was reached",
    };
    text.to_owned()
}

fn named(what: &str, subject: Option<&str>) -> String {
    join([Some(what.to_owned()), subject.map(|subject| format!("({subject})"))], " ")
}

fn bottleneck_finding(verdict: &Verdict) -> Option<&result::Finding> {
    verdict.findings.iter().find(|finding| Some(finding.id) == verdict.bottleneck)
}

/// The bottleneck in a few words.
pub fn bottleneck(verdict: &Verdict) -> Option<String> {
    let subject = bottleneck_finding(verdict).and_then(|finding| finding.subject.as_deref());
    Some(meaning(verdict.bottleneck?, subject))
}

fn is_confirmed(verdict: &Verdict) -> bool {
    bottleneck_finding(verdict).is_some_and(|finding| finding.confirmed)
}

/// What would limit next, and at about what rate.
fn next_limit(verdict: &Verdict) -> Option<(String, String)> {
    let next = verdict.accounting.as_ref()?.next_limit.as_ref().filter(|_| verdict.is_valid())?;
    Some((meaning(next.id, Some(&next.subject)), rate(roughly(next.per_second), REQUEST)))
}

fn limiting_step(verdict: &Verdict) -> Option<&LimitingStep> {
    verdict.accounting.as_ref()?.limiting_step.as_ref().filter(|_| verdict.is_valid())
}

/// The end of a clause that gives a rate: the bottleneck, and how sure that is.
pub fn limited_by_alone(verdict: &Verdict) -> String {
    match bottleneck(verdict) {
        _ if verdict.bottleneck == Some(FindingId::TooLittleLoad) => "; it can take more load".to_owned(),
        Some(limit) if is_confirmed(verdict) => format!(", limited by {limit}"),
        Some(limit) => format!(", probably limited by {limit}"),
        None => String::new(),
    }
}

/// The end of a headline, without its full stop.
pub fn limited_by(verdict: &Verdict) -> String {
    let limit = limited_by_alone(verdict);
    if matches!(verdict.bottleneck, None | Some(FindingId::TooLittleLoad)) {
        return limit;
    }
    let step = limiting_step(verdict).filter(|step| step.share > 0.5);
    let additions = [
        step.map(|step| format!(", mostly in step {}", quoted(&step.name))),
        next_limit(verdict).map(|(limit, rate)| format!("; next would be {limit}, at about {rate}")),
    ];
    additions.into_iter().flatten().fold(limit, |text, addition| {
        if text.chars().chain(addition.chars()).count() <= HEADLINE_END_CHARS {
            text + &addition
        } else {
            text
        }
    })
}

/// What follows the bottleneck: the step that takes most of it, and what would limit next.
pub fn outlook(verdict: &Verdict) -> [Fact; 2] {
    let step = limiting_step(verdict).map(|step| {
        format!("{} takes about {} of the limiting resource", quoted(&step.name), show::percent(step.share))
    });
    let condition = match verdict.bottleneck {
        None | Some(FindingId::TooLittleLoad) => "with more load",
        Some(_) => "with this fixed",
    };
    let next =
        next_limit(verdict).map(|(limit, rate)| format!("{condition}, {limit} would limit at about {rate}"));
    [Fact::new("Step", step), Fact::new("Next limit", next)]
}

/// These are usually only remarks, so they are given as the reason for a doubt only when there is no other.
fn is_mild(id: FindingId) -> bool {
    matches!(id, FindingId::TooFewSamples | FindingId::CacheOnly | FindingId::IgnoredOrGuessed)
}

/// What casts doubt on the metrics, as one clause. Empty when no finding does.
pub fn doubts<'a>(findings: impl IntoIterator<Item = &'a result::Finding>) -> String {
    let mut doubts: Vec<_> = findings.into_iter().filter(|finding| finding.id.is_about_trust()).collect();
    if !doubts.iter().all(|doubt| is_mild(doubt.id)) {
        doubts.retain(|doubt| !is_mild(doubt.id));
    }
    let clause = |doubt: &result::Finding| match meaning(doubt.id, doubt.subject.as_deref()) {
        limit if doubt.id.is_limit() => format!("the limit was {limit}"),
        clause => clause,
    };
    let mut clauses = distinct(doubts.into_iter().map(clause));
    clauses.truncate(3);
    list(&clauses)
}

/// The headline of an invalid result. It has no rate, because that would be quoted without the warning.
pub fn invalid_headline(what: &str, verdict: &Verdict) -> String {
    let worst = doubts(verdict.findings.iter().find(|finding| finding.id.is_about_trust()));
    join([Some(format!("{what} did not measure the server")), Some(worst)], ": ") + "."
}

/// The fact that answers the user's question. In an invalid result it says so.
pub fn answer(label: &str, value: String, verdict: &Verdict) -> Fact {
    if verdict.is_valid() {
        Fact::new(label, value).tone(Tone::Strong)
    } else {
        Fact::new(label, format!("{value}; invalid result")).tone(Tone::Bad)
    }
}

/// The same for a tile.
pub fn answer_tile(tile: Tile, verdict: &Verdict) -> Tile {
    if verdict.is_valid() { tile } else { Tile { note: "invalid result".to_owned(), ..tile.bad_if(true) } }
}

/// How far a result can be trusted, and why.
pub struct TrustSummary {
    pub level: Trust,
    pub reason: String,
}

impl TrustSummary {
    pub fn of(verdict: &Verdict) -> Self {
        Self::new(verdict.trust, doubts(&verdict.findings))
    }

    pub fn new(level: Trust, doubts: String) -> Self {
        let reason = match level {
            Trust::Good => "no sign that anything but the server affected these results",
            Trust::Doubtful if doubts.is_empty() => "these results may not describe the server alone",
            Trust::Doubtful => &doubts,
            Trust::Invalid => "these results say nothing about the server's performance",
        };
        Self { level, reason: reason.to_owned() }
    }

    fn tone(&self) -> Tone {
        match self.level {
            Trust::Good => Tone::Good,
            Trust::Doubtful => Tone::Warning,
            Trust::Invalid => Tone::Bad,
        }
    }

    pub fn fact(&self) -> Fact {
        let reason = (self.level != Trust::Good).then(|| self.reason.clone());
        Fact::new("Trust", join([Some(self.level.to_string()), reason], ": ")).tone(self.tone())
    }

    /// The trust, and whether the requirements were met.
    pub fn badges(&self, judgements: &[Judgement]) -> Vec<Fact> {
        let trust = Fact::new(&format!("Trust: {}", self.level), self.reason.clone()).tone(self.tone());
        Fact::known([trust, requirements_badge(judgements)])
    }
}

fn requirements_badge(judgements: &[Judgement]) -> Fact {
    let names = |keep: fn(&&Judgement) -> bool| -> Vec<String> {
        judgements.iter().filter(keep).map(|each| each.requirement.clone()).collect()
    };
    let counted = |names: &[String]| show::counted(names.len() as u64, "requirement");
    let (label, tone, names) = match (names(|each| !each.passed), names(|each| each.warning)) {
        (failed, _) if !failed.is_empty() => (counted(&failed) + " not met", Tone::Bad, failed),
        (_, warned) if !warned.is_empty() => (counted(&warned) + " with a warning", Tone::Warning, warned),
        _ => ("Requirements met".to_owned(), Tone::Good, names(|_| true)),
    };
    Fact::new(&label, truncated(names, 4).join(", ")).tone(tone)
}

pub fn badges(verdict: &Verdict, judgements: &[Judgement]) -> Vec<Fact> {
    TrustSummary::of(verdict).badges(judgements)
}

pub fn interrupted(is_interrupted: bool) -> Fact {
    let text = is_interrupted.then(|| "interrupted; this is the result so far".to_owned());
    Fact::new("Ended early", text).tone(Tone::Warning)
}

pub fn sections(verdict: &Verdict, judgements: &[Judgement]) -> Vec<Section> {
    sections_with(verdict, judgements, NOT_KNOWN, None)
}

/// For a result of several runs.
pub fn sections_of_study(verdict: &Verdict, judgements: &[Judgement]) -> Vec<Section> {
    let scope =
        if verdict.bottleneck.is_some() { "the run that showed the bottleneck" } else { "one of the runs" };
    sections_with(verdict, judgements, NOT_KNOWN, Some(scope))
}

/// `no_bottleneck` is what to say if the verdict names none. `scope` is the run that its accounting is from.
pub fn sections_with(
    verdict: &Verdict,
    judgements: &[Judgement],
    no_bottleneck: &str,
    scope: Option<&str>,
) -> Vec<Section> {
    let bottleneck = match verdict.bottleneck {
        Some(id) if is_confirmed(verdict) => format!("{id}, confirmed"),
        Some(id) => id.to_string(),
        None => no_bottleneck.to_owned(),
    };
    let facts = [TrustSummary::of(verdict).fact(), Fact::new("Bottleneck", bottleneck)];
    let facts = Block::facts(facts.into_iter().chain(outlook(verdict)));
    let blocks = [accounting::block(verdict, scope), facts, findings(verdict)];
    vec![requirements(judgements), Section::new("Verdict", blocks)]
}

pub fn requirements(judgements: &[Judgement]) -> Section {
    let fact = |Judgement { requirement, passed, warning, observed, .. }: &Judgement| {
        let (label, tone) = match (passed, warning) {
            (false, _) => ("NOT MET", Tone::Bad),
            (true, true) => ("Warning", Tone::Warning),
            (true, false) => ("Met", Tone::Plain),
        };
        Fact::new(label, format!("{requirement}: {observed}")).tone(tone)
    };
    Section::new("Requirements", [Block::facts(judgements.iter().map(fact))])
}

pub fn findings(verdict: &Verdict) -> Option<Block> {
    Block::findings(verdict.findings.iter().map(|each| finding(each, verdict)))
}

pub fn finding(finding: &result::Finding, verdict: &Verdict) -> Finding {
    let (id, subject) = (finding.id, finding.subject.as_deref());
    let is_bottleneck = Some(id) == verdict.bottleneck && id != FindingId::TooLittleLoad;
    let is_warning = id.is_about_trust() && !is_mild(id) && verdict.trust != Trust::Good;
    let name = named(&id.to_string(), subject);
    let meaning = meaning(id, subject);
    Finding {
        name: if finding.confirmed { name + ", confirmed" } else { name },
        title: if is_bottleneck { format!("Bottleneck: {meaning}") } else { show::capitalised(&meaning) },
        tone: if is_warning { Tone::Warning } else { Tone::Plain },
        evidence: finding.evidence.clone(),
        advice: finding.advice.clone(),
        // Most short runs have this finding, and it should not look like an alarm.
        is_minor: id == FindingId::TooFewSamples && subject == Some("p99.9") && verdict.trust == Trust::Good,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limited(step: &str, trust: Trust) -> Verdict {
        let (id, subject) = (FindingId::WorkerPool, Some("php-fpm".to_owned()));
        let (evidence, advice) = Default::default();
        let next =
            result::NextLimit { id: FindingId::TargetCpu, subject: "postgres".to_owned(), per_second: 903.7 };
        let accounting = result::Accounting {
            next_limit: Some(next),
            limiting_step: Some(LimitingStep { name: step.to_owned(), share: 0.72 }),
            ..result::Accounting::default()
        };
        let findings = vec![result::Finding { id, subject, confirmed: true, evidence, advice }];
        Verdict { trust, bottleneck: Some(id), findings, accounting: Some(accounting) }
    }

    #[test]
    fn the_step_and_the_next_limit_follow_the_bottleneck_of_a_valid_result() {
        let values = |trust| outlook(&limited("search", trust)).map(|fact| fact.values.concat());
        assert_eq!(
            values(Trust::Good),
            [
                "\"search\" takes about 72% of the limiting resource",
                "with this fixed, the CPU of postgres would limit at about 900 req/s"
            ]
        );
        assert_eq!(values(Trust::Invalid), ["", ""]);
    }

    #[test]
    fn a_headline_has_them_where_they_fit() {
        let end = |step: &str| limited_by(&limited(step, Trust::Good));
        let (limit, next) = (
            ", limited by the worker pool of php-fpm",
            "; next would be the CPU of postgres, at about 900 req/s",
        );
        assert_eq!(end("search"), format!("{limit}, mostly in step \"search\"{next}"));
        assert_eq!(end(&"long ".repeat(20)), format!("{limit}{next}"));
    }

    #[test]
    fn a_mild_doubt_is_the_reason_only_when_it_is_alone() {
        let trust = |ids: &[FindingId]| {
            let finding = |id: &FindingId| {
                let (subject, confirmed, evidence, advice) = Default::default();
                result::Finding { id: *id, subject, confirmed, evidence, advice }
            };
            let findings = ids.iter().map(finding).collect();
            TrustSummary::of(&Verdict { trust: Trust::Doubtful, findings, ..Verdict::default() })
                .fact()
                .values
        };
        assert_eq!(
            trust(&[FindingId::TooFewSamples]),
            ["doubtful: there are too few samples for a percentile"]
        );
        assert_eq!(
            trust(&[FindingId::TooFewSamples, FindingId::ProcessDied]),
            ["doubtful: a server process died"]
        );
        // Not "most requests": it is also found for pages, steps and iterations.
        assert_eq!(trust(&[FindingId::MostlyErrors]), ["doubtful: the error rate was too high"]);
    }
}
