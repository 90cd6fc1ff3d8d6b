//! The three ways in which a site is sampled.

use std::net::SocketAddr;
use std::sync::Arc;

use plimsoll_model::Invalid;

use crate::agent::Agent;
use crate::machine::Machine;
use crate::watcher::{InProcess, Watcher};

#[derive(Clone)]
pub enum Access {
    /// The load generator's machine.
    Local,
    /// Logs are read through the shell, if the site has one.
    Agent { agent: Arc<Agent>, shell: Option<Machine> },
    /// `obstacle` is why there is no agent.
    Shell { shell: Machine, obstacle: Invalid },
}

impl Access {
    /// `target` is where the load arrives, as seen from the site.
    pub fn watch(&self, target: Vec<SocketAddr>) -> Result<Box<dyn Watcher>, Invalid> {
        Ok(match self {
            Self::Local => Box::new(InProcess::open(&Machine::local(), target)?),
            Self::Agent { agent, .. } => Box::new(Arc::clone(agent).watch(target)?),
            Self::Shell { shell, .. } => Box::new(InProcess::open(shell, target)?),
        })
    }

    /// Where its logs are read.
    pub fn files(&self) -> Option<Machine> {
        match self {
            Self::Local => Some(Machine::local()),
            Self::Agent { shell, .. } => shell.clone(),
            Self::Shell { shell, .. } => Some(shell.clone()),
        }
    }

    /// Whether a monitor still uses it, and no other may.
    pub(super) fn is_taken(&self) -> bool {
        matches!(self, Self::Agent { agent, .. } if Arc::strong_count(agent) > 1)
    }

    pub(super) fn is_connected(&self) -> bool {
        let shell_answers = |files: Machine| files.shell().is_none_or(|shell| shell.output("true").is_ok());
        self.files().is_none_or(shell_answers)
            && !matches!(self, Self::Agent { agent, .. } if !agent.answers())
    }
}
