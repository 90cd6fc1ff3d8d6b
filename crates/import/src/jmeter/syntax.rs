//! The scanner of JMeter's `${variable}` and `${__function(arguments)}`, for .jmx and Taurus files alike.

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Token<'a> {
    Literal(String),
    Variable(&'a str),
    /// Its arguments are not parsed yet.
    Call(&'a str, Vec<&'a str>),
}

/// A backslash escapes `$`, a comma or itself, but only in an argument or in a text that has a reference.
pub(crate) fn parse(text: &str, is_argument: bool) -> Vec<Token<'_>> {
    let (mut tokens, mut literal, mut rest) = (Vec::new(), String::new(), text);
    let mut may_close = true;
    while let Some(c) = rest.chars().next() {
        let found = rest.strip_prefix("${").filter(|_| may_close).map(reference);
        // Scanning again from each later `${` would take quadratic time.
        may_close &= !matches!(found, Some(None));
        if let Some((token, length)) = found.flatten() {
            tokens.extend([Token::Literal(std::mem::take(&mut literal)), token]);
            rest = &rest[length + 2..];
        } else if c == '\\' && rest[1..].starts_with(['$', ',', '\\']) {
            literal.push_str(&rest[1..2]);
            rest = &rest[2..];
        } else {
            literal.push(c);
            rest = &rest[c.len_utf8()..];
        }
    }
    tokens.push(Token::Literal(if tokens.is_empty() && !is_argument { text.to_owned() } else { literal }));
    tokens.retain(|token| !matches!(token, Token::Literal(text) if text.is_empty()));
    tokens
}

/// Replaces each innermost reference that `resolve` has a value for, and leaves all other text as it is.
pub(crate) fn substitute(text: &str, resolve: impl Fn(Token) -> Option<String>) -> String {
    let mut pieces = text.split("${");
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |done, piece| {
        match reference(piece).and_then(|(token, length)| Some((resolve(token)?, length))) {
            Some((value, length)) => done + &value + &piece[length..],
            None => done + "${" + piece,
        }
    })
}

/// Parses what follows a `${`. Also returns its length, including the `}`.
pub(super) fn reference(after: &str) -> Option<(Token<'_>, usize)> {
    let end = after.find(['(', '}'])?;
    let name = after[..end].trim();
    if !name.starts_with("__") || after[end..].starts_with('}') {
        let end = after.find('}')?;
        return Some((Token::Variable(after[..end].trim()), end + 1));
    }
    let (mut arguments, mut start, mut parentheses, mut references) = (Vec::new(), end + 1, 0_usize, 0_usize);
    let mut previous = '(';
    for (at, c) in after.char_indices().skip_while(|(at, _)| *at <= end) {
        match (previous, c) {
            ('\\', _) => {
                previous = ' ';
                continue;
            }
            ('$', '{') => references += 1,
            (_, '}') => references = references.saturating_sub(1),
            _ if references > 0 => {}
            (_, '(') => parentheses += 1,
            (_, ')') if parentheses > 0 => parentheses -= 1,
            (_, ',') if parentheses == 0 => arguments.push(&after[std::mem::replace(&mut start, at + 1)..at]),
            (_, ')') => {
                arguments.push(&after[start..at]);
                return Some((Token::Call(name, arguments), at + after[at..].find('}')? + 1));
            }
            _ => {}
        }
        previous = c;
    }
    None
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Token::{Call, Literal, Variable};
    use super::*;

    #[test]
    fn arguments_end_only_at_their_own_commas() {
        let tokens = parse(r"a\,${b}${__f(x\,y,${__g(1,2)},h(3,4),)}${", false);
        let arguments = vec![r"x\,y", "${__g(1,2)}", "h(3,4)", ""];
        assert_eq!(
            tokens,
            [Literal("a,".into()), Variable("b"), Call("__f", arguments), Literal("${".into())]
        );
    }

    #[test]
    fn a_text_without_references_keeps_its_backslashes() {
        assert_eq!(parse(r"\$\\d", false), [Literal(r"\$\\d".into())]);
        assert_eq!(parse(r"\$\\d", true), [Literal(r"$\d".into())]);
    }

    #[test]
    fn substitution_replaces_only_known_innermost_references() {
        let resolve = |token: Token| (token == Variable("a")).then(|| "1".to_owned());
        assert_eq!(substitute(r"\${a}${b}${__f(${a})}${", resolve), r"\1${b}${__f(1)}${");
    }

    proptest! {
        #[test]
        fn any_escaped_text_is_a_literal(text in r"(\$\{|__f\(|[(){},\\$é]){1,10}") {
            let _ = parse(&text, false);
            let escaped = text.replace('\\', r"\\").replace('$', r"\$");
            prop_assert_eq!(parse(&escaped, true), [Literal(text)]);
        }
    }
}
