//! Assertions, as a step's `expect`.

use indexmap::IndexMap;

use super::text::Piece;
use super::{Gap, Lowering};
use crate::draft::{self, Map};
use crate::jmeter::dialects;
use crate::jmeter::tree::{Assertion, Http, Measured, Rule, Samples, Search, Subject};

/// All that a sampler's assertions ask.
#[derive(Default)]
pub(super) struct Checks {
    /// An assertion has told JMeter to ignore the status.
    any_status: bool,
    statuses: Vec<String>,
    texts: Map,
    finds: Vec<Map>,
    misses: Vec<Map>,
    within: Option<f64>,
    /// The least and the most, by the plan's key.
    sizes: IndexMap<&'static str, (u64, u64)>,
    /// The one size that fails, for the keys that have no other limit.
    wrong_sizes: IndexMap<&'static str, u64>,
}

impl Checks {
    fn search(&mut self, negated: bool, finder: Map) {
        if negated { &mut self.misses } else { &mut self.finds }.push(finder);
    }

    pub fn written(self) -> Map {
        let mut expect =
            Map::default().with_any("status", (self.any_status && self.statuses.is_empty()).then_some("any"));
        self.statuses.into_iter().for_each(|status| expect.add("status", status));
        expect.entries.extend(self.texts.entries);
        for (key, (least, most)) in self.sizes {
            expect.set(key, if most == u64::MAX { format!("{least}..") } else { format!("{least}..{most}") });
        }
        self.wrong_sizes.into_iter().for_each(|(key, size)| expect.set(key, format!("not {size}")));
        expect
            .with_any("finds", Some(self.finds))
            .with_any("misses", Some(self.misses))
            .with_any("within", self.within.map(|ms| draft::time(ms / 1e3)))
    }
}

impl Lowering<'_> {
    pub(super) fn assertion(
        &mut self,
        assertion: &Assertion,
        http: &Http,
        checks: &mut Checks,
    ) -> Result<(), Gap> {
        match assertion {
            Assertion::Duration(ms) => {
                checks.within = checks
                    .within
                    .into_iter()
                    .chain(self.number(ms)?.filter(|ms| *ms >= 1.0))
                    .reduce(f64::min);
            }
            Assertion::Size(measured, sign, size) => self.size(*measured, sign, size, checks)?,
            Assertion::Finds { subject, search, value, negated } => {
                let finder = self.subject(subject, Samples::Main, http)?;
                let mut finder = self.search(finder, search)?;
                if let (Search::Json(_), Some((value, is_regex))) = (search, value) {
                    let regex = if *is_regex {
                        self.pattern(value, true)?.template()
                    } else {
                        self.json_value(value)?
                    };
                    let style =
                        if *is_regex { vec!["items", "trimmed"] } else { vec!["items", "quoted", "trimmed"] };
                    finder = finder.with("style", style).with("regex", format!("^(?:{regex})$"));
                }
                checks.search(*negated, finder);
            }
            Assertion::Text { .. } => self.response_assertion(assertion, http, checks)?,
        }
        Ok(())
    }

    fn size(&mut self, measured: Measured, sign: &str, size: &str, checks: &mut Checks) -> Result<(), Gap> {
        let size = self.number(size)?.ok_or("the assertion has no size")? as u64;
        let (least, most) = match sign {
            "!=" if size == 0 => (1, u64::MAX),
            ">" => (size + 1, u64::MAX),
            ">=" => (size, u64::MAX),
            "<" => size.checked_sub(1).map_or((1, 0), |most| (0, most)),
            "<=" => (0, size),
            _ => (size, size),
        };
        let key = match measured {
            Measured::Response => "total_bytes",
            Measured::Headers => "head_bytes",
            Measured::Body => "bytes",
            Measured::Status => "status",
            Measured::Message => "reason",
        };
        let is_negated = sign == "!=" && size > 0;
        if checks.wrong_sizes.contains_key(key) || (is_negated && checks.sizes.contains_key(key)) {
            return Err("a size with != cannot go with another assertion on the same size".to_owned());
        }
        let (least, most) =
            checks.sizes.get(key).map_or((least, most), |known| (least.max(known.0), most.min(known.1)));
        if least > most {
            return Err("no size could pass".to_owned());
        }
        if let Measured::Status | Measured::Message = measured {
            let most = if most < 1_000 { most.to_string() } else { String::new() };
            let regex = format!("^.{{{least},{most}}}$");
            checks.search(is_negated, Map::default().with(key, true).with("regex", regex));
        } else if is_negated {
            checks.wrong_sizes.insert(key, size);
        } else {
            checks.sizes.insert(key, (least, most));
        }
        Ok(())
    }

    /// A regular expression for a value as JMeter reads it: as JSON, or else as a string that lacks its quotes.
    fn json_value(&mut self, written: &str) -> Result<String, Gap> {
        let text = self.text(written.trim())?;
        if text.0.iter().any(|piece| matches!(piece, Piece::Slot(_))) {
            let value = text.regex_escaped().template();
            return Ok(format!(r#"{value}|"(?!(?:-?\d+(?:\.\d+)?|true|false|null)"){value}""#));
        }
        let text = text.beginning();
        let json = match serde_json::from_str(&text) {
            Ok(serde_json::Value::String(inner)) => format!("\"{inner}\""),
            Ok(value) => value.to_string(),
            Err(_) => format!(
                "\"{}\"",
                text.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')).unwrap_or(&text)
            ),
        };
        Ok(draft::literal(&regex::escape(&json)))
    }

    fn response_assertion(
        &mut self,
        assertion: &Assertion,
        http: &Http,
        checks: &mut Checks,
    ) -> Result<(), Gap> {
        let Assertion::Text { subject, samples, patterns, rule, negated, any, ignores_status } = assertion
        else {
            return Ok(());
        };
        if matches!(subject, Subject::Request | Subject::RequestHeaders) && *rule == Rule::Equals {
            return Err(
                "a request cannot be compared whole with JMeter's text of it; use Substring".to_owned()
            );
        }
        let finder = self.subject(subject, *samples, http)?;
        // It makes the sample a success, whatever the assertions before it have found.
        if *ignores_status && *samples != Samples::Subs {
            *checks = Checks { any_status: true, ..Checks::default() };
        }
        let patterns: Vec<&String> = patterns.iter().filter(|pattern| !pattern.is_empty()).collect();
        let (is_regex, is_whole) =
            (matches!(rule, Rule::Matches | Rule::Contains), matches!(rule, Rule::Matches | Rule::Equals));
        let (any, is_of_final) = (*any && patterns.len() > 1, finder.get("responses").is_none());
        // In a plan, to expect a redirect is to leave it unfollowed, and to expect an error is to allow it.
        let may_be_expected = |status: u16| match status {
            100..300 => true,
            300..400 => !http.follows_redirects(),
            400..1_000 => checks.any_status,
            _ => false,
        };
        let are_statuses = patterns.iter().all(|status| status.parse().is_ok_and(may_be_expected));
        if *subject == Subject::Status
            && are_statuses
            && is_of_final
            && !negated
            && (any || patterns.len() == 1)
            && checks.statuses.is_empty()
        {
            checks.statuses = patterns.into_iter().cloned().collect();
            return Ok(());
        }
        let is_body = *subject == Subject::Body && is_of_final;
        let (mut regexes, mut takes_nothing) = (Vec::new(), true);
        for pattern in patterns {
            if is_body && !any && !is_whole && (!is_regex || dialects::is_plain(pattern)) {
                checks.texts.add(if *negated { "lacks" } else { "contains" }, self.text(pattern)?.template());
                takes_nothing = false;
                continue;
            }
            let regex = self.pattern(pattern, is_regex)?.template();
            takes_nothing &= regex::Regex::new(&regex).is_ok_and(|regex| regex.is_match(""));
            regexes.push(if is_whole { format!("^(?:{regex})$") } else { regex });
        }
        if any {
            // Some pattern is missing unless all are there.
            let all = regexes.iter().map(|regex| format!("(?=(?s:.*?)(?:{regex}))")).collect::<String>();
            let some = regexes.iter().map(|regex| format!("(?:{regex})")).collect::<Vec<_>>().join("|");
            regexes = vec![if *negated { format!("^{all}") } else { some }];
        }
        // JMeter fails an empty text without looking at the patterns.
        regexes.extend((takes_nothing && !negated && *subject == Subject::Body).then(|| "(?s).".to_owned()));
        for regex in regexes {
            match is_body && !negated {
                true => checks.texts.add("matches", regex),
                false => checks.search(*negated, finder.clone().with("regex", regex)),
            }
        }
        Ok(())
    }
}
