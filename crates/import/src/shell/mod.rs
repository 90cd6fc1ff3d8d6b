//! Splits pasted commands into [words](crate::word), as the shell that they were written for would. Nothing is run.

mod cmd;
mod dialect;
mod posix;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use dialect::Dialect;
use plimsoll_model::Invalid;

use crate::{Remarks, Sources, word};

/// A command's words may be this long in all, once its variables are filled in.
const LONGEST_VALUE: usize = 10_000_000;

#[derive(Debug, Default)]
pub(crate) struct Command {
    pub line: usize,
    pub words: Vec<String>,
    pub input: Option<Input>,
    /// It reads what the command before it writes.
    pub is_piped: bool,
    /// It was written for cmd.exe, which cannot pass a carriage return.
    pub is_for_cmd: bool,
    /// Where it is read as it was meant, and the shell would do otherwise.
    pub warnings: Vec<&'static str>,
}

/// A command's standard input.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Input {
    File(String),
    Text(String),
}

/// The text that is still to be read.
struct Cursor<'a> {
    rest: &'a str,
    line: usize,
}

impl<'a> Cursor<'a> {
    fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    fn advance(&mut self, length: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        self.line += taken.matches('\n').count();
        taken
    }

    fn next(&mut self) -> Option<char> {
        self.peek().inspect(|c| _ = self.advance(c.len_utf8()))
    }

    fn next_in_quotes(&mut self) -> Result<char, Invalid> {
        self.next().ok_or_else(|| Invalid::new("a quote is never closed", "paste the whole command"))
    }

    fn eat(&mut self, text: &str) -> bool {
        self.rest.starts_with(text).then(|| self.advance(text.len())).is_some()
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        self.advance(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()))
    }

    /// Passes the end of the line, if only spaces come before it.
    fn eat_line_end(&mut self) -> bool {
        let after = self.rest.trim_start_matches([' ', '\t']);
        let is_end = after.is_empty() || after.starts_with('\n');
        is_end.then(|| self.advance((self.rest.len() - after.len() + 1).min(self.rest.len()))).is_some()
    }
}

/// Those that the script has set so far, and the environment's.
struct Variables<'a> {
    own: HashMap<String, String>,
    environment: &'a dyn Fn(&str) -> Option<String>,
}

impl Variables<'_> {
    fn has(&self, name: &str) -> bool {
        self.own
            .get(name)
            .cloned()
            .or_else(|| (self.environment)(name))
            .is_some_and(|value| !value.is_empty())
    }

    fn append(&self, name: &str, word: &mut String) -> Result<(), Invalid> {
        word.push_str(self.own.get(name).unwrap_or(&word::environment_variable(name)));
        if word.len() > LONGEST_VALUE {
            return Err(Invalid::new("a word is too long once it is filled in", "the limit is 10 MB"));
        }
        Ok(())
    }

    /// Returns whether the command does nothing but set variables.
    fn set(&mut self, words: &[String]) -> bool {
        let words = match words {
            [first, rest @ ..] if ["export", "readonly", "set"].contains(&&first.to_lowercase()[..]) => rest,
            all => all,
        };
        let pairs: Option<Vec<_>> = words.iter().map(|word| assignment(word)).collect();
        pairs
            .map(|pairs| self.own.extend(pairs.into_iter().map(|(name, value)| (name.into(), value.into()))))
            .is_some()
    }
}

fn is_of_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn assignment(word: &str) -> Option<(&str, &str)> {
    word.split_once('=').filter(|(name, _)| !name.is_empty() && name.chars().all(is_of_name))
}

/// Commands that only set variables are carried out, and not returned.
pub(crate) fn split(
    name: &str,
    text: &str,
    sources: Sources,
    remarks: &mut Remarks,
) -> Result<Vec<Command>, Invalid> {
    let dialect = Dialect::of(text);
    if dialect == Dialect::PosixOrCmd {
        remarks.warn(name, "\"\" within a word is read as in bash, which drops it; for a quote, write \\\"");
    }
    let is_batch = dialect == Dialect::Cmd && dialect::is_batch_file(name, text);
    let mut cursor = Cursor { rest: text, line: 1 };
    let mut variables = Variables { own: HashMap::new(), environment: sources.environment };
    let (mut commands, mut is_piped) = (Vec::new(), false);
    while !cursor.take_while(char::is_whitespace).is_empty() || !cursor.rest.is_empty() {
        // A page of documentation has fences around a command, and a prompt before it.
        if cursor.eat("```") {
            cursor.take_while(|c| c != '\n');
            continue;
        }
        cursor.eat("$ ");
        let mut command = Command { line: cursor.line, is_piped, ..Command::default() };
        let place = format!("{name}:{}", command.line);
        let pipes = match dialect {
            Dialect::Cmd => cmd::read(&mut cursor, &variables, is_batch, &mut command),
            _ => posix::read(&mut cursor, &variables, dialect == Dialect::PowerShell, &mut command),
        };
        is_piped = pipes.map_err(|invalid| invalid.at(&place))?;
        command.warnings.iter().for_each(|warning| remarks.warn(&place, *warning));
        if !variables.set(&command.words) {
            commands.push(command);
        }
    }
    Ok(commands)
}
