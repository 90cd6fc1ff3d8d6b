//! The properties that an element's reader did not ask for. Each is either listed here or rejected.
//!
//! The lists follow the sources of JMeter 5.6.3 and of the plugins. A name that several classes use for different things
//! is written `Class/name`.

use super::node::Node;

/// These do not affect the load, whatever their value.
#[rustfmt::skip]
const NO_EFFECT: &[&str] = &[
    // For people, and for the GUI. A GraphQL request has its body among its arguments as well.
    "TestPlan.comments", "TestElement.name", "TestElement.gui_class", "TestElement.test_class", "TestElement.enabled",
    "Argument.desc", "Assertion.custom_message",
    "GraphQLHTTPSampler.operationName", "GraphQLHTTPSampler.query", "GraphQLHTTPSampler.variables",
    // What JMeter logs or keeps.
    "TestPlan.functional_mode", "LogFilename", "HTTPSampler.monitor",
    "displayJMeterProperties", "displayJMeterVariables", "displaySystemProperties",
    "XPath.quiet", "XPath.show_warnings", "XPathExtractor.quiet", "XPathExtractor.show_warnings",
    // How JMeter is implemented: its classes, libraries and threads.
    "TestPlan.user_define_classpath", "ThreadGroup.delayedStart", "HTTPSampler.implementation",
    "CookieManager.implementation", "HtmlExtractor.extractor_impl",
    // How its XML parser is set up. Ours reads any markup, fetches nothing, and reads names as they are written.
    "XPath.tolerant", "XPath.whitespace", "XPath.namespace", "XPath.download_dtds",
    "XPathExtractor.tolerant", "XPathExtractor.whitespace", "XPathExtractor.namespace", "XPathExtractor.download_dtds",
    // Saved by old versions, and not read by 5.6.
    "TestPlan.thread_groups", "ThreadGroup.start_time", "ThreadGroup.end_time", "HTTPSampler.encoded_path",
    "HTTPArgument.encoded_name", "HTTPArgument.encoded_value", "ConstantThroughputTimer/legacyMode",
    "SwitchController/InterleaveControl.style", "PreciseThroughputTimer/exactLimit",
    "PreciseThroughputTimer/allowedThroughputSurplus", "PreciseThroughputTimer/batchThreadDelay",
    // A thread group ends with its loops whatever this says, and the plugins' groups have a count of their own.
    "LoopController.continue_forever", "ConcurrencyThreadGroup/LoopController.loops",
    "ArrivalsThreadGroup/LoopController.loops",
    // Which random numbers are drawn, and not their distribution.
    "OpenModelThreadGroup.random_seed", "PreciseThroughputTimer/randomSeed", "PreciseThroughputTimer/duration",
    "RandomVariableConfig/perThread",
    // Left behind when the scope is no longer a variable.
    "Scope.variable",
    // `name_ALL` is there whenever it is used.
    "JSONPostProcessor.compute_concat",
    // Only for settings that are rejected: a proxy, a source address, and authentication other than Basic.
    "HTTPSampler.proxyScheme", "HTTPSampler.proxyPort", "HTTPSampler.proxyUser", "HTTPSampler.proxyPass",
    "HTTPSampler.ipSourceType", "Authorization.domain", "Authorization.realm", "AuthManager.clearEachIteration",
    "AuthManager.controlledByThreadGroup",
    // Only whether a part says that it is plain text, which it is anyway.
    "HTTPSampler.BROWSER_COMPATIBLE_MULTIPART",
    // A user-defined cookie goes to its domain and path either way.
    "Cookie.path_specified", "Cookie.domain_specified", "Cookie.version",
];

/// These are supported only at JMeter's default. Any property may also be empty or `false`.
const DEFAULTS: [(&str, &str); 9] = [
    ("Argument.metadata", "="),
    ("Cookie.expires", "0"),
    ("Cookie.expires", "9223372036854775807"),
    ("CacheManager/maxSize", "5000"),
    ("PreciseThroughputTimer/batchSize", "1"),
    ("INPUT_FORMAT", "JSON"),
    ("ArrivalsThreadGroup/ArrivalsLimit", "0"),
    ("ArrivalsThreadGroup/Iterations", "0"),
    ("OpenModelThreadGroup/LoopController.loops", "1"),
];

/// The properties of an element, at any depth, that are neither supported nor harmless.
pub(super) fn unread(element: Node) -> Vec<Node> {
    let mut found = Vec::new();
    element.items().for_each(|property| collect(element.class(), property, &mut found));
    found
}

fn collect<'d>(class: &str, property: Node<'d>, found: &mut Vec<Node<'d>>) {
    let name = property.name();
    let is_this = |listed: &str| listed == name || listed.split_once('/') == Some((class, &name));
    if NO_EFFECT.iter().any(|listed| is_this(listed)) {
        return;
    }
    match property.class() {
        "elementProp" => property.items().for_each(|inner| collect(class, inner, found)),
        // Its simple items are its value.
        "collectionProp" if property.was_read() => (property.items())
            .filter(|item| item.class() == "elementProp")
            .for_each(|item| collect(class, item, found)),
        "collectionProp" | "mapProp" => found.extend(property.items().next().map(|_| property)),
        _ if property.was_read() => {}
        _ => {
            let value = property.value();
            let defaults = DEFAULTS.iter().filter(|(listed, _)| is_this(listed)).map(|(_, default)| *default);
            if !defaults.chain(["", "false"]).any(|default| default == value.trim()) {
                found.push(property);
            }
        }
    }
}
