//! What must hold wherever the workers are.

use std::collections::BTreeSet;
use std::fs;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use plimsoll_model::result::{EndedBy, FindingId, Trust};
use rustix::process::{Pid, Signal, kill_process};

use crate::sorted_targets;
use crate::support::{Folder, Plimsoll, Port, Ran, Response, Running, Server, assert_within, ms, wait_until};

/// Three workers, and an address of ours that they reach.
pub struct Deployment<'a> {
    pub on: &'a str,
    pub address: &'a str,
    /// The workers are all that run `plimsoll worker` in this namespace of processes, and not the command's children.
    pub has_own_processes: bool,
}

/// A long run that every worker has started.
pub struct RunInProgress {
    pub running: Running,
    pub server: Server,
    pub workers: Vec<Pid>,
    last_request: Arc<Mutex<Instant>>,
}

impl Deployment<'_> {
    fn server(&self, handler: impl Fn() + Send + Sync + 'static) -> Server {
        Server::on(Port::at(&format!("{}:0", self.address)).unwrap()).http(move |_| {
            handler();
            Response::ok()
        })
    }

    pub fn run(&self, target: &str, flags: &str) -> Plimsoll {
        Plimsoll::new().args(["run", target]).flags(self.on).flags(flags)
    }

    pub fn start(&self, flags: &str) -> RunInProgress {
        let last_request = Arc::new(Mutex::new(Instant::now()));
        let shared = last_request.clone();
        let server = self.server(move || *shared.lock().unwrap() = Instant::now());
        let running = self.run(&server.url(), "-r 150 -d 50 --json -").flags(flags).start();
        // Two seconds' worth, so that each has reported one.
        server.wait_for_requests(320);
        let workers = workers(Some(running.pid()).filter(|_| !self.has_own_processes));
        assert_eq!(workers.len(), 3);
        RunInProgress { running, server, workers, last_request }
    }

    pub fn the_server_sees_the_merged_count_and_each_row_once(&self) -> Ran {
        let (server, folder) = (self.server(|| ()), Folder::new());
        let rows: Vec<String> = (100..300).map(|row| format!("/{row}")).collect();
        folder.write("rows.csv", format!("id\n{}", rows.join("\n").replace('/', "")));
        let plan = format!(
            "base: {}\nload: {{users: 7, iterations: 200}}\ndata: {{rows: {{file: rows.csv, order: unique}}}}\n\
             steps: [{{get: '/${{rows.id}}'}}]",
            server.url()
        );
        let ran = self.run(&folder.write("plan.yaml", plan), "-t 1").result();
        ran.assert_all_ok(200);
        assert_eq!(sorted_targets(&server.finish()), rows);
        let sent: Vec<u64> = ran.fleet.workers.iter().map(|worker| worker.sent).collect();
        assert_eq!(sent, [86, 57, 57], "three, two and two of the seven users");
        assert_eq!(BTreeSet::from_iter(ran.fleet.workers.iter().map(|worker| &worker.name)).len(), 3);
        // All these workers have this machine's clock.
        for worker in &ran.fleet.workers {
            assert_within(worker.clock_offset_ms.map(f64::abs), ..=worker.round_trip_ms.unwrap() / 2.0 + 1.0);
        }
        ran
    }

    /// Returns why the worker was lost.
    pub fn a_killed_worker_is_named_and_the_result_so_far_is_kept(
        &self,
        flags: &str,
        before: impl FnOnce(),
    ) -> String {
        let in_progress = self.start(flags);
        before();
        kill_process(in_progress.workers[1], Signal::KILL).unwrap();
        in_progress.ends_incomplete(1)
    }

    pub fn all_load_stops_when_the_controller_is_killed(&self) {
        let in_progress = self.start("");
        in_progress.running.signal(Signal::KILL);
        assert_within(in_progress.time_until_load_stops(), ..Duration::from_secs(2));
        wait_until("the workers end", || !in_progress.workers.iter().any(is_alive));
    }

    /// A controller that is frozen looks to its workers like a dropped connection.
    pub fn all_load_stops_when_the_controller_falls_silent(&self) {
        let in_progress = self.start("");
        in_progress.running.signal(Signal::STOP);
        // It takes 1.6 s; the rest is for a busy machine.
        assert_within(in_progress.time_until_load_stops(), ..Duration::from_secs(3));
        in_progress.running.signal(Signal::CONT);
        assert!(in_progress.ends_incomplete(3).contains("heard nothing from the controller"));
    }
}

impl RunInProgress {
    /// How long requests keep arriving, from now.
    fn time_until_load_stops(&self) -> Duration {
        let (began, last) = (Instant::now(), || *self.last_request.lock().unwrap());
        wait_until("the load stops", || last().elapsed() > ms(1_200));
        last().saturating_duration_since(began)
    }

    /// Checks the result of a run that loses at most `max_lost` workers, and returns why the first was lost.
    pub fn ends_incomplete(self, max_lost: usize) -> String {
        let ran = self.running.wait().result();
        assert_eq!((ran.exit.code, ran.ended_by, ran.fleet.incomplete), (Some(1), EndedBy::Fault, true));
        assert_eq!((ran.interrupted, ran.result.verdict.trust), (false, Trust::Doubtful));
        assert_within(ran.fleet.lost().count(), 1..=max_lost);
        let (name, reason) = ran.fleet.lost().next().unwrap();
        assert_eq!(ran.finding(FindingId::WorkerLost).unwrap().subject.as_deref(), Some(name));
        assert!(ran.exit.stderr.contains("Incomplete"));
        assert!(ran.fleet.workers.iter().all(|worker| worker.ok >= 40), "each one's first second is kept");
        assert_within(ran.seconds, ..30.0);
        // A worker that was frozen is killed, so the server's connections end.
        assert_within(self.server.finish().request_count(), ran.requests.ok..);
        reason.to_owned()
    }
}

fn is_alive(pid: &Pid) -> bool {
    // A zombie has no command line.
    fs::read(format!("/proc/{}/cmdline", pid.as_raw_nonzero())).is_ok_and(|line| !line.is_empty())
}

pub fn workers(parent: Option<u32>) -> Vec<Pid> {
    let is_worker = |pid: &i32| {
        let read = |file| fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap_or_default();
        let words = read("cmdline");
        matches!(Vec::from_iter(words.split('\0'))[..], [program, "worker", ""] if program.ends_with("plimsoll"))
            && parent.is_none_or(|parent| read("status").contains(&format!("PPid:\t{parent}\n")))
    };
    let pids =
        fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    pids.filter(is_worker).filter_map(Pid::from_raw).collect()
}
