//! Reads pods and Services as `kubectl get --output=json` prints them.

use std::net::IpAddr;

use serde_json::Value;

use super::pod::{Addresses, Container, Pod, Port, Route};

/// `None` if the pod is not running, or is being deleted. `services` are all those of its namespace.
pub fn running_pod(pod: &Value, services: &[Value]) -> Option<Pod> {
    let (metadata, spec, status) = (&pod["metadata"], &pod["spec"], &pod["status"]);
    if status["phase"] != "Running" || !metadata["deletionTimestamp"].is_null() {
        return None;
    }
    let declared = ["containers", "initContainers"].into_iter().flat_map(|key| items(&spec[key]));
    let declared: Vec<&Value> =
        declared.flat_map(|container| items(&container["ports"])).filter(is_tcp).collect();
    let ports: Vec<Port> = declared.iter().filter_map(|declared| port(declared, "containerPort")).collect();
    let host_ports = declared.iter().filter_map(|declared| {
        Some(Route {
            service: None,
            addresses: Addresses::Only(addresses([&status["hostIP"]])),
            port: port(declared, "hostPort")?,
            pod_port: number(&declared["containerPort"])?,
        })
    });
    let selecting = services.iter().filter(|service| selects(service, &metadata["labels"]));
    Some(Pod {
        namespace: text(&metadata["namespace"])?,
        name: text(&metadata["name"])?,
        addresses: addresses(items(&status["podIPs"]).map(|each| &each["ip"])),
        containers: running_containers(spec, status),
        shares_processes: spec["shareProcessNamespace"] == true || spec["hostPID"] == true,
        routes: selecting.flat_map(|service| routes_of(service, &ports)).chain(host_ports).collect(),
        ports,
    })
}

fn running_containers(spec: &Value, status: &Value) -> Vec<Container> {
    let kinds = ["containerStatuses", "initContainerStatuses", "ephemeralContainerStatuses"];
    let running = kinds
        .into_iter()
        .flat_map(|key| items(&status[key]))
        .filter(|each| each["state"]["running"].is_object());
    let container = |status: &Value| {
        let ephemeral = items(&spec["ephemeralContainers"]).find(|each| each["name"] == status["name"]);
        let target = ephemeral.and_then(|each| text(&each["targetContainerName"]));
        Some(Container { name: text(&status["name"])?, target })
    };
    running.filter_map(container).collect()
}

fn selects(service: &Value, labels: &Value) -> bool {
    let wanted = service["spec"]["selector"].as_object().filter(|wanted| !wanted.is_empty());
    wanted.is_some_and(|wanted| wanted.iter().all(|(key, value)| labels[key] == *value))
}

fn routes_of(service: &Value, pod_ports: &[Port]) -> Vec<Route> {
    let spec = &service["spec"];
    let balancers = items(&service["status"]["loadBalancer"]["ingress"]).map(|each| &each["ip"]);
    let own = addresses(items(&spec["clusterIPs"]).chain(items(&spec["externalIPs"])).chain(balancers));
    let mut routes = Vec::new();
    for entry in items(&spec["ports"]).filter(is_tcp) {
        let by_name = |name| pod_ports.iter().find(|port| port.is(name)).map(|port| port.number);
        let target = &entry["targetPort"];
        let Some(pod_port) = number(target).or_else(|| by_name(target.as_str()?)) else { continue };
        for (key, addresses) in [("port", Addresses::Only(own.clone())), ("nodePort", Addresses::Any)] {
            let service = text(&service["metadata"]["name"]);
            routes.extend(port(entry, key).map(|port| Route { service, addresses, port, pod_port }));
        }
    }
    routes
}

fn is_tcp(entry: &&Value) -> bool {
    entry["protocol"].as_str().is_none_or(|protocol| protocol == "TCP")
}

fn port(entry: &Value, key: &str) -> Option<Port> {
    Some(Port { number: number(&entry[key])?, name: text(&entry["name"]) })
}

fn addresses<'a>(values: impl IntoIterator<Item = &'a Value>) -> Vec<IpAddr> {
    values.into_iter().filter_map(|value| value.as_str()?.parse().ok()).collect()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn number(value: &Value) -> Option<u16> {
    value.as_u64()?.try_into().ok()
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}
