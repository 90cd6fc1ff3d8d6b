//! The Indexed Job whose pods are the workers.

use std::time::Duration;

use plimsoll_remote::{Cancellation, Kubectl};
use serde_json::{Map, Value, json};

use super::pod::CONTAINER;
use crate::host::Cluster;

const LABEL: &str = "app.kubernetes.io/instance";
/// Long enough to look up how a pod ended.
const TTL_SECONDS: u32 = 10;
/// How to opt a pod out of each service mesh. Some read a label, and some an annotation.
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

/// Dropping it deletes the Job. If that never happens, the Job ends by itself: at its deadline while the pods are
/// starting, and afterwards because a worker exits when its input closes.
pub(crate) struct Job {
    pub(super) name: String,
    pub(super) kubectl: Kubectl,
    note: fn(&str),
}

impl Job {
    pub(super) fn create(cluster: &Cluster, deadline: Duration, note: fn(&str)) -> Result<Self, String> {
        let suffix: String = std::iter::repeat_with(|| fastrand::digit(36)).take(8).collect();
        let name = format!("plimsoll-{suffix}");
        let kubectl = Kubectl::new(cluster.context.as_deref(), cluster.namespace.as_deref());
        kubectl.create(&manifest(&name, cluster, deadline))?;
        Ok(Self { name, kubectl, note })
    }

    pub(super) fn pods(&self, cancellation: &Cancellation) -> Result<Vec<Value>, String> {
        self.kubectl.list("pods", &format!("--selector={LABEL}={}", self.name), Some(cancellation))
    }

    /// The warnings about the Job and its pods, or none if the user may not list events.
    pub(super) fn warnings(&self, cancellation: &Cancellation) -> Vec<Value> {
        let events = self.kubectl.list("events", "--field-selector=type=Warning", Some(cancellation));
        let is_ours = |event: &Value| {
            event["involvedObject"]["name"].as_str().is_some_and(|name| name.starts_with(&self.name))
        };
        events.unwrap_or_default().into_iter().filter(is_ours).collect()
    }

    /// The deadline is only for the start, because the length of a study is not known.
    pub(super) fn remove_deadline(&self, cancellation: &Cancellation) -> Result<(), String> {
        let patch = r#"--patch={"spec":{"activeDeadlineSeconds":null}}"#;
        self.kubectl.run(&["patch", "job", &self.name, "--type=merge", patch], Some(cancellation)).map(drop)
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        let args = ["delete", "job", &self.name, "--wait=false", "--ignore-not-found"];
        if let Err(cause) = self.kubectl.run(&args, None) {
            (self.note)(&format!(
                "the Job {} could not be deleted, and will remove itself: {cause}",
                self.name
            ));
        }
    }
}

/// It contains nothing about the test: the target, the plan and all secrets go over the attached stream.
fn manifest(name: &str, cluster: &Cluster, deadline: Duration) -> Value {
    let labels = json!({"app.kubernetes.io/name": "plimsoll", LABEL: name});
    let quantities = |named: &[(&str, Option<String>)]| -> Map<String, Value> {
        named.iter().filter_map(|(name, amount)| Some(((*name).to_owned(), amount.clone()?.into()))).collect()
    };
    let cpu = |millicores: Option<u32>| ("cpu", millicores.map(|amount| format!("{amount}m")));
    let memory = ("memory", cluster.memory.clone());
    let container = json!({
        "name": CONTAINER,
        "image": cluster.image,
        "imagePullPolicy": cluster.pull.unwrap_or("IfNotPresent"),
        "command": ["plimsoll", "worker"],
        // The worker's input closes when the controller detaches.
        "stdin": true,
        "stdinOnce": true,
        // A limit on CPU throttles the worker, and that time is in the latencies, so none is set by default.
        "resources": {
            "requests": quantities(&[cpu(cluster.millicores), memory.clone()]),
            "limits": quantities(&[cpu(cluster.max_millicores), memory]),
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
        "tolerations": Vec::from_iter(cluster.tolerations.iter().map(|key| json!({"key": key, "operator": "Exists"}))),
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
            "ttlSecondsAfterFinished": TTL_SECONDS,
            "template": {"metadata": metadata, "spec": pod},
        },
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_options_reach_the_pod_and_its_cpu_is_not_limited_by_default() {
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
