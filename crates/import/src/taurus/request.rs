//! A request, with its think time, extractors and assertions.

use plimsoll_model::Invalid;

use super::Reader;
use super::value::{self, Data, Value};
use crate::jmeter::tree::{
    Argument, Assertion, Element, Extractor, Http, Kind, Rule, Samples, Search, Subject, Timer, Upload,
};

pub(super) fn scripts(step: &Value) -> Option<Element> {
    let script = step.get("jsr223")?;
    let language = script.items().iter().find_map(|one| one.text("language")).unwrap_or("groovy".to_owned());
    Some(Element::new(
        "",
        &script.place,
        Kind::Unsupported { cause: format!("the jsr223 script ({language}) cannot be run"), samples: false },
        Vec::new(),
    ))
}

impl Reader<'_> {
    /// A time as JMeter takes it. A variable is one in milliseconds already.
    pub(super) fn milliseconds(&self, time: &Value) -> Result<String, Invalid> {
        milliseconds(&self.filled(time)).map_err(|invalid| invalid.at(&time.place))
    }

    pub(super) fn request(&mut self, request: &Value, scenario: &Value) -> Result<Element, Invalid> {
        let url = request
            .get_or_self("url")
            .ok_or_else(|| request.refuse("this is neither a request nor a block", "give it a `url`"))?
            .to_string();
        let inherited = |key: &str| request.get(key).map(|_| request).unwrap_or(scenario);
        let mut http = Http {
            method: request.text("method").unwrap_or_default(),
            encoding: request.text("content-encoding").unwrap_or_default(),
            follows: inherited("follow-redirects").switch("follow-redirects").or(Some(true)),
            keeps_alive: inherited("keepalive").switch("keepalive").or(Some(true)),
            timeout: request.get("timeout").map_or(Ok(String::new()), |time| self.milliseconds(time))?,
            path: url.clone(),
            ..Http::default()
        };
        body(request, scenario, &mut http);
        let mut children = Vec::from_iter(scripts(request));
        let mut add = |from: &Value, kind| children.push(Element::new("", &from.place, kind, Vec::new()));
        add(request, Kind::Headers(request.pairs("headers")));
        if let Some(time) = inherited("think-time").get("think-time") {
            add(time, Kind::Timer(timer(&self.filled(time)).map_err(|invalid| invalid.at(&time.place))?));
        }
        for key in
            ["extract-boundary", "extract-regexp", "extract-jsonpath", "extract-css-jquery", "extract-xpath"]
        {
            for (name, written) in request.get(key).map_or(&[][..], Value::entries) {
                add(written, extractor(key, name, written)?);
            }
        }
        for key in ["assert", "assert-jsonpath", "assert-xpath"] {
            for written in request.list(key) {
                add(written, assertion(key, written)?);
            }
        }
        let name = request.text("label").or(Some(url).filter(|url| self.judged.contains(url)));
        Ok(Element::new(&name.unwrap_or_default(), &request.place, Kind::Sampler(http), children))
    }
}

fn milliseconds(text: &str) -> Result<String, Invalid> {
    if text.contains("${") {
        Ok(text.to_owned())
    } else {
        value::seconds(text).map(|seconds| (seconds * 1e3).round().to_string())
    }
}

fn timer(text: &str) -> Result<Timer, Invalid> {
    let call = text
        .trim()
        .strip_suffix(')')
        .and_then(|call| call.split_once('('))
        .filter(|(name, _)| !name.contains('$'));
    let Some((name, (mean, other))) =
        call.map(|(name, both)| (name.trim(), both.split_once(',').unwrap_or((both, "0"))))
    else {
        return Ok(Timer::Even { least: milliseconds(text)?, range: String::new() });
    };
    let (mean, other) = (value::seconds(mean)? * 1e3, value::seconds(other)? * 1e3);
    Ok(match name {
        "uniform" => Timer::Even { least: (mean - other).to_string(), range: (2.0 * other).to_string() },
        "gaussian" => Timer::Normal { mean: mean.to_string(), deviation: other.to_string() },
        "poisson" => Timer::Poisson { least: other.to_string(), mean: (mean - other).max(0.0).to_string() },
        _ => {
            return Err(Invalid::new(
                format!("{name:?} is not a distribution"),
                "use uniform, gaussian or poisson",
            ));
        }
    })
}

fn body(request: &Value, scenario: &Value, http: &mut Http) {
    let types = [request, scenario].into_iter().flat_map(|holder| holder.pairs("headers"));
    let is_json = types
        .into_iter()
        .find(|(name, _)| name.eq_ignore_ascii_case("content-type"))
        .is_some_and(|(_, kind)| kind.to_lowercase().contains("application/json"));
    let is_simple = |(_, value): &(String, Value)| !matches!(value.data, Data::List(_) | Data::Map(_));
    let argument = |name: &str, value: &Value| Argument {
        name: name.to_owned(),
        value: value.to_string(),
        encode: true,
        has_equals: !matches!(value.data, Data::Null),
        media_type: String::new(),
    };
    match request.get("body") {
        Some(fields) if fields.is_map() && !is_json && fields.entries().iter().all(is_simple) => {
            http.arguments = fields.entries().iter().map(|(name, value)| argument(name, value)).collect();
        }
        Some(whole) => (http.arguments, http.is_raw) = (vec![argument("", whole)], true),
        None => {}
    }
    let is_put = http.method.eq_ignore_ascii_case("put");
    let upload = |file: &Value| {
        let [path, field, media_type] =
            ["path", "param", "mime-type"].map(|key| file.text(key).unwrap_or_default());
        Upload { path, field: if is_put { String::new() } else { field }, media_type }
    };
    http.files = request.list("upload-files").iter().map(upload).collect();
    http.is_multipart = request.switch("multipart-form");
    if let Some(path) =
        request.text("body-file").filter(|_| http.arguments.is_empty() && http.files.is_empty())
    {
        http.files.push(Upload { path, field: String::new(), media_type: String::new() });
    }
}

fn subject(written: &Value) -> Result<Subject, Invalid> {
    Ok(
        match (written.text("from-variable"), &written.text("subject").unwrap_or_default().to_lowercase()[..])
        {
            (Some(name), _) => Subject::Variable(name),
            (_, "" | "body") => Subject::Body,
            (_, "headers" | "response-headers") => Subject::Headers,
            (_, "http-code") => Subject::Status,
            (_, "url") => Subject::Url,
            (_, other) => {
                return Err(written
                    .refuse(format!("{other:?} is not a subject"), "use body, headers, http-code or url"));
            }
        },
    )
}

fn needed(written: &Value, key: &str) -> Result<String, Invalid> {
    written
        .get_or_self(key)
        .map(Value::to_string)
        .ok_or_else(|| written.refuse(format!("`{key}` is missing"), "add it"))
}

fn extractor(kind: &str, name: &str, written: &Value) -> Result<Kind, Invalid> {
    let (search, number) = match kind {
        "extract-boundary" => (Search::Between(needed(written, "left")?, needed(written, "right")?), "1"),
        "extract-regexp" => {
            let template = written.text("template").unwrap_or("1".to_owned());
            (
                Search::Regex {
                    pattern: needed(written, "regexp")?,
                    template: if template.parse::<u32>().is_ok() {
                        format!("${template}$")
                    } else {
                        template
                    },
                },
                "1",
            )
        }
        "extract-jsonpath" => (Search::Json(needed(written, "jsonpath")?), "0"),
        "extract-css-jquery" => (
            Search::Css {
                selector: needed(written, "expression")?,
                attribute: written.text("attribute").unwrap_or_default(),
            },
            "0",
        ),
        _ => (Search::Xpath(needed(written, "xpath")?), "1"),
    };
    let (number, default) = (
        written.text("match-no").unwrap_or(number.to_owned()),
        written.text("default").or(Some("NOT_FOUND".to_owned())),
    );
    Ok(Kind::Extractor(Extractor {
        name: name.to_owned(),
        subject: subject(written)?,
        samples: Samples::Main,
        search,
        number,
        default,
    }))
}

fn assertion(kind: &str, written: &Value) -> Result<Kind, Invalid> {
    let (is, is_regex) =
        (|key: &str| written.switch(key) == Some(true), written.switch("regexp").unwrap_or(true));
    Ok(Kind::Assertion(match kind {
        "assert" => Assertion::Text {
            subject: subject(written)?,
            samples: Samples::Main,
            patterns: needed(written, "contains").map(|_| {
                written
                    .get_or_self("contains")
                    .into_iter()
                    .flat_map(Value::items)
                    .map(Value::to_string)
                    .collect()
            })?,
            rule: if is_regex { Rule::Contains } else { Rule::Substring },
            negated: is("not"),
            any: false,
            ignores_status: is("assume-success"),
        },
        "assert-jsonpath" => {
            let expected = written.text("expected-value").map(|value| {
                if ["True", "False"].contains(&&value[..]) { value.to_lowercase() } else { value }
            });
            let value = if is("expect-null") {
                ("null".to_owned(), false)
            } else {
                (expected.unwrap_or_default(), is_regex)
            };
            Assertion::Finds {
                subject: Subject::Body,
                search: Search::Json(needed(written, "jsonpath")?),
                value: is("validate").then_some(value),
                negated: is("invert"),
            }
        }
        _ => Assertion::Finds {
            subject: Subject::Body,
            search: Search::Xpath(needed(written, "xpath")?),
            value: None,
            negated: is("invert"),
        },
    }))
}
