//! The values of a line by what they mean. No standard fixes the labels, so the usual ones are known.

use std::borrow::Cow;

use plimsoll_model::result::LogFormat;

use super::line::{Entry, is_method, parse_status, split_request};
use super::time::Time;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::EnumCount)]
pub enum Field {
    Time,
    /// The day, where `Time` is only the time of day. Without a `Time`, it may be the whole time.
    Date,
    /// The parts of a time that has a layout of its own, with a space between.
    TimePart,
    /// The digits after the decimal point of the seconds.
    Fraction,
    Request,
    Method,
    Target,
    /// The path in the W3C format.
    Stem,
    /// A path that may lack its first slash, as Akamai logs it.
    BarePath,
    Query,
    Status,
    Bytes,
    Agent,
    /// Any field that only CloudFront has.
    CloudFront,
}

/// A field and a rank. Where a line has two values for one field, the lower rank wins.
pub type Role = (Field, u8);

const RANKS: u8 = 3;

pub fn role_of(label: &str) -> Option<Role> {
    let letters = label.chars().filter(char::is_ascii_alphanumeric);
    Some(match letters.map(|c| c.to_ascii_lowercase()).collect::<String>().as_str() {
        "msec" | "startutc" | "starttime" | "startedat" | "edgestarttimestamp" | "timestampms"
        | "reqtimesec" => (Field::Time, 0),
        "time" | "ts" | "timestamp" | "timeiso8601" | "timelocal" | "datetime" => (Field::Time, 1),
        "edgeendtimestamp" => (Field::Time, 2),
        "date" => (Field::Date, 0),
        // A whole time in Amazon's API Gateway, but a duration in nginx, so it must not compete with a `Time`.
        "requesttime" => (Field::Date, 1),
        "request" | "req" | "requestline" => (Field::Request, 0),
        "method"
        | "requestmethod"
        | "httpmethod"
        | "verb"
        | "csmethod"
        | "clientrequestmethod"
        | "reqmethod"
        | "httprequestmethod" => (Field::Method, 0),
        "requesturi" | "requestpath" | "requesturl" | "csuri" | "clientrequesturi" | "urloriginal" => {
            (Field::Target, 0)
        }
        "uri" | "url" | "path" | "documenturi" | "clientrequestpath" | "urlpath" => (Field::Target, 1),
        "csuristem" => (Field::Stem, 0),
        "reqpath" => (Field::BarePath, 0),
        "query" | "querystring" | "querystr" | "urlquery" | "args" | "requestquery" | "csuriquery" => {
            (Field::Query, 0)
        }
        "status"
        | "statuscode"
        | "downstreamstatus"
        | "responsecode"
        | "responsestatus"
        | "httpstatus"
        | "httpstatuscode"
        | "scstatus"
        | "edgeresponsestatus"
        | "httpresponsestatuscode" => (Field::Status, 0),
        "bodybytessent"
        | "bodybytes"
        | "downstreamcontentsize"
        | "edgeresponsebodybytes"
        | "responsebodysize"
        | "httpresponsebodybytes"
        | "responselength" => (Field::Bytes, 0),
        "size" | "bytes" | "bytessent" | "sentbytes" | "responsesize" | "responsebytes" | "bytesout"
        | "scbytes" | "edgeresponsebytes" => (Field::Bytes, 1),
        "ua"
        | "agent"
        | "useragent"
        | "httpuseragent"
        | "requestuseragent"
        | "csuseragent"
        | "clientrequestuseragent" => (Field::Agent, 0),
        "xedgelocation" | "xedgerequestid" | "xedgeresulttype" | "xhostheader" | "distributionid" => {
            (Field::CloudFront, 0)
        }
        _ => return None,
    })
}

/// The role of a value inside `depth` objects. Any value further out wins over it.
pub fn nested((field, rank): Role, depth: u8) -> Role {
    (field, depth * RANKS + rank)
}

/// The best value so far for each field.
#[derive(Default)]
pub struct Fields<'a>([Option<(u8, Cow<'a, str>)>; <Field as strum::EnumCount>::COUNT]);

impl<'a> Fields<'a> {
    pub fn offer(&mut self, (field, rank): Role, value: impl Into<Cow<'a, str>>) {
        match &mut self.0[field as usize] {
            Some((_, parts)) if field == Field::TimePart => parts.to_mut().extend([" ", &value.into()]),
            Some((best, _)) if *best <= rank => {}
            slot => *slot = Some((rank, value.into())),
        }
    }

    pub fn get(&self, field: Field) -> Option<&str> {
        self.0[field as usize].as_ref().map(|(_, value)| &**value)
    }

    /// Whether anything says what was requested.
    pub fn name_a_request(&self) -> bool {
        [Field::Request, Field::Method, Field::Target, Field::Stem, Field::BarePath]
            .iter()
            .any(|field| self.get(*field).is_some())
    }

    fn take(&mut self, field: Field) -> Option<Cow<'a, str>> {
        self.0[field as usize].take().map(|(_, value)| value)
    }

    fn time(&self, is_w3c: bool) -> Option<Time> {
        let (date, time) = (self.get(Field::Date), self.get(Field::Time));
        time.or(date).and_then(Time::parse).or_else(|| {
            // The W3C format's times are in UTC.
            Time::parse(&format!("{}T{}{}", date?, time?, if is_w3c { "Z" } else { "" }))
        })
    }

    /// The path, joined with its query if that was logged separately.
    fn target(&mut self, path: Option<Cow<'a, str>>) -> Option<Cow<'a, str>> {
        let rooted = |path: Cow<'a, str>| match &*path {
            "-" => "/".into(),
            _ if path.starts_with('/') => path,
            _ => format!("/{path}").into(),
        };
        let path = (self.take(Field::Target).or_else(|| self.take(Field::Stem)))
            .or_else(|| self.take(Field::BarePath).map(rooted))
            .or(path)?;
        let target = match self.take(Field::Query).as_deref().map(|query| query.trim_start_matches('?')) {
            Some(query) if !["", "-"].contains(&query) && !path.contains('?') => {
                format!("{path}?{query}").into()
            }
            _ => path,
        };
        Some(if self.get(Field::CloudFront).is_some() { encoded_once(&target).into() } else { target })
    }

    pub fn entry(mut self, format: LogFormat) -> Option<Entry<'a>> {
        let status = match self.get(Field::Status)? {
            // How Caddy, Envoy, HAProxy and Amazon's balancers say that there was no response.
            "0" | "-1" | "-" if self.name_a_request() => 0,
            status => parse_status(status)?,
        };
        let is_w3c = format == LogFormat::W3c || self.get(Field::Stem).is_some();
        let logged = self.take(Field::Request);
        let request = logged.as_deref().and_then(split_request);
        // Apache's usual JSON format has only the path under this label.
        let path = logged.clone().filter(|logged| logged.starts_with('/'));
        let owned = |text: &str| Cow::Owned(text.to_owned());
        let with_spaces = |agent: Cow<'a, str>| agent.replace("%20", " ").replace('+', " ").into();
        Some(Entry {
            format,
            status,
            time: self.time(is_w3c),
            // The request line is what the client sent; a field such as nginx's `$uri` may be rewritten.
            method: (request.map(|(method, _)| owned(method)))
                .or_else(|| self.take(Field::Method).filter(|method| is_method(method))),
            target: request.map(|(_, target)| owned(target)).or_else(|| self.target(path)),
            is_cut: false,
            bytes: self.take(Field::Bytes).and_then(|bytes| bytes.parse().ok()),
            agent: self.take(Field::Agent).map(|agent| if is_w3c { with_spaces(agent) } else { agent }),
        })
    }
}

/// CloudFront encodes each `%` of a URL again, so that `%20` is logged as `%2520`.
fn encoded_once(target: &str) -> String {
    let mut pieces = target.split("%25");
    let first = pieces.next().unwrap_or_default();
    let is_code = |piece: &str| piece.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    let rest = pieces.flat_map(|piece| [if is_code(piece) { "%" } else { "%25" }, piece]);
    std::iter::once(first).chain(rest).collect()
}

pub fn parse_ltsv(line: &str) -> Option<Entry<'_>> {
    if !line.contains('\t') {
        return None;
    }
    let mut fields = Fields::default();
    for (label, value) in line.split('\t').filter_map(|pair| pair.split_once(':')) {
        role_of(label).into_iter().for_each(|role| fields.offer(role, value));
    }
    fields.entry(LogFormat::Ltsv)
}
