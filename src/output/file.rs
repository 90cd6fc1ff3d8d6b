//! Files that a command writes. Each is checked before any load is sent, and replaced whole or not at all.
//!
//! An output never destroys anything but an earlier output of its own [kind](Form).

use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt as _, MetadataExt as _, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use plimsoll_model::Invalid;
use tempfile::NamedTempFile;

use super::Form;
use crate::inputs::{self, is_same_file};

/// Where this command's outputs go, each with its name.
static TAKEN: Mutex<Vec<(PathBuf, String)>> = Mutex::new(Vec::new());

pub struct Output {
    /// The option and its value, for messages.
    pub name: String,
    pub form: Form,
    place: Place,
}

enum Place {
    Stdout,
    /// A device, a pipe, or a file that the shell holds open. It cannot be replaced.
    Stream(File),
    /// By its canonical path.
    File(PathBuf),
}

impl Output {
    /// `-` is standard output.
    pub fn new(form: Form, option: &str, path: &Path) -> Result<Self, Invalid> {
        let name = format!("{option} {}", path.display());
        let place = Self::place_for(form, path).map_err(|error| {
            let cause = match error.kind() {
                io::ErrorKind::NotFound => "its folder does not exist".to_owned(),
                kind => format!("it cannot be written ({kind})"),
            };
            Invalid::new(cause, "name a file in a folder that exists and that you may write to").at(&name)
        })?;
        let output = Self { name, form, place };
        let mut taken = TAKEN.lock().unwrap_or_else(PoisonError::into_inner);
        let own = output.identity();
        if let Some((_, other)) = taken.iter().find(|(place, _)| Some(place) == own.as_ref()) {
            let cause = format!("{other} goes there too");
            return Err(Invalid::new(cause, "give each output a file of its own").at(&output.name));
        }
        output.spare_inputs()?;
        output.spare_other_kinds()?;
        taken.extend(own.map(|place| (place, output.name.clone())));
        Ok(output)
    }

    fn place_for(form: Form, path: &Path) -> io::Result<Place> {
        if path == Path::new("-") || path == Path::new("/dev/stdout") {
            return Ok(Place::Stdout);
        }
        if path.metadata().is_ok_and(|file| file.file_type().is_block_device()) {
            return Err(io::ErrorKind::Unsupported.into());
        }
        let path = match OpenOptions::new().append(true).open(path) {
            Ok(file) if is_open_as(&file, io::stdout()) => return Ok(Place::Stdout),
            // The same descriptor, so that messages and the output do not write over each other.
            Ok(file) if is_open_as(&file, io::stderr()) => {
                return Ok(Place::Stream(io::stderr().as_fd().try_clone_to_owned()?.into()));
            }
            Ok(file) if !file.metadata()?.is_file() || path.starts_with("/dev/fd") => {
                return Ok(Place::Stream(file));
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
        if !form.is_appended_to() {
            // Writing a byte finds a full disk too.
            sibling_of(&path)?.write_all(b"\n")?;
        }
        Ok(Place::File(path))
    }

    /// What no other output may share. Any number of them may go to a device such as /dev/null.
    fn identity(&self) -> Option<PathBuf> {
        match &self.place {
            Place::Stdout => Some("-".into()),
            Place::Stream(file) => {
                let stream = file.metadata().ok().filter(|stream| !stream.file_type().is_char_device())?;
                Some(format!("{}:{}", stream.dev(), stream.ino()).into())
            }
            Place::File(path) => Some(path.clone()),
        }
    }

    /// `None` for a stream.
    pub fn path(&self) -> Option<&Path> {
        if let Place::File(path) = &self.place { Some(path) } else { None }
    }

    pub fn is_stdout(&self) -> bool {
        matches!(self.place, Place::Stdout)
    }

    /// Refuses to write over any of the command's [inputs] so far.
    pub fn spare_inputs(&self) -> Result<(), Invalid> {
        if self.path().is_some_and(inputs::include) {
            return Err(
                Invalid::new("that file is one of this command's inputs", "name another file").at(&self.name)
            );
        }
        Ok(())
    }

    fn spare_other_kinds(&self) -> Result<(), Invalid> {
        let Some(path) = self.path().filter(|path| path.exists()) else { return Ok(()) };
        if File::open(path).and_then(|file| self.form.may_replace(&file)).unwrap_or(false) {
            return Ok(());
        }
        let cause = format!("the file exists, and is not {} that plimsoll wrote", self.form.description());
        Err(Invalid::new(cause, "put a new file's name straight after the option, or delete that file first")
            .at(&self.name))
    }

    /// If the place has gone bad since the check, the contents are saved elsewhere.
    pub fn write(&self, contents: &[u8]) -> Result<(), Invalid> {
        if self.path().is_none() {
            // It may be the terminal that the live view is on.
            crate::live::settle();
        }
        let written = match &self.place {
            Place::Stdout => io::stdout().write_all(contents).and_then(|()| io::stdout().flush()),
            Place::Stream(file) => (&*file).write_all(contents),
            // A run may take hours.
            Place::File(_) if self.spare_other_kinds().is_err() => {
                Err(io::Error::other("another kind of file has been put there"))
            }
            Place::File(path) => replace(path, contents),
        };
        let Some(error) = written.err().filter(|error| error.kind() != io::ErrorKind::BrokenPipe) else {
            return Ok(());
        };
        let remedy = match rescue(contents) {
            Some(path) => format!("it is saved as {} instead", path.display()),
            None => "make room, and run it again".to_owned(),
        };
        Err(Invalid::new(format!("the result could not be written: {error}"), remedy).at(&self.name))
    }
}

/// Whether the file is a pipe or a regular file that is open as this stream too.
fn is_open_as(file: &File, stream: impl AsFd) -> bool {
    let stream = stream.as_fd().try_clone_to_owned().and_then(|stream| File::from(stream).metadata());
    let both = file.metadata().ok().zip(stream.ok());
    both.is_some_and(|(file, stream)| is_same_file(&file, &stream) && !file.file_type().is_char_device())
}

fn sibling_of(path: &Path) -> io::Result<NamedTempFile> {
    let permissions = fs::metadata(path).map_or(Permissions::from_mode(0o666), |old| old.permissions());
    tempfile::Builder::new()
        .prefix(".plimsoll-")
        .permissions(permissions)
        .tempfile_in(path.parent().unwrap_or(path))
}

fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let mut file = sibling_of(path)?;
    file.write_all(contents)?;
    file.as_file().sync_all()?;
    file.persist(path).map(drop).map_err(|failed| failed.error)
}

/// Saves what would otherwise be lost, where only its owner can read it. The temporary folder is often on the disk
/// that is full; /dev/shm is in memory.
pub(super) fn rescue(contents: &[u8]) -> Option<PathBuf> {
    [std::env::temp_dir(), "/dev/shm".into()].iter().find_map(|folder| {
        let mut file = tempfile::Builder::new().prefix("plimsoll-result-").tempfile_in(folder).ok()?;
        file.write_all(contents).ok()?;
        Some(file.keep().ok()?.1)
    })
}
