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
    /// It stops a run, for this reason, unless it is off or empty.
    Refused(&'static str),
}

use Effect::{NotOnLoad, Refused};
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

pub(super) fn changes_the_client(property: &str) -> bool {
    PROPERTIES_OF_THE_CLIENT.iter().any(|start| property.starts_with(start))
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
            Some((.., Refused(reason))) => {
                if value.is_set() {
                    remarks.unsupported(&value.place, format!("the key {key} is not supported ({reason})"));
                }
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
