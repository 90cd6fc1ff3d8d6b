//! An Indexed Job of workers, and the user's `kubectl` that reaches it.

use std::io::Cursor;
use std::process::Command;
use std::time::Duration;

use serde_json::{Map, Value, json};

use super::Cluster;
use crate::launch::Halt;
use crate::launch::process::{PATIENCE, Process};

const LABEL: &str = "app.kubernetes.io/instance";
/// Long enough to ask a pod that has ended how it did.
const SECONDS_KEPT: u32 = 10;
/// What asks each service mesh to leave a pod alone. Some read a label, and some an annotation.
const NO_SIDECAR_LABELS: [(&str, &str); 4] = [
    ("sidecar.istio.io/inject", "false"),
    ("istio.io/dataplane-mode", "none"),
    ("kuma.io/sidecar-injection", "disabled"),
    ("injector.nsm.nginx.com/auto-inject", "disabled"),
];
const NO_SIDECAR_ANNOTATIONS: [(&str, &str); 5] = [
    ("sidecar.istio.io/inject", "false"),
    ("linkerd.io/inject", "disabled"),
    ("consul.hashicorp.com/connect-inject", "false"),
    ("openservicemesh.io/sidecar-injection", "disabled"),
    ("appmesh.k8s.aws/sidecarInjectorWebhook", "disabled"),
];
/// For what is asked on the way out, when the cluster may be what has gone.
const BRIEFLY: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub(super) struct Kubectl {
    options: Vec<String>,
}

impl Kubectl {
    pub fn of(cluster: &Cluster) -> Self {
        let given = [("context", &cluster.context), ("namespace", &cluster.namespace)].into_iter();
        Self {
            options: given
                .filter_map(|(name, value)| Some(format!("--{name}={}", value.as_ref()?)))
                .collect(),
        }
    }

    pub fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new("kubectl");
        command.args(words).args(&self.options);
        command
    }

    /// Without a `halt` it cannot be interrupted, and is given less time.
    fn run(&self, words: &[&str], input: String, halt: Option<&Halt>) -> Result<Vec<u8>, String> {
        Process::output_of(self.command(words), Cursor::new(input), halt, halt.map_or(BRIEFLY, |_| PATIENCE))
    }

    pub fn list(&self, kind: &str, selector: &str, halt: Option<&Halt>) -> Result<Vec<Value>, String> {
        let printed = self.run(&["get", kind, selector, "--output=json"], String::new(), halt)?;
        match serde_json::from_slice::<Value>(&printed).map(|mut list| list.get_mut("items").map(Value::take))
        {
            Ok(Some(Value::Array(items))) => Ok(items),
            _ => Err(format!("kubectl's list of {kind} cannot be read")),
        }
    }
}

/// Dropping it deletes the Job. Should that never happen, the Job ends by itself: by its deadline while its pods are
/// awaited, and afterwards because workers end with their input.
pub(crate) struct Job {
    pub(super) name: String,
    pub(super) kubectl: Kubectl,
    note: fn(&str),
}

impl Job {
    pub(super) fn create(cluster: &Cluster, deadline: Duration, note: fn(&str)) -> Result<Self, String> {
        let letters: String = std::iter::repeat_with(|| fastrand::digit(36)).take(8).collect();
        let (name, kubectl) = (format!("plimsoll-{letters}"), Kubectl::of(cluster));
        let manifest = manifest(&name, cluster, deadline).to_string();
        // It is not interrupted: a Job might then exist that nobody knows of.
        Process::output_of(
            kubectl.command(&["create", "--filename=-"]),
            Cursor::new(manifest),
            None,
            PATIENCE,
        )?;
        Ok(Self { name, kubectl, note })
    }

    pub(super) fn pods(&self, halt: &Halt) -> Result<Vec<Value>, String> {
        self.kubectl.list("pods", &format!("--selector={LABEL}={}", self.name), Some(halt))
    }

    /// The warnings about the Job and its pods, or none if events may not be listed.
    pub(super) fn warnings(&self, halt: &Halt) -> Vec<Value> {
        let events =
            self.kubectl.list("events", "--field-selector=type=Warning", Some(halt)).unwrap_or_default();
        let is_ours = |event: &Value| {
            event["involvedObject"]["name"].as_str().is_some_and(|it| it.starts_with(&self.name))
        };
        events.into_iter().filter(is_ours).collect()
    }

    /// How long a study takes is not known.
    pub(super) fn lift_deadline(&self, halt: &Halt) -> Result<(), String> {
        let patch = r#"--patch={"spec":{"activeDeadlineSeconds":null}}"#;
        self.kubectl
            .run(&["patch", "job", &self.name, "--type=merge", patch], String::new(), Some(halt))
            .map(drop)
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        let words = ["delete", "job", &self.name, "--wait=false", "--ignore-not-found"];
        if let Err(cause) = self.kubectl.run(&words, String::new(), None) {
            (self.note)(&format!("the Job {} is left to remove itself: {cause}", self.name));
        }
    }
}

/// It holds nothing of the test: the target, the plan and all secrets go over the stream.
fn manifest(name: &str, cluster: &Cluster, deadline: Duration) -> Value {
    let labels = json!({"app.kubernetes.io/name": "plimsoll", LABEL: name});
    let quantities = |named: &[(&str, Option<String>)]| -> Map<String, Value> {
        named.iter().filter_map(|(name, amount)| Some(((*name).to_owned(), amount.clone()?.into()))).collect()
    };
    let cpu = |millicores: Option<u32>| ("cpu", millicores.map(|amount| format!("{amount}m")));
    let memory = ("memory", cluster.memory.clone());
    let container = json!({
        "name": "worker",
        "image": cluster.image,
        "imagePullPolicy": cluster.pull.unwrap_or("IfNotPresent"),
        "command": ["plimsoll", "worker"],
        // The worker's input ends when the controller's attachment does.
        "stdin": true,
        "stdinOnce": true,
        // A limit on CPU throttles the worker, and that time is in the latencies, so none is set unasked.
        "resources": {
            "requests": quantities(&[cpu(cluster.millicores), memory.clone()]),
            "limits": quantities(&[cpu(cluster.most_millicores), memory]),
        },
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": {
            "allowPrivilegeEscalation": false,
            "capabilities": {"drop": ["ALL"]},
            "readOnlyRootFilesystem": true,
        },
        "volumeMounts": [{"name": "tmp", "mountPath": "/tmp"}],
    });
    let mut security = json!({"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}});
    if let Some(user) = cluster.user {
        security["runAsUser"] = user.into();
    }
    let mut metadata = json!({"labels": labels});
    if !cluster.allows_sidecars {
        NO_SIDECAR_LABELS.into_iter().for_each(|(key, value)| metadata["labels"][key] = value.into());
        NO_SIDECAR_ANNOTATIONS
            .into_iter()
            .for_each(|(key, value)| metadata["annotations"][key] = value.into());
    }
    let pod = json!({
        "containers": [container],
        "volumes": [{"name": "tmp", "emptyDir": {}}],
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": 2,
        "automountServiceAccountToken": false,
        "enableServiceLinks": false,
        "securityContext": security,
        "hostNetwork": cluster.host_network,
        "dnsPolicy": if cluster.host_network { "ClusterFirstWithHostNet" } else { "ClusterFirst" },
        "imagePullSecrets": Vec::from_iter(cluster.pull_secrets.iter().map(|name| json!({"name": name}))),
        "nodeSelector": Map::from_iter(cluster.nodes.iter().map(|(label, value)| (label.clone(), json!(value)))),
        "tolerations": Vec::from_iter(cluster.tolerated.iter().map(|key| json!({"key": key, "operator": "Exists"}))),
        "topologySpreadConstraints": [{
            "maxSkew": 1,
            "topologyKey": "kubernetes.io/hostname",
            "whenUnsatisfiable": "ScheduleAnyway",
            "labelSelector": {"matchLabels": {LABEL: name}},
        }],
    });
    json!({
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": name, "labels": labels},
        "spec": {
            "completionMode": "Indexed",
            "completions": cluster.workers,
            "parallelism": cluster.workers,
            // A pod that is lost is not replaced.
            "backoffLimit": 0,
            "activeDeadlineSeconds": deadline.as_secs(),
            "ttlSecondsAfterFinished": SECONDS_KEPT,
            "template": {"metadata": metadata, "spec": pod},
        },
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_options_reach_the_pod_and_its_cpu_is_not_limited_unasked() {
        let cluster =
            "a?workers=3&cpu=2&memory=1Gi&node=pool=load&tolerate=spot&pull-secret=key".parse().unwrap();
        let job = manifest("plimsoll-x", &cluster, Duration::from_secs(9));
        let pod = &job["spec"]["template"]["spec"];
        let resources = json!({"requests": {"cpu": "2000m", "memory": "1Gi"}, "limits": {"memory": "1Gi"}});
        assert_eq!(pod["containers"][0]["resources"], resources);
        assert_eq!([&pod["nodeSelector"]["pool"], &pod["tolerations"][0]["key"]], ["load", "spot"]);
        assert_eq!(pod["imagePullSecrets"], json!([{"name": "key"}]));
        assert_eq!([&job["spec"]["completions"], &job["spec"]["parallelism"]], [3, 3]);
    }

    #[test]
    fn the_user_the_limit_and_sidecars_can_be_chosen() {
        let template =
            |query: &str| manifest("x", &query.parse().unwrap(), Duration::ZERO)["spec"]["template"].clone();
        let user = |query| template(query)["spec"]["securityContext"].get("runAsUser").cloned();
        assert_eq!(["", "?user=7", "?user=auto"].map(user), [Some(json!(65_532)), Some(json!(7)), None]);
        let limited = template("?cpu-limit=2");
        assert_eq!(limited["spec"]["containers"][0]["resources"]["limits"], json!({"cpu": "2000m"}));
        assert_eq!(limited["metadata"]["labels"]["sidecar.istio.io/inject"], "false");
        assert_eq!(limited["metadata"]["annotations"]["linkerd.io/inject"], "disabled");
        assert_eq!(limited["metadata"]["labels"]["injector.nsm.nginx.com/auto-inject"], "disabled");
        assert!(!template("?sidecars=true").to_string().contains("inject"));
    }
}
