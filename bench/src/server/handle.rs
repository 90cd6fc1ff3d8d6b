//! Starts, reads and stops a server's thread.

use std::net::{Ipv4Addr, SocketAddrV4, TcpListener};
use std::os::fd::AsRawFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc;
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use nix::sys::socket::{Backlog, Shutdown, listen, setsockopt, shutdown, sockopt};
use nix::time::ClockId;
use nix::unistd::{Pid, gettid};

use crate::host::{self, Host};
use crate::rows::Workload;
use crate::totals::{CountingServer, Totals};

/// What a server has counted so far.
#[derive(Default)]
pub struct Counters {
    pub requests: AtomicU64,
    pub accepted: AtomicU64,
}

/// A running server that yields a `T` when it is finished.
pub struct Server<T> {
    pub address: SocketAddrV4,
    listener: TcpListener,
    counters: Arc<Counters>,
    clock: ClockId,
    thread: Option<JoinHandle<Result<T>>>,
}

impl<T: Send + 'static> Server<T> {
    /// Runs `serve`, which must return when its listener is shut down.
    pub fn start(
        host: &Host,
        workload: Workload,
        serve: fn(&TcpListener, Workload, &Counters) -> Result<T>,
    ) -> Result<Self> {
        host.enter_new_network()?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listen(&listener, Backlog::MAXALLOWABLE)?;
        // Accepted sockets inherit these. Reno is the cheapest congestion control, and every kernel has it.
        setsockopt(&listener, sockopt::TcpNoDelay, &true)?;
        setsockopt(&listener, sockopt::TcpCongestion, &"reno".into())?;
        let address = SocketAddrV4::new(Ipv4Addr::LOCALHOST, listener.local_addr()?.port());

        let counters = Arc::new(Counters::default());
        let (sender, receiver) = mpsc::channel();
        let thread = std::thread::spawn({
            let (listener, counters, core) = (listener.try_clone()?, counters.clone(), host.server_core);
            move || {
                sender.send(gettid())?;
                host::pin_this_thread(core)?;
                serve(&listener, workload, &counters)
            }
        });
        Ok(Self { address, listener, counters, clock: thread_clock(receiver.recv()?), thread: Some(thread) })
    }

    pub fn requests(&self) -> u64 {
        self.counters.requests.load(Relaxed)
    }

    pub fn accepted(&self) -> u64 {
        self.counters.accepted.load(Relaxed)
    }

    pub fn cpu(&mut self) -> Result<Duration> {
        self.require_alive()?;
        Ok(self.clock.now()?.into())
    }

    pub fn require_alive(&mut self) -> Result<()> {
        if self.thread.as_ref().is_none_or(JoinHandle::is_finished) {
            self.join()?;
            bail!("the server ended early");
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<T> {
        shutdown(self.listener.as_raw_fd(), Shutdown::Both)?;
        self.join()
    }

    fn join(&mut self) -> Result<T> {
        let outcome = self.thread.take().and_then(|thread| thread.join().ok());
        outcome.context("the server's thread was lost")?.context("the server failed")
    }
}

impl CountingServer for Server<()> {
    fn address(&self) -> SocketAddrV4 {
        self.address
    }

    fn totals(&mut self) -> Result<Totals> {
        Ok(Totals { cpu: self.cpu()?, requests: self.requests(), accepted: self.accepted() })
    }

    fn verify(self: Box<Self>) -> Result<()> {
        self.finish()
    }
}

/// A thread's CPU clock, numbered as `pthread_getcpuclockid` numbers it on Linux.
fn thread_clock(thread: Pid) -> ClockId {
    const PER_THREAD_SCHEDULER_TIME: i32 = 0b110;
    ClockId::from_raw(!thread.as_raw() << 3 | PER_THREAD_SCHEDULER_TIME)
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;
    use crate::rows::{Reuse, Traffic};
    use crate::server::counting;

    /// Runs a client to its end, and returns its output with the server's counts of requests and connections.
    fn serve(host: &Host, reuse: Reuse, client: &str) -> (String, u64, u64) {
        let workload = Workload { connections: 8, body_bytes: 7_760, reuse, traffic: Traffic::Plain };
        let server = Server::start(host, workload, counting).unwrap();
        let words: Vec<&str> = client.split(' ').collect();
        let url = format!("http://{}/", server.address);
        let output = Command::new(words[0]).args(&words[1..]).arg(url).output().unwrap();
        let output =
            String::from_utf8(output.stdout).unwrap().split_whitespace().collect::<Vec<_>>().join(" ");
        let seen = (output, server.requests(), server.accepted());
        server.finish().unwrap();
        seen
    }

    #[test]
    #[ignore = "needs ab, io_uring and two cores"]
    fn counts_agree_with_ab() {
        let host = Host::prepare().unwrap();
        for (reuse, client, connections) in
            [(Reuse::KeepAlive, "ab -k -c 1 -n 500", 1), (Reuse::Never, "ab -c 1 -n 500", 500)]
        {
            let (output, requests, accepted) = serve(&host, reuse, client);
            assert!(output.contains("Complete requests: 500 Failed requests: 0"), "{output}");
            assert_eq!((requests, accepted), (500, connections), "{client}");
        }
    }

    #[test]
    #[ignore = "needs h2load, io_uring and two cores"]
    fn counts_agree_with_h2load_when_it_pipelines() {
        let (output, requests, accepted) =
            serve(&Host::prepare().unwrap(), Reuse::Pipeline(16), "h2load --h1 -c 8 -m 16 -n 4000 -N 10");
        assert!(output.contains("4000 succeeded, 0 failed"), "{output}");
        assert_eq!((requests, accepted), (4_000, 8));
    }
}
