//! Which encoding a body is in, in the order that the HTML Standard gives: a byte-order mark, the Content-Type, what
//! the document says of itself, and a guess.

use chardetng::EncodingDetector;
use encoding_rs::{Encoding, UTF_8, WINDOWS_1252, X_USER_DEFINED};
use lol_html::element;
use regex::bytes::Regex;

use crate::html;
use crate::problem::Notice;
use crate::response::Response;

/// A `<meta>` counts anywhere in the head, and outside it only this near the start.
const PRESCAN: usize = 1_024;
const IN_HEAD: [&str; 10] =
    ["html", "head", "meta", "title", "link", "script", "style", "noscript", "base", "template"];
/// How much of a body that is not UTF-8 is looked at for a guess.
const SAMPLE: usize = 4_096;

thread_local! {
    static PARAMETER: Regex = pattern(r#"(?i)charset\s*=\s*["']?\s*([^\s"';,]+)"#);
    /// An XML declaration, or CSS's `@charset`.
    static DECLARATION: Regex =
        pattern(r#"^(?:<\?xml[^>]*?encoding\s*=\s*["']|@charset ")([^"']+)"#);
}

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?-u){text}")).expect("the pattern is fixed")
}

fn label<'a>(pattern: &Regex, text: &'a [u8]) -> Option<&'a [u8]> {
    Some(pattern.captures(text)?.get(1)?.as_bytes())
}

/// The encoding, and a note if it had to be guessed.
pub(super) fn detect(bytes: &[u8], response: Response) -> (&'static Encoding, Option<Notice>) {
    if let Some((encoding, _)) = Encoding::for_bom(bytes) {
        return (encoding, None);
    }
    let stated = |value| Encoding::for_label_no_replacement(PARAMETER.with(|pattern| label(pattern, value))?);
    if let Some(encoding) = response.values("content-type").filter_map(stated).last() {
        return (encoding, None);
    }
    // ISO-2022-JP is made of ASCII and escapes.
    if bytes.is_ascii() && !bytes.contains(&0x1b) {
        return (UTF_8, None);
    }
    let declared = || inner_encoding(DECLARATION.with(|pattern| label(pattern, bytes))?);
    let own = if response.may_have_type("html") && !response.has_type("xml") {
        in_meta(bytes).or_else(declared)
    } else {
        declared()
    };
    if let Some(encoding) = own {
        return (encoding, None);
    }
    let valid = Encoding::utf8_valid_up_to(bytes);
    if valid == bytes.len()
        || !(response.may_have_type("text/") || response.has_type("javascript"))
        || response.has_type("xml")
    {
        return (UTF_8, None);
    }
    let (mut detector, sample) = (EncodingDetector::new(), &bytes[valid.saturating_sub(SAMPLE / 4)..]);
    detector.feed(&sample[..sample.len().min(SAMPLE)], sample.len() <= SAMPLE);
    let guess = detector.guess(None, false);
    let text = "A body is not UTF-8 and names no charset that is known, so its charset was guessed";
    (guess, Some(Notice::new(text, guess.name().as_bytes())))
}

/// A document whose label could be read as ASCII is not in UTF-16, whatever the label says.
fn inner_encoding(label: &[u8]) -> Option<&'static Encoding> {
    let encoding = Encoding::for_label_no_replacement(label)?;
    Some(if encoding == X_USER_DEFINED { WINDOWS_1252 } else { encoding.output_encoding() })
}

fn in_meta(page: &[u8]) -> Option<&'static Encoding> {
    let (mut found, mut in_body) = (None, false);
    let on_element = element!("*", |element| {
        let name = element.tag_name();
        in_body |= !IN_HEAD.contains(&&name[..]);
        if in_body && element.source_location().bytes().start >= PRESCAN {
            return html::stop_scan();
        }
        if name == "meta" {
            let get = |name| element.get_attribute(name);
            let is_type = get("http-equiv").is_some_and(|name| name.eq_ignore_ascii_case("content-type"));
            found = match (get("charset"), get("content")) {
                (Some(charset), _) => inner_encoding(charset.as_bytes()),
                (None, Some(content)) if is_type => {
                    PARAMETER.with(|pattern| label(pattern, content.as_bytes()).and_then(inner_encoding))
                }
                _ => None,
            };
        }
        if found.is_some() { html::stop_scan() } else { Ok(()) }
    });
    html::scan(page, [on_element]).ok()?;
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::response::CapturedResponse;

    /// The charset of a body that begins with `start`, and ends with a byte that is not UTF-8.
    fn name(content_type: &str, start: &[u8]) -> &'static str {
        let captured = CapturedResponse::with(&format!("Content-Type: {content_type}"), b"");
        detect(&[start, b"<p>caf\xe9</p>"].concat(), captured.response(200)).0.name()
    }

    #[test]
    fn a_bom_comes_before_the_header_and_that_before_the_document() {
        assert_eq!(name("text/html; charset=koi8-r", b"\xef\xbb\xbf<meta charset=gbk>"), "UTF-8");
        assert_eq!(name("text/html;CHARSET = \"koi8-r\"; a=b", b"<meta charset=gbk>"), "KOI8-R");
        assert_eq!(name("text/html; charset=gbk\r\nContent-Type: text/html; charset=koi8-r", b""), "KOI8-R");
        assert_eq!(name("text/html; charset=none", b"<meta charset=gbk>"), "GBK");
    }

    #[test]
    fn a_document_may_name_its_own() {
        let late = format!("<head><script>{}</script><meta charset=koi8-r>", "x".repeat(5_000));
        for (content_type, start) in [
            ("text/html", "<META CHARSET=' koi8-r '>"),
            ("text/html", "<meta content='text/html; charset=koi8-r' http-equiv=Content-Type>"),
            (
                "text/html",
                "<!-- <meta charset=gbk> --><meta name=a content='charset=gbk'><meta charset=koi8-r>",
            ),
            ("text/html", "<meta charset=nonsense><body><meta charset=koi8-r><meta charset=gbk>"),
            ("text/html", &late),
            ("text/html", "<?xml version='1.0' encoding='koi8-r'?>"),
            ("application/xhtml+xml", "<?xml version=\"1.0\" encoding=\"KOI8-R\"?><meta charset=\"gbk\"/>"),
            ("text/css", "@charset \"koi8-r\";"),
        ] {
            assert_eq!(name(content_type, start.as_bytes()), "KOI8-R", "{start}");
        }
        assert_eq!(name("text/html", b"<meta charset=utf-16>"), "UTF-8");
    }

    #[test]
    fn only_text_that_has_no_default_is_guessed() {
        assert_eq!(name("text/html", b""), "windows-1252");
        assert_eq!(name("text/plain", b"<meta charset=koi8-r>"), "windows-1252");
        assert_eq!(name("application/json", b"<meta charset=koi8-r>"), "UTF-8");
        assert_eq!(name("text/xml", b""), "UTF-8");
    }
}
