//! What extractors and assertions have in common: where they look, and what for.

use super::assertions::Checks;
use super::scope::Scope;
use super::text::Text;
use super::{Gap, Lowering};
use crate::draft::{Map, Request, Step};
use crate::jmeter::dialects;
use crate::jmeter::tree::{Http, Kind, Samples, Search, Subject};

impl Lowering<'_> {
    /// Gives the request the extractions and checks of its scope. Returns the marks of those that are left out.
    pub(super) fn inspect(&mut self, request: &mut Request, http: &Http, scope: &Scope) -> Vec<Step> {
        let (mut checks, mut extract, mut gaps) = (Checks::default(), Map::default(), Vec::new());
        let mut extracted = Vec::new();
        for element in scope.outermost_first() {
            let Kind::Extractor(extractor) = &*element.kind else { continue };
            self.place.clone_from(&element.place);
            match self.extractor(extractor, http, &mut extract) {
                Ok(name) => extracted.push(name),
                Err(gap) => gaps.push(self.leave_out(element, &gap)),
            }
        }
        let read_before = std::mem::take(&mut self.group.read);
        for element in scope.outermost_first() {
            let Kind::Assertion(assertion) = &*element.kind else { continue };
            self.place.clone_from(&element.place);
            let outcome = self.assertion(assertion, http, &mut checks);
            gaps.extend(outcome.err().map(|gap| self.leave_out(element, &gap)));
        }
        // JMeter always extracts first, but a plan's failures are clearer if it checks first wherever it can.
        let read = std::mem::replace(&mut self.group.read, read_before);
        let needs_values =
            read.iter().any(|name| extracted.iter().any(|extracted| name.starts_with(extracted)));
        self.group.read.extend(read);
        let expect = checks.written().with_any("after_extract", needs_values.then_some(true));
        request.rest = std::mem::take(&mut request.rest)
            .with_any("expect", Some(expect))
            .with_any("extract", Some(extract));
        gaps
    }

    /// A search's keys for where it looks.
    pub(super) fn subject(&mut self, subject: &Subject, samples: Samples, http: &Http) -> Result<Map, Gap> {
        let finder = Map::default();
        let finder = match subject {
            Subject::Body | Subject::UnescapedBody if http.is_digested == Some(true) => {
                return Err(
                    "the body cannot be read where HTTPSampler.md5 replaces it with its digest".to_owned()
                );
            }
            Subject::Body | Subject::UnescapedBody => finder,
            Subject::Headers => finder.with("head", true),
            Subject::Status => finder.with("status", true),
            Subject::Message => finder.with("reason", true),
            Subject::Url => finder.with("url", true),
            Subject::Request | Subject::RequestHeaders => {
                let has_subs = http.shows_redirects() || http.embedded == Some(true);
                if samples == Samples::Subs || (samples == Samples::All && has_subs) {
                    return Err("only the main sample's request can be read".to_owned());
                }
                self.warn(
                    "it reads the request that plimsoll sends, which is not written out quite as JMeter's is",
                );
                let key = if *subject == Subject::Request { "request" } else { "request_headers" };
                return Ok(finder.with(key, true));
            }
            Subject::Variable(name) => return Ok(finder.with("in", self.variable(name.trim())?.template())),
        };
        let (has_redirects, has_assets) = (http.shows_redirects(), http.embedded == Some(true));
        if samples != Samples::Main && has_assets {
            self.warn(
                "of its sub-samples, the page and its redirects are read, but not the embedded resources",
            );
        }
        // The page itself is the first sub-sample of one with embedded resources.
        let responses = match (samples, has_redirects) {
            (Samples::Main, _) | (Samples::All, false) => return Ok(finder),
            (Samples::Subs, false) if has_assets => return Ok(finder),
            (Samples::Subs, false) => vec![],
            (Samples::Subs, true) if !has_assets => vec!["redirects"],
            (_, true) => vec!["final", "redirects"],
        };
        Ok(finder.with("responses", responses))
    }

    pub(super) fn pattern(&mut self, written: &str, is_regex: bool) -> Result<Text, Gap> {
        let text = self.text(written)?;
        Ok(if is_regex { text.map(dialects::regex) } else { text.regex_escaped() })
    }

    pub(super) fn search(&mut self, finder: Map, search: &Search) -> Result<Map, Gap> {
        let css = |finder: Map, selector: String, attribute: String| {
            finder
                .with("css", selector)
                .with_any("attribute", Some(attribute).filter(|name| !name.is_empty()))
        };
        Ok(match search {
            Search::Regex { pattern, .. } => finder.with("regex", self.pattern(pattern, true)?.template()),
            Search::Between(left, right) => {
                let middle = Text::plain(if right.is_empty() { "(?s:(.*))" } else { "(?s:(.*?))" });
                finder.with(
                    "regex",
                    self.pattern(left, false)?.then(middle).then(self.pattern(right, false)?).template(),
                )
            }
            Search::Css { selector, attribute } => {
                if [":eq(", ":contains(", ":has(", ":matches(", ":lt(", ":gt(", ":last-", " + ", " ~ "]
                    .iter()
                    .any(|beyond| selector.contains(beyond))
                {
                    return Err(format!("the selector {selector} needs more than a stream of HTML can tell"));
                }
                css(finder, self.text(selector.trim())?.template(), self.constant(attribute.trim())?)
            }
            Search::Json(path) if path.contains("()") || path.contains("=~") => {
                return Err(format!("the path {path} has more than RFC 9535 allows"));
            }
            Search::Json(path) => {
                finder.with("json", self.text(path.trim())?.map(dialects::json_path).template())
            }
            Search::Xpath(path) => {
                let simple = dialects::css_of_xpath(&self.text(path)?.template());
                let (selector, attribute) = simple.ok_or_else(|| {
                    format!("the XPath {path} does more than descend by names and attributes")
                })?;
                css(finder, selector, attribute)
            }
        })
    }
}
