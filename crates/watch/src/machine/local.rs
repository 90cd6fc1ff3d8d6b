//! The files of this machine.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::MetadataExt;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

use super::fs::{FileState, FileSystem, not_regular};

const MAX_FILE_BYTES: u64 = 1 << 20;

pub struct LocalFiles;

impl FileSystem for LocalFiles {
    fn read_all(&self, paths: &[String]) -> io::Result<Vec<Option<String>>> {
        paths.iter().map(|path| optional(read_text(path))).collect()
    }

    fn list_all(&self, folders: &[String], limit: usize) -> io::Result<Vec<Option<Vec<String>>>> {
        folders.iter().map(|folder| optional(list(folder, limit))).collect()
    }

    fn read_links(&self, paths: &[String]) -> io::Result<Vec<Option<String>>> {
        let target = |path| fs::read_link(path).map(|target| target.to_string_lossy().into_owned());
        paths.iter().map(|path| optional(target(path))).collect()
    }

    fn stat_all(&self, paths: &[String]) -> io::Result<Vec<Option<FileState>>> {
        let state = |path| fs::metadata(path).map(|meta| FileState { inode: meta.ino(), size: meta.len() });
        paths.iter().map(|path| optional(state(path))).collect()
    }

    fn stat_regular(&self, path: &str) -> io::Result<FileState> {
        let metadata = fs::metadata(path)?;
        if !metadata.is_file() {
            return Err(not_regular());
        }
        File::open(path)?;
        Ok(FileState { inode: metadata.ino(), size: metadata.len() })
    }

    fn read_range(&self, path: &str, offset: u64, length: u64, output: &mut dyn Write) -> io::Result<()> {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(offset))?;
        io::copy(&mut file.take(length), output).map(drop)
    }
}

fn read_text(path: &str) -> io::Result<String> {
    // Files in /proc report no size. With this capacity, one call reads nearly any of them.
    let mut bytes = Vec::with_capacity(4096);
    File::open(path)?.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn list(folder: &str, limit: usize) -> io::Result<Vec<String>> {
    // Unlike `read_dir`, this starts with a small buffer: the kernel does work for each entry that fits in it.
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
    let mut names = Vec::new();
    for entry in rustix::fs::Dir::new(rustix::fs::open(folder, flags, Mode::empty())?)? {
        if names.len() == limit {
            break;
        }
        let name = entry?.file_name().to_string_lossy().into_owned();
        if !name.starts_with('.') {
            names.push(name);
        }
    }
    Ok(names)
}

fn optional<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error)
            if matches!(Errno::from_io_error(&error), Some(Errno::MFILE | Errno::NFILE | Errno::NOMEM)) =>
        {
            Err(error)
        }
        result => Ok(result.ok()),
    }
}
