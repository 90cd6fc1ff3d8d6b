//! Finds text in a reply, for an extraction or a check.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;
use std::iter::once;

use lol_html::html_content::{Element, TextChunk};
use lol_html::{ElementContentHandlers, Selector};
use plimsoll_model::Invalid;
use plimsoll_model::plan::script::{Finder, JsonStyle, Source};
use serde_json::Value;
use serde_json::value::RawValue;
use serde_json_path::{JsonPath, NormalizedPath, PathElement};

use super::{Body, Pattern, html, regex};
use crate::Problem;

/// The most elements or values that a regular expression is tried on.
const MOST_SEARCHED: usize = 10_000;

/// A [`Finder`], compiled.
pub(crate) struct Search {
    how: How,
    regex: Option<Pattern>,
    /// A JSON null is something to check for, but no value to go on with.
    skips_null: bool,
}

enum How {
    Body,
    Css(Selector, Option<String>),
    Json(JsonPath, Vec<JsonStyle>),
    Header(String),
    Headers,
    Head,
    Status,
    Reason,
    Url,
}

pub(crate) struct Match {
    pub text: String,
    /// One for each of the other forms that were asked for.
    pub also: Vec<String>,
}

impl Search {
    /// `patterns` are the finder's, filled in.
    pub fn compile(finder: &Finder, patterns: &[String], skips_null: bool) -> Result<Self, Invalid> {
        let own = patterns.first().map_or("", String::as_str);
        let how = match &finder.source {
            Source::Body => How::Body,
            Source::Css { attribute, .. } => How::Css(selector(own)?, attribute.clone()),
            Source::JsonPath(_) => How::Json(json_path(own)?, finder.json_style.clone()),
            Source::Header(name) => How::Header(name.clone()),
            Source::Headers => How::Headers,
            Source::Head => How::Head,
            Source::Status => How::Status,
            Source::Reason => How::Reason,
            Source::Url => How::Url,
        };
        let regex = finder.regex.as_ref().and(patterns.last()).map(|pattern| regex(pattern)).transpose()?;
        Ok(Self { how, regex, skips_null })
    }

    /// What the finder looks for, in words.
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
        };
        finder.regex.iter().fold(what, |what, pattern| format!("{what} matching /{pattern}/"))
    }

    /// The first `most` matches. A regular expression's are put in `form`, and in each of `also`.
    pub fn find(
        &self,
        body: &Body,
        most: usize,
        form: Option<&str>,
        also: &[&str],
    ) -> Result<Vec<Match>, Problem> {
        let Some(regex) = self.regex.as_ref().map(Pattern::regex) else {
            let found = self.texts(body, most)?.into_iter();
            return Ok(found.map(|text| Match { text: text.into_owned(), also: Vec::new() }).collect());
        };
        let (texts, mut found) = (self.texts(body, MOST_SEARCHED)?, Vec::new());
        let from_each = if matches!(self.how, How::Header(_)) { 1 } else { usize::MAX };
        let first_group = usize::from(regex.captures_len() > 1);
        for groups in texts.iter().flat_map(|text| regex.captures_iter(&text[..]).take(from_each)) {
            let groups = groups
                .map_err(|_| Problem::check("a regular expression takes too many steps on this reply"))?;
            let put = |form: &str| {
                let mut text = String::new();
                groups.expand(form, &mut text);
                text
            };
            let usual = || Some(groups.iter().skip(first_group).flatten().next()?.as_str().to_owned());
            found.extend(
                form.map(put)
                    .or_else(usual)
                    .map(|text| Match { text, also: also.iter().map(|form| put(form)).collect() }),
            );
            if found.len() == most {
                break;
            }
        }
        Ok(found)
    }

    fn texts<'b>(&self, body: &'b Body, most: usize) -> Result<Vec<Cow<'b, str>>, Problem> {
        let owned = |texts: Vec<String>| texts.into_iter().map(Cow::Owned).collect();
        Ok(match &self.how {
            How::Body => vec![body.text()?.into()],
            How::Css(selector, Some(name)) => owned(attributes(body.text()?, selector, name, most)),
            How::Css(selector, None) => owned(texts(body.text()?, selector, most)),
            How::Json(path, style) => owned(json_values(body, path, style, self.skips_null, most)?),
            How::Header(name) => body.reply.all(name).take(most).collect(),
            How::Headers => vec![header_lines(body).into()],
            How::Head => vec![format!("{}\n{}", body.reply.status_line(), header_lines(body)).into()],
            How::Reason => {
                vec![body.reply.status_line().splitn(3, ' ').nth(2).unwrap_or("").to_owned().into()]
            }
            How::Status => vec![body.reply.status.to_string().into()],
            How::Url => vec![body.url.into()],
        })
    }
}

fn header_lines(body: &Body) -> String {
    let lines = body.reply.headers().map(|(name, value)| [name, b": ", value, b"\n"].concat());
    String::from_utf8_lossy(&lines.collect::<Vec<_>>().concat()).into_owned()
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

fn json_values(
    body: &Body,
    path: &JsonPath,
    style: &[JsonStyle],
    skips_null: bool,
    most: usize,
) -> Result<Vec<String>, Problem> {
    let (json, text) = (body.json()?, body.text()?);
    let is_wanted = |value: &Value| !(skips_null && value.is_null());
    let shown = |value: &Value| match value {
        Value::String(text) if style.contains(&JsonStyle::Quoted) => format!("\"{text}\""),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let items = |value: &Value| {
        let items = value.as_array().filter(|_| style.contains(&JsonStyle::Items));
        items.into_iter().flatten().map(shown).collect::<Vec<_>>()
    };
    let found: Vec<&Value> =
        path.query(json).into_iter().filter(|value| is_wanted(value)).take(most).collect();
    if !found.iter().any(|value| value.is_f64()) {
        return Ok(found.into_iter().flat_map(|value| once(shown(value)).chain(items(value))).collect());
    }
    // Parsing rounds a long id, and respells 1.10.
    let located = path.query_located(json).into_iter().filter(|found| is_wanted(found.node())).take(most);
    let exact = located.flat_map(|found| {
        let spelt = found.node().is_f64().then(|| spelling(text, found.location())).flatten();
        let spelt =
            spelt.map(|number| if style.contains(&JsonStyle::Trimmed) { trimmed(number) } else { number });
        once(spelt.map_or_else(|| shown(found.node()), str::to_owned)).chain(items(found.node()))
    });
    Ok(exact.collect())
}

/// Without the zeros at the end of its fraction, of which one digit stays.
fn trimmed(number: &str) -> &str {
    match number.find('.').filter(|_| !number.contains(['e', 'E'])) {
        Some(point) => &number[..number.trim_end_matches('0').len().max(point + 2)],
        None => number,
    }
}

fn spelling<'a>(json: &'a str, place: &NormalizedPath) -> Option<&'a str> {
    let inner = |json: &'a str, step: &PathElement| match step {
        PathElement::Name(name) => {
            serde_json::from_str::<HashMap<String, &RawValue>>(json).ok()?.remove(*name)
        }
        PathElement::Index(at) => serde_json::from_str::<Vec<&RawValue>>(json).ok()?.get(*at).copied(),
    };
    place.iter().try_fold(json.trim(), |json, step| Some(inner(json, step)?.get()))
}

fn attributes(page: &str, selector: &Selector, name: &str, most: usize) -> Vec<String> {
    let mut found = Vec::new();
    let handlers = ElementContentHandlers::default().element(|element: &mut Element| {
        found.extend(html::attribute(element, name));
        if found.len() < most { Ok(()) } else { Err("enough".into()) }
    });
    html::scan(page, [(Cow::Borrowed(selector), handlers)]);
    found
}

fn texts(page: &str, selector: &Selector, most: usize) -> Vec<String> {
    let found = RefCell::new(Vec::<String>::new());
    let handlers = ElementContentHandlers::default()
        .element(|_: &mut Element| {
            let mut found = found.borrow_mut();
            if found.len() == most {
                return Err("enough".into());
            }
            found.push(String::new());
            Ok(())
        })
        .text(|chunk: &mut TextChunk| {
            found.borrow_mut().last_mut().into_iter().for_each(|text| text.push_str(chunk.as_str()));
            Ok(())
        });
    html::scan(page, [(Cow::Borrowed(selector), handlers)]);
    found
        .into_inner()
        .iter()
        .map(|text| html_escape::decode_html_entities(text.trim()).into_owned())
        .collect()
}

#[cfg(test)]
mod tests {
    use plimsoll_model::plan::template::Template;

    use super::*;
    use crate::Reply;
    use crate::exchange::kept;

    fn found(finder: Finder, head: &str, body: &str) -> Vec<String> {
        let kept = kept(head, body.as_bytes());
        let body = Body::of(Reply { status: 200, cache_hit: None, kept: &kept });
        let patterns: Vec<_> = finder.patterns().map(Template::to_string).collect();
        let found = Search::compile(&finder, &patterns, false).unwrap().find(&body, 9, None, &[]).unwrap();
        found.into_iter().map(|found| found.text).collect()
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
    fn json_strings_lose_their_quotes_and_the_rest_stays_json() {
        let json = r#"{"a": [{"id": "x\"y"}, {"id": 7}, {"id": {"k": true}}]}"#;
        assert_eq!(
            found(Source::JsonPath(Template::literal("a[*].id")).into(), "", json),
            ["x\"y", "7", r#"{"k":true}"#]
        );
    }

    #[test]
    fn json_numbers_keep_their_spelling() {
        let json = r#"{"a": [12345678901234567890123, 12345678901234567890124, 1.10, 2]}"#;
        let spelt = ["12345678901234567890123", "12345678901234567890124", "1.10", "2"];
        assert_eq!(found(Source::JsonPath(Template::literal("a[*]")).into(), "", json), spelt);
    }

    #[test]
    fn a_regular_expression_gives_its_group_or_else_its_match() {
        assert_eq!(found(matching(r"id=(\d+)", Source::Body), "", "id=1 id=22"), ["1", "22"]);
        assert_eq!(found(matching(r"(?<==)\d+", Source::Body), "", "id=1"), ["1"]);
        let header = matching("b=([^;]*)", Source::Header("set-cookie".to_owned()));
        assert_eq!(found(header, "Set-Cookie: a=1\r\nSET-COOKIE: b=2; Path=/", ""), ["2"]);
    }
}
