//! Detects the kind of a file from its contents, since its name often does not say.

#[cfg(test)]
mod tests;
mod unsupported;

use std::sync::LazyLock;

use plimsoll_model::Invalid;
use regex::Regex;

use crate::regexes::pattern;

/// What identifies a kind is at the start of a file, or in a file no larger than this.
const MAX_INSPECTED_BYTES: usize = 4_000_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Jmx,
    Taurus,
    Har,
    Curl,
    UrlList,
}

static HAR: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^\{\s*"log"\s*:"#));
static TAURUS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?m)^["']?(execution|included-configs)["']?\s*:|[{,]\s*"execution"\s*:\s*[\[{]|^\s+(requests|script)\s*:"#,
    )
});
/// No other tool's file has these at its top level.
static CERTAINLY_TAURUS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?m)^["']?(execution|included-configs)["']?\s*:|^\s*\{?\s*"execution"\s*:\s*[\[{]"#)
});
static PLIMSOLL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?m)^\s*(steps\s*:\s*($|\[|#)|(variants|matrix|target)\s*:)"#));
/// A plan's bodies and an experiment's commands may look like anything.
static CERTAINLY_PLIMSOLL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?m)^(steps|variants|matrix|target)\s*:|^scenarios\s*:(?s:.*)\bsteps\s*:|\A\s*\{\s*"?(steps|base|format)"?\s*:"#,
    )
});
static CURL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(\$ )?((\w+=|export |echo |cat |cd ).*[;&|]\s*)?(sudo |time )?(\S*[/\\]bin[/\\])?(?i:curl(\.exe)?)\s",
    )
});
static YAML: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^(["']?[\w-]+["']?\s*:(\s|$)|- |---|[{\[<%])"#));
static URL_LINE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"^"?(([A-Z]+ +)?((?i:https?://)|/($|[^/*])|[\w.-]+(:\d+|/|\.\w+($|\?| +[A-Z]+\b)))|\w+\s*=|\$[({]?\w|localhost)"#,
    )
});

impl Kind {
    /// `None` for what is not another tool's, such as a plan of our own, and for what cannot be read.
    pub fn of(name: &str, bytes: &[u8]) -> Option<Self> {
        Self::recognise(name, bytes).ok().flatten()
    }

    /// The same, but an error names a format that is known and cannot be read.
    pub fn recognise(name: &str, bytes: &[u8]) -> Result<Option<Self>, Invalid> {
        let text = plimsoll_formats::decode_lossy(&bytes[..bytes.len().min(MAX_INSPECTED_BYTES)])
            .replace("\n\n", "\n");
        let lines = || text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        let first = lines().next().unwrap_or_default();
        let has_extension = |ending: &str| name.to_ascii_lowercase().ends_with(ending);
        if has_extension(".jmx") || (first.starts_with('<') && text.contains("<jmeterTestPlan")) {
            return Ok(Some(Self::Jmx));
        }
        if HAR.is_match(text.trim_start()) {
            return Ok(Some(Self::Har));
        }
        let is_yaml = YAML.is_match(first) || has_extension(".yaml") || has_extension(".yml");
        let is_curl = |line: &str| CURL.is_match(line) && !line.contains(" -Uri ");
        if is_curl(first) || (!is_yaml && unsupported::by_name(name).is_none() && lines().any(is_curl)) {
            return Ok(Some(Self::Curl));
        }
        // The bodies in a list may look like anything too.
        let is_known = if is_yaml {
            CERTAINLY_PLIMSOLL.is_match(&text) || CERTAINLY_TAURUS.is_match(&text)
        } else {
            first.starts_with("http://") || first.starts_with("https://")
        };
        if !is_known && let Some(refusal) = unsupported::by_contents(&text) {
            return Err(refusal);
        }
        // A REST client's file may be only lines of METHOD URL.
        let is_list = URL_LINE.is_match(first) || (!is_yaml && lines().any(|line| URL_LINE.is_match(line)));
        if let Some(refusal) =
            unsupported::by_name(name).filter(|_| !lines().all(|line| line.contains(" http")))
        {
            return Err(refusal);
        }
        Ok(match () {
            () if has_extension(".har") => Some(Self::Har),
            () if is_list => Some(Self::UrlList),
            () if TAURUS.is_match(&text)
                && (!PLIMSOLL.is_match(&text) || text.lines().any(|line| line.starts_with("execution:"))) =>
            {
                Some(Self::Taurus)
            }
            () if has_extension(".txt") && !is_yaml && !first.is_empty() => Some(Self::UrlList),
            () => None,
        })
    }
}
