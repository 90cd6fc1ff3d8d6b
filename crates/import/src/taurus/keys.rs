//! What becomes of each key that the reader does not honour.
//!
//! The reader marks the keys that it asks for. [`OTHER_KEYS`] has all the rest that Taurus 1.17 reads for its JMeter
//! executor. A key that is in neither means nothing to Taurus, and gets a warning.

use super::value::Value;
use crate::Remarks;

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
    NotOnLoad,
    /// It changes only Taurus's results. It gets this warning, unless it is off or empty.
    OnResults(&'static str),
    /// It stops a run, for this reason, unless it is off or empty.
    Refused(&'static str),
}

use Effect::{NotOnLoad, OnResults, Refused};
use Section::{
    Assertion, Authorization, Criterion, Execution, Extractor, Included, JmeterModule, LocalModule, Passfail,
    Scenario, Script, Settings, Step, Top,
};

/// A key that ends with `*` stands for all that begin with the rest.
#[rustfmt::skip]
const OTHER_KEYS: &[(&[Section], &[&str], Effect)] = &[
    // Taurus's own command line, files and logs.
    (&[Top], &["cli", "cli-aliases", "install-id", "version"], NotOnLoad),
    (&[Settings], &["artifacts-dir", "check-interval", "check-updates", "tab-replacement-spaces", "verbose"], NotOnLoad),
    (&[Execution], &["files", "write-xml-jtl"], NotOnLoad),
    (&[LocalModule, JmeterModule], &["class"], NotOnLoad),
    // Only a cloud reads these, and `provisioning: cloud` is warned of.
    (&[Top, Execution], &["locations", "locations-weighted"], NotOnLoad),
    // How JMeter is installed, started and stopped, and what it writes down.
    (&[JmeterModule], &["command-runner", "detect-plugins", "download-link", "fix-jars", "fix-log4j", "jpgc.*", "path"], NotOnLoad),
    (&[JmeterModule], &["plugins", "plugins-manager", "protocol-handlers", "version", "version-type"], NotOnLoad),
    (&[JmeterModule], &["gui", "memory-xmx", "shutdown-port", "shutdown-wait"], NotOnLoad),
    (&[JmeterModule], &["csv-jtl-flags", "error-message-separator", "xml-jtl-flags"], NotOnLoad),
    (&[Scenario, Script], &["disable-listeners"], NotOnLoad),
    // A transaction and its requests are always both reported.
    (&[Scenario, Script, Included], &["force-parent-sample"], NotOnLoad),
    // Load goes to all the addresses of a name, with or without it.
    (&[Scenario, Included], &["use-dns-cache-mgr"], NotOnLoad),
    // Basic authorization is sent unasked, and has no use for these.
    (&[Authorization], &["clear", "domain", "realm"], NotOnLoad),
    // Any document is read as leniently as HTML is.
    (&[Extractor, Assertion], &["ignore-whitespace", "use-tolerant-parser"], NotOnLoad),
    (&[Passfail], &["module", "run-at"], NotOnLoad),
    (&[Criterion], &["message"], NotOnLoad),

    (&[Settings], &["ramp-up-exclude"], OnResults("the ramp counts in the results and the criteria")),

    (&[Settings], &["proxy"], Refused("load is not sent through a proxy")),
    (&[Execution], &["start-at"], Refused("a test begins at once, or after its `delay`")),
    (&[Execution], &["env"], Refused("`__env` reads only the environment that plimsoll is started in")),
    (&[Scenario, Included], &["jsr223"], Refused("scripts cannot be run")),
    (&[Scenario, Included], &["certificate", "keystore-config", "passphrase"], Refused("a client's certificate is given with --cert and --key")),
    (&[Step], &["actions"], Refused("there is no browser to act in")),
    (&[Extractor], &["concat"], Refused("matches are not joined")),
    (&[Extractor], &["use-namespaces"], Refused("XML namespaces are not read")),
    (&[Extractor, Assertion], &["validate-xml"], Refused("XML is not validated")),
];

/// The services that send nothing and change nothing at the server. Any other is refused.
pub(super) const IDLE_SERVICES: [&str; 7] = [
    "capturehar",
    "install-checker",
    "monitoring",
    "passfail",
    "pip-install",
    "screenshoter",
    "virtual-display",
];

/// The starts of the properties that change what JMeter or Java sends. Any other is only a value for `__P`.
const PROPERTIES_OF_THE_CLIENT: [&str; 17] = [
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
const PROPERTIES_NOT_ON_LOAD: [&str; 5] = [
    "csvdataset.file.encoding_list",
    "httpclient4.validate_after_inactivity",
    "httpsampler.embedded_resources_use_md5",
    "httpsampler.max_buffer_size",
    "httpsampler.parallel_download_thread_keepalive_inseconds",
];

/// JMeter's own values, which files often repeat.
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
    PROPERTIES_OF_THE_CLIENT.iter().any(|start| property.starts_with(start))
        && !PROPERTIES_NOT_ON_LOAD.contains(&property)
        && !DEFAULT_PROPERTIES.iter().any(is_default)
}

/// Accounts for each key of `map` that the reader has not asked for.
pub(super) fn account_for(map: &Value, section: Section, remarks: &mut Remarks) {
    for (key, value) in map.unread() {
        let names =
            |known: &&str| known.strip_suffix('*').map_or(key == known, |start| key.starts_with(start));
        let row = OTHER_KEYS
            .iter()
            .find(|(sections, keys, _)| sections.contains(&section) && keys.iter().any(names));
        match row {
            Some((.., NotOnLoad)) => {}
            Some(_) if !value.is_set() => {}
            Some((.., OnResults(outcome))) => {
                remarks.warn(&value.place, format!("the key {key} is passed over: {outcome}"));
            }
            Some((.., Refused(reason))) => {
                remarks.unsupported(&value.place, format!("the key {key} is not supported ({reason})"));
            }
            None => {
                let within = match section {
                    Script => "beside a script",
                    Included => "in an included scenario",
                    _ => "here",
                };
                let cause =
                    format!("the key {key} is passed over, as Taurus's JMeter executor does {within}");
                remarks.warn(&value.place, cause);
            }
        }
    }
}
