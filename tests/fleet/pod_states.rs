//! States of pods that the test cluster cannot produce, reported by a fake `kubectl`.

use std::os::unix::fs::PermissionsExt as _;

use serde_json::{Value, json};

use crate::support::{Exit, Folder, Plimsoll, Server};

/// Each listing of pods takes the next state, and the last stays. A pod that is attached to is a local worker.
const KUBECTL: &str = r#"#!/bin/sh
cd "$(dirname "$0")"
case "$1 $2" in
  create*) grep -o 'plimsoll-[a-z0-9]*' | head -n 1 >job ;;
  'get pods') head -n 1 pods; [ "$(wc -l <pods)" = 1 ] || sed -i 1d pods ;;
  'get events') sed "s/JOB/$(cat job)/" events ;;
  attach*) exec "$WORKER" worker ;;
esac
"#;

fn pod(state: Value) -> Value {
    json!({
        "metadata": {"name": "pod-0", "annotations": {"batch.kubernetes.io/job-completion-index": "0"}},
        "status": {"containerStatuses": [{"name": "worker", "state": state}]},
    })
}

fn waiting(reason: &str, message: &str) -> Value {
    pod(json!({"waiting": {"reason": reason, "message": message}}))
}

fn back_off() -> Value {
    waiting("ImagePullBackOff", "Back-off pulling image \"r.test/p:1\"")
}

fn running() -> Value {
    pod(json!({"running": {}}))
}

fn launch(options: &str, states: &[Value], warning: Option<(&str, &str)>) -> Exit {
    let (folder, server) = (Folder::new(), Server::ok());
    std::fs::set_permissions(folder.write("kubectl", KUBECTL), std::fs::Permissions::from_mode(0o755))
        .unwrap();
    let list = |item: Option<&Value>| format!("{}\n", json!({"items": Vec::from_iter(item)}));
    folder.write("pods", states.iter().map(|pod| list(pod.is_object().then_some(pod))).collect::<String>());
    let event = warning.map(
        |(reason, message)| json!({"involvedObject": {"name": "JOB"}, "reason": reason, "message": message}),
    );
    folder.write("events", list(event.as_ref()));
    Plimsoll::new()
        .env("PATH", &format!("{}:{}", folder.root(), std::env::var("PATH").unwrap()))
        .env("WORKER", env!("CARGO_BIN_EXE_plimsoll"))
        .flags(&format!("{} -n 3 -t 1 --watch none --on kubernetes://load?{options}", server.url()))
        .exit()
}

#[test]
fn a_transient_pull_error_is_waited_for() {
    let throttled = waiting("ErrImagePull", "pull QPS exceeded");
    let in_event = Some(("Failed", "Failed to pull image \"r.test/p:1\": pull QPS exceeded"));
    for exit in [
        launch("", &[throttled.clone(), back_off(), running()], None),
        launch("", &[back_off(), running()], in_event),
    ] {
        assert!(exit.code == Some(0) && exit.stderr.contains("pull QPS exceeded"), "{}", exit.stderr);
    }
    launch("wait=1s", &[throttled, back_off()], None).assert_refused(&["pull QPS exceeded", "wait="]);
}

#[test]
fn a_permanent_pull_error_fails_the_launch() {
    let (throttled, absent) =
        (waiting("ErrImagePull", "toomanyrequests"), waiting("ErrImagePull", "p:1: not found"));
    launch("", &[throttled, absent, running()], None).assert_refused(&["not found", "image="]);
    launch("", &[back_off(), running()], None).assert_refused(&["ImagePullBackOff"]);
}

#[test]
fn a_refused_user_names_the_option() {
    let message = "Error creating: unable to validate against any security context constraint: \
                   runAsUser: Invalid value: 65532: must be in the ranges: [1000680000, 1000689999]";
    launch("", &[Value::Null], Some(("FailedCreate", message))).assert_refused(&["1000680000", "user=auto"]);
}

#[test]
fn what_the_cluster_adds_to_a_pod_is_named() {
    let mut pod = running();
    pod["spec"] = json!({
        "initContainers": [{"name": "mesh-init"}, {"name": "istio-proxy", "restartPolicy": "Always"}],
        "containers": [{"name": "linkerd-proxy"}, {"name": "worker", "resources": {"limits": {"cpu": "500m"}}}],
    });
    let exit = launch("", &[pod], None);
    let output = exit.stderr.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(output.contains("(istio-proxy, linkerd-proxy)") && output.contains("CPU to 500m"), "{output}");
    assert_eq!(exit.code, Some(0));
}
