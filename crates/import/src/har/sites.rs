//! Separates the requests to the recorded site from those to third parties, which must get no load.

use std::net::IpAddr;

use indexmap::{IndexMap, IndexSet};
use plimsoll_model::plan::Target;
use plimsoll_model::show;

use super::entry::Entry;
use crate::remarks::Remarks;
use crate::sources::Sources;

/// The part of a host's name that one owner has, by the public suffix list: `shop.co.uk` of `img.shop.co.uk`, and
/// all of `shop.github.io`. As for a browser, the port does not count.
fn site(target: &Target) -> String {
    let host = target.host();
    let host = host.trim_end_matches('.');
    match host.parse::<IpAddr>() {
        Ok(_) => host,
        Err(_) if host.ends_with(".localhost") => "localhost",
        Err(_) => psl::domain_str(host).unwrap_or(host),
    }
    .to_owned()
}

/// That of the first document, and those whose redirects led to it from where the user began.
fn own_sites(sent: &[(Target, Entry)]) -> IndexSet<String> {
    let first = sent.iter().position(|(_, entry)| entry.is_document()).unwrap_or(0);
    let mut sites: IndexSet<String> = sent.get(first).map(|(target, _)| site(target)).into_iter().collect();
    for (target, entry) in sent[..first].iter().rev().filter(|(_, entry)| entry.is_redirect()) {
        if entry
            .location()
            .and_then(|location| target.join(location))
            .is_some_and(|to| sites.contains(&site(&to)))
        {
            sites.insert(site(target));
        }
    }
    sites
}

/// `allowed` is `name`, `name:port` or a URL.
fn matches_host(allowed: &str, target: &Target) -> bool {
    let (name, with_port) =
        (target.url().host_str().unwrap_or_default(), |name: &str| format!("{name}:{}", target.port()));
    allowed.parse::<Target>().is_ok_and(|url| url.shares_origin_with(target.url()))
        || [name.to_owned(), target.host(), with_port(name)]
            .iter()
            .any(|known| known.eq_ignore_ascii_case(allowed))
}

/// Keeps what was sent to the sites of the pages themselves, and lists the rest.
pub(super) fn first_party(
    name: &str,
    entries: Vec<Entry>,
    sources: Sources,
    remarks: &mut Remarks,
) -> Vec<Entry> {
    let mut left_out: [IndexMap<String, u64>; 2] = Default::default();
    let mut sent = Vec::new();
    for entry in entries {
        match (entry.why_not_sent(), entry.request.url.parse::<Target>()) {
            (None, Ok(target)) => sent.push((target, entry)),
            (why, _) => *left_out[0].entry(why.unwrap_or_default().to_owned()).or_default() += 1,
        }
    }
    let sites = own_sites(&sent);
    if sites.len() > 1 && !sources.has_base {
        let sites = Vec::from_iter(sites.iter().map(String::as_str)).join(", ");
        remarks.warn(name, format!("redirects join these sites, and each will be sent load: {sites}"));
    }
    let is_allowed = |target: &Target| sources.hosts.iter().any(|host| matches_host(host, target));
    sent.retain(|(target, _)| {
        let is_kept = sites.contains(&site(target)) || is_allowed(target);
        if !is_kept {
            *left_out[1].entry(target.host()).or_default() += 1;
        }
        is_kept
    });
    let [unsent, others] = left_out.map(|counts| {
        counts
            .iter()
            .map(|(what, count)| format!("{what} ({})", show::count(*count)))
            .collect::<Vec<_>>()
            .join(", ")
    });
    if !others.is_empty() {
        remarks.warn(
            name,
            format!("requests to third-party hosts are left out: {others}; keep a host's with --allow-host"),
        );
    }
    if !unsent.is_empty() {
        remarks.warn(name, format!("entries that are not plain requests are left out: {unsent}"));
    }
    sent.into_iter().map(|(_, entry)| entry).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::tests::SOURCES;

    fn entry(url: &str, media_type: &str, location: &str) -> Entry {
        let status = if location.is_empty() { 200 } else { 302 };
        let response =
            json!({"status": status, "redirectURL": location, "content": {"mimeType": media_type}});
        serde_json::from_value(json!({"request": {"method": "GET", "url": url}, "response": response}))
            .unwrap()
    }

    fn kept(entries: Vec<Entry>, hosts: &[String]) -> Vec<String> {
        let kept = first_party("f", entries, Sources { hosts, ..SOURCES }, &mut Remarks::default());
        kept.into_iter().map(|entry| entry.request.url).collect()
    }

    #[test]
    fn another_tenant_of_a_shared_domain_is_a_third_party() {
        for (page, own, other) in [
            ("ours.herokuapp.com", "api.ours.herokuapp.com", "theirs.herokuapp.com"),
            ("ours.github.io", "OURS.github.io.", "github.io"),
            ("ours.s3.amazonaws.com", "ours.s3.amazonaws.com:8443", "theirs.s3.amazonaws.com"),
            ("www.ours.ltd.uk", "img.ours.ltd.uk", "theirs.ltd.uk"),
            ("ours.test", "api.ours.test", "theirs.test"),
            ("10.0.0.1:3000", "10.0.0.1:8080", "10.1.0.1"),
            ("[::1]", "[::1]:81", "[::2]"),
            ("localhost:3000", "api.localhost", "cdn.test"),
        ] {
            let urls = [page, own, other].map(|host| format!("https://{host}/"));
            let entries =
                || vec![entry(&urls[0], "text/html", ""), entry(&urls[1], "", ""), entry(&urls[2], "", "")];
            assert_eq!(kept(entries(), &[]), urls[..2]);
            assert_eq!(kept(entries(), &[format!("{}:443", other.to_uppercase())]), urls);
        }
    }

    #[test]
    fn only_a_redirect_that_led_to_the_page_is_kept() {
        let entries = vec![
            entry("http://old.test/", "", "http://new.test/"),
            entry("http://ads.test/", "", "http://pixel.test/"),
            entry("http://new.test/", "text/html", ""),
        ];
        assert_eq!(kept(entries, &[]), ["http://old.test/", "http://new.test/"]);
    }
}
