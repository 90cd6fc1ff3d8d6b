//! A recording as it is saved, and what one entry alone shows.

use plimsoll_model::plan::Target;
use serde::Deserialize;

#[derive(Deserialize)]
pub(super) struct Har {
    pub log: Log,
}

#[derive(Deserialize)]
pub(super) struct Log {
    pub pages: Option<Vec<Page>>,
    pub entries: Vec<Entry>,
}

#[derive(Deserialize)]
pub(super) struct Page {
    pub id: Option<serde_json::Value>,
    pub title: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Entry {
    pub pageref: Option<serde_json::Value>,
    pub started_date_time: Option<String>,
    pub time: Option<f64>,
    pub request: Request,
    pub response: Option<Response>,
    #[serde(rename = "_resourceType")]
    pub resource_type: Option<String>,
    #[serde(rename = "_fromCache")]
    pub from_cache: Option<serde_json::Value>,
    /// Safari's.
    #[serde(rename = "_fetchType")]
    pub fetch_type: Option<String>,
    #[serde(skip)]
    pub number: usize,
    /// In seconds since 1970.
    #[serde(skip)]
    pub started: Option<f64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Request {
    pub method: String,
    pub url: String,
    pub headers: Option<Vec<Pair>>,
    pub post_data: Option<PostData>,
    pub body_size: Option<f64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PostData {
    pub mime_type: Option<String>,
    pub text: Option<String>,
    pub params: Option<Vec<Pair>>,
    pub encoding: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Response {
    pub status: Option<f64>,
    #[serde(rename = "_error")]
    pub error: Option<serde_json::Value>,
    pub headers: Option<Vec<Pair>>,
    pub content: Option<Content>,
    #[serde(rename = "redirectURL")]
    pub redirect_url: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Content {
    pub mime_type: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Pair {
    pub name: String,
    pub value: Option<String>,
    pub file_name: Option<String>,
}

pub(super) fn values<'a>(pairs: &'a Option<Vec<Pair>>, name: &'a str) -> impl Iterator<Item = &'a str> {
    pairs
        .iter()
        .flatten()
        .filter(move |pair| pair.name.eq_ignore_ascii_case(name))
        .filter_map(|pair| pair.value.as_deref())
}

impl Response {
    fn was_blocked(&self) -> bool {
        self.error.as_ref().and_then(|error| error.as_str()).is_some_and(|error| error.contains("BLOCKED"))
    }
}

impl Entry {
    pub fn status(&self) -> Option<u64> {
        self.response.as_ref()?.status.map(|status| status as u64)
    }

    pub fn is_redirect(&self) -> bool {
        matches!(self.status(), Some(301..=303 | 307 | 308))
    }

    /// Where a redirect led, if that was recorded.
    pub fn location(&self) -> Option<&str> {
        let response = self.response.as_ref()?;
        values(&response.headers, "location")
            .chain(response.redirect_url.as_deref())
            .find(|url| !url.is_empty())
    }

    fn media_type(&self) -> &str {
        let stated = || values(&self.response.as_ref()?.headers, "content-type").next();
        let recorded =
            self.response.as_ref().and_then(|response| response.content.as_ref()?.mime_type.as_deref());
        recorded.filter(|kind| !kind.is_empty()).or_else(stated).unwrap_or_default()
    }

    pub fn is_document(&self) -> bool {
        self.resource_type.as_deref().map_or(self.media_type().contains("html"), |kind| kind == "document")
    }

    pub fn is_asset(&self) -> bool {
        let by_media =
            || ["css", "javascript", "image/", "font"].iter().any(|kind| self.media_type().contains(kind));
        let by_browser = |kind| ["stylesheet", "script", "image", "font"].contains(&kind);
        self.request.method == "GET"
            && self.status() < Some(400)
            && self.resource_type.as_deref().map_or_else(by_media, by_browser)
    }

    /// Why it put no load on a server.
    pub fn why_not_sent(&self) -> Option<&'static str> {
        let is_cached = self.from_cache.as_ref().is_some_and(|from| from.is_string() || *from == true)
            || self.fetch_type.as_ref().is_some_and(|from| from.contains("Cache"));
        match self.status() {
            _ if is_cached => Some("from the browser's cache"),
            Some(101) => Some("for a WebSocket"),
            Some(0) if self.response.as_ref().is_some_and(Response::was_blocked) => {
                Some("blocked by the browser")
            }
            _ if self.request.method == "CONNECT" => Some("for a proxy's tunnel"),
            _ if self.request.url.parse::<Target>().is_err() => Some("not HTTP"),
            _ => None,
        }
    }
}
