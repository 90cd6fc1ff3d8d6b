//! Connections, HTTP versions and TLS.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use plimsoll_files::Files;
use plimsoll_formats::plan::TransportOptions;
use plimsoll_model::plan::{ConnectTo, HttpVersion, PemFile, Plan, Target, TlsOptions, Transport};
use plimsoll_model::{Invalid, units};

use crate::console;

const MAX_IN_FLIGHT: u64 = 10_000;
const MAX_PEM_BYTES: u64 = 10_000_000;

#[derive(Args)]
#[command(next_help_heading = "Connections")]
pub struct TransportArgs {
    /// The timeout for a whole request, from the connect to the last byte [default: 10s]
    #[arg(long, value_name = "TIME", value_parser = units::positive_duration)]
    timeout: Option<Duration>,

    /// Open a new connection for each request
    #[arg(long)]
    no_keepalive: bool,

    /// Send N requests together on a connection, then wait for their responses
    #[arg(long, value_name = "N", default_value = "1", value_parser = |text: &str| units::count_up_to(text, MAX_IN_FLIGHT))]
    pipeline: u64,

    /// Use HTTP/2: by ALPN over https, and by prior knowledge over http
    #[arg(long)]
    http2: bool,

    /// Concurrent requests on each HTTP/2 connection [default: 1; for a page's assets, 100]
    #[arg(long, value_name = "N", value_parser = |text: &str| units::count_up_to(text, MAX_IN_FLIGHT))]
    streams: Option<u64>,

    /// Use HTTP/1.0
    #[arg(long = "http1.0", conflicts_with = "http2")]
    http_1_0: bool,

    /// Connect to another host or port, keeping the URL's Host header and TLS name; repeatable
    #[arg(long, value_name = "HOST:PORT:TO_HOST:TO_PORT")]
    connect_to: Vec<ConnectTo>,

    /// Connect from this local address; repeat it to use several in turn
    #[arg(long = "source", value_name = "ADDRESS")]
    sources: Vec<IpAddr>,

    /// Accept any certificate
    #[arg(short = 'k', long, help_heading = "TLS")]
    insecure: bool,

    /// Trust the certificates in this PEM file instead of the system's
    #[arg(long, value_name = "FILE", help_heading = "TLS")]
    cacert: Option<PathBuf>,

    /// The client's certificate chain, as PEM
    #[arg(long, value_name = "FILE", help_heading = "TLS")]
    cert: Option<PathBuf>,

    /// The client's private key, as PEM [default: in the file of --cert]
    #[arg(long, value_name = "FILE", requires = "cert", help_heading = "TLS")]
    key: Option<PathBuf>,

    /// Do not resume TLS sessions: make a full handshake each time
    #[arg(long, help_heading = "TLS")]
    no_tls_resume: bool,
}

impl TransportArgs {
    pub fn is_pipelined(&self) -> bool {
        self.pipeline > 1
    }

    pub fn transport(
        &self,
        files: &Files,
        TransportOptions { timeout, http2, insecure }: TransportOptions,
    ) -> Result<Transport, Invalid> {
        Ok(Transport {
            version: match (self.http_1_0, self.http2 || http2) {
                (true, _) => HttpVersion::Http10,
                (false, true) => HttpVersion::Http2,
                (false, false) => HttpVersion::Http11,
            },
            keep_alive: !self.no_keepalive,
            pipeline: self.pipeline as u32,
            streams: self.streams.map(|streams| streams as u32),
            timeout: self.timeout.or(timeout).unwrap_or(Transport::default().timeout),
            connect_to: self.connect_to.clone(),
            sources: self.sources.clone(),
            tls: TlsOptions {
                verify: !self.insecure && (!insecure || self.cacert.is_some()),
                ..self.tls(files)?
            },
            ..Transport::default()
        })
    }

    pub fn note_unused_options(&self, plan: &Plan) {
        for (host, port) in plan.targets().iter().map(|target| (target.host(), target.port())) {
            if !self.connect_to.is_empty() && plan.transport.destination(&host, port) == (host.clone(), port)
            {
                console::note(&format!("no --connect-to redirects {host}:{port}, so the load goes there"));
            }
        }
        if !plan.reachable().any(Target::is_secure)
            && (self.insecure || self.no_tls_resume || self.cacert.is_some() || self.cert.is_some())
        {
            console::note("the TLS options do nothing for an http:// URL");
        } else if self.insecure && self.cacert.is_some() {
            console::note("--cacert does nothing with --insecure");
        }
    }

    fn tls(&self, files: &Files) -> Result<TlsOptions, Invalid> {
        let authorities = self.cacert.as_ref().map(|path| pem(files, "--cacert", path)).transpose()?;
        let chain = self.cert.as_ref().map(|path| pem(files, "--cert", path)).transpose()?;
        let key = self.key.as_ref().map(|path| pem(files, "--key", path)).transpose()?;
        let identity = chain.map(|chain| (chain.clone(), key.unwrap_or(chain)));
        Ok(TlsOptions { resume: !self.no_tls_resume, authorities, identity, ..TlsOptions::default() })
    }
}

pub(super) fn pem(files: &Files, option: &str, path: &Path) -> Result<PemFile, Invalid> {
    Ok(PemFile {
        name: format!("{option} {}", path.display()),
        contents: files.read(option, path, MAX_PEM_BYTES)?,
    })
}
