//! A request's extractors and assertions.

use plimsoll_model::Invalid;

use super::Reader;
use super::keys::Section;
use super::value::Value;
use crate::jmeter::tree::{Assertion, Element, Extractor, Kind, Rule, Samples, Search, Subject};

/// In the order in which Taurus has them run.
const EXTRACTORS: [&str; 5] =
    ["extract-boundary", "extract-regexp", "extract-jsonpath", "extract-css-jquery", "extract-xpath"];
const ASSERTIONS: [&str; 3] = ["assert", "assert-jsonpath", "assert-xpath"];

impl Reader<'_> {
    pub(super) fn extractors_and_assertions(&mut self, request: &Value) -> Result<Vec<Element>, Invalid> {
        let mut elements = Vec::new();
        for key in EXTRACTORS {
            let Some(all) = request.get(key) else { continue };
            if !all.is_map() {
                return Err(all.refuse(
                    format!("{key} names no variable"),
                    "write it as a map of names, without dashes",
                ));
            }
            for (name, written) in all.entries() {
                elements.push(Element::new(
                    "",
                    &written.place,
                    self.extractor(key, name, written)?,
                    Vec::new(),
                ));
                self.account_for(written, Section::Extractor);
            }
        }
        for key in ASSERTIONS {
            for written in request.list(key) {
                elements.push(Element::new("", &written.place, self.assertion(key, written)?, Vec::new()));
                self.account_for(written, Section::Assertion);
            }
        }
        Ok(elements)
    }

    /// Each kind has its own words for its subjects, and takes any other word for the body.
    fn subject(&mut self, kind: &str, written: &Value) -> Result<Subject, String> {
        let word = written.text("subject").unwrap_or_default();
        Ok(match (kind, &word.to_lowercase()[..]) {
            (_, "" | "body") => Subject::Body,
            ("extract-regexp" | "assert", "headers") | ("extract-boundary", "response-headers") => {
                Subject::Headers
            }
            ("extract-regexp" | "assert", "http-code") | ("extract-boundary", "code") => Subject::Status,
            ("extract-regexp" | "extract-boundary", "url") => Subject::Url,
            ("extract-boundary", "body-unescaped") => Subject::UnescapedBody,
            ("extract-boundary", "message") => Subject::Message,
            ("extract-boundary", "body-as-document" | "request-headers") => {
                return Err(format!("the subject {word} is not supported"));
            }
            _ => {
                let cause =
                    format!("{word:?} is not a subject of {kind}, so the body is searched, as in Taurus");
                self.remarks.warn(&written.place, cause);
                Subject::Body
            }
        })
    }

    fn extractor(&mut self, kind: &str, name: &str, written: &Value) -> Result<Kind, Invalid> {
        let needed = |key| written.needed(key).map(Value::to_string);
        let (search, number) = match kind {
            "extract-boundary" => (Search::Between(needed("left")?, needed("right")?), "1"),
            "extract-regexp" => {
                let template = written.text("template").unwrap_or("1".to_owned());
                let template =
                    if template.parse::<u32>().is_ok() { format!("${template}$") } else { template };
                (Search::Regex { pattern: needed("regexp")?, template }, "1")
            }
            "extract-jsonpath" => (Search::Json(needed("jsonpath")?), "0"),
            "extract-css-jquery" => {
                let attribute = written.text("attribute").unwrap_or_default();
                (Search::Css { selector: needed("expression")?, attribute }, "0")
            }
            _ => (Search::Xpath(needed("xpath")?), "-1"),
        };
        let number = written.text("match-no").unwrap_or(number.to_owned());
        let default = written.text("default").or(Some("NOT_FOUND".to_owned()));
        let mut subject = self.subject(kind, written);
        match (written.text("scope").as_deref(), written.get("from-variable")) {
            (Some("variable"), _) => subject = Ok(Subject::Variable(needed("from-variable")?)),
            (_, Some(variable)) => {
                self.remarks
                    .warn(&variable.place, "as in Taurus, from-variable counts only with `scope: variable`");
            }
            _ => {}
        }
        let samples = match written.text("scope").as_deref() {
            Some("all") => Samples::All,
            Some("children") => Samples::Subs,
            _ => Samples::Main,
        };
        Ok(match subject {
            Ok(subject) => Kind::Extractor(Extractor {
                name: name.to_owned(),
                subject,
                samples,
                search,
                number,
                default,
            }),
            Err(cause) => Kind::Unsupported { cause, samples: false },
        })
    }

    fn assertion(&mut self, kind: &str, written: &Value) -> Result<Kind, Invalid> {
        let is = |key: &str| written.switch(key) == Some(true);
        let is_regex = || written.switch("regexp").unwrap_or(true);
        Ok(Kind::Assertion(match kind {
            "assert" => Assertion::Text {
                subject: self.subject(kind, written).unwrap_or(Subject::Body),
                samples: Samples::Main,
                patterns: written.needed("contains")?.items().iter().map(Value::to_string).collect(),
                rule: if is_regex() { Rule::Contains } else { Rule::Substring },
                negated: is("not"),
                any: false,
                ignores_status: is("assume-success"),
            },
            "assert-jsonpath" => {
                // Python would spell a switch with a capital, which no JSON has.
                let spelt = |value: String| {
                    if ["True", "False"].contains(&&value[..]) { value.to_lowercase() } else { value }
                };
                let expected = (written.text("expected-value").map(spelt).unwrap_or_default(), is_regex());
                if !expected.0.is_empty() && !is("validate") {
                    self.remarks.warn(
                        &written.place,
                        "as in Taurus, expected-value counts only with `validate: true`",
                    );
                }
                let value = if is("expect-null") { ("null".to_owned(), false) } else { expected };
                Assertion::Finds {
                    subject: Subject::Body,
                    search: Search::Json(written.needed("jsonpath")?.to_string()),
                    value: is("validate").then_some(value),
                    negated: is("invert"),
                }
            }
            _ => Assertion::Finds {
                subject: Subject::Body,
                search: Search::Xpath(written.needed("xpath")?.to_string()),
                value: None,
                negated: is("invert"),
            },
        }))
    }
}
