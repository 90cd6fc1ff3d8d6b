//! Distinguishes a host from a path, in a URL that has no scheme. A wrong guess would send load to a stranger.

use std::net::Ipv4Addr;

use crate::sources::Sources;
use crate::{builder, word};

/// Names under these are for private networks and for tests.
const PRIVATE_SUFFIXES: [&str; 10] =
    ["localhost", "local", "localdomain", "internal", "lan", "home", "corp", "svc", "test", "example"];
/// Top-level domains that are also file extensions.
const FILE_EXTENSIONS: [&str; 14] =
    ["do", "md", "pl", "py", "sh", "rs", "ps", "so", "pm", "zip", "mov", "map", "java", "data"];

pub(crate) fn begins_with_host(url: &str) -> bool {
    let (first, rest) = url.split_at(url.find(['/', '?', '#']).unwrap_or(url.len()));
    let host = first
        .rsplit_once('@')
        .filter(|(user, _)| user.contains(':'))
        .map_or(first, |(_, host)| host)
        .to_lowercase();
    let has_port =
        host.rsplit_once(':').is_some_and(|(name, port)| !name.is_empty() && port.parse::<u16>().is_ok());
    if has_port || host == "localhost" || host.starts_with('[') || host.parse::<Ipv4Addr>().is_ok() {
        return !host.contains(char::is_whitespace);
    }
    let Some((_, last)) = host.rsplit_once('.') else { return false };
    let is_name = host
        .split('.')
        .all(|label| !label.is_empty() && label.chars().all(|c| c.is_alphanumeric() || "-_".contains(c)));
    let is_suffix = PRIVATE_SUFFIXES.contains(&last)
        || psl::suffix(host.as_bytes()).is_some_and(|suffix| suffix.is_known());
    is_name
        && is_suffix
        && (!FILE_EXTENSIONS.contains(&last) || rest.starts_with('/') || host.starts_with("www."))
}

/// Both as templates. A URL that begins with a variable has no origin of its own.
pub(crate) fn origin_and_path(url: &str, sources: Sources) -> (String, String) {
    let template = word::unescaped_template(url, sources);
    if word::begins_with_variable(url) { (String::new(), template) } else { builder::split_url(&template) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_distinguished_from_a_path() {
        for url in [
            "a.test",
            "Example.COM/x",
            "web:81",
            "localhost/a",
            "10.0.0.1?a",
            "[::1]/",
            "u:p@a.test",
            "a.pl/",
        ] {
            assert!(begins_with_host(url), "{url}");
        }
        for url in [
            "TODO",
            "about/team",
            "index.html",
            "README.md",
            "login.do?a",
            "v1.2/x",
            "./a",
            "a@b.com",
            "?a.com",
        ] {
            assert!(!begins_with_host(url), "{url}");
        }
    }
}
