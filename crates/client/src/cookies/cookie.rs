//! One cookie, and the parser of a Set-Cookie header, by RFC 6265, sections 5.2 and 5.3.
//!
//! The cookie crates take only UTF-8 and a few date formats, and servers send more than that.

use std::time::{Duration, SystemTime};

use super::address::Address;
use crate::date;

/// Browsers keep no cookie for longer.
const MAX_LIFETIME: Duration = Duration::from_secs(400 * 86_400);

#[derive(Debug, Clone)]
pub(super) struct Cookie {
    pub name: Box<[u8]>,
    pub value: Box<[u8]>,
    pub domain: Box<[u8]>,
    /// It is not sent to the subdomains of `domain`.
    pub host_only: bool,
    pub path: Box<[u8]>,
    pub secure: bool,
    pub expires: Option<SystemTime>,
}

impl Cookie {
    pub fn is_sent_to(&self, to: &Address) -> bool {
        let below = to.path.as_bytes().strip_prefix(&*self.path);
        below.is_some_and(|rest| matches!(rest, [] | [b'/', ..]) || self.path.ends_with(b"/"))
            && (to.secure || !self.secure)
            && if self.host_only { to.host.as_bytes() == &*self.domain } else { to.is_within(&self.domain) }
    }

    pub fn has_expired(&self) -> bool {
        self.expires.is_some_and(|expires| expires <= SystemTime::now())
    }

    pub fn replaces(&self, old: &Self) -> bool {
        (&self.name, &self.domain, self.host_only, &self.path)
            == (&old.name, &old.domain, old.host_only, &old.path)
    }

    pub fn site(&self) -> &[u8] {
        psl::domain(&self.domain).map_or(&self.domain, |site| site.as_bytes())
    }

    pub fn size(&self) -> usize {
        size_of::<Self>() + self.name.len() + self.value.len() + self.domain.len() + self.path.len()
    }
}

pub(crate) fn name_and_value(text: &[u8]) -> (&[u8], Option<&[u8]>) {
    let mut sides = text.splitn(2, |byte| *byte == b'=').map(<[u8]>::trim_ascii);
    (sides.next().unwrap_or_default(), sides.next())
}

/// The error says why the cookie is refused.
pub(super) fn parse(line: &[u8], from: &Address) -> Result<Cookie, &'static str> {
    if line.iter().any(|byte| byte.is_ascii_control() && *byte != b'\t') {
        return Err("A cookie was refused because it holds a control character");
    }
    let mut pairs = line.split(|byte| *byte == b';').map(name_and_value);
    let Some((name @ [_, ..], Some(value))) = pairs.next() else {
        return Err("A cookie was refused because it has no name");
    };
    let (mut domain, mut path, mut secure, mut expires, mut max_age) = (None, None, false, None, None);
    for (attribute, value) in pairs {
        let value = value.unwrap_or_default();
        match &attribute.to_ascii_lowercase()[..] {
            b"expires" => expires = date::parse(value).or(expires),
            b"max-age" => max_age = seconds(value).or(max_age),
            b"domain" if !value.is_empty() => domain = Some(value.strip_prefix(b".").unwrap_or(value)),
            b"path" => path = value.starts_with(b"/").then_some(value),
            b"secure" => secure = true,
            _ => {}
        }
    }
    let has_prefix =
        |prefix: &[u8]| name.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix));
    if secure && !from.secure {
        return Err("A cookie was refused because it is Secure and came over plain HTTP");
    }
    if (has_prefix(b"__Secure-") && !secure)
        || (has_prefix(b"__Host-") && !(secure && domain.is_none() && path == Some(b"/")))
    {
        return Err(
            "A cookie was refused because its attributes are not those that its name's prefix demands",
        );
    }
    let shared = domain.map(|domain| shared_domain(domain, from)).transpose()?.flatten();
    Ok(Cookie {
        name: name.into(),
        value: value.into(),
        host_only: shared.is_none(),
        domain: shared.unwrap_or_else(|| from.host.as_bytes().into()),
        path: path.unwrap_or_else(|| default_path(from.path).as_bytes()).into(),
        secure,
        expires: max_age.map(|life| SystemTime::now() + life).or(expires),
    })
}

/// The domain whose hosts share the cookie. `None` if it is for its own host alone.
fn shared_domain(attribute: &[u8], from: &Address) -> Result<Option<Box<[u8]>>, &'static str> {
    let domain = attribute.to_ascii_lowercase();
    if !from.is_within(&domain) {
        return Err("A cookie was refused because its Domain does not cover the host that set it");
    }
    match psl::domain(&domain) {
        Some(_) if !from.is_ip_address() => Ok(Some(domain.into())),
        _ if domain == from.host.as_bytes() => Ok(None),
        _ => Err("A cookie was refused because its Domain is a public suffix"),
    }
}

fn seconds(text: &[u8]) -> Option<Duration> {
    match text.strip_prefix(b"-") {
        Some(digits) => date::seconds(digits).map(|_| Duration::ZERO),
        None => date::seconds(text).map(|life| life.min(MAX_LIFETIME)),
    }
}

fn default_path(path: &str) -> &str {
    path.rsplit_once('/').map(|(folder, _)| folder).filter(|folder| !folder.is_empty()).unwrap_or("/")
}
