//! Finds a remote program's first words among whatever a login script prints.

use std::io::{self, BufRead, Read as _};

const MAX_SKIPPED_BYTES: u64 = 1 << 20;

/// Skips lines until `find` accepts one.
pub fn find_line<T>(input: &mut impl BufRead, find: impl Fn(&str) -> Option<T>) -> io::Result<T> {
    let mut input = input.take(MAX_SKIPPED_BYTES);
    loop {
        let mut line = Vec::new();
        input.read_until(b'\n', &mut line)?;
        match line.strip_suffix(b"\n").map(|line| find(&String::from_utf8_lossy(line))) {
            Some(Some(found)) => return Ok(found),
            Some(None) => {}
            None if input.limit() == 0 => {
                return Err(io::Error::other("it printed a lot of output, but no greeting"));
            }
            None => return Err(io::ErrorKind::UnexpectedEof.into()),
        }
    }
}
