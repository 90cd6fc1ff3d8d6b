//! siege's options, which override its siegerc.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use plimsoll_files::Files;
use plimsoll_formats::plan::{self, Overrides};
use plimsoll_import::siege::{self, Config, Reps, Urls};
use plimsoll_model::plan::{Header, HttpVersion, MAX_CONNECTIONS, Plan, TlsOptions, Transport, Work};
use plimsoll_model::{Invalid, units};

use super::common::{self, OurArgs};
use crate::args::foreign::{ForeignArgs, sources};
use crate::args::target::with_context;
use crate::args::transport;
use crate::{console, verbose};

const DEFAULT_URLS: &str = "/etc/siege/urls.txt";

#[derive(Args)]
#[command(args_override_self = true, infer_long_args = true)]
#[command(version = concat!("4.0.7, as plimsoll ", env!("CARGO_PKG_VERSION"), " speaks it"), display_name = "SIEGE")]
// `--verbose` is siege's own.
#[command(mut_arg(verbose::ID, |ours| common::renamed(ours, "log-events")))]
pub struct SiegeArgs {
    /// A URL; or in quotes, a URL with a method and a body, as in 'URL POST a=1' or 'URL POST <file'
    url: Option<String>,

    /// Virtual users [default: from the siegerc]
    #[arg(short, long, value_name = "N", value_parser = |text: &str| units::count_up_to(text, MAX_CONNECTIONS))]
    concurrent: Option<u64>,

    /// How many URLs each user requests; or once, for the whole list
    #[arg(short, long, value_name = "N|once")]
    reps: Option<Reps>,

    /// How long: 30S, 5M, 1H. A bare number is minutes
    #[arg(short, long, value_parser = siege::parse_time)]
    time: Option<Duration>,

    /// Pause after each URL: for up to this long, or for this long if it is under a second
    #[arg(short, long, value_name = "SECONDS", value_parser = units::duration)]
    delay: Option<Duration>,

    /// Never pause
    #[arg(short, long)]
    benchmark: bool,

    /// Choose the URLs at random
    #[arg(short, long)]
    internet: bool,

    /// A list of URLs
    #[arg(short, long, value_name = "FILE")]
    file: Option<String>,

    /// The siegerc [default: $SIEGERC, ~/.siege/siege.conf, ~/.siegerc, /etc/siege/siegerc]
    #[arg(short = 'R', long, value_name = "FILE")]
    rc: Option<PathBuf>,

    /// A header, as 'Name: value'; repeatable
    #[arg(short = 'H', long = "header", value_name = "HEADER")]
    headers: Vec<String>,

    /// The User-Agent
    #[arg(short = 'A', long, alias = "agent", value_name = "TEXT")]
    user_agent: Option<String>,

    /// The Content-Type of bodies
    #[arg(short = 'T', long, value_name = "TYPE")]
    content_type: Option<String>,

    /// Do not fetch a page's assets
    #[arg(long)]
    no_parser: bool,

    /// Do not follow redirects
    #[arg(long)]
    no_follow: bool,

    /// Request each URL once, and print the headers of the request and the response
    #[arg(short, long)]
    get: bool,

    /// Request each URL once, and print the page
    #[arg(short, long)]
    pub print: bool,

    /// Print a line for each request
    #[arg(short, long)]
    verbose: bool,

    #[arg(short = 'D', long, hide = true)]
    pub debug: bool,

    /// Print no lines and no summary
    #[arg(short = 'q', long = "quiet")]
    pub silent: bool,

    /// Print the summary as JSON, on standard output
    #[arg(short, long)]
    json_output: bool,

    /// Add the summary to siege's log, or with --log=FILE to that file
    #[arg(short, long, value_name = "FILE", num_args = 0..=1, require_equals = true, default_missing_value = "")]
    log: Option<String>,

    /// Put this line in the log first
    #[arg(short, long, value_name = "TEXT")]
    pub mark: Option<String>,

    /// Print the settings, and send nothing
    #[arg(short = 'C', long = "config")]
    pub show_config: bool,

    /// Also follow redirects to this host, and fetch assets from it; repeatable
    #[arg(long = "allow-host", value_name = "HOST[:PORT]", help_heading = "Load generator")]
    hosts: Vec<String>,

    /// Skip the siegerc settings that plimsoll does not support
    #[arg(long, help_heading = "Load generator")]
    skip_unsupported: bool,

    #[command(flatten)]
    pub ours: OurArgs,
}

impl SiegeArgs {
    /// None where siege has never been set up.
    pub fn siegerc(&self) -> Option<PathBuf> {
        let named = self.rc.clone().or_else(|| std::env::var_os("SIEGERC").map(PathBuf::from));
        let own = std::env::home_dir()
            .into_iter()
            .flat_map(|home| [home.join(".siege/siege.conf"), home.join(".siegerc")]);
        named.or_else(|| own.chain(["/etc/siege/siegerc".into()]).find(|path| path.exists()))
    }

    /// `-g` and `-p` send one request and show its response.
    pub fn is_single_request(&self) -> bool {
        self.get || self.print
    }

    pub fn config(&self, files: &Files) -> Result<Config, Invalid> {
        let read = |path: PathBuf| {
            Config::read(
                &path.to_string_lossy(),
                &files.read("the siegerc", &path, plan::MAX_BYTES)?,
                &plimsoll_model::secrets::from_environment,
            )
        };
        let mut config = self.siegerc().map_or(Ok(Config::shipped()), read)?;
        config.concurrent = self.concurrent.unwrap_or(config.concurrent);
        config.delay = self.delay.map_or(config.delay, |delay| delay.as_secs_f64());
        (config.reps, config.time) = (self.reps.or(config.reps), self.time.or(config.time));
        config.benchmark |= self.benchmark;
        config.internet |= self.internet;
        config.parser &= !self.no_parser;
        config.follow &= !self.no_follow;
        config.headers.extend(common::headers(&self.headers)?);
        config.user_agent = self.user_agent.clone().unwrap_or(config.user_agent);
        config.content_type.clone_from(&self.content_type);
        config.json |= self.json_output;
        config.quiet |= self.silent || config.json;
        config.verbose = (config.verbose || self.verbose) && !config.quiet;
        config.logging =
            (config.logging || self.log.is_some() || self.mark.is_some()) && !self.is_single_request();
        config.log_file = self.log.clone().filter(|file| !file.is_empty()).unwrap_or(config.log_file);
        if let Some(login) = &config.proxy_login {
            config.headers.push(Header::new("Proxy-Authorization", &common::basic_auth(login))?);
        }
        Ok(config)
    }

    pub fn plan(&self, files: &Files, config: &Config) -> Result<Plan, Invalid> {
        if config.reps.is_some() && config.time.is_some() {
            console::note("both repetitions and a time are given; as in siege, the time is used");
        }
        if config.concurrent > config.limit {
            console::warning(&format!(
                "as in siege, the users are capped at {}; raise `limit` in the siegerc for more",
                config.limit
            ));
        }
        let typed = self.url.as_ref().or(config.url.as_ref().filter(|_| self.file.is_none()));
        let name = self.file.as_deref().or(config.file.as_deref()).unwrap_or(DEFAULT_URLS);
        if typed.is_none() && name == DEFAULT_URLS && !Path::new(name).exists() {
            return Err(Invalid::new("there is no URL", "give one, or a list of them with -f"));
        }
        if typed.is_some() && self.file.is_some() {
            console::note("both a URL and a list are given; as in siege, the URL is used");
        }
        let bytes =
            if typed.is_some() { Vec::new() } else { files.read("-f", Path::new(name), plan::MAX_BYTES)? };
        let urls = typed.map_or(Urls::List { name, bytes: &bytes }, |line| Urls::Typed(line));
        let only = self.is_single_request().then(|| if self.print { "GET" } else { &config.get_method });
        let script = with_context(
            files,
            Path::new(""),
            &Overrides { hosts: self.hosts.clone(), ..Overrides::default() },
            |context| {
                // siege looks for a body's file from the current folder. If it is not there, the list's folder is tried.
                let folder = Path::new(name).parent().filter(|_| typed.is_none()).unwrap_or(Path::new(""));
                let files = |path: &str, limit| {
                    if Path::new(path).exists() {
                        (context.files)(path, limit)
                    } else {
                        files.read_relative(folder, path, limit)
                    }
                };
                let context = plan::Context { files: &files, ..*context };
                ForeignArgs::skipping(self.skip_unsupported).accept(
                    name,
                    &siege::translate(config, urls, only, sources(&context, &[]))?,
                    &context,
                )
            },
        )?;
        let load = script.load.ok_or_else(|| Invalid::new("there is no load", "give -c"))?;
        Ok(Plan { work: Work::Script(script.script), load, transport: self.transport(files, config)? })
    }

    fn transport(&self, files: &Files, config: &Config) -> Result<Transport, Invalid> {
        let pem = |setting, path: &Option<String>| {
            path.as_ref().map(|path| transport::pem(files, setting, Path::new(path))).transpose()
        };
        let (chain, key, default) =
            (pem("ssl-cert", &config.certificate)?, pem("ssl-key", &config.key)?, self.ours.transport());
        Ok(Transport {
            version: if config.http_1_1 && !self.is_single_request() {
                HttpVersion::Http11
            } else {
                HttpVersion::Http10
            },
            keep_alive: config.keep_alive,
            timeout: config.timeout,
            proxy: config.proxy_host.clone().map(|host| (host, config.proxy_port)),
            tls: TlsOptions {
                identity: chain.map(|chain| (chain.clone(), key.unwrap_or(chain))),
                ciphers: config.ciphers.clone(),
                ..default.tls
            },
            ..default
        })
    }
}
