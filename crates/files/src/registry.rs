//! The list of a command's inputs and outputs.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use plimsoll_model::Invalid;

use crate::input;
use crate::kind::FileKind;
use crate::output::{Identity, Output, is_same_file};

/// All the files of one command. Plans and experiments name further files, so the list grows as they are read.
#[derive(Debug, Default)]
pub struct Files {
    inputs: RefCell<Vec<PathBuf>>,
    /// Each with its option and value, for messages.
    outputs: RefCell<Vec<(Identity, String)>>,
}

impl Files {
    /// Reads the file that `option` names, if it has at most `limit` bytes. `-` is standard input.
    pub fn read(&self, option: &str, path: &Path, limit: u64) -> Result<Vec<u8>, Invalid> {
        self.add_input(path);
        input::read("the current folder", path, limit)
            .map_err(|invalid| invalid.at(format_args!("{option} {}", path.display())))
    }

    /// Reads a file that is named by a plan in `folder`.
    pub fn read_relative(&self, folder: &Path, name: &str, limit: u64) -> Result<Vec<u8>, Invalid> {
        let path = folder.join(name);
        self.add_input(&path);
        input::read("the plan's folder", &path, limit).map_err(|invalid| invalid.at(name))
    }

    /// Protects a file that is read by other means, such as a log that is streamed.
    pub fn add_input(&self, path: &Path) {
        tracing::debug!(path = %path.display(), "input file");
        // The shell may have opened a file as standard input.
        let path = if path == Path::new("-") { Path::new("/dev/stdin") } else { path };
        self.inputs.borrow_mut().push(path.to_owned());
    }

    /// Checks that an output can be written to `path` without destroying anything. `-` is standard output.
    pub fn add_output(&self, kind: FileKind, option: &str, path: &Path) -> Result<Output, Invalid> {
        let output = Output::open(kind, option, path)?;
        let Some(identity) = output.identity() else { return Ok(output) };
        if let Some((_, other)) = self.outputs.borrow().iter().find(|(taken, _)| *taken == identity) {
            let cause = format!("{other} goes there too");
            return Err(Invalid::new(cause, "give each output a file of its own").at(&output.name));
        }
        self.check_not_input(&identity, &output.name)?;
        output.check_kind()?;
        self.outputs.borrow_mut().push((identity, output.name.clone()));
        Ok(output)
    }

    /// Fails if an output would replace an input. Call it once all inputs are known.
    pub fn check_outputs(&self) -> Result<(), Invalid> {
        self.outputs.borrow().iter().try_for_each(|(identity, name)| self.check_not_input(identity, name))
    }

    /// Whether an output goes to standard output, so that nothing else may.
    pub fn stdout_is_taken(&self) -> bool {
        self.outputs.borrow().iter().any(|(identity, _)| *identity == Identity::Stdout)
    }

    fn check_not_input(&self, output: &Identity, name: &str) -> Result<(), Invalid> {
        let Identity::File(path) = output else { return Ok(()) };
        let Ok(file) = path.metadata() else { return Ok(()) };
        let is_same = |input: &PathBuf| input.metadata().is_ok_and(|input| is_same_file(&input, &file));
        if self.inputs.borrow().iter().any(is_same) {
            return Err(
                Invalid::new("that file is one of this command's inputs", "name another file").at(name)
            );
        }
        Ok(())
    }
}
