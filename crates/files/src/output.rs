//! One output: a file that is replaced atomically, or a stream.

use std::fs::{self, File, Metadata, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt as _, MetadataExt as _, PermissionsExt};
use std::path::{Path, PathBuf};

use plimsoll_model::Invalid;
use tempfile::NamedTempFile;

use crate::kind::FileKind;

pub struct Output {
    /// The option and its value, for messages.
    pub name: String,
    kind: FileKind,
    destination: Destination,
}

enum Destination {
    Stdout,
    /// A device, a pipe, or a file that the shell holds open. It cannot be replaced.
    Stream(File),
    /// By its canonical path.
    File(PathBuf),
}

/// What no two outputs may share.
#[derive(Debug, PartialEq)]
pub(crate) enum Identity {
    Stdout,
    Stream { device: u64, inode: u64 },
    File(PathBuf),
}

impl Output {
    pub(crate) fn open(kind: FileKind, option: &str, path: &Path) -> Result<Self, Invalid> {
        let name = format!("{option} {}", path.display());
        let destination = Self::resolve(kind, path).map_err(|error| {
            let cause = match error.kind() {
                io::ErrorKind::NotFound => "its folder does not exist".to_owned(),
                kind => format!("it cannot be written ({kind})"),
            };
            Invalid::new(cause, "name a file in a folder that exists and that you may write to").at(&name)
        })?;
        Ok(Self { name, kind, destination })
    }

    fn resolve(kind: FileKind, path: &Path) -> io::Result<Destination> {
        if path == Path::new("-") || path == Path::new("/dev/stdout") {
            return Ok(Destination::Stdout);
        }
        if path.metadata().is_ok_and(|file| file.file_type().is_block_device()) {
            return Err(io::ErrorKind::Unsupported.into());
        }
        let path = match OpenOptions::new().append(true).open(path) {
            Ok(file) if is_open_as(&file, io::stdout()) => return Ok(Destination::Stdout),
            // The same descriptor, so that messages and the output do not write over each other.
            Ok(file) if is_open_as(&file, io::stderr()) => {
                return Ok(Destination::Stream(io::stderr().as_fd().try_clone_to_owned()?.into()));
            }
            Ok(file) if !file.metadata()?.is_file() || path.starts_with("/dev/fd") => {
                return Ok(Destination::Stream(file));
            }
            Ok(_) => path.canonicalize()?,
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                File::create(path)?;
                let path = path.canonicalize()?;
                fs::remove_file(&path)?;
                path
            }
            Err(error) => return Err(error),
        };
        if !kind.is_appended_to {
            // Writing a byte also detects a full disk.
            temporary_beside(&path)?.write_all(b"\n")?;
        }
        Ok(Destination::File(path))
    }

    /// `None` for a device such as /dev/null, which any number of outputs may share.
    pub(crate) fn identity(&self) -> Option<Identity> {
        match &self.destination {
            Destination::Stdout => Some(Identity::Stdout),
            Destination::Stream(file) => {
                let stream = file.metadata().ok().filter(|stream| !stream.file_type().is_char_device())?;
                Some(Identity::Stream { device: stream.dev(), inode: stream.ino() })
            }
            Destination::File(path) => Some(Identity::File(path.clone())),
        }
    }

    /// `None` for a stream.
    pub fn path(&self) -> Option<&Path> {
        if let Destination::File(path) = &self.destination { Some(path) } else { None }
    }

    pub fn is_stdout(&self) -> bool {
        matches!(self.destination, Destination::Stdout)
    }

    /// Fails if the file exists and is of another kind.
    pub(crate) fn check_kind(&self) -> Result<(), Invalid> {
        let Some(path) = self.path().filter(|path| path.exists()) else { return Ok(()) };
        if File::open(path).and_then(|file| self.kind.may_replace(&file)).unwrap_or(false) {
            return Ok(());
        }
        let cause = format!("the file exists, and is not {} that plimsoll wrote", self.kind.description);
        Err(Invalid::new(cause, "give a new file name directly after the option, or delete that file first")
            .at(&self.name))
    }

    /// If the write fails, the contents are [rescued](rescue) and the error says where.
    pub fn write(&self, contents: &[u8]) -> Result<(), Invalid> {
        tracing::debug!(output = self.name, bytes = contents.len(), "writing");
        let written = match &self.destination {
            Destination::Stdout => io::stdout().write_all(contents).and_then(|()| io::stdout().flush()),
            Destination::Stream(file) => (&*file).write_all(contents),
            // A run may take hours, so the file is checked again.
            Destination::File(_) if self.check_kind().is_err() => {
                Err(io::Error::other("another kind of file has been put there"))
            }
            Destination::File(path) => replace(path, contents),
        };
        let Some(error) = written.err().filter(|error| error.kind() != io::ErrorKind::BrokenPipe) else {
            return Ok(());
        };
        let remedy = match rescue(contents) {
            Some(path) => format!("it is saved as {} instead", path.display()),
            None => "free some disk space, and run it again".to_owned(),
        };
        Err(Invalid::new(format!("the result could not be written: {error}"), remedy).at(&self.name))
    }
}

pub(crate) fn is_same_file(a: &Metadata, b: &Metadata) -> bool {
    (a.dev(), a.ino()) == (b.dev(), b.ino())
}

/// Whether the file is a pipe or a regular file that is open as this stream too.
fn is_open_as(file: &File, stream: impl AsFd) -> bool {
    let stream = stream.as_fd().try_clone_to_owned().and_then(|stream| File::from(stream).metadata());
    let both = file.metadata().ok().zip(stream.ok());
    both.is_some_and(|(file, stream)| is_same_file(&file, &stream) && !file.file_type().is_char_device())
}

fn temporary_beside(path: &Path) -> io::Result<NamedTempFile> {
    let permissions = fs::metadata(path).map_or(Permissions::from_mode(0o666), |old| old.permissions());
    tempfile::Builder::new()
        .prefix(".plimsoll-")
        .permissions(permissions)
        .tempfile_in(path.parent().unwrap_or(path))
}

fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let mut file = temporary_beside(path)?;
    file.write_all(contents)?;
    file.as_file().sync_all()?;
    file.persist(path).map(drop).map_err(|failed| failed.error)
}

/// Saves what would otherwise be lost, where only its owner can read it. The temporary folder is often on the disk
/// that is full; /dev/shm is in memory.
pub fn rescue(contents: &[u8]) -> Option<PathBuf> {
    [std::env::temp_dir(), "/dev/shm".into()].iter().find_map(|folder| {
        let mut file = tempfile::Builder::new().prefix("plimsoll-result-").tempfile_in(folder).ok()?;
        file.write_all(contents).ok()?;
        Some(file.keep().ok()?.1)
    })
}
