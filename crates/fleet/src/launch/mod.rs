//! Starts workers: as children, through the user's `ssh`, or through the user's `kubectl`. Each way ends in a
//! [`process`] whose standard input and output are a worker's.

mod kubernetes;
mod process;
mod ssh;

use std::io;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

pub use kubernetes::Cluster;
pub(crate) use kubernetes::Job;
use plimsoll_model::Invalid;
use plimsoll_watch::machine::SshAddress;
pub(crate) use process::{Greeted, Output, Process};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::wire::greeting::{BUILD, Greeting};
use crate::{Surroundings, WorkerHost};

/// Where one worker is.
#[derive(Clone, Default)]
pub(crate) struct Post {
    pub name: String,
    pub is_local: bool,
    pub node: Option<String>,
    /// How many other workers have the same cores.
    neighbours: u32,
    most_cores: Option<u32>,
}

impl Post {
    /// Its part of the cores that it sees.
    pub fn cores_of(&self, seen: u32) -> u32 {
        (seen / (self.neighbours + 1)).min(self.most_cores.unwrap_or(u32::MAX)).max(1)
    }
}

/// What the launches of all places have in common.
struct Launch<'a> {
    note: fn(&str),
    halt: Halt,
    failure: Mutex<Option<Invalid>>,
    places: Vec<(&'a WorkerHost, Mutex<()>)>,
    /// Takes over the worker of this number, which must be heard from often while the others are launched.
    adopt: &'a (dyn Fn(usize, Post, Greeted) -> io::Result<()> + Sync),
}

/// Whether to give up: the user has interrupted, or another place has failed.
#[derive(Clone)]
struct Halt {
    interrupted: Arc<AtomicBool>,
    failed: Arc<AtomicBool>,
}

impl Halt {
    fn check(&self) -> io::Result<()> {
        let is_set = self.interrupted.load(Ordering::Relaxed) || self.failed.load(Ordering::Relaxed);
        if is_set { Err(io::Error::other("the launch was interrupted")) } else { Ok(()) }
    }
}

impl Launch<'_> {
    /// Gives the whole launch up. The first failure is the cause of those that follow.
    fn fail(&self, invalid: Invalid) {
        self.failure.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(invalid);
        self.halt.failed.store(true, Ordering::Relaxed);
    }

    /// Keeps the other launches to this address waiting.
    fn turn_at(&self, address: &SshAddress) -> Option<MutexGuard<'_, ()>> {
        let (_, turn) = self
            .places
            .iter()
            .find(|(place, _)| matches!(place, WorkerHost::Ssh(known) if known == address))?;
        turn.lock().ok()
    }

    /// Adopts the worker that has given this greeting, if it is of this build.
    fn welcome(&self, number: usize, post: Post, greeted: Greeted, to_match: &str) -> Result<(), Invalid> {
        let (name, process) = (post.name.clone(), greeted.process.clone());
        match &greeted.greeting {
            Greeting::Worker(build) if build == BUILD => {
                (self.adopt)(number, post, greeted).map_err(|error| {
                    Invalid::new(format!("{name} did not answer: {}", process.explain(&error)), "try again")
                })
            }
            Greeting::Worker(build) => {
                Err(Invalid::new(format!("{name} is plimsoll {build}, and this is {BUILD}"), to_match))
            }
            Greeting::Absent(_) => Err(Invalid::new(format!("{name} has no plimsoll"), to_match)),
        }
    }
}

type Launched<L> = (Vec<(Post, L)>, Vec<Job>);

/// Launches the places side by side. `open` makes a link of each worker, which has its number in the result.
pub(crate) fn all<L: Send>(
    places: &[WorkerHost],
    surroundings: &Surroundings,
    open: &(dyn Fn(usize, Greeted) -> io::Result<L> + Sync),
) -> Result<Launched<L>, Invalid> {
    allow_descriptors(places.iter().map(WorkerHost::workers).sum());
    let links = Mutex::new(Vec::new());
    let adopt = |number, post, greeted| {
        let link = open(number, greeted)?;
        links.lock().unwrap_or_else(PoisonError::into_inner).push((number, (post, link)));
        Ok(())
    };
    let halt = Halt { interrupted: surroundings.interrupt.clone(), failed: Arc::default() };
    let turns = places.iter().map(|place| (place, Mutex::default())).collect();
    let launch =
        Launch { note: surroundings.note, halt, failure: Mutex::default(), places: turns, adopt: &adopt };
    let one =
        |index: usize| start(places, index, &launch).map_err(|invalid| launch.fail(invalid)).ok().flatten();
    let jobs = thread::scope(|scope| {
        let launches: Vec<_> = (0..places.len()).map(|index| scope.spawn(move || one(index))).collect();
        launches.into_iter().filter_map(|launch| launch.join().expect("a launch does not panic")).collect()
    });
    let failure = launch.failure;
    let mut links = links.into_inner().unwrap_or_else(PoisonError::into_inner);
    links.sort_by_key(|(number, _)| *number);
    match failure.into_inner().unwrap_or_else(PoisonError::into_inner) {
        Some(invalid) => Err(invalid),
        None => Ok((links.into_iter().map(|(_, link)| link).collect(), jobs)),
    }
}

fn start(places: &[WorkerHost], index: usize, launch: &Launch) -> Result<Option<Job>, Invalid> {
    let place = &places[index];
    let number = places[..index].iter().map(WorkerHost::workers).sum::<u32>() as usize;
    let twins = |among: &[WorkerHost]| among.iter().filter(|other| *other == place).count() as u32;
    let post = |name: String| Post {
        name: if twins(places) > 1 { format!("{name} ({})", twins(&places[..=index])) } else { name },
        is_local: *place == WorkerHost::Local,
        neighbours: twins(places) - 1,
        ..Post::default()
    };
    match place {
        WorkerHost::Local => local(number, post("local".to_owned()), launch).map(|()| None),
        WorkerHost::Ssh(address) => {
            ssh::start(address, number, post(address.to_string()), launch).map(|()| None)
        }
        WorkerHost::Kubernetes(cluster) => kubernetes::start(cluster, number, launch).map(Some),
    }
}

fn local(number: usize, post: Post, launch: &Launch) -> Result<(), Invalid> {
    let failed = |cause| Invalid::new(format!("{} did not start: {cause}", post.name), "use fewer workers");
    let mut command = Command::new(std::env::current_exe().map_err(|error| failed(error.to_string()))?);
    command.arg("worker");
    let greeted = Process::greet(command, &launch.halt, None).map_err(failed)?;
    launch.welcome(number, post, greeted, "the program was replaced while it ran; run it again")
}

fn allow_descriptors(workers: u32) {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = 1_024 + 6 * u64::from(workers);
    if current.is_some_and(|current| current < wanted) {
        // A refusal shows when a worker cannot be started.
        let _ = setrlimit(
            Resource::Nofile,
            Rlimit { current: Some(wanted.min(maximum.unwrap_or(wanted))), maximum },
        );
    }
}
