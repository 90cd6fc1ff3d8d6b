//! A step that sends a request.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use plimsoll_model::plan::Method;
use plimsoll_model::plan::script::{Fetch, Listed};
use plimsoll_model::plan::template::{Escape, Template};
use plimsoll_model::{Invalid, secrets, units};
use serde_saphyr::Spanned;

use super::Reader;
use super::body::has_only_text;
use super::file::{Assets, Step, Text};
use super::headers::{CODINGS, add_default, header};
use super::template::Landing;

const LONGEST_NAME: usize = 120;

/// What a step that was given no name is called.
pub(super) fn name_of(verb: &str, url: &str) -> String {
    let name = format!("{verb} {}", secrets::mask_url(url));
    if name.chars().count() <= LONGEST_NAME {
        return name;
    }
    // An experiment has filled its values in, and half of a secret would not be found later.
    let name = secrets::mask(&name);
    if name.chars().count() <= LONGEST_NAME {
        return name.into_owned();
    }
    // Steps of one name are measured as one, so URLs that begin alike must stay apart.
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(&name) as u32;
    format!("{}…{hash:08x}", name.chars().take(LONGEST_NAME - 9).collect::<String>())
}

/// Recorders name a step by its URL.
fn masked(name: &str) -> String {
    let lower = name.to_ascii_lowercase();
    let holds_url = ["://", "?", ";jsessionid="].iter().any(|sign| lower.contains(sign));
    if holds_url && !name.contains('#') { secrets::mask_url(name) } else { name.to_owned() }
}

fn body_encoding(step: &Step, label: &str) -> Result<String, Invalid> {
    if !has_only_text(step) {
        let remedy = "use it with `form`, `query`, `body`, or `multipart` that has no file";
        return Err(Invalid::new("JSON is always UTF-8, and a file is sent as it is", remedy));
    }
    label.parse::<crate::Encoding>()?.name_for_writing().map(str::to_owned)
}

impl Reader<'_> {
    /// `key` is the one under which the `url` was written.
    pub(super) fn fetch(&mut self, step: &Spanned<Step>, key: &str, url: &Text) -> Result<Fetch, Invalid> {
        let (place, step) = (self.place(step), &step.value);
        let bodies = [
            step.form.is_some(),
            step.json.is_some(),
            step.multipart.is_some(),
            step.body.is_some(),
            step.file.is_some(),
            step.base64.is_some(),
        ];
        let method = match (&step.method, key, bodies.into_iter().filter(|given| *given).count()) {
            (.., 2..) => {
                let remedy = "keep one of form, json, multipart, body, file and base64";
                return Err(Invalid::new("the step has more than one body", remedy).at(place));
            }
            (Some(method), ..) => self.at(method, |text| text.parse())?,
            (None, "url" | "page", 0) => Method::get(),
            (None, "url" | "page", _) => Method::post(),
            (None, method, _) => method.parse()?,
        };
        let page = key == "page" || (self.context.overrides.page && key == "get");
        let verb = if page && method == Method::get() { "page" } else { method.as_str() };
        let name = step.name.as_deref().map_or_else(|| name_of(verb, &url.value), masked);

        let encoding = self.setting(step.encoding.as_deref(), |label| body_encoding(step, label))?;
        let query = step
            .query
            .as_ref()
            .filter(|query| !query.is_empty())
            .map(|query| self.form(query, encoding.as_deref()));
        let address = self.address(url, query.transpose()?)?;
        let mut fetch =
            Fetch { place, page, follow: step.follow.unwrap_or(true), ..Fetch::new(name, &method, address) };
        self.add_headers(&mut fetch, &self.written_headers(step.headers.as_ref(), step.auth.as_deref())?)?;
        add_default(&mut fetch, "Accept-Encoding", CODINGS);
        let content_type =
            header(&fetch, "content-type").map(|kind| String::from_utf8_lossy(kind.beginning()).into_owned());
        if let Some((body, kind)) = self.body(step, content_type.as_deref(), encoding.as_deref())? {
            fetch.body = Some(Arc::new(body));
            kind.into_iter().for_each(|kind| self.add_content_type(&mut fetch, step, &kind));
        }
        fetch
            .headers
            .retain(|(name, value)| !(name.eq_ignore_ascii_case("content-type") && value.parts().is_empty()));
        if let Some(assets) = &step.assets {
            fetch.listed =
                Some(assets.iter().map(|some| self.listed(&some.value)).collect::<Result<_, _>>()?);
        }
        fetch.timeout = self.setting(step.timeout.as_deref(), units::positive_duration)?;
        fetch.follow_with_get = step.follow_with_get.unwrap_or(false);
        fetch.cookies = step.cookies.unwrap_or(true);
        fetch.encoding = encoding;
        fetch.extracts_first = step.expect.as_ref().is_some_and(|expect| expect.after_extract);
        if let Some(expect) = step.expect.as_ref().filter(|expect| !expect.after_extract) {
            self.expect(expect, &mut fetch)?;
        }
        for (name, extract) in step.extract.iter().flatten() {
            let extraction = self.extraction(name, extract);
            fetch.extractions.push(extraction.map_err(|invalid| invalid.at(self.place(extract)))?);
        }
        if let Some(expect) = step.expect.as_ref().filter(|expect| expect.after_extract) {
            self.expect(expect, &mut fetch)?;
        }
        fetch.remember = step.remember.as_ref().map_or(Ok(Vec::new()), |names| self.remembered(names))?;
        Ok(fetch)
    }

    /// Makes a step's URL whole, and takes note of where it leads.
    fn address(&mut self, url: &Text, query: Option<Template>) -> Result<Template, Invalid> {
        let mut address = self.at(url, |text| self.names.template(text.trim(), Landing::Url))?;
        if let Some(query) = query {
            address.push_text(if url.value.contains('?') { "&" } else { "?" }, Escape::None);
            address.append(query);
        }
        let tables = &self.names.tables;
        let naming = address.tables().next().filter(|table| self.naming_hosts.contains(table));
        let completed =
            self.addresser.complete_from(&mut address, naming.map(|index| (index, &*tables[index])));
        completed.map(|()| address).map_err(|invalid| invalid.at(self.place(url)))
    }

    fn listed(&mut self, assets: &Assets) -> Result<Listed, Invalid> {
        let mut blank = Fetch::new(String::new(), &Method::get(), Template::default());
        self.add_headers(&mut blank, &self.written_headers(assets.headers.as_ref(), None)?)?;
        add_default(&mut blank, "Accept-Encoding", CODINGS);
        let urls = assets.urls.iter().map(|url| self.address(url, None)).collect::<Result<_, _>>()?;
        Ok(Listed { urls, headers: blank.headers })
    }
}
