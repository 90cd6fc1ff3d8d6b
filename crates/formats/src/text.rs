//! Text as editors save it and as people mistype it.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use plimsoll_model::Invalid;

/// Decodes UTF-8, or UTF-16 with a byte-order mark, and makes every line end a line feed.
pub fn decode<'a>(name: &str, bytes: &'a [u8]) -> Result<Cow<'a, str>, Invalid> {
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    let (text, damaged) = encoding.decode_without_bom_handling(&bytes[mark..]);
    let text = if text.contains('\r') { with_line_feeds(&text).into() } else { text };
    match text.lines().position(|line| line.contains('\0') || (damaged && line.contains('\u{fffd}'))) {
        Some(line) => {
            let invalid =
                Invalid::new(format!("this is not {} text", encoding.name()), "save the file as UTF-8");
            Err(invalid.at(format_args!("{name}:{}", line + 1)))
        }
        None => Ok(text),
    }
}

/// Makes one copy and no more: a recording may be hundreds of megabytes.
fn with_line_feeds(text: &str) -> String {
    let mut pieces = text.split('\r');
    let mut fed = String::with_capacity(text.len());
    fed.extend(pieces.next());
    fed.extend(pieces.flat_map(|piece| ["\n", piece.strip_prefix('\n').unwrap_or(piece)]));
    fed
}

/// Decodes with nothing refused, for telling what a file is.
pub fn glimpse(bytes: &[u8]) -> String {
    UTF_8.decode(bytes).0.replace('\r', "\n")
}

/// What to write instead of an unknown word: the known one that it resembles, or else all of them.
pub fn nearest(word: &str, known: &[&str]) -> String {
    let likeness = |known: &str| strsim::jaro(&word.to_lowercase(), known);
    match known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(best) if likeness(best) > 0.8 => format!("did you mean {best}?"),
        _ => format!("use one of {}", known.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_copied_only_to_change_its_line_ends() {
        assert_eq!(decode("f", b"\ra\r\n\r\r\nb\n\r").unwrap(), "\na\n\n\nb\n\n");
        assert!(matches!(decode("f", b"a\nb"), Ok(Cow::Borrowed("a\nb"))));
    }
}
