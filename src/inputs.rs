//! The files that this command reads, so that no output replaces one. Plans and experiments name further files, and
//! only reading them tells which.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt as _;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

static INPUTS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// `-` is standard input, which a shell may have opened on a file.
pub fn note(path: &Path) {
    let path = if path == Path::new("-") { Path::new("/dev/stdin") } else { path };
    INPUTS.lock().unwrap_or_else(PoisonError::into_inner).push(path.to_owned());
}

/// Whether `path` is one of them, under any of its names.
pub fn include(path: &Path) -> bool {
    let Ok(file) = path.metadata() else { return false };
    let inputs = INPUTS.lock().unwrap_or_else(PoisonError::into_inner);
    inputs.iter().any(|input| input.metadata().is_ok_and(|input| is_same_file(&input, &file)))
}

pub fn is_same_file(a: &Metadata, b: &Metadata) -> bool {
    (a.dev(), a.ino()) == (b.dev(), b.ino())
}
