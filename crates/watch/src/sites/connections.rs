//! Logs in to a site, and starts its agent.

use std::fmt;
use std::sync::{Arc, Mutex};

use plimsoll_model::Invalid;
use plimsoll_remote::{PodContainer, Transport};

use super::access::Access;
use crate::agent::{self, Agent};
use crate::machine::{Machine, MachineKind, RemoteShell};
use crate::sampler::lock;

/// What reading through a shell cannot do without.
const TOOLS: [&str; 3] = ["grep", "ls", "stat"];

/// Kept between runs, so that a study logs in once. Clones share them.
#[derive(Clone)]
pub struct Connections {
    /// By the text of the transport.
    open: Arc<Mutex<Vec<(String, Access)>>>,
    allows_agents: bool,
    note: fn(&str),
}

/// Why a site cannot be watched.
pub enum Failure {
    Login(Invalid),
    /// A container in which neither the agent nor a shell can do the work. It says what is missing, after "it".
    NothingToRun(String),
}

impl Connections {
    /// `note` tells the user of a slow copy of this binary, which is left on the machine.
    pub fn new(allows_agents: bool, note: fn(&str)) -> Self {
        Self { open: Arc::default(), allows_agents, note }
    }

    /// `name` is that of the saved host.
    pub(super) fn get_or_connect(
        &self,
        transport: &dyn Transport,
        name: &str,
        kind: MachineKind,
    ) -> Result<Access, Failure> {
        let key = transport.to_string();
        let kept = lock(&self.open).extract_if(.., |(to, access)| *to == key && !access.is_taken()).next();
        let access = match kept.filter(|(_, access)| access.is_connected()) {
            Some((_, access)) => access,
            None => self.connect(transport, name, kind)?,
        };
        lock(&self.open).push((key, access.clone()));
        Ok(access)
    }

    fn connect(&self, transport: &dyn Transport, name: &str, kind: MachineKind) -> Result<Access, Failure> {
        let login_failed = |cause: &str| Failure::Login(transport.login_error("watch", cause));
        let with_agent = |link, shell| {
            let agent = Agent::start(link, name.to_owned(), kind)
                .map_err(|error| login_failed(&error.to_string()))?;
            Ok(Access::Agent { agent: Arc::new(agent), shell })
        };
        let shell = match Machine::through(name.to_owned(), transport.command(&["sh"])) {
            Ok(shell) => shell.named(name.to_owned(), kind),
            Err(error) if kind == MachineKind::Pod && PodContainer::lacks_program(&error.to_string()) => {
                return with_agent(
                    self.launch_without_shell(transport).map_err(Failure::NothingToRun)?,
                    None,
                );
            }
            Err(error) => return Err(login_failed(&error.to_string())),
        };
        let commands = shell.shell().expect("it was reached through a shell");
        let launched = match self.allows_agents {
            true => agent::launch(transport, commands, self.note),
            false => Err(Invalid::new("--no-agent was given", "leave that option out")),
        };
        let obstacle = match launched {
            Ok(link) => return with_agent(link, Some(shell)),
            Err(obstacle) => obstacle,
        };
        tracing::debug!(%transport, %obstacle, "falling back to the shell");
        match missing_tool(commands).filter(|_| kind == MachineKind::Pod) {
            Some(tool) => {
                Err(Failure::NothingToRun(format!("has no {tool}, and no agent ({})", obstacle.cause)))
            }
            None => Ok(Access::Shell { shell, obstacle }),
        }
    }

    fn launch_without_shell(&self, transport: &dyn Transport) -> Result<agent::Link, String> {
        if !self.allows_agents {
            return Err("has no shell, and --no-agent was given".to_owned());
        }
        agent::launch_without_shell(transport).map_err(|cause| match PodContainer::lacks_program(&cause) {
            true => "has neither a shell nor plimsoll".to_owned(),
            false => format!("has no shell, and its plimsoll failed ({cause})"),
        })
    }
}

fn missing_tool(shell: &RemoteShell) -> Option<&'static str> {
    let script =
        format!("for tool in {}; do command -v $tool >/dev/null || echo $tool; done", TOOLS.join(" "));
    let missing = shell.output(&script).ok()?;
    TOOLS.into_iter().find(|tool| missing.lines().any(|line| line == *tool))
}

impl Default for Connections {
    fn default() -> Self {
        Self::new(true, |_| ())
    }
}

impl fmt::Debug for Connections {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connections").field("allows_agents", &self.allows_agents).finish_non_exhaustive()
    }
}
