//! The elements that read a response: extractors and assertions.

use super::elements::Warn;
use super::properties::Properties;
use crate::jmeter::tree::{Assertion, Extractor, Kind, Measured, Rule, Samples, Search, Subject};

/// A body "as a document" is not among these. That is the text that Apache Tika finds in it.
const EXTRACTED_FIELDS: [(&str, Subject); 7] = [
    ("false", Subject::Body),
    ("unescaped", Subject::UnescapedBody),
    ("true", Subject::Headers),
    ("code", Subject::Status),
    ("message", Subject::Message),
    ("URL", Subject::Url),
    ("request_headers", Subject::RequestHeaders),
];
const ASSERTED_FIELDS: [(&str, Subject); 7] = [
    ("Assertion.sample_label", Subject::Url),
    ("Assertion.response_data", Subject::Body),
    ("Assertion.response_headers", Subject::Headers),
    ("Assertion.response_code", Subject::Status),
    ("Assertion.response_message", Subject::Message),
    ("Assertion.request_headers", Subject::RequestHeaders),
    ("Assertion.request_data", Subject::Request),
];
const MEASURED_FIELDS: [(&str, Measured); 5] = [
    ("SizeAssertion.response_network_size", Measured::Response),
    ("SizeAssertion.response_headers", Measured::Headers),
    ("SizeAssertion.response_data", Measured::Body),
    ("SizeAssertion.response_code", Measured::Status),
    ("SizeAssertion.response_message", Measured::Message),
];

/// What an element reads: that `field` of the samples that its property `scope` names, or else a variable.
fn subject(own: Properties, scope: &str, field: Subject) -> (Subject, Samples) {
    let scopes = [
        ("parent", Some(Samples::Main)),
        ("all", Some(Samples::All)),
        ("children", Some(Samples::Subs)),
        ("variable", None),
    ];
    match (own.choice(scope, &scopes), own.text("Scope.variable")) {
        (Some(samples), _) => (field, samples),
        (None, name) => (Subject::Variable(name), Samples::Main),
    }
}

pub(super) fn extractor(own: Properties, warn: Warn) -> Option<Extractor> {
    let named = |name: &str| format!("{}.{name}", own.class());
    let text = |name: &str| own.text(&named(name));
    let search = match own.class() {
        "RegexExtractor" => Search::Regex { pattern: text("regex"), template: text("template") },
        "BoundaryExtractor" => Search::Between(text("lboundary"), text("rboundary")),
        "HtmlExtractor" => Search::Css { selector: text("expr"), attribute: text("attribute") },
        "XPathExtractor" => return Some(xpath_extractor(own, "XPathExtractor", "-1")),
        "XPathExtractor2" | "XPath2Extractor" => {
            note_namespaces(own, "XPathExtractor2.namespaces", warn);
            return Some(xpath_extractor(own, "XPathExtractor2", "0"));
        }
        "JSONPathExtractor" => return Some(plugins_json_extractor(own, warn)),
        _ => return None,
    };
    let (subject, samples) =
        subject(own, "Sample.scope", own.choice(&named("useHeaders"), &EXTRACTED_FIELDS));
    let may_be_empty = own.switch(&named("default_empty_value"));
    let default = Some(text("default")).filter(|default| may_be_empty || !default.is_empty());
    Some(Extractor { name: text("refname"), subject, samples, search, number: text("match_number"), default })
}

fn note_namespaces(own: Properties, name: &str, warn: Warn) {
    if !own.text(name).trim().is_empty() {
        warn(&format!("{name} is not used, so the path's prefixes must be those that the response has"));
    }
}

fn xpath_extractor(own: Properties, prefix: &str, default_number: &str) -> Extractor {
    let text = |name: &str| own.text(&format!("{prefix}.{name}"));
    let (subject, samples) = subject(own, "Sample.scope", Subject::Body);
    let number = Some(text("matchNumber")).filter(|number| !number.trim().is_empty());
    Extractor {
        name: text("refname"),
        subject,
        samples,
        search: Search::Xpath(text("xpathQuery")),
        number: number.unwrap_or(default_number.to_owned()),
        default: Some(text("default")),
    }
}

fn plugins_json_extractor(own: Properties, warn: Warn) -> Extractor {
    let (path, variable) = (own.text("JSONPATH"), Subject::Variable(own.text("VARIABLE")));
    if path.contains(['*', '?', ':', ',']) || path.contains("..") {
        warn("the variable holds the first match, where the plugin would put all of them in a JSON array");
    }
    Extractor {
        name: own.text("VAR"),
        subject: own.choice("SUBJECT", &[("BODY", Subject::Body), ("VAR", variable)]),
        samples: Samples::Main,
        search: Search::Json(path),
        number: "1".to_owned(),
        default: Some(own.text("DEFAULT")),
    }
}

pub(super) fn json_extractors(own: Properties) -> Vec<Kind> {
    let [names, paths, numbers, defaults] =
        ["referenceNames", "jsonPathExprs", "match_numbers", "defaultValues"]
            .map(|name| own.text(&format!("JSONPostProcessor.{name}")));
    let (subject, samples) = subject(own, "Sample.scope", Subject::Body);
    let nth = |all: &str, index| all.split(';').nth(index).unwrap_or_default().to_owned();
    let extractor = |(index, name): (usize, &str)| Extractor {
        name: name.to_owned(),
        subject: subject.clone(),
        samples,
        search: Search::Json(nth(&paths, index)),
        number: nth(&numbers, index),
        default: Some(nth(&defaults, index)),
    };
    let named = names.split(';').enumerate().filter(|(_, name)| !name.trim().is_empty());
    named.map(extractor).map(Kind::Extractor).collect()
}

pub(super) fn assertion(own: Properties, warn: Warn) -> Option<Assertion> {
    const SCOPE: &str = "Assertion.scope";
    Some(match own.class() {
        "ResponseAssertion" => response_assertion(own),
        "JSONPathAssertion" => {
            let expected = (own.text("EXPECTED_VALUE"), own.switch_or("ISREGEX", true));
            let value = if own.switch("EXPECT_NULL") { ("null".to_owned(), false) } else { expected };
            Assertion::Finds {
                subject: Subject::Body,
                search: Search::Json(own.text("JSON_PATH")),
                value: own.switch("JSONVALIDATION").then_some(value),
                negated: own.switch("INVERT"),
            }
        }
        "XPathAssertion" | "XPath2Assertion" => {
            note_namespaces(own, "XPath.namespaces", warn);
            let variable = Subject::Variable(own.text("Scope.variable"));
            Assertion::Finds {
                subject: own.choice(SCOPE, &[("parent", Subject::Body), ("variable", variable)]),
                search: Search::Xpath(own.text("XPath.xpath")),
                value: None,
                negated: own.switch("XPath.negate"),
            }
        }
        "DurationAssertion" => {
            // No sub-sample takes longer than the sample that holds it.
            own.choice(SCOPE, &[("parent", ()), ("all", ())]);
            Assertion::Duration(own.text("DurationAssertion.duration"))
        }
        "SizeAssertion" => {
            own.choice(SCOPE, &[("parent", ())]);
            let signs = [("1", "="), ("2", "!="), ("3", ">"), ("4", "<"), ("5", ">="), ("6", "<=")];
            Assertion::Size(
                own.choice("Assertion.test_field", &MEASURED_FIELDS),
                own.choice("SizeAssertion.operator", &signs),
                own.text("SizeAssertion.size"),
            )
        }
        _ => return None,
    })
}

fn response_assertion(own: Properties) -> Assertion {
    let bits: u32 = own.word("Assertion.test_type").parse().unwrap_or(2);
    let rules = [(2, Rule::Contains), (8, Rule::Equals), (16, Rule::Substring)];
    // JMeter has always misspelt this one.
    let patterns =
        ["Asserion.test_strings", "Assertion.test_strings"].into_iter().flat_map(|name| own.list(&[name]));
    let (subject, samples) =
        subject(own, "Assertion.scope", own.choice("Assertion.test_field", &ASSERTED_FIELDS));
    Assertion::Text {
        subject,
        samples,
        patterns: patterns.map(Properties::value).collect(),
        rule: rules.into_iter().find(|(bit, _)| bits & bit != 0).map_or(Rule::Matches, |(_, rule)| rule),
        negated: bits & 4 != 0,
        any: bits & 32 != 0,
        ignores_status: own.switch("Assertion.assume_success"),
    }
}
