//! A shell command with templates in it. Each value reaches it through the environment and is never spliced into
//! its text, so that no value can become shell syntax.

use plimsoll_model::Invalid;

use crate::template::{Token, tokens, unclosed};

/// The command's text, and the environment variables that it needs. `value_of` fills in one `${…}`.
pub(super) fn command(
    template: &str,
    value_of: impl Fn(&str) -> Result<String, Invalid>,
) -> Result<(String, Vec<(String, String)>), Invalid> {
    let (mut text, mut variables) = (String::new(), Vec::new());
    for (range, token) in tokens(template) {
        match token {
            Token::Text(plain) => text += plain,
            Token::Escaped => text += Token::ESCAPED,
            Token::Unclosed(_) => return Err(unclosed()),
            Token::Placeholder(_) => {
                let (placeholder, name) =
                    (&template[range], format!("PLIMSOLL_VALUE_{}", variables.len() + 1));
                // This is one word both inside double quotes and outside them, where "$NAME" would undo the quotes.
                let word = format!("${{{name}+\"${name}\"}}");
                text += &match quoting_after(&text) {
                    Quoting::Expands => word,
                    Quoting::Single => format!("'{word}'"),
                    Quoting::Verbatim => {
                        let cause =
                            format!("{placeholder} is in a here-document that the shell does not expand");
                        return Err(Invalid::new(cause, "take the quotes off the word after <<"));
                    }
                };
                variables.push((name, value_of(placeholder)?));
            }
        }
    }
    Ok((text, variables))
}

enum Quoting {
    Expands,
    Single,
    Verbatim,
}

/// The kind of quoting that is in effect at the end of this text. A mistake here could only misplace a quote.
fn quoting_after(mut text: &str) -> Quoting {
    // The characters that will close the double quotes and the parentheses that are open.
    let (mut open, mut document, mut begins_word) = (Vec::new(), None, true);
    while let Some(c) = text.chars().next() {
        let (rest, in_quotes) = (&text[c.len_utf8()..], open.last() == Some(&'"'));
        text = rest;
        match c {
            '\\' => text = &rest[rest.chars().next().map_or(0, char::len_utf8)..],
            _ if open.last() == Some(&c) => drop(open.pop()),
            '"' | '`' => open.push(c),
            '$' if rest.starts_with('(') => {
                open.push(')');
                text = &rest[1..];
            }
            _ if in_quotes => {}
            '(' => open.push(')'),
            '\'' => match rest.split_once('\'') {
                Some((_, after)) => text = after,
                None => return Quoting::Single,
            },
            '#' if begins_word => text = &rest[rest.find('\n').unwrap_or(rest.len())..],
            '<' if rest.starts_with('<') => {
                document = rest[1..].trim_start_matches('-').split_whitespace().next();
            }
            '\n' if let Some(word) = document.take() => {
                let end = word.trim_matches(['\'', '"', '\\']);
                let mut lines = rest.split_inclusive('\n');
                if !lines.any(|line| line.trim() == end) {
                    return if end == word { Quoting::Expands } else { Quoting::Verbatim };
                }
                text = &rest[rest.len() - lines.map(str::len).sum::<usize>()..];
            }
            _ => {}
        }
        begins_word = c.is_whitespace() || c == ';';
    }
    Quoting::Expands
}

#[cfg(test)]
mod tests {
    use super::*;

    const VALUE: &str = "a  *;'b\" $(echo c) `echo d` \\\n$HOME";

    fn output_of(written: &str) -> String {
        let (text, variables) = command(written, |_| Ok(VALUE.to_owned())).unwrap();
        let output = std::process::Command::new("sh").args(["-c", &text]).envs(variables).output().unwrap();
        String::from_utf8(output.stdout).unwrap().replace(VALUE, "V")
    }

    #[test]
    fn a_value_is_one_word_of_text_in_any_quoting() {
        for (written, wanted) in [
            (r#"printf '[%s]' ${v} "${v}" '${v}' x${v}"y${v}"'z${v}'"#, "[V][V][V][xVyVzV]"),
            (r#"printf '[%s]' "it's ${v}" \'${v} "$(printf %s '${v}' ${v})""#, "[it's V]['V][VV]"),
            ("# it's a comment\nprintf %s ${v}", "V"),
            ("cat <<END\nit's ${v}\nEND\nprintf %s '${v}'", "it's V\nV"),
            ("own=1; printf %s $${own}", "1"),
        ] {
            assert_eq!(output_of(written), wanted, "{written}");
        }
    }

    #[test]
    fn a_placeholder_in_a_quoted_here_document_is_refused() {
        assert!(
            command("cat <<'END'\n${v}\nEND", |_| Ok(String::new()))
                .unwrap_err()
                .cause
                .contains("here-document")
        );
    }
}
