//! ab's options.

use std::net::{IpAddr, ToSocketAddrs as _};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::{ArgAction, ArgMatches, Args};
use plimsoll_files::Files;
use plimsoll_formats::plan::MAX_BODY_BYTES;
use plimsoll_model::plan::{
    Header, HttpVersion, Load, MAX_CONNECTIONS, Method, Plan, Request, Target, TlsOptions, TlsVersion,
    Transport,
};
use plimsoll_model::{Invalid, units};
use plimsoll_report::classic::ab::Layout;

use super::common::{self, OurArgs};
use crate::args::transport;
use crate::console;

/// What `-t` implies.
const REQUESTS_WITH_TIME_LIMIT: u64 = 50_000;

#[derive(Args)]
#[command(args_override_self = true, disable_version_flag = true)]
#[command(version = concat!("Version 2.3, as plimsoll ", env!("CARGO_PKG_VERSION"), " speaks it"), display_name = "This is ApacheBench,")]
pub struct AbArgs {
    /// [http[s]://]host[:port]/path
    url: String,

    /// The number of requests [default: 1]
    #[arg(short = 'n', value_name = "N", value_parser = |text: &str| units::count_up_to(text, units::LARGEST_COUNT))]
    requests: Option<u64>,

    /// The number of concurrent requests
    #[arg(short = 'c', value_name = "N", default_value = "1", value_parser = |text: &str| units::count_up_to(text, MAX_CONNECTIONS))]
    connections: u64,

    /// The time limit. It implies -n 50000, unless an -n follows it
    #[arg(short = 't', value_name = "SECONDS", value_parser = units::duration)]
    duration: Option<Duration>,

    /// The timeout for a request
    #[arg(short = 's', value_name = "SECONDS", default_value = "30", value_parser = units::positive_duration)]
    timeout: Duration,

    /// Keep connections alive
    #[arg(short = 'k')]
    keep_alive: bool,

    /// POST this file
    #[arg(short = 'p', value_name = "FILE", conflicts_with_all = ["put", "head"])]
    post: Option<PathBuf>,

    /// PUT this file
    #[arg(short = 'u', value_name = "FILE", conflicts_with = "head")]
    put: Option<PathBuf>,

    /// The file's Content-type
    #[arg(short = 'T', value_name = "TYPE")]
    content_type: Option<String>,

    /// Send HEAD
    #[arg(short = 'i')]
    head: bool,

    /// Send this method
    #[arg(short = 'm')]
    method: Option<Method>,

    /// A cookie, as name=value; repeatable
    #[arg(short = 'C', value_name = "COOKIE")]
    cookies: Vec<String>,

    /// A header, as 'Name: value'; repeatable
    #[arg(short = 'H', value_name = "HEADER")]
    header: Vec<String>,

    /// Basic authentication
    #[arg(short = 'A', value_name = "USER:PASSWORD")]
    login: Option<String>,

    /// Basic authentication for the proxy
    #[arg(short = 'P', value_name = "USER:PASSWORD")]
    proxy_login: Option<String>,

    /// Send the requests through this proxy
    #[arg(short = 'X', value_name = "HOST[:PORT]")]
    proxy: Option<String>,

    /// Connect from this address
    #[arg(short = 'B', value_name = "ADDRESS")]
    source: Option<String>,

    /// The size of each socket's buffers
    #[arg(short = 'b', value_name = "BYTES")]
    buffers: Option<u32>,

    /// Write each request's times, for gnuplot
    #[arg(short = 'g', value_name = "FILE")]
    pub gnuplot: Option<PathBuf>,

    /// Write each percentile, as CSV
    #[arg(short = 'e', value_name = "FILE")]
    pub percentages: Option<PathBuf>,

    /// From 2 up, print each response
    #[arg(short = 'v', value_name = "LEVEL", default_value = "0")]
    pub verbosity: u32,

    /// Print no progress
    #[arg(short = 'q')]
    pub no_progress: bool,

    /// Print no percentiles
    #[arg(short = 'd')]
    no_percentiles: bool,

    /// Print no deviations and medians
    #[arg(short = 'S')]
    no_deviations: bool,

    /// Print the document length as Variable. A length that varies is never a failure in plimsoll
    #[arg(short = 'l')]
    length_varies: bool,

    /// Continue after a socket error. plimsoll always does
    #[arg(short = 'r')]
    continues: bool,

    /// Print the report as an HTML table
    #[arg(short = 'w')]
    as_table: bool,

    /// Attributes for that table
    #[arg(short = 'x', value_name = "ATTRIBUTES")]
    table_attributes: Option<String>,

    /// Attributes for its rows
    #[arg(short = 'y', value_name = "ATTRIBUTES")]
    row_attributes: Option<String>,

    /// Attributes for its cells
    #[arg(short = 'z', value_name = "ATTRIBUTES")]
    cell_attributes: Option<String>,

    /// Do not send the server name (SNI) in the TLS handshake
    #[arg(short = 'I')]
    no_server_name: bool,

    /// Offer only these cipher suites
    #[arg(short = 'Z', value_name = "SUITES")]
    ciphers: Option<String>,

    /// Offer only TLS1.2 or TLS1.3, or ALL
    #[arg(short = 'f', value_name = "PROTOCOL")]
    protocol: Option<String>,

    /// The client's certificate chain and its key, as PEM
    #[arg(short = 'E', value_name = "FILE")]
    cert: Option<PathBuf>,

    /// Print the version
    #[arg(short = 'V', action = ArgAction::Version)]
    version: (),

    #[command(flatten)]
    pub ours: OurArgs,
}

impl AbArgs {
    /// In ab, `-t` sets the count too, and so undoes an `-n` before it.
    pub fn apply_order(&mut self, matches: &ArgMatches) {
        self.duration = self.duration.filter(|time| !time.is_zero());
        if self.duration.is_some() && matches.index_of("requests") < matches.index_of("duration") {
            if self.requests.is_some_and(|count| count != REQUESTS_WITH_TIME_LIMIT) {
                console::note(
                    "as in ab, -t replaces the -n before it with -n 50000; put -n after -t to keep it",
                );
            }
            self.requests = Some(REQUESTS_WITH_TIME_LIMIT);
        }
    }

    pub fn plan(&self, files: &Files) -> Result<Plan, Invalid> {
        let iterations = self.requests.unwrap_or(1);
        if self.connections > iterations {
            return Err(Invalid::new(
                "the concurrency level is greater than the total number of requests",
                "raise -n, or lower -c",
            ));
        }
        let load = Load {
            iterations: Some(iterations),
            duration: self.duration,
            ..Load::users(self.connections as u32, Duration::ZERO)
        };
        Ok(Plan::of_request(self.request(files)?, load, self.transport(files)?))
    }

    fn request(&self, files: &Files) -> Result<Request, Invalid> {
        let target: Target =
            if self.url.contains("://") { self.url.parse() } else { format!("http://{}", self.url).parse() }?;
        let file = self
            .post
            .as_ref()
            .map(|path| ("-p", "POST", path))
            .or(self.put.as_ref().map(|path| ("-u", "PUT", path)));
        let body = file.map(|(option, _, path)| files.read(option, path, MAX_BODY_BYTES)).transpose()?;
        let implied = file.map_or(if self.head { "HEAD" } else { "GET" }, |(_, method, _)| method);
        let given = common::headers(&self.header)?;
        let unless_given = |name, value: &str| {
            (name, Some(value.to_owned()).filter(|_| !given.iter().any(|header| header.is(name))))
        };
        let before = [
            ("Connection", self.keep_alive.then(|| "Keep-Alive".to_owned())),
            ("Cookie", (!self.cookies.is_empty()).then(|| self.cookies.join("; "))),
            (
                "Authorization",
                self.login.as_deref().map(common::basic_auth).or_else(|| target.basic_authorization()),
            ),
            ("Proxy-Authorization", self.proxy_login.as_deref().map(common::basic_auth)),
            ("Content-length", body.as_ref().map(|body| body.len().to_string())),
            (
                "Content-type",
                body.as_ref().map(|_| self.content_type.clone().unwrap_or("text/plain".to_owned())),
            ),
        ];
        if body.is_some() && given.iter().any(|header| header.is("content-type")) {
            console::note("as in ab, a Content-Type from -H is sent as well as that of -T; use -T alone");
        }
        let after = [
            unless_given("Host", target.authority()),
            unless_given("User-Agent", "ApacheBench/2.3"),
            unless_given("Accept", "*/*"),
        ];
        let made = |all: &[(&str, Option<String>)]| -> Result<Vec<Header>, Invalid> {
            all.iter().filter_map(|(name, value)| Some(Header::new(name, value.as_ref()?))).collect()
        };
        let headers = [made(&before)?, given, made(&after)?].concat();
        let method = self.method.clone().map_or_else(|| implied.parse(), Ok)?;
        Ok(Request { method, target, headers, body: body.map(Arc::new), verbatim: true })
    }

    fn transport(&self, files: &Files) -> Result<Transport, Invalid> {
        let version = match &self.protocol.as_deref().unwrap_or("ALL").to_ascii_uppercase()[..] {
            "ALL" => None,
            "TLS1.2" => Some(TlsVersion::Tls12),
            "TLS1.3" => Some(TlsVersion::Tls13),
            other => {
                return Err(
                    Invalid::new(format!("{other} is not supported"), "use TLS1.2, TLS1.3 or ALL").at("-f")
                );
            }
        };
        let identity = self
            .cert
            .as_ref()
            .map(|path| transport::pem(files, "-E", path))
            .transpose()?
            .map(|both| (both.clone(), both));
        let proxy = self
            .proxy
            .as_ref()
            .map(|proxy| format!("http://{}", proxy.trim_start_matches("http://")).parse::<Target>());
        let source = |name: &String| -> Result<IpAddr, Invalid> {
            let found = (&name[..], 0).to_socket_addrs().ok().and_then(|mut all| all.next());
            found.map(|address| address.ip()).ok_or_else(|| {
                Invalid::new(format!("{name:?} is not an address"), "give an address of this machine")
                    .at("-B")
            })
        };
        let default = self.ours.transport();
        Ok(Transport {
            version: HttpVersion::Http10,
            keep_alive: self.keep_alive,
            timeout: self.timeout,
            sources: self.source.iter().map(source).collect::<Result<_, _>>()?,
            proxy: proxy
                .transpose()
                .map_err(|invalid| invalid.at("-X"))?
                .map(|proxy| (proxy.host(), proxy.port())),
            socket_buffers: self.buffers.filter(|size| *size > 0),
            tls: TlsOptions {
                identity,
                version,
                ciphers: self.ciphers.clone(),
                names_server: !self.no_server_name,
                ..default.tls
            },
            ..default
        })
    }

    pub fn layout<'a>(&'a self, target: &'a Target) -> Layout<'a> {
        let attributes = [
            (&self.table_attributes, ""),
            (&self.row_attributes, ""),
            (&self.cell_attributes, "bgcolor=white"),
        ];
        let is_html = self.as_table || attributes.iter().any(|(given, _)| given.is_some());
        Layout {
            target,
            has_body: self.post.is_some() || self.put.is_some(),
            length_varies: self.length_varies,
            deviations: !self.no_deviations,
            percentiles: !self.no_percentiles,
            names_server: !self.no_server_name,
            html: is_html.then(|| attributes.map(|(given, default)| given.as_deref().unwrap_or(default))),
        }
    }
}
