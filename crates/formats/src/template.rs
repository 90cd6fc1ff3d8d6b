//! The `${…}` syntax of plans and experiments: the only code that finds a placeholder or escapes one.

use std::ops::Range;

use plimsoll_model::Invalid;

const OPEN: &str = "${";
const ESCAPED_OPEN: &str = "$${";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Token<'a> {
    Text(&'a str),
    /// `$${`, which stands for [`Token::ESCAPED`].
    Escaped,
    /// The expression between `${` and `}`.
    Placeholder(&'a str),
    /// All that follows a `${` that has no `}`.
    Unclosed(&'a str),
}

impl Token<'_> {
    pub const ESCAPED: &'static str = OPEN;
}

/// Splits a template into tokens, each with its bytes in `text`.
pub fn tokens(text: &str) -> impl Iterator<Item = (Range<usize>, Token<'_>)> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end;
        let (length, token) = first_token(&text[start..])?;
        end += length;
        Some((start..end, token))
    })
}

/// The expression of each placeholder.
pub fn placeholders(text: &str) -> impl Iterator<Item = &str> {
    tokens(text).filter_map(|(_, token)| match token {
        Token::Placeholder(expression) => Some(expression),
        _ => None,
    })
}

/// The expression, if the text is one placeholder and nothing else.
pub fn sole_placeholder(text: &str) -> Option<&str> {
    match first_token(text)? {
        (length, Token::Placeholder(expression)) if length == text.len() => Some(expression),
        _ => None,
    }
}

/// Whether the text means anything but itself. An escaped `${` counts.
pub fn has_placeholders(text: &str) -> bool {
    text.contains(OPEN)
}

/// The template that stands for exactly this text.
pub fn escape(text: &str) -> String {
    text.replace(OPEN, ESCAPED_OPEN)
}

/// The error for a [`Token::Unclosed`].
pub(crate) fn unclosed() -> Invalid {
    Invalid::new("a ${ has no } after it", "close it, or write a plain ${ as $${")
}

/// The characters of an expression that are outside double quotes, with their offsets.
pub(crate) fn outside_quotes(expression: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut quoted, mut escaped) = (false, false);
    expression.char_indices().filter(move |(_, c)| {
        quoted ^= *c == '"' && !escaped;
        escaped = quoted && *c == '\\' && !escaped;
        !quoted
    })
}

fn first_token(text: &str) -> Option<(usize, Token<'_>)> {
    if text.starts_with(ESCAPED_OPEN) {
        return Some((ESCAPED_OPEN.len(), Token::Escaped));
    }
    if let Some(rest) = text.strip_prefix(OPEN) {
        return Some(match closing_brace(rest) {
            Some(end) => (OPEN.len() + end + 1, Token::Placeholder(&rest[..end])),
            None => (text.len(), Token::Unclosed(rest)),
        });
    }
    let plain = text.split_once(OPEN).map_or(text, |(before, _)| before.strip_suffix('$').unwrap_or(before));
    (!plain.is_empty()).then_some((plain.len(), Token::Text(plain)))
}

fn closing_brace(rest: &str) -> Option<usize> {
    let first = rest.find('}')?;
    // `choose` takes bare words, in which a quote is an ordinary character.
    if rest[..first].contains("choose(") {
        return Some(first);
    }
    Some(outside_quotes(rest).find(|(_, c)| *c == '}').map_or(first, |(at, _)| at))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Token::*;
    use super::*;

    #[test]
    fn a_template_is_split_into_tokens() {
        let all = |text| tokens(text).map(|(_, token)| token).collect::<Vec<_>>();
        assert_eq!(all("a${b}$$${c}"), [Text("a"), Placeholder("b"), Text("$"), Escaped, Text("c}")]);
        assert_eq!(all(r#"${f("}")}${x"#), [Placeholder(r#"f("}")"#), Unclosed("x")]);
        assert_eq!(all(r#"${choose(5")}"}"#), [Placeholder(r#"choose(5")"#), Text("\"}")]);
    }

    proptest! {
        #[test]
        fn escaped_text_reads_back_as_itself(text in r#"[${}"aé]{0,12}"#) {
            let escaped = escape(&text);
            let read = tokens(&escaped).map(|(_, token)| match token {
                Text(text) => Some(text),
                Escaped => Some(Token::ESCAPED),
                Placeholder(_) | Unclosed(_) => None,
            });
            prop_assert_eq!(read.collect::<Option<String>>(), Some(text));
        }
    }
}
