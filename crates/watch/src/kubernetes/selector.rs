//! `kubernetes://NAMESPACE/SELECTOR`, and the pods that match it.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use plimsoll_model::Invalid;
use plimsoll_remote::{Cancellation, Kubectl};

use super::objects;
use super::pod::Pod;

/// Each costs this machine two `kubectl` processes.
const MAX_CONTAINERS: usize = 64;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PodSelector {
    /// A missing context or namespace is taken from the user's kubeconfig.
    context: Option<String>,
    namespace: Option<String>,
    /// As for `kubectl --selector`.
    labels: String,
}

impl PodSelector {
    pub(crate) const SCHEME: &str = "kubernetes://";

    pub(crate) fn kubectl(&self) -> Kubectl {
        Kubectl::new(self.context.as_deref(), self.namespace.as_deref())
    }

    /// There is at least one.
    pub(crate) fn running_pods(&self) -> Result<Vec<Pod>, Invalid> {
        let (kubectl, never) = (self.kubectl(), Cancellation::new(Arc::default()));
        let listing = self
            .namespace
            .as_ref()
            .map_or_else(|| "kubectl get pods".to_owned(), |name| format!("kubectl get pods -n {name}"));
        let matching =
            kubectl.list("pods", &format!("--selector={}", self.labels), Some(&never)).map_err(|cause| {
                let remedy = match cause.starts_with("cannot run kubectl") {
                    true => "install kubectl, and put it on the PATH".to_owned(),
                    false => format!(
                        "check that `{listing} -l '{}'` works, which needs the permission to list pods",
                        self.labels
                    ),
                };
                Invalid::new(format!("cannot list the pods of {self}: {cause}"), remedy)
            })?;
        if matching.is_empty() {
            let remedy = format!("check the namespace and the labels with `{listing} --show-labels`");
            return Err(Invalid::new(format!("no pod matches {self}"), remedy));
        }
        // Without them the pods are still watched, and an address that cannot be explained is listed as not seen.
        let services = kubectl.list("services", "--selector=", Some(&never)).unwrap_or_default();
        let pods: Vec<Pod> = matching.iter().filter_map(|pod| objects::running_pod(pod, &services)).collect();
        match pods.iter().map(|pod| pod.containers.len()).sum::<usize>() {
            0 => Err(Invalid::new(
                format!("no pod that matches {self} is running"),
                format!("see why with `{listing}`"),
            )),
            1..=MAX_CONTAINERS => Ok(pods),
            containers => Err(Invalid::new(
                format!(
                    "the pods of {self} have {containers} containers, and at most {MAX_CONTAINERS} can be watched"
                ),
                "narrow the selector",
            )),
        }
    }
}

impl FromStr for PodSelector {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        // The text is not repeated, because a URL may contain a password.
        let refuse = |cause: &str| Invalid::new(cause, "write it like kubernetes://shop/app=web");
        let rest = text.strip_prefix(Self::SCHEME).unwrap_or_default();
        let (path, query) = rest.split_once('?').map_or((rest, None), |(path, query)| (path, Some(query)));
        let (namespace, labels) = path.split_once('/').unwrap_or((path, ""));
        if !Kubectl::is_namespace(namespace) {
            return Err(refuse("what follows kubernetes:// is not the name of a namespace"));
        }
        if labels.trim().is_empty() {
            return Err(refuse("the namespace is not followed by a label selector"));
        }
        if !labels.chars().all(|c| c.is_ascii_alphanumeric() || "-_./=!,() <>".contains(c)) {
            return Err(refuse("what follows the namespace is not a label selector"));
        }
        let context = query.map(|query| {
            let name = query.strip_prefix("context=").filter(|name| !name.is_empty() && !name.contains('&'));
            name.ok_or_else(|| {
                Invalid::new("pods have one option, which is their kubectl context", "write ?context=NAME")
            })
        });
        Ok(Self {
            context: context.transpose()?.map(str::to_owned),
            namespace: Some(namespace.to_owned()).filter(|name| !name.is_empty()),
            labels: labels.to_owned(),
        })
    }
}

impl fmt::Display for PodSelector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}/{}", Self::SCHEME, self.namespace.as_deref().unwrap_or_default(), self.labels)
    }
}
