//! JMeter's `${variable}` and `${__function(arguments)}`.

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Written<'a> {
    Plain(String),
    Variable(&'a str),
    /// Its arguments are still as they were written.
    Call(&'a str, Vec<&'a str>),
}

/// A backslash escapes `$`, a comma or itself, but only in an argument or in a text that refers to something.
pub(crate) fn parse(text: &str, is_argument: bool) -> Vec<Written<'_>> {
    let (mut parts, mut plain, mut rest) = (Vec::new(), String::new(), text);
    let mut may_close = true;
    while let Some(c) = rest.chars().next() {
        let found = rest.strip_prefix("${").filter(|_| may_close).map(reference);
        // Looking again from each later `${` would take time by the square.
        may_close &= !matches!(found, Some(None));
        if let Some((part, length)) = found.flatten() {
            parts.extend([Written::Plain(std::mem::take(&mut plain)), part]);
            rest = &rest[length + 2..];
        } else if c == '\\' && rest[1..].starts_with(['$', ',', '\\']) {
            plain.push_str(&rest[1..2]);
            rest = &rest[2..];
        } else {
            plain.push(c);
            rest = &rest[c.len_utf8()..];
        }
    }
    parts.push(Written::Plain(if parts.is_empty() && !is_argument { text.to_owned() } else { plain }));
    parts.retain(|part| !matches!(part, Written::Plain(text) if text.is_empty()));
    parts
}

/// What follows a `${`, and its length with the `}`.
pub(super) fn reference(after: &str) -> Option<(Written<'_>, usize)> {
    let end = after.find(['(', '}'])?;
    let name = after[..end].trim();
    if !name.starts_with("__") || after[end..].starts_with('}') {
        let end = after.find('}')?;
        return Some((Written::Variable(after[..end].trim()), end + 1));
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
                return Some((Written::Call(name, arguments), at + after[at..].find('}')? + 1));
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

    use super::Written::{Call, Plain, Variable};
    use super::*;

    #[test]
    fn arguments_end_only_at_their_own_commas() {
        let parts = parse(r"a\,${b}${__f(x\,y,${__g(1,2)},h(3,4),)}${", false);
        let arguments = vec![r"x\,y", "${__g(1,2)}", "h(3,4)", ""];
        assert_eq!(parts, [Plain("a,".into()), Variable("b"), Call("__f", arguments), Plain("${".into())]);
    }

    #[test]
    fn a_text_that_refers_to_nothing_keeps_its_backslashes() {
        assert_eq!(parse(r"\$\\d", false), [Plain(r"\$\\d".into())]);
        assert_eq!(parse(r"\$\\d", true), [Plain(r"$\d".into())]);
    }

    proptest! {
        #[test]
        fn escaped_text_is_plain_whatever_it_holds(text in r"(\$\{|__f\(|[(){},\\$é]){1,10}") {
            let _ = parse(&text, false);
            let escaped = text.replace('\\', r"\\").replace('$', r"\$");
            prop_assert_eq!(parse(&escaped, true), [Plain(text)]);
        }
    }
}
