//! A scenario's settings, with Taurus's defaults, as JMeter's configuration elements.

use plimsoll_model::Invalid;

use super::config::Config;
use super::keys::{Section, report_unread};
use super::value::Value;
use crate::builder::split_url;
use crate::jmeter::tree::{Authorization, Clearing, Cookie, Csv, Element, Http, Kind, OnEof, Sharing};
use crate::remarks::Remarks;

/// How many embedded resources each tool fetches at once by default.
const TAURUS_POOL: &str = "4";
const JMETER_POOL: &str = "6";

pub(super) fn elements(
    config: &Config,
    remarks: &mut Remarks,
    scenario: &Value,
) -> Result<Vec<Element>, Invalid> {
    let on = |key: &str| scenario.flag(key).unwrap_or(true);
    let element = |kind| Element::leaf(&scenario.place, kind);
    let mut elements = vec![element(Kind::Defaults(defaults(config, scenario)?))];
    if on("store-cache") {
        elements.push(element(Kind::Cache { clearing: Clearing::EachIteration, uses_expiry: true }));
    }
    if on("store-cookie") {
        let user_defined =
            scenario.list("cookies").iter().map(|entry| cookie(remarks, entry)).collect::<Result<_, _>>()?;
        elements.push(element(Kind::Cookies { clearing: Clearing::Never, user_defined, is_off: false }));
    }
    if let Some(written) = scenario.get("authorization") {
        elements.push(element(Kind::Authorizations(authorizations(remarks, written))));
    }
    for source in scenario.list("data-sources") {
        elements.push(Element::leaf(&source.place, Kind::Csv(data_source(config, remarks, source)?)));
    }
    Ok(elements)
}

fn defaults(config: &Config, scenario: &Value) -> Result<Http, Invalid> {
    // A variable that holds the scheme as well as the host must be expanded before it can be split.
    let whole = |address: &Value| {
        Some(address.to_string())
            .filter(|text| text.contains("://"))
            .unwrap_or_else(|| config.expand(address))
    };
    let address = scenario.get("default-address").map(whole).unwrap_or_default();
    let (origin, _) = split_url(&if address.contains("://") { address } else { format!("://{address}") });
    let (protocol, host) = origin.split_once("://").unwrap_or_default();
    let (domain, port) =
        host.rsplit_once(':').filter(|(_, port)| !port.contains([']', ')'])).unwrap_or((host, ""));
    Ok(Http {
        protocol: protocol.to_owned(),
        domain: domain.to_owned(),
        port: port.to_owned(),
        encoding: scenario.text("content-encoding").unwrap_or_default(),
        timeout: scenario.get("timeout").map_or(Ok("30000".to_owned()), |time| config.milliseconds(time))?,
        embedded: scenario.flag("retrieve-resources").or(Some(true)),
        is_parallel: Some(true),
        pool: match scenario.get("concurrent-pool-size") {
            Some(size) if size.is_truthy() => size.to_string(),
            Some(_) => JMETER_POOL.to_owned(),
            None => TAURUS_POOL.to_owned(),
        },
        include: scenario.text("retrieve-resources-regex").unwrap_or_default(),
        ..Http::default()
    })
}

fn cookie(remarks: &mut Remarks, written: &Value) -> Result<Cookie, Invalid> {
    let cookie = Cookie {
        name: written.required("name")?.to_string(),
        value: written.text("value").unwrap_or_default(),
        domain: written.text("domain").unwrap_or_default(),
        path: written.text("path").unwrap_or_default(),
        is_secure: written.flag("secure") == Some(true),
    };
    report_unread(written, Section::Cookie, remarks);
    Ok(cookie)
}

fn authorizations(remarks: &mut Remarks, written: &Value) -> Vec<Authorization> {
    let mut authorizations = Vec::new();
    for entry in written.get("list").unwrap_or(written).items() {
        let [url, user, password, domain, mechanism] =
            ["url", "name", "password", "domain", "mechanism"].map(|key| entry.text(key).unwrap_or_default());
        if !(mechanism.is_empty() || mechanism.to_lowercase().starts_with("basic")) {
            remarks.unsupported(
                &entry.place,
                format!("only Basic authorization is supported, and not {mechanism}"),
            );
        } else if user.is_empty() || password.is_empty() || (url.is_empty() && domain.is_empty()) {
            remarks.warn(
                &entry.place,
                "as in Taurus, an authorization without a name, a password and a url is ignored",
            );
        } else {
            authorizations.push(Authorization { url, user, password });
        }
        report_unread(entry, Section::Authorization, remarks);
    }
    report_unread(written, Section::Authorization, remarks);
    authorizations
}

fn data_source(config: &Config, remarks: &mut Remarks, source: &Value) -> Result<Csv, Invalid> {
    let separator = source.text("delimiter").unwrap_or_default();
    let is_random = source.flag("random-order") == Some(true);
    let is_functional =
        || config.setting("aggregator").is_some_and(|name| name.to_string() == "functional-consolidator");
    let loops = source.flag("loop").unwrap_or_else(|| !is_functional());
    let csv = Csv {
        file: source.required("path")?.to_string(),
        names: source.text("variable-names").unwrap_or_default(),
        skips_first: false,
        separator: if separator.eq_ignore_ascii_case("tab") { "\t".to_owned() } else { separator },
        // The plugin that shuffles rows always reads quotes.
        quoted: source.flag("quoted") == Some(true) || is_random,
        encoding: source.text("encoding").unwrap_or_default(),
        is_random: is_random && loops,
        on_eof: if loops { OnEof::Recycle } else { OnEof::StopThread },
        sharing: Sharing::All,
    };
    if is_random && !loops {
        remarks.warn(&source.place, "rows that are used only once are taken in the file's order");
    }
    report_unread(source, Section::DataSource, remarks);
    Ok(csv)
}
