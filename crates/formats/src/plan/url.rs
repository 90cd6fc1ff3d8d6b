//! Scripts that no file describes: one URL from the command line, and the replay of a log.

use std::sync::Arc;
use std::time::Duration;

use plimsoll_model::Invalid;
use plimsoll_model::plan::script::{Fetch, Scenario, Step, UserOptions};
use plimsoll_model::plan::template::{Escape, Part, Template, Value};
use plimsoll_model::plan::{Method, RowOrder, Script, Table, Target};

use super::body::landing_of;
use super::fetch::name_of;
use super::headers::{CODINGS, add_default, header};
use super::template::Landing;
use super::{Context, Reader};

/// A body from the command line.
#[derive(Debug, Clone, Copy)]
pub enum TypedBody<'a> {
    /// It may hold templates.
    Text(&'a str),
    Bytes(&'a [u8]),
}

/// One request that needs what only a script can do: templates, cookies, redirects or assets.
pub fn of_url(
    url: &str,
    method: &Method,
    body: Option<TypedBody>,
    context: &Context,
) -> Result<Script, Invalid> {
    let (mut reader, overrides) = (Reader::new("", "", context), context.overrides);
    reader.begin(&Default::default(), None)?;
    let mut address = reader.names.template(url.trim(), Landing::Url)?;
    reader.addresser.complete(&mut address)?;
    let name = name_of(if overrides.page { "page" } else { method.as_str() }, url.trim());
    let follow = overrides.follow || overrides.page;
    let mut fetch = Fetch { page: overrides.page, follow, ..Fetch::new(name, method, address) };
    reader.add_headers(&mut fetch, &[])?;
    if overrides.page {
        add_default(&mut fetch, "Accept-Encoding", CODINGS);
    }
    let content_type = header(&fetch, "content-type").map(ToString::to_string);
    let body = body.map(|body| match body {
        TypedBody::Text(text) => reader
            .names
            .template(text, landing_of(text, content_type.as_deref()))
            .map_err(|invalid| invalid.at("--body")),
        TypedBody::Bytes(bytes) => Ok(of_part(Part::Bytes(bytes.to_vec()), "")),
    });
    fetch.body = body.transpose()?.map(Arc::new);
    let cookies = follow || header(&fetch, "cookie").is_some();
    let name = plimsoll_model::secrets::mask_url(url.trim());
    reader.finish(name, only("main", fetch, cookies), None)
}

/// Each of `requests` is when it is due, its method, and its path with its query. They are in the order of time.
pub fn of_replay<'a>(
    name: &str,
    base: &Target,
    requests: impl Iterator<Item = (Duration, &'a str, &'a str)>,
    context: &Context,
) -> Result<Script, Invalid> {
    let mut reader = Reader::new("", "", context);
    reader.begin(&Default::default(), None)?;
    let mut table = Table::new("log", RowOrder::Sequential, vec!["method".to_owned(), "path".to_owned()]);
    let note = |(due, method, path): (Duration, &str, &str)| {
        table.push_row([method, path.strip_prefix('/').unwrap_or(path)]);
        due
    };
    let timetable = requests.map(note).collect();
    reader.names.tables.push(Arc::new(table));
    let cell = |column, written| of_part(Part::Slot(Value::Cell { table: 0, column }, Escape::None), written);
    let mut address = Template::literal(&format!("{}/", base.url().as_str().trim_end_matches('/')));
    address.append(cell(1, "${log.path}"));
    reader.addresser.complete(&mut address)?;
    let mut fetch = Fetch {
        method: cell(0, "${log.method}"),
        ..Fetch::new("replayed".to_owned(), &Method::get(), address)
    };
    reader.add_headers(&mut fetch, &[])?;
    Ok(Script {
        timetable: Some(timetable),
        ..reader.finish(name.to_owned(), only("replay", fetch, false), None)?
    })
}

fn only(name: &str, fetch: Fetch, cookies: bool) -> Vec<Scenario> {
    let user_options = UserOptions { cookies, ..UserOptions::default() };
    vec![Scenario { user_options, ..Scenario::alone(name, vec![Step::Fetch(fetch.into())]) }]
}

fn of_part(part: Part, written: &str) -> Template {
    let mut template = Template::default();
    template.push(part, written);
    template
}
