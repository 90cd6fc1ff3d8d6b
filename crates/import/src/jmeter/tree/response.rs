//! The elements that read a response: extractors and assertions.

/// The field that is read.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Subject {
    Body,
    /// With its HTML entities decoded.
    UnescapedBody,
    /// With the status line before them.
    Headers,
    Status,
    Message,
    Url,
    /// Its method, URL and body.
    Request,
    RequestHeaders,
    Variable(String),
}

/// Which of a sampler's results are read. Sub-samples are its redirects and embedded resources.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Samples {
    Main,
    Sub,
    All,
}

pub(crate) struct Extractor {
    pub name: String,
    pub subject: Subject,
    pub samples: Samples,
    pub search: Search,
    /// The match to take, from 1. Zero means a random one, and a negative number all.
    pub number: String,
    pub default: Option<String>,
}

pub(crate) enum Search {
    Regex { pattern: String, template: String },
    Boundary(String, String),
    Css { selector: String, attribute: String },
    Json(String),
    Xpath(String),
}

pub(crate) enum Assertion {
    Response(ResponseAssertion),
    /// A JSON or XPath Assertion. `value` is the expected value, and whether that is a regular expression.
    Path {
        subject: Subject,
        search: Search,
        value: Option<(String, bool)>,
        negated: bool,
    },
    /// In milliseconds.
    Duration(String),
    Size {
        of: SizeOf,
        operator: &'static str,
        size: String,
    },
}

pub(crate) struct ResponseAssertion {
    pub subject: Subject,
    pub samples: Samples,
    pub patterns: Vec<String>,
    pub rule: MatchRule,
    pub negated: bool,
    /// One pattern is enough.
    pub any: bool,
    pub ignores_status: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum MatchRule {
    Matches,
    Contains,
    Equals,
    Substring,
}

#[derive(Clone, Copy)]
pub(crate) enum SizeOf {
    Response,
    Headers,
    Body,
    Status,
    Message,
}
