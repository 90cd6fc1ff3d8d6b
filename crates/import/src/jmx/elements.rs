//! Finds the reader for each class of element.

use super::node::{Node, Warn};
use super::responses::{assertion, extractor, json_extractors};
use super::{config, controllers, samplers, thread_groups, timers};
use crate::jmeter::tree::Kind;

/// Like listeners, these do not affect the load.
const IGNORED: [&str; 8] = [
    "Summariser",
    "ResultSaver",
    "DebugPostProcessor",
    "ProxyControl",
    "HttpMirrorControl",
    "FlexibleFileWriter",
    "MailerResultCollector",
    "Visualizer",
];

/// Empty for an element that does not affect the load. A JSON Extractor gives one for each of its variables.
pub(super) fn read(node: Node, warn: Warn) -> Vec<Kind> {
    let class = node.class();
    if ["JSR223Listener", "BeanShellListener", "BSFListener"].contains(&class) {
        warn("the listener's script is not run");
    }
    if class == "DNSCacheManager"
        && node.flag("DNSCacheManager.isCustomResolver")
        && !node.list(&["DNSCacheManager.servers"]).is_empty()
    {
        warn("names are resolved by this machine's resolver, and not by DNSCacheManager.servers");
    }
    if IGNORED.contains(&class)
        || class.ends_with("Collector")
        || class.ends_with("Listener")
        || (class == "DNSCacheManager" && node.list(&["DNSCacheManager.hosts"]).is_empty())
    {
        return Vec::new();
    }
    if class == "JSONPostProcessor" {
        return json_extractors(node);
    }
    let kind = thread_groups::read(node)
        .map(Kind::ThreadGroup)
        .or_else(|| controllers::read(node).map(Kind::Controller))
        .or_else(|| config::read(node, warn))
        .or_else(|| timers::read(node))
        .or_else(|| extractor(node, warn).map(Kind::Extractor))
        .or_else(|| assertion(node, warn).map(Kind::Assertion))
        .or_else(|| samplers::read(node));
    vec![kind.unwrap_or_else(|| {
        let language = Some(node.text("scriptLanguage"))
            .filter(|language| !language.is_empty())
            .or(class.starts_with("JSR223").then(|| "groovy".to_owned()));
        let cause = format!(
            "the {class} {:?}{} cannot be run",
            node.title(),
            language.map_or(String::new(), |language| format!(" ({language})"))
        );
        Kind::Unsupported { cause, is_sampler: class.contains("Sampler") }
    })]
}
