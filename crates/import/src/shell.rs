//! Splits pasted commands into words, as sh or Windows's cmd would. Nothing is run.

use std::iter::Peekable;
use std::str::Chars;

use plimsoll_model::Invalid;

/// Stands around the name of a variable of the environment within a word. No text holds it.
pub(crate) const VARIABLE: char = '\0';

pub(crate) struct Command {
    pub line: usize,
    pub words: Vec<String>,
}

struct Scanner<'a> {
    chars: Peekable<Chars<'a>>,
    line: usize,
}

/// What a pipe feeds is left out, since it sends nothing.
pub(crate) fn split(name: &str, text: &str) -> Result<Vec<Command>, Invalid> {
    let is_for_cmd = text.contains(" ^\"") || text.contains(" ^\n");
    let text = match () {
        () if is_for_cmd => without_carets(text),
        // PowerShell's way to go on with a line.
        () if text.contains("curl.exe") => text.replace(" `\n", " \\\n"),
        () => text.to_owned(),
    };
    let mut scanner = Scanner { chars: text.chars().peekable(), line: 1 };
    let (mut commands, mut piped) = (Vec::new(), false);
    while scanner.chars.peek().is_some() {
        let line = scanner.line;
        let (words, pipes) =
            scanner.command().map_err(|invalid| invalid.at(format_args!("{name}:{line}")))?;
        if !std::mem::replace(&mut piped, pipes) && !words.is_empty() {
            commands.push(Command { line, words });
        }
    }
    Ok(commands)
}

/// Undoes cmd's escapes, and leaves text that sh would read the same way.
fn without_carets(text: &str) -> String {
    let (mut plain, mut chars) = (String::new(), text.chars().peekable());
    while let Some(c) = chars.next() {
        match if c == '^' { (true, chars.next().unwrap_or('^')) } else { (false, c) } {
            (true, '\n') if chars.next_if_eq(&'\n').is_some() => plain.push('\n'),
            (true, '\n') => plain.push_str("\\\n"),
            (_, sign @ ('$' | '`')) => plain.extend(['\\', sign]),
            (_, other) => plain.push(other),
        }
    }
    plain
}

fn unclosed() -> Invalid {
    Invalid::new("a quote is never closed", "paste the whole command")
}

fn runs_a_command() -> Invalid {
    Invalid::new(
        "the shell would run another command here, and plimsoll runs none",
        "put its output in its place",
    )
}

impl Scanner<'_> {
    fn next(&mut self) -> Option<char> {
        self.chars.next().inspect(|c| self.line += usize::from(*c == '\n'))
    }

    /// The words of one command, and whether a pipe follows it.
    fn command(&mut self) -> Result<(Vec<String>, bool), Invalid> {
        let (mut words, mut word) = (Vec::new(), None::<String>);
        let piped = loop {
            match self.next() {
                Some('|') => break self.chars.next_if_eq(&'|').is_none(),
                // An unquoted & within a word is far likelier to be a query's than the shell's.
                Some('&') if word.is_none() => break false,
                None | Some('\n' | ';') => break false,
                Some('#') if word.is_none() => while self.chars.next_if(|c| *c != '\n').is_some() {},
                Some(c) if c.is_whitespace() => words.extend(word.take()),
                Some('\\') => {
                    let spaces = std::iter::from_fn(|| self.chars.next_if_eq(&' ')).count();
                    match self.chars.peek() {
                        Some('\n') => drop(self.next()),
                        _ if spaces > 0 => word.iter_mut().for_each(|word| word.push(' ')),
                        _ => word.get_or_insert_default().extend(self.next()),
                    }
                }
                Some('\'') => self.single_quoted(word.get_or_insert_default())?,
                Some('"') => self.double_quoted(word.get_or_insert_default())?,
                Some('$') if self.chars.next_if_eq(&'\'').is_some() => {
                    self.with_escapes(word.get_or_insert_default())?
                }
                Some('$') => self.variable(word.get_or_insert_default())?,
                Some('`') => return Err(runs_a_command()),
                Some(c) => word.get_or_insert_default().push(c),
            }
        };
        words.extend(word);
        Ok((words, piped))
    }

    fn single_quoted(&mut self, word: &mut String) -> Result<(), Invalid> {
        loop {
            match self.next().ok_or_else(unclosed)? {
                '\'' => return Ok(()),
                c => word.push(c),
            }
        }
    }

    fn double_quoted(&mut self, word: &mut String) -> Result<(), Invalid> {
        loop {
            match self.next().ok_or_else(unclosed)? {
                '"' => return Ok(()),
                '\\' => match self.next().ok_or_else(unclosed)? {
                    '\n' => {}
                    c @ ('"' | '\\' | '$' | '`') => word.push(c),
                    c => word.extend(['\\', c]),
                },
                '$' => self.variable(word)?,
                '`' => return Err(runs_a_command()),
                c => word.push(c),
            }
        }
    }

    /// The inside of `$'…'`.
    fn with_escapes(&mut self, word: &mut String) -> Result<(), Invalid> {
        let mut bytes = Vec::new();
        loop {
            let c = match self.next().ok_or_else(unclosed)? {
                '\'' => break,
                '\\' => match self.next().ok_or_else(unclosed)? {
                    'n' => '\n',
                    'r' => '\r',
                    't' => '\t',
                    'x' => {
                        bytes.push(self.number(0, 16, 2) as u8);
                        continue;
                    }
                    first @ '0'..='7' => {
                        bytes.push(self.number(u32::from(first) - u32::from('0'), 8, 2) as u8);
                        continue;
                    }
                    width @ ('u' | 'U') => {
                        char::from_u32(self.number(0, 16, if width == 'u' { 4 } else { 8 }))
                            .unwrap_or('\u{fffd}')
                    }
                    c => c,
                },
                c => c,
            };
            bytes.extend(c.encode_utf8(&mut [0; 4]).bytes());
        }
        let binary = || {
            Invalid::new(
                "a word holds bytes that are not text",
                "put the body in a file, and send it with --data-binary @FILE",
            )
        };
        word.push_str(
            str::from_utf8(&bytes).ok().filter(|text| !text.contains(VARIABLE)).ok_or_else(binary)?,
        );
        Ok(())
    }

    fn number(&mut self, start: u32, radix: u32, most_digits: usize) -> u32 {
        let digits = std::iter::from_fn(|| self.chars.next_if(|c| c.is_digit(radix))?.to_digit(radix));
        digits.take(most_digits).fold(start, |number, digit| number * radix + digit)
    }

    fn variable(&mut self, word: &mut String) -> Result<(), Invalid> {
        let braced = self.chars.next_if_eq(&'{').is_some();
        let name: String =
            std::iter::from_fn(|| self.chars.next_if(|c| c.is_ascii_alphanumeric() || *c == '_')).collect();
        match self.chars.peek().copied() {
            Some('(') if name.is_empty() => return Err(runs_a_command()),
            _ if braced && self.next() != Some('}') => {
                return Err(Invalid::new("only a plain ${NAME} can be read", "put its value in its place"));
            }
            _ if name.is_empty() => word.push('$'),
            _ => word.push_str(&format!("{VARIABLE}{name}{VARIABLE}")),
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn words(text: &str) -> Vec<Vec<String>> {
        split("c", text).unwrap().into_iter().map(|command| command.words).collect()
    }

    #[test]
    fn each_way_of_quoting_is_undone() {
        let pasted =
            "curl 'a b' \\\n -d $'x\\'\\n\\u00e9\\xc3\\xa9' \"q\\\"$T\" a\\ b | jq . ;\ncurl u?a&b # c";
        assert_eq!(
            words(pasted),
            [&["curl", "a b", "-d", "x'\néé", "q\"\0T\0", "a b"][..], &["curl", "u?a&b"]]
        );
        assert_eq!(
            words("curl ^\"u?a^&b^\" ^\n -d ^\"^{^\\^\"$a^\\^\"^}^\""),
            [["curl", "u?a&b", "-d", "{\"$a\"}"]]
        );
    }

    #[test]
    fn no_command_is_run() {
        for text in ["curl \"$(id)\"", "curl `id`"] {
            assert!(split("c", text).err().unwrap().cause.contains("runs none"));
        }
    }

    proptest! {
        #[test]
        fn a_quoted_word_comes_back_whole(word in "[a'\"\\\\$`|;&#(){} é\n]{0,12}") {
            let _ = split("c", &word);
            prop_assert_eq!(words(&format!("'{}'", word.replace('\'', "'\\''"))), [[word]]);
        }
    }
}
