//! Splits pasted commands into [words](crate::word), as the shell that they were written for would. Nothing is run.

mod cmd;
mod command;
mod cursor;
mod dialect;
mod posix;
#[cfg(test)]
mod tests;
mod variables;

pub(crate) use command::{Command, Input};
use cursor::Cursor;
use dialect::Dialect;
use plimsoll_model::Invalid;
use variables::Variables;

use crate::remarks::Remarks;
use crate::sources::Sources;

/// Commands that only set variables are applied, and not returned.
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
    let mut variables = Variables::new(sources.environment);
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
