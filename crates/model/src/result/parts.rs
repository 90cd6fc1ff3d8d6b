//! The metrics of a plan's scenarios, groups and steps.

use std::collections::BTreeMap;

use plimsoll_metrics::Distribution;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::counts::{ErrorKind, Status};
use super::latency::Histograms;
use crate::requirement::{ALL_STEPS, STEPS_AND_GROUPS};
use crate::{Histogram, show};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum PartKind {
    /// A request and the redirects that follow it.
    #[default]
    Request,
    /// The same, and all of its assets.
    Page,
    Group,
    Scenario,
}

/// A scenario, group or step. Each execution is counted once, however many requests it takes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Part {
    pub kind: PartKind,
    pub name: String,
    pub scenario: String,
    /// It is among the `once` steps, which are counted separately and in the warm-up too.
    pub once: bool,
    /// Always `ok` + `failed` + `unfinished`.
    pub begun: u64,
    pub ok: u64,
    pub failed: u64,
    /// In progress when the run ended.
    pub unfinished: u64,
    /// Successes that started in the warm-up and finished in the measured time. Only the rate counts them.
    pub late_ok: u64,
    /// Over the time that its scenario ran.
    pub ok_per_second: Option<f64>,
    /// The requests that it sent, with redirects and assets.
    pub requests: u64,
    /// Failed executions, by the kind of the first error in each.
    pub errors: BTreeMap<ErrorKind, u64>,
    pub error_example: Option<String>,
    /// Finished executions, by the status of their last response after redirects. A group or a scenario has that of its
    /// first step to get 400 or more, or else of its last step. Assets do not count.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, u64>")]
    pub statuses: BTreeMap<Status, u64>,
    /// From start to end, without think time, for successes and timeouts. In an open model, the first step of an
    /// iteration is timed from when the iteration was scheduled.
    pub latency_ms: Distribution,
    /// A lower bound for each statistic of `latency_ms` that unfinished executions would raise.
    pub latency_at_least_ms: BTreeMap<String, f64>,
    /// Responses that a cache on the server's side marked as served from its store.
    pub cache_hits: u64,
    /// Responses that such a cache marked as fetched from the origin.
    pub cache_misses: u64,
    /// Assets that the user's own cache still held, so that no request was sent.
    pub assets_cached: u64,
    /// Responses with status 304 to a conditional request.
    pub not_modified: u64,
    /// What users ignored or guessed in its responses, warm-up included. Only requests and pages have any.
    #[serde(default)]
    pub notes: Vec<Note>,
    pub latency: Histogram,
    /// The times of failures other than timeouts, which `latency` leaves out.
    #[serde(default)]
    pub failure: Histogram,
    /// How long each unfinished execution had taken when the run ended.
    pub waiting: Histogram,
}

impl Part {
    /// Whether a requirement that names `name`, or `scenario/name`, applies to this.
    pub fn has_name(&self, name: &str) -> bool {
        let within = name.strip_prefix(&self.scenario).and_then(|rest| rest.strip_prefix('/'));
        self.name == name || within == Some(&self.name)
    }

    /// Whether `name` is [`ALL_STEPS`] or [`STEPS_AND_GROUPS`], of the run or of its scenario, and it is one of them.
    pub fn is_in_total(&self, name: &str) -> bool {
        let within = name.strip_prefix(&self.scenario).and_then(|rest| rest.strip_prefix('/'));
        match within.unwrap_or(name) {
            ALL_STEPS => matches!(self.kind, PartKind::Request | PartKind::Page),
            STEPS_AND_GROUPS => self.kind != PartKind::Scenario,
            _ => false,
        }
    }

    /// A statistic of the latency by its saved name, and whether the value is only a lower bound.
    pub fn millis(&self, name: &str) -> Option<(f64, bool)> {
        let finished = self.latency_ms.named().into_iter().find(|(known, _)| *known == name)?.1;
        self.latency_at_least_ms.get(name).map(|bound| (*bound, true)).or(finished.map(|ms| (ms, false)))
    }

    /// Adds the counts and samples. [`Part::summarize`] then brings the rest up to date.
    pub fn merge(&mut self, other: &Self) {
        self.begun += other.begun;
        self.ok += other.ok;
        self.failed += other.failed;
        self.unfinished += other.unfinished;
        self.late_ok += other.late_ok;
        self.requests += other.requests;
        other.errors.iter().for_each(|(kind, count)| *self.errors.entry(*kind).or_default() += count);
        self.error_example = self.error_example.take().or_else(|| other.error_example.clone());
        other.statuses.iter().for_each(|(status, count)| *self.statuses.entry(*status).or_default() += count);
        self.cache_hits += other.cache_hits;
        self.cache_misses += other.cache_misses;
        self.assets_cached += other.assets_cached;
        self.not_modified += other.not_modified;
        other.notes.iter().for_each(|note| Note::add(&mut self.notes, &note.text, &note.example, note.count));
        self.latency.merge(&other.latency);
        self.failure.merge(&other.failure);
        self.waiting.merge(&other.waiting);
    }

    pub fn summarize(&mut self, seconds: f64) {
        self.ok_per_second = (seconds > 0.0 && !self.once).then(|| (self.ok + self.late_ok) as f64 / seconds);
        self.latency_ms = self.latency.distribution();
        if self.waiting.count() > 0 {
            self.latency_at_least_ms = self.histograms().raised_by_waits();
        }
    }

    /// All of `parts` merged, if there are any.
    pub fn total<'a>(name: &str, parts: impl IntoIterator<Item = &'a Self>, seconds: f64) -> Option<Self> {
        let mut parts = parts.into_iter();
        let mut total = Self { name: name.to_owned(), scenario: String::new(), ..parts.next()?.clone() };
        parts.for_each(|part| total.merge(part));
        total.summarize(seconds);
        Some(total)
    }

    pub fn histograms(&self) -> Histograms {
        Histograms { latency: self.latency.clone(), waiting: self.waiting.clone(), ..Histograms::default() }
    }
}

/// Something that failed no step, but may have changed what was sent, such as a cookie that was rejected.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Note {
    pub text: String,
    /// The first case, such as a cookie's name. May be empty.
    pub example: String,
    pub count: u64,
}

impl Note {
    pub fn add(notes: &mut Vec<Self>, text: &str, example: &str, count: u64) {
        match notes.iter_mut().find(|note| note.text == text) {
            Some(note) => note.count += count,
            None => notes.push(Self { text: text.to_owned(), example: example.to_owned(), count }),
        }
    }

    /// A sentence for each kind of note that these steps have.
    pub fn sentences(steps: &[Part]) -> Vec<String> {
        let mut all = Vec::new();
        for (step, note) in steps.iter().flat_map(|step| step.notes.iter().map(move |note| (step, note))) {
            let colon = if note.example.is_empty() { "" } else { ": " };
            Self::add(&mut all, &note.text, &format!("{}{colon}{}", step.name, note.example), note.count);
        }
        let sentence = |note: Self| {
            format!("{} ({}, first at {}).", note.text, show::counted(note.count, "time"), note.example)
        };
        all.into_iter().map(sentence).collect()
    }
}

/// An origin that load was not allowed to go to, so that redirects and assets there were not fetched.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Skipped {
    /// `others` stands for all beyond the first hundred.
    pub origin: String,
    pub count: u64,
    pub example: String,
}

/// The latency of successes, by what a cache on the server's side marked them as.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CacheTimes {
    pub hit: Distribution,
    pub miss: Distribution,
}
