//! Recordings in the HAR format. Each page is its document with the assets that were recorded for it, and then its
//! other requests in turn. The pauses between them are think time.

mod entry;
mod sites;

use std::collections::{HashMap, HashSet};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use entry::{Entry, Har, Log, Pair, PostData, values};
use plimsoll_formats::plan::schema::{self, Expect, Fields, OneOrMany, Plan, Value};
use plimsoll_formats::template::escape;
use plimsoll_model::{Invalid, secrets};
use sites::first_party;

use crate::builder::{self, PlanBuilder, Request, Step, lacks_a_file};
use crate::remarks::Remarks;
use crate::sources::Sources;

/// A shorter gap is the browser's work and not a person's.
const MIN_THINK_SECONDS: f64 = 0.1;
/// Those that describe the recorded connection, and not the request.
const CONNECTION_HEADERS: [&str; 6] =
    ["host", "connection", "proxy-connection", "keep-alive", "te", "proxy-authorization"];

pub(crate) fn read(
    name: &str,
    text: &str,
    sources: Sources,
    remarks: &mut Remarks,
) -> Result<PlanBuilder, Invalid> {
    let Har { log: Log { pages, mut entries } } =
        serde_json::from_str(text).map_err(|error| malformed(name, &error))?;
    for (number, entry) in (1..).zip(&mut entries) {
        let time = entry.started_date_time.as_ref().and_then(|time| time.parse::<jiff::Timestamp>().ok());
        (entry.number, entry.started) = (number, time.map(|time| time.as_duration().as_secs_f64()));
    }
    if entries.iter().all(|entry| entry.started.is_some()) {
        entries.sort_by(|a, b| a.started.partial_cmp(&b.started).unwrap_or(std::cmp::Ordering::Equal));
    }
    let entries = first_party(name, entries, sources, remarks);
    let mut recording =
        Recording { name, remarks, set_cookies: HashSet::new(), ended: None, has_credentials: false };
    let titles: HashMap<_, _> = pages
        .iter()
        .flatten()
        .rev()
        .filter_map(|page| Some((page.id.as_ref()?, page.title.as_deref()?)))
        .collect();
    let mut steps = Vec::new();
    for page in entries.chunk_by(|a, b| a.pageref == b.pageref) {
        let title = page[0].pageref.as_ref().and_then(|id| titles.get(id));
        let mut own = recording.steps(page);
        if matches!(own.first(), Some(Step::Block(_))) {
            steps.push(own.remove(0));
        }
        match title.filter(|title| own.len() > 1 && !title.is_empty()) {
            Some(title) => {
                let group = schema::Step { group: Some(secrets::mask_url(title)), ..Default::default() };
                steps.extend(Step::around(name, group, own));
            }
            None => steps.extend(own),
        }
    }
    if recording.has_credentials {
        remarks.warn(name, "the recorded cookies or credentials are sent as they are, and may have expired");
    }
    Ok(PlanBuilder::of_steps(name, Plan::default(), Vec::new(), steps))
}

struct Recording<'a> {
    name: &'a str,
    remarks: &'a mut Remarks,
    /// The names of the cookies that responses have set so far. Each user will be given its own.
    set_cookies: HashSet<String>,
    /// When the last request so far ended.
    ended: Option<f64>,
    has_credentials: bool,
}

impl Recording<'_> {
    fn steps(&mut self, entries: &[Entry]) -> Vec<Step> {
        let (mut steps, mut document) = (Vec::new(), None);
        for entry in entries {
            let place = format!("{}, entry {}", self.name, entry.number);
            let gap = entry
                .started
                .zip(self.ended)
                .map(|(started, ended)| started - ended)
                .filter(|gap| *gap >= MIN_THINK_SECONDS);
            steps.extend(gap.map(|gap| Step::think(&place, builder::time((gap * 100.0).round() / 100.0))));
            let ended = entry.started.map(|started| started + entry.time.unwrap_or(0.0).max(0.0) / 1e3);
            self.ended = ended.into_iter().chain(self.ended).reduce(f64::max);
            document = document.filter(|_| gap.is_none());
            match (self.request(&place, entry), document.and_then(|index| steps.get_mut(index))) {
                (Err(cause), _) => steps.push(Step::Comment(self.remarks.unsupported(&place, cause))),
                (Ok(asset), Some(Step::Request(page))) if entry.is_asset() => {
                    page.page = true;
                    match page.assets.iter_mut().find(|(headers, _)| *headers == asset.headers) {
                        Some((_, urls)) => urls.push((asset.origin, asset.path)),
                        None => page.assets.push((asset.headers, vec![(asset.origin, asset.path)])),
                    }
                }
                (Ok(request), _) => {
                    document = (entry.is_document() && entry.status() < Some(400))
                        .then_some(steps.len())
                        .or(document);
                    steps.push(request.into());
                }
            }
            let set = entry
                .response
                .iter()
                .flat_map(|response| values(&response.headers, "set-cookie"))
                .flat_map(str::lines);
            self.set_cookies
                .extend(set.filter_map(|cookie| Some(cookie.split_once('=')?.0.trim().to_owned())));
        }
        steps
    }

    fn request(&mut self, place: &str, entry: &Entry) -> Result<Request, String> {
        let sent = &entry.request;
        let mut request = Request::of_url(place, &sent.method.to_ascii_uppercase(), &sent.url);
        for Pair { name, value, .. } in sent.headers.iter().flatten() {
            let (lower, mut value) = (name.to_ascii_lowercase(), value.clone().unwrap_or_default());
            if lower == "cookie" {
                let is_older =
                    |pair: &&str| !self.set_cookies.contains(pair.split('=').next().unwrap_or_default());
                value = value.split(';').map(str::trim).filter(is_older).collect::<Vec<_>>().join("; ");
            }
            if !(name.starts_with(':')
                || CONNECTION_HEADERS.contains(&&lower[..])
                || (lower == "cookie" && value.is_empty()))
            {
                self.has_credentials |= ["cookie", "authorization"].contains(&&lower[..]);
                request.add_header(name, &escape(&value));
            }
        }
        ["Accept", "Accept-Encoding"].iter().for_each(|name| request.default_header(name, ""));
        add_body(&mut request, sent)?;
        match entry.status() {
            // Where it led is the next entry.
            _ if entry.is_redirect() => request.keys.follow = Some(false),
            Some(status @ 400..1_000) => {
                let status =
                    Some(OneOrMany(Value::List(vec![status.to_string().into(), "2xx".into()])).into());
                request.keys.expect = Some(Box::new(Expect { status, ..Expect::default() }));
            }
            _ => {}
        }
        Ok(request)
    }
}

/// The error is the reason why the request cannot be sent.
fn add_body(request: &mut Request, sent: &entry::Request) -> Result<(), String> {
    let body = format!("the body of {} {}", request.method, secrets::mask_url(&request.path));
    let missing_file = || Err(format!("{body} has a file that was not recorded"));
    match &sent.post_data {
        Some(PostData { encoding: Some(encoding), text, .. }) if encoding == "base64" => {
            let bytes = text.as_ref().and_then(|text| BASE64_STANDARD.decode(text.trim()).ok());
            request.set_bytes(
                &bytes.ok_or_else(|| format!("{body} is marked as base64, but is not valid base64"))?,
            );
        }
        Some(PostData { text: Some(text), .. }) if text.contains('\u{fffd}') => {
            return Err(format!("{body} is not text, and the recorder has not kept its bytes"));
        }
        Some(PostData { text: Some(text), .. }) if lacks_a_file(text) => return missing_file(),
        Some(PostData { text: Some(text), .. }) if !text.is_empty() => {
            request.keys.body = Some(escape(text).into())
        }
        Some(PostData { params: Some(params), mime_type, .. }) if !params.is_empty() => {
            let mut fields = Fields::new();
            for Pair { name, value, file_name } in params {
                if file_name.is_some() {
                    return missing_file();
                }
                fields.entry(escape(name)).or_default().push(escape(value.as_deref().unwrap_or_default()));
            }
            request.headers.retain(|(name, _)| !name.eq_ignore_ascii_case("content-type"));
            match mime_type.as_ref().is_some_and(|kind| kind.contains("multipart")) {
                true => request.keys.multipart = Some(fields),
                false => request.keys.form = Some(fields),
            }
            return Ok(());
        }
        _ if sent.body_size > Some(0.0) && request.method != "GET" => {
            return Err(format!("{body} was not recorded"));
        }
        _ => return Ok(()),
    }
    if let Some(kind) = sent.post_data.as_ref().and_then(|data| data.mime_type.as_ref()) {
        request.default_header("Content-Type", &escape(kind));
    }
    Ok(())
}

fn malformed(name: &str, error: &serde_json::Error) -> Invalid {
    // The rest of the message quotes the value, which may be a credential.
    let message = error.to_string();
    let cause =
        message.split([':', '"']).next().and_then(|start| start.split(" at line").next()).unwrap_or_default();
    Invalid::new(format!("this is not a whole HAR file ({cause})"), "export it again").at(format_args!(
        "{name}:{}:{}",
        error.line(),
        error.column()
    ))
}
