//! Saves each finished trial, so that an interrupted study can be resumed.
//!
//! Which trial comes next depends only on the results so far. So resuming runs the study again from the start,
//! and takes each result from the journal for as long as it has one.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::hash::{DefaultHasher, Hasher as _};
use std::io::{self, BufRead as _, BufReader, Read as _, Write as _};
use std::os::unix::fs::{DirBuilderExt as _, OpenOptionsExt as _, PermissionsExt as _};
use std::path::{Path, PathBuf};

use plimsoll_files::{FileKind, Files};
use plimsoll_model::result::{Cooldown, Level, Purpose, RunResult};
use plimsoll_model::{Invalid, secrets, show};
use plimsoll_study::TrialSpec;
use serde::{Deserialize, Serialize};

use crate::context::Context;

const KIND: FileKind =
    FileKind::with_head("a journal", |head| head.starts_with("{\"plimsoll_journal\":")).appended_to();

/// A subject and a round. A study of one target has one.
pub(super) type Slot = (usize, u32);

/// A file of JSON lines: the study's fingerprint, then entries. Only its owner may read it.
pub(super) struct Journal {
    path: PathBuf,
    file: File,
    saved: BTreeMap<Slot, VecDeque<Entry>>,
    has_trials: bool,
    /// A trial could not be saved. Those before it can still be resumed from.
    has_failed: bool,
    /// Some of the saved trials could not be read.
    is_damaged: bool,
}

#[derive(Serialize, Deserialize, PartialEq)]
struct Header {
    plimsoll_journal: String,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    slot: Slot,
    purpose: Purpose,
    load: Level,
    result: RunResult,
    /// The wait before its turn. A machine that was not idle lowers the trust in the result.
    #[serde(default)]
    cooldown: Option<Cooldown>,
}

/// Where a study saves its trials.
#[derive(Debug, Clone, Default)]
pub struct JournalOptions {
    /// By default, a file in the user's state folder that is named after the study.
    pub path: Option<PathBuf>,
    pub resume: bool,
}

/// `study` must hold everything that decides the trials. If the user asked for no journal and the default one cannot
/// be written, the study runs without one.
pub(super) fn open(
    context: &Context,
    options: &JournalOptions,
    study: &dyn fmt::Debug,
) -> Result<Option<Journal>, Invalid> {
    let (fingerprint, resume) = (fingerprint(study), options.resume);
    let path = options.path.clone().or_else(|| default_path(&fingerprint));
    let opened = path
        .ok_or_else(|| Invalid::new("there is no home folder", "name a file with --journal"))
        .and_then(|path| checked_path(&context.files, &path, resume))
        .and_then(|path| Journal::open(&path, &fingerprint, resume, &|text| context.listener.note(text)));
    match opened {
        Err(invalid) if options.path.is_none() && !resume => {
            context.listener.note(&format!("trials are not saved for --resume: {invalid}"));
            Ok(None)
        }
        opened => opened.map(Some),
    }
}

/// The journal's canonical path, once it is known to be neither an input, another output, nor another kind of file.
fn checked_path(files: &Files, path: &Path, resume: bool) -> Result<PathBuf, Invalid> {
    if resume && !path.exists() {
        return Err(nothing_to_resume(path));
    }
    // If this fails, the check says that the folder does not exist.
    let _ = path.parent().map(|folder| DirBuilder::new().recursive(true).mode(0o700).create(folder));
    let output = files.add_output(KIND, "--journal", path)?;
    let refuse = || Invalid::new("it is not a regular file", "name another with --journal").at(&output.name);
    output.path().map(Path::to_owned).ok_or_else(refuse)
}

/// Names the journal that the user may have meant: a changed plan or token makes another study.
fn nothing_to_resume(path: &Path) -> Invalid {
    let beside = path.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
    let journals = beside.filter(|entry| has_trials(&entry.path()));
    let newest = journals.max_by_key(|entry| entry.metadata().and_then(|file| file.modified()).ok());
    let other =
        newest.map(|entry| format!("; those of another study are kept in {}", entry.path().display()));
    let cause =
        format!("there are no saved trials of this study in {}{}", path.display(), other.unwrap_or_default());
    Invalid::new(
        cause,
        "repeat the interrupted command exactly, or leave out --resume to start from the beginning",
    )
}

/// Whether the file is a journal with more in it than its first line.
fn has_trials(path: &Path) -> bool {
    let first_line = |path| {
        let mut line = Vec::new();
        BufReader::new(File::open(path)?.take(1_024)).read_until(b'\n', &mut line).map(|_| line)
    };
    let is_header = |line: Vec<u8>| line.ends_with(b"\n") && serde_json::from_slice::<Header>(&line).is_ok();
    path.is_file() && first_line(path).is_ok_and(is_header)
}

/// Moves an interrupted study's trials out of the way of a new study.
fn set_aside(path: &Path, note: &dyn Fn(&str)) -> io::Result<()> {
    let mut names = (1..).map(|number| path.with_added_extension(format!("old-{number}")));
    let kept = names.find(|name| name.symlink_metadata().is_err()).expect("the numbers have no end");
    fs::rename(path, &kept)?;
    let kept = kept.to_string_lossy();
    let argument = shlex::try_quote(&kept).map_err(io::Error::other)?;
    note(&format!(
        "this study starts from the beginning. The trials of an interrupted one are kept in {kept}: \
         to continue from them, repeat its command with --resume --journal {argument}"
    ));
    Ok(())
}

fn fingerprint(study: &dyn fmt::Debug) -> String {
    /// Hashes text as it is written: a study may hold a large body.
    struct Hashed(DefaultHasher);
    impl fmt::Write for Hashed {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0.write(text.as_bytes());
            Ok(())
        }
    }
    let mut hashed = Hashed(DefaultHasher::new());
    fmt::write(&mut hashed, format_args!("{} {study:?}", env!("CARGO_PKG_VERSION")))
        .expect("hashing cannot fail");
    format!("{:016x}", hashed.0.finish())
}

/// Where a study's journal is kept unless the user names a file.
fn default_path(fingerprint: &str) -> Option<PathBuf> {
    let folder = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let state = folder("XDG_STATE_HOME").or_else(|| Some(folder("HOME")?.join(".local/state")))?;
    Some(state.join("plimsoll").join(format!("{fingerprint}.jsonl")))
}

impl Journal {
    fn open(path: &Path, fingerprint: &str, resume: bool, note: &dyn Fn(&str)) -> Result<Self, Invalid> {
        let refuse = |cause: &str, remedy: &str| Invalid::new(cause, remedy).at(path.display());
        let unusable = |error: io::Error| refuse(&error.to_string(), "name another file with --journal");
        let mut options = File::options();
        let mut file =
            options.read(true).append(true).create(true).mode(0o600).open(path).map_err(unusable)?;
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(refuse(
                "the same study is running now",
                "wait for it, or name another file with --journal",
            ));
        }

        // Some file systems have no modes, and that is no reason to go without a journal.
        let _ = file.set_permissions(Permissions::from_mode(0o600));
        if !resume && has_trials(path) {
            set_aside(path, note).map_err(unusable)?;
            return Self::open(path, fingerprint, false, note);
        }

        let header = Header { plimsoll_journal: fingerprint.to_owned() };
        let mut lines = BufReader::new(&file).split(b'\n').map_while(Result::ok);
        let first = lines.next().map(|line| serde_json::from_slice::<Header>(&line));
        let (mut saved, mut unreadable) = (BTreeMap::<Slot, VecDeque<Entry>>::new(), 0);
        match first {
            Some(Err(_)) => return Err(refuse("it is not a journal", "name a new file with --journal")),
            Some(Ok(found)) if resume && found != header => {
                let remedy = "repeat the interrupted command exactly, or leave out --resume to start from the beginning";
                return Err(refuse("it was written by another study or version, and is kept", remedy));
            }
            Some(Ok(_)) if resume => {
                for line in lines {
                    match serde_json::from_slice::<Entry>(&line) {
                        Ok(entry) => saved.entry(entry.slot).or_default().push_back(entry),
                        // A line that a crash cut short is a trial to run again.
                        Err(error) => unreadable += u64::from(!error.is_eof()),
                    }
                }
            }
            _ => file
                .set_len(0)
                .and_then(|()| Ok(serde_json::to_writer(&mut file, &header)?))
                .map_err(unusable)?,
        }
        if unreadable > 0 {
            let trials = show::counted(unreadable, "saved trial");
            note(&format!(
                "{}: {trials} cannot be read, and will be run again; the file is kept",
                path.display()
            ));
        }
        tracing::debug!(path = %path.display(), saved = saved.values().map(VecDeque::len).sum::<usize>(), "journal opened");
        let (has_trials, is_damaged) = (!saved.is_empty(), unreadable > 0);
        Ok(Self { path: path.to_owned(), file, saved, has_trials, has_failed: false, is_damaged })
    }

    /// The saved result of this trial, if it is the next one saved for the slot.
    pub fn replay(&mut self, slot: Slot, spec: &TrialSpec) -> Option<(RunResult, Option<Cooldown>)> {
        let saved = self.saved.get_mut(&slot)?;
        // After a gap, what follows belongs to a different sequence of trials.
        let next = saved.pop_front().filter(|entry| (entry.purpose, entry.load) == (spec.purpose, spec.load));
        if next.is_none() {
            saved.clear();
        }
        next.map(|entry| (entry.result, entry.cooldown))
    }

    /// Only the first failure is an error; after it nothing more is saved.
    pub fn record(
        &mut self,
        slot: Slot,
        spec: &TrialSpec,
        result: &RunResult,
        cooldown: &Option<Cooldown>,
    ) -> io::Result<()> {
        if self.has_failed {
            return Ok(());
        }
        // The newline comes first, so that it also closes a line that was cut short.
        let mut line = vec![b'\n'];
        serde_json::to_writer(
            &mut line,
            &Entry {
                slot,
                purpose: spec.purpose,
                load: spec.load,
                result: secrets::masked(result)?.into_owned(),
                cooldown: secrets::masked(cooldown)?.into_owned(),
            },
        )?;
        self.file.write_all(&line).inspect_err(|_| self.has_failed = true)?;
        self.has_trials = true;
        Ok(())
    }

    /// Removes the journal, unless it is needed: its study did not end, or the result could not be saved.
    pub fn close(self, context: &Context, is_needed: bool) {
        if is_needed && self.has_trials {
            let trials = if self.has_failed { "the first trials" } else { "the finished trials" };
            context.listener.note(&format!(
                "{trials} are saved in {}: to continue from there, repeat the command with --resume",
                self.path.display()
            ));
        } else if !self.is_damaged {
            // One that stays is set aside by the next study of its kind.
            let _ = fs::remove_file(&self.path);
        }
    }
}

#[cfg(test)]
mod tests {
    use plimsoll_model::result::{Measurement, Verdict};

    use super::*;

    fn spec(rate: f64) -> TrialSpec {
        TrialSpec { purpose: Purpose::Climb, load: Level::Rate(rate), seconds: 1.0, seconds_after: 0.0 }
    }

    fn result(seconds: f64) -> RunResult {
        RunResult::new(Measurement { seconds, ..Measurement::default() }, Vec::new(), Verdict::default())
    }

    #[test]
    fn replays_what_was_saved_whole_and_continues_after_a_crash() {
        let folder = tempfile::tempdir().unwrap();
        let path = checked_path(&Files::default(), &folder.path().join("new/journal"), false).unwrap();
        let mut journal = Journal::open(&path, "a", false, &|_| {}).unwrap();
        journal.record((0, 0), &spec(0.1 + 0.2), &result(1.0), &None).unwrap();
        let cooldown = Some(Cooldown { seconds: 10.0, unrest: Some("the CPU was busy".to_owned()) });
        journal.file.write_all(b"\n{\"slot\":[0,").unwrap();
        drop(journal);
        Journal::open(&path, "a", true, &|_| {})
            .unwrap()
            .record((1, 0), &spec(20.0), &result(2.0), &cooldown)
            .unwrap();

        let mut journal = Journal::open(&path, "a", true, &|_| {}).unwrap();
        assert_eq!(journal.replay((1, 0), &spec(20.0)), Some((result(2.0), cooldown)));
        assert_eq!(journal.replay((0, 0), &spec(0.1 + 0.2)), Some((result(1.0), None)));
        assert_eq!(journal.replay((0, 0), &spec(0.1 + 0.2)), None);
    }

    #[test]
    fn refuses_what_is_not_this_studys_journal() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("journal");
        let cause =
            |fingerprint, resume| Journal::open(&path, fingerprint, resume, &|_| {}).err().unwrap().cause;
        assert!(checked_path(&Files::default(), &path, true).unwrap_err().cause.contains("no saved trials"));
        let running = Journal::open(&path, "a", false, &|_| {}).unwrap();
        assert!(cause("a", false).contains("running now"));
        drop(running);
        assert!(cause("b", true).contains("another study"));
        fs::write(&path, "notes").unwrap();
        assert!(cause("a", false).contains("not a journal"));
        assert_eq!(fs::read_to_string(&path).unwrap(), "notes");
    }
}
