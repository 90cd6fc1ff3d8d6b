//! The state that the parallel launches of all hosts share.

use std::io;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use plimsoll_model::Invalid;
use plimsoll_remote::{Cancellation, SshAddress};

use super::connection::Connection;
use crate::host::WorkerHost;
use crate::wire::greeting::{BUILD, Greeting};

/// What the command gives to its workers, and where their messages go.
pub struct LaunchOptions {
    /// The files of `--bring`, each with a relative path that stays inside its folder.
    pub files: Vec<(PathBuf, Vec<u8>)>,
    /// Setting it cancels a launch.
    pub interrupt: Arc<AtomicBool>,
    /// Shows the user a note about the launch.
    pub note: fn(&str),
    /// Shows the user a line that a worker printed.
    pub print: fn(&str),
}

/// Where one worker runs.
#[derive(Clone, Default)]
pub(crate) struct Placement {
    pub name: String,
    /// Whether it is a child of the controller.
    pub is_child: bool,
    pub node: Option<String>,
    /// How many other workers share its cores.
    pub neighbours: u32,
    pub max_cores: Option<u32>,
}

impl Placement {
    /// The worker's share of the cores that it can see.
    pub fn cores_of(&self, visible: u32) -> u32 {
        (visible / (self.neighbours + 1)).min(self.max_cores.unwrap_or(u32::MAX)).max(1)
    }
}

type OnConnected<'a> = &'a (dyn Fn(usize, Placement, Connection) -> io::Result<()> + Sync);

pub(super) struct Launcher<'a> {
    pub note: fn(&str),
    /// Set when the user interrupts, or when any host fails.
    pub cancellation: Cancellation,
    first_failure: OnceLock<Invalid>,
    host_locks: Vec<(&'a WorkerHost, Mutex<()>)>,
    on_connected: OnConnected<'a>,
}

impl<'a> Launcher<'a> {
    pub fn new(hosts: &'a [WorkerHost], options: &LaunchOptions, on_connected: OnConnected<'a>) -> Self {
        Self {
            note: options.note,
            cancellation: Cancellation::new(options.interrupt.clone()),
            first_failure: OnceLock::new(),
            host_locks: hosts.iter().map(|host| (host, Mutex::default())).collect(),
            on_connected,
        }
    }

    /// Cancels all launches. Only the first failure is reported, since it causes the others.
    pub fn fail(&self, error: Invalid) {
        self.first_failure.get_or_init(|| error);
        self.cancellation.cancel();
    }

    /// Makes the other launches to this address wait.
    pub fn lock_host(&self, address: &SshAddress) -> Option<MutexGuard<'_, ()>> {
        let is_same = |host: &WorkerHost| matches!(host, WorkerHost::Ssh(known) if known == address);
        self.host_locks.iter().find(|(host, _)| is_same(host))?.1.lock().ok()
    }

    /// Hands a worker to the controller if it is of this build. Otherwise the error has `wrong_build_remedy`.
    pub fn register(
        &self,
        index: usize,
        placement: Placement,
        connection: Connection,
        wrong_build_remedy: &str,
    ) -> Result<(), Invalid> {
        let (name, process) = (placement.name.clone(), connection.process.clone());
        tracing::debug!(name, greeting = ?connection.greeting, "connected to a worker");
        match &connection.greeting {
            Greeting::Worker(build) if build == BUILD => (self.on_connected)(index, placement, connection)
                .map_err(|error| {
                    Invalid::new(format!("{name} did not answer: {}", process.explain(&error)), "try again")
                }),
            Greeting::Worker(build) => Err(Invalid::new(
                format!("{name} is plimsoll {build}, and this is {BUILD}"),
                wrong_build_remedy,
            )),
            Greeting::Absent(_) => Err(Invalid::new(format!("{name} has no plimsoll"), wrong_build_remedy)),
        }
    }

    pub fn finish(self) -> Result<(), Invalid> {
        self.first_failure.into_inner().map_or(Ok(()), Err)
    }
}
