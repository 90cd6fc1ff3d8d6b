//! Tells what a file is from what is in it, since its name often does not say.

use std::sync::LazyLock;

use regex::Regex;

use crate::pattern;

/// What tells a kind is at the start of a file, or in a file no larger than this.
const MOST_LOOKED_AT: usize = 4_000_000;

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
static OURS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?m)^\s*(steps\s*:\s*($|\[|#)|(variants|matrix|target)\s*:)"#));
static CURL: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(\$ )?curl(\.exe)?\s"));
static LISTED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(([A-Z]+ +)?(?i:https?://|/($|[^/*]))|\w+\s*=|\$[({]?\w|([\w-]+(\.[\w-]+)+|localhost)(:\d+)?(/|$| +[A-Z]+\b))",
    )
});

impl Kind {
    /// `None` for what is no other tool's, such as a plan of our own.
    pub fn of(name: &str, bytes: &[u8]) -> Option<Self> {
        let text = plimsoll_formats::glimpse(&bytes[..bytes.len().min(MOST_LOOKED_AT)]);
        let first = text
            .lines()
            .map(str::trim)
            .find(|line| !line.is_empty() && !line.starts_with('#'))
            .unwrap_or_default();
        let ends = |ending: &str| name.to_ascii_lowercase().ends_with(ending);
        Some(match () {
            () if ends(".jmx") || (first.starts_with('<') && text.contains("<jmeterTestPlan")) => Self::Jmx,
            () if ends(".har") || HAR.is_match(text.trim_start()) => Self::Har,
            () if CURL.is_match(first) => Self::Curl,
            () if LISTED.is_match(first) => Self::UrlList,
            () if TAURUS.is_match(&text)
                && (!OURS.is_match(&text) || text.lines().any(|line| line.starts_with("execution:"))) =>
            {
                Self::Taurus
            }
            () => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_known_by_its_contents() {
        for (text, kind) in [
            ("\u{feff}<?xml version=\"1.0\"?>\n<jmeterTestPlan>", Some(Kind::Jmx)),
            ("\u{feff}{\r\n \"log\": {", Some(Kind::Har)),
            ("# a list\n\nHOST=a.test\n", Some(Kind::UrlList)),
            ("a.test:81/x POST a=1", Some(Kind::UrlList)),
            ("#!/bin/sh\ncurl \\\n http://a.test", Some(Kind::Curl)),
            ("---\nexecution:\n- steps: 3", Some(Kind::Taurus)),
            ("{\"execution\": [{}]}", Some(Kind::Taurus)),
            ("scenarios:\n  a:\n    requests: [/]", Some(Kind::Taurus)),
            ("scenarios:\n  a:\n    steps:\n    - post: /\n      json:\n        requests: 1", None),
            ("target: http://a.test/\noptions:\n  requests: 5", None),
            ("{\"format\": 1, \"requests\": {}}", None),
            ("{\n  \"format\": 1,\n  \"requests\": {}}", None),
        ] {
            assert_eq!(Kind::of("file", text.as_bytes()), kind, "{text}");
        }
    }
}
