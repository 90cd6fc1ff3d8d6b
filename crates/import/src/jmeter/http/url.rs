//! A sampler's protocol, server, port and path, as a URL.

use crate::builder::split_url;
use crate::jmeter::data::Tables;
use crate::jmeter::eval::{Evaluator, Piece, Text};
use crate::jmeter::log::Reason;
use crate::jmeter::tree::Http;

pub(super) struct Url {
    /// Empty if the path is a whole URL, or is relative to the plan's base.
    pub origin: Text,
    pub path: Text,
}

impl Url {
    pub fn path_template(&self) -> String {
        let starts_url = self.origin.is_empty() && !self.path.known_prefix().starts_with('/');
        match self.path.0.split_first() {
            // An expression at the very start of a URL is never escaped, so it needs no `raw`.
            Some((first @ Piece::Expression(_), rest)) if starts_url => {
                Text(vec![first.clone()]).template() + &Text(rest.to_vec()).raw_template()
            }
            _ => self.path.raw_template(),
        }
    }
}

pub(super) fn is_absolute(path: &Text) -> bool {
    let prefix = path.known_prefix().to_ascii_lowercase();
    prefix.starts_with("http://") || prefix.starts_with("https://")
}

pub(super) fn resolve(
    eval: &mut Evaluator,
    tables: &mut Tables,
    http: &Http,
    path: Text,
) -> Result<Url, Reason> {
    if is_absolute(&path) {
        let url = split(path);
        tables.allow_hosts_from(&url.origin);
        return Ok(url);
    }
    let (domain, prefix) = (eval.text(http.domain.trim())?, path.known_prefix());
    if domain.is_empty() && prefix.is_empty() && !path.is_empty() {
        tables.allow_hosts_from(&path);
        return Ok(Url { origin: Text::default(), path });
    }
    let path = match prefix.chars().next() {
        Some('/') => path,
        None if !path.is_empty() => Text::call("rooted", &[path], true),
        _ => Text::literal("/").concat(path),
    };
    Ok(Url { origin: origin(eval, tables, http, &domain)?, path })
}

fn origin(eval: &mut Evaluator, tables: &mut Tables, http: &Http, domain: &Text) -> Result<Text, Reason> {
    let has_base = eval.inputs.sources.has_base;
    if domain.is_empty() && !has_base {
        eval.log.warn("the request has no server name, so it goes to the plan's base");
    }
    let scheme = eval.constant(&http.protocol)?.trim().to_ascii_lowercase();
    let port = eval.text(http.port.trim())?;
    let (scheme, default_port) = match &scheme[..] {
        "" | "http" => ("http", "80"),
        "https" => ("https", "443"),
        other => return Err(format!("the protocol {other} is not supported")),
    };
    let mut host = domain.clone();
    if !port.known().is_some_and(|port| ["", "0", "-1", default_port].contains(&port.trim())) {
        host = host.concat(Text::literal(":")).concat(port);
    }
    if host.known().is_none() && !tables.allow_hosts_from(&host) {
        return Err("its server must be known before the run, or come from a data file".to_owned());
    }
    // 1 is JMeter's value for a property that is not set.
    let cause = "the server's name is a property that was not given";
    if domain.known_prefix() == "1" && !has_base && !eval.log.remarks.has_said(cause) {
        eval.log.fatal(cause, "give it with -J, or give --base");
    }
    Ok(if domain.is_empty() { Text::default() } else { Text::literal(format!("{scheme}://")).concat(host) })
}

/// Splits an absolute URL at the slash after its host, if that slash is a literal.
fn split(url: Text) -> Url {
    let mut seen = String::new();
    for (index, piece) in url.0.iter().enumerate() {
        let start = seen.len();
        seen += piece.known().unwrap_or("host");
        let origin_length = split_url(&seen).0.len();
        if let Piece::Literal(text) = piece
            && let Some((end, rest)) =
                origin_length.checked_sub(start).and_then(|at| text.split_at_checked(at))
            && origin_length > 0
            && rest.starts_with('/')
        {
            let origin = Text(url.0[..index].to_vec()).concat(Text::literal(end));
            return Url { origin, path: Text::literal(rest).concat(Text(url.0[index + 1..].to_vec())) };
        }
    }
    match &url.0[..] {
        [Piece::Literal(whole)] => {
            let (origin, path) = split_url(whole);
            Url { origin: Text::literal(origin), path: Text::literal(path) }
        }
        _ => Url { origin: Text::default(), path: url },
    }
}
