//! The requirements and the verdict, which end every report.

use plimsoll_model::result::{FindingId, Judgement, Model, RunResult, Trust, Verdict};

use super::page::{BAD, GOOD, PLAIN, Page, STRONG, WARNING};

pub(super) fn requirements(page: &mut Page, judgements: &[Judgement]) {
    if !judgements.is_empty() {
        page.gap();
    }
    for Judgement { requirement, passed, warning, observed, .. } in judgements {
        let (label, style) = match (passed, warning) {
            (false, _) => ("NOT MET", BAD),
            (true, true) => ("Warning", WARNING),
            (true, false) => ("Met", PLAIN),
        };
        page.styled_row(label, style, &format!("{requirement}: {observed}"));
    }
}

/// A run's verdict. A server that kept to a schedule met no bottleneck, which is not the same as an unknown one.
pub(super) fn of_run(page: &mut Page, result: &RunResult) {
    let (run, found) = (&result.measurement, &result.verdict);
    if run.crash.is_some() {
        return write(page, found, "not looked for in a crash test");
    }
    let kept_up = run.setup.load.model == Model::Open
        && found.trust == Trust::Good
        && run.requests.failed + run.requests.unsent == 0
        && found.findings.iter().all(|finding| finding.id != FindingId::ServerSaturated);
    if kept_up { write(page, found, "none seen at this rate") } else { verdict(page, found) }
}

pub(super) fn verdict(page: &mut Page, verdict: &Verdict) {
    write(page, verdict, "not known");
}

pub(super) fn trust(page: &mut Page, trust: Trust) {
    let (style, trust) = match trust {
        Trust::Good => (GOOD, "good"),
        Trust::Doubtful => (WARNING, "doubtful: something besides the server shaped these figures"),
        Trust::Invalid => (BAD, "invalid: these figures say nothing about the server's speed"),
    };
    page.styled_row("Trust", style, trust);
}

fn write(page: &mut Page, verdict: &Verdict, no_bottleneck: &str) {
    page.gap();
    trust(page, verdict.trust);
    page.row("Bottleneck", &verdict.bottleneck.map_or(no_bottleneck.to_owned(), |id| id.to_string()));
    findings(page, verdict);
}

pub(super) fn findings(page: &mut Page, verdict: &Verdict) {
    for finding in &verdict.findings {
        page.gap();
        // Most short runs have this remark, and it should not look like an alarm.
        if finding.id == FindingId::TooFewSamples
            && finding.subject.as_deref() == Some("p99.9")
            && verdict.trust == Trust::Good
        {
            page.row("Note", &finding.evidence);
            continue;
        }
        let subject = finding.subject.as_ref().map_or(String::new(), |subject| format!(" ({subject})"));
        page.line(
            STRONG,
            &format!("  {}{subject}{}", finding.id, if finding.confirmed { ", confirmed" } else { "" }),
        );
        page.row("  Seen", &finding.evidence);
        page.row("  Next", &finding.advice);
    }
}
