//! Streams the lines of one file, plain or gzip.

use std::fs::File;
use std::io::{self, Cursor, ErrorKind, Read};
use std::ops::ControlFlow;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use plimsoll_model::Invalid;

use super::lines::Lines;

/// A file with no request in this many bytes is something else, and may be endless.
pub const MAX_BYTES_WITHOUT_REQUEST: u64 = 16_000_000;

/// The lines of a file, read a buffer at a time.
pub struct LineReader {
    text: Box<dyn Read>,
    lines: Lines,
    buffer: Vec<u8>,
    pub bytes_read: u64,
    /// Whether the last line had no line ending, as in a copy made while the server wrote.
    pub ends_mid_line: bool,
}

impl LineReader {
    /// The path `-` is standard input.
    pub fn open(path: &Path) -> Result<Self, Invalid> {
        let (text, buffer) = (Box::new(text_of(path)?), vec![0; 64 * 1024]);
        Ok(Self { text, lines: Lines::default(), buffer, bytes_read: 0, ends_mid_line: false })
    }

    /// Calls `each` with some more lines, with their numbers, and breaks at the end of the file. After an error, what came
    /// before is good, and the line that it cut is left out.
    pub fn read_some(&mut self, each: &mut dyn FnMut(u64, &str)) -> io::Result<ControlFlow<()>> {
        match self.text.read(&mut self.buffer) {
            Ok(0) => {
                self.lines.push_numbered(b"\n", &mut |number, line| {
                    self.ends_mid_line = true;
                    each(number, line);
                });
                return Ok(ControlFlow::Break(()));
            }
            Ok(size) => {
                self.bytes_read += size as u64;
                self.lines.push_numbered(&self.buffer[..size], each);
            }
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
        Ok(ControlFlow::Continue(()))
    }
}

/// The file's text. Its first bytes say how it is compressed, since the names of rotated logs often mislead.
fn text_of(path: &Path) -> Result<impl Read + use<>, Invalid> {
    let mut source: Box<dyn Read> = match path == Path::new("-") {
        true => Box::new(io::stdin()),
        false => Box::new(File::open(path).map_err(|error| unreadable(&error))?),
    };
    let mut start = Vec::new();
    source.by_ref().take(4).read_to_end(&mut start).map_err(|error| unreadable(&error))?;
    let is_gzip = start.starts_with(&[0x1f, 0x8b]);
    let other = match start[..] {
        [0x28, 0xb5, 0x2f, 0xfd] => Some(("zstd", "zstdcat")),
        [0xfd, b'7', b'z', b'X'] => Some(("xz", "xzcat")),
        [b'B', b'Z', b'h', b'1'..=b'9'] => Some(("bzip2", "bzcat")),
        [b'P', b'K', 3, 4] => Some(("zip", "unzip -p")),
        _ => None,
    };
    if let Some((compression, tool)) = other {
        let remedy = format!("pipe it through {tool}, and give - as the log");
        return Err(Invalid::new(
            format!("it is compressed with {compression}, and only gzip is read"),
            remedy,
        ));
    }
    let whole = Cursor::new(start).chain(source);
    let bytes: Box<dyn Read> = if is_gzip { Box::new(MultiGzDecoder::new(whole)) } else { Box::new(whole) };
    // A log may be gigabytes, so it goes through encoding_rs as a stream. Only a byte-order mark changes the encoding.
    Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).build(bytes))
}

pub fn unreadable(error: &io::Error) -> Invalid {
    match error.kind() {
        ErrorKind::NotFound => {
            Invalid::new("there is no such file", "check the path, which starts from the current folder")
        }
        kind => Invalid::new(format!("it cannot be read ({kind})"), "name a file that you may read"),
    }
}
