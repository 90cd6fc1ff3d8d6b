//! The data that the live view shows.

use std::borrow::Cow;
use std::collections::{BTreeMap, VecDeque};

use plimsoll_model::requirement::{Requirement, Statistic};
use plimsoll_model::result::{
    Accounting, ErrorKind, Finding, FindingId, Host, Measurement, Requests, RunResult, Second, Setup,
    Verdict, Worker,
};
use plimsoll_model::{secrets, show};

/// How many seconds the charts cover.
pub(super) const WINDOW: usize = 120;

#[derive(Default)]
pub(super) struct State {
    pub is_study: bool,
    /// What is tested.
    pub subject: String,
    pub status: String,
    /// When a run will stop, if time decides that.
    pub duration_seconds: Option<f64>,
    /// The share of the work that is done, where that is known.
    pub done: Option<f64>,
    pub time_left: String,
    /// The latest seconds. In a study, one trial's follow another's.
    pub seconds: VecDeque<Second>,
    pub tail: Tail,
    /// The number of seconds since the start.
    pub seconds_seen: usize,
    pub requests: Requests,
    pub errors: BTreeMap<ErrorKind, u64>,
    pub first_errors: BTreeMap<ErrorKind, String>,
    /// Each tier's CPU in the last second, in cores.
    pub tiers: Vec<(String, f64)>,
    /// What else used the CPU of the machine that the target is on, in cores.
    pub other_cores: Option<f64>,
    /// Where the requests have been in this run so far.
    pub accounting: Option<Accounting>,
    pub workers: Vec<Worker>,
    pub findings: Vec<Finding>,
    /// What the latest diagnosis found, shown or not.
    pub candidates: Vec<FindingId>,
    /// One for each finished trial, or finished run of a variant.
    pub lines: Vec<String>,
}

/// The latency statistic that is shown beside the median.
pub(super) struct Tail {
    pub statistic: Statistic,
    /// Of the second that is about to be added.
    pub next_ms: Option<f64>,
    /// One for each of the state's seconds.
    pub ms: VecDeque<Option<f64>>,
}

impl Default for Tail {
    fn default() -> Self {
        Self { statistic: Statistic::Percentile(99.0), next_ms: None, ms: VecDeque::new() }
    }
}

impl Tail {
    /// Takes the first statistic that is required, other than the median.
    pub fn follow(&mut self, requirements: &[Requirement]) {
        let mut required = requirements.iter().filter_map(Requirement::latency);
        self.statistic =
            required.find(|it| *it != Statistic::Percentile(50.0)).unwrap_or(Self::default().statistic);
    }

    pub fn last(&self) -> Option<String> {
        self.ms.back().copied().flatten().map(show::millis)
    }
}

/// The first seconds say little, and in a long run one more second changes little and takes longer to diagnose.
pub(super) fn is_worth_diagnosing(run: &Measurement) -> bool {
    let seconds = run.series.len();
    seconds >= 2 && seconds.is_multiple_of(1 + seconds / 600)
}

impl State {
    pub fn run_started(&mut self, setup: &Setup) {
        self.subject = secrets::mask(&plimsoll_report::subject(setup)).into_owned();
    }

    pub fn add(&mut self, second: &Second, so_far: &Requests) {
        self.requests = *so_far;
        if let Some(duration) = self.duration_seconds {
            let ends_at = second.at + second.seconds;
            self.done = Some(ends_at / duration);
            self.time_left = format!("{} of {}", clock(ends_at), clock(duration));
        } else if !self.is_study {
            self.time_left = clock(second.at + second.seconds);
        }
        // A short last second has too few requests to give a rate.
        if second.seconds >= 0.5 {
            self.seconds.push_back(second.clone());
            self.seconds.drain(..self.seconds.len().saturating_sub(WINDOW));
            self.tail.ms.push_back(self.tail.next_ms);
            self.tail.ms.drain(..self.tail.ms.len().saturating_sub(WINDOW));
            self.seconds_seen += 1;
        }
    }

    /// A finding is shown, and a limit marked, once two diagnoses in a row have found it, so that none flickers. A
    /// study shows the findings of its last complete trial instead.
    pub fn update_from(&mut self, run: &Measurement, verdict: Option<Verdict>) {
        self.read(run);
        let Some(verdict) = verdict else { return };
        let earlier =
            std::mem::replace(&mut self.candidates, verdict.findings.iter().map(|each| each.id).collect());
        self.set_accounting(&verdict, verdict.bottleneck.is_some_and(|id| earlier.contains(&id)));
        if !self.is_study {
            self.set_findings(verdict.findings.into_iter().filter(|finding| earlier.contains(&finding.id)));
        }
    }

    pub fn run_ended(&mut self, result: &RunResult) {
        self.read(&result.measurement);
        self.set_accounting(&result.verdict, true);
        self.set_findings(result.verdict.findings.iter().cloned());
    }

    fn set_accounting(&mut self, verdict: &Verdict, marks_limit: bool) {
        self.accounting = secrets::masked(&verdict.accounting).map(Cow::into_owned).unwrap_or_default();
        let nodes = self.accounting.iter_mut().flat_map(|accounting| &mut accounting.nodes);
        nodes.flat_map(|node| &mut node.places).for_each(|place| place.is_limit &= marks_limit);
    }

    fn set_findings(&mut self, findings: impl Iterator<Item = Finding>) {
        // More samples are still to come.
        let findings: Vec<_> = findings.filter(|finding| finding.id != FindingId::TooFewSamples).collect();
        self.findings = secrets::masked(&findings).map(Cow::into_owned).unwrap_or_default();
    }

    fn read(&mut self, run: &Measurement) {
        self.errors.clone_from(&run.errors);
        self.workers = secrets::masked(&run.fleet.workers).map(Cow::into_owned).unwrap_or_default();
        self.read_tiers(run);
    }

    /// A run's first second may come before its first sample, and then the last run's tiers stay.
    fn read_tiers(&mut self, run: &Measurement) {
        let tiers = run.stack.iter().flat_map(|stack| stack.tiers()).filter_map(|(host, tier)| {
            let mut whole = host.series.iter().zip(&tier.series).filter(|(moment, _)| moment.seconds >= 0.5);
            Some((secrets::mask(&host.name_of(tier)).into_owned(), whole.next_back()?.1.cpu?))
        });
        let tiers: Vec<_> = tiers.collect();
        if !tiers.is_empty() {
            self.tiers = tiers;
            self.other_cores = run.stack.as_ref().and_then(|stack| other_cores(stack.front()?.0));
        }
    }

    /// The last second, on one line.
    pub fn plain_line(&self) -> String {
        let Some(second) = self.seconds.back() else { return self.status.clone() };
        let (name, tail) = (self.tail.statistic, self.tail.last().unwrap_or("-".to_owned()));
        format!(
            "{}  {:>8} req/s  {name} {tail:<8}  {} ok, {} failed, {} waiting",
            self.time_left,
            show::number(second.ok as f64 / second.seconds),
            show::count(self.requests.ok),
            show::count(self.requests.failed),
            show::count(second.in_flight + second.backlog),
        )
    }
}

/// What is left over in the last second. The kernel's network work is in it, unlike in the result's own value.
fn other_cores(host: &Host) -> Option<f64> {
    let last = host.series.iter().rposition(|moment| moment.seconds >= 0.5)?;
    let tiers: f64 = host.tiers.iter().filter_map(|tier| tier.series.get(last)?.cpu).sum();
    Some(host.series[last].busy? - tiers - host.series[last].generator.unwrap_or(0.0))
}

pub(super) fn clock(seconds: f64) -> String {
    match seconds.round() as u64 {
        whole @ ..3_600 => format!("{}:{:02}", whole / 60, whole % 60),
        whole => format!("{}:{:02}:{:02}", whole / 3_600, whole / 60 % 60, whole % 60),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_finding_is_shown_from_its_second_diagnosis_until_it_is_gone() {
        let verdict = |ids: &[FindingId]| {
            let finding = |id: &FindingId| {
                let (subject, confirmed, evidence, advice) = Default::default();
                Finding { id: *id, subject, confirmed, evidence, advice }
            };
            Some(Verdict { findings: ids.iter().map(finding).collect(), ..Verdict::default() })
        };
        let mut state = State::default();
        let shown = [&[FindingId::Disk][..], &[FindingId::Disk, FindingId::Memory], &[]].map(|ids| {
            state.update_from(&Measurement::default(), verdict(ids));
            state.findings.iter().map(|finding| finding.id).collect::<Vec<_>>()
        });
        assert_eq!(shown, [vec![], vec![FindingId::Disk], vec![]]);
    }
}
