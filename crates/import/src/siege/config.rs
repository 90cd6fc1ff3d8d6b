//! siege's settings, and the siegerc that gives them.

use std::time::Duration;

use plimsoll_model::plan::{Header, MAX_CONNECTIONS};
use plimsoll_model::{Invalid, units};

use crate::remarks::Remarks;
use crate::url_list::Variables;
use crate::word;

/// Settings that are about siege's own display, or that describe what plimsoll does in any case.
const NO_EFFECT: &str = "nofollow chunked url-escaping unique zero-data-ok spinner show-logfile debug attempts ssl-timeout ftp-login";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reps {
    /// Each user goes through the list.
    Once,
    Each(u64),
}

impl std::str::FromStr for Reps {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        if text.eq_ignore_ascii_case("once") {
            Ok(Self::Once)
        } else {
            units::count_up_to(text, units::LARGEST_COUNT).map(Self::Each)
        }
    }
}

/// `30S`, `5M` or `1H`. A bare number is minutes.
pub fn parse_time(text: &str) -> Result<Duration, Invalid> {
    let is_bare = text.trim().ends_with(|c: char| c.is_ascii_digit());
    units::positive_duration(&format!("{}{}", text.trim(), if is_bare { "m" } else { "" }))
}

#[derive(Clone)]
pub struct Config {
    pub concurrent: u64,
    /// No more users than this are run.
    pub limit: u64,
    pub reps: Option<Reps>,
    pub time: Option<Duration>,
    /// In seconds.
    pub delay: f64,
    pub timeout: Duration,
    pub benchmark: bool,
    pub internet: bool,
    /// How many failures end the run.
    pub failures: u64,
    pub url: Option<String>,
    pub file: Option<String>,
    pub http_1_1: bool,
    pub keep_alive: bool,
    pub parser: bool,
    pub follow: bool,
    pub cookies: bool,
    pub expire_session: bool,
    pub cache: bool,
    pub headers: Vec<Header>,
    pub user_agent: String,
    pub accept_encoding: String,
    pub content_type: Option<String>,
    /// `user:password`.
    pub login: Option<String>,
    /// Each with its place.
    pub login_urls: Vec<(String, String)>,
    pub proxy_host: Option<String>,
    pub proxy_port: u16,
    /// `user:password`.
    pub proxy_login: Option<String>,
    pub certificate: Option<String>,
    pub key: Option<String>,
    pub ciphers: Option<String>,
    /// The method of `--get`.
    pub get_method: String,
    pub verbose: bool,
    pub quiet: bool,
    pub color: bool,
    pub json: bool,
    pub csv: bool,
    pub full_url: bool,
    pub display_id: bool,
    pub timestamp: bool,
    pub logging: bool,
    pub log_file: String,
    pub(crate) remarks: Remarks,
}

impl Default for Config {
    /// What siege does with an empty siegerc.
    fn default() -> Self {
        let machine = std::env::consts::ARCH;
        Self {
            concurrent: 10,
            limit: 255,
            reps: None,
            time: None,
            delay: 0.0,
            timeout: Duration::from_secs(30),
            benchmark: false,
            internet: false,
            failures: 1_024,
            url: None,
            file: None,
            http_1_1: false,
            keep_alive: false,
            parser: false,
            follow: true,
            cookies: true,
            expire_session: false,
            cache: false,
            headers: Vec::new(),
            user_agent: format!("Mozilla/5.0 (pc-{machine}-linux-gnu) Siege/{}", Self::VERSION),
            accept_encoding: "*".to_owned(),
            content_type: None,
            login: None,
            login_urls: Vec::new(),
            proxy_host: None,
            proxy_port: 3_128,
            proxy_login: None,
            certificate: None,
            key: None,
            ciphers: None,
            get_method: "GET".to_owned(),
            verbose: false,
            quiet: false,
            color: true,
            json: false,
            csv: false,
            full_url: false,
            display_id: false,
            timestamp: false,
            logging: false,
            log_file: "/var/log/siege.log".to_owned(),
            remarks: Remarks::default(),
        }
    }
}

impl Config {
    /// The version of siege whose behaviour is followed.
    pub const VERSION: &str = "4.0.7";

    /// What siege does with the siegerc that it comes with.
    pub fn shipped() -> Self {
        let (accept_encoding, get_method) = ("gzip, deflate".to_owned(), "HEAD".to_owned());
        Self {
            concurrent: 25,
            http_1_1: true,
            parser: true,
            json: true,
            accept_encoding,
            get_method,
            ..Self::default()
        }
    }

    pub fn users(&self) -> u64 {
        self.concurrent.min(self.limit)
    }

    pub fn read(
        name: &str,
        bytes: &[u8],
        environment: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self, Invalid> {
        let (mut config, mut variables) = (Self::default(), Variables::of_siege(environment));
        let text = config.remarks.decode(name, bytes)?;
        for (number, line) in (1..)
            .zip(text.lines().map(str::trim))
            .filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
        {
            let place = format!("{name}:{number}");
            let (key, value) = line.split_at(
                line.find(|c: char| c == '=' || c == ':' || c.is_whitespace()).unwrap_or(line.len()),
            );
            let value = value
                .trim_start()
                .strip_prefix(['=', ':'])
                .unwrap_or(value)
                .split(" #")
                .next()
                .unwrap_or_default()
                .trim();
            let value =
                variables.fill(value, key.starts_with("login")).map_err(|invalid| invalid.at(&place))?;
            let value = word::resolved_from(&value, environment);
            if !value.is_empty()
                && !config
                    .set(&key.to_ascii_lowercase(), &value, &place)
                    .map_err(|invalid| invalid.at(&place))?
            {
                if !["$(", "${", "$"].iter().any(|start| text.contains(&format!("{start}{key}"))) {
                    config
                        .remarks
                        .warn(&place, format!("{key} is neither a setting nor a variable that is used"));
                }
                variables.own.insert(key.to_owned(), value);
            }
        }
        Ok(config)
    }

    /// Returns whether there is such a setting.
    fn set(&mut self, key: &str, value: &str, place: &str) -> Result<bool, Invalid> {
        let (is, text) = (|word: &str| value.eq_ignore_ascii_case(word), || value.to_owned());
        // A realm may follow, which a user who sends its credentials at once has no use for.
        let credentials = || Some(value.splitn(3, ':').take(2).collect::<Vec<_>>().join(":"));
        match key {
            "concurrent" => self.concurrent = units::count_up_to(value, MAX_CONNECTIONS)?,
            "limit" => self.limit = units::count_up_to(value, units::LARGEST_COUNT)?,
            "reps" => self.reps = Some(value.parse()?),
            "time" => self.time = Some(parse_time(value)?),
            "delay" => self.delay = units::duration(value)?.as_secs_f64(),
            "timeout" => self.timeout = units::positive_duration(value)?,
            "failures" => self.failures = units::count(value)?,
            "url" => self.url = Some(text()),
            "file" => self.file = Some(text()),
            "protocol" => self.http_1_1 = is("HTTP/1.1"),
            "connection" => self.keep_alive = is("keep-alive"),
            "header" => self.headers.push(value.parse()?),
            "user-agent" => self.user_agent = text(),
            "accept-encoding" => self.accept_encoding = text(),
            "login" => self.login = credentials(),
            "login-url" => self.login_urls.push((place.to_owned(), text())),
            "proxy-host" => self.proxy_host = Some(text()),
            "proxy-port" => self.proxy_port = units::count_up_to(value, u16::MAX.into())? as u16,
            "proxy-login" => self.proxy_login = credentials(),
            "ssl-cert" => self.certificate = Some(text()),
            "ssl-key" => self.key = Some(text()),
            "ssl-ciphers" => self.ciphers = Some(text()),
            "gmethod" => self.get_method = if is("GET") { "GET" } else { "HEAD" }.to_owned(),
            "logfile" => self.log_file = text(),
            _ if let Some(switch) = self.switch(key) => {
                *switch = is("true") || (key == "color" && is("on"));
                if !*switch && !["false", "off", "no", "0"].into_iter().any(is) {
                    self.remarks.warn(place, format!("as in siege, {key} is off unless its value is true"));
                }
            }
            "url-escaping" if !is("true") => self.remarks.warn(place, "URLs are always escaped"),
            _ => return Ok(NO_EFFECT.split(' ').any(|known| known == key)),
        }
        Ok(true)
    }

    fn switch(&mut self, key: &str) -> Option<&mut bool> {
        Some(match key {
            "benchmark" => &mut self.benchmark,
            "internet" => &mut self.internet,
            "parser" => &mut self.parser,
            "follow-location" => &mut self.follow,
            "cookies" => &mut self.cookies,
            "expire-session" => &mut self.expire_session,
            "cache" => &mut self.cache,
            "verbose" => &mut self.verbose,
            "quiet" => &mut self.quiet,
            "color" => &mut self.color,
            "json_output" => &mut self.json,
            "csv" => &mut self.csv,
            "fullurl" => &mut self.full_url,
            "display-id" => &mut self.display_id,
            "timestamp" => &mut self.timestamp,
            "logging" => &mut self.logging,
            _ => return None,
        })
    }
}
