//! The elements that read a response: extractors and assertions.

use super::node::{Node, Warn};
use crate::jmeter::tree::{
    Assertion, Extractor, Kind, MatchRule, ResponseAssertion, Samples, Search, SizeOf, Subject,
};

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
const SIZE_FIELDS: [(&str, SizeOf); 5] = [
    ("SizeAssertion.response_network_size", SizeOf::Response),
    ("SizeAssertion.response_headers", SizeOf::Headers),
    ("SizeAssertion.response_data", SizeOf::Body),
    ("SizeAssertion.response_code", SizeOf::Status),
    ("SizeAssertion.response_message", SizeOf::Message),
];

/// What an element reads: that `field` of the samples that its property `scope` names, or else a variable.
fn subject(node: Node, scope: &str, field: Subject) -> (Subject, Samples) {
    let scopes = [
        ("parent", Some(Samples::Main)),
        ("all", Some(Samples::All)),
        ("children", Some(Samples::Sub)),
        ("variable", None),
    ];
    match (node.choice(scope, &scopes), node.text("Scope.variable")) {
        (Some(samples), _) => (field, samples),
        (None, name) => (Subject::Variable(name), Samples::Main),
    }
}

pub(super) fn extractor(node: Node, warn: Warn) -> Option<Extractor> {
    let named = |name: &str| format!("{}.{name}", node.class());
    let text = |name: &str| node.text(&named(name));
    let search = match node.class() {
        "RegexExtractor" => Search::Regex { pattern: text("regex"), template: text("template") },
        "BoundaryExtractor" => Search::Boundary(text("lboundary"), text("rboundary")),
        "HtmlExtractor" => Search::Css { selector: text("expr"), attribute: text("attribute") },
        "XPathExtractor" => return Some(xpath_extractor(node, "XPathExtractor", "-1")),
        "XPathExtractor2" | "XPath2Extractor" => {
            warn_of_namespaces(node, "XPathExtractor2.namespaces", warn);
            return Some(xpath_extractor(node, "XPathExtractor2", "0"));
        }
        "JSONPathExtractor" => return Some(plugin_json_extractor(node, warn)),
        _ => return None,
    };
    let (subject, samples) =
        subject(node, "Sample.scope", node.choice(&named("useHeaders"), &EXTRACTED_FIELDS));
    let may_be_empty = node.flag(&named("default_empty_value"));
    let default = Some(text("default")).filter(|default| may_be_empty || !default.is_empty());
    Some(Extractor { name: text("refname"), subject, samples, search, number: text("match_number"), default })
}

fn warn_of_namespaces(node: Node, name: &str, warn: Warn) {
    if !node.text(name).trim().is_empty() {
        warn(&format!("{name} is not used, so the path's prefixes must be those that the response has"));
    }
}

fn xpath_extractor(node: Node, prefix: &str, default_number: &str) -> Extractor {
    let text = |name: &str| node.text(&format!("{prefix}.{name}"));
    let (subject, samples) = subject(node, "Sample.scope", Subject::Body);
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

fn plugin_json_extractor(node: Node, warn: Warn) -> Extractor {
    let (path, variable) = (node.text("JSONPATH"), Subject::Variable(node.text("VARIABLE")));
    if path.contains(['*', '?', ':', ',']) || path.contains("..") {
        warn("the variable holds the first match, where the plugin would put all of them in a JSON array");
    }
    Extractor {
        name: node.text("VAR"),
        subject: node.choice("SUBJECT", &[("BODY", Subject::Body), ("VAR", variable)]),
        samples: Samples::Main,
        search: Search::Json(path),
        number: "1".to_owned(),
        default: Some(node.text("DEFAULT")),
    }
}

pub(super) fn json_extractors(node: Node) -> Vec<Kind> {
    let [names, paths, numbers, defaults] =
        ["referenceNames", "jsonPathExprs", "match_numbers", "defaultValues"]
            .map(|name| node.text(&format!("JSONPostProcessor.{name}")));
    let (subject, samples) = subject(node, "Sample.scope", Subject::Body);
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

pub(super) fn assertion(node: Node, warn: Warn) -> Option<Assertion> {
    const SCOPE: &str = "Assertion.scope";
    Some(match node.class() {
        "ResponseAssertion" => Assertion::Response(response_assertion(node)),
        "JSONPathAssertion" => {
            let expected = (node.text("EXPECTED_VALUE"), node.flag_or("ISREGEX", true));
            let value = if node.flag("EXPECT_NULL") { ("null".to_owned(), false) } else { expected };
            Assertion::Path {
                subject: Subject::Body,
                search: Search::Json(node.text("JSON_PATH")),
                value: node.flag("JSONVALIDATION").then_some(value),
                negated: node.flag("INVERT"),
            }
        }
        "XPathAssertion" | "XPath2Assertion" => {
            warn_of_namespaces(node, "XPath.namespaces", warn);
            let variable = Subject::Variable(node.text("Scope.variable"));
            Assertion::Path {
                subject: node.choice(SCOPE, &[("parent", Subject::Body), ("variable", variable)]),
                search: Search::Xpath(node.text("XPath.xpath")),
                value: None,
                negated: node.flag("XPath.negate"),
            }
        }
        "DurationAssertion" => {
            // No sub-sample takes longer than the sample that holds it.
            node.choice(SCOPE, &[("parent", ()), ("all", ())]);
            Assertion::Duration(node.text("DurationAssertion.duration"))
        }
        "SizeAssertion" => {
            node.choice(SCOPE, &[("parent", ())]);
            let operators = [("1", "="), ("2", "!="), ("3", ">"), ("4", "<"), ("5", ">="), ("6", "<=")];
            Assertion::Size {
                of: node.choice("Assertion.test_field", &SIZE_FIELDS),
                operator: node.choice("SizeAssertion.operator", &operators),
                size: node.text("SizeAssertion.size"),
            }
        }
        _ => return None,
    })
}

fn response_assertion(node: Node) -> ResponseAssertion {
    let bits: u32 = node.resolved("Assertion.test_type").parse().unwrap_or(2);
    let rules = [(2, MatchRule::Contains), (8, MatchRule::Equals), (16, MatchRule::Substring)];
    // JMeter has always misspelled this name.
    let patterns =
        ["Asserion.test_strings", "Assertion.test_strings"].into_iter().flat_map(|name| node.list(&[name]));
    let (subject, samples) =
        subject(node, "Assertion.scope", node.choice("Assertion.test_field", &ASSERTED_FIELDS));
    ResponseAssertion {
        subject,
        samples,
        patterns: patterns.map(Node::value).collect(),
        rule: rules.into_iter().find(|(bit, _)| bits & bit != 0).map_or(MatchRule::Matches, |(_, rule)| rule),
        negated: bits & 4 != 0,
        any: bits & 32 != 0,
        ignores_status: node.flag("Assertion.assume_success"),
    }
}
