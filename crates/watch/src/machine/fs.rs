//! The interface through which all of a machine's files are read.

use std::io::{self, Write};

/// Which file a path leads to, and how long it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FileState {
    pub inode: u64,
    pub size: u64,
}

/// The methods that take many paths cost one round trip on a remote machine.
///
/// In their results, a file that is gone or may not be read is `None`. An error means that nothing is known: the
/// connection is lost, or this process is out of descriptors. If the two were confused, a live process would seem dead.
pub trait FileSystem {
    /// The text of each file. An empty file may be returned as `None`.
    fn read_all(&self, paths: &[String]) -> io::Result<Vec<Option<String>>>;

    /// The first `limit` names in each folder. Numeric names are in ascending order.
    fn list_all(&self, folders: &[String], limit: usize) -> io::Result<Vec<Option<Vec<String>>>>;

    /// The target of each link under /proc.
    fn read_links(&self, paths: &[String]) -> io::Result<Vec<Option<String>>>;

    /// Follows links.
    fn stat_all(&self, paths: &[String]) -> io::Result<Vec<Option<FileState>>>;

    /// Fails with `NotFound`, `PermissionDenied` or `InvalidInput` unless `path` is a readable regular file.
    fn stat_regular(&self, path: &str) -> io::Result<FileState>;

    /// Streams up to `length` bytes of a file, starting at `offset`.
    fn read_range(&self, path: &str, offset: u64, length: u64, output: &mut dyn Write) -> io::Result<()>;
}

impl dyn FileSystem {
    /// Reads a fixed set of files, with an empty text for each that cannot be read.
    pub fn read_each<const N: usize>(&self, paths: [String; N]) -> io::Result<[String; N]> {
        let mut texts = self.read_all(&paths)?.into_iter();
        Ok(std::array::from_fn(|_| texts.next().flatten().unwrap_or_default()))
    }
}

pub(super) fn not_regular() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, "not a regular file")
}
