//! Detects which shell a text was written for, from how it is quoted.

use std::sync::LazyLock;

use regex::Regex;

use crate::regexes::pattern;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    Posix,
    /// It has `""` within a word, and no other clue. It is read as POSIX.
    PosixOrCmd,
    Cmd,
    PowerShell,
}

/// Comments and double-quoted text, which give no clue; and the first signs of each shell outside them.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?mi)^\s*(?:#|::|@?rem\b).*|"(?:[^"\\]|\\(?s:.))*"|(?<cmd>\s\^")|(?<posix>'|\\[ \t]*$|^export\s)"#,
    )
});
static POWERSHELL: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?mi) `[ \t]*\n\s*[-'\x22h]|\$\{?env:\w"));
/// A caret that continues a line or escapes; `"%"` and doubled quotes, as Firefox writes them; cmd's own words.
static CMD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?m)[ "]\^[ \t]*$|\^%\^|"\^\{|\^\\[\[{]|\^&\w+=|"%"|[{\[]""[^"\s]|[^\\\s"]"":|[^\\\s]"""|=""[^$\s"]|: ""\w|%[A-Z]{2,}_[A-Z\d_]+%|[\s"]%[A-Z]{3,}%|(?i:^\s*(@echo|set\s+"?\w+=)|\bcurl\.exe\b)"#,
    )
});
/// What rules out a POSIX shell even beside a `$NAME`: a caret that ends a line, `"%"`, or JSON with doubled quotes.
static CERTAINLY_CMD: LazyLock<Regex> = LazyLock::new(|| pattern(r#" \^\n|"%"|\{""[\w$@-]+"":"#));
static POSIX_VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"[^\\^]\$\{?[A-Z][A-Z_\d]+\b"));

impl Dialect {
    pub fn of(text: &str) -> Self {
        let sign =
            TOKEN.captures_iter(text).find(|found| found.name("cmd").or(found.name("posix")).is_some());
        let has_sign = |shell| sign.as_ref().is_some_and(|found| found.name(shell).is_some());
        if has_sign("cmd") || text.contains("^\\^\"") {
            return Self::Cmd;
        }
        if POWERSHELL.is_match(text) && !text.contains("'\\''") && !text.contains(" \\\n") {
            return Self::PowerShell;
        }
        if has_sign("posix") || (POSIX_VARIABLE.is_match(text) && !CERTAINLY_CMD.is_match(text)) {
            return Self::Posix;
        }
        let has_doubled_quote = TOKEN.find_iter(text).any(|token| text[token.end()..].starts_with('"'));
        // A browser that copies for cmd says in its User-Agent where it runs.
        if CMD.is_match(text) || (has_doubled_quote && text.contains("(Windows NT")) {
            Self::Cmd
        } else if has_doubled_quote {
            Self::PosixOrCmd
        } else {
            Self::Posix
        }
    }
}

/// There, and not at the prompt, `%%` stands for `%`.
pub(super) fn is_batch_file(name: &str, text: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name.ends_with(".bat") || name.ends_with(".cmd") || text.trim_start().starts_with('@')
}
