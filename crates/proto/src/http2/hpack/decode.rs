//! Turns a header block into fields.

use super::huffman;
use super::table::{FIELD_OVERHEAD, Span, TABLE_BYTES, Table};
use crate::http1::LARGEST_HEAD;
use crate::http2::ConnectionError;

/// The fields of one block, in one buffer that serves again for the next.
#[derive(Debug, Default)]
pub struct Fields {
    bytes: Vec<u8>,
    spans: Vec<Span>,
}

impl Fields {
    /// Names and values, in the order sent.
    pub fn iter(&self) -> impl Iterator<Item = (&[u8], &[u8])> + Clone {
        self.spans.iter().map(|span| span.of(&self.bytes))
    }

    /// Whether a name or a value holds a byte that would end a line, or a string, where it is used next.
    pub fn has_forbidden_byte(&self) -> bool {
        memchr::memchr3(b'\r', b'\n', 0, &self.bytes).is_some()
    }
}

/// One connection's decoder. It must see every block, even those of streams that are no longer wanted.
#[derive(Debug, Default)]
pub struct Decoder {
    table: Table,
}

impl Decoder {
    /// Replaces `fields`. Returns whether the table changed; if not, the same block would decode the same again.
    pub fn decode(&mut self, mut block: &[u8], fields: &mut Fields) -> Result<bool, ConnectionError> {
        fields.bytes.clear();
        fields.spans.clear();
        let mut changed = false;
        while let Some(&first) = block.first() {
            changed |= self.decode_one(first, &mut block, fields).ok_or(ConnectionError::Compression)?;
            // One byte can stand for a field of 4 KiB, so a short block is no proof of a short head.
            if fields.bytes.len() + fields.spans.len() * FIELD_OVERHEAD > LARGEST_HEAD {
                return Err(ConnectionError::HeadTooLong);
            }
        }
        Ok(changed)
    }

    fn decode_one(&mut self, first: u8, block: &mut &[u8], fields: &mut Fields) -> Option<bool> {
        let Fields { bytes, spans } = fields;
        let start = bytes.len();
        let (prefix_bits, remembered) = match first {
            0x80.. => {
                let (name, value) = self.table.get(integer(block, 7)?)?;
                bytes.extend_from_slice(name);
                bytes.extend_from_slice(value);
                spans.push(Span { start, middle: start + name.len(), end: bytes.len() });
                return Some(false);
            }
            0x40.. => (6, true),
            0x20.. => {
                self.table.resize(integer(block, 5).filter(|size| *size <= TABLE_BYTES)?);
                return Some(true);
            }
            _ => (4, false),
        };
        match integer(block, prefix_bits)? {
            0 => string(block, bytes)?,
            index => bytes.extend_from_slice(self.table.get(index)?.0),
        }
        let middle = bytes.len();
        string(block, bytes)?;
        let span = Span { start, middle, end: bytes.len() };
        spans.push(span);
        Some(remembered && self.table.insert(bytes, span))
    }
}

fn integer(block: &mut &[u8], prefix_bits: u32) -> Option<usize> {
    let full = (1 << prefix_bits) - 1;
    let mut number = usize::from(*block.split_off_first()?) & full;
    if number < full {
        return Some(number);
    }
    for shift in [0, 7, 14, 21] {
        let byte = *block.split_off_first()?;
        number += usize::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

fn string(block: &mut &[u8], out: &mut Vec<u8>) -> Option<()> {
    let is_coded = block.first()? & 0x80 != 0;
    let length = integer(block, 7)?;
    let bytes = block.split_off(..length)?;
    if is_coded {
        return huffman::decode(bytes, out);
    }
    out.extend_from_slice(bytes);
    Some(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn remember(name: &str, value: &str) -> Vec<u8> {
        [&[0x40, name.len() as u8], name.as_bytes(), &[value.len() as u8], value.as_bytes()].concat()
    }

    fn decode(decoder: &mut Decoder, block: &[u8]) -> Result<(Vec<String>, bool), ConnectionError> {
        let mut fields = Fields::default();
        let changed = decoder.decode(block, &mut fields)?;
        let show =
            |(name, value): (&[u8], &[u8])| format!("{}={}", name.escape_ascii(), value.escape_ascii());
        Ok((fields.iter().map(show).collect(), changed))
    }

    #[test]
    fn the_table_holds_the_newest_fields_that_fit() {
        let (mut decoder, mut random) = (Decoder::default(), fastrand::Rng::with_seed(2));
        let mut sent: Vec<String> = Vec::new();
        for n in 0..1_000 {
            let (name, value) = (format!("n{n}"), "v".repeat(random.usize(..127)));
            assert!(decode(&mut decoder, &remember(&name, &value)).unwrap().1);
            sent.insert(0, format!("{name}={value}"));
            while sent.iter().map(|field| field.len() - 1 + 32).sum::<usize>() > 4_096 {
                sent.pop();
            }
            let all: Vec<u8> = (0..sent.len()).map(|age| 0x80 + 62 + age as u8).collect();
            assert_eq!(decode(&mut decoder, &all), Ok((sent.clone(), false)));
            assert_eq!(
                decode(&mut decoder, &[0x80 + 62 + sent.len() as u8]),
                Err(ConnectionError::Compression)
            );
        }
    }

    #[test]
    fn a_field_too_large_for_the_table_empties_it() {
        let mut decoder = Decoder::default();
        decode(&mut decoder, &[&[0x3f, 9][..], &remember("a", "b")].concat()).unwrap();
        let large = remember("a", "more than the 40 bytes allow");
        assert!(decode(&mut decoder, &large).unwrap().1);
        assert!(!decode(&mut decoder, &large).unwrap().1);
        assert!(decode(&mut decoder, &[0x80 + 62]).is_err());
    }

    #[test]
    fn refuses_what_is_not_a_block() {
        let too_large_a_table = [0x3f, 0xe2, 0x1f];
        for bad in [&[0x80][..], &[0xff; 12], &[0x08, 5, b'2'], &[0x00], &too_large_a_table] {
            assert_eq!(decode(&mut Decoder::default(), bad), Err(ConnectionError::Compression), "{bad:?}");
        }
    }

    #[test]
    fn a_short_block_cannot_expand_without_limit() {
        let bomb = [remember("a", &"b".repeat(120)), vec![0x80 + 62; 16_000]].concat();
        assert_eq!(decode(&mut Decoder::default(), &bomb), Err(ConnectionError::HeadTooLong));
    }

    proptest! {
        #[test]
        fn any_block_that_is_said_to_leave_the_table_alone_reads_the_same_again(
            blocks in prop::collection::vec(
                prop::collection::vec(prop_oneof![0..4_u8, 0x3f..0x44_u8, 0xbc..0xc1_u8, any::<u8>()], 0..6),
                1..20,
            ),
        ) {
            let mut decoder = Decoder::default();
            for block in blocks {
                decode(&mut decoder, &remember("a", "b")).unwrap();
                if let Ok((fields, false)) = decode(&mut decoder, &block) {
                    prop_assert_eq!(decode(&mut decoder, &block), Ok((fields, false)));
                }
            }
        }
    }
}
