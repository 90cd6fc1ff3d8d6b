//! Decompresses a body. It is as lenient as a browser, except that a truncated body is an error.

use std::borrow::Cow;
use std::io::{self, Read};

use encoding_rs::Encoding;
use flate2::bufread::{DeflateDecoder, GzDecoder};
use ruzstd::decoding::StreamingDecoder;

use crate::problem::{Notice, Problem};
use crate::response::{MAX_BODY_BYTES, Response};

const MAX_CODINGS: usize = 3;
/// Each frame of gzip or zstd takes a new decoder, so a million empty ones would block the thread for many seconds.
const MAX_FRAMES: usize = 10_000;
/// The first byte of brotli's large-window variant, which HTTP does not have. Its decoder would fill a gigabyte.
const LARGE_WINDOW: u8 = 0x11;

/// Appends what one frame holds, and moves the input past it.
type Decoder = fn(&mut &[u8], &mut Vec<u8>) -> io::Result<()>;

struct Coding {
    name: &'static str,
    decode: Decoder,
    /// Whether the bytes after a frame begin another. Any others are ignored.
    continues: fn(&[u8]) -> bool,
}

static CODINGS: [Coding; 4] = [
    Coding { name: "gzip", decode: gzip, continues: |rest| rest.starts_with(b"\x1f\x8b") },
    Coding { name: "deflate", decode: deflate, continues: |_| false },
    Coding { name: "br", decode: brotli, continues: |_| false },
    Coding {
        name: "zstd",
        decode: zstd,
        continues: |rest| rest.starts_with(b"\x28\xb5\x2f\xfd") || after_skippable_frame(rest).is_some(),
    },
];

fn too_large() -> Problem {
    Problem::check(format!("the body is larger than the {} MiB that a step can read", MAX_BODY_BYTES >> 20))
}

/// The plain body, and a note if one of its labels was ignored.
pub(super) fn decompress(response: Response<'_>) -> Result<(Cow<'_, [u8]>, Option<Notice>), Problem> {
    let raw = response.raw_body().ok_or_else(too_large)?;
    // A 204, a 304 or the response to a HEAD names the coding of a body that it does not carry.
    if raw.is_empty() {
        return Ok((raw.into(), None));
    }
    let (mut codings, mut unknown) = (Vec::new(), None);
    let lists = response.values("content-encoding").chain(response.values("transfer-encoding"));
    for label in lists.flat_map(|list| list.split(|byte| *byte == b',')).map(<[u8]>::trim_ascii) {
        match &label.to_ascii_lowercase()[..] {
            b"" | b"identity" | b"chunked" => {}
            b"x-gzip" => codings.push(&CODINGS[0]),
            name => match CODINGS.iter().find(|coding| coding.name.as_bytes() == name) {
                Some(coding) => codings.push(coding),
                None => unknown = Some(label),
            },
        }
    }
    if codings.len() > MAX_CODINGS {
        return Err(Problem::check(format!("the body is compressed more than {MAX_CODINGS} times over")));
    }
    let plain = codings
        .iter()
        .rev()
        .try_fold(Cow::Borrowed(raw), |body, coding| coding.decompress(&body).map(Cow::Owned));
    let Some(label) = unknown else { return Ok((plain?, None)) };
    // Servers put charsets and the like here, and a browser then takes the body as it is.
    let notice =
        Notice::new("A Content-Encoding that is not known was ignored, as a browser ignores it", label);
    match plain {
        Ok(plain) if is_text(&plain) => Ok((plain, Some(notice))),
        Err(_) if is_text(raw) => Ok((raw.into(), Some(notice))),
        Err(problem) => Err(problem),
        Ok(_) => {
            Err(Problem::check(format!("the Content-Encoding \"{}\" cannot be decoded", notice.example)))
        }
    }
}

/// By the rule of the MIME Sniffing Standard, section 7.1.
fn is_text(bytes: &[u8]) -> bool {
    let is_binary = |byte: &u8| matches!(byte, 0..=0x08 | 0x0b | 0x0e..=0x1a | 0x1c..=0x1f);
    Encoding::for_bom(bytes).is_some() || !bytes.iter().take(1_445).any(is_binary)
}

impl Coding {
    fn decompress(&self, mut bytes: &[u8]) -> Result<Vec<u8>, Problem> {
        let (name, mut plain) = (self.name, Vec::new());
        for _ in 0..MAX_FRAMES {
            let outcome = (self.decode)(&mut bytes, &mut plain);
            if plain.len() > MAX_BODY_BYTES {
                return Err(too_large());
            }
            outcome.map_err(|_| {
                Problem::check(match plain.is_empty() {
                    true => format!("the body is labelled {name} but cannot be decoded as that"),
                    false => format!("the body's {name} stream is cut short or damaged"),
                })
            })?;
            if !(self.continues)(bytes) {
                return Ok(plain);
            }
        }
        Err(Problem::check(format!("the body has more than {MAX_FRAMES} frames of {name}")))
    }
}

/// Stops one byte past the limit.
fn drain(reader: impl Read, plain: &mut Vec<u8>) -> io::Result<()> {
    reader.take((MAX_BODY_BYTES + 1 - plain.len()) as u64).read_to_end(plain).map(drop)
}

/// The deflate stream marks its own end. The checksum after it is not read, since Chromium does without it.
fn gzip(bytes: &mut &[u8], plain: &mut Vec<u8>) -> io::Result<()> {
    GzDecoder::new(&mut *bytes).header().ok_or(io::ErrorKind::InvalidData)?;
    drain(DeflateDecoder::new(&mut *bytes), plain)?;
    *bytes = bytes.get(8..).unwrap_or_default();
    Ok(())
}

/// With zlib's header, as the standard has it, or without.
fn deflate(bytes: &mut &[u8], plain: &mut Vec<u8>) -> io::Result<()> {
    let stream = match **bytes {
        [method, flags, ref rest @ ..]
            if method & 0x0f == 8 && u16::from_be_bytes([method, flags]) % 31 == 0 =>
        {
            rest
        }
        _ => bytes,
    };
    drain(DeflateDecoder::new(stream), plain)
}

fn brotli(bytes: &mut &[u8], plain: &mut Vec<u8>) -> io::Result<()> {
    if bytes.first() == Some(&LARGE_WINDOW) {
        return Err(io::ErrorKind::InvalidData.into());
    }
    drain(brotli_decompressor::Decompressor::new(bytes, 16 * 1024), plain)
}

fn zstd(bytes: &mut &[u8], plain: &mut Vec<u8>) -> io::Result<()> {
    if let Some(rest) = after_skippable_frame(bytes) {
        *bytes = rest;
        return Ok(());
    }
    drain(StreamingDecoder::new(bytes).map_err(io::Error::other)?, plain)
}

/// RFC 8878, section 3.1.2.
fn after_skippable_frame(bytes: &[u8]) -> Option<&[u8]> {
    let [0x50..=0x5f, 0x2a, 0x4d, 0x18, rest @ ..] = bytes else { return None };
    let (length, rest) = rest.split_first_chunk()?;
    rest.get(u32::from_le_bytes(*length) as usize..)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::Compression;
    use flate2::write::{GzEncoder, ZlibEncoder};
    use proptest::prelude::*;

    use super::*;
    use crate::response::CapturedResponse;

    const BROTLI: &[u8] = b"\x0b\x02\x80hello\x03";
    const ZSTD: &[u8] = b"\x28\xb5\x2f\xfd\x20\x05\x29\x00\x00hello";

    fn text(coding: &str, body: &[u8]) -> Result<String, String> {
        let captured = CapturedResponse::with(&format!("Content-Encoding: {coding}"), body);
        let plain = decompress(captured.response(200));
        plain
            .map(|(plain, _)| String::from_utf8_lossy(&plain).into_owned())
            .map_err(|problem| problem.message)
    }

    fn gzipped(bytes: &[u8]) -> Vec<u8> {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    }

    fn zlib(bytes: &[u8]) -> Vec<u8> {
        let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    }

    fn without_last(count: usize, bytes: &[u8]) -> Vec<u8> {
        bytes[..bytes.len() - count].to_vec()
    }

    #[test]
    fn each_coding_is_decoded_whatever_follows_it() {
        for (coding, bytes) in [
            ("gzip", gzipped(b"hello")),
            ("identity, X-Gzip", gzipped(b"hello")),
            ("gzip", [gzipped(b"hel"), gzipped(b"lo")].concat()),
            ("gzip", without_last(8, &gzipped(b"hello"))),
            ("deflate,\r\nContent-Encoding: GZIP", gzipped(&zlib(b"hello"))),
            ("br\r\nTransfer-Encoding: gzip, chunked", gzipped(BROTLI)),
            ("deflate", zlib(b"hello")),
            ("deflate", without_last(4, &zlib(b"hello"))),
            ("deflate", without_last(4, &zlib(b"hello")[2..])),
            ("br", BROTLI.to_vec()),
            ("zstd", ZSTD.to_vec()),
            ("zstd", [b"\x50\x2a\x4d\x18\x01\0\0\0x", ZSTD].concat()),
        ] {
            for tail in [&b""[..], b"\n", b"<!-- served in 0.1 s -->"] {
                assert_eq!(
                    text(coding, &[&bytes, tail].concat()).as_deref(),
                    Ok("hello"),
                    "{coding} {tail:?}"
                );
            }
        }
        assert_eq!(text("zstd", &ZSTD.repeat(2)).unwrap(), "hellohello");
    }

    #[test]
    fn an_unknown_label_is_ignored_unless_the_body_is_then_no_text() {
        assert_eq!(text("UTF-8", b"hello").unwrap(), "hello");
        assert_eq!(text("gzip, none", b"hello").unwrap(), "hello");
        assert_eq!(text("binary, gzip", &gzipped(b"hello")).unwrap(), "hello");
        assert!(text("compress", b"\x1f\x9d\x90h\xca\xb0").unwrap_err().contains("\"compress\""));
    }

    #[test]
    fn a_wrong_label_is_named_unless_there_is_no_body() {
        for coding in ["gzip", "deflate", "br", "zstd"] {
            assert!(text(coding, b"plain text").unwrap_err().contains(&format!("labelled {coding}")));
            assert_eq!(text(coding, b"").unwrap(), "");
        }
    }

    #[test]
    fn a_truncated_body_is_never_read_in_part() {
        let long: String = (0..2_000).map(|n| n.to_string()).collect();
        for (coding, bytes) in [
            ("gzip", without_last(20, &gzipped(long.as_bytes()))),
            ("gzip", [gzipped(b"hello"), without_last(20, &gzipped(long.as_bytes()))].concat()),
            ("deflate", without_last(20, &zlib(long.as_bytes()))),
            ("br", without_last(3, BROTLI)),
            ("zstd", without_last(2, ZSTD)),
        ] {
            assert!(text(coding, &bytes).is_err(), "{coding}");
        }
        let second_is_cut = [gzipped(b"hello"), without_last(20, &gzipped(long.as_bytes()))].concat();
        assert!(format!("{:?}", text("gzip", &second_is_cut)).contains("gzip stream is cut short"));
    }

    #[test]
    fn what_would_take_the_decoder_long_or_much_memory_is_refused() {
        assert!(text("gzip", &gzipped(&vec![0; 1 << 20]).repeat(4_000)).unwrap_err().contains("32 MiB"));
        assert_eq!(text("gzip", &gzipped(b"").repeat(100)).unwrap(), "");
        assert!(text("gzip", &gzipped(b"").repeat(MAX_FRAMES + 1)).unwrap_err().contains("frames"));
        assert!(text("br, br, br, br", BROTLI).unwrap_err().contains("3 times"));
        // An empty stream that asks for a window of 2^30 bytes.
        assert!(text("br", b"\x11\xde").unwrap_err().contains("labelled br"));
    }

    proptest! {
        #[test]
        fn any_part_of_a_body_gives_all_of_it_or_an_error(plain in "[a-c ]{1,200}", cut in 0..40_usize) {
            for (coding, bytes) in [("gzip", gzipped(plain.as_bytes())), ("deflate", zlib(plain.as_bytes()))] {
                let part = without_last(cut.min(bytes.len() - 1), &bytes);
                prop_assert!(text(coding, &part).ok().is_none_or(|text| text == plain));
            }
        }
    }
}
