//! What Kubernetes says of a pod, in its own words.

use serde_json::Value;

/// A container that waits for one of these has failed to start, and its node will try again.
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
    /// No node will take it, as yet.
    Unplaced(String),
    /// With the reason and the message. The cause may pass.
    CannotStart(String),
    Running,
    /// With how, and what it last printed.
    Ended(String, String),
}

pub(super) struct Pod {
    pub name: String,
    /// Its place in the Job.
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
        let (own, added): (Vec<_>, Vec<_>) = containers("containers").partition(|it| it["name"] == "worker");
        let lasting = containers("initContainers").filter(|container| container["restartPolicy"] == "Always");
        Self {
            sidecars: lasting.chain(added).map(|container| text(&container["name"]).to_owned()).collect(),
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
pub(super) fn words(said: &Value) -> String {
    let parts = [text(&said["reason"]), text(&said["message"])];
    Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join(": ")
}

fn state(status: &Value) -> State {
    let containers = status["containerStatuses"].as_array().into_iter().flatten();
    let own = containers
        .into_iter()
        .find(|container| container["name"] == "worker")
        .map_or(&Value::Null, |own| &own["state"]);
    let (waiting, ended) = (&own["waiting"], &own["terminated"]);
    let mut conditions = status["conditions"].as_array().into_iter().flatten();
    if status["phase"] == "Failed" && status["reason"].is_string() {
        State::Ended(words(status), String::new())
    } else if ended.is_object() {
        let how = format!("{}, exit code {}", text(&ended["reason"]), ended["exitCode"]);
        State::Ended(how, text(&ended["message"]).to_owned())
    } else if own["running"].is_object() {
        State::Running
    } else if FAILURES.contains(&text(&waiting["reason"])) {
        State::CannotStart(words(waiting))
    } else {
        let unplaced = conditions
            .find(|condition| condition["type"] == "PodScheduled" && condition["status"] == "False");
        unplaced.map_or(State::Starting, |condition| State::Unplaced(words(condition)))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_workers_own_container_decides_and_an_eviction_outranks_it() {
        let containers = |own: Value| json!([{"name": "proxy", "state": {"running": {}}}, {"name": "worker", "state": own}]);
        let creating = containers(json!({"waiting": {"reason": "ContainerCreating"}}));
        assert_eq!(state(&json!({"containerStatuses": creating})), State::Starting);
        let killed = containers(json!({"terminated": {"reason": "OOMKilled", "exitCode": 137}}));
        let how = |status: Value| match state(&status) {
            State::Ended(how, _) => how,
            other => panic!("{other:?}"),
        };
        assert_eq!(how(json!({"phase": "Failed", "containerStatuses": killed})), "OOMKilled, exit code 137");
        let evicted = json!({"phase": "Failed", "reason": "Evicted", "message": "low on memory", "containerStatuses": killed});
        assert_eq!(how(evicted), "Evicted: low on memory");
        assert_eq!(state(&json!("nonsense")), State::Starting);
    }
}
