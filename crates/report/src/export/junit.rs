//! Requirements as JUnit XML. It has a failure or an error whenever the command's exit status was not 0.

use maud::{PreEscaped, html};
use plimsoll_model::result::{AnyResult, Fleet, Judgement, SavedResult, ScenarioCapacity, Variant};

use crate::escape::printable_lines;
use crate::view;

struct Case {
    /// The kind of result, a variant or a scenario.
    group: String,
    name: String,
    outcome: Outcome,
    observed: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Passed,
    /// It was not met, but only warns.
    Warned,
    /// The run gave no value to judge, and is not failed for that.
    Skipped,
    Failed,
}

impl Outcome {
    fn of(passed: bool) -> Self {
        if passed { Self::Passed } else { Self::Failed }
    }
}

impl Case {
    fn of(group: &str, judgement: &Judgement) -> Self {
        let Judgement { requirement, passed, warning, value, observed } = judgement.clone();
        let outcome = match value {
            _ if !warning => Outcome::of(passed),
            Some(_) => Outcome::Warned,
            None => Outcome::Skipped,
        };
        Self { group: group.to_owned(), name: requirement, outcome, observed }
    }

    fn of_fleet(fleet: &Fleet) -> Self {
        let observed = fleet.loss().unwrap_or_else(|| "none was lost".to_owned());
        Self {
            group: "workers".to_owned(),
            name: "every worker lasts".to_owned(),
            outcome: Outcome::of(!fleet.incomplete),
            observed,
        }
    }

    /// Whether it has a capacity, and then its requirements.
    fn of_scenario(scenario: &ScenarioCapacity) -> impl Iterator<Item = Self> {
        let answered =
            scenario.search.as_ref().filter(|search| search.has_answer() && search.verdict.is_valid());
        let first = Self {
            group: scenario.name.clone(),
            name: "a capacity is found".to_owned(),
            outcome: Outcome::of(answered.is_some() && scenario.failure.is_none()),
            observed: view::capacity_each::outcome(scenario),
        };
        let judgements = answered.into_iter().flat_map(|search| &search.requirements);
        [first].into_iter().chain(judgements.map(|each| Self::of(&scenario.name, each)))
    }

    fn of_variant(variant: &Variant) -> Self {
        let observed = match &variant.failure {
            Some(failure) => failure.cause.clone(),
            None if !variant.runs.is_empty() && !variant.verdict.is_valid() => "trust is invalid".to_owned(),
            None => plimsoll_model::show::counted(variant.runs.len() as u64, "run"),
        };
        let passed = variant.failure.is_none() && !variant.runs.is_empty() && variant.verdict.is_valid();
        Self {
            group: variant.name.clone(),
            name: "it is measured".to_owned(),
            outcome: Outcome::of(passed),
            observed,
        }
    }
}

struct Suite {
    cases: Vec<Case>,
    seconds: f64,
    interrupted: bool,
}

impl Suite {
    /// The first case is what any result must have to pass, so that a suite is never empty.
    fn of(result: &AnyResult, headline: &str) -> Self {
        let cases = |group: &str, name: &str, passed, judgements: &[Judgement]| {
            let first = Case {
                group: group.to_owned(),
                name: name.to_owned(),
                outcome: Outcome::of(passed && result.verdict().is_valid()),
                observed: headline.to_owned(),
            };
            [first].into_iter().chain(judgements.iter().map(|each| Case::of(group, each))).collect()
        };
        match result {
            AnyResult::Run(result) => Self {
                cases: cases(
                    "run",
                    "the load succeeds",
                    result.succeeded() && result.is_valid() && !result.crash_command_failed(),
                    &result.requirements,
                ),
                seconds: result.measurement.seconds,
                interrupted: result.measurement.interrupted,
            },
            AnyResult::Capacity(result) => Self {
                cases: cases(
                    "capacity",
                    "a capacity is found",
                    result.capacity.per_second.is_some() || result.passed(),
                    &result.requirements,
                ),
                seconds: result.seconds,
                interrupted: result.interrupted,
            },
            AnyResult::CapacityEach(result) => Self {
                cases: result.scenarios.iter().flat_map(Case::of_scenario).collect(),
                seconds: result.seconds,
                interrupted: result.interrupted,
            },
            AnyResult::Sweep(result) => Self {
                cases: cases("sweep", "the load succeeds", result.sweep.peak.is_some(), &result.requirements),
                seconds: result.seconds,
                interrupted: result.interrupted,
            },
            AnyResult::Traffic(result) => Self {
                cases: cases("traffic", "the log holds requests", result.traffic.requests > 0, &[]),
                seconds: 0.0,
                interrupted: false,
            },
            AnyResult::Watch(result) => {
                let succeeded = result.run.tool.exit_status == Some(0) && result.run.requests.ok != Some(0);
                Self {
                    cases: cases("watch", "the tool succeeds", succeeded, &result.requirements),
                    seconds: result.run.seconds,
                    interrupted: result.run.interrupted,
                }
            }
            AnyResult::Compare(result) => {
                let required =
                    result.requirements.iter().map(|each| Case::of(&each.variant, &each.judgement));
                let trials =
                    result.variants.iter().flat_map(|variant| &variant.runs).flat_map(|run| &run.trials);
                Self {
                    cases: result.variants.iter().map(Case::of_variant).chain(required).collect(),
                    seconds: trials.fold(0.0, |sum, trial| sum + trial.seconds),
                    interrupted: result.interrupted,
                }
            }
        }
    }
}

pub fn junit(saved: &SavedResult) -> String {
    let (report, verdict) =
        (view::document(&saved.result, saved.provenance.as_ref()), saved.result.verdict());
    let Suite { mut cases, seconds, interrupted } = Suite::of(&saved.result, &report.headline);
    cases.extend(saved.result.fleet().filter(|fleet| !fleet.workers.is_empty()).map(Case::of_fleet));
    let (errors, time) = (usize::from(interrupted), format!("{seconds:.3}"));
    let count = |outcome| cases.iter().filter(|case| case.outcome == outcome).count();
    let (tests, failures, skipped) = (cases.len() + errors, count(Outcome::Failed), count(Outcome::Skipped));
    let started_at = report.started_at.map(|start| start.strftime("%Y-%m-%dT%H:%M:%S").to_string());
    let document = html! {
        (PreEscaped("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"))
        testsuites name="plimsoll" tests=(tests) failures=(failures) errors=(errors) time=(time) {
            "\n  "
            testsuite name={ (report.kind) ": " (report.subject) } tests=(tests) failures=(failures) errors=(errors) skipped=(skipped)
                time=(time) timestamp=[started_at] {
                @for case in &cases {
                    "\n    "
                    testcase classname={ "plimsoll." (case.group) } name=(case.name) time="0" {
                        @match case.outcome {
                            Outcome::Passed => { system-out { (case.observed) } }
                            Outcome::Warned => { system-out { "Warning, not met: " (case.observed) } }
                            Outcome::Skipped => { skipped message=(case.observed) {} }
                            Outcome::Failed => {
                                failure type="requirement" message=(case.observed) { (case.name) ": " (case.observed) }
                            }
                        }
                    }
                }
                @if interrupted {
                    "\n    "
                    testcase classname="plimsoll" name="it runs to its end" time="0" {
                        error type="interrupted" message="a signal ended it" {}
                    }
                }
                "\n    "
                system-out {
                    (report.headline) "\nTrust: " (verdict.trust)
                    @for finding in &verdict.findings { "\n" (finding.id) ": " (finding.evidence) }
                }
                "\n  "
            }
            "\n"
        }
    };
    printable_lines(&document.0)
}
