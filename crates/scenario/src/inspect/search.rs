//! Finds text in a response, for an extraction or a check.

use std::borrow::Cow;

use lol_html::Selector;
use plimsoll_client::{Problem, header_text, link};
use plimsoll_model::Invalid;
use plimsoll_model::plan::script::{Finder, JsonStyle, Source};
use serde_json_path::JsonPath;

use super::pattern::{Pattern, regex};
use super::quota::Quota;
use super::subject::Subject;
use super::{end_tags, html, json};

/// Asks a search for every match.
pub(crate) const ALL: usize = usize::MAX;

/// A [`Finder`], compiled.
pub(crate) struct Search {
    method: Method,
    regex: Option<Pattern>,
    /// A JSON null is something to check for, but not a value to extract.
    skips_null: bool,
}

enum Method {
    Body,
    Css {
        selector: Selector,
        attribute: Option<String>,
        /// It matters where elements end.
        is_structural: bool,
    },
    Json(JsonPath, Vec<JsonStyle>),
    Header(String),
    Headers,
    Head,
    Status,
    Reason,
    Url,
    Request,
    RequestHeaders,
}

pub(crate) struct Match {
    pub text: String,
    /// One for each of the other forms that were asked for.
    pub also: Vec<String>,
}

impl Search {
    /// `patterns` are the finder's, rendered.
    pub fn compile(finder: &Finder, patterns: &[String], skips_null: bool) -> Result<Self, Invalid> {
        let own = patterns.first().map_or("", String::as_str);
        let method = match &finder.source {
            Source::Body => Method::Body,
            Source::Css { attribute, .. } => Method::Css {
                selector: selector(own)?,
                attribute: attribute.clone(),
                is_structural: attribute.is_none() || own.contains([' ', '>', ':']),
            },
            Source::JsonPath(_) => Method::Json(json_path(own)?, finder.json_style.clone()),
            Source::Header(name) => Method::Header(name.clone()),
            Source::Headers => Method::Headers,
            Source::Head => Method::Head,
            Source::Status => Method::Status,
            Source::Reason => Method::Reason,
            Source::Url => Method::Url,
            Source::Request => Method::Request,
            Source::RequestHeaders => Method::RequestHeaders,
        };
        let regex = finder.regex.as_ref().and(patterns.last()).map(|pattern| regex(pattern)).transpose()?;
        Ok(Self { method, regex, skips_null })
    }

    /// What the finder looks for, for a message.
    pub fn describe(finder: &Finder) -> String {
        let what = match (&finder.source, &finder.regex) {
            (Source::Body, Some(pattern)) => return format!("match for /{pattern}/"),
            (Source::Body, None) => "body".to_owned(),
            (Source::Css { selector, attribute: Some(name) }, _) => {
                format!("element {selector} with the attribute {name}")
            }
            (Source::Css { selector, .. }, _) => format!("element {selector}"),
            (Source::JsonPath(path), _) => format!("JSON value at {}", rooted(&path.to_string())),
            (Source::Header(name), _) => format!("header {name}"),
            (Source::Headers, _) => "header".to_owned(),
            (Source::Head, _) => "head".to_owned(),
            (Source::Reason, _) => "reason phrase".to_owned(),
            (Source::Status, _) => "status".to_owned(),
            (Source::Url, _) => "URL".to_owned(),
            (Source::Request, _) => "request".to_owned(),
            (Source::RequestHeaders, _) => "request header".to_owned(),
        };
        finder.regex.iter().fold(what, |what, pattern| format!("{what} matching /{pattern}/"))
    }

    /// Whether the body is not even of the format that is searched.
    pub fn is_wrong_format(&self, subject: &Subject) -> bool {
        matches!(self.method, Method::Json(..)) && matches!(subject.json(), Ok(Err(_)))
    }

    /// The first `limit` matches. A regular expression's groups are expanded into `form`, and into each of `also`.
    pub fn find(
        &self,
        subject: &Subject,
        limit: usize,
        form: Option<&str>,
        also: &[&str],
    ) -> Result<Vec<Match>, Problem> {
        let Some(pattern) = &self.regex else {
            let found = self.texts(subject, limit)?.into_iter();
            return Ok(found.map(|text| Match { text: text.into_owned(), also: Vec::new() }).collect());
        };
        let (texts, mut found, mut quota) = (self.texts(subject, ALL)?, Vec::new(), Quota::default());
        for groups in texts.iter().flat_map(|text| pattern.regex_for(text.len()).captures_iter(&text[..])) {
            let groups = groups
                .map_err(|_| Problem::check("a regular expression takes too many steps on this response"))?;
            let expand = |form: &str| {
                let mut text = String::new();
                groups.expand(form, &mut text);
                text
            };
            let usual = || {
                groups.iter().skip(1).flatten().next().or(groups.get(0)).map_or("", |group| group.as_str())
            };
            let text = form.map_or_else(|| usual().to_owned(), expand);
            let also: Vec<String> = also.iter().map(|form| expand(form)).collect();
            quota.take(also.iter().chain([&text]).map(String::len).sum())?;
            found.push(Match { text, also });
            if found.len() == limit {
                break;
            }
        }
        Ok(found)
    }

    fn texts<'b>(&self, subject: &'b Subject, limit: usize) -> Result<Vec<Cow<'b, str>>, Problem> {
        let owned = |texts: Vec<String>| texts.into_iter().map(Cow::Owned).collect();
        Ok(match &self.method {
            Method::Body => vec![subject.body.text()?.into()],
            Method::Css { selector, attribute, is_structural } => {
                let page = if *is_structural {
                    end_tags::completed(subject.body.text()?)?
                } else {
                    subject.body.text()?.into()
                };
                owned(match attribute {
                    Some(name) => html::attributes(&page, selector, name, limit)?,
                    None => html::texts(&page, selector, limit)?,
                })
            }
            Method::Json(path, style) => {
                let parsed = subject.json()?.as_ref().map_err(Clone::clone)?;
                owned(json::values((parsed, subject.body.text()?), path, style, self.skips_null, limit)?)
            }
            Method::Header(name) => {
                subject.body.response.values(name).take(limit).map(|value| header(name, value)).collect()
            }
            Method::Headers => vec![header_lines(subject).into()],
            Method::Head => {
                vec![format!("{}\n{}", subject.body.response.status_line(), header_lines(subject)).into()]
            }
            Method::Reason => {
                vec![
                    subject.body.response.status_line().splitn(3, ' ').nth(2).unwrap_or("").to_owned().into(),
                ]
            }
            Method::Status => vec![subject.body.response.status.to_string().into()],
            Method::Url => vec![subject.url.into()],
            Method::Request => subject.request.iter().map(|sent| sent.text[..].into()).collect(),
            Method::RequestHeaders => subject.request.iter().map(|sent| sent.headers[..].into()).collect(),
        })
    }
}

fn header_lines(subject: &Subject) -> String {
    let line = |(name, value)| {
        let name = header_text(name);
        format!("{name}: {}\n", header(&name, value))
    };
    subject.body.response.headers().map(line).collect()
}

/// A link is encoded so that a request for it has the same bytes.
fn header<'a>(name: &str, value: &'a [u8]) -> Cow<'a, str> {
    let is_link = ["location", "content-location", "link", "refresh"]
        .iter()
        .any(|link| name.eq_ignore_ascii_case(link));
    if is_link { link::from_header(value) } else { header_text(value) }
}

fn selector(selector: &str) -> Result<Selector, Invalid> {
    selector.parse().map_err(|error| {
        Invalid::new(
            format!("the selector {selector:?} cannot be used ({error})"),
            "use names, #id, .class, [attributes], :not(), :nth-child(), spaces and >",
        )
    })
}

fn rooted(path: &str) -> String {
    match path.chars().next() {
        Some('$') => path.to_owned(),
        Some('[' | '.') => format!("${path}"),
        _ => format!("$.{path}"),
    }
}

fn json_path(path: &str) -> Result<JsonPath, Invalid> {
    JsonPath::parse(&rooted(path)).map_err(|error| {
        Invalid::new(format!("{path:?} is not a JSONPath ({error})"), "write it like $.items[0].id")
    })
}

#[cfg(test)]
mod tests {
    use plimsoll_client::CapturedResponse;
    use plimsoll_model::plan::template::Template;

    use super::*;
    use crate::inspect::quota::MAX_MATCHES;

    fn search(finder: Finder, head: &str, body: &str, limit: usize) -> Result<Vec<String>, String> {
        let captured = CapturedResponse::with(head, body.as_bytes());
        let subject = Subject::new(captured.response(200), "");
        let patterns: Vec<_> = finder.patterns().map(Template::to_string).collect();
        let found = Search::compile(&finder, &patterns, false).unwrap().find(&subject, limit, None, &[]);
        Ok(found.map_err(|problem| problem.message)?.into_iter().map(|found| found.text).collect())
    }

    fn found(finder: Finder, head: &str, body: &str) -> Vec<String> {
        search(finder, head, body, ALL).unwrap()
    }

    fn json(path: &str) -> Finder {
        Source::JsonPath(Template::literal(path)).into()
    }

    fn css(selector: &str, attribute: Option<&str>) -> Finder {
        Source::Css { selector: Template::literal(selector), attribute: attribute.map(str::to_owned) }.into()
    }

    fn matching(pattern: &str, source: Source) -> Finder {
        Finder { regex: Some(Template::literal(pattern)), ..source.into() }
    }

    #[test]
    fn html_is_read_as_a_browser_reads_it() {
        let page =
            "<!-- <input name=t value=old> --><INPUT NAME=t VALUE='a&amp;b&#x2B;'><h1> A <b>&lt;b</b></h1>";
        assert_eq!(found(css("input[name=t]", Some("value")), "", page), ["a&b+"]);
        assert_eq!(found(css("h1", None), "", page), ["A <b"]);
    }

    #[test]
    fn character_references_follow_the_standard() {
        let page =
            "<a href='?a=1&copy=2&amp;b=&#146;'>&copy 1 &#x80;</a><script>{\"a\": \"&quot;\"}</script>";
        assert_eq!(found(css("a", Some("href")), "", page), ["?a=1&copy=2&b=’"]);
        assert_eq!(found(css("a, script", None), "", page), ["© 1 €", r#"{"a": "&quot;"}"#]);
    }

    #[test]
    fn an_elements_text_runs_to_its_own_end() {
        let nested = "<div>a<div>b</div>c<img></div>d<div><div>e";
        assert_eq!(found(css("div, img", None), "", nested), ["abc", "b", "", "e", "e"]);
        assert_eq!(search(css("div", None), "", nested, 1).unwrap(), ["abc"]);
        let list = "<ul><li id=1>a<li id=2>b</ul>c";
        assert_eq!(found(css("li", None), "", list), ["a", "b"]);
        assert_eq!(found(css("ul > li", Some("id")), "", list), ["1", "2"]);
    }

    #[test]
    fn every_match_is_found_or_the_search_fails() {
        let (numbers, last) = (0..20_000, Some("19999.50".to_owned()));
        let page: String = numbers.clone().map(|n| format!("<i>{n}.50</i>")).collect();
        let list =
            format!("[{}]", numbers.map(|n| format!("{{\"n\": {n}.50}}")).collect::<Vec<_>>().join(","));
        assert_eq!(found(css("i", None), "", &page).pop(), last);
        assert_eq!(found(matching("199.*", css("i", None).source), "", &page).pop(), last);
        assert_eq!(found(json("$[*].n"), "", &list).pop(), last);

        let long = "a".repeat(1_200_000) + "=7";
        assert_eq!(found(matching(r"(?<==)\d", Source::Body), "", &long), ["7"]);

        let large = format!("{}{}", "<b>".repeat(200), "x".repeat(1 << 20));
        assert!(search(css("b", None), "", &large, ALL).unwrap_err().contains("128 MiB"));
        let many = format!("[{}0]", "0,".repeat(MAX_MATCHES));
        assert!(search(json("$[*]"), "", &many, ALL).unwrap_err().contains("a million matches"));
    }

    #[test]
    fn a_body_that_cannot_be_read_to_its_end_fails_the_search() {
        let deep = "<b>".repeat(1_000_000) + "<i id=1>";
        assert!(search(css("i", Some("id")), "", &deep, 1).unwrap_err().contains("nested too deeply"));
        let deep = "[".repeat(200) + &"]".repeat(200);
        assert!(search(json("a"), "", &deep, 1).unwrap_err().contains("JSON cannot be read"));
        let wide = format!("[{}0]", "[],".repeat(1_000_000));
        assert!(search(json("a"), "", &wide, 1).unwrap_err().contains("over a million"));
    }

    #[test]
    fn json_strings_lose_their_quotes_and_the_rest_stays_json() {
        let json = r#"{"a": [{"id": "x\"y"}, {"id": 7}, {"id": {"k": true}}]}"#;
        assert_eq!(
            found(Source::JsonPath(Template::literal("a[*].id")).into(), "", json),
            ["x\"y", "7", r#"{"k":true}"#]
        );
    }

    #[test]
    fn the_members_of_an_object_are_found_in_the_order_that_they_came() {
        let text = r#"{"z": {"id": 1}, "id": 0, "a": [{"id": 2}, {"y": {"id": 3}, "b": {"id": 4}}]}"#;
        assert_eq!(found(json("$..id"), "", text), ["0", "1", "2", "3", "4"]);
        assert_eq!(search(json("$.a[1].*.id"), "", text, 1).unwrap(), ["3"]);
        assert_eq!(found(json("$.a[1]['b', 'y'].id"), "", text), ["4", "3"]);
    }

    #[test]
    fn json_numbers_keep_their_spelling() {
        let json = r#"{"a": [12345678901234567890123, 12345678901234567890124, 1.10, 2]}"#;
        let as_written = ["12345678901234567890123", "12345678901234567890124", "1.10", "2"];
        assert_eq!(found(Source::JsonPath(Template::literal("a[*]")).into(), "", json), as_written);
        let nested = r#"{"a": {"b": [1.10, "x \" y"]}}"#;
        assert_eq!(found(self::json("a"), "", nested), [r#"{"b":[1.10,"x \" y"]}"#]);
    }

    #[test]
    fn a_regular_expression_gives_its_group_or_else_its_match() {
        assert_eq!(found(matching(r"id=(\d+)", Source::Body), "", "id=1 id=22"), ["1", "22"]);
        assert_eq!(found(matching(r"(?<==)\d+", Source::Body), "", "id=1"), ["1"]);
        assert_eq!(found(matching(r"error(: \w+)?", Source::Body), "", "error"), ["error"]);
        let links = matching("<(.*?)>", Source::Header("link".to_owned()));
        assert_eq!(found(links, "Link: </a>; rel=prev,\r\n </b>; rel=next", ""), ["/a", "/b"]);
        let header = matching("b=([^;]*)", Source::Header("set-cookie".to_owned()));
        assert_eq!(found(header, "Set-Cookie: a=1\r\nSET-COOKIE: b=2; Path=/", ""), ["2"]);
    }
}
