//! curl's sets and ranges in a URL: `{a,b}`, `[1-9]`, `[001-100:5]` and `[a-z]`.

use std::sync::LazyLock;

use regex::Regex;

use crate::regexes::pattern;

pub(super) const MAX_URLS: usize = 10_000;

static RANGE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^\[(?:([0-9]+)-([0-9]+)|([a-zA-Z])-([a-zA-Z]))(?::([0-9]+))?\]"));
/// Empty brackets, and an IPv6 address.
static PLAIN: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^\[(?:[0-9a-fA-F.]*:[0-9a-fA-F.]*:[0-9a-fA-F:.]*(?:%\w+)?)?\]"));

#[derive(Debug, PartialEq, Eq)]
pub(super) enum GlobError {
    /// curl refuses it.
    Malformed,
    TooMany,
}

pub(super) fn expand(url: &str) -> Result<Vec<String>, GlobError> {
    let (mut urls, mut rest) = (vec![String::new()], url);
    while !rest.is_empty() {
        let (choices, length) = next_piece(rest)?;
        rest = &rest[length..];
        match &choices[..] {
            [only] => urls.iter_mut().for_each(|url| url.push_str(only)),
            _ if urls.len() * choices.len() > MAX_URLS => return Err(GlobError::TooMany),
            _ => {
                urls = urls
                    .iter()
                    .flat_map(|url| choices.iter().map(move |choice| format!("{url}{choice}")))
                    .collect()
            }
        }
    }
    Ok(urls)
}

/// The expansions of the first piece of the text, and its length.
fn next_piece(text: &str) -> Result<(Vec<String>, usize), GlobError> {
    let plain = |length: usize| Ok((vec![text[..length].to_owned()], length));
    match text.as_bytes() {
        [b'\\', b'[' | b']' | b'{' | b'}', ..] => Ok((vec![text[1..2].to_owned()], 2)),
        [b'\\', ..] => plain(1),
        [b'{', ..] => set(text).ok_or(GlobError::Malformed),
        [b'[', ..] if let Some(found) = PLAIN.find(text) => plain(found.len()),
        [b'[', ..] => range(text).ok_or(GlobError::Malformed),
        [b']' | b'}', ..] => Err(GlobError::Malformed),
        _ => plain(text.find(['\\', '[', ']', '{', '}']).unwrap_or(text.len())),
    }
}

fn set(text: &str) -> Option<(Vec<String>, usize)> {
    let (mut choices, mut chars) = (vec![String::new()], text.char_indices().skip(1));
    loop {
        match chars.next()? {
            (at, '}') => return (at > 1).then_some((choices, at + 1)),
            (_, '{' | '[' | ']') => return None,
            (_, ',') => choices.push(String::new()),
            (_, '\\') => choices.last_mut()?.push(chars.next()?.1),
            (_, c) => choices.last_mut()?.push(c),
        }
    }
}

fn range(text: &str) -> Option<(Vec<String>, usize)> {
    let found = RANGE.captures(text)?;
    let step = found.get(5).map_or(Some(1), |step| step.as_str().parse().ok()).filter(|step| *step > 0)?;
    let choices: Vec<String> = if let Some(first) = found.get(1).map(|first| first.as_str()) {
        let width = if first.starts_with('0') { first.len() } else { 0 };
        let numbers = (first.parse::<u64>().ok()?..=found[2].parse().ok()?).step_by(step);
        numbers
            .take(MAX_URLS + 1)
            .map(|number| format!("{number:0width$}", width = width.min(u16::MAX.into())))
            .collect()
    } else {
        (found[3].chars().next()?..=found[4].chars().next()?).step_by(step).map(String::from).collect()
    };
    (!choices.is_empty()
        && choices.iter().all(|choice| choice.bytes().all(|byte| byte.is_ascii_alphanumeric())))
    .then_some((choices, found[0].len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_brackets_are_kept_and_malformed_ones_refused() {
        assert_eq!(expand(r"http://[::1]/a[]\[b\]\c").unwrap(), [r"http://[::1]/a[][b]\c"]);
        for url in ["a[b]", "a{", "a{}", "{{a}}", "a]", "[9-1]", "[1-5:0]", "[A-z]"] {
            assert_eq!(expand(url), Err(GlobError::Malformed), "{url}");
        }
        for url in ["[1-99999999999999]", "[1-200][1-200]"] {
            assert_eq!(expand(url), Err(GlobError::TooMany), "{url}");
        }
    }
}
