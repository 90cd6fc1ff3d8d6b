//! Extractors and assertions.

use super::flow::Scope;
use super::text::Text;
use super::variables::Binding;
use super::{Gap, Lowering};
use crate::draft::{self, Map, Request, Step};
use crate::jmeter::dialects;
use crate::jmeter::tree::{Assertion, Element, Extractor, Kind, Rule, Search, Subject};

const MOST_GROUPS: u32 = 20;

impl Lowering<'_> {
    /// Gives the request the checks and extractions of its scope. Returns the marks of those that are left out.
    pub(super) fn inspect(&mut self, request: &mut Request, follows: bool, scope: &Scope) -> Vec<Step> {
        let (mut expect, mut extract, mut gaps) = (Map::default(), Map::default(), Vec::new());
        // A plan checks a reply before it extracts from it.
        let (checks, others): (Vec<&Element>, Vec<_>) =
            scope.elements.iter().partition(|element| matches!(*element.kind, Kind::Assertion(_)));
        for element in checks.into_iter().chain(others) {
            self.place.clone_from(&element.place);
            let outcome = match &*element.kind {
                Kind::Assertion(assertion) => self.assertion(assertion, follows, scope, &mut expect),
                Kind::Extractor(extractor) => self.extractor(extractor, &mut extract),
                _ => Ok(()),
            };
            gaps.extend(outcome.err().map(|gap| self.leave_out(element, &gap)));
        }
        for (_, searches) in expect.entries.iter_mut().filter(|(key, value)| {
            ["finds", "misses"].contains(&&key[..]) && matches!(value, draft::Node::Map(_))
        }) {
            *searches = vec![searches.clone()].into();
        }
        request.rest = std::mem::take(&mut request.rest)
            .with_any("expect", Some(expect))
            .with_any("extract", Some(extract));
        gaps
    }

    fn subject(&mut self, subject: &Subject) -> Result<Map, Gap> {
        let finder = Map::default();
        Ok(match subject {
            Subject::Body => finder,
            Subject::Headers => finder.with("headers", true),
            Subject::Status => finder.with("status", true),
            Subject::Url => finder.with("url", true),
            Subject::Variable(name) => finder.with("in", self.variable(name.trim())?.template()),
        })
    }

    fn pattern(&mut self, written: &str, is_regex: bool) -> Result<Text, Gap> {
        Ok(self.text(written)?.map(if is_regex { dialects::regex } else { regex::escape }))
    }

    fn search(&mut self, finder: Map, search: &Search) -> Result<Map, Gap> {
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

    fn extractor(&mut self, extractor: &Extractor, extract: &mut Map) -> Result<(), Gap> {
        let name = self.constant(&extractor.name)?.trim().to_owned();
        let subject = self.subject(&extractor.subject)?;
        let mut map = self.search(subject, &extractor.search)?;
        let number = self.number(&extractor.number)?.unwrap_or(0.0) as i64;
        let default = extractor
            .default
            .as_ref()
            .filter(|_| number >= 0)
            .map(|default| self.constant(default))
            .transpose()?;
        let bind = |lowering: &mut Self, name: &str| {
            let own = lowering.assign(name, false);
            lowering.bindings.extend((number < 0).then(|| (name.to_owned(), Binding::List(own.clone()))));
            own
        };
        if let Search::Regex { template, .. } = &extractor.search {
            let form = Some(dialects::groups(&self.constant(template)?))
                .filter(|form| !["", "$1"].contains(&&form[..]));
            let groups = (0..MOST_GROUPS).map(|group| (format!("{name}_g{group}"), format!("${group}")));
            let wanted: Vec<_> = groups
                .filter(|(name, _)| self.learned.wanted.contains(&(self.index, name.clone())))
                .collect();
            let also: Map = wanted.into_iter().map(|(name, form)| (bind(self, &name), form)).collect();
            map = map.with_any("value", form).with_any("also", Some(also));
        }
        map = match number {
            ..0 => map.with("pick", "all"),
            0 => map.with("pick", "random"),
            1 => map,
            _ => map.with("pick", number as u64),
        };
        extract.set(
            &bind(self, &name),
            if let Some(default) = default {
                map.with("default", default)
            } else {
                map.with("optional", true)
            },
        );
        Ok(())
    }

    fn assertion(
        &mut self,
        assertion: &Assertion,
        follows: bool,
        scope: &Scope,
        expect: &mut Map,
    ) -> Result<(), Gap> {
        let key = |negated: bool| if negated { "misses" } else { "finds" };
        match assertion {
            Assertion::Duration(ms) => expect.entries.extend(
                self.number(ms)?
                    .filter(|ms| *ms >= 1.0)
                    .map(|ms| ("within".to_owned(), draft::time(ms / 1e3).into())),
            ),
            Assertion::Size(sign, size) => {
                let size = self.number(size)?.unwrap_or(0.0) as u64;
                let (above, below) = (size + 1, size.saturating_sub(1));
                let sizes = [
                    ("=", format!("{size}")),
                    (">", format!("{above}..")),
                    (">=", format!("{size}..")),
                    ("<", format!("..{below}")),
                    ("<=", format!("..{size}")),
                ];
                expect.set(
                    "bytes",
                    sizes.into_iter().find(|(known, _)| known == sign).ok_or("a size can only be bounded")?.1,
                );
            }
            Assertion::Finds { search, value, negated } => {
                let mut finder = self.search(Map::default(), search)?;
                if let Some((value, is_regex)) = value {
                    finder.set("regex", format!("^(?:{})$", self.pattern(value, *is_regex)?.template()));
                }
                expect.add(key(*negated), finder);
            }
            Assertion::Text { subject: Subject::Variable(name), .. } if extracts(scope, name) => {
                return Err(format!("a check of {name} cannot follow its extraction in the same step"));
            }
            Assertion::Text { subject, patterns, rule, negated, any, ignores_status } => {
                let patterns: Vec<&String> = patterns.iter().filter(|pattern| !pattern.is_empty()).collect();
                let (is_regex, is_one) = (matches!(rule, Rule::Matches | Rule::Contains), patterns.len() < 2);
                if *ignores_status && expect.get("status").is_none() {
                    expect.set("status", "any");
                }
                // To expect a redirect is to leave it unfollowed, and to expect an error is to allow it.
                let may_be_expected = |status: u16| {
                    (status < 300 || (status < 400 && !follows) || (status >= 400 && *ignores_status))
                        && status >= 100
                };
                if *subject == Subject::Status
                    && !negated
                    && (*any || is_one)
                    && !patterns.is_empty()
                    && patterns.iter().all(|status| status.parse().is_ok_and(may_be_expected))
                {
                    expect.entries.retain(|(key, _)| key != "status");
                    patterns.iter().for_each(|status| expect.add("status", &status[..]));
                    return Ok(());
                }
                if *negated && *any && !is_one {
                    return Err("an assertion cannot be both Not and Or".to_owned());
                }
                let mut regexes = Vec::new();
                for pattern in patterns {
                    let is_text =
                        *rule == Rule::Substring || (*rule == Rule::Contains && dialects::is_plain(pattern));
                    if *subject == Subject::Body && is_text && (!any || is_one) {
                        expect
                            .add(if *negated { "lacks" } else { "contains" }, self.text(pattern)?.template());
                    } else {
                        let regex = self.pattern(pattern, is_regex)?.template();
                        regexes.push(if matches!(rule, Rule::Matches | Rule::Equals) {
                            format!("^(?:{regex})$")
                        } else {
                            regex
                        });
                    }
                }
                for regex in if *any && !regexes.is_empty() { vec![regexes.join("|")] } else { regexes } {
                    match (subject, negated) {
                        (Subject::Body, false) => expect.add("matches", regex),
                        _ => expect.add(key(*negated), self.subject(subject)?.with("regex", regex)),
                    }
                }
            }
        }
        Ok(())
    }
}

fn extracts(scope: &Scope, name: &str) -> bool {
    scope.elements.iter().any(|element| matches!(&*element.kind, Kind::Extractor(extractor) if extractor.name.trim() == name.trim()))
}
