//! Where a local `kubectl port-forward` leads, by its arguments.

use super::pod::Pod;

#[derive(Debug)]
pub struct PortForward {
    namespace: Option<String>,
    /// Such as `svc/web`, or the bare name of a pod.
    resource: String,
    /// A number or a name.
    remote_port: String,
}

impl PortForward {
    /// `None` if this local process, which listens on `port`, is something else.
    pub fn of_process(pid: u32, port: u16) -> Option<Self> {
        let arguments = std::fs::read_to_string(format!("/proc/{pid}/cmdline")).ok()?;
        Self::parse(&arguments.split_terminator('\0').collect::<Vec<_>>(), port)
    }

    pub(super) fn parse(arguments: &[&str], port: u16) -> Option<Self> {
        let (mut words, mut positional, mut namespace) = (arguments.iter().copied(), Vec::new(), None);
        while let Some(word) = words.next() {
            let (option, value) = match word.split_once('=') {
                _ if !word.starts_with('-') => {
                    positional.push(word);
                    continue;
                }
                Some((option, value)) => (option, Some(value)),
                None if word.len() > 2 && !word.starts_with("--") => {
                    word.split_at_checked(2).map_or((word, None), |(option, value)| (option, Some(value)))
                }
                None if SWITCHES.contains(&word) => (word, None),
                None => (word, words.next()),
            };
            if ["-n", "--namespace"].contains(&option) {
                namespace = value;
            }
        }
        let command = positional.iter().position(|word| *word == "port-forward")?;
        let (resource, mappings) = positional[command + 1..].split_first()?;
        let mappings =
            || mappings.iter().map(|mapping| mapping.split_once(':').unwrap_or((mapping, mapping)));
        let given = mappings().find(|(local, _)| local.parse() == Ok(port));
        let (_, remote_port) = given.or_else(|| mappings().find(|(local, _)| ["", "0"].contains(local)))?;
        Some(Self {
            namespace: namespace.map(str::to_owned),
            resource: (*resource).to_owned(),
            remote_port: remote_port.to_owned(),
        })
    }

    /// The pod's port that it leads to, if it may have chosen this pod. Of a Service or a Deployment, it chooses one.
    pub fn port_in(&self, pod: &Pod) -> Option<u16> {
        if self.namespace.as_ref().is_some_and(|namespace| *namespace != pod.namespace) {
            return None;
        }
        let (kind, name) = self.resource.split_once('/').unwrap_or(("pod", &self.resource));
        let is_chosen = match kind {
            "svc" | "service" | "services" => {
                let mut routes = pod.routes.iter().filter(|route| route.service.as_deref() == Some(name));
                return routes.find(|route| route.port.is(&self.remote_port)).map(|route| route.pod_port);
            }
            "po" | "pod" | "pods" => pod.name == name,
            // A workload's pods are named after it.
            _ => pod.name.strip_prefix(name).is_some_and(|rest| rest.starts_with('-')),
        };
        let by_name = || pod.ports.iter().find(|port| port.is(&self.remote_port)).map(|port| port.number);
        self.remote_port.parse().ok().or_else(by_name).filter(|_| is_chosen)
    }
}

/// The options of kubectl that take no value.
const SWITCHES: [&str; 5] = [
    "--",
    "--disable-compression",
    "--insecure-skip-tls-verify",
    "--match-server-version",
    "--warnings-as-errors",
];
