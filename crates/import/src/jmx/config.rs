//! Configuration elements, and User Parameters.

use super::elements::Warn;
use super::http;
use super::properties::Properties;
use crate::jmeter::tree::{AtEnd, Clearing, Cookie, Counter, Csv, Kind, Login, Pairs, Sharing};

/// The policies that differ only in which malformed cookies they take.
const COOKIE_POLICIES: [&str; 8] = [
    "standard",
    "standard-strict",
    "default",
    "compatibility",
    "best-match",
    "netscape",
    "rfc2109",
    "rfc2965",
];

pub(super) fn variables(items: Vec<Properties>) -> Pairs {
    let pairs = items
        .into_iter()
        .map(|one| (one.text("Argument.name").trim().to_owned(), one.text("Argument.value")));
    pairs.filter(|(name, _)| !name.is_empty()).collect()
}

pub(super) fn read(own: Properties, warn: Warn) -> Option<Kind> {
    let clearing =
        |by_group: &str, each_iteration: &str| match (own.switch(by_group), own.switch(each_iteration)) {
            (true, _) => Clearing::ForEachNewUser,
            (_, true) => Clearing::EachIteration,
            _ => Clearing::Never,
        };
    Some(match own.class() {
        "ConfigTestElement"
            if own
                .items()
                .any(|item| item.attribute("name").is_some_and(|name| name.starts_with("HTTP"))) =>
        {
            Kind::Defaults(http::read(own))
        }
        "Arguments" => Kind::Variables(variables(own.list(&["Arguments.arguments"]))),
        "HeaderManager" => Kind::Headers(
            own.list(&["HeaderManager.headers"])
                .into_iter()
                .map(|one| (one.text("Header.name"), one.text("Header.value")))
                .collect(),
        ),
        "CookieManager" => {
            let cookie = |one: Properties| Cookie {
                name: Some(one.title()).filter(|name| !name.is_empty()).unwrap_or(one.name()),
                value: one.text("Cookie.value"),
                domain: one.text("Cookie.domain"),
                path: one.text("Cookie.path"),
                is_secure: one.switch("Cookie.secure"),
            };
            let policies = Vec::from_iter(
                COOKIE_POLICIES.map(|name| (name, false)).into_iter().chain([("ignoreCookies", true)]),
            );
            Kind::Cookies {
                is_off: own.choice("CookieManager.policy", &policies),
                clearing: clearing(
                    "CookieManager.controlledByThreadGroup",
                    "CookieManager.clearEachIteration",
                ),
                given: own.list(&["CookieManager.cookies"]).into_iter().map(cookie).collect(),
            }
        }
        "CacheManager" => Kind::Cache {
            clearing: clearing("CacheManager.controlledByThread", "clearEachIteration"),
            uses_expiry: own.switch("useExpires"),
        },
        "AuthManager" => {
            let login = |one: Properties| {
                one.choice("Authorization.mechanism", &[("BASIC", ()), ("BASIC_DIGEST", ())]);
                Login {
                    url: one.text("Authorization.url"),
                    user: one.text("Authorization.username"),
                    password: one.text("Authorization.password"),
                }
            };
            Kind::Logins(own.list(&["AuthManager.auth_list"]).into_iter().map(login).collect())
        }
        "CSVDataSet" | "RandomCSVDataSetConfig" => Kind::Csv(csv(own)),
        "CounterConfig" => Kind::Counter(Counter {
            name: own.text("CounterConfig.name"),
            first: own.text("CounterConfig.start"),
            last: own.text("CounterConfig.end"),
            step: Some(own.text("CounterConfig.incr")),
            format: own.text("CounterConfig.format"),
            per_user: own.switch("CounterConfig.per_user"),
            restarts_each_iteration: own.switch("CounterConfig.reset_on_tg_iteration")
                && own.switch("CounterConfig.per_user"),
        }),
        "RandomVariableConfig" => {
            if !own.text("randomSeed").trim().is_empty() {
                warn("its randomSeed is not used, so the numbers differ from run to run");
            }
            let [name, first, last, format] =
                ["variableName", "minimumValue", "maximumValue", "outputFormat"].map(|name| own.text(name));
            Kind::Counter(Counter {
                name,
                first,
                last,
                step: None,
                format,
                per_user: false,
                restarts_each_iteration: false,
            })
        }
        "UserParameters" => {
            let users = own.list(&["UserParameters.thread_values"]);
            let row = |(index, name): (usize, Properties)| {
                (
                    name.value(),
                    users
                        .iter()
                        .map(|user| user.items().nth(index).map(Properties::value).unwrap_or_default())
                        .collect(),
                )
            };
            Kind::Parameters {
                values: own.list(&["UserParameters.names"]).into_iter().enumerate().map(row).collect(),
                each_iteration: own.switch("UserParameters.per_iteration"),
            }
        }
        _ => return None,
    })
}

fn csv(own: Properties) -> Csv {
    let (at_end, sharing, at_random) = if own.class() == "CSVDataSet" {
        let at_end = match (own.switch_or("recycle", true), own.switch("stopThread")) {
            (true, _) => AtEnd::Recycle,
            (false, true) => AtEnd::StopThread,
            (false, false) => AtEnd::Mark,
        };
        // Old versions saved the words that the user saw.
        let sharing = match &own.text("shareMode")[..] {
            "" | "shareMode.all" | "All threads" => Sharing::All,
            "shareMode.group" | "Current thread group" => Sharing::Group,
            "shareMode.thread" | "Current thread" => Sharing::Thread,
            id => Sharing::Named(id.to_owned()),
        };
        (at_end, sharing, false)
    } else {
        (
            if own.switch("rewindOnTheEndOfList") { AtEnd::Recycle } else { AtEnd::StopThread },
            if own.switch("independentListPerThread") { Sharing::Thread } else { Sharing::Element },
            own.switch("randomOrder"),
        )
    };
    Csv {
        file: own.text("filename"),
        names: own.text("variableNames"),
        skips_first: own.switch("ignoreFirstLine"),
        separator: Some(own.text("delimiter")).filter(|given| !given.is_empty()).unwrap_or(",".to_owned()),
        // The plugin always reads quotes.
        quoted: own.switch("quotedData") || own.class() != "CSVDataSet",
        encoding: own.text("fileEncoding"),
        at_random,
        at_end,
        sharing,
    }
}
