//! What a response's header block says.

use httparse::Header;

use super::hpack::{Decoder, Fields};
use super::{ConnectionError, StreamError};
use crate::http1::{Framing, Head, Labels, interpret};

/// A head and how it says that the body ends, or why the block is not a head. Trailers have no status.
pub type Meaning = Result<(Head, Framing), StreamError>;

/// Decodes one connection's header blocks.
///
/// Under load a server sends the same block again and again, and comparing it costs far less than decoding it.
#[derive(Debug, Default)]
pub struct BlockReader {
    decoder: Decoder,
    fields: Fields,
    last_block: Vec<u8>,
    /// What `last_block` would mean if it came again: unknown if it changed the decoder's table.
    last: Option<Meaning>,
}

impl BlockReader {
    #[inline]
    pub fn read(&mut self, block: &[u8], labels: &mut Labels) -> Result<Meaning, ConnectionError> {
        match self.last {
            Some(meaning) if self.last_block == block => Ok(meaning),
            _ => self.decode(block, labels),
        }
    }

    /// Those of the last block, without its pseudo-headers.
    pub fn headers(&self) -> impl Iterator<Item = (&[u8], &[u8])> + Clone {
        self.fields.iter().filter(|(name, _)| !name.starts_with(b":"))
    }

    fn decode(&mut self, block: &[u8], labels: &mut Labels) -> Result<Meaning, ConnectionError> {
        let changed_table = self.decoder.decode(block, &mut self.fields)?;
        let meaning = self.meaning(labels);
        self.last = (!changed_table).then_some(meaning);
        self.last_block.clear();
        self.last_block.extend_from_slice(block);
        Ok(meaning)
    }

    fn meaning(&self, labels: &mut Labels) -> Meaning {
        let status = match self.fields.iter().find(|(name, _)| *name == b":status") {
            Some((_, digits @ [b'1'..=b'9', b'0'..=b'9', b'0'..=b'9'])) => {
                digits.iter().fold(0, |sum, digit| sum * 10 + u16::from(digit - b'0'))
            }
            _ => return Err(StreamError::Status),
        };
        if self.fields.has_forbidden_byte() {
            return Err(StreamError::Header);
        }
        labels.version.get_or_insert("HTTP/2");
        // A careless proxy may pass on these two, which have no force here.
        let headers = self
            .headers()
            .filter(|(name, _)| !matches!(*name, b"connection" | b"transfer-encoding"))
            .filter_map(|(name, value)| Some(Header { name: str::from_utf8(name).ok()?, value }));
        Ok(interpret(status, false, headers, labels))
    }
}
