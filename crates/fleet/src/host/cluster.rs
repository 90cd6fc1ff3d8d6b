//! The options of `kubernetes://NAMESPACE?workers=N&…`.

use std::str::FromStr;
use std::time::Duration;

use plimsoll_model::{Invalid, units};
use plimsoll_remote::Kubectl;

/// Each worker costs the controller three threads, three descriptors and a child process.
pub const MAX_WORKERS: u32 = 1_000;
/// The user of our image.
const DEFAULT_USER: u32 = 65_532;

const OPTIONS: [&str; 14] = [
    "workers",
    "image",
    "pull",
    "pull-secret",
    "cpu",
    "cpu-limit",
    "memory",
    "node",
    "tolerate",
    "host-network",
    "user",
    "sidecars",
    "context",
    "wait",
];

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Cluster {
    /// A missing context or namespace is taken from the user's kubeconfig.
    pub(crate) context: Option<String>,
    pub(crate) namespace: Option<String>,
    pub workers: u32,
    pub(crate) image: String,
    pub(crate) pull: Option<&'static str>,
    pub(crate) pull_secrets: Vec<String>,
    pub(crate) millicores: Option<u32>,
    pub(crate) max_millicores: Option<u32>,
    pub(crate) memory: Option<String>,
    /// The labels that a node must have.
    pub(crate) nodes: Vec<(String, String)>,
    /// The keys of taints.
    pub(crate) tolerations: Vec<String>,
    pub(crate) host_network: bool,
    /// Without one, the cluster or the image chooses.
    pub(crate) user: Option<u32>,
    /// Whether a service mesh may add its proxy.
    pub(crate) allows_sidecars: bool,
    /// How long the pods may take to start, if it was given.
    pub(crate) wait: Option<Duration>,
}

impl FromStr for Cluster {
    type Err = Invalid;

    /// Reads what follows `kubernetes://`.
    fn from_str(text: &str) -> Result<Self, Invalid> {
        let (namespace, query) = text.split_once('?').unwrap_or((text, ""));
        let namespace = namespace.strip_suffix('/').unwrap_or(namespace);
        if !Kubectl::is_namespace(namespace) {
            let remedy = "write it like kubernetes://load-tests?workers=4";
            return Err(Invalid::new(format!("{namespace:?} is not the name of a namespace"), remedy));
        }
        let mut cluster = Self {
            namespace: Some(namespace.to_owned()).filter(|name| !name.is_empty()),
            workers: 1,
            user: Some(DEFAULT_USER),
            // No registry has this name, so that nobody else's image can be mistaken for ours.
            image: concat!("localhost/plimsoll:", env!("CARGO_PKG_VERSION")).to_owned(),
            ..Self::default()
        };
        let mut given = Vec::new();
        for (name, value) in url::form_urlencoded::parse(query.as_bytes()) {
            if given.contains(&name) && !["pull-secret", "node", "tolerate"].contains(&&*name) {
                return Err(Invalid::new("it is given twice", "give it once").at(name));
            }
            cluster.set(&name, &value).map_err(|invalid| invalid.at(&name))?;
            given.push(name);
        }
        if cluster.millicores.zip(cluster.max_millicores).is_some_and(|(request, limit)| request > limit) {
            return Err(Invalid::new("it is less than cpu", "raise it, or lower cpu").at("cpu-limit"));
        }
        Ok(cluster)
    }
}

impl Cluster {
    fn set(&mut self, name: &str, value: &str) -> Result<(), Invalid> {
        let bad_value = |example: &str| {
            Invalid::new(format!("{value:?} is not a valid value"), format!("write it like {name}={example}"))
        };
        match name {
            _ if !OPTIONS.contains(&name) => {
                return Err(Invalid::new(
                    "there is no such option",
                    plimsoll_formats::nearest(name, &OPTIONS),
                ));
            }
            _ if value.is_empty() => {
                return Err(Invalid::new("it has no value", format!("write {name}=VALUE")));
            }
            "workers" => self.workers = units::count_up_to(value, MAX_WORKERS.into())? as u32,
            "image" => self.image = value.to_owned(),
            "pull" => {
                let matches = |policy: &&str| policy.eq_ignore_ascii_case(&value.replace('-', ""));
                let policy = ["Always", "IfNotPresent", "Never"].into_iter().find(matches);
                self.pull = Some(policy.ok_or_else(|| bad_value("Always, IfNotPresent or Never"))?);
            }
            "pull-secret" => self.pull_secrets.push(value.to_owned()),
            "cpu" => self.millicores = Some(millicores(value).ok_or_else(|| bad_value("2 or 500m"))?),
            "cpu-limit" => {
                self.max_millicores = Some(millicores(value).ok_or_else(|| bad_value("2 or 500m"))?)
            }
            "user" if value == "auto" => self.user = None,
            "user" => {
                let number = value.parse().ok().filter(|number| (1..=i32::MAX as u32).contains(number));
                self.user = Some(number.ok_or_else(|| bad_value("1000 (root is not allowed) or user=auto"))?);
            }
            "sidecars" => self.allows_sidecars = value.parse().map_err(|_| bad_value("true"))?,
            "memory" => {
                self.memory = Some(value.to_owned())
                    .filter(|_| is_size(value))
                    .ok_or_else(|| bad_value("512Mi"))
                    .map(Some)?
            }
            "node" => {
                let (label, wanted) = value.split_once('=').ok_or_else(|| bad_value("LABEL=VALUE"))?;
                self.nodes.push((label.to_owned(), wanted.to_owned()));
            }
            "tolerate" => self.tolerations.push(value.to_owned()),
            "host-network" => self.host_network = value.parse().map_err(|_| bad_value("true"))?,
            "context" => self.context = Some(value.to_owned()),
            _ => self.wait = Some(units::positive_duration(value)?),
        }
        Ok(())
    }
}

fn millicores(text: &str) -> Option<u32> {
    let (digits, scale) = text.strip_suffix('m').map_or((text, 1e3), |digits| (digits, 1.0));
    let amount = (digits.parse::<f64>().ok()? * scale).round();
    (1.0..1e9).contains(&amount).then_some(amount as u32)
}

/// To Kubernetes `512m` is half a byte, and a bare number is bytes: neither is ever meant.
fn is_size(text: &str) -> bool {
    let digits = ["Mi", "Gi", "M", "G"].into_iter().find_map(|unit| text.strip_suffix(unit));
    digits
        .and_then(|digits| digits.parse::<f64>().ok())
        .is_some_and(|amount| amount > 0.0 && amount.is_finite())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_option() {
        let text = "load/?workers=12&image=r.test:5000/p@sha256:ab&pull=if-not-present&cpu=1.5&memory=1Gi&node=a/pool=x&node=b=&wait=5m";
        let cluster: Cluster = text.parse().unwrap();
        assert_eq!((cluster.namespace.as_deref(), cluster.workers), (Some("load"), 12));
        assert_eq!((&*cluster.image, cluster.pull), ("r.test:5000/p@sha256:ab", Some("IfNotPresent")));
        assert_eq!((cluster.millicores, cluster.wait), (Some(1_500), Some(Duration::from_secs(300))));
        assert_eq!(cluster.nodes, [("a/pool".to_owned(), "x".to_owned()), ("b".to_owned(), String::new())]);
        assert_eq!("".parse::<Cluster>().map(|cluster| (cluster.namespace, cluster.workers)), Ok((None, 1)));
    }

    #[test]
    fn refuses_what_would_be_ignored_or_misread() {
        let queries = "workers=0 workers=1001 workers workers=1&workers=2 cpu=0 cpu=two memory=512m memory=512 node=a pull=x host-network=1 user=0 user=root cpu=2&cpu-limit=1";
        for text in queries
            .split(' ')
            .map(|query| format!("a?{query}"))
            .chain(["-A", "a b", "a&workers=2"].map(String::from))
        {
            assert!(text.parse::<Cluster>().is_err(), "{text}");
        }
        assert_eq!("a?worker=2".parse::<Cluster>().unwrap_err().remedy, "did you mean workers?");
    }
}
