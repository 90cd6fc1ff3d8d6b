//! A machine whose files can be read: this one, or one at the far end of the system's `ssh`.

mod address;
mod batch;
mod shell;

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::MetadataExt;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use plimsoll_model::Invalid;

pub use address::SshAddress;
use shell::Shell;

/// Clones share one link, and take turns on it.
#[derive(Clone)]
pub struct Machine {
    name: String,
    shell: Option<Arc<Mutex<Shell>>>,
}

/// Which file a path leads to, and how long it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FileState {
    pub inode: u64,
    pub size: u64,
}

impl Machine {
    pub fn local() -> Self {
        Self { name: "local".to_owned(), shell: None }
    }

    /// Logs in and starts a shell, which lasts until the last clone is dropped.
    pub fn over_ssh(address: &SshAddress) -> Result<Self, Invalid> {
        Self::through(address.to_string(), address.command("sh")).map_err(|error| {
            let remedy = format!("check that `{} true` works without asking anything", address.by_hand());
            Invalid::new(format!("cannot watch {address}: {error}"), remedy)
        })
    }

    /// A machine reached through any command that runs a POSIX shell on its standard input and output.
    pub fn through(name: String, shell: Command) -> io::Result<Self> {
        Ok(Self { name, shell: Some(Arc::new(Mutex::new(Shell::start(shell)?))) })
    }

    /// `local`, or its `ssh://` address. It is the `name` of the saved host.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn is_local(&self) -> bool {
        self.shell.is_none()
    }

    /// A clock of the CPU time that reading has taken on the machine: this thread's own, or else an estimate.
    pub(crate) fn cost(&self) -> Duration {
        self.shell
            .as_ref()
            .map_or_else(thread_cpu_time, |shell| shell.lock().unwrap_or_else(PoisonError::into_inner).cost)
    }

    /// Runs a POSIX shell script that changes nothing, streams its output, and returns its exit status.
    ///
    /// Its input is empty and its error output is dropped. Put every foreign word through [`quote`].
    /// An error means that the link is lost, or that `output` failed.
    pub fn run(&self, script: &str, output: &mut dyn Write) -> io::Result<i32> {
        if let Some(shell) = &self.shell {
            return shell.lock().unwrap_or_else(PoisonError::into_inner).run(script, output);
        }
        let mut command = Command::new("sh");
        command.args(["-c", script]).env("LC_ALL", "C");
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let copied = child.stdout.take().map(|mut stdout| io::copy(&mut stdout, output));
        let status = child.wait()?;
        copied.transpose()?;
        Ok(status.code().unwrap_or(-1))
    }

    /// The output of a script, as text, whatever its exit status.
    pub fn output(&self, script: &str) -> io::Result<String> {
        let mut output = Vec::new();
        self.run(script, &mut output)?;
        Ok(String::from_utf8_lossy(&output).into_owned())
    }

    /// Fails with `NotFound`, `PermissionDenied` or `InvalidInput` unless `path` is a readable regular file.
    pub fn file_state(&self, path: &str) -> io::Result<FileState> {
        let irregular = || io::Error::new(io::ErrorKind::InvalidInput, "not a regular file");
        if self.is_local() {
            let metadata = std::fs::metadata(path)?;
            if !metadata.is_file() {
                return Err(irregular());
            }
            File::open(path)?;
            return Ok(FileState { inode: metadata.ino(), size: metadata.len() });
        }
        let mut output = Vec::new();
        let script = format!(
            r#"f={}; [ -e "$f" ] || {{ d=$(dirname -- "$f"); [ -d "$d" ] && [ ! -x "$d" ] && exit 4; exit 2; }}
               [ -f "$f" ] || exit 3; [ -r "$f" ] || exit 4; stat -L -c '%i %s' -- "$f""#,
            quote(path)
        );
        match self.run(&script, &mut output)? {
            2 => Err(io::ErrorKind::NotFound.into()),
            3 => Err(irregular()),
            4 => Err(io::ErrorKind::PermissionDenied.into()),
            _ => (String::from_utf8_lossy(&output).trim().split_once(' '))
                .and_then(|(inode, size)| {
                    Some(FileState { inode: inode.parse().ok()?, size: size.parse().ok()? })
                })
                .ok_or_else(|| io::Error::other("`stat` gave no answer")),
        }
    }

    /// Streams up to `length` bytes of a file, from `offset` on.
    pub fn read_range(&self, path: &str, offset: u64, length: u64, output: &mut dyn Write) -> io::Result<()> {
        if self.is_local() {
            let mut file = File::open(path)?;
            file.seek(SeekFrom::Start(offset))?;
            return io::copy(&mut file.take(length), output).map(drop);
        }
        let (path, first) = (quote(path), offset.saturating_add(1));
        match self.run(&format!("[ -r {path} ] && tail -c +{first} < {path} | head -c {length}"), output)? {
            0 => Ok(()),
            _ => Err(io::Error::new(io::ErrorKind::NotFound, "the file cannot be read")),
        }
    }
}

pub(crate) fn thread_cpu_time() -> Duration {
    rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

/// Any text as one word of a shell script.
pub fn quote(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use super::*;

    pub fn both() -> [Machine; 2] {
        [Machine::local(), Machine::through("shell".to_owned(), Command::new("sh")).unwrap()]
    }

    #[test]
    fn scripts_give_their_output_and_status() {
        for machine in both() {
            let mut output = Vec::new();
            assert_eq!(machine.run("printf 'a\\0b'; cat; exit 3", &mut output).unwrap(), 3);
            assert_eq!(output, b"a\0b");
            assert_ne!(machine.run("if '", &mut io::sink()).unwrap(), 0);
            assert_eq!(
                machine.output(&format!("printf %s {}", quote("it's $(x)\n"))).unwrap(),
                "it's $(x)\n"
            );
        }
    }

    #[test]
    fn files_read_alike_here_and_through_a_shell() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a 'log'").to_str().unwrap().to_owned();
        let contents: Vec<u8> = (0..300_000u32).map(|n| (n % 251) as u8).collect();
        std::fs::write(&path, &contents).unwrap();
        let inode = std::fs::metadata(&path).unwrap().ino();
        for machine in both() {
            assert_eq!(machine.file_state(&path).unwrap(), FileState { inode, size: 300_000 });
            let mut part = Vec::new();
            machine.read_range(&path, 7, 200_000, &mut part).unwrap();
            assert!(part == contents[7..200_007]);
            let kind = |path: &str| machine.file_state(path).unwrap_err().kind();
            assert_eq!(kind(&format!("{path}.1")), io::ErrorKind::NotFound);
            assert_eq!(kind(folder.path().to_str().unwrap()), io::ErrorKind::InvalidInput);
        }
    }
}
