//! Configuration elements, and User Parameters.

use super::node::{Node, Warn};
use super::samplers;
use crate::jmeter::tree::{Authorization, Clearing, Cookie, Counter, Csv, Kind, OnEof, Sharing};

/// The policies that differ only in which malformed cookies they accept.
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

pub(super) fn read(node: Node, warn: Warn) -> Option<Kind> {
    let clearing =
        |by_group: &str, each_iteration: &str| match (node.flag(by_group), node.flag(each_iteration)) {
            (true, _) => Clearing::ForEachNewUser,
            (_, true) => Clearing::EachIteration,
            _ => Clearing::Never,
        };
    Some(match node.class() {
        "ConfigTestElement"
            if node
                .items()
                .any(|item| item.attribute("name").is_some_and(|name| name.starts_with("HTTP"))) =>
        {
            Kind::Defaults(samplers::http(node))
        }
        "Arguments" => Kind::Variables(node.variables(&["Arguments.arguments"])),
        "HeaderManager" => Kind::Headers(
            node.list(&["HeaderManager.headers"])
                .into_iter()
                .map(|item| (item.text("Header.name"), item.text("Header.value")))
                .collect(),
        ),
        "CookieManager" => {
            let cookie = |item: Node| Cookie {
                name: Some(item.title()).filter(|name| !name.is_empty()).unwrap_or(item.name()),
                value: item.text("Cookie.value"),
                domain: item.text("Cookie.domain"),
                path: item.text("Cookie.path"),
                is_secure: item.flag("Cookie.secure"),
            };
            let policies = Vec::from_iter(
                COOKIE_POLICIES.map(|name| (name, false)).into_iter().chain([("ignoreCookies", true)]),
            );
            Kind::Cookies {
                is_off: node.choice("CookieManager.policy", &policies),
                clearing: clearing(
                    "CookieManager.controlledByThreadGroup",
                    "CookieManager.clearEachIteration",
                ),
                user_defined: node.list(&["CookieManager.cookies"]).into_iter().map(cookie).collect(),
            }
        }
        "CacheManager" => Kind::Cache {
            clearing: clearing("CacheManager.controlledByThread", "clearEachIteration"),
            uses_expiry: node.flag("useExpires"),
        },
        "AuthManager" => {
            let authorization = |item: Node| {
                item.choice("Authorization.mechanism", &[("BASIC", ()), ("BASIC_DIGEST", ())]);
                Authorization {
                    url: item.text("Authorization.url"),
                    user: item.text("Authorization.username"),
                    password: item.text("Authorization.password"),
                }
            };
            Kind::Authorizations(
                node.list(&["AuthManager.auth_list"]).into_iter().map(authorization).collect(),
            )
        }
        "CSVDataSet" | "RandomCSVDataSetConfig" => Kind::Csv(csv(node)),
        "CounterConfig" => Kind::Counter(Counter {
            name: node.text("CounterConfig.name"),
            first: node.text("CounterConfig.start"),
            last: node.text("CounterConfig.end"),
            step: Some(node.text("CounterConfig.incr")),
            format: node.text("CounterConfig.format"),
            per_user: node.flag("CounterConfig.per_user"),
            resets_each_iteration: node.flag("CounterConfig.reset_on_tg_iteration")
                && node.flag("CounterConfig.per_user"),
        }),
        "RandomVariableConfig" => {
            if !node.text("randomSeed").trim().is_empty() {
                warn("its randomSeed is not used, so the numbers differ from run to run");
            }
            let [name, first, last, format] =
                ["variableName", "minimumValue", "maximumValue", "outputFormat"].map(|name| node.text(name));
            Kind::Counter(Counter {
                name,
                first,
                last,
                step: None,
                format,
                per_user: false,
                resets_each_iteration: false,
            })
        }
        "UserParameters" => {
            let users = node.list(&["UserParameters.thread_values"]);
            let row = |(index, name): (usize, Node)| {
                (
                    name.value(),
                    users
                        .iter()
                        .map(|user| user.items().nth(index).map(Node::value).unwrap_or_default())
                        .collect(),
                )
            };
            Kind::UserParameters {
                values: node.list(&["UserParameters.names"]).into_iter().enumerate().map(row).collect(),
                per_iteration: node.flag("UserParameters.per_iteration"),
            }
        }
        _ => return None,
    })
}

fn csv(node: Node) -> Csv {
    let (on_eof, sharing, is_random) = if node.class() == "CSVDataSet" {
        let on_eof = match (node.flag_or("recycle", true), node.flag("stopThread")) {
            (true, _) => OnEof::Recycle,
            (false, true) => OnEof::StopThread,
            (false, false) => OnEof::Mark,
        };
        // Old versions saved the label that the GUI showed.
        let sharing = match &node.text("shareMode")[..] {
            "" | "shareMode.all" | "All threads" => Sharing::All,
            "shareMode.group" | "Current thread group" => Sharing::Group,
            "shareMode.thread" | "Current thread" => Sharing::Thread,
            id => Sharing::Named(id.to_owned()),
        };
        (on_eof, sharing, false)
    } else {
        (
            if node.flag("rewindOnTheEndOfList") { OnEof::Recycle } else { OnEof::StopThread },
            if node.flag("independentListPerThread") { Sharing::Thread } else { Sharing::Element },
            node.flag("randomOrder"),
        )
    };
    Csv {
        file: node.text("filename"),
        names: node.text("variableNames"),
        skips_first: node.flag("ignoreFirstLine"),
        separator: Some(node.text("delimiter")).filter(|given| !given.is_empty()).unwrap_or(",".to_owned()),
        // The plugin always reads quotes.
        quoted: node.flag("quotedData") || node.class() != "CSVDataSet",
        encoding: node.text("fileEncoding"),
        is_random,
        on_eof,
        sharing,
    }
}
