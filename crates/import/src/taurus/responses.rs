//! A request's extractors and assertions.

use plimsoll_model::Invalid;

use super::keys::{Section, report_unread};
use super::value::Value;
use crate::jmeter::tree::{
    Assertion, Element, Extractor, Kind, MatchRule, ResponseAssertion, Samples, Search, Subject,
};
use crate::remarks::Remarks;

/// In the order in which Taurus runs them.
const EXTRACTORS: [&str; 5] =
    ["extract-boundary", "extract-regexp", "extract-jsonpath", "extract-css-jquery", "extract-xpath"];
const ASSERTIONS: [&str; 3] = ["assert", "assert-jsonpath", "assert-xpath"];

pub(super) fn read(remarks: &mut Remarks, request: &Value) -> Result<Vec<Element>, Invalid> {
    let mut elements = Vec::new();
    for key in EXTRACTORS {
        let Some(all) = request.get(key) else { continue };
        if !all.is_map() {
            return Err(
                all.error(format!("{key} names no variable"), "write it as a map of names, without dashes")
            );
        }
        for (name, written) in all.entries() {
            elements.push(Element::leaf(&written.place, extractor(remarks, key, name, written)?));
            report_unread(written, Section::Extractor, remarks);
        }
    }
    for key in ASSERTIONS {
        for written in request.list(key) {
            elements.push(Element::leaf(&written.place, assertion(remarks, key, written)?));
            report_unread(written, Section::Assertion, remarks);
        }
    }
    Ok(elements)
}

/// Each kind has its own names for its subjects, and reads any other name as the body.
fn subject(remarks: &mut Remarks, kind: &str, written: &Value) -> Result<Subject, String> {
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
            let cause = format!("{word:?} is not a subject of {kind}, so the body is searched, as in Taurus");
            remarks.warn(&written.place, cause);
            Subject::Body
        }
    })
}

fn extractor(remarks: &mut Remarks, kind: &str, name: &str, written: &Value) -> Result<Kind, Invalid> {
    let required = |key| written.required(key).map(Value::to_string);
    let (search, number) = match kind {
        "extract-boundary" => (Search::Boundary(required("left")?, required("right")?), "1"),
        "extract-regexp" => {
            let template = written.text("template").unwrap_or("1".to_owned());
            let template = if template.parse::<u32>().is_ok() { format!("${template}$") } else { template };
            (Search::Regex { pattern: required("regexp")?, template }, "1")
        }
        "extract-jsonpath" => (Search::Json(required("jsonpath")?), "0"),
        "extract-css-jquery" => {
            let attribute = written.text("attribute").unwrap_or_default();
            (Search::Css { selector: required("expression")?, attribute }, "0")
        }
        _ => (Search::Xpath(required("xpath")?), "-1"),
    };
    let number = written.text("match-no").unwrap_or(number.to_owned());
    let default = written.text("default").or(Some("NOT_FOUND".to_owned()));
    let mut subject = subject(remarks, kind, written);
    match (written.text("scope").as_deref(), written.get("from-variable")) {
        (Some("variable"), _) => subject = Ok(Subject::Variable(required("from-variable")?)),
        (_, Some(variable)) => {
            remarks.warn(&variable.place, "as in Taurus, from-variable is used only with `scope: variable`");
        }
        _ => {}
    }
    let samples = match written.text("scope").as_deref() {
        Some("all") => Samples::All,
        Some("children") => Samples::Sub,
        _ => Samples::Main,
    };
    Ok(match subject {
        Ok(subject) => {
            Kind::Extractor(Extractor { name: name.to_owned(), subject, samples, search, number, default })
        }
        Err(cause) => Kind::Unsupported { cause, is_sampler: false },
    })
}

fn assertion(remarks: &mut Remarks, kind: &str, written: &Value) -> Result<Kind, Invalid> {
    let is = |key: &str| written.flag(key) == Some(true);
    let is_regex = || written.flag("regexp").unwrap_or(true);
    Ok(Kind::Assertion(match kind {
        "assert" => Assertion::Response(ResponseAssertion {
            subject: subject(remarks, kind, written).unwrap_or(Subject::Body),
            samples: Samples::Main,
            patterns: written.required("contains")?.items().iter().map(Value::to_string).collect(),
            rule: if is_regex() { MatchRule::Contains } else { MatchRule::Substring },
            negated: is("not"),
            any: false,
            ignores_status: is("assume-success"),
        }),
        "assert-jsonpath" => {
            // Python writes a boolean with a capital, which no JSON has.
            let as_json = |value: String| {
                if ["True", "False"].contains(&&value[..]) { value.to_lowercase() } else { value }
            };
            let expected = (written.text("expected-value").map(as_json).unwrap_or_default(), is_regex());
            if !expected.0.is_empty() && !is("validate") {
                remarks
                    .warn(&written.place, "as in Taurus, expected-value is used only with `validate: true`");
            }
            let value = if is("expect-null") { ("null".to_owned(), false) } else { expected };
            Assertion::Path {
                subject: Subject::Body,
                search: Search::Json(written.required("jsonpath")?.to_string()),
                value: is("validate").then_some(value),
                negated: is("invert"),
            }
        }
        _ => Assertion::Path {
            subject: Subject::Body,
            search: Search::Xpath(written.required("xpath")?.to_string()),
            value: None,
            negated: is("invert"),
        },
    }))
}
