//! Files that a command writes. Each is checked before any load is sent, and replaced whole or not at all.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use plimsoll_model::Invalid;
use tempfile::NamedTempFile;

pub struct Output {
    /// The option and its value, for messages.
    pub name: String,
    place: Place,
}

enum Place {
    Stdout,
    /// A device or a pipe, which cannot be replaced.
    Stream(File, PathBuf),
    File(PathBuf),
}

impl Output {
    /// `-` is standard output.
    pub fn check(option: &str, path: &Path) -> Result<Self, Invalid> {
        let name = format!("{option} {}", path.display());
        match Self::place_for(path) {
            Ok(place) => Ok(Self { name, place }),
            Err(error) => {
                let cause = match error.kind() {
                    io::ErrorKind::NotFound => "its folder does not exist".to_owned(),
                    kind => format!("it cannot be written ({kind})"),
                };
                Err(Invalid::new(cause, "name a file in a folder that exists and that you may write to")
                    .at(name))
            }
        }
    }

    fn place_for(path: &Path) -> io::Result<Place> {
        if path == Path::new("-") {
            return Ok(Place::Stdout);
        }
        let path = match OpenOptions::new().append(true).open(path) {
            // /dev/stdout may lead to a file that the shell holds open.
            Ok(file) if !file.metadata()?.is_file() || path.starts_with("/dev") => {
                return Ok(Place::Stream(file, path.to_owned()));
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
        // Writing a byte finds a full disk too.
        sibling_of(&path)?.write_all(b"\n")?;
        Ok(Place::File(path))
    }

    pub fn is_file(&self) -> bool {
        matches!(self.place, Place::File(_))
    }

    /// Refuses to write over any of the command's [inputs](crate::inputs) so far.
    pub fn spare_inputs(&self) -> Result<(), Invalid> {
        if matches!(&self.place, Place::File(path) if crate::inputs::include(path)) {
            return Err(
                Invalid::new("that file is one of this command's inputs", "name another file").at(&self.name)
            );
        }
        Ok(())
    }

    pub fn is_stdout(&self) -> bool {
        match &self.place {
            Place::Stdout => true,
            Place::Stream(_, path) => path == Path::new("/dev/stdout"),
            Place::File(_) => false,
        }
    }

    pub fn is_same_place(&self, other: &Self) -> bool {
        match (&self.place, &other.place) {
            (Place::File(ours), Place::File(theirs)) => ours == theirs,
            _ => self.is_stdout() && other.is_stdout(),
        }
    }

    /// If the place has gone bad since the check, the contents are saved elsewhere.
    pub fn write(&self, contents: &[u8]) -> Result<(), Invalid> {
        if !self.is_file() {
            // It may be the terminal that the live view is on.
            crate::live::settle();
        }
        let written = match &self.place {
            Place::Stdout => io::stdout().write_all(contents).and_then(|()| io::stdout().flush()),
            Place::Stream(file, _) => (&*file).write_all(contents),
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

/// Saves what would otherwise be lost. The temporary folder is often on the disk that is full; /dev/shm is in memory.
pub(super) fn rescue(contents: &[u8]) -> Option<PathBuf> {
    [std::env::temp_dir(), "/dev/shm".into()].iter().find_map(|folder| {
        let mut file = tempfile::Builder::new().prefix("plimsoll-result-").tempfile_in(folder).ok()?;
        file.write_all(contents).ok()?;
        Some(file.keep().ok()?.1)
    })
}
