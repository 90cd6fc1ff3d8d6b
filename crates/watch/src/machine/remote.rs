//! The files of another machine, read with standard tools in a shell.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use plimsoll_remote::{Shell, quote};

use super::fs::{FileState, FileSystem, not_regular};

/// Keeps a command line well within every system's limit.
const PATHS_PER_COMMAND: usize = 1000;
/// Estimates of the remote CPU time: to start a small program or two, and for the kernel to generate a byte of /proc.
const COST_PER_SCRIPT: Duration = Duration::from_micros(2500);
const NANOS_PER_BYTE: u64 = 60;

pub struct RemoteShell {
    shell: Mutex<Shell>,
    scripts_run: AtomicU32,
}

impl RemoteShell {
    pub fn start(command: Command) -> io::Result<Self> {
        Ok(Self { shell: Mutex::new(Shell::start(command)?), scripts_run: AtomicU32::new(0) })
    }

    /// See [`Shell::run`]. The script must change nothing on the machine.
    pub fn run(&self, script: &str, output: &mut dyn Write) -> io::Result<i32> {
        self.scripts_run.fetch_add(1, Ordering::Relaxed);
        self.lock().run(script, output)
    }

    /// The output of a script as text, whatever its exit status.
    pub fn output(&self, script: &str) -> io::Result<String> {
        let mut output = Vec::new();
        self.run(script, &mut output)?;
        Ok(String::from_utf8_lossy(&output).into_owned())
    }

    pub fn cpu_cost(&self) -> Duration {
        COST_PER_SCRIPT * self.scripts_run.load(Ordering::Relaxed)
            + Duration::from_nanos(NANOS_PER_BYTE * self.lock().bytes_received())
    }

    fn for_paths(&self, command: &str, paths: &[String]) -> io::Result<String> {
        if paths.is_empty() {
            return Ok(String::new());
        }
        let lines = paths.chunks(PATHS_PER_COMMAND).map(|chunk| format!("{command} {}\n", quote_all(chunk)));
        self.output(&lines.collect::<String>())
    }

    fn lock(&self) -> MutexGuard<'_, Shell> {
        self.shell.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl FileSystem for RemoteShell {
    fn read_all(&self, paths: &[String]) -> io::Result<Vec<Option<String>>> {
        let mut texts: HashMap<&str, Option<String>> = paths.iter().map(|path| (&**path, None)).collect();
        // A file that is asked for twice is read once, or its lines would be doubled.
        let mut seen = HashSet::new();
        let distinct: Vec<String> = paths.iter().filter(|path| seen.insert(*path)).cloned().collect();
        let output = self.for_paths("grep -asH '' --", &distinct)?;
        for line in output.lines() {
            // A path may itself contain a colon, as some cgroups' do.
            let colon = line.match_indices(':').map(|(at, _)| at).find(|at| texts.contains_key(&line[..*at]));
            if let Some((text, at)) = colon.and_then(|at| Some((texts.get_mut(&line[..at])?, at))) {
                text.get_or_insert_default().extend([&line[at + 1..], "\n"]);
            }
        }
        Ok(paths.iter().map(|path| texts.get(&**path).cloned().flatten()).collect())
    }

    fn list_all(&self, folders: &[String], limit: usize) -> io::Result<Vec<Option<Vec<String>>>> {
        if folders.is_empty() {
            return Ok(Vec::new());
        }
        let body = r#"if cd "$d" && [ -r . ]; then echo *; else echo /; fi"#;
        let output = self.output(&format!("for d in {}; do {body}; done", quote_all(folders)))?;
        let names = |line: &str| {
            let mut names: Vec<&str> = line.split(' ').filter(|name| *name != "*").collect();
            names.sort_by_key(|name| (name.len(), *name));
            names.into_iter().take(limit).map(str::to_owned).collect()
        };
        let mut lines = output.lines();
        Ok(folders.iter().map(|_| lines.next().filter(|line| *line != "/").map(names)).collect())
    }

    fn read_links(&self, paths: &[String]) -> io::Result<Vec<Option<String>>> {
        let output = self.for_paths("QUOTING_STYLE=literal ls -ldn --", paths)?;
        let targets: HashMap<&str, &str> =
            output.lines().filter_map(|line| line[line.find("/proc/")?..].split_once(" -> ")).collect();
        Ok(paths.iter().map(|path| targets.get(&**path).map(|target| (*target).to_owned())).collect())
    }

    fn stat_all(&self, paths: &[String]) -> io::Result<Vec<Option<FileState>>> {
        let output = self.for_paths("stat -L -c '%i %s %n' --", paths)?;
        let states: HashMap<&str, FileState> = output.lines().filter_map(parse_stat).collect();
        Ok(paths.iter().map(|path| states.get(&**path).copied()).collect())
    }

    fn stat_regular(&self, path: &str) -> io::Result<FileState> {
        let mut output = Vec::new();
        let script = format!(
            r#"f={}; [ -e "$f" ] || {{ d=$(dirname -- "$f"); [ -d "$d" ] && [ ! -x "$d" ] && exit 4; exit 2; }}
               [ -f "$f" ] || exit 3; [ -r "$f" ] || exit 4; stat -L -c '%i %s %n' -- "$f""#,
            quote(path)
        );
        match self.run(&script, &mut output)? {
            2 => Err(io::ErrorKind::NotFound.into()),
            3 => Err(not_regular()),
            4 => Err(io::ErrorKind::PermissionDenied.into()),
            _ => parse_stat(&String::from_utf8_lossy(&output))
                .map(|(_, state)| state)
                .ok_or_else(|| io::Error::other("`stat` gave no answer")),
        }
    }

    fn read_range(&self, path: &str, offset: u64, length: u64, output: &mut dyn Write) -> io::Result<()> {
        let (path, first) = (quote(path), offset.saturating_add(1));
        match self.run(&format!("[ -r {path} ] && tail -c +{first} < {path} | head -c {length}"), output)? {
            0 => Ok(()),
            _ => Err(io::Error::new(io::ErrorKind::NotFound, "the file cannot be read")),
        }
    }
}

fn quote_all(paths: &[String]) -> String {
    paths.iter().map(|path| quote(path)).collect::<Vec<_>>().join(" ")
}

/// Parses `INODE SIZE PATH`.
fn parse_stat(line: &str) -> Option<(&str, FileState)> {
    let mut words = line.splitn(3, ' ');
    let state = FileState { inode: words.next()?.parse().ok()?, size: words.next()?.parse().ok()? };
    Some((words.next()?, state))
}
