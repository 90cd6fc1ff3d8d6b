//! Waits for the pods of a Job to run, and fails early when they cannot.

use std::collections::BTreeSet;
use std::thread;
use std::time::{Duration, Instant};

use plimsoll_model::{Invalid, show};

use super::failures;
use super::job::Job;
use super::pod::{self, Pod, State};
use crate::host::Cluster;
use crate::launch::launcher::Launcher;

pub(super) const POLL_INTERVAL: Duration = Duration::from_millis(400);
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
/// How long a pod may be without a node, unless `wait` was given so that an autoscaler can add one.
const DEFAULT_SCHEDULING_TIMEOUT: Duration = Duration::from_secs(5);
/// After this long, the cluster's warnings are checked for why pods are missing or slow.
const CHECK_WARNINGS_AFTER: Duration = Duration::from_secs(4);

/// How long the pods may take to run, including the image pull.
pub(super) fn timeout(cluster: &Cluster) -> Duration {
    cluster.wait.unwrap_or(DEFAULT_TIMEOUT)
}

pub(super) struct Startup<'a> {
    job: &'a Job,
    cluster: &'a Cluster,
    launcher: &'a Launcher<'a>,
    started: Instant,
    /// The indexes of the pods that have not run yet.
    pending: BTreeSet<usize>,
    notes_shown: BTreeSet<String>,
    /// The latest failure that Kubernetes is retrying.
    transient_failure: Option<String>,
}

impl<'a> Startup<'a> {
    pub fn new(job: &'a Job, cluster: &'a Cluster, launcher: &'a Launcher) -> Self {
        Self {
            job,
            cluster,
            launcher,
            started: Instant::now(),
            pending: (0..cluster.workers as usize).collect(),
            notes_shown: BTreeSet::new(),
            transient_failure: None,
        }
    }

    /// Returns once each pod has been passed to `on_running`, with its index.
    pub fn wait(mut self, mut on_running: impl FnMut(usize, Pod)) -> Result<(), Invalid> {
        let cancellation = &self.launcher.cancellation;
        loop {
            let pods = self.job.pods(cancellation);
            let pods = pods.map_err(|cause| failures::request_failed("list the pods", &cause))?;
            for pod in pods.iter().map(Pod::from) {
                self.note_changes_by_cluster(&pod);
                self.check_pod(&pod)?;
                if pod.state == State::Running
                    && let Some(index) = pod.index.filter(|index| self.pending.remove(index))
                {
                    on_running(index, pod);
                }
            }
            if self.pending.is_empty() {
                return Ok(());
            }
            self.check_job(pods.len())?;
            cancellation.check().map_err(|error| Invalid::new(error.to_string(), "run it again"))?;
            thread::sleep(POLL_INTERVAL);
        }
    }

    fn check_pod(&mut self, pod: &Pod) -> Result<(), Invalid> {
        let failed =
            |problem: String, remedy| Err(Invalid::new(format!("the pod {} {problem}", pod.name), remedy));
        let scheduling_timeout = self.cluster.wait.unwrap_or(DEFAULT_SCHEDULING_TIMEOUT);
        match &pod.state {
            State::CannotStart(message)
                if failures::hides_cause(message) && self.transient_failure.is_some() => {}
            State::CannotStart(message) => {
                let cause = failures::hides_cause(message).then(|| self.last_pull_failure()).flatten();
                let cause = cause.unwrap_or_else(|| message.clone());
                if !failures::is_transient(&cause) {
                    return failed(format!("cannot start: {cause}"), failures::remedy_for_container(&cause));
                }
                if self.transient_failure.is_none() {
                    self.note_once(format!("waiting for Kubernetes to try again after {cause}"));
                }
                self.transient_failure = Some(cause);
            }
            State::Terminated(termination) => return Err(failures::ended_early(&pod.name, termination)),
            State::Unscheduled(message) if self.started.elapsed() > scheduling_timeout => {
                let remedy = "ask for fewer workers, less cpu or memory, or other nodes; or add wait=10m if nodes are being added";
                return failed(format!("cannot be scheduled: {message}"), remedy);
            }
            State::Unscheduled(message) if self.cluster.wait.is_some() => self.note_once(message.clone()),
            State::Unscheduled(_) | State::Starting | State::Running => {}
        }
        Ok(())
    }

    /// Fails when the time is up, or when a quota or a policy keeps pods from being created.
    fn check_job(&mut self, pods_created: usize) -> Result<(), Invalid> {
        let is_slow = self.started.elapsed() > CHECK_WARNINGS_AFTER;
        let warning = is_slow.then(|| self.job.warnings(&self.launcher.cancellation).pop()).flatten();
        let message = warning.as_ref().map(pod::message);
        let is_rejected = pods_created < self.cluster.workers as usize
            && warning.is_some_and(|event| event["reason"] == "FailedCreate");
        let elapsed = self.started.elapsed();
        if elapsed > timeout(self.cluster) || (is_rejected && self.cluster.wait.is_none()) {
            let late = show::counted(self.pending.len() as u64, "pod");
            let cause =
                format!("{late} of the Job {} had not run after {} s", self.job.name, elapsed.as_secs());
            let message = if is_rejected { message } else { self.transient_failure.take().or(message) };
            let remedy = message.as_deref().filter(|_| is_rejected).and_then(failures::remedy_for_rejection);
            return Err(Invalid::new(
                message.map_or(cause.clone(), |message| format!("{cause}: {message}")),
                remedy.as_deref().unwrap_or("fix that, or allow more time with wait="),
            ));
        }
        // A transient failure has had its note, and each pod's warning would repeat it.
        if let Some(message) = message.filter(|_| self.transient_failure.is_none()) {
            self.note_once(message);
        }
        Ok(())
    }

    fn last_pull_failure(&self) -> Option<String> {
        let warnings = self.job.warnings(&self.launcher.cancellation);
        warnings.iter().map(pod::message).rfind(|message| message.contains("Failed to pull image"))
    }

    /// Reports what the cluster has added to a pod, because it affects the latencies.
    fn note_changes_by_cluster(&mut self, pod: &Pod) {
        if !pod.sidecars.is_empty() {
            let names = pod.sidecars.join(", ");
            self.note_once(format!(
                "the cluster added a sidecar to the pods ({names}); if it is a proxy, its time and limits are in the result"
            ));
        }
        if let Some(limit) = pod.cpu_limit.as_ref().filter(|_| self.cluster.max_millicores.is_none()) {
            self.note_once(format!(
                "the cluster limited each pod's CPU to {limit}, and throttling adds to the latencies; raise it with cpu-limit="
            ));
        }
    }

    fn note_once(&mut self, note: String) {
        if self.notes_shown.insert(note.clone()) {
            (self.launcher.note)(&note);
        }
    }
}
