//! Workers as the pods of a [`job`], each reached with `kubectl attach`.

mod cluster;
mod job;
mod obstacles;
mod pod;

use std::collections::BTreeSet;
use std::thread;
use std::time::{Duration, Instant};

pub use cluster::Cluster;
pub(crate) use job::Job;
use job::Kubectl;
use plimsoll_model::{Invalid, show};
use pod::{Pod, State};

use super::process::{PATIENCE, Process};
use super::{Launch, Post};

/// How long pods may take to run, with the pull of the image.
const USUAL_WAIT: Duration = Duration::from_secs(120);
/// How long a pod may be without a node, unless `wait` was given for an autoscaler to add one.
const USUAL_WAIT_FOR_A_NODE: Duration = Duration::from_secs(5);
/// After this long, pods that are missing or slow are asked after.
const PROMPTLY: Duration = Duration::from_secs(4);
const LOOK_AGAIN: Duration = Duration::from_millis(400);
const TO_MATCH: &str =
    "build an image of this plimsoll, put it where the nodes can get it, and name it with image=";

/// The first pod is the worker of this `number`.
pub(super) fn start(cluster: &Cluster, number: usize, launch: &Launch) -> Result<Job, Invalid> {
    let wait = cluster.wait.unwrap_or(USUAL_WAIT);
    let job = Job::create(cluster, wait + 2 * PATIENCE, launch.note).map_err(|cause| {
        match obstacles::remedy_for_refusal(&cause) {
            Some(remedy) => Invalid::new(format!("cannot make a Job: {cause}"), remedy),
            None => refused("make a Job", &cause),
        }
    })?;
    (launch.note)(&format!(
        "waiting for {} of the Job {}",
        show::counted(cluster.workers.into(), "pod"),
        job.name
    ));
    thread::scope(|scope| {
        let job = &job;
        await_pods(job, cluster, launch, |index, pod| {
            scope.spawn(move || {
                attach(job, cluster, number + index, pod, launch)
                    .unwrap_or_else(|invalid| launch.fail(invalid))
            });
        })
    })?;
    job.lift_deadline(&launch.halt).map_err(|cause| refused("patch the Job", &cause))?;
    Ok(job)
}

fn refused(deed: &str, cause: &str) -> Invalid {
    let remedy = "check kubectl, its context and the namespace; you must be allowed to create, patch and delete jobs, and to get, list and attach to pods";
    Invalid::new(format!("cannot {deed}: {cause}"), remedy)
}

/// Returns once each pod has been handed to `on_running`.
fn await_pods(
    job: &Job,
    cluster: &Cluster,
    launch: &Launch,
    mut on_running: impl FnMut(usize, Pod),
) -> Result<(), Invalid> {
    let (began, wait) = (Instant::now(), cluster.wait.unwrap_or(USUAL_WAIT));
    let (mut awaited, mut told) = (BTreeSet::from_iter(0..cluster.workers as usize), BTreeSet::new());
    let mut tell = |words: String| told.insert(words.clone()).then(|| (launch.note)(&words));
    // The latest failure that is being waited out.
    let mut passing = None;
    loop {
        let pods = job.pods(&launch.halt).map_err(|cause| refused("list the pods", &cause))?;
        for pod in pods.iter().map(Pod::from) {
            additions(&pod, cluster).for_each(|words| _ = tell(words));
            let failed =
                |what: String, remedy| Err(Invalid::new(format!("the pod {} {what}", pod.name), remedy));
            match &pod.state {
                State::CannotStart(words) if obstacles::hides_cause(words) && passing.is_some() => {}
                State::CannotStart(words) => {
                    let cause =
                        obstacles::hides_cause(words).then(|| last_pull_failure(job, launch)).flatten();
                    let cause = cause.unwrap_or_else(|| words.clone());
                    if !obstacles::will_pass(&cause) {
                        return failed(
                            format!("cannot start: {cause}"),
                            obstacles::remedy_for_container(&cause),
                        );
                    }
                    if passing.is_none() {
                        tell(format!("waiting for Kubernetes to try again after {cause}"));
                    }
                    passing = Some(cause);
                }
                State::Ended(how, said) => return failed(ended(how, said), TO_MATCH),
                State::Unplaced(words) if began.elapsed() > cluster.wait.unwrap_or(USUAL_WAIT_FOR_A_NODE) => {
                    let remedy = "ask for fewer workers, less cpu or memory, or other nodes; or add wait=10m if nodes are on their way";
                    return failed(format!("cannot be placed: {words}"), remedy);
                }
                State::Unplaced(words) if cluster.wait.is_some() => drop(tell(words.clone())),
                State::Running if let Some(index) = pod.index.filter(|index| awaited.remove(index)) => {
                    on_running(index, pod)
                }
                _ => {}
            }
        }
        if awaited.is_empty() {
            return Ok(());
        }
        let warning = (began.elapsed() > PROMPTLY).then(|| job.warnings(&launch.halt).pop()).flatten();
        let words = warning.as_ref().map(pod::words);
        // A quota or a policy refuses a pod before it exists.
        let is_refused = pods.len() < cluster.workers as usize
            && warning.is_some_and(|event| event["reason"] == "FailedCreate");
        if began.elapsed() > wait || (is_refused && cluster.wait.is_none()) {
            let (late, after) = (show::counted(awaited.len() as u64, "pod"), began.elapsed().as_secs());
            let cause = format!("{late} of the Job {} had not run after {after} s", job.name);
            let words = if is_refused { words } else { passing.or(words) };
            let remedy = words.as_deref().filter(|_| is_refused).and_then(obstacles::remedy_for_refusal);
            let cause = words.map_or(cause.clone(), |words| format!("{cause}: {words}"));
            return Err(Invalid::new(
                cause,
                remedy.as_deref().unwrap_or("fix that, or allow more time with wait="),
            ));
        }
        // Each pod would repeat a failure that has been told.
        words.filter(|_| passing.is_none()).map(&mut tell);
        launch.halt.check().map_err(|error| Invalid::new(error.to_string(), "run it again"))?;
        thread::sleep(LOOK_AGAIN);
    }
}

fn last_pull_failure(job: &Job, launch: &Launch) -> Option<String> {
    let warnings = job.warnings(&launch.halt);
    warnings.iter().map(pod::words).rfind(|words| words.contains("Failed to pull image"))
}

/// Notes on what the cluster has added to a pod, and that will be in the latencies.
fn additions(pod: &Pod, cluster: &Cluster) -> impl Iterator<Item = String> {
    let sidecars = (!pod.sidecars.is_empty()).then(|| {
        let names = pod.sidecars.join(", ");
        format!("the cluster added a sidecar to the pods ({names}); if it is a proxy, its time and limits are in the result")
    });
    let limit = pod.cpu_limit.as_ref().filter(|_| cluster.most_millicores.is_none()).map(|limit| {
        format!("the cluster limited each pod's CPU to {limit}, and throttling adds to the latencies; raise it with cpu-limit=")
    });
    sidecars.into_iter().chain(limit)
}

fn ended(how: &str, said: &str) -> String {
    let said: String = said.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(400).collect();
    format!("ended before the test ({how}){}{said}", if said.is_empty() { "" } else { ": " })
}

fn attach(job: &Job, cluster: &Cluster, number: usize, pod: Pod, launch: &Launch) -> Result<(), Invalid> {
    let command = job.kubectl.command(&["attach", &pod.name, "--container=worker", "--stdin", "--quiet"]);
    let (kubectl, name) = (job.kubectl.clone(), pod.name.clone());
    // What it printed last is frames.
    let inquest = Box::new(move || ending(&kubectl, &name).map(|(how, _)| format!("Kubernetes says: {how}")));
    let greeted = Process::greet(command, &launch.halt, Some(inquest)).map_err(|cause| {
        match launch.halt.check().ok().and_then(|()| ending(&job.kubectl, &pod.name)) {
            Some((how, said)) => {
                Invalid::new(format!("the pod {} {}", pod.name, ended(&how, &said)), TO_MATCH)
            }
            None => refused(&format!("attach to the pod {}", pod.name), &cause),
        }
    })?;
    let most_cores = cluster.millicores.or(cluster.most_millicores).map(|amount| amount.div_ceil(1_000));
    launch.welcome(
        number,
        Post { name: pod.name, node: pod.node, most_cores, ..Post::default() },
        greeted,
        TO_MATCH,
    )
}

/// How a pod ended, and what it last printed. Its node takes a second or two to say.
fn ending(kubectl: &Kubectl, name: &str) -> Option<(String, String)> {
    let began = Instant::now();
    while began.elapsed() < Duration::from_secs(3) {
        let found = kubectl.list("pods", &format!("--field-selector=metadata.name={name}"), None).ok()?;
        let Some(pod) = found.first().filter(|pod| pod["metadata"]["deletionTimestamp"].is_null()) else {
            return Some(("it was deleted".to_owned(), String::new()));
        };
        if let State::Ended(how, said) = Pod::from(pod).state {
            return Some((how, said));
        }
        thread::sleep(LOOK_AGAIN);
    }
    None
}
