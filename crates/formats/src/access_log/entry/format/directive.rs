//! Takes the format string out of what was pasted from a server's configuration.

use plimsoll_model::Invalid;

/// The remedy for a format that cannot be read.
pub const EXAMPLE: &str = "give the string of nginx's log_format or Apache's LogFormat, in single quotes so that the shell \
                       leaves each $ alone";

const COMMON: &str = r#"%h %l %u %t "%r" %>s %b"#;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Notation {
    /// `escapes` is false under `escape=none`.
    Nginx {
        escapes: bool,
    },
    Apache,
}

/// `text` is a whole directive, its quoted strings alone, the bare format, or a name that both servers define.
pub fn format_string(text: &str) -> Result<(String, Notation), Invalid> {
    let text = text.replace("\r\n", "\n").replace("\\\n", "");
    let text = text.trim();
    let keyword = text.split_whitespace().next().unwrap_or_default().to_ascii_lowercase();
    let arguments = |skipped| {
        let words =
            words(text).ok_or_else(|| Invalid::new("a quote of the directive is not closed", EXAMPLE))?;
        Ok::<Vec<String>, Invalid>(words.into_iter().skip(skipped).map(|(word, _)| word).collect())
    };
    let string = match keyword.as_str() {
        "log_format" => {
            let mut strings = arguments(2)?;
            let escape =
                strings.first().is_some_and(|first| first.starts_with("escape=")).then(|| strings.remove(0));
            return Ok((
                strings.concat(),
                Notation::Nginx { escapes: escape.as_deref() != Some("escape=none") },
            ));
        }
        "logformat" => return Ok((arguments(1)?.into_iter().next().unwrap_or_default(), Notation::Apache)),
        "customlog" => return Ok((arguments(2)?.into_iter().next().unwrap_or_default(), Notation::Apache)),
        "log-format" => {
            return Err(Invalid::new("this is HAProxy's notation", "write the same line in nginx's"));
        }
        "common" if text == keyword => COMMON.to_owned(),
        "combined" if text == keyword => format!(r#"{COMMON} "%{{Referer}}i" "%{{User-Agent}}i""#),
        _ => quoted_strings(text).unwrap_or_else(|| unescape(text)),
    };
    let starts_variable = |rest: &str| rest.starts_with(|c: char| c.is_ascii_alphabetic() || c == '{');
    let is_nginx = string.split('$').skip(1).any(starts_variable);
    Ok((string, if is_nginx { Notation::Nginx { escapes: true } } else { Notation::Apache }))
}

/// The strings of a directive without its name. A bare format may begin with a quote too, as in `"$time" "$status"`.
fn quoted_strings(text: &str) -> Option<String> {
    let words = words(text)?;
    let is_nickname = |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    match &words[..] {
        [(only, Some(_))] => Some(only.clone()),
        [(format, Some('"')), (nickname, None)] if is_nickname(nickname) => Some(format.clone()),
        _ => (words.iter().all(|(_, quote)| *quote == Some('\'')))
            .then(|| words.into_iter().map(|(word, _)| word).collect()),
    }
}

/// The words up to a final `;`, each with the quote that was around it. None if a quote is not closed.
fn words(text: &str) -> Option<Vec<(String, Option<char>)>> {
    let (mut words, mut rest) = (Vec::new(), text);
    loop {
        rest = rest.trim_start();
        match rest.chars().next() {
            None => return Some(words),
            Some(';') if !rest.contains(['$', '%']) => return Some(words),
            Some('#') => rest = rest.split_once('\n').map_or("", |(_, next)| next),
            Some(quote @ ('"' | '\'')) => {
                let mut escaped = false;
                let (word, after) = rest[1..].split_once(|c| {
                    let ends = c == quote && !escaped;
                    escaped = c == '\\' && !escaped;
                    ends
                })?;
                words.push((unescape(word), Some(quote)));
                rest = after;
            }
            Some(_) => {
                let (word, after) = rest.split_at(rest.find(char::is_whitespace).unwrap_or(rest.len()));
                words.push((unescape(word.trim_end_matches(';')), None));
                rest = after;
            }
        }
    }
}

fn unescape(text: &str) -> String {
    let (mut plain, mut chars) = (String::new(), text.chars());
    while let Some(c) = chars.next() {
        match (c == '\\').then(|| chars.next()).flatten() {
            None => plain.push(c),
            Some('t') => plain.push('\t'),
            Some('n') => plain.push('\n'),
            Some('r') => plain.push('\r'),
            Some(same @ ('"' | '\'' | '\\')) => plain.push(same),
            Some(other) => plain.extend(['\\', other]),
        }
    }
    plain
}
