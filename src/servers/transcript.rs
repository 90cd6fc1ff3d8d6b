//! What commands print, in a file with no name. Unlike a pipe, it takes a server's writes when plimsoll has long gone.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt as _;
use std::process::Stdio;

pub struct Transcript(File);

impl Transcript {
    pub fn new() -> io::Result<Self> {
        Ok(Self(tempfile::Builder::new().append(true).tempfile()?.into_file()))
    }

    /// For a command to write to.
    pub fn stream(&self) -> io::Result<Stdio> {
        self.0.try_clone().map(Stdio::from)
    }

    /// At most the last `bytes` of it. A line that they cut is left out, unless it is the only one.
    pub fn end(&self, bytes: u64) -> String {
        let length = self.0.metadata().map_or(0, |metadata| metadata.len());
        let mut end = vec![0; length.min(bytes) as usize];
        let read = self.0.read_at(&mut end, length.saturating_sub(bytes)).unwrap_or(0);
        let text = String::from_utf8_lossy(&end[..read]);
        let text = text.trim_end();
        text.split_once('\n')
            .filter(|_| length > bytes)
            .map_or(text, |(_, whole_lines)| whole_lines)
            .to_owned()
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write as _;

    use super::*;

    #[test]
    fn the_end_is_whole_lines_unless_there_is_none() {
        let mut transcript = Transcript::new().unwrap();
        transcript.0.write_all(b"first\nsecond\n").unwrap();
        assert_eq!([100, 10, 4].map(|bytes| transcript.end(bytes)), ["first\nsecond", "second", "ond"]);
    }
}
