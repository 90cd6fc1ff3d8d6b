//! One command for Windows's cmd.exe. cmd takes out carets and fills in `%NAME%`, and then the program's C runtime
//! splits the line at spaces and takes out quotes.
//!
//! Browsers escape more than those two undo: they double every backslash, Firefox puts one before `$`, and older
//! Chrome writes carets inside quotes. Such a command is read as the browser meant it, with a warning.

use std::sync::LazyLock;

use plimsoll_model::Invalid;
use regex::Regex;

use super::command::{Command, Input};
use super::cursor::Cursor;
use super::variables::Variables;
use crate::regexes::pattern;

const BROWSER_ESCAPES_UNDONE: &str = "the browser's escapes are undone, so the request is the one that the browser sent; \
                        cmd.exe would leave some of them in";

/// A word in plain quotes with a caret before each of its symbols.
static OLDER_CHROME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"^"(?:[\w\s\-:=+~'/.,?;()*`&]|\^%\^?|\^\\[\[\]{}]|\^[^a-zA-Z0-9\s_\-:=+~'/.,?;()*`])*"(?:\s|$)"#,
    )
});
/// What only Firefox and the oldest Chrome write, within a word in plain quotes.
static FIREFOX: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^"(?:[^"\\]|\\[^"])*(?:""|"%"|"\^\n|\\\$)"#));
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^%([A-Za-z_][A-Za-z_0-9]*)%"));
/// A name that cannot be the text between two percent-escapes, as `C3` is in `%C3%A9`.
static CERTAINLY_A_NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[A-Z_]{3,}[A-Z\d_]*$"));
static COMMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?i:#|::|@?rem\b|@echo\b)"));
static SET: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"^(?i:@?set) +(?:"(\w+=.*)"|(\w+=(?:\^.|[^&\n])*))"#));
static REDIRECTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:\d?>&\d|\d?>>?[ \t]*|<[ \t]*)"));

struct Reader<'a, 'b> {
    cursor: &'a mut Cursor<'b>,
    variables: &'a Variables<'a>,
    is_batch: bool,
    /// An escape was undone that Windows would have left in.
    differs: bool,
}

/// Returns whether a pipe follows the command.
pub(super) fn read(
    cursor: &mut Cursor,
    variables: &Variables,
    is_batch: bool,
    command: &mut Command,
) -> Result<bool, Invalid> {
    command.is_for_cmd = true;
    let mut reader = Reader { cursor, variables, is_batch, differs: false };
    if COMMENT.is_match(reader.cursor.rest) {
        reader.cursor.take_while(|c| c != '\n');
    }
    if let Some(found) = SET.captures(reader.cursor.rest) {
        reader.cursor.advance(found[0].len());
        let rest = found.get(1).or(found.get(2)).map_or("", |text| text.as_str());
        let mut inner = Reader { cursor: &mut Cursor { rest, line: 0 }, ..reader };
        command.words.push(inner.assignment(found.get(1).is_some())?);
        return Ok(false);
    }
    let pipes = loop {
        let cursor = &mut *reader.cursor;
        cursor.take_while(|c| c.is_whitespace() && c != '\n');
        if cursor.rest.starts_with('^') && cursor.rest[1..].trim_start_matches([' ', '\t']).starts_with('\n')
        {
            cursor.advance(1);
            cursor.eat_line_end();
        } else if cursor.eat("||")
            || cursor.eat("&")
            || cursor.eat(";\n")
            || cursor.rest == ";" && cursor.eat(";")
            || cursor.eat_line_end()
        {
            break false;
        } else if cursor.eat("|") {
            break true;
        } else if let Some(found) = REDIRECTION.find(cursor.rest) {
            let operator = cursor.advance(found.len());
            let path = if operator.contains('&') { String::new() } else { reader.word()? };
            command.input = operator.starts_with('<').then_some(Input::File(path)).or(command.input.take());
        } else {
            command.words.push(reader.word()?);
        }
    };
    command.warnings.extend(reader.differs.then_some(BROWSER_ESCAPES_UNDONE));
    Ok(pipes)
}

impl<'b> Reader<'_, 'b> {
    fn word(&mut self) -> Result<String, Invalid> {
        let rest = self.cursor.rest;
        let is_older_chrome = OLDER_CHROME.find(rest).is_some_and(|word| word.as_str().contains('^'));
        let has_carets = is_older_chrome || rest.starts_with("^\"");
        let is_from_browser = has_carets || FIREFOX.is_match(rest);
        self.differs |= is_older_chrome;
        // cmd and the C runtime each track separately whether a quote is open.
        let (mut quoted_for_cmd, mut quoted) = (false, false);
        let (mut word, mut backslashes) = (String::new(), 0);
        while quoted || self.cursor.peek().is_some_and(|c| !c.is_whitespace()) {
            if let Some(name) = self.variable() {
                word.push_str(&"\\".repeat(std::mem::take(&mut backslashes)));
                self.variables.append(name, &mut word)?;
                continue;
            }
            let mut c = self.cursor.next_in_quotes()?;
            match c {
                '^' if has_carets || !quoted_for_cmd || self.cursor.peek() == Some('\n') => {
                    // The line continues. An empty one after it stands for a line break, as a quote did in old browsers.
                    if !self.cursor.eat("\n") {
                        c = self.cursor.next().unwrap_or('^');
                    } else if self.cursor.eat("\n") || (is_from_browser && self.cursor.peek() == Some('"')) {
                        c = '\n';
                    } else {
                        continue;
                    }
                }
                '"' => quoted_for_cmd = !quoted_for_cmd,
                '%' if self.is_batch => _ = self.cursor.eat("%"),
                _ => {}
            }
            if c == '\\' {
                backslashes += 1;
                continue;
            }
            let count = std::mem::take(&mut backslashes);
            let kept = match c {
                '"' => count / 2,
                '$' | '`' if is_from_browser => count / 2,
                _ if is_from_browser => count.div_ceil(2),
                _ => count,
            };
            self.differs |= c != '"' && kept != count;
            word.push_str(&"\\".repeat(kept));
            if c != '"' || count % 2 == 1 {
                word.push(c);
            } else if quoted && self.cursor.eat("\"") {
                quoted_for_cmd = !quoted_for_cmd;
                word.push('"');
            } else {
                quoted = !quoted;
            }
        }
        Ok(word + &"\\".repeat(backslashes))
    }

    /// All of the text, in which spaces and quotes mean nothing.
    fn assignment(&mut self, is_quoted: bool) -> Result<String, Invalid> {
        let mut word = String::new();
        loop {
            while let Some(name) = self.variable() {
                self.variables.append(name, &mut word)?;
            }
            match self.cursor.next() {
                None => return Ok(word),
                Some('^') if !is_quoted => word.extend(self.cursor.next()),
                Some('%') if self.is_batch && self.cursor.eat("%") => word.push('%'),
                Some(c) => word.push(c),
            }
        }
    }

    fn variable(&mut self) -> Option<&'b str> {
        let name = VARIABLE
            .captures(self.cursor.rest.starts_with('%').then_some(self.cursor.rest)?)?
            .get(1)?
            .as_str();
        (self.variables.has(name) || CERTAINLY_A_NAME.is_match(name))
            .then(|| self.cursor.advance(name.len() + 2))?;
        Some(name)
    }
}
