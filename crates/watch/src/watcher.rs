//! Watching every machine of a test, for one run after another.

use std::io;
use std::net::SocketAddr;
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use plimsoll_model::Invalid;
use plimsoll_model::result::{AcceptedBasis, BlindSpot, BlindSpotKind, FoundBy, Host, Rest, Stack};

use crate::logs::FoundLog;
use crate::machine::thread_cpu_time;
use crate::procfs::process::{Stat, program_name};
use crate::recording::rounded;
use crate::sampler::{Latest, Order, Post, Sampled};
use crate::topology::{Program, Topology};
use crate::{Machine, WatchTarget, net, unseen};

/// What sends the load.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Generator {
    /// This process.
    Own,
    /// A command that this process starts.
    Command,
}

/// Finds the stack once, and then records any number of runs.
pub struct Watcher {
    /// This machine first.
    posts: Vec<Arc<Mutex<Post>>>,
    targets: Vec<SocketAddr>,
    generator: Generator,
}

/// One run, being watched.
pub struct Watching<'a> {
    pub watcher: &'a Watcher,
    samplers: Vec<(Sender<Order>, io::Result<Sampler>)>,
    latest: Vec<Latest>,
}

/// It ends with what it recorded and the CPU time that it took.
type Sampler = JoinHandle<(Sampled, Duration)>;

impl Watcher {
    /// Finds what listens at `targets`, and all else that is `wanted`. The first of the `machines` is this one.
    pub fn new(
        machines: Vec<Machine>,
        targets: &[SocketAddr],
        wanted: &[WatchTarget],
        generator: Generator,
    ) -> Result<Self, Invalid> {
        let targets: Vec<SocketAddr> =
            targets.iter().map(|target| net::canonical(target.ip(), target.port())).collect();
        let failed = |error: io::Error| {
            Invalid::new(
                format!("cannot watch: {error}"),
                "try again, or turn watching off with --watch none",
            )
        };
        let posts = machines.into_iter().map(|machine| Post::new(Topology::new(machine, targets.clone())?));
        let mut posts = posts.collect::<io::Result<Vec<Post>>>().map_err(failed)?;
        if let Some(post) = posts.iter().skip(1).find(|post| post.topology.census.all().next().is_none()) {
            let cause = format!("{} has no /proc to read", post.topology.machine.name());
            return Err(Invalid::new(cause, "only Linux machines can be watched"));
        }
        find_target(&mut posts).map_err(failed)?;
        for each in wanted {
            if !adopt(&mut posts, each).map_err(failed)? {
                return Err(not_found(each, posts.len() > 1));
            }
        }
        // A process that was named may have led into the target's namespace, or be its hidden server.
        if wanted.iter().any(|each| !matches!(each, WatchTarget::Ssh(_))) {
            find_target(&mut posts).map_err(failed)?;
        }
        Ok(Self {
            posts: posts.into_iter().map(|post| Arc::new(Mutex::new(post))).collect(),
            targets,
            generator,
        })
    }

    /// The logs that the tiers have been seen to hold open.
    pub fn found_logs(&self) -> Vec<FoundLog> {
        let mut logs = Vec::new();
        for post in &self.posts {
            let Topology { machine, programs, .. } = &lock(post).topology;
            let is_sure = |program: &&Program| !machine.is_local() || program.found_by != FoundBy::Inference;
            let files = programs.iter().filter(is_sure).flat_map(|program| &program.log_files);
            logs.extend(files.map(|(path, size)| FoundLog {
                machine: machine.clone(),
                path: path.clone(),
                size: *size,
            }));
        }
        logs
    }

    /// Takes the first readings and returns. Start the load at once.
    pub fn begin(&mut self) -> Watching<'_> {
        let (ready, all_ready) = channel::<()>();
        let by_command = self.generator == Generator::Command;
        let latest: Vec<Latest> = self.posts.iter().map(|_| Latest::default()).collect();
        let start = |(post, latest): (&Arc<Mutex<Post>>, Latest)| {
            let (post, ready, (orders, received)) = (Arc::clone(post), ready.clone(), channel());
            let work = move || (lock(&post).sample(by_command, ready, &received, &latest), thread_cpu_time());
            (orders, std::thread::Builder::new().name("watch".to_owned()).spawn(work))
        };
        let samplers = self.posts.iter().zip(latest.clone()).map(start).collect();
        drop(ready);
        let _all_dropped = all_ready.recv();
        Watching { watcher: self, samplers, latest }
    }

    /// Looks at each machine for a while, with no load.
    pub fn rest(&mut self, length: Duration) -> Vec<Rest> {
        let watching = self.begin();
        std::thread::sleep(length);
        let rest = |host: Host| Rest {
            seconds: host.seconds,
            cores: host.cpu.cores.len() as u32,
            tiers_cores: host.cpu.tiers_cores,
            other_cores: host.cpu.other_cores,
            steal_cores: host.cpu.steal_cores,
            queued: host
                .tiers
                .iter()
                .flat_map(|tier| &tier.listeners)
                .map(|l| l.queue.last as u64)
                .reduce(u64::saturating_add),
            temperature_celsius: host.cpu.temperature_celsius.map(|gauge| gauge.last),
            frequency_mhz: host.cpu.frequency_mhz.map(|gauge| gauge.last),
            host: host.name,
        };
        watching.finish(None).hosts.into_iter().map(rest).collect()
    }
}

impl Watching<'_> {
    /// Forgets what has been recorded, because the warm-up is over. It does not wait.
    pub fn restart(&self) {
        self.samplers.iter().for_each(|(orders, _)| drop(orders.send(Order::Restart)));
    }

    /// The machines as of their latest pulses. It does not wait.
    pub fn so_far(&self) -> Stack {
        Stack { hosts: self.latest.iter().filter_map(Latest::get).collect(), ..Stack::default() }
    }

    /// Has the last readings taken. It does not wait.
    pub fn end(&self) {
        self.samplers.iter().for_each(|(orders, _)| drop(orders.send(Order::End)));
    }

    /// `opened` is the count of connections that the generator made, if it keeps one.
    pub fn finish(self, opened: Option<u64>) -> Stack {
        self.end();
        let mut stack = Stack::default();
        let mut cost = Duration::ZERO;
        let mut posts = Vec::new();
        for ((_, thread), post) in self.samplers.into_iter().zip(&self.watcher.posts) {
            let joined = thread
                .and_then(|thread| thread.join().map_err(|_| io::Error::other("the sampler broke down")));
            let (mut sampled, spent) =
                joined.unwrap_or_else(|error| (Sampled::failed(error), Duration::ZERO));
            cost += spent;
            let post = lock(post);
            let mut host = post.summarise(&mut sampled, opened);
            let no_proc = post.topology.census.all().next().is_none().then(|| "it has no /proc".to_owned());
            if let Some(reason) = no_proc.or(sampled.failure.map(|error| error.to_string())) {
                let remedy = "watching needs Linux, and a few spare descriptors".to_owned();
                let reason = format!("the machine could not be read: {reason}");
                stack.unseen.push(BlindSpot {
                    kind: BlindSpotKind::Host,
                    host: Some(host.name.clone()),
                    reason,
                    remedy,
                });
            }
            stack.unseen.extend(unseen::on(&post.topology, &host));
            if unseen::hides_work(&post.topology) {
                host.cpu.other_cores = None;
            }
            stack.hosts.push(host);
            posts.push(post);
        }
        let topologies: Vec<&Topology> = posts.iter().map(|post| &post.topology).collect();
        if topologies.iter().all(|topology| topology.target_namespace.is_none()) {
            stack.unseen.insert(0, unseen::distant_server(&self.watcher.targets));
        }
        stack.unseen.extend(unseen::distant_back_ends(&mut stack.hosts, &topologies));
        if let Some((local, others)) = stack.hosts.split_first_mut() {
            let twins = others.iter_mut().zip(&posts[1..]).filter(|(_, post)| is_twin(post, &posts[0]));
            twins.for_each(|(twin, _)| reconcile(local, twin));
        }
        stack.watching_cpu_seconds = Some(rounded(cost.as_secs_f64()));
        stack
    }
}

/// Works out each tier's costs for each of the `requests` that ended in the measured `seconds`.
pub fn divide_among(stack: &mut Stack, requests: u64, seconds: f64) {
    for host in &mut stack.hosts {
        // A machine that was lost saw only the first part of them.
        let requests =
            requests as f64 * if host.lost.is_some() { (host.seconds / seconds).min(1.0) } else { 1.0 };
        let each = |total: f64| (requests >= 1.0).then(|| rounded(total / requests));
        for tier in &mut host.tiers {
            tier.cpu.us_per_request = tier.cpu.seconds.and_then(|seconds| each(seconds * 1e6));
            for accepted in tier.accepted.iter_mut().chain(&mut tier.accepted_from_itself) {
                // Where most connections were gone by the next look, those seen are a small and unknown part.
                let known = accepted.basis != AcceptedBasis::AtLeast
                    || accepted.kept_share.is_some_and(|kept| kept >= 0.5);
                accepted.per_request = each(accepted.connections as f64).filter(|_| known);
            }
        }
    }
}

fn lock(post: &Mutex<Post>) -> MutexGuard<'_, Post> {
    post.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A machine reached over SSH may be this one, or a container on it.
fn is_twin(post: &Post, local: &Post) -> bool {
    !post.boot_id.is_empty() && post.boot_id == local.boot_id
}

/// Keeps two views of one machine from each taking the other's work for a neighbour's, or showing it twice.
fn reconcile(local: &mut Host, twin: &mut Host) {
    twin.tiers.retain(|tier| local.tiers.iter().all(|own| (own.pid, &own.name) != (tier.pid, &tier.name)));
    twin.cpu.tiers_cores =
        twin.tiers.iter().filter_map(|tier| tier.cpu.cores).reduce(|sum, cores| rounded(sum + cores));
    let known = twin.cpu.other_cores.is_some() || twin.tiers.is_empty() && !local.tiers.is_empty();
    let theirs = twin.cpu.tiers_cores.unwrap_or(0.0);
    local.cpu.other_cores =
        local.cpu.other_cores.filter(|_| known).map(|cores| rounded((cores - theirs).max(0.0)));
    local.cpu.others.retain(|other| twin.tiers.iter().all(|tier| tier.name != other.name));
    twin.runs_generator = true;
    twin.cpu.generator_cores = local.cpu.generator_cores;
    twin.cpu.generator_allowed_cores.clone_from(&local.cpu.generator_allowed_cores);
    twin.cpu.other_cores = local.cpu.other_cores;
    twin.cpu.others.clone_from(&local.cpu.others);
}

/// The target is on the machine that has its address, or failing that on a named one that has its port.
fn find_target(posts: &mut [Post]) -> io::Result<()> {
    let mut placed = posts.iter().any(|post| post.topology.target_namespace.is_some());
    // Those that the user named come first.
    for post in posts.iter_mut().rev() {
        placed = placed || post.topology.claim_target()?;
    }
    let Some((local, named)) = posts.split_first_mut() else { return Ok(()) };
    local.topology.find_front()?;
    // A bare port stands for the loopback, though what listens on it may be on a named machine.
    placed &= local.topology.target_namespace.is_none() || local.topology.target.is_some();
    for post in named {
        if !placed && post.topology.claim_target_by_port()? {
            (placed, local.topology.target_namespace) = (true, None);
        }
        post.topology.find_front()?;
    }
    Ok(())
}

/// Says whether what is wanted was found. A name counts on every machine; a pid on the last that has it.
fn adopt(posts: &mut [Post], wanted: &WatchTarget) -> io::Result<bool> {
    let mut found_on = Vec::new();
    for post in posts.iter_mut().rev() {
        let found = match wanted {
            WatchTarget::Nothing | WatchTarget::Ssh(_) => return Ok(true),
            _ if found_on.contains(&post.boot_id) => false,
            WatchTarget::Pid(pid) => {
                found_on.is_empty() && post.topology.adopt_matching(|stat| stat.pid == *pid)?
            }
            WatchTarget::Name(name) => post.topology.adopt_matching(|stat| is_named(stat, name))?,
        };
        if found {
            found_on.push(post.boot_id.clone());
        }
    }
    Ok(!found_on.is_empty())
}

fn is_named(stat: &Stat, name: &str) -> bool {
    // The kernel keeps 15 bytes of a name.
    let cut_short = stat.name.len() == 15 && name.starts_with(&stat.name);
    let unnumbered = stat.name.trim_end_matches(|c: char| c.is_ascii_digit());
    cut_short || [&*stat.name, program_name(&stat.name), unnumbered].contains(&name)
}

fn not_found(wanted: &WatchTarget, over_ssh: bool) -> Invalid {
    let place = if over_ssh { "on any watched machine" } else { "on this machine" };
    match wanted {
        WatchTarget::Pid(pid) => Invalid::new(
            format!("no process has the id {pid} {place}"),
            "look it up with `pgrep`, or give its name",
        ),
        WatchTarget::Name(name) => Invalid::new(
            format!("no process is named {name:?} {place}"),
            "give the name that `ps -e` shows, or pid:N, or ssh://HOST for a machine",
        ),
        WatchTarget::Nothing | WatchTarget::Ssh(_) => {
            Invalid::new("nothing was found to watch", "name a process with --watch")
        }
    }
}
