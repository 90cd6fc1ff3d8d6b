//! A reply's body as text: decompressed, and decoded from its charset, at most once.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::io::{self, Read};

use encoding_rs::{Encoding, UTF_8};
use flate2::bufread::{DeflateDecoder, GzDecoder, ZlibDecoder};
use ruzstd::decoding::StreamingDecoder;

use crate::{Problem, Reply};

/// The largest body that a step can read, before decompression and after it.
pub const LARGEST_BODY: usize = 32 * 1024 * 1024;
const MOST_CODINGS: usize = 3;
/// Each frame of gzip or zstd takes a new decoder, so a million empty ones would hold the thread for many seconds.
const MOST_FRAMES: usize = 10_000;
/// Parsed, the smallest JSON object takes a hundred times the room of its text.
const MOST_JSON_CONTAINERS: usize = 1_000_000;
/// The first byte of brotli's large-window variant, which HTTP does not have. Its decoder would fill a gigabyte.
const LARGE_WINDOW: u8 = 0x11;

pub(crate) struct Body<'a> {
    pub reply: Reply<'a>,
    /// Where it came from.
    pub url: &'a str,
    text: OnceCell<Result<Cow<'a, str>, Problem>>,
    json: OnceCell<Result<serde_json::Value, Problem>>,
}

impl<'a> Body<'a> {
    pub fn of(reply: Reply<'a>) -> Self {
        Self { reply, url: "", text: OnceCell::new(), json: OnceCell::new() }
    }

    pub fn at(self, url: &'a str) -> Self {
        Self { url, ..self }
    }

    /// The same reply, with this in place of its body.
    pub fn replaced(&self, text: String) -> Self {
        Self { text: OnceCell::from(Ok(text.into())), ..Self::of(self.reply) }
    }

    pub fn text(&self) -> Result<&str, Problem> {
        let decode = || {
            let content_type = self.reply.header("content-type").unwrap_or_default().to_ascii_lowercase();
            let label = content_type.split_once("charset=").and_then(|(_, rest)| rest.split(';').next());
            let named =
                label.and_then(|label| Encoding::for_label(label.trim_matches(['"', ' ']).as_bytes()));
            let encoding = named.unwrap_or(UTF_8);
            Ok(match decompress(self.reply)? {
                Cow::Borrowed(bytes) => encoding.decode(bytes).0,
                Cow::Owned(bytes) => Cow::Owned(encoding.decode(&bytes).0.into_owned()),
            })
        };
        self.text.get_or_init(decode).as_deref().map_err(Clone::clone)
    }

    pub fn json(&self) -> Result<&serde_json::Value, Problem> {
        let parse = || {
            let text = self.text()?;
            if text.len() > MOST_JSON_CONTAINERS && text.matches(['{', '[']).count() > MOST_JSON_CONTAINERS {
                return Err(Problem::check("the body has over a million JSON objects and arrays".to_owned()));
            }
            serde_json::from_str(text)
                .map_err(|error| Problem::check(format!("the body is not JSON ({error})")))
        };
        self.json.get_or_init(parse).as_ref().map_err(Clone::clone)
    }
}

fn too_large() -> Problem {
    Problem::check(format!("the body is larger than the {} MiB that a step can read", LARGEST_BODY >> 20))
}

fn decompress(reply: Reply<'_>) -> Result<Cow<'_, [u8]>, Problem> {
    let mut body = Cow::Borrowed(reply.raw_body().ok_or_else(too_large)?);
    // A 204, a 304 or the reply to a HEAD names the coding of a body that it does not carry.
    if body.is_empty() {
        return Ok(body);
    }
    let codings = reply.all("content-encoding").collect::<Vec<_>>().join(",").to_ascii_lowercase();
    let codings = codings.rsplit(',').map(str::trim).filter(|coding| !["", "identity"].contains(coding));
    for (depth, coding) in codings.enumerate() {
        let name: String = coding.chars().take(20).collect();
        let mut plain = Vec::new();
        match undo(coding, &body, &mut plain).filter(|_| depth < MOST_CODINGS) {
            None => return Err(Problem::check(format!("the Content-Encoding {name:?} cannot be decoded"))),
            Some(_) if plain.len() > LARGEST_BODY => return Err(too_large()),
            Some(Err(_)) => {
                return Err(Problem::check(format!(
                    "the body is labelled {name} but cannot be decoded as that"
                )));
            }
            Some(Ok(())) => body = Cow::Owned(plain),
        }
    }
    Ok(body)
}

/// Stops one byte past the limit. `None` for an unknown coding.
fn undo(coding: &str, bytes: &[u8], plain: &mut Vec<u8>) -> Option<io::Result<()>> {
    fn drain(reader: impl Read, plain: &mut Vec<u8>) -> io::Result<()> {
        reader.take((LARGEST_BODY + 1 - plain.len()) as u64).read_to_end(plain).map(drop)
    }
    Some(match coding {
        "gzip" | "x-gzip" => each_frame(bytes, plain, |bytes, plain| drain(GzDecoder::new(bytes), plain)),
        "deflate" if bytes.first().is_some_and(|first| first & 0x0f == 8) => {
            drain(ZlibDecoder::new(bytes), plain)
        }
        "deflate" => drain(DeflateDecoder::new(bytes), plain),
        "br" if bytes.first() == Some(&LARGE_WINDOW) => Err(io::ErrorKind::InvalidData.into()),
        "br" => drain(brotli_decompressor::Decompressor::new(bytes, 16 * 1024), plain),
        "zstd" => each_frame(bytes, plain, |bytes, plain| {
            drain(StreamingDecoder::new(bytes).map_err(io::Error::other)?, plain)
        }),
        _ => return None,
    })
}

fn each_frame(
    mut bytes: &[u8],
    plain: &mut Vec<u8>,
    undo_one: fn(&mut &[u8], &mut Vec<u8>) -> io::Result<()>,
) -> io::Result<()> {
    for _ in 0..MOST_FRAMES {
        undo_one(&mut bytes, plain)?;
        if bytes.is_empty() || plain.len() > LARGEST_BODY {
            return Ok(());
        }
    }
    Err(io::ErrorKind::InvalidData.into())
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::Compression;
    use flate2::write::{GzEncoder, ZlibEncoder};

    use super::*;
    use crate::exchange::kept;

    fn text(head: &str, body: &[u8]) -> Result<String, String> {
        let kept = kept(head, body);
        let body = Body::of(Reply { status: 200, cache_hit: None, kept: &kept });
        body.text().map(str::to_owned).map_err(|problem| problem.words)
    }

    fn gzip(bytes: &[u8]) -> Vec<u8> {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    }

    #[test]
    fn each_coding_is_undone() {
        let mut zlib = ZlibEncoder::new(Vec::new(), Compression::fast());
        zlib.write_all(b"hello").unwrap();
        let zstd = b"\x28\xb5\x2f\xfd\x20\x05\x29\x00\x00hello";
        for (coding, bytes) in [
            ("gzip", gzip(b"hello")),
            ("gzip, GZIP", gzip(&gzip(b"hello"))),
            ("deflate", zlib.finish().unwrap()),
            ("br", b"\x0b\x02\x80hello\x03".to_vec()),
            ("zstd", zstd.to_vec()),
        ] {
            assert_eq!(text(&format!("Content-Encoding: {coding}"), &bytes).unwrap(), "hello", "{coding}");
        }
        assert_eq!(text("Content-Encoding: zstd", &zstd.repeat(2)).unwrap(), "hellohello");
    }

    #[test]
    fn a_wrong_label_is_named_unless_there_is_no_body() {
        for coding in ["gzip", "br", "zstd"] {
            let head = format!("Content-Encoding: {coding}");
            assert!(text(&head, b"plain text").unwrap_err().contains(&format!("labelled {coding}")));
            assert_eq!(text(&head, b"").unwrap(), "");
        }
    }

    #[test]
    fn a_bomb_is_refused() {
        let bomb = gzip(&vec![0; 1 << 20]).repeat(4_000);
        assert!(text("Content-Encoding: gzip", &bomb).unwrap_err().contains("32 MiB"));
    }

    #[test]
    fn what_would_take_the_decoder_long_or_much_memory_is_refused() {
        let empty = gzip(b"");
        assert_eq!(text("Content-Encoding: gzip", &empty.repeat(100)).unwrap(), "");
        assert!(text("Content-Encoding: gzip", &empty.repeat(MOST_FRAMES + 1)).is_err());
        // An empty stream that asks for a window of 2^30 bytes.
        assert!(text("Content-Encoding: br", b"\x11\xde").unwrap_err().contains("labelled br"));
    }

    #[test]
    fn json_that_would_fill_memory_is_not_parsed() {
        let kept = kept("", format!("[{}0]", "[],".repeat(MOST_JSON_CONTAINERS)).as_bytes());
        let body = Body::of(Reply { status: 200, cache_hit: None, kept: &kept });
        assert!(body.json().unwrap_err().words.contains("over a million"));
    }

    #[test]
    fn the_charset_is_honoured() {
        assert_eq!(text("Content-Type: text/html; charset=\"ISO-8859-1\"", b"caf\xe9").unwrap(), "café");
    }
}
