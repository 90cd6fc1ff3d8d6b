//! A running pod, and the ways into it.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

#[derive(Debug, Default)]
pub struct Pod {
    pub namespace: String,
    pub name: String,
    pub addresses: Vec<IpAddr>,
    /// Those that are running, including sidecars and ephemeral ones.
    pub containers: Vec<Container>,
    /// Whether each container sees the processes of all.
    pub shares_processes: bool,
    /// The ports that its containers declare.
    pub ports: Vec<Port>,
    pub routes: Vec<Route>,
}

#[derive(Debug, Clone)]
pub struct Container {
    pub name: String,
    /// For an ephemeral container, the one whose processes it sees.
    pub target: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Port {
    pub number: u16,
    pub name: Option<String>,
}

/// A port outside the pod that leads to one inside: a Service's port, a node port or a host port.
#[derive(Debug)]
pub struct Route {
    pub service: Option<String>,
    pub addresses: Addresses,
    pub port: Port,
    pub pod_port: u16,
}

#[derive(Debug)]
pub enum Addresses {
    /// A node port is open on every node, and so at addresses that the cluster may not know.
    Any,
    Only(Vec<IpAddr>),
}

impl Port {
    /// Whether `text` is its number or its name.
    pub fn is(&self, text: &str) -> bool {
        text.parse() == Ok(self.number) || self.name.as_deref() == Some(text)
    }
}

impl Pod {
    /// The `name` of the saved host.
    pub fn host_name(&self) -> String {
        format!("kubernetes://{}/{}", self.namespace, self.name)
    }

    /// The pod's port that a connection to this address may be passed on to.
    pub fn port_behind(&self, address: SocketAddr) -> Option<u16> {
        let has_address = |route: &Route| match &route.addresses {
            Addresses::Any => true,
            Addresses::Only(addresses) => addresses.contains(&address.ip()),
        };
        let route =
            self.routes.iter().find(|route| route.port.number == address.port() && has_address(route));
        route.map(|route| route.pod_port)
    }

    /// Where connections to one of its ports arrive. Those of a port-forward arrive on the loopback.
    pub fn addresses_at(&self, port: u16) -> Vec<SocketAddr> {
        let addresses = self.addresses.iter().copied().chain([Ipv4Addr::LOCALHOST.into()]);
        addresses.map(|ip| SocketAddr::new(ip, port)).collect()
    }

    /// Whether another of its containers sees this one's processes.
    pub fn is_seen_from_another(&self, container: &Container) -> bool {
        self.shares_processes
            || self.containers.iter().any(|other| other.target.as_ref() == Some(&container.name))
    }

    /// The command that adds such a container.
    pub fn debug_command(&self, container: &Container) -> String {
        let (Self { namespace, name, .. }, target) = (self, &container.name);
        format!(
            "kubectl debug -n {namespace} {name} --target={target} --profile=general --image=debian -- sleep 1d"
        )
    }
}
