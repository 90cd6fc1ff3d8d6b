//! The chunked transfer coding. It keeps no bytes, so extensions and trailers of any length cost no memory.

use super::{ResponseError, Sink};

/// The place reached in a chunked body.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Chunked {
    #[default]
    SizeStart,
    Size(u64),
    /// After the digits, where only blanks, an extension or the line's end may come.
    SizeEnd(u64),
    Extension(u64),
    Data(u64),
    DataEnd,
    TrailerStart,
    Trailer,
}

impl Chunked {
    /// Consumes bytes from the front of `input`, adds the data's size to `body`, and says whether the body ended.
    pub fn advance(
        &mut self,
        input: &mut &[u8],
        body: &mut u64,
        sink: &mut impl Sink,
    ) -> Result<bool, ResponseError> {
        use Chunked::{Data, DataEnd, Extension, Size, SizeEnd, SizeStart, Trailer, TrailerStart};
        while let Some((&byte, rest)) = input.split_first() {
            if let Data(left) = *self {
                let taken = left.min(input.len() as u64);
                sink.body(&input[..taken as usize]);
                *input = &input[taken as usize..];
                *body += taken;
                *self = if taken == left { DataEnd } else { Data(left - taken) };
                continue;
            }
            *input = rest;
            let digit = char::from(byte).to_digit(16).map(u64::from);
            *self = match (*self, byte, digit) {
                (SizeStart, _, Some(digit)) => Size(digit),
                (Size(size), _, Some(digit)) => {
                    Size(size.checked_mul(16).ok_or(ResponseError::Chunk)? + digit)
                }
                (Size(0) | SizeEnd(0) | Extension(0), b'\n', _) => TrailerStart,
                (Size(size) | SizeEnd(size) | Extension(size), b'\n', _) => Data(size),
                (Size(size) | SizeEnd(size), b' ' | b'\t' | b'\r', _) => SizeEnd(size),
                (Size(size) | SizeEnd(size), b';', _) | (Extension(size), ..) => Extension(size),
                (DataEnd | TrailerStart, b'\r', _) => *self,
                (DataEnd, b'\n', _) => SizeStart,
                (TrailerStart, b'\n', _) => return Ok(true),
                (Trailer, b'\n', _) => TrailerStart,
                (TrailerStart | Trailer, ..) => Trailer,
                _ => return Err(ResponseError::Chunk),
            };
        }
        Ok(false)
    }
}
