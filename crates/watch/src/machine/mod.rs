//! A machine whose files can be read: the one that this process runs on, or one reached through a remote shell.

mod fs;
mod local;
mod remote;
#[cfg(test)]
mod tests;

use std::io;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

pub use fs::FileSystem;
use local::LocalFiles;
pub use remote::RemoteShell;
use serde::{Deserialize, Serialize};

/// Why a machine is watched. That is independent of how it is read: an agent reads a named machine locally.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum MachineKind {
    /// The load generator's, which is watched without being asked for.
    Generator,
    Ssh,
    /// One container of a pod.
    Pod,
}

/// Clones share one connection.
#[derive(Clone)]
pub struct Machine {
    name: String,
    kind: MachineKind,
    shell: Option<Arc<RemoteShell>>,
}

impl Machine {
    /// The load generator's machine.
    pub fn local() -> Self {
        Self { name: "local".to_owned(), kind: MachineKind::Generator, shell: None }
    }

    /// A machine reached through any command that runs a POSIX shell on its standard input and output. The shell
    /// lasts until the last clone is dropped.
    pub fn through(name: String, shell: Command) -> io::Result<Self> {
        Ok(Self { name, kind: MachineKind::Ssh, shell: Some(Arc::new(RemoteShell::start(shell)?)) })
    }

    /// The same machine, as the user named it.
    pub fn named(self, name: String, kind: MachineKind) -> Self {
        Self { name, kind, ..self }
    }

    pub fn kind(&self) -> MachineKind {
        self.kind
    }

    /// `local`, or its address. This is the `name` of the saved host.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the user named it, so that whatever is busy on it may be part of the stack. Otherwise it is the load
    /// generator's machine.
    pub fn is_named(&self) -> bool {
        self.kind != MachineKind::Generator
    }

    /// Whether this process runs on it, as the load generator or as the agent. Reading is then cheap, and system
    /// calls such as netlink's can be used.
    pub fn is_local(&self) -> bool {
        self.shell.is_none()
    }

    pub fn fs(&self) -> &(dyn FileSystem + 'static) {
        match &self.shell {
            Some(shell) => &**shell,
            None => &LocalFiles,
        }
    }

    /// `None` for a local machine, where watching never starts a program.
    pub fn shell(&self) -> Option<&Arc<RemoteShell>> {
        self.shell.as_ref()
    }

    /// The CPU time that reading has cost on the machine so far: this thread's, or an estimate for a remote one.
    pub fn cpu_cost(&self) -> Duration {
        self.shell.as_ref().map_or_else(thread_cpu_time, |shell| shell.cpu_cost())
    }
}

pub fn thread_cpu_time() -> Duration {
    rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}
