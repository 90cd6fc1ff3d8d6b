//! Recordings in the HAR format. Each page is its document with the assets that were recorded for it, and then its
//! other requests in turn. The pauses between them are think time.

mod entry;
mod sites;

use std::collections::{HashMap, HashSet};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use entry::{Entry, Har, Log, Pair, Posted, values};
use plimsoll_model::{Invalid, secrets};
use sites::first_party;

use crate::draft::{self, Draft, Map, Request, Step};
use crate::{Remarks, Sources};

/// A shorter gap is the browser's work and not a person's.
const SHORTEST_THINK: f64 = 0.1;
/// Those that describe the recorded connection, and not the request.
const OF_THE_CONNECTION: [&str; 6] =
    ["host", "connection", "proxy-connection", "keep-alive", "te", "proxy-authorization"];

/// Browsers record a multipart body with the heads of its files, and without what is in them.
pub(crate) fn lacks_a_file(body: &str) -> bool {
    let is_empty =
        |part: &str| part.split_once("\r\n\r\n").is_some_and(|(_, rest)| rest.starts_with("\r\n--"));
    body.split("; filename=\"").skip(1).any(|part| !part.starts_with('"') && is_empty(part))
}

pub(crate) fn read(
    name: &str,
    text: &str,
    sources: Sources,
    remarks: &mut Remarks,
) -> Result<Draft, Invalid> {
    let Har { log: Log { pages, mut entries } } =
        serde_json::from_str(text).map_err(|error| {
            // The rest of such a message quotes the value, which may be a credential.
            let cause = error
                .to_string()
                .split([':', '"'])
                .next()
                .unwrap_or_default()
                .split(" at line")
                .next()
                .unwrap_or_default()
                .to_owned();
            Invalid::new(format!("this is not a whole HAR file ({cause})"), "export it again")
                .at(format_args!("{name}:{}:{}", error.line(), error.column()))
        })?;
    for (number, entry) in (1..).zip(&mut entries) {
        let time = entry.started_date_time.as_ref().and_then(|time| time.parse::<jiff::Timestamp>().ok());
        (entry.number, entry.began) = (number, time.map(|time| time.as_duration().as_secs_f64()));
    }
    if entries.iter().all(|entry| entry.began.is_some()) {
        entries.sort_by(|a, b| a.began.partial_cmp(&b.began).unwrap_or(std::cmp::Ordering::Equal));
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
        if matches!(own.first(), Some(Step::Other(..))) {
            steps.push(own.remove(0));
        }
        match title.filter(|title| own.len() > 1 && !title.is_empty()) {
            Some(title) => {
                steps.extend(Step::around(Map::at(name).with("group", secrets::mask_url(title)), own))
            }
            None => steps.extend(own),
        }
    }
    if recording.has_credentials {
        remarks.warn(name, "the recorded cookies or credentials are sent as they are, and may have expired");
    }
    Ok(Draft::of_steps(name, Vec::new(), steps))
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
                .began
                .zip(self.ended)
                .map(|(began, ended)| began - ended)
                .filter(|gap| *gap >= SHORTEST_THINK);
            steps.extend(
                gap.map(|gap| Step::plain(&place, "think", draft::time((gap * 100.0).round() / 100.0))),
            );
            let ended = entry.began.map(|began| began + entry.time.unwrap_or(0.0).max(0.0) / 1e3);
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
                || OF_THE_CONNECTION.contains(&&lower[..])
                || (lower == "cookie" && value.is_empty()))
            {
                self.has_credentials |= ["cookie", "authorization"].contains(&&lower[..]);
                request.add_header(name, &draft::literal(&value));
            }
        }
        ["Accept", "Accept-Encoding"].iter().for_each(|name| request.default_header(name, ""));
        let shown = format!("the body of {} {}", request.method, secrets::mask_url(&request.path));
        match &sent.post_data {
            Some(Posted { encoding: Some(encoding), text, .. }) if encoding == "base64" => {
                let bytes = text.as_ref().and_then(|text| BASE64_STANDARD.decode(text.trim()).ok());
                request.set_bytes(
                    &bytes.ok_or_else(|| format!("{shown} is not the base64 that it is said to be"))?,
                );
            }
            Some(Posted { text: Some(text), .. }) if text.contains('\u{fffd}') => {
                return Err(format!("{shown} is not text, and the recorder has not kept its bytes"));
            }
            Some(Posted { text: Some(text), .. }) if lacks_a_file(text) => {
                return Err(format!("{shown} has a file that was not recorded"));
            }
            Some(Posted { text: Some(text), .. }) if !text.is_empty() => {
                request.rest.set("body", draft::literal(text))
            }
            Some(Posted { params: Some(fields), mime_type, .. }) if !fields.is_empty() => {
                if fields.iter().any(|field| field.file_name.is_some()) {
                    return Err(format!("{shown} has a file that was not recorded"));
                }
                let mut form = Map::default();
                fields.iter().for_each(|field| {
                    form.add(
                        &draft::literal(&field.name),
                        draft::literal(field.value.as_deref().unwrap_or_default()),
                    )
                });
                request.headers.retain(|(name, _)| !name.eq_ignore_ascii_case("content-type"));
                request.rest.set(
                    if mime_type.as_ref().is_some_and(|kind| kind.contains("multipart")) {
                        "multipart"
                    } else {
                        "form"
                    },
                    form,
                );
            }
            _ if sent.body_size > Some(0.0) && request.method != "GET" => {
                return Err(format!("{shown} was not recorded"));
            }
            _ => {}
        }
        if let (Some(kind), Some(_)) = (
            sent.post_data.as_ref().and_then(|posted| posted.mime_type.as_ref()),
            request.rest.get("body").or(request.rest.get("base64")),
        ) {
            request.default_header("Content-Type", &draft::literal(kind));
        }
        match entry.status() {
            // Where it led is the next entry.
            _ if entry.is_redirect() => request.rest.set("follow", false),
            Some(status @ 400..1_000) => request
                .rest
                .set("expect", Map::default().with("status", vec![status.into(), draft::Node::from("2xx")])),
            _ => {}
        }
        Ok(request)
    }
}
