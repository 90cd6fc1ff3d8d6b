//! Lists what could not be seen, so that missing data is not mistaken for health.

use std::io;

use plimsoll_model::result::{BlindSpot, BlindSpotKind, Host};
use plimsoll_model::show::printable;

use crate::machine::MachineKind;
use crate::topology::{MAX_PROGRAMS, Program, Topology, descriptors};

/// How to get the permission to inspect the server's processes.
fn permission_remedy(topology: &Topology) -> &'static str {
    match topology.machine.kind() {
        MachineKind::Generator => "run as root or as the server's user",
        MachineKind::Ssh => "log in as root or as the server's user",
        MachineKind::Pod => "add the capability SYS_PTRACE to the container's securityContext",
    }
}

/// A container's root usually may not inspect the processes of other users.
fn sees_every_process(topology: &Topology) -> bool {
    let machine = &topology.machine;
    machine.is_local() && machine.kind() != MachineKind::Pod && rustix::process::geteuid().is_root()
}

/// What is hidden on one machine. `error` is why its sampler failed, if it did.
pub fn on_machine(topology: &Topology, host: &Host, error: Option<io::Error>) -> Vec<BlindSpot> {
    let as_root = permission_remedy(topology);
    let mut all = Vec::new();
    let mut add = |kind, reason: String, remedy: String| {
        all.push(BlindSpot { kind, host: Some(host.name.clone()), reason: printable(&reason), remedy });
    };
    let no_proc = (!topology.has_processes()).then(|| "it has no /proc".to_owned());
    if let Some(cause) = no_proc.or(error.map(|error| error.to_string())) {
        let remedy = "check that the machine runs Linux, and has a few spare file descriptors".to_owned();
        add(BlindSpotKind::Host, format!("the machine could not be read: {cause}"), remedy);
    }
    let name_it = format!("{as_root}, or name it with --watch NAME");
    for listener in &topology.ownerless {
        let (kind, what) = match Some(listener) == topology.target.listener.as_ref() {
            true => (BlindSpotKind::Server, "the server"),
            false => (BlindSpotKind::BackEnd, "the backend"),
        };
        let (why, remedy) = match sees_every_process(topology) {
            true => ("has ended, or is outside this container", "name it with --watch NAME".to_owned()),
            false => ("this user cannot inspect", name_it.clone()),
        };
        let reason = format!(
            "{what} on {} belongs to a process that {why}, so what limits it is not known",
            listener.address
        );
        add(kind, reason, remedy);
    }
    if let (Some(_), None, Some(target)) =
        (topology.target.namespace, &topology.target.listener, topology.target.addresses.first())
    {
        let reason = match topology.target.is_out_of_sight {
            true => format!("port {} is forwarded to a server that was not found", target.port()),
            false => format!("no process was seen to listen on port {}", target.port()),
        };
        let remedy = "name the server with --watch NAME, docker://NAME or ssh://HOST";
        add(BlindSpotKind::Server, reason, remedy.to_owned());
    }
    for program in topology.programs.iter().filter(|program| program.hidden) {
        let reason = format!(
            "the open files of {} cannot be read by this user, which hides its backends, logs and memory, so a lock, \
             a connection pool or a slow backend cannot be found in it",
            program.name
        );
        add(BlindSpotKind::Descriptors, reason, as_root.to_owned());
    }
    for program in (0..topology.programs.len()).filter(|index| hides_workers(topology, *index)) {
        let reason = format!(
            "the workers of {} run as another user, which hides their backends and memory, so a lock, a connection \
             pool or a slow backend cannot be found in them",
            topology.programs[program].name
        );
        add(BlindSpotKind::Descriptors, reason, as_root.to_owned());
    }
    for program in topology.programs.iter().filter(|program| hides_system_calls(topology, program)) {
        let reason = format!(
            "the system calls of {} cannot be read by this user, so a lock in it is found only by the timing of the \
             responses",
            program.name
        );
        let remedy = match topology.machine.kind() {
            MachineKind::Pod => as_root,
            _ => "run as root, or set kernel.yama.ptrace_scope to 0",
        };
        add(BlindSpotKind::Threads, reason, remedy.to_owned());
    }
    for program in &topology.programs {
        if program.may_forward {
            let reason = format!(
                "{} may pass the load on into a container, in which no server was found",
                program.name
            );
            add(BlindSpotKind::BackEnd, reason, "name it with --watch NAME or docker://NAME".to_owned());
        }
        if let Some(what) = program.hidden_limits {
            let remedy = "watch from outside any container, or mount the host's /sys/fs/cgroup in this one";
            add(BlindSpotKind::Cgroup, format!("{} {what}", program.name), remedy.to_owned());
        }
    }
    if topology.programs.len() >= MAX_PROGRAMS {
        let reason =
            format!("{MAX_PROGRAMS} programs are watched here, which is the limit, so others may be missing");
        add(BlindSpotKind::BackEnd, reason, "name fewer with --watch".to_owned());
    }
    if host.tiers.iter().flat_map(|tier| &tier.listeners).any(|listener| listener.limit.is_none()) {
        let remedy = match (topology.machine.is_local(), topology.machine.is_named()) {
            (true, false) => "run as root",
            (true, true) => "log in as root",
            (false, _) => "install iproute2 there; for a container, log in as root",
        };
        let reason = "the limits of listen queues, and connections over Unix sockets, cannot be read";
        add(BlindSpotKind::Queues, reason.to_owned(), remedy.to_owned());
        let reason = "which connections await a response cannot be read, so the latency is not divided among the tiers, \
                      and a connection pool or a slow backend cannot be found";
        add(BlindSpotKind::Connections, reason.to_owned(), remedy.to_owned());
    }
    all
}

/// In a pod, even root may inspect only the processes of its own user.
fn hides_workers(topology: &Topology, program: usize) -> bool {
    let is_visible =
        |pid: u32| descriptors::lowest(&topology.machine, &[pid], 1).is_ok_and(|open| !open.is_empty());
    let is_hidden = |pid: u32| {
        let exists = || topology.machine.fs().read_each([format!("/proc/{pid}/cmdline")]);
        !is_visible(pid) && exists().is_ok_and(|[line]| !line.is_empty())
    };
    topology.machine.kind() == MachineKind::Pod
        && !topology.programs[program].hidden
        && topology.newest_process_of(program).is_some_and(|newest| is_hidden(newest.pid))
}

/// Reading a system call needs the right to attach to the process, which Yama may deny even to its own user.
fn hides_system_calls(topology: &Topology, program: &Program) -> bool {
    let Some(root) = program.roots.iter().find(|root| topology.processes.is_alive(**root)) else {
        return false;
    };
    let [call, name] = ["syscall", "comm"].map(|file| format!("/proc/{}/{file}", root.pid));
    let is_refused = |[call, name]: [String; 2]| call.is_empty() && !name.is_empty();
    topology.machine.is_local()
        && !program.hidden
        && topology.machine.fs().read_each([call, name]).is_ok_and(is_refused)
}

/// Whether some of the stack's work on this machine cannot be distinguished from that of other processes.
pub fn hides_work(topology: &Topology) -> bool {
    let server_hidden = topology.target.namespace.is_some() && !topology.has_front();
    let nothing_found = topology.machine.is_named() && topology.programs.is_empty();
    server_hidden
        || nothing_found
        || !topology.ownerless.is_empty()
        || topology.programs.iter().any(|program| program.hidden)
}
