//! A logged target as it can be sent again, and the route that it belongs to.

use std::borrow::Cow;
use std::fmt::Write;

use plimsoll_model::result::LogFormat;

use super::entry::Entry;

const MAX_PATTERN_LENGTH: usize = 200;
const MAX_PARAMETERS: usize = 3;
const ASSET_EXTENSIONS: [&str; 22] = [
    "css", "js", "mjs", "map", "wasm", "png", "jpg", "jpeg", "gif", "webp", "avif", "svg", "ico", "woff",
    "woff2", "ttf", "otf", "eot", "mp3", "mp4", "webm", "ogg",
];

/// The path and query, without the server's escapes and in printable ASCII. It always begins with a slash.
pub fn sendable<'e>(entry: &'e Entry) -> Option<Cow<'e, str>> {
    let target = without_origin(entry.target.as_deref()?)?;
    let is_plain = |byte: u8| byte.is_ascii_graphic() && !b"\"#<>\\".contains(&byte);
    if target.bytes().all(is_plain) {
        return Some(target);
    }
    let (mut rest, mut sent) = (target.as_bytes(), String::new());
    while let Some(&byte) = rest.split_off_first() {
        let byte = match (byte, entry.format) {
            (b'#', LogFormat::Haproxy) => unescape_haproxy(&mut rest),
            // JSON's escapes have been undone already, and the others have none with a backslash.
            (_, LogFormat::Json | LogFormat::Haproxy | LogFormat::W3c) => byte,
            (b'\\', _) => unescape(&mut rest),
            _ => byte,
        };
        match byte {
            b'#' => break,
            _ if is_plain(byte) => sent.push(byte.into()),
            _ => _ = write!(sent, "%{byte:02X}"),
        }
    }
    Some(sent.into())
}

/// Proxies and load balancers log whole URLs. The host is never taken from a log.
fn without_origin(target: &str) -> Option<Cow<'_, str>> {
    if target.starts_with('/') {
        return Some(target.into());
    }
    let rest = target.strip_prefix("http://").or_else(|| target.strip_prefix("https://"))?;
    let rest = rest.trim_start_matches(|c| c != '/' && c != '?');
    Some(if rest.starts_with('/') { rest.into() } else { format!("/{rest}").into() })
}

/// The byte that nginx or Apache meant by a backslash and the start of `rest`.
fn unescape(rest: &mut &[u8]) -> u8 {
    let digit = |byte: u8| char::from(byte).to_digit(16).map(|digit| digit as u8);
    let (byte, length) = match **rest {
        [b'x', high, low, ..] => {
            digit(high).zip(digit(low)).map_or((b'\\', 0), |(high, low)| (high * 16 + low, 3))
        }
        [byte @ (b'"' | b'\\'), ..] => (byte, 1),
        [b'n', ..] => (b'\n', 1),
        [b'r', ..] => (b'\r', 1),
        [b't', ..] => (b'\t', 1),
        _ => (b'\\', 0),
    };
    *rest = &rest[length..];
    byte
}

/// HAProxy writes a byte as `#` and two hexadecimal digits.
fn unescape_haproxy(rest: &mut &[u8]) -> u8 {
    let byte =
        rest.split_off(..2).and_then(|digits| u8::from_str_radix(str::from_utf8(digits).ok()?, 16).ok());
    byte.unwrap_or(b'#')
}

pub fn is_asset(sendable: &str) -> bool {
    let extension = split(sendable).0.rsplit_once('.').map_or("", |(_, extension)| extension);
    ASSET_EXTENSIONS.iter().any(|known| known.eq_ignore_ascii_case(extension))
}

/// Appends the target with `{id}` for each id and only the names of its query: `/posts/{id}?page`.
/// So URLs that differ only in what they look up come together, and no value can carry a secret into a result.
pub fn write_pattern(sendable: &str, out: &mut String) {
    let (full, (path, query)) = (out.len() + MAX_PATTERN_LENGTH, split(sendable));
    for segment in path.split('/').skip(1) {
        let (stem, extension) = match segment.rfind('.') {
            Some(dot) if segment.len() - dot <= 6 && segment[dot + 1..].starts_with(char::is_alphabetic) => {
                segment.split_at(dot)
            }
            _ => (segment, ""),
        };
        out.extend(["/", without_id(stem), extension]);
    }
    let names = query.split('&').filter_map(|pair| pair.split('=').next()).filter(|name| !name.is_empty());
    for (at, name) in names.take(MAX_PARAMETERS).enumerate() {
        out.extend([if at == 0 { "?" } else { "&" }, without_id(name)]);
    }
    out.truncate(full);
}

/// The path, without parameters such as `;jsessionid=`, and the query.
fn split(sendable: &str) -> (&str, &str) {
    let (path, query) = sendable.split_once('?').unwrap_or((sendable, ""));
    (path.split_once(';').map_or(path, |(path, _)| path), query)
}

/// An id is a number, a date, a hash, a UUID or a token. `v2` and `top-10-tips` are not.
fn without_id(word: &str) -> &str {
    let has_digit = |text: &str| text.bytes().any(|byte| byte.is_ascii_digit());
    let is_number = || !word.bytes().any(|byte| byte.is_ascii_alphabetic());
    let is_hash = || word.len() >= 8 && word.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    let has_token = || word.split(['-', '_', '.', '%']).any(|run| run.len() >= 12 && has_digit(run));
    if has_digit(word) && (is_number() || is_hash() || has_token()) { "{id}" } else { word }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn sent(logged: &str) -> Option<String> {
        let line = format!(r#"::1 - - [01/Mar/2026:12:00:00 +0000] "GET {logged} HTTP/1.1" 200 1"#);
        sendable(&Entry::parse(&line)?).map(Cow::into_owned)
    }

    #[test]
    fn a_target_is_sent_as_the_client_sent_it() {
        for (logged, wanted) in [
            ("/a%20b?c={d}", "/a%20b?c={d}"),
            (r#"/caf\xC3\xA9 é?\"\\\x22\xZ\r\n"#, "/caf%C3%A9%20%C3%A9?%22%5C%22%5CxZ%0D%0A"),
            ("https://ann:pw@a.test:8443/b#c", "/b"),
            ("http://a.test?q", "/?q"),
        ] {
            assert_eq!(sent(logged).as_deref(), Some(wanted));
        }
        assert_eq!((sent("*"), sent("a.test:443")), (None, None));
    }

    #[test]
    fn a_pattern_keeps_words_and_drops_ids_and_values() {
        for (target, wanted) in [
            ("/", "/"),
            ("/api/v2/users/17/", "/api/v2/users/{id}/"),
            ("/2026-03-01/top-10-tips", "/{id}/top-10-tips"),
            ("/img/0b9e6a52-7c1d-4f0e-9a51-2f6c1d0e8b77.jpg?1712", "/img/{id}.jpg?{id}"),
            ("/reset/Zx81kQpLw0vTn4Ys;jsessionid=abc", "/reset/{id}"),
            ("/jquery-3.7.1.min.js?a=1&&b&c=3&d=4", "/jquery-3.7.1.min.js?a&b&c"),
        ] {
            let mut pattern = String::new();
            write_pattern(target, &mut pattern);
            assert_eq!(pattern, wanted);
        }
        assert!(is_asset("/a.CSS?v=1") && !is_asset("/r.php?f=a.js") && !is_asset("/a.js/"));
    }

    proptest! {
        #[test]
        fn no_target_can_break_out_of_a_request_line(logged in r"/([ !#-~é\t]|\\x[0-9a-f]{2}|\\[nr]){0,300}") {
            if let Some(sent) = sent(&logged) {
                prop_assert!(sent.starts_with('/') && sent.bytes().all(|byte| byte.is_ascii_graphic()), "{}", sent);
                let mut pattern = String::new();
                write_pattern(&sent, &mut pattern);
                prop_assert!(pattern.len() <= MAX_PATTERN_LENGTH && !pattern.contains("?="));
            }
        }
    }
}
