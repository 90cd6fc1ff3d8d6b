//! Conversions from the Java dialects of regular expressions, JSONPath, XPath, and date and number formats.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::regexes::pattern;

/// Java treats some characters as literals that are special in the `regex` crate.
pub(super) fn regex(java: &str) -> String {
    static COUNT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\{\d+(,\d*)?\}"));
    let (mut converted, mut rest, mut in_class) = (String::new(), java, false);
    while let Some(c) = rest.chars().next() {
        let next = rest[c.len_utf8()..].chars().next();
        let mut length = c.len_utf8();
        match (c, next) {
            ('\\', Some('Q')) => {
                let quoted = rest[2..].split("\\E").next().unwrap_or_default();
                converted.push_str(&regex::escape(quoted));
                length = rest.len().min(quoted.len() + 4);
            }
            ('\\', Some('p' | 'P' | 'x'))
                if let Some(end) = rest.find('}').filter(|_| rest[2..].starts_with('{')) =>
            {
                converted.push_str(&rest[..=end]);
                length = end + 1;
            }
            ('\\', Some(escaped)) => {
                match escaped {
                    'Z' => converted.push('$'),
                    _ if escaped.is_ascii_alphanumeric() => converted.extend([c, escaped]),
                    _ => converted.push_str(&regex::escape(escaped.encode_utf8(&mut [0; 4]))),
                }
                length += escaped.len_utf8();
            }
            ('{', _) if let Some(count) = COUNT.find(rest).filter(|_| !in_class) => {
                converted.push_str(count.as_str());
                length = count.end();
            }
            ('{' | '}', _) => converted.extend(['\\', c]),
            ('[' | '&' | '~', _) if in_class && next != Some(':') => converted.extend(['\\', c]),
            _ => {
                in_class = c == '[' || (in_class && c != ']');
                converted.push(c);
            }
        }
        rest = &rest[length..];
    }
    converted
}

pub(super) fn is_literal(regex: &str) -> bool {
    !regex.contains(['\\', '.', '*', '+', '?', '(', ')', '[', ']', '{', '}', '|', '^', '$'])
}

/// Converts an extractor's template: `$2$-$1$` becomes `$2-$1`.
pub(super) fn groups(template: &str) -> String {
    static GROUP: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$(\d+)\$(\w?)|\$"));
    let convert = |found: &Captures| match (found.get(1), found.get(2).map_or("", |next| next.as_str())) {
        (Some(number), "") => format!("${}", number.as_str()),
        (Some(number), next) => format!("${{{}}}{next}", number.as_str()),
        (None, _) => "$$".to_owned(),
    };
    GROUP.replace_all(template, convert).into_owned()
}

/// Jayway's paths may have a dot before a bracket, and any name after a dot.
pub(super) fn json_path(jayway: &str) -> String {
    static LOOSE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"'[^']*'|"[^"]*"|(\.?)\.(?:\[|([\w$@]*[-$@:][\w$@:-]*))"#));
    let strict = |found: &Captures| match (found.get(1).map(|dot| dot.as_str().repeat(2)), found.get(2)) {
        (Some(dots), Some(name)) => format!("{dots}['{}']", name.as_str()),
        (Some(dots), None) => format!("{dots}["),
        (None, _) => found[0].to_owned(),
    };
    LOOSE.replace_all(jayway.trim(), strict).into_owned()
}

/// The CSS selector and the attribute of an XPath that only descends, by names and attributes.
pub(super) fn css_of_xpath(xpath: &str) -> Option<(String, String)> {
    static STEP: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"^(//?)([\w:.-]+|\*)((?:\[(?:[^\]'"]|'[^']*'|"[^"]*")*\])*)"#));
    static TEST: LazyLock<Regex> = LazyLock::new(|| {
        let (name, text) = (r"@([\w-]+)\s*", r#"\s*('[^']*'|"[^"]*")"#);
        pattern(&format!(
            r"^(?:\[|and\s+)\s*(?:(\d+)|{name}(?:={text})?|(contains|starts-with)\(\s*{name},{text}\s*\))\s*\]?"
        ))
    });
    let xpath = xpath.trim();
    let xpath = xpath
        .strip_prefix("string(")
        .and_then(|inner| inner.strip_suffix(')'))
        .unwrap_or(xpath)
        .trim_start_matches('.');
    let (mut rest, attribute) = xpath
        .rsplit_once("/@")
        .filter(|(_, name)| !name.contains([']', '*']))
        .unwrap_or((xpath.trim_end_matches("/text()"), ""));
    let mut css = String::new();
    while !rest.is_empty() {
        let step = STEP.captures(rest)?;
        if step[2].contains("::") || step[2].starts_with('.') {
            return None;
        }
        css.extend([
            if css.is_empty() {
                ""
            } else if &step[1] == "/" {
                " > "
            } else {
                " "
            },
            &step[2].replace(':', "\\:").replace('.', "\\."),
        ]);
        let mut tests = &step[3];
        while !tests.is_empty() {
            let test = TEST.captures(tests)?;
            let part = |index| test.get(index).map(|part| part.as_str());
            css += &match (part(1), part(2), part(3), part(4)) {
                // After another test, a number counts only those that passed it, which CSS cannot express.
                (Some(_), ..) if tests.len() < step[3].len() => return None,
                (Some(number), ..) => format!(":nth-of-type({number})"),
                (_, Some(name), Some(text), _) => format!("[{name}={text}]"),
                (_, Some(name), ..) => format!("[{name}]"),
                (.., how) => {
                    format!("[{}{}={}]", &test[5], if how == Some("contains") { '*' } else { '^' }, &test[6])
                }
            };
            tests = &tests[test[0].len()..];
        }
        rest = &rest[step[0].len()..];
    }
    (!css.is_empty()).then(|| (css, attribute.to_owned()))
}

/// Converts a `SimpleDateFormat` pattern to a `strftime` format.
pub(super) fn date_format(java: &str) -> Option<String> {
    let mut rest = match java {
        "YMD" => "yyyyMMdd",
        "HMS" => "HHmmss",
        "YMDHMS" => "yyyyMMdd-HHmmss",
        other => other,
    };
    let mut converted = String::new();
    while let Some(c) = rest.chars().next() {
        let mut length = rest.len() - rest.trim_start_matches(c).len();
        match (c, length) {
            ('\'', 1) => {
                let quoted = rest[1..].split('\'').next()?;
                converted += &quoted.replace('%', "%%");
                length = rest.len().min(quoted.len() + 2);
            }
            _ if !c.is_ascii_alphabetic() => {
                converted += &rest[..length].replace('%', "%%").replace("''", "'")
            }
            ('y' | 'Y' | 'u', 2) => converted += "%y",
            ('y' | 'Y' | 'u', _) => converted += "%Y",
            ('M', 3) => converted += "%b",
            ('M', 4..) => converted += "%B",
            ('E', ..4) => converted += "%a",
            ('E', _) => converted += "%A",
            ('a', _) => converted += "%p",
            ('S', 1..10) => converted += &format!("%{length}f"),
            ('Z', _) | ('X', 2) => converted += "%z",
            ('X', 3) => converted += "%:z",
            ('z', _) => converted += "%Z",
            (_, 1 | 2) => {
                converted.extend([if length == 1 { "%-" } else { "%" }, &"mdHIMS"["MdHhms".find(c)?..][..1]])
            }
            _ => return None,
        }
        rest = &rest[length..];
    }
    Some(converted)
}

/// The prefix, minimum digits and suffix of a `DecimalFormat` pattern for integers.
pub(super) fn number_format(java: &str) -> Option<(String, usize, String)> {
    static FORMAT: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^((?:'[^']*'|[^#0'])*)#*(0*)((?:'[^']*'|[^#0'])*)$"));
    let parts = FORMAT.captures(java)?;
    Some((parts[1].replace('\'', ""), parts[2].len(), parts[3].replace('\'', "")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn literals_in_java_stay_literals() {
        assert_eq!(
            regex(r#"{"a":\"(\d{2,})\"}\<b\>[^[\]]\Qa.b\E\p{L}"#),
            r#"\{"a":"(\d{2,})"\}<b>[^\[\]]a\.b\p{L}"#
        );
        assert_eq!(groups("$2$-$1$x$"), "$2-${1}x$$");
        assert_eq!(json_path("$.[0].a-b..[1][?(@.c=='x.y-z')]..d"), "$[0]['a-b']..[1][?(@.c=='x.y-z')]..d");
    }

    #[test]
    fn a_simple_xpath_is_a_selector() {
        let css = |xpath| css_of_xpath(xpath).map(|(css, attribute)| format!("{css}|{attribute}"));
        assert_eq!(
            css("//form[2]//input[@name='a]' and @id]/@value").unwrap(),
            "form:nth-of-type(2) input[name='a]'][id]|value"
        );
        assert_eq!(css("/s:a/b[contains(@c,\"d\")]/text()").unwrap(), "s\\:a > b[c*=\"d\"]|");
        for unsupported in [
            "//a[text()='b']",
            "//a/..",
            "count(//a)",
            "//a/following-sibling::b",
            "//a[@b][1]",
            "//a|//b",
            "",
        ] {
            assert_eq!(css(unsupported), None, "{unsupported}");
        }
    }

    #[test]
    fn formats_keep_their_fields() {
        assert_eq!(date_format("yyyy-MM-d'T'HH:mm:ss.SSS %").unwrap(), "%Y-%m-%-dT%H:%M:%S.%3f %%");
        assert_eq!(date_format("G"), None);
        assert_eq!(number_format("user_'#'000x"), Some(("user_#".to_owned(), 3, "x".to_owned())));
        assert_eq!(number_format("0.00"), None);
    }
}
