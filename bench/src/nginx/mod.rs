//! An nginx for one contender, for the rows that need TLS, HTTP/2 or a site. It counts requests, and rejects those
//! that a correct script would not send.

mod config;

use std::io::{Read, Write};
use std::net::{Ipv4Addr, SocketAddrV4, TcpListener};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use crate::host::{self, Host};
use crate::process::Process;
use crate::rows::{Traffic, Workload};
use crate::totals::{CountingServer, Totals};

const STATUS_TIMEOUT: Duration = Duration::from_secs(10);
const STEPS: [&str; 3] = ["/login", "/form", "/vote"];

pub struct Nginx {
    pub address: SocketAddrV4,
    workload: Workload,
    process: Process,
    /// Each of these is counted by nginx as a connection and a request.
    status_requests: u64,
}

impl Nginx {
    pub fn start(host: &Host, workload: Workload) -> Result<Self> {
        // On Debian only root has /usr/sbin on its PATH.
        let program = ["nginx", "/usr/sbin/nginx"].map(Path::new).into_iter().find(|p| host::is_installed(p));
        let program = program.context("nginx was not found; install it (Debian: nginx-light)")?;
        host.enter_new_network()?;
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
        let address = SocketAddrV4::new(Ipv4Addr::LOCALHOST, port);
        let mut process = Process::start("nginx", program, |folder| {
            config::write(folder, workload, address)?;
            Ok(config::arguments(folder))
        })?;
        process.pin(host.server_core)?;
        let pid_file = process.folder().join(config::PID);
        process.run_until(|| Ok(pid_file.exists()))?;
        Ok(Self { address, workload, process, status_requests: 0 })
    }

    /// How many requests there have been for each of `paths`, in a scripted workload.
    pub fn requests_for<const N: usize>(&self, paths: [&str; N]) -> Result<[u64; N]> {
        std::thread::sleep(2 * config::FLUSH);
        let log = self.read(config::PATHS)?;
        Ok(paths.map(|path| log.lines().filter(|line| *line == path).count() as u64))
    }

    pub fn require_no_rejections(&self) -> Result<()> {
        let log = self.read(config::REJECTIONS)?;
        let Some(first) = log.lines().next() else { return Ok(()) };
        bail!("nginx rejected {} of its requests; the first got {first}", log.lines().count())
    }

    fn read(&self, log: &str) -> Result<String> {
        Ok(String::from_utf8_lossy(&std::fs::read(self.process.folder().join(log))?).into())
    }

    fn status_page(&self) -> Result<String> {
        let mut socket = UnixStream::connect(self.process.folder().join(config::STATUS))?;
        socket.set_read_timeout(Some(STATUS_TIMEOUT))?;
        socket.write_all(b"GET / HTTP/1.0\r\n\r\n")?;
        let mut page = String::new();
        socket.read_to_string(&mut page)?;
        Ok(page)
    }
}

impl CountingServer for Nginx {
    fn address(&self) -> SocketAddrV4 {
        self.address
    }

    fn totals(&mut self) -> Result<Totals> {
        self.process.require_alive()?;
        let page = self.status_page().context("asking nginx for its counts")?;
        self.status_requests += 1;
        let (accepted, requests) = counts(&page).with_context(|| format!("nginx's status was {page:?}"))?;
        Ok(Totals {
            requests: requests - self.status_requests,
            accepted: accepted - self.status_requests,
            cpu: self.process.cpu()?,
        })
    }

    fn verify(self: Box<Self>) -> Result<()> {
        self.require_no_rejections()?;
        if self.workload.traffic == Traffic::Steps {
            require_complete_iterations(self.requests_for(STEPS)?, self.workload.connections.into())?;
        }
        Ok(())
    }
}

/// Connections accepted and requests begun, from a `stub_status` page.
fn counts(page: &str) -> Option<(u64, u64)> {
    let (_, numbers) = page.split_once("server accepts handled requests")?;
    let mut numbers = numbers.split_whitespace().map(str::parse);
    Some((numbers.next()?.ok()?, numbers.nth(1)?.ok()?))
}

/// A script that left out a step must not score. Each user may be part of the way through one iteration.
fn require_complete_iterations([logins, forms, votes]: [u64; 3], users: u64) -> Result<()> {
    ensure!(
        votes > 0 && logins >= forms && forms >= votes && logins - votes <= users,
        "its steps were uneven: {logins} logins, {forms} forms and {votes} votes from {users} users"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_status_page() {
        let page =
            "Active connections: 3 \nserver accepts handled requests\n 17 16 950 \nReading: 0 Writing: 1";
        assert_eq!(counts(page), Some((17, 950)));
        assert_eq!(counts("HTTP/1.1 404 Not Found"), None);
    }

    #[test]
    fn an_iteration_has_all_its_steps() {
        let whole = [[104, 102, 100], [105, 100, 100], [100, 0, 100], [100, 100, 200], [4, 4, 0]]
            .map(|steps| require_complete_iterations(steps, 4).is_ok());
        assert_eq!(whole, [true, false, false, false, false]);
    }
}
