//! One verdict from two runs: the one that gives the answer, and one under more load.

use plimsoll_model::result::{Finding, FindingId, RunResult, Trust, Verdict};

use crate::Halt;

/// Whether more load brought no more throughput, or too little to call a gain. Both arguments are ratios.
pub(crate) fn is_flat(load_ratio: f64, throughput_ratio: f64) -> bool {
    load_ratio > 1.05 && throughput_ratio.ln() < 0.4 * load_ratio.ln()
}

/// The bottleneck comes from `beyond`, and the trust from `answer`: an overloaded run is full of errors and
/// waits that say nothing against the answer. `plateau` says in words that the step up brought no more
/// throughput, if that is so.
pub(crate) fn combine(answer: &Verdict, beyond: &RunResult, plateau: Option<String>) -> Verdict {
    let flat = plateau.is_some();
    // Where more load was seen to bring no more, there was not too little.
    let stands = |id: &FindingId| id.is_limit() && (!flat || *id != FindingId::TooLittleLoad);
    let mut bottleneck = beyond.verdict.bottleneck.filter(stands);
    let mut findings: Vec<_> =
        beyond.verdict.findings.iter().filter(|finding| stands(&finding.id)).cloned().collect();
    match (plateau, bottleneck) {
        (Some(plateau), None) => {
            let finding = plimsoll_diagnosis::explain_plateau(&beyond.measurement, &plateau);
            bottleneck = Some(finding.id).filter(|id| *id != FindingId::ServerSaturated);
            findings = vec![finding];
        }
        // Any listen queue overflows behind a server that can do no more, and a longer one would not raise the plateau.
        (Some(plateau), Some(FindingId::AcceptQueue)) => {
            let cause = match findings.iter().position(|finding| finding.id.limits_service_rate()) {
                Some(index) => findings.remove(index),
                None => plimsoll_diagnosis::explain_plateau(&beyond.measurement, &plateau),
            };
            if cause.id.limits_service_rate() {
                bottleneck = Some(cause.id);
                findings.insert(0, cause);
            }
        }
        _ => {}
    }
    if let Some(first) = findings.first_mut() {
        first.confirmed = flat;
    }
    // Other work on the machine is no effect of overload, and may be what set the limit.
    let noise = beyond.verdict.findings.iter().find(|finding| finding.id == FindingId::NoisyHost);
    for doubt in answer.findings.iter().filter(|finding| finding.id.casts_doubt()).chain(noise) {
        if findings.iter().all(|finding| finding.id != doubt.id) {
            findings.push(doubt.clone());
        }
    }
    let at_best =
        if bottleneck.is_some_and(is_generator) || noise.is_some() { Trust::Doubtful } else { Trust::Good };
    Verdict { trust: answer.trust.max(at_best), bottleneck, findings }
}

/// A run's verdict, less the note on p99.9: a study shows that percentile only where it is required.
pub(crate) fn of_trial(result: &RunResult) -> Verdict {
    let required = result.requirements.iter().any(|judgement| judgement.requirement.contains("p99."));
    without(&result.verdict, |finding| !required && finding.subject.as_deref() == Some("p99.9"))
}

/// The verdict without some findings, and without the doubt that they alone had cast.
pub(crate) fn without(verdict: &Verdict, is_moot: impl Fn(&Finding) -> bool) -> Verdict {
    let (moot, findings): (Vec<_>, Vec<_>) = verdict.findings.iter().cloned().partition(is_moot);
    let doubts = |finding: &Finding| {
        finding.id.casts_doubt() && !matches!(finding.id, FindingId::CacheOnly | FindingId::IgnoredOrGuessed)
    };
    let cleared = verdict.trust == Trust::Doubtful
        && moot.iter().any(|finding| finding.id != FindingId::TooFewSamples)
        && !findings.iter().any(doubts);
    Verdict {
        trust: if cleared { Trust::Good } else { verdict.trust },
        bottleneck: verdict.bottleneck,
        findings,
    }
}

/// Adds a doubt, as the last finding and in place of any other of its kind.
pub(crate) fn doubt(verdict: &mut Verdict, id: FindingId, evidence: String, advice: &str) {
    let subject = is_generator(id).then(|| "plimsoll".to_owned());
    verdict.findings.retain(|finding| finding.id != id);
    verdict.findings.push(Finding { id, subject, confirmed: false, evidence, advice: advice.to_owned() });
    verdict.trust = verdict.trust.max(Trust::Doubtful);
}

/// A study that ran out of time says so, since it otherwise ends like a whole one.
pub(crate) fn heed_halt(verdict: &mut Verdict, halt: Option<&Halt>) {
    if halt == Some(&Halt::OutOfTime) {
        let evidence = "The time that --max-time allows was up before the last trial.".to_owned();
        doubt(
            verdict,
            FindingId::OutOfTime,
            evidence,
            "Add --resume to go on from here, or allow more time.",
        );
    }
}

pub(crate) fn is_generator(id: FindingId) -> bool {
    matches!(id, FindingId::GeneratorCpu | FindingId::GeneratorLimit)
}

/// The verdict of a study that has no run to go by.
pub(crate) fn of_nothing() -> Verdict {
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
        let verdict = Verdict { trust: Trust::Good, bottleneck: Some(FindingId::AcceptQueue), findings };
        let beyond = RunResult::new(Measurement::default(), Vec::new(), verdict);
        let bottleneck = |plateau| combine(&Verdict::default(), &beyond, plateau).bottleneck;
        assert_eq!(bottleneck(Some(String::new())), Some(FindingId::WorkerPool));
        assert_eq!(bottleneck(None), Some(FindingId::AcceptQueue));
    }
}
