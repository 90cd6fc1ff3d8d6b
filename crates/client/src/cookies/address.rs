//! The parts of a URL that decide which cookies a request gets.

use std::borrow::Cow;
use std::net::IpAddr;

use plimsoll_model::plan::Target;

pub(crate) struct Address<'a> {
    /// In lower case.
    pub(super) host: Cow<'a, str>,
    pub(super) path: &'a str,
    pub(super) secure: bool,
}

impl<'a> Address<'a> {
    /// An explicit Host header overrides the URL's host, as in curl.
    pub fn of(target: &'a Target, host_header: Option<&str>) -> Self {
        let without_port = |host: &str| match host.rsplit_once(':') {
            Some((name, _)) if !host.ends_with(']') => name.to_ascii_lowercase(),
            _ => host.to_ascii_lowercase(),
        };
        let host = match host_header.filter(|host| !host.is_empty()) {
            Some(host) => Cow::Owned(without_port(host)),
            None => Cow::Borrowed(target.url().host_str().unwrap_or_default()),
        };
        // Browsers and curl treat loopback as secure, like TLS.
        let secure = target.is_secure()
            || host.rsplit('.').next() == Some("localhost")
            || ip_address(&host).is_some_and(|address| address.is_loopback());
        Self { host, path: target.url().path(), secure }
    }

    pub(super) fn is_ip_address(&self) -> bool {
        ip_address(&self.host).is_some()
    }

    pub(super) fn is_within(&self, domain: &[u8]) -> bool {
        match self.host.as_bytes().strip_suffix(domain) {
            Some([]) => true,
            Some([.., b'.']) => !self.is_ip_address(),
            _ => false,
        }
    }
}

fn ip_address(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}
