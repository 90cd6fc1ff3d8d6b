//! The connection to an agent, and the `Watcher` that relays to it.

use std::net::SocketAddr;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{io, thread};

use plimsoll_model::Invalid;
use plimsoll_model::result::{Host, Lost};
use plimsoll_remote::Process;

use super::link::Link;
use super::protocol::{POLL_INTERVAL, Reply, Request};
use crate::machine::MachineKind;
use crate::overview::{Overview, Snapshot};
use crate::probe::Generator;
use crate::sampler::{Command, lock};
use crate::watcher::{Ending, Report, Search, Watcher, cannot_watch};

const UNEXPECTED: &str = "the agent's reply does not fit the request";

/// A request, and what to do with its reply or with the reason why there is none.
type Call = (Request, Box<dyn FnOnce(Result<Reply, String>) + Send>);

/// A running agent. A thread talks to it, so that the load never waits for the network. Dropping it ends the agent.
pub struct Agent {
    name: String,
    kind: MachineKind,
    process: Arc<Process>,
    calls: Sender<Call>,
    latest: Arc<Mutex<Option<Snapshot>>>,
}

impl Agent {
    /// `name` is that of the saved host.
    pub fn start(link: Link, name: String, kind: MachineKind) -> io::Result<Self> {
        let ((calls, received), latest) = (channel(), Arc::default());
        let (process, shared) = (Arc::clone(&link.process), Arc::clone(&latest));
        thread::Builder::new().name("agent".to_owned()).spawn(move || relay(link, &received, &shared))?;
        Ok(Self { name, kind, process, calls, latest })
    }

    pub fn answers(&self) -> bool {
        self.call(Request::Latest).is_ok()
    }

    /// An agent serves one watcher at a time.
    pub fn watch(self: Arc<Self>, target: Vec<SocketAddr>) -> Result<impl Watcher, Invalid> {
        let open = Request::Open { name: self.name.clone(), kind: self.kind, target };
        let mut watcher = Relayed { agent: self, overview: Overview::default() };
        watcher.find(open).map(|_| watcher)
    }

    fn send(&self, request: Request, on_reply: impl FnOnce(Result<Reply, String>) + Send + 'static) {
        // The thread outlives this handle.
        let _ = self.calls.send((request, Box::new(on_reply)));
    }

    fn call(&self, request: Request) -> Result<Reply, String> {
        let (reply, received) = channel();
        self.send(request, move |outcome| drop(reply.send(outcome)));
        received.recv().map_err(|_| "the agent's thread panicked".to_owned())?
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        self.process.wait_or_kill(Instant::now());
    }
}

/// Makes the calls in order, and asks for the latest snapshot whenever there is none to make.
fn relay(mut link: Link, calls: &Receiver<Call>, latest: &Mutex<Option<Snapshot>>) {
    loop {
        match calls.recv_timeout(POLL_INTERVAL) {
            Ok((request, on_reply)) => {
                if matches!(request, Request::Begin(_) | Request::Send(Command::Restart)) {
                    *lock(latest) = None;
                }
                on_reply(link.call(&request));
            }
            Err(RecvTimeoutError::Timeout) => {
                if let Ok(Reply::Latest(snapshot)) = link.call(&Request::Latest) {
                    *lock(latest) = snapshot.map(|snapshot| *snapshot);
                }
            }
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}

struct Relayed {
    agent: Arc<Agent>,
    overview: Overview,
}

impl Relayed {
    fn find(&mut self, request: Request) -> Result<bool, Invalid> {
        let failed = |reason: String| cannot_watch(&self.agent.name, &io::Error::other(reason));
        let Reply::Found(outcome) = self.agent.call(request).map_err(failed)? else {
            return Err(failed(UNEXPECTED.to_owned()));
        };
        let (found, overview) = outcome?;
        self.overview = *overview;
        Ok(found)
    }

    /// The last snapshot that arrived before the connection was lost.
    fn report_until_lost(&self, reason: String) -> Report {
        let mut snapshot = self.latest().unwrap_or_else(|| Snapshot {
            host: Host { name: self.agent.name.clone(), ..Host::default() },
            overview: self.overview.clone(),
        });
        snapshot.host.lost = Some(Lost { at: snapshot.host.seconds, reason });
        Report { snapshot, unseen: Vec::new(), cpu_time: Duration::ZERO }
    }
}

impl Watcher for Relayed {
    fn overview(&self) -> &Overview {
        &self.overview
    }

    fn search(&mut self, search: Search) -> Result<bool, Invalid> {
        self.find(Request::Search(search))
    }

    fn begin(&mut self, generator: Generator, ready: Sender<()>) {
        self.agent.send(Request::Begin(generator), move |_| drop(ready));
    }

    fn send(&self, command: Command) {
        // If the connection is lost, `finish` says why.
        self.agent.send(Request::Send(command), drop);
    }

    fn latest(&self) -> Option<Snapshot> {
        let mut snapshot = lock(&self.agent.latest).clone()?;
        snapshot.host.has_agent = true;
        Some(snapshot)
    }

    fn finish(&mut self, ending: Ending) -> Report {
        let mut report = match self.agent.call(Request::Finish(ending)) {
            // Its CPU time was spent on the other machine.
            Ok(Reply::Finished(report)) => Report { cpu_time: Duration::ZERO, ..*report },
            Ok(_) => self.report_until_lost(UNEXPECTED.to_owned()),
            Err(reason) => self.report_until_lost(reason),
        };
        report.snapshot.host.has_agent = true;
        self.overview = report.snapshot.overview.clone();
        report
    }
}
