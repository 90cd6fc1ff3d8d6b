//! A request before it is laid out as a step.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use plimsoll_formats::plan::schema;
use plimsoll_formats::template::escape;

use super::text::split_url;

pub(crate) const FORM: &str = "application/x-www-form-urlencoded";

pub(crate) type Headers = Vec<(String, String)>;

#[derive(Clone, Default)]
pub(crate) struct Request {
    /// Where in the imported file it came from.
    pub place: String,
    pub method: String,
    /// Empty if the path is a whole URL, or is added to the plan's base.
    pub origin: String,
    pub path: String,
    pub page: bool,
    pub headers: Headers,
    pub timeout: Option<String>,
    /// A page's assets, grouped by their headers, with the origin and path of each.
    pub assets: Vec<(Headers, Vec<(String, String)>)>,
    /// The step's other keys.
    pub keys: schema::Step,
}

impl Request {
    /// A request for a URL that is not a template.
    pub fn of_url(place: &str, method: &str, url: &str) -> Self {
        let (origin, path) = split_url(&escape(url));
        Self { place: place.to_owned(), method: method.to_owned(), origin, path, ..Self::default() }
    }

    /// Gives it a binary body.
    pub fn set_bytes(&mut self, body: &[u8]) {
        self.keys.base64 = Some(BASE64_STANDARD.encode(body).into());
    }

    pub fn header(&self, wanted: &str) -> Option<&str> {
        self.headers.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| &value[..])
    }

    /// Adds a header unless there is one of its name.
    pub fn default_header(&mut self, name: &str, value: &str) {
        if self.header(name).is_none() {
            self.headers.push((name.to_owned(), value.to_owned()));
        }
    }

    /// Adds a header, and joins it to any of its name. Those that frame the body are dropped, to be computed when it is sent.
    pub fn add_header(&mut self, name: &str, value: &str) {
        match self.headers.iter_mut().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
            _ if ["content-length", "transfer-encoding"].contains(&&name.to_ascii_lowercase()[..]) => {}
            Some((_, known)) => {
                known.extend([if name.eq_ignore_ascii_case("cookie") { "; " } else { ", " }, value])
            }
            None => self.headers.push((name.to_owned(), value.to_owned())),
        }
    }
}

/// Browsers record a multipart body with the headers of its files, but without their contents.
pub(crate) fn lacks_a_file(body: &str) -> bool {
    let is_empty =
        |part: &str| part.split_once("\r\n\r\n").is_some_and(|(_, rest)| rest.starts_with("\r\n--"));
    body.split("; filename=\"").skip(1).any(|part| !part.starts_with('"') && is_empty(part))
}
