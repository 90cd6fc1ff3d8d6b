//! Starts workers: as child processes, over SSH, or as Kubernetes pods. Each way ends in a [`Connection`] to a worker's
//! standard input and output.

mod connection;
mod kubernetes;
mod launcher;
mod ssh;

use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::{io, thread};

pub(crate) use connection::{Connection, Output};
pub(crate) use kubernetes::Job;
pub use launcher::LaunchOptions;
use launcher::Launcher;
pub(crate) use launcher::Placement;
use plimsoll_model::Invalid;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::host::WorkerHost;

pub(crate) struct Launched<L> {
    /// In the order of the hosts.
    pub workers: Vec<(Placement, L)>,
    pub jobs: Vec<Job>,
}

/// Launches the workers of all hosts in parallel. `open` gets each worker's index and connection as soon as it is up,
/// because a worker needs heartbeats while the others are still starting.
pub(crate) fn all<L: Send>(
    hosts: &[WorkerHost],
    options: &LaunchOptions,
    open: &(dyn Fn(usize, Connection) -> io::Result<L> + Sync),
) -> Result<Launched<L>, Invalid> {
    raise_descriptor_limit(hosts.iter().map(WorkerHost::workers).sum());
    let workers = Mutex::new(Vec::new());
    let on_connected = |index, placement, connection| {
        let link = open(index, connection)?;
        workers.lock().unwrap_or_else(PoisonError::into_inner).push((index, (placement, link)));
        Ok(())
    };
    let launcher = Launcher::new(hosts, options, &on_connected);
    let launch = |at| launch_host(hosts, at, &launcher).map_err(|error| launcher.fail(error)).ok().flatten();
    let jobs = thread::scope(|scope| {
        let threads: Vec<_> = (0..hosts.len()).map(|at| scope.spawn(move || launch(at))).collect();
        threads.into_iter().filter_map(|thread| thread.join().expect("a launch does not panic")).collect()
    });
    let outcome = launcher.finish();
    let mut workers = workers.into_inner().unwrap_or_else(PoisonError::into_inner);
    workers.sort_by_key(|(index, _)| *index);
    outcome?;
    Ok(Launched { workers: workers.into_iter().map(|(_, worker)| worker).collect(), jobs })
}

fn launch_host(hosts: &[WorkerHost], at: usize, launcher: &Launcher) -> Result<Option<Job>, Invalid> {
    let host = &hosts[at];
    let index = hosts[..at].iter().map(WorkerHost::workers).sum::<u32>() as usize;
    let repeats = |among: &[WorkerHost]| among.iter().filter(|other| *other == host).count() as u32;
    let placement = |name: String| Placement {
        name: if repeats(hosts) > 1 { format!("{name} ({})", repeats(&hosts[..=at])) } else { name },
        is_child: *host == WorkerHost::Local,
        neighbours: repeats(hosts) - 1,
        ..Placement::default()
    };
    match host {
        WorkerHost::Local => launch_child(index, placement("local".to_owned()), launcher).map(|()| None),
        WorkerHost::Ssh(address) => {
            ssh::launch(address, index, placement(address.to_string()), launcher).map(|()| None)
        }
        WorkerHost::Kubernetes(cluster) => kubernetes::launch(cluster, index, launcher).map(Some),
    }
}

fn launch_child(index: usize, placement: Placement, launcher: &Launcher) -> Result<(), Invalid> {
    let failed =
        |cause| Invalid::new(format!("{} did not start: {cause}", placement.name), "use fewer workers");
    let mut command = Command::new(std::env::current_exe().map_err(|error| failed(error.to_string()))?);
    command.args(connection::worker_args());
    let connection = Connection::open(command, &launcher.cancellation).map_err(failed)?;
    launcher.register(index, placement, connection, "the program was replaced while it ran; run it again")
}

fn raise_descriptor_limit(workers: u32) {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = 1_024 + 6 * u64::from(workers);
    if current.is_some_and(|current| current < wanted) {
        // A failure here shows up when a worker cannot be started.
        let _ = setrlimit(
            Resource::Nofile,
            Rlimit { current: Some(wanted.min(maximum.unwrap_or(wanted))), maximum },
        );
    }
}
