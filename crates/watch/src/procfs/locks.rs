//! `/proc/locks`. procfs-core drops the arrow that marks a process as waiting.

/// A lock that is held, or that a thread waits for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Lock {
    pub is_exclusive: bool,
    pub is_waiting: bool,
    pub pid: u32,
    pub inode: u64,
    first_byte: u64,
    last_byte: u64,
}

impl Lock {
    /// SQLite's file format fixes the bytes that a writer locks: one in the index of a write-ahead log, or else two in
    /// the database itself.
    pub fn is_sqlite_writer(&self) -> bool {
        const WAL_WRITER: u64 = 120;
        const WAL_LAST: u64 = 127;
        const PENDING: u64 = 0x4000_0000;
        self.is_exclusive
            && ((self.first_byte == WAL_WRITER && self.last_byte <= WAL_LAST)
                || (PENDING..=PENDING + 1).contains(&self.first_byte))
    }
}

/// The locks that keep others out, and all that are waited for.
pub fn exclusive(text: &str) -> impl Iterator<Item = Lock> {
    text.lines().filter_map(lock).filter(|lock| lock.is_exclusive || lock.is_waiting)
}

fn lock(line: &str) -> Option<Lock> {
    let words: Vec<&str> = line.split_whitespace().collect();
    let [_, arrow @ .., _, _, access, pid, file, first, last] = &words[..] else { return None };
    Some(Lock {
        is_exclusive: *access == "WRITE",
        is_waiting: !arrow.is_empty(),
        pid: pid.parse().ok()?,
        inode: file.rsplit(':').next()?.parse().ok()?,
        first_byte: first.parse().ok()?,
        last_byte: last.parse().unwrap_or(u64::MAX),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_holders_and_waiters() {
        let text = "1: FLOCK  ADVISORY  WRITE 10 fe:00:77 0 EOF\n\
                    1: -> FLOCK  ADVISORY  READ 11 fe:00:77 0 EOF\n\
                    2: POSIX  ADVISORY  READ 12 fe:00:78 128 128\n\
                    3: POSIX  ADVISORY  WRITE 12 fe:00:78 120 120\n\
                    4: POSIX  ADVISORY  WRITE 13 fe:00:79 1073741824 1073742335\n";
        let read: Vec<_> =
            exclusive(text).map(|l| (l.pid, l.inode, l.is_waiting, l.is_sqlite_writer())).collect();
        assert_eq!(
            read,
            [(10, 77, false, false), (11, 77, true, false), (12, 78, false, true), (13, 79, false, true)]
        );
    }
}
