//! Reports each key that the reader does not use.
//!
//! The reader marks the keys that it asks for. [`OTHER_KEYS`] has all the rest that Taurus 1.17 reads for its JMeter
//! executor. A key that is in neither means nothing to Taurus, and gets a warning.

use super::value::Value;
use crate::remarks::Remarks;

/// A part of a Taurus file that has keys.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Section {
    Top,
    Settings,
    LocalModule,
    JmeterModule,
    Execution,
    /// A scenario with `requests`.
    Scenario,
    /// A scenario with a `script`.
    Script,
    /// A scenario that `include-scenario` names.
    Included,
    Modifications,
    DataSource,
    Cookie,
    Authorization,
    /// A request or a block.
    Step,
    Upload,
    Extractor,
    Assertion,
    Passfail,
    Criterion,
}

enum Effect {
    /// It changes neither the requests nor when they are sent.
    Harmless,
    /// It changes only Taurus's results. It gets this warning, unless it is off or empty.
    ResultsOnly(&'static str),
    /// It stops a run, for this reason, unless it is off or empty.
    Unsupported(&'static str),
}

use Effect::{Harmless, ResultsOnly, Unsupported};
use Section::{
    Assertion, Authorization, Criterion, Execution, Extractor, Included, JmeterModule, LocalModule, Passfail,
    Scenario, Script, Settings, Step, Top,
};

/// A key that ends with `*` is a prefix.
#[rustfmt::skip]
const OTHER_KEYS: &[(&[Section], &[&str], Effect)] = &[
    // Taurus's own command line, files and logs.
    (&[Top], &["cli", "cli-aliases", "install-id", "version"], Harmless),
    (&[Settings], &["artifacts-dir", "check-interval", "check-updates", "tab-replacement-spaces", "verbose"], Harmless),
    (&[Execution], &["files", "write-xml-jtl"], Harmless),
    (&[LocalModule, JmeterModule], &["class"], Harmless),
    // Only a cloud reads these, and `provisioning: cloud` gives a warning.
    (&[Top, Execution], &["locations", "locations-weighted"], Harmless),
    // How JMeter is installed, started and stopped, and what it logs.
    (&[JmeterModule], &["command-runner", "detect-plugins", "download-link", "fix-jars", "fix-log4j", "jpgc.*", "path"], Harmless),
    (&[JmeterModule], &["plugins", "plugins-manager", "protocol-handlers", "version", "version-type"], Harmless),
    (&[JmeterModule], &["gui", "memory-xmx", "shutdown-port", "shutdown-wait"], Harmless),
    (&[JmeterModule], &["csv-jtl-flags", "error-message-separator", "xml-jtl-flags"], Harmless),
    (&[Scenario, Script], &["disable-listeners"], Harmless),
    // A transaction and its requests are always both reported.
    (&[Scenario, Script, Included], &["force-parent-sample"], Harmless),
    // Load goes to all the addresses of a name, with or without it.
    (&[Scenario, Included], &["use-dns-cache-mgr"], Harmless),
    // Basic authorization is sent preemptively, and does not need these.
    (&[Authorization], &["clear", "domain", "realm"], Harmless),
    // Any document is read as leniently as HTML is.
    (&[Extractor, Assertion], &["ignore-whitespace", "use-tolerant-parser"], Harmless),
    (&[Passfail], &["module", "run-at"], Harmless),
    (&[Criterion], &["message"], Harmless),

    (&[Settings], &["ramp-up-exclude"], ResultsOnly("the ramp counts in the results and the criteria")),

    (&[Settings], &["proxy"], Unsupported("load is not sent through a proxy")),
    (&[Execution], &["start-at"], Unsupported("a test begins at once, or after its `delay`")),
    (&[Execution], &["env"], Unsupported("`__env` reads only the environment that plimsoll is started in")),
    (&[Scenario, Included], &["jsr223"], Unsupported("scripts cannot be run")),
    (&[Scenario, Included], &["certificate", "keystore-config", "passphrase"], Unsupported("a client's certificate is given with --cert and --key")),
    (&[Step], &["actions"], Unsupported("there is no browser to act in")),
    (&[Extractor], &["concat"], Unsupported("matches are not joined")),
    (&[Extractor], &["use-namespaces"], Unsupported("XML namespaces are not read")),
    (&[Extractor, Assertion], &["validate-xml"], Unsupported("XML is not validated")),
];

/// The services that send nothing and change nothing at the server. Any other is unsupported.
pub(super) const PASSIVE_SERVICES: [&str; 7] = [
    "capturehar",
    "install-checker",
    "monitoring",
    "passfail",
    "pip-install",
    "screenshoter",
    "virtual-display",
];

/// The prefixes of the properties that change what JMeter or Java sends. Any other is only a value for `__P`.
const CLIENT_PROPERTIES: [&str; 17] = [
    "CookieManager.check.cookies",
    "cacheable_methods",
    "csvdataset.",
    "hc.parameters.file",
    "htmlParser.className",
    "http.proxy",
    "httpclient.",
    "httpclient4.",
    "httpsampler.",
    "https.cipherSuites",
    "https.default.protocol",
    "https.proxy",
    "https.socket.protocols",
    "https.use.cached.ssl.context",
    "javax.net.ssl.keyStore",
    "post_add_content_type_if_missing",
    "timer.factor",
];

/// Those among them that are only about JMeter's memory, threads and checks of idle connections.
const HARMLESS_PROPERTIES: [&str; 5] = [
    "csvdataset.file.encoding_list",
    "httpclient4.validate_after_inactivity",
    "httpsampler.embedded_resources_use_md5",
    "httpsampler.max_buffer_size",
    "httpsampler.parallel_download_thread_keepalive_inseconds",
];

/// JMeter's default values, which files often repeat.
const DEFAULT_PROPERTIES: [(&str, &str); 19] = [
    ("CookieManager.check.cookies", "true"),
    ("cacheable_methods", "GET"),
    ("httpclient.reset_state_on_thread_group_iteration", "true"),
    ("httpclient.socket.http.cps", "0"),
    ("httpclient.socket.https.cps", "0"),
    ("httpclient.timeout", "0"),
    ("httpclient4.auth.preemptive", "true"),
    ("httpclient4.idletimeout", "0"),
    ("httpclient4.request_sent_retry_enabled", "false"),
    ("httpclient4.retrycount", "0"),
    ("httpclient4.time_to_live", "60000"),
    ("httpsampler.ignore_failed_embedded_resources", "false"),
    ("httpsampler.max_bytes_to_store_per_request", "0"),
    ("httpsampler.max_redirects", "20"),
    ("https.default.protocol", "TLS"),
    ("https.use.cached.ssl.context", "true"),
    ("post_add_content_type_if_missing", "false"),
    ("timer.factor", "1"),
    ("timer.factor", "1.0"),
];

pub(super) fn changes_the_client(property: &str, value: &str) -> bool {
    let is_default =
        |(name, default): &(&str, &str)| *name == property && default.eq_ignore_ascii_case(value);
    CLIENT_PROPERTIES.iter().any(|prefix| property.starts_with(prefix))
        && !HARMLESS_PROPERTIES.contains(&property)
        && !DEFAULT_PROPERTIES.iter().any(is_default)
}

/// Reports each key of `map` that the reader has not asked for.
pub(super) fn report_unread(map: &Value, section: Section, remarks: &mut Remarks) {
    for (key, value) in map.unread() {
        let names =
            |known: &&str| known.strip_suffix('*').map_or(key == known, |prefix| key.starts_with(prefix));
        let row = OTHER_KEYS
            .iter()
            .find(|(sections, keys, _)| sections.contains(&section) && keys.iter().any(names));
        match row {
            Some((.., Harmless)) => {}
            Some(_) if !value.is_truthy() => {}
            Some((.., ResultsOnly(outcome))) => {
                remarks.warn(&value.place, format!("the key {key} is ignored: {outcome}"));
            }
            Some((.., Unsupported(reason))) => {
                remarks.unsupported(&value.place, format!("the key {key} is not supported ({reason})"));
            }
            None => {
                let within = match section {
                    Script => "beside a script",
                    Included => "in an included scenario",
                    _ => "here",
                };
                let cause =
                    format!("the key {key} is ignored, as Taurus's JMeter executor ignores it {within}");
                remarks.warn(&value.place, cause);
            }
        }
    }
}
