//! How requests are sent: connections, addresses and TLS.

use std::net::IpAddr;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Invalid;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Transport {
    pub version: HttpVersion,
    pub keep_alive: bool,
    /// How many requests a connection sends together before it waits for their responses.
    pub pipeline: u32,
    /// How many requests an HTTP/2 connection carries at once. By default one, or all of a page's assets.
    pub streams: Option<u32>,
    /// For a whole request, from the connect to the last byte.
    pub timeout: Duration,
    /// The first rule that matches applies.
    pub connect_to: Vec<ConnectTo>,
    /// Local addresses to connect from, in turn. Empty leaves the choice to the system.
    pub sources: Vec<IpAddr>,
    /// The host and port of a proxy for plain HTTP.
    pub proxy: Option<(String, u16)>,
    /// The size of each socket's buffers, where that is not left to the system.
    pub socket_buffers: Option<u32>,
    pub tls: TlsOptions,
}

impl Default for Transport {
    fn default() -> Self {
        Self {
            version: HttpVersion::Http11,
            keep_alive: true,
            pipeline: 1,
            streams: None,
            timeout: Duration::from_secs(10),
            connect_to: Vec::new(),
            sources: Vec::new(),
            proxy: None,
            socket_buffers: None,
            tls: TlsOptions::default(),
        }
    }
}

impl Transport {
    /// Where connections for this host and port really go.
    pub fn destination(&self, host: &str, port: u16) -> (String, u16) {
        if let Some(proxy) = &self.proxy {
            return proxy.clone();
        }
        let applies = |rule: &&ConnectTo| {
            rule.host.as_ref().is_none_or(|wanted| wanted.eq_ignore_ascii_case(host))
                && rule.port.is_none_or(|wanted| wanted == port)
        };
        let rule = self.connect_to.iter().find(applies);
        let host = rule.and_then(|rule| rule.to_host.as_deref()).unwrap_or(host);
        (host.to_owned(), rule.and_then(|rule| rule.to_port).unwrap_or(port))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum HttpVersion {
    Http10,
    Http11,
    Http2,
}

impl HttpVersion {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Http10 => "HTTP/1.0",
            Self::Http11 => "HTTP/1.1",
            Self::Http2 => "HTTP/2",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TlsOptions {
    pub verify: bool,
    pub resume: bool,
    /// Trusted instead of the system's certificates.
    pub authorities: Option<PemFile>,
    /// The client's certificate chain and its key.
    pub identity: Option<(PemFile, PemFile)>,
    /// The only version that is offered.
    pub version: Option<TlsVersion>,
    /// The only cipher suites that are offered, by OpenSSL's names and with colons between them.
    pub ciphers: Option<String>,
    /// Whether the ClientHello has the server's name (SNI).
    pub names_server: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum TlsVersion {
    Tls12,
    Tls13,
}

impl Default for TlsOptions {
    fn default() -> Self {
        let (authorities, identity, version, ciphers) = Default::default();
        Self { verify: true, resume: true, authorities, identity, version, ciphers, names_server: true }
    }
}

/// A file of certificates or a key, read into memory so that a plan is complete in itself.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct PemFile {
    /// How to name the file in an error.
    pub name: String,
    pub contents: Vec<u8>,
}

impl std::fmt::Debug for PemFile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("PemFile").field("name", &self.name).finish_non_exhaustive()
    }
}

/// `HOST:PORT:TO_HOST:TO_PORT`. An empty part on the left matches anything; on the right it changes nothing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ConnectTo {
    host: Option<String>,
    port: Option<u16>,
    to_host: Option<String>,
    to_port: Option<u16>,
}

impl FromStr for ConnectTo {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let unreadable = || {
            Invalid::new(
                format!("{text:?} is not HOST:PORT:TO_HOST:TO_PORT"),
                "write it like shop.test:443:127.0.0.1:8443, with IPv6 addresses in brackets",
            )
        };
        let mut bracketed = false;
        let parts: Vec<&str> = text
            .split(|c| {
                bracketed = c == '[' || (bracketed && c != ']');
                c == ':' && !bracketed
            })
            .collect();
        let [host, port, to_host, to_port] = parts[..] else { return Err(unreadable()) };
        let read_host = |part: &str| (!part.is_empty()).then(|| part.trim_matches(['[', ']']).to_owned());
        let read_port = |part: &str| match part {
            "" => Ok(None),
            _ => part.parse().ok().filter(|port| *port > 0).map(Some).ok_or_else(unreadable),
        };
        Ok(Self {
            host: read_host(host),
            port: read_port(port)?,
            to_host: read_host(to_host),
            to_port: read_port(to_port)?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_matching_rule_redirects() {
        let connect_to = ["a.test:443:[::1]:8443", ":80::8080"].map(|rule| rule.parse().unwrap()).to_vec();
        let transport = Transport { connect_to, ..Transport::default() };
        assert_eq!(transport.destination("a.test", 443), ("::1".to_owned(), 8443));
        assert_eq!(transport.destination("b.test", 80), ("b.test".to_owned(), 8080));
        assert_eq!(transport.destination("b.test", 443), ("b.test".to_owned(), 443));
    }

    #[test]
    fn refuses_malformed_rules() {
        for text in ["127.0.0.1:80", "a:80:::1:80", "a:http:b:80", "a:80:b:0"] {
            assert!(text.parse::<ConnectTo>().is_err(), "{text}");
        }
    }
}
