//! A step that sends a request, and its checks and extractions.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::plan::request::Method;
use crate::plan::template::Template;

/// A request, with the redirects that follow it and, for a page, its assets.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Fetch {
    /// Steps of one scenario that have the same name are measured as one.
    pub name: String,
    /// Where it was written.
    pub place: String,
    /// A template only in a replay.
    pub method: Template,
    /// Absolute, unless it begins with a slot: then it is read as a link on the last page.
    pub url: Template,
    pub headers: Vec<(String, Template)>,
    /// `user:password`, for Basic authentication.
    pub basic: Option<Template>,
    pub body: Option<Arc<Template>>,
    /// The character encoding that the body is sent in, if that is not UTF-8.
    pub encoding: Option<String>,
    /// Whether it sends and stores the user's cookies.
    pub cookies: bool,
    pub page: bool,
    /// A page's assets, where they are listed, so that the page is not searched.
    pub listed: Option<Vec<AssetGroup>>,
    pub follow: bool,
    /// A redirect leads to a GET whatever the method was, and a 307 of another method is not followed.
    pub follow_with_get: bool,
    pub timeout: Option<Duration>,
    /// The statuses that are a success. Empty means all below 400.
    pub statuses: Vec<RangeInclusive<u16>>,
    pub checks: Vec<Check>,
    pub extractions: Vec<Extraction>,
    /// The checks come after the extractions, and so can use their values.
    pub extracts_first: bool,
    /// The variables that a crash test keeps when it succeeds.
    pub remember: Vec<usize>,
}

/// Assets that are requested with the same headers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AssetGroup {
    pub urls: Vec<Template>,
    pub headers: Vec<(String, Template)>,
}

/// A way to find text in a response.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finder {
    pub source: Source,
    /// Searches what the source gives, for its first group or else its whole match.
    pub regex: Option<Template>,
    /// Text that is searched instead of the body.
    pub within: Option<Template>,
    /// The responses that are searched, in this order.
    pub responses: Vec<WhichResponses>,
    pub json_style: Vec<JsonStyle>,
}

/// Some of a step's responses.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum WhichResponses {
    Final,
    /// Each one of a step that was redirected, from the first to the final one.
    Redirects,
}

/// How the values that a JSONPath finds become text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum JsonStyle {
    /// An array is followed by each of its items.
    Items,
    /// A string keeps its quotes.
    Quoted,
    /// A fraction loses its trailing zeros: 10.50 is 10.5, and 10.00 is 10.0.
    Trimmed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Source {
    Body,
    /// An element's attribute, or else its text.
    Css {
        selector: Template,
        attribute: Option<String>,
    },
    JsonPath(Template),
    Header(String),
    /// All of them, as lines.
    Headers,
    /// The status line, and then the headers.
    Head,
    Status,
    /// The reason phrase, such as `Not Found`.
    Reason,
    /// Where the step ended, after any redirects.
    Url,
    /// The last request's method and URL, an empty line, and its body.
    Request,
    /// Its headers, as lines.
    RequestHeaders,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Extraction {
    pub variable: usize,
    pub finder: Finder,
    pub pick: Pick,
    /// How the value is made from the groups of a regular expression, as in `$2-$1`.
    pub form: Option<String>,
    /// Other variables that are made in that way from the same match.
    pub also: Vec<(usize, String)>,
    pub missing: Missing,
    pub place: String,
}

/// Which of several matches is taken.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Pick {
    /// Counted from 1.
    Nth(usize),
    Last,
    Random,
    All,
}

/// What happens when an extraction finds nothing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Missing {
    Fail,
    /// The variable stays as it was.
    Ignore,
    Default(String),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Check {
    BodyContains(Template),
    BodyLacks(Template),
    Finds(Finder),
    Misses(Finder),
    /// Something that is found is exactly this.
    Equals(Finder, Template),
    /// Something that is found has this in it.
    Contains(Finder, Template),
    /// The final response has ended this long after the step began, at the latest.
    Within(Duration),
    /// The size of the body, as received.
    Bytes(Sizes),
    HeadBytes(Sizes),
    /// Of the head and the body together.
    TotalBytes(Sizes),
}

/// The sizes that pass a check: those in the range, or else all the others.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sizes {
    pub range: RangeInclusive<u64>,
    pub is_negated: bool,
}

impl Sizes {
    pub fn contains(&self, size: &u64) -> bool {
        self.range.contains(size) != self.is_negated
    }
}

impl Fetch {
    /// A step that expects this still follows redirects.
    pub const ANY_STATUS: RangeInclusive<u16> = 100..=999;

    pub fn new(name: String, method: &Method, url: Template) -> Self {
        Self {
            place: name.clone(),
            name,
            method: Template::literal(method.as_str()),
            url,
            headers: Vec::new(),
            basic: None,
            body: None,
            encoding: None,
            cookies: true,
            page: false,
            listed: None,
            follow: false,
            follow_with_get: false,
            timeout: None,
            statuses: Vec::new(),
            checks: Vec::new(),
            extractions: Vec::new(),
            extracts_first: false,
            remember: Vec::new(),
        }
    }

    /// All of its templates.
    pub fn templates(&self) -> Vec<&Template> {
        let mut all = vec![&self.method, &self.url];
        all.extend(
            self.headers.iter().map(|(_, value)| value).chain(&self.basic).chain(self.body.as_deref()),
        );
        for AssetGroup { urls, headers } in self.listed.iter().flatten() {
            all.extend(urls.iter().chain(headers.iter().map(|(_, value)| value)));
        }
        for check in &self.checks {
            match check {
                Check::BodyContains(text) | Check::BodyLacks(text) => all.push(text),
                Check::Finds(finder) | Check::Misses(finder) => all.extend(finder.templates()),
                Check::Equals(finder, text) | Check::Contains(finder, text) => {
                    all.extend(finder.templates().chain([text]));
                }
                Check::Within(_) | Check::Bytes(_) | Check::HeadBytes(_) | Check::TotalBytes(_) => {}
            }
        }
        all.extend(self.extractions.iter().flat_map(|extraction| extraction.finder.templates()));
        all
    }
}

impl From<Source> for Finder {
    fn from(source: Source) -> Self {
        Self {
            source,
            regex: None,
            within: None,
            responses: vec![WhichResponses::Final],
            json_style: Vec::new(),
        }
    }
}

impl Finder {
    /// Its selector or path, and its regular expression.
    pub fn patterns(&self) -> impl Iterator<Item = &Template> {
        let own = match &self.source {
            Source::Css { selector: pattern, .. } | Source::JsonPath(pattern) => Some(pattern),
            _ => None,
        };
        own.into_iter().chain(&self.regex)
    }

    fn templates(&self) -> impl Iterator<Item = &Template> {
        self.patterns().chain(&self.within)
    }
}
