//! Assertions, as a step's `expect`.

use plimsoll_formats::plan::schema::{Expect, Extract};
use plimsoll_formats::template::escape;
use plimsoll_model::plan::script::JsonStyle::{Items, Quoted, Trimmed};

use super::search;
use crate::builder;
use crate::jmeter::dialects;
use crate::jmeter::eval::Evaluator;
use crate::jmeter::log::Reason;
use crate::jmeter::tree::{Assertion, Http, MatchRule, ResponseAssertion, Samples, Search, SizeOf, Subject};

/// What one sampler's assertions check.
#[derive(Default)]
pub(super) struct Checks {
    expect: Expect,
    ignores_status: bool,
    within_ms: Option<f64>,
    total_bytes: Option<SizeLimit>,
    head_bytes: Option<SizeLimit>,
    body_bytes: Option<SizeLimit>,
}

#[derive(Clone, Copy)]
enum SizeLimit {
    Between(u64, u64),
    Not(u64),
}

impl SizeLimit {
    fn new(operator: &str, size: u64) -> Self {
        match operator {
            "!=" if size > 0 => Self::Not(size),
            "!=" | ">" => Self::Between(size + 1, u64::MAX),
            ">=" => Self::Between(size, u64::MAX),
            "<" => size.checked_sub(1).map_or(Self::Between(1, 0), |max| Self::Between(0, max)),
            "<=" => Self::Between(0, size),
            _ => Self::Between(size, size),
        }
    }

    fn and(self, other: Option<Self>) -> Result<Self, Reason> {
        let both = match (self, other) {
            (_, None) => self,
            (Self::Between(a, b), Some(Self::Between(c, d))) => Self::Between(a.max(c), b.min(d)),
            _ => {
                return Err(
                    "a size with != cannot be combined with another assertion on the same size".to_owned()
                );
            }
        };
        match both {
            Self::Between(min, max) if min > max => Err("no size could pass".to_owned()),
            _ => Ok(both),
        }
    }

    fn render(self) -> String {
        match self {
            Self::Between(min, u64::MAX) => format!("{min}.."),
            Self::Between(min, max) => format!("{min}..{max}"),
            Self::Not(size) => format!("not {size}"),
        }
    }
}

impl Checks {
    pub fn finish(mut self, after_extract: bool) -> Option<Box<Expect>> {
        if self.ignores_status && self.expect.status.is_none() {
            self.expect.status.get_or_insert_default().push("any");
        }
        let [total_bytes, head_bytes, bytes] =
            [self.total_bytes, self.head_bytes, self.body_bytes].map(|limit| Some(limit?.render().into()));
        let within = self.within_ms.map(|ms| builder::time(ms / 1e3).into());
        let expect = Expect { total_bytes, head_bytes, bytes, within, after_extract, ..self.expect };
        (expect != Expect::default()).then(|| Box::new(expect))
    }

    pub fn add(&mut self, eval: &mut Evaluator, assertion: &Assertion, http: &Http) -> Result<(), Reason> {
        match assertion {
            Assertion::Response(assertion) => self.add_response_assertion(eval, assertion, http)?,
            Assertion::Duration(ms) => {
                let ms = eval.number(ms)?.filter(|ms| *ms >= 1.0);
                self.within_ms = self.within_ms.into_iter().chain(ms).reduce(f64::min);
            }
            Assertion::Size { of, operator, size } => {
                let size = eval.number(size)?.ok_or("the assertion has no size")?;
                self.add_size(*of, SizeLimit::new(operator, size as u64))?;
            }
            Assertion::Path { subject, search: target, value, negated } => {
                let source = search::source(eval, subject, Samples::Main, http)?;
                let mut search = search::with_target(eval, source, target)?;
                if let (Search::Json(_), Some((value, is_regex))) = (target, value) {
                    let (regex, style) = match is_regex {
                        true => (search::pattern(eval, value, true)?.template(), vec![Items, Trimmed]),
                        false => (json_value_regex(eval, value)?, vec![Items, Quoted, Trimmed]),
                    };
                    (search.regex, search.style) = (Some(format!("^(?:{regex})$")), style);
                }
                self.add_search(search, *negated);
            }
        }
        Ok(())
    }

    fn add_search(&mut self, search: Extract, negated: bool) {
        if negated { &mut self.expect.misses } else { &mut self.expect.finds }.push(search.into());
    }

    fn add_size(&mut self, of: SizeOf, limit: SizeLimit) -> Result<(), Reason> {
        let known = match of {
            SizeOf::Response => &mut self.total_bytes,
            SizeOf::Headers => &mut self.head_bytes,
            SizeOf::Body => &mut self.body_bytes,
            // A plan has no key for the length of these, so it becomes a regular expression.
            SizeOf::Status | SizeOf::Message => {
                let (min, max, negated) = match limit.and(None)? {
                    SizeLimit::Between(min, max) => (min, max, false),
                    SizeLimit::Not(size) => (size, size, true),
                };
                let max = if max < 1_000 { max.to_string() } else { String::new() };
                let (status, regex) = (matches!(of, SizeOf::Status), Some(format!("^.{{{min},{max}}}$")));
                self.add_search(Extract { status, reason: !status, regex, ..Extract::default() }, negated);
                return Ok(());
            }
        };
        *known = Some(limit.and(*known)?);
        Ok(())
    }

    fn add_response_assertion(
        &mut self,
        eval: &mut Evaluator,
        assertion: &ResponseAssertion,
        http: &Http,
    ) -> Result<(), Reason> {
        let &ResponseAssertion { ref subject, samples, rule, negated, .. } = assertion;
        if matches!(subject, Subject::Request | Subject::RequestHeaders) && rule == MatchRule::Equals {
            return Err(
                "a request cannot be compared whole with JMeter's text of it; use Substring".to_owned()
            );
        }
        let source = search::source(eval, subject, samples, http)?;
        // Ignore Status makes the sample a success, whatever the assertions before it have found.
        if assertion.ignores_status && samples != Samples::Sub {
            *self = Self { ignores_status: true, ..Self::default() };
        }
        let patterns: Vec<&str> =
            assertion.patterns.iter().map(String::as_str).filter(|it| !it.is_empty()).collect();
        let (any, is_final_response) = (assertion.any && patterns.len() > 1, source.responses.is_none());
        let is_status_list = *subject == Subject::Status && !negated && (any || patterns.len() == 1);
        if is_status_list && is_final_response && self.can_expect_statuses(&patterns, http) {
            patterns.into_iter().for_each(|status| self.expect.status.get_or_insert_default().push(status));
            return Ok(());
        }

        let is_body = *subject == Subject::Body && is_final_response;
        let is_regex = matches!(rule, MatchRule::Matches | MatchRule::Contains);
        let is_anchored = matches!(rule, MatchRule::Matches | MatchRule::Equals);
        let (mut regexes, mut accepts_empty) = (Vec::new(), true);
        for pattern in patterns {
            if is_body && !any && !is_anchored && (!is_regex || dialects::is_literal(pattern)) {
                let text = eval.text(pattern)?.template();
                let key = if negated { &mut self.expect.lacks } else { &mut self.expect.contains };
                key.get_or_insert_default().push(text);
                accepts_empty = false;
            } else {
                let regex = search::pattern(eval, pattern, is_regex)?.template();
                accepts_empty &= regex::Regex::new(&regex).is_ok_and(|regex| regex.is_match(""));
                regexes.push(if is_anchored { format!("^(?:{regex})$") } else { regex });
            }
        }
        if any {
            regexes = vec![any_of(&regexes, negated)];
        }
        // JMeter fails an empty body without looking at the patterns.
        regexes.extend((accepts_empty && !negated && *subject == Subject::Body).then(|| "(?s).".to_owned()));
        for regex in regexes {
            match is_body && !negated {
                true => self.expect.matches.get_or_insert_default().push(regex),
                false => self.add_search(Extract { regex: Some(regex), ..source.clone() }, negated),
            }
        }
        Ok(())
    }

    /// In a plan, an expected redirect is not followed and an expected error is allowed, which JMeter may not mean.
    fn can_expect_statuses(&self, patterns: &[&str], http: &Http) -> bool {
        let means_the_same = |status: u16| match status {
            100..300 => true,
            300..400 => !http.follows_redirects(),
            400..1_000 => self.ignores_status,
            _ => false,
        };
        self.expect.status.is_none() && patterns.iter().all(|status| status.parse().is_ok_and(means_the_same))
    }
}

/// One regular expression for patterns joined by Or. Negated, some pattern is missing unless all are found.
fn any_of(regexes: &[String], negated: bool) -> String {
    if negated {
        format!("^{}", regexes.iter().map(|regex| format!("(?=(?s:.*?)(?:{regex}))")).collect::<String>())
    } else {
        regexes.iter().map(|regex| format!("(?:{regex})")).collect::<Vec<_>>().join("|")
    }
}

/// A regular expression for an expected value as JMeter reads it: as JSON, or else as a string without its quotes.
fn json_value_regex(eval: &mut Evaluator, source: &str) -> Result<String, Reason> {
    let text = eval.text(source.trim())?;
    if !text.is_literal() {
        let value = text.regex_escaped().template();
        return Ok(format!(r#"{value}|"(?!(?:-?\d+(?:\.\d+)?|true|false|null)"){value}""#));
    }
    let text = text.known_prefix();
    let json = match serde_json::from_str(&text) {
        Ok(serde_json::Value::String(inner)) => format!("\"{inner}\""),
        Ok(value) => value.to_string(),
        Err(_) => format!(
            "\"{}\"",
            text.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')).unwrap_or(&text)
        ),
    };
    Ok(escape(&regex::escape(&json)))
}
