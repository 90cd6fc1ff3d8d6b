//! A child process, a generator or an nginx, with a folder for its files.

use std::ffi::OsString;
use std::fs::File;
use std::io::PipeReader;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use nix::sys::prctl::set_pdeathsig;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{Id, WaitPidFlag, waitid};
use nix::time::clock_getcpuclockid;
use nix::unistd::Pid;
use tempfile::TempDir;

use crate::host;

const START_TIMEOUT: Duration = Duration::from_secs(20);
const OUTPUT: &str = "output";

/// The process is killed when this is dropped.
pub struct Process {
    name: String,
    child: Child,
    folder: TempDir,
}

impl Process {
    /// `arguments` may write files to the folder that it is given.
    pub fn start(
        name: &str,
        program: &Path,
        arguments: impl FnOnce(&Path) -> Result<Vec<String>>,
    ) -> Result<Self> {
        Self::spawn(name, program, None, arguments)
    }

    /// The same, with its standard output to be read.
    pub fn start_piped(
        name: &str,
        program: &Path,
        arguments: impl FnOnce(&Path) -> Result<Vec<String>>,
    ) -> Result<(Self, PipeReader)> {
        let (reader, writer) = std::io::pipe()?;
        Ok((Self::spawn(name, program, Some(writer.into()), arguments)?, reader))
    }

    fn spawn(
        name: &str,
        program: &Path,
        stdout: Option<Stdio>,
        arguments: impl FnOnce(&Path) -> Result<Vec<String>>,
    ) -> Result<Self> {
        let folder = TempDir::new()?;
        let output = File::create(folder.path().join(OUTPUT))?;
        let child = Command::new(std::env::current_exe()?)
            .args(["supervised", "--"])
            .arg(program)
            .args(arguments(folder.path())?)
            .stdin(Stdio::null())
            .stdout(stdout.unwrap_or(output.try_clone()?.into()))
            .stderr(output)
            .spawn()
            .with_context(|| format!("starting {name}"))?;
        Ok(Self { name: name.into(), child, folder })
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn pin(&self, core: usize) -> Result<()> {
        host::pin(self.pid(), core)
    }

    /// Waits until `is_ready` returns true, and fails if the process ends first.
    pub fn run_until(&mut self, mut is_ready: impl FnMut() -> Result<bool>) -> Result<()> {
        let began = Instant::now();
        while !is_ready()? {
            self.require_alive()?;
            ensure!(began.elapsed() < START_TIMEOUT, "{} was not ready after {START_TIMEOUT:?}", self.name);
            std::thread::sleep(Duration::from_millis(10));
        }
        Ok(())
    }

    /// Returns once every thread has stopped.
    pub fn pause(&mut self) -> Result<()> {
        self.require_alive()?;
        kill(self.pid(), Signal::SIGSTOP)?;
        waitid(Id::Pid(self.pid()), WaitPidFlag::WSTOPPED | WaitPidFlag::WEXITED | WaitPidFlag::WNOWAIT)?;
        Ok(())
    }

    pub fn resume(&mut self) -> Result<()> {
        self.require_alive()?;
        Ok(kill(self.pid(), Signal::SIGCONT)?)
    }

    /// User and kernel time of all its threads.
    pub fn cpu(&self) -> Result<Duration> {
        Ok(clock_getcpuclockid(self.pid())?.now()?.into())
    }

    /// How many times its threads have gone to sleep.
    pub fn sleeps(&self) -> Result<u64> {
        let of_thread = |thread: std::fs::DirEntry| {
            let status = std::fs::read_to_string(thread.path().join("status")).ok()?;
            status
                .lines()
                .find_map(|line| line.strip_prefix("voluntary_ctxt_switches:"))?
                .trim()
                .parse::<u64>()
                .ok()
        };
        Ok(std::fs::read_dir(format!("/proc/{}/task", self.pid()))?.flatten().filter_map(of_thread).sum())
    }

    pub fn peak_mebibytes(&self) -> Result<f64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.pid()))?;
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
        Ok(peak.with_context(|| format!("{} has ended", self.name))?.trim().parse::<f64>()? / 1024.0)
    }

    pub fn require_alive(&mut self) -> Result<()> {
        if let Some(status) = self.child.try_wait()? {
            let output = std::fs::read(self.folder.path().join(OUTPUT))?;
            bail!("{} ended early ({status})\n{}", self.name, String::from_utf8_lossy(&output).trim_end());
        }
        Ok(())
    }

    fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id().cast_signed())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // These fail only if the process is gone already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Replaces this process with `command`, which the kernel will kill when the benchmark ends in any way. A stopped
/// generator would otherwise outlive Ctrl-C.
pub fn exec_supervised(command: &[OsString]) -> Result<()> {
    let (program, arguments) = command.split_first().context("no command")?;
    set_pdeathsig(Signal::SIGKILL)?;
    Err(Command::new(program).args(arguments).exec())
        .with_context(|| format!("running {}", program.display()))
}
