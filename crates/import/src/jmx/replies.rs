//! The elements that read a reply: extractors and assertions.

use super::xml::Properties;
use crate::jmeter::tree::{Assertion, Extractor, Kind, Rule, Search, Subject};

/// `field` is an extractor's word for what it searches.
fn subject(own: Properties, field: &str) -> Option<Subject> {
    Some(match field.trim() {
        _ if own.text("Sample.scope") == "variable" || own.text("Assertion.scope") == "variable" => {
            Subject::Variable(own.text("Scope.variable"))
        }
        ""
        | "false"
        | "unescaped"
        | "as_document"
        | "Assertion.response_data"
        | "Assertion.response_data_as_document" => Subject::Body,
        "true" | "Assertion.response_headers" => Subject::Headers,
        "code" | "Assertion.response_code" => Subject::Status,
        "URL" | "Assertion.sample_label" => Subject::Url,
        _ => return None,
    })
}

pub(super) fn extractor(own: Properties) -> Option<Extractor> {
    let text = |name: &str| own.text(&format!("{}.{name}", own.class()));
    let (search, number) = match own.class() {
        "RegexExtractor" => {
            (Search::Regex { pattern: text("regex"), template: text("template") }, text("match_number"))
        }
        "BoundaryExtractor" => (Search::Between(text("lboundary"), text("rboundary")), text("match_number")),
        "HtmlExtractor" => {
            (Search::Css { selector: text("expr"), attribute: text("attribute") }, text("match_number"))
        }
        // Unless it is told which, it keeps all, and the first under the plain name.
        "XPathExtractor" | "XPathExtractor2" | "XPath2Extractor" => {
            let text = |name: &str| {
                own.text(&format!("XPathExtractor.{name}")) + &own.text(&format!("XPathExtractor2.{name}"))
            };
            let number = Some(text("matchNumber"))
                .filter(|number| !number.trim().is_empty())
                .unwrap_or("1".to_owned());
            return Some(Extractor {
                name: text("refname"),
                subject: subject(own, "")?,
                search: Search::Xpath(text("xpathQuery")),
                number,
                default: Some(text("default")),
            });
        }
        "JSONPathExtractor" => {
            let subject = if own.text("SUBJECT") == "VAR" {
                Subject::Variable(own.text("VARIABLE"))
            } else {
                Subject::Body
            };
            return Some(Extractor {
                name: own.text("VAR"),
                subject,
                search: Search::Json(own.text("JSONPATH")),
                number: "1".to_owned(),
                default: Some(own.text("DEFAULT")),
            });
        }
        _ => return None,
    };
    let default =
        Some(text("default")).filter(|default| !default.is_empty() || text("default_empty_value") == "true");
    Some(Extractor {
        name: text("refname"),
        subject: subject(own, &text("useHeaders"))?,
        search,
        number,
        default,
    })
}

pub(super) fn json_extractors(own: Properties) -> Vec<Kind> {
    let [names, paths, numbers, defaults] =
        ["referenceNames", "jsonPathExprs", "match_numbers", "defaultValues"]
            .map(|name| own.text(&format!("JSONPostProcessor.{name}")));
    let nth = |all: &str, index| all.split(';').nth(index).unwrap_or_default().to_owned();
    let extractor = |(index, name): (usize, &str)| Extractor {
        name: name.to_owned(),
        subject: subject(own, "").unwrap_or(Subject::Body),
        search: Search::Json(nth(&paths, index)),
        number: nth(&numbers, index),
        default: Some(nth(&defaults, index)),
    };
    names
        .split(';')
        .enumerate()
        .filter(|(_, name)| !name.trim().is_empty())
        .map(extractor)
        .map(Kind::Extractor)
        .collect()
}

pub(super) fn assertion(own: Properties, warn: &mut dyn FnMut(&str)) -> Option<Assertion> {
    Some(match own.class() {
        "ResponseAssertion" => {
            let bits: u32 = own.text("Assertion.test_type").trim().parse().unwrap_or(2);
            let rules = [(1, Rule::Matches), (8, Rule::Equals), (16, Rule::Substring)];
            // JMeter has always misspelt this one.
            let mut patterns: Vec<String> = ["Asserion", "Assertion"]
                .iter()
                .flat_map(|start| own.list(&[&format!("{start}.test_strings")]))
                .map(Properties::value)
                .collect();
            let subject = subject(own, &own.text("Assertion.test_field")).unwrap_or_else(|| {
                warn("a reply's message and a request's own parts are not checked");
                patterns.clear();
                Subject::Body
            });
            Assertion::Text {
                subject,
                patterns,
                rule: rules
                    .into_iter()
                    .find(|(bit, _)| bits & bit != 0)
                    .map_or(Rule::Contains, |(_, rule)| rule),
                negated: bits & 4 != 0,
                any: bits & 32 != 0,
                ignores_status: own.switch("Assertion.assume_success"),
            }
        }
        "JSONPathAssertion" => {
            let value = if own.switch("EXPECT_NULL") {
                ("null".to_owned(), false)
            } else {
                (own.text("EXPECTED_VALUE"), own.switch_or("ISREGEX", true))
            };
            Assertion::Finds {
                search: Search::Json(own.text("JSON_PATH")),
                value: own.switch("JSONVALIDATION").then_some(value),
                negated: own.switch("INVERT"),
            }
        }
        "XPathAssertion" | "XPath2Assertion" => Assertion::Finds {
            search: Search::Xpath(own.text("XPath.xpath")),
            value: None,
            negated: own.switch("XPath.negate"),
        },
        "DurationAssertion" => Assertion::Duration(own.text("DurationAssertion.duration")),
        "SizeAssertion" => {
            if own.text("Assertion.test_field") != "SizeAssertion.response_data" {
                warn("the size that is checked is the body's alone");
            }
            let sign = own
                .text("SizeAssertion.operator")
                .trim()
                .parse()
                .ok()
                .and_then(|number: usize| ["=", "=", "!=", ">", "<", ">=", "<="].get(number).copied());
            Assertion::Size(sign.unwrap_or("="), own.text("SizeAssertion.size"))
        }
        _ => return None,
    })
}
