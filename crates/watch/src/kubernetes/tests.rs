use serde_json::{Value, json};

use super::*;

fn manifest() -> Value {
    let running = |name: &str| json!({"name": name, "state": {"running": {}}});
    json!({
        "metadata": {"namespace": "shop", "name": "web-7d4-x2", "labels": {"app": "web", "track": "stable"}},
        "spec": {
            "containers": [{"name": "nginx", "ports": [{"name": "http", "containerPort": 8080, "hostPort": 81}]}],
            "ephemeralContainers": [{"name": "debugger", "targetContainerName": "nginx"}],
        },
        "status": {
            "phase": "Running", "hostIP": "192.0.2.7", "podIPs": [{"ip": "10.1.0.5"}],
            "containerStatuses": [running("nginx"), {"name": "crashed", "state": {"waiting": {}}}],
            "initContainerStatuses": [running("proxy"), {"name": "migrate", "state": {"terminated": {}}}],
            "ephemeralContainerStatuses": [running("debugger")],
        },
    })
}

fn pod() -> Pod {
    let service = |name: &str, app: &str, ip: &str, node_port: u16| {
        let ports = json!([{"name": "public", "port": 80, "targetPort": "http", "nodePort": node_port}]);
        json!({"metadata": {"name": name}, "spec": {"selector": {"app": app}, "clusterIPs": [ip], "ports": ports}})
    };
    let services = [service("web", "web", "10.96.0.1", 30080), service("api", "api", "10.96.0.2", 30081)];
    running_pod(&manifest(), &services).unwrap()
}

#[test]
fn only_what_is_running_is_watched() {
    let pod = pod();
    assert_eq!(Vec::from_iter(pod.containers.iter().map(|each| &each.name)), ["nginx", "proxy", "debugger"]);
    assert!(pod.is_seen_from_another(&pod.containers[0]) && !pod.is_seen_from_another(&pod.containers[1]));

    let (mut pending, mut deleted) = (manifest(), manifest());
    pending["status"]["phase"] = json!("Pending");
    deleted["metadata"]["deletionTimestamp"] = json!("2026-01-01T00:00:00Z");
    assert!(running_pod(&pending, &[]).is_none() && running_pod(&deleted, &[]).is_none());
}

#[test]
fn its_services_node_ports_and_host_ports_lead_to_a_pod() {
    let behind = |address: &str| pod().port_behind(address.parse().unwrap());
    assert_eq!(["10.96.0.1:80", "203.0.113.9:30080", "192.0.2.7:81"].map(behind), [Some(8080); 3]);
    assert_eq!(["10.96.0.2:80", "192.0.2.7:30081", "192.0.2.8:81", "10.96.0.1:8080"].map(behind), [None; 4]);
}

#[test]
fn a_port_forward_is_followed_to_its_pod() {
    let port = |line: &str| PortForward::parse(&line.split(' ').collect::<Vec<_>>(), 9000)?.port_in(&pod());
    for line in [
        "kubectl port-forward web-7d4-x2 9000:8080",
        "kubectl -n shop port-forward --address 0.0.0.0 pod/web-7d4-x2 9001:9090 9000:http",
        "kubectl port-forward svc/web 9000:80 --namespace=shop",
        "k3s kubectl port-forward -nshop --insecure-skip-tls-verify service/web :public",
        "oc port-forward deployment/web 9000:8080",
    ] {
        assert_eq!(port(line), Some(8080), "{line}");
    }
    assert_eq!(port("kubectl port-forward deploy/web 9000"), Some(9000));
    for line in [
        "kubectl port-forward -n staging svc/web 9000:80",
        "kubectl port-forward svc/api 9000:80",
        "kubectl port-forward web-7d4 9000:8080",
        "kubectl port-forward deploy/we 9000:8080",
        "nginx -g daemon",
    ] {
        assert_eq!(port(line), None, "{line}");
    }
}

#[test]
fn a_selector_follows_the_namespace() {
    for text in ["kubernetes://shop/app.kubernetes.io/name=web,tier in (a, b)", "kubernetes:///app"] {
        assert_eq!(text.parse::<PodSelector>().unwrap().to_string(), text);
    }
    assert!("kubernetes://shop/app=web?context=arn:aws:eks/prod".parse::<PodSelector>().is_ok());
    for rest in
        ["", "shop", "shop/", "app=web", "-A/app", "shop/a'b", "shop/app?workers=2", "me:hunter2@shop/app"]
    {
        let refused = format!("kubernetes://{rest}").parse::<PodSelector>().unwrap_err();
        assert!(!refused.to_string().contains("hunter2"));
    }
}
