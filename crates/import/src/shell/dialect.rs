//! Tells which shell a text was written for, from how it is quoted.

use std::sync::LazyLock;

use regex::Regex;

use crate::pattern;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    Posix,
    /// It has `""` within a word, and nothing else to tell by. It is read as POSIX.
    PosixOrCmd,
    Cmd,
    PowerShell,
}

/// Comments and double-quoted text, which tell nothing; and the first signs of each shell outside them.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?mi)^\s*(?:#|::|@?rem\b).*|"(?:[^"\\]|\\(?s:.))*"|(?<cmd>\s\^")|(?<posix>'|\\[ \t]*$|^export\s)"#,
    )
});
static POWERSHELL: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?mi) `[ \t]*\n\s*[-'\x22h]|\$\{?env:\w"));
/// A caret that goes on with a line or escapes; `"%"` and doubled quotes, as Firefox writes them; cmd's own words.
static CMD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?m)[ "]\^[ \t]*$|\^%\^|"\^\{|\^\\[\[{]|\^&\w+=|"%"|[{\[]""[^"\s]|[^\\\s"]"":|[^\\\s]"""|=""[^$\s"]|: ""\w|%[A-Z_]{3,}[A-Z\d_]*%|(?i:^\s*(@echo|set\s+"?\w+=)|\bcurl\.exe\b)"#,
    )
});
static DOUBLED_QUOTE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"[^\s\\]""[^\s$]"#));
static POSIX_VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"[^\\^]\$\{?[A-Z][A-Z_\d]+\b"));

impl Dialect {
    pub fn of(text: &str) -> Self {
        let sign =
            TOKEN.captures_iter(text).find(|found| found.name("cmd").or(found.name("posix")).is_some());
        let (is_cmd, is_posix) =
            sign.map_or((false, false), |found| (found.name("cmd").is_some(), found.name("posix").is_some()));
        match () {
            () if is_cmd || text.contains("^\\^\"") => Self::Cmd,
            () if POWERSHELL.is_match(text) && !text.contains("'\\''") && !text.contains(" \\\n") => {
                Self::PowerShell
            }
            () if is_posix => Self::Posix,
            () if CMD.is_match(text)
                && (text.contains(" ^\n") || text.contains("\"%\"") || !POSIX_VARIABLE.is_match(text)) =>
            {
                Self::Cmd
            }
            () if DOUBLED_QUOTE.is_match(text) => Self::PosixOrCmd,
            () => Self::Posix,
        }
    }
}

/// There, and not at the prompt, `%%` stands for `%`.
pub(super) fn is_batch_file(name: &str, text: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name.ends_with(".bat") || name.ends_with(".cmd") || text.trim_start().starts_with('@')
}
