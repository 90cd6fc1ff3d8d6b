//! A scenario's settings, with Taurus's defaults.

use plimsoll_model::Invalid;

use super::keys::Section;
use super::value::Value;
use super::{Reader, config};
use crate::draft;
use crate::jmeter::tree::{AtEnd, Clearing, Cookie, Csv, Element, Http, Kind, Login, Sharing};

/// How many embedded resources each fetches at once by default.
const TAURUS_POOL: &str = "4";
const JMETERS_POOL: &str = "6";
/// Each request looks these up, unless it has its own.
const INHERITED: [&str; 5] = ["follow-redirects", "keepalive", "protocol", "random-source-ip", "think-time"];

impl<'a> Reader<'a> {
    /// All that Taurus puts in a thread group for it. Its variables and headers belong to the whole test plan.
    pub(super) fn scenario(&mut self, scenario: &'a Value) -> Result<Vec<Element>, Invalid> {
        if scenario.get("requests").is_none() {
            return Err(
                scenario.refuse("the scenario has neither requests nor a script", "give it `requests`")
            );
        }
        let on = |key: &str| scenario.switch(key).unwrap_or(true);
        let element = |name, kind| Element::new(name, &scenario.place, kind, Vec::new());
        let mut elements = vec![element("", Kind::Defaults(self.defaults(scenario)?))];
        if on("store-cache") {
            elements.push(element("", Kind::Cache { clearing: Clearing::EachIteration, uses_expiry: true }));
        }
        if on("store-cookie") {
            let given =
                scenario.list("cookies").iter().map(|one| self.cookie(one)).collect::<Result<_, _>>()?;
            elements.push(element("", Kind::Cookies { clearing: Clearing::Never, given, is_off: false }));
        }
        if let Some(written) = scenario.get("authorization") {
            elements.push(element("", Kind::Logins(self.logins(written))));
        }
        for source in scenario.list("data-sources") {
            elements.push(Element::new("", &source.place, Kind::Csv(self.data_source(source)?), Vec::new()));
        }
        elements.extend(self.steps(scenario.list("requests"), scenario)?);
        scenario.pass_over(&INHERITED);
        Ok(elements)
    }

    fn defaults(&self, scenario: &Value) -> Result<Http, Invalid> {
        // A variable that holds the scheme as well as the host must be filled in before the two can be told apart.
        let whole = |address: &Value| {
            Some(address.to_string())
                .filter(|text| text.contains("://"))
                .unwrap_or_else(|| self.filled(address))
        };
        let address = scenario.get("default-address").map(whole).unwrap_or_default();
        let (origin, _) =
            draft::split_url(&if address.contains("://") { address } else { format!("://{address}") });
        let (protocol, host) = origin.split_once("://").unwrap_or_default();
        let (domain, port) =
            host.rsplit_once(':').filter(|(_, port)| !port.contains([']', ')'])).unwrap_or((host, ""));
        Ok(Http {
            protocol: protocol.to_owned(),
            domain: domain.to_owned(),
            port: port.to_owned(),
            encoding: scenario.text("content-encoding").unwrap_or_default(),
            timeout: scenario
                .get("timeout")
                .map_or(Ok("30000".to_owned()), |time| self.milliseconds(time))?,
            embedded: scenario.switch("retrieve-resources").or(Some(true)),
            is_parallel: Some(true),
            pool: match scenario.get("concurrent-pool-size") {
                Some(size) if size.is_set() => size.to_string(),
                Some(_) => JMETERS_POOL.to_owned(),
                None => TAURUS_POOL.to_owned(),
            },
            only: scenario.text("retrieve-resources-regex").unwrap_or_default(),
            ..Http::default()
        })
    }

    fn cookie(&mut self, written: &Value) -> Result<Cookie, Invalid> {
        let cookie = Cookie {
            name: written.needed("name")?.to_string(),
            value: written.text("value").unwrap_or_default(),
            domain: written.text("domain").unwrap_or_default(),
            path: written.text("path").unwrap_or_default(),
            is_secure: written.switch("secure") == Some(true),
        };
        self.account_for(written, Section::Cookie);
        Ok(cookie)
    }

    fn logins(&mut self, written: &Value) -> Vec<Login> {
        let mut logins = Vec::new();
        for one in written.get("list").unwrap_or(written).items() {
            let [url, user, password, domain, mechanism] = ["url", "name", "password", "domain", "mechanism"]
                .map(|key| one.text(key).unwrap_or_default());
            if !(mechanism.is_empty() || mechanism.to_lowercase().starts_with("basic")) {
                self.remarks.unsupported(
                    &one.place,
                    format!("only Basic authorization is supported, and not {mechanism}"),
                );
            } else if user.is_empty() || password.is_empty() || (url.is_empty() && domain.is_empty()) {
                self.remarks.warn(
                    &one.place,
                    "as in Taurus, an authorization without a name, a password and a url is passed over",
                );
            } else {
                logins.push(Login { url, user, password });
            }
            self.account_for(one, Section::Authorization);
        }
        self.account_for(written, Section::Authorization);
        logins
    }

    fn data_source(&mut self, source: &Value) -> Result<Csv, Invalid> {
        let separator = source.text("delimiter").unwrap_or_default();
        let is_random = source.switch("random-order") == Some(true);
        let loops = source.switch("loop").unwrap_or(!config::is_functional(self.config));
        let csv = Csv {
            file: source.needed("path")?.to_string(),
            names: source.text("variable-names").unwrap_or_default(),
            skips_first: false,
            separator: if separator.eq_ignore_ascii_case("tab") { "\t".to_owned() } else { separator },
            // The plugin that shuffles rows always reads quotes.
            quoted: source.switch("quoted") == Some(true) || is_random,
            encoding: source.text("encoding").unwrap_or_default(),
            at_random: is_random && loops,
            at_end: if loops { AtEnd::Recycle } else { AtEnd::StopThread },
            sharing: Sharing::All,
        };
        if is_random && !loops {
            self.remarks.warn(&source.place, "rows that are used only once are taken in the file's order");
        }
        self.account_for(source, Section::DataSource);
        Ok(csv)
    }
}
