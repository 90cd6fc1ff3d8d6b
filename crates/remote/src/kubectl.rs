//! Requests to a Kubernetes cluster, through the user's `kubectl`.

use std::fmt;
use std::io::Cursor;
use std::process::Command;
use std::time::Duration;

use serde_json::Value;

use crate::cancellation::Cancellation;
use crate::process::{COMMAND_TIMEOUT, Process};
use crate::transport::Transport;

/// For requests during clean-up, when the cluster itself may be what has failed.
const CLEANUP_TIMEOUT: Duration = Duration::from_secs(5);

/// `kubectl` for one context and namespace. Its errors are what `kubectl` printed.
#[derive(Clone)]
pub struct Kubectl {
    options: Vec<String>,
}

impl Kubectl {
    /// `None` means the default of the user's kubeconfig.
    pub fn new(context: Option<&str>, namespace: Option<&str>) -> Self {
        let options = [("context", context), ("namespace", namespace)].into_iter();
        Self { options: options.filter_map(|(name, value)| Some(format!("--{name}={}", value?))).collect() }
    }

    /// Whether this may be the name of a namespace. An empty one stands for the default.
    pub fn is_namespace(name: &str) -> bool {
        !name.starts_with('-')
            && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
    }

    /// A command whose standard streams are those of a running container.
    pub fn attach(&self, pod: &str, container: &str) -> Command {
        self.command(&["attach", pod, &format!("--container={container}"), "--stdin", "--quiet"])
    }

    /// This cannot be cancelled, because the caller would not know whether the object exists.
    pub fn create(&self, manifest: &Value) -> Result<(), String> {
        let command = self.command(&["create", "--filename=-"]);
        Process::run(command, Cursor::new(manifest.to_string()), COMMAND_TIMEOUT, None).map(drop)
    }

    /// Without a `cancellation`, the request counts as clean-up and has a short timeout.
    pub fn run(&self, args: &[&str], cancellation: Option<&Cancellation>) -> Result<Vec<u8>, String> {
        let timeout = cancellation.map_or(CLEANUP_TIMEOUT, |_| COMMAND_TIMEOUT);
        Process::run(self.command(args), std::io::empty(), timeout, cancellation)
    }

    /// The objects of one kind that match `selector`, which is a whole option such as `--selector=app=web`.
    pub fn list(
        &self,
        kind: &str,
        selector: &str,
        cancellation: Option<&Cancellation>,
    ) -> Result<Vec<Value>, String> {
        let output = self.run(&["get", kind, selector, "--output=json"], cancellation)?;
        match serde_json::from_slice::<Value>(&output).map(|mut list| list.get_mut("items").map(Value::take))
        {
            Ok(Some(Value::Array(items))) => Ok(items),
            _ => Err(format!("kubectl's list of {kind} cannot be read")),
        }
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new("kubectl");
        command.args(args).args(&self.options);
        command
    }
}

/// A running container as a transport, through `kubectl exec`.
pub struct PodContainer<'a> {
    pub kubectl: &'a Kubectl,
    pub namespace: &'a str,
    pub pod: &'a str,
    pub container: &'a str,
}

impl PodContainer<'_> {
    /// Whether an error from `kubectl exec` means that the container lacks the program. Runtimes word it differently.
    pub fn lacks_program(error: &str) -> bool {
        error.split_once("executable file").is_some_and(|(_, rest)| rest.contains("not found"))
    }
}

impl Transport for PodContainer<'_> {
    fn command(&self, argv: &[&str]) -> Command {
        let container = format!("--container={}", self.container);
        let mut command = self.kubectl.command(&["exec", self.pod, &container, "--stdin", "--quiet"]);
        command.arg("--").args(argv);
        command
    }

    fn remedy(&self) -> String {
        let Self { namespace, pod, container, .. } = self;
        format!(
            "check that `kubectl exec -n {namespace} {pod} -c {container} -- true` works, which needs the permission \
             to create pods/exec"
        )
    }
}

impl fmt::Display for PodContainer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the container {} of the pod {}/{}", self.container, self.namespace, self.pod)
    }
}
