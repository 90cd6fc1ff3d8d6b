//! Real pods, in the cluster that `tests/cluster/run` starts. They are described in `pods/pods.yaml`.

use std::fs;
use std::process::{Command, Stdio};

use plimsoll_model::result::{BlindSpotKind, Role, Stack, TierId};

use crate::remote::agents;
use crate::support::{Plimsoll, assert_within, in_cluster, kubectl, wait_until};

const WEB: &str = "--watch kubernetes://default/app=web";
const PODS: [&str; 2] = ["kubernetes://default/web-1", "kubernetes://default/web-2"];

/// Runs the stage's binary, which has no debug information and so is quicker to copy.
fn plimsoll(stage: &str, flags: &str) -> Plimsoll {
    Plimsoll::new().flags(flags).after_shell(&format!(r#"shift; exec {stage}/bin/plimsoll "$@""#))
}

fn start_pods(stage: &str) {
    let script = r#"cp "$1"/tests/watch/pods/*.conf "$1"/verdicts/site/work.php . && mkdir bin &&
        strip -o bin/plimsoll "$2" && chmod -R a+rX . && sed "s|STAGE|$PWD|" "$1"/tests/watch/pods/pods.yaml >pods.yaml"#;
    let arguments = ["-c", script, "sh", env!("CARGO_MANIFEST_DIR"), env!("CARGO_BIN_EXE_plimsoll")];
    assert!(Command::new("sh").args(arguments).current_dir(stage).status().unwrap().success());
    kubectl(&format!("create --filename={stage}/pods.yaml"));
    kubectl("wait --for=condition=Ready pods --all --timeout=60s");
}

/// The hosts that have a front.
fn fronts(stack: &Stack) -> Vec<&str> {
    stack.tiers().filter(|(_, tier)| tier.role == Role::Front).map(|(host, _)| host.name.as_str()).collect()
}

/// One test, since a cluster takes long to start.
#[test]
#[ignore = "needs root, nginx, PHP-FPM, and what tests/cluster/install installs"]
fn pods_are_hosts_and_the_front_is_found_among_them() {
    in_cluster(|stage| {
        start_pods(stage);
        let address = kubectl("get pod web-1 --output=jsonpath={.status.podIP}");
        the_containers_of_a_pod_are_its_tiers(stage, &address);
        a_node_port_leads_to_every_replica(stage);
        a_port_forward_leads_to_one(stage);
        what_cannot_be_watched_is_explained(stage, &address);
        wait_until("every agent has ended", || agents().is_empty());
    });
}

fn the_containers_of_a_pod_are_its_tiers(stage: &str, address: &str) {
    let flags =
        format!("http://{address}:8080/?spin=5&sleep=50 -c 4 -d 2 {WEB} --access-log /dev/shm/access.log");
    let ran = plimsoll(stage, &flags).result();
    let stack = ran.stack.as_ref().unwrap();
    let [local, first, second] = &stack.hosts[..] else { panic!("{stack:?}") };
    assert_eq!(([&*first.name, &*second.name], fronts(stack)), (PODS, vec![PODS[0]]));
    assert_eq!(local.tiers, [], "the node is this machine, and nothing is counted twice");
    assert_eq!((first.has_agent, second.has_agent), (true, false), "{:?}", stack.unseen);
    assert!(
        stack
            .unseen
            .iter()
            .any(|spot| spot.host.as_deref() == Some(PODS[1]) && spot.reason.contains("agent"))
    );
    assert!(stack.unseen.iter().all(|spot| spot.host.as_deref() != Some(PODS[0])), "{:?}", stack.unseen);

    let [nginx, php] = &first.tiers[..] else { panic!("{:?}", first.tiers) };
    assert_eq!((nginx.container.as_deref(), php.container.as_deref()), (Some("nginx"), Some("php")));
    assert_eq!(nginx.edges[0].to, Some(TierId { host: first.name.clone(), tier: "php-fpm".to_owned() }));
    assert_eq!((php.role, php.cpu_quota.as_ref().unwrap().cores), (Role::BackEnd, 0.2));
    assert_eq!(php.memory_limit.as_ref().unwrap().limit_bytes, 200 << 20);
    assert_within(ran.logs.access[0].requests, ran.requests.ok..=ran.requests.sent);
    assert_eq!(kubectl("exec web-1 --container=nginx -- ls -A /tmp"), "");
}

/// The cluster does not route Services, so no load is sent.
fn a_node_port_leads_to_every_replica(stage: &str) {
    let node = std::env::var("PLIMSOLL_TEST_NODE").unwrap();
    let flags = format!("watch --json - --target http://{node}:30080 {WEB} --no-agent -- true");
    let stack: Stack = serde_json::from_value(plimsoll(stage, &flags).exit().json()["stack"].take()).unwrap();
    assert_eq!(fronts(&stack), PODS);
    assert!(stack.hosts[1..].iter().all(|pod| pod.tiers[1].memory_limit.is_some()));
}

fn a_port_forward_leads_to_one(stage: &str) {
    let output = format!("{stage}/forward.txt");
    let mut forward = Command::new("kubectl");
    forward.args(["port-forward", "web-2", "9090:http"]).stderr(Stdio::null());
    let mut forward = forward.stdout(fs::File::create(&output).unwrap()).spawn().unwrap();
    wait_until("kubectl listens", || fs::metadata(&output).unwrap().len() > 0);
    let ran = plimsoll(stage, &format!("http://127.0.0.1:9090/ -c 1 -n 5 {WEB} --no-agent")).result();
    forward.kill().and_then(|()| forward.wait()).unwrap();
    ran.assert_all_ok(5);
    assert_eq!(fronts(ran.stack.as_ref().unwrap()), [PODS[1]]);
}

fn what_cannot_be_watched_is_explained(stage: &str, address: &str) {
    let watching = |labels: &str| {
        plimsoll(stage, &format!("http://{address}:8080/ -n 1 --watch kubernetes://default/{labels}"))
    };
    let ran = watching("shell=none").result();
    let stack = ran.stack.as_ref().unwrap();
    assert!(
        stack.hosts[1].name.ends_with("/demo") && stack.hosts[1].has_agent,
        "its own plimsoll needs no shell"
    );
    assert!(
        stack
            .unseen
            .iter()
            .any(|spot| spot.kind == BlindSpotKind::Host && spot.remedy.contains("kubectl debug"))
    );

    watching("app=empty").exit().assert_refused(&["neither a shell nor plimsoll", "kubectl debug"]);
    watching("app=other").exit().assert_refused(&["no pod matches", "--show-labels"]);
    let without_kubectl = Plimsoll::new().flags(&format!("http://{address}:8080/ {WEB}")).env("PATH", stage);
    without_kubectl.exit().assert_refused(&["cannot run kubectl", "install kubectl"]);

    kubectl("create serviceaccount viewer");
    kubectl(&format!("config set-credentials viewer --token={}", kubectl("create token viewer").trim()));
    let cluster = kubectl("config view --output=jsonpath={.clusters[0].name}");
    kubectl(&format!("config set-context viewer --user=viewer --cluster={cluster}"));
    watching("app=web?context=viewer").exit().assert_refused(&["forbidden", "permission to list pods"]);
}
