//! Follows one log from a mark, through any rotation.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::Path;

use plimsoll_formats::access_log::Lines;
use plimsoll_model::result::Rotation;

use super::files::{FileInfo, LogFiles};

/// How much of what was last read is kept, to recognise the same position in a file or in its copy.
const FINGERPRINT: usize = 512;

/// How much of a log's start may be its header.
const HEADER: u64 = 8 * 1024;

const COMPRESSED: [&str; 5] = [".gz", ".bz2", ".xz", ".zst", ".zip"];

pub struct Follower {
    pub files: LogFiles,
    pub rotation: Option<Rotation>,
    /// Why part of the log was not read.
    pub gap: Option<String>,
    /// A cursor in each file that contains part of the run. A renamed file is written to until the server reopens.
    cursors: Vec<Cursor>,
    /// The files seen so far, so that one made by a rotation stands out.
    known: HashSet<u64>,
}

#[derive(Default)]
struct Cursor {
    file: u64,
    offset: u64,
    /// The bytes just before `offset`.
    fingerprint: Vec<u8>,
    lines: Lines,
}

impl Cursor {
    fn at_start(file: &FileInfo) -> Self {
        Self { file: file.inode, ..Self::default() }
    }

    fn at_end(files: &LogFiles, file: &FileInfo) -> io::Result<Self> {
        let mut fingerprint = Vec::new();
        files.read(file, file.size.saturating_sub(FINGERPRINT as u64)..file.size, &mut fingerprint)?;
        let whole = fingerprint.last().is_none_or(|byte| *byte == b'\n');
        let lines = if whole { Lines::default() } else { Lines::from_mid_line() };
        Ok(Self { file: file.inode, offset: file.size, fingerprint, lines })
    }

    /// Whether `file` contains what was last read, just before this offset.
    fn is_in(&self, files: &LogFiles, file: &FileInfo) -> io::Result<bool> {
        let mut found = Vec::new();
        if file.size >= self.offset && self.offset > 0 {
            let start = self.offset.saturating_sub(self.fingerprint.len() as u64);
            files.read(file, start..self.offset, &mut found)?;
        }
        Ok(found == self.fingerprint)
    }
}

impl Follower {
    pub fn new(files: LogFiles) -> Self {
        Self { files, rotation: None, gap: None, cursors: Vec::new(), known: HashSet::new() }
    }

    /// Forgets all that was read, and continues from the log's current end. A failure is also kept in `gap`.
    pub fn mark(&mut self) -> io::Result<()> {
        self.mark_within(u64::MAX)
    }

    /// The same, but from `size` bytes into a log that has grown beyond that.
    pub fn mark_within(&mut self, size: u64) -> io::Result<()> {
        (self.rotation, self.cursors) = (None, Vec::new());
        let marked = self.files.open().and_then(|log| {
            self.known = self.files.list()?.iter().map(|file| file.inode).collect();
            self.cursors.push(Cursor::at_end(&self.files, &FileInfo { size: size.min(log.size), ..log })?);
            Ok(())
        });
        self.gap = marked.as_ref().err().map(ToString::to_string);
        marked
    }

    pub fn is_same_log(&self, other: &Self) -> bool {
        let identity = |follower: &Self| follower.cursors.first().map(|cursor| cursor.file);
        self.files.machine.name() == other.files.machine.name()
            && (self.files.log == other.files.log || identity(self) == identity(other))
    }

    /// The lines at the start of the log, or none if it cannot be read.
    pub fn first_lines(&self) -> Vec<String> {
        let (mut start, mut lines) = (Vec::new(), Vec::new());
        if let Some(cursor) = self.cursors.first() {
            let file = FileInfo { path: self.files.log.clone(), inode: cursor.file, size: cursor.offset };
            self.files.read(&file, 0..file.size.min(HEADER), &mut start).ok();
        }
        Lines::default().push(&start, &mut |line| lines.push(line.to_owned()));
        lines
    }

    /// Passes on each line written since the last call. A failure is kept in `gap`.
    pub fn catch_up(&mut self, each: &mut dyn FnMut(&str)) {
        if let Err(error) = self.try_catch_up(each) {
            self.gap.get_or_insert_with(|| error.to_string());
        }
    }

    fn try_catch_up(&mut self, each: &mut dyn FnMut(&str)) -> io::Result<()> {
        if self.cursors.is_empty() {
            return Ok(());
        }
        let listing = self.files.list()?;
        let mut fresh: Vec<_> = (listing.iter())
            .filter(|file| self.known.insert(file.inode) && is_rotated_from(&file.path, &self.files.log))
            .collect();
        self.relocate_cursors(&listing, &mut fresh)?;
        self.add_new_files(&listing, fresh)?;
        for cursor in &mut self.cursors {
            let unread = listing.iter().find(|file| file.inode == cursor.file && file.size > cursor.offset);
            if let Some(file) = unread {
                self.files.read(file, cursor.offset..file.size, &mut Reader { cursor, each })?;
            }
        }
        Ok(())
    }

    /// Moves each cursor whose file was truncated to the copy that was made of it.
    fn relocate_cursors(&mut self, listing: &[FileInfo], fresh: &mut Vec<&FileInfo>) -> io::Result<()> {
        'cursors: for mut cursor in std::mem::take(&mut self.cursors) {
            let same = listing.iter().find(|file| file.inode == cursor.file);
            if same.map_or(Ok(false), |file| cursor.is_in(&self.files, file))? {
                self.cursors.push(cursor);
                continue;
            }
            self.rotation = Some(if same.is_some() { Rotation::CopyTruncate } else { Rotation::Rename });
            for (index, copy) in fresh.iter().enumerate() {
                if cursor.is_in(&self.files, copy)? {
                    cursor.file = fresh.swap_remove(index).inode;
                    self.cursors.push(cursor);
                    continue 'cursors;
                }
            }
            self.gap = Some("it was rotated, and the older part is compressed or gone".to_owned());
        }
        Ok(())
    }

    /// Begins at the start of the new log, and of any file that came and was rotated away since the last call.
    fn add_new_files(&mut self, listing: &[FileInfo], fresh: Vec<&FileInfo>) -> io::Result<()> {
        let log = listing.iter().find(|file| file.path == self.files.log);
        if let Some(log) = log.filter(|log| self.cursors.iter().all(|cursor| cursor.file != log.inode)) {
            self.rotation.get_or_insert(Rotation::Rename);
            self.cursors.push(Cursor::at_start(log));
        }
        for file in fresh {
            // A copy that the log still holds is a backup; counting it would count its lines twice.
            let end = Cursor::at_end(&self.files, file)?;
            if !log.map_or(Ok(false), |log| end.is_in(&self.files, log))? {
                self.rotation.get_or_insert(Rotation::CopyTruncate);
                self.cursors.push(Cursor::at_start(file));
            }
        }
        Ok(())
    }
}

/// Whether `path` is named as rotation names the files of `log`: `a.log.1`, `a.log-20260301`, `a-2026-03-01.log`.
fn is_rotated_from(path: &str, log: &str) -> bool {
    let name_of = |path| Path::new(path).file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let (name, log) = (name_of(path), name_of(log));
    let stem = log.rsplit_once('.').map_or(log, |(stem, _)| stem);
    let dated = name.strip_prefix(stem).and_then(|rest| rest.strip_prefix(['.', '-', '_']));
    let suffixed = name.strip_prefix(log).is_some_and(|rest| rest.starts_with(['.', '-', '_']));
    (suffixed || dated.is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit())))
        && !COMPRESSED.iter().any(|ending| name.ends_with(ending))
}

/// Advances a cursor as bytes arrive, so that a read that fails midway repeats nothing later.
struct Reader<'a> {
    cursor: &'a mut Cursor,
    each: &'a mut dyn FnMut(&str),
}

impl Write for Reader<'_> {
    fn write(&mut self, chunk: &[u8]) -> io::Result<usize> {
        let Cursor { offset, fingerprint, lines, .. } = self.cursor;
        lines.push(chunk, self.each);
        *offset += chunk.len() as u64;
        fingerprint.extend_from_slice(&chunk[chunk.len().saturating_sub(FINGERPRINT)..]);
        fingerprint.drain(..fingerprint.len().saturating_sub(FINGERPRINT));
        Ok(chunk.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
