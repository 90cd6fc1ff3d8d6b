//! A pod's status, from kubectl's JSON.

use serde_json::Value;

/// The name of the container that runs the worker.
pub(super) const CONTAINER: &str = "worker";

/// A container that waits for one of these reasons has failed to start, and its node will try again.
const FAILURES: [&str; 8] = [
    "ErrImagePull",
    "ImagePullBackOff",
    "ErrImageNeverPull",
    "ImageInspectError",
    "InvalidImageName",
    "CreateContainerConfigError",
    "CreateContainerError",
    "RunContainerError",
];

#[derive(Debug, PartialEq, Eq)]
pub(super) enum State {
    Starting,
    /// No node can take it yet.
    Unscheduled(String),
    /// With the reason and the message. The cause may be transient.
    CannotStart(String),
    Running,
    Terminated(Termination),
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Termination {
    pub reason: String,
    /// The last that it printed.
    pub output: String,
}

pub(super) struct Pod {
    pub name: String,
    /// Its index in the Job.
    pub index: Option<usize>,
    pub node: Option<String>,
    pub state: State,
    /// The containers that the cluster has added to run beside the worker.
    pub sidecars: Vec<String>,
    pub cpu_limit: Option<String>,
}

impl From<&Value> for Pod {
    fn from(pod: &Value) -> Self {
        let index = &pod["metadata"]["annotations"]["batch.kubernetes.io/job-completion-index"];
        let containers = |kind| pod["spec"][kind].as_array().into_iter().flatten();
        let (own, added): (Vec<_>, Vec<_>) =
            containers("containers").partition(|container| container["name"] == CONTAINER);
        let native_sidecars =
            containers("initContainers").filter(|container| container["restartPolicy"] == "Always");
        Self {
            sidecars: native_sidecars
                .chain(added)
                .map(|container| text(&container["name"]).to_owned())
                .collect(),
            cpu_limit: own
                .first()
                .and_then(|own| own["resources"]["limits"]["cpu"].as_str())
                .map(str::to_owned),
            name: text(&pod["metadata"]["name"]).to_owned(),
            index: text(index).parse().ok(),
            node: pod["spec"]["nodeName"].as_str().map(str::to_owned),
            state: state(&pod["status"]),
        }
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default().trim()
}

/// The reason and the message of a status, a condition or an event.
pub(super) fn message(object: &Value) -> String {
    let parts = [text(&object["reason"]), text(&object["message"])];
    Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join(": ")
}

fn state(status: &Value) -> State {
    let containers = status["containerStatuses"].as_array().into_iter().flatten();
    let own = containers
        .into_iter()
        .find(|container| container["name"] == CONTAINER)
        .map_or(&Value::Null, |own| &own["state"]);
    let (waiting, ended) = (&own["waiting"], &own["terminated"]);
    let mut conditions = status["conditions"].as_array().into_iter().flatten();
    if status["phase"] == "Failed" && status["reason"].is_string() {
        State::Terminated(Termination { reason: message(status), output: String::new() })
    } else if ended.is_object() {
        let reason = format!("{}, exit code {}", text(&ended["reason"]), ended["exitCode"]);
        State::Terminated(Termination { reason, output: text(&ended["message"]).to_owned() })
    } else if own["running"].is_object() {
        State::Running
    } else if FAILURES.contains(&text(&waiting["reason"])) {
        State::CannotStart(message(waiting))
    } else {
        let unscheduled = conditions
            .find(|condition| condition["type"] == "PodScheduled" && condition["status"] == "False");
        unscheduled.map_or(State::Starting, |condition| State::Unscheduled(message(condition)))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_workers_own_container_decides_and_an_eviction_overrides_it() {
        let containers = |own: Value| json!([{"name": "proxy", "state": {"running": {}}}, {"name": "worker", "state": own}]);
        let creating = containers(json!({"waiting": {"reason": "ContainerCreating"}}));
        assert_eq!(state(&json!({"containerStatuses": creating})), State::Starting);
        let killed = containers(json!({"terminated": {"reason": "OOMKilled", "exitCode": 137}}));
        let reason = |status: Value| match state(&status) {
            State::Terminated(termination) => termination.reason,
            other => panic!("{other:?}"),
        };
        assert_eq!(
            reason(json!({"phase": "Failed", "containerStatuses": killed})),
            "OOMKilled, exit code 137"
        );
        let evicted = json!({"phase": "Failed", "reason": "Evicted", "message": "low on memory", "containerStatuses": killed});
        assert_eq!(reason(evicted), "Evicted: low on memory");
        assert_eq!(state(&json!("nonsense")), State::Starting);
    }
}
