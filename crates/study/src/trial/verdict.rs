//! A study's verdict, made from two runs: the one that gives its answer, and one under more load.

use plimsoll_diagnosis::explain_plateau;
use plimsoll_model::result::{Accounting, Finding, FindingId, RunResult, Trust, Verdict};

use super::spec::StopReason;
use crate::plateau::Plateau;

/// The bottleneck comes from `beyond`, and the trust from `answer`: the errors and waits of an overloaded run say nothing
/// against the answer. There is a `plateau` if the load of `beyond` gave no more throughput.
pub fn combine(answer: &Verdict, beyond: &RunResult, plateau: Option<Plateau>) -> Verdict {
    // On a plateau, the load was not too low.
    let applies = |id: &FindingId| id.is_limit() && (plateau.is_none() || *id != FindingId::TooLittleLoad);
    let mut bottleneck = beyond.verdict.bottleneck.filter(applies);
    let mut findings: Vec<_> =
        beyond.verdict.findings.iter().filter(|finding| applies(&finding.id)).cloned().collect();
    let mut accounting = beyond.verdict.accounting.clone();
    if let Some(plateau) = &plateau {
        (bottleneck, accounting) = lead_with_cause(&mut findings, bottleneck, plateau);
    }
    // Other work on the machine is not an effect of overload, and may be what set the limit.
    let noise = beyond.verdict.findings.iter().find(|finding| finding.id == FindingId::NoisyHost);
    for doubt in answer.findings.iter().filter(|finding| finding.id.is_about_trust()).chain(noise) {
        if findings.iter().all(|finding| finding.id != doubt.id) {
            findings.push(doubt.clone());
        }
    }
    let at_best =
        if bottleneck.is_some_and(is_generator) || noise.is_some() { Trust::Doubtful } else { Trust::Good };
    Verdict { trust: answer.trust.max(at_best), bottleneck, findings, accounting }
}

/// Puts the cause of a plateau first among the heavier run's `findings`, confirmed or not. Returns the bottleneck,
/// and the accounting in which it is marked.
fn lead_with_cause(
    findings: &mut Vec<Finding>,
    bottleneck: Option<FindingId>,
    plateau: &Plateau,
) -> (Option<FindingId>, Option<Accounting>) {
    let (level, mut heavier) = (plateau.heavier.0, plateau.heavier.1.clone());
    let mut explain = || {
        let verdict = explain_plateau(&heavier.measurement, &plateau.description, plateau.lightest_ms);
        heavier.verdict.accounting = verdict.accounting.or(heavier.verdict.accounting.take());
        verdict.findings
    };
    match bottleneck {
        None => *findings = explain(),
        // The listen queue of any saturated server overflows, and a longer one would not raise the plateau.
        Some(FindingId::AcceptQueue) => {
            match findings.iter().position(|finding| finding.id.limits_service_rate()) {
                Some(index) => findings[..=index].rotate_right(1),
                None => drop(
                    findings
                        .splice(..0, explain().into_iter().filter(|cause| cause.id.limits_service_rate())),
                ),
            }
        }
        Some(_) => {}
    }
    let bottleneck = findings.first_mut().map(|first| {
        Plateau { description: plateau.description.clone(), heavier: (level, &heavier), ..*plateau }
            .examine(first);
        first.id
    });
    (bottleneck.filter(|id| *id != FindingId::ServerSaturated), heavier.verdict.accounting)
}

/// A run's verdict without the note on p99.9, which a study shows only if it is required.
pub fn of_trial(result: &RunResult) -> Verdict {
    let required = result.requirements.iter().any(|judgement| judgement.requirement.contains("p99."));
    without(&result.verdict, |finding| !required && finding.subject.as_deref() == Some("p99.9"))
}

/// The verdict without some findings, and without any doubt that only they caused.
pub fn without(verdict: &Verdict, is_irrelevant: impl Fn(&Finding) -> bool) -> Verdict {
    let (removed, findings): (Vec<_>, Vec<_>) = verdict.findings.iter().cloned().partition(is_irrelevant);
    let lowers_trust = |finding: &Finding| {
        finding.id.is_about_trust()
            && !matches!(finding.id, FindingId::CacheOnly | FindingId::IgnoredOrGuessed)
    };
    let is_cleared = verdict.trust == Trust::Doubtful
        && removed.iter().any(|finding| finding.id != FindingId::TooFewSamples)
        && !findings.iter().any(lowers_trust);
    let trust = if is_cleared { Trust::Good } else { verdict.trust };
    Verdict { trust, findings, ..verdict.clone() }
}

/// Adds a doubt as the last finding, in place of any other with the same id.
pub fn add_doubt(verdict: &mut Verdict, id: FindingId, evidence: String, advice: &str) {
    let subject = is_generator(id).then(|| "plimsoll".to_owned());
    verdict.findings.retain(|finding| finding.id != id);
    verdict.findings.push(Finding { id, subject, confirmed: false, evidence, advice: advice.to_owned() });
    verdict.trust = verdict.trust.max(Trust::Doubtful);
}

/// Without this finding, a study that ran out of time would look complete.
pub fn add_stop_reason(verdict: &mut Verdict, stop: Option<&StopReason>) {
    if stop == Some(&StopReason::OutOfTime) {
        let evidence = "--max-time was reached before the last trial.".to_owned();
        add_doubt(
            verdict,
            FindingId::OutOfTime,
            evidence,
            "Add --resume to continue from here, or allow more time.",
        );
    }
}

/// The finding with the name of the variant or scenario that it is from.
pub fn attributed(finding: &Finding, name: &str) -> Finding {
    Finding { evidence: format!("\"{name}\": {}", finding.evidence), ..finding.clone() }
}

pub fn is_generator(id: FindingId) -> bool {
    matches!(id, FindingId::GeneratorCpu | FindingId::GeneratorLimit)
}

/// The verdict of a study that has no usable run.
pub fn invalid() -> Verdict {
    Verdict { trust: Trust::Invalid, ..Verdict::default() }
}

#[cfg(test)]
mod tests {
    use plimsoll_model::result::{Level, Measurement};

    use super::*;

    #[test]
    fn a_full_listen_queue_is_not_what_sets_a_plateau() {
        let finding = |id| {
            let (subject, confirmed, evidence, advice) = Default::default();
            Finding { id, subject, confirmed, evidence, advice }
        };
        let findings = vec![finding(FindingId::AcceptQueue), finding(FindingId::WorkerPool)];
        let verdict = Verdict { bottleneck: Some(FindingId::AcceptQueue), findings, ..Verdict::default() };
        let beyond = RunResult::new(Measurement::default(), Vec::new(), verdict);
        let bottleneck = |plateau| combine(&Verdict::default(), &beyond, plateau).bottleneck;
        let run = (Level::Rate(1.0), &beyond);
        let plateau = Plateau { description: String::new(), lighter: run, heavier: run, lightest_ms: None };
        assert_eq!(bottleneck(Some(plateau)), Some(FindingId::WorkerPool));
        assert_eq!(bottleneck(None), Some(FindingId::AcceptQueue));
    }
}
