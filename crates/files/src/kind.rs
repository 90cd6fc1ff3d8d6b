//! How to recognise a file that plimsoll wrote earlier.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek as _};

const HEAD_BYTES: u64 = 4_096;

#[derive(Debug, Clone, Copy)]
pub struct FileKind {
    /// For messages, with its article: "an HTML report".
    pub(crate) description: &'static str,
    signature: Signature,
    /// The caller appends to the file. Any other is replaced by renaming a temporary file.
    pub(crate) is_appended_to: bool,
}

/// A test of a file's contents.
#[derive(Debug, Clone, Copy)]
enum Signature {
    /// Looks at the first 4 KiB.
    Head(fn(&str) -> bool),
    Whole(fn(&mut dyn Read) -> bool),
}

impl FileKind {
    /// A kind that is recognised by how the file starts.
    pub const fn with_head(description: &'static str, matches: fn(&str) -> bool) -> Self {
        Self { description, signature: Signature::Head(matches), is_appended_to: false }
    }

    /// A kind that is recognised by reading the whole file.
    pub const fn with_contents(description: &'static str, matches: fn(&mut dyn Read) -> bool) -> Self {
        Self { description, signature: Signature::Whole(matches), is_appended_to: false }
    }

    pub const fn appended_to(self) -> Self {
        Self { is_appended_to: true, ..self }
    }

    /// Whether the file is empty or of this kind.
    pub(crate) fn may_replace(self, mut file: &File) -> io::Result<bool> {
        let mut head = Vec::new();
        file.take(HEAD_BYTES).read_to_end(&mut head)?;
        file.rewind()?;
        Ok(match self.signature {
            _ if head.is_empty() => true,
            Signature::Head(matches) => matches(&String::from_utf8_lossy(&head)),
            Signature::Whole(matches) => matches(&mut BufReader::new(file)),
        })
    }
}
