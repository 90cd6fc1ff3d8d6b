//! Percent-encodes links that are not ASCII, as a browser does.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use percent_encoding::{CONTROLS, NON_ALPHANUMERIC, percent_encode};

/// A header has no charset, so the bytes of a link in one are sent back unchanged.
pub fn from_header(value: &[u8]) -> Cow<'_, str> {
    str::from_utf8(value).map_or_else(|_| percent_encode(value, CONTROLS).into(), Cow::Borrowed)
}

/// A link's path is sent in UTF-8, and its query in the encoding of the document that it is in.
pub fn from_document<'a>(link: &'a str, encoding: &'static Encoding) -> Cow<'a, str> {
    let Some((path, query)) =
        link.split_once('?').filter(|(_, query)| encoding != UTF_8 && !query.is_ascii())
    else {
        return link.into();
    };
    let mut encoded = format!("{path}?");
    for c in query.chars() {
        if c.is_ascii() {
            encoded.push(c);
        } else {
            encoded.extend(percent_encode(&encoding.encode(c.encode_utf8(&mut [0; 4])).0, NON_ALPHANUMERIC));
        }
    }
    encoded.into()
}

#[cfg(test)]
mod tests {
    use encoding_rs::WINDOWS_1252;

    use super::*;

    #[test]
    fn a_headers_bytes_and_a_documents_query_keep_their_encoding() {
        assert_eq!(from_header(b"/caf\xe9/\xc3\xa9?q=%20"), "/caf%E9/%C3%A9?q=%20");
        assert_eq!(from_document("/é?q=é&r=あ", WINDOWS_1252), "/é?q=%E9&r=%26%2312354%3B");
    }
}
