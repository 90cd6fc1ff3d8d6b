//! The checks of a step's `expect`.

use std::ops::RangeInclusive;

use plimsoll_model::plan::script::{Check, Fetch, Finder, Sizes, Source};
use plimsoll_model::{Invalid, units};

use super::extract;
use super::scope::Scope;
use super::template::PLAIN;
use crate::plan::schema::{Expect, Extract, Located, OneOrMany};

pub(super) fn add(scope: &Scope, fetch: &mut Fetch, expect: &Expect) -> Result<(), Invalid> {
    let (source, checks) = (scope.source, &mut fetch.checks);
    let template = |text: &str| scope.template(text, PLAIN);
    let not_empty = |text: &str| match text {
        "" => Err(Invalid::new("every body contains empty text", "give the text to look for")),
        text => template(text),
    };
    if let Some(statuses) = &expect.status {
        fetch.statuses.extend(source.each(statuses, status)?);
    }
    let mut add_each = |texts: &Option<Located<OneOrMany>>,
                        check: &dyn Fn(&str) -> Result<Check, Invalid>| {
        texts.iter().try_for_each(|texts| source.each(texts, check).map(|more| checks.extend(more)))
    };
    add_each(&expect.contains, &|text| not_empty(text).map(Check::BodyContains))?;
    add_each(&expect.lacks, &|text| not_empty(text).map(Check::BodyLacks))?;
    add_each(&expect.matches, &|pattern| {
        Ok(Check::Finds(Finder { regex: Some(template(pattern)?), ..Source::Body.into() }))
    })?;
    add_each(&expect.css, &|selector| {
        Ok(Check::Finds(Source::Css { selector: template(selector)?, attribute: None }.into()))
    })?;
    for (path, value) in &expect.json {
        checks.push(source.at(value, |value| {
            Ok(Check::Equals(Source::JsonPath(template(path)?).into(), template(value.as_ref())?))
        })?);
    }
    for (name, value) in &expect.headers {
        let value = source.at(value, |value| template(value.as_ref()))?;
        checks.push(Check::Contains(Source::Header(name.clone()).into(), value));
    }
    for finds in &expect.finds {
        checks.push(Check::Finds(source.at(finds, |finds| search(scope, finds))?));
    }
    for misses in &expect.misses {
        checks.push(Check::Misses(source.at(misses, |misses| search(scope, misses))?));
    }
    checks.extend(scope.optional_setting(&expect.within, units::positive_duration)?.map(Check::Within));
    checks.extend(scope.optional_setting(&expect.bytes, sizes)?.map(Check::Bytes));
    checks.extend(scope.optional_setting(&expect.head_bytes, sizes)?.map(Check::HeadBytes));
    checks.extend(scope.optional_setting(&expect.total_bytes, sizes)?.map(Check::TotalBytes));
    Ok(())
}

fn search(scope: &Scope, search: &Extract) -> Result<Finder, Invalid> {
    let Extract { pick, value, also, default, optional, .. } = search;
    if pick.is_some() || value.is_some() || default.is_some() || *optional || !also.is_empty() {
        return Err(Invalid::new(
            "a check extracts no value",
            "drop pick, value, also, default and optional",
        ));
    }
    extract::finder(scope, search)
}

fn status(text: &str) -> Result<RangeInclusive<u16>, Invalid> {
    let range = match text.to_ascii_lowercase().strip_suffix("xx") {
        _ if text == "any" => Some(Fetch::ANY_STATUS),
        Some(class) => {
            class.parse::<u8>().ok().map(|class| u16::from(class) * 100).map(|first| first..=first + 99)
        }
        None => text.parse().ok().map(|status| status..=status),
    };
    range.filter(|range| (100..1_000).contains(range.start())).ok_or_else(|| {
        Invalid::new(format!("{text:?} is not a status"), "write it like 200, 2xx or [200, 404]")
    })
}

fn sizes(text: &str) -> Result<Sizes, Invalid> {
    let (text, is_negated) = text.strip_prefix("not ").map_or((text, false), |rest| (rest, true));
    let (min, max) = text.split_once("..").unwrap_or((text, text));
    let bound = |text: &str, open| if text.trim().is_empty() { Ok(open) } else { units::count(text) };
    Some(bound(min, 0)?..=bound(max, u64::MAX)?)
        .filter(|range| !range.is_empty())
        .map(|range| Sizes { range, is_negated })
        .ok_or_else(|| Invalid::new(format!("{text:?} ends before it begins"), "write it like 100..2000"))
}
