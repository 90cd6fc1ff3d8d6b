//! One command, split into words.

#[derive(Debug, Default)]
pub(crate) struct Command {
    pub line: usize,
    pub words: Vec<String>,
    pub input: Option<Input>,
    /// It reads what the command before it writes.
    pub is_piped: bool,
    /// It was written for cmd.exe, which cannot pass a carriage return.
    pub is_for_cmd: bool,
    /// Where it is read as its author meant it, and not as the shell would.
    pub warnings: Vec<&'static str>,
}

/// A command's standard input.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Input {
    File(String),
    Text(String),
}
