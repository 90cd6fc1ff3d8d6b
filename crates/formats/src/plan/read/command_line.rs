//! Scripts that no plan describes: one URL from the command line, and the replay of a log.

use std::sync::Arc;
use std::time::Duration;

use plimsoll_model::plan::script::{Fetch, Scenario, Step, UserOptions};
use plimsoll_model::plan::template::{Escape, Part, Template, Value};
use plimsoll_model::plan::{Method, RowOrder, Script, Table, Target};
use plimsoll_model::{Invalid, secrets};

use super::body::escaping_of;
use super::headers::{self, ACCEPT_ENCODING};
use super::request::default_name;
use super::script::ScriptBuilder;
use super::template::{Escaping, of_part};
use crate::plan::context::Context;
use crate::plan::schema::Plan;
use crate::yaml::Source;

/// A body from the command line.
#[derive(Debug, Clone, Copy)]
pub enum CommandLineBody<'a> {
    /// It may have placeholders.
    Text(&'a str),
    Bytes(&'a [u8]),
}

/// One request that needs what only a script can do: templates, cookies, redirects or assets.
pub fn of_url(
    url: &str,
    method: &Method,
    body: Option<CommandLineBody>,
    context: &Context,
) -> Result<Script, Invalid> {
    let (url, page) = (url.trim(), context.overrides.page);
    let mut builder = ScriptBuilder::new(Source::default(), &Plan::default(), context)?;
    let ScriptBuilder { scope, requests, .. } = &mut builder;
    let mut address = scope.template(url, Escaping::Url)?;
    requests.origins.resolve(&mut address)?;
    let name = default_name(if page { "page" } else { method.as_str() }, url);
    let follow = context.overrides.follow || page;
    let mut fetch = Fetch { page, follow, ..Fetch::new(name, method, address) };
    requests.headers.apply(scope, &mut fetch, &[])?;
    if page {
        headers::add_default(&mut fetch, "Accept-Encoding", ACCEPT_ENCODING);
    }
    let content_type = headers::find(&fetch, "content-type").map(ToString::to_string);
    let body = body.map(|body| match body {
        CommandLineBody::Text(text) => scope
            .template(text, escaping_of(text, content_type.as_deref()))
            .map_err(|invalid| invalid.at("--body")),
        CommandLineBody::Bytes(bytes) => Ok(of_part(Part::Bytes(bytes.to_vec()), "")),
    });
    fetch.body = body.transpose()?.map(Arc::new);
    let cookies = follow || headers::find(&fetch, "cookie").is_some();
    builder.finish(secrets::mask_url(url), single_scenario("main", fetch, cookies), None)
}

/// Each of `requests` is when it is due, its method, and its path with its query. They are sorted by time.
pub fn of_replay<'a>(
    name: &str,
    base: &Target,
    requests: impl Iterator<Item = (Duration, &'a str, &'a str)>,
    context: &Context,
) -> Result<Script, Invalid> {
    let mut builder = ScriptBuilder::new(Source::default(), &Plan::default(), context)?;
    let mut table = Table::new("log", RowOrder::Sequential, vec!["method".to_owned(), "path".to_owned()]);
    let add_row = |(due, method, path): (Duration, &str, &str)| {
        table.push_row([method, path.strip_prefix('/').unwrap_or(path)]);
        due
    };
    let timetable = Some(requests.map(add_row).collect());
    builder.scope.symbols.tables.push(Arc::new(table));
    let cell = |column, written| of_part(Part::Slot(Value::Cell { table: 0, column }, Escape::None), written);
    let mut address = Template::literal(&format!("{}/", base.url().as_str().trim_end_matches('/')));
    address.append(cell(1, "${log.path}"));
    builder.requests.origins.resolve(&mut address)?;
    let mut fetch = Fetch {
        method: cell(0, "${log.method}"),
        ..Fetch::new("replayed".to_owned(), &Method::get(), address)
    };
    builder.requests.headers.apply(&builder.scope, &mut fetch, &[])?;
    Ok(Script {
        timetable,
        ..builder.finish(name.to_owned(), single_scenario("replay", fetch, false), None)?
    })
}

fn single_scenario(name: &str, fetch: Fetch, cookies: bool) -> Vec<Scenario> {
    let user_options = UserOptions { cookies, ..UserOptions::default() };
    vec![Scenario { user_options, ..Scenario::alone(name, vec![Step::Fetch(fetch.into())]) }]
}
