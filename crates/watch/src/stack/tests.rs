use std::sync::Arc;

use plimsoll_model::result::{Edge, Gauge, Host, Inbound, Listener, Role, Tier, TierCpu, TierId};
use serde_json::json;

use super::*;
use crate::kubernetes::running_pod;
use crate::overview::{Origin, Overview, Snapshot};
use crate::stats::total_cores;

/// A tier that listens at one address, calls some others, and uses a quarter of a core.
fn tier(name: &str, listens: &str, calls: &[&str]) -> Tier {
    let edge = |address: &&str| Edge { address: (*address).to_owned(), ..Edge::default() };
    Tier {
        name: name.to_owned(),
        listeners: vec![Listener { address: listens.to_owned(), ..Listener::default() }],
        edges: calls.iter().map(edge).collect(),
        cpu: TierCpu { cores: Some(0.25), ..TierCpu::default() },
        ..Tier::default()
    }
}

/// The view from the network namespace that has the address 10.0.0.`network`, on a machine with one busy core. Tiers
/// that listen at the same address in the same namespace are the same processes.
fn view<'a>(place: &'a Place, name: &str, (kernel, network): (&str, u8), tiers: Vec<Tier>) -> View<'a> {
    let origin = |tier: &Tier| {
        let started = tier.listeners[0].address.bytes().map(u64::from).sum();
        (tier.name.clone(), Origin { network: network.into(), started })
    };
    let overview = Overview {
        boot_id: kernel.to_owned(),
        network: network.into(),
        addresses: [[10, 0, 0, network].into()].into(),
        origins: tiers.iter().map(origin).collect(),
        ..Overview::default()
    };
    let mut host = Host { name: name.to_owned(), runs_generator: name == "local", tiers, ..Host::default() };
    host.cpu.tiers_cores = total_cores(&host.tiers);
    host.cpu.other_cores = Some(1.0 - host.cpu.tiers_cores.unwrap_or(0.0));
    View::new(place, Snapshot { host, overview })
}

/// A container of a pod whose port 9000 is behind the Service at 10.96.0.1:80.
fn container(name: &str) -> Place {
    let metadata = json!({"namespace": "shop", "name": "api", "labels": {"app": "api"}});
    let pod = json!({"metadata": metadata, "status": {"phase": "Running", "podIPs": [{"ip": "10.0.0.2"}]}});
    let ports = json!([{"port": 80, "targetPort": 9000}]);
    let service = json!({"spec": {"selector": {"app": "api"}, "clusterIPs": ["10.96.0.1"], "ports": ports}});
    let pod = running_pod(&pod, &[service]).map(Arc::new);
    Place { pod, container: Some(name.to_owned()), ..Place::default() }
}

fn callees(tier: &Tier) -> Vec<String> {
    let name = |TierId { host, tier }: &TierId| format!("{host}/{tier}");
    tier.edges.iter().map(|edge| edge.to.as_ref().map_or("?".to_owned(), name)).collect()
}

#[test]
fn an_edge_leads_to_the_tier_that_listens_on_another_machine() {
    let machine = Place::default();
    let calls = ["10.0.0.2:5432", "10.0.0.2:6379", "10.0.0.3:5432", "127.0.0.1:5432"];
    let app = Tier {
        talks_to_remote: calls[..3].iter().map(ToString::to_string).collect(),
        ..tier("app", "[::]:80", &calls)
    };
    let stores = vec![tier("postgres", "0.0.0.0:5432", &[]), tier("redis", "127.0.0.1:6379", &[])];
    let stack =
        combine(vec![view(&machine, "web", ("a", 1), vec![app]), view(&machine, "db", ("b", 2), stores)]);
    assert_eq!(callees(&stack.hosts[0].tiers[0]), ["db/postgres", "?", "?", "?"]);
    assert_eq!(
        Vec::from_iter(stack.hosts[1].tiers.iter().map(|tier| tier.role)),
        [Role::BackEnd, Role::Other]
    );
    assert_eq!(stack.unseen.len(), 2);
}

#[test]
fn a_service_leads_to_all_of_its_replicas() {
    let (machine, pod) = (Place::default(), container("api"));
    let inbound = Some(Inbound { open: Gauge { mean: 3.0, ..Gauge::default() }, ..Inbound::default() });
    let stack = combine(vec![
        view(&machine, "web", ("a", 1), vec![tier("nginx", "[::]:80", &["10.96.0.1:80"])]),
        view(&pod, "api-1", ("b", 2), vec![tier("node", "[::]:9000", &[])]),
        view(&pod, "api-2", ("c", 3), vec![Tier { inbound, ..tier("node", "[::]:9000", &[]) }]),
    ]);
    assert_eq!(callees(&stack.hosts[0].tiers[0]), ["api-2/node"]);
    assert!(stack.tiers().skip(1).all(|(_, tier)| tier.role == Role::BackEnd));
}

#[test]
fn the_containers_of_a_pod_are_one_host() {
    let (proxy, app) = (container("proxy"), container("app"));
    let calls = ["127.0.0.1:9000", "unix:/run/php.sock"];
    let stack = combine(vec![
        view(&app, "pod", ("a", 2), vec![tier("nginx", "0.0.0.0:9000", &[]), tier("php", calls[1], &[])]),
        view(&proxy, "pod", ("a", 2), vec![Tier { role: Role::Front, ..tier("nginx", "[::]:80", &calls) }]),
    ]);
    let [pod] = &stack.hosts[..] else { panic!("{stack:?}") };
    let front = &pod.tiers[0];
    assert_eq!((&*front.name, front.container.as_deref()), ("nginx #2", Some("proxy")));
    assert_eq!(callees(front), ["pod/nginx", "pod/php"]);
    assert_eq!(front.talks_to, ["nginx", "php"]);
    assert_eq!((pod.cpu.tiers_cores, pod.cpu.other_cores), (Some(0.75), Some(0.25)));
}

#[test]
fn a_pod_on_this_machine_is_counted_once() {
    let (machine, pod) = (Place::default(), container("api"));
    let (mut nginx, node) = (tier("nginx", "[::]:80", &["10.0.0.2:9000"]), tier("node", "[::]:9000", &[]));
    nginx.edges[0].to = Some(TierId { host: "local".to_owned(), tier: "node".to_owned() });
    let mut local = view(&machine, "local", ("a", 1), vec![nginx, Tier { pid: 4711, ..node.clone() }]);
    local.overview.origins.get_mut("node").unwrap().network = 2;
    let replicas = [("api-1", 2), ("api-2", 3)]
        .map(|(name, network)| view(&pod, name, ("a", network), vec![node.clone()]));
    let stack = combine([local].into_iter().chain(replicas).collect());

    assert_eq!(Vec::from_iter(stack.tiers().map(|(host, _)| &host.name)), ["local", "api-1", "api-2"]);
    assert_eq!(callees(&stack.hosts[0].tiers[0]), ["api-1/node"]);
    assert!(stack.hosts.iter().all(|host| host.runs_generator && host.cpu.other_cores == Some(0.25)));
}
