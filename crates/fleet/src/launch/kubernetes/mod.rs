//! Workers as the pods of a [`Job`], each reached with `kubectl attach`.

mod failures;
mod job;
mod pod;
mod startup;

use std::thread;
use std::time::{Duration, Instant};

use failures::{IMAGE_REMEDY, ended_early, request_failed};
pub(crate) use job::Job;
use plimsoll_model::{Invalid, show};
use plimsoll_remote::{COMMAND_TIMEOUT, Kubectl};
use pod::{CONTAINER, Pod, State, Termination};
use startup::{POLL_INTERVAL, Startup};

use super::connection::Connection;
use super::launcher::{Launcher, Placement};
use crate::host::Cluster;

/// A node takes a second or two to report that a container has ended.
const TERMINATION_TIMEOUT: Duration = Duration::from_secs(3);

/// The pods become the workers from `first_index` on.
pub(super) fn launch(cluster: &Cluster, first_index: usize, launcher: &Launcher) -> Result<Job, Invalid> {
    let deadline = startup::timeout(cluster) + 2 * COMMAND_TIMEOUT;
    let job =
        Job::create(cluster, deadline, launcher.note).map_err(
            |cause| match failures::remedy_for_rejection(&cause) {
                Some(remedy) => Invalid::new(format!("cannot create a Job: {cause}"), remedy),
                None => request_failed("create a Job", &cause),
            },
        )?;
    let pods = show::counted(cluster.workers.into(), "pod");
    (launcher.note)(&format!("waiting for {pods} of the Job {}", job.name));
    thread::scope(|scope| {
        let kubectl = &job.kubectl;
        Startup::new(&job, cluster, launcher).wait(|index, pod| {
            scope.spawn(move || {
                attach(kubectl, cluster, first_index + index, pod, launcher)
                    .unwrap_or_else(|error| launcher.fail(error))
            });
        })
    })?;
    job.remove_deadline(&launcher.cancellation).map_err(|cause| request_failed("patch the Job", &cause))?;
    Ok(job)
}

fn attach(
    kubectl: &Kubectl,
    cluster: &Cluster,
    index: usize,
    pod: Pod,
    launcher: &Launcher,
) -> Result<(), Invalid> {
    let command = kubectl.attach(&pod.name, CONTAINER);
    let mut connection =
        Connection::open(command, &launcher.cancellation).map_err(|cause| {
            match launcher.cancellation.check().ok().and_then(|()| termination(kubectl, &pod.name)) {
                Some(termination) => ended_early(&pod.name, &termination),
                None => request_failed(&format!("attach to the pod {}", pod.name), &cause),
            }
        })?;
    let (kubectl, name) = (kubectl.clone(), pod.name.clone());
    // The pod's last output is left out, because by then it is binary frames.
    connection.exit_reason =
        Box::new(move || termination(&kubectl, &name).map(|end| format!("Kubernetes says: {}", end.reason)));
    let max_cores = cluster.millicores.or(cluster.max_millicores).map(|amount| amount.div_ceil(1_000));
    let placement = Placement { name: pod.name, node: pod.node, max_cores, ..Placement::default() };
    launcher.register(index, placement, connection, IMAGE_REMEDY)
}

/// How a pod ended, if it has.
fn termination(kubectl: &Kubectl, name: &str) -> Option<Termination> {
    let started = Instant::now();
    while started.elapsed() < TERMINATION_TIMEOUT {
        let found = kubectl.list("pods", &format!("--field-selector=metadata.name={name}"), None).ok()?;
        let Some(pod) = found.first().filter(|pod| pod["metadata"]["deletionTimestamp"].is_null()) else {
            return Some(Termination { reason: "it was deleted".to_owned(), output: String::new() });
        };
        if let State::Terminated(termination) = Pod::from(pod).state {
            return Some(termination);
        }
        thread::sleep(POLL_INTERVAL);
    }
    None
}
