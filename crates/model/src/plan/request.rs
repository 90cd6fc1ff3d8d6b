//! One HTTP request. Its parts are checked as they are read, so nothing later can break out of its line.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use url::{Host, Position, Url};

use crate::Invalid;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub method: Method,
    pub target: Target,
    /// Sent in this order. Each replaces the default header of the same name.
    pub headers: Vec<Header>,
    pub body: Option<Arc<Vec<u8>>>,
    /// The headers are all that is sent: there are no default ones.
    pub verbatim: bool,
}

impl Request {
    pub fn get(target: Target) -> Self {
        Self { method: Method::get(), target, headers: Vec::new(), body: None, verbatim: false }
    }
}

/// An `http` or `https` URL, normalised as a browser would. It displays with its credentials masked.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Target(Url);

impl Target {
    pub fn url(&self) -> &Url {
        &self.0
    }

    /// The scheme, host and port, as in `http://a.test:8080`.
    pub fn origin(&self) -> String {
        format!("{}://{}", self.0.scheme(), self.authority())
    }

    /// Whether `url` has the same scheme, host and port.
    pub fn shares_origin_with(&self, url: &Url) -> bool {
        (self.0.scheme(), self.0.host_str(), self.0.port()) == (url.scheme(), url.host_str(), url.port())
    }

    /// The URL that `link` leads to from here, if it is an `http` or `https` one.
    pub fn join(&self, link: &str) -> Option<Self> {
        let mut url = self.0.join(link).ok().filter(|url| ["http", "https"].contains(&url.scheme()))?;
        url.set_fragment(None);
        Some(Self(url))
    }

    /// The same path and query on the origin of `other`.
    #[must_use]
    pub fn moved_to(&self, other: &Self) -> Self {
        let mut url = other.0.clone();
        url.set_path(self.0.path());
        url.set_query(self.0.query());
        Self(url)
    }

    pub fn is_secure(&self) -> bool {
        self.0.scheme() == "https"
    }

    /// The name or address, without an IPv6 address's brackets.
    pub fn host(&self) -> String {
        match self.0.host() {
            Some(Host::Ipv6(address)) => address.to_string(),
            _ => self.0.host_str().unwrap_or_default().to_owned(),
        }
    }

    pub fn port(&self) -> u16 {
        self.0.port().unwrap_or(if self.is_secure() { 443 } else { 80 })
    }

    /// The value of the Host header.
    pub fn authority(&self) -> &str {
        &self.0[Position::BeforeHost..Position::AfterPort]
    }

    pub fn path_and_query(&self) -> &str {
        &self.0[Position::BeforePath..Position::AfterQuery]
    }

    /// The Authorization header that the URL's user and password stand for.
    pub fn basic_authorization(&self) -> Option<String> {
        let (user, password) = (self.0.username(), self.0.password());
        (!user.is_empty() || password.is_some()).then(|| {
            let pair = format!("{user}:{}", password.unwrap_or_default());
            format!("Basic {}", BASE64_STANDARD.encode(percent_decode_str(&pair).collect::<Vec<u8>>()))
        })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&plimsoll_secrets::mask_url(self.0.as_str()))
    }
}

impl FromStr for Target {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        const EXAMPLE: &str = "write it like http://127.0.0.1:8080/path";
        let text = text.trim();
        let shown = plimsoll_secrets::mask_url(text);
        // A browser drops these silently, which here would test another URL than the one typed.
        if text.contains(['\r', '\n', '\t']) {
            return Err(Invalid::new(
                "the URL contains a line break or a tab",
                "write it as %0A, %0D or %09",
            ));
        }
        let Some((scheme, rest)) = text.split_once("://") else {
            return Err(Invalid::new(format!("{shown:?} is not a URL"), "begin it with http:// or https://"));
        };
        if !["http", "https"].iter().any(|known| scheme.eq_ignore_ascii_case(known)) {
            return Err(Invalid::new(
                format!("the scheme {scheme:?} is not supported"),
                "use http:// or https://",
            ));
        }
        if rest.starts_with(['/', '\\']) {
            return Err(Invalid::new(format!("{shown:?} has no host"), EXAMPLE));
        }
        match Url::parse(text) {
            Ok(url) if url.port() == Some(0) => Err(Invalid::new("port 0 cannot be connected to", EXAMPLE)),
            Ok(url) => Ok(Self(url)),
            Err(error) => Err(Invalid::new(format!("the URL cannot be read: {error}"), EXAMPLE)),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Method(String);

impl Method {
    const STANDARD: [&str; 9] =
        ["GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE", "POST", "PATCH", "CONNECT"];

    pub fn get() -> Self {
        Self("GET".to_owned())
    }

    pub fn post() -> Self {
        Self("POST".to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Method {
    type Err = Invalid;

    /// Standard methods are made uppercase, as browsers do; any other is sent as typed.
    fn from_str(text: &str) -> Result<Self, Invalid> {
        if !is_token(text) {
            return Err(Invalid::new(
                format!("{text:?} is not a method"),
                "give one word, such as GET or POST",
            ));
        }
        let mut standard = Self::STANDARD.into_iter();
        Ok(Self(standard.find(|method| method.eq_ignore_ascii_case(text)).unwrap_or(text).to_owned()))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    name: String,
    value: String,
}

impl Header {
    /// Errors never repeat the value, which may be a credential.
    pub fn new(name: &str, value: &str) -> Result<Self, Invalid> {
        if !is_token(name) {
            let start =
                name.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').next().unwrap_or_default();
            return Err(Invalid::new(
                format!("the text starting with {start:?} is not a header name"),
                "a name is letters, digits and hyphens, with a colon directly after it",
            ));
        }
        if value.contains(|c: char| c.is_ascii_control() && c != '\t') {
            return Err(Invalid::new(
                format!("the header {name} contains a line break or another control character"),
                "remove it, and give each header separately",
            ));
        }
        Ok(Self { name: name.to_owned(), value: value.trim_matches([' ', '\t']).to_owned() })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn value(&self) -> &str {
        &self.value
    }

    pub fn is(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }
}

impl FromStr for Header {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let (name, value) = text
            .split_once(':')
            .ok_or_else(|| Invalid::new("the header has no colon", "write it like 'Accept: text/html'"))?;
        Self::new(name, value)
    }
}

fn is_token(text: &str) -> bool {
    !text.is_empty()
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_are_encoded_as_a_browser_would() {
        let target: Target = "HTTP://Bücher.test:80/a b/é?q=\"x y\"#part".parse().unwrap();
        assert_eq!(target.authority(), "xn--bcher-kva.test");
        assert_eq!(target.path_and_query(), "/a%20b/%C3%A9?q=%22x%20y%22");
    }

    #[test]
    fn an_ipv6_host_keeps_its_brackets_in_the_header_only() {
        let target: Target = "http://[::1]:8080".parse().unwrap();
        assert_eq!((target.authority(), target.host().as_str(), target.port()), ("[::1]:8080", "::1", 8080));
    }

    #[test]
    fn credentials_become_a_header_and_are_not_shown() {
        let target: Target = "https://ann:p%40ss@a.test/".parse().unwrap();
        assert_eq!(target.basic_authorization().unwrap(), "Basic YW5uOnBAc3M=");
        assert_eq!(target.to_string(), "https://***@a.test/");
    }

    #[test]
    fn refuses_bad_urls() {
        for text in [
            "a.test",
            "ftp://a.test",
            "http://",
            "http:///x",
            "http://a.test:99999",
            "http://a.test:0",
            "http://a.test/\r\nX",
        ] {
            assert!(text.parse::<Target>().is_err(), "{text}");
        }
    }

    #[test]
    fn refuses_what_would_break_out_of_its_line() {
        for text in ["A: b\r\nC: d", "A: b\n", "A\n: b", "A b: c", ": b", "A", "A: \0"] {
            assert!(text.parse::<Header>().is_err(), "{text:?}");
        }
        assert!("GET /x".parse::<Method>().is_err());
        assert_eq!("post".parse(), Ok(Method::post()));
    }
}
