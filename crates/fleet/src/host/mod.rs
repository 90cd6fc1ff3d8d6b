//! Where workers run: the values of `--on`.

mod cluster;

use std::str::FromStr;

pub use cluster::{Cluster, MAX_WORKERS};
use plimsoll_model::Invalid;
use plimsoll_remote::SshAddress;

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
                "workers cannot be started at this kind of address",
                "write ssh://HOST, kubernetes://NAMESPACE?workers=N or local",
            )),
        }
    }
}
