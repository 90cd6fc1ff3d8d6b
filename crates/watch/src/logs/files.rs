//! A log and the files beside it, on this machine or another.

use std::fs::{self, File, Metadata};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use plimsoll_remote::quote;

use crate::machine::Machine;

/// A regular file, at one moment.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileInfo {
    /// Empty for a file that is held open and may no longer be in the folder.
    pub path: String,
    pub inode: u64,
    pub size: u64,
}

pub struct LogFiles {
    pub machine: Machine,
    pub log: String,
    /// A local log is held open, so that it can be read even after it is moved away or deleted.
    held: Option<(u64, File)>,
}

impl LogFiles {
    pub fn new(machine: &Machine, log: &str) -> Self {
        Self { machine: machine.clone(), log: log.to_owned(), held: None }
    }

    /// The log as it is now. Fails unless it is a regular file that can be read.
    pub fn open(&mut self) -> io::Result<FileInfo> {
        let state = self.machine.fs().stat_regular(&self.log)?;
        if self.machine.is_local() {
            self.held = Some((state.inode, File::open(&self.log)?));
        }
        Ok(FileInfo { path: self.log.clone(), inode: state.inode, size: state.size })
    }

    /// The log, if it exists, under the exact path given, and then the regular files in its folder.
    pub fn list(&self) -> io::Result<Vec<FileInfo>> {
        let folder = Path::new(&self.log).parent().and_then(Path::to_str);
        let folder = folder.filter(|folder| !folder.is_empty()).unwrap_or(".");
        if let Some(shell) = self.machine.shell() {
            let script = format!("stat -L -c '%f %i %s %n' -- {} {}/*", quote(&self.log), quote(folder));
            return Ok(shell.output(&script)?.lines().filter_map(parse_stat).collect());
        }
        // A folder that may not be listed only hides the rotated files.
        let beside = fs::read_dir(folder).into_iter().flatten().flatten();
        let paths = beside.filter_map(|entry| entry.path().into_os_string().into_string().ok());
        let mut files: Vec<_> = (std::iter::once(self.log.clone()).chain(paths))
            .filter_map(|path| {
                let metadata = fs::metadata(&path).ok().filter(Metadata::is_file)?;
                Some(FileInfo { path, inode: metadata.ino(), size: metadata.len() })
            })
            .collect();
        if let Some((inode, file)) = &self.held {
            files.push(FileInfo { path: String::new(), inode: *inode, size: file.metadata()?.len() });
        }
        Ok(files)
    }

    /// Streams a range of a listed file, or as much of it as there is.
    pub fn read(&self, file: &FileInfo, range: Range<u64>, output: &mut dyn Write) -> io::Result<()> {
        let length = range.end - range.start;
        match self.held.as_ref().filter(|(inode, _)| *inode == file.inode).map(|(_, held)| held) {
            Some(mut held) => {
                held.seek(SeekFrom::Start(range.start))?;
                io::copy(&mut held.take(length), output).map(drop)
            }
            None => self.machine.fs().read_range(&file.path, range.start, length, output),
        }
    }
}

fn parse_stat(line: &str) -> Option<FileInfo> {
    const TYPE_BITS: u32 = 0xf000;
    const REGULAR: u32 = 0x8000;
    let mut words = line.splitn(4, ' ');
    let mode = u32::from_str_radix(words.next()?, 16).ok()?;
    let (inode, size) = (words.next()?.parse().ok()?, words.next()?.parse().ok()?);
    (mode & TYPE_BITS == REGULAR).then_some(FileInfo { path: words.next()?.to_owned(), inode, size })
}
