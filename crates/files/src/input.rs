//! Reads a file, up to a size limit.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use plimsoll_model::{Invalid, show};

/// `-` is standard input. `folder` describes, for an error, what the path is relative to.
pub(crate) fn read(folder: &str, path: &Path, limit: u64) -> Result<Vec<u8>, Invalid> {
    match read_up_to(path, limit) {
        Ok(Some(contents)) => Ok(contents),
        Ok(None) => {
            Err(Invalid::new("the file is too large", format!("the limit is {}", show::bytes(limit as f64))))
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => Err(Invalid::new(
            "there is no such file",
            format!("check the path, which is relative to {folder}"),
        )),
        Err(error) => Err(Invalid::new(
            format!("it cannot be read ({})", error.kind()),
            "check its permissions, or name another file",
        )),
    }
}

fn read_up_to(path: &Path, limit: u64) -> io::Result<Option<Vec<u8>>> {
    let (source, size): (Box<dyn Read>, u64) = if path == Path::new("-") {
        (Box::new(io::stdin()), 0)
    } else {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        (Box::new(file), size)
    };
    if size > limit {
        return Ok(None);
    }
    // A pipe or a device has no size until it has been read.
    let mut contents = Vec::with_capacity(size as usize);
    source.take(limit + 1).read_to_end(&mut contents)?;
    Ok(Some(contents).filter(|contents| contents.len() as u64 <= limit))
}
