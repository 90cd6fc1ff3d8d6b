//! Starts the real binary.

use std::fs::File;
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use rustix::process::{Pid, Signal, kill_process};

use super::checks::wait_until;
use super::folder::Folder;
use super::outcome::{Exit, Ran};

/// A command line, not yet started.
pub struct Plimsoll {
    /// What comes before the arguments: the binary, after whatever launches it.
    launcher: Vec<String>,
    args: Vec<String>,
    env: Vec<(String, String)>,
    stdin: Option<Stdio>,
    stdout: Option<Stdio>,
    stderr: Option<Stdio>,
}

impl Plimsoll {
    pub fn new() -> Self {
        let launcher = vec![env!("CARGO_BIN_EXE_plimsoll").to_owned()];
        Self { launcher, args: Vec::new(), env: Vec::new(), stdin: None, stdout: None, stderr: None }
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    /// Arguments that hold no space, written as one would type them.
    pub fn flags(self, flags: &str) -> Self {
        self.args(flags.split_whitespace())
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Runs a shell command, such as `ulimit`, in the process that then becomes plimsoll.
    pub fn after_shell(mut self, command: &str) -> Self {
        let shell = ["sh", "-c", &format!("{command} && exec \"$@\""), "sh"].map(String::from);
        self.launcher.splice(0..0, shell);
        self
    }

    pub fn stdin(self, stdin: impl Into<Stdio>) -> Self {
        Self { stdin: Some(stdin.into()), ..self }
    }

    pub fn stdout(self, stdout: impl Into<Stdio>) -> Self {
        Self { stdout: Some(stdout.into()), ..self }
    }

    pub fn stderr(self, stderr: impl Into<Stdio>) -> Self {
        Self { stderr: Some(stderr.into()), ..self }
    }

    pub fn start(self) -> Running {
        // Files, unlike pipes, need no reader to keep the child from blocking.
        let captured = Folder::new();
        let capture = |name| Stdio::from(File::create(captured.path(name)).unwrap());
        let began = Instant::now();
        let child = Command::new(&self.launcher[0])
            .args(&self.launcher[1..])
            .args(&self.args)
            .envs(self.env)
            .stdin(self.stdin.unwrap_or_else(Stdio::null))
            .stdout(self.stdout.unwrap_or(capture("stdout")))
            .stderr(self.stderr.unwrap_or(capture("stderr")))
            .spawn()
            .unwrap();
        Running { child, captured, began, command: format!("plimsoll {}", self.args.join(" ")) }
    }

    /// Runs it to its end.
    pub fn exit(self) -> Exit {
        self.start().wait()
    }

    /// Runs it to its end with `--json -`.
    #[track_caller]
    pub fn result(self) -> Ran {
        self.flags("--json -").exit().result()
    }
}

/// A started process. It is killed if the test ends first.
pub struct Running {
    child: Child,
    captured: Folder,
    began: Instant,
    command: String,
}

impl Running {
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// From now on its writes fail where they would make a file larger than this.
    #[cfg(target_os = "linux")]
    pub fn limit_file_size(&self, bytes: u64) {
        use rustix::process::{Resource, Rlimit, prlimit};
        let limit = Rlimit { current: Some(bytes), maximum: None };
        prlimit(Some(Pid::from_child(&self.child)), Resource::Fsize, limit).unwrap();
    }

    pub fn wait(mut self) -> Exit {
        wait_until(&format!("`{}` ends", self.command), || self.child.try_wait().unwrap().is_some());
        Exit {
            code: self.child.wait().unwrap().code(),
            elapsed: self.began.elapsed(),
            stdout: self.captured.read("stdout"),
            stderr: self.captured.read("stderr"),
            command: self.command.clone(),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
