//! What `--on` can name.

use std::str::FromStr;

use plimsoll_model::Invalid;
use plimsoll_watch::machine::SshAddress;

use crate::launch::Cluster;

/// Each takes three threads and three descriptors of the controller's, and a process beside it.
pub const MOST_WORKERS: u32 = 1_000;

#[derive(Debug, Clone, PartialEq)]
pub enum WorkerHost {
    /// A child process.
    Local,
    Ssh(SshAddress),
    Kubernetes(Box<Cluster>),
}

impl WorkerHost {
    pub fn workers(&self) -> u32 {
        match self {
            Self::Local | Self::Ssh(_) => 1,
            Self::Kubernetes(cluster) => cluster.workers,
        }
    }
}

impl FromStr for WorkerHost {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match text.split_once("://") {
            None if text == "local" => Ok(Self::Local),
            Some(("ssh", _)) => text.parse().map(Self::Ssh),
            Some(("kubernetes", rest)) => rest.parse().map(|cluster| Self::Kubernetes(Box::new(cluster))),
            _ => Err(Invalid::new(
                "this is no place that load can be sent from",
                "write ssh://[user@]host[:port], kubernetes://NAMESPACE?workers=N or local",
            )),
        }
    }
}
