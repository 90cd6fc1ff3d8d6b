//! The ways in which a value is encoded in a URL, in JSON, in HTML and in Base64.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine as _};
use regex::Regex;

use crate::appearance::pattern;

/// A URL that is a parameter of another is percent-encoded twice, hence the `25`.
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"%(?:25)*[[:xdigit:]]{2}|\\u(?:[dD][89abAB][[:xdigit:]]{2}\\u)?[[:xdigit:]]{4}|\\[nrt"/\\]|&#?[[:alnum:]]{1,8};"#,
    )
});

/// Text with its escapes undone, so that one search finds a value however it was escaped.
pub(crate) struct Unescaped {
    pub bytes: Vec<u8>,
    /// Where in the text each byte came from, and then the text's length.
    pub offsets: Vec<usize>,
}

impl Unescaped {
    pub fn of(text: &str) -> Self {
        let (mut bytes, mut offsets, mut done) = (Vec::new(), Vec::new(), 0);
        for escape in ESCAPE.find_iter(text) {
            bytes.extend(&text.as_bytes()[done..escape.start()]);
            offsets.extend(done..escape.start());
            bytes.extend(unescape(escape.as_str()));
            offsets.resize(bytes.len(), escape.start());
            done = escape.end();
        }
        bytes.extend(&text.as_bytes()[done..]);
        offsets.extend(done..=text.len());
        Self { bytes: plus_as_space(bytes), offsets }
    }
}

fn unescape(escape: &str) -> Vec<u8> {
    match escape.as_bytes()[0] {
        b'%' => Vec::from_iter(u8::from_str_radix(&escape[escape.len() - 2..], 16)),
        b'&' => html_escape::decode_html_entities(escape).as_bytes().to_vec(),
        _ => {
            serde_json::from_str(&format!("\"{escape}\"")).unwrap_or_else(|_| escape.to_owned()).into_bytes()
        }
    }
}

/// A form sends a space as `+`.
pub(crate) fn plus_as_space(bytes: impl Into<Vec<u8>>) -> Vec<u8> {
    bytes.into().into_iter().map(|byte| if byte == b'+' { b' ' } else { byte }).collect()
}

/// The characters that `value` alone decides in the Base64 of a longer text, such as `user:password`. Three bytes
/// make four characters, so there are three ways for it to be aligned.
pub(crate) fn in_base64(value: &str) -> impl Iterator<Item = String> {
    (0..3_usize).flat_map(move |before| {
        let bytes = [&[0; 2][..before], value.as_bytes()].concat();
        let own = (before * 4).div_ceil(3)..bytes.len() * 4 / 3;
        [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD]
            .map(|engine| engine.encode(&bytes)[own.clone()].to_owned())
    })
}
