//! One command for bash and its relatives. PowerShell's differ only in their escapes, and are read here too.

use std::sync::LazyLock;

use plimsoll_model::Invalid;
use regex::Regex;

use super::command::{Command, Input};
use super::cursor::Cursor;
use super::variables::{Variables, is_name_char};
use crate::regexes::pattern;
use crate::word;

const UNQUOTED_AMPERSAND: &str =
    "an & outside quotes is sent as part of its word, though a shell would end the command there";

static OUTPUT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:\d?>&[\d-]|[\d&]?>[>|]?[ \t]*)"));
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^<[\w][\w .:/-]*\w>"));
static SEQUENCE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\w+\.\.\w+(\.\.\d+)?\}"));

fn runs_a_command() -> Invalid {
    Invalid::new(
        "the shell would run another command here, and plimsoll runs none",
        "put its output in its place",
    )
}

/// What follows `<<`. Its text begins on the next line.
struct HereDocument {
    end: String,
    expands: bool,
    strips_tabs: bool,
}

struct Reader<'a, 'b> {
    cursor: &'a mut Cursor<'b>,
    variables: &'a Variables<'a>,
    is_powershell: bool,
    command: &'a mut Command,
}

/// Returns whether a pipe follows the command.
pub(super) fn read(
    cursor: &mut Cursor,
    variables: &Variables,
    is_powershell: bool,
    command: &mut Command,
) -> Result<bool, Invalid> {
    let mut reader = Reader { cursor, variables, is_powershell, command };
    let mut document = None;
    let pipes = loop {
        reader.skip_space();
        let cursor = &mut *reader.cursor;
        if cursor.eat("#") {
            cursor.take_while(|c| c != '\n');
        } else if let Some(found) = OUTPUT.find(cursor.rest) {
            if !cursor.advance(found.len()).contains(">&") && reader.word()?.starts_with('-') {
                return Err(Invalid::new(
                    "a > comes before an option",
                    "take the prompts out of the command",
                ));
            }
        } else if cursor.eat("||") || cursor.eat("&") || cursor.eat(";") || cursor.eat_line_end() {
            break false;
        } else if cursor.eat("|") {
            break true;
        } else if cursor.peek() == Some('<') && !PLACEHOLDER.is_match(cursor.rest) {
            document = reader.input()?;
        } else {
            reader.argument()?;
        }
    };
    let Some(document) = document else { return Ok(pipes) };
    if pipes {
        reader.cursor.take_while(|c| c != '\n');
        reader.cursor.eat("\n");
    }
    reader.command.input = Some(Input::Text(reader.here_document(&document)?));
    Ok(false)
}

impl Reader<'_, '_> {
    fn escape(&self) -> char {
        if self.is_powershell { '`' } else { '\\' }
    }

    /// Tools that print commands mix any shell's line continuation with any quotes. A command that was
    /// pasted into one line keeps its backslashes.
    fn skip_space(&mut self) {
        loop {
            self.cursor.take_while(|c| c.is_whitespace() && c != '\n');
            let Some(after) = self.cursor.rest.strip_prefix(['\\', '^', '`']) else { return };
            let is_leftover = self.cursor.peek() == Some('\\') && after.starts_with(' ');
            if !is_leftover && !after.is_empty() && !after.trim_start_matches([' ', '\t']).starts_with('\n') {
                return;
            }
            self.cursor.advance(1);
            self.cursor.eat_line_end();
        }
    }

    fn input(&mut self) -> Result<Option<HereDocument>, Invalid> {
        let operator = ["<<<", "<<-", "<<", "<"].into_iter().find(|operator| self.cursor.eat(operator));
        self.skip_space();
        let (is_quoted, word) = (self.cursor.rest.starts_with(['\'', '"', '\\']), self.word()?);
        self.command.input = Some(match operator {
            Some("<<<") => Input::Text(word + "\n"),
            Some("<") => Input::File(word),
            _ => {
                return Ok(Some(HereDocument {
                    end: word,
                    expands: !is_quoted,
                    strips_tabs: operator == Some("<<-"),
                }));
            }
        });
        Ok(None)
    }

    fn here_document(&mut self, document: &HereDocument) -> Result<String, Invalid> {
        let mut text = String::new();
        loop {
            self.cursor.take_while(|c| c == '\t' && document.strips_tabs);
            let line = self
                .cursor
                .rest
                .lines()
                .next()
                .ok_or_else(|| Invalid::new("a here-document has no end", "paste the whole command"))?;
            if line.trim_end() == document.end {
                self.cursor.advance(line.len());
                return Ok(text);
            }
            while let Some(c) = self.cursor.next() {
                if document.expands {
                    self.expand(c, "\\$`", &mut text)?;
                } else {
                    text.push(c);
                }
                if c == '\n' {
                    break;
                }
            }
        }
    }

    /// Adds a word to the command, or several where a variable of the script is alone and unquoted.
    fn argument(&mut self) -> Result<(), Invalid> {
        if self.cursor.rest.starts_with(['“', '”', '‘', '’', '–', '—']) {
            let remedy = "a word processor has changed it; type plain quotes and hyphens";
            return Err(Invalid::new("a word begins with a curly quote or a long dash", remedy));
        }
        let (before, word) = (self.cursor.rest, self.word()?);
        let written = &before[..before.len() - self.cursor.rest.len()];
        if written.starts_with('$') && written[1..].trim_matches(['{', '}']).chars().all(is_name_char) {
            self.command.words.extend(word.split_whitespace().map(str::to_owned));
        } else if self.is_powershell && word.matches('"').count() == word.matches("\\\"").count() {
            // Windows PowerShell leaves these for the program's C runtime to undo.
            self.command.words.push(word.replace("\\\"", "\""));
        } else {
            self.command.words.push(word);
        }
        Ok(())
    }

    fn word(&mut self) -> Result<String, Invalid> {
        let mut word = String::new();
        loop {
            let rest = self.cursor.rest;
            if rest.starts_with('<') && PLACEHOLDER.is_match(rest) {
                return Err(Invalid::new(
                    "the command has a placeholder in < and >",
                    "put a value in its place",
                ));
            }
            let ends_in_ampersand = rest
                .strip_prefix('&')
                .is_some_and(|after| !after.starts_with(|c: char| !c.is_whitespace() && !"&>".contains(c)));
            if ends_in_ampersand || self.cursor.peek().is_none_or(|c| c.is_whitespace() || "|;<>".contains(c))
            {
                return Ok(word);
            }
            match self.cursor.next_in_quotes()? {
                c if c == self.escape() => {
                    if !self.cursor.eat_line_end() {
                        word.extend(self.cursor.next());
                    }
                }
                '\'' => self.single_quoted(&mut word)?,
                '"' => self.double_quoted(&mut word)?,
                '$' if self.cursor.eat("'") => self.with_escapes(&mut word)?,
                '$' if self.cursor.eat("\"") => self.double_quoted(&mut word)?,
                '$' => self.variable(&mut word)?,
                '`' => return Err(runs_a_command()),
                '{' if SEQUENCE.is_match(self.cursor.rest) => {
                    let remedy = "write the range as curl does, like [1-9], and put the URL in quotes";
                    return Err(Invalid::new("the shell would make several words of {A..B}", remedy));
                }
                c => {
                    // It is far more likely to be part of a query than an operator.
                    self.command.warnings.extend((c == '&').then_some(UNQUOTED_AMPERSAND));
                    word.push(c);
                }
            }
        }
    }

    fn single_quoted(&mut self, word: &mut String) -> Result<(), Invalid> {
        loop {
            match self.cursor.next_in_quotes()? {
                '\'' if !(self.is_powershell && self.cursor.eat("'")) => return Ok(()),
                c => word.push(c),
            }
        }
    }

    fn double_quoted(&mut self, word: &mut String) -> Result<(), Invalid> {
        loop {
            match self.cursor.next_in_quotes()? {
                '"' if !(self.is_powershell && self.cursor.eat("\"")) => return Ok(()),
                c => self.expand(c, "\"\\$`", word)?,
            }
        }
    }

    /// Adds a character of text in which variables are filled in, and only `special` ones need an escape.
    fn expand(&mut self, c: char, special: &str, word: &mut String) -> Result<(), Invalid> {
        match c {
            c if c == self.escape() => match self.cursor.next_in_quotes()? {
                '\n' => {}
                c if self.is_powershell => word.push(control_character(c).unwrap_or(c)),
                c if special.contains(c) => word.push(c),
                c => word.extend(['\\', c]),
            },
            '$' => self.variable(word)?,
            '`' => return Err(runs_a_command()),
            c => word.push(c),
        }
        Ok(())
    }

    /// The inside of `$'…'`.
    fn with_escapes(&mut self, word: &mut String) -> Result<(), Invalid> {
        let mut bytes = Vec::new();
        loop {
            let c = match self.cursor.next_in_quotes()? {
                '\'' => break,
                '\\' if let Some(byte) = self.number("", 8, 3).or_else(|| self.number("x", 16, 2)) => {
                    bytes.push(byte as u8);
                    continue;
                }
                '\\' if let Some(code) = self.number("u", 16, 4).or_else(|| self.number("U", 16, 8)) => self
                    .character(code)
                    .ok_or_else(|| Invalid::new("a \\u escape is not a character", "correct it"))?,
                '\\' => match self.cursor.next_in_quotes()? {
                    'c' => char::from(self.cursor.next_in_quotes()? as u8 & 0x1f),
                    c @ ('\\' | '\'' | '"' | '?') => c,
                    c => control_character(c).unwrap_or_else(|| {
                        bytes.push(b'\\');
                        c
                    }),
                },
                c => c,
            };
            bytes.extend(c.encode_utf8(&mut [0; 4]).bytes());
        }
        if bytes.contains(&0) {
            let remedy = "put the body in a file, and send it with --data-binary @FILE";
            return Err(Invalid::new(
                "a word contains a zero byte, at which the shell would cut it short",
                remedy,
            ));
        }
        word.push_str(&word::of_bytes(&bytes));
        Ok(())
    }

    /// Firefox and Safari write an emoji as the two halves that it has in UTF-16.
    fn character(&mut self, code: u32) -> Option<char> {
        char::from_u32(code).or_else(|| {
            char::decode_utf16([u16::try_from(code).ok()?, self.number("\\u", 16, 4)? as u16]).next()?.ok()
        })
    }

    /// Reads nothing unless `prefix` and at least one digit come next.
    fn number(&mut self, prefix: &str, radix: u32, max_digits: usize) -> Option<u32> {
        let after = self.cursor.rest.strip_prefix(prefix)?;
        let count = after.chars().take(max_digits).take_while(|c| c.is_digit(radix)).count();
        let number = u32::from_str_radix(&after[..count], radix).ok()?;
        self.cursor.advance(prefix.len() + count);
        Some(number)
    }

    fn variable(&mut self, word: &mut String) -> Result<(), Invalid> {
        let unreadable =
            |what| Invalid::new(what, "put its value in its place, or write a plain $ in single quotes");
        let is_braced = self.cursor.eat("{");
        _ = self.is_powershell && (self.cursor.eat("env:") || self.cursor.eat("Env:"));
        let name = self.cursor.take_while(is_name_char);
        let next = self.cursor.peek().filter(|_| name.is_empty());
        if next == Some('(') {
            return Err(runs_a_command());
        }
        if name.starts_with(|c: char| c.is_ascii_digit()) || next.is_some_and(|c| "$?!#@*-".contains(c)) {
            return Err(unreadable("a $ stands for one of the shell's own parameters, such as $1 or $$"));
        }
        let default =
            (is_braced && self.cursor.eat(":-")).then(|| self.cursor.take_while(|c| !"}$`\"'\\".contains(c)));
        if is_braced && (name.is_empty() || !self.cursor.eat("}")) {
            return Err(unreadable("only ${NAME} and ${NAME:-text} can be read"));
        }
        match default {
            _ if name.is_empty() => word.push('$'),
            Some(default) if !self.variables.has(name) => word.push_str(default),
            _ => self.variables.append(name, word)?,
        }
        Ok(())
    }
}

fn control_character(letter: char) -> Option<char> {
    "abeEfnrtv".find(letter).map(|index| char::from(b"\x07\x08\x1b\x1b\x0c\n\r\t\x0b"[index]))
}
