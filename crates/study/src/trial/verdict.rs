//! A study's verdict, made from two runs: the one that gives its answer, and one under more load.

use plimsoll_diagnosis::explain_plateau;
use plimsoll_model::result::{Finding, FindingId, RunResult, Trust, Verdict};

use super::spec::StopReason;

/// Whether more load gave no more throughput, or too little to count. Both arguments are ratios.
pub fn is_flat(load_ratio: f64, throughput_ratio: f64) -> bool {
    load_ratio > 1.05 && throughput_ratio.ln() < 0.4 * load_ratio.ln()
}

/// The bottleneck comes from `beyond`, and the trust from `answer`: the errors and waits of an overloaded run say nothing
/// against the answer. If the higher load gave no more throughput, `plateau` is a clause that says so.
pub fn combine(answer: &Verdict, beyond: &RunResult, plateau: Option<String>) -> Verdict {
    let is_plateau = plateau.is_some();
    // On a plateau, the load was not too low.
    let applies = |id: &FindingId| id.is_limit() && (!is_plateau || *id != FindingId::TooLittleLoad);
    let mut bottleneck = beyond.verdict.bottleneck.filter(applies);
    let mut findings: Vec<_> =
        beyond.verdict.findings.iter().filter(|finding| applies(&finding.id)).cloned().collect();
    match (plateau, bottleneck) {
        (Some(plateau), None) => {
            let finding = explain_plateau(&beyond.measurement, &plateau, None);
            bottleneck = Some(finding.id).filter(|id| *id != FindingId::ServerSaturated);
            findings = vec![finding];
        }
        // The listen queue of any saturated server overflows, and a longer one would not raise the plateau.
        (Some(plateau), Some(FindingId::AcceptQueue)) => {
            let cause = match findings.iter().position(|finding| finding.id.limits_service_rate()) {
                Some(index) => findings.remove(index),
                None => explain_plateau(&beyond.measurement, &plateau, None),
            };
            if cause.id.limits_service_rate() {
                bottleneck = Some(cause.id);
                findings.insert(0, cause);
            }
        }
        _ => {}
    }
    if let Some(first) = findings.first_mut() {
        first.confirmed = is_plateau;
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
    let accounting = beyond.verdict.accounting.clone();
    Verdict { trust: answer.trust.max(at_best), bottleneck, findings, accounting }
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

pub fn is_generator(id: FindingId) -> bool {
    matches!(id, FindingId::GeneratorCpu | FindingId::GeneratorLimit)
}

/// The verdict of a study that has no usable run.
pub fn invalid() -> Verdict {
    Verdict { trust: Trust::Invalid, ..Verdict::default() }
}

#[cfg(test)]
mod tests {
    use plimsoll_model::result::Measurement;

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
        assert_eq!(bottleneck(Some(String::new())), Some(FindingId::WorkerPool));
        assert_eq!(bottleneck(None), Some(FindingId::AcceptQueue));
    }
}
