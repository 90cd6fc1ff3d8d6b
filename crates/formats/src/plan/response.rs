//! What a step wants from its response: checks and extractions.

use std::ops::RangeInclusive;

use plimsoll_model::plan::script::{
    Check, Extraction, Fetch, Finder, Missing, Pick, Sizes, Source, WhichResponses,
};
use plimsoll_model::plan::template::Template;
use plimsoll_model::{Invalid, units};
use serde_saphyr::Spanned;

use super::Reader;
use super::file::{Expect, Extract};
use super::template::PLAIN;

impl Reader<'_> {
    pub(super) fn expect(&self, expect: &Expect, fetch: &mut Fetch) -> Result<(), Invalid> {
        let template = |text: &str| self.names.template(text, PLAIN);
        let filled = |text: &str| match text {
            "" => Err(Invalid::new("every body holds empty text", "give the text to look for")),
            text => template(text),
        };
        if let Some(statuses) = &expect.status {
            for text in self.texts(statuses)? {
                fetch.statuses.push(self.at(statuses, |_| status(&text))?);
            }
        }
        type Make<'a> = &'a dyn Fn(&str) -> Result<Check, Invalid>;
        let lists: [(_, Make); 4] = [
            (&expect.contains, &|text| filled(text).map(Check::BodyContains)),
            (&expect.lacks, &|text| filled(text).map(Check::BodyLacks)),
            (&expect.matches, &|pattern| {
                Ok(Check::Finds(Finder { regex: Some(template(pattern)?), ..Source::Body.into() }))
            }),
            (&expect.css, &|selector| {
                Ok(Check::Finds(Source::Css { selector: template(selector)?, attribute: None }.into()))
            }),
        ];
        for (written, make) in lists.into_iter().filter_map(|(written, make)| Some((written.as_ref()?, make)))
        {
            for text in self.texts(written)? {
                fetch.checks.push(self.at(written, |_| make(&text))?);
            }
        }
        for (path, value) in &expect.json {
            let check =
                |text: &String| Ok(Check::Equals(Source::JsonPath(template(path)?).into(), template(text)?));
            fetch.checks.push(self.at(value, check)?);
        }
        for (name, value) in &expect.headers {
            let finder = Source::Header(name.clone()).into();
            fetch.checks.push(Check::Holds(finder, self.at(value, |text| template(text))?));
        }
        for search in &expect.finds {
            fetch.checks.push(Check::Finds(self.at(search, |search| self.search(search))?));
        }
        for search in &expect.misses {
            fetch.checks.push(Check::Misses(self.at(search, |search| self.search(search))?));
        }
        fetch
            .checks
            .extend(self.setting(expect.within.as_ref(), units::positive_duration)?.map(Check::Within));
        fetch.checks.extend(self.setting(expect.bytes.as_ref(), sizes)?.map(Check::Bytes));
        fetch.checks.extend(self.setting(expect.head_bytes.as_ref(), sizes)?.map(Check::HeadBytes));
        fetch.checks.extend(self.setting(expect.total_bytes.as_ref(), sizes)?.map(Check::TotalBytes));
        Ok(())
    }

    pub(super) fn extraction(
        &mut self,
        name: &str,
        written: &Spanned<Extract>,
    ) -> Result<Extraction, Invalid> {
        let Extract { pick: picked, value, also, default, optional, regex, .. } = &written.value;
        if regex.is_none() && (value.is_some() || !also.is_empty()) {
            return Err(Invalid::new(
                "only a regular expression has groups",
                "add `regex`, or drop `value` and `also`",
            ));
        }
        let missing = match (default, optional) {
            (Some(_), true) => return Err(Invalid::new("it has a default and is optional too", "keep one")),
            (Some(default), false) => Missing::Gives(default.clone()),
            (None, true) => Missing::IsIgnored,
            (None, false) => Missing::Fails,
        };
        let (finder, variable) = (self.finder(&written.value)?, self.names.give(name)?);
        let also = also.iter().map(|(name, form)| Ok((self.names.give(name)?, form.clone())));
        let also = also.collect::<Result<_, Invalid>>()?;
        let (pick, place) = (pick(picked.as_deref().unwrap_or("first"))?, self.place(written));
        Ok(Extraction { variable, finder, pick, form: value.clone(), also, missing, place })
    }

    fn search(&self, search: &Extract) -> Result<Finder, Invalid> {
        let Extract { pick, value, also, default, optional, .. } = search;
        if pick.is_some() || value.is_some() || default.is_some() || *optional || !also.is_empty() {
            return Err(Invalid::new(
                "a check takes no value",
                "drop pick, value, also, default and optional",
            ));
        }
        self.finder(search)
    }

    fn finder(&self, extract: &Extract) -> Result<Finder, Invalid> {
        let Extract { css, attribute, json, regex, header, headers, status, url, within, .. } = extract;
        let Extract { head, reason, request, request_headers, responses, style, .. } = extract;
        let read = |text: &Option<String>| -> Result<Option<Template>, Invalid> {
            text.as_ref().map(|text| self.names.template(text, PLAIN)).transpose()
        };
        let of_body = [
            read(css)?.map(|selector| Source::Css { selector, attribute: attribute.clone() }),
            read(json)?.map(Source::JsonPath),
        ];
        let of_head = [
            header.clone().map(Source::Header),
            headers.then_some(Source::Headers),
            head.then_some(Source::Head),
            status.then_some(Source::Status),
            reason.then_some(Source::Reason),
            url.then_some(Source::Url),
            request.then_some(Source::Request),
            request_headers.then_some(Source::RequestHeaders),
        ];
        let is_stray = (attribute.is_some() && css.is_none())
            || (!style.is_empty() && json.is_none())
            || ((within.is_some() || *request || *request_headers) && responses.is_some())
            || (within.is_some() && of_head.iter().any(Option::is_some));
        let mut sources = of_body.into_iter().chain(of_head).flatten();
        match (sources.next().or(regex.as_ref().map(|_| Source::Body)), sources.next()) {
            (Some(source), None) if !is_stray => {
                let responses = responses.clone().unwrap_or(vec![WhichResponses::Final]);
                Ok(Finder {
                    source,
                    regex: read(regex)?,
                    within: read(within)?,
                    responses,
                    json_style: style.clone(),
                })
            }
            _ => {
                let remedy = "give one of css (with attribute), json (with style), header, headers, head, status, reason, url, request and request_headers; or regex, alone or with one of those";
                Err(Invalid::new("this is not one way to extract", remedy))
            }
        }
    }
}

fn pick(text: &str) -> Result<Pick, Invalid> {
    Ok(match (text, text.parse()) {
        ("first", _) => Pick::Nth(1),
        ("last", _) => Pick::Last,
        ("random", _) => Pick::Random,
        ("all", _) => Pick::All,
        (_, Ok(number @ 1..)) => Pick::Nth(number),
        _ => {
            return Err(Invalid::new(
                format!("{text:?} picks no match"),
                "give first, last, random, all or a number from 1",
            ));
        }
    })
}

fn status(text: &str) -> Result<RangeInclusive<u16>, Invalid> {
    let range = match text.to_ascii_lowercase().strip_suffix("xx") {
        _ if text == "any" => Some(Fetch::ANY_STATUS),
        Some(class) => {
            class.parse::<u8>().ok().map(|class| u16::from(class) * 100).map(|first| first..=first + 99)
        }
        None => text.parse().ok().map(|status| status..=status),
    };
    let range = range.filter(|range| (100..1_000).contains(range.start()));
    range.ok_or_else(|| {
        Invalid::new(format!("{text:?} is not a status"), "write it like 200, 2xx or [200, 404]")
    })
}

fn sizes(text: &str) -> Result<Sizes, Invalid> {
    let (text, is_negated) = text.strip_prefix("not ").map_or((text, false), |rest| (rest, true));
    let (least, most) = text.split_once("..").unwrap_or((text, text));
    let end = |text: &str, open| if text.trim().is_empty() { Ok(open) } else { units::count(text) };
    Some(end(least, 0)?..=end(most, u64::MAX)?)
        .filter(|range| !range.is_empty())
        .map(|range| Sizes { range, is_negated })
        .ok_or_else(|| Invalid::new(format!("{text:?} ends before it begins"), "write it like 100..2000"))
}
