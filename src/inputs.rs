//! The files that this command reads, so that no output replaces one. Plans and experiments name further files, and
//! only reading them tells which.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

static INPUTS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

pub fn note(path: &Path) {
    INPUTS.lock().unwrap_or_else(PoisonError::into_inner).push(path.to_owned());
}

/// `path` must be canonical.
pub fn include(path: &Path) -> bool {
    let inputs = INPUTS.lock().unwrap_or_else(PoisonError::into_inner);
    inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == path))
}
